"""k-means, and the gate that picks one map for each point. Points are columns: (n_dims, n_points)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.maps import LinearMaps

_CHUNK_DISTANCES = 1 << 18  # that fit in the cache


@dataclass(frozen=True)
class Cells:
    """The parts of space nearest to each centre. Unless `signed`, a point and its negative are the same."""

    centres: Floats  # (n_cells, n_dims)
    signed: bool

    def labels(self, points: Floats) -> Indices:
        # The nearest centre c has the largest x . c - |c|^2 / 2.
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


def k_means(points: Floats, n_cells: int, steps: int, rng: np.random.Generator, *, signed: bool) -> Cells:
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
    """Each cell names its map."""

    cells: Cells
    choices: Indices  # (n_cells,)

    @classmethod
    def one_map_each(cls, cells: Cells) -> TableGate:
        return cls(cells, np.arange(len(cells.centres)))

    def apply(self, maps: LinearMaps, features: Floats, points: Floats) -> Floats:
        return maps.choose(features, self.labels(points))

    def labels(self, points: Floats) -> Indices:
        return self.choices[self.cells.labels(points)]

    def shares(self, points: Floats) -> Floats:
        return one_hot(self.labels(points), int(self.choices.max()) + 1)
