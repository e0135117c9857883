"""Race an operator and a network against torch.compile, and print the results as JSON.

It runs in an environment that has the peers. The argument is the seconds to tune each for.
"""

import json
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import timm
import torch
from torch.nn import functional

import tilewright as tw
from bench.figures.bursts import burst, check

ROUNDS = 15
EPSILON = 1e-6


def race(name: str, runs: dict[str, Callable[[], Any]]) -> dict[str, Any]:
    """The ratios are to the faster of the sides that start with "compiled"."""
    for side, run in runs.items():
        for found, expected in zip(run(), runs["eager"](), strict=True):
            check(f"{name}, {side},", found.detach(), expected.detach())
    rounds = [{side: burst(run) for side, run in runs.items()} for _ in range(ROUNDS)]
    seconds = {side: statistics.median(times[side] for times in rounds) for side in runs}
    peer = min((side for side in runs if side.startswith("compiled")), key=seconds.__getitem__)
    ratios = {side: statistics.median(t[peer] / t[side] for t in rounds) for side in runs}
    return {"name": name, "seconds": seconds | {"compiled": seconds[peer]}, "ratios": ratios}


def norm_pipeline(rows: int, width: int) -> tw.Pipeline:
    x, w = tw.placeholder("x", (rows, width)), tw.placeholder("w", (width,))
    k = tw.axis("k", width)
    scale = tw.compute(
        "scale", (rows,), lambda i: tw.rsqrt(tw.mean(x[i, k] * x[i, k], k) + EPSILON)
    )
    normed = tw.compute("normed", x.shape, lambda i, j: x[i, j] * scale[i] * w[j])
    return tw.Pipeline([x, w], [normed * tw.sigmoid(normed)])


def race_norm(rows: int, width: int, seconds: float) -> dict[str, Any]:
    x, w = torch.randn(rows, width, requires_grad=True), torch.randn(width, requires_grad=True)
    d_y = torch.randn(rows, width)

    def eager(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return functional.silu(functional.rms_norm(x, [width], w, EPSILON))

    def step(function: Callable[..., Any]) -> tuple[Any, ...]:
        y = function(x, w)
        return y, *torch.autograd.grad(y, [x, w], d_y)

    pipeline = norm_pipeline(rows, width)
    functions = {"eager": eager, "compiled": torch.compile(eager, dynamic=False)}
    functions["untuned"] = pipeline.to_torch()
    pipeline.tune(seconds / 6, backward=True)
    functions["tuned"] = pipeline.to_torch()
    runs: dict[str, Callable[[], Any]] = {side: partial(step, f) for side, f in functions.items()}
    return race(f"RMSNorm + SiLU, forward and backward, {rows:,} x {width:,}", runs)


def race_resnet(seconds: float) -> dict[str, Any]:
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    x = torch.randn(1, 3, 224, 224)
    pipeline = tw.Pipeline.from_torch(network, x)
    untuned = pipeline.jit()
    pipeline.tune(seconds)
    networks = {"eager": network, "untuned": untuned, "tuned": pipeline.jit()}
    networks["compiled"] = torch.compile(network)
    # With its weights as constants, as ours are, it folds and packs them.
    with torch._inductor.config.patch(freezing=True):
        networks["compiled, frozen"] = torch.compile(lambda image: network(image))
        networks["compiled, frozen"](x)
    return race("ResNet-18", {side: partial(each, x) for side, each in networks.items()})


def call_seconds(array: Any) -> float:
    a, b = tw.placeholder("a", array.shape), tw.placeholder("b", array.shape)
    call = partial(tw.Pipeline([a, b], [a + b]).jit(), array, array)
    return statistics.median(timeit.repeat(call, number=10_000, repeat=ROUNDS)) / 10_000


def main() -> None:
    seconds = float(sys.argv[1])
    torch.manual_seed(0)
    races = [race_norm(*shape, seconds) for shape in ((256, 1024), (2048, 1024), (4096, 4096))]
    with torch.no_grad():
        races.append(race_resnet(seconds))
    found = {
        "races": races,
        "version": torch.__version__.partition("+")[0],
        "numpy_call": call_seconds(torch.ones(16).numpy()),
        "torch_call": call_seconds(torch.ones(16)),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
