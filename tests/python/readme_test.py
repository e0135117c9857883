"""Runs every code block of the README, in order, as a newcomer would."""

import re
import shutil
import sys

import pytest
from support import BUILD, SOURCE, has_warnings_as_errors, on_path, shell


def blocks_of(page):
    return re.findall(
        r"^```(\w*)\n(.*?)^```", (SOURCE / page).read_text(), re.MULTILINE | re.DOTALL
    )


def run_in_checkout(script, scratch):
    # scripts/test runs this very test, so the one in here is held to a single other.
    ctest = scratch / "ctest"
    ctest.write_text(f'#!/bin/sh\nexec {shutil.which("ctest")} "$@" -R Lesson.2\n')
    ctest.chmod(0o755)
    shell(script, SOURCE, PATH=on_path(scratch), CI="true" if has_warnings_as_errors() else "")


@pytest.mark.skipif(BUILD != SOURCE / "build", reason="the README's commands use build/")
def test_the_readme(tmp_path):
    for name in ("build", "examples"):
        (tmp_path / name).symlink_to(SOURCE / name)
    blocks = blocks_of("README.md")
    assert len(blocks) >= 5
    for language, text in blocks:
        if text.startswith("scripts/"):
            run_in_checkout(text, tmp_path)
        elif language == "console":
            continue  # It needs the portable wheel, which packaging/check-in-bare-root tries.
        elif language == "sh":
            shell(text, tmp_path)
        elif language == "python":
            shell(f'{sys.executable} -c "$TEXT"', tmp_path, TEXT=text)
        else:
            # A file, which names itself in its first line. A later block must use it.
            name = text.split()[1]
            assert any(name in later for _, later in blocks[blocks.index((language, text)) + 1 :])
            (tmp_path / name).write_text(text)


@pytest.mark.parametrize("page", ["docs/python.md", "docs/pytorch.md", "docs/from-tvm.md"])
def test_the_python_in_the_manual(page, tmp_path):
    program = "".join(text for language, text in blocks_of(page) if language == "python")
    assert program
    shell(f'{sys.executable} -c "$TEXT"', tmp_path, TEXT=program)
