"""Timing problems against their peers: all of them untuned, then the worst ones tuned."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import tilewright as tw
from bench.gpu.driver import Driver
from bench.gpu.networks import network, resnet_windows
from bench.gpu.problems import Precision, Problem, Problems
from bench.gpu.session import Session

Maker = Callable[[Session, Precision], Iterator[Problem]]

LEAST_TUNING_SECONDS = 2.0
RESERVED_SECONDS = 3.0
"""For compiling and timing after the tuner."""


def matmuls(session: Session, precision: Precision) -> Iterator[Problem]:
    side = 64 if session.is_rehearsal else 4096
    for rows in (side, 16):
        for is_transposed in (False, True):
            yield Problems(precision, session.device).matmul(rows, side, side, is_transposed)


def convolutions(session: Session, precision: Precision) -> Iterator[Problem]:
    for window in resnet_windows(session.is_rehearsal):
        yield Problems(precision, session.device).convolution(
            window, 1 if session.is_rehearsal else 16
        )


def attentions(session: Session, precision: Precision) -> Iterator[Problem]:
    heads, length = (1, 32) if session.is_rehearsal else (32, 2048)
    for width, is_causal in [(64, False), (128, True)]:
        yield Problems(precision, session.device).attention(heads, length, width, is_causal)


def networks(name: str, session: Session, precision: Precision) -> Iterator[Problem]:
    yield network(session, name, precision)


class Stopwatch:
    def __init__(self, session: Session) -> None:
        self._driver = Driver()
        self._rounds, self._calls = (1, 1) if session.is_rehearsal else (5, 10)
        size = 1 if session.is_rehearsal else 1 << 28
        self._ballast = torch.empty(size, dtype=torch.uint8, device=session.device)

    def compare(self, sides: dict[str, Callable[[], Any]], is_network: bool) -> dict[str, float]:
        """Return the median microseconds of each side, from rounds in which they take turns."""
        measure = self._time_on_host if is_network else self._time_on_device
        rounds = [{side: measure(run) for side, run in sides.items()} for _ in range(self._rounds)]
        return {side: round(statistics.median(r[side] for r in rounds) * 1e6, 2) for side in sides}

    def _time_on_host(self, run: Callable[[], Any]) -> float:
        """What a caller waits for, launches included."""
        start = time.perf_counter()
        for _ in range(self._calls):
            run()
            self._driver.call("cuStreamSynchronize", None)
        return (time.perf_counter() - start) / self._calls

    def _time_on_device(self, run: Callable[[], Any]) -> float:
        """The calls queue up behind other work, so that Python's own time is left out."""
        for _ in range(2 * self._calls):
            self._ballast.zero_()
        return self._driver.seconds_of(lambda: [run() for _ in range(self._calls)]) / self._calls


def race(
    make: Maker,
    precision: Precision,
    session: Session,
    wait_for_turn: Callable[[], float],
) -> None:
    """`wait_for_turn` returns when the GPU is this process's alone, with the time to be done by."""
    torch.set_grad_enabled(False)
    precision.impose_on_pytorch()
    ready = []
    for problem in make(session, precision):
        with session.attempt(problem.name):
            for run in 3 * list(problem.peers.values()):  # Compiles, warms up and records a graph.
                run()
            ready.append((problem, problem.pipeline.jit(target=precision.target)))
    stopwatch = Stopwatch(session)
    deadline = wait_for_turn()

    ratios = []
    for problem, module in ready:
        with session.attempt(problem.name):
            ratios.append((_measure(session, stopwatch, problem, module, "untuned"), problem))
    for done, (_, problem) in enumerate(sorted(ratios, key=lambda entry: entry[0])):
        left = deadline - time.monotonic()
        if session.is_rehearsal:  # Once, and briefly.
            left = 0 if done else LEAST_TUNING_SECONDS + RESERVED_SECONDS
        if left < LEAST_TUNING_SECONDS + RESERVED_SECONDS:
            break
        seconds = max(left / (len(ratios) - done) - RESERVED_SECONDS, LEAST_TUNING_SECONDS)
        with session.attempt(f"{problem.name}, tuned"):
            problem.pipeline.tune(seconds, target=precision.target, db=session.records)
            module = problem.pipeline.jit(target=precision.target, db=session.records)
            _measure(session, stopwatch, problem, module, "tuned")


def _measure(
    session: Session, stopwatch: Stopwatch, problem: Problem, module: tw.Module, side: str
) -> float:
    """Return the fastest peer's time over ours."""
    output = problem.new_output()
    run = partial(module, *problem.inputs, out=output)
    for _ in range(2):  # The second call is the first by a graph.
        output.fill_(torch.nan)
        error = problem.check(run())
    times = stopwatch.compare({side: run, **problem.peers}, problem.is_network)
    ratio = min(times[peer] for peer in problem.peers) / times[side]
    speed: dict[str, Any] = (
        {} if session.is_rehearsal else {"microseconds": times, "ratio": round(ratio, 3)}
    )
    session.report(f"{problem.name}, {side}", error=float(f"{error:.2g}"), **speed)
    return ratio
