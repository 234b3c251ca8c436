"""The whole flow: sample the picture, diagnose its degradation, learn to undo it, and render."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Size
from sresolve.core.diagnosis import Bundle, describe, diagnose
from sresolve.core.imaging.crops import Crop, sample_crops
from sresolve.core.learning import learn
from sresolve.core.model import Model
from sresolve.core.pretrained.conditions import SCALES
from sresolve.core.raster import Raster
from sresolve.core.recipes import Recipe, recipe_for
from sresolve.core.rendering import render
from sresolve.settings import Settings

_LEARNING_SHARE = 0.2  # of the progress bar


@dataclass(frozen=True)
class Enlargement:
    frames: list[Array]
    model: Model
    findings: dict[str, Any]
    seconds: dict[str, float]


def enlarge(
    frames: Sequence[Raster],
    sizes: Sequence[Size],
    settings: Settings,
    bundle: Bundle,
    model: Model | None = None,
    progress: Callable[[float], None] | None = None,
) -> Enlargement:
    """Each frame at its size, all by one model, which is learned from them unless it is given."""
    seconds: dict[str, float] = {}
    report = progress or (lambda _: None)
    enlargement = max(sizes[0]) / max(frames[0].size)
    findings: dict[str, Any] = {"estimated_gain_db": None, "note": "a saved model was applied, with no self-training"}
    with parallel.workers(settings.threads):
        if model is None:
            model, findings = fit(frames, enlargement, settings, recipe_for(settings), bundle, seconds)
        results: list[Array] = []
        share = (1 - _LEARNING_SHARE) / len(frames)
        with _timing(seconds, "enlarge"):
            for frame, size in zip(frames, sizes, strict=True):
                results.append(
                    render(frame, size, model, lambda done: report(_LEARNING_SHARE + share * (len(results) + done)))
                )
    n_colours = frames[0].pixels.shape[2] - frames[0].has_alpha
    return Enlargement(results, model, summary(model, enlargement, n_colours) | findings, seconds)


def fit(
    frames: Iterable[Raster],
    enlargement: float,
    settings: Settings,
    recipe: Recipe,
    bundle: Bundle,
    seconds: dict[str, float],
) -> tuple[Model, dict[str, Any]]:
    scale = model_scale(enlargement)
    with _timing(seconds, "estimate"):
        crops = survey(frames, settings, recipe)
        degradation = diagnose(crops, scale, enlargement, settings, bundle)
    with _timing(seconds, "fit"):
        return learn(crops, degradation, scale, settings, recipe, bundle)


def survey(frames: Iterable[Raster], settings: Settings, recipe: Recipe) -> list[Crop]:
    return sample_crops(frames, recipe.crop_side, recipe.crop_pixels, np.random.default_rng(settings.seed))


def model_scale(enlargement: float) -> int:
    """The next whole scale up, since reducing a result loses nothing that the output could show."""
    return min(max(math.ceil(enlargement - 0.02), SCALES[0]), SCALES[-1])


def summary(model: Model, enlargement: float, n_colours: int) -> dict[str, Any]:
    first = model.enlargers[0]
    return {
        "degradation": describe(model.degradation, enlargement, n_colours),
        "first_enlargement": "network" if first.network else "bicubic",
        "stages": len(first.stages),
    }


@contextmanager
def _timing(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start
