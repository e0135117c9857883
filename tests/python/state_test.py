"""--state and --set."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from onnx_models import save_text
from support import BUILD, assert_close, random, shell

import tilewright as tw

DECODER = """(float[B, 2, L, 8] x, int64 pick, float[B, "P + L"] mask,
              float[B, 2, P, 8] past_key, float[B, 2, P, 8] past_value)
    => (float[] y, float[] present_key, float[] present_value) <int64[2] middle = {1, 2}> {
  present_key = Concat<axis = 2>(past_key, x)
  value = Tanh(x)
  present_value = Concat<axis = 2>(past_value, value)
  turned = Transpose<perm = [0, 1, 3, 2]>(present_key)
  products = MatMul(x, turned)
  offsets = Unsqueeze(mask, middle)
  scores = Add(products, offsets)
  weights = Softmax(scores)
  mixed = MatMul(weights, present_value)
  y = Gather<axis = 3>(mixed, pick)
}"""
CACHE = {"present_*": "past_*"}


def step(new, past, batch=1, pick=3):
    x = random(batch, 2, new, 8) + past
    return {"x": x / (1 + past), "pick": np.array(pick), "mask": random(batch, past + new)}


@pytest.mark.parametrize("optimize", [True, False])
def test_a_cache_grows_as_if_the_caller_passed_it(tmp_path, optimize):
    file = save_text(tmp_path, DECODER)
    session = onnxruntime.InferenceSession(file)
    module = tw.Pipeline.load(file, states=CACHE).jit(optimize=optimize)
    assert [port.name for port in module.inputs + module.outputs] == ["x", "pick", "mask", "y"]
    for batch in (1, 3):
        module.reset()
        keys = values = np.zeros((batch, 2, 0, 8), np.float32)
        for new in (5, 1, 1, 0, 70, 1, 300, 1):
            feeds = step(new, keys.shape[2], batch)
            y, keys, values = session.run(None, feeds | {"past_key": keys, "past_value": values})
            assert_close(module(**feeds), y)


def test_only_the_new_rows_are_written(tmp_path):
    loops = tw.Pipeline.load(save_text(tmp_path, DECODER), states=CACHE).loops()
    results = [line.split("->")[1] for line in loops.splitlines() if line.startswith("kernel")]
    assert sum("_tail: f32[L, B, 2, 8]" in each for each in results) >= 1
    assert not any("P + L, 8]" in each for each in results)


def test_a_failed_call_leaves_the_state_as_it_was(tmp_path):
    pipeline = tw.Pipeline.load(save_text(tmp_path, DECODER), states=CACHE)
    module, undisturbed = pipeline.jit(), pipeline.jit()
    for each in (module, undisturbed):
        each(**step(3, 0))
    for feeds, message in [
        (step(400, 3, pick=8), "out of range"),
        (step(1, 2), "axis 1 must have the size 4"),
        (step(1, 3, batch=2), "'B' is not what it was in the last call"),
    ]:
        with pytest.raises(tw.Error, match=message):
            module(**feeds)
    np.testing.assert_array_equal(module(**step(2, 3)), undisturbed(**step(2, 3)))


def test_a_sum_of_sizes_is_no_argument_of_its_own(tmp_path):
    file = save_text(tmp_path, DECODER)
    tw.Pipeline.load(file).compile(tmp_path / "net", target="c")
    assert (tmp_path / "net.h").read_text().count("int64_t n_") == 3


RUNNING = """(float[?, 4] x, float[?, 4] total) => (float[] y, float[] next) {
  next = Add(total, x)
  y = Neg(next)
}"""


@pytest.mark.parametrize("shapes", [{}, {"x": (2, 4), "total": (2, 4)}])
def test_a_state_of_one_size_starts_as_zeros(tmp_path, shapes):
    file = save_text(tmp_path, RUNNING)
    module = tw.Pipeline.load(file, states={"next": "total"}, shapes=shapes).jit()
    x = random(2, 4)
    for _ in range(2):
        for count in (1, 2, 3):
            assert_close(module(x), -count * x)
        module.reset()


def test_a_state_may_be_returned_too(tmp_path):
    file = save_text(tmp_path, RUNNING)
    module = tw.Pipeline.load(file, states={"next": "total"}, outputs=["next"]).jit()
    module(random(2, 4))
    assert_close(module(random(2, 4)), 2 * random(2, 4))


def test_a_window_slides(tmp_path):
    text = """(float[N] x, float[K] kept) => (float[] y, float[] window)
        <int64[1] from = {-3}, int64[1] to = {99}> {
      y = Concat<axis = 0>(kept, x)
      window = Slice(y, from, to)
    }"""
    module = tw.Pipeline.load(save_text(tmp_path, text), states={"window": "kept"}).jit()
    found = [module(np.float32([n, n + 1])).tolist() for n in (0, 2, 4)]
    assert found == [[0, 1], [0, 1, 2, 3], [1, 2, 3, 4, 5]]


def test_a_grouped_cache_can_be_rewound(tmp_path):
    text = """(float[1, L, 64] x, int32[1] last, int32 total, int64 pick,
               float[1, 1, P, 16] past_key, float[1, 1, P, 16] past_value)
        => (float[] y, float[] present_key, float[] present_value) {
      mixed, present_key, present_value =
          com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(
              x, , , past_key, past_value, last, total)
      y = Gather<axis = 2>(mixed, pick)
    }"""
    file = save_text(tmp_path, text)
    session = onnxruntime.InferenceSession(file)
    module = tw.Pipeline.load(file, states=CACHE).jit()
    keys = values = np.zeros((1, 1, 0, 16), np.float32)
    for new, total in [(6, 6), (1, 7), (2, 5), (1, 6), (1, 7), (3, 10)]:
        sizes = {"last": np.int32([total - 1]), "total": np.array(total, np.int32)}
        with pytest.raises(tw.Error, match="out of range"):
            module(x=random(1, 2, 64), last=np.int32([1]), total=np.int32(2), pick=np.array(99))
        feeds = {"x": random(1, new, 64) * total / 9, "pick": np.array(5), **sizes}
        y, keys, values = session.run(None, feeds | {"past_key": keys, "past_value": values})
        assert_close(module(**feeds), y)


OUTGROW = """
import resource, sys, numpy as np, tilewright as tw
module = tw.load(sys.argv[1], threads=1)
x = np.ones(1 << 22, np.float32)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
calls = 0
try:
    while module(x) == (calls := calls + 1) * x.size:
        pass
except tw.Error as error:
    print(error)
print(module(x[:0]) == calls * x.size, module.reset() or module(x[:5]))
"""


def test_a_state_that_outgrows_memory_fails_cleanly(tmp_path):
    text = """(float[N] x, float[P] past) => (int64 y, float[] present) {
      present = Concat<axis = 0>(past, x)
      ones = Cast<to = 7>(present)
      y = ReduceSum<keepdims = 0>(ones)
    }"""
    pipeline = tw.Pipeline.load(save_text(tmp_path, text), states={"present": "past"})
    pipeline.compile(tmp_path / "net")
    command = [sys.executable, "-c", OUTGROW, tmp_path / "net.so"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "not enough memory" in lines[0]
    assert lines[1] == "True 5"


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"past_key": "present_key"}, "no such input"),
        ({"present_kye": "past_key"}, "did you mean 'present_key'"),
        ({"present_*": "past_key"}, r"one '\*' on each side"),
        ({"y": "past_key"}, "one type and rank"),
        ({"present_key": "past_key", "present_value": "past_key"}, "feeds both"),
    ],
)
def test_a_pair_that_cannot_work_is_refused(tmp_path, states, message):
    with pytest.raises(tw.Error, match=message):
        tw.Pipeline.load(save_text(tmp_path, DECODER), states=states)


@pytest.mark.parametrize("target", ["host", "cuda:sm_80"])
def test_the_commands_take_a_state(tmp_path, target):
    save_text(tmp_path, DECODER)
    flags = f"model.onnx --state 'present_*=past_*' --set pick=3 --sample L=5 --target {target}"
    commands = ["verify", "bench --time 0.1s --sample P=1,40", "tune --time 2s --db db"]
    script = "\n".join(f"{BUILD}/tilewright {command} {flags}" for command in commands)
    assert "Agrees:  'y' with the interpreter" in shell(
        script, tmp_path, LD_LIBRARY_PATH=BUILD / "simulator"
    )


SCALED = """(float[N, 3] x, float[1, 3] scales, bool flips, int32[N] offset) => (float[] y)
    <int64[1] last = {1}> {
  scaled = Mul(x, scales)
  signed = If<then_branch = a () => (float[] r) { r = Neg(scaled) },
              else_branch = b () => (float[] r) { r = Unheard(scaled) }>(flips)
  column = Unsqueeze(offset, last)
  real = Cast<to = 1>(column)
  y = Add(signed, real)
}"""


def test_inputs_become_constants(tmp_path):
    values = {"scales": [1, 0.5, 2], "flips": True, "offset": 7}
    module = tw.Pipeline.load(save_text(tmp_path, SCALED), constants=values).jit()
    assert [port.name for port in module.inputs] == ["x"]
    assert_close(module(random(5, 3)), 7 - random(5, 3) * np.float32([1, 0.5, 2]))


def test_the_command_line_sets_numbers_lists_and_files(tmp_path):
    save_text(tmp_path, SCALED)
    np.save(tmp_path / "x.npy", random(2, 3))
    flags = "--set x=x.npy --set scales=1,0.5,2e0 --set flips=true --set offset=-1,4"
    shell(f"{BUILD}/tilewright run model.onnx {flags} -o out", tmp_path)
    assert_close(np.load(tmp_path / "out/y.npy"), [[-1], [4]] - random(2, 3) * [1, 0.5, 2])
    shell(f"{BUILD}/tilewright compile model.onnx {flags} -o net --depfile net.d", tmp_path)
    assert "x.npy" in (tmp_path / "net.d").read_text()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, r"(?s)'Unheard'.*node 'signed' \(If\) \(it comes from the input 'flips'\).*--set"),
        ({"flip": True}, "did you mean 'flips'"),
        ({"flips": 2}, "the value 2, which its type, bool, cannot hold"),
        ({"flips": True, "offset": 0.5}, "which its type, i32, cannot hold"),
        ({"flips": True, "scales": [1, 2]}, "a list of 2 values"),
        ({"flips": True, "scales": np.ones((3, 1))}, "only symbolic sizes can be chosen"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(tmp_path, values, message):
    with pytest.raises(tw.Error, match=message):
        tw.Pipeline.load(save_text(tmp_path, SCALED), constants=values)
