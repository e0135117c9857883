"""Usage: tidy.py BUILD_FOLDER FILE...

Runs clang-tidy on those of the files that the build compiles. It is slow, so a file that passed is
skipped until something that it depends on changes: its text, a header, its flags, the checks or the
tool. The record is kept in the user's cache, where it also serves other checkouts.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tilewright" / "lint"
TIDY = "clang-tidy-22"


def own_inputs(build: Path) -> dict[Path, list[Path]]:
    """Return, for each source file, the project's files that its last compilation read."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for entry in listing.split("\n\n"):
        names = (line.strip() for line in entry.splitlines()[1:])
        files = [
            Path(os.path.normpath(build / name)) for name in names if not name.startswith("/usr/")
        ]
        own = [
            file for file in files if file.is_relative_to(ROOT) and not file.is_relative_to(build)
        ]
        if own:
            inputs[own[0]] = own
    return inputs


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes() if file.exists() else b"").hexdigest()


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in reversed(entries)}
    inputs = own_inputs(build)
    version = subprocess.check_output([TIDY, "--version"], text=True).partition("Host CPU")[0]
    CACHE.mkdir(parents=True, exist_ok=True)

    def passes(file: Path) -> bool:
        settings = [
            folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)
        ]
        parts = [version, commands[file].replace(str(ROOT), "")]
        parts += map(digest, sorted({*settings, *inputs.get(file, [])}))
        stamp = CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()
        if stamp.exists():
            return True
        run = subprocess.run(
            [TIDY, "--quiet", "-p", build, file], capture_output=True, text=True, check=False
        )
        if run.returncode != 0:
            print(run.stdout + run.stderr, file=sys.stderr, flush=True)
        elif file in inputs:  # Without a list of its headers, a stamp could outlive a change.
            stamp.touch()
        return run.returncode == 0

    files = [ROOT / name for name in sys.argv[2:] if ROOT / name in commands]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
