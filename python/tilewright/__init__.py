"""A tensor-expression compiler with an autotuner.

import tilewright as tw

a, b = tw.placeholder("a", (64, 32)), tw.placeholder("b", (32, 48))
k = tw.axis("k", 32)
c = tw.compute("c", (64, 48), lambda i, j: tw.sum(a[i, k] * b[k, j], k))
product = tw.Pipeline([a, b], [c]).jit()(left, right)
"""

from tilewright import _core, ops
from tilewright._core import Error, Expr, InternalError, Schedule, Tensor
from tilewright._functions import (
    argmax,
    argmin,
    atan,
    cast,
    ceil,
    cos,
    erf,
    exp,
    expm1,
    floor,
    fma,
    fmod,
    log,
    log1p,
    max,
    min,
    prod,
    round,
    select,
    sigmoid,
    sin,
    sqrt,
    sum,
    tanh,
    trunc,
)
from tilewright._module import Module, Port, load
from tilewright._pipeline import Benchmark, LoadOptions, Options, Pipeline
from tilewright._tensors import axis, compute, constant, gradients, placeholder, size
from tilewright._tuning import TuneProgress, TuneResult

__version__ = _core.version
__all__ = [
    "Benchmark",
    "Error",
    "Expr",
    "InternalError",
    "LoadOptions",
    "Module",
    "Options",
    "Pipeline",
    "Port",
    "Schedule",
    "Tensor",
    "TuneProgress",
    "TuneResult",
    "argmax",
    "argmin",
    "atan",
    "axis",
    "cast",
    "ceil",
    "compute",
    "constant",
    "cos",
    "erf",
    "exp",
    "expm1",
    "floor",
    "fma",
    "fmod",
    "gradients",
    "load",
    "log",
    "log1p",
    "max",
    "min",
    "ops",
    "placeholder",
    "prod",
    "round",
    "select",
    "sigmoid",
    "sin",
    "size",
    "sqrt",
    "sum",
    "tanh",
    "trunc",
]
