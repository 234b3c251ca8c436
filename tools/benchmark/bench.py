"""What every section of the benchmark is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tools.benchmark.contenders import Upscaler, entry
from tools.benchmark.pictures import Case, Pictures
from tools.benchmark.timing import Race, race


@dataclass(frozen=True)
class Bench:
    pictures: Pictures
    peers: Mapping[str, Upscaler]
    repeats: int
    scratch: Path

    def race_on(self, case: Case, upscalers: Mapping[str, Upscaler]) -> Race:
        entries = [entry(name, upscale, case) for name, upscale in upscalers.items()]
        return race(f"{case}, in memory", entries, self.repeats)
