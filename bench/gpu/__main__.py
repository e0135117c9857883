"""Check Tilewright's results on this machine's GPU, then tune briefly and race PyTorch."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import torch

from bench.gpu import cases, checks, races
from bench.gpu.driver import Driver
from bench.gpu.jobs import Job, run_jobs
from bench.gpu.networks import NETWORKS
from bench.gpu.problems import F16, F32, TF32, Precision
from bench.gpu.session import Session

CASE_SHARES = 4


def all_jobs() -> list[Job]:
    jobs = [
        Job(f"cases {n + 1}", partial(cases.check_cases, n, CASE_SHARES))
        for n in range(CASE_SHARES)
    ]
    jobs += [
        Job(f"schedules {p.name}", partial(checks.check_schedules, p)) for p in checks.PRECISIONS
    ]
    jobs.append(Job("stream", checks.check_side_stream))
    for tool in ("memcheck", "racecheck"):
        jobs.append(Job(f"sanitizer {tool}", partial(checks.check_with_sanitizer, tool)))
    groups: list[tuple[str, races.Maker, list[Precision], float]] = [
        ("matmul", races.matmuls, checks.PRECISIONS, 1),
        ("conv", races.convolutions, [F32, TF32, F16], 1.5),
        ("attention", races.attentions, [F32, F16], 0.7),
        *((name, partial(races.networks, name), [F32, TF32], 1.2) for name in NETWORKS),
    ]
    for name, make, precisions, weight in groups:
        jobs += [Job(f"{name} {p.name}", partial(races.race, make, p), weight) for p in precisions]
    return jobs


def summarize(session: Session) -> bool:
    """Print the ratios and what went wrong, and tell whether nothing did."""
    results = [json.loads(line) for line in session.results.read_text().splitlines()]
    ratios: dict[str, list[float]] = {}
    for result in results:
        if "ratio" in result:
            ratios.setdefault(result["name"].rpartition(",")[0], []).append(result["ratio"])
    if ratios:
        print("\nThe fastest peer's time over Tilewright's, untuned and tuned:")
    for name, found in ratios.items():
        print(f"{name:48}", *(f"{ratio:6.2f}" for ratio in found))
    for result in results:
        if result["status"] != "right":
            print(f"{result['status']}: {result['name']}")
    statuses = Counter(result["status"] for result in results)
    print(
        ", ".join(f"{count} {status}" for status, count in statuses.items()), "in", session.results
    )
    return statuses.keys() <= {"right", "skipped"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("jobs", nargs="*", help="the starts of the names of the jobs to run")
    parser.add_argument("--out", type=Path, default=Path("gpu-results"), help="for the results")
    parser.add_argument("--seconds", type=float, default=460, help="the limit for the whole run")
    arguments = parser.parse_args()
    jobs = [job for job in all_jobs() if job.name.startswith(tuple(arguments.jobs or [""]))]
    if not jobs:
        parser.error("the jobs are " + ", ".join(job.name for job in all_jobs()))
    try:
        device = Driver().device_name()
    except (OSError, RuntimeError) as error:
        sys.exit(f"gpu-check needs a GPU and its driver: {error}")
    session = Session(arguments.out.resolve(), is_rehearsal=device == "PTX simulator")
    if not session.is_rehearsal and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} cannot use the {device}; install a build for CUDA")
    if session.results.exists():
        sys.exit(f"{session.results} is from an earlier run; give another folder with --out")
    session.folder.mkdir(parents=True, exist_ok=True)
    session.report("machine", device=device, pytorch=torch.__version__, commit=os.getenv("COMMIT"))
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TILEWRIGHT_CACHE=cache, TORCHINDUCTOR_COMPILE_THREADS="4")
        run_jobs(jobs, session, arguments.seconds)
    sys.exit(not summarize(session))


if __name__ == "__main__":
    main()
