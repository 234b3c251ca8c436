"""A race as Markdown, as JSON and as a plot."""

from __future__ import annotations

import platform
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sresolve.machine import available_cores
from tools.benchmark.in_memory import BUDGETS
from tools.benchmark.timing import Race
from tools.markdown import table


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return f"{names[0]}, {available_cores()} cores, Python {platform.python_version()}"


def as_markdown(race: Race) -> str:
    facts = list(dict.fromkeys(fact for name in race.laps for fact in race.facts(name)))
    rows = [
        [name, f"{race.seconds(name):.3f}", f"{race.peak_mb(name):.0f}"]
        + [_text(race.facts(name).get(f)) for f in facts]
        for name in race.laps
    ]
    parts = [f"### {race.title}", table(["", "median (s)", "peak (MB)", *facts], rows)]
    checks = [
        [
            check.claim,
            _text(check.value, 3),
            f"{'at least' if check.at_least else 'at most'} {check.limit:g}",
            check.verdict,
        ]
        for check in race.checks
    ]
    if checks:
        parts.append(table(["budget", "measured", "limit", ""], checks))
    return "\n\n".join(parts) + "\n"


def as_data(race: Race) -> dict[str, Any]:
    return {**asdict(race), "medians": {name: race.seconds(name) for name in race.laps}}


def plot(race: Race, path: Path) -> None:
    """Quality against time, for a race whose entries all have a PSNR."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    groups = {
        "sresolve": ("#0b6bcb", "o-", [name for name in BUDGETS if "--no-pretrained" not in name]),
        "sresolve --no-pretrained": ("#3f9b6d", "s-", [name for name in BUDGETS if "--no-pretrained" in name]),
        "peers": ("#777777", "D", [name for name in race.laps if name not in BUDGETS]),
    }
    for label, (colour, style, names) in groups.items():
        points = [(race.seconds(name), race.facts(name)["PSNR"]) for name in names]
        axes.plot(*zip(*points, strict=True), style, color=colour, label=label)
        for name, point in zip(names, points, strict=True):
            text = name.removesuffix(" --no-pretrained")
            axes.annotate(text, point, (7, -3), textcoords="offset points", va="top", fontsize=9, color=colour)
    axes.set(xscale="log", xlabel=f"seconds ({machine()})", ylabel="luma PSNR (dB)", title=race.title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.14, 0.1)
    axes.grid(alpha=0.25)
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


def _text(value: Any, decimals: int = 2) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_text(member)}" for name, member in value.items())
    return f"{value:.{decimals}f}" if isinstance(value, float) else "" if value is None else str(value)
