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
            case Chroma.GUIDED:
                guided = GuidedChroma.of(planes, model.undone, model.scale)
                return lambda span: guided.enlarge(luma[span], span)
            case Chroma.BICUBIC:
                chroma = list(resize(planes[1:], (luma.shape[0], luma.shape[1])))
            case Chroma.EACH_PLANE:
                chroma = [self._enlarge(plane, model.chroma_steps) for plane in planes[1:]]
                for enlarged, plane in zip(chroma, planes[1:], strict=True):
                    confine(enlarged[None], plane[None], slice(0, len(enlarged)), model.scale)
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
