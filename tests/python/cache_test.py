"""The cache of `jit`."""

import multiprocessing
import os

import numpy as np
import pytest
from support import matmul, random

import tilewright as tw

ONES = np.ones(4, np.float32)


def scaled(factor=2.0, name="x", size=4):
    x = tw.placeholder(name, (size,))
    return tw.Pipeline([x], [x * factor])


def weighted(weights):
    x = tw.placeholder("x", weights.shape)
    return tw.Pipeline([x], [x * tw.constant("w", weights)])


def entries(cache):
    return {file.name: file.stat().st_ino for file in cache.iterdir()}


def test_the_second_time_compiles_nothing(cache):
    scaled().jit()
    first = entries(cache)
    assert scaled().jit()(ONES).tolist() == [2] * 4
    assert entries(cache) == first and len(first) == 1
    assert cache.stat().st_mode & 0o077 == 0


def test_all_that_decides_the_code_is_in_the_key(cache, tmp_path):
    scheduled = matmul()
    scheduled.schedule("c").parallel("i")
    records = tmp_path / "records.jsonl"
    records.touch()
    weights = random(5000)
    changed = weights.copy()
    changed[2500] = 7
    builds = [
        lambda: scaled().jit(),
        lambda: scaled(float(np.nextafter(np.float32(2), np.float32(3)))).jit(),
        lambda: scaled(0.0).jit(),
        lambda: scaled(-0.0).jit(),
        lambda: scaled(name="other").jit(),
        lambda: scaled(size=tw.size("N", 4)).jit(),
        lambda: scaled(size=tw.size("N", 4000)).jit(),
        lambda: scaled(size=tw.size("M", 4)).jit(),
        lambda: scaled().jit(threads=5),
        lambda: scaled().jit(optimize=False),
        lambda: scaled().jit(winograd=False),
        lambda: scaled().jit(bf16=True),
        lambda: scaled().jit(target="x86-64-v2"),
        lambda: weighted(weights).jit(),
        lambda: weighted(changed).jit(),
        lambda: scheduled.jit(),
        lambda: matmul().jit(db=records),
        lambda: (matmul().tune(0.5, db=records), matmul().jit(db=records)),
    ]
    for count, build in enumerate(builds, 1):
        build()
        assert len(entries(cache)) == count


def test_the_order_of_the_ports_is_in_the_key():
    a, b = tw.placeholder("a", (4,)), tw.placeholder("b", (4,))
    difference = a - b
    assert tw.Pipeline([a, b], [difference]).jit()(ONES, 0 * ONES)[0] == 1
    assert tw.Pipeline([b, a], [difference]).jit()(ONES, 0 * ONES)[0] == -1


def test_warnings_come_from_the_cache_too():
    pipeline = matmul()
    pipeline.schedule("c").parallel("i")
    for _ in range(2):
        with pytest.warns(UserWarning, match="user schedules are ignored"):
            pipeline.jit(optimize=False)


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_entry_is_compiled_again(cache, damage):
    scaled().jit()
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    entry.write_bytes({"empty": b"", "cut": whole[:middle], "flipped": flipped}[damage])
    assert scaled().jit()(ONES).tolist() == [2] * 4
    assert entry.stat().st_size == len(whole) and entry.read_bytes() != flipped


def test_the_oldest_entries_make_room_and_other_files_stay(cache, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CACHE_MB", "1")
    pipelines = [weighted(random(100_000) + n) for n in range(3)]
    pipelines[0].jit()
    (kept,) = entries(cache)
    (cache / "mine.zip").write_bytes(bytes(2_000_000))
    pipelines[1].jit()
    (dropped,) = entries(cache).keys() - {kept, "mine.zip"}
    os.utime(cache / dropped, (2, 2))
    os.utime(cache / kept, (1, 1))
    pipelines[0].jit()
    pipelines[2].jit()
    weighted(random(300_000)).jit()
    assert len(entries(cache)) == 3 and {kept, "mine.zip"} < entries(cache).keys()


def test_a_limit_of_zero_writes_nothing(cache, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CACHE_MB", "0")
    assert scaled().jit()(ONES)[0] == 2 and not cache.exists()
    monkeypatch.setenv("TILEWRIGHT_CACHE_MB", "lots")
    with pytest.raises(tw.Error, match="TILEWRIGHT_CACHE_MB"):
        scaled().jit()


def test_a_folder_that_others_can_write_to_is_not_trusted(cache):
    scaled(3.0).jit()
    (triple,) = cache.iterdir()
    scaled().jit()
    (double,) = set(cache.iterdir()) - {triple}
    triple.replace(double)
    cache.chmod(0o777)
    with pytest.warns(UserWarning, match="other users can write"):
        assert scaled().jit()(ONES)[0] == 2


def test_a_folder_that_cannot_be_made_is_a_warning(cache):
    cache.touch()
    with pytest.warns(UserWarning, match="cannot cache"):
        assert scaled().jit()(ONES)[0] == 2


def first_weight(number):
    weights = np.full(100_000, number % 3 + 2, np.float32)
    weights[1] = 0
    return weighted(weights).jit()(np.ones_like(weights))[0]


def test_writers_that_evict_each_other(cache, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_CACHE_MB", "1")
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        assert pool.map(first_weight, range(24), 1) == [2, 3, 4] * 8
    assert 0 < sum(file.stat().st_size for file in cache.iterdir()) <= 10**6
