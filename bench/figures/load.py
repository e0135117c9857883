"""Latency while another process wants the same cores."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.figures.engines import start_tilewright
from bench.figures.models import MAIN_MODELS, compile_model
from bench.figures.skeletons import Arrays, fill
from bench.figures.table import THREADS, Setting, Table

MODELS = "squeezenet1_1", "resnet18", "bert_minilm_l6"
ROUNDS = 3
ROUND_SECONDS = 2


def time_calls(library: Path, threads: int, inputs: Arrays, start_at: float) -> list[float]:
    run = start_tilewright(library, threads, inputs)
    run()
    time.sleep(max(start_at - time.time(), 0))
    seconds: list[float] = []
    while time.time() < start_at + ROUND_SECONDS or not seconds:
        began = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - began)
    return seconds


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def latencies(library: Path, inputs: Arrays, busy: int, copies: int) -> dict[int, list[float]]:
    """Return the seconds of each call, by the thread count that its context was made with."""
    found: dict[int, list[float]] = {0: [], 1: [], THREADS: []}
    with multiprocessing.get_context("spawn").Pool(copies) as pool:
        pool.starmap(time_calls, [(library, 1, inputs, 0)] * copies)
        with busy_processes(busy):
            for threads in [*found] * ROUNDS:
                jobs = [(library, threads, inputs, time.time() + 0.3)] * copies
                for seconds in pool.starmap(time_calls, jobs, chunksize=1):
                    found[threads] += seconds
    return found


def under_load(setting: Setting) -> Table:
    table = Table(["Model", "Beside it", "Default", "One thread", "Two threads"])
    table.headings.append("Default over one thread")
    loads = {"Nothing": (0, 1), "A busy process": (1, 1), "A second copy": (0, 2)}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:THREADS])
    try:
        for name in MODELS:
            model = fill(name, setting.scratch)
            library = compile_model(model, "net", THREADS)
            for load, (busy, copies) in loads.items():
                found = latencies(library, model.inputs, busy, copies).values()
                times = [1e3 * np.array([np.mean(each), np.percentile(each, 99)]) for each in found]
                cells = [f"{mean:.1f} ({tail:.1f})" for mean, tail in times]
                ratios = "{:.2f} ({:.2f})".format(*times[0] / times[1])
                table.rows.append([MAIN_MODELS[name], load, *cells, ratios])
    finally:
        os.sched_setaffinity(0, cores)
    return table
