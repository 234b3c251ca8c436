"""Corrections fitted one after another on the pairs, for as long as held-out blocks show a gain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.converter import principal_axes
from sresolve.core.correction.correction import Correction, Layout
from sresolve.core.correction.paper_features import PaperFeatures
from sresolve.core.correction.pixel_features import PixelFeatures
from sresolve.core.model import Step
from sresolve.core.training.pairs import Pair
from sresolve.core.training.recipe import Cascade, DerivativePatches
from sresolve.core.training.sampling import collect_samples
from sresolve.core.training.validation import Verdict, judge

_MIN_SAMPLES, _MIN_HELD_OUT = 100, 16  # with fewer, validation passes a bad fit by chance
_CONTEXT = 2  # output pixels of the estimate on each side of a cell
_MAX_FEATURES, _MAX_TARGETS = 48, 24  # of the paper's patches; larger ones go through PCA, to keep EM affordable
_PCA_SAMPLES = 6000


class Fitted(NamedTuple):
    corrections: tuple[Correction, ...]
    trials: tuple[Correction, ...]  # the same without the held-out samples
    verdicts: list[Verdict]


def fit_cascade(start: Step, pairs: Sequence[Pair], estimates: Sequence[Floats], cascade: Cascade, seed: int) -> Fitted:
    """`estimates` are what `start` makes of the pairs."""
    rng = np.random.default_rng(seed)
    corrections: list[Correction] = []
    trials, verdicts = [], []
    for stage in range(cascade.n_stages if pairs else 0):
        layout: Layout
        if isinstance(cascade.patches, DerivativePatches):
            layout = _paper_layout(cascade.patches.size, pairs, estimates, rng)
        else:
            is_bicubic = stage == 0 and not start.networks
            layout = PixelFeatures(
                step=start.scale,
                input_window=cascade.patches.size,
                estimate_window=0 if is_bicubic else start.scale + 2 * _CONTEXT,
                target_window=start.scale + 2 * cascade.patches.overlap,
            )
        training = collect_samples(layout, pairs, estimates, cascade.n_samples, rng)
        if len(training.own) < _MIN_SAMPLES or len(training.held_out) < _MIN_HELD_OUT:
            break
        max_mixtures = max(1, training.size // cascade.min_samples_per_mixture)
        size = replace(cascade.size, n_mixtures=min(cascade.size.n_mixtures, max_mixtures))
        fit = cascade.fitter(training, layout.view(), size, rng)
        verdict = judge(fit, training.held_out, cascade.validation)
        del training  # before the next stage's samples are made
        verdicts.append(verdict)
        if not verdict.strength:
            break
        corrections.append(Correction(layout, fit.converter, verdict.strength))
        trials.append(Correction(layout, fit.trial, verdict.strength))
        if stage + 1 < cascade.n_stages:
            estimates = _corrected(trials[-1], pairs, estimates)
    return Fitted(tuple(corrections), tuple(trials), verdicts)


def _corrected(correction: Correction, pairs: Sequence[Pair], estimates: Sequence[Floats]) -> list[Floats]:
    return parallel.run(lambda index: correction.apply(pairs[index].low, estimates[index]), range(len(pairs)))


def _paper_layout(size: int, pairs: Sequence[Pair], estimates: Sequence[Floats], rng: np.random.Generator) -> Layout:
    layout = PaperFeatures(size)
    if 4 * size**2 <= _MAX_FEATURES:
        return layout
    sample = collect_samples(layout, pairs, estimates, _PCA_SAMPLES, rng).own
    return PaperFeatures(size, _basis(sample.features[:, :-1], _MAX_FEATURES), _basis(sample.targets, _MAX_TARGETS))


def _basis(rows: Floats, count: int) -> Floats:
    _, axes = principal_axes(rows.T @ rows, count)
    return axes.T.astype(np.float32, order="C")
