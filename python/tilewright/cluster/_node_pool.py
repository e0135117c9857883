"""The nodes of the cluster that may measure, as they come and go."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tilewright.cluster._hardware import Hardware, Requirement, describe_hardware

PROBE_SECONDS = 60


@dataclass(frozen=True)
class Node:
    id: str
    address: str
    cpus: float
    gpus: float

    def __str__(self) -> str:
        return f"{self.address} ({self.id[:8]})"

    def start(self, function: Callable[..., object], *arguments: object, is_alone: bool) -> Any:
        """Start a Ray task here and nowhere else. One that is alone takes all of the node."""
        remote = ray.remote(function).options(
            num_cpus=self.cpus if is_alone else 0,
            # Ray hides the GPUs from a task that asks for none.
            num_gpus=self.gpus if is_alone else min(self.gpus, 0.01),
            max_retries=0,
            scheduling_strategy=NodeAffinitySchedulingStrategy(self.id, soft=False),
        )
        return remote.remote(*arguments)


def reason_for(error: RayError) -> str:
    cause = error.cause if isinstance(error, RayTaskError) else error
    return (str(cause) or type(cause).__name__).splitlines()[0]


class NodePool:
    def __init__(self, requirement: Requirement, on_dismissal: Callable[[Node, str], None]) -> None:
        self.members: list[Node] = []
        self.dismissed: dict[Node, str] = {}
        self._requirement = requirement
        self._on_dismissal = on_dismissal
        self._probes: dict[Node, Any] = {}

    def refresh(self) -> None:
        """Drop the nodes that have died, and admit the new ones that match."""
        alive = [
            Node(
                node["NodeID"],
                node["NodeManagerAddress"],
                node["Resources"].get("CPU", 0),
                node["Resources"].get("GPU", 0),
            )
            for node in ray.nodes()  # type: ignore[no-untyped-call]
            if node["Alive"]
        ]
        for node in [node for node in self.members if node not in alive]:
            self.dismiss(node, "it has left the cluster")
        known = {*self.members, *self.dismissed, *self._probes}
        for node in alive:
            if node.cpus > 0 and node not in known:
                self.examine(node)
        machines = self._answers(waits=not self.members)
        objections = self._requirement.objections({n.id: each for n, each in machines.items()})
        for node in machines:
            if node.id in objections:
                self.dismiss(node, objections[node.id])
            else:
                self.members.append(node)

    def dismiss(self, node: Node, reason: str) -> None:
        if node in self.members:
            self.members.remove(node)
        if node not in self.dismissed:
            self.dismissed[node] = reason
            self._on_dismissal(node, reason)

    def examine(self, node: Node) -> None:
        """Give the node no work until it has answered. Ray takes seconds to notice a dead one."""
        if node in self.members:
            self.members.remove(node)
        self._probes[node] = node.start(describe_hardware, self._requirement.target, is_alone=False)

    def _answers(self, waits: bool) -> dict[Node, Hardware]:
        machines = {}
        for node, probe in list(self._probes.items()):
            if not waits and not ray.wait([probe], timeout=0)[0]:
                continue
            del self._probes[node]
            try:
                found: Hardware = ray.get(probe, timeout=PROBE_SECONDS)
                machines[node] = replace(found, cores=min(found.cores, int(node.cpus)))
            except RayError as error:
                self.dismiss(node, reason_for(error))
        return machines
