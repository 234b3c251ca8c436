"""What to train, as `plan.toml` states it."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUNDLED_PLAN = Path(__file__).with_name("plan.toml")


@dataclass(frozen=True)
class StockPlan:
    examples: dict[int, int]  # by scale
    drawings: int
    kinds: dict[str, float]  # of history, with their shares
    grey_share: float = 0.02  # of the photographs, beyond those that are grey already
    sources: Sequence[float] = (0.79, 0.16, 0.04, 0.01, 0)  # photographs, drawings, fields, composites and ripples


@dataclass(frozen=True)
class GaugesPlan:
    steps: int
    rate: float
    batch: dict[int, dict[int, int]]  # by the cells along a crop's side, then by scale


@dataclass(frozen=True)
class JudgePlan:
    steps: int
    rate: float
    batches: dict[str, dict[int, int]]  # by stock, then by scale


@dataclass(frozen=True)
class RoundPlan:
    steps: int
    rate: float
    judge: str  # whose answers the network is told
    stocks: dict[str, float]  # their shares of the examples at 2x; other scales come from "training"


@dataclass(frozen=True)
class NetworkPlan:
    shape: dict[str, Any]
    serves: list[str]
    rounds: list[RoundPlan]
    patch: int  # input pixels a side
    batch: dict[int, int]  # by scale
    parent: str | None = None  # weights to start from, as git names a file


@dataclass(frozen=True)
class Plan:
    stocks: dict[str, StockPlan]
    gauges: GaugesPlan
    judge: JudgePlan
    final_judge: JudgePlan
    networks: dict[str, NetworkPlan]


def read_plan(path: Path) -> Plan:
    tables = _with_number_keys(tomllib.loads(path.read_text("utf-8")))
    return Plan(
        {name: StockPlan(**table) for name, table in tables["stocks"].items()},
        GaugesPlan(**tables["gauges"]),
        JudgePlan(**tables["judge"]),
        JudgePlan(**tables["final_judge"]),
        {
            name: NetworkPlan(**table | {"rounds": [RoundPlan(**each) for each in table["rounds"]]})
            for name, table in tables["networks"].items()
        },
    )


def _with_number_keys(value: Any) -> Any:
    """TOML's keys are all text."""
    if not isinstance(value, dict):
        return value
    return {int(key) if key.isdigit() else key: _with_number_keys(item) for key, item in value.items()}
