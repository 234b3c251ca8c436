"""Everything needed to enlarge a plane, once it has been learned."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.back_projection import back_project, keep_faint_detail
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.resample import LANCZOS, resize
from sresolve.core.imaging.restraint import restrain
from sresolve.core.imaging.tiles import Turn, mean_over_turns, turned
from sresolve.core.pretrained.network import FilterNetwork
from sresolve.core.stage import Stage


@dataclass(frozen=True)
class Enlarger:
    """A first enlargement, by a network or else by bicubic, and the stages that correct it."""

    scale: int
    network: FilterNetwork | None = None
    network_turns: int = 1
    stages: tuple[Stage, ...] = ()
    stage_turns: int = 1
    free_stages: int = 0  # the later ones may add only `restraint` of the energy found by then
    restraint: float = 1.0

    def first(self, low: Floats, jpeg: JpegDamage | None) -> Floats:
        network = self.network
        if network is None:
            return resize(low, (low.shape[0] * self.scale, low.shape[1] * self.scale))

        def of_turn(turn: Turn) -> Floats:
            plane = np.ascontiguousarray(turned(low, turn))
            return network.enlarge(plane, _turned_origin(jpeg, turn, plane.shape))

        return mean_over_turns(self.network_turns, of_turn)

    def enlarge(self, low: Floats, jpeg: JpegDamage | None) -> Floats:
        first = self.first(low, jpeg)

        def of_turn(turn: Turn) -> Floats:
            plane, estimate = (np.ascontiguousarray(turned(plane, turn)) for plane in (low, first))
            trusted = None
            for index, stage in enumerate(self.stages):
                trusted = estimate if index == self.free_stages else trusted
                estimate = stage.apply(plane, estimate)
            if trusted is not None:
                restrain(estimate, plane, trusted, self.restraint)
            return estimate

        return mean_over_turns(self.stage_turns, of_turn) if self.stages else first


@dataclass(frozen=True)
class Model:
    method: str
    preset: str
    scale: int
    degradation: Degradation  # of luma
    enlargers: tuple[Enlarger, ...]  # one after another
    chroma_enlargers: tuple[Enlarger, ...] = ()  # for colour edges that luma does not share; usually none
    literal: bool = False  # the papers' method: no back-projection, and bicubic chroma
    back_projects: bool = True  # on 8-bit pictures; deeper ones always need it to keep their faintest detail

    def enlarge(self, low: Floats, degradation: Degradation, *, rounded: bool, chroma: bool = False) -> Floats:
        """`degradation` is the model's own, with the JPEG grid where it lies in this plane."""
        estimate = low
        for enlarger in self.chroma_enlargers if chroma else self.enlargers:
            estimate = enlarger.enlarge(estimate, degradation.jpeg)
        size = low.shape[0] * self.scale, low.shape[1] * self.scale
        if estimate.shape != size:
            estimate = resize(estimate, size, LANCZOS)
        if not self.literal and not rounded:
            keep_faint_detail(estimate, low)
        if not self.literal and (self.back_projects or not rounded):
            back_project(estimate, low, degradation, self.scale, rounded)
        return estimate

    def degradation_at(self, jpeg: JpegDamage | None, corner: Size) -> Degradation:
        """For the part of a frame that begins at `corner`. The frame's own JPEG grid counts if it has one."""
        own = self.degradation.jpeg
        placed = replace(own, origin=(jpeg or own).origin).seen_from(*corner) if own else None
        return replace(self.degradation, jpeg=placed)


def _turned_origin(jpeg: JpegDamage | None, turn: Turn, turned_shape: tuple[int, ...]) -> Size:
    if jpeg is None:
        return 0, 0
    jpeg = jpeg.transposed() if turn[0] else jpeg
    for axis in (0, 1):
        jpeg = jpeg.flipped(axis, turned_shape[axis]) if turn[1 + axis] else jpeg
    return jpeg.origin
