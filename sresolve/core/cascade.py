"""Self-training: stages fitted one after another on the pairs, for as long as held-out blocks show a gain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.converter import Fit, principal_axes
from sresolve.core.converters.gmm import fit_gmm, fit_gmm_pls
from sresolve.core.converters.mlm import fit_mlm, fit_omlm
from sresolve.core.converters.samples import Plan, Samples, TrainingSet
from sresolve.core.imaging.pairs import Pair
from sresolve.core.imaging.paper_features import PaperFeatures
from sresolve.core.imaging.pixel_features import PixelFeatures
from sresolve.core.recipes import Recipe
from sresolve.core.sampling import collect_samples
from sresolve.core.stage import Layout, Stage

FITTERS: dict[str, Callable[[TrainingSet, Floats, Plan, np.random.Generator], Fit]] = {
    "gmm": fit_gmm,
    "gmm-pls": fit_gmm_pls,
    "mlm": fit_mlm,
    "omlm": fit_omlm,
}
_LEAST_SAMPLES = 100
_LEAST_HELD_OUT = 16
_CONTEXT = 2  # output pixels of the estimate on each side of a cell
_MOST_FEATURES, _MOST_TARGETS = 48, 24  # of the paper's patches; larger ones go through PCA


@dataclass(frozen=True)
class Verdict:
    """What validation made of one stage."""

    mixtures: int
    latent: int
    shrinkage: float
    gain_db: float
    strength: float  # 0 when the stage is not applied


def fit_cascade(
    pairs: Sequence[Pair], estimates: Sequence[Floats], method: str, recipe: Recipe, rng: np.random.Generator
) -> tuple[tuple[Stage, ...], list[Verdict]]:
    stages: list[Stage] = []
    verdicts = []
    for index in range(recipe.stages if pairs else 0):
        layout = _layout(pairs, estimates, recipe, index, rng)
        training = collect_samples(layout, pairs, estimates, recipe, rng)
        if len(training.own) < _LEAST_SAMPLES or len(training.held_out) < _LEAST_HELD_OUT:
            break
        most = max(1, training.size // recipe.samples_per_mixture)
        plan = replace(recipe.plan, n_mixtures=min(recipe.plan.n_mixtures, most))
        fit = FITTERS[method](training, layout.view(), plan, rng)
        strength, gain = _judge(fit, training.held_out, recipe)
        del training
        verdicts.append(Verdict(len(fit.converter.maps), fit.n_latent, fit.shrinkage, gain, strength))
        if not strength:
            break
        strength *= recipe.trust * min(1, recipe.credible_gain / gain)
        stages.append(Stage(layout, fit.converter, strength))
        if index + 1 < recipe.stages:
            estimates = _advanced(Stage(layout, fit.trial, strength), pairs, estimates)
    return tuple(stages), verdicts


def _advanced(stage: Stage, pairs: Sequence[Pair], estimates: Sequence[Floats]) -> list[Floats]:
    return parallel.run(lambda index: stage.apply(pairs[index].low, estimates[index]), range(len(pairs)))


def _judge(fit: Fit, held_out: Samples, recipe: Recipe) -> tuple[float, float]:
    """The strength at which to apply the fit, and its gain in dB on the held-out samples."""
    chunks = held_out.chunks(4096)
    found = np.concatenate(parallel.run(lambda chunk: fit.trial.predict(chunk.features), chunks))
    products = (held_out.targets, held_out.targets), (held_out.targets, found), (found, found)
    before, agreement, size = (float(held_out.importance @ (a * b).sum(axis=1, dtype=float)) for a, b in products)
    strength = 1.0 if recipe.plan.literal else float(np.clip(agreement / (size + 1e-12), 0, 1))
    after = before - 2 * strength * agreement + strength**2 * size
    gain = float(10 * np.log10((before + 1e-6) / (max(after, 0) + 1e-6)))
    return (strength if gain > recipe.least_gain else 0.0), gain


def _layout(
    pairs: Sequence[Pair], estimates: Sequence[Floats], recipe: Recipe, index: int, rng: np.random.Generator
) -> Layout:
    if not recipe.plan.literal:
        scale = len(pairs[0].high) // len(pairs[0].low)
        context = scale + 2 * _CONTEXT if index or recipe.network else 0
        return PixelFeatures(scale, recipe.patch_size, context, scale + 2 * recipe.overlap)
    layout = PaperFeatures(recipe.patch_size)
    if 4 * recipe.patch_size**2 <= _MOST_FEATURES:
        return layout
    sample = collect_samples(layout, pairs, estimates, replace(recipe, samples=6000), rng).own
    features, targets = (
        principal_axes(values.T @ values, most)[1].T.astype(np.float32, order="C")
        for values, most in ((sample.features[:, :-1], _MOST_FEATURES), (sample.targets, _MOST_TARGETS))
    )
    return PaperFeatures(recipe.patch_size, features, targets)
