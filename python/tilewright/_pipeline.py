"""Scheduling, tuning and compiling."""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, Unpack

import numpy.typing as npt

from tilewright import _core
from tilewright._core import Schedule, Tensor
from tilewright._module import Module
from tilewright._tensors import constant
from tilewright._tuning import TuneProgress, TuneResult, run_session

AnyPath: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The flags --target, --threads, --db, -O0, --no-winograd and --bf16."""

    target: str
    threads: int
    db: AnyPath | None
    optimize: bool
    winograd: bool
    bf16: bool


class LoadOptions(TypedDict, total=False):
    """The flags --dim, --sample, --shape, --output, --grad, --set and --state."""

    dims: Mapping[str, int]
    samples: Mapping[str, int | Sequence[int]]
    shapes: Mapping[str, Sequence[int]]
    outputs: Sequence[str]
    gradients: Sequence[str]
    constants: Mapping[str, npt.ArrayLike]
    states: Mapping[str, str]


@dataclass(frozen=True)
class Benchmark:
    """What `tilewright bench` prints, and writes for --json and --report."""

    text: str
    data: dict[str, Any] = field(repr=False)
    html: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Pipeline:
    """Tensors to compute from inputs. Calls take both in the order given here."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._native = _core.Pipeline(inputs, outputs)

    @classmethod
    def load(cls, file: AnyPath, **options: Unpack[LoadOptions]) -> Self:
        """Read an ONNX model, a TensorFlow frozen graph or a kernel file."""
        return cls._around(load_native(file, options))

    @classmethod
    def _around(cls, native: _core.Pipeline) -> Self:
        pipeline = cls.__new__(cls)
        pipeline._native = native
        return pipeline

    def __copy__(self) -> Self:
        """Return a pipeline with the same schedules, which then goes its own way."""
        return self._around(self._native.copy())

    def schedule(self, result: Tensor | str) -> Schedule:
        """Start or continue the schedule of the kernel that ends in `result`."""
        return self._native.schedule(result)

    def add_schedules(self, text: str) -> None:
        """Add whole `schedule NAME { ... }` blocks, such as those of `schedule_text`."""
        self._native.add_schedules(text)

    def jit(self, **options: Unpack[Options]) -> Module:
        """Compile in memory."""
        code = self._native.jit(_core.Options(**options))
        warn(code.warnings())
        return Module(code)

    def compile(self, stem: AnyPath, **options: Unpack[Options]) -> list[Path]:
        """Given DIR/NAME, write NAME.h, NAME.a and NAME.so, and return their paths."""
        files, notes = self._native.compile(stem, _core.Options(**options))
        warn(notes)
        return files

    def tune(
        self,
        seconds: float = 120,
        *,
        on_progress: Callable[[TuneProgress], object] | None = None,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> TuneResult:
        """Search for faster schedules on this machine, and append them to `db`.

        Ctrl-C records what has been timed, and then raises KeyboardInterrupt.
        """
        if not options.get("db"):
            raise _core.Error("tuning needs a file for its records; name one with db=")
        settings = _core.Options(**options)
        result, notes = run_session(self._native, seconds, settings, seed, on_progress)
        warn(notes)
        return result

    def bench(self, seconds: float = 2, **options: Unpack[Options]) -> Benchmark:
        """Time the model and each of its kernels."""
        text, data, html, notes = self._native.bench(seconds, _core.Options(**options))
        warn(notes)
        return Benchmark(text, json.loads(data), html)

    def loops(self, **options: Unpack[Options]) -> str:
        """Return the loop nests of the kernels."""
        return self._native.loops(_core.Options(**options))

    def schedule_text(self, **options: Unpack[Options]) -> str:
        """Return the schedules in use, as a kernel file has them."""
        return self._native.schedule_text(_core.Options(**options))


def load_native(file: AnyPath, options: LoadOptions) -> _core.Pipeline:
    """Read a model into the native class."""
    values = {name: constant(name, value) for name, value in options.get("constants", {}).items()}
    settings: dict[str, Any] = {**options, "constants": values}
    return _core.Pipeline.load(file, **settings)


def warn(notes: Sequence[str]) -> None:
    """Give each as a warning at the line that called the caller."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
