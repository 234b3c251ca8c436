"""The job that options describe, and its report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sresolve.api.options import Options, Progress, build_file_options, build_settings, side_inputs, with_saved_model
from sresolve.files.atomic import Location, check_destinations
from sresolve.jobs.upscale import Job, Outcome, run_job
from sresolve.settings import output_size
lazy from sresolve.jobs.records import Record
lazy from sresolve.reports import check_report_format, previews_wanted, write_report


def describe_job(source: Location, destination: Location, options: Options) -> Job:
    """The job, with its options validated."""
    model, options = with_saved_model(options)
    settings, files = build_settings(options), build_file_options(options)
    if files.scale is not None:
        output_size((1, 1), files.scale, files.width, files.height)  # a bad scale is bad for every file
    job = Job(source, destination, settings, files, model, options["save_model"], options["ref"])
    # A resumed batch may meet the model that an interrupted job left.
    job = replace(job, force=options["force"], replaces_model=options["force"] or options.get("skip_existing", False))
    if not options["report"]:
        return job

    check_report_format(options["report"])
    return replace(job, recorded=True, preview=previews_wanted(options["report"]) > 0)


def run_checked(job: Job, options: Options, progress: Progress | None) -> Outcome:
    """One job, if none of its outputs is in the way."""
    outputs = [path for path in (job.destination, options["report"], job.save_model) if path is not None]
    check_destinations(outputs, force=job.force, inputs=[job.source, *side_inputs(options)])
    return run_job(job, progress)


def report_on(jobs: Sequence[Job], outcomes: Sequence[Outcome], report: Path | None) -> list[Record]:
    """A record for each job. They are also written to `report`, if there is one."""
    records = [
        replace(
            outcome.record or Record(str(job.source), job.settings.method), error=outcome.error, notes=outcome.notes
        )
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
    if report:
        write_report(report, records, force=all(job.force for job in jobs))
    return records
