"""ONNX Runtime's quantised operators, and weights of few bits, with random attributes.

Each function returns the output and the error that it may have. Weights for ONNX Runtime's integer
kernels have 7 bits, because its sums of pairs saturate on some processors.
"""

import numpy as np
from narrow_net import BYTES, WIDTHS, Levels
from onnx import TensorProto, helper

MS = "com.microsoft."


def finish(net, op, inputs, dtype, scale=0.04, **attributes):
    parameters = net.parameters(dtype, scale)
    result = net.node(MS + op, *inputs, *parameters, **attributes)
    return net.dequantize([result, *parameters]), 1.001 * scale


def relative(net, output, share):
    return output, share * float(np.abs(net.peek(output)).max())


def pointwise(net):
    dtype, shape = net.pick(*BYTES), [net.pick(2, "N"), net.pick(*WIDTHS), 5]
    x = net.levels(shape, dtype, 0.03)
    op = net.pick("Add", "Mul", "Sigmoid", "LeakyRelu", "Where")
    if op == "Sigmoid":
        return finish(net, "QLinearSigmoid", x, dtype, 0.004)
    if op == "LeakyRelu":
        return finish(net, "QLinearLeakyRelu", x, dtype, alpha=0.2)
    y = net.levels(net.pick(shape, [5], [shape[1], 1]), dtype, 0.021)
    picks = [net.constant(net.numbers.random(5) < 0.5)] if op == "Where" else []
    return finish(net, "QLinear" + op, [*picks, *x, *y], dtype)


def concat(net):
    dtype = net.pick(*BYTES)
    parts = [net.levels([2, net.pick(*WIDTHS), 3], dtype, scale) for scale in (0.04, 0.013, 0.1)]
    parameters = net.parameters(dtype, 0.04)
    result = net.node(MS + "QLinearConcat", *parameters, *sum(parts, ()), axis=net.pick(1, -2))
    return net.dequantize([result, *parameters]), 0.0401


def reduction(net):
    dtype, last = net.pick(*BYTES), net.pick(0, 1)
    x = net.levels([2, net.pick(6, 17, 32), 9, net.pick(8, 21)], dtype, 0.03)
    op = net.pick("AveragePool", "GlobalAveragePool", "Softmax")
    if op == "GlobalAveragePool":
        return finish(net, "QLinear" + op, x, dtype, channels_last=last)
    if op == "Softmax":
        parameters = net.constant(1 / 256, "float32"), net.constant(np.iinfo(dtype).min, dtype)
        options = {"axis": net.pick(-1, 1, 2), "opset": net.pick(11, 13)}
        result = net.node(MS + "QLinearSoftmax", *x, *parameters, **options)
        return net.dequantize([result, *parameters]), 1.001 / 256
    window = {"kernel_shape": [3, 2], "strides": [net.pick(1, 2), 2], "pads": [1, 0, 1, 0]}
    counts = net.pick(0, 1)
    return finish(
        net, "QLinear" + op, x, dtype, channels_last=last, count_include_pad=counts, **window
    )


def weights(net, shape, each, dtype=None):
    dtype = dtype or net.pick("int8", "int8", "uint8")
    each = each if net.chance(0.5) else []
    zero = np.zeros(each) if dtype == "int8" else 64 + net.numbers.integers(0, 3, each)
    scale = 0.002 + 0.002 * net.numbers.random(each)
    parts = net.random(shape, dtype, 7), np.asarray(scale, "float32"), np.asarray(zero, dtype)
    return Levels(*[net.constant(part) for part in parts])


def sizes(net):
    return net.pick(1, 3, 33, 64, "N"), net.pick(*WIDTHS, 256), net.pick(*WIDTHS)


def gemm(net):
    (rows, depth, columns), flips = sizes(net), {"transA": net.pick(0, 1), "transB": net.pick(0, 1)}
    dtype = net.pick(*BYTES)
    a = net.levels([rows, depth][:: -1 if flips["transA"] else 1], dtype, 0.02)
    shape = [depth, columns][:: -1 if flips["transB"] else 1]
    b = weights(net, shape, [columns], "int8" if dtype == "int8" else None)
    c = net.constant(net.random([columns], "int32", 12)) if net.chance(0.7) else ""
    if net.chance(0.5):
        return finish(net, "QGemm", [*a, *b, c], dtype, alpha=0.75, **flips)
    return relative(net, net.node(MS + "QGemm", *a, *b, c, alpha=0.75, **flips), 1e-5)


def conv(net):
    channels, filters = net.pick(*WIDTHS), net.pick(*WIDTHS)
    x, w = (
        net.levels([1, channels, 9, 10], "uint8", 0.02),
        weights(net, [filters, channels, 3, 3], []),
    )
    parameters = net.parameters("uint8", 0.1)
    bias = net.constant(net.random([filters], "int32", 12))
    result = net.node("QLinearConv", *x, *w, *parameters, bias, pads=[1, 0, 1, 2])
    return net.dequantize([result, *parameters]), 0.1001


def to_float(net):
    rows, depth, columns = sizes(net)
    b = weights(net, [depth, columns], [columns])
    bias = net.constant(net.random([columns], "float32")) if net.chance(0.5) else ""
    if net.chance(0.5):
        a = net.levels([2, rows, depth], "uint8", 0.02)
        inputs = a.values, b.values, a.scale, b.scale, a.zero, b.zero, bias
        return relative(net, net.node(MS + "MatMulIntegerToFloat", *inputs), 1e-5)
    x = net.input([2, rows, depth], "float32")
    return relative(net, net.node(MS + "DynamicQuantizeMatMul", x, *b, bias), 5e-3)


def lstm(net):
    features, units, direction = (
        net.pick(5, 32),
        net.pick(8, 20),
        net.pick("forward", "bidirectional"),
    )
    count = 1 if direction == "forward" else 2
    each = net.pick([count], [count, 4 * units])
    scales = [net.constant(0.002 + 0.002 * net.numbers.random(each), "float32") for _ in range(2)]
    zero = net.constant(np.zeros(each), "int8")
    w, r = (net.constant(net.random([count, n, 4 * units], "int8", 7)) for n in (features, units))
    bias = net.constant(net.random([count, 8 * units], "float32"))
    x = net.input([net.pick(1, 4, "H"), net.pick(1, 3), features], "float32")
    inputs = x, w, r, bias, "", "", "", "", scales[0], zero, scales[1], zero
    return net.node(
        MS + "DynamicQuantizeLSTM", *inputs, hidden_size=units, direction=direction
    ), 5e-3


def n_bits(net):
    bits, block, level = net.pick(4, 4, 4, 8, 2), net.pick(16, 32, 32, 128), net.pick(0, 4)
    rows, depth, columns = (
        net.pick(1, 3, 64, "N"),
        net.pick(32, 100, 128, 384),
        net.pick(*WIDTHS, 200),
    )
    blocks, dtype = (
        -(-depth // block),
        net.pick("float32", "float32", "float16") if bits == 4 else "float32",
    )
    zero = net.pick("", net.constant(net.random([columns, -(-blocks * bits // 8)], "uint8")))
    if bits == 4 and net.chance(0.2):
        zero = net.constant(8 + net.random([columns, blocks], dtype))
    inputs = [
        net.input([1, rows, depth], dtype),
        net.constant(net.random([columns, blocks, block * bits // 8], "uint8")),
        net.constant(net.random([columns, blocks], dtype) / 2**bits),
        zero,
        "",
        net.constant(net.random([columns], dtype)) if net.chance(0.5) else "",
    ]
    options = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    error = 2e-2 if level == 4 else 4e-3 if dtype == "float16" else 2e-5
    return relative(net, net.node(MS + "MatMulNBits", *inputs, **options), error)


def nibbles(net, shape, is_signed):
    values = net.random(shape, "int8" if is_signed else "uint8", 4).ravel().tolist()
    kind = TensorProto.INT4 if is_signed else TensorProto.UINT4
    net.constants.append(helper.make_tensor(net.name(), kind, shape, values))
    return net.constants[-1].name


def blocked_weights(net):
    rows, depth, columns = net.pick(1, 64, "N"), net.pick(32, 75, 256), net.pick(*WIDTHS)
    is_signed, blocks = net.chance(0.5), [-(-depth // 32), columns]
    inputs = [
        nibbles(net, [depth, columns], is_signed),
        net.constant(net.random(blocks, "float32")),
    ]
    if net.chance(0.5):
        inputs.append(nibbles(net, blocks, is_signed))
    w = net.dequantize(inputs, axis=0, block_size=32)
    return relative(net, net.node("MatMul", net.input([rows, depth], "float32"), w), 2e-5)


def rounds_to_nibbles(net):
    parameters = net.constant(0.25, "float32"), nibbles(net, [], net.chance(0.5))
    levels = net.node("QuantizeLinear", net.input([3, 17], "float32"), *parameters)
    return net.dequantize([levels, *parameters]), 0


def gather(net):
    rows, width, is_signed = net.pick(7, 300), net.pick(32, 80), net.chance(0.5)
    blocks, options = [rows, -(-width // 16)], {}
    if net.chance(0.5):
        data, zero = nibbles(net, [rows, width], is_signed), nibbles(net, blocks, is_signed)
    else:
        bits = options["bits"] = net.pick(4, 8)
        data = net.constant(net.random([rows, width * bits // 8], "uint8"))
        zero = net.constant(net.random([rows, -(-blocks[1] * bits // 8)], "uint8"))
    indices = net.input([2, "H"], "int64", lambda shape: net.numbers.integers(-rows, rows, shape))
    inputs = data, indices, net.constant(net.random(blocks, "float32")), net.pick("", zero)
    return net.node(MS + "GatherBlockQuantized", *inputs, block_size=16, **options), 1e-5


OPERATORS = (
    *(pointwise, pointwise, concat, reduction, reduction, gemm, conv, to_float, lstm),
    *(n_bits, n_bits, blocked_weights, rounds_to_nibbles, gather),
)
