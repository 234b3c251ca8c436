"""SIMPLS (de Jong, 1993) from X'X and X'Y alone, for a batch of regressions at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core.arrays import Floats


def simpls(xx: Floats, xy: Floats, latent_counts: Sequence[int]) -> list[Floats]:
    """Coefficients (n_models, n_features, n_targets) at each latent count. The models are nested: one pass."""
    n_models, n_features, n_targets = xy.shape
    most = max(latent_counts)
    rotations, basis = np.zeros((2, n_models, most, n_features))
    loadings = np.zeros((n_models, most, n_targets))
    remaining = xy.copy()
    exhausted = 1e-24 * np.square(xy).sum(axis=(1, 2))
    for latent in range(most):
        strengths, directions = np.linalg.eigh(remaining.mT @ remaining)
        rotation = remaining @ directions[:, :, -1:] * (strengths[:, -1] > exhausted)[:, None, None]
        loading = xx @ rotation
        scaling = _inverse_root(rotation.mT @ loading)
        rotation *= scaling
        rotations[:, latent], loadings[:, latent] = rotation[:, :, 0], (rotation.mT @ xy)[:, 0]
        earlier = basis[:, :latent]
        for _ in range(2):  # once leaves rounding errors that grow with each component
            loading -= earlier.mT @ (earlier @ loading)
        basis[:, latent] = (loading * _inverse_root(loading.mT @ loading))[:, :, 0]
        remaining -= basis[:, : latent + 1].mT @ (basis[:, : latent + 1] @ remaining)
    return [rotations[:, :count].mT @ loadings[:, :count] for count in latent_counts]


def _inverse_root(squares: Floats) -> Floats:
    return np.where(squares > 0, np.maximum(squares, 1e-300) ** -0.5, 0)
