"""k-means, and the gates that pick one regressor for each point. Points are columns: (n_dims, n_points)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_CHUNK_DISTANCES = 1 << 18


@dataclass(frozen=True)
class Cells:
    """The parts of space nearest to each centre. Unless `signed`, a point and its negative are the same."""

    centres: Floats  # (n_cells, n_dims)
    signed: bool

    def labels(self, points: Floats) -> Indices:
        halves = np.square(self.centres).sum(axis=1) / 2

        def nearest(span: slice) -> Indices:
            nearness = points[:, span].T @ self.centres.T
            if not self.signed:
                np.abs(nearness, out=nearness)
            nearness -= halves
            labels: Indices = nearness.argmax(axis=1)
            return labels

        spans = parallel.spans(points.shape[1], _CHUNK_DISTANCES // len(halves)) or [slice(0)]
        return np.concatenate(parallel.run(nearest, spans))


def k_means(points: Floats, n_cells: int, steps: int, signed: bool, rng: np.random.Generator) -> Cells:
    """Lloyd's algorithm from random points. Cells that end up empty are dropped."""
    cells = Cells(points.T[rng.permutation(points.shape[1])[:n_cells]], signed)
    for _ in range(steps):
        labels = cells.labels(points)
        signs = 1 if signed else np.sign(np.einsum("nd,dn->n", cells.centres[labels], points))
        counts = np.bincount(labels)
        sums = np.array([np.bincount(labels, coordinate) for coordinate in points * signs])
        cells = Cells((sums[:, counts > 0] / counts[counts > 0]).T.astype(np.float32, order="C"), signed)
    return cells


def one_hot(labels: Indices, count: int) -> Floats:
    shares = np.zeros((count, len(labels)), np.float32)
    shares[labels, np.arange(len(labels))] = 1
    return shares


@dataclass(frozen=True)
class TableGate:
    """Each cell names its regressor."""

    cells: Cells
    choices: Indices  # (n_cells,)

    def labels(self, points: Floats) -> Indices:
        return self.choices[self.cells.labels(points)]

    def shares(self, points: Floats) -> Floats:
        return one_hot(self.labels(points), int(self.choices.max()) + 1)


@dataclass(frozen=True)
class NeighbourGate:
    """The regressor with the least error over the nearest references, the nearer counting more (Zhang et al.)."""

    references: Floats  # (n_references, n_dims): the leading coordinates alone
    errors: Floats  # (n_references, n_regressors)
    n_neighbors: int

    @cached_property
    def _tree(self) -> KDTree:
        from scipy.spatial import KDTree  # slow to import, and only the paper preset's omlm needs it

        return KDTree(self.references, leafsize=32)

    def labels(self, points: Floats) -> Indices:
        ranks = np.arange(min(self.n_neighbors, len(self.references))) + 1
        neighbours = np.asarray(self._tree.query(points[: self.references.shape[1]].T, ranks.tolist())[1])
        return least_error(self.errors, neighbours)


def least_error(errors: Floats, neighbours: Indices) -> Indices:
    """For each row of `neighbours`, nearest first, the regressor with the least rank-weighted error."""
    ranks = np.arange(neighbours.shape[1], 0, -1, dtype=errors.dtype)
    choices: Indices = (ranks @ errors[neighbours]).argmin(axis=1)
    return choices
