"""Branches and loops that each call decides, and what else keeps the ranks of a model open."""

import re

import numpy as np
import pytest
from onnx_models import assert_same_as_onnx_runtime, save_node, save_text
from support import BUILD, assert_close, random, shell

import tilewright as tw

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] second = {1},
                bool yes = {1}, int64 endless = {9223372036854775807}>"""

NESTED = f"""(float[N, 3] x, int64 rows, int64 limit) => (float[] y, float[] sizes) {CONSTANTS} {{
  y, sizes = Loop<body = outer (int64 i, bool go, float[] v) => (bool more, float[] w, float[] s) {{
    w = Loop<body = inner (int64 j, bool go2, float[] u) => (bool go2, float[] t) {{
      is_first = Equal(j, zero)
      t = If<then_branch = a () => (float[] r) {{ r = Concat<axis = 0>(u, x) }},
             else_branch = b () => (float[] r) {{ r = Sin(u) }}>(is_first)
    }}>(i, yes, v)
    count = Size(w)
    more = Less(count, limit)
    s = ReduceSum<keepdims = 0>(w, first)
  }}>(rows, yes, x)
}}"""


@pytest.mark.parametrize("optimize", [True, False])
def test_nested_loops_with_a_branch_a_growing_value_and_an_early_exit(tmp_path, optimize):
    calls = [(2, 4, 999), (1, 40, 30), (5, 1, 0), (0, 3, 9), (700, 6, 9999)]
    feeds = [{"x": random(n, 3), "rows": rows, "limit": limit} for n, rows, limit in calls]
    assert_same_as_onnx_runtime(save_text(tmp_path, NESTED), *feeds, optimize=optimize)


@pytest.mark.parametrize("target", ["host", "cuda:sm_80"])
def test_the_commands_take_branches_and_loops(tmp_path, target):
    save_text(tmp_path, NESTED)
    flags = f"model.onnx --set rows=20 --set limit=900 --sample N=4 --target {target}"
    commands = ["verify", "bench --time 0.1s", "tune --time 2s --db db", "inspect --db db"]
    script = "\n".join(f"{BUILD}/tilewright {command} {flags}" for command in commands)
    text = shell(script, tmp_path, LD_LIBRARY_PATH=BUILD / "simulator")
    assert "Agrees:  'sizes' with the interpreter" in text
    assert "the body of node 'y' (Loop)" in text


def test_a_long_loop_is_compiled_once(tmp_path):
    text = """(float[8] x) => (float[] y) <int64 many = {100000}> {
      y = Loop<body = b (int64 i, bool go, float[] v) => (bool go, float[] w) { w = Add(v, x) }>(
          many, , x)
    }"""
    pipeline = tw.Pipeline.load(save_text(tmp_path, text))
    assert pipeline.loops().count("# kernel") <= 3
    assert_close(pipeline.jit()(np.ones(8, np.float32)), np.full(8, 100001))


def growing(condition):
    return f"""(float[N] x, float[M] more, int64 limit) => (float[] y) {CONSTANTS} {{
      y = Loop<body = b (int64 i, bool go, float[] v) => (bool short, float[] w) {{
        w = Concat<axis = 0>(v, more)
        count = Size(w)
        wanted = {condition}
        short = Less(count, wanted)
      }}>(endless, yes, x)
    }}"""


@pytest.mark.parametrize(
    ("condition", "message"),
    [("Constant<value_int = 6>()", "would never end"), ("Identity(limit)", "has not ended after")],
)
def test_a_loop_that_makes_no_progress_fails_the_call(tmp_path, condition, message):
    module = tw.Pipeline.load(save_text(tmp_path, growing(condition))).jit()
    with pytest.raises(tw.Error, match=message):
        module(random(2), random(0), np.array(6))
    assert module(random(2), random(3), np.array(6)).shape == (8,)


def test_a_scan_output_must_keep_its_shape(tmp_path):
    text = f"""(float[N] x, int64[K] ends) => (float[] y) {CONSTANTS} {{
      trips = Size(ends)
      y = Loop<body = b (int64 i, bool go) => (bool more, float[] head) {{
        more = Identity(go)
        end = Gather(ends, i)
        ends1 = Unsqueeze(end, first)
        head = Slice(x, first, ends1)
      }}>(trips, yes)
    }}"""
    module = assert_same_as_onnx_runtime(
        save_text(tmp_path, text), {"x": random(5), "ends": [3, 3]}
    )
    with pytest.raises(tw.Error, match="a scan output changes its shape"):
        module(random(5), np.array([3, 2]))


def test_a_loop_of_known_length_leaves_the_sizes_known(tmp_path):
    text = f"""(float[N] x) => (float[] y, float[] z) {CONSTANTS} {{
      many = Constant<value_int = 300>()
      y, count = Loop<body = b (int64 i, bool go, float[] v, int64[] k)
                      => (bool go, float[] w, int64[] next) {{
        sine = Sin(v)  w = Concat<axis = 0>(sine, x)  next = Add(k, one)
      }}>(many, , x, second)
      z = Tile(x, count)
    }}"""
    file = save_text(tmp_path, text)
    module = assert_same_as_onnx_runtime(file, {"x": random(3)}, {"x": random(1)})
    assert [port.shape for port in module.outputs] == [("N * 301",), ("N * 301",)]
    assert tw.Pipeline.load(file).loops().count("# kernel") < 10


def test_branches_share_their_weights_and_workspace(tmp_path):
    def memory(otherwise):
        arm = "h = MatMul(x, w)  g = MatMul(h, w)  r = MatMul(g, w)"
        text = f"""(float[256, 256] x, float[256, 256] w, bool flag) => (float[] y) {{
          y = If<then_branch = a () => (float[] r) {{ {arm} }},
                 else_branch = b () => (float[] r) {{ {otherwise or arm} }}>(flag)
        }}"""
        save_text(tmp_path, text)
        np.save(tmp_path / "w.npy", random(256, 256))
        report = shell(f"{BUILD}/tilewright inspect model.onnx --set w=w.npy", tmp_path)
        return re.search("Memory:.*", report)[0]

    assert memory(None) == memory("r = Neg(x)")


def test_an_input_of_a_branch_that_is_not_taken_may_have_any_size(tmp_path):
    text = """(float[N] x, float[N] cached, bool flag) => (float[] y) {
      y = If<then_branch = a () => (float[] r) { r = Add(x, cached) },
             else_branch = b () => (float[] r) { r = Neg(x) }>(flag)
    }"""
    feeds = {"x": random(4), "cached": random(0), "flag": False}
    module = assert_same_as_onnx_runtime(save_text(tmp_path, text), feeds)
    with pytest.raises(tw.Error, match="input 'cached' has the shape"):
        module(random(4), random(0), np.array(True))


def test_a_branch_that_does_not_suit_the_shapes_fails_only_if_it_is_taken(tmp_path):
    text = """(float[2, 3] x, bool flag) => (float[] y) {
      y = If<then_branch = a () => (float[] r) { r = MatMul(x, x) },
             else_branch = b () => (float[] r) { r = Neg(x) }>(flag)
    }"""
    with pytest.warns(UserWarning, match="calls that take 'then_branch' will fail"):
        module = tw.Pipeline.load(save_text(tmp_path, text)).jit()
    with pytest.raises(tw.Error, match="cannot multiply"):
        module(random(2, 3), np.array(True))
    assert_close(module(random(2, 3), np.array(False)), -random(2, 3))


def squeezed_if_one(rest):
    return f"""(float[N, M] x) => (float[] y) {CONSTANTS} {{
      width = Shape<start = 1>(x)
      is_one = Equal(width, second)
      s = If<then_branch = a () => (float[] r) {{ r = Squeeze(x, second) }},
             else_branch = b () => (float[] r) {{ r = Identity(x) }}>(is_one)
      {rest}
    }}"""


def test_what_follows_branches_of_two_ranks_is_compiled_for_each(tmp_path):
    text = squeezed_if_one("soft = Softmax(s)  y = Flatten<axis = 0>(soft)")
    assert_same_as_onnx_runtime(save_text(tmp_path, text), {"x": random(3, 1)}, {"x": random(3, 2)})


def test_an_output_has_the_rank_of_the_first_branch(tmp_path):
    file = save_text(tmp_path, squeezed_if_one("y = Relu(s)"))
    module = assert_same_as_onnx_runtime(file, {"x": random(3, 1)})
    with pytest.raises(tw.Error, match="other ranks"):
        module(random(3, 2))


@pytest.mark.parametrize(
    ("rest", "same", "different"),
    [
        ("y = Add(s, x)", [(1, 4), (1, 1), (3, 4)], [(3, 1)]),
        ("t = Softmax(s)  y = Mul(t, x)", [(1, 4), (3, 4)], [(3, 1)]),
        ("y = ReduceSum(s, first)", [(3, 4)], [(1, 4), (3, 1)]),
        ("y = ReduceSum<keepdims = 0>(s)", [(3, 4), (1, 4), (3, 1), (1, 1)], []),
    ],
)
def test_squeeze_without_axes_fails_only_where_it_would_matter(tmp_path, rest, same, different):
    text = f"""(float[N, M] x) => (float[] y) {CONSTANTS} {{
      wide = Unsqueeze(x, second)  s = Squeeze(wide)  {rest}
    }}"""
    module = assert_same_as_onnx_runtime(
        save_text(tmp_path, text), *({"x": random(*n)} for n in same)
    )
    for shape in different:
        with pytest.raises(tw.Error, match="Squeeze without axes"):
            module(random(*shape))


@pytest.mark.parametrize(
    ("op", "opset", "shapes", "attributes", "expected"),
    [
        ("Add", 6, [(2, 3, 4), (3,)], {"broadcast": 1, "axis": 1}, lambda a, b: a + b[:, None]),
        ("Mul", 1, [(2, 3), (3,)], {"broadcast": 1, "consumed_inputs": [0, 0]}, np.multiply),
        ("PRelu", 6, [(2, 3, 3), (3,)], {}, lambda x, s: np.where(x > 0, x, x * s[:, None])),
        ("Gemm", 6, [(2, 3), (3, 4), (4,)], {"broadcast": 1}, lambda a, b, c: a @ b + c),
        ("Reshape", 1, [(2, 3, 4)], {"shape": [0, -1]}, lambda x: x.reshape(2, 12)),
        ("Concat", 1, [(2, 3), (2, 1)], {}, lambda a, b: np.hstack([a, b])),
        ("Cast", 1, [(5,)], {"to": "INT32"}, np.trunc),
        ("Pad", 1, [(3,)], {"paddings": [1, 2]}, lambda x: np.pad(x, (1, 2))),
        ("Dropout", 6, [(5,)], {"is_test": 1, "ratio": 0.5}, lambda x: x),
        (
            "Upsample",
            1,
            [(1, 1, 2, 2)],
            {"height_scale": 2.0, "width_scale": 3.0},
            lambda x: x.repeat(2, 2).repeat(3, 3),
        ),
        (
            "ImageScaler",
            1,
            [(1, 2, 1, 1)],
            {"scale": 2.0, "bias": [1.0, 1.0]},
            lambda x: 2 * x + 1,
        ),
    ],
)
def test_opsets_before_seven(tmp_path, op, opset, shapes, attributes, expected):
    file, feeds = save_node(tmp_path, op, shapes, opset=opset, **attributes)
    assert_close(tw.Pipeline.load(file).jit()(**feeds), expected(*feeds.values()))
