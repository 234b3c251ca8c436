"""Multiple linear mappings and their optimised form as Zhang, Li, Xiong, Liu and Gao give them, in their order.

Their LR feature x is a row of `features`, and their HR feature y a row of `targets`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.clusters import Cells, TableGate, k_means, one_hot
from sresolve.core.converters.converter import Fit, Projection, fit_projection, principal_axes
from sresolve.core.converters.maps import LinearMaps
from sresolve.core.converters.regression import (
    UNREGULARISED,
    Regularisation,
    gated_moments,
    gather_moments,
    regress,
    shared_moments,
)
from sresolve.core.converters.samples import ConverterSize, Samples, TrainingSet

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_CLUSTER_DIMS = 14  # principal components that k-means sees; the rest are mostly noise
_WHITENING = 0.3  # lets the weaker of them count, without drowning the strong
_NEIGHBOUR_DIMS = 8  # a k-d tree is no quicker than a full search in many more
_SEARCH_CELLS, _SEARCH_STEPS = 2048, 2


def feature_subspaces(
    sample: Samples, view: Floats, size: ConverterSize, rng: np.random.Generator, *, signed: bool
) -> tuple[Projection, Cells]:
    """Section 2.1: k-means divides the LR features into the K subspaces for which Eq. 1 is solved."""
    n_dims = min(size.n_gate_components, _CLUSTER_DIMS)
    projection = fit_projection(sample.features, view, n_dims, unit_contrast=True, whitening=_WHITENING)
    return projection, k_means(projection(sample.features), size.n_mixtures, size.n_gate_steps, rng, signed=signed)


def lr_subdictionary(xx: Floats, n_atoms: int) -> tuple[Floats, Floats]:
    """Eq. 2: the orthonormal B_l is the leading eigenvectors of X X'. Returns A A', which is diagonal, and B_l."""
    return principal_axes(xx, n_atoms)


def hr_subdictionary(lr_atoms: Floats, code_energies: Floats, xy: Floats) -> Floats:
    """Eqs. 3 and 4: B_h = Y A' inv(A A'), with the codes A = B_l' X. Returns its transpose."""
    hr_atoms: Floats = lr_atoms.mT @ xy / code_energies[..., None]
    return hr_atoms


def mapping_matrices(xx: Floats, xy: Floats, atom_counts: Sequence[int]) -> list[Floats]:
    """Eq. 5, read as F = B_h B_l', for each size of dictionary. Leaving atoms out regularises it, in lambda's place."""
    code_energies, lr_atoms = lr_subdictionary(xx, max(atom_counts))
    hr_atoms = hr_subdictionary(lr_atoms, code_energies, xy)
    return [lr_atoms[..., :count] @ hr_atoms[:, :count] for count in atom_counts]


def fit_mappings(
    training: TrainingSet, projection: Projection, gate: TableGate, size: ConverterSize, regularisation: Regularisation
) -> Fit:
    """Eqs. 2 to 5 in each of the gate's subspaces."""
    moments = gated_moments(training, projection, gate.shares)
    return regress(moments, regularisation, mapping_matrices, size.n_latent).with_gate(projection, gate)


def fit_mlm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    return _fit_mlm(training, training.draw(size.n_gate_samples, rng), view, size, rng)


def _fit_mlm(
    training: TrainingSet, sample: Samples, view: Floats, size: ConverterSize, rng: np.random.Generator
) -> Fit:
    projection, subspaces = feature_subspaces(sample, view, size, rng, signed=True)
    return fit_mappings(training, projection, TableGate.one_map_each(subspaces), size, UNREGULARISED)


def fit_omlm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    """Section 2.2: EM from MLM's mappings. Each sample moves to the one that reconstructs it best; all are refitted."""
    references = training.draw(size.n_gate_samples, rng)
    start = _fit_mlm(training, references, view, size, rng).trial
    maps = start.maps

    def moments_after_moving(chunk: Samples) -> Floats:
        best = maps.reconstruction_errors(chunk).argmin(axis=1)
        return shared_moments(chunk, one_hot(best, len(maps)))

    for _ in range(size.n_rounds):
        moments = gather_moments(training, moments_after_moving)
        regression = regress(moments, UNREGULARISED, mapping_matrices, size.n_latent)
        maps = LinearMaps(regression.trial_matrices)
    places = start.projection(references.features)[:_NEIGHBOUR_DIMS].T
    search = NeighbourGate(places, maps.reconstruction_errors(references), size.n_neighbors)
    # A search for each output pixel would take minutes, so it is made once for each of many small cells.
    projection = start.projection
    cells = k_means(projection(references.features), _SEARCH_CELLS, _SEARCH_STEPS, rng, signed=True)
    return regression.with_gate(projection, TableGate(cells, search.labels(cells.centres.T)))


@dataclass(frozen=True)
class NeighbourGate:
    """OMLM's test stage: the mapping with the least error accumulated over the m nearest training samples."""

    references: Floats  # (n_references, n_dims): the leading coordinates alone
    errors: Floats  # (n_references, n_maps)
    n_neighbors: int

    def apply(self, maps: LinearMaps, features: Floats, points: Floats) -> Floats:
        return maps.choose(features, self.labels(points))

    def labels(self, points: Floats) -> Indices:
        n_references, n_dims = self.references.shape
        ranks = list(range(1, min(self.n_neighbors, n_references) + 1))
        _, neighbours = self._tree.query(points[:n_dims].T, ranks)
        return least_accumulated_error(self.errors, np.asarray(neighbours))

    @cached_property
    def _tree(self) -> KDTree:
        from scipy.spatial import KDTree  # slow to import, and only the paper preset's omlm needs it

        return KDTree(self.references, leafsize=32)


def least_accumulated_error(errors: Floats, neighbours: Indices) -> Indices:
    """For each row of `neighbours`, nearest first, the mapping whose errors sum least with the weights m, ..., 1."""
    weights = np.arange(neighbours.shape[1], 0, -1, dtype=errors.dtype)
    choices: Indices = (weights @ errors[neighbours]).argmin(axis=1)
    return choices
