"""Sequences whose lengths, or positions in which, only the call knows."""

import numpy as np
import pytest
from onnx_models import assert_same_as_onnx_runtime, save_text
from support import random

import tilewright as tw

CONSTANTS = "<int64 zero = {0}, int64[1] unit = {1}, int64[1] first = {0}, bool yes = {1}>"


def test_repeat_interleave_as_pytorch_exports_it(tmp_path):
    text = f"""(float[2, N] x, int64[N] repeats) => (float[] y) {CONSTANTS} {{
      length = Shape(repeats)
      ones = ConstantOfShape<value = int64[1] {{1}}>(length)
      counts = SplitToSequence(repeats, ones)
      columns = SplitToSequence<axis = 1>(x, ones)
      none = SequenceEmpty()
      parts = Loop<body = b (int64 i, bool go, seq(float[]) s) => (bool go, seq(float[]) t) {{
        count = SequenceAt(counts, i)
        column = SequenceAt(columns, i)
        shape = Concat<axis = 0>(unit, count)
        part = Expand(column, shape)
        t = SequenceInsert(s, part)
      }}>(length, yes, none)
      y = ConcatFromSequence<axis = 1>(parts)
    }}"""
    calls = [[2, 1, 3], [5], [0, 0, 4, 0, 1, 0], list(range(60))]
    feeds = [{"x": random(2, len(repeats)), "repeats": repeats} for repeats in calls]
    module = assert_same_as_onnx_runtime(save_text(tmp_path, text), *feeds)
    assert module.outputs[0].shape == (2, None)


def test_a_loop_appends_under_a_condition(tmp_path):
    text = f"""(float[N, 3] x, bool[N] wanted) => (float[] y, int64 count) {CONSTANTS} {{
      trips = Size(wanted)
      none = SequenceEmpty()
      rows = Loop<body = b (int64 i, bool go, seq(float[]) s) => (bool go, seq(float[]) t) {{
        is_wanted = Gather(wanted, i)
        t = If<then_branch = a () => (seq(float[]) r) {{
                 row = Gather(x, i)  r = SequenceInsert(s, row, zero) }},
               else_branch = c () => (seq(float[]) r) {{ r = Identity(s) }}>(is_wanted)
      }}>(trips, yes, none)
      count = SequenceLength(rows)
      y = ConcatFromSequence<axis = -1, new_axis = 1>(rows)
    }}"""
    feeds = [{"x": random(len(w), 3), "wanted": w} for w in ([True], [False, True, True, False])]
    module = assert_same_as_onnx_runtime(save_text(tmp_path, text), *feeds)
    with pytest.raises(tw.Error, match="the sequence is empty"):
        module(random(2, 3), np.zeros(2, bool))


@pytest.mark.parametrize(
    "split",
    [
        "<axis = 1>(x)",
        "<axis = 1, keepdims = 0>(x)",
        "<axis = -1>(x, chunk)",
        "<axis = 1>(x, sizes)",
    ],
)
def test_editing_at_positions_that_arrive_at_run_time(tmp_path, split):
    text = f"""(float[2, N] x, int64 chunk, int64[K] sizes, int64 at) => (float[] p, float[] y) {{
      parts = SplitToSequence{split}
      p = SequenceAt(parts, at)
      longer = SequenceInsert(parts, p, at)
      shorter = SequenceErase(longer)
      sines = SequenceMap<body = b (float[] u) => (float[] v) {{ v = Sin(u) }}>(shorter)
      y = ConcatFromSequence<axis = -1>(sines)
    }}"""
    feeds = [{"x": random(2, 7), "chunk": 3, "sizes": [4, 1, 2], "at": at} for at in (0, 2, -2)]
    module = assert_same_as_onnx_runtime(save_text(tmp_path, text), *feeds)
    with pytest.raises(tw.Error, match="the position is outside the sequence"):
        module(random(2, 7), np.array(3), np.array([4, 1, 2]), np.array(7))


def test_parts_must_fill_their_axis_and_agree_on_the_others(tmp_path):
    text = """(float[N, 2] x, int64[K] sizes) => (float[] y) {
      parts = SplitToSequence(x, sizes)  y = ConcatFromSequence<axis = 1>(parts)
    }"""
    feeds = {"x": random(6, 2), "sizes": [3, 3]}
    module = assert_same_as_onnx_runtime(save_text(tmp_path, text), feeds)
    for sizes, message in [([3, 2], "do not add up"), ([7, -1], "negative"), ([4, 2], "differ in")]:
        with pytest.raises(tw.Error, match=message):
            module(random(6, 2), np.array(sizes))
