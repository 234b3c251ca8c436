"""What `upscale` and `batch` share: their options, and the printing of their results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import click

from sresolve.cli import options as shared
from sresolve.cli.terminal import say
from sresolve.files.atomic import STDIO, name_of
from sresolve.settings import WRAPS
lazy from sresolve.api.running import report_on
lazy from sresolve.jobs.upscale import Job, Outcome
lazy from sresolve.reports import as_table

enlarging_options = shared.together(
    shared.size_options,
    shared.restoring_options,
    shared.rare_option(
        "--wrap",
        type=click.Choice(WRAPS),
        is_flag=False,
        flag_value="both",
        help="Continue the picture round its edges, for tiles and panoramas.",
    ),
    shared.preset_option,
    shared.method_option,
    shared.force_option,
    shared.file_options,
    shared.degradation_options,
    shared.tuning_options,
    shared.model_option,
    shared.report_option,
    shared.quiet_option,
)


def publish(jobs: Sequence[Job], outcomes: Sequence[Outcome], options: Mapping[str, Any]) -> None:
    """Print the notes and the scores, and write the report."""
    results = list(zip(jobs, outcomes, strict=True))
    if not options["quiet"]:
        for job, outcome in results:
            for note in outcome.notes:
                say(f"{name_of(job.source)}: {note}")
    if options["report"] or options["ref"]:
        records = report_on(jobs, outcomes, options["report"])
        if not options["report"]:
            click.echo(as_table(records), nl=False, err=any(job.destination == STDIO for job in jobs))
