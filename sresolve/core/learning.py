"""From crops of the input and its degradation to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sresolve.core import parallel
from sresolve.core.diagnosis import Bundle
from sresolve.core.imaging.chroma import edge_energies
from sresolve.core.imaging.crops import Crop
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.pairs import Source
from sresolve.core.model import Enlarger, Model
from sresolve.core.pretrained.conditions import is_crisp
from sresolve.core.pretrained.network import configure
from sresolve.core.recipes import Recipe, for_degradation, for_doubling_twice
from sresolve.core.self_training import SelfTraining
from sresolve.settings import Settings

_COLOUR_EDGE_SHARE = 0.5  # of luma's edge energy, above which chroma's own edges get a full enlargement


def learn(
    crops: Sequence[Crop], degradation: Degradation, scale: int, settings: Settings, recipe: Recipe, bundle: Bundle
) -> tuple[Model, dict[str, Any]]:
    """The model, and what validation found."""
    recipe = for_degradation(recipe, degradation, settings)
    colourful = not recipe.plan.literal and _has_colour_edges(crops, degradation)
    sources = [Source(plane, crop.corner) for crop in crops for plane in crop.planes[: None if colourful else 1]]
    if scale > 2 and not recipe.network and not recipe.plan.literal:
        enlargers, findings = _two_doublings(SelfTraining(sources, degradation, Enlarger(2), settings), recipe)
    else:
        start = _first_enlarger(recipe.network, degradation, scale, bundle)
        enlarger, findings = SelfTraining(sources, degradation, start, settings).run(recipe)
        enlargers = (enlarger,)
    chroma = enlargers if colourful else ()
    if colourful and recipe.network:
        chroma = (_first_enlarger("small", degradation, scale, bundle),)
    model = Model(
        settings.method,
        settings.preset,
        scale,
        degradation,
        enlargers,
        chroma,
        recipe.plan.literal,
        recipe.back_projects,
    )
    return model, findings


def _has_colour_edges(crops: Sequence[Crop], degradation: Degradation) -> bool:
    luma, colour = np.sum(parallel.run(lambda crop: edge_energies(crop.planes, degradation.noise), crops[:8]), axis=0)
    return bool(colour > _COLOUR_EDGE_SHARE * luma)


def _first_enlarger(network: str | None, degradation: Degradation, scale: int, bundle: Bundle) -> Enlarger:
    if network == "large" and is_crisp(degradation, scale):
        network = "crisp"
    return Enlarger(scale, configure(bundle(network), degradation, scale) if network else None)


def _two_doublings(training: SelfTraining, recipe: Recipe) -> tuple[tuple[Enlarger, ...], dict[str, Any]]:
    """An input teaches a doubling better than a larger step, for which it has fewer pairs."""
    recipe, clean = for_doubling_twice(recipe), Degradation()
    first, findings = training.run(recipe)
    second = first if training.degradation == clean else replace(training, degradation=clean).run(recipe)[0]
    return (first, replace(second, stage_turns=1)), findings
