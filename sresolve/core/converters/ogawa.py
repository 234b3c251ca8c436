"""GMM and GMM+PLS conversion as Ogawa, Hori, Takiguchi and Ariki give it, in the order of their equations.

Their source x is a row of `features`, whose last entry is a constant 1, and their target y is a row of `targets`.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.converters.clusters import k_means
from sresolve.core.converters.converter import Fit, Projection, fit_projection
from sresolve.core.converters.mixture import Mixture, PosteriorGate, fit_mixture
from sresolve.core.converters.regression import UNREGULARISED, Regression, gather_moments, regress, shared_moments
from sresolve.core.converters.samples import ConverterSize, Samples, TrainingSet
from sresolve.core.converters.simpls import simpls

FILTER_REACH = 3  # pixels that H1 to H4 read on each side
_K_MEANS_STEPS = 4  # before EM
_VARIANCE_FLOOR = 1e-3  # squared levels, so that no component collapses onto the flat patches
_MAX_LATENT = 256  # SIMPLS gains nothing past this, and each latent variable costs a pass


def fit_joint_mixture(
    training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator
) -> tuple[Projection, Mixture]:
    """Eqs. 1 and 2: P(z) for the joint vector z = [x; y], by EM. x is first turned to its principal axes."""
    sample = training.draw(size.n_gate_samples, rng)
    to_source = fit_projection(sample.features, view, size.n_gate_components, unit_contrast=False, whitening=0)
    joint_vectors = np.concatenate([to_source(sample.features), sample.targets.T])
    labels = k_means(joint_vectors, size.n_mixtures, _K_MEANS_STEPS, rng, signed=True).labels(joint_vectors)
    return to_source, fit_mixture(joint_vectors, labels, size.n_gate_steps, _VARIANCE_FLOOR, zero_mean=False)


def conditional_means(joint: Mixture, to_source: Floats) -> Floats:
    """Eq. 3's bracket for each mixture, mu_y + Sigma_yx inv(Sigma_xx) (x - mu_x), as a matrix on the features."""
    n_source = len(to_source)
    mu_x, mu_y = joint.means[:, :n_source], joint.means[:, n_source:]
    sigma_xx, sigma_xy = joint.covariances[:, :n_source, :n_source], joint.covariances[:, :n_source, n_source:]
    slopes = np.linalg.solve(sigma_xx, sigma_xy).mT
    matrices = slopes @ to_source
    matrices[:, :, -1] += mu_y - np.einsum("mtx,mx->mt", slopes, mu_x)
    return np.asarray(matrices, np.float32, order="C")


def posterior_weights(joint: Mixture, n_source: int) -> PosteriorGate:
    """Eq. 4: w_m(x), from the source's part of each component. `Mixture.weights` is alpha."""
    return PosteriorGate(joint.marginal(n_source))


def fit_gmm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    """The conversion function F(x) of Eq. 3: the conditional means, blended by the posteriors."""
    to_source, joint = fit_joint_mixture(training, view, size, rng)
    n_source = len(to_source.matrix)
    matrices = conditional_means(joint, to_source.matrix)
    regression = Regression(matrices, trial_matrices=matrices, n_latent=n_source, shrinkage=0.0)
    return regression.with_gate(to_source, posterior_weights(joint, n_source))


def high_frequency_components(enlarged: Floats) -> list[Floats]:
    """Eq. 5: I_LH1 to I_LH4, whose patches make x, without the outer `FILTER_REACH` pixels.

    Eq. 6's target needs no filter: y is a patch of the picture less its bicubic enlargement.
    """
    inner = slice(FILTER_REACH, -FILTER_REACH)
    across, down = enlarged[inner], enlarged[:, inner]
    h1 = across[:, 2:-4] - across[:, 5:-1]  # [0, 0, 1, 0, 0, -1], one before and two after the pixel
    h2 = down[2:-4] - down[5:-1]
    h3 = (across[:, :-6] + across[:, 6:]) / 2 - across[:, inner]  # [1/2, 0, 0, -1, 0, 0, 1/2]
    h4 = (down[:-6] + down[6:]) / 2 - down[inner]
    return [h1, h2, h3, h4]


def fit_gmm_pls(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    """Eq. 8, y = sum of w_m(x) beta_m x, as one SIMPLS regression (Eq. 7) on the vector [w_1 x, ..., w_M x]."""
    to_source, joint = fit_joint_mixture(training, view, size, rng)
    gate = posterior_weights(joint, len(to_source.matrix))
    n_mixtures, n_features = len(joint.weights), view.shape[1]

    def moments_of_weighted_sources(chunk: Samples) -> Floats:
        weights = gate.shares(to_source(chunk.features)).T
        weighted = (weights[:, :, None] * chunk.features[:, None, :]).reshape(len(chunk), n_mixtures * n_features)
        return shared_moments(replace(chunk, features=weighted), np.ones((1, len(chunk)), np.float32))

    moments = gather_moments(training, moments_of_weighted_sources)
    whole = regress(moments, UNREGULARISED, simpls, size.n_latent, _MAX_LATENT)
    betas, trial_betas = (
        np.stack(np.split(beta[0], n_mixtures, axis=1)) for beta in (whole.matrices, whole.trial_matrices)
    )
    return replace(whole, matrices=betas, trial_matrices=trial_betas).with_gate(to_source, gate)
