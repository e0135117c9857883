"""Models that ONNX Runtime's tools have made narrow, beside ONNX Runtime and OpenVINO."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import onnx

from bench.figures.engines import (
    Race,
    Start,
    race,
    relative_error,
    start_onnx_runtime,
    start_openvino,
    start_tilewright,
)
from bench.figures.models import FAMILIES, MAIN_MODELS, PEERS, compile_model
from bench.figures.skeletons import Arrays, Model, fill
from bench.figures.table import THREADS, Setting, Table, ratio_text

FORMS = {
    "qdq": "int8, QDQ",
    "qoperator": "int8, QOperator",
    "dynamic": "int8, dynamic",
    "int4": "int4",
    "f16": "f16",
    "bf16": "`--bf16`",
}
CASES = (
    *(("resnet50", "qdq"), ("resnet18", "qoperator"), ("mobilenet_v2", "qdq")),
    *(("efficientnet_b0", "qdq"), ("squeezenet1_1", "qdq")),
    *(("regnet_y_400mf", "qdq"), ("unet", "qdq"), ("vit_s16", "dynamic")),
    *(("bert_minilm_l6", "dynamic"), ("bert_minilm_l6", "int4")),
    *(("resnet18", "f16"), ("bert_minilm_l6", "f16")),
    *(("resnet50", "bf16"), ("bert_minilm_l6", "bf16")),
)
# Against the model in f32, our error may be this many times ONNX Runtime's, or else this large.
ERROR_RATIO = 1.3
ERROR_FLOORS = {"f16": 2e-3, "bf16": 2e-2}


class Calibration:
    def __init__(self, inputs: Arrays) -> None:
        self._samples: Iterator[Arrays] = iter([inputs])

    def get_next(self) -> Arrays | None:
        return next(self._samples, None)


def narrowed(model: Model, form: str) -> Model:
    # Only here: they need packages that are installed for the benchmark alone.
    from onnxruntime import quantization
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.float16 import convert_float_to_float16

    logging.disable(logging.WARNING)
    file = model.file.with_name(f"{model.file.stem}_{form}.onnx")
    if form == "bf16":
        return model
    if form == "f16":
        onnx.save(convert_float_to_float16(onnx.load(model.file), keep_io_types=True), file)
    elif form == "int4":
        blocks = MatMulNBitsQuantizer(
            onnx.load(model.file), block_size=32, is_symmetric=True, accuracy_level=4
        )
        blocks.process()
        onnx.save(blocks.model.model, file)
    elif form == "dynamic":
        quantization.quantize_dynamic(model.file, file, op_types_to_quantize=["MatMul"])
    else:
        quantization.quant_pre_process(model.file, file, skip_symbolic_shape=True)
        quantization.quantize_static(
            file,
            file,
            Calibration(model.inputs),
            quant_format=quantization.QuantFormat["QDQ" if form == "qdq" else "QOperator"],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    return replace(model, file=file)


def check_errors(result: Race, original: Model, form: str) -> None:
    exact = start_onnx_runtime(original.file, 1, original.inputs)()
    errors = {engine: relative_error(found, exact) for engine, found in result.outputs.items()}
    allowed = ERROR_FLOORS.get(form, ERROR_RATIO * errors[PEERS[0]])
    if not max(errors["tuned"], errors["untuned"]) <= allowed:
        raise RuntimeError(f"{original.file.stem} in {form} has the errors {errors}")


def narrow_models(setting: Setting) -> Table:
    seconds = setting.seconds(10)
    table = Table(
        ["Model", "Form", "Tilewright, ms", *(f"{peer}, ms" for peer in PEERS)],
        peer=f"the faster of ONNX Runtime and OpenVINO, tuned for {seconds} s",
    )
    table.headings += [f"Tuned for {seconds} s", "Untuned", "Library over file"]
    for name, form in CASES:
        original = fill(name, setting.scratch)
        model, bf16 = narrowed(original, form), form == "bf16"
        libraries = {
            "tuned": compile_model(model, "tuned", THREADS, seconds, bf16=bf16),
            "untuned": compile_model(model, "untuned", THREADS, bf16=bf16),
        }
        engines: dict[str, tuple[Start, Path]] = {
            **{engine: (start_tilewright, file) for engine, file in libraries.items()},
            PEERS[0]: (start_onnx_runtime, model.file),
        }
        if form != "qoperator":  # OpenVINO cannot read it.
            precision = "bf16" if bf16 else "f32"
            engines[PEERS[1]] = partial(start_openvino, precision=precision), model.file
        result = race(engines, THREADS, model.inputs)
        check_errors(result, original, form)

        title, peers = (MAIN_MODELS | FAMILIES)[name], [peer for peer in PEERS if peer in engines]
        times = [f"{result.milliseconds(e):.1f}" if e in engines else "" for e in ("tuned", *PEERS)]
        ratios = [result.speed(library, *peers) for library in libraries]
        size = libraries["untuned"].stat().st_size / model.file.stat().st_size
        table.rows.append([title, FORMS[form], *times, *map(ratio_text, ratios), f"{size:.2f}"])
        table.ratios[f"{title}, {form}"] = ratios[0]
        print(*table.rows[-1], sep="  ", flush=True)
    table.notes = [f"ONNX Runtime {version('onnxruntime')} and OpenVINO {version('openvino')}."]
    return table
