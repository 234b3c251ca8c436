"""Records for programs and spreadsheets: JSON and CSV."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from sresolve.core.arrays import Size
from sresolve.core.metrics.convention import Scores
from sresolve.jobs.records import Record

# What a spreadsheet would run as a formula, or turn into a number or a date.
_MISREAD_TEXT = re.compile(r"\s*[=+\-@]|[\t\r\n]|[\d\s.,:/eE%+-]+$")


def as_json(records: Sequence[Record]) -> str:
    return json.dumps(_json_safe([fields(record) for record in records]), indent=2, allow_nan=False) + "\n"


def as_csv(records: Sequence[Record]) -> str:
    rows = [dict(flattened(fields(record))) for record in records]
    # A group that is absent from a record, such as its settings, needs no column beside those of its members.
    always = ("file", "method", "psnr", "ssim", "vsnr", "error")
    filled = (name for row in rows for name, value in row.items() if value is not None)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys((*always, *filled))), extrasaction="ignore")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def fields(record: Record) -> dict[str, Any]:
    """Everything but the preview, as plain values under the same keys for every record."""
    settings = asdict(record.settings) if record.settings else None
    if settings and isinstance(spread := settings["kernel"], tuple):
        settings["kernel"] = f"measured, {len(spread[0])}x{len(spread)}"
    return {
        "file": record.file,
        "method": record.method,
        **(asdict(record.scores) if record.scores else dict.fromkeys(Scores.__dataclass_fields__)),
        "bicubic": asdict(record.bicubic) if record.bicubic else None,
        "convention": asdict(record.convention) if record.convention else None,
        "reference": record.reference,
        "output": record.output,
        "input_size": _sides(record.input_size),
        "output_size": _sides(record.output_size),
        "seconds": {**record.seconds, "total": record.total_seconds} if record.seconds else None,
        "settings": settings,
        "findings": asdict(record.findings) if record.findings else {},
        "offset": asdict(record.offset) if record.offset else None,
        "notes": list(record.notes),
        "error": record.error,
    }


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings and lists, under dotted names."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield from flattened({f"{name}.{number}": item for number, item in enumerate(value, 1)}, prefix)
        else:
            yield prefix + name, value


def _sides(size: Size | None) -> dict[str, int] | None:
    return {"width": size[1], "height": size[0]} if size else None


def _json_safe(value: Any) -> Any:
    """JSON has no infinity. Python's `float` and JavaScript's `Number` both read it from this string."""
    if isinstance(value, Mapping):
        return {name: _json_safe(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_json_safe(member) for member in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def _cell(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    return f"'{value}" if isinstance(value, str) and _MISREAD_TEXT.match(value) else value
