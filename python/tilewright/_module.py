"""Compiled code that can be called."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tilewright import _core
from tilewright._arrays import (
    find_lender,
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
    """A model that is ready to run. Calls from several threads take turns.

    It can be pickled and copied. A copy has a context of its own, and so runs beside the original.
    """

    def __init__(self, file: str | os.PathLike[str], name: str, threads: int) -> None:
        self._library = _core.Library(file, name, threads)
        self._name, self._threads, self._seed = name, threads, 0
        self._has_run = False
        self._is_for_gpu = self._library.is_for_gpu()
        signature = json.loads(self._library.signature())
        self.inputs, self.outputs = (
            tuple(Port(port["name"], port["dtype"], tuple(port["shape"])) for port in ports)
            for ports in (signature["inputs"], signature["outputs"])
        )
        self._takes_numbers = any(not port.shape for port in self.inputs)
        labels = [f"input {port.name!r}" for port in self.inputs]
        # An output may be listed twice.
        labels += [f"output {n}, {port.name!r}," for n, port in enumerate(self.outputs)]
        self._library.labels, self._library.find_lender = labels, find_lender
        self._may_copy = False
        # The last shapes of the inputs, and those of the outputs that a formula gave for them.
        self._formulas: tuple[list[Shape], dict[int, Shape]] = ([], {})

    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """Run on arrays that support DLPack, and return the output, or a tuple of several.

        The arrays are dense and row-major, and are used where they lie. `out` gives an array, or
        a sequence of them, to write to. Other threads run Python meanwhile.
        """
        if named or len(inputs) != len(self.inputs) or self._takes_numbers:
            inputs = self._in_order(inputs, named)
        if out is None:
            results = self._library.call_to_new(inputs, self._find_allocators)
            if self._may_copy:
                self._wrap_copies(inputs, results)
        else:
            results = list(out) if isinstance(out, (list, tuple)) else [out]
            if len(results) != len(self.outputs) or type(None) in map(type, results):
                raise Error(f"`out` must have an array for each of {_names(self.outputs)}")
            self._library.call_in_place(inputs, results)
        self._has_run = True
        # On another stream, the caller could read an output or free an input too early.
        if self._is_for_gpu and any(
            is_on_gpu(each) and not follows_default_stream(each) for each in (*inputs, *results)
        ):
            self._library.synchronize()
        return results[0] if len(results) == 1 else tuple(results)

    def __reduce__(self) -> tuple[Callable[..., "Module"], tuple[bytes, str, int, int]]:
        if self._has_run and self._library.has_state():
            raise Error(
                "a copy of this module would lose the state that its calls have built up; "
                "copy it before the first call, or after reset()"
            )
        return _from_image, (self._library.image(), self._name, self._threads, self._seed)

    def reset(self) -> None:
        """Put the state back to zeros, with any axis that grows at length 0."""
        self._library.reset()
        self._has_run = False

    def seed(self, seed: int) -> None:
        """Start the random numbers again, from a seed of 0 to 2**64 - 1. At first it is 0."""
        self._library.seed(seed)
        self._seed = seed

    def _in_order(self, inputs: Sequence[Any], named: dict[str, Any]) -> tuple[Any, ...]:
        arrays = [*inputs, *(named.pop(port.name, None) for port in self.inputs[len(inputs) :])]
        if named or len(arrays) > len(self.inputs) or any(each is None for each in arrays):
            extra = f", not {', '.join(map(repr, named))} besides" if named else ""
            raise Error(f"the call must have one array for each of {_names(self.inputs)}{extra}")
        return tuple(map(_as_array, arrays, self.inputs))

    def _find_allocators(
        self, inputs: Sequence[Any], input_shapes: list[Shape]
    ) -> list[Callable[[], Any] | None]:
        """Where a shape is not known beforehand, the model writes to its own memory first."""
        maker, shapes = maker_for(inputs), self._foresee(input_shapes)
        last_shapes, known = self._formulas
        if last_shapes == input_shapes:
            shapes = [known.get(n, shape) for n, shape in enumerate(shapes)]
        self._may_copy |= None in shapes
        return [
            None if shape is None else maker.allocator(shape, port.dtype)
            for port, shape in zip(self.outputs, shapes, strict=True)
        ]

    def _wrap_copies(self, inputs: Sequence[Any], results: list[Any]) -> None:
        known = {}
        for n, (port, result) in enumerate(zip(self.outputs, results, strict=True)):
            if isinstance(result, tuple):
                shape, data = result
                results[n] = maker_for(inputs).around(data, shape, port.dtype)
                if None not in port.shape:
                    known[n] = shape
        if known and all(hasattr(array, "shape") for array in inputs):
            self._formulas = [tuple(array.shape) for array in inputs], known
            self._library.forget_allocators()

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


def _names(ports: Sequence[Port]) -> str:
    return "[" + ", ".join(repr(port.name) for port in ports) + "]"


def load(file: str | os.PathLike[str], *, threads: int = 0, name: str | None = None) -> Module:
    """Load a compiled NAME.so. Give its `name` if it was renamed. 0 threads means all cores."""
    return Module(file, name or Path(file).stem, threads)


@contextmanager
def file_in_memory() -> Iterator[tuple[IO[bytes], str]]:
    """Give a file and its path. It needs no folder from which code may run."""
    with open(_core.create_memory_file(), "wb") as file:
        yield file, f"/proc/self/fd/{file.fileno()}"


def _from_image(image: bytes, name: str, threads: int, seed: int) -> Module:
    with file_in_memory() as (file, path):
        file.write(image)
        file.flush()
        module = Module(path, name, threads)
    module.seed(seed)
    return module
