"""Reading a module of PyTorch, by way of its exporter to ONNX."""

import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from tilewright import _core
from tilewright._core import Error
from tilewright._torch_sizes import TracedSizes


def load_module(
    module: torch.nn.Module,
    example_inputs: torch.Tensor | Sequence[Any],
    example_keywords: Mapping[str, Any],
    dynamic_shapes: Any,
    samples: Mapping[str, int | Sequence[int]],
) -> _core.Pipeline:
    """The sizes of the example are the samples, where `samples` gives none."""
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, but got {type(module).__name__}")
    if find_spec("onnxscript") is None:
        raise ImportError("PyTorch's exporter needs onnxscript: pip install 'tilewright[torch]'")
    is_single = isinstance(example_inputs, torch.Tensor)
    arguments = (example_inputs,) if is_single else tuple(example_inputs)
    exported = _export(module, arguments, dict(example_keywords), dynamic_shapes)
    if changed := exported.exported_program.graph_signature.buffers_to_mutate.values():
        raise Error(
            f"{type(module).__name__} changes its buffer {next(iter(changed))!r} in each call, "
            "which a library would not; pass it as an argument, and return the new value"
        )
    sizes = TracedSizes(exported)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"{type(module).__name__}.onnx")
        exported.save(file, external_data=True)
        pipeline = _core.Pipeline.load(file, samples={**sizes.examples, **samples})
    sizes.add_checks(pipeline)
    return pipeline


def _export(
    module: torch.nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any], shapes: Any
) -> Any:
    """Export for inference, and leave the module as it was."""
    modes = {part: part.training for part in module.modules()}
    if not keywords:  # The exporter would take a last argument that is a dictionary for them.
        arguments = (*arguments, {})
    module.eval()
    try:
        return torch.onnx.export(
            module, arguments, kwargs=keywords, dynamic_shapes=shapes, dynamo=True, verbose=False
        )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n\n")[0]
        raise Error(f"PyTorch cannot export {type(module).__name__}: {reason}") from error
    finally:
        for part, is_training in modes.items():
            part.training = is_training
