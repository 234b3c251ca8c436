"""`sresolve train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from sresolve.cli import options as shared
from sresolve.cli.terminal import progress_bar, say
from sresolve.files.atomic import check_destination
from sresolve.files.formats import MAX_PIXELS


@click.command(cls=shared.Command)
@click.argument("images", nargs=-1, required=True, type=shared.FILE)
@click.option("--output", "-o", required=True, type=shared.FILE, metavar="FILE", help="The model file to write.")
@click.option("--scale", type=click.IntRange(2, 4), default=2, metavar="N", help="2, 3 or 4 (default 2).")
@click.option("--recursive", "-r", is_flag=True, help="Read subfolders too.")
@shared.restoring_options
@shared.preset_option
@shared.method_option
@shared.force_option
@shared.degradation_options
@shared.tuning_options
@shared.max_pixels_option
@shared.quiet_option
def train(images: tuple[Path, ...], output: Path, scale: int, recursive: bool, **options: Any) -> None:
    """Fit one model on files and folders, for --model.

    \b
    Examples:
      sresolve train frames/ --output scope.npz
      sresolve batch frames/ --out-dir big/ --model scope.npz
    """
    from sresolve.files.folders import images_in
    from sresolve.jobs.train import train_model

    settings = shared.build_settings(options)
    paths = [path for given in images for path in images_in(given, recursive)]
    check_destination(output, force=options["force"], inputs=[*paths, *filter(None, [shared.kernel_file(options)])])
    with progress_bar(str(output), options["quiet"]) as progress:
        findings = train_model(
            paths, output, scale, settings, options["max_pixels"] or MAX_PIXELS, progress, options["force"]
        )
    if not options["quiet"]:
        outcome = findings.note or f"an estimated {findings.estimated_gain_db} dB over bicubic on held-out blocks"
        say(f"{output}: {outcome}")
