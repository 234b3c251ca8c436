"""The tuned presets' GMM and GMM+PLS.

Unlike in `ogawa`, the mixture has zero means and models the source alone, at unit contrast. Each component's map is
then a regression of its own, weighted by the posteriors and shrunken toward the global one.
"""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.converters.clusters import k_means
from sresolve.core.converters.converter import Fit, fit_projection
from sresolve.core.converters.mixture import PosteriorGate, fit_mixture
from sresolve.core.converters.regression import VALIDATED, Solver, gated_moments, regress
from sresolve.core.converters.samples import ConverterSize, TrainingSet
from sresolve.core.converters.simpls import simpls

_K_MEANS_STEPS = 2  # before EM
_VARIANCE_FLOOR = 3e-3  # of whitened coordinates, so that no component collapses
_MAX_LATENT = 32  # above this, only the full regression is tried
_LEAST_SHARE = 0.1  # of a sample's largest posterior; leaves it two or three maps
_FEW_OUTPUTS = 256  # of all the maps together; up to here, computing them all is quicker than choosing


def fit_gmm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    return _fit(training, view, size, rng, solver=None)


def fit_gmm_pls(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    return _fit(training, view, size, rng, solver=simpls)


def _fit(
    training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator, solver: Solver | None
) -> Fit:
    sample = training.draw(size.n_gate_samples, rng)
    projection = fit_projection(sample.features, view, size.n_gate_components, unit_contrast=True, whitening=1)
    points = projection(sample.features)
    labels = k_means(points, size.n_mixtures, _K_MEANS_STEPS, rng, signed=False).labels(points)
    mixture = fit_mixture(points, labels, size.n_gate_steps, _VARIANCE_FLOOR, zero_mean=True)
    moments = gated_moments(training, projection, mixture.shares)
    regression = regress(moments, VALIDATED, solver, size.n_latent, _MAX_LATENT)
    n_maps, n_targets, _ = regression.matrices.shape
    least_share = _LEAST_SHARE if n_maps * n_targets > _FEW_OUTPUTS else 0.0
    return regression.with_gate(projection, PosteriorGate(mixture, least_share))
