"""What it costs that Winograd's method keeps its errors inside each window."""

from pathlib import Path

import numpy as np

import tilewright as tw
from bench.figures.engines import race, start_tilewright
from bench.figures.table import THREADS, Setting, Table

# Channels, and the side of the image.
LAYERS = (64, 56), (128, 28), (256, 14), (512, 7)


def compile_layer(channels: int, side: int, stem: Path, winograd: bool) -> Path:
    weights = np.random.default_rng(0).standard_normal((channels, channels, 3, 3), np.float32)
    x = tw.placeholder("x", (1, channels, side, side))
    y = tw.ops.relu(tw.ops.conv2d(x, tw.constant("w", weights), pads=[1, 1, 1, 1]))
    tw.Pipeline([x], [y]).compile(stem, threads=THREADS, winograd=winograd)
    return stem.with_suffix(".so")


def fallback_costs(setting: Setting) -> Table:
    table = Table(["Layer", "Ordinary data", "One outlier", "An outlier in every tile"])
    for channels, side in LAYERS:
        engines = {
            name: (start_tilewright, compile_layer(channels, side, setting.scratch / name, is_on))
            for name, is_on in (("default", True), ("direct", False))
        }
        row = [f"3x3, {channels} channels at {side} x {side}"]
        for outliers in (np.s_[0, 0, :0], np.s_[0, 0, 2, 2], np.s_[0, 0, ::4, ::4]):
            x = np.random.default_rng(1).standard_normal((1, channels, side, side), np.float32)
            x[outliers] = -9999
            row.append(f"{1 / race(engines, THREADS, {'x': x}).speed('default', 'direct'):.2f}")
        table.rows.append(row)
    return table
