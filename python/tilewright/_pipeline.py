"""Scheduling, tuning and compiling."""

import json
import os
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypedDict, Unpack

import numpy.typing as npt

from tilewright import _core
from tilewright._core import Schedule, Tensor
from tilewright._jit import jit
from tilewright._module import Module
from tilewright._tensors import constant
from tilewright._tuning import TuneProgress, TuneResult, run_session

if TYPE_CHECKING:
    import torch

AnyPath: TypeAlias = str | os.PathLike[str]

_RECORDS = "records.jsonl"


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

    # Holds the records of `tune`, if that was given no `db`.
    _records: tempfile.TemporaryDirectory[str] | None = None

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._native = _core.Pipeline(inputs, outputs)

    @classmethod
    def load(cls, file: AnyPath, **options: Unpack[LoadOptions]) -> Self:
        """Read an ONNX model, a TensorFlow frozen graph or a kernel file."""
        return cls._around(load_native(file, options))

    @classmethod
    def from_torch(
        cls,
        module: "torch.nn.Module",
        example_inputs: "torch.Tensor | Sequence[Any]",
        *,
        example_keywords: Mapping[str, Any] | None = None,
        dynamic_shapes: Any = None,
        samples: Mapping[str, int | Sequence[int]] | None = None,
    ) -> Self:
        """Read a module for inference, with its weights as they are now.

        `dynamic_shapes` names the sizes that stay open, as in `[{0: "batch"}]` for one input.
        """
        from tilewright._torch_export import load_module

        keywords = example_keywords or {}
        return cls._around(
            load_module(module, example_inputs, keywords, dynamic_shapes, samples or {})
        )

    @classmethod
    def _around(cls, native: _core.Pipeline) -> Self:
        pipeline = cls.__new__(cls)
        pipeline._native = native
        return pipeline

    def __copy__(self) -> Self:
        """Return a pipeline with the same schedules, which then goes its own way."""
        pipeline = self._around(self._native.copy())
        pipeline._records = self._records
        return pipeline

    def schedule(self, result: Tensor | str) -> Schedule:
        """Start or continue the schedule of the kernel that ends in `result`."""
        return self._native.schedule(result)

    def add_schedules(self, text: str) -> None:
        """Add whole `schedule NAME { ... }` blocks, such as those of `schedule_text`."""
        self._native.add_schedules(text)

    def jit(self, **options: Unpack[Options]) -> Module:
        """Compile into this process, or take the code from the cache on disk."""
        module, notes = jit(self._native, self._settings(options))
        warn(notes)
        return module

    def to_torch(self, **options: Unpack[Options]) -> Callable[..., Any]:
        """Compile into a custom operator of PyTorch, which autograd and torch.compile can use."""
        from tilewright._torch_operator import to_operator

        operator, notes = to_operator(self._native, self._settings(options))
        warn(notes)
        return operator

    def compile(self, stem: AnyPath, **options: Unpack[Options]) -> list[Path]:
        """Given DIR/NAME, write NAME.h, NAME.a and NAME.so, and return their paths."""
        files, notes = self._native.compile(stem, self._settings(options))
        warn(notes)
        return files

    def tune(
        self,
        seconds: float = 120,
        *,
        on_progress: Callable[[TuneProgress], object] | None = None,
        seed: int = 0,
        backward: bool = False,
        **options: Unpack[Options],
    ) -> TuneResult:
        """Search for faster schedules on this machine, and append them to `db`.

        Without `db` the pipeline keeps them, and its other methods then use them.
        With `backward`, half the time goes to the gradients that `to_torch` computes.
        Ctrl-C records what has been timed, and then raises KeyboardInterrupt.
        """
        if not options.get("db"):
            self._records = self._records or tempfile.TemporaryDirectory(prefix="tilewright-")
            options.pop("db", None)
            Path(self._records.name, _RECORDS).touch()
        settings = self._settings(options)
        if backward:
            seconds /= 2
            floats = [n for n, (_, dtype) in enumerate(self._native.inputs()) if "float" in dtype]
            gradients = self._native.backward(floats)
            warn(run_session(gradients, seconds, settings, seed, on_progress)[1])
        result, notes = run_session(self._native, seconds, settings, seed, on_progress)
        warn(notes)
        return result

    def bench(self, seconds: float = 2, **options: Unpack[Options]) -> Benchmark:
        """Time the model and each of its kernels."""
        text, data, html, notes = self._native.bench(seconds, self._settings(options))
        warn(notes)
        return Benchmark(text, json.loads(data), html)

    def loops(self, **options: Unpack[Options]) -> str:
        """Return the loop nests of the kernels."""
        return self._native.loops(self._settings(options))

    def schedule_text(self, **options: Unpack[Options]) -> str:
        """Return the schedules in use, as a kernel file has them."""
        return self._native.schedule_text(self._settings(options))

    def _settings(self, options: Options) -> _core.Options:
        own: Options = {"db": Path(self._records.name, _RECORDS)} if self._records else {}
        return _core.Options(**(own | options))


def load_native(file: AnyPath, options: LoadOptions) -> _core.Pipeline:
    """Read a model into the native class."""
    values = {name: constant(name, value) for name, value in options.get("constants", {}).items()}
    settings: dict[str, Any] = {**options, "constants": values}
    return _core.Pipeline.load(file, **settings)


def warn(notes: Sequence[str]) -> None:
    """Give each as a warning at the line that called the caller."""
    for note in notes:
        warnings.warn(note, stacklevel=3)
