"""Compiling a pipeline into this process, through the cache."""

import shutil
import tempfile
from pathlib import Path

from tilewright import _core
from tilewright._cache import Cache
from tilewright._module import Module, file_in_memory

_NAME = "model"


def jit(pipeline: _core.Pipeline, options: _core.Options) -> tuple[Module, list[str]]:
    """Return the module and the warnings."""
    pipeline = pipeline.copy()  # Another thread may go on scheduling.
    key = pipeline.fingerprint(options)
    cache = Cache()
    with file_in_memory() as (library, path):
        try:
            warnings = cache.read(key, library)
        except OSError:
            warnings = None  # Writing will say why.
        if warnings is None:
            with tempfile.TemporaryDirectory() as folder:
                warnings = pipeline.compile_shared(Path(folder, _NAME), options)
                compiled = Path(folder, f"{_NAME}.so")
                warnings += _store(cache, key, compiled, warnings)
                library.seek(0)
                library.truncate()
                with compiled.open("rb") as file:
                    shutil.copyfileobj(file, library)
        library.flush()
        return Module(path, _NAME, options.threads), warnings


def _store(cache: Cache, key: str, library: Path, warnings: list[str]) -> list[str]:
    """Return a warning if that fails."""
    try:
        cache.write(key, library, warnings)
    except OSError as error:
        return [
            f"cannot cache compiled code in {str(cache.folder)!r}: {error.strerror or error}; "
            "set TILEWRIGHT_CACHE to a folder of your own, or TILEWRIGHT_CACHE_MB to 0"
        ]
    return []
