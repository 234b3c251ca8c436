"""The form that all four methods share: a gate shares each sample out among linear maps."""

from __future__ import annotations

from dataclasses import dataclass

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

    def predict(self, features: Floats) -> Floats:
        """(n_samples, n_targets): Ogawa Eqs. 3 and 8. Fastest when `features` is stored feature by feature."""
        points = self.projection(features)
        if not isinstance(self.gate, Mixture):
            return _outputs_of_chosen(self.maps, features, self.gate.labels(points))
        blended: Floats = np.einsum("mtn,mn->tn", outputs_of_each(self.maps, features), self.gate.shares(points))
        return blended.T


def _outputs_of_chosen(maps: Floats, features: Floats, labels: Indices) -> Floats:
    """Sorted by regressor, each sample meets only its own map."""
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    grouped = features.T.take(order, axis=1)
    outputs = np.empty((maps.shape[1], len(order)), np.float32)
    stops = np.bincount(labels, minlength=len(maps)).cumsum().tolist()
    for matrix, start, stop in zip(maps, [0, *stops], stops, strict=False):
        np.matmul(matrix, grouped[:, start:stop], out=outputs[:, start:stop])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return outputs.take(places, axis=1).T


def outputs_of_each(maps: Floats, features: Floats) -> Floats:
    """(n_regressors, n_targets, n_samples)."""
    return (maps.reshape(-1, maps.shape[2]) @ features.T).reshape(*maps.shape[:2], len(features))


@dataclass(frozen=True)
class Fit:
    converter: Converter
    trial: Converter  # the same without the held-out samples, so that they can still judge it
    n_latent: int
    shrinkage: float
