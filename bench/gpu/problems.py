"""Kernels, each with its inputs and with what PyTorch would run instead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn import functional

import tilewright as tw


@dataclass(frozen=True)
class Precision:
    name: str
    dtype: torch.dtype
    tolerance: float
    """Of the relative L2 error."""

    @property
    def target(self) -> str:
        return "cuda+tf32" if self.name == "tf32" else "cuda"

    def impose_on_pytorch(self) -> None:
        torch.backends.cuda.matmul.allow_tf32 = self.name == "tf32"
        torch.backends.cudnn.allow_tf32 = self.name == "tf32"
        torch.backends.cudnn.benchmark = True


F32 = Precision("f32", torch.float32, 1e-4)
TF32 = Precision("tf32", torch.float32, 3e-3)
F16 = Precision("f16", torch.float16, 2e-3)
BF16 = Precision("bf16", torch.bfloat16, 1.5e-2)
NETWORK_GROWTH = 50**0.5
"""The independent roundings of about 50 layers add up."""


@dataclass(frozen=True)
class Problem:
    name: str
    precision: Precision
    pipeline: tw.Pipeline
    inputs: Sequence[torch.Tensor]
    expected: torch.Tensor
    """In float64."""
    peers: dict[str, Callable[[], Any]]
    is_network: bool = False

    def new_output(self) -> torch.Tensor:
        """An element that is never written stays NaN."""
        like = self.expected
        return torch.full(like.shape, torch.nan, dtype=self.precision.dtype, device=like.device)

    def check(self, found: torch.Tensor) -> float:
        """Return the error, unless it is too large."""
        error = float((found.double() - self.expected).norm() / self.expected.norm())
        if not error <= self.precision.tolerance * (NETWORK_GROWTH if self.is_network else 1):
            raise AssertionError(f"{self.name} is wrong, with a relative error of {error:.2g}")
        return error


@dataclass(frozen=True)
class Window:
    """A convolution of square images, padded to keep their size at a stride of 1."""

    channels: int
    filters: int
    size: int
    kernel: int
    stride: int


@dataclass(frozen=True)
class Problems:
    """Makes problems of one precision on one device."""

    precision: Precision
    device: str

    def matmul(self, rows: int, depth: int, columns: int, is_transposed: bool) -> Problem:
        a = self._random(rows, depth)
        b = self._random(columns, depth) if is_transposed else self._random(depth, columns)
        right = b.T if is_transposed else b
        x, y = _placeholders(a, b)
        return self._problem(
            f"matmul {rows}x{depth}x{columns} {'a@b.T' if is_transposed else 'a@b'}",
            tw.Pipeline([x, y], [x @ (y.T if is_transposed else y)]),
            [a, b],
            a.double() @ right.double(),
            {"cuBLAS": partial(torch.mm, a, right)},
        )

    def convolution(self, window: Window, batch: int) -> Problem:
        """Tilewright takes and gives NHWC. cuDNN runs in both layouts."""
        channels, filters, size, kernel, stride = vars(window).values()
        images = self._random(batch, size, size, channels)
        weights = self._random(filters, channels, kernel, kernel) / (channels * kernel**2) ** 0.5
        [x] = _placeholders(images)
        y = tw.ops.conv2d(
            tw.ops.transpose(x, perm=[0, 3, 1, 2]),
            tw.constant("w", weights.cpu()),
            pads=[kernel // 2] * 4,
            strides=[stride] * 2,
        )
        convolve = partial(functional.conv2d, stride=stride, padding=kernel // 2)
        planes = images.permute(0, 3, 1, 2)
        last = weights.contiguous(memory_format=torch.channels_last)
        return self._problem(
            f"conv {kernel}x{kernel}/{stride} {channels}->{filters} at {size} x{batch}",
            tw.Pipeline([x], [tw.ops.transpose(y, perm=[0, 2, 3, 1])]),
            [images],
            convolve(planes.double(), weights.double()).permute(0, 2, 3, 1),
            {
                "cuDNN NHWC": partial(convolve, planes, last),
                "cuDNN NCHW": partial(convolve, planes.contiguous(), weights),
            },
        )

    def attention(self, heads: int, length: int, width: int, is_causal: bool) -> Problem:
        inputs = [self._random(1, heads, length, width) for _ in "qkv"]
        ports = _placeholders(*inputs)
        attend = partial(functional.scaled_dot_product_attention, is_causal=is_causal)
        return self._problem(
            f"attention {heads}x{length}x{width}{' causal' * is_causal}",
            tw.Pipeline(ports, [tw.ops.attention(*ports, is_causal=int(is_causal))]),
            inputs,
            attend(*(each.double() for each in inputs)),
            {"PyTorch": partial(attend, *inputs)},
        )

    def _random(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, device=self.device).to(self.precision.dtype)

    def _problem(self, name: str, *parts: Any) -> Problem:
        return Problem(f"{name} {self.precision.name}", self.precision, *parts)


def _placeholders(*tensors: torch.Tensor) -> list[tw.Tensor]:
    return [tw.placeholder(f"x{n}", x.shape, x.dtype) for n, x in enumerate(tensors)]
