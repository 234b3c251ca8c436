"""What `upscale` and `batch` share: their options, the job that those describe, and its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sresolve.cli import options as shared
from sresolve.cli.terminal import say
from sresolve.files.atomic import STDIO, name_of
from sresolve.settings import WRAPS, output_size

if TYPE_CHECKING:
    from sresolve.jobs.upscale import Job, Outcome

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


def describe_job(source: str, destination: str, options: Mapping[str, Any]) -> Job:
    """The job, with its options validated."""
    from sresolve.jobs.upscale import Job

    _, options = shared.with_saved_model(options)
    settings, files = shared.build_settings(options), shared.build_file_options(options)
    if files.scale is not None:
        output_size((1, 1), files.scale, files.width, files.height)  # a bad scale is bad for every file
    job = Job(source, destination, settings, files, options["model"], options["save_model"], options["ref"])
    # A resumed batch may meet the model that an interrupted job left.
    job = replace(job, force=options["force"], replaces_model=options["force"] or options.get("skip_existing", False))
    if not options["report"]:
        return job
    from sresolve.reports import check_report_format, previews_wanted

    check_report_format(options["report"])
    return replace(job, recorded=True, preview=previews_wanted(options["report"]) > 0)


def side_inputs(options: Mapping[str, Any]) -> list[Path]:
    """The files besides the pictures that a run reads, and so must not overwrite."""
    return [path for path in (options["model"], options["ref"], shared.kernel_file(options)) if path]


def publish(jobs: Sequence[Job], outcomes: Sequence[Outcome], options: Mapping[str, Any]) -> None:
    """Print the notes and the scores, and write the report."""
    results = list(zip(jobs, outcomes, strict=True))
    if not options["quiet"]:
        for job, outcome in results:
            for note in outcome.notes:
                say(f"{name_of(job.source)}: {note}")
    if not (options["report"] or options["ref"]):
        return
    from sresolve import reports
    from sresolve.jobs.records import Record

    records = [
        outcome.record or Record(str(job.source), job.settings.method, error=outcome.error) for job, outcome in results
    ]
    if options["report"]:
        reports.write_report(options["report"], records, force=options["force"])
    else:
        click.echo(reports.as_table(records), nl=False, err=any(job.destination == STDIO for job in jobs))
