"""Count the memory accesses of networks and of large matmuls on the simulator, and assemble them.

Usage: python -m bench.gpu.counts [NAME...], with build/python on PYTHONPATH. A name is that of a
model in bench/models, or "matmul". It fails if the main loop of a contraction wastes what it
fetches or has a bank conflict, if ptxas spills, or if a second call is more than one launch.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

import tilewright as tw
from bench.figures.skeletons import fill

BUILD = Path(os.environ.get("TILEWRIGHT_BUILD", Path(__file__).parents[2] / "build"))
MODELS = ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "squeezenet1_1"]
MODELS += ["bert_minilm_l6", "wavenet"]
LEAST_USED = 0.9
SECTOR_BYTES = 32
SAMPLED_BLOCKS = 3


@dataclass(frozen=True)
class Subject:
    name: str
    file: Path
    flags: list[str]
    is_network: bool = False


def matmuls(folder: Path, side: int = 4096) -> Iterator[Subject]:
    for kind in ("f32", "tf32", "f16", "bf16", "i8"):
        element = kind.removeprefix("t")
        total, result = ("i32", "i32") if kind == "i8" else ("f32", element)
        for a, b in [(a, b) for a in ("a[i, k]", "a[k, i]") for b in ("b[k, j]", "b[j, k]")]:
            file = folder / "matmul.te"
            file.write_text(
                f"input a: {element}[{side}, {side}]\ninput b: {element}[{side}, {side}]\n"
                f"output y[i, j] = {result}(sum[k]({total}({a}) * {total}({b})))\n"
            )
            yield Subject(f"{kind} {a} * {b}", file, ["--tf32"] * (kind == "tf32"))


def networks(name: str, folder: Path) -> Iterator[Subject]:
    model = fill(name, folder)
    flags = [f"--dim={size}" for size in model.sizes]
    yield Subject(f"{name} f32", model.file, flags, is_network=True)
    yield Subject(f"{name} tf32", model.file, [*flags, "--tf32"], is_network=True)


def compile_and_count_spills(subject: Subject, stem: Path, architecture: str) -> int:
    command = [BUILD / "tilewright", "compile", subject.file, *subject.flags, "-o", stem]
    command += ["--target", f"cuda:{architecture}", "--emit", "ptx,loops"]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    # The file has one module for each kernel.
    spills = 0
    for module in stem.with_suffix(".ptx").read_text().split(".version")[1:]:
        stem.with_suffix(".one").write_text(".version" + module)
        assemble = ["ptxas", "--verbose", "-arch", architecture, f"{stem}.one", "-o", os.devnull]
        log = subprocess.run(assemble, check=True, capture_output=True, text=True).stderr
        spills += sum(int(size) > 0 for size in re.findall(r"(\d+) bytes spill stores", log))
    return spills


def second_call(library: Path) -> list[dict[str, Any]]:
    """Return what the simulator reports. Most blocks are skipped, so the results mean nothing."""
    module = tw.load(library)
    inputs = [torch.zeros(port.shape, dtype=getattr(torch, port.dtype)) for port in module.inputs]
    report = library.with_suffix(".counts")
    os.environ.update(SIMULATED_COUNTS=str(report), SIMULATED_BLOCKS=str(SAMPLED_BLOCKS))
    for _ in range(2):
        report.write_text("")
        module(*inputs)
    return [json.loads(line) for line in report.read_text().splitlines()]


def main_loops(
    subject: Subject, stem: Path, report: list[dict[str, Any]]
) -> Iterator[tuple[str, float, int]]:
    """Give each contraction's launch, the part of its fetches that it uses, and its conflicts."""
    kernels = stem.with_suffix(".loops").read_text().split("# kernel ")[1:]
    if subject.is_network:
        contraction = re.compile(r"\((Conv|Gemm|MatMul)\).*\b[fm]ma\(", re.DOTALL)
        kernels = list(filter(contraction.search, kernels))[1:]
    names = {each.partition("\nkernel ")[2].partition("(")[0] for each in kernels}
    for launch in report:
        if launch.get("kernel", "").rpartition("_")[0] in names:
            # A short sum is unrolled whole.
            counts = launch["in_loops" if launch["in_loops"]["load_sectors"] else "outside"]
            used = counts["load_bytes"] / (counts["load_sectors"] * SECTOR_BYTES)
            conflicts = launch["in_loops"]["bank_conflicts"] + launch["outside"]["bank_conflicts"]
            yield launch["kernel"], used, conflicts


def examine(subject: Subject, folder: Path) -> bool:
    stem = folder / "net"
    spills = sum(compile_and_count_spills(subject, stem, each) for each in ("sm_90", "sm_80"))
    report = second_call(stem.with_suffix(".so"))
    loops = set(main_loops(subject, stem, report))
    submissions = [each for each in report if "submitted" in each]
    least, conflicts = min(each[1] for each in loops), sum(each[2] for each in loops)
    launches = sum(each["launches"] for each in submissions)
    row = f"{least:6.1%} {conflicts:10} {spills:7} {launches:9} {len(submissions):13}"
    print(f"{subject.name:28} {row}", flush=True)
    faulty = sorted(each for each in loops if each[1] < LEAST_USED or each[2] > 0)
    for name, used, conflicts in faulty:
        print(f"  {name:26} {used:6.1%} {conflicts:10}")
    return not faulty and spills == 0 and len(submissions) == 1


def main() -> None:
    ctypes.CDLL(str(BUILD / "simulator/libcuda.so.1"))  # A library then finds it already loaded.
    print(f"{'':24} least used  conflicts  spills  launches  driver calls")
    is_clean = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in sys.argv[1:] or ["matmul", *MODELS]:
            for subject in matmuls(folder) if name == "matmul" else networks(name, folder):
                is_clean &= examine(subject, folder)
    sys.exit(not is_clean)


if __name__ == "__main__":
    main()
