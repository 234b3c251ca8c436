"""GMM and GMM+PLS conversion (Ogawa, Hori, Takiguchi and Ariki)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.converters.clusters import k_means
from sresolve.core.converters.converter import Fit, Projection, fit_projection
from sresolve.core.converters.mixture import Mixture, fit_mixture
from sresolve.core.converters.regression import Regression, gated_moments, gather_moments, regress, shared_moments
from sresolve.core.converters.samples import Plan, Samples, TrainingSet
from sresolve.core.converters.simpls import simpls

_VARIANCE_FLOOR = 3e-3  # of whitened coordinates
_JOINT_FLOOR = 1e-3  # in the squared units of the features
_MOST_LATENT = 32
_LEAST_SHARE = 0.1  # leaves each sample two or three maps
_FEW_OUTPUTS = 256  # of all the maps together; up to here, computing them all is quicker than choosing


def fit_gmm(training: TrainingSet, view: Floats, plan: Plan, rng: np.random.Generator) -> Fit:
    projection, mixture = _fit_gate(training.draw(plan.gate_samples, rng), view, plan, rng)
    if not plan.literal:
        return _blended(regress(gated_moments(training, projection, mixture), plan), projection, mixture)
    maps = conditional_maps(mixture, projection.matrix)
    return Regression(maps, maps, len(projection.matrix), 0.0).behind(
        projection, mixture.marginal(len(projection.matrix))
    )


def fit_gmm_pls(training: TrainingSet, view: Floats, plan: Plan, rng: np.random.Generator) -> Fit:
    projection, mixture = _fit_gate(training.draw(plan.gate_samples, rng), view, plan, rng)
    gate = mixture.marginal(len(projection.matrix))
    if not plan.literal:
        moments = gated_moments(training, projection, gate)
        return _blended(regress(moments, plan, simpls, _MOST_LATENT), projection, gate)

    def stacked_moments(chunk: Samples) -> Floats:
        """Eq. 8 as one regression on [w_1 x, ..., w_M x]."""
        shares = gate.shares(projection(chunk.features)).T
        stacked = (shares[:, :, None] * chunk.features[:, None, :]).reshape(len(chunk), width)
        return shared_moments(replace(chunk, features=stacked), np.ones((1, len(chunk)), np.float32))

    width = len(gate.weights) * view.shape[1]
    stacked = regress(gather_moments(training, stacked_moments), plan, simpls, 256)
    maps, trial_maps = (np.stack(np.split(m[0], len(gate.weights), axis=1)) for m in (stacked.maps, stacked.trial_maps))
    return Regression(maps, trial_maps, stacked.n_latent, 0.0).behind(projection, gate)


def conditional_maps(joint: Mixture, to_source: Floats) -> Floats:
    """Eq. 3's regressions, as maps of features whose last is a constant 1. The source is `to_source` of them."""
    n = len(to_source)
    slopes = np.linalg.solve(joint.covariances[:, :n, :n], joint.covariances[:, :n, n:]).mT
    maps = slopes @ to_source
    maps[:, :, -1] += joint.means[:, n:] - np.einsum("mtx,mx->mt", slopes, joint.means[:, :n])
    return np.asarray(maps, np.float32, order="C")


def _blended(regression: Regression, projection: Projection, gate: Mixture) -> Fit:
    n_outputs = regression.maps[:, :, 0].size
    return regression.behind(projection, gate, _LEAST_SHARE if n_outputs > _FEW_OUTPUTS else 0.0)


def _fit_gate(sample: Samples, view: Floats, plan: Plan, rng: np.random.Generator) -> tuple[Projection, Mixture]:
    """The paper's mixture of the joint vector (Eq. 1), or else a zero-mean one of the source alone."""
    if plan.literal:
        projection = fit_projection(sample.features, view, plan.n_gate, None, whitening=0)
        points = np.concatenate([projection(sample.features), sample.targets.T])
        labels = k_means(points, plan.n_mixtures, 4, True, rng).labels(points)
        return projection, fit_mixture(points, labels, plan.em_steps, _JOINT_FLOOR, zero_mean=False)
    projection = fit_projection(sample.features, view, plan.n_gate, plan.contrast_floor)
    points = projection(sample.features)
    labels = k_means(points, plan.n_mixtures, 2, False, rng).labels(points)
    return projection, fit_mixture(points, labels, plan.em_steps, _VARIANCE_FLOOR, zero_mean=True)
