"""The kernel language's functions and reductions. On tensors, functions apply by element."""

from collections.abc import Sequence
from typing import Any, TypeAlias, overload

from tilewright import _core
from tilewright._core import Expr, Tensor
from tilewright._tensors import type_name

Scalar: TypeAlias = Expr | float
Value: TypeAlias = Tensor | Scalar
Axes: TypeAlias = Expr | Sequence[Expr]


class Function:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    @overload
    def __call__(self, *operands: Scalar) -> Expr: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: Value) -> Tensor: ...
    def __call__(self, *operands: Value) -> Any:
        return _core.call_function(self.__name__, operands)


class Reduction:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, value: Scalar, axis: Axes) -> Expr:
        return _core.reduce(self.__name__, [axis] if isinstance(axis, Expr) else axis, value)


class Extreme:
    """A function of several values, or with `axis=` a reduction of one."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    @overload
    def __call__(self, value: Scalar, /, *, axis: Axes) -> Expr: ...
    @overload
    def __call__(self, *operands: Scalar) -> Expr: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: Value) -> Tensor: ...
    def __call__(self, *operands: Any, axis: Axes | None = None) -> Any:
        if axis is None and len(operands) > 1:
            return Function(self.__name__)(*operands)
        if axis is not None and len(operands) == 1:
            return Reduction(self.__name__)(operands[0], axis)
        raise TypeError(f"write {self.__name__}(a, b), or {self.__name__}(value, axis=k) to reduce")


@overload
def cast(value: Tensor, dtype: object, *, saturate: bool = False) -> Tensor: ...
@overload
def cast(value: Scalar, dtype: object, *, saturate: bool = False) -> Expr: ...
def cast(value: Value, dtype: object, *, saturate: bool = False) -> Tensor | Expr:
    """Convert a value. An integer that does not fit wraps, unless it is to `saturate`."""
    return _core.cast(value, type_name(dtype), saturate)


sum = Reduction("sum")
prod = Reduction("prod")
mean = Reduction("mean")
any = Reduction("any")
all = Reduction("all")
argmin = Reduction("argmin")
argmax = Reduction("argmax")
min = Extreme("min")
max = Extreme("max")

atan = Function("atan")
atan2 = Function("atan2")
ceil = Function("ceil")
cos = Function("cos")
erf = Function("erf")
exp = Function("exp")
exp2 = Function("exp2")
expm1 = Function("expm1")
floor = Function("floor")
fma = Function("fma")
fmod = Function("fmod")
log = Function("log")
log1p = Function("log1p")
log2 = Function("log2")
popcount = Function("popcount")
round = Function("round")
rsqrt = Function("rsqrt")
select = Function("select")
sigmoid = Function("sigmoid")
sin = Function("sin")
sqrt = Function("sqrt")
tanh = Function("tanh")
trunc = Function("trunc")
