"""Runnable models from the files of bench/models, which have no weights."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

Arrays = dict[str, npt.NDArray[Any]]

FOLDER = Path(__file__).parent.parent / "models"
SIZES = {"batch": 1, "sequence": 128}


@dataclass(frozen=True)
class Model:
    file: Path
    dims: dict[str, int]
    inputs: Arrays

    @property
    def sizes(self) -> list[str]:
        return [f"{name}={size}" for name, size in self.dims.items()]


def fill(name: str, folder: Path) -> Model:
    """Write the model, with seeded random weights, into `folder`."""
    model = onnx.load(FOLDER / f"{name}.onnx")
    random = np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.doc_string.startswith("fill "):
            mean, deviation = map(float, tensor.doc_string.split()[1:])
            # Uniform, so that a variance stays positive.
            unit = random.random(tuple(tensor.dims), np.float32) - 0.5
            tensor.raw_data = (mean + math.sqrt(12) * deviation * unit).astype("<f4").tobytes()
            tensor.doc_string = ""
    file = folder / f"{name}.onnx"
    onnx.save(model, file)
    ports = model.graph.input
    symbols = {size.dim_param for port in ports for size in port.type.tensor_type.shape.dim}
    dims = {symbol: SIZES.get(symbol, 1) for symbol in sorted(symbols - {""})}
    return Model(file, dims, {port.name: _make_input(port, dims, random) for port in ports})


def _make_input(
    port: onnx.ValueInfoProto, dims: dict[str, int], random: np.random.Generator
) -> npt.NDArray[Any]:
    declared = port.type.tensor_type
    shape = [size.dim_value or dims[size.dim_param] for size in declared.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
    match port.doc_string.split():
        case ["ids", count]:
            return random.integers(int(count), size=shape).astype(dtype)
        case ["mask"]:
            return np.ones(shape, dtype)
        case _:
            return random.normal(size=shape).astype(dtype)
