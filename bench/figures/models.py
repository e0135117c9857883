"""Whole models, beside ONNX Runtime and OpenVINO."""

from importlib.metadata import version
from pathlib import Path

import tilewright
from bench.figures.engines import Race, race, start_onnx_runtime, start_openvino, start_tilewright
from bench.figures.skeletons import Model, fill
from bench.figures.table import THREADS, Setting, Table, ratio_text

MAIN_MODELS = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "mobilenet_v2": "MobileNetV2",
    "efficientnet_b0": "EfficientNet-B0",
    "squeezenet1_1": "SqueezeNet 1.1",
    "bert_minilm_l6": "MiniLM-L6",
    "wavenet": "WaveNet",
}
FAMILIES = {
    "densenet121": "DenseNet-121",
    "shufflenet_v2": "ShuffleNet v2",
    "regnet_y_400mf": "RegNetY-400MF",
    "mobilenet_v3": "MobileNetV3-L",
    "googlenet": "GoogLeNet",
    "inception_v3": "Inception v3",
    "convnext_tiny": "ConvNeXt-T",
    "vit_s16": "ViT-S/16",
    "unet": "U-Net",
    "gpt2": "GPT-2",
}
PEERS = "ONNX Runtime", "OpenVINO"


def compile_model(
    model: Model, name: str, threads: int, tuning_seconds: int = 0, bf16: bool = False
) -> Path:
    pipeline = tilewright.Pipeline.load(model.file, dims=model.dims)
    database = model.file.with_suffix(".jsonl") if tuning_seconds else None
    if database:
        pipeline.tune(tuning_seconds, db=database, threads=threads, bf16=bf16)
    pipeline.compile(model.file.with_name(name), db=database, threads=threads, bf16=bf16)
    return model.file.with_name(f"{name}.so")


def race_peers(model: Model, threads: int, **libraries: Path) -> Race:
    engines = {name: (start_tilewright, file) for name, file in libraries.items()}
    peers = {PEERS[0]: (start_onnx_runtime, model.file), PEERS[1]: (start_openvino, model.file)}
    return race(engines | peers, threads, model.inputs)


def race_models(names: dict[str, str], seconds: int, scratch: Path, has_untuned: bool) -> Table:
    table = Table(
        ["Model", "Tilewright, ms", *(f"{peer}, ms" for peer in PEERS), f"Tuned for {seconds} s"],
        peer=f"the faster of ONNX Runtime and OpenVINO, tuned for {seconds} s",
    )
    errors = []
    for name, title in names.items():
        model = fill(name, scratch)
        libraries = {"tuned": compile_model(model, "tuned", THREADS, seconds)}
        if has_untuned:
            libraries["untuned"] = compile_model(model, "untuned", THREADS)
        result = race_peers(model, THREADS, **libraries)
        errors += [result.error(library, PEERS[0]) for library in libraries]
        ratios = [result.speed(library, *PEERS) for library in libraries]
        if has_untuned:
            alone = race_peers(model, 1, untuned=compile_model(model, "untuned", 1))
            ratios += [alone.speed("untuned", *PEERS), result.speed("tuned", "untuned")]
        times = (f"{result.milliseconds(engine):.1f}" for engine in ("tuned", *PEERS))
        table.rows.append([title, *times, *map(ratio_text, ratios)])
        table.ratios[title] = ratios[0]
        print(*table.rows[-1], sep="  ", flush=True)
        model.file.unlink()
    if has_untuned:
        table.headings += ["Untuned", "Untuned, one thread", "Tuned over untuned"]
    table.notes = [
        f"ONNX Runtime {version('onnxruntime')} and OpenVINO {version('openvino')}.",
        f"The largest error is {max(errors):.0e}.",
    ]
    return table


def main_models(setting: Setting) -> Table:
    return race_models(MAIN_MODELS, setting.seconds(120), setting.scratch, has_untuned=True)


def families(setting: Setting) -> Table:
    return race_models(FAMILIES, setting.seconds(20), setting.scratch, has_untuned=False)
