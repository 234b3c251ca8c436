"""A Gaussian mixture with full covariances. Points are columns: (n_dims, n_points).

A log-density is linear in the products x_i x_j of a point extended by a 1. So the E step is one matrix product on
those terms, and the M step is its transpose.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.maps import LinearMaps

_CHUNK_TERMS = 1 << 20  # that fit in the cache
_LEAST_LOG = np.float32(-30)  # keeps subnormal numbers, which are slow, out of the products


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # (n_mixtures,); Ogawa's alpha
    means: Floats  # (n_mixtures, n_dims)
    covariances: Floats  # (n_mixtures, n_dims, n_dims)

    def marginal(self, n_dims: int) -> Mixture:
        return Mixture(self.weights, self.means[:, :n_dims], self.covariances[:, :n_dims, :n_dims])

    @cached_property
    def coefficients(self) -> Floats:
        """(n_mixtures, n_terms): times `quadratic_terms`, the log of weight times density."""
        n_mixtures, n_dims = self.means.shape
        precisions = np.linalg.inv(self.covariances)
        pulls = np.einsum("mij,mj->mi", precisions, self.means)
        form = np.zeros((n_mixtures, n_dims + 1, n_dims + 1))
        form[:, :-1, :-1] = -precisions * (1 - np.eye(n_dims) / 2)
        form[:, :-1, -1] = pulls
        log_volumes = np.linalg.slogdet(2 * np.pi * self.covariances)[1]
        form[:, -1, -1] = np.log(self.weights) - (log_volumes + (pulls * self.means).sum(axis=1)) / 2
        rows, cols = np.triu_indices(n_dims + 1)
        return form[:, rows, cols].astype(np.float32, order="C")

    def log_densities(self, points: Floats) -> Floats:
        """(n_mixtures, n_points), weights included."""
        logs = np.empty((len(self.weights), points.shape[1]), np.float32)
        for span in _spans(points):
            np.matmul(self.coefficients, quadratic_terms(points[:, span]), out=logs[:, span])
        return logs

    def shares(self, points: Floats) -> Floats:
        """(n_mixtures, n_points) posteriors: Ogawa Eq. 4."""
        return _softmax(self.log_densities(points))

    def main_shares(self, points: Floats, least: float) -> tuple[Indices, Indices, Floats]:
        """(components, points, shares), by component, of the posteriors above `least` times each point's largest.

        Each is lowered by that much before they are made to sum to one, so that no share jumps as it drops out.
        """
        logs = self.log_densities(points)
        logs -= logs.max(axis=0)
        kept = np.flatnonzero(logs > np.float32(np.log(least)))
        components, columns = np.divmod(kept.astype(np.uint32), np.uint32(points.shape[1]))
        shares = np.exp(logs.take(kept)) - np.float32(least)
        shares /= np.bincount(columns, shares).astype(np.float32).take(columns)
        return components, columns, shares


@dataclass(frozen=True)
class PosteriorGate:
    """Blends the maps by a mixture's posteriors."""

    mixture: Mixture
    least_share: float = 0.0  # of a sample's largest; the maps with less are left out

    def apply(self, maps: LinearMaps, features: Floats, points: Floats) -> Floats:
        if self.least_share:
            return maps.blend_few(features, *self.mixture.main_shares(points, self.least_share))
        return maps.blend(features, self.shares(points))

    def shares(self, points: Floats) -> Floats:
        return self.mixture.shares(points)


def quadratic_terms(points: Floats) -> Floats:
    """The upper triangle of [x; 1] [x; 1]', row by row, for each point."""
    n_dims, n_points = points.shape
    terms = np.empty(((n_dims + 1) * (n_dims + 2) // 2, n_points), np.float32)
    start = 0
    for dim in range(n_dims):
        stop = start + n_dims - dim
        np.multiply(points[dim:], points[dim], out=terms[start:stop])
        terms[stop] = points[dim]
        start = stop + 1
    terms[start] = 1
    return terms


def fit_mixture(points: Floats, labels: Indices, steps: int, floor: float, zero_mean: bool) -> Mixture:
    """EM from a hard partition. `floor` is added to each variance, so no component can collapse."""
    spans, components = _spans(points), np.unique(labels)[:, None]
    terms = parallel.run(lambda span: quadratic_terms(points[:, span]), spans)
    sums = sum((labels[span] == components).astype(np.float32) @ t.T for span, t in zip(spans, terms, strict=True))
    mixture = _maximise(np.asarray(sums, float), len(points), floor, zero_mean)
    for _ in range(steps):
        mixture = _maximise(_expected_sums(mixture, terms), len(points), floor, zero_mean)
    return mixture


def _expected_sums(mixture: Mixture, terms: list[Floats]) -> Floats:
    coefficients = mixture.coefficients
    sums: Floats = np.sum(parallel.run(lambda t: _softmax(coefficients @ t) @ t.T, terms), axis=0, dtype=float)
    return sums


def _maximise(sums: Floats, n_dims: int, floor: float, zero_mean: bool) -> Mixture:
    counts = sums[:, -1] + 1e-6
    rows, cols = np.triu_indices(n_dims + 1)
    moments = np.empty((len(sums), n_dims + 1, n_dims + 1))
    moments[:, rows, cols] = moments[:, cols, rows] = sums / counts[:, None]
    means = np.zeros((len(sums), n_dims)) if zero_mean else moments[:, :-1, -1]
    covariances = moments[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
    # float32 sums are off by a millionth of the second moment, which must not make a variance negative.
    rounding = 1e-6 * np.trace(moments[:, :-1, :-1], axis1=1, axis2=2)[:, None, None]
    return Mixture(counts / counts.sum(), means, covariances + np.eye(n_dims) * (floor + rounding))


def _softmax(logs: Floats) -> Floats:
    logs -= logs.max(axis=0)
    np.maximum(logs, np.full(logs.shape[1], _LEAST_LOG), out=logs)  # a row is quicker here than a scalar
    np.exp(logs, out=logs)
    logs *= 1 / logs.sum(axis=0)
    return logs


def _spans(points: Floats) -> list[slice]:
    n_dims, n_points = points.shape
    return parallel.spans(n_points, 2 * _CHUNK_TERMS // (n_dims + 1) ** 2) or [slice(0)]
