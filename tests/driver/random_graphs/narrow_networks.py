"""Random chains of layers in QDQ form. All their arithmetic is exact, but for one last layer."""

import numpy as np
from narrow_net import BYTES, WIDTHS


def weights(net, shape, axis):
    dtype, bits = net.pick("int8", "int8", "uint8"), net.pick(8, 8, 8, 4)
    each = [shape[axis]] if net.chance(0.7) else []
    middle = 0 if dtype == "int8" else 2 ** (bits - 1)
    zero = middle + net.numbers.integers(0, net.pick(1, 1, 4), each)
    scale = 2.0 ** net.numbers.integers(-7, -5, each)
    parts = net.random(shape, dtype, bits), scale.astype("float32"), zero.astype(dtype)
    return net.dequantize([net.constant(part) for part in parts], axis=axis)


def bias(net, count):
    return net.constant(net.numbers.integers(-64, 64, count) / 16, "float32")


def conv(net, x, shape):
    channels, rank = shape[1], len(shape) - 2
    groups = net.pick(1, 1, 1, channels, *[g for g in (2, 4) if channels % g == 0])
    filters = groups * net.pick(1, 1, 2) if groups == channels > 1 else groups * net.pick(*WIDTHS)
    taps, dilation = net.pick(1, 1, 2, 3, 3, 5), net.pick(1, 1, 1, 2)
    if channels // groups * taps**rank > 600:  # The reference's sums of floats must stay exact.
        taps = 1
    reach = (taps - 1) * dilation
    return net.node(
        "Conv",
        x,
        weights(
            net,
            [min(filters, 128 // groups * groups or filters), channels // groups, *[taps] * rank],
            0,
        ),
        group=groups,
        strides=[net.pick(1, 1, 2)] * rank,
        dilations=[dilation] * rank,
        pads=[reach // 2] * rank + [reach - reach // 2] * rank,
    )


def conv_transpose(net, x, shape):
    rank, filters = len(shape) - 2, net.pick(3, 8, 32)
    w = weights(net, [shape[1], filters, *[net.pick(2, 3)] * rank], 1)
    return net.node("ConvTranspose", x, w, bias(net, filters), strides=[2] * rank)


def max_pool(net, x, shape):
    rank = len(shape) - 2
    strides = [net.pick(1, 2)] * rank
    return net.node("MaxPool", x, kernel_shape=[3] * rank, strides=strides, pads=[1] * 2 * rank)


def dense(net, x, shape):
    columns = net.pick(*WIDTHS)
    if net.chance(0.5):
        product = net.node("MatMul", x, weights(net, [shape[-1], columns], 1))
    else:
        product = net.node(
            "MatMul", x, net.node("Transpose", weights(net, [columns, shape[-1]], 0))
        )
    return net.node("Add", product, bias(net, columns))


def similarities(net, x, shape):
    order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    scores = net.node("MatMul", x, net.node("Transpose", other(net, x), perm=order))
    shares = requantized(
        net, net.node("Mul", scores, net.constant(2**-6 / net.fitting_scale(scores), "float32"))
    )
    return net.node("MatMul", shares, x)


def requantized(net, real):
    return net.round_trip(real, net.pick(*BYTES), net.fitting_scale(real))


def other(net, x):
    return requantized(net, net.node(net.pick("Neg", "Abs", "Relu"), x))


def combine(net, x, _):
    return net.node(net.pick("Add", "Add", "Mul", "Sub"), x, other(net, x))


def concat(net, x, shape):
    return net.node("Concat", x, other(net, x), axis=1 if len(shape) > 3 else -1)


def inexact(net, x, is_image):
    op = net.pick("Sigmoid", "Softmax", "HardSwish", "GlobalAveragePool" if is_image else "Tanh")
    return net.node(op, x)


def network(net):
    """Returns the output, and the error that it may have."""
    is_image = net.chance(0.7)
    rows = net.pick(1, 1, 2, "N") if is_image else net.pick(1, 5, 16, 49, 70, "N")
    shape = [net.pick(1, 2), rows, net.pick(*WIDTHS)]
    if is_image:
        sides = [net.pick(5, 7, 14, 17, "H"), net.pick(1, 7, 16, 23, 35)][: net.pick(1, 2, 2, 2)]
        shape = [rows, net.pick(*WIDTHS), *sides]
    x = net.dequantize(net.levels(shape, net.pick(*BYTES)))
    images = (conv, conv, conv, conv, conv, conv_transpose, max_pool, combine)
    for _ in range(net.pick(1, 2, 3, 4)):
        now = net.peek(x).shape
        layer = (
            net.pick(*images) if is_image else net.pick(dense, dense, dense, similarities, combine)
        )
        real = (concat if len(now) > 3 and net.chance(0.1) else layer)(net, x, now)
        x = requantized(net, net.node("Relu", real) if net.chance(0.3) else real)
        if np.prod(net.peek(x).shape) > 50_000:
            break
    if net.chance(0.7):
        return x, 0
    real = inexact(net, x, is_image)
    scale = 1.1 * net.fitting_scale(real)
    return net.round_trip(real, net.pick(*BYTES), scale), 1.001 * scale
