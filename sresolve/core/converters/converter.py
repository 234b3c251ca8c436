"""The form that all the methods share: a gate shares each sample out among linear maps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.converters.maps import LinearMaps
from sresolve.core.converters.samples import ConverterSize, TrainingSet

CONTRAST_FLOOR = 6.0  # levels; a fainter patch is not raised to unit contrast, since it is mostly rounding


class Gate(Protocol):
    def apply(self, maps: LinearMaps, features: Floats, points: Floats) -> Floats:
        """(n_samples, n_targets). `points` is the features' projection, (n_dims, n_samples)."""


def principal_axes(moments: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(moments.astype(float))
    return values[..., ::-1][..., :count].clip(0), vectors[..., ::-1][..., :count]


@dataclass(frozen=True)
class Projection:
    """Features to the few coordinates that a gate sees, divided by sqrt(energies . coordinates**2 + floor**2)."""

    matrix: Floats  # (n_dims, n_features)
    energies: Floats  # (n_dims,); all zero, with a floor of one, leaves the contrast in
    floor: float

    def __call__(self, features: Floats) -> Floats:
        points: Floats = self.matrix @ features.T
        points *= 1 / np.sqrt(self.energies @ np.square(points) + np.float32(self.floor**2))
        return points


def fit_projection(features: Floats, view: Floats, n_dims: int, *, unit_contrast: bool, whitening: float) -> Projection:
    """Principal components of `view` times the features. A `whitening` of one gives them all the same variance."""
    seen = features @ view.T
    if unit_contrast:
        seen /= np.sqrt(np.square(seen).sum(axis=1, keepdims=True) + CONTRAST_FLOOR**2)
    variances, vectors = principal_axes(seen.T.astype(float) @ seen / len(seen), n_dims)
    variances += 1e-7 * variances[0] + 1e-12
    spreads = variances ** (whitening / 2)
    matrix = ((vectors / spreads).T @ view).astype(np.float32)
    if unit_contrast:
        return Projection(matrix, np.square(spreads).astype(np.float32), CONTRAST_FLOOR)
    return Projection(matrix, np.zeros(len(matrix), np.float32), 1.0)


@dataclass(frozen=True)
class Converter:
    projection: Projection
    gate: Gate
    maps: LinearMaps

    def predict(self, features: Floats) -> Floats:
        """(n_samples, n_targets)."""
        return self.gate.apply(self.maps, features, self.projection(features))


@dataclass(frozen=True)
class Fit:
    converter: Converter
    trial: Converter  # the same without the held-out samples, so that they can still judge it
    n_latent: int
    shrinkage: float


# A method. Its second argument is the matrix that takes features to what the gate may see.
Fitter = Callable[[TrainingSet, Floats, ConverterSize, np.random.Generator], Fit]
