"""Tuning on the machines of a Ray cluster. It needs the package's extra `cluster`."""

from importlib.util import find_spec

if find_spec("ray") is None:
    raise ModuleNotFoundError(
        "tuning on a cluster needs Ray; install it with pip install ray", name="ray"
    )

from tilewright.cluster._driver import ClusterResult, Event, tune

__all__ = ["ClusterResult", "Event", "tune"]
