"""A model applied to a whole frame, section by section, so that memory does not grow with the picture."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import isqrt

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size
from sresolve.core.imaging import alpha, resample
from sresolve.core.imaging.chroma import GuidedChroma
from sresolve.core.imaging.colour import Colours, opaque
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.resample import LANCZOS
from sresolve.core.imaging.tiles import Tile, tile_size, tiles
from sresolve.core.model import Model
from sresolve.core.raster import Raster

SECTION_PIXELS = 8_400_000  # of enlarged luma
_HALO = 32  # input pixels around a section: more than any filter reaches with visible effect
_STRIP_PIXELS = 1 << 17

Rows = Callable[[slice], Floats]  # rows of the enlarged planes, on the model's grid


def render(frame: Raster, size: Size, model: Model, progress: Callable[[float], None]) -> Array:
    """`progress` gets the fraction of the frame that is done."""
    colours = Colours.of(frame)
    result = np.empty((*size, frame.pixels.shape[2]), frame.pixels.dtype)
    widest = int(np.prod([enlarger.scale for enlarger in model.enlargers]))
    area = SECTION_PIXELS // (widest**2 * (1 + frame.has_alpha + 2 * bool(model.chroma_enlargers or model.literal)))
    cols = min(frame.size[1], max(isqrt(area * 2), area // frame.size[0]))
    sections = tiles(frame.size, (area // cols, cols))
    for index, section in enumerate(sections):
        _render_section(frame, section, colours, model, result)
        progress((index + 1) / len(sections))
    return result


def _render_section(frame: Raster, section: Tile, colours: Colours, model: Model, result: Array) -> None:
    source = _pair(
        slice(max(s.start - _HALO, 0), min(s.stop + _HALO, n)) for s, n in zip(section, frame.size, strict=True)
    )
    target = _pair(
        slice(s.start * m // n, s.stop * m // n) for s, n, m in zip(section, frame.size, result.shape, strict=False)
    )
    pixels, out = frame.pixels[source], result[target]
    degradation = model.degradation_at(frame.jpeg, (source[0].start, source[1].start))
    place = _Placement(source, target, frame.size, (result.shape[0], result.shape[1]), model.scale)
    planes = colours.planes(pixels)
    if colours.has_alpha:
        coverage = colours.coverage(pixels)
        planes = alpha.bleed_colours(planes, coverage) if coverage.min() < 1 else planes
        _render_alpha(pixels[:, :, -1], coverage, model, degradation, place, out[:, :, -1])
    rows = _enlarged_planes(planes, model, degradation, pixels.dtype == np.uint8)

    def fill(span: slice) -> None:
        out[span, :, : colours.n_colours] = colours.pixels(place.strip(rows, span))

    parallel.run(fill, place.strips())


def _enlarged_planes(planes: Floats, model: Model, degradation: Degradation, rounded: bool) -> Rows:
    luma = model.enlarge(planes[0], degradation, rounded=rounded)
    if len(planes) == 1:
        return lambda span: luma[None, span]
    if model.literal:
        chroma = list(resample.resize(planes[1:], (luma.shape[0], luma.shape[1])))
    elif model.chroma_enlargers:
        chroma = [model.enlarge(plane, degradation, rounded=rounded, chroma=True) for plane in planes[1:]]
    else:
        guided = GuidedChroma.of(planes, degradation, model.scale)
        return lambda span: guided.enlarge(luma[span], span)
    return lambda span: np.stack([plane[span] for plane in (luma, *chroma)])


def _render_alpha(
    values: Array, coverage: Floats, model: Model, degradation: Degradation, place: _Placement, out: Array
) -> None:
    if values.min() == values.max():
        out[...] = values[0, 0]
        return
    top = opaque(values.dtype)
    enlarged = model.enlarge(coverage * 255, degradation, rounded=values.dtype == np.uint8)
    exact = {value: alpha.settled(values, value) for value in (0, top)}

    def fill(span: slice) -> None:
        levels = place.strip(lambda rows: enlarged[None, rows], span)[0]
        out[span] = resample.to_dtype(levels.clip(0, 255).astype(float) * (top / 255), values.dtype)
        for value, where in exact.items():
            out[span][where[place.nearest[0][span]][:, place.nearest[1]]] = value

    parallel.run(fill, place.strips())


class _Placement:
    """Where a section's enlarged planes lie among the output's pixels, which may be of another size."""

    def __init__(self, source: Tile, target: Tile, frame_size: Size, output_size: Size, scale: int) -> None:
        self.size = tile_size(target)
        pitches = [n * scale / m for n, m in zip(frame_size, output_size, strict=True)]
        starts = [t.start * pitch - s.start * scale for s, t, pitch in zip(source, target, pitches, strict=True)]
        spans = list(zip(tile_size(source), self.size, pitches, starts, strict=True))
        self.nearest = [((start + (np.arange(m) + 0.5) * pitch) // scale).astype(int) for _, m, pitch, start in spans]
        self._corner = [round(start) for start in starts]
        self._axes = None
        if pitches != [1, 1]:
            self._axes = [
                resample.axis(resample.antialiased(LANCZOS, pitch), n * scale, m, pitch, start)
                for n, m, pitch, start in spans
            ]

    def strips(self) -> list[slice]:
        step = -(-_STRIP_PIXELS // (self.size[1] * resample.BLOCK)) * resample.BLOCK
        return [slice(top, min(top + step, self.size[0])) for top in range(0, self.size[0], step)]

    def strip(self, rows: Rows, span: slice) -> Floats:
        if self._axes:
            down, across = self._axes
            return resample.apply_to_strip(rows(down.source_span(span)), down, across, span)
        top, left = self._corner
        return rows(slice(top + span.start, top + span.stop))[:, :, left : left + self.size[1]]


def _pair(spans: Iterable[slice]) -> Tile:
    rows, cols = spans
    return rows, cols
