"""`sresolve eval`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

import click

from sresolve.api.options import build_settings, kernel_file, with_saved_model
from sresolve.cli import options as shared
from sresolve.cli.terminal import progress_bar, say
from sresolve.errors import SettingsError, SresolveError
from sresolve.settings import MAX_SCALE, METHODS, Settings
lazy from sresolve import reports
lazy from sresolve.core.metrics.convention import Convention
lazy from sresolve.core.parallel import workers
lazy from sresolve.files.atomic import check_destination
lazy from sresolve.jobs.evaluate import Evaluation, shortfalls
lazy from sresolve.jobs.evaluate_plan import plan

_EXPERIMENT_ONLY = {*Settings.__dataclass_fields__, "methods", "model", "blind"} - {"threads"}
_DEGRADATION = ("kernel", "blur", "noise", "jpeg_quality")


@click.command("eval", cls=shared.Command)
@click.argument("candidates", nargs=-1, type=shared.FILE)
@click.option("--ref", type=shared.FILE, required=True, metavar="PATH", help="The original, or a folder of them.")
@click.option("--scale", type=click.IntRange(2, MAX_SCALE), metavar="N", help="A whole factor (default 2).")
@click.option(
    "--method",
    "methods",
    type=click.Choice(tuple(METHODS)),
    multiple=True,
    metavar="NAME",
    help="Repeatable (default all four).",
)
@shared.preset_option
@click.option("--json", "print_json", is_flag=True, help="Print a list of records, not a table.")
@shared.rare_option(
    "--channel", type=click.Choice(("luma", "rgb")), default="luma", help="What is scored (default luma)."
)
@shared.rare_option("--shave", type=click.IntRange(min=0), metavar="N", help="Border left out (default the scale).")
@shared.rare_option("--min-psnr", type=float, metavar="DB", help="Exit with 1 if any result scores less.")
@shared.rare_option("--min-ssim", type=float, metavar="X", help="Exit with 1 if any result scores less.")
@shared.report_option
@shared.rare_option("--force", is_flag=True, help="Replace a report that exists.")
@shared.rare_option("--recursive", is_flag=True, help="Look in subfolders too.")
@shared.rare_option("--suffix", default="", metavar="TEXT", help="What the candidates' names add to the references'.")
@shared.restoring_options
@shared.degradation_options
@shared.rare_option("--blind", is_flag=True, help="Simulate that degradation, but leave the methods to estimate it.")
@shared.model_option
@shared.tuning_options
@shared.frame_option
@shared.max_pixels_option
@shared.quiet_option
@click.pass_context
def evaluate(
    ctx: click.Context, /, candidates: tuple[Path, ...], ref: Path, report: Path | None, **options: Any
) -> None:
    """Score CANDIDATES against an original: PSNR, SSIM and VSNR.

    With no candidates, reduce the original and enlarge it again by bicubic and by each method.

    \b
    Examples:
      sresolve eval --ref original.png
      sresolve eval --ref original.png a.png b.png --json
      sresolve eval --ref originals/ results/ --min-psnr 30
    """
    if candidates:
        _refuse_experiment_options(ctx)
    evaluation = _evaluation(options)
    steps = plan(ref, candidates, suffix=options["suffix"], recursive=options["recursive"])
    if report:
        reports.check_report_format(report)
        inputs = [*(path for step in steps for path in step.files), options["model"], kernel_file(options)]
        check_destination(report, force=options["force"], inputs=filter(None, inputs))

    records = []
    expected = len(steps) * (1 if candidates else 1 + len(evaluation.contenders))
    with workers(options["threads"]), progress_bar("eval", options["quiet"]) as show:
        for record in evaluation.records(steps, reports.previews_wanted(report)):
            records.append(record)
            show(len(records) / expected)

    click.echo(reports.as_json(records) if options["print_json"] else reports.as_table(records), nl=False)
    if report:
        reports.write_report(report, records, force=options["force"])
    for record in records:
        if record.offset and not options["quiet"]:
            down, right, gain = astuple(record.offset)
            say(f"{record.file}: is offset {right:g} px right, {down:g} px down; aligned, it gains {gain:.1f} dB")
    problems = [record.error for record in records if record.error]
    problems += [line for record in records for line in shortfalls(record, options["min_psnr"], options["min_ssim"])]
    for problem in problems:
        say(problem)
    if problems:
        ctx.exit(SresolveError.exit_code)


def _refuse_experiment_options(ctx: click.Context) -> None:
    for param in ctx.command.params:
        if (
            param.name in _EXPERIMENT_ONLY
            and ctx.get_parameter_source(param.name) is click.core.ParameterSource.COMMANDLINE
        ):
            raise SettingsError(f"{param.opts[0]} has no effect on pictures that exist; drop it, or the candidates")


def _evaluation(options: Mapping[str, Any]) -> Evaluation:

    # The experiment is the papers', on pictures, unless it is asked for data; those are sampled by area.
    options = {**options, "content": "picture" if options["content"] in (None, "auto") else options["content"]}
    if options["content"] == "data" and options["kernel"] is options["blur"] is None:
        options["kernel"] = "box"
    # A model has its own idea of the degradation, so the flags can only simulate one.
    is_blind = options["blind"] or options["model"]
    told = {name: value for name, value in options.items() if not (is_blind and name in _DEGRADATION)}
    methods = dict.fromkeys(options["methods"] or ([None] if options["model"] else METHODS))
    contenders = []
    for method in methods:
        model, implied = with_saved_model({**told, "method": method})
        contenders.append(build_settings(implied))
    scale = implied["scale"] or 2
    return Evaluation(
        scale,
        Convention(options["channel"], scale if options["shave"] is None else options["shave"]),
        build_settings(options),
        contenders,
        model,
        options["frame"],
        options["max_pixels"],
    )
