"""Whole networks with random weights, written out here so that PyTorch alone is enough."""

import copy
from functools import partial

import torch
from torch import nn
from torch.nn import functional

import tilewright as tw
from bench.gpu.problems import Precision, Problem, Window
from bench.gpu.session import Session


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x) + self.shortcut(x)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in "qkv")
        self.output = nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = (
            each(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for each in self.projections
        )
        mixed = functional.scaled_dot_product_attention(*parts)
        return self.output(mixed.transpose(1, 2).flatten(2))


class Embeddings(nn.Module):
    def __init__(self, words: int, length: int, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.randn(length, width))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.words(ids) + self.positions


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(layer.weight)  # Or a deep network would give little but its last bias.
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def _classifier(layers: list[nn.Module], width: int) -> nn.Module:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000))


def resnet50(is_small: bool) -> tuple[nn.Module, torch.Tensor]:
    layers = [_conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    width = 64
    for narrow, count in [(16, 1)] if is_small else [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(count):
            stride = 2 if block == 0 and narrow > 64 else 1
            body = nn.Sequential(
                *(_conv(width, narrow, 1), nn.ReLU()),
                *(_conv(narrow, narrow, 3, stride), nn.ReLU()),
                _conv(narrow, 4 * narrow, 1),
            )
            shortcut = _conv(width, 4 * narrow, 1, stride) if block == 0 else None
            layers += [Residual(body, shortcut), nn.ReLU()]
            width = 4 * narrow
    return _classifier(layers, width), _image(is_small)


def mobilenet_v2(is_small: bool) -> tuple[nn.Module, torch.Tensor]:
    layers = [_conv(3, 32, 3, 2), nn.ReLU6(), _conv(32, 32, 3, 1, 32), nn.ReLU6(), _conv(32, 16, 1)]
    width = 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, count, stride in stages[:1] if is_small else stages:
        for block in range(count):
            wide = 6 * width
            body = nn.Sequential(
                *(_conv(width, wide, 1), nn.ReLU6()),
                *(_conv(wide, wide, 3, 1 if block else stride, wide), nn.ReLU6()),
                _conv(wide, outputs, 1),
            )
            layers.append(Residual(body) if block else body)
            width = outputs
    return _classifier([*layers, _conv(width, 4 * width, 1), nn.ReLU6()], 4 * width), _image(
        is_small
    )


def bert(is_small: bool) -> tuple[nn.Module, torch.Tensor]:
    """The encoder of BERT-base, without a mask."""
    words, length, width, depth = (99, 32, 64, 1) if is_small else (30522, 128, 768, 12)
    layers = [Embeddings(words, length, width), nn.LayerNorm(width)]
    for _ in range(depth):
        mix = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        for part in (SelfAttention(width, width // 64), mix):
            layers += [Residual(part), nn.LayerNorm(width)]
    return nn.Sequential(*layers), torch.randint(words, (1, length))


NETWORKS = {"ResNet-50": resnet50, "MobileNetV2": mobilenet_v2, "BERT": bert}


def _image(is_small: bool) -> torch.Tensor:
    return torch.randn(1, 3, *[16 if is_small else 224] * 2)


def network(session: Session, name: str, precision: Precision) -> Problem:
    module, example = NETWORKS[name](session.is_rehearsal)
    pipeline = tw.Pipeline.from_torch(module.eval(), example)
    exact = copy.deepcopy(module).double()
    expected = exact(example.double() if example.is_floating_point() else example)
    module, example = module.to(session.device), example.to(session.device)
    compiled = torch.compile(module, mode="reduce-overhead")  # That mode uses CUDA graphs.
    return Problem(
        f"{name} {precision.name}",
        precision,
        pipeline,
        [example],
        expected.to(session.device),
        {"eager": partial(module, example), "torch.compile": partial(compiled, example)},
        is_network=True,
    )


def resnet_windows(is_small: bool) -> list[Window]:
    """Return the different convolutions of ResNet-50."""
    module, image = resnet50(is_small)
    windows = []

    def note(layer: nn.Conv2d, inputs: tuple[torch.Tensor]) -> None:
        _, channels, size, _ = inputs[0].shape
        windows.append(
            Window(channels, layer.out_channels, size, layer.kernel_size[0], layer.stride[0])
        )

    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_pre_hook(note)
    module.eval()(image)
    return list(dict.fromkeys(windows))
