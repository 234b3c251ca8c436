"""One linear map for each part of a gate, from second moments, with its regularisation chosen on held-out samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.converter import Converter, Fit, Gate, Projection, principal_axes
from sresolve.core.converters.maps import LinearMaps
from sresolve.core.converters.samples import Samples, TrainingSet

# From X'X, X'Y and latent counts to the coefficients at each count.
Solver = Callable[[Floats, Floats, Sequence[int]], list[Floats]]

_LEAST_SHARE = 0.03  # a smaller share of a sample changes a map too little to pay for its products
_CHUNKS_AT_ONCE = 16  # bounds the memory that waiting results take
_RIDGE = 1e-7  # of the largest variance: only enough to keep the equations solvable


@dataclass(frozen=True)
class Regularisation:
    """The choices that the held-out samples decide between."""

    shrinkages: tuple[float, ...]  # the global regression's weight in each map, in average parts of the gate
    related_weights: tuple[float, ...]  # of the related samples, beside the own ones
    whitening: float  # how far the features' variances are evened out before a latent basis is chosen; 0 to 1


UNREGULARISED = Regularisation(shrinkages=(0.0,), related_weights=(1.0,), whitening=0)
VALIDATED = Regularisation(shrinkages=(0.03, 0.1, 0.3, 1.0, 3.0), related_weights=(0.15, 1.0), whitening=0.5)


@dataclass(frozen=True)
class Moments:
    xx: Floats  # (n_maps, n_features, n_features)
    xy: Floats  # (n_maps, n_features, n_targets)

    def plus(self, other: Moments, weight: float = 1.0) -> Moments:
        return Moments(self.xx + weight * other.xx, self.xy + weight * other.xy)

    def excess_error(self, coefficients: Floats) -> float:
        """The squared error, less that of predicting zero."""
        return float(np.vdot(coefficients, self.xx @ coefficients - 2 * self.xy))


def shared_moments(samples: Samples, shares: Floats) -> Floats:
    """(n_maps, n, n) second moments of [features, targets], each sample counting by its share."""
    joint: Floats = np.concatenate([samples.features, samples.targets], axis=1)
    moments = np.empty((len(shares), joint.shape[1], joint.shape[1]), np.float32)
    for moment, share in zip(moments, shares, strict=True):
        chosen = np.flatnonzero(share > _LEAST_SHARE)
        rows = joint.take(chosen, axis=0)
        rows *= np.sqrt(share[chosen] * samples.weights[chosen])[:, None]
        np.matmul(rows.T, rows, out=moment)
    return moments


def gather_moments(training: TrainingSet, of_chunk: Callable[[Samples], Floats]) -> list[Moments]:
    """For each part of the training set, the sum of `of_chunk` over it."""
    n_targets = training.own.targets.shape[1]
    chunks = [chunk for part in training for chunk in part.chunks()]
    owners = [index for index, part in enumerate(training) for _ in part.chunks()]
    sums: dict[int, Floats] = {}
    for batch in parallel.spans(len(chunks), _CHUNKS_AT_ONCE):
        for owner, joint in zip(owners[batch], parallel.run(of_chunk, chunks[batch]), strict=True):
            sums[owner] = sums.get(owner, 0) + joint.astype(float)
    features, targets = slice(None, -n_targets), slice(-n_targets, None)
    return [Moments(joint[:, features, features], joint[:, features, targets]) for joint in sums.values()]


def gated_moments(training: TrainingSet, projection: Projection, shares: Callable[[Floats], Floats]) -> list[Moments]:
    """`shares` takes projected points to (n_maps, n_points)."""
    return gather_moments(training, lambda chunk: shared_moments(chunk, shares(projection(chunk.features))))


@dataclass(frozen=True)
class Regression:
    matrices: Floats  # (n_maps, n_targets, n_features)
    trial_matrices: Floats  # without the held-out samples
    n_latent: int
    shrinkage: float

    def with_gate(self, projection: Projection, gate: Gate) -> Fit:
        final = Converter(projection, gate, LinearMaps(self.matrices))
        trial = Converter(projection, gate, LinearMaps(self.trial_matrices))
        return Fit(final, trial, self.n_latent, self.shrinkage)


def regress(
    parts: Sequence[Moments],
    regularisation: Regularisation,
    solver: Solver | None,
    n_latent: int | None,
    max_latent: int = 4096,
) -> Regression:
    """By `solver`, or else by least squares. Without `n_latent`, the held-out samples choose it."""
    whitening = _whitening(parts, regularisation.whitening)
    own, related, held_out = (Moments(whitening.T @ part.xx @ whitening, whitening.T @ part.xy) for part in parts)
    n_features = len(whitening)

    def held_out_error(choice: tuple[float, float]) -> float:
        related_weight, shrinkage = choice
        (coefficients,) = _solve(own.plus(related, related_weight), shrinkage, None, [n_features])
        return held_out.excess_error(coefficients)

    related_weights = regularisation.related_weights if related.xx.any() else (1.0,)
    choices = list(product(related_weights, regularisation.shrinkages))
    errors = parallel.run(held_out_error, choices) if len(choices) > 1 else [0.0]
    related_weight, shrinkage = choices[int(np.argmin(errors))]

    training = own.plus(related, related_weight)
    counts = _latent_counts(n_latent, n_features, max_latent) if solver else [n_features]
    trials, finals = parallel.run(
        lambda moments: _solve(moments, shrinkage, solver, counts), [training, training.plus(held_out)]
    )
    best = int(np.argmin([held_out.excess_error(trial) for trial in trials]))
    final, trial = ((whitening @ found[best]).mT.astype(np.float32, order="C") for found in (finals, trials))
    return Regression(final, trial, counts[best], shrinkage)


def _solve(moments: Moments, shrinkage: float, solver: Solver | None, latent_counts: Sequence[int]) -> list[Floats]:
    """The coefficients at each latent count. With shrinkage, each map is the global one plus a penalised change."""
    xx, xy = moments.xx, moments.xy
    n_features = xx.shape[-1]
    penalty = np.eye(n_features) * _RIDGE
    overall: Floats | float = 0.0
    if shrinkage:
        overall = np.linalg.solve(xx.sum(axis=0) + penalty, xy.sum(axis=0))
        xy = xy - xx @ overall
        penalty = penalty + shrinkage * xx.mean(axis=0)
    truncated = [count for count in latent_counts if count < n_features]
    changes = solver(xx + penalty, xy, truncated) if solver and truncated else []
    if n_features in latent_counts:
        changes.append(np.linalg.solve(xx + penalty, xy))
    return [overall + change for change in changes]


def _whitening(parts: Sequence[Moments], power: float) -> Floats:
    """A change of basis after which the variances are more alike, and the largest is one."""
    overall = np.sum([part.xx.sum(axis=0) for part in parts], axis=0)
    variances, vectors = principal_axes(overall, len(overall))
    largest = variances[0] or 1.0
    whitening: Floats = vectors * (variances / largest + 1e-6) ** (-power / 2) / np.sqrt(largest)
    return whitening


def _latent_counts(n_latent: int | None, n_features: int, max_latent: int) -> list[int]:
    """The one that is asked for, or else counts half an octave apart, and all the features."""
    if n_latent:
        return [min(n_latent, n_features)]
    ladder = np.unique(np.rint(2 ** np.arange(1, 12, 0.5)).astype(int))
    return [*ladder[(ladder < n_features) & (ladder <= max_latent)].tolist(), n_features]
