"""A model applied to the planes of one section."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.resample import LANCZOS, resize
from sresolve.core.model import BackProjection, Chroma, Model, Step
from sresolve.core.rendering.back_projection import back_project, keep_faint_detail
from sresolve.core.rendering.chroma import GuidedChroma, confine
from sresolve.core.rendering.sections import Rows

_NO_COLOUR = 1e-3  # levels: what float32 leaves in the chroma of a grey picture


@dataclass(frozen=True)
class PlaneRenderer:
    model: Model
    origin: Size  # where a codec's block begins
    rounded: bool  # whether the pixels had 8 bits

    def luma(self, low: Floats) -> Floats:
        return self._enlarge(low, self.model.steps)

    def all_planes(self, planes: Floats) -> Rows:
        """Takes `planes` over."""
        model, luma = self.model, self.luma(planes[0])
        if len(planes) == 1:
            return lambda span: luma[None, span]
        match model.chroma:
            case Chroma.NETWORK if model.chroma_network and _is_rgb_with_colour(planes):
                chroma = list(model.chroma_network.enlarge_chroma(planes, self.origin))
                if not self.rounded:
                    for enlarged, plane in zip(chroma, planes[1:], strict=True):
                        keep_faint_detail(enlarged, plane)
            case Chroma.BICUBIC:
                chroma = list(resize(planes[1:], (luma.shape[0], luma.shape[1])))
            case Chroma.EACH_PLANE:
                chroma = [self._enlarge(plane, model.chroma_steps) for plane in planes[1:]]
                for enlarged, plane in zip(chroma, planes[1:], strict=True):
                    confine(enlarged[None], plane[None], slice(0, len(enlarged)), model.scale)
            case _:
                guided = GuidedChroma.of(planes, model.undone, model.scale)
                return lambda span: guided.enlarge(luma[span], span)
        return lambda span: np.stack([plane[span] for plane in (luma, *chroma)])

    def _enlarge(self, low: Floats, steps: Sequence[Step]) -> Floats:
        model, estimate = self.model, low
        for step in steps:
            estimate = step.enlarge(estimate, self.origin)
        size = low.shape[0] * model.scale, low.shape[1] * model.scale
        if estimate.shape != size:
            estimate = resize(estimate, size, LANCZOS)
        if model.back_projection is BackProjection.NEVER:
            return estimate
        if not self.rounded:
            keep_faint_detail(estimate, low)
        if not self.rounded or model.back_projection is BackProjection.ALWAYS:
            back_project(estimate, low, model.undone.with_origin(self.origin), model.scale, self.rounded)
        return estimate


def _is_rgb_with_colour(planes: Floats) -> bool:
    """A grey picture stored as RGB must stay grey, which a network does not promise."""
    return len(planes) == 3 and max(planes[1:].max(), -planes[1:].min()) > _NO_COLOUR
