"""Measure the figures of docs/performance.md, and write them and their chart to build/figures/."""

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import tilewright
from bench.figures import decoding, fallback, footprint, load, models, narrow, open_sizes, tuning
from bench.figures.chart import draw_chart
from bench.figures.kernels import race_kernels, users_kernels
from bench.figures.pytorch import inside_pytorch
from bench.figures.table import BUILD, THREADS, Setting, Table

RESULTS = BUILD / "figures"
DOCS = BUILD.parent / "docs"

# Each has a title. The chart shows the races.
Sections = dict[str, tuple[str, Callable[[Setting], Table]]]
RACES: Sections = {
    "models": ("Models", models.main_models),
    "families": ("Other families", models.families),
    "narrow": ("Narrow models", narrow.narrow_models),
    "halide": ("Kernels without a schedule", partial(race_kernels, "halide", 10)),
    "take": ("Lookups", partial(race_kernels, "take", 0)),
    "conv": ("ResNet-50's convolutions", partial(race_kernels, "conv", 4)),
    "matmul": ("Matrix products", partial(race_kernels, "matmul", 20)),
    "conv_gradient": ("Gradients of convolutions", partial(race_kernels, "conv_gradient", 0)),
}
SECTIONS: Sections = RACES | {
    "users_kernels": ("Users' kernels", users_kernels),
    "pytorch": ("Inside PyTorch", inside_pytorch),
    "open_sizes": ("Models with open sizes", open_sizes.open_sizes),
    "decoding": ("Decoding", decoding.decoding),
    "load": ("Latency under load", load.under_load),
    "fallback": ("Outliers in Winograd's tiles", fallback.fallback_costs),
    "footprint": ("Footprint", footprint.footprints),
    "large_graphs": ("Large graphs", footprint.large_graphs),
    "search": ("Guided and random search", tuning.search),
    "convergence": ("Short and long tuning", tuning.convergence),
}


def describe_machine() -> str:
    x = tilewright.placeholder("x", (1,))
    found = tilewright.Pipeline([x], [x + 1]).bench(0.01, threads=THREADS).data
    cpu = found["target"].split()[1].removeprefix("-mcpu=")
    return f"Measured on {found['hardware']['processor']} ({cpu})."


def update_docs(tables: dict[str, Table]) -> None:
    page = DOCS / "performance.md"
    text = page.read_text()
    for name, table in tables.items():
        found = re.search(rf"<!-- figures: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        assert found, f"{page} has no place for {name}"
        text = text[: found.start(1)] + table.markdown() + text[found.end(1) :]
    page.write_text(text)
    if RACES.keys() <= tables.keys():
        shutil.copy(RESULTS / "speed.svg", DOCS)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark figures", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("--quick", action="store_true", help="tune for a twentieth of the time")
    purpose.add_argument("--update-docs", action="store_true", help="rewrite the page's figures")
    flags = parser.parse_args()
    if unknown := set(flags.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}; there are {', '.join(SECTIONS)}")
    return flags


def main() -> None:
    flags = parse_flags()
    folder = RESULTS / "quick" if flags.quick else RESULTS
    folder.mkdir(parents=True, exist_ok=True)
    machine = describe_machine()
    for name in flags.sections or SECTIONS:
        title, measure = SECTIONS[name]
        print(f"## {title}\n", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            table = measure(Setting(Path(scratch), 0.05 if flags.quick else 1))
        table.notes.append(machine)
        print("\n" + table.markdown(), flush=True)
        (folder / f"{name}.json").write_text(json.dumps(asdict(table), indent=1))

    # With those of earlier runs, so that a section can be repeated alone.
    files = {name: folder / f"{name}.json" for name in SECTIONS}
    tables = {name: Table(**json.loads(f.read_text())) for name, f in files.items() if f.exists()}
    pages = (f"## {SECTIONS[name][0]}\n\n{table.markdown()}" for name, table in tables.items())
    (folder / "figures.md").write_text("\n".join(pages))
    if races := {SECTIONS[name][0]: table for name, table in tables.items() if name in RACES}:
        draw_chart(races, folder / "speed.svg")
    if flags.update_docs:
        update_docs(tables)
    print(f"The tables and the chart are in {folder}")


if __name__ == "__main__":
    main()
