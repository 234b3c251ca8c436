"""A model applied to the planes of one section."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.jpeg import origin_from
from sresolve.core.imaging.resample import LANCZOS, resize
from sresolve.core.model import BackProjection, Chroma, Model, Step
from sresolve.core.rendering.back_projection import back_project
from sresolve.core.rendering.chroma import GuidedChroma, confine
from sresolve.core.rendering.dither import keep_dither
from sresolve.core.rendering.faint_detail import keep_faint_detail
from sresolve.core.rendering.flat_areas import enlarge_busy_parts
from sresolve.core.rendering.sections import Rows

_NO_COLOUR = 2e-4  # levels: what float32 leaves in the chroma of a grey picture


@dataclass(frozen=True)
class PlaneRenderer:
    model: Model
    origin: Size  # where a codec's block begins
    rounded: bool  # whether the pixels had 8 bits

    def luma(self, low: Floats) -> Floats:
        return self._enlarge(low, self.model.steps)

    def alpha(self, low: Floats) -> Floats:
        return self._enlarge(low, self.model.alpha_steps or self.model.steps)

    def all_planes(self, planes: Floats) -> Rows:
        """Takes `planes` over."""
        model, luma = self.model, self.luma(planes[0])
        if len(planes) == 1:
            return lambda span: luma[None, span]
        if max(planes[1:].max(), -planes[1:].min()) < _NO_COLOUR:  # grey stays exactly grey
            return lambda span: np.pad(luma[None, span], ((0, len(planes) - 1), (0, 0), (0, 0)))
        match model.chroma:
            case Chroma.NETWORK if model.chroma_network and len(planes) == 3:
                chroma = list(model.chroma_network.enlarge_planes(planes, self.origin))
                if not self.rounded:
                    chroma = list(map(keep_faint_detail, chroma, planes[1:], strict=True))
            case Chroma.BICUBIC:
                bicubic = resize(planes[1:], (luma.shape[0], luma.shape[1]))
                return lambda span: np.concatenate([luma[None, span], bicubic[:, span]])
            case Chroma.EACH_PLANE:
                chroma = [self._enlarge(plane, model.chroma_steps) for plane in planes[1:]]
            case _:
                guided = GuidedChroma.of(planes, model.undone, model.scale)
                return lambda span: guided.enlarge(luma[span], span)

        def rows(span: slice) -> Floats:
            enlarged = np.stack([plane[span] for plane in (luma, *chroma)])
            confine(enlarged[1:], planes[1:], span, model.scale)
            return enlarged

        return rows

    def _enlarge(self, low: Floats, steps: Sequence[Step]) -> Floats:
        def enlarge_part(part: Floats, corner: Size) -> Floats:
            return self._enlarge_part(part, steps, origin_from(corner, self.origin))

        return enlarge_busy_parts(low, self.model.scale, enlarge_part)

    def _enlarge_part(self, low: Floats, steps: Sequence[Step], origin: Size) -> Floats:
        model = self.model
        estimate = apply_steps(low, steps, model.scale, origin)
        if model.back_projection in (BackProjection.NEVER, BackProjection.UNKNOWN_KERNEL):
            return estimate
        keep_dither(estimate, low)
        if not self.rounded:
            estimate = keep_faint_detail(estimate, low)
        if not self.rounded or model.back_projection is BackProjection.ALWAYS:
            back_project(estimate, low, model.undone.with_origin(origin), model.scale, self.rounded)
        return estimate


def apply_steps(low: Floats, steps: Sequence[Step], scale: int, origin: Size = (0, 0)) -> Floats:
    estimate = low
    for step in steps:
        estimate = step.enlarge(estimate, origin)
    size = low.shape[0] * scale, low.shape[1] * scale
    return estimate if estimate.shape == size else resize(estimate, size, LANCZOS)
