"""`sresolve train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from sresolve.api.options import build_file_options, build_settings, side_inputs
from sresolve.cli import options as shared
from sresolve.cli.terminal import progress_bar, say
from sresolve.files.atomic import check_destination
lazy from sresolve.core.findings import TrainingFindings
lazy from sresolve.files.models.archive import write_model
lazy from sresolve.jobs.train import plan_training, run_training


@click.command(cls=shared.Command)
@click.argument("images", nargs=-1, required=True, type=shared.FILE)
@click.option("--output", "-o", required=True, type=shared.FILE, metavar="FILE", help="The model file to write.")
@click.option(
    "--ref", type=shared.FILE, metavar="PATH", help="Learn from larger pictures of the same scenes and names."
)
@click.option("--scale", type=click.IntRange(2, 4), metavar="N", help="2, 3 or 4 (default 2, or that of the pairs).")
@click.option("--recursive", "-r", is_flag=True, help="Read subfolders too.")
@shared.restoring_options
@shared.preset_option
@shared.method_option
@shared.force_option
@shared.degradation_options
@shared.tuning_options
@shared.max_pixels_option
@shared.quiet_option
def train(images: tuple[Path, ...], output: Path, scale: int | None, recursive: bool, **options: Any) -> None:
    """Fit one model on files and folders, for --model.

    \b
    Examples:
      sresolve train frames/ --output clip.npz
      sresolve train small/ --ref large/ --output scope.npz
      sresolve batch frames/ --out-dir big/ --model scope.npz
    """
    settings, max_pixels = build_settings(options), build_file_options(options).max_pixels
    plan = plan_training(images, options["ref"], recursive)
    inputs = [*plan.pictures, *(plan.references or ()), *side_inputs(options)]
    check_destination(output, force=options["force"], inputs=inputs)
    with progress_bar(str(output), options["quiet"]) as progress:
        model, findings = run_training(plan, scale, settings, max_pixels, progress)
    write_model(model, output, force=options["force"])
    if not options["quiet"]:
        for message in findings.left_out:
            say(f"{message}, so it was left out")
        say(f"{output}: {_outcome(findings)}")


def _outcome(findings: TrainingFindings) -> str:
    if not (found := findings.pairs):
        return findings.note or f"an estimated {findings.estimated_gain_db} dB over bicubic on held-out blocks"
    tested = f"{found.held_out} of {found.used} pairs" if found.used > 1 else "parts of the one pair"
    gains = f"{found.over_bicubic_db:+.2f} dB over bicubic and {found.over_no_model_db:+.2f} dB over no model"
    return f"{gains}, on {tested} that it did not learn from" + "; this model does not help" * (not found.helps)
