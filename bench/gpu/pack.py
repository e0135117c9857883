"""Packs CUDA libraries with their inputs and expected outputs; see scripts/gpu-check.

The expected outputs are those of the same kernel files, compiled for this machine's CPU.
"""

import argparse
import shutil
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

BUILD = Path(__file__).parents[2] / "build"
MOST_BYTES = 60_000_000
TYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32}

RUN = """#!/bin/sh
# Checks each library, and times it beside cuBLAS or cuDNN where those can be loaded.
cd "$(dirname "$0")" || exit
status=0
while read -r item; do
  ./check $item || status=1
done <items
exit $status
"""


@dataclass
class Item:
    name: str
    inputs: dict[str, tuple[str, list[int]]]
    body: str
    constants: dict[str, list[int]] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    tolerance: float = 1e-4
    """Of the relative L2 error."""
    peer: str = ""
    """The words that peers.c takes."""


def convolution(channels: int, filters: int, size: int, kernel: int, stride: int) -> Item:
    pad = kernel // 2
    return Item(
        f"conv{kernel}x{kernel}_{channels}to{filters}_at{size}_stride{stride}",
        {"x": ("f32", [1, channels, size, size])},
        f"output y = conv2d(x, w, pads={[pad] * 4}, strides={[stride] * 2})",
        {"w": [filters, channels, kernel, kernel]},
        peer=f"conv {channels} {filters} {size} {kernel} {stride}",
    )


def product(precision: str, rows: int, depth: int, columns: int) -> Item:
    element = "f16" if precision == "f16" else "f32"
    return Item(
        f"matmul_{precision}_{rows}x{depth}x{columns}",
        {"a": (element, [rows, depth]), "b": (element, [columns, depth])},
        "output y = gemm(a, b, transB=1)",
        flags=("--tf32",) if precision == "tf32" else (),
        tolerance=1e-4 if precision == "f32" else 2e-3,
        peer=f"{precision} {rows} {depth} {columns}",
    )


IMAGE = {"x": ("f32", [1, 96, 28, 28])}
ROWS = {"x": ("f32", [384, 1000])}
ITEMS = [
    convolution(3, 64, 224, 7, 2),
    convolution(64, 64, 56, 3, 1),
    convolution(64, 256, 56, 1, 1),
    convolution(128, 128, 56, 3, 2),
    convolution(256, 256, 14, 3, 1),
    convolution(2048, 512, 7, 1, 1),
    *(product(precision, 512, 1024, 512) for precision in ("f32", "tf32", "f16")),
    product("f32", 509, 1021, 251),
    product("f16", 509, 1021, 251),
    Item(
        "inverted_residual",
        IMAGE,
        "let wide = silu(conv2d(x, up))\n"
        "let mixed = silu(conv2d(wide, taps, pads=[1, 1, 1, 1], group=384))\n"
        "output y = conv2d(mixed, down) + x",
        {"up": [384, 96, 1, 1], "taps": [384, 1, 3, 3], "down": [96, 384, 1, 1]},
    ),
    Item("max_pool", IMAGE, "output y = max_pool2d(x, kernel_shape=[3, 3], strides=[2, 2])"),
    Item("softmax", ROWS, "output y = softmax(x)"),
    Item("layer_norm", ROWS, "output y = layer_norm(x, scale)", {"scale": [1000]}),
    Item("transpose", ROWS, "output y = transpose(x)"),
    Item("take", {**ROWS, "ids": ("i32", [256])}, "output y = take(x, ids, axis=0)"),
    Item(
        "take_gradient",
        {**ROWS, "ids": ("i32", [256]), "d_y": ("f32", [256, 1000])},
        "output y = take(x, ids, axis=0)",
        flags=("--grad", "x", "--output", "d_x"),
    ),
]


def tilewright(*words: object) -> None:
    command = [str(word) for word in (BUILD / "tilewright", *words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def write_item(item: Item, target: str, folder: Path, scratch: Path) -> str:
    """Returns the item's line for the program `check`."""
    random = np.random.default_rng(0)
    lines, given = [], []
    for position, (name, (element, shape)) in enumerate(item.inputs.items()):
        values = random.integers(0, 99, shape) if element == "i32" else random.normal(size=shape)
        values.astype(TYPES[element]).tofile(folder / f"input{position}")
        np.save(scratch / name, values.astype(TYPES[element]))
        given += ["--input", f"{name}={scratch / name}.npy"]
        if not name.startswith("d_"):
            lines.append(f"input {name}: {element}{shape}")
    for name, shape in item.constants.items():
        weights = (random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        np.save(scratch / name, weights)
        if item.peer:
            weights.tofile(folder / "weights")
        lines.append(f'const {name} = load("{name}.npy")')
    model = scratch / "model.te"
    model.write_text("\n".join([*lines, item.body, ""]))

    tilewright("compile", model, "--target", target, *item.flags, "-o", scratch / "net")
    shutil.copy(scratch / "net.so", folder)
    on_cpu = [flag for flag in item.flags if flag != "--tf32"]
    tilewright("run", model, "--no-winograd", *on_cpu, "-o", scratch / "out", *given)
    expected = np.load(next((scratch / "out").iterdir()))
    expected.astype(np.float32).tofile(folder / "expected")
    return f"{item.name} {len(item.inputs)} {expected.itemsize} {item.tolerance} {item.peer}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="cuda:sm_80")
    target = parser.parse_args().target
    root, scratch = BUILD / "gpu-check", BUILD / "gpu-check-scratch"
    shutil.rmtree(root, ignore_errors=True)
    lines = []
    for item in ITEMS:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        (root / item.name).mkdir(parents=True)
        lines.append(write_item(item, target, root / item.name, scratch))
    shutil.rmtree(scratch)
    (root / "items").write_text("".join(lines))
    (root / "run").write_text(RUN)
    (root / "run").chmod(0o755)
    shutil.copy(BUILD / "bench/gpu_check", root / "check")

    archive = root.with_suffix(".tar.gz")
    with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
        packed.add(root, root.name)
    size = archive.stat().st_size
    if size > MOST_BYTES:
        raise SystemExit(f"{archive} has {size / 1e6:.0f} MB, which is too large; drop an item")
    print(f"Wrote {archive}: {len(ITEMS)} libraries, {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
