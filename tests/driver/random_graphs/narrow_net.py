"""A small quantised model under construction, for the families of narrow cases."""

import random
from typing import NamedTuple

import numpy as np
from builder import OPSET, describe, open_session
from onnx import helper, numpy_helper

BYTES = ("uint8", "uint8", "int8")
WIDTHS = (1, 3, 4, 6, 8, 16, 17, 24, 32, 40, 48, 64, 68, 96, 128)
SYMBOLS = [{"N": 2, "H": 9}, {"N": 1, "H": 19}, {"N": 37, "H": 5}]


class Levels(NamedTuple):
    """The names of a quantised tensor and of its parameters."""

    values: str
    scale: str
    zero: str


class Net:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants, self.makers = [], [], [], {}
        self.count = 0

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def random(self, shape, dtype, bits=8):
        """Integers take all the values that `bits` give them."""
        if np.dtype(dtype).kind == "f":
            return self.numbers.standard_normal(shape).astype(dtype)
        low = -(2 ** (bits - 1)) if np.dtype(dtype).kind == "i" else 0
        return self.numbers.integers(low, low + 2**bits, shape).astype(dtype)

    def input(self, shape, dtype, make=None):
        name = self.name()
        self.inputs.append(describe(name, dtype, shape))
        make = make or (lambda sizes: self.random(sizes, dtype))
        self.makers[name] = lambda symbols: make([symbols.get(size, size) for size in shape])
        return name

    def constant(self, value, dtype=None):
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), self.name()))
        return self.constants[-1].name

    def node(self, op, *inputs, **attributes):
        domain, _, op = op.rpartition(".")
        output = self.name()
        self.nodes.append(helper.make_node(op, inputs, [output], domain=domain, **attributes))
        return output

    def parameters(self, dtype, scale):
        middle = 128 if dtype == "uint8" else 0
        zero = middle + self.pick(0, 0, -128, -7, 30)
        return self.constant(scale, "float32"), self.constant(zero, dtype)

    def levels(self, shape, dtype, scale=2**-5):
        return Levels(self.input(shape, dtype), *self.parameters(dtype, scale))

    def dequantize(self, levels, **attributes):
        return self.node("DequantizeLinear", *levels, **attributes)

    def round_trip(self, real, dtype, scale):
        parameters = self.parameters(dtype, scale)
        return self.dequantize([self.node("QuantizeLinear", real, *parameters), *parameters])

    def model(self, output):
        outputs = [helper.make_empty_tensor_value_info(output)]
        graph = helper.make_graph(self.nodes, "narrow", self.inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def feeds(self, symbols):
        return {name: make(symbols) for name, make in self.makers.items()}

    def peek(self, tensor):
        """What `tensor` holds for some random inputs."""
        return open_session(self.model(tensor)).run(None, self.feeds(SYMBOLS[0]))[0]

    def fitting_scale(self, real):
        """A power of two, so that no engine has to round anything but the levels."""
        spread = max(float(np.sqrt(np.mean(self.peek(real) ** 2))), 2**-10)
        return 2.0 ** round(np.log2(spread / 40))
