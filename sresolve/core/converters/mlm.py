"""Multiple linear mappings, and their optimised form (Zhang, Li, Xiong, Liu and Gao)."""

from __future__ import annotations

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices
from sresolve.core.converters.clusters import Cells, NeighbourGate, TableGate, k_means, least_error, one_hot
from sresolve.core.converters.converter import Fit, Projection, fit_projection, outputs_of_each
from sresolve.core.converters.regression import (
    gated_moments,
    gather_moments,
    principal_components,
    regress,
    shared_moments,
)
from sresolve.core.converters.samples import Plan, Samples, TrainingSet

_WHITENING = 0.3
_GATE_DIMS = 14
_CELLS_PER_REGRESSOR = 6
_NEIGHBOUR_DIMS = 8


def fit_mlm(training: TrainingSet, view: Floats, plan: Plan, rng: np.random.Generator) -> Fit:
    return _fit_clusters(training, training.draw(plan.gate_samples, rng), view, plan, rng)


def fit_omlm(training: TrainingSet, view: Floats, plan: Plan, rng: np.random.Generator) -> Fit:
    """MLM, then EM: samples move to the regressor that reconstructs them best, and the regressors are refitted."""
    sample = training.draw(plan.gate_samples, rng)
    fit = _fit_clusters(training, sample, view, plan, rng)
    if plan.literal:
        return _optimise_samples(fit, training, sample, plan)
    cells = k_means(fit.trial.projection(sample.features), _CELLS_PER_REGRESSOR * plan.n_mixtures, 4, False, rng)
    return _optimise_cells(fit, training, cells, plan)


def reconstruction_errors(maps: Floats, samples: Samples) -> Floats:
    """(n_samples, n_regressors), weighted."""

    def errors(span: slice) -> Floats:
        misses = outputs_of_each(maps, samples.features[span])
        misses -= np.ascontiguousarray(samples.targets[span].T)
        squares: Floats = np.einsum("mtn,mtn->mn", misses, misses) * samples.weights[span]
        return squares.T

    return np.concatenate([errors(span) for span in parallel.spans(len(samples), 2048) or [slice(0)]])


def _fit_clusters(training: TrainingSet, sample: Samples, view: Floats, plan: Plan, rng: np.random.Generator) -> Fit:
    projection = fit_projection(sample.features, view, min(plan.n_gate, _GATE_DIMS), plan.contrast_floor, _WHITENING)
    cells = k_means(projection(sample.features), plan.n_mixtures, plan.em_steps, plan.literal, rng)
    return _fit_maps(training, projection, cells, np.arange(len(cells.centres)), plan)


def _fit_maps(training: TrainingSet, projection: Projection, cells: Cells, choices: Indices, plan: Plan) -> Fit:
    gate = TableGate(cells, choices)
    return regress(gated_moments(training, projection, gate), plan, principal_components).behind(projection, gate)


def _optimise_samples(fit: Fit, training: TrainingSet, references: Samples, plan: Plan) -> Fit:
    """The paper's form: samples move one by one, and the nearest training samples choose the regressor."""
    projection, maps = fit.trial.projection, fit.trial.maps

    def moved_moments(chunk: Samples) -> Floats:
        return shared_moments(chunk, one_hot(reconstruction_errors(maps, chunk).argmin(axis=1), len(maps)))

    for _ in range(plan.rounds):
        regression = regress(gather_moments(training, moved_moments), plan, principal_components)
        maps = regression.trial_maps
    errors = reconstruction_errors(maps, references)
    return regression.behind(
        projection, NeighbourGate(projection(references.features)[:_NEIGHBOUR_DIMS].T, errors, plan.n_neighbors)
    )


def _optimise_cells(fit: Fit, training: TrainingSet, cells: Cells, plan: Plan) -> Fit:
    """Samples move in small cells, by the errors in the nearest cells, so the choice is a table and EM optimises it."""
    projection, centres = fit.trial.projection, cells.centres
    distances = np.square(centres).sum(axis=1) - 2 * np.abs(centres @ centres.T)
    neighbours = np.argsort(distances, axis=1)[:, : plan.n_neighbors]
    chunks = training.own.chunks() + training.related.chunks()
    labels = parallel.run(lambda chunk: cells.labels(projection(chunk.features)), chunks)

    def cell_errors(index: int) -> Floats:
        errors = reconstruction_errors(fit.trial.maps, chunks[index])
        return np.array([np.bincount(labels[index], column, len(centres)) for column in errors.T], float).T

    for _ in range(plan.rounds):
        errors = np.sum(parallel.run(cell_errors, range(len(chunks))), axis=0)
        choices = np.unique(least_error(errors, neighbours), return_inverse=True)[1]
        fit = _fit_maps(training, projection, cells, choices, plan)
    return fit
