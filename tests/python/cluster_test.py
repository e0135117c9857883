"""Several Ray nodes on this machine's loopback interface."""

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, random, shell

# Ray reads these as it is imported. The second keeps it on the loopback interface.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray
from ray.cluster_utils import Cluster

import tilewright as tw
from tilewright import cluster
from tilewright.cluster._hardware import Hardware, Requirement

pytestmark = pytest.mark.filterwarnings("ignore:there was too little time")


@pytest.fixture(scope="module")
def nodes():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the clouds' metadata services, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        head = {"num_cpus": 0, "include_dashboard": False, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(initialize_head=True, head_node_args=head)
        try:
            for _ in range(3):
                nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1")
            ray.init(nodes.address)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def model(tmp_path):
    np.save(tmp_path / "w.npy", random(256, 192))
    (tmp_path / "kernels").mkdir()
    file = tmp_path / "kernels/layer.te"
    file.write_text('input x: f32[N, 256]\nconst w = load("../w.npy")\noutput y = matmul(x, w)\n')
    return file


def test_a_killed_worker_costs_only_its_task(nodes, model, tmp_path):
    db, events, killed = tmp_path / "records.jsonl", [], []

    def watch(event):
        events.append(event)
        has_worked = any(each.kind == "finished" for each in events)
        if event.kind == "started" and has_worked and not killed:
            killed.append(event.node)
            victim = next(node for node in nodes.worker_nodes if node.node_id == event.node)
            nodes.remove_node(victim, allow_graceful=False)

    options = {"dims": {"N": 200}}
    result = cluster.tune(model, 25, db=db, threads=1, task_seconds=2, on_event=watch, **options)

    assert [event.node for event in events if event.kind == "lost"] == killed
    assert result.lost_tasks == 1
    assert len(result.trials_by_node) > 1
    outcomes = [event.outcome for event in events if event.kind == "finished"]
    lines = db.read_bytes().splitlines()
    assert {line for each in outcomes for line in each.new_records.splitlines()} == set(lines)
    assert {json.loads(line)["threads"] for line in lines} == {1}
    # All the nodes are one machine here, so no two tasks may have overlapped.
    turns = sorted((each.began, each.began + each.result.elapsed_seconds) for each in outcomes)
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(turns))

    pipeline, x = tw.Pipeline.load(model, **options), random(200, 256)
    assert "all from tuning records" in pipeline.bench(0.01, db=db, threads=1).text
    assert_close(pipeline.jit(db=db, threads=1)(x), x @ random(256, 192))


def test_a_function_may_define_the_pipeline(nodes, tmp_path):
    def define():
        x = tw.placeholder("x", (64, 64))
        return tw.Pipeline([x], [tw.ops.softmax(x)])

    db = tmp_path / "records.jsonl"
    cluster.tune(define, 4, db=db, threads=1)
    assert "all from tuning records" in define().bench(0.01, db=db, threads=1).text


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"threads": 2}, "it has cores for 1"), ({"target": "aarch64"}, "cannot run on this machine")],
)
def test_no_task_goes_to_a_node_that_does_not_match(nodes, model, tmp_path, options, reason):
    events = []
    with pytest.raises(tw.Error, match=reason):
        cluster.tune(model, 60, db=tmp_path / "db", on_event=events.append, **options)
    assert {event.kind for event in events} == {"dismissed"}


def test_the_command(nodes, model, tmp_path):
    command = (
        f"{sys.executable} -m tilewright.cluster --address {nodes.address} --db db --threads 1"
    )
    assert "Cluster: " in shell(f"{command} {model} --dim N=8 --time 4s", tmp_path)
    assert "missing.te" in shell(f"! {command} missing.te 2>&1", tmp_path)


def test_only_one_kind_of_processor_measures():
    zen, ice = Hardware("llvm -mcpu=znver3", "", 8), Hardware("llvm -mcpu=icelake-server", "", 8)
    machines = {"a": zen, "b": ice, "c": zen, "d": Hardware(zen.host_target, "", 2)}
    general = Requirement("x86-64-v3", 4)
    assert general.objections(machines).keys() == {"b", "d"}
    assert general.objections({"later": ice}).keys() == {"later"}
    assert Requirement("llvm -mcpu=icelake-server", 4).objections(machines).keys() == {
        "a",
        "c",
        "d",
    }
    assert Requirement("host", 1).objections({"old": Hardware("llvm -mcpu=k8", "", 8)})
