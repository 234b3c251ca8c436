"""A model applied to whole frames, section by section, so that memory does not grow with the picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size, full_scale, new_pixels, to_dtype
from sresolve.core.imaging import resample
from sresolve.core.imaging.colour import Colours
from sresolve.core.imaging.jpeg import origin_from
from sresolve.core.imaging.raster import Raster
from sresolve.core.model import Chroma, Model
from sresolve.core.rendering import alpha
from sresolve.core.rendering.planes import PlaneRenderer
from sresolve.core.rendering.sections import Section, section_tiles


def render_frames(
    frames: Sequence[Raster], sizes: Sequence[Size], model: Model, progress: Callable[[float], None]
) -> list[Array]:
    """`progress` gets the share of the work that is done."""
    results = []
    for n_done, (frame, size) in enumerate(zip(frames, sizes, strict=True)):
        colours, sections = Colours.of(frame), _sections(frame, size, model)
        result = new_pixels((*size, frame.pixels.shape[2]), frame.pixels.dtype)
        for count, section in enumerate(sections, 1):
            _render_section(frame, section, colours, model, result[section.target])
            progress((n_done + count / len(sections)) / len(frames))
        results.append(result)
    return results


def _sections(frame: Raster, size: Size, model: Model) -> list[Section]:
    n_whole_planes = (1 if model.chroma is Chroma.GUIDED else 3) + frame.has_alpha
    # Sampled again as it was, a picture at its own size comes back unchanged but for what was restored.
    filter = model.undone.kernel.sampling_filter(model.scale) if size == frame.size else None
    return [
        Section(tile, frame, size, model.scale, filter) for tile in section_tiles(frame.size, model, n_whole_planes)
    ]


def _render_section(frame: Raster, section: Section, colours: Colours, model: Model, out: Array) -> None:
    pixels = frame.pixels[frame.index(section.source)]
    frame_origin = frame.jpeg.origin if frame.jpeg else model.found.origin
    corner = section.source[0].start, section.source[1].start
    renderer = PlaneRenderer(model, origin_from(corner, frame_origin), rounded=pixels.dtype == np.uint8)
    planes = colours.planes(pixels)
    if colours.has_alpha:
        coverage = colours.coverage(pixels)
        planes = alpha.bleed_colours(planes, coverage) if coverage.min() < 1 else planes
        _render_alpha(pixels[:, :, -1], coverage, renderer, section, out[:, :, -1])
    rows = renderer.all_planes(planes)

    def fill(span: slice) -> None:
        out[span, :, : colours.n_colours] = colours.pixels(section.strip(rows, span))

    parallel.run(fill, section.strips())
    if colours.has_alpha and not pixels[:, :, -1].all():
        _render_hidden_colour(pixels[:, :, :-1], section, model.scale, out)


def _render_hidden_colour(colour: Array, section: Section, scale: int, out: Array) -> None:
    """Packed textures keep data under alpha 0. It is enlarged apart, by bicubic, so no visible pixel depends on it."""
    rows, cols, _ = colour.shape
    down, across = resample.axes((resample.CUBIC,) * 2, (rows, cols), (rows * scale, cols * scale))

    def enlarged(span: slice) -> Floats:
        planes = np.moveaxis(colour[down.source_span(span)], 2, 0).astype(
            np.promote_types(colour.dtype, "f4"), order="C"
        )
        return resample.apply_to_strip(planes, down, across, span)

    def fill(span: slice) -> None:
        clear = out[span, :, -1] == 0
        if clear.any():
            out[span, :, :-1][clear] = to_dtype(section.strip(enlarged, span)[:, clear].T, colour.dtype)

    parallel.run(fill, section.strips())


def _render_alpha(values: Array, coverage: Floats, renderer: PlaneRenderer, section: Section, out: Array) -> None:
    if values.min() == values.max():
        out[...] = values[0, 0]
        return
    opaque = full_scale(values.dtype)
    enlarged = renderer.alpha(coverage * 255)
    exact = {value: alpha.surrounded_by(values, value) for value in (0, opaque)}

    def fill(span: slice) -> None:
        levels = section.strip(lambda rows: enlarged[None, rows], span)[0]
        out[span] = to_dtype(levels.clip(0, 255).astype(float) * (opaque / 255), values.dtype)
        for value, where in exact.items():
            out[span][section.nearest(where, span)] = value

    parallel.run(fill, section.strips())
