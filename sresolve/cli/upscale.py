"""`sresolve upscale`."""

from __future__ import annotations

import sys
from typing import Any

import click

from sresolve.cli.jobs import describe_job, enlarging_options, publish, side_inputs
from sresolve.cli.options import FILE, FILE_OR_STREAM, Command, rare_option
from sresolve.cli.terminal import progress_bar
from sresolve.errors import SettingsError
from sresolve.files.atomic import STDIO, check_destinations, name_of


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
    from sresolve.jobs.upscale import upscale_file

    job = describe_job(source, destination, options)
    if destination == STDIO and sys.stdout.isatty():
        raise SettingsError("stdout: is a terminal; redirect it, or name a file")
    outputs = [path for path in (destination, options["report"], options["save_model"]) if path is not None]
    check_destinations(outputs, force=options["force"], inputs=[source, *side_inputs(options)])

    with progress_bar(name_of(source), options["quiet"]) as progress:
        outcome = upscale_file(job, progress)
    publish([job], [outcome], options)
