"""What a converter is fitted on, and how."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices

_CHUNK = 32_768


@dataclass(frozen=True)
class Samples:
    features: Floats  # (n_samples, n_features)
    targets: Floats  # (n_samples, n_targets)
    weights: Floats  # (n_samples,), of each squared error in the fit
    importance: Floats  # (n_samples,): how many of the population each stands for

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice | Indices) -> Samples:
        return Samples(self.features[rows], self.targets[rows], self.weights[rows], self.importance[rows])

    def chunks(self, size: int = _CHUNK) -> list[Samples]:
        return [self[span] for span in parallel.spans(len(self), size) or [slice(0)]]


class TrainingSet(NamedTuple):
    """`related` samples count as much as validation on `held_out` finds useful."""

    own: Samples
    related: Samples
    held_out: Samples

    @property
    def size(self) -> int:
        return sum(map(len, self))

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        """About `count` of the samples that are not held out."""
        size = len(self.own) + len(self.related)
        parts = [vars(part[np.flatnonzero(rng.random(len(part)) * size < count)]).values() for part in self[:2]]
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Plan:
    """The size and the fitting of a converter."""

    n_mixtures: int  # or regressors, for mlm and omlm
    n_gate: int  # principal components that choose among them
    gate_samples: int
    em_steps: int
    n_latent: int | None = None  # None leaves it to validation
    n_neighbors: int = 1
    rounds: int = 2  # of omlm's EM
    literal: bool = False  # as the papers have it: joint EM, stacked PLS, exact neighbours, no shrinkage
    contrast_floor: float = 6.0
