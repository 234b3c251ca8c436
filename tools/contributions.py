"""What the network and the self-training each contribute. Run `python -m tools.contributions --help`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from sresolve.core.arrays import Array
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.metrics.convention import Convention, score
from sresolve.files.images import read_image
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.jobs.simulate import degrade
from sresolve.settings import Settings
from tools.benchmark.pictures import Pictures
from tools.markdown import table
from tools.options import data_option

_STREAK = tuple(map(tuple, np.eye(5) + 0.3 * np.eye(5, k=1) + 0.3 * np.eye(5, k=-1)))


def kinds(data: Path) -> Iterator[tuple[str, list[Array], dict[str, Any]]]:
    """A name, the originals, and the options that degrade them."""
    photographs, buildings = (
        [read_image(path).frames[0].pixels for path in sorted((data / name).glob("*.png"))[::step]]
        for name, step in (("classic", 1), ("urban100_small", 10))
    )
    text = Pictures(data).screenshot((360, 400)).original
    assert text is not None
    yield "photographs", photographs, {}
    yield "repeating structure", buildings, {}
    yield "text", [text], {}
    yield "JPEG of quality 50", photographs, {"jpeg_quality": 50}
    yield "a measured diagonal streak", photographs, {"kernel": _STREAK}
    yield "a blur of 4, past the networks' range", photographs, {"blur": 4}


def gains(original: Array, damage: dict[str, Any]) -> list[float]:
    """Over bicubic: of the network alone, of self-training alone, and of both."""
    size = original.shape[0] // 2 * 2, original.shape[1] // 2 * 2
    truth, settings = Raster(original[: size[0], : size[1]]), Settings(**damage)
    small = degrade(truth, 2, settings)
    both, unaided = (enlarge_frames([small], [size], replace(settings, pretrained=flag)) for flag in (True, False))
    bare = replace(both.model, steps=tuple(replace(step, corrections=()) for step in both.model.steps))
    results = [done.frames[0] for done in (enlarge_frames([small], [size], settings, model=bare), unaided, both)]
    plain, *scores = (score(truth, Raster(x), Convention()).psnr for x in (bicubic(small.pixels, size), *results))
    return [psnr - plain for psnr in scores]


@click.command()
@data_option
def main(data: Path) -> None:
    """Print the gain over bicubic in dB, at 2x and the default preset, with the degradation stated."""
    rows = [
        [name, *(f"{gain:.2f}" for gain in np.mean([gains(original, damage) for original in originals], axis=0))]
        for name, originals, damage in kinds(data)
    ]
    print(table(["input", "network alone", "self-training alone", "both"], rows))


if __name__ == "__main__":
    main()
