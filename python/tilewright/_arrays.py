"""New arrays of the kind that the caller uses: PyTorch's if an input is one, and else NumPy's."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from tilewright._core import Error


class Maker(Protocol):
    def empty(self, shape: Sequence[int], dtype: str) -> Any: ...
    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any: ...


class NumPy:
    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        return np.empty(shape, self._type(dtype))

    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any:
        return np.frombuffer(data, self._type(dtype)).reshape(shape)

    @staticmethod
    def _type(name: str) -> str:
        if name == "bfloat16":
            raise Error("NumPy has no bfloat16 for an output; call with PyTorch's tensors")
        return name


class Torch:
    def __init__(self, device: object) -> None:
        self._torch = sys.modules["torch"]
        self._device = device

    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self._device)

    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any:
        if not data:
            return self.empty(shape, dtype)
        flat = self._torch.frombuffer(data, dtype=getattr(self._torch, dtype))
        return flat.reshape(shape).to(self._device)


def _is_torch(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def maker_for(arrays: Iterable[Any]) -> Maker:
    return next((Torch(array.device) for array in arrays if _is_torch(array)), NumPy())


def exportable(array: Any) -> Any:
    """Return the same memory in a form that DLPack takes, where the array is not in one."""
    if _is_torch(array):
        return array.detach().resolve_neg()
    return np.asarray(array) if isinstance(array, np.generic) else array
