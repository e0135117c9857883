"""The caller's arrays: lending them to a call, and making new ones of the same kind."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from tilewright._core import Error

# DLPack's numbers for CUDA's device memory, and for the stream that a context starts on.
_CUDA = 2
_LEGACY_DEFAULT_STREAM = 1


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


def is_on_gpu(array: Any) -> bool:
    if _is_torch(array):
        return bool(array.is_cuda)  # Far quicker than asking through DLPack.
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _CUDA


def follows_default_stream(array: Any) -> bool:
    """Tell whether a GPU array is known to be used next on the default stream."""
    if not _is_torch(array):
        return False
    cuda = sys.modules["torch"].cuda
    return bool(cuda.current_stream(array.device) == cuda.default_stream(array.device))


def exportable(array: Any, label: str) -> Any:
    """Return the same memory in a form that a call takes."""
    if _is_torch(array):
        if array.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise Error(
                f"{label} requires a gradient, but autograd cannot see through a call; pass "
                "tensor.detach() or call under torch.no_grad(), or compile the backward pass with "
                "tw.gradients and join the two in a torch.autograd.Function"
            )
        array = array.detach().resolve_neg()
    if is_on_gpu(array):
        # The producer then makes that stream wait for its own work on the array.
        return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    return np.asarray(array) if isinstance(array, np.generic) else array


def scalar_array(number: float, dtype: str, label: str) -> Any:
    """Return a Python number as an array of rank 0."""
    if dtype == "bfloat16":
        raise Error(f"{label} is a bfloat16, which NumPy lacks; give a PyTorch tensor")
    kind = np.dtype(dtype).kind
    if kind in "iu":
        fits = isinstance(number, int) and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
    elif kind == "f":
        fits = not float(np.finfo(dtype).max) < abs(number) < math.inf
    else:
        fits = isinstance(number, bool)
    if fits:
        return np.asarray(number, dtype)
    raise Error(f"{label} is a {dtype}, which cannot hold {number!r}; convert the number")
