"""Modules that are pickled and copied."""

import copy
import multiprocessing
import os
import pickle

import numpy as np
import pytest
import torch
from support import assert_close, matmul, random

import tilewright as tw

COPIERS = [copy.copy, copy.deepcopy, lambda module: pickle.loads(pickle.dumps(module))]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_outlives_its_original_and_the_file(copier, tmp_path):
    x = tw.placeholder("x", (2,))
    tw.Pipeline([x], [x * 2]).compile(tmp_path / "net")
    original = tw.load(tmp_path / "net.so")
    tw.Pipeline([x], [x * 3]).compile(tmp_path / "net")
    double = copier(original)
    del original
    assert copier(double)(np.ones(2, np.float32)).tolist() == [2, 2]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_takes_a_module_as_its_function(method):
    product = matmul(256, 256, 256).jit()
    a = random(256, 256)
    wanted = product(a, a)
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.starmap_async(product, [(a, a)] * 3).get(120)
    assert all((result == wanted).all() for result in results)


class Squares(torch.utils.data.Dataset):
    def __init__(self):
        x = tw.placeholder("x", (1,))
        self.square = tw.Pipeline([x], [x * x]).jit()

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.square(torch.tensor([float(index)]))


def test_a_data_loader_takes_a_module_to_its_workers():
    loader = torch.utils.data.DataLoader(
        Squares(), batch_size=4, num_workers=1, multiprocessing_context="spawn"
    )
    assert next(iter(loader)).flatten().tolist() == [0, 1, 4, 9]


def test_a_state_is_never_lost_in_silence(tmp_path):
    (tmp_path / "sum.te").write_text(
        "input x: f32[1]\ninput old: f32[1]\noutput new = old + x\noutput y = new * 1"
    )
    total = tw.Pipeline.load(tmp_path / "sum.te", states={"new": "old"}).jit()
    one, other = np.ones(1, np.float32), copy.copy(total)
    assert [total(one)[0], total(one)[0], other(one)[0]] == [1, 2, 1]
    with pytest.raises(tw.Error, match="lose the state"):
        copy.copy(total)
    total.reset()
    assert copy.copy(total)(one)[0] == 1


def test_modules_hold_no_files_open():
    product = matmul().jit()
    before = len(os.listdir("/proc/self/fd"))
    copies = [copy.copy(product) for _ in range(20)]
    assert len(os.listdir("/proc/self/fd")) == before
    assert_close(copies[-1](random(64, 32), random(32, 48)), random(64, 32) @ random(32, 48))
