"""What runs on a worker: one short tuning session, on copies of the model and the records."""

import errno
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tilewright import _core
from tilewright._pipeline import AnyPath, LoadOptions, Pipeline, load_native
from tilewright._tuning import TuneResult, run_session

SHORTEST_SECONDS = 1.0


class ModelFiles:
    """A model with its weights, for machines that share no file system with this one."""

    def __init__(self, file: AnyPath, options: LoadOptions) -> None:
        files = [os.path.abspath(each) for each in load_native(file, options).files()]
        root = os.path.commonpath([os.path.dirname(each) for each in files])
        self._contents = {os.path.relpath(each, root): Path(each).read_bytes() for each in files}
        self._options = options

    def __call__(self) -> Pipeline:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in self._contents]
            for path, content in zip(paths, self._contents.values(), strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            return Pipeline.load(paths[0], **self._options)


@dataclass(frozen=True)
class Task:
    target: str
    threads: int
    winograd: bool
    bf16: bool
    records: bytes
    seconds: float
    # From when it arrives, waiting for its turn included.
    seconds_left: float
    seed: int
    share: tuple[int, int]


@dataclass(frozen=True)
class Outcome:
    """`began` is by the worker's clock. There is no `result` if the task never got its turn."""

    began: float = 0
    result: TuneResult | None = None
    new_records: bytes = b""
    warnings: tuple[str, ...] = ()


@contextmanager
def turn_on_this_machine(deadline: float) -> Iterator[bool]:
    """Keep out the tasks of other Ray nodes and other clusters on the same machine.

    The lock is the name of a socket that never listens. Any user can take it, and the system
    frees it however its holder ends.
    """
    with socket.socket(socket.AF_UNIX) as lock:
        while time.monotonic() < deadline:
            try:
                lock.bind("\0tilewright-measuring")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                time.sleep(0.02)
            else:
                yield True
                return
    yield False


def run_task(make_pipeline: Callable[[], Pipeline], task: Task) -> Outcome:
    deadline = time.monotonic() + task.seconds_left
    with turn_on_this_machine(deadline) as has_turn, tempfile.TemporaryDirectory() as folder:
        if not has_turn:
            return Outcome()
        began, end = time.time(), min(time.monotonic() + task.seconds, deadline)
        database = Path(folder, "records.jsonl")
        database.write_bytes(task.records)
        options = _core.Options(
            target=task.target,
            threads=task.threads,
            db=database,
            winograd=task.winograd,
            bf16=task.bf16,
        )
        pipeline = make_pipeline()._native
        seconds = max(end - time.monotonic(), SHORTEST_SECONDS)
        result, warnings = run_session(pipeline, seconds, options, task.seed, share=task.share)
        # The driver has warned of the database already, under its real name.
        others = tuple(warning for warning in warnings if folder not in warning)
        return Outcome(began, result, database.read_bytes()[len(task.records) :], others)
