"""Training one enlarger on a picture's own reductions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.cascade import Verdict, fit_cascade
from sresolve.core.imaging.back_projection import back_project
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.pairs import Pair, Source, generic_pair, magnified_variants, make_pairs, variants
from sresolve.core.model import Enlarger
from sresolve.core.recipes import Recipe
from sresolve.core.stage import Stage
from sresolve.settings import Settings

_GENERIC_SHARE_OF_PATTERNS = 0.3  # of the pairs' pixels
_PATTERN_GAIN = 7.0  # dB on held-out blocks, which only a picture with few kinds of patch reaches


@dataclass(frozen=True)
class SelfTraining:
    sources: Sequence[Source]
    degradation: Degradation
    start: Enlarger  # the first enlargement, with no stages
    settings: Settings

    def run(self, recipe: Recipe) -> tuple[Enlarger, dict[str, Any]]:
        """The enlarger, and what validation found."""
        pairs = self._pairs(recipe)
        estimates = parallel.run(self._estimate, pairs)
        stages, verdicts = self._cascade(pairs, estimates, recipe)
        unguarded = recipe.free_stages and 0 < recipe.generic_share < _GENERIC_SHARE_OF_PATTERNS
        if stages and unguarded and verdicts[0].gain_db > _PATTERN_GAIN:
            guarded = replace(recipe, generic_share=_GENERIC_SHARE_OF_PATTERNS)
            stages, verdicts = self._cascade(pairs, estimates, guarded)
        findings: dict[str, Any] = {"validation": [asdict(verdict) for verdict in verdicts], "estimated_gain_db": None}
        if pairs:
            gain = self._first_gain(pairs, estimates) + sum(verdict.gain_db for verdict in verdicts[: len(stages)])
            findings["estimated_gain_db"] = round(gain, 2)
        if not stages:
            reason = "did not help on held-out blocks" if verdicts else "needs a larger or less plain picture"
            reason = reason if recipe.stages else "adds nothing to the network on this much blur"
            findings["note"] = f"self-training {reason}, so the first enlargement stands"
        enlarger = replace(self.start, stages=stages, free_stages=recipe.free_stages, restraint=recipe.restraint)
        if self.degradation.kernel.spread is None:  # a measured kernel need not look the same from every side
            enlarger = replace(enlarger, network_turns=recipe.network_turns, stage_turns=recipe.stage_turns)
        return enlarger, findings

    def _pairs(self, recipe: Recipe) -> list[Pair]:
        scale, seed = self.start.scale, self.settings.seed
        budget = min(recipe.pair_pixels, recipe.pair_ratio * sum(source.plane.size for source in self.sources))
        magnified = budget * recipe.magnified_share
        pairs = make_pairs(
            self.sources, self.degradation, scale, variants(scale, recipe.rescales), budget - magnified, seed
        )
        if pairs and magnified:
            ways = magnified_variants(recipe.magnifications)
            pairs += make_pairs(self._drafts(recipe, magnified), self.degradation, scale, ways, magnified, seed + 1)
        return pairs

    def _drafts(self, recipe: Recipe, pixels: float) -> list[Source]:
        """Sources of about this many pixels, enlarged by a cheaper recipe."""
        drafter = self.run(replace(recipe.draft, network=recipe.network))[0] if recipe.draft else self.start

        def draft(source: Source) -> Source:
            jpeg = self.degradation.jpeg and self.degradation.jpeg.seen_from(*source.corner)
            plane = drafter.enlarge(source.plane, jpeg)
            back_project(plane, source.plane, replace(self.degradation, jpeg=jpeg), drafter.scale, rounded=True)
            return Source(plane, source.corner, drafter.scale)

        before = accumulate((source.plane.size for source in self.sources), initial=0)
        return parallel.run(
            draft, [source for source, spent in zip(self.sources, before, strict=False) if spent < pixels]
        )

    def _estimate(self, pair: Pair) -> Floats:
        return self.start.first(pair.low, self.degradation.jpeg)

    def _cascade(
        self, pairs: list[Pair], estimates: list[Floats], recipe: Recipe
    ) -> tuple[tuple[Stage, ...], list[Verdict]]:
        if pixels := int(recipe.generic_share * sum(pair.low.size for pair in pairs)):
            generic = generic_pair(self.degradation, self.start.scale, pixels)
            pairs, estimates = [*pairs, generic], [*estimates, self._estimate(generic)]
        return fit_cascade(pairs, estimates, self.settings.method, recipe, np.random.default_rng(self.settings.seed))

    def _first_gain(self, pairs: Sequence[Pair], estimates: Sequence[Floats]) -> float:
        """Over bicubic, in dB on the held-out blocks."""
        bicubic, errors = Enlarger(self.start.scale), np.full(2, 1e-6)
        for pair, estimate in zip(pairs, estimates, strict=True):
            if pair.is_own and self.start.network:
                errors += [
                    np.square((e - pair.high)[pair.held_out]).sum() for e in (bicubic.first(pair.low, None), estimate)
                ]
        return float(10 * np.log10(errors[0] / errors[1]))
