"""Pipelines as operators of PyTorch, and its modules as pipelines."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tilewright as tw


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def gated_norm(dtype="float32"):
    x = tw.placeholder("x", (tw.size("N"), 24), dtype)
    w = tw.placeholder("w", (24,), dtype)
    k = tw.axis("k")
    scale = tw.compute("scale", (None,), lambda i: tw.rsqrt(tw.mean(x[i, k] * x[i, k], k) + 1e-6))
    normed = tw.compute("normed", x.shape, lambda i, j: x[i, j] * scale[i] * w[j])
    return tw.Pipeline([x, w], [normed * tw.sigmoid(normed)]).to_torch()


def reference(x, w):
    return nn.functional.silu(nn.functional.rms_norm(x, (24,), w, 1e-6))


def leaves(*shapes, **options):
    return [torch.randn(shape, requires_grad=True, **options) for shape in shapes]


def test_opcheck_passes_with_strided_tensors():
    transposed = torch.randn(24, 5).T.requires_grad_()
    for x in (*leaves((7, 24)), transposed, torch.randn(24).expand(3, 24)):
        torch.library.opcheck(gated_norm(), (x, *leaves(24)))
        w = torch.randn(48)[::2]
        assert_close(gated_norm()(x, w), reference(x, w))


def test_first_and_second_derivatives():
    operator, inputs = gated_norm("float64"), leaves((2, 24), 24, dtype=torch.float64)
    assert torch.autograd.gradcheck(operator, inputs)
    assert torch.autograd.gradgradcheck(operator, inputs, fast_mode=True)


class Network(nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.first, self.last = nn.Linear(10, 24), nn.Linear(24, 3)
        self.weight, self.norm = nn.Parameter(torch.ones(24)), norm

    def forward(self, x):
        return self.last(self.norm(self.first(x), self.weight))


def losses(network, batches):
    optimizer, found = torch.optim.SGD(network.parameters(), 0.3), []
    for x in batches:
        loss = nn.functional.cross_entropy(network(x), x[:, :3].argmax(1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    return found


@pytest.mark.parametrize("compiles", [False, True])
def test_training_gives_pytorchs_own_losses(compiles):
    ours = copy.deepcopy(Network(gated_norm()))
    theirs = Network(reference)
    theirs.load_state_dict(ours.state_dict())
    batches = [torch.randn(30 + step % 3, 10) for step in range(20)]
    if compiles:
        ours = torch.compile(ours, fullgraph=True, dynamic=True)
    wanted = losses(theirs, batches)
    assert losses(ours, batches) == pytest.approx(wanted, rel=1e-4)
    assert wanted[-1] < wanted[0] / 2


def test_formulas_integers_and_unused_outputs():
    x = tw.placeholder("x", (tw.size("N"), 2, tw.size("W")))
    rows = tw.placeholder("d_take", (tw.size("K"),), "int64")
    outputs = [x[1:, :, ::2], tw.ops.take(x, rows), x > 0, tw.ops.flatten(x, axis=0)]
    operator = tw.Pipeline([x, rows], outputs).to_torch()
    (data,), picks = leaves((4, 2, 7)), torch.tensor([3, 3, 0])
    torch.library.opcheck(operator, (data, picks))
    (gradient,) = torch.autograd.grad(operator(data, picks)[1].sum(), data)
    assert gradient[:, 0, 0].tolist() == [1, 0, 0, 2]
    with pytest.raises(tw.Error, match="out of range"):
        operator(data, torch.tensor([4]))
    with pytest.raises(tw.Error, match="'x' has the rank 1"):
        operator(torch.ones(3, device="meta"), picks.to("meta"))


def test_a_shape_that_data_decides():
    x = tw.placeholder("x", (tw.size("N"),))
    operator = tw.Pipeline([x], [tw.ops.non_zero(x)]).to_torch()
    traced = torch.compile(lambda x: operator(x) + 1, fullgraph=True, backend="aot_eager")
    assert traced(torch.tensor([0.0, 2, 0, 3])).tolist() == [[2, 4]]


def test_a_kernel_file_with_a_schedule(tmp_path):
    (tmp_path / "k.te").write_text(
        "input x: f32[8]\noutput y[i] = x[i] * x[i]\nschedule y {\nvectorize(y.i)\n}"
    )
    (x,) = leaves(8)
    tw.Pipeline.load(tmp_path / "k.te").to_torch()(x).sum().backward()
    assert_close(x.grad, 2 * x)


def test_a_state_is_refused(tmp_path):
    (tmp_path / "k.te").write_text("input old: f32[1]\noutput new = old + 1\noutput y = new * 2")
    with pytest.raises(tw.Error, match="keeps a state"):
        tw.Pipeline.load(tmp_path / "k.te", states={"new": "old"}).to_torch()


def test_a_module_becomes_a_tuned_library(tmp_path):
    module = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(), nn.MaxPool2d(2)
    )
    module[2].eval()
    open_sizes = [{0: "batch", 3: "width"}]
    pipeline = tw.Pipeline.from_torch(module, torch.randn(1, 3, 16, 20), dynamic_shapes=open_sizes)
    assert [part.training for part in module] == [True, True, False, True, True]
    pipeline.tune(1)
    assert "batch=1, width=20" in pipeline.bench(0.01).text
    assert "no tuning record" not in pipeline.bench(0.01).text
    assert "no tuning record" in pipeline.bench(0.01, db=None).text
    pipeline.compile(tmp_path / "net")
    for net in (tw.load(tmp_path / "net.so"), pipeline.jit()):
        assert net.inputs[0].shape == ("batch", 3, 16, "width")
        x = torch.randn(3, 3, 16, 11)
        assert_close(net(x), module.eval()(x))


def test_a_module_with_keywords_and_several_results():
    class Scores(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(10, 16)
            self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

        def forward(self, ids, *, bias):
            hidden = self.layer(self.table(ids)) + bias
            return hidden, hidden.argmax(-1)

    module, bias = Scores().eval(), torch.randn(16)
    net = tw.Pipeline.from_torch(
        module,
        [torch.randint(10, (2, 5))],
        example_keywords={"bias": bias},
        dynamic_shapes={"ids": {1: "length"}, "bias": None},
    ).jit()
    for ids in (torch.randint(10, (2, 9)), torch.randint(10, (2, 1))):
        assert_close(net(ids=ids, bias=bias), module(ids, bias=bias))


def test_what_cannot_be_exported_is_refused():
    class Branching(nn.Module):
        def forward(self, x):
            return x if x.sum().item() > 0 else -x

    with pytest.raises(tw.Error, match="cannot export Branching"):
        tw.Pipeline.from_torch(Branching(), torch.ones(2))
    with pytest.raises(tw.Error, match="static shape"):
        tw.Pipeline.from_torch(nn.Linear(4, 2), torch.ones(3, 4), dynamic_shapes=[{1: "features"}])


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("test", "alike", "unlike"),
    [
        (lambda rows, columns: rows > 4, (5, 1), (4, 8)),
        (lambda rows, columns: rows < 100, (99, 1), (100, 8)),
        (lambda rows, columns: rows % 2 == 1, (2, 1), (5, 8)),
        (lambda rows, columns: rows == columns, (1, 2), (3, 3)),
    ],
)
def test_a_branch_on_a_size_is_checked(test, alike, unlike):
    module = Function(lambda x: x * 2 if test(*x.shape) else x + 5)
    open_sizes = [{0: "rows", 1: "columns"}]
    net = tw.Pipeline.from_torch(module, torch.ones(6, 8), dynamic_shapes=open_sizes).jit()
    assert_close(net(torch.ones(alike)), module(torch.ones(alike)))
    with pytest.raises(tw.Error, match="holds only where.*rows"):
        net(torch.ones(unlike))


def test_an_example_of_one_row_must_stand_for_others():
    module = Function(lambda x: x * 2 if x.shape[0] == 1 else x + 5)
    with pytest.raises(tw.Error, match="'rows' at 1"):
        tw.Pipeline.from_torch(module, torch.ones(1, 8), dynamic_shapes=[{0: "rows"}])


def test_a_dictionary_can_be_the_last_argument():
    parts = {"a": torch.randn(3), "b": torch.randn(3)}
    net = tw.Pipeline.from_torch(Function(lambda x: x["a"] - x["b"]), [parts]).jit()
    assert_close(net(parts["a"], parts["b"]), parts["a"] - parts["b"])


def test_a_module_that_changes_a_buffer_is_refused():
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x):
            self.calls += 1
            return x + self.calls

    with pytest.raises(tw.Error, match="changes its buffer 'calls'"):
        tw.Pipeline.from_torch(Counter(), torch.ones(3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(3, 5), (0, 2)])
def test_a_parameter_can_be_a_constant(dtype, shape):
    weight = torch.nn.Parameter(torch.randn(shape).to(dtype)).T
    x = tw.placeholder("x", weight.shape, dtype)
    module = tw.Pipeline([x], [x + tw.constant("w", weight)]).jit()
    assert torch.equal(module(torch.zeros(weight.shape, dtype=dtype)), weight)
