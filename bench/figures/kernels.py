"""Single kernels beside oneDNN, Halide, plain C and C++, and Python's libraries."""

import json
import os
import statistics
import subprocess

from bench.figures.downloads import environment
from bench.figures.table import BUILD, THREADS, Setting, Table, ratio_text

PEERS = ["numpy", "opencv-python-headless", "scipy", "torch"]


def race_kernels(suite: str, tuning_seconds: int, setting: Setting) -> Table:
    seconds = setting.seconds(tuning_seconds) if tuning_seconds else 0
    results = setting.scratch / "results.json"
    flags = [f"--tune={seconds}", f"--threads={THREADS}", f"--benchmark_out={results}"]
    subprocess.run([str(BUILD / f"bench/{suite}_bench"), *flags], check=True)
    found = json.loads(results.read_text())
    tuning = f"tuned for {seconds} s each" if seconds else "untuned"
    table = Table(["Kernel", "Time, us", "Ratio"], peer=f"{found['context']['peer']}, {tuning}")
    for run in found["benchmarks"]:
        name = run["name"].split("/")[0]
        table.rows.append([f"`{name}`", f"{run['real_time']:,.0f}", ratio_text(run["ratio"])])
        table.ratios[name] = run["ratio"]
    mean = statistics.geometric_mean(table.ratios.values())
    table.notes = [f"Beside {table.peer}. The geometric mean is {mean:.2f}."]
    return table


def users_kernels(setting: Setting) -> Table:
    seconds = setting.seconds(3)
    python = environment("peers", PEERS) / "python"
    threads = {name: str(THREADS) for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")}
    command = [str(python), "-m", "bench.figures.race_peers", str(seconds)]
    lines = subprocess.check_output(command, env=os.environ | threads, text=True).splitlines()
    races = [json.loads(line) for line in lines]
    table = Table(["Kernel", "Fastest peer", "Untuned, us", "Untuned", f"Tuned for {seconds} s"])
    sides = ("untuned", "tuned")
    for race in races:
        cells = [f"`{race['name']}`", race["peer"], f"{race['microseconds']:,.0f}"]
        table.rows.append(cells + [ratio_text(race[side]) for side in sides])
    untuned, tuned = (statistics.geometric_mean(race[side] for race in races) for side in sides)
    table.notes = [f"The geometric mean is {untuned:.2f} untuned, and {tuned:.2f} tuned."]
    return table
