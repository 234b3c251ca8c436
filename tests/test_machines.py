"""Containers, forks and host programs."""

import multiprocessing
import os
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import sresolve
from sresolve import machine
from sresolve.cli.terminal import with_wildcards_expanded
from sresolve.core import parallel

GROUPS = {
    "0::/job/step": {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "123456"},
    "3:cpu,cpuacct:/job\n2:memory:/job": {
        "cpu/job/cpu.cfs_quota_us": "50000",
        "cpu/job/cpu.cfs_period_us": "100000",
        "memory/job/memory.limit_in_bytes": "123456",
    },
}


@pytest.mark.parametrize("membership", GROUPS)
def test_a_control_groups_limits_hold(membership, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **GROUPS[membership]}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MOUNT", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert (machine.available_cores(), machine.available_memory()) == (1, 123456)


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}


def test_overlapping_calls_give_the_host_its_blas_threads_back():
    entered, may_leave = threading.Event(), threading.Event()

    def second_call():
        with parallel.workers(2):
            entered.set()
            may_leave.wait(60)

    before = blas_threads()
    with parallel.workers(2):
        (thread := threading.Thread(target=second_call)).start()
        entered.wait(60)
    assert blas_threads() == {1}
    may_leave.set()
    thread.join()
    assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_call_can_work():
    pixels = np.random.default_rng(0).integers(256, size=(200, 600), dtype=np.uint8)
    child = multiprocessing.get_context("fork").Process(target=sresolve.upscale, args=(pixels, 2, None, "fast"))
    with parallel.workers(2):
        parallel.run(abs, range(4))
        child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_brackets_on_windows_are_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("photo1.png", "photo[1].png"):
        (tmp_path / name).touch()
    assert with_wildcards_expanded(["photo[1].png", "--force"]) == ["photo[1].png", "--force"]
    assert with_wildcards_expanded(["*.png"]) == ["photo1.png", "photo[1].png"]
