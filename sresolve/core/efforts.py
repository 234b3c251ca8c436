"""The presets' table: how much self-training each pays for, with a network and without one."""

from __future__ import annotations

from dataclasses import dataclass

from sresolve.core.converters.samples import ConverterSize
from sresolve.core.model import Restraint
from sresolve.core.training.recipe import Validation

_AS_VALIDATED = Validation()
_AFTER_THE_FIRST_STAGE = Restraint(n_free=1, max_energy_ratio=0.25)


@dataclass(frozen=True, kw_only=True)
class Effort:
    """One row. `training.recipe` explains the quantities; their values trade measured gain against time."""

    size: ConverterSize
    n_stages: int
    n_samples: int
    pair_pixels: int
    pair_pixel_ratio: float = 24
    small_pixels: int = 1
    rescales: tuple[float, ...] = (1.0,)
    magnified_share: float = 0.5
    generic_share: float = 0.02
    patch_size: int = 5
    overlap: int = 0
    n_correction_turns: int = 1
    validation: Validation = _AS_VALIDATED
    restraint: Restraint = _AFTER_THE_FIRST_STAGE


PAPER = Effort(
    size=ConverterSize(
        n_mixtures=12, n_gate_components=48, n_gate_samples=30_000, n_gate_steps=20, n_neighbors=16, n_rounds=1
    ),
    n_stages=1,
    n_samples=100_000,
    pair_pixels=65_536,
    magnified_share=0,
    generic_share=0,
    patch_size=3,
    validation=Validation(min_strength=1),
)

# Nothing here is carried over from another octave, so it needs no distrust. A lens's blur is wide, and so is the patch.
ON_REAL_PAIRS = Effort(
    size=ConverterSize(n_mixtures=24, n_gate_components=10, n_gate_samples=40_000, n_gate_steps=5),
    n_stages=1,
    n_samples=400_000,
    pair_pixels=800_000,
    generic_share=0,
    patch_size=9,
    restraint=Restraint(n_free=1),
)

# In order: each drafts the magnified pairs of the next.
UNAIDED = {
    "fast": Effort(
        size=ConverterSize(n_mixtures=16, n_gate_components=10, n_gate_samples=12_000, n_gate_steps=4),
        n_stages=1,
        n_samples=60_000,
        pair_pixels=100_000,
        pair_pixel_ratio=6,
    ),
    "balanced": Effort(
        size=ConverterSize(n_mixtures=32, n_gate_components=14, n_gate_samples=24_000, n_gate_steps=5),
        n_stages=2,
        n_samples=150_000,
        pair_pixels=300_000,
        rescales=(1.0, 0.75),
        overlap=1,
    ),
    "best": Effort(
        size=ConverterSize(n_mixtures=72, n_gate_components=14, n_gate_samples=40_000, n_gate_steps=5),
        n_stages=3,
        n_samples=400_000,
        pair_pixels=900_000,
        rescales=(1.0, 0.8, 0.65),
        overlap=1,
        n_correction_turns=2,
    ),
}

# Random edges are left out: on a network they cost time and change nothing.
ON_A_NETWORK = {
    "fast": Effort(
        size=ConverterSize(n_mixtures=8, n_gate_components=8, n_gate_samples=8_000, n_gate_steps=3),
        n_stages=1,
        n_samples=25_000,
        pair_pixels=50_000,
        pair_pixel_ratio=1,
        magnified_share=0,
        patch_size=3,
        generic_share=0,
        validation=Validation(min_gain_db=0.3, trust=0.6, credible_gain_db=1.0),
        restraint=Restraint(max_energy_ratio=0.03),
    ),
    "balanced": Effort(
        size=ConverterSize(n_mixtures=12, n_gate_components=8, n_gate_samples=10_000, n_gate_steps=4),
        n_stages=1,
        n_samples=55_000,
        pair_pixels=100_000,
        pair_pixel_ratio=3,
        small_pixels=50_000,
        patch_size=3,
        generic_share=0,
        validation=Validation(min_gain_db=0.04, trust=0.6, credible_gain_db=1.0),
        restraint=Restraint(max_energy_ratio=0.03),
    ),
    "best": Effort(
        size=ConverterSize(n_mixtures=48, n_gate_components=14, n_gate_samples=30_000, n_gate_steps=5),
        n_stages=2,
        n_samples=250_000,
        pair_pixels=500_000,
        pair_pixel_ratio=6,
        overlap=1,
        generic_share=0,
        validation=Validation(min_gain_db=0.04, trust=0.6, credible_gain_db=1.0),
        restraint=Restraint(max_energy_ratio=0.1),
    ),
}
