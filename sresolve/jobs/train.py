"""Fitting one model on a collection of pictures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sresolve.core import parallel, pipeline
from sresolve.core.findings import Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.measurements.channels import Channels
from sresolve.core.presets import Task, choose_kind
from sresolve.errors import SresolveError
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
    force: bool,
) -> Findings:
    """Write the model, and return what was found. Pictures are read one at a time, and only crops are kept.

    The first file decides the content. All the channels of data teach the one model.
    """

    first = read_image(paths[0], max_pixels=max_pixels).frames
    task = Task(scale, choose_kind(settings, first), is_collection=True)
    del first
    if task.kind in pipeline.WITHOUT_MODEL:
        raise SresolveError(f"{paths[0]}: counts as {task.kind}, for which there is no model; give another --content")

    def files() -> Iterator[Iterable[Raster]]:
        for index, path in enumerate(paths):
            frames = read_image(path, max_pixels=max_pixels).frames
            if task.kind == "data":
                channels = Channels(frames)
                yield from map(channels.pieces, range(len(channels)))
            else:
                yield frames
            progress(_READING_SHARE * (index + 1) / len(paths))

    with parallel.workers(settings.threads):
        model, findings = pipeline.learn(files(), task, settings, bundled_weights, {})
    write_model(model, output, force=force)
    return findings
