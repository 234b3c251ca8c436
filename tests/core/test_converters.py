"""The converters' kernels against scikit-learn and against the papers' equations written out."""

import pkgutil

import numpy as np
import pytest
from scipy.ndimage import correlate1d
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.mixture import GaussianMixture

from sresolve.core.converters.clusters import Cells, TableGate, k_means
from sresolve.core.converters.converter import Converter, Projection
from sresolve.core.converters.maps import LinearMaps
from sresolve.core.converters.mixture import PosteriorGate, fit_mixture
from sresolve.core.converters.ogawa import conditional_means, high_frequency_components, posterior_weights
from sresolve.core.converters.regression import shared_moments
from sresolve.core.converters.samples import ConverterSize, Samples, TrainingSet
from sresolve.core.converters.simpls import simpls
from sresolve.core.converters.zhang import NeighbourGate, mapping_matrices
from sresolve.settings import METHODS


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blobs(rng):
    """Three overlapping clouds in five dimensions, as columns, and a poor first partition."""
    clouds = [rng.normal(size=(400, 5)) @ (np.eye(5) + rng.normal(size=(5, 5)) / 3) + rng.normal(size=5) for _ in "abc"]
    points = np.concatenate(clouds).T.astype(np.float32)
    return points, np.digitize(points[0], np.quantile(points[0], [0.3, 0.7]))


def log_densities(mixture, points):
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    return np.array([np.log(w) + multivariate_normal(mean, cov).logpdf(points.T) for w, mean, cov in parts])


def samples_of(features, targets):
    ones = np.ones(len(features), np.float32)
    return Samples(features.astype(np.float32), targets.astype(np.float32), ones, ones)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_follows_scikit_learn_step_for_step(blobs):
    points, labels = blobs
    start, found = (fit_mixture(points, labels, steps, 1e-3, zero_mean=False) for steps in (0, 8))
    begin = {
        "weights_init": start.weights,
        "means_init": start.means,
        "precisions_init": np.linalg.inv(start.covariances),
    }
    expected = GaussianMixture(3, max_iter=8, tol=0, reg_covar=1e-3, **begin).fit(points.T.astype(float))
    np.testing.assert_allclose(found.weights, expected.weights_, atol=1e-3)
    np.testing.assert_allclose(found.means, expected.means_, atol=2e-3)
    np.testing.assert_allclose(found.covariances, expected.covariances_, atol=2e-3)
    np.testing.assert_allclose(found.shares(points).T, expected.predict_proba(points.T), atol=2e-3)


@pytest.mark.parametrize("zero_mean", [False, True])
def test_em_never_lowers_the_likelihood(blobs, zero_mean):
    fits = [fit_mixture(*blobs, steps, 1e-6, zero_mean) for steps in range(6)]
    assert np.all(np.diff([logsumexp(log_densities(fit, blobs[0]), axis=0).mean() for fit in fits]) > 0)
    np.testing.assert_allclose(fits[-1].shares(blobs[0]).sum(axis=0), 1, atol=1e-5)


def test_conversion_is_ogawas_equations_3_and_4(blobs):
    joint, source = fit_mixture(*blobs, 5, 1e-3, zero_mean=False), blobs[0][:3, :50]
    to_source = np.eye(3, 4, dtype=np.float32)
    converter = Converter(
        Projection(to_source, np.zeros(3), 1.0),
        posterior_weights(joint, 3),
        LinearMaps(conditional_means(joint, to_source)),
    )
    densities = np.exp(log_densities(joint.marginal(3), source))
    expected = sum(
        share * (mean[3:, None] + cov[3:, :3] @ np.linalg.inv(cov[:3, :3]) @ (source - mean[:3, None]))
        for share, mean, cov in zip(densities / densities.sum(axis=0), joint.means, joint.covariances, strict=True)
    )
    np.testing.assert_allclose(converter.predict(np.vstack([source, np.ones(50)]).T).T, expected, atol=1e-3)


@pytest.mark.parametrize("least", [1e-9, 0.1, 0.9])
def test_a_blend_of_the_main_maps_is_the_full_blend_with_lowered_shares(blobs, rng, least):
    gate, maps = fit_mixture(*blobs, 5, 1e-3, zero_mean=False), rng.normal(size=(3, 2, 5)).astype(np.float32)
    densities = np.exp(log_densities(gate, blobs[0]))
    shares = np.maximum(densities / densities.max(axis=0) - least, 0)
    expected = np.einsum("mtf,fn,mn->nt", maps, blobs[0], shares / shares.sum(axis=0))
    converter = Converter(
        Projection(np.eye(5, dtype=np.float32), np.zeros(5), 1.0), PosteriorGate(gate, least), LinearMaps(maps)
    )
    np.testing.assert_allclose(converter.predict(blobs[0].T), expected, atol=2e-3)
    assert converter.predict(blobs[0].T[:0]).shape == (0, 2)


def test_the_high_pass_filters_are_ogawas(rng):
    plane, first, second = rng.normal(size=(12, 15)), [0, 0, 1, 0, 0, -1], [0.5, 0, 0, -1, 0, 0, 0.5]
    expected = [correlate1d(plane, taps, axis)[3:-3, 3:-3] for taps in (first, second) for axis in (1, 0)]
    np.testing.assert_allclose(high_frequency_components(plane), expected, atol=1e-12)


# NIPALS equals SIMPLS only for one target, one component, or full rank.
@pytest.mark.parametrize(("n_targets", "n_latent"), [(1, 1), (1, 4), (3, 1), (3, 8)])
def test_simpls_agrees_with_scikit_learn(rng, n_targets, n_latent):
    x, y = rng.normal(size=(2, 200, 8)) @ rng.normal(size=(8, 8)), rng.normal(size=(2, 200, n_targets))
    x, y = x - x.mean(axis=1, keepdims=True), y + x[..., :n_targets]
    for found, features, targets in zip(simpls(x.mT @ x, x.mT @ y, [n_latent])[0], x, y, strict=True):
        expected = PLSRegression(n_latent, scale=False, tol=1e-20, max_iter=5000).fit(features, targets)
        np.testing.assert_allclose(found, expected.coef_.T, atol=1e-7)


def test_each_simpls_component_adds_an_orthogonal_part(rng):
    x, y = rng.normal(size=(1, 100, 6)), rng.normal(size=(1, 100, 3))
    fits = np.array([np.zeros((100, 3)), *(x[0] @ b[0] for b in simpls(x.mT @ x, x.mT @ y, range(1, 6)))])
    parts = np.diff(fits, axis=0).reshape(5, -1)
    np.testing.assert_allclose(np.triu(parts @ parts.T, 1), 0, atol=1e-9)


def test_simpls_of_nothing_is_zero():
    assert not simpls(np.zeros((1, 4, 4)), np.zeros((1, 4, 2)), [3])[0].any()


def test_coupled_dictionaries_are_principal_component_regression(rng):
    x, y = rng.normal(size=(80, 6)) * np.arange(1, 7), rng.normal(size=(80, 2))
    basis = np.linalg.svd(x)[2][:3].T
    expected = basis @ np.linalg.lstsq(x @ basis, y)[0]
    np.testing.assert_allclose(mapping_matrices((x.T @ x)[None], (x.T @ y)[None], [3])[0][0], expected, atol=1e-10)


def test_shared_moments_are_weighted_sums(rng):
    joint, shares = rng.normal(size=(60, 5)), rng.uniform(0.1, 1, (3, 60)).astype(np.float32)
    expected = np.einsum("mn,ni,nj->mij", shares, joint, joint)
    np.testing.assert_allclose(shared_moments(samples_of(joint[:, :3], joint[:, 3:]), shares), expected, atol=1e-4)


def test_k_means_follows_scikit_learn(blobs):
    start, found = (k_means(blobs[0], 4, steps, np.random.default_rng(1), signed=True) for steps in (0, 5))
    expected = KMeans(4, init=start.centres, n_init=1, max_iter=5, tol=0).fit(blobs[0].T)
    np.testing.assert_allclose(found.centres, expected.cluster_centers_, atol=1e-4)


def test_unsigned_cells_take_the_nearer_of_a_centre_and_its_negative(blobs, rng):
    centres = rng.normal(size=(6, 5)).astype(np.float32)
    distances = np.linalg.norm(blobs[0].T[:, None] - np.vstack([centres, -centres]), axis=2)
    assert np.array_equal(Cells(centres, signed=False).labels(blobs[0]), distances.argmin(axis=1) % 6)


def test_neighbour_selection_is_exact(rng):
    references, errors, points = rng.normal(size=(200, 4)), rng.random((200, 5)), rng.normal(size=(4, 40))
    nearest = np.argsort(np.linalg.norm(points.T[:, None] - references, axis=2), axis=1)[:, :3]
    expected = [np.argmin(3 * errors[a] + 2 * errors[b] + errors[c]) for a, b, c in nearest]
    assert NeighbourGate(references, errors, 3).labels(points).tolist() == expected


def test_a_hard_gate_applies_the_chosen_map(rng):
    features, maps, centres = (rng.normal(size=shape).astype(np.float32) for shape in ((90, 3), (5, 2, 3), (4, 3)))
    gate = TableGate(Cells(centres, signed=True), np.array([4, 0, 2, 0]))
    found = Converter(Projection(np.eye(3), np.zeros(3), 1.0), gate, LinearMaps(maps)).predict(features)
    np.testing.assert_allclose(found, np.einsum("ntf,nf->nt", maps[gate.labels(features.T)], features), atol=1e-5)


def fitted(method, form, features, targets, **size):
    samples = samples_of(np.c_[features, np.ones(len(features))], targets)
    training = TrainingSet(samples[:5000], samples[:0], samples[5000:])
    fitter = pkgutil.resolve_name(getattr(METHODS[method], form))
    size = ConverterSize(n_gate_components=4, n_gate_samples=6000, **size)
    fit = fitter(training, np.eye(4, 5, dtype=np.float32), size, np.random.default_rng(0))
    return fit.converter.predict(samples.features), samples


@pytest.mark.parametrize("form", ["tuned", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_one_regressor_is_least_squares(rng, method, form):
    features = rng.normal(size=(6000, 4)) * 20
    targets = features @ rng.normal(size=(4, 2)) + 3 + rng.normal(size=(6000, 2))
    found, samples = fitted(method, form, features, targets, n_mixtures=1, n_gate_steps=3, n_latent=5)
    np.testing.assert_allclose(found, samples.features @ np.linalg.lstsq(samples.features, targets)[0], atol=0.1)


@pytest.mark.parametrize("form", ["tuned", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_what_one_linear_map_cannot(rng, method, form):
    first_kind = rng.random((6000, 1)) < 0.5
    features = rng.normal(size=(6000, 4)) * np.where(first_kind, [40, 2, 8, 8], [2, 40, 8, 8])
    targets = np.where(first_kind, features[:, 2:], -features[:, 2:])
    n_neighbors = 8 if form == "paper" else 1
    found, _ = fitted(method, form, features, targets, n_mixtures=6, n_gate_steps=10, n_neighbors=n_neighbors)
    assert np.square(found - targets).mean() < 0.7 * np.square(targets).mean()
