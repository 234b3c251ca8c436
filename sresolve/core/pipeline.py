"""The whole flow: survey the picture, diagnose it, choose a recipe, fit a model, and render."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from sresolve.core.arrays import Array, Size
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.diagnosis.diagnose import diagnose, survey
from sresolve.core.findings import Findings, PairFindings, TrainingFindings
from sresolve.core.imaging.raster import Raster
from sresolve.core.measurements.channels import Channels
from sresolve.core.measurements.labels import render_labels
from sresolve.core.model import Model
from sresolve.core.network.layers import WeightLoader
from sresolve.core.presets import Task, choose_examination, choose_frames, choose_recipe
from sresolve.core.rendering.frame import render_frames
from sresolve.core.rendering.pixel_art import render_pixel_art
from sresolve.core.training.fitting import fit_model, originals_of
from sresolve.core.training.recipe import Recipe
from sresolve.core.training.self_training import Taught
from sresolve.core.training.trial import held_out_gains
from sresolve.settings import Settings

WITHOUT_MODEL = {"labels": render_labels, "pixel-art": render_pixel_art}


@dataclass(frozen=True)
class Enlargement:
    frames: list[Array]
    model: Model | None  # labels and pixel art have none
    findings: Findings
    seconds: dict[str, float]


def learn(
    files: Iterable[Iterable[Raster]], task: Task, settings: Settings, load: WeightLoader, seconds: dict[str, float]
) -> tuple[Model, Findings]:
    with _timing(seconds, "estimate"):
        examination = choose_examination(settings, task)
        crops = survey(files, examination)
        diagnosis = diagnose(crops, examination, load)
    with _timing(seconds, "fit"):
        recipe = choose_recipe(settings, diagnosis, task)
        model, taught = fit_model(crops, diagnosis, recipe, load)
    return model, Findings.of(model, taught, task, diagnosis.content.n_colours)


def learn_from_pairs(
    crops: Sequence[Crop], task: Task, settings: Settings, load: WeightLoader
) -> tuple[Model, TrainingFindings]:
    """From crops that come with their truth. The held-out ones are also enlarged as they would be with no model."""

    def fit(crops: Sequence[Crop], task: Task, settings: Settings) -> tuple[Model, Taught, Recipe]:
        diagnosis = diagnose(crops, choose_examination(settings, task), load)
        recipe = choose_recipe(settings, diagnosis, task)
        return *fit_model(crops, diagnosis, recipe, load), recipe

    model, taught, recipe = fit(crops, task, settings)
    alone = replace(task, is_collection=False, has_pairs=False)
    originals = originals_of(crops, recipe.steps[0].lesson, with_chroma=False)
    gains = held_out_gains(crops, originals, taught.trial, lambda own: fit(own, alone, settings)[0])
    pairs = PairFindings(
        len({crop.file_index for crop in crops}), len(gains), *np.mean(gains, axis=0).round(2).tolist()
    )
    return model, TrainingFindings(**vars(Findings.of(model, taught, task, len(crops[0].planes))), pairs=pairs)


def enlarge(
    frames: Sequence[Raster],
    sizes: Sequence[Size],
    settings: Settings,
    load: WeightLoader,
    *,
    saved: Model | None,
    keeps_model: bool,
    progress: Callable[[float], None],
) -> Enlargement:
    """Each frame at its size. Without `keeps_model`, data returns only its first channel's, which bounds the memory."""
    seconds: dict[str, float] = {}
    frames, kind = choose_frames(settings, frames)
    task = Task(max(sizes[0]) / max(frames[0].size), kind)
    if kind in WITHOUT_MODEL:
        with _timing(seconds, "enlarge"):
            results = list(map(WITHOUT_MODEL[kind], frames, sizes, strict=True))
        return Enlargement(results, None, Findings.without_model(kind), seconds)

    def model_for(parts: Iterable[Raster], given: Model | None, n_colours: int) -> tuple[Model, Findings]:
        if given:
            return given, Findings.of(given, None, task, n_colours)
        return learn([parts], task, settings, load, seconds)

    if kind == "picture":
        model, findings = model_for(frames, saved, frames[0].n_colours)
        with _timing(seconds, "enlarge"):
            results = render_frames(frames, sizes, model, progress)
        return Enlargement(results, model, findings, seconds)

    channels, kept = Channels(frames), list[tuple[Model, Findings]]()
    results = channels.empty_results(sizes)
    for channel in range(len(channels)):
        model, findings = model_for(channels.pieces(channel), saved and saved.of_channel(channel, len(channels)), 1)
        if keeps_model or not kept:
            kept.append((model, findings))
        with _timing(seconds, "enlarge"):
            channels.render(channel, model, results, progress)
    (model, findings), *later = kept
    return Enlargement(results, replace(model, later_channels=tuple(each for each, _ in later)), findings, seconds)


@contextmanager
def _timing(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
