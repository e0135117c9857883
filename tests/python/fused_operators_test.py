"""The operators that ONNX Runtime's optimiser writes, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from support import assert_close

import tilewright as tw


def assert_agrees(folder, op, shapes, outputs=("y",), **attributes):
    """A shape of None leaves its input out, as an empty name does an output."""
    generator = np.random.default_rng(0)
    names = ["" if shape is None else f"x{i}" for i, shape in enumerate(shapes)]
    feeds = {
        name: generator.standard_normal(shape, np.float32)
        for name, shape in zip(names, shapes, strict=True)
        if name
    }
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain="com.microsoft", **attributes)],
        op,
        [
            helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, x.shape)
            for n, x in feeds.items()
        ],
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs if n],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    file = folder / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), file)
    expected = onnxruntime.InferenceSession(file).run(None, feeds)
    found = tw.Pipeline.load(file).jit()(*feeds.values())
    for ours, theirs in zip(found if len(expected) > 1 else [found], expected, strict=True):
        assert ours.shape == theirs.shape
        assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        ("Gelu", [(2, 3, 20)], {}),
        ("BiasGelu", [(2, 3, 20), (20,)], {}),
        ("FastGelu", [(2, 3, 20)], {}),
        ("FastGelu", [(2, 3, 20), (20,)], {}),
        ("QuickGelu", [(2, 3, 20)], {}),
        ("QuickGelu", [(2, 3, 20)], {"alpha": 1.0}),
    ],
)
def test_activations(tmp_path, op, shapes, attributes):
    assert_agrees(tmp_path, op, shapes, **attributes)


@pytest.mark.parametrize("flags", list(itertools.product((0, 1), repeat=4)))
def test_a_product_with_each_transposition(tmp_path, flags):
    def stored(matrix, is_transposed, has_rows_first):
        rows, columns = matrix[::-1] if is_transposed else matrix
        return (rows, 2, 3, columns) if has_rows_first else (2, 3, rows, columns)

    shapes = [stored((4, 5), *flags[:2]), stored((5, 6), *flags[2:])]
    attributes = dict(zip(("transA", "transBatchA", "transB", "transBatchB"), flags, strict=True))
    assert_agrees(tmp_path, "FusedMatMul", shapes, alpha=0.25, **attributes)


def test_a_vector_is_not_transposed(tmp_path):
    assert_agrees(tmp_path, "FusedMatMul", [(5,), (6, 5)], transA=1, transB=1)


@pytest.mark.parametrize("skip", [(2, 3, 20), (1, 3, 20), (3, 20)])
@pytest.mark.parametrize(("beta", "bias"), list(itertools.product((None, (20,)), repeat=2)))
def test_skip_layer_normalization(tmp_path, skip, beta, bias):
    shapes = [(2, 3, 20), skip, (20,), beta, bias]
    assert_agrees(tmp_path, "SkipLayerNormalization", shapes, ("y", "", "", "sum"), epsilon=0.5)
