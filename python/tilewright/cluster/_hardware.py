"""Which machines may measure for a target."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from tilewright import _core


@dataclass(frozen=True)
class Hardware:
    """What a machine says of itself."""

    host_target: str
    gpu: str
    cores: int


def describe_hardware(target: str) -> Hardware:
    """Describe this machine, or raise Error if it cannot run the target's code."""
    return Hardware(*_core.describe_machine(target))


class Requirement:
    """A target and a thread count, as the machine that starts the tuning understands them."""

    def __init__(self, target: str, threads: int) -> None:
        name, self._cpu, self.threads = _core.resolve_target(target, threads)
        self.is_gpu = name.startswith("cuda")
        self._host = name if target in ("host", "llvm") else None
        # `host` has the cache sizes too, so it stays `host` on the machines that match.
        self.target = "host" if self._host else name
        self._kind: str | None = None

    def objections(self, machines: Mapping[str, Hardware]) -> dict[str, str]:
        """Return why some of the machines do not match, by their keys.

        Many kinds can run a target such as x86-64-v3, but their timings would not compare. So
        the kind that is most common at first is the only one from then on.
        """
        found = {key: why for key, each in machines.items() if (why := self._objection(each))}
        kinds = {
            key: each.gpu or each.host_target for key, each in machines.items() if key not in found
        }
        if self._kind is None and kinds:
            self._kind = Counter(sorted(kinds.values())).most_common(1)[0][0]
        others = {key: kind for key, kind in kinds.items() if kind != self._kind}
        return found | {
            key: f"it is a {kind!r} among {self._kind!r}" for key, kind in others.items()
        }

    def _objection(self, machine: Hardware) -> str | None:
        if self.is_gpu:
            return None
        if self._host and machine.host_target != self._host:
            return f"it is a {machine.host_target!r}, and the target is {self._host!r}"
        is_general = self._cpu.startswith("x86-64") or self._cpu == "generic"
        if not is_general and f"-mcpu={self._cpu}" not in machine.host_target.split():
            return f"it is a {machine.host_target!r}, and the target is {self.target!r}"
        if machine.cores < self.threads:
            return f"the target has {self.threads} threads, and it has cores for {machine.cores}"
        return None
