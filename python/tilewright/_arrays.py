"""The caller's arrays: lending them to a call, and making new ones of the same kind."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from tilewright._core import Error

# DLPack's numbers for CUDA's device memory, and for the stream that a context starts on.
_CUDA = 2
_LEGACY_DEFAULT_STREAM = 1


class Maker(Protocol):
    def allocator(self, shape: Sequence[int], dtype: str) -> Callable[[], Any]: ...
    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any: ...


class NumPy:
    def allocator(self, shape: Sequence[int], dtype: str) -> Callable[[], Any]:
        return partial(np.empty, shape, self._type(dtype))

    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any:
        return np.frombuffer(data, self._type(dtype)).reshape(shape)

    @staticmethod
    def _type(name: str) -> np.dtype[Any]:
        if name == "bfloat16":
            raise Error("NumPy has no bfloat16 for an output; call with PyTorch's tensors")
        return np.dtype(name)


class Torch:
    def __init__(self, device: object) -> None:
        self._torch = sys.modules["torch"]
        self._device = device

    def allocator(self, shape: Sequence[int], dtype: str) -> Callable[[], Any]:
        kind = getattr(self._torch, dtype)
        # The quickest way to a new tensor. The pattern has one element, and the result is dense.
        pattern = self._torch.empty((), dtype=kind, device=self._device).expand(shape)
        return partial(self._torch.empty_like, pattern, memory_format=self._torch.contiguous_format)

    def around(self, data: bytearray, shape: Sequence[int], dtype: str) -> Any:
        if not data:
            return self.allocator(shape, dtype)()
        flat = self._torch.frombuffer(data, dtype=getattr(self._torch, dtype))
        return flat.reshape(shape).to(self._device)


def is_torch(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor)


def describe_tensor(tensor: Any) -> tuple[str, tuple[int, ...], bytes]:
    """Return the type, the shape and the row-major bytes of a tensor of PyTorch."""
    torch = sys.modules["torch"]
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
    flat.view(tensor.shape).copy_(tensor.detach())
    data = flat.view(torch.uint8).numpy().tobytes()
    return str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape), data


def maker_for(arrays: Iterable[object]) -> Maker:
    tensors: Iterable[Any] = (array for array in arrays if is_torch(type(array)))
    return next((Torch(tensor.device) for tensor in tensors), NumPy())


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _CUDA


def follows_default_stream(array: Any) -> bool:
    """Tell whether a GPU array is known to be used next on the default stream."""
    kind: type = type(array)
    if not is_torch(kind):
        return False
    cuda = sys.modules["torch"].cuda
    return bool(cuda.current_stream(array.device) == cuda.default_stream(array.device))


def find_lender(kind: type) -> Callable[[Any, str], Any] | None:
    """Return what gives such an array's memory in a form that a call takes, if it needs that."""
    if kind is np.ndarray:
        return None
    if not is_torch(kind):
        return _lend
    torch = sys.modules["torch"]

    def lend_tensor(tensor: Any, label: str) -> Any:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise Error(
                f"{label} requires a gradient, but autograd cannot see through a module; make the "
                "pipeline an operator with to_torch(), or pass tensor.detach()"
            )
        if tensor.is_cpu and tensor.layout is torch.strided and not tensor.is_neg():
            return torch.to_dlpack(tensor)  # Many times quicker than its __dlpack__.
        tensor = tensor.detach().resolve_neg()
        return _lend(tensor, label) if tensor.is_cuda else tensor

    return lend_tensor


def _lend(array: Any, label: str) -> Any:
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
