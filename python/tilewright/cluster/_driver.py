"""The order of a session on a cluster.

Each node tunes the whole model in short tasks, on its own share of the candidates. A task starts
from all the records so far, and its new ones are merged as it ends. A last task, on one node, times
the winners against each other and the model against its untuned self.
"""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Unpack

import ray
from ray.exceptions import RayError

from tilewright import _core
from tilewright._core import Error
from tilewright._pipeline import AnyPath, LoadOptions, Pipeline, warn
from tilewright._tuning import TuneResult
from tilewright.cluster._hardware import Requirement
from tilewright.cluster._node_pool import Node, NodePool, reason_for
from tilewright.cluster._task import SHORTEST_SECONDS, ModelFiles, Outcome, Task, run_task

# A task that is this late is taken to hang.
GRACE_SECONDS = 30
MOST_FAILURES = 2

EventKind = Literal["started", "finished", "lost", "dismissed"]


@dataclass(frozen=True)
class Event:
    """`node` is Ray's id. A task that has finished has its `outcome`."""

    kind: EventKind
    node: str
    text: str
    outcome: Outcome | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ClusterResult:
    """`closing` is the result of the last task, which has the model's tuned and untuned time."""

    trials_by_node: dict[str, int]
    lost_tasks: int
    closing: TuneResult

    def __str__(self) -> str:
        trials, nodes = sum(self.trials_by_node.values()), len(self.trials_by_node)
        totals = f"{trials} trials; nodes: {nodes}; tasks lost: {self.lost_tasks}"
        return f"{self.closing}Cluster: {totals}\n"


class Session:
    def __init__(
        self,
        make_pipeline: Callable[[], Pipeline],
        database: Path,
        requirement: Requirement,
        winograd: bool,
        bf16: bool,
        on_event: Callable[[Event], object],
    ) -> None:
        self.trials: Counter[str] = Counter()
        self.failures: Counter[Node] = Counter()
        self.warnings: list[str] = []
        self._model = ray.put(make_pipeline)
        self._database = database
        self._requirement = requirement
        self._winograd = winograd
        self._bf16 = bf16
        self._on_event = on_event
        self._node_pool = NodePool(
            requirement, lambda node, why: self._tell("dismissed", node, f"is left out: {why}")
        )
        self._running: dict[Any, Node] = {}
        self._started = 0

    def search(self, task_seconds: float, end: float) -> None:
        # By node: the share in which it has found nothing more to try.
        converged: dict[Node, tuple[int, int]] = {}
        shares: dict[Node, tuple[int, int]] = {}
        while time.monotonic() < end + GRACE_SECONDS:
            self._node_pool.refresh()
            members = self._node_pool.members
            left = end - time.monotonic()
            for position, node in enumerate(members):
                share = position, len(members)
                is_idle = node not in self._running.values() and converged.get(node) != share
                if is_idle and left > SHORTEST_SECONDS:
                    shares[node] = share
                    self._start(node, task_seconds, left, share)
            if not self._running:
                return
            for task in ray.wait(list(self._running), timeout=1)[0]:
                node = self._running[task]
                result = self._finish(task, is_final=False)
                if result and result.has_converged:
                    converged[node] = shares[node]
        for node in self._running.values():
            self._lose(node, "it is overdue", is_fatal=True)
        self.cancel()

    def close(self, seconds: float) -> TuneResult:
        while True:
            self._node_pool.refresh()
            if not self._node_pool.members:
                reasons = "".join(f"\n  {n}: {why}" for n, why in self._node_pool.dismissed.items())
                raise Error(
                    f"no node of the cluster can tune for {self._requirement.target!r}; add one "
                    f"that matches, or name another target or thread count{reasons}"
                )
            node = min(self._node_pool.members, key=self.failures.__getitem__)
            task = self._start(node, seconds, seconds + GRACE_SECONDS, (0, 1))
            if not ray.wait([task], timeout=seconds + 2 * GRACE_SECONDS)[0]:
                self._lose(node, "it is overdue", is_fatal=True)
                self.cancel()
            elif result := self._finish(task, is_final=True):
                return result

    def cancel(self) -> None:
        while self._running:
            ray.cancel(self._running.popitem()[0], force=True)

    def _start(
        self, node: Node, seconds: float, seconds_left: float, share: tuple[int, int]
    ) -> Any:
        self._started += 1
        target, threads = self._requirement.target, self._requirement.threads
        records = self._database.read_bytes()
        seed = self._started << 16
        task = Task(
            target, threads, self._winograd, self._bf16, records, seconds, seconds_left, seed, share
        )
        started = node.start(run_task, self._model, task, is_alone=True)
        self._running[started] = node
        self._tell("started", node, f"tunes for {min(seconds, seconds_left):.0f} s")
        return started

    def _finish(self, task: Any, is_final: bool) -> TuneResult | None:
        node = self._running.pop(task)
        try:
            outcome: Outcome = ray.get(task)
        except RayError as error:
            self._lose(node, reason_for(error), is_fatal=False)
            return None
        if outcome.result is None:
            if is_final:
                self._lose(node, "another session keeps its machine busy", is_fatal=False)
            return None
        with tempfile.NamedTemporaryFile() as records:
            Path(records.name).write_bytes(outcome.new_records)
            # What the final validation decides must stand, even against a greater recorded gain.
            if is_final:
                _core.append_database(records.name, self._database)
            else:
                _core.merge_databases([records.name], self._database)
        self.trials[node.id] += outcome.result.trials
        if is_final:
            self.warnings = list(outcome.warnings)
        self._tell("finished", node, f"has timed {outcome.result.trials} trials", outcome)
        return outcome.result

    def _lose(self, node: Node, reason: str, is_fatal: bool) -> None:
        self.failures[node] += 1
        self._tell("lost", node, f"has lost its task: {reason}")
        if is_fatal or self.failures[node] >= MOST_FAILURES:
            self._node_pool.dismiss(node, reason)
        elif node not in self._node_pool.dismissed:
            self._node_pool.examine(node)

    def _tell(self, kind: EventKind, node: Node, text: str, outcome: Outcome | None = None) -> None:
        self._on_event(Event(kind, node.id, f"{node} {text}", outcome))


def tune(
    model: AnyPath | Callable[[], Pipeline],
    seconds: float = 120,
    *,
    db: AnyPath,
    target: str = "host",
    threads: int = 0,
    winograd: bool = True,
    bf16: bool = False,
    task_seconds: float | None = None,
    on_event: Callable[[Event], object] = lambda event: None,
    **options: Unpack[LoadOptions],
) -> ClusterResult:
    """Tune on the cluster that `ray.init` has connected to, and merge the records into `db`.

    `model` is a file, or a function that defines a pipeline, which each task calls. `host` and 0
    threads stand for this machine's processor and cores, as they will when it compiles.
    """
    began = time.monotonic()
    if task_seconds is None:
        task_seconds = min(max(seconds / 4, 10), 60)
    if not (0 < seconds < math.inf and 0 < task_seconds < math.inf):
        raise Error(
            f"cannot tune for {seconds} s in tasks of {task_seconds} s; give positive times"
        )
    if isinstance(model, Pipeline):
        raise TypeError("a pipeline cannot be sent; give its file, or a function that defines it")
    if callable(model) and options:
        raise TypeError(f"only a model's file takes {', '.join(options)}")
    if not ray.is_initialized():
        raise Error("there is no connection to a cluster; call ray.init(address) first")
    requirement = Requirement(target, threads)
    make_pipeline = model if callable(model) else ModelFiles(model, options)
    warn(_core.merge_databases([], db))

    session = Session(make_pipeline, Path(db), requirement, winograd, bf16, on_event)
    closing_seconds = min(task_seconds, seconds / 3)
    try:
        session.search(task_seconds, began + seconds - closing_seconds)
        closing = session.close(closing_seconds)
    finally:
        session.cancel()
    warn(session.warnings)
    return ClusterResult(dict(session.trials), session.failures.total(), closing)
