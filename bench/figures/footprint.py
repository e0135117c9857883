"""What a model costs besides its running time."""

import multiprocessing
import os
import re
import statistics
import subprocess
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import onnx

from bench.figures.engines import Start, start_onnx_runtime, start_tilewright
from bench.figures.models import MAIN_MODELS
from bench.figures.skeletons import Arrays, fill
from bench.figures.table import PROGRAM, THREADS, Setting, Table

REPEATS = 3


@dataclass
class Footprint:
    file_mb: float
    peak_mb: float
    first_result_ms: float
    spinning_ms: float


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def measure(start: Start, file: Path, inputs: Arrays) -> Footprint:
    before, began = megabytes("VmRSS"), time.perf_counter()
    run = start(file, THREADS, inputs)
    run()
    first_result = time.perf_counter() - began
    for _ in range(9):
        run()
    busy = time.process_time()
    time.sleep(0.3)
    spinning = time.process_time() - busy
    peak = megabytes("VmHWM") - before
    return Footprint(file.stat().st_size / 1e6, peak, first_result * 1e3, spinning * 1e3)


def median_footprint(start: Start, file: Path, inputs: Arrays) -> Footprint:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        runs = [fresh.apply(measure, (start, file, inputs)) for _ in range(REPEATS)]
    return Footprint(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def time_compiling(file: Path, *flags: str) -> float:
    command = [str(PROGRAM), "compile", str(file), "-o", str(file.with_name("net"))]
    began = time.perf_counter()
    subprocess.run([*command, f"--threads={THREADS}", *flags], check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - began


def footprints(setting: Setting) -> Table:
    table = Table(["Model", "File, MB", "Peak memory, MB", "First result, ms", "Idle spin, ms"])
    table.headings.append("Compiling, s")
    for name, title in MAIN_MODELS.items():
        model = fill(name, setting.scratch)
        seconds = time_compiling(model.file, *(f"--dim={size}" for size in model.sizes))
        os.sync()
        ours = median_footprint(start_tilewright, setting.scratch / "net.so", model.inputs)
        theirs = median_footprint(start_onnx_runtime, model.file, model.inputs)
        pairs = zip(astuple(ours), astuple(theirs), strict=True)
        table.rows.append([title, *(f"{a:.0f} ({b:.0f})" for a, b in pairs), f"{seconds:.1f}"])
    return table


def write_chain(file: Path, nodes: int) -> None:
    """Write a model of matrix products and ReLUs in turn, each reading the one before."""
    steps = (f"p{n} = MatMul(t{n}, w)  t{n + 1} = Relu(p{n})" for n in range(nodes // 2))
    ports = f"(float[16, 32] t0, float[32, 32] w) => (float[16, 32] t{nodes // 2})"
    text = f'<ir_version: 8, opset_import: ["": 17]> chain {ports} {{ {" ".join(steps)} }}'
    onnx.save(onnx.parser.parse_model(text), file)


def large_graphs(setting: Setting) -> Table:
    table = Table(["Nodes", "Compiling, s"])
    file = setting.scratch / "chain.onnx"
    for nodes in (2_000, 20_000):
        write_chain(file, nodes)
        table.rows.append([f"{nodes:,}", f"{time_compiling(file):.1f}"])
    return table
