"""Tilewright inside PyTorch, beside torch.compile, and what a call from Python costs."""

import json
import os
import subprocess

from bench.figures.downloads import environment
from bench.figures.table import THREADS, Setting, Table, ratio_text

PEERS = ["onnxscript", "timm", "torch"]


def inside_pytorch(setting: Setting) -> Table:
    seconds = setting.seconds(30)
    python = environment("pytorch", PEERS) / "python"
    command = [str(python), "-m", "bench.figures.race_pytorch", str(seconds)]
    variables = os.environ | {"OMP_NUM_THREADS": str(THREADS), "HF_HUB_DISABLE_TELEMETRY": "1"}
    found = json.loads(subprocess.check_output(command, env=variables, text=True).splitlines()[-1])
    headings = ["Work", "Untuned, ms", "Eager, ms", "`torch.compile`, ms", "Untuned"]
    table = Table([*headings, f"Tuned for {seconds} s"])
    for race in found["races"]:
        times = [f"{race['seconds'][side] * 1e3:.2f}" for side in ("untuned", "eager", "compiled")]
        ratios = [ratio_text(race["ratios"][side]) for side in ("untuned", "tuned")]
        table.rows.append([race["name"], *times, *ratios])
    table.notes = [
        f"PyTorch {found['version']}. A call of a module that adds two short arrays into a new one "
        f"takes {found['numpy_call'] * 1e6:.1f} us with NumPy and "
        f"{found['torch_call'] * 1e6:.1f} us with PyTorch."
    ]
    return table
