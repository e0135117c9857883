"""Running jobs within a time limit.

Each job has a process, so that a fault or a hang costs only that job. The checks and the races'
preparations run side by side. Then each race has the GPU to itself.
"""

import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import torch

from bench.gpu.session import Session

CHECKS_PART = 0.3
"""Of the whole time, at most."""
GRACE_SECONDS = 8


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[..., None]
    weight: float = 0
    """A race's part of the time for races. A check has none."""


def _work(job: Job, session: Session, pipe: Connection) -> None:
    def wait_for_turn() -> float:
        pipe.send("ready")
        return float(pipe.recv())

    os.setpgrp()  # Its compilers and workers are then stopped with it.
    torch.set_num_threads(2)
    warnings.filterwarnings("ignore", ".* has records for target")  # The precisions share a file.
    with session.attempt(job.name):
        job.run(session, *[wait_for_turn] if job.weight else [])


class Worker:
    def __init__(self, job: Job, session: Session) -> None:
        self.job, self._session = job, session
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_work, args=(job, session, theirs))
        self._process.start()
        theirs.close()

    def prepare_by(self, deadline: float) -> bool:
        """Wait until it ends or asks for its turn, and tell whether it still needs one.

        A race that is late is paused, and goes on with its preparations in its own turn.
        """
        with suppress(EOFError):
            if self._pipe.poll(max(deadline - time.monotonic(), 0)):
                return bool(self._pipe.recv())
            if self.job.weight:
                self._signal(signal.SIGSTOP)
                return True
        self._finish(max(deadline, time.monotonic() + 1))
        return False

    def take_turn(self, deadline: float) -> None:
        self._signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            self._pipe.send(deadline)
        self._finish(deadline + GRACE_SECONDS)

    def stop(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.kill()

    def _signal(self, number: int) -> None:
        if self._process.pid and self._process.is_alive():
            with suppress(ProcessLookupError):  # It has not yet made its group.
                os.killpg(self._process.pid, number)

    def _finish(self, deadline: float) -> None:
        self._process.join(max(deadline - time.monotonic(), 0))
        status = self._process.exitcode
        self.stop()
        if status is None:
            self._session.report(self.job.name, "cut off")
        elif status != 0:
            self._session.report(self.job.name, "failed", reason=f"it ended with status {status}")


def run_jobs(jobs: list[Job], session: Session, seconds: float) -> None:
    start = time.monotonic()
    workers = [Worker(job, session) for job in jobs]
    try:
        ready = [each for each in workers if each.prepare_by(start + CHECKS_PART * seconds)]
        for done, worker in enumerate(ready):
            left = start + seconds - GRACE_SECONDS - time.monotonic()
            turn = left * worker.job.weight / sum(each.job.weight for each in ready[done:])
            worker.take_turn(time.monotonic() + turn)
    finally:
        for worker in workers:
            worker.stop()
