"""The whole flow: survey the picture, diagnose it, choose a recipe, fit a model, and render."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sresolve.core.arrays import Array, Size
from sresolve.core.diagnosis.diagnose import diagnose, survey
from sresolve.core.findings import Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.measurements.channels import Channels
from sresolve.core.measurements.labels import render_labels
from sresolve.core.model import Model
from sresolve.core.network.layers import WeightLoader
from sresolve.core.presets import Task, choose_examination, choose_frames, choose_recipe
from sresolve.core.rendering.frame import render_frames
from sresolve.core.rendering.pixel_art import render_pixel_art
from sresolve.core.training.fitting import fit_model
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
            results = list(map(WITHOUT_MODEL[kind], frames, sizes))
        return Enlargement(results, None, Findings.without_model(kind), seconds)
    if task.kind == "data":
        return _enlarge_data(Channels(frames), sizes, task, settings, load, saved, keeps_model, progress)
    if saved:
        model, findings = saved, Findings.of(saved, None, task, frames[0].n_colours)
    else:
        model, findings = learn([frames], task, settings, load, seconds)
    with _timing(seconds, "enlarge"):
        results = render_frames(frames, sizes, model, progress)
    return Enlargement(results, model, findings, seconds)


def _enlarge_data(
    channels: Channels,
    sizes: Sequence[Size],
    task: Task,
    settings: Settings,
    load: WeightLoader,
    saved: Model | None,
    keeps_model: bool,
    progress: Callable[[float], None],
) -> Enlargement:
    seconds: dict[str, float] = {}
    results, findings = channels.empty_results(sizes), []
    models: list[Model] = []
    for channel in range(len(channels)):
        if saved:
            model, found = saved.of_channel(channel, len(channels)), Findings.of(saved, None, task, n_colours=1)
        else:
            model, found = learn([channels.pieces(channel)], task, settings, load, seconds)
        if keeps_model or not models:
            models.append(model)
            findings.append(found)
        with _timing(seconds, "enlarge"):
            channels.render(channel, model, results, progress)
    return Enlargement(results, replace(models[0], later_channels=tuple(models[1:])), findings[0], seconds)


@contextmanager
def _timing(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
