"""Compiled code that can be called."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright import _core
from tilewright._arrays import (
    exportable,
    follows_default_stream,
    is_on_gpu,
    maker_for,
    scalar_array,
)
from tilewright._core import Error

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Port:
    """An input or output. A size is a number, a symbol or a formula, or None if data decides it."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...]


class Module:
    """A model that is ready to run. Calls from several threads take turns."""

    def __init__(self, code: _core.Executable | _core.Library) -> None:
        self._code = code
        signature = json.loads(code.signature())
        self.inputs, self.outputs = (
            tuple(Port(port["name"], port["dtype"], tuple(port["shape"])) for port in ports)
            for ports in (signature["inputs"], signature["outputs"])
        )
        self._input_labels = [f"input {port.name!r}" for port in self.inputs]
        # An output may be listed twice.
        self._output_labels = [f"output {n}, {port.name!r}," for n, port in enumerate(self.outputs)]
        self._last_shapes: tuple[list[Shape], list[Shape | None]] | None = None

    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """Run on arrays that support DLPack, and return the output, or a tuple of several.

        The arrays are dense and row-major, and are used where they lie. `out` gives an array, or
        a sequence of them, to write to. Other threads run Python meanwhile.
        """
        arrays = self._in_order(inputs, named)
        if out is None:
            results = self._run_to_new_arrays(arrays)
        else:
            results = list(out) if isinstance(out, list | tuple) else [out]
            if len(results) != len(self.outputs) or any(each is None for each in results):
                raise Error(f"`out` must have an array for each of {_names(self.outputs)}")
            self._run(arrays, results)
        return results[0] if len(results) == 1 else tuple(results)

    def reset(self) -> None:
        """Put the state back to zeros, with any axis that grows at length 0."""
        self._code.reset()

    def seed(self, seed: int) -> None:
        """Start the random numbers again, from a seed of 0 to 2**64 - 1. At first it is 0."""
        self._code.seed(seed)

    def _in_order(self, inputs: Sequence[Any], named: dict[str, Any]) -> list[Any]:
        arrays = [*inputs, *(named.pop(port.name, None) for port in self.inputs[len(inputs) :])]
        if named or len(arrays) > len(self.inputs) or any(each is None for each in arrays):
            extra = f", not {', '.join(map(repr, named))} besides" if named else ""
            raise Error(f"the call must have one array for each of {_names(self.inputs)}{extra}")
        return [_as_array(each, port) for each, port in zip(arrays, self.inputs, strict=True)]

    def _run(self, inputs: list[Any], outputs: list[Any]) -> list[tuple[Shape, bytearray]]:
        """Return a copy of each output that is given as None."""
        copies = self._code.call(
            _labelled(self._input_labels, inputs), _labelled(self._output_labels, outputs)
        )
        # On another stream, the caller could read an output or free an input too early.
        if any(is_on_gpu(each) and not follows_default_stream(each) for each in inputs + outputs):
            self._code.synchronize()
        return copies

    def _run_to_new_arrays(self, inputs: list[Any]) -> list[Any]:
        """Where a shape is not known beforehand, the model writes to its own memory first."""
        maker = maker_for(inputs)
        input_shapes = [tuple(getattr(array, "shape", ())) for array in inputs]
        last = self._last_shapes
        shapes = last[1] if last and last[0] == input_shapes else self._foresee(input_shapes)
        results = [
            None if shape is None else maker.empty(shape, port.dtype)
            for port, shape in zip(self.outputs, shapes, strict=True)
        ]
        copies = iter(self._run(inputs, results))
        shapes = list(shapes)
        for n, port in enumerate(self.outputs):
            if results[n] is None:
                shape, data = next(copies)
                results[n] = maker.around(data, shape, port.dtype)
                shapes[n] = None if None in port.shape else shape
        if all(hasattr(array, "shape") for array in inputs):
            self._last_shapes = input_shapes, shapes
        return results

    def _foresee(self, input_shapes: list[Shape]) -> list[Shape | None]:
        """Return the shapes of the outputs that have only numbers and plain symbols."""
        symbols: dict[object, int] = {}
        for port, shape in zip(self.inputs, input_shapes, strict=True):
            if len(shape) == len(port.shape):
                symbols = dict(zip(port.shape, shape, strict=True)) | symbols  # The first counts.
        symbols.pop(None, None)
        shapes = (
            tuple(size if isinstance(size, int) else symbols.get(size, -1) for size in port.shape)
            for port in self.outputs
        )
        return [None if -1 in shape else shape for shape in shapes]


def _as_array(value: Any, port: Port) -> Any:
    """An input of rank 0 also takes a Python number that its type can hold."""
    if port.shape or type(value) not in (bool, int, float):
        return value
    return scalar_array(value, port.dtype, f"the input {port.name!r}")


def _labelled(labels: list[str], arrays: list[Any]) -> dict[str, Any]:
    return {label: exportable(array, label) for label, array in zip(labels, arrays, strict=True)}


def _names(ports: Sequence[Port]) -> str:
    return "[" + ", ".join(repr(port.name) for port in ports) + "]"


def load(file: str | os.PathLike[str], *, threads: int = 0, name: str | None = None) -> Module:
    """Load a compiled NAME.so. Give its `name` if it was renamed. 0 threads means all cores."""
    return Module(_core.Library(file, name or Path(file).stem, threads))
