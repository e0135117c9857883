"""A pipeline as a custom operator of PyTorch."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from tilewright import _core
from tilewright._core import Error
from tilewright._jit import jit
from tilewright._module import Module

# PyTorch never forgets an operator, so equal pipelines share one.
_registered: dict[str, "_Operator"] = {}
_registering = threading.Lock()


def to_operator(
    pipeline: _core.Pipeline, options: _core.Options
) -> tuple[Callable[..., Any], list[str]]:
    """Return the operator, and the warnings from compiling it."""
    if not pipeline.is_pure():
        raise Error(
            "the model keeps a state or draws random numbers, but PyTorch may repeat, merge or "
            "drop the calls of an operator; pass those values as inputs, or call it through jit()"
        )
    operator = _register(pipeline.copy(), options)
    return operator.overload, operator.compiled[1]


def _register(pipeline: _core.Pipeline, options: _core.Options) -> "_Operator":
    # torch.compile caches its graphs on disk by the operators' names, so a name means one thing.
    name = f"pipeline_{pipeline.fingerprint(options)[:24]}"
    with _registering:
        if name not in _registered:
            _registered[name] = _Operator(name, pipeline, options)
        return _registered[name]


class _Operator:
    def __init__(self, name: str, pipeline: _core.Pipeline, options: _core.Options) -> None:
        self._pipeline, self._options = pipeline, options
        self._output_types = [dtype for _, dtype in pipeline.outputs()]
        self._backwards: dict[tuple[int, ...], _Operator] = {}

        qualified = f"tilewright::{name}"
        arguments = ", ".join(f"Tensor input_{n}" for n in range(len(pipeline.inputs())))
        results = ", ".join(["Tensor"] * len(self._output_types))
        schema = f"({arguments}) -> ({results})"
        torch.library.define(qualified, schema, tags=[torch.Tag.pt2_compliant_tag])
        torch.library.impl(qualified, "default", self._run)
        torch.library.register_fake(qualified, self._trace)
        torch.library.register_autograd(qualified, self._backward, setup_context=_save_inputs)
        self.overload: Callable[..., Any] = getattr(torch.ops.tilewright, name).default

    @cached_property
    def compiled(self) -> tuple[Module, list[str]]:
        return jit(self._pipeline, self._options)

    def _run(self, *inputs: torch.Tensor) -> Any:
        return self.compiled[0](*[tensor.detach().contiguous() for tensor in inputs])

    def _trace(self, *inputs: torch.Tensor) -> Any:
        functions = {"min": torch.sym_min, "max": torch.sym_max, "new": _size_from_data}
        shapes = self._pipeline.output_shapes([tensor.shape for tensor in inputs], functions)
        outputs = tuple(
            inputs[0].new_empty(shape, dtype=getattr(torch, dtype))
            for shape, dtype in zip(shapes, self._output_types, strict=True)
        )
        return outputs[0] if len(outputs) == 1 else outputs

    def _backward(self, context: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
        """The backward pass is an operator too, so it can be traced and differentiated again."""
        inputs = context.saved_tensors
        wanted = tuple(n for n, is_needed in enumerate(context.needs_input_grad) if is_needed)
        if wanted not in self._backwards:
            self._backwards[wanted] = _register(self._pipeline.backward(wanted), self._options)
        pairs = zip(gradients, self._output_types, strict=True)
        seeds = [gradient for gradient, dtype in pairs if "float" in dtype]
        results = self._backwards[wanted].overload(*inputs, *seeds)
        found = dict(zip(wanted, results if len(wanted) > 1 else [results], strict=True))
        return tuple(found.get(n) for n in range(len(inputs)))


def _save_inputs(ctx: Any, inputs: Sequence[torch.Tensor], output: object) -> None:
    ctx.save_for_backward(*inputs)


def _size_from_data() -> torch.SymInt:
    return torch.library.get_ctx().new_dynamic_size()
