"""Single kernels beside oneDNN, Halide and plain C++, by the programs of bench/."""

import json
import statistics
import subprocess

from bench.figures.table import BUILD, THREADS, Setting, Table, ratio_text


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
