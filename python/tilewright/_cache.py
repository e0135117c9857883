"""The libraries that `jit` has compiled, on disk.

An entry is one zip file, which appears by a rename and carries checksums. So writers need no lock,
and a damaged entry is only a miss. The entries that were used longest ago go first.
"""

import contextlib
import json
import os
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from tilewright._core import Error

_DEFAULT_MEGABYTES = 2000
# Nothing else is ever removed. The longer form is an entry that is still being written.
_ENTRY = re.compile(r"[0-9a-f]{64}\.zip(\.\w+)?")


class Cache:
    """Its methods raise OSError if the folder cannot be used."""

    def __init__(self) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.folder = Path(os.environ.get("TILEWRIGHT_CACHE") or Path(home, "tilewright", "jit"))
        limit = os.environ.get("TILEWRIGHT_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not limit.isdecimal():
            raise Error(f"TILEWRIGHT_CACHE_MB is {limit!r}; give a whole number, or 0 for no cache")
        self._most_bytes = int(limit) * 10**6

    def read(self, key: str, library: IO[bytes]) -> list[str] | None:
        """Copy the entry's library and return its warnings, or None if there is no whole entry."""
        if self._most_bytes == 0:
            return None
        entry = self._open_folder() / f"{key}.zip"
        try:
            with zipfile.ZipFile(entry) as archive, archive.open("library") as stored:
                shutil.copyfileobj(stored, library)
                warnings: list[str] = json.loads(archive.read("warnings"))
        except Exception:  # Damage makes zipfile raise many kinds.
            return None
        with contextlib.suppress(OSError):
            os.utime(entry)
        return warnings

    def write(self, key: str, library: Path, warnings: list[str]) -> None:
        if library.stat().st_size > self._most_bytes:
            return
        folder = self._open_folder()
        descriptor, unfinished = tempfile.mkstemp(dir=folder, prefix=f"{key}.zip.")
        try:
            with open(descriptor, "wb") as file, zipfile.ZipFile(file, "w") as archive:
                archive.write(library, "library")
                archive.writestr("warnings", json.dumps(warnings))
            with contextlib.suppress(FileNotFoundError):  # Another writer needed the room.
                os.replace(unfinished, folder / f"{key}.zip")
        finally:
            Path(unfinished).unlink(missing_ok=True)
        self._evict()

    def _open_folder(self) -> Path:
        """Entries hold the models' weights, and code that this process will run."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = self.folder.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise PermissionError("other users can write to it")
        return self.folder

    def _evict(self) -> None:
        entries = []
        for file in self.folder.iterdir():
            if _ENTRY.fullmatch(file.name):
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat()
                    entries.append((status.st_mtime_ns, status.st_size, file))
        total = 0
        for _, size, file in sorted(entries, reverse=True):
            total += size
            if total > self._most_bytes:
                file.unlink(missing_ok=True)
