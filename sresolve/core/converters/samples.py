"""What a converter is fitted on, and how large it is to be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Indices

_CHUNK_SAMPLES = 32_768  # one thread's work at a time


@dataclass(frozen=True)
class Samples:
    features: Floats  # (n_samples, n_features)
    targets: Floats  # (n_samples, n_targets)
    weights: Floats  # (n_samples,), of each squared error in the fit
    importance: Floats  # (n_samples,): how many of the population each stands for

    @classmethod
    def concatenate(cls, parts: Sequence[Samples]) -> Samples:
        return cls(
            features=np.concatenate([part.features for part in parts]),
            targets=np.concatenate([part.targets for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            importance=np.concatenate([part.importance for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice | Indices) -> Samples:
        return Samples(self.features[rows], self.targets[rows], self.weights[rows], self.importance[rows])

    def chunks(self, size: int = _CHUNK_SAMPLES) -> list[Samples]:
        """At least one, even if it is empty."""
        return [self[span] for span in parallel.spans(len(self), size) or [slice(0)]]


class TrainingSet(NamedTuple):
    """`related` samples count as much as validation on `held_out` finds useful."""

    own: Samples
    related: Samples
    held_out: Samples

    @property
    def size(self) -> int:
        return len(self.own) + len(self.related) + len(self.held_out)

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        """About `count` of the samples that are not held out."""
        chance = count / (len(self.own) + len(self.related))
        drawn = [part[np.flatnonzero(rng.random(len(part)) < chance)] for part in (self.own, self.related)]
        return Samples.concatenate(drawn)


@dataclass(frozen=True, kw_only=True)
class ConverterSize:
    n_mixtures: int  # or regressors, for mlm and omlm
    n_gate_components: int  # principal components of the features, which choose among them
    n_gate_samples: int  # that the gate is fitted on
    n_gate_steps: int  # of EM or of k-means
    n_latent: int | None = None  # None leaves it to validation
    n_neighbors: int = 1  # whose errors omlm pools
    n_rounds: int = 2  # of omlm's EM
