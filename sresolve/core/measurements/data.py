"""A model applied to one band of measurements.

The model adds only detail. The values themselves stay in float64, and never pass through it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size, next_value, to_dtype
from sresolve.core.imaging import resample
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.tiles import Tile, cut, grown
from sresolve.core.measurements.bands import Band, Range
from sresolve.core.measurements.conservation import Overlap, conserve, local_bounds, round_keeping_sums
from sresolve.core.model import BackProjection, Model
from sresolve.core.rendering.back_projection import back_project
from sresolve.core.rendering.faint_detail import keep_faint_detail
from sresolve.core.rendering.planes import apply_steps
from sresolve.core.rendering.sections import Section, section_tiles

_STRIP_PIXELS = 1 << 17  # of the output, whose float64 temporaries fit in the cache
_MIN_ROWS_WITH_HALO = 96  # of the input, so that the halo is a small part of the work
_BACK_PROJECTIONS = 12  # each leaves about half of what the last left, but for frequencies that a blur has erased
_BOX_SAMPLING = Degradation(Kernel.named("box"))


def render_band(band: Band, scale: Range, model: Model, out: Array) -> None:
    """Fill `out`, which is (rows, cols)."""
    size, out_size = band.frame.size, (out.shape[0], out.shape[1])
    for tile in section_tiles(size, model, n_whole_planes=1):
        down, across = map(Overlap, tile, size, out_size, band.frame.wraps, strict=True)
        _render_section(band, scale, model, down, across, out)


def _render_section(band: Band, scale: Range, model: Model, down: Overlap, across: Overlap, out: Array) -> None:
    wide = across.with_halo()
    section = Section((down.with_halo().inputs, wide.inputs), band.frame, (len(out), out.shape[1]), model.scale, None)
    values = band.filled(band.frame.index(section.source))
    levels = _enlarged_levels(values, scale, model)
    keeps_light = model.undone == _BOX_SAMPLING and model.back_projection is not BackProjection.UNKNOWN_KERNEL

    def fill(rows: slice) -> None:
        strip = replace(down, inputs=_shifted(rows, down.inputs.start))
        tall = strip.with_halo()
        span = _shifted(tall.outputs, -section.target[0].start)
        estimate = section.strip(lambda rows: levels[None, rows], span)[0] * scale.unit + scale.median
        if keeps_light:
            own = _shifted(tall.inputs, -section.source[0].start), _shifted(wide.inputs, -section.source[1].start)
            bounds = local_bounds(cut(values, grown(own, 1, 1)), scale.least, scale.most)
            conserve(estimate, values[own], bounds, tall, wide)
        inner = _shifted(strip.outputs, -tall.outputs.start), _shifted(across.outputs, -wide.outputs.start)
        out[strip.outputs, across.outputs] = _samples(estimate[inner], band, scale, strip, across)

    rows_at_once = _STRIP_PIXELS * down.n_input // down.n_output // (wide.outputs.stop - wide.outputs.start)
    parallel.run(
        fill,
        parallel.spans(
            down.inputs.stop - down.inputs.start, max(rows_at_once, 1 if down.is_aligned else _MIN_ROWS_WITH_HALO)
        ),
    )


def _enlarged_levels(values: Floats, scale: Range, model: Model) -> Floats:
    """float64, on the model's grid."""
    size = len(values) * model.scale, values.shape[1] * model.scale
    if not scale.unit:
        return np.zeros(size)
    levels, shown = scale.levels(values), scale.shown(values)
    enlarged = keep_faint_detail(apply_steps(shown, model.steps, model.scale), shown, exact=levels)
    if model.undone != _BOX_SAMPLING and model.back_projection is not BackProjection.UNKNOWN_KERNEL:
        least, most = scale.levels(np.array([scale.least, scale.most]))
        for _ in range(_BACK_PROJECTIONS):
            back_project(enlarged, levels, model.undone, model.scale, rounded=False)
            enlarged.clip(least, most, out=enlarged)
    return enlarged


def _samples(estimate: Floats, band: Band, scale: Range, down: Overlap, across: Overlap) -> Array:
    """In the band's type, with its holes."""
    dtype, nodata = band.frame.pixels.dtype, band.frame.typed_nodata
    estimate = estimate.clip(scale.least, scale.most)
    if dtype.kind != "f":
        block: Size = down.n_output // down.n_input, across.n_output // across.n_input
        is_aligned = down.is_aligned and across.is_aligned
        round_keeping_sums(estimate, block if is_aligned else (len(estimate), 1))
    samples = to_dtype(estimate, dtype)
    rows, cols = (resample.nearest_sources(axis.n_input, axis.n_output, axis.outputs) for axis in (down, across))
    source: Tile = slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)
    holes = band.holes(source)
    if holes.any() or (nodata is not None and (samples == nodata).any()):
        nearest = np.ix_(rows - rows[0], cols - cols[0])
        originals = band.values(source)[nearest]
        if nodata is not None:
            clashes = samples == nodata
            samples[clashes] = next_value(samples[clashes], upward=originals[clashes] > nodata)
        np.copyto(samples, originals, where=holes[nearest])
    return samples


def _shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
