"""The pipeline with the bundled weights and the threads at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sresolve.core import parallel, pipeline
from sresolve.core.arrays import Size
from sresolve.core.diagnosis.diagnose import diagnose, survey
from sresolve.core.findings import DegradationSummary, Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.measurements.channels import Channels
from sresolve.core.model import Model
from sresolve.core.presets import Task, choose_examination, choose_frames
from sresolve.files.weights import bundled_weights
from sresolve.settings import Settings

_LEARNING_SHARE = 0.2  # of the progress bar


def enlarge_frames(
    frames: Sequence[Raster],
    sizes: Sequence[Size],
    settings: Settings,
    *,
    model: Model | None = None,
    keeps_model: bool = False,
    progress: Callable[[float], None] | None = None,
) -> pipeline.Enlargement:
    def show(rendered: float) -> None:
        if progress:
            progress(_LEARNING_SHARE + (1 - _LEARNING_SHARE) * rendered)

    with parallel.workers(settings.threads):
        return pipeline.enlarge(
            frames, sizes, settings, bundled_weights, saved=model, keeps_model=keeps_model, progress=show
        )


def describe_degradation(frames: Sequence[Raster], settings: Settings) -> DegradationSummary:
    """What a doubling of these frames would find. Of data, in its first channel."""
    size = frames[0].size
    frames, kind = choose_frames(settings, frames)
    if kind in pipeline.WITHOUT_MODEL:
        return Findings.without_model(kind).degradation
    task = Task(2 * size[0] / frames[0].size[0], kind)
    examination = choose_examination(settings, task)
    with parallel.workers(settings.threads):
        crops = survey([Channels(frames).pieces(0) if task.kind == "data" else frames], examination)
        diagnosis = diagnose(crops, examination, bundled_weights)
    return DegradationSummary.of(diagnosis.degradation, task.enlargement, diagnosis.content.n_colours)
