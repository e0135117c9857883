"""A language model, token by token. The library keeps the cache; the peer is handed it back."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import tilewright
from bench.figures.downloads import int4_build
from bench.figures.open_sizes import PEER, SMOLLM2, cache, smollm2, tokens
from bench.figures.skeletons import Arrays
from bench.figures.table import THREADS, Setting, Table, ratio_text

PROMPT, NEW_TOKENS, ROUNDS = 480, 64, 5
CACHE_BYTES_PER_TOKEN = 30 * 2 * 3 * 64 * 4

# Takes the inputs other than the cache, and returns the logits.
Step = Callable[[Arrays], Any]


def start_ours(net: tilewright.Module) -> Step:
    net.reset()
    return lambda inputs: net(**{port.name: inputs[port.name] for port in net.inputs})


def start_peer(session: onnxruntime.InferenceSession) -> Step:
    past = cache(30, "", 1, 3, 0, 64)
    names = [port.name.replace("present", "past_key_values") for port in session.get_outputs()]

    def step(inputs: Arrays) -> Any:
        feeds = {port.name: (past | inputs)[port.name] for port in session.get_inputs()}
        past.update(zip(names, session.run(None, feeds), strict=True))
        return past["logits"]

    return step


def decode(step: Step, text: Any) -> tuple[float, Any]:
    """Return the median seconds for a token, and the likeliest token after each."""
    seconds: list[float] = []
    choices: list[int] = []
    for end in range(PROMPT, text.shape[1] + 1):
        start = end - 1 if choices else 0
        inputs = {"input_ids": text[:, start:end], "position_ids": np.arange(start, end)[None]}
        inputs["attention_mask"] = np.ones((1, end), np.int64)
        began = time.perf_counter()
        logits = step(inputs)
        seconds.append(time.perf_counter() - began)
        choices.append(logits[0, -1].argmax())
    time.sleep(0.2)  # Its threads stop spinning.
    return statistics.median(seconds[1:]), np.array(choices)


def bandwidth_meter() -> Callable[[], float]:
    """Return a function that measures the bytes a second at which the threads can read."""
    rows, columns = tilewright.axis("rows", 8), tilewright.axis("columns", 1 << 22)
    data = np.ones((THREADS * 2, 8, 1 << 22), np.float32)
    x = tilewright.placeholder("x", data.shape)
    total = tilewright.compute(
        "total", (THREADS * 2,), lambda i: tilewright.sum(x[i, rows, columns], [rows, columns])
    )
    pipeline = tilewright.Pipeline([x], [total])
    pipeline.add_schedules("""schedule total {
        split(total.columns, 8) -> vector, lane
        reorder(total, i, vector, rows, lane)
        parallel(total.i)
        unroll(total.rows)
        vectorize(total.lane)
    }""")
    read = pipeline.jit(threads=THREADS)

    def measure() -> float:
        began = time.perf_counter()
        read(data)
        return data.nbytes / (time.perf_counter() - began)

    return lambda: max(measure() for _ in range(5))


def race_decoding(file: Path, dims: dict[str, int], scratch: Path) -> list[str]:
    pipeline = tilewright.Pipeline.load(file, dims=dims, states={"present.*": "past_key_values.*"})
    pipeline.compile(scratch / "net", threads=THREADS)
    net = tilewright.load(scratch / "net.so", threads=THREADS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    text, bandwidth = tokens(1, PROMPT + NEW_TOKENS), bandwidth_meter()
    rounds = []
    for _ in range(ROUNDS):
        ours, our_choices = decode(start_ours(net), text)
        theirs, their_choices = decode(start_peer(session), text)
        rounds.append((ours, theirs, theirs / ours, bandwidth()))
    ours, theirs, ratio, rate = (statistics.median(column) for column in zip(*rounds, strict=True))
    cached = CACHE_BYTES_PER_TOKEN * (PROMPT + NEW_TOKENS / 2)
    read = (scratch / "net.so").stat().st_size + cached
    speeds = [f"{1 / ours:.0f}", f"{1 / theirs:.0f}", ratio_text(ratio)]
    share = f"{read / ours / rate:.0%} of {rate / 1e9:.0f}"
    return [*speeds, f"{read / 1e6:.0f}", share, f"{np.mean(our_choices == their_choices):.0%}"]


def decoding(setting: Setting) -> Table:
    table = Table(["Weights", "Tilewright, tokens/s", f"{PEER}, tokens/s", "Ratio"])
    table.headings += ["Library and cache, MB", "Share of the memory's GB/s", "Same next token"]
    for title, file, dims in (
        ("f32", smollm2(), {"batch_size": 1}),
        ("int4", int4_build(SMOLLM2), {"batch_size": 1, "kv_cache_dim": 64}),
    ):
        table.rows.append([title, *race_decoding(file, dims, setting.scratch / title)])
    table.notes = [f"{PEER} {onnxruntime.__version__}."]
    return table
