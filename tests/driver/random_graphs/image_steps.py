"""Steps that add convolutions, pools and resizing to a graph."""

import math
from typing import Any

import numpy as np
from builder import CHANNELS, MOST_ELEMENTS, Builder, Operand, Step, Value, ints, require
from steps import activation


def conv_attributes(b: Builder, rank: int, same: bool) -> dict[str, Any]:
    require(rank > 0)
    taps = [b.pick(1, 1, 3, 3, 3, 3, 2, 5, 4, 7)] * rank
    if b.chance(0.2):
        taps = [b.pick(1, 2, 3, 5, 7) for _ in range(rank)]
    gaps = [b.pick(1, 1, 1, 1, 2, 3) for _ in range(rank)] if b.chance(0.4) else [1] * rank
    strides = (
        [b.pick(1, 2, 2, 3) for _ in range(rank)] if not same and b.chance(0.35) else [1] * rank
    )
    spans = [(k - 1) * gap for k, gap in zip(taps, gaps, strict=True)]
    before = [b.pick(span // 2, span // 2, span // 2, span) for span in spans]
    pads = before + [span - first for span, first in zip(spans, before, strict=True)]
    window = {"kernel_shape": taps, "dilations": gaps, "strides": strides}
    if same or b.chance(0.6):
        return window | {"pads": pads}
    if max(gaps) == 1 and b.chance(0.3):
        return window | {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return window | {"pads": [b.between(0, 3) for _ in pads]}


def conv_with(
    b: Builder, x: Value, filters: int, group: int, bias: bool, window: dict[str, Any]
) -> Value:
    require(x.is_float and 3 <= x.rank <= 5)
    shape = [filters, x.fixed(1) // group, *window["kernel_shape"]]
    require(math.prod(shape) <= MOST_ELEMENTS)
    weights = b.late(b.random(shape, x.dtype, math.prod(shape[1:]) ** -0.5), 0.05)
    return b.add("Conv", x, weights, *[b.random([filters], x.dtype)][:bias], group=group, **window)


def conv(b: Builder, x: Value) -> Value:
    channels = x.fixed(1)
    divisors = [n for n in range(1, channels + 1) if channels % n == 0]
    group = b.pick(1, 1, 1, 1, channels, b.pick(*divisors))
    each = b.pick(1, 1, 2, 3) if group > 8 else b.pick(*CHANNELS[: 20 if group == 1 else 13])
    y = conv_with(b, x, group * each, group, b.chance(0.7), conv_attributes(b, x.rank - 2, False))
    return activation(b, y) if b.chance(0.4) else y


def residual(b: Builder, x: Value) -> Value:
    y = conv_with(b, x, x.fixed(1), 1, True, conv_attributes(b, x.rank - 2, True))
    return b.add(b.pick("Add", "Mul", "Sub"), activation(b, y) if b.chance(0.5) else y, x)


def siblings(b: Builder, x: Value) -> Value | list[Value]:
    window, bias, relu = conv_attributes(b, x.rank - 2, True), b.chance(0.7), b.chance(0.5)
    parts = []
    for _ in range(b.between(2, 3)):
        window = conv_attributes(b, x.rank - 2, True) if b.chance(0.25) else window
        y = conv_with(b, x, b.pick(16, 16, 32, 48, 8, 24, 5), 1, bias, window)
        parts.append(b.add("Relu", y) if relu else y)
    if b.chance(0.5):
        return b.exact("Concat", *parts, *[x][: b.chance(0.3)], axis=1)
    return [pool(b, y) if b.chance(0.5) else conv(b, y) for y in parts]


def conv_transpose(b: Builder, x: Value) -> Value:
    require(x.is_float and 3 <= x.rank <= 4)
    channels, sides = x.fixed(1), range(x.rank - 2)
    group = b.pick(1, 1, channels, math.gcd(channels, 2))
    taps, strides = [b.between(1, 4) for _ in sides], [b.between(1, 3) for _ in sides]
    shape = [channels, b.pick(1, 2) if group > 2 else b.pick(*CHANNELS[:15]), *taps]
    return b.add(
        "ConvTranspose",
        x,
        b.random(shape, x.dtype, (channels / group) ** -0.5),
        b.random([shape[1] * group], x.dtype),
        group=group,
        strides=strides,
        dilations=[b.pick(1, 1, 2) for _ in sides],
        pads=[b.between(0, (k - 1) // 2) for k in taps * 2],
        output_padding=[b.between(0, stride - 1) for stride in strides],
    )


def pool(b: Builder, x: Value) -> Value:
    require(x.is_float and 3 <= x.rank <= 5)
    if b.chance(0.15):
        return b.add(b.pick("GlobalAveragePool", "GlobalMaxPool"), x)
    taps = [b.pick(1, 2, 2, 3, 3, 5) for _ in range(x.rank - 2)]
    window = {
        "kernel_shape": taps,
        "strides": [b.between(1, min(k, 3)) for k in taps],
        "dilations": [b.pick(1, 1, 1, 1, 2) for _ in taps],
        "pads": [b.between(0, k // 2) for k in taps * 2],
        "ceil_mode": b.pick(0, 0, 1),
    }
    if b.chance(0.5):
        return b.exact("MaxPool", x, **window)
    return b.add("AveragePool", x, count_include_pad=b.pick(0, 1), **window)


def squeeze_excite(b: Builder, x: Value) -> Value:
    require(x.is_float and x.rank >= 3)
    mean = b.add("GlobalAveragePool", x)
    gate = conv_with(b, mean, x.fixed(1), 1, True, {"kernel_shape": [1] * (x.rank - 2)})
    return b.add("Mul", x, b.add("Sigmoid", gate))


def resize(b: Builder, x: Value) -> Value:
    require(x.dtype == np.float32 and x.rank == 4)
    mode = b.pick("nearest", "nearest", "linear", "linear", "cubic")
    scales = np.array([1, 1, b.pick(0.5, 1, 2, 2, 4), b.pick(0.5, 1, 2, 2, 4)], np.float32)
    places = b.pick("asymmetric", "half_pixel", "pytorch_half_pixel")
    operands: list[Operand] = [b.late(scales, 0.05)]
    if mode != "nearest" and b.chance(0.4):  # `nearest` would depend on the rounding of ties.
        operands = [None, ints(x.fixed(0), x.fixed(1), b.between(2, 30), b.between(2, 30))]
        places = b.pick(places, "align_corners")
    rounding = b.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    return b.add(
        "Resize",
        x,
        None,
        *operands,
        mode=mode,
        coordinate_transformation_mode=places,
        nearest_mode=rounding,
    )


IMAGE_STEPS: dict[Step, int] = {
    conv: 12, residual: 3, siblings: 4, conv_transpose: 2, pool: 5, squeeze_excite: 1, resize: 3,
}  # fmt: skip
