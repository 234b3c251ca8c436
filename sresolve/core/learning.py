"""From crops of the input and its degradation to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Size
from sresolve.core.cascade import Verdict, fit_cascade
from sresolve.core.diagnosis import Bundle
from sresolve.core.imaging.chroma import edge_energies
from sresolve.core.imaging.crops import Crop
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.pairs import Pair, generic_pair, make_pairs, variants
from sresolve.core.model import Enlarger, Model
from sresolve.core.pretrained.network import configure
from sresolve.core.recipes import Recipe, for_degradation, for_doubling_twice
from sresolve.core.stage import Stage
from sresolve.settings import Settings

_GENERIC_SHARE_OF_PATTERNS = 0.3  # of the pairs' pixels
_PATTERN_GAIN = 7.0  # dB on held-out blocks, which only a picture with few kinds of patch reaches
_COLOUR_EDGE_SHARE = 0.5  # of luma's edge energy, above which chroma's own edges get a full enlargement


def learn(
    crops: Sequence[Crop], degradation: Degradation, scale: int, settings: Settings, recipe: Recipe, bundle: Bundle
) -> tuple[Model, dict[str, Any]]:
    """The model, and what validation found."""
    recipe = for_degradation(recipe, degradation, settings)
    luma_edges, colour_edges = np.sum(
        parallel.run(lambda crop: edge_energies(crop.planes, degradation.noise), crops[:8]), axis=0
    )
    colourful = not recipe.plan.literal and colour_edges > _COLOUR_EDGE_SHARE * luma_edges
    sources = [(plane, crop.corner) for crop in crops for plane in crop.planes[: None if colourful else 1]]
    # An input teaches a doubling better than a larger step, for which it has fewer pairs.
    doubles = scale > 2 and not recipe.network and not recipe.plan.literal
    recipe = for_doubling_twice(recipe) if doubles else recipe
    enlarger, findings = _learn_enlarger(sources, degradation, 2 if doubles else scale, settings, recipe, bundle)
    enlargers: tuple[Enlarger, ...] = (enlarger,)
    if doubles:
        clean = Degradation()
        again = enlarger if degradation == clean else _learn_enlarger(sources, clean, 2, settings, recipe, bundle)[0]
        enlargers += (replace(again, stage_turns=1),)
    chroma = enlargers if colourful else ()
    if colourful and recipe.network:
        chroma = (Enlarger(scale, configure(bundle("small"), degradation, scale)),)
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


def _learn_enlarger(
    sources: Sequence[tuple[Floats, Size]],
    degradation: Degradation,
    scale: int,
    settings: Settings,
    recipe: Recipe,
    bundle: Bundle,
) -> tuple[Enlarger, dict[str, Any]]:
    budget = min(recipe.pair_pixels, int(recipe.pair_ratio * sum(plane.size for plane, _ in sources)))
    pairs = make_pairs(sources, degradation, scale, variants(scale, recipe.rescales), budget, settings.seed)
    start = Enlarger(scale, configure(bundle(recipe.network), degradation, scale) if recipe.network else None)
    estimates = parallel.run(lambda pair: start.first(pair.low, degradation.jpeg), pairs)

    def cascade(generic_share: float) -> tuple[tuple[Stage, ...], list[Verdict]]:
        pixels = int(generic_share * sum(pair.low.size for pair in pairs))
        generic = [generic_pair(degradation, scale, pixels)] if pixels and not recipe.plan.literal else []
        starts = estimates + [start.first(pair.low, degradation.jpeg) for pair in generic]
        return fit_cascade(pairs + generic, starts, settings.method, recipe, np.random.default_rng(settings.seed))

    stages, verdicts = cascade(recipe.generic_share)
    unguarded = recipe.free_stages and not recipe.plan.literal and recipe.generic_share < _GENERIC_SHARE_OF_PATTERNS
    if stages and unguarded and verdicts[0].gain_db > _PATTERN_GAIN:
        stages, verdicts = cascade(_GENERIC_SHARE_OF_PATTERNS)
    findings: dict[str, Any] = {"validation": [asdict(verdict) for verdict in verdicts], "estimated_gain_db": None}
    if pairs:
        first_gain = _gain_over_bicubic(pairs, estimates, scale) if start.network else 0.0
        findings["estimated_gain_db"] = round(first_gain + sum(v.gain_db for v in verdicts[: len(stages)]), 2)
    if not stages:
        reason = "did not help on held-out blocks" if verdicts else "needs a larger or less plain picture"
        reason = reason if recipe.stages else "adds nothing to the network on this much blur"
        findings["note"] = f"self-training {reason}, so the first enlargement stands"
    # A measured kernel need not look the same from every side.
    turns = (recipe.network_turns, recipe.stage_turns) if degradation.kernel.spread is None else (1, 1)
    return Enlarger(scale, start.network, turns[0], stages, turns[1], recipe.free_stages, recipe.restraint), findings


def _gain_over_bicubic(pairs: Sequence[Pair], estimates: Sequence[Floats], scale: int) -> float:
    errors = np.full(2, 1e-6)
    for pair, estimate in zip(pairs, estimates, strict=True):
        if pair.is_own:
            errors += [
                np.square((e - pair.high)[pair.held_out]).sum()
                for e in (Enlarger(scale).first(pair.low, None), estimate)
            ]
    return float(10 * np.log10(errors[0] / errors[1]))
