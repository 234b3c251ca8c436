"""Records as one offline HTML page."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

lazy import jinja2

from sresolve.jobs.previews import ERROR_COLOURS, WORST_ERROR
from sresolve.jobs.records import Record
from sresolve.reports.data import fields, flattened
from sresolve.reports.sentence import dimensions, sentence
from sresolve.reports.table import COLUMNS, Column, convention_notes, filled_columns, means

MAX_ROWS = 2000

_COLUMNS = (
    *COLUMNS,
    Column("gain, estimated", lambda record: record.findings.estimated_gain_db if record.findings else None, "+.2f"),
    Column("size", lambda record: dimensions(record.output_size) if record.output_size else None),
    Column("degradation", lambda record: _listed(asdict(record.findings.degradation)) if record.findings else None),
    Column("error", lambda record: record.error),
)


def as_html(records: Sequence[Record]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sresolve.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_url=_data_url, sentence=sentence, facts=_facts)
    failures_first = sorted(records, key=lambda record: record.error is None)
    shown = [record for record in records if record.preview]
    return environment.get_template("report.html").render(
        n_records=len(records),
        n_failures=sum(record.error is not None for record in records),
        columns=filled_columns(_COLUMNS, records),
        rows=failures_first[:MAX_ROWS],
        means=means(records),
        notes=convention_notes(records),
        shown=[(record, _score_rows(record)) for record in shown],
        score_columns=[column for column in COLUMNS if column.title.startswith(("method", "PSNR", "SSIM", "VSNR"))],
        n_crops=None if len(shown) == 1 else 1,
        error_colours=ERROR_COLOURS,
        worst_error=WORST_ERROR,
    )


def _score_rows(record: Record) -> list[Record]:
    return [replace(record, method="bicubic", scores=record.bicubic), record] if record.bicubic else []


def _facts(record: Record) -> dict[str, str]:
    findings = fields(record)["findings"]
    degradation, trials = findings.pop("degradation", {}), findings.pop("validation", ())
    undone = findings.pop("undone", None) or {}
    facts = {
        "degradation": _listed(degradation),
        "undone": _listed(undone),
        "findings": _listed(findings),
        **{f"validation {number}": _listed(trial) for number, trial in enumerate(trials, 1)},
        "settings": _listed(fields(record)["settings"] or {}),
        "seconds": _listed(record.seconds),
        "output": record.output or "",
        "reference": record.reference or "",
    }
    return {name: text for name, text in facts.items() if text}


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')}: {round(value, 2) if isinstance(value, float) else value}"
        for name, value in flattened(values)
        if value not in (None, "")
    )


def _data_url(webp: bytes) -> str:
    return "data:image/webp;base64," + base64.b64encode(webp).decode()
