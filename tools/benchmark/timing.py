"""Races: entries run in turn, so that a drift in the machine's speed falls on all alike. Linux only."""

from __future__ import annotations

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

# A child's peak memory starts from its parent's, so commands are started by this small parent and not by the benchmark.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silent), 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Lap:
    seconds: float
    peak_mb: float  # a command's largest process; for a call, the growth of this process
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    name: str
    lap: Callable[[], Lap]
    warm_up: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Check:
    """A figure against its budget. The figure is None when a peer that it needs is missing."""

    claim: str
    value: float | None
    limit: float
    at_least: bool = False

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        return "met" if (self.value >= self.limit if self.at_least else self.value <= self.limit) else "MISSED"


@dataclass
class Race:
    title: str
    laps: dict[str, list[Lap]]
    checks: list[Check] = field(default_factory=list)

    def seconds(self, name: str) -> float:
        return median(lap.seconds for lap in self.laps[name])

    def peak_mb(self, name: str) -> float:
        return max(lap.peak_mb for lap in self.laps[name])

    def facts(self, name: str) -> dict[str, Any]:
        return self.laps[name][-1].facts

    def check_ratio(self, name: str, baseline: str, limit: float, *, at_least: bool = False) -> None:
        ratio = self.seconds(name) / self.seconds(baseline) if {name, baseline} <= self.laps.keys() else None
        self.checks.append(Check(f"time of {name} / {baseline}", ratio, limit, at_least))


def race(title: str, entries: Sequence[Entry], repeats: int) -> Race:
    for entry in entries:
        entry.warm_up()
    rounds = [[entry.lap() for entry in entries] for _ in range(repeats)]
    return Race(title, {entry.name: [laps[index] for laps in rounds] for index, entry in enumerate(entries)})


def time_call(call: Callable[[], Any], judge: Callable[[Any], dict[str, Any]] = lambda _: {}) -> Lap:
    """`judge` turns the call's result into facts, off the clock."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse, uncounted, the memory that earlier ones freed
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _high_water_mb()
    start = time.perf_counter()
    result = call()
    return Lap(time.perf_counter() - start, _high_water_mb() - before, judge(result))


def command(name: str, *words: object, exit_code: int = 0, warm: bool = True) -> Entry:
    def lap() -> Lap:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)]
        finished = subprocess.run(launch, capture_output=True, text=True, check=True)
        seconds, kilobytes, code = map(float, finished.stdout.split())
        if code != exit_code:
            raise RuntimeError(f"{name} exited with {code:g}: {finished.stderr}")
        return Lap(seconds, kilobytes * 1024 / 1e6)

    return Entry(name, lap, lap) if warm else Entry(name, lap)


def _high_water_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
