"""Defining tensors."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from tilewright import _core
from tilewright._arrays import describe_tensor, is_torch
from tilewright._core import Error, Expr, Tensor

Extent: TypeAlias = int | Expr


def type_name(dtype: object) -> str:
    """Return the name of a type that is given as a string, or as NumPy or PyTorch has it."""
    if isinstance(dtype, type):
        return np.dtype(dtype).name
    return str(dtype).removeprefix("torch.")


def size(name: str, typical: int = 128) -> Expr:
    """Return a size that each call takes from an input's shape. It is scheduled for `typical`."""
    return _core.size(name, typical)


def axis(name: str, *ends: Extent) -> Expr:
    """Return an axis to reduce over. As for `range`, give an extent, or a start and a stop.

    With neither, it runs over the tensors that are read with it alone as an index.
    """
    match ends:
        case ():
            return _core.axis(name, 0, _core.inferred())
        case (extent,):
            return _core.axis(name, 0, extent)
        case (start, stop):
            return _core.axis(name, start, stop)
    raise TypeError("an axis takes an extent, or a start and a stop")


def placeholder(name: str, shape: Sequence[Extent], dtype: object = "float32") -> Tensor:
    """Return an input."""
    return _core.placeholder(name, type_name(dtype), shape)


def constant(name: str, value: npt.ArrayLike) -> Tensor:
    """Return a copy of `value` as a weight, which is packed at compile time."""
    if is_torch(type(value)):  # NumPy takes no parameter, nothing on a GPU, and no bfloat16.
        return _core.constant(name, *describe_tensor(value))
    array = np.asarray(value)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return _core.constant(name, native.dtype.name, native.shape, native.tobytes())


def compute(name: str, shape: Sequence[Extent | None], body: Callable[..., Expr | float]) -> Tensor:
    """Return the tensor whose element at (i, j, ...) is `body(i, j, ...)`.

    An extent of None follows from the reads. In a schedule, the axes go by the names of the
    function's parameters.
    """
    names = _axis_names(name, body, len(shape))
    axes = [
        axis(each) if extent is None else axis(each, extent)
        for each, extent in zip(names, shape, strict=True)
    ]
    return _core.compute(name, axes, body(*axes))


def recurrence(
    name: str, shape: Sequence[Extent], body: Callable[..., Expr | float], dtype: object = "float32"
) -> Tensor:
    """Return the tensor h whose element at (t, i, ...) is `body(h, t, i, ...)`.

    It reads h at constant distances along one axis, all before or all after its own position.
    """
    unknown = placeholder(name, shape, dtype)
    return solve_recurrence([(unknown, compute(name, shape, functools.partial(body, unknown)))])[0]


def solve_recurrence(equations: Sequence[tuple[Tensor, Tensor]]) -> list[Tensor]:
    """Return the tensors that the placeholders stand for, given as (placeholder, its value)."""
    return _core.solve_recurrence(equations)


def update(
    name: str,
    initial: Tensor,
    at: Sequence[Extent],
    value: Expr | float,
    axis: Expr | Sequence[Expr] = (),
    *,
    combine: Literal["add", "mul", "min", "max", "replace"] = "add",
    where: Expr | bool = True,
) -> Tensor:
    """Return `initial` with `value` combined into the element `at`, at each point of the axes."""
    axes = [axis] if isinstance(axis, Expr) else axis
    return _core.update(name, initial, axes, at, value, combine, where)


def _axis_names(tensor: str, body: Callable[..., object], rank: int) -> list[str]:
    signature = inspect.signature(body)
    try:
        bound = signature.bind(*range(rank))
    except TypeError:
        raise Error(
            f"{tensor!r} has {rank} axes, but its function takes {signature}; "
            "give it one parameter for each axis"
        ) from None
    names = []
    for parameter, value in bound.arguments.items():
        is_starred = isinstance(value, tuple)
        names += [f"{parameter}{n}" for n in value] if is_starred else [parameter]
    return names


def gradients(
    outputs: Sequence[Tensor], seeds: Sequence[Tensor], with_respect_to: Sequence[Tensor]
) -> list[Tensor]:
    """Return the gradient of the sum of all `outputs[n] * seeds[n]`, for each tensor asked for."""
    return _core.gradients(outputs, seeds, with_respect_to)
