"""What a model costs besides its running time, beside ONNX Runtime.

Each engine loads the model in a fresh process and calls it ten times on two threads. Memory is the
growth of the resident set, weights included, from after the engine's own code was imported.
"""

import argparse
import ctypes
import json
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime

PROGRAM = Path(__file__).parent.parent / "build/tilewright"
THREADS = 2
REPEATS = 5

Tensors = dict[str, npt.NDArray[np.generic]]
Run = Callable[[], object]
Engine = Callable[[Path, Tensors, Tensors], Run]


@dataclass
class Footprint:
    first_result_ms: float
    running_mb: float
    peak_mb: float
    spinning_ms: float


def start_tilewright(library: Path, inputs: Tensors, outputs: Tensors) -> Run:
    net = ctypes.CDLL(str(library))
    net.net_create.restype = ctypes.c_void_p
    addresses = [array.ctypes.data for array in (*inputs.values(), *outputs.values())]
    arguments = [ctypes.c_void_p(each) for each in (net.net_create(THREADS), *addresses)]

    def run() -> None:
        if net.net_run(*arguments) != 0:
            raise RuntimeError(f"{library} refused the call")

    return run


def start_onnx_runtime(model: Path, inputs: Tensors, outputs: Tensors) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(list(outputs), inputs)


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def measure(start: Engine, file: Path, inputs: Tensors, outputs: Tensors) -> Footprint:
    before, began = megabytes("VmRSS"), time.perf_counter()
    run = start(file, inputs, outputs)
    run()
    first_result = time.perf_counter() - began
    for _ in range(9):
        run()
    busy = time.process_time()
    time.sleep(0.3)
    spinning = time.process_time() - busy
    running, peak = megabytes("VmRSS") - before, megabytes("VmHWM") - before
    return Footprint(first_result * 1e3, running, peak, spinning * 1e3)


def median_footprint(start: Engine, file: Path, inputs: Tensors, outputs: Tensors) -> Footprint:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        runs = [fresh.apply(measure, (start, file, inputs, outputs)) for _ in range(REPEATS)]
    return Footprint(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def ports_of(library: Path) -> list[Tensors]:
    net = ctypes.CDLL(str(library))
    net.net_signature.restype = ctypes.c_char_p
    signature = json.loads(net.net_signature())
    return [
        {port["name"]: np.ones(port["shape"], port["dtype"]) for port in signature[role]}
        for role in ("inputs", "outputs")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an ONNX file")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for compile; fix every size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        began, library = time.perf_counter(), Path(folder, "net.so")
        command = [str(PROGRAM), "compile", str(options.model), "-o", f"{folder}/net"]
        subprocess.run(
            [*command, f"--threads={THREADS}", *options.flags],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        print(f"{options.model.stem}: compiled in {time.perf_counter() - began:.1f} s")
        ports = ports_of(library)
        for name, start, file in (
            ("Tilewright", start_tilewright, library),
            ("ONNX Runtime", start_onnx_runtime, options.model),
        ):
            found = median_footprint(start, file, *ports)
            print(
                f"  {name:12}  file {file.stat().st_size / 1e6:6.1f} MB"
                f"  running {found.running_mb:6.1f} MB  peak {found.peak_mb:6.1f} MB"
                f"  first result {found.first_result_ms:5.1f} ms"
                f"  spinning {found.spinning_ms:5.1f} ms"
            )


if __name__ == "__main__":
    main()
