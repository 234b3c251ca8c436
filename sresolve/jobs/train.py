"""Fitting one model on a collection of pictures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sresolve.core import parallel, pipeline
from sresolve.core.findings import Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.presets import Task
from sresolve.files.images import read_image
from sresolve.files.models.archive import write_model
from sresolve.files.weights import bundled_weights
from sresolve.settings import Settings

_READING_SHARE = 0.3  # of the progress bar


def train_model(
    paths: Sequence[Path],
    output: Path,
    scale: int,
    settings: Settings,
    max_pixels: int,
    progress: Callable[[float], None],
) -> Findings:
    """Write the model, and return what was found. Pictures are read one at a time, and only crops are kept."""

    def files() -> Iterator[Sequence[Raster]]:
        for index, path in enumerate(paths):
            yield read_image(path, max_pixels=max_pixels).frames
            progress(_READING_SHARE * (index + 1) / len(paths))

    with parallel.workers(settings.threads):
        model, findings = pipeline.learn(files(), Task(scale, is_collection=True), settings, bundled_weights, {})
    write_model(model, output)
    return findings
