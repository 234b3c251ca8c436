"""A model applied to a whole frame, section by section, so that memory does not grow with the picture."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size, full_scale, to_dtype
from sresolve.core.imaging import alpha, resample
from sresolve.core.imaging.chroma import GuidedChroma, confine
from sresolve.core.imaging.colour import Colours
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.sections import Rows, Section
from sresolve.core.imaging.tiles import tiles
from sresolve.core.model import Model
from sresolve.core.raster import Raster

SECTION_PIXELS = 8_400_000  # of enlarged luma


def render(frame: Raster, size: Size, model: Model, progress: Callable[[float], None]) -> Array:
    """`progress` gets the fraction of the frame that is done."""
    colours = Colours.of(frame)
    result = np.empty((*size, frame.pixels.shape[2]), frame.pixels.dtype)
    growth = int(np.prod([enlarger.scale for enlarger in model.enlargers])) ** 2
    whole_planes = 1 + frame.has_alpha + 2 * (len(model.chroma_enlargers) > 0 or model.literal)
    area = SECTION_PIXELS // (growth * whole_planes)
    cols = min(frame.size[1], max(isqrt(area * 2), area // frame.size[0]))
    parts = tiles(frame.size, (area // cols, cols))
    for index, tile in enumerate(parts):
        _render_section(frame, Section(tile, frame.size, size, model.scale), colours, model, result)
        progress((index + 1) / len(parts))
    return result


def _render_section(frame: Raster, section: Section, colours: Colours, model: Model, result: Array) -> None:
    pixels, out = frame.pixels[section.source], result[section.target]
    degradation = model.degradation_at(frame.jpeg, (section.source[0].start, section.source[1].start))
    planes = colours.planes(pixels)
    if colours.has_alpha:
        coverage = colours.coverage(pixels)
        planes = alpha.bleed_colours(planes, coverage) if coverage.min() < 1 else planes
        _render_alpha(pixels[:, :, -1], coverage, model, degradation, section, out[:, :, -1])
    rows = _enlarged_planes(planes, model, degradation, pixels.dtype == np.uint8)

    def fill(span: slice) -> None:
        out[span, :, : colours.n_colours] = colours.pixels(section.strip(rows, span))

    parallel.run(fill, section.strips())


def _enlarged_planes(planes: Floats, model: Model, degradation: Degradation, rounded: bool) -> Rows:
    luma = model.enlarge(planes[0], degradation, rounded=rounded)
    if len(planes) == 1:
        return lambda span: luma[None, span]
    if model.literal:
        chroma = list(resample.resize(planes[1:], (luma.shape[0], luma.shape[1])))
    elif model.chroma_enlargers:
        chroma = [model.enlarge(plane, degradation, rounded=rounded, chroma=True) for plane in planes[1:]]
        for index, plane in enumerate(chroma, 1):
            confine(plane[None], planes[None, index], slice(0, len(plane)), model.scale)
    else:
        guided = GuidedChroma.of(planes, degradation, model.scale)
        return lambda span: guided.enlarge(luma[span], span)
    return lambda span: np.stack([plane[span] for plane in (luma, *chroma)])


def _render_alpha(
    values: Array, coverage: Floats, model: Model, degradation: Degradation, section: Section, out: Array
) -> None:
    if values.min() == values.max():
        out[...] = values[0, 0]
        return
    top = full_scale(values.dtype)
    enlarged = model.enlarge(coverage * 255, degradation, rounded=values.dtype == np.uint8)
    exact = {value: alpha.settled(values, value) for value in (0, top)}

    def fill(span: slice) -> None:
        levels = section.strip(lambda rows: enlarged[None, rows], span)[0]
        out[span] = to_dtype(levels.clip(0, 255).astype(float) * (top / 255), values.dtype)
        for value, where in exact.items():
            out[span][section.nearest(where, span)] = value

    parallel.run(fill, section.strips())
