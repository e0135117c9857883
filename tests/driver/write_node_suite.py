"""Write ONNX's node tests, which its package generates, into the folder given."""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


def write_test(test, folder):
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(test.model, folder / "model.onnx")
    graph = test.model.graph
    if not all(port.type.HasField("tensor_type") for port in (*graph.input, *graph.output)):
        return
    inputs, outputs = test.data_sets[0]
    for role, ports, values in (("input", graph.input, inputs), ("output", graph.output, outputs)):
        for number, (port, value) in enumerate(zip(ports, values, strict=False)):
            is_stored = isinstance(value, onnx.TensorProto)
            tensor = value if is_stored else numpy_helper.from_array(np.asarray(value))
            tensor.name = port.name
            onnx.save_tensor(tensor, data / f"{role}_{number}.pb")


if __name__ == "__main__":
    suite = Path(sys.argv[1])
    shutil.rmtree(suite, ignore_errors=True)
    warnings.simplefilter("ignore")
    for each in collect_testcases(None):
        write_test(each, suite / each.name)
    (suite / "complete").touch()
