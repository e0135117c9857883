"""Steps that add operators on tensors of any kind to a graph."""

import math
from typing import Any

import numpy as np
from builder import (
    ANY_END,
    CHANNELS,
    FLOATS,
    INTEGERS,
    MOST_ELEMENTS,
    Builder,
    Operand,
    Step,
    Value,
    ints,
    require,
)
from onnx import helper


def dense(b: Builder, x: Value, width: int = 0) -> Value:
    depth, width = x.fixed(-1), width or b.pick(*CHANNELS)
    require(depth * width <= MOST_ELEMENTS)
    if x.rank == 2 and x.is_float and b.chance(0.5):
        weights, bias = b.random([width, depth], x.dtype, depth**-0.5), b.random([width], x.dtype)
        return b.add(
            "Gemm", x, weights, bias, transB=1, alpha=b.pick(1.0, 0.5), beta=b.pick(1.0, -2.0)
        )
    y = b.add("MatMul", x, b.late(b.random([depth, width], x.dtype, depth**-0.5)))
    return b.add("Add", y, b.random([width], x.dtype)) if b.chance(0.4) else y


def product(b: Builder, x: Value) -> Value:
    require(x.rank >= 2)
    if b.chance(0.3):
        rows = x.fixed(-2)
        return b.add("MatMul", b.random([b.pick(*CHANNELS[:15]), rows], x.dtype, rows**-0.5), x)
    if b.chance(0.3):
        rule = b.pick(
            "...ij,...kj->...ik", "...ij,...ik->...jk", "...ij,...ij->...i", "...ij,...ij->...j"
        )
        return b.add("Einsum", x, partner(b, x), equation=rule)
    other = swap_last(b, partner(b, x))
    return b.add("MatMul", x, other) if b.chance(0.5) else b.add("MatMul", other, x)


def swap_last(b: Builder, x: Value) -> Value:
    return b.exact("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def attention(b: Builder, x: Value) -> Value:
    require(x.is_float and x.rank >= 2)
    heads, width = b.pick(1, 2, 3, 4), b.pick(4, 5, 8, 16, 32)
    q, k, v = (dense(b, x, heads * width) if b.chance(0.7) else x for _ in range(3))
    if x.rank == 3 and q.shape == k.shape == v.shape != x.shape:
        q, k, v = (b.exact("Reshape", each, ints(0, 0, heads, width)) for each in (q, k, v))
        q, v = (b.exact("Transpose", each, perm=[0, 2, 1, 3]) for each in (q, v))
        k = b.exact("Transpose", k, perm=[0, 2, 3, 1])
    else:
        k = swap_last(b, k)
    scores = b.add("MatMul", q, k)
    if b.chance(0.5):
        scores = b.add("Mul", scores, np.array(0.25, x.dtype))
    if b.chance(0.3):
        scores = b.exact("Trilu", scores, upper=0)
    return b.add("MatMul", b.add("Softmax", scores, axis=-1), v)


def norm(b: Builder, x: Value) -> Value:
    require(x.is_float and x.rank >= 2)
    op = b.pick(
        "Batch", "Batch", "Instance", "Group", "Layer", "Layer", "Softmax", "Softmax", "LRN"
    )
    if op == "Softmax":
        return b.add(b.pick("Softmax", "LogSoftmax"), x, axis=b.axis(x))
    if op == "LRN":
        return b.add("LRN", x, size=b.pick(3, 5), alpha=0.1)
    axis = b.pick(-1, -1, -2)
    shape = [x.fixed(each) for each in range(axis, 0)] if op == "Layer" else [x.fixed(1)]
    operands = [b.random(shape, x.dtype) for _ in range(2)]
    attributes: dict[str, Any] = {"epsilon": 0.01}
    if op == "Batch":
        operands += [b.random(shape, x.dtype), np.abs(b.random(shape, x.dtype)) + 0.5]
    elif op == "Layer":
        attributes["axis"] = axis
    elif op == "Group":
        attributes["num_groups"] = math.gcd(shape[0], b.pick(2, 3, 4, 8))
    return b.add(f"{op}Normalization", x, *operands, **attributes)


def reduce(b: Builder, x: Value) -> Value:
    axes = ints(*b.rng.sample(range(x.rank), b.between(1, min(x.rank, 2))))
    if b.chance(0.35):
        return b.exact(b.pick("ReduceMax", "ReduceMin"), x, axes, keepdims=b.pick(0, 1))
    floats = ("ReduceMean", "ReduceMean", "ReduceL2", "ReduceLogSumExp") if x.is_float else ()
    y = b.add(b.pick("ReduceSum", "ReduceL1", *floats), x, axes, keepdims=b.pick(0, 1, 1))
    return b.add("Sub", x, y) if y.rank == x.rank and b.chance(0.4) else y


def activation(b: Builder, x: Value) -> Value:
    if x.dtype == bool:
        return b.exact("Not", x)
    if b.chance(0.15):
        return b.exact("Clip", x, np.array(0, x.dtype), np.array(6, x.dtype))
    if not x.is_float or b.chance(0.4):
        return b.exact(b.pick("Relu", "Relu", "Abs", "Neg"), x)
    smooth = (
        "Sigmoid Tanh Erf Gelu HardSwish HardSigmoid LeakyRelu Elu Softplus Softsign Mish Selu Atan"
    )
    return b.add(b.pick(*smooth.split()), x)


def partner(b: Builder, x: Value) -> Value:
    return b.pick(*(y for y in b.pool if (y.shape, y.dtype) == (x.shape, x.dtype)), x)


def broadcastable(b: Builder, x: Value) -> Operand:
    if b.chance(0.4):
        return partner(b, x) if b.chance(0.7) else b.pick(*b.pool)
    axes = range(b.between(0, x.rank), x.rank)
    if b.chance(0.6):
        shape = [x.shape[i] if x.is_fixed(i) and (i == 1 or b.chance(0.3)) else 1 for i in axes]
        return b.random(shape, x.dtype)
    # An input whose open sizes are symbols of its own, which are sometimes 1.
    sizes = [x.shape[i] if x.is_fixed(i) else f"M{len(b.inputs)}_{i}" for i in axes]
    data = {}
    for run in b.runs:
        actual = x.data[run].shape[x.rank - len(sizes) :]
        data[run] = b.random(
            [
                1 if isinstance(s, str) and b.chance(0.3) else n
                for s, n in zip(sizes, actual, strict=True)
            ],
            x.dtype,
        )
    return b.declare(sizes, data)


def binary(b: Builder, x: Value) -> Value:
    other = broadcastable(b, x)
    if x.dtype == bool:
        return b.exact(b.pick("And", "Or", "Xor"), x, other)
    if b.chance(0.15):
        op = "Div" if x.is_float else b.pick("Div", "Mod")
        return b.add(op, x, np.array(b.pick(2, 3, 7, -3 if x.dtype.kind != "u" else 5), x.dtype))
    bitwise = () if x.is_float else ("BitwiseAnd", "BitwiseXor")
    return b.add(b.pick("Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", *bitwise), x, other)


def where(b: Builder, x: Value) -> Value:
    mask = b.late(
        b.random(
            [n if x.is_fixed(i) and b.chance(0.6) else 1 for i, n in enumerate(x.shape)], bool
        ),
        0.5,
    )
    if x.error == 0 and b.chance(0.6):
        mask = b.exact(b.pick("Greater", "LessOrEqual", "Equal"), x, np.array(1, x.dtype))
    return b.exact("Where", mask, x, broadcastable(b, x))


def cast(b: Builder, x: Value) -> Value:
    whole = ("int32", "int64", "bool") if x.is_float else (*INTEGERS, "bool")
    dtype = np.dtype(b.pick(*FLOATS, *FLOATS, *(whole if x.error == 0 else ())))
    return b.exact("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def order(b: Builder, x: Value) -> Value | list[Value]:
    axis = b.axis(x)
    if b.chance(0.4):
        return b.add("CumSum", x, np.array(axis), exclusive=b.pick(0, 1), reverse=b.pick(0, 1))
    require(x.error == 0)
    if b.chance(0.5):
        return b.exact(
            b.pick("ArgMax", "ArgMin"),
            x,
            axis=axis,
            keepdims=b.pick(0, 1),
            select_last_index=b.pick(0, 1),
        )
    count = ints(b.between(1, min(x.shape[axis], 5)))
    return b.add_many("TopK", [x, b.late(count)], 2, True, axis=axis, largest=b.pick(0, 1))


def gather(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    length = min(x.data[0].shape[axis], x.data[1].shape[axis])
    if b.chance(0.7):
        shape = b.pick((), (1,), (3,), (17,), (2, 3))
        return b.exact(
            "Gather",
            x,
            b.late(np.asarray(b.numbers.integers(-length, length, shape)), 0.4),
            axis=axis,
        )
    shape = tuple(x.fixed(i) for i in range(x.rank))
    indices = b.late(b.numbers.integers(-length, length, shape), 0.5)
    if b.chance(0.5):
        return b.exact("GatherElements", x, indices, axis=axis)
    return b.add(
        "ScatterElements", x, indices, partner(b, x), axis=axis, reduction=b.pick("add", "max")
    )


def slice_(b: Builder, x: Value) -> Value:
    axes = b.rng.sample(range(x.rank), b.between(1, min(x.rank, 2)))
    bounds = []
    for axis in axes:
        n, step = x.shape[axis], b.pick(1, 1, 1, 1, 2, 3, -1, -2)
        start = (
            b.pick(0, 1, 8, 16, n // 2, -2, -n // 2)
            if step > 0
            else b.pick(-1, -1, n // 2, ANY_END)
        )
        end = (
            b.pick(ANY_END, ANY_END, -1, 16, 32, n // 2 + 1) if step > 0 else b.pick(-ANY_END, 0, 1)
        )
        bounds.append((start, end, step))
    starts, ends, steps = (ints(*each) for each in zip(*bounds, strict=True))
    return b.exact(
        "Slice", x, b.late(starts, 0.08), b.late(ends, 0.08), ints(*axes), b.late(steps, 0.04)
    )


def pad(b: Builder, x: Value) -> Value:
    require(x.rank > 0)
    mode = b.pick("constant", "constant", "reflect", "edge", "wrap")
    amounts = (0, 0, 1, 2, 3, -1, 16) if mode == "constant" else (0, 1, 2)
    padded = b.rng.sample(range(x.rank), min(x.rank, 2))
    pads = ints(*(b.pick(*amounts) if axis in padded else 0 for axis in [*range(x.rank)] * 2))
    value = np.array(b.pick(0, 0, 1), x.dtype) if mode == "constant" else None
    return b.exact("Pad", x, b.late(pads, 0.06), value, mode=mode)


def concat(b: Builder, x: Value) -> Value:
    axis = b.pick(1, b.axis(x))
    parts = [
        x,
        *(b.pick(*b.pool) if b.chance(0.5) else partner(b, x) for _ in range(b.between(1, 2))),
    ]
    b.rng.shuffle(parts)
    require(
        len({tuple(np.delete(each.shape, axis)) for each in parts if each.rank == x.rank > axis})
        == 1
    )
    return b.exact("Concat", *parts, axis=axis)


def split(b: Builder, x: Value) -> Value | list[Value]:
    axis = b.pick(1, b.axis(x))
    length = x.fixed(axis)
    first = b.pick(length // 2, length // 2, 16, b.between(1, length - 1))
    require(0 < first < length)
    left, right = b.add_many("Split", [x, ints(first, length - first)], 2, True, axis=axis)
    if b.chance(0.4):
        return b.exact("Concat", activation(b, right), left, axis=axis)
    if left.shape == right.shape and x.is_float and b.chance(0.6):
        return b.add("Mul", b.add("Tanh", left), b.add("Sigmoid", right))
    return [left, right]


def transpose(b: Builder, x: Value) -> Value:
    require(x.rank > 1)
    return b.exact("Transpose", x, perm=b.rng.sample(range(x.rank), x.rank))


def reshape(b: Builder, x: Value) -> Value:
    how = b.pick("flatten", "merge", "merge", "divide", "shuffle", "unsqueeze", "like", "blocks")
    axis = b.between(0, x.rank - 1)
    if how == "flatten":
        return b.exact("Flatten", x, axis=axis)
    if how == "merge":
        return b.exact(
            "Reshape", x, ints(*[0] * axis, -1, *(x.fixed(i) for i in range(axis + 2, x.rank)))
        )
    if how == "unsqueeze":
        require(x.rank < 5)
        return b.exact("Unsqueeze", x, ints(axis))
    if how == "like":
        return b.exact("Reshape", transpose(b, x), b.exact("Shape", x))
    if how == "blocks":
        if b.chance(0.5):
            return b.exact("SpaceToDepth", x, blocksize=2)
        return b.exact("DepthToSpace", x, blocksize=b.pick(2, 2, 3), mode=b.pick("DCR", "CRD"))
    length = x.fixed(axis)
    part = math.gcd(length, b.pick(2, 3, 4, 8, 16))
    rest = [x.fixed(i) for i in range(axis + 1, x.rank)]
    y = b.exact("Reshape", x, ints(*[0] * axis, part, length // part, *rest))
    if how == "divide":
        return y
    y = b.exact("Transpose", y, perm=[*range(axis), axis + 1, axis, *range(axis + 2, y.rank)])
    return b.exact("Reshape", y, ints(*[0] * axis, length, *rest))


def repeat(b: Builder, x: Value) -> Value:
    require(x.rank > 0)
    if b.chance(0.5):
        return b.exact("Tile", x, b.late(ints(*(b.pick(1, 1, 2, 3) for _ in x.shape)), 0.08))
    return b.exact(
        "Expand",
        x,
        ints(*(b.pick(3, 16) if x.is_fixed(i) and n == 1 else 1 for i, n in enumerate(x.shape))),
    )


def recurrent(b: Builder, x: Value) -> Value | list[Value]:
    require(x.rank == 3 and x.dtype == np.float32 and all(each.size for each in x.data.values()))
    (op, gates), hidden = b.pick(("LSTM", 4), ("GRU", 3)), b.pick(3, 8, 16, 17)
    direction, ways = b.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    weights = [b.random([ways, gates * hidden, n], x.dtype, n**-0.5) for n in (x.fixed(2), hidden)]
    return b.add_many(op, [x, *weights], 2, False, hidden_size=hidden, direction=direction)


STEPS: dict[Step, int] = {
    dense: 3, product: 2, attention: 2, norm: 4, reduce: 3, activation: 3, binary: 6, where: 1,
    cast: 2, order: 2, gather: 2, slice_: 4, pad: 3, concat: 4, split: 3, transpose: 3, reshape: 5,
    repeat: 1, recurrent: 1,
}  # fmt: skip
