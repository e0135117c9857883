import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import assert_close, matmul, random

import tilewright as tw

pytestmark = pytest.mark.filterwarnings("ignore:there was too little time")


def test_records_are_used_afterwards(tmp_path):
    pipeline, db, seen = matmul(), tmp_path / "records.jsonl", []
    result = pipeline.tune(3, db=db, on_progress=seen.append)
    assert result.trials > 0
    assert seen and "trial" in str(seen[-1])
    a, b = random(64, 32), random(32, 48)
    assert_close(pipeline.jit(db=db)(a, b), a @ b)
    found = pipeline.bench(0.1, db=db)
    assert found.data["kernels"][0]["schedule"]["origin"] == "tuned"
    assert "all from tuning records" in str(found)
    with pytest.warns(UserWarning, match="thread"):
        pipeline.jit(db=db, threads=37)


def test_ctrl_c_stops_a_session_and_keeps_its_records(tmp_path):
    db = tmp_path / "records.jsonl"
    program = f"""
import signal, support
signal.signal(signal.SIGINT, signal.default_int_handler)
support.matmul(512, 512, 512).tune(3600, db={str(db)!r}, on_progress=lambda p: print(p, flush=True))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parent, **pipes) as p:
        assert "trial" in p.stdout.readline()
        p.send_signal(signal.SIGINT)
        later, errors = p.communicate(timeout=120)
    assert errors.endswith("KeyboardInterrupt\n")
    assert len(later.splitlines()) < 5
    assert "schedule" in {json.loads(line)["kind"] for line in db.read_text().splitlines()}


def test_an_exception_in_the_callback_ends_the_session(tmp_path):
    with pytest.raises(ZeroDivisionError):
        matmul(512, 512, 512).tune(3600, db=tmp_path / "db", on_progress=lambda progress: 1 / 0)


def test_mistakes(tmp_path):
    with pytest.raises(tw.Error, match="positive"):
        matmul().tune(-1, db=tmp_path / "db")
