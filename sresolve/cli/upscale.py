"""`sresolve upscale`."""

from __future__ import annotations

import sys
import time
from dataclasses import replace
from typing import Any

import click

from sresolve.cli.jobs import enlarging_options, publish
from sresolve.cli.options import FILE, FILE_OR_STREAM, Command, rare_option
from sresolve.cli.terminal import progress_bar, say
from sresolve.errors import SettingsError
from sresolve.files.atomic import STDIO, name_of
lazy from sresolve.api.running import describe_job, run_checked
lazy from sresolve.reports.sentence import sentence


@click.command(cls=Command)
@click.argument("source", metavar="INPUT", type=FILE_OR_STREAM)
@click.argument("destination", metavar="OUTPUT", type=FILE_OR_STREAM)
@enlarging_options
@rare_option("--ref", type=FILE, metavar="FILE", help="Score the result and bicubic against this original.")
@rare_option("--save-model", type=FILE, metavar="FILE", help="Keep what this picture taught, for --model.")
def upscale(source: str, destination: str, **options: Any) -> None:
    """Enlarge one image. A dash reads stdin or writes stdout.

    \b
    Examples:
      sresolve upscale photo.jpg big.png
      sresolve upscale scan.tif big.tif --width 4000 --preset best
    """
    started = time.perf_counter()

    job = describe_job(source, destination, options)
    if destination == STDIO and sys.stdout.isatty():
        raise SettingsError("stdout: is a terminal; redirect it, or name a file")
    is_watched = sys.stderr.isatty() and not options["quiet"]
    with progress_bar(name_of(source), options["quiet"]) as progress:
        outcome = run_checked(replace(job, recorded=job.recorded or is_watched), options, progress)
    publish([job], [outcome], options)
    if is_watched and outcome.record:
        say(sentence(replace(outcome.record, seconds={"all": time.perf_counter() - started})))
