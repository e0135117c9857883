"""One chart of all the races. A bar starts at the peer's speed, so a loss points the other way."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.figures.table import Table

WIN, LOSS = "#1f62b8", "#d9480f"
TICKS = 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20
# The room that a panel's heading and axis take, in bars.
FRAME = 4


def draw_panel(axes: Axes, title: str, table: Table, highest: float, lowest: float) -> None:
    ratios = list(table.ratios.values())
    colours = [WIN if round(ratio, 2) >= 1 else LOSS for ratio in ratios]
    bars = axes.barh(list(table.ratios), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.set_xlim(lowest / 1.5, highest * 1.4)
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(f"{title}, beside\n{table.peer}", loc="left", fontsize=8, fontweight="bold")


def draw_chart(tables: Mapping[str, Table], file: Path) -> None:
    """`tables` is by title. All the panels have the same scale."""
    columns: list[dict[str, Table]] = [{}, {}]
    height = sum(len(table.ratios) + FRAME for table in tables.values()) / 2
    filled = 0
    for title, table in tables.items():
        columns[filled + len(table.ratios) / 2 > height and filled > 0][title] = table
        filled += len(table.ratios) + FRAME
    ratios = [1, *(ratio for table in tables.values() for ratio in table.ratios.values())]

    with matplotlib.rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure = Figure(figsize=(11, 2 + 0.16 * height), layout="constrained")
        figure.suptitle("Tilewright's speed over the peer's: blue is faster, orange slower")
        for side, column in zip(figure.subfigures(1, 2, squeeze=False)[0], columns, strict=True):
            if not column:
                continue
            sizes = [len(table.ratios) for table in column.values()]
            panels = side.subplots(len(column), squeeze=False, height_ratios=sizes)[:, 0]
            for axes, (title, table) in zip(panels, column.items(), strict=True):
                draw_panel(axes, title, table, max(ratios), min(ratios))
        figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
