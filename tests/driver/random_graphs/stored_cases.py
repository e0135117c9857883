"""The folders of cases that the generators write, and the C++ tests read."""

import json
import shutil
import sys
from pathlib import Path

import onnx
from onnx import numpy_helper


def save_case(folder, model, settings, runs):
    """`runs` has each number's input arrays and output arrays, in the model's order."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "case.json").write_text(json.dumps(settings))
    ports = {"input": model.graph.input, "output": model.graph.output}
    for number, run in runs.items():
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for kind, arrays in zip(ports, run, strict=True):
            for i, (port, array) in enumerate(zip(ports[kind], arrays, strict=True)):
                onnx.save_tensor(numpy_helper.from_array(array, port.name), data / f"{kind}_{i}.pb")


def write_all(write_case):
    """Fill the command line's FOLDER with COUNT cases, one for each seed."""
    root = Path(sys.argv[1])
    shutil.rmtree(root, ignore_errors=True)
    for seed in range(int(sys.argv[2])):
        write_case(seed, root / str(seed))
    (root / "complete").touch()
