"""Export the other families into this folder. It needs torch, torchvision and onnx."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models


def convolutions(channels: int, filters: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, filters, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(filters, filters, 3, padding=1),
        nn.ReLU(),
    )


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256, 512]
        self.down = nn.ModuleList(map(convolutions, [3, *widths[:-1]], widths))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in widths[-2::-1])
        self.up = nn.ModuleList(convolutions(2 * n, n) for n in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([skips.pop(), widen(x)], 1))
        return self.head(x)


class Decoder(nn.Module):
    """One of GPT-2's twelve blocks."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(768), nn.Linear(768, 3 * 768))
        self.mix = nn.Linear(768, 768)
        self.feed = nn.Sequential(
            nn.LayerNorm(768), nn.Linear(768, 3072), nn.GELU("tanh"), nn.Linear(3072, 768)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.project(x).split(768, 2)
        q, k, v = (part.view(1, 128, 12, 64).transpose(1, 2) for part in parts)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(heads.transpose(1, 2).reshape(1, 128, 768))
        return x + self.feed(x)


class Gpt2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(50257, 768)
        self.places = nn.Parameter(torch.randn(128, 768))
        self.blocks = nn.Sequential(*(Decoder() for _ in range(12)), nn.LayerNorm(768))

    def forward(self, ids: Tensor) -> Tensor:
        return self.blocks(self.words(ids) + self.places)


def image(side: int) -> Tensor:
    return torch.randn(1, 3, side, side)


FAMILIES: dict[str, tuple[Callable[[], nn.Module], Tensor]] = {
    "densenet121": (models.densenet121, image(224)),
    "shufflenet_v2": (models.shufflenet_v2_x1_0, image(224)),
    "regnet_y_400mf": (models.regnet_y_400mf, image(224)),
    "mobilenet_v3": (models.mobilenet_v3_large, image(224)),
    "googlenet": (lambda: models.googlenet(aux_logits=False, init_weights=False), image(224)),
    "inception_v3": (lambda: models.inception_v3(aux_logits=False, init_weights=False), image(299)),
    "convnext_tiny": (models.convnext_tiny, image(224)),
    "vit_s16": (lambda: models.VisionTransformer(224, 16, 12, 6, 384, 1536), image(224)),
    "unet": (UNet, image(256)),
    "gpt2": (Gpt2, torch.zeros(1, 128, dtype=torch.int64)),
}


def randomize(net: nn.Module) -> None:
    """Keep the signal's size through the layers, and leave no two weights equal or zero."""
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, a=0.5)
    for tensor in net.state_dict().values():
        if tensor.is_floating_point() and tensor.std() == 0:
            tensor += 0.1 * torch.rand_like(tensor)


def strip_weights(model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 8 and np.isfinite(values).all():
            tensor.ClearField("raw_data")
            tensor.doc_string = f"fill {values.mean():.4g} {values.std():.4g}"


def main() -> None:
    torch.manual_seed(0)
    for name, (make, example) in FAMILIES.items():
        net, file = make().eval(), io.BytesIO()
        randomize(net)
        torch.onnx.export(net, (example,), file, input_names=["x"], opset_version=17, dynamo=False)
        model = onnx.load_from_string(file.getvalue())
        strip_weights(model)
        model.graph.input[0].doc_string = "signal" if example.is_floating_point() else "ids 50257"
        onnx.save(model, Path(__file__).with_name(f"{name}.onnx"))


if __name__ == "__main__":
    main()
