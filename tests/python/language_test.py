"""Ranges, recurrences, updates, bit operators and NumPy's habits, from Python."""

import numpy as np
import pytest
from support import assert_close, random

import tilewright as tw


def run(inputs, output, *arrays):
    return tw.Pipeline(inputs, [output]).jit()(*arrays)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x @ x.T,
        lambda x: x[1:, ::-2],
        lambda x: x[..., 2, None],
        lambda x: x[-1, :-3],
        lambda x: x[None, 9:1:-3],
        lambda x: x[3:2],
        lambda x: (x * 9).astype(np.int16) >> 1 & 0x7F ^ ~(x * 5).astype("int16") << 2,
    ],
)
def test_tensors_do_what_numpy_does(form):
    x, data = tw.placeholder("x", (5, 7)), random(5, 7)
    assert_close(run([x], form(x), data), form(data))


def test_bad_slices_are_refused():
    x = tw.placeholder("x", (5, 7))
    for key in (np.s_[::0], np.s_[:, :, :], np.s_[..., ...], np.s_[9, :]):
        with pytest.raises(tw.Error):
            x[key]


def test_functions_reducers_and_inferred_extents():
    x, data = tw.placeholder("x", (tw.size("n"), 7)), random(5, 7)
    k = tw.axis("k")

    def row(i):
        angle = tw.atan2(x[i, k], tw.log2(tw.exp2(x[i, k]) + 1)) / tw.pi
        is_mixed = tw.any(x[i, k] > 1, k) & ~tw.all(x[i, k] > 0, k)
        return tw.select(is_mixed, tw.mean(angle, k), tw.rsqrt(4))

    angles = np.arctan2(data, np.log2(np.exp2(data) + 1)) / np.pi
    wanted = np.where((data > 1).any(1) & ~(data > 0).all(1), angles.mean(1), 0.5)
    assert_close(run([x], tw.compute("y", [None], row), data), wanted)
    assert_close(run([x], tw.ops.sort(x), data), np.sort(data))


def test_casts_saturate_on_request():
    x, data = tw.placeholder("x", (3,), "int32"), np.array([-5, 7, 300], np.int32)
    assert list(run([x], tw.cast(x, "uint8", saturate=True), data)) == [0, 7, 255]
    assert list(run([x], tw.popcount(tw.cast(x, "uint8")), data)) == [7, 3, 3]


def test_a_range_may_come_from_data():
    ends, v = tw.placeholder("ends", (4,), "int32"), tw.placeholder("v", (9,))
    arrays = np.array([0, 2, 7, 9], np.int32), random(9)

    def reduced(reducer):
        def row(r):
            k = tw.axis("k", ends[r], ends[r + 1])
            return reducer(v[k], k)

        return run([ends, v], tw.compute("y", (3,), row), *arrays)

    rows = np.split(arrays[1], [2, 7])
    assert_close(reduced(tw.sum), np.array([row.sum() for row in rows]))
    assert list(reduced(tw.argmax) - arrays[0][:3]) == [row.argmax() for row in rows]
    shifted = tw.compute("y", (2,), lambda i: v[ends[1] + i])
    assert_close(run([ends, v], shifted, *arrays), arrays[1][2:4])


def test_a_recurrence_has_a_gradient():
    x, data = tw.placeholder("x", (6, 3)), random(6, 3)
    h = tw.recurrence("h", x.shape, lambda h, t, d: x[t, d] + tw.select(t > 0, h[t - 1, d], 0))
    assert_close(run([x], h, data), data.cumsum(0))
    assert_close(run([x], tw.gradients([h], [x], [x])[0], data), data[::-1].cumsum(0)[::-1])


def test_several_tensors_recur_together():
    a, b = (tw.placeholder(name, (6,), "int64") for name in "ab")
    next_a = tw.compute("a", (6,), lambda t: tw.select(t > 0, b[t - 1], 1))
    next_b = tw.compute("b", (6,), lambda t: a[t] + tw.select(t > 0, a[t - 1], 0))
    assert list(run([], tw.solve_recurrence([(a, next_a), (b, next_b)])[1])) == [1, 2, 3, 5, 8, 13]


def test_an_update_combines_into_a_tensor():
    bins, w = tw.placeholder("bins", (50,), "uint8"), tw.placeholder("w", (50,))
    arrays = (np.arange(50) % 7).astype(np.uint8), random(50)
    i, zeros = tw.axis("i", 50), tw.compute("zeros", (7,), lambda b: 0.0)
    totals = tw.update("totals", zeros, [bins[i]], w[i], i, where=w[i] > 0)
    assert_close(run([bins, w], totals, *arrays), np.bincount(arrays[0], arrays[1].clip(0)))


def test_a_scalar_input_takes_a_number():
    x, gain = tw.placeholder("x", (3,)), tw.placeholder("gain", ())
    count = tw.placeholder("count", (), "uint8")
    scale = tw.Pipeline([x, gain, count], [x * gain + count.astype("float32")]).jit()
    assert_close(scale(random(3), 2, count=3), random(3) * 2 + 3)
    for gain, count in ((1e39, 1), (1.0, 256), (1.0, 0.5)):
        with pytest.raises(tw.Error, match="cannot hold"):
            scale(random(3), gain, count)
