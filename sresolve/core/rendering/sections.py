"""A part of a frame, and where its enlargement lies among the output's pixels, which may be of any size."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, isqrt, prod

import numpy as np

from sresolve.core.arrays import Array, Floats, Size
from sresolve.core.imaging import resample
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import LANCZOS, Axis, Filter
from sresolve.core.imaging.tiles import Tile, tiles, with_halo
from sresolve.core.model import Model

SECTION_PIXELS = 8_400_000  # of enlarged planes that are held whole: one 1920x1080 frame's luma at 2x
_MAX_SECTION_SIDE = 8192  # input pixels: each filter holds a matrix that grows with the side
_HALO = 32  # input pixels around a section: more than any filter reaches with visible effect
_STRIP_PIXELS = 1 << 17  # whose planes fit in the cache

Rows = Callable[[slice], Floats]  # rows of the enlarged planes, on the model's grid


def section_tiles(size: Size, model: Model, n_whole_planes: int) -> list[Tile]:
    """Twice as wide as high, or wider if the frame is low."""
    growth = prod(step.scale for step in model.steps) ** 2
    area = SECTION_PIXELS // (growth * n_whole_planes)
    cols = min(size[1], max(isqrt(area * 2), area // size[0]), _MAX_SECTION_SIDE)
    return tiles(size, (min(area // cols, _MAX_SECTION_SIDE), cols))


class _Extent:
    """A section along one axis."""

    def __init__(self, span: slice, n_input: int, n_output: int, wraps: bool, scale: int) -> None:
        self.source = with_halo(span, _HALO, n_input, wraps)
        self.target = slice(span.start * n_output // n_input, span.stop * n_output // n_input)
        self.length = self.target.stop - self.target.start
        self.pitch = n_input * scale / n_output
        self.start = self.target.start * self.pitch - self.source.start * scale
        # In integers, so that a centre on the border of two input pixels goes to the same one in any section.
        centres = 2 * np.arange(self.target.start, self.target.stop) + 1
        self.nearest = centres * n_input // (2 * n_output) - self.source.start
        self._enlarged = (self.source.stop - self.source.start) * scale

    def axis(self, filter: Filter | None) -> Axis:
        filter = filter or resample.antialiased(LANCZOS, self.pitch)
        return resample.axis(filter, self._enlarged, self.length, self.pitch, self.start)


class Section:
    """`source` is the input that it reads, halo included, and `target` the output that it fills."""

    def __init__(self, tile: Tile, frame: Raster, output_size: Size, scale: int, filter: Filter | None) -> None:
        """`filter` takes the model's grid to the output's, in Lanczos's place."""
        self._down, self._across = map(_Extent, tile, frame.size, output_size, frame.wraps, (scale, scale), strict=True)
        self.source = self._down.source, self._across.source
        self.target = self._down.target, self._across.target
        self._axes = (
            None
            if self._down.pitch == self._across.pitch == 1
            else (self._down.axis(filter), self._across.axis(filter))
        )

    def strips(self) -> list[slice]:
        """Rows of the target, in whole blocks of the resampling."""
        step = ceil(_STRIP_PIXELS / (self._across.length * resample.BLOCK)) * resample.BLOCK
        return [slice(top, min(top + step, self._down.length)) for top in range(0, self._down.length, step)]

    def strip(self, rows: Rows, span: slice) -> Floats:
        """These rows of the target."""
        if self._axes:
            down, across = self._axes
            return resample.apply_to_strip(rows(down.source_span(span)), down, across, span)
        top, left = round(self._down.start), round(self._across.start)
        return rows(slice(top + span.start, top + span.stop))[:, :, left : left + self._across.length]

    def nearest(self, values: Array, span: slice) -> Array:
        """For these rows of the target, each pixel's nearest among `values`, which cover the source."""
        picked: Array = values[self._down.nearest[span]][:, self._across.nearest]
        return picked
