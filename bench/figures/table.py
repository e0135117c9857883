"""What one section of the benchmark finds."""

from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build"
PROGRAM = BUILD / "tilewright"
THREADS = 2


@dataclass(frozen=True)
class Setting:
    scratch: Path
    # What every tuning time is multiplied by.
    effort: float

    def seconds(self, full: float) -> int:
        return max(round(full * self.effort), 1)


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]] = field(default_factory=list)
    # Sentences to stand below it.
    notes: list[str] = field(default_factory=list)
    # For the chart: our speed over that of `peer`, by name.
    peer: str = ""
    ratios: dict[str, float] = field(default_factory=dict)

    def markdown(self) -> str:
        lines = [f"| {' | '.join(cells)} |" for cells in (self.headings, *self.rows)]
        lines.insert(1, "|---" * len(self.headings) + "|")
        return "\n".join([*lines, "", " ".join(self.notes)]) + "\n"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}" if round(ratio, 2) >= 1 else f"**{ratio:.2f}, a loss**"
