"""Random numbers."""

import math

import numpy as np
import pytest
from onnx_models import save_node, save_text

import tilewright as tw

COUNT = 200_000
ZEROS = np.zeros(COUNT, np.float32)


def draw(folder, op, operands=(), outputs=("y",), **attributes):
    file, feeds = save_node(folder, op, operands, outputs, **attributes)
    return tw.Pipeline.load(file).jit()(**feeds)


def assert_follows(samples, distribution):
    """Kolmogorov and Smirnov's test, at a level of about 1 in 10,000."""
    ordered = np.sort(samples.astype(float).ravel())
    distance = np.abs(distribution(ordered) - (np.arange(ordered.size) + 0.5) / ordered.size).max()
    assert distance < 2.2 / math.sqrt(ordered.size)


def normal(values):
    return (1 + np.vectorize(math.erf)(values / math.sqrt(2))) / 2


@pytest.mark.parametrize(("code", "dtype"), [(1, np.float32), (11, np.float64), (10, np.float16)])
def test_uniform_and_normal_numbers_follow_their_distributions(tmp_path, code, dtype):
    uniform = draw(tmp_path, "RandomUniformLike", [ZEROS.astype(dtype)], low=-1.0, high=3.0)
    assert uniform.dtype == dtype
    assert -1 <= uniform.min() < uniform.max() < 3
    assert_follows(uniform, lambda x: (x + 1) / 4)
    gaussian = draw(tmp_path, "RandomNormal", shape=[400, 500], mean=2.0, scale=3.0, dtype=code)
    assert_follows(gaussian, lambda x: normal((x - 2) / 3))
    assert abs(np.corrcoef(gaussian.ravel()[1:], gaussian.ravel()[:-1])[0, 1]) < 0.01


def test_bernoulli_and_multinomial_follow_their_probabilities(tmp_path):
    odds = np.float32([0, 0.1, 0.3, 0.6])
    flags = draw(tmp_path, "Bernoulli", [np.tile(np.float32([*odds, 1]), (COUNT, 1))], dtype=9)
    np.testing.assert_allclose(flags.mean(0), [*odds, 1], rtol=0.03)
    with np.errstate(divide="ignore"):
        logits = np.log(np.stack([odds, odds[::-1]])) + 5
    classes = draw(tmp_path, "Multinomial", [logits], sample_size=COUNT)
    for row, expected in zip(classes, (odds, odds[::-1]), strict=True):
        np.testing.assert_allclose(np.bincount(row, minlength=4) / COUNT, expected, rtol=0.03)


def test_dropout_drops_only_in_training(tmp_path):
    operands = [ZEROS + 3, np.float32(0.25), np.True_]
    file, feeds = save_node(tmp_path, "Dropout", operands, ("y", "mask"))
    module = tw.Pipeline.load(file).jit()
    y, mask = module(**feeds)
    np.testing.assert_array_equal(y, 4 * mask)
    assert abs(mask.mean() - 0.75) < 0.005
    y, mask = module(**feeds | {"x2": np.array(False)})
    assert (y == 3).all()
    assert mask.all()
    with pytest.raises(tw.Error, match="the ratio must be"):
        module(**feeds | {"x1": np.array(1, np.float32)})


TWO_NODES_AND_A_LOOP = """(float[N] x, int64 count) => (float[] a, float[] b, float[] c) {
  a = RandomUniformLike(x)
  b = RandomUniformLike(x)
  c = Loop<body = g (int64 i, bool go) => (bool go, float[] r) { r = RandomUniformLike(x) }>(
      count, )
}"""


def test_every_node_iteration_call_and_seed_has_numbers_of_its_own(tmp_path):
    module = tw.Pipeline.load(save_text(tmp_path, TWO_NODES_AND_A_LOOP)).jit()
    rows = []
    for seed in (0, 1, 2**32, 2**64 - 1):
        module.seed(seed)
        rows += [np.vstack(module(ZEROS[:5000], np.array(3))) for _ in range(2)]
    correlations = np.corrcoef(np.vstack(rows))
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.07


def test_a_seed_gives_the_same_numbers_however_the_model_is_compiled(tmp_path):
    pipeline = tw.Pipeline.load(save_text(tmp_path, TWO_NODES_AND_A_LOOP))
    pipeline.compile(tmp_path / "net")
    first = pipeline.jit(threads=1)
    expected = [np.vstack(first(ZEROS, np.array(2))) for _ in range(2)]
    first.seed(0)
    others = [tw.load(tmp_path / "net.so", threads=3), pipeline.jit(optimize=False)]
    for module in (first, *others):
        for numbers in expected:
            np.testing.assert_array_equal(np.vstack(module(ZEROS, np.array(2))), numbers)
