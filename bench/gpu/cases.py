"""The stored cases of tests/data/cases, compiled for the GPU and compared with their outputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import torch

import tilewright as tw
from bench.gpu.session import Session

FOLDER = Path(__file__).parents[2] / "tests/data/cases"
TWO_UNITS = {torch.float16: 2**-9, torch.bfloat16: 2**-6}


def check_cases(share: int, shares: int, session: Session) -> None:
    """Check every `shares`-th case. One that must be refused says nothing about a GPU."""
    passed = 0
    for file in sorted(FOLDER.glob("*/*/case.json"))[share::shares]:
        if "refuse" not in json.loads(file.read_text()):
            with session.attempt(f"case {file.parent.relative_to(FOLDER)}"):
                _check_case(file.parent, session.device)
                passed += 1
    session.report(f"stored cases, part {share + 1} of {shares}", passed=passed)


def _check_case(folder: Path, device: str) -> None:
    spec = json.loads((folder / "case.json").read_text())
    flags = dict(zip(spec.get("args", [])[::2], spec.get("args", [])[1::2], strict=True))
    [model] = (file for file in folder.glob("model.*") if file.suffix != ".bin")
    module = tw.Pipeline.load(
        model,
        outputs=spec.get("outputs", []),
        gradients=flags["--grad"].split(",") if flags else [],
    ).jit(target="cuda")
    for data in 2 * sorted(folder.glob("test_data_set_*")):  # The second time, graphs run.
        inputs = _read_tensors(data, "input")
        found = module(*(inputs[port.name].to(device) for port in module.inputs))
        names = [port.name for port in module.outputs]
        results = dict(zip(names, found if len(names) > 1 else [found], strict=True))
        for name, expected in _read_tensors(data, "output").items():
            is_real = expected.is_floating_point()
            torch.testing.assert_close(
                torch.as_tensor(results[name]).cpu(),
                expected,
                rtol=max(spec.get("rtol", 1e-4), TWO_UNITS.get(expected.dtype, 0)) * is_real,
                atol=spec.get("atol", 1e-5) * is_real,
                equal_nan=True,
            )


def _read_tensors(folder: Path, kind: str) -> dict[str, torch.Tensor]:
    tensors = {}
    for file in folder.glob(f"{kind}_*.pb"):
        stored = onnx.load_tensor(file)
        array = onnx.numpy_helper.to_array(stored).copy()
        tensors[stored.name] = (
            torch.from_numpy(array.astype(np.float32)).bfloat16()
            if stored.data_type == onnx.TensorProto.BFLOAT16
            else torch.from_numpy(array)
        )
    return tensors
