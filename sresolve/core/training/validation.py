"""What the held-out blocks make of a fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.converters.converter import Fit
from sresolve.core.converters.samples import Samples
from sresolve.core.model import Step
from sresolve.core.training.pairs import Pair
from sresolve.core.training.recipe import Validation

_CHUNK_SAMPLES = 4096  # that fit in the cache
_NO_ERROR = 1e-6  # squared levels, so that a flat picture gains nothing and divides by no zero


@dataclass(frozen=True)
class Verdict:
    """On one stage. The field names are keys of the reports."""

    mixtures: int
    latent: int
    shrinkage: float
    gain_db: float  # at that strength; if it is not applied, at its best one
    strength: float  # as it is applied, or 0


def judge(fit: Fit, held_out: Samples, rules: Validation) -> Verdict:
    wanted = held_out.targets
    chunks = held_out.chunks(_CHUNK_SAMPLES)
    found = np.concatenate(parallel.run(lambda chunk: fit.trial.predict(chunk.features), chunks))

    def inner_product(first: Floats, second: Floats) -> float:
        return float(held_out.importance @ (first * second).sum(axis=1, dtype=float))

    error, agreement, energy = inner_product(wanted, wanted), inner_product(wanted, found), inner_product(found, found)

    def gain_at(strength: float) -> float:
        return gain_db(error, max(error - 2 * strength * agreement + strength**2 * energy, 0))

    best_strength = float(np.clip(agreement / (energy + 1e-12), rules.min_strength, 1))
    best_gain = gain_at(best_strength)
    strength = 0.0
    if best_gain > rules.min_gain_db:
        strength = best_strength * rules.trust * min(1, rules.credible_gain_db / best_gain)
    return Verdict(len(fit.converter.maps), fit.n_latent, fit.shrinkage, gain_at(strength or best_strength), strength)


def gain_over_bicubic(start: Step, pairs: Sequence[Pair], estimates: Sequence[Floats]) -> float:
    """Of the first enlargement, in dB."""
    bicubic_error = own_error = 0.0
    for pair, estimate in zip(pairs, estimates, strict=True):
        if pair.is_own and start.networks:
            bicubic = Step(start.scale).enlarge(pair.low)
            bicubic_error += float(np.square((bicubic - pair.high)[pair.held_out]).sum())
            own_error += float(np.square((estimate - pair.high)[pair.held_out]).sum())
    return gain_db(bicubic_error, own_error)


def gain_db(error_before: float, error_after: float) -> float:
    return float(10 * np.log10((error_before + _NO_ERROR) / (error_after + _NO_ERROR)))
