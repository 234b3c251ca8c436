"""`sresolve inspect`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

from sresolve.api.options import build_file_options, build_settings
from sresolve.cli import options as shared
from sresolve.cli.terminal import printable
lazy from sresolve.jobs.inspect import inspect_file


@click.command(cls=shared.Command)
@click.argument("source", metavar="FILE", type=shared.FILE_OR_STREAM)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.content_option
@shared.frame_option
@shared.max_pixels_option
@shared.threads_option
def inspect(source: str, as_json: bool, **options: Any) -> None:
    """Show an image's size, depth, metadata and estimated degradation.

    \b
    Examples:
      sresolve inspect photo.jpg
      sresolve inspect scan.tif --frame 2 --json
    """
    facts = inspect_file(source, build_settings(options), build_file_options(options))
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(_lines(facts)))


def _lines(facts: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        label = indent + key.replace("_", " ")
        if isinstance(value, Mapping):
            yield label
            yield from _lines(value, indent + "  ")
        elif value not in (None, [], ""):
            yield f"{label:<19} {printable(_worded(value))}"


def _worded(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_worded, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
