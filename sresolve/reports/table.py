"""Records as a table. The terminal and the HTML page share its columns and its means."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from sresolve.core.metrics.convention import Scores
from sresolve.jobs.records import Record


@dataclass(frozen=True)
class Column:
    title: str
    value: Callable[[Record], str | float | None]
    number_format: str | None = None

    def text(self, record: Record) -> str:
        value = self.value(record)
        if isinstance(value, str):
            return value if value.isprintable() else repr(value)
        return "-" if value is None or math.isnan(value) else format(value, self.number_format or "")


def _defined(score: float) -> float | None:
    return None if math.isnan(score) else score


COLUMNS = (
    Column("file", lambda record: record.file),
    Column("method", lambda record: record.method),
    Column("PSNR (dB)", lambda record: record.scores.psnr if record.scores else None, ".2f"),
    Column("gain (dB)", lambda record: record.gain, "+.2f"),
    Column("SSIM", lambda record: record.scores.ssim if record.scores else None, ".4f"),
    Column("VSNR (dB)", lambda record: record.scores.vsnr if record.scores else None, ".2f"),
    Column("Cb (dB)", lambda record: _defined(record.scores.psnr_cb) if record.scores else None, ".2f"),
    Column("Cr (dB)", lambda record: _defined(record.scores.psnr_cr) if record.scores else None, ".2f"),
    Column("time (s)", lambda record: record.total_seconds, ".2f"),
)


def as_table(records: Sequence[Record]) -> str:
    """The scored records, their means and the convention, aligned for a terminal."""
    scored = [record for record in records if record.scores]
    if not scored:
        return ""
    columns = filled_columns(COLUMNS, scored)
    rows = [[column.title for column in columns]]
    rows += [[column.text(record) for column in columns] for record in (*scored, *means(scored))]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'>' if c.number_format else '<'}{w}}}" for c, w in zip(columns, widths, strict=True))
    return "\n".join([*(layout.format(*row) for row in rows), *convention_notes(scored)]) + "\n"


def filled_columns(columns: Sequence[Column], records: Sequence[Record]) -> list[Column]:
    return [column for column in columns if any(column.value(record) is not None for record in records)]


def convention_notes(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(f"Scored on {record.convention}." for record in records if record.convention))


def means(records: Sequence[Record]) -> list[Record]:
    """A record of means for each method that was scored against more than one reference."""
    groups = defaultdict(list)
    for record in records:
        if record.scores:
            groups[record.method].append(record)
    return [_mean(group) for group in groups.values() if len({record.reference for record in group}) > 1]


def _mean(group: Sequence[Record]) -> Record:
    baselines = [record.bicubic for record in group if record.bicubic]
    times = [record.total_seconds for record in group if record.total_seconds is not None]
    return Record(
        f"mean of {len(group)}",
        group[0].method,
        scores=Scores.mean([record.scores for record in group if record.scores]),
        bicubic=Scores.mean(baselines) if baselines else None,
        seconds={"mean": fmean(times)} if times else {},
    )
