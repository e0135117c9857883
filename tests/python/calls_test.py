import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import assert_close, matmul, random

import tilewright as tw


@pytest.fixture(params=["in memory", "from a library"])
def build(request, tmp_path):
    def build(pipeline):
        if request.param == "in memory":
            return pipeline.jit()
        pipeline.compile(tmp_path / "net")
        return tw.load(tmp_path / "net.so")

    return build


def test_arrays_are_used_where_they_lie(build):
    product = build(matmul())
    a, b, memory = random(64, 32), random(32, 48), np.zeros(1 + 64 * 48, np.float32)
    a.flags.writeable = False
    out = memory[1:].reshape(64, 48)
    assert product(a, b=b, out=out) is out
    assert_close(out, a @ b)
    # Were either copied, the library would not see that they overlap.
    with pytest.raises(tw.Error, match="overlap"):
        product(memory[: 64 * 32].reshape(64, 32), b, out=out)


def test_any_dlpack_array_will_do(build):
    class Wrapped:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    product = build(matmul(rows=tw.size("N")))
    for rows in (3, 5):
        a, b = random(rows, 32), random(32, 48)
        assert_close(product(Wrapped(a), Wrapped(b)), a @ b)


def test_pytorch_in_pytorch_out(build):
    x = tw.placeholder("x", (tw.size("N"),), torch.bfloat16)
    net = build(tw.Pipeline([x], [x * 2, x > 0, tw.ops.non_zero(x)]))
    for values in ([1.0, 0.0, -3.0], [0.0]):
        tensor = torch.tensor(values, dtype=torch.bfloat16)
        for got, wanted in zip(
            net(tensor), [tensor * 2, tensor > 0, tensor.nonzero().T], strict=True
        ):
            assert torch.equal(got, wanted)
    out = torch.zeros(64, 48)
    build(matmul())(torch.ones(64, 32), torch.ones(32, 48), out=out)
    assert (out == 32).all()


def test_outputs_follow_the_kind_of_each_call(build):
    x = tw.placeholder("x", (3,))
    double = build(tw.Pipeline([x], [x * 2]))
    for ones in (np.ones(3, np.float32), torch.ones(3), np.ones(3, np.float32)):
        assert type(double(ones)) is type(ones)
    with torch.inference_mode():
        assert double(torch.ones(3)).is_contiguous()
    assert not double(torch.ones(3)).is_inference()
    assert double(torch._neg_view(torch.ones(3))).tolist() == [-2] * 3


def test_a_gradient_is_not_dropped_in_silence(build):
    product = build(matmul())
    a, b = torch.ones(64, 32, requires_grad=True), torch.ones(32, 48)
    with pytest.raises(tw.Error, match=r"'a' requires a gradient.*detach"):
        product(a, b)
    assert (product(a.detach(), b) == 32).all()
    with torch.no_grad():
        assert (product(a, b) == 32).all()


def test_a_gpu_array_is_asked_for_the_stream_that_the_call_runs_on():
    events = []

    class OnGpu:
        def __init__(self, array):
            self.array = array

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, *, stream=None):
            events.append(stream)
            return self.array.__dlpack__()

    module = matmul().jit()
    library = module._library
    module._library = SimpleNamespace(
        call_in_place=library.call_in_place, synchronize=lambda: events.append("synchronize")
    )
    module._is_for_gpu = True
    module(OnGpu(random(64, 32)), OnGpu(random(32, 48)), out=OnGpu(random(64, 48)))
    assert events == [1, 1, 1, "synchronize"]


def test_a_module_works_in_forked_workers(build):
    product = build(matmul(256, 256, 256))
    a = random(256, 256)
    assert_close(product(a, a), a @ a)
    wanted = product(a, a)

    def work():
        sys.exit(0 if (product(a, a) == wanted).all() else 1)

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_results_outlive_later_calls_whatever_decides_their_shape(build):
    n = tw.size("N")
    x = tw.placeholder("x", (n,))
    halved = tw.compute("halved", (n // 2,), lambda i: x[2 * i])
    net = build(tw.Pipeline([x], [halved, tw.ops.non_zero(x), tw.ops.reduce_sum(x, keepdims=0)]))
    arrays = [np.array(each, np.float32) for each in ([1, 0, 2, 3], [0, 0, 0, 4], [0] * 4, [5])]
    for array, results in zip(arrays, [net(array) for array in arrays], strict=True):
        wanted = array[: len(array) // 2 * 2 : 2], np.array(array.nonzero()), np.array(array.sum())
        for pair in zip(results, wanted, strict=True):
            assert_close(*pair)


def test_wrong_arguments_are_named_and_do_no_harm(build):
    product = build(matmul())
    a, b = random(64, 32), random(32, 48)
    frozen = np.zeros((64, 48), np.float32)
    frozen.flags.writeable = False
    for call, message in [
        (lambda: product(a), r"each of \['a', 'b'\]"),
        (lambda: product(a, b, b), "each of"),
        (lambda: product(a, b, c=b), "not 'c'"),
        (lambda: product(a, None), "'b' is a NoneType"),
        (lambda: product(torch.ones(64, 32).to_sparse(), b), "'a' is a torch.Tensor"),
        (lambda: product(torch.ones(32, 64).T, b), "'a' has the strides"),
        (lambda: product(a, b.astype(float)), "'b' has the type float64"),
        (lambda: product(a, b[:, :47].copy()), "'b' has the shape"),
        (lambda: product(a, np.asfortranarray(b)), "'b' has the strides"),
        (lambda: product(a, b[::-1]), "'b'"),
        (lambda: product(a.tolist(), b), "'a' is a list"),
        (lambda: product(a.astype(">f4"), b), "byte order"),
        (lambda: product(a, b, out=frozen), "writable"),
        (lambda: product(a, b, out=[]), "`out`"),
    ]:
        with pytest.raises(tw.Error, match=message):
            call()
    assert_close(product(a, b), a @ b)


def test_a_failed_check_is_an_exception(build):
    table, ids = tw.placeholder("table", (4,)), tw.placeholder("ids", (), "int64")
    net = build(tw.Pipeline([table, ids], [tw.compute("y", (), lambda: table[ids])]))
    assert net(np.arange(4, dtype=np.float32), np.int64(2)) == 2
    with pytest.raises(tw.Error, match="table"):
        net(random(4), np.int64(4))


def test_other_threads_run_during_a_call(build):
    product = build(matmul(256, 256, 256))
    arrays = random(256, 256), random(256, 256)
    out, may_go, has_run = np.empty((256, 256), np.float32), threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(may_go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a release of the GIL lets the other thread in.
    try:
        may_go.set()
        for _ in range(5000):
            if not has_run:
                product(*arrays, out=out)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_may_share_a_module(build):
    x = tw.placeholder("x", (1000,))
    net = build(tw.Pipeline([x], [tw.ops.non_zero(x)]))
    arrays = [(np.arange(1000) % step == 0).astype(np.float32) for step in range(1, 200)]
    with ThreadPoolExecutor(4) as threads:
        for array, found in zip(arrays, threads.map(net, arrays), strict=True):
            assert_close(found, np.array(array.nonzero()))


def test_loading_again_gives_the_new_library(tmp_path):
    x, nets = tw.placeholder("x", (1,)), []
    for factor in (2, 3):
        tw.Pipeline([x], [x * factor]).compile(tmp_path / "net")
        nets.append(tw.load(tmp_path / "net.so", threads=1))
    assert [net(np.ones(1, np.float32))[0] for net in nets] == [2, 3]


def test_bad_libraries_are_refused(tmp_path):
    matmul().compile(tmp_path / "net")
    matmul().compile(tmp_path / "arm", target="aarch64")
    whole = (tmp_path / "net.so").read_bytes()
    (tmp_path / "short.so").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "renamed.so").write_bytes(whole)
    for name, message in {
        "missing.so": "No such file",
        "net.h": "no shared library",
        "short.so": "cut short",
        "arm.so": "another kind of processor",
        "renamed.so": "'renamed_signature'",
    }.items():
        with pytest.raises(tw.Error, match=message):
            tw.load(tmp_path / name)
    assert tw.load(tmp_path / "renamed.so", name="net").outputs[0].name == "c"
