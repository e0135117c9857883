"""The operator library, under the names and with the attributes that kernel files use.

y = ops.relu(ops.conv2d(x, w, b, pads=[1, 1, 1, 1]))
values, indices = ops.top_k(scores, k=5, results=2)
"""

import difflib
from typing import overload

from tilewright import _core
from tilewright._core import Tensor

__all__ = _core.operator_names()


class Operator:
    """An operand is a tensor, a number, a flat list, or None to leave it out."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    @overload
    def __call__(self, *operands: object, results: None = None, **named: object) -> Tensor: ...
    @overload
    def __call__(self, *operands: object, results: int, **named: object) -> list[Tensor]: ...
    def __call__(
        self, *operands: object, results: int | None = None, **named: object
    ) -> Tensor | list[Tensor]:
        given = {name: value for name, value in named.items() if value is not None}
        count = 1 if results is None else results
        if not 0 < count <= 1 << 16:
            raise _core.Error(f"{self.__name__!r} cannot have {count} results")
        tensors = _core.call_operator(self.__name__, operands, given, count)
        return tensors[0] if results is None else tensors


def __getattr__(name: str) -> Operator:
    if name in __all__:
        return Operator(name)
    hints = [f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, __all__, 1)]
    raise AttributeError(f"{name!r} is no operator{''.join(hints)}")


def __dir__() -> list[str]:
    return __all__
