"""Racing inference engines on one model.

Each runs in a process of its own, which is stopped while another runs. Otherwise the idle threads
of one would spin on the cores of the next.
"""

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import tilewright
from bench.figures.skeletons import Arrays

ROUNDS = 11
ROUND_SECONDS = 0.25
LARGEST_ERROR = 1e-4

Run = Callable[[], list[Any]]
Start = Callable[[Path, int, Arrays], Run]


def start_tilewright(library: Path, threads: int, inputs: Arrays) -> Run:
    net = tilewright.load(library, threads=threads)
    outputs = [np.empty(np.array(port.shape), port.dtype) for port in net.outputs]

    def run() -> list[Any]:
        net(**inputs, out=outputs)
        return outputs

    return run


def start_onnx_runtime(model: Path, threads: int, inputs: Arrays) -> Run:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)


def start_openvino(model: Path, threads: int, inputs: Arrays, precision: str = "f32") -> Run:
    import openvino  # Only here: it is installed for the benchmark alone.

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(array.shape) for name, array in inputs.items()})
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    request.infer(inputs)

    def run() -> list[Any]:
        request.infer(share_outputs=True)
        return [tensor.data for tensor in request.output_tensors]

    return run


def serve(start: Start, file: Path, threads: int, inputs: Arrays, pipe: Connection) -> None:
    run = start(file, threads, inputs)
    pipe.send(run())
    while pipe.recv():
        run()
        seconds: list[float] = []
        while len(seconds) < 3 or sum(seconds) < ROUND_SECONDS:
            began = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - began)
        pipe.send(statistics.median(seconds))


def relative_error(found: list[Any], expected: list[Any]) -> float:
    """Return the largest relative L2 error of an output."""
    pairs = [(a, b) for a, b in zip(found, expected, strict=True) if a.size or b.size]
    norm = np.linalg.norm
    return float(np.max([norm(a.astype(float) - b) / norm(b.astype(float)) for a, b in pairs]))


@dataclass
class Race:
    """By engine: the seconds in each round, and the outputs."""

    rounds: dict[str, list[float]]
    outputs: dict[str, list[Any]]

    def milliseconds(self, engine: str) -> float:
        return 1e3 * statistics.median(self.rounds[engine])

    def speed(self, engine: str, *peers: str) -> float:
        """Return the engine's speed over that of the fastest peer, comparing within rounds."""
        return min(float(np.median(np.divide(self.rounds[r], self.rounds[engine]))) for r in peers)

    def error(self, engine: str, reference: str) -> float:
        """Return the largest relative L2 error of an output, and refuse one that is too large."""
        error = relative_error(self.outputs[engine], self.outputs[reference])
        if not error <= LARGEST_ERROR:
            raise RuntimeError(f"{engine} differs from {reference} by {error:.1e}")
        return error


def race(engines: Mapping[str, tuple[Start, Path]], threads: int, inputs: Arrays) -> Race:
    result = Race({name: [] for name in engines}, {})
    workers = {}
    with ExitStack() as cleanup:
        for name, (start, file) in engines.items():
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("spawn").Process(
                target=serve, args=(start, file, threads, inputs, theirs)
            )
            process.start()
            cleanup.callback(process.kill)
            theirs.close()
            result.outputs[name] = ours.recv()
            assert process.pid is not None
            os.kill(process.pid, signal.SIGSTOP)
            workers[name] = process.pid, ours
        for _ in range(ROUNDS):
            for name, (pid, pipe) in workers.items():
                os.kill(pid, signal.SIGCONT)
                pipe.send(True)
                result.rounds[name].append(pipe.recv())
                os.kill(pid, signal.SIGSTOP)
    return result
