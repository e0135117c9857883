"""CUDA libraries on the simulator: what they launch and fetch, and the rehearsal of gpu-check."""

import ctypes
import json
import shutil
import sys

import numpy as np
import pytest
import torch
from support import BUILD, SOURCE, assert_close, random, shell

import tilewright as tw

ctypes.CDLL(str(BUILD / "simulator/libcuda.so.1"))
TARGET = "cuda:sm_80"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Gives the simulator's lines since it was last called."""
    file = tmp_path / "counts.jsonl"
    monkeypatch.setenv("SIMULATED_COUNTS", str(file))

    def take():
        lines = [json.loads(line) for line in file.read_text().splitlines()]
        file.unlink()
        return lines

    return take


def submissions(lines):
    return [(line["submitted"], line["launches"]) for line in lines if "submitted" in line]


def totals(lines, field):
    return sum(
        line[part][field] for line in lines if "kernel" in line for part in ("in_loops", "outside")
    )


def assert_no_waste(lines):
    assert totals(lines, "bank_conflicts") == 0
    for kind in ("load", "store"):
        assert totals(lines, f"{kind}_bytes") >= 0.9 * 32 * totals(lines, f"{kind}_sectors")


def compile_text(folder, text, target=TARGET):
    (folder / "model.te").write_text(text)
    return tw.Pipeline.load(folder / "model.te").jit(target=target)


def test_a_run_that_comes_again_is_one_graph_for_each_size(report):
    x = tw.placeholder("x", (tw.size("N"), 32))
    w = random(32, 32) / 6
    y = x
    for n in range(3):
        y = tw.tanh(y @ tw.constant(f"w{n}", w))
    module = tw.Pipeline([x], [y]).jit(target=TARGET)
    kinds = []
    for call, rows in enumerate([70, 40, 70, 40, 70]):
        given = random(rows, 32) + call
        assert_close(module(given), np.tanh(np.tanh(np.tanh(given @ w) @ w) @ w))
        kinds.append(submissions(report()))
    assert kinds[:2] == 2 * [3 * [("kernel", 1)]]
    assert kinds[2:] == 3 * [[("graph", 3)]]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8"])
@pytest.mark.parametrize("transposed", ["", "a", "b", "ab"])
def test_a_product_wastes_nothing_in_any_layout(report, dtype, transposed):
    a, b = (torch.randint(-3, 4, (256, 256)).to(getattr(torch, dtype)) for _ in "ab")
    x, y = (tw.placeholder(name, (256, 256), dtype) for name in "ab")
    total = "int32" if dtype == "int8" else "float32"
    left, right = (x.T if "a" in transposed else x), (y.T if "b" in transposed else y)
    module = tw.Pipeline([x, y], [left.astype(total) @ right.astype(total)]).jit(target=TARGET)
    wanted = (a.T if "a" in transposed else a).double() @ (b.T if "b" in transposed else b).double()
    assert torch.equal(module(a, b).double(), wanted)
    assert_no_waste(report())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_convolution_reads_an_image_in_nhwc_where_it_lies(report, dtype):
    image, filters = (
        torch.randint(-2, 3, shape).to(dtype) for shape in [(9, 12, 12, 16), (32, 16, 3, 3)]
    )
    x = tw.placeholder("x", image.shape, dtype)
    y = tw.ops.conv2d(
        tw.ops.transpose(x, perm=[0, 3, 1, 2]), tw.constant("w", filters), pads=[1] * 4
    )
    found = tw.Pipeline([x], [tw.ops.transpose(y, perm=[0, 2, 3, 1])]).jit(
        target=TARGET + "+sms=8"
    )(image)
    wanted = torch.conv2d(image.permute(0, 3, 1, 2).float(), filters.float(), padding=1)
    assert torch.equal(found.float(), wanted.permute(0, 2, 3, 1))
    lines = report()
    assert submissions(lines) == [("kernel", 1)]
    assert_no_waste(lines)


@pytest.mark.parametrize("target", [TARGET, "cuda:sm_75", "cuda"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 4e-3)])
def test_attention_is_one_launch_that_stores_no_scores(report, dtype, tolerance, target):
    inputs = [torch.randn(1, 2, 150, 32).to(getattr(torch, dtype)) for _ in "qkv"]
    ports = [tw.placeholder(name, (1, 2, 150, 32), dtype) for name in "qkv"]
    found = tw.Pipeline(ports, [tw.ops.attention(*ports, is_causal=1)]).jit(target=target)(*inputs)
    wanted = torch.nn.functional.scaled_dot_product_attention(
        *(each.double() for each in inputs), is_causal=True
    )
    assert (found - wanted).abs().max() < tolerance
    lines = report()
    assert submissions(lines) == [("kernel", 1)]
    assert totals(lines, "store_bytes") == found.nbytes
    assert_no_waste(lines)


@pytest.mark.parametrize("shape", [(300, 768), (2, 8192)])
@pytest.mark.parametrize("operator", ["softmax(x)", "layer_norm(x, w)"])
def test_norms_and_softmax_are_one_launch(tmp_path, report, operator, shape):
    text = f"input x: f32{list(shape)}\ninput w: f32[{shape[1]}]\noutput y = {operator} * w\n"
    x, w = random(*shape), random(shape[1])
    assert_close(compile_text(tmp_path, text)(x, w), compile_text(tmp_path, text, "host")(x, w))
    lines = report()
    assert submissions(lines) == [("kernel", 1)]
    assert_no_waste(lines)


def test_a_matrix_of_bytes_times_a_vector_reads_the_bytes_once(report):
    levels = np.random.default_rng(0).integers(-127, 128, (1024, 256), dtype="int8")
    x = tw.placeholder("x", (1, 1024))
    weights = tw.ops.dequantize_linear(tw.constant("w", levels), tw.constant("s", np.float32(0.01)))
    given = random(1, 1024)
    found = tw.Pipeline([x], [x @ weights]).jit(target=TARGET)(given)
    assert_close(found, given.astype(float) @ (levels * np.float32(0.01)))
    lines = report()
    assert sum(line["in_loops"]["load_sectors"] for line in lines[1:]) == levels.nbytes / 32
    assert totals(lines, "bank_conflicts") == 0


@pytest.mark.parametrize("rows", [7, 5000])
def test_a_scatter_has_many_blocks_and_is_repeatable(tmp_path, report, rows):
    module = compile_text(
        tmp_path,
        f"input ids: i32[2000]\ninput x: f32[2000, 16]\noutput y[r: {rows}, c: 16] = 0.0\n"
        "update[i, c] y[ids[i], c] += x[i, c]\n",
    )
    ids, x = np.random.default_rng(0).integers(0, rows, 2000, "int32"), random(2000, 16)
    wanted = np.zeros((rows, 16))
    np.add.at(wanted, ids, x)
    found = module(ids, x)
    assert_close(found, wanted)
    assert max(line.get("blocks", 0) for line in report()) > 4
    assert np.array_equal(found, module(ids, x))


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
def test_a_network_meets_the_bounds_on_its_counts():
    assert "squeezenet1_1 tf32" in shell(
        f"{sys.executable} -m bench.gpu.counts squeezenet1_1", SOURCE
    )


def test_gpu_check_rehearses_on_the_simulator(tmp_path):
    command = f"{sys.executable} -m bench.gpu --out {tmp_path} --seconds 600"
    shell(f"{command} 'cases 4' stream 'matmul bf16'", SOURCE, LD_LIBRARY_PATH=BUILD / "simulator")
    results = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert len(results) == 8
    assert results[-1]["name"].endswith(", tuned")
    assert (tmp_path / "records.jsonl").exists()
    assert {result["status"] for result in results} == {"right"}
    assert not any("ratio" in result for result in results)


def test_a_growing_cache_matches_the_cpu(tmp_path):
    (tmp_path / "step.te").write_text(
        "input q: f32[1, 2, S, 32]\ninput past: f32[1, 2, P, 32]\n"
        "output keys = concat(past, q, axis=2)\noutput y = attention(q, keys, keys)\n"
    )
    pipeline = tw.Pipeline.load(tmp_path / "step.te", states={"keys": "past"})
    on_gpu, on_cpu = pipeline.jit(target=TARGET), pipeline.jit()
    for call, length in enumerate([70, 1, 1, 1, 9, 1]):
        q = random(1, 2, length, 32) + call / 8
        assert_close(on_gpu(q), on_cpu(q))


def test_a_quantised_product_is_exact_on_tensor_cores():
    x = tw.placeholder("x", (40, 96))
    scale, zero = tw.constant("scale", np.float32(0.03)), tw.constant("zero", np.uint8(120))
    levels = np.random.default_rng(0).integers(-127, 128, (96, 48), dtype="int8")
    data = tw.ops.dequantize_linear(tw.ops.quantize_linear(x, scale, zero), scale, zero)
    pipeline = tw.Pipeline([x], [data @ tw.ops.dequantize_linear(tw.constant("w", levels), scale)])
    assert "mma(" in pipeline.loops(target=TARGET)
    assert_close(pipeline.jit(target=TARGET)(random(40, 96)), pipeline.jit()(random(40, 96)))
