"""Published models with open sizes. One untuned library of each races at several sizes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import tilewright
from bench.figures.downloads import hub_file, optimum_export, package_file
from bench.figures.engines import Run, Start, race, relative_error, start_onnx_runtime
from bench.figures.skeletons import Arrays
from bench.figures.table import PROGRAM, THREADS, Setting, Table, ratio_text

PEER = "ONNX Runtime"
LARGEST_ERROR = 1e-3
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANDOM = np.random.default_rng(0)
# A child's peak memory starts at its parent's, so a small process stands in between.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Published:
    title: str
    fetch: Callable[[], Path]
    # The inputs at each size, by its label.
    calls: dict[str, Callable[[], Arrays]]


def noise(*shape: int) -> Any:
    return RANDOM.uniform(-0.5, 0.5, shape).astype(np.float32)


def tokens(batch: int, length: int) -> Any:
    return RANDOM.integers(1000, 10000, (batch, length))


def text(batch: int, length: int) -> Arrays:
    ids = tokens(batch, length)
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def cache(layers: int, infix: str, *shape: int) -> Arrays:
    stems = [f"past_key_values.{layer}{infix}" for layer in range(layers)]
    return {f"{stem}.{part}": noise(*shape) for stem in stems for part in ("key", "value")}


def smollm2_step(new: int, past: int) -> Arrays:
    positions = np.arange(past + new)[None]
    return cache(30, "", 1, 3, past, 64) | {
        "input_ids": tokens(1, new),
        "attention_mask": np.ones_like(positions),
        "position_ids": positions[:, past:].copy(),
    }


def whisper_step(past: int) -> Arrays:
    caches = cache(4, ".decoder", 1, 6, past, 64) | cache(4, ".encoder", 1, 6, 1500, 64)
    return caches | {"input_ids": tokens(1, 1)}


def whisper_merged(new: int, past: int) -> Arrays:
    encoded = cache(4, ".encoder", 1, 6, 1500 if past else 0, 64)
    return (cache(4, ".decoder", 1, 6, past, 64) | encoded) | {
        "input_ids": tokens(1, new),
        "encoder_hidden_states": noise(1, 1500, 384),
        "use_cache_branch": np.array([past > 0]),
    }


def phonemes(count: int) -> Arrays:
    """Return a text for Piper, with its noise turned off."""
    return {
        "input": RANDOM.integers(3, 60, (1, count)),
        "input_lengths": np.array([count]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def images(name: str, batch: int, height: int, width: int) -> Arrays:
    return {name: noise(batch, 3, height, width)}


def ruled_page(height: int, width: int) -> Arrays:
    """Return white paper, with lines of dark specks where text would be."""
    is_line = np.arange(height)[:, None] % 56 > 32
    is_ink = is_line & (noise(height, width) > 0.2)
    return {"x": np.tile(np.where(is_ink, -1, 1).astype(np.float32), (1, 3, 1, 1))}


def audio() -> Arrays:
    return {"input": noise(1, 576), "state": noise(2, 1, 128), "sr": np.array(16000)}


def whisper(name: str) -> Path:
    return optimum_export("openai/whisper-tiny", "automatic-speech-recognition-with-past", name)


def smollm2() -> Path:
    return optimum_export(SMOLLM2, "text-generation-with-past")


def ocr(part: str) -> Path:
    return package_file("rapidocr==3.10.0", f"rapidocr/models/PP-OCRv6_{part}_small.onnx")


MODELS = (
    Published(
        "MiniLM-L6",
        partial(hub_file, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        {
            f"Tokens {batch} x {length}": partial(text, batch, length)
            for batch, length in ((1, 1), (1, 8), (1, 128), (1, 500), (16, 32))
        },
    ),
    Published(
        "SmolLM2-135M",
        smollm2,
        {
            f"{new} after {past:,} tokens": partial(smollm2_step, new, past)
            for new, past in ((1, 16), (1, 1024), (64, 0), (512, 0))
        },
    ),
    Published(
        "Whisper tiny, decoder",
        partial(whisper, "decoder_with_past_model.onnx"),
        {"1 after 32 tokens": partial(whisper_step, 32)},
    ),
    Published(
        "Whisper tiny, merged decoder",
        partial(whisper, "decoder_model_merged.onnx"),
        {f"{n} after {p} tokens": partial(whisper_merged, n, p) for n, p in ((4, 0), (1, 32))},
    ),
    Published(
        "DETR",
        partial(optimum_export, "facebook/detr-resnet-50", "object-detection"),
        {"480 x 640": partial(images, "pixel_values", 1, 480, 640)},
    ),
    Published(
        "PP-OCRv6, detection",
        partial(ocr, "det"),
        {f"{h} x {w:,}": partial(ruled_page, h, w) for h, w in ((64, 256), (736, 1280))},
    ),
    Published(
        "PP-OCRv6, recognition",
        partial(ocr, "rec"),
        {f"{n} x 48 x {w}": partial(images, "x", n, 48, w) for n, w in ((1, 320), (6, 640))},
    ),
    Published(
        "Silero VAD",
        partial(package_file, "silero-vad==6.3", "silero_vad/data/silero_vad.onnx"),
        {"576 samples": audio},
    ),
    Published(
        "Piper",
        partial(
            hub_file, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
        ),
        {f"{count} phonemes": partial(phonemes, count) for count in (12, 100)},
    ),
)


def start_open_library(library: Path, threads: int, inputs: Arrays) -> Run:
    net = tilewright.load(library, threads=threads)
    first = net(**inputs)
    outputs = [first] if len(net.outputs) == 1 else list(first)

    def run() -> list[Any]:
        net(**inputs, out=outputs)
        return outputs

    return run


def compile_costs(file: Path, stem: Path) -> list[str]:
    """Compile with no hint about sizes, and return the time, the peak memory and the file size."""
    began = time.perf_counter()
    command = [str(PROGRAM), "compile", str(file), "-o", str(stem), f"--threads={THREADS}"]
    peak = subprocess.check_output([sys.executable, "-S", "-c", PRINT_PEAK, *command])
    seconds = time.perf_counter() - began
    sizes = int(peak) * 1024, stem.with_suffix(".so").stat().st_size
    os.sync()
    return [f"{seconds:.1f}", *(f"{size / 1e6:.0f}" for size in sizes)]


def open_sizes(setting: Setting) -> Table:
    table = Table(["Model", "Size", "Tilewright, ms", f"{PEER}, ms", "Ratio"])
    table.headings += ["Compiling, s", "Its memory, MB", "Library, MB"]
    largest_error = 0.0
    for model in MODELS:
        file = model.fetch()
        costs = compile_costs(file, setting.scratch / "net")
        engines: dict[str, tuple[Start, Path]] = {
            "ours": (start_open_library, setting.scratch / "net.so"),
            PEER: (start_onnx_runtime, file),
        }
        for size, make_inputs in model.calls.items():
            result = race(engines, THREADS, make_inputs())
            error = relative_error(result.outputs["ours"], result.outputs[PEER])
            if not error <= LARGEST_ERROR:
                raise RuntimeError(f"{model.title} differs by {error:.1e} at {size}")
            largest_error = max(largest_error, error)
            times = (f"{result.milliseconds(engine):.2f}" for engine in engines)
            ratio = ratio_text(result.speed("ours", PEER))
            table.rows.append([model.title, size, *times, ratio, *costs])
            costs = [""] * len(costs)
            print(*table.rows[-1], sep="  ", flush=True)
    table.notes = [f"{PEER} {version('onnxruntime')}. The largest error is {largest_error:.0e}."]
    return table
