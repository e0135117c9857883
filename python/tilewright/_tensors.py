"""Defining tensors."""

import inspect
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from tilewright import _core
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


def axis(name: str, extent: Extent) -> Expr:
    """Return an axis to reduce over."""
    return _core.axis(name, extent)


def placeholder(name: str, shape: Sequence[Extent], dtype: object = "float32") -> Tensor:
    """Return an input."""
    return _core.placeholder(name, type_name(dtype), shape)


def constant(name: str, value: npt.ArrayLike) -> Tensor:
    """Return a copy of `value` as a weight, which is packed at compile time."""
    array = np.asarray(value)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return _core.constant(name, native.dtype.name, native.shape, native.tobytes())


def compute(name: str, shape: Sequence[Extent], body: Callable[..., Expr | float]) -> Tensor:
    """Return the tensor whose element at (i, j, ...) is `body(i, j, ...)`.

    In a schedule, the axes go by the names of the function's parameters.
    """
    names = _axis_names(name, body, len(shape))
    axes = [axis(each, extent) for each, extent in zip(names, shape, strict=True)]
    return _core.compute(name, axes, body(*axes))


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
