"""Tune a model on the machines of a Ray cluster."""

import argparse
import logging
import re
import sys

import ray

from tilewright import Error, cluster

EXAMPLE = "Example: python -m tilewright.cluster model.onnx --db tuning.jsonl --time 5m"


def duration(text: str) -> float:
    if found := re.fullmatch(r"(\d+\.?\d*)([smh])", text):
        return float(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2]]
    raise ValueError(text)


def size(text: str) -> tuple[str, int]:
    name, value = text.rsplit("=", 1)
    return name, int(value)


def sizes(text: str) -> tuple[str, list[int]]:
    name, values = text.rsplit("=", 1)
    return name, [int(value) for value in values.split(",")]


def shape(text: str) -> tuple[str, list[int]]:
    name, value = text.rsplit("=", 1)
    return name, [int(extent) for extent in value.split("x") if value]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tilewright.cluster", None, __doc__, EXAMPLE)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--db", required=True, metavar="FILE", help="the records to add to")
    parser.add_argument("--time", type=duration, default="120s", help="in s, m or h")
    parser.add_argument("--task-time", type=duration, metavar="TIME", help="between two merges")
    parser.add_argument("--address", default="auto", help="of the cluster, as for ray.init")
    shared = parser.add_argument_group("as for tilewright tune")
    shared.add_argument("--target", default="host")
    shared.add_argument("--threads", type=int, default=0, metavar="N")
    shared.add_argument("--dim", type=size, action="append", default=[], metavar="NAME=N")
    shared.add_argument("--sample", type=sizes, action="append", default=[], metavar="NAME=N,N")
    shared.add_argument("--shape", type=shape, action="append", default=[], metavar="INPUT=1x3x8")
    shared.add_argument("--output", action="append", default=[], metavar="NAME")
    shared.add_argument("--grad", action="append", default=[], metavar="A,B")
    shared.add_argument("--no-winograd", action="store_true")
    shared.add_argument("--bf16", action="store_true")
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    try:
        ray.init(flags.address, logging_level=logging.WARNING)
        result = cluster.tune(
            flags.model,
            flags.time,
            db=flags.db,
            target=flags.target,
            threads=flags.threads,
            winograd=not flags.no_winograd,
            bf16=flags.bf16,
            task_seconds=flags.task_time,
            on_event=lambda event: print(event, file=sys.stderr),
            dims=dict(flags.dim),
            samples=dict(flags.sample),
            shapes=dict(flags.shape),
            outputs=flags.output,
            gradients=[name for names in flags.grad for name in names.split(",")],
        )
        print(result, end="")
    except (Error, OSError) as error:
        sys.exit(f"tilewright: error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. Finished tasks are recorded, and the same command resumes.")


if __name__ == "__main__":
    main()
