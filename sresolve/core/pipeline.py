"""The whole flow: survey the picture, diagnose it, choose a recipe, fit a model, and render."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sresolve.core.arrays import Array, Size
from sresolve.core.diagnosis.diagnose import diagnose, survey
from sresolve.core.findings import Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.model import Model
from sresolve.core.network.layers import WeightLoader
from sresolve.core.presets import Task, choose_examination, choose_recipe
from sresolve.core.rendering.frame import render_frames
from sresolve.core.training.fitting import fit_model
from sresolve.settings import Settings


@dataclass(frozen=True)
class Enlargement:
    frames: list[Array]
    model: Model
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
    return model, Findings.of(model, taught, task.enlargement, diagnosis.content.n_colours)


def enlarge(
    frames: Sequence[Raster],
    sizes: Sequence[Size],
    settings: Settings,
    load: WeightLoader,
    model: Model | None,
    progress: Callable[[float], None],
) -> Enlargement:
    """Each frame at its size, all by one model. `progress` gets the share of the rendering that is done."""
    seconds: dict[str, float] = {}
    task = Task(enlargement=max(sizes[0]) / max(frames[0].size))
    if model is None:
        model, findings = learn([frames], task, settings, load, seconds)
    else:
        findings = Findings.of(model, None, task.enlargement, frames[0].n_colours)
    with _timing(seconds, "enlarge"):
        results = render_frames(frames, sizes, model, progress)
    return Enlargement(results, model, findings, seconds)


@contextmanager
def _timing(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start
