"""The presets: rows of settings over the one pipeline."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from sresolve.core.converters.samples import Plan
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.pretrained.conditions import CRISP_BLUR, familiar
from sresolve.settings import Settings

_FEWEST_PER_MIXTURE = 80
_COARSE_STEP = 7  # quality 79 and below


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    stages: int
    pair_pixels: int  # in all the reduced planes together
    samples: int  # drawn from them for each stage
    pair_ratio: float = 24  # reduced pixels for each pixel of the input, at most
    patch_size: int = 5
    overlap: int = 0  # output pixels by which neighbouring predictions overlap
    rescales: tuple[float, ...] = (1.0,)
    magnified_share: float = 0.0  # of the pairs, made from a draft of the result
    magnifications: tuple[float, float] = (1.12, 1.8)  # their least and greatest size, beside the input's
    draft: Recipe | None = None  # what makes it, if not the first enlargement
    generic_share: float = 0.02  # random edges that join the pairs, as a share of their pixels
    samples_per_mixture: int = 1000
    least_gain: float = 0.01  # dB on the held-out blocks, for a stage to be applied
    trust: float = 1.0  # how much of a correction learned an octave lower is applied
    free_stages: int = 1
    restraint: float = 0.25  # of the stages after those: see imaging/restraint.py
    credible_gain: float = 99.0  # dB; a larger gain over a network is a pattern learned by heart, and trusted less
    stage_turns: int = 1  # flips and rotations to average over
    network: str | None = None
    network_turns: int = 1
    back_projects: bool = True
    crop_side: int = 256
    crop_pixels: int = 1_000_000


_PAPER = Recipe(
    Plan(12, 48, 30_000, 20, n_neighbors=16, rounds=1, literal=True),
    stages=1,
    pair_pixels=65_536,
    samples=100_000,
    patch_size=3,
    rescales=(),
    generic_share=0,
    samples_per_mixture=_FEWEST_PER_MIXTURE,
    crop_side=512,
)
_FAST = Recipe(
    Plan(16, 10, 12_000, 4), stages=1, pair_pixels=100_000, samples=60_000, pair_ratio=6, magnified_share=0.5
)
_BALANCED = Recipe(
    Plan(32, 14, 24_000, 5),
    stages=2,
    pair_pixels=300_000,
    samples=150_000,
    overlap=1,
    rescales=(1.0, 0.75),
    magnified_share=0.5,
    draft=_FAST,
)
_BEST = Recipe(
    Plan(72, 14, 40_000, 5),
    stages=3,
    pair_pixels=900_000,
    samples=400_000,
    overlap=1,
    rescales=(1.0, 0.8, 0.65),
    magnified_share=0.5,
    draft=_BALANCED,
    stage_turns=2,
)
_SELF_TRAINED = {"paper": _PAPER, "fast": _FAST, "balanced": _BALANCED, "best": _BEST}
_on_a_network = partial(Recipe, trust=0.6, credible_gain=1.0, free_stages=0, restraint=0.03)
_PRETRAINED = {
    "paper": _PAPER,
    "fast": _on_a_network(
        Plan(8, 8, 8_000, 3),
        stages=1,
        pair_pixels=50_000,
        samples=25_000,
        pair_ratio=1,
        patch_size=3,
        least_gain=0.3,
        network="small",
        back_projects=False,
        crop_pixels=300_000,
    ),
    "balanced": _on_a_network(
        Plan(12, 8, 10_000, 4),
        stages=1,
        pair_pixels=100_000,
        samples=55_000,
        pair_ratio=3,
        patch_size=3,
        magnified_share=0.5,
        least_gain=0.04,
        network="large",
    ),
    "best": _on_a_network(
        Plan(48, 14, 30_000, 5),
        stages=2,
        pair_pixels=500_000,
        samples=250_000,
        pair_ratio=6,
        overlap=1,
        magnified_share=0.5,
        least_gain=0.04,
        restraint=0.1,
        network="large",
        network_turns=4,
    ),
}


def recipe_for(settings: Settings) -> Recipe:
    recipe = (_PRETRAINED if settings.pretrained else _SELF_TRAINED)[settings.preset]
    plan = replace(
        recipe.plan,
        n_mixtures=settings.mixtures or recipe.plan.n_mixtures,
        n_latent=settings.latent,
        n_neighbors=settings.neighbors or recipe.plan.n_neighbors,
    )
    if settings.mixtures:
        recipe = replace(recipe, samples_per_mixture=_FEWEST_PER_MIXTURE)
    return replace(recipe, plan=plan, patch_size=settings.patch_size or recipe.patch_size)


def for_collection(recipe: Recipe, settings: Settings) -> Recipe:
    """A model that many pictures will share is worth a longer fit, on smaller crops from more of them."""
    if recipe.plan.literal:
        return replace(recipe, crop_side=96)
    plan = replace(
        recipe.plan, n_mixtures=settings.mixtures or 3 * recipe.plan.n_mixtures, gate_samples=100_000, rounds=4
    )
    return replace(
        recipe,
        plan=plan,
        stages=recipe.stages + 1,
        stage_turns=1 if recipe.network else 2,
        pair_pixels=3_000_000,
        samples=900_000,
        crop_side=128,
        crop_pixels=8_000_000,
    )


def for_doubling_twice(recipe: Recipe) -> Recipe:
    """The second doubling meets smoother patches than any that the input has, so more kinds of pair help."""
    return replace(
        recipe, generic_share=0.3, restraint=max(recipe.restraint, 1), rescales=(1.0, 0.9, 0.8, 0.7, 0.6), pair_ratio=40
    )


def for_degradation(recipe: Recipe, degradation: Degradation, settings: Settings) -> Recipe:
    """How far self-training can be trusted on top of a network depends on whether the network knows the kernel."""
    kernel = degradation.kernel
    if recipe.network is None:
        if recipe.draft and kernel != Kernel():
            recipe = replace(recipe, stages=recipe.stages + 1)  # a stated kernel leaves more to undo
        # With blocks to remove, the first stage ends near bicubic, and so is no measure for the later ones.
        blocky = degradation.jpeg and degradation.jpeg.luma[0] >= _COARSE_STEP
        return replace(recipe, restraint=4.0) if blocky else recipe
    if kernel != familiar(kernel):
        unaided = recipe_for(replace(settings, pretrained=False))
        return replace(unaided, network=recipe.network, stage_turns=1)
    if kernel.blur > CRISP_BLUR:
        # Self-reduction blurs twice. The network then errs in ways that it does not on the input, and a correction
        # of those errors validates well and does harm.
        return replace(recipe, stages=0, pair_ratio=0.25, magnified_share=0)
    return recipe
