"""A tensor-expression compiler with an autotuner.

import tilewright as tw

a, b = tw.placeholder("a", (64, 32)), tw.placeholder("b", (32, 48))
k = tw.axis("k", 32)
c = tw.compute("c", (64, 48), lambda i, j: tw.sum(a[i, k] * b[k, j], k))
product = tw.Pipeline([a, b], [c]).jit()(left, right)
"""

from math import pi

from tilewright import _core, ops
from tilewright._core import Error, Expr, InternalError, Schedule, Tensor
from tilewright._functions import (
    all,
    any,
    argmax,
    argmin,
    atan,
    atan2,
    cast,
    ceil,
    cos,
    erf,
    exp,
    exp2,
    expm1,
    floor,
    fma,
    fmod,
    log,
    log1p,
    log2,
    max,
    mean,
    min,
    popcount,
    prod,
    round,
    rsqrt,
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
from tilewright._tensors import (
    axis,
    compute,
    constant,
    gradients,
    placeholder,
    recurrence,
    size,
    solve_recurrence,
    update,
)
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
    "all",
    "any",
    "argmax",
    "argmin",
    "atan",
    "atan2",
    "axis",
    "cast",
    "ceil",
    "compute",
    "constant",
    "cos",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "fma",
    "fmod",
    "gradients",
    "load",
    "log",
    "log1p",
    "log2",
    "max",
    "mean",
    "min",
    "ops",
    "pi",
    "placeholder",
    "popcount",
    "prod",
    "recurrence",
    "round",
    "rsqrt",
    "select",
    "sigmoid",
    "sin",
    "size",
    "solve_recurrence",
    "sqrt",
    "sum",
    "tanh",
    "trunc",
    "update",
]
