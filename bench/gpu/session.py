"""What the processes of one check share: the device, and the files that they write."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Session:
    folder: Path
    is_rehearsal: bool
    """Then sizes are small, the driver is the simulator, and PyTorch stays on the CPU."""

    @property
    def device(self) -> str:
        return "cpu" if self.is_rehearsal else "cuda"

    @property
    def results(self) -> Path:
        return self.folder / "results.jsonl"

    @property
    def records(self) -> Path:
        return self.folder / "records.jsonl"

    def report(self, name: str, status: str = "right", **facts: Any) -> None:
        """Write one result at once, so that it outlives a crash or a hang."""
        line = json.dumps({"name": name, "status": status, **facts}) + "\n"
        with self.results.open("a") as file:
            file.write(line)
        sys.stdout.write(line)
        sys.stdout.flush()

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Report a failure under `name`, and go on."""
        try:
            yield
        except Exception:
            self.report(name, "failed", reason=traceback.format_exc(limit=-2)[-2000:])
