"""The tuned presets' MLM and OMLM.

Unlike in `zhang`, a patch and its negative share a subspace, and the mappings are shrunken toward the global one.
OMLM moves small cells of samples and not single ones, so its choice is a table, which needs no search.
"""

from __future__ import annotations

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.clusters import TableGate, k_means
from sresolve.core.converters.converter import Fit
from sresolve.core.converters.regression import VALIDATED
from sresolve.core.converters.samples import ConverterSize, Samples, TrainingSet
from sresolve.core.converters.zhang import feature_subspaces, fit_mappings, least_accumulated_error

_CELLS_PER_MAP = 6  # more follow the best map's region more closely, but hold too few samples to choose by
_K_MEANS_STEPS = 4


def fit_mlm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    return _fit_mlm(training, training.draw(size.n_gate_samples, rng), view, size, rng)


def _fit_mlm(
    training: TrainingSet, sample: Samples, view: Floats, size: ConverterSize, rng: np.random.Generator
) -> Fit:
    projection, subspaces = feature_subspaces(sample, view, size, rng, signed=False)
    return fit_mappings(training, projection, TableGate.one_map_each(subspaces), size, VALIDATED)


def fit_omlm(training: TrainingSet, view: Floats, size: ConverterSize, rng: np.random.Generator) -> Fit:
    sample = training.draw(size.n_gate_samples, rng)
    fit = _fit_mlm(training, sample, view, size, rng)
    projection = fit.trial.projection
    cells = k_means(projection(sample.features), _CELLS_PER_MAP * size.n_mixtures, _K_MEANS_STEPS, rng, signed=False)
    centres = cells.centres
    distances = np.square(centres).sum(axis=1) - 2 * np.abs(centres @ centres.T)  # squared, less a row's constant
    neighbours = np.argsort(distances, axis=1)[:, : size.n_neighbors]
    chunks = training.own.chunks() + training.related.chunks()
    labels = parallel.run(lambda chunk: cells.labels(projection(chunk.features)), chunks)

    def errors_by_cell(index: int) -> Floats:
        errors = fit.trial.maps.reconstruction_errors(chunks[index])
        return np.array([np.bincount(labels[index], of_map, len(centres)) for of_map in errors.T], float).T

    for _ in range(size.n_rounds):
        errors = np.sum(parallel.run(errors_by_cell, range(len(chunks))), axis=0)
        # A map that no cell chooses is dropped, and the others are numbered afresh.
        _, choices = np.unique(least_accumulated_error(errors, neighbours), return_inverse=True)
        fit = fit_mappings(training, projection, TableGate(cells, choices), size, VALIDATED)
    return fit
