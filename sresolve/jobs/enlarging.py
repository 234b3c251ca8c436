"""The pipeline with the bundled weights at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sresolve.core import parallel, pipeline
from sresolve.core.arrays import Size
from sresolve.core.diagnosis import describe, diagnose
from sresolve.core.model import Model
from sresolve.core.raster import Raster
from sresolve.core.recipes import recipe_for
from sresolve.files.weights import bundled_weights
from sresolve.settings import Settings


def enlarge_frames(
    frames: Sequence[Raster],
    sizes: Sequence[Size],
    settings: Settings,
    *,
    model: Model | None = None,
    progress: Callable[[float], None] | None = None,
) -> pipeline.Enlargement:
    return pipeline.enlarge(frames, sizes, settings, bundled_weights, model, progress)


def describe_degradation(frames: Sequence[Raster], settings: Settings) -> dict[str, Any]:
    """What a doubling of these frames would set out to undo."""
    with parallel.workers(settings.threads):
        crops = pipeline.survey(frames, settings, recipe_for(settings))
        return describe(diagnose(crops, 2, 2, settings, bundled_weights), 2, len(crops[0].planes))
