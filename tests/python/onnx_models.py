"""Writing small ONNX models, and comparing what they give with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, parser
from support import assert_close

import tilewright as tw


def save_text(folder, text, opset=18):
    """`text` is a graph in ONNX's own syntax, from its inputs on."""
    file = folder / "model.onnx"
    header = f'<ir_version: 9, opset_import: ["": {opset}, "com.microsoft": 1]> test '
    onnx.save(parser.parse_model(header + text), file)
    return file


def save_node(folder, op, operands, outputs=("y",), opset=17, **attributes):
    """An operand is an array, the shape of random floats, or None. Returns the file and inputs."""
    generator = np.random.default_rng(0)
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    feeds = {
        name: generator.standard_normal(x, np.float32) if isinstance(x, tuple) else np.asarray(x)
        for name, x in zip(names, operands, strict=True)
        if name
    }
    domain, _, kind = op.rpartition(".")
    graph = helper.make_graph(
        [helper.make_node(kind, names, outputs, domain=domain, **attributes)],
        kind,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for n, x in feeds.items()
        ],
        [onnx.ValueInfoProto(name=n) for n in outputs if n],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    file = folder / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), file)
    return file, feeds


def results_of(module, feeds):
    found = module(**feeds)
    return list(found) if isinstance(found, tuple) else [found]


def assert_same_as_onnx_runtime(file, *all_feeds, **options):
    """Compiles once, and returns the module."""
    session, module = onnxruntime.InferenceSession(file), tw.Pipeline.load(file).jit(**options)
    for feeds in all_feeds:
        arrays = {name: np.asarray(value) for name, value in feeds.items()}
        for ours, theirs in zip(results_of(module, arrays), session.run(None, arrays), strict=True):
            assert ours.dtype == theirs.dtype
            assert_close(ours, theirs)
    return module
