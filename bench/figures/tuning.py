"""What tuning gains and how soon, by bench/tuning_bench.cpp."""

import statistics
import subprocess
from dataclasses import dataclass

from bench.figures.skeletons import fill
from bench.figures.table import BUILD, Setting, Table

SEEDS = range(1, 6)


@dataclass
class Session:
    seconds: float
    trials: int
    speed: float


def race_sessions(setting: Setting, sessions: list[str]) -> list[Session]:
    model = fill("resnet50", setting.scratch)
    command = [str(BUILD / "bench/tuning_bench"), str(model.file), *model.sizes, *sessions]
    lines = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()
    rows = (line.split() for line in lines[-len(sessions) :])
    return [Session(float(row[1]), int(row[3]), float(row[-1].rstrip("x"))) for row in rows]


def convergence(setting: Setting) -> Table:
    table = Table(["`--time`", "Took", "Trials", "Trials a second", "Speed"])
    budgets = [str(setting.seconds(full)) for full in (120, 1200)]
    for budget, each in zip(budgets, race_sessions(setting, budgets), strict=True):
        rate, speed = f"{each.trials / each.seconds:.1f}", f"{each.speed:.2f}"
        table.rows.append([f"{budget} s", f"{each.seconds:.0f} s", f"{each.trials:,}", rate, speed])
    return table


def search(setting: Setting) -> Table:
    seconds, kinds = setting.seconds(45), ("guided", "random")
    table = Table(
        [f"For {seconds} s", *(f"Seed {seed}" for seed in SEEDS), "Mean", "Trials a second"]
    )
    # The kinds alternate, so that a busy spell of the machine falls on both.
    found = race_sessions(setting, [f"{seconds}:{kind}:{seed}" for seed in SEEDS for kind in kinds])
    for position, kind in enumerate(kinds):
        sessions = found[position :: len(kinds)]
        speeds = [each.speed for each in sessions]
        rate = statistics.mean(each.trials / each.seconds for each in sessions)
        cells = (f"{speed:.3f}" for speed in (*speeds, statistics.mean(speeds)))
        table.rows.append([kind.capitalize(), *cells, f"{rate:.1f}"])
    return table
