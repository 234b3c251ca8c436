"""From a recipe and crops of the input to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sresolve.core.diagnosis.crops import Crop
from sresolve.core.diagnosis.diagnose import Diagnosis
from sresolve.core.imaging.tiles import IDENTITY, TURNS, Turn
from sresolve.core.model import Chroma, Model, Step
from sresolve.core.network.configuration import configure
from sresolve.core.network.filters import FilterNetwork
from sresolve.core.network.layers import WeightLoader
from sresolve.core.training.pairs import Original
from sresolve.core.training.recipe import Lesson, Recipe
from sresolve.core.training.self_training import Taught, teach

_FILES_PER_HELD_OUT = 5


def fit_model(crops: Sequence[Crop], diagnosis: Diagnosis, recipe: Recipe, load: WeightLoader) -> tuple[Model, Taught]:
    """The model, and what its first step learned."""

    def networks(name: str | None, turns: Sequence[Turn] = (IDENTITY,)) -> tuple[FilterNetwork, ...]:
        if name is None or recipe.briefing is None:
            return ()
        return tuple(configure(load(name), recipe.briefing.turned(turn), recipe.scale) for turn in turns)

    taught: dict[Lesson, Taught] = {}  # two steps with the same lesson learn it once
    steps = []
    for part in recipe.steps:
        lesson, turned = part.lesson, networks(part.network, TURNS[: part.n_network_turns])
        if lesson not in taught:
            originals = originals_of(crops, lesson, recipe.trains_on_chroma)
            taught[lesson] = teach(Step(lesson.scale, turned[:1]), originals, lesson, recipe.seed)
        steps.append(replace(taught[lesson].step, networks=turned, n_correction_turns=part.n_correction_turns))

    chroma_networks = networks(recipe.chroma_network)
    chroma_steps = (Step(recipe.scale, chroma_networks),) if chroma_networks else tuple(steps)
    model = Model(
        method=recipe.method,
        preset=recipe.preset,
        scale=recipe.scale,
        found=diagnosis.degradation,
        undone=recipe.undone,
        steps=tuple(steps),
        chroma=recipe.chroma,
        chroma_steps=chroma_steps if recipe.chroma is Chroma.EACH_PLANE else (),
        chroma_network=chroma_networks[0] if recipe.chroma is Chroma.NETWORK else None,
        alpha_steps=tuple(Step(recipe.scale, (network,)) for network in networks(recipe.alpha_network)),
        back_projection=recipe.back_projection,
    )
    return model, taught[recipe.steps[0].lesson]


def originals_of(crops: Sequence[Crop], lesson: Lesson, with_chroma: bool) -> list[Original]:
    """Of real pairs, whole files are held out, if there are several."""
    files = sorted({crop.file_index for crop in crops})
    held_out = files[min(_FILES_PER_HELD_OUT // 2, len(files) - 1) :: _FILES_PER_HELD_OUT]
    return [
        Original(
            plane,
            crop.corner,
            degradation,
            truth=crop.truth,
            is_held_out=crop.file_index in held_out if len(files) > 1 else None,
        )
        for crop, degradation in zip(crops, lesson.degradations, strict=True)
        for plane in (crop.planes if with_chroma else crop.planes[:1])
    ]
