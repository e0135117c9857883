"""Timing and checking a function in this process, for the races against Python's libraries."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

BURST_SECONDS = 0.04
# Long enough for the other side's threads to stop spinning.
SETTLE_SECONDS = 0.015


def burst(run: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    run()
    times: list[float] = []
    while sum(times) < BURST_SECONDS:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def check(name: str, found: Any, expected: Any) -> None:
    expected = torch.as_tensor(expected)
    found = torch.as_tensor(found)
    bound = 1e-2 if expected.dtype == torch.bfloat16 else 1e-4 if found.is_floating_point() else 0
    difference = found.double().ravel() - expected.double().ravel()
    if not difference.norm() <= bound * expected.double().norm():
        raise SystemExit(f"{name} differs from its reference")
