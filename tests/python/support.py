import os
import subprocess
from pathlib import Path

import numpy as np

import tilewright as tw

SOURCE = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TILEWRIGHT_BUILD", SOURCE / "build"))
EXAMPLE = SOURCE / "examples/conv_sigmoid"


def shell(script, folder, **variables):
    """Run bash, and return what it printed. Any failing command fails the test."""
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        ["bash", "-euc", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def on_path(folder):
    return f"{folder}:{os.environ['PATH']}"


def has_warnings_as_errors():
    """A second build must have the same flags, or ccache cannot serve it."""
    return "TILEWRIGHT_WERROR:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def random(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def matmul(rows=64, depth=32, columns=48):
    a, b = tw.placeholder("a", (rows, depth)), tw.placeholder("b", (depth, columns))
    k = tw.axis("k", depth)
    c = tw.compute("c", (rows, columns), lambda i, j: tw.sum(a[i, k] * b[k, j], k))
    return tw.Pipeline([a, b], [c])


def assert_close(got, wanted):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
