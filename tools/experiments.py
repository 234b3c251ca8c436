"""The papers' experiments, as Markdown tables. Run `python -m tools.experiments --help`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np

import sresolve
from sresolve.core.arrays import Array
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.metrics.convention import Convention, Scores, score
from sresolve.files.images import read_image
from sresolve.settings import METHODS
from tools.markdown import table
from tools.options import data_option

Originals = Mapping[str, Array]

METRICS = ("PSNR", "SSIM", "VSNR")
CLAIMS = (("gmm-pls", "gmm"), ("omlm", "mlm"))  # the papers say that the first of each beats the second


def patch_sizes(originals: Originals) -> str:
    """Ogawa's Table I: patch size, for gmm with 10 mixtures; means over the pictures"""
    rows = [
        [f"{side}x{side}", *_mean_cells(originals, patch_size=side, mixtures=10)] for side in (3, 6, 12, 18, 24, 30)
    ]
    return table(["patch", *METRICS], rows)


def mixtures(originals: Originals) -> str:
    """Ogawa's Table II: number of mixtures, for gmm with 3x3 patches; means over the pictures"""
    return table(
        ["mixtures", *METRICS], [[count, *_mean_cells(originals, mixtures=count)] for count in (3, 6, 9, 12, 15)]
    )


def methods(originals: Originals) -> str:
    """Ogawa's Table III: the methods at --preset paper"""
    names = ("bicubic", *METHODS)
    scores = {name: {method: _scores(pixels, method) for method in names} for name, pixels in originals.items()}
    scores["mean"] = {method: Scores.mean([row[method] for row in scores.values()]) for method in names}
    rows = [[name, method, *_cells(row[method])] for name, row in scores.items() for method in names]
    return table(["picture", "method", *METRICS], rows)


def small_inputs(originals: Originals) -> str:
    """Small inputs: mean PSNR on the middle of each quarter of each picture, with no bundled weights"""
    rows = []
    for preset, side in product(("paper", "balanced"), (32, 64, 128)):
        crops = [crop for pixels in originals.values() for crop in _quarter_crops(pixels, 2 * side)]
        if crops:
            psnr = {m: np.array([_scores(crop, m, preset).psnr for crop in crops]) for m in ("bicubic", *METHODS)}
            wins = [f"{np.sum(psnr[better] > psnr[worse])} of {len(crops)}" for better, worse in CLAIMS]
            rows.append([preset, f"{side}x{side}", *(f"{values.mean():.2f}" for values in psnr.values()), *wins])
    return table(["preset", "input", "bicubic", *METHODS, *(f"{a} beats {b}" for a, b in CLAIMS)], rows)


def _scores(original: Array, method: str, preset: str = "paper", **options: Any) -> Scores:
    size = original.shape[:2]
    small = bicubic(original, (size[0] // 2, size[1] // 2))
    if method == "bicubic":
        result = bicubic(small, size)
    else:
        result = sresolve.upscale(small, 2, method=method, preset=preset, pretrained=False, **options)
    return score(Raster(original), Raster(result), Convention())


def _mean_cells(originals: Originals, **options: Any) -> list[str]:
    return _cells(Scores.mean([_scores(pixels, "gmm", **options) for pixels in originals.values()]))


def _cells(scores: Scores) -> list[str]:
    return [f"{scores.psnr:.2f}", f"{scores.ssim:.4f}", f"{scores.vsnr:.2f}"]


def _quarter_crops(pixels: Array, side: int) -> list[Array]:
    quarters = [quarter for half in np.array_split(pixels, 2) for quarter in np.array_split(half, 2, axis=1)]
    return [_middle(quarter, side) for quarter in quarters if min(quarter.shape[:2]) >= side]


def _middle(pixels: Array, side: int) -> Array:
    top, left = (max(length - side, 0) // 2 for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


EXPERIMENTS = {"1": patch_sizes, "2": mixtures, "3": methods, "small": small_inputs}


@click.command(epilog="\b\n" + "\n".join(f"{name:6} {run.__doc__}" for name, run in EXPERIMENTS.items()))
@click.argument("tables", nargs=-1, type=click.Choice(tuple(EXPERIMENTS)), metavar="[TABLE]...")
@data_option
@click.option("--side", type=click.IntRange(min=32), default=512, help="Crop the originals, for a trial run.")
def main(tables: Sequence[str], data: Path, side: int) -> None:
    """Reduce the pictures of DATA/classic by two, enlarge them again and score them. By default, every table."""
    paths = sorted((data / "classic").glob("*.png"))
    if not paths:
        raise click.UsageError(f"{data / 'classic'} holds no PNG files; give --data the folder that has it")
    originals = {path.stem: _middle(read_image(path).frames[0].pixels, side // 2 * 2) for path in paths}
    print(f"{', '.join(originals)} at 2x, scored on {Convention()}.\n")
    for name in tables or EXPERIMENTS:
        print(f"### {EXPERIMENTS[name].__doc__}\n\n{EXPERIMENTS[name](originals)}\n", flush=True)


if __name__ == "__main__":
    main()
