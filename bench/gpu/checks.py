"""Checks on kernels of ragged sizes. As a program, it runs each of them once, for a sanitizer."""

import ctypes
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.gpu.driver import Driver
from bench.gpu.problems import BF16, F16, F32, TF32, Precision, Problem, Problems, Window
from bench.gpu.session import Session

PRECISIONS = [F32, TF32, F16, BF16]
NON_BLOCKING = 1


def ragged_problems(precision: Precision, scale: int) -> list[Problem]:
    problems = Problems(precision, "cpu")
    return [
        problems.matmul(17 * scale, 40 * scale, 24 * scale, is_transposed=False),
        problems.matmul(17 * scale, 41 * scale + 1, 9 * scale, is_transposed=True),
        problems.convolution(Window(16 * scale, 24, 7, 3, 1), scale),
        problems.attention(2, 19 * scale, 32, is_causal=True),
    ]


def check_schedules(precision: Precision, session: Session) -> None:
    """The tuner compares each schedule that it tries with the default, which is checked here."""
    for problem in ragged_problems(precision, 1 if session.is_rehearsal else 7):
        name = f"random schedules of {problem.name}"
        with session.attempt(name), tempfile.NamedTemporaryFile("r") as records:
            _run_once(problem)
            seconds = 1 if session.is_rehearsal else 8
            problem.pipeline.tune(seconds, target=precision.target, db=records.name)
            trials = map(json.loads, Path(records.name).read_text().splitlines())
            verdicts = Counter(each["verdict"] for each in trials if each["kind"] == "trial")
            has_failed = verdicts["wrong"] or verdicts["crashed"] or verdicts["unbuilt"]
            session.report(name, "failed" if has_failed else "right", **verdicts)


def check_side_stream(session: Session) -> None:
    """Copies and kernels go through a stream that the default one does not wait for."""
    driver = Driver()
    stream = driver.create("cuStreamCreate", NON_BLOCKING)
    problem = Problems(F32, "cpu").matmul(32, 256 if session.is_rehearsal else 1 << 16, 48, False)
    with tempfile.TemporaryDirectory() as folder:
        problem.pipeline.compile(Path(folder, "net"), target="cuda")
        library = ctypes.CDLL(str(Path(folder, "net.so")))
    library.net_create.restype = ctypes.c_void_p
    library.net_error.restype = ctypes.c_char_p
    net = ctypes.c_void_p(library.net_create(0))
    if not net or library.net_set_stream(net, stream):
        raise RuntimeError(library.net_error(net).decode())
    for _ in range(3):  # By launches, by a new graph, and by that graph with other addresses.
        tensors = [*problem.inputs, problem.new_output()]
        sizes = [ctypes.c_size_t(each.nbytes) for each in tensors]
        on_host = [ctypes.c_void_p(each.data_ptr()) for each in tensors]
        on_device = [driver.create("cuMemAlloc_v2", size) for size in sizes]
        for copy in zip(on_device, on_host, sizes, strict=True):
            driver.call("cuMemcpyHtoDAsync_v2", *copy, stream)
        if library.net_run(net, *on_device):
            raise RuntimeError(library.net_error(net).decode())
        driver.call("cuMemcpyDtoHAsync_v2", on_host[-1], on_device[-1], sizes[-1], stream)
        driver.call("cuStreamSynchronize", stream)
        problem.check(tensors[-1])
    session.report("a side stream")


def check_with_sanitizer(tool: str, session: Session) -> None:
    name = f"compute-sanitizer's {tool}"
    command = [sys.executable, "-m", __name__]
    if not session.is_rehearsal:  # The simulator makes the same checks itself.
        if not shutil.which("compute-sanitizer"):
            session.report(name, "skipped", reason="it is not installed")
            return
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *command, "3"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == 0:
        session.report(name)
    elif "Device not supported" in done.stdout:
        session.report(name, "skipped", reason="it does not support this device")
    else:
        session.report(name, "failed", reason=done.stdout[:3000])


def _run_once(problem: Problem) -> None:
    module = problem.pipeline.jit(target=problem.precision.target)
    problem.check(module(*problem.inputs, out=problem.new_output()))


if __name__ == "__main__":
    for each in PRECISIONS:
        for ragged in ragged_problems(each, int(sys.argv[1]) if sys.argv[1:] else 1):
            _run_once(ragged)
