"""Records as a terminal table, JSON, CSV or an HTML page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sresolve.errors import SettingsError
from sresolve.files.atomic import write_atomically
from sresolve.jobs.records import Record
from sresolve.reports.data import as_csv, as_json
from sresolve.reports.page import as_html
from sresolve.reports.table import as_table

__all__ = ["as_json", "as_table", "check_report_format", "previews_wanted", "write_report"]

MAX_PREVIEWS = 8

_FORMATS = {".json": as_json, ".csv": as_csv, ".html": as_html, ".htm": as_html}


def check_report_format(path: Path) -> None:
    """Refuse a report of no known kind. Call it before the work starts."""
    if path.suffix.lower() not in _FORMATS:
        raise SettingsError(f"{path}: the extension names no kind of report; use .json, .csv or .html")


def previews_wanted(path: Path | None) -> int:
    """How many records, counted from the first, should carry a preview for this report (or for none)."""
    return MAX_PREVIEWS if path and _FORMATS.get(path.suffix.lower()) is as_html else 0


def write_report(path: Path, records: Sequence[Record], *, force: bool = True) -> None:
    """Write JSON, CSV or HTML, by extension, in one atomic step. The caller has checked the destination."""
    check_report_format(path)
    # A file name need not be valid UTF-8.
    content = _FORMATS[path.suffix.lower()](records).encode(errors="backslashreplace")
    with write_atomically(path, force=force) as file:
        file.write(content)
