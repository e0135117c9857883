"""Growing a random graph that is valid at several values of its symbolic sizes."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

T = TypeVar("T")
Array = npt.NDArray[Any]
Size = int | str

OPSET = 21
MOST_NODES = 15
MOST_ELEMENTS = 300_000
F32_ERROR, F16_ERROR = 2e-4, 2e-2  # As parts of a tensor's largest magnitude.
CHANNELS = (1, 2, 3, 5, 7, 8, 12, 16, 16, 17, 24, 31, 32, 32, 33, 40, 48, 64, 72, 96)
SIDES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 14, 16, 17, 19, 23, 28, 33)
INTEGERS = ("int8", "uint8", "int16", "int32", "int32", "int64", "int64", "uint32")
FLOATS = ("float16", "float32", "float32", "float64")
ANY_END = 2**62


class Unfit(Exception):
    """A step does not apply to the tensor that it drew."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


def names_read(nodes: Sequence[onnx.NodeProto]) -> set[str]:
    """Includes what their subgraphs read."""
    names = {name for node in nodes for name in node.input}
    for graph in (each.g for node in nodes for each in node.attribute if each.HasField("g")):
        names |= names_read(graph.node)
    return names


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    constants: Sequence[onnx.TensorProto],
) -> onnx.ModelProto:
    """Leaves out the inputs and constants that no node reads."""
    used = names_read(nodes)
    inputs = [each for each in inputs if each.name in used]
    constants = [each for each in constants if each.name in used]
    graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)


def describe(name: str, dtype: npt.DTypeLike, shape: Sequence[Size | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def open_session(model: onnx.ModelProto) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options)


@dataclass
class Value:
    """A tensor, with its data in each run. Runs 0 and 1 differ in every symbol."""

    name: str
    data: dict[int, Array]
    error: float = 0  # 0 if every implementation must give the same bits.

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data[0].dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data[0].shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def is_fixed(self, axis: int) -> bool:
        return len({array.shape[axis] for array in self.data.values()}) == 1

    def fixed(self, axis: int) -> int:
        require(-self.rank <= axis < self.rank and self.is_fixed(axis))
        return self.shape[axis]


Operand = Value | Array | None


class Builder:
    """Grows a graph, running each node in ONNX Runtime to learn its shapes and that it is valid."""

    def __init__(self, seed: int) -> None:
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.values: dict[str, Value] = {}
        self.pool: list[Value] = []
        self.depth = 0  # Of the subgraph that is growing.
        self.sizes = [
            {"N": 2, "H": self.pick(11, 12, 16), "W": self.pick(13, 18, 20)},
            {"N": 3, "H": self.pick(21, 25, 34), "W": self.pick(7, 8, 9)},
            {"N": 1, "H": self.pick(1, 5, 17), "W": self.pick(1, 6, 33)},
            {"N": 1, "H": 1, "W": 1},
            {"N": 2, "H": 4, "W": 5} | {self.pick("N", "N", "H", "W"): 0},
        ]
        self.runs = list(range(len(self.sizes)))

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.rng.randint(low, high)

    def axis(self, x: Value) -> int:
        return self.between(0, x.rank - 1) - self.pick(0, 0, x.rank)

    def random(self, shape: Sequence[int], dtype: npt.DTypeLike, scale: float = 1) -> Array:
        kind = np.dtype(dtype).kind
        if kind == "f":
            return np.asarray(self.numbers.standard_normal(shape) * scale).astype(dtype)
        low, high = {"b": (0, 2), "u": (0, 12), "i": (-9, 10)}[kind]
        return np.asarray(self.numbers.integers(low, high, shape)).astype(dtype)

    def input(self, shape: Sequence[Size], dtype: npt.DTypeLike) -> Value:
        def data(sizes: dict[str, int]) -> Array:
            return self.random([sizes[n] if isinstance(n, str) else n for n in shape], dtype)

        return self.declare(shape, {run: data(self.sizes[run]) for run in self.runs})

    def declare(self, shape: Sequence[Size], data: dict[int, Array]) -> Value:
        require(all(array.size <= MOST_ELEMENTS for array in data.values()))
        value = Value(f"x{len(self.inputs)}", data)
        self.inputs.append(describe(value.name, value.dtype, shape))
        self.values[value.name] = value
        return value

    def late(self, array: Array, probability: float = 0.15) -> Operand:
        """A constant, which sometimes arrives at run time instead."""
        if not self.chance(probability):
            return array
        return self.declare(array.shape, dict.fromkeys(self.runs, array))

    def name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        if isinstance(operand, Value):
            return operand.name
        self.constants.append(
            numpy_helper.from_array(np.asarray(operand), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def add_many(
        self, op: str, operands: Sequence[Operand], count: int, exact: bool, **attributes: Any
    ) -> list[Value]:
        require(len(self.nodes) < MOST_NODES)
        names = [f"t{len(self.values)}_{i}" for i in range(count)]
        node = helper.make_node(op, [self.name_of(each) for each in operands], names, **attributes)
        visible = {each.name for each in (*self.pool, *operands) if isinstance(each, Value)}
        visible |= {each.name for each in self.inputs}
        read = {name: self.values[name] for name in sorted(names_read([node]) & visible)}
        inputs = [describe(name, x.dtype, [None] * x.rank) for name, x in read.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        results: dict[int, list[Array]] = {}
        try:
            session = open_session(make_model([node], inputs, outputs, self.constants))
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise Unfit from error
        for run in self.runs:
            feeds = {name: x.data[run] for name, x in read.items()}
            if is_defined(node, [each.data[run] for each in operands if isinstance(each, Value)]):
                try:
                    results[run] = session.run(None, feeds)
                except Exception:
                    continue
        require(0 in results and 1 in results)
        require(all(0 < array.size <= MOST_ELEMENTS for array in results[0] + results[1]))
        require(
            all(np.all(np.abs(a.astype(float)) < 1e4) for each in results.values() for a in each)
        )
        self.runs = list(results)
        self.nodes.append(node)
        values = [
            Value(name, {run: results[run][i] for run in results}) for i, name in enumerate(names)
        ]
        for value in values:
            own = 0 if exact or not value.is_float else F32_ERROR
            is_half = any(x.dtype == np.float16 for x in (value, *read.values()))
            own = F16_ERROR if is_half and value.is_float else own
            value.error = max([own, *(x.error for x in read.values())]) if value.is_float else 0
            self.values[value.name] = value
        return values

    def add(self, op: str, *operands: Operand, **attributes: Any) -> Value:
        return self.add_many(op, operands, 1, False, **attributes)[0]

    def exact(self, op: str, *operands: Operand, **attributes: Any) -> Value:
        return self.add_many(op, operands, 1, True, **attributes)[0]

    def attempt(self, step: "Step") -> None:
        count, runs = len(self.nodes), self.runs
        try:
            made = step(self, self.pool[-1] if self.chance(0.7) else self.pick(*self.pool))
            self.pool += made if isinstance(made, list) else [made]
        except Unfit:
            del self.nodes[count:]
            self.runs = runs


Step = Callable[[Builder, Value], Value | list[Value]]


def is_defined(node: onnx.NodeProto, operands: Sequence[Array]) -> bool:
    """False where ONNX Runtime gives an answer that the specification does not."""
    if any(0 in each.shape[1:] for each in operands) and node.op_type in NEEDS_ELEMENTS:
        return False
    if node.op_type in ("Einsum", "LRN") or node.op_type.endswith("Normalization"):
        return all(each.size for each in operands)  # It may divide by zero.
    if node.op_type.startswith(("Reduce", "Arg")) and operands[0].size == 0:
        return node.op_type in ("ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare")
    if node.op_type in ("MaxPool", "AveragePool", "LpPool"):
        given = {each.name: list(each.ints) for each in node.attribute}
        windows = zip(operands[0].shape[2:], given["kernel_shape"], given["dilations"], strict=True)
        return all(side > (taps - 1) * gap for side, taps, gap in windows)
    return True


NEEDS_ELEMENTS = {
    "Conv",
    "ConvTranspose",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "Resize",
    "Pad",
    "LSTM",
    "GRU",
}


def ints(*values: int) -> Array:
    return np.array(values, np.int64)
