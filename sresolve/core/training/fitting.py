"""From a recipe and crops of the input to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sresolve.core.diagnosis.crops import Crop
from sresolve.core.diagnosis.diagnose import Diagnosis
from sresolve.core.model import Chroma, Model, Step
from sresolve.core.network.filters import configure
from sresolve.core.network.layers import WeightLoader
from sresolve.core.training.pairs import Original
from sresolve.core.training.recipe import Lesson, Recipe
from sresolve.core.training.self_training import Taught, teach


def fit_model(crops: Sequence[Crop], diagnosis: Diagnosis, recipe: Recipe, load: WeightLoader) -> tuple[Model, Taught]:
    """The model, and what its first step learned."""

    def first_enlargement(network: str | None, scale: int) -> Step:
        return Step(scale, (configure(load(network), diagnosis.degradation, scale),) if network else ())

    taught: dict[Lesson, Taught] = {}  # two steps with the same lesson learn it once
    steps = []
    for part in recipe.steps:
        lesson = part.lesson
        if lesson not in taught:
            start = first_enlargement(part.network, lesson.scale)
            taught[lesson] = teach(start, _originals(crops, lesson, recipe.trains_on_chroma), lesson, recipe.seed)
        step = taught[lesson].step
        steps.append(
            replace(step, networks=step.networks * part.n_network_turns, n_correction_turns=part.n_correction_turns)
        )

    chroma_steps: tuple[Step, ...] = ()
    if recipe.chroma is Chroma.EACH_PLANE:
        chroma_steps = (
            (first_enlargement(recipe.chroma_network, recipe.scale),) if recipe.chroma_network else tuple(steps)
        )
    model = Model(
        method=recipe.method,
        preset=recipe.preset,
        scale=recipe.scale,
        found=diagnosis.degradation,
        undone=diagnosis.degradation,
        steps=tuple(steps),
        chroma=recipe.chroma,
        chroma_steps=chroma_steps,
        back_projection=recipe.back_projection,
    )
    return model, taught[recipe.steps[0].lesson]


def _originals(crops: Sequence[Crop], lesson: Lesson, with_chroma: bool) -> list[Original]:
    return [
        Original(plane, crop.corner, degradation)
        for crop, degradation in zip(crops, lesson.degradations, strict=True)
        for plane in (crop.planes if with_chroma else crop.planes[:1])
    ]
