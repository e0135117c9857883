"""Usage: write_narrow_cases.py FOLDER COUNT

Writes seeded quantised models, with ONNX Runtime's results, as stored cases. Even seeds give
networks, and odd ones single operators.
"""

import json
import shutil
import sys
from pathlib import Path

import onnx
from builder import open_session
from narrow_net import SYMBOLS, Net
from narrow_networks import network
from narrow_operators import OPERATORS
from onnx import numpy_helper


def write_case(seed, folder):
    net = Net(seed)
    output, error = (OPERATORS[seed // 2 % len(OPERATORS)] if seed % 2 else network)(net)
    model = net.model(output)
    session = open_session(model)
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "case.json").write_text(json.dumps({"rtol": 0, "atol": error}))
    for run, symbols in enumerate(SYMBOLS):
        data = folder / f"test_data_set_{run}"
        data.mkdir()
        feeds = net.feeds(symbols)
        results = {output: session.run(None, feeds)[0]}
        for kind, arrays in (("input", feeds), ("output", results)):
            for i, (name, array) in enumerate(arrays.items()):
                onnx.save_tensor(numpy_helper.from_array(array, name), data / f"{kind}_{i}.pb")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    shutil.rmtree(root, ignore_errors=True)
    for seed in range(int(sys.argv[2])):
        write_case(seed, root / str(seed))
    (root / "complete").touch()
