"""Every page is sound Markdown: its headings, its tables and its links."""

import re
from itertools import groupby, pairwise

import pytest
from support import SOURCE

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md"), *SOURCE.glob("examples/*.md")])


@pytest.fixture(params=PAGES, ids=lambda page: str(page.relative_to(SOURCE)))
def page(request):
    return request.param


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def without_code(text):
    return re.sub(r"`[^`]*`", "", text)


def test_headings_stand_alone_and_nest(page):
    assert "```" not in prose_of(page), "a code block is not closed"
    lines = ["", *prose_of(page).splitlines(), ""]
    levels = []
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        assert not re.search(r"\S.*(^|\s)##+ ?\w", without_code(line)), line
        if line.startswith("#"):
            assert re.fullmatch(r"#+ \S.*", line) and before == after == "", line
            levels.append(line.index(" "))
    assert lines[1].startswith("# ") and levels.count(1) == 1
    assert all(inner <= outer + 1 for outer, inner in pairwise(levels))


def test_tables_have_a_rule_and_whole_rows(page):
    for is_table, group in groupby(prose_of(page).splitlines(), lambda line: line.startswith("|")):
        rows = list(group)
        if not is_table:
            assert not re.search(r"\| *:?--", without_code("\n".join(rows))), "a rule in prose"
            continue
        assert len(rows) > 2 and re.fullmatch(r"(\|:?-{3,}:?)+\|", rows[1]), rows[0]
        for row in rows:
            assert len(re.findall(r"(?<!\\)\|", row)) == rows[1].count("|"), row


def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", without_code(prose_of(page))):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
            names = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in names, f"{file}#{anchor}"
