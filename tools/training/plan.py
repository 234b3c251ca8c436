"""What to train, as `plan.toml` states it."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUNDLED_PLAN = Path(__file__).with_name("plan.toml")
HELD_OUT = "held_out"  # the part of the stock that is made of other pictures, for the log's figures

Shares = dict[str, float]  # of a batch, by the part of the stock. A part that lacks a scale gives way to the others


@dataclass(frozen=True)
class PartPlan:
    examples: dict[int, int]  # by scale
    kinds: dict[str, float]  # of history, with their shares
    grey_share: float = 0.02  # of the photographs, beyond those that are grey already
    sources: Sequence[float] = (0.79, 0.16, 0.04, 0.01, 0)  # photographs, drawings, fields, composites and ripples


@dataclass(frozen=True)
class Course:
    steps: int
    rate: float
    batch: dict[int, int]  # by scale
    shares: Shares


@dataclass(frozen=True)
class NetworkPlan(Course):
    shape: dict[str, Any]
    serves: list[str]


@dataclass(frozen=True)
class Plan:
    drawings: int
    parts: dict[str, PartPlan]
    gauges: Course
    judge: Course
    networks: dict[str, NetworkPlan]


def read_plan(path: Path) -> Plan:
    tables = _with_number_keys(tomllib.loads(path.read_text("utf-8")))
    return Plan(
        tables["drawings"],
        {name: PartPlan(**table) for name, table in tables["parts"].items()},
        Course(**tables["gauges"]),
        Course(**tables["judge"]),
        {name: NetworkPlan(**table) for name, table in tables["networks"].items()},
    )


def _with_number_keys(value: Any) -> Any:
    """TOML's keys are all text."""
    if not isinstance(value, dict):
        return value
    return {int(key) if key.isdigit() else key: _with_number_keys(item) for key, item in value.items()}
