"""Every decision that follows from the settings. Nothing below this module sees them, or a preset's name."""

from __future__ import annotations

import math
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from sresolve.core.diagnosis.blocks import block_side
from sresolve.core.diagnosis.diagnose import Diagnosis, Examination
from sresolve.core.diagnosis.kind import find_kind
from sresolve.core.efforts import ON_A_NETWORK, ON_REAL_PAIRS, PAPER, UNAIDED, Effort
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Kind, Raster
from sresolve.core.model import BackProjection, Chroma
from sresolve.core.network.conditions import RESPONSE, SCALES, Evidence, undone_response
from sresolve.core.network.configuration import Briefing
from sresolve.core.network.kernels import nearest_kernel, nearest_trained_kernel
from sresolve.core.training.recipe import (
    Cascade,
    DerivativePatches,
    Lesson,
    Pairing,
    PixelPatches,
    RealPairing,
    Recipe,
    Round,
    StepRecipe,
)
from sresolve.core.training.variants import Variant, reduced_variants
from sresolve.settings import DEFAULT_DENOISE, DEFAULT_SHARPEN, METHODS, Settings

_SCALE_SLACK = 0.02  # an output size is rounded, so its ratio to the input's may pass a whole scale by this much
_SAMPLES_PER_MIXTURE = 1000  # that pay for one more
_FEWEST_SAMPLES_PER_MIXTURE = 80  # with which it can still be fitted, where the count is the user's or the paper's
_PATTERN_GENERIC_SHARE = 0.3  # ties the maps down where a regular pattern says nothing
_COARSE_JPEG_STEP = 7  # of the blocks' means: quality 79 and below
_BEST_NETWORK_TURNS = 4
_MAX_SMOOTHED_BLOCK = 4  # pixels a side; larger blocks are meant to show, as in sprites and bar codes


@dataclass(frozen=True)
class Task:
    enlargement: float  # output pixels to an input pixel
    kind: Kind = "picture"
    is_collection: bool = False  # a model that many pictures will share
    has_pairs: bool = False  # whose crops come with what they should become

    @property
    def scale(self) -> int:
        """The model's: the next whole one up, since reducing a result loses nothing that the output could show."""
        return min(max(math.ceil(self.enlargement - _SCALE_SLACK), SCALES[0]), SCALES[-1])


def choose_frames(settings: Settings, frames: Sequence[Raster]) -> tuple[list[Raster], Kind]:
    """The frames as they are to be enlarged, and what they hold. Blocks of repeated pixels become one pixel again."""
    kind, wraps = choose_kind(settings, frames), (settings.wrap in ("y", "both"), settings.wrap in ("x", "both"))
    side = block_side(frames) if kind in ("picture", "pixel-art") and settings.preset != "paper" else 1
    if side > _MAX_SMOOTHED_BLOCK and settings.content == "auto":
        kind = "pixel-art"
    if side > 1:
        frames = [replace(frame, pixels=frame.pixels[::side, ::side], jpeg=None, mask=None) for frame in frames]
    return [replace(frame, wraps=wraps) for frame in frames], kind


def choose_kind(settings: Settings, frames: Sequence[Raster]) -> Kind:
    return find_kind(frames) if settings.content == "auto" else cast(Kind, settings.content)


def stated_kernel(settings: Settings, enlargement: float) -> Kernel | None:
    """Options count in output pixels, of which there are `enlargement` to an input pixel."""
    if settings.kernel is None and settings.blur is None:
        return None
    blur = (settings.blur or 0.0) / enlargement
    if isinstance(settings.kernel, tuple):
        return Kernel(blur=blur, spread=settings.kernel, spread_density=enlargement)
    return Kernel.named(settings.kernel or "bicubic", blur)


def _known_kernel(settings: Settings, task: Task) -> Kernel | None:
    """In data, unless an option asks for more, a pixel is taken to hold the light that fell on its area."""
    if task.kind == "data" and not (settings.kernel or settings.blur or settings.sharpen):
        return Kernel.named("box")
    return stated_kernel(settings, task.enlargement)


def choose_examination(settings: Settings, task: Task) -> Examination:
    """A collection gives smaller crops, from more of its pictures."""
    is_paper = settings.preset == "paper"
    if is_paper:
        crop_side, crop_pixels = 96 if task.is_collection else 512, 1_000_000
    elif task.is_collection:
        crop_side, crop_pixels = 128, 8_000_000
    else:
        crop_side, crop_pixels = 256, 300_000 if settings.preset == "fast" and settings.pretrained else 1_000_000
    return Examination(
        crop_side=crop_side,
        crop_pixels=crop_pixels,
        seed=settings.seed,
        finds_codecs=not is_paper and task.kind != "data",
        finds_sampling=not is_paper,
        estimates=settings.pretrained and not is_paper,
        max_windows=5 if settings.preset == "fast" and not task.is_collection else 12,
        scale=task.scale,
        kernel=_known_kernel(settings, task),
        noise=settings.noise or None,  # to keep noise as it is, a network must know that it is there
        jpeg_quality=settings.jpeg_quality,
    )


def choose_recipe(settings: Settings, diagnosis: Diagnosis, task: Task) -> Recipe:
    colour_edges = diagnosis.content.has_colour_edges
    chroma = Chroma.EACH_PLANE if colour_edges else Chroma.GUIDED
    undone, briefing, chroma_network, back_projection = diagnosis.degradation, None, None, BackProjection.ALWAYS
    if settings.preset == "paper":
        steps = [_paper_step(settings, diagnosis, task)]
        chroma, back_projection = Chroma.BICUBIC, BackProjection.NEVER
    elif diagnosis.evidence is None:
        steps = _unaided_steps(settings, diagnosis, task)
    else:
        undone, briefing = _restoration(settings, diagnosis.degradation, diagnosis.evidence, task)
        is_fast = settings.preset == "fast"
        steps = [_network_step(settings, replace(diagnosis, degradation=undone), briefing, task)]
        if diagnosis.evidence.has_damaged_colour and not is_fast and diagnosis.content.n_colours == 3:
            chroma, chroma_network = Chroma.NETWORK, "chroma"
        elif colour_edges:
            chroma_network = "small"
        # Projection puts back what a network lost of noise that is to stay; through a blur it would multiply it.
        keeps_noise = briefing.denoise == 0 and diagnosis.degradation.noise > 0 and not undone.kernel.blur
        if not (
            keeps_noise or _is_beyond_the_networks(undone.kernel) or (_is_undone_in_full(briefing) and not is_fast)
        ):
            back_projection = BackProjection.DEEP_PICTURES
    if task.has_pairs:
        steps, back_projection = [_on_real_pairs(steps[0], settings, diagnosis, task)], BackProjection.UNKNOWN_KERNEL
        chroma = Chroma.GUIDED if chroma is Chroma.EACH_PLANE and not chroma_network else chroma
    if diagnosis.degradation.kernel.spread is not None:  # a measured kernel need not look the same from every side
        steps = [replace(step, n_network_turns=1, n_correction_turns=1) for step in steps]
    return Recipe(
        method=settings.method,
        preset=settings.preset,
        scale=task.scale,
        seed=settings.seed,
        undone=undone,
        briefing=briefing,
        steps=tuple(steps),
        trains_on_chroma=chroma is Chroma.EACH_PLANE and not task.has_pairs,
        chroma=chroma,
        chroma_network=chroma_network,
        alpha_network="small" if settings.preset == "balanced" and not _is_beyond_the_networks(undone.kernel) else None,
        back_projection=back_projection,
    )


def _restoration(
    settings: Settings, found: Degradation, evidence: Evidence, task: Task
) -> tuple[Degradation, Briefing]:
    """What was found is undone in part, and what was stated in full. In data, only what was stated is."""
    kernel, sharpen = found.kernel, 1.0
    if _known_kernel(settings, task) is None:
        sharpen = DEFAULT_SHARPEN if settings.sharpen is None else settings.sharpen
        # Whoever asks for more than half has seen the picture, and knows that it is not meant to be soft.
        evidence = evidence.without_doubtful_sharpening().taking_softness_for_blur(max(2 * sharpen - 1, 0))
        kernel = nearest_kernel(undone_response(evidence.mean[RESPONSE], sharpen))
    denoise = _share_of_noise(settings, evidence, task)
    evidence = evidence.with_noise_at_its_upper_end() if denoise else evidence
    undone = replace(found, kernel=kernel, noise=found.noise * denoise)
    return undone, Briefing(evidence, sharpen, denoise, nearest_trained_kernel(kernel).blur)


def _share_of_noise(settings: Settings, evidence: Evidence, task: Task) -> float:
    if settings.noise == 0:
        return 0.0
    if settings.denoise is not None:
        return settings.denoise
    if settings.noise:
        return 1.0
    return 0.0 if task.kind == "data" else DEFAULT_DENOISE * evidence.belief_in_noise


def _paper_step(settings: Settings, diagnosis: Diagnosis, task: Task) -> StepRecipe:
    effort = _with_options(PAPER, settings)
    tuned = _cascade(effort, settings, _FEWEST_SAMPLES_PER_MIXTURE)
    pairing = replace(_pairing(effort, task.scale), variants=(Variant(),))
    fitter = pkgutil.resolve_name(METHODS[settings.method].paper)
    cascade = replace(tuned, patches=DerivativePatches(effort.patch_size), fitter=fitter, pattern_generic_share=None)
    lesson = _lesson(diagnosis, task.scale, [Round(pairing, cascade)])
    return StepRecipe(network=None, n_network_turns=1, lesson=lesson, n_correction_turns=1)


def _unaided_steps(settings: Settings, diagnosis: Diagnosis, task: Task) -> list[StepRecipe]:
    """An input teaches a doubling better than a larger step, for which it has fewer pairs. So 3x and 4x take two."""
    degradation, effort = diagnosis.degradation, UNAIDED[settings.preset]
    drafts = _draft_rounds(settings, scale=2)
    if drafts and degradation.kernel != Kernel():
        effort = replace(effort, n_stages=effort.n_stages + 1)  # a stated kernel leaves more to undo
    if task.is_collection:
        effort = replace(_for_collection(effort), n_correction_turns=2)
    max_energy_ratio = effort.restraint.max_energy_ratio
    if task.scale > 2:
        # The second doubling meets smoother patches than any that the input has, so more kinds of pair help.
        rescales = 1.0, 0.9, 0.8, 0.7, 0.6
        effort = replace(effort, rescales=rescales, pair_pixel_ratio=40, generic_share=_PATTERN_GENERIC_SHARE)
        max_energy_ratio = 1.0
    if degradation.jpeg and degradation.jpeg.luma[0] >= _COARSE_JPEG_STEP:
        max_energy_ratio = 4.0  # with blocks to remove, the first stage ends near bicubic, and is no measure
    effort = replace(effort, restraint=replace(effort.restraint, max_energy_ratio=max_energy_ratio))

    lesson = _lesson(diagnosis, 2, [*drafts, _final_round(effort, settings, scale=2)])
    first = StepRecipe(network=None, n_network_turns=1, lesson=lesson, n_correction_turns=effort.n_correction_turns)
    if task.scale == 2:
        return [first]
    clean = replace(lesson, degradations=(Degradation(),) * len(lesson.degradations), typical_degradation=Degradation())
    return [first, replace(first, lesson=clean, n_correction_turns=1)]


def _network_step(settings: Settings, diagnosis: Diagnosis, briefing: Briefing, task: Task) -> StepRecipe:
    degradation, is_crisp = diagnosis.degradation, briefing.evidence.is_crisp
    network = "small" if settings.preset == "fast" else "crisp" if is_crisp and task.scale == 2 else "large"
    n_turns = _BEST_NETWORK_TURNS if settings.preset == "best" else 1
    effort, drafts = ON_A_NETWORK[settings.preset], []
    if _is_beyond_the_networks(degradation.kernel):
        effort, drafts, n_turns = UNAIDED[settings.preset], _draft_rounds(settings, task.scale), 1
    if task.is_collection:
        effort = _for_collection(effort)
    # Self-reduction damages a damaged picture twice, and gives type strokes of another width. The network then errs in
    # ways that it does not on the input, and a correction of those errors validates well and does harm.
    carries_over = _is_undone_in_full(briefing) and not diagnosis.content.is_mostly_flat
    if not (carries_over or settings.always_fits or _is_beyond_the_networks(degradation.kernel)):
        # A few pairs remain, for the estimate of the gain.
        effort = replace(effort, n_stages=0, pair_pixel_ratio=0.25, magnified_share=0)
    lesson = _lesson(diagnosis, task.scale, [*drafts, _final_round(effort, settings, task.scale)])
    return StepRecipe(network=network, n_network_turns=n_turns, lesson=lesson, n_correction_turns=1)


def _on_real_pairs(step: StepRecipe, settings: Settings, diagnosis: Diagnosis, task: Task) -> StepRecipe:
    """One step, from the same first enlargement as without them."""
    cascade = step.lesson.rounds[-1].cascade
    if settings.preset != "paper":
        cascade = replace(_final_round(ON_REAL_PAIRS, settings, task.scale).cascade, pattern_generic_share=None)
    lesson = _lesson(diagnosis, task.scale, [Round(RealPairing(ON_REAL_PAIRS.pair_pixels), cascade)])
    return replace(step, lesson=lesson, n_correction_turns=1)


def _is_undone_in_full(briefing: Briefing) -> bool:
    """Then the kernel alone leads from the result to the input, as self-reduction and back-projection assume."""
    return briefing.evidence.is_crisp or (briefing.evidence.is_clean and briefing.sharpen == 1)


def _is_beyond_the_networks(kernel: Kernel) -> bool:
    return kernel != nearest_trained_kernel(kernel)


def _for_collection(effort: Effort) -> Effort:
    """A model that many pictures will share is worth a longer fit."""
    size = replace(effort.size, n_mixtures=3 * effort.size.n_mixtures, n_gate_samples=100_000, n_rounds=4)
    return replace(effort, size=size, n_stages=effort.n_stages + 1, pair_pixels=3_000_000, n_samples=900_000)


def _with_options(effort: Effort, settings: Settings) -> Effort:
    size = replace(
        effort.size,
        n_mixtures=settings.mixtures or effort.size.n_mixtures,
        n_latent=settings.latent,
        n_neighbors=settings.neighbors or effort.size.n_neighbors,
    )
    return replace(effort, size=size, patch_size=settings.patch_size or effort.patch_size)


def _draft_rounds(settings: Settings, scale: int) -> list[Round]:
    """The faster presets, as they are."""
    n_faster = list(UNAIDED).index(settings.preset)
    return [_round(effort, settings, scale, _SAMPLES_PER_MIXTURE) for effort in list(UNAIDED.values())[:n_faster]]


def _final_round(effort: Effort, settings: Settings, scale: int) -> Round:
    per_mixture = _FEWEST_SAMPLES_PER_MIXTURE if settings.mixtures else _SAMPLES_PER_MIXTURE
    return _round(_with_options(effort, settings), settings, scale, per_mixture)


def _round(effort: Effort, settings: Settings, scale: int, min_samples_per_mixture: int) -> Round:
    return Round(_pairing(effort, scale), _cascade(effort, settings, min_samples_per_mixture))


def _pairing(effort: Effort, scale: int) -> Pairing:
    return Pairing(
        variants=reduced_variants(scale, effort.rescales),
        max_pixels=effort.pair_pixels,
        max_pixel_ratio=effort.pair_pixel_ratio,
        small_pixels=effort.small_pixels,
        magnified_share=effort.magnified_share,
    )


def _cascade(effort: Effort, settings: Settings, min_samples_per_mixture: int) -> Cascade:
    # Restraint alone holds a pattern in check, unless the first stage is free of it.
    needs_refit = effort.restraint.n_free > 0 and effort.generic_share < _PATTERN_GENERIC_SHARE
    return Cascade(
        n_stages=effort.n_stages,
        patches=PixelPatches(effort.patch_size, effort.overlap),
        n_samples=effort.n_samples,
        min_samples_per_mixture=min_samples_per_mixture,
        fitter=pkgutil.resolve_name(METHODS[settings.method].tuned),
        size=effort.size,
        validation=effort.validation,
        restraint=effort.restraint,
        generic_share=effort.generic_share,
        pattern_generic_share=_PATTERN_GENERIC_SHARE if needs_refit else None,
    )


def _lesson(diagnosis: Diagnosis, scale: int, rounds: list[Round]) -> Lesson:
    typical = diagnosis.degradation
    degradations = tuple(replace(typical, jpeg=jpeg) for jpeg in diagnosis.crop_jpegs)
    return Lesson(scale=scale, degradations=degradations, typical_degradation=typical, rounds=tuple(rounds))
