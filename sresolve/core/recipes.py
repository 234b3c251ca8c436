"""The presets: rows of settings over the one pipeline."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sresolve.core.converters.samples import Plan
from sresolve.settings import Settings


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    stages: int
    pair_pixels: int  # in all the reduced planes together
    samples: int  # drawn from them for each stage
    patch_size: int = 7
    narrow: int = 2
    context: int = 2
    overlap: int = 0  # output pixels by which neighbouring predictions overlap
    rescales: tuple[float, ...] = (1.0,)
    samples_per_mixture: int = 1000
    least_gain: float = 0.01  # dB on the held-out blocks, for a stage to be applied
    trust: float = 1.0  # how much of a correction learned an octave lower is applied
    stage_turns: int = 1  # flips and rotations to average over
    network: str | None = None
    network_turns: int = 1
    crop_side: int = 256
    crop_pixels: int = 1_000_000


_PAPER = Recipe(
    Plan(12, 48, 30_000, 20, n_neighbors=16, literal=True), 1, 65_536, 100_000, patch_size=3, rescales=(), crop_side=512
)
_SELF_TRAINED = {
    "paper": _PAPER,
    "fast": Recipe(Plan(16, 10, 12_000, 6), 1, 100_000, 60_000, patch_size=5),
    "balanced": Recipe(Plan(32, 14, 24_000, 10), 2, 300_000, 150_000),
    "best": Recipe(Plan(64, 14, 40_000, 12), 3, 900_000, 350_000, rescales=(1.0, 0.8, 0.65), stage_turns=2),
}
_PRETRAINED = {
    "paper": _PAPER,
    "fast": Recipe(Plan(8, 8, 8_000, 5), 1, 60_000, 30_000, patch_size=5, context=1, network="small", least_gain=0.1),
    "balanced": Recipe(Plan(24, 12, 16_000, 8), 1, 150_000, 80_000, network="large", least_gain=0.05),
    "best": Recipe(Plan(48, 14, 30_000, 10), 2, 500_000, 250_000, network="large", network_turns=4, least_gain=0.03),
}


def recipe_for(settings: Settings) -> Recipe:
    recipe = (_PRETRAINED if settings.pretrained else _SELF_TRAINED)[settings.preset]
    plan = replace(
        recipe.plan,
        n_mixtures=settings.mixtures or recipe.plan.n_mixtures,
        n_latent=settings.latent,
        n_neighbors=settings.neighbors or recipe.plan.n_neighbors,
    )
    return replace(recipe, plan=plan, patch_size=settings.patch_size or recipe.patch_size)
