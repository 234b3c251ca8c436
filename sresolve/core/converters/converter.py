"""The form that all four methods share: a gate shares each sample out among linear maps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.clusters import NeighbourGate, TableGate
from sresolve.core.converters.mixture import Mixture

Gate = Mixture | TableGate | NeighbourGate


def principal_axes(moments: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(moments.astype(float))
    return values[..., ::-1][..., :count].clip(0), vectors[..., ::-1][..., :count]


@dataclass(frozen=True)
class Projection:
    """Features to the few coordinates that a gate sees."""

    matrix: Floats  # (n_gate, n_features)
    energies: Floats  # (n_gate,): times the squared coordinates, the squared contrast; zero leaves contrast in
    floor: float

    def __call__(self, features: Floats) -> Floats:
        points: Floats = self.matrix @ features.T
        points *= 1 / np.sqrt(self.energies @ np.square(points) + np.float32(self.floor**2))
        return points


def fit_projection(
    features: Floats, view: Floats, n_gate: int, floor: float | None, whitening: float = 1.0
) -> Projection:
    """Principal components of `view` times the features, at unit contrast unless `floor` is None."""
    seen = features @ view.T
    if floor is not None:
        seen /= np.sqrt(np.square(seen).sum(axis=1, keepdims=True) + floor**2)
    variances, vectors = principal_axes(seen.T.astype(float) @ seen / len(seen), n_gate)
    variances += 1e-7 * variances[0] + 1e-12
    spreads = variances ** (whitening / 2)
    matrix = ((vectors / spreads).T @ view).astype(np.float32)
    return Projection(matrix, (np.square(spreads) * (floor is not None)).astype(np.float32), floor or 1.0)


@dataclass(frozen=True)
class Converter:
    projection: Projection
    gate: Gate
    maps: Floats  # (n_regressors, n_targets, n_features)
    least_share: float = 0.0  # of a sample's largest in a mixture; the maps with less are left out

    def predict(self, features: Floats) -> Floats:
        """(n_samples, n_targets): Ogawa Eqs. 3 and 8. Fastest when `features` is stored feature by feature."""
        points = self.projection(features)
        if not isinstance(self.gate, Mixture):
            return self._chosen(features, self.gate.labels(points))
        if self.least_share:
            return self._blend_of_few(features, *self.gate.main_shares(points, self.least_share))
        blended: Floats = np.einsum("mtn,mn->tn", outputs_of_each(self.maps, features), self.gate.shares(points))
        return blended.T

    def _chosen(self, features: Floats, labels: Indices) -> Floats:
        order = np.argsort(labels.astype(np.uint16), kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._outputs(features, labels[order], order).take(places, axis=0)

    def _blend_of_few(self, features: Floats, regressors: Indices, samples: Indices, shares: Floats) -> Floats:
        from scipy.sparse import csc_array  # slow to import, and the default preset does not need it

        weights = csc_array((shares, samples, np.arange(len(shares) + 1)), (len(features), len(shares)))
        blended: Floats = weights @ self._outputs(features, regressors, samples)
        return blended

    def _outputs(self, features: Floats, regressors: Indices, samples: Indices) -> Floats:
        """A row for each pair of a regressor and a sample. The regressors are in order."""
        rows = np.ascontiguousarray(features)
        outputs = np.empty((len(samples), self.maps.shape[1]), np.float32)
        stops = np.searchsorted(regressors, np.arange(len(self.maps), dtype=regressors.dtype), "right").tolist()
        for matrix, start, stop in zip(self._transposed_maps, [0, *stops], stops, strict=False):
            np.matmul(rows.take(samples[start:stop], axis=0), matrix, out=outputs[start:stop])
        return outputs

    @cached_property
    def _transposed_maps(self) -> Floats:
        return np.ascontiguousarray(self.maps.mT)


def outputs_of_each(maps: Floats, features: Floats) -> Floats:
    """(n_regressors, n_targets, n_samples)."""
    return (maps.reshape(-1, maps.shape[2]) @ features.T).reshape(*maps.shape[:2], len(features))


@dataclass(frozen=True)
class Fit:
    converter: Converter
    trial: Converter  # the same without the held-out samples, so that they can still judge it
    n_latent: int
    shrinkage: float
