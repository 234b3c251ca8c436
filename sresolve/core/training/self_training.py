"""Teaching one step from a picture's own reductions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import origin_from
from sresolve.core.model import Step
from sresolve.core.rendering.back_projection import back_project
from sresolve.core.training.cascade import Fitted, fit_cascade
from sresolve.core.training.pairs import Original, Pair, generic_pair, make_pairs, real_pairs
from sresolve.core.training.recipe import Lesson, Pairing, RealPairing, Round
from sresolve.core.training.validation import Verdict, gain_over_bicubic
from sresolve.core.training.variants import magnified_variants

_PATTERN_GAIN_DB = 7.0  # on held-out blocks, which only a picture with few kinds of patch reaches
_MAGNIFIED = magnified_variants(1.12, 1.8)  # of the input's size; nearer to the draft's own, its errors would teach


@dataclass(frozen=True)
class Taught:
    step: Step
    verdicts: Sequence[Verdict]
    gain_db: float | None  # over bicubic, on the held-out blocks
    was_tried: bool  # whether the recipe asked for any correction
    trial: Step  # as `step`, but fitted without what was held out

    @property
    def added_db(self) -> float:
        return sum(verdict.gain_db for verdict in self.verdicts if verdict.strength)


def teach(start: Step, originals: Sequence[Original], lesson: Lesson, seed: int) -> Taught:
    """`start` makes the first enlargement, and has no corrections yet."""
    taught = Taught(start, (), None, was_tried=False, trial=start)
    for current in lesson.rounds:
        if isinstance(current.pairing, RealPairing):
            pairs = real_pairs(originals, current.pairing.max_pixels)
        else:
            pairs = _pairs(originals, taught.step, current.pairing, seed)
        taught = _teach_on(start, pairs, current, lesson, seed)
    return taught


def _teach_on(start: Step, pairs: list[Pair], current: Round, lesson: Lesson, seed: int) -> Taught:
    def estimate(pair: Pair) -> Floats:
        return start.enlarge(pair.low, pair.origin)

    def fit(generic_share: float) -> Fitted:
        pixels = int(generic_share * sum(pair.low.size for pair in pairs))
        generic = [generic_pair(lesson.typical_degradation, start.scale, pixels)] if pixels else []
        return fit_cascade(start, pairs + generic, estimates + list(map(estimate, generic)), current.cascade, seed)

    estimates = parallel.run(estimate, pairs)
    fitted, refit_share = fit(current.cascade.generic_share), current.cascade.pattern_generic_share
    if fitted.corrections and refit_share and fitted.verdicts[0].gain_db > _PATTERN_GAIN_DB:
        fitted = fit(refit_share)
    step = replace(start, corrections=fitted.corrections, restraint=current.cascade.restraint)
    taught = Taught(step, fitted.verdicts, None, current.cascade.n_stages > 0, replace(step, corrections=fitted.trials))
    return replace(taught, gain_db=gain_over_bicubic(start, pairs, estimates) + taught.added_db) if pairs else taught


def _pairs(originals: Sequence[Original], drafter: Step, pairing: Pairing, seed: int) -> list[Pair]:
    n_pixels = sum(original.plane.size for original in originals)
    budget = min(pairing.max_pixels, pairing.max_pixel_ratio * n_pixels * min(n_pixels / pairing.small_pixels, 1))
    magnified_pixels = budget * pairing.magnified_share
    pairs = make_pairs(originals, drafter.scale, pairing.variants, budget - magnified_pixels, seed)
    if pairs and magnified_pixels:
        drafts = parallel.run(lambda original: _draft(original, drafter), _first_few(originals, magnified_pixels))
        pairs += make_pairs(drafts, drafter.scale, _MAGNIFIED, magnified_pixels, seed + 1)
    return pairs


def _first_few(originals: Sequence[Original], pixels: float) -> list[Original]:
    """As many as it takes to have this many pixels."""
    chosen = []
    for original in originals:
        if pixels > 0:
            chosen.append(original)
            pixels -= original.plane.size
    return chosen


def _draft(original: Original, drafter: Step) -> Original:
    origin = origin_from(original.corner, original.degradation.origin)
    plane = drafter.enlarge(original.plane, origin)
    back_project(plane, original.plane, original.degradation.with_origin(origin), drafter.scale, rounded=True)
    return replace(original, plane=plane, zoom=drafter.scale)
