"""One linear map for each part of a gate, from second moments, with its regularisation chosen on held-out samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.clusters import TableGate
from sresolve.core.converters.converter import Converter, Fit, Gate, Projection, principal_axes
from sresolve.core.converters.mixture import Mixture
from sresolve.core.converters.samples import Plan, Samples, TrainingSet

# From X'X, X'Y and latent counts to the coefficients at each count.
Solver = Callable[[Floats, Floats, Sequence[int]], list[Floats]]

_LEAST_SHARE = 0.03  # a smaller share of a sample changes a map too little to pay for its products
_SHRINKAGES = (0.03, 0.1, 0.3, 1.0, 3.0)  # the global regression's weight, in average parts
_RELATED_WEIGHTS = (0.15, 1.0)
_WHITENING = 0.5


@dataclass(frozen=True)
class Moments:
    xx: Floats  # (n_regressors, n_features, n_features)
    xy: Floats  # (n_regressors, n_features, n_targets)

    def plus(self, other: Moments, weight: float = 1.0) -> Moments:
        return Moments(self.xx + weight * other.xx, self.xy + weight * other.xy)

    def excess_error(self, coefficients: Floats) -> float:
        """The squared error, less that of predicting zero."""
        return float(np.vdot(coefficients, self.xx @ coefficients - 2 * self.xy))


def shared_moments(samples: Samples, shares: Floats, least_share: float = _LEAST_SHARE) -> Floats:
    """(n_regressors, n, n) second moments of [features, targets], each sample counting by its share."""
    joint = np.concatenate([samples.features, samples.targets], axis=1)
    moments = np.empty((len(shares), joint.shape[1], joint.shape[1]), np.float32)
    for moment, share in zip(moments, shares, strict=True):
        chosen = np.flatnonzero(share > least_share)
        rows = joint.take(chosen, axis=0)
        rows *= np.sqrt(share[chosen] * samples.weights[chosen])[:, None]
        np.matmul(rows.T, rows, out=moment)
    return moments


def gather_moments(training: TrainingSet, of_chunk: Callable[[Samples], Floats]) -> list[Moments]:
    """For each part of the training set, the sum of `of_chunk` over it."""
    n_targets = training.own.targets.shape[1]
    chunks = [(index, chunk) for index, part in enumerate(training) for chunk in part.chunks()]
    sums: dict[int, Floats] = {}
    for batch in parallel.spans(len(chunks), 16):  # bounds the memory that waiting results take
        for (index, _), joint in zip(chunks[batch], parallel.run(lambda c: of_chunk(c[1]), chunks[batch]), strict=True):
            sums[index] = sums.get(index, 0) + joint.astype(float)
    return [Moments(s[:, :-n_targets, :-n_targets], s[:, :-n_targets, -n_targets:]) for s in sums.values()]


def gated_moments(training: TrainingSet, projection: Projection, gate: Mixture | TableGate) -> list[Moments]:
    return gather_moments(training, lambda chunk: shared_moments(chunk, gate.shares(projection(chunk.features))))


def principal_components(xx: Floats, xy: Floats, latent_counts: Sequence[int]) -> list[Floats]:
    """Zhang Eqs. 2-5: B_l is the leading eigenvectors, and B_h the least squares on their codes."""
    variances, low_dictionary = principal_axes(xx, max(latent_counts))
    high_dictionary = low_dictionary.mT @ xy / variances[..., None]
    return [low_dictionary[..., :count] @ high_dictionary[:, :count] for count in latent_counts]


@dataclass(frozen=True)
class Regression:
    maps: Floats  # (n_regressors, n_targets, n_features)
    trial_maps: Floats
    n_latent: int
    shrinkage: float

    def behind(self, projection: Projection, gate: Gate, least_share: float = 0.0) -> Fit:
        shape = -1, self.maps.shape[1], projection.matrix.shape[1]
        final, trial = (
            Converter(projection, gate, maps.reshape(shape), least_share) for maps in (self.maps, self.trial_maps)
        )
        return Fit(final, trial, self.n_latent, self.shrinkage)


def regress(parts: Sequence[Moments], plan: Plan, solver: Solver | None = None, most_latent: int = 4096) -> Regression:
    """Each map is the global one plus a shrunken correction, found by `solver` or else by least squares."""
    whitening = _whitening(parts, 0 if plan.literal else _WHITENING)
    own, related, held_out = (Moments(whitening.T @ part.xx @ whitening, whitening.T @ part.xy) for part in parts)
    n_features = len(whitening)

    def solve(moments: Moments, shrinkage: float, counts: Sequence[int] = (n_features,)) -> list[Floats]:
        ridge = np.eye(n_features) * 1e-7
        overall: Floats | float = 0.0
        if shrinkage:
            overall = np.linalg.solve(moments.xx.sum(axis=0) + ridge, moments.xy.sum(axis=0))
            moments = Moments(moments.xx, moments.xy - moments.xx @ overall)
            ridge = ridge + shrinkage * moments.xx.mean(axis=0)
        partial = [count for count in counts if count < n_features]
        found = solver(moments.xx + ridge, moments.xy, partial) if solver and partial else []
        if len(found) < len(counts):
            found.append(np.linalg.solve(moments.xx + ridge, moments.xy))
        return [overall + correction for correction in found]

    weight, shrinkage = 1.0, 0.0
    if not plan.literal:
        options = list(product(_RELATED_WEIGHTS if related.xx.any() else (1.0,), _SHRINKAGES))
        errors = parallel.run(lambda o: held_out.excess_error(solve(own.plus(related, o[0]), o[1])[0]), options)
        weight, shrinkage = options[int(np.argmin(errors))]
    training = own.plus(related, weight)
    counts = _latent_counts(plan, n_features, most_latent) if solver else [n_features]
    trials, finals = parallel.run(lambda m: solve(m, shrinkage, counts), [training, training.plus(held_out)])
    best = int(np.argmin([held_out.excess_error(trial) for trial in trials]))
    maps, trial_maps = ((whitening @ found[best]).mT.astype(np.float32, order="C") for found in (finals, trials))
    return Regression(maps, trial_maps, counts[best], shrinkage)


def _whitening(parts: Sequence[Moments], power: float) -> Floats:
    """A change of basis after which the variances are more alike, and the largest is one."""
    overall = np.sum([part.xx.sum(axis=0) for part in parts], axis=0)
    variances, vectors = principal_axes(overall, len(overall))
    largest = variances[0] or 1.0
    whitening: Floats = vectors * (variances / largest + 1e-6) ** (-power / 2) / np.sqrt(largest)
    return whitening


def _latent_counts(plan: Plan, n_features: int, most: int) -> list[int]:
    if plan.n_latent:
        return [min(plan.n_latent, n_features)]
    ladder = np.unique(np.rint(2 ** np.arange(1, 12, 0.5)).astype(int))
    return [*ladder[(ladder < n_features) & (ladder <= most)].tolist(), n_features]
