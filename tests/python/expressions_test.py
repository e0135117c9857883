import copy
import subprocess
import sys

import numpy as np
import pytest
from support import SOURCE, assert_close, matmul, random

import tilewright as tw
from tilewright import ops


def run(inputs, output, *arrays):
    return tw.Pipeline(inputs, [output]).jit()(*arrays)


def test_a_lambda_defines_a_tensor_of_any_size():
    product = matmul(rows=tw.size("N")).jit()
    assert product.inputs[0] == tw.Port("a", "float32", ("N", 32))
    for rows in (0, 1, 37):
        a, b = random(rows, 32), random(32, 48)
        assert_close(product(a, b), a @ b)


def test_operators_mean_what_they_do_in_numpy():
    def formula(x, n, where):
        return where((n % 3 == 1) & ~(x > 1) | (n // 4 != -1), 2 - abs(x) ** 1.5, -1 / (1 + x * x))

    x, n = tw.placeholder("x", (40,)), tw.placeholder("n", (40,), np.int32)
    arrays = random(40), np.arange(-20, 20, dtype=np.int32)
    wanted = formula(*arrays, np.where)
    by_element = tw.compute("y", (40,), lambda i: formula(x[i], n[i], tw.select))
    assert_close(run([x, n], by_element, *arrays), wanted)
    assert_close(run([x, n], formula(x, n, tw.select), *arrays), wanted)


def test_a_reduced_axis_may_end_at_another_axis():
    x = tw.placeholder("x", (tw.size("N"),))

    def prefix(i):
        j = tw.axis("j", i + 1)
        return tw.sum(x[j], j)

    values = random(37)
    assert_close(run([x], tw.compute("y", x.shape, prefix), values), np.cumsum(values))


def test_numpy_scalars_are_literals():
    x = tw.placeholder("x", (np.int64(3),), "f64")
    assert_close(run([x], np.float32(2) * x + np.int8(1), np.ones(3)), np.full(3, 3.0))


def test_reductions_and_guarded_reads():
    x = tw.placeholder("x", (5, 9))
    k, one = tw.axis("k", 9), tw.axis("one", 1)
    outputs = [
        tw.compute("top", (5,), lambda i: tw.max(tw.max(x[i, k], axis=k), 1)),
        tw.compute("at", (5,), lambda i: tw.argmin(x[i, k + one], [k, one])),
        tw.compute("shifted", (5, 9), lambda *at: tw.select(at[1] > 0, x[at[0], at[1] - 1], 0)),
    ]
    array = random(5, 9)
    top, at, shifted = tw.Pipeline([x], outputs).jit()(array)
    assert_close(top, np.maximum(array.max(1), 1))
    assert_close(at, array.argmin(1))
    assert_close(shifted, np.pad(array, [(0, 0), (1, 0)])[:, :-1])


def test_the_operator_library_takes_onnx_attributes():
    n = tw.size("N")
    x, weights, array = tw.placeholder("x", (n, 3, 6, 6)), random(4, 3, 1, 1), random(2, 3, 6, 6)
    y = ops.clip(ops.conv2d(x, tw.constant("w", weights), strides=[2, 2]), min=0)
    flat = ops.reshape(y, [n, -1])
    assert flat.shape[1] == 36
    values, indices = ops.top_k(ops.cast(flat, to="f64"), tw.constant("k", [2]), results=2)
    got, _ = tw.Pipeline([x], [values, indices]).jit()(array)
    wanted = np.einsum("nchw,fc->nfhw", array[..., ::2, ::2], weights[:, :, 0, 0]).reshape(2, -1)
    assert_close(got, -np.sort(-np.maximum(wanted, 0))[:, :2])


def test_gradients():
    x, w = tw.placeholder("x", (4, 3)), tw.placeholder("w", (3, 2))
    y = tw.tanh(ops.matmul(x, w))
    d_y = tw.placeholder("d_y", y.shape)
    arrays = random(4, 3), random(3, 2), random(4, 2)
    d_x, d_w = tw.Pipeline([x, w, d_y], tw.gradients([y], [d_y], [x, w])).jit()(*arrays)
    inner = arrays[2] * (1 - np.tanh(arrays[0] @ arrays[1]) ** 2)
    assert_close(d_x, inner @ arrays[1].T)
    assert_close(d_w, arrays[0].T @ inner)


def test_a_schedule_names_axes_as_the_lambda_does():
    plain = matmul()
    scheduled = copy.copy(plain)
    steps = scheduled.schedule("c").split("j", 16, "jo", "ji").fuse(["i", "jo"], "task")
    steps.reorder(["task", "k", "ji"]).vectorize("ji").add("parallel(c.task)")
    assert "vectorize(c.ji)" in scheduled.schedule_text()
    assert "task" not in plain.schedule_text()
    assert "parallel" in scheduled.loops()
    a, b = random(64, 32), random(32, 48)
    assert_close(scheduled.jit()(a, b), a @ b)


def test_a_refused_step_is_named():
    pipeline = matmul(rows=tw.size("N"))
    pipeline.schedule("c").unroll("i")
    with pytest.raises(tw.Error, match=r"unroll\(c.i\)"):
        pipeline.jit()


def test_a_deep_expression_is_refused_without_a_crash():
    x = tw.placeholder("x", (2,))
    value = x[0]
    with pytest.raises(tw.Error, match="deep"):
        for _ in range(100_000):
            value = tw.sin(value)
    assert repr(value).startswith("sin(")


X = tw.placeholder("x", (4, 3))
K = tw.axis("k", 3)


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda: tw.compute("y", (4,), lambda i, j: X[i, j]), tw.Error, "one parameter for each"),
        (lambda: tw.compute("y", (4,), lambda i: X[i]), tw.Error, "'x'"),
        (lambda: tw.compute("y", (5,), lambda i: X[i, 0]), tw.Error, "'x'"),
        (lambda: tw.compute("y", (4,), lambda i: X[i, K]), tw.Error, "'k'"),
        (lambda: tw.compute("y", (4,), lambda i: X), tw.Error, "whole tensor"),
        (lambda: tw.compute("y", (4,), lambda i: None), TypeError, "NoneType"),
        (lambda: tw.compute("y", (4,), lambda i: max(X[i, 0], 0)), TypeError, "no truth value"),
        (lambda: tw.compute("y", (4,), lambda i: tw.sum(X[i, K], K + 1)), tw.Error, "no axis"),
        (lambda: tw.compute("y", (4,), lambda i: tw.sum(X[i, K], [K, K])), tw.Error, "twice"),
        (lambda: tw.max(X[0, 0]), TypeError, "axis=k"),
        (lambda: tw.placeholder("p", (-1,)), tw.Error, "cannot be -1"),
        (lambda: tw.placeholder("p", (2.5,)), tw.Error, "integer"),
        (lambda: tw.placeholder("p", (1,) * 99), tw.Error, "99"),
        (lambda: tw.placeholder("p", (1,), "complex64"), tw.Error, "float32"),
        (lambda: tw.constant("c", ["text"]), tw.Error, "not one of the types"),
        (lambda: list(X), TypeError, "not iterable"),
        (lambda: X + np.ones(3), TypeError, "`constant`"),
        (lambda: X + 10**30, tw.Error, "64 bits"),
        (lambda: X + tw.cast(X, "int32"), tw.Error, "i32"),
        (lambda: ops.relu(), tw.Error, "no operand"),
        (lambda: ops.relu(X, alfa=1), tw.Error, "no attribute 'alfa'"),
        (lambda: ops.softmax(X, axis=X), tw.Error, "'axis'"),
        (lambda: ops.relu(X, results=2), tw.Error, "1 result"),
        (lambda: ops.conv2d(X, X), tw.Error, "rank 4"),
        (lambda: ops.sofmax, AttributeError, "did you mean 'softmax'"),
        (lambda: tw.Pipeline([], [X + 1]), tw.Error, "not among the inputs"),
        (lambda: tw.Pipeline.load("missing.onnx"), tw.Error, "missing.onnx"),
        (lambda: matmul().jit(target="hots"), tw.Error, "did you mean 'host'"),
        (lambda: matmul().jit(thread=2), TypeError, "threads"),
    ],
)
def test_mistakes_raise_exceptions(mistake, kind, message):
    with pytest.raises(kind, match=message):
        mistake()


def test_every_operator_refuses_nonsense_cleanly():
    refused = 0
    for name in dir(ops):
        for operands in ([X], [X, X], [X, [1, 2]], [X, None, 2], [[1.5], -1, X]):
            try:
                getattr(ops, name)(*operands)
            except tw.Error:
                refused += 1
    assert refused > len(dir(ops))


def test_the_stubs_declare_what_the_module_has():
    stubs = (SOURCE / "python/tilewright/_core.pyi").read_text()
    classes = [each for each in vars(tw._core).values() if isinstance(each, type)]
    for owner in (tw._core, *classes):
        for name in vars(owner):
            assert name.startswith("_") or any(
                form in stubs for form in (f"def {name}(", f"class {name}", f"{name}: ")
            )


def test_the_package_does_not_import_ray():
    check = "import sys, tilewright; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
