"""Race each kernel of bench/kernels/races against its peers, and print a line of JSON for it.

It runs in an environment that has the peers. The argument is the seconds to tune each kernel for.
"""

import functools
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import tilewright
from bench.figures import peers
from bench.figures.bursts import burst, check
from bench.figures.downloads import run as run_program
from bench.figures.table import PROGRAM, THREADS

ROUNDS = 9


def tune(kernel: Path, indices: dict[str, Any], seconds: str, records: Path) -> None:
    flags = ["--db", str(records), "--time", f"{seconds}s", "--threads", str(THREADS)]
    for name, array in indices.items():
        np.save(records.with_name(name), array)
        flags += ["--input", f"{name}={records.with_name(name)}.npy"]
    run_program(PROGRAM, "tune", kernel, *flags)


def race(kernel: Path, seconds: str, scratch: Path) -> dict[str, Any]:
    inputs, rivals = getattr(peers, kernel.stem)()
    pipeline = tilewright.Pipeline.load(kernel)
    modules = {"untuned": pipeline.jit(threads=THREADS)}
    ports = zip(modules["untuned"].inputs, inputs, strict=True)
    indices = {port.name: array for port, array in ports if "int" in str(array.dtype)}
    tune(kernel, indices, seconds, scratch / "records.jsonl")
    modules["tuned"] = pipeline.jit(threads=THREADS, db=scratch / "records.jsonl")

    sides = dict(rivals)
    for side, module in modules.items():
        out = module(*inputs)
        first = out[0] if isinstance(out, tuple) else out
        check(kernel.stem, first, next(iter(rivals.values()))())
        sides[side] = functools.partial(module, *inputs, out=out)
    rounds = [{side: burst(run) for side, run in sides.items()} for _ in range(ROUNDS)]

    def speed(side: str, peer: str) -> float:
        return statistics.median(times[peer] / times[side] for times in rounds)

    peer = min(rivals, key=lambda rival: speed("untuned", rival))
    microseconds = 1e6 * statistics.median(times["untuned"] for times in rounds)
    found = {"name": kernel.stem, "peer": peer, "microseconds": microseconds}
    return found | {side: speed(side, peer) for side in modules}


if __name__ == "__main__":
    for file in sorted(peers.KERNELS.glob("*.te")):
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(race(file, sys.argv[1], Path(folder))), flush=True)
