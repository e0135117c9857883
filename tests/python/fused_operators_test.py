"""The operators that ONNX Runtime's optimiser writes, against ONNX Runtime."""

import itertools

import numpy as np
import pytest
from onnx_models import assert_same_as_onnx_runtime, results_of, save_node
from support import assert_close, random

import tilewright as tw


def assert_agrees(folder, op, operands, outputs=("y",), **attributes):
    name = op if op == "SimplifiedLayerNormalization" else f"com.microsoft.{op}"
    assert_same_as_onnx_runtime(*save_node(folder, name, operands, outputs, **attributes))


def i32(*values):
    return np.array(values, np.int32)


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


@pytest.mark.parametrize("axis", [-1, 1])
def test_simplified_layer_normalization(tmp_path, axis):
    shapes = [(2, 3, 20), (2, 3, 20)[axis:]]
    assert_agrees(tmp_path, "SimplifiedLayerNormalization", shapes, ("y", "inverse"), axis=axis)


@pytest.mark.parametrize("bias", [None, (20,)])
def test_skip_simplified_layer_normalization(tmp_path, bias):
    shapes = [(2, 3, 20), (2, 3, 20), (20,), bias]
    assert_agrees(tmp_path, "SkipSimplifiedLayerNormalization", shapes, ("y", "", "", "sum"))


@pytest.mark.parametrize(("segments", "mask", "places"), list(itertools.product((0, 1), repeat=3)))
def test_embed_layer_normalization(tmp_path, segments, mask, places):
    operands = [
        i32([3, 0, 6], [1, 1, 5]),
        i32([0, 1, 1], [1, 0, 0]) if segments else None,
        (7, 8),
        (5, 8),
        (2, 8) if segments else None,
        (8,),
        (8,),
        i32([1, 1, 0], [1, 0, 0]) if mask else None,
        i32([4, 2, 0]) if places else None,
    ]
    assert_agrees(tmp_path, "EmbedLayerNormalization", operands, ("y", "count", "sum"))


@pytest.mark.parametrize(
    ("activation", "numbers"),
    [
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.2]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
@pytest.mark.parametrize("added", [None, (1, 6, 3, 3)])
def test_fused_conv(tmp_path, activation, numbers, added):
    settings = {"activation": activation, "group": 2, "strides": [2, 2], "pads": [1] * 4}
    settings |= {"activation_params": numbers} if numbers else {}
    assert_agrees(tmp_path, "FusedConv", [(1, 4, 5, 5), (6, 2, 3, 3), (6,), added], **settings)


@pytest.mark.parametrize(
    ("activation", "numbers"),
    [
        *((name, {}) for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *((name, {"alpha": 0.3}) for name in ("LeakyRelu", "Elu", "ThresholdedRelu")),
        ("HardSigmoid", {"alpha": 0.3, "beta": 0.4}),
        ("Selu", {"alpha": 0.3, "gamma": 1.4}),
    ],
)
def test_fused_gemm(tmp_path, activation, numbers):
    settings = {f"activation_{name}": value for name, value in numbers.items()}
    settings |= {"activation": activation, "transB": 1, "alpha": 0.5, "beta": 2.0}
    assert_agrees(tmp_path, "FusedGemm", [(3, 5), (4, 5), (4,)], **settings)


def group_norm(x, gamma, beta, activation):
    """ONNX Runtime has these two operators only for GPUs."""
    groups = x.reshape(2, -1, 2, 3).astype(float)
    mean, variance = groups.mean((1, 3), keepdims=True), groups.var((1, 3), keepdims=True)
    y = ((groups - mean) / np.sqrt(variance + 1e-5)).reshape(x.shape) * gamma + beta
    return y / (1 + np.exp(-y)) if activation else y


@pytest.mark.parametrize(("activation", "is_last"), list(itertools.product((0, 1), repeat=2)))
def test_group_norm(tmp_path, activation, is_last):
    x, order = random(2, 4, 5, 6), (0, 1, 2, 3) if is_last else (0, 3, 1, 2)
    settings = {"groups": 2, "activation": activation, "channels_last": is_last}
    operands = [x.transpose(order).copy(), (6,), (6,)]
    file, feeds = save_node(tmp_path, "com.microsoft.GroupNorm", operands, **settings)
    expected = group_norm(x, feeds["x1"], feeds["x2"], activation).transpose(order)
    assert_close(tw.Pipeline.load(file).jit()(**feeds), expected)


@pytest.mark.parametrize("skip", [(2, 4, 5, 6), (2, 1, 1, 6), (2, 6)])
@pytest.mark.parametrize("bias", [None, (6,)])
def test_skip_group_norm(tmp_path, skip, bias):
    operands = [(2, 4, 5, 6), (6,), (6,), skip, bias]
    op = "com.microsoft.SkipGroupNorm"
    file, feeds = save_node(tmp_path, op, operands, ("y", "sum"), groups=2, activation=1)
    total = feeds["x0"] + feeds["x3"].reshape(skip if len(skip) == 4 else (2, 1, 1, 6))
    total += feeds.get("x4", 0)
    y, found_total = results_of(tw.Pipeline.load(file).jit(), feeds)
    assert_close(found_total, total)
    assert_close(y, group_norm(total, feeds["x1"], feeds["x2"], 1))


def masks(keys):
    """For two sequences of three queries."""
    padded = (np.arange(keys) < [[keys], [2]]).astype(np.int32)
    return [None, i32(keys, 2), padded, np.stack([padded, padded[::-1], padded], 1)]


@pytest.mark.parametrize("mask", [*range(4), "ends and starts"])
@pytest.mark.parametrize(("past", "is_causal"), [(0, 0), (0, 1), (2, 1), (2, 0)])
def test_attention(tmp_path, mask, past, is_causal):
    mask = masks(past + 3)[mask] if isinstance(mask, int) else i32(past + 3, 3, 0, 1 - is_causal)
    operands = [(2, 3, 6), random(6, 24) / 3, (24,), mask, (2, 2, 2, past, 4) if past else None]
    outputs = ("y", "present") if past else ("y",)
    assert_agrees(tmp_path, "Attention", operands, outputs, num_heads=2, unidirectional=is_causal)


def test_attention_with_a_bias_and_wider_values(tmp_path):
    operands = [(2, 3, 6), (6, 28), (28,), masks(3)[2], None, (1, 2, 3, 3)]
    settings = {"qkv_hidden_sizes": [8, 8, 12], "scale": 0.1, "mask_filter_value": -3.0}
    assert_agrees(tmp_path, "Attention", operands, num_heads=2, **settings)


def test_quantized_attention(tmp_path):
    levels = np.random.default_rng(1).integers
    data, weights = levels(0, 256, (2, 3, 8), np.uint8), levels(-60, 60, (8, 24), np.int8)
    scales = [np.float32(0.01), np.linspace(0.01, 0.02, 24, dtype=np.float32)]
    operands = [data, weights, (24,), *scales, masks(3)[1], np.uint8(120), np.zeros(24, np.int8)]
    assert_agrees(tmp_path, "QAttention", operands, num_heads=2)


@pytest.mark.parametrize("mask", range(4))
@pytest.mark.parametrize(("past", "is_causal"), [(0, 0), (0, 1), (2, 1)])
def test_multi_head_attention(tmp_path, mask, past, is_causal):
    cache = (2, 2, past, 4) if past else None
    operands = [*[(2, 3, 8)] * 3, (24,), masks(past + 3)[mask], (2, 1, 3, past + 3), cache, cache]
    settings = {"num_heads": 2, "unidirectional": is_causal}
    assert_agrees(tmp_path, "MultiHeadAttention", operands, ("y", "keys", "values"), **settings)


@pytest.mark.parametrize(
    "operands",
    [
        [(2, 3, 8), (2, 5, 8), (2, 5, 12), (28,)],
        [(2, 3, 8), (2, 2, 5, 4), (2, 2, 5, 4), np.pad(random(8), (0, 16))],
        [(2, 3, 8), (2, 2, 5, 4), (2, 2, 5, 4)],
    ],
)
def test_cross_attention(tmp_path, operands):
    assert_agrees(tmp_path, "MultiHeadAttention", operands, num_heads=2, scale=0.3)


def test_packed_operands_of_attention_give_what_separate_ones_do(tmp_path):
    def attend(*operands):
        file, feeds = save_node(tmp_path, "com.microsoft.MultiHeadAttention", operands, num_heads=2)
        return tw.Pipeline.load(file).jit()(**feeds)

    packed = random(2, 3, 2, 3, 4)
    query, key, value = (packed[:, :, :, part].reshape(2, 3, 8) for part in range(3))
    assert_close(attend(packed), attend(query, key, value))
    assert_close(attend(query, packed[:, :, :, 1:].copy()), attend(query, key, value))


@pytest.mark.parametrize("shape", [(2, 3, 16), (2, 2, 3, 8)])
@pytest.mark.parametrize("positions", [[2], [[0, 4, 1], [5, 5, 2]]])
@pytest.mark.parametrize(("interleaved", "rotated"), [(0, 0), (1, 0), (0, 4), (1, 4)])
def test_rotary_embedding(tmp_path, shape, positions, interleaved, rotated):
    table = (6, rotated // 2 or 4)
    settings = {"rotary_embedding_dim": rotated, "num_heads": 2} if rotated else {}
    operands = [shape, np.array(positions), table, table]
    assert_agrees(tmp_path, "RotaryEmbedding", operands, interleaved=interleaved, **settings)


def grouped_operands(new, cached, room, is_packed=False):
    """Four heads of 16 features share two. `cached` has each sequence's length so far."""
    batch = len(cached)
    parts = [(batch, new, width) for width in (64, 32, 32)]
    cache = (batch, 2, room, 16) if room is not None else None
    lengths = [i32(*cached) + new - 1, np.int32(max(cached) + new)]
    return [*([(batch, new, 128), None, None] if is_packed else parts), cache, cache, *lengths]


@pytest.mark.parametrize(
    "step",
    [
        (5, [0, 0], None),
        (5, [0, 0], 0),
        (1, [4, 4], 4),
        (1, [4, 2], 4),
        (3, [4], 4),
        (1, [4, 2], 9),
    ],
)
@pytest.mark.parametrize(
    ("more", "settings"),
    [
        ([], {}),
        ([], {"local_window_size": 2, "scale": 0.2, "softcap": 1.5}),
        ([], {"smooth_softmax": 1}),
        ([(12, 8), (12, 8)], {"do_rotary": 1}),
        ([(12, 8), (12, 8)], {"do_rotary": 1, "rotary_interleaved": 1}),
        ([None, None, None, None, (4,)], {}),
    ],
)
def test_group_query_attention(tmp_path, step, more, settings):
    operands = grouped_operands(*step, is_packed="do_rotary" in settings) + more
    outputs, heads = ("y", "keys", "values"), {"num_heads": 4, "kv_num_heads": 2}
    assert_agrees(tmp_path, "GroupQueryAttention", operands, outputs, **heads, **settings)


def test_group_query_attention_with_positions_and_a_bias(tmp_path):
    more = [(12, 8), (12, 8), np.array([[7], [3]]), (2, 4, 1, 5)]
    operands = grouped_operands(1, [4, 4], 4) + more
    outputs, heads = ("y", "keys", "values"), {"num_heads": 4, "kv_num_heads": 2}
    assert_agrees(tmp_path, "GroupQueryAttention", operands, outputs, do_rotary=1, **heads)


def test_group_query_attention_refuses_lengths_that_the_cache_lacks(tmp_path):
    op, heads = "com.microsoft.GroupQueryAttention", {"num_heads": 4, "kv_num_heads": 2}
    file, feeds = save_node(tmp_path, op, grouped_operands(1, [6], 4), **heads)
    with pytest.raises(tw.Error, match="lengths do not fit the cache"):
        tw.Pipeline.load(file).jit()(**feeds)
