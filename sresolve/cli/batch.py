"""`sresolve batch`."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sresolve.api.options import side_inputs
from sresolve.cli.jobs import enlarging_options, publish
from sresolve.cli.options import FILE, POSITIVE, Command, rare_option
from sresolve.cli.terminal import printable, progress_bar, say
from sresolve.errors import SettingsError
from sresolve.machine import available_cores, available_memory
lazy from sresolve.api.running import describe_job
lazy from sresolve.jobs.batch_plan import Batch, BatchPlan, create_folders, plan_batch
lazy from sresolve.jobs.cluster import run_on_cluster
lazy from sresolve.jobs.upscale import Job, Outcome
lazy from sresolve.jobs.workers import run_locally
lazy from sresolve.reports import previews_wanted

SOME_FAILED = 3


@click.command(cls=Command)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=FILE)
@click.option("--out-dir", type=FILE, required=True, metavar="DIR", help="Where the results go.")
@rare_option("--recursive", is_flag=True, help="Take subfolders too, and mirror them.")
@rare_option("--skip-existing", is_flag=True, help="Keep the results that exist, to resume.")
@rare_option("--suffix", default="", metavar="TEXT", help="Added to each name, before the extension.")
@rare_option("--jobs", type=POSITIVE, metavar="N", help="At most N files at a time (default one a core).")
@rare_option("--dry-run", is_flag=True, help="Print each input and its output, and write nothing.")
@rare_option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which shares the storage.")
@enlarging_options
@rare_option(
    "--ref",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Score against the originals of the same names.",
)
@rare_option("--save-model", type=FILE, metavar="DIR", help="Keep what each picture taught, as NAME.npz.")
def batch(inputs: tuple[Path, ...], out_dir: Path, **options: Any) -> None:
    """Enlarge files and folders. The exit code is 3 if some of them fail.

    \b
    Examples:
      sresolve batch photos/ --out-dir big/ --recursive --skip-existing
    """
    suffix = options["suffix"]
    if Path(f"name{suffix}").name != f"name{suffix}":
        raise SettingsError(f"--suffix is {suffix!r}; give part of a file name, and the folder with --out-dir")
    template = replace(describe_job("", "", options), only_enlarges=True)
    flags = {name: options[name] for name in ("recursive", "force", "skip_existing", "report")}
    request = Batch(inputs, out_dir, template, suffix, side_inputs=side_inputs(options), **flags)
    plan = plan_batch(request)
    if options["dry_run"]:
        for job in plan.jobs:
            click.echo(f"{printable(job.source)} -> {printable(job.destination)}")
        errors = list(plan.unreadable.values())
        written, n_large = f"{len(plan.jobs)} to write", 0
    else:
        create_folders(request, plan)
        outcomes = _run(plan.jobs, options)
        errors = [*plan.unreadable.values(), *(outcome.error for outcome in outcomes if outcome.error)]
        n_large = sum(outcome.was_large_enough for outcome in outcomes)
        written = f"{sum(not outcome.error for outcome in outcomes) - n_large} written"
        publish(plan.jobs, outcomes, options)

    for error in errors:
        say(error)
    if not options["quiet"]:
        for message in plan.unsupported:
            say(message)
        say(_summary(written, len(errors), n_large, plan))
    if errors:
        raise click.exceptions.Exit(SOME_FAILED)


def _run(jobs: Sequence[Job], options: Mapping[str, Any]) -> list[Outcome]:
    """The outcomes, in the order of the jobs."""
    if options["report"]:
        n_previews = previews_wanted(options["report"])
        jobs = [replace(job, preview=index < n_previews) for index, job in enumerate(jobs)]
    outcomes = {}
    with progress_bar(f"{len(jobs)} files", options["quiet"]) as show, closing(_finished(jobs, options)) as finished:
        for index, outcome in finished:
            outcomes[index] = outcome
            show(len(outcomes) / len(jobs))
    return [outcomes[index] for index in range(len(jobs))]


def _finished(jobs: Sequence[Job], options: Mapping[str, Any]) -> Generator[tuple[int, Outcome]]:
    if options["scheduler"] is not None:
        return run_on_cluster(jobs, options["scheduler"], options["jobs"])

    cores = options["threads"] or available_cores()
    return run_locally(jobs, options["jobs"] or cores, cores, available_memory())


def _summary(written: str, n_failed: int, n_large: int, plan: BatchPlan) -> str:
    counts = {
        "failed": n_failed,
        "already large enough": n_large,
        "already there": plan.n_existing,
        "in formats that are not supported": len(plan.unsupported),
        "passed over as not images": plan.n_passed_over,
    }
    return ", ".join([written, *(f"{count} {what}" for what, count in counts.items() if count)])
