"""Crops of a small picture, each with the same part of a larger one: registered, and brought to the same levels.

Each crop is registered alone, which also follows a lens's distortion and a slight turn.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, floor

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.diagnosis.diagnose import Examination, survey
from sresolve.core.imaging.colour import Colours
from sresolve.core.imaging.raster import Kind, Raster
from sresolve.core.imaging.registration import MIN_SIDE, Offset, find_offset, sampled
from sresolve.core.imaging.resample import BINOMIAL_5, TRIANGLE, resize, smooth
from sresolve.core.imaging.tiles import cut, whole
from sresolve.core.measurements.bands import Band, Range

_OVERVIEW_SIDE = 512  # pixels, on which the whole pair is registered first
_MARGIN = 6  # of the larger picture's pixels for each of the crop's: what the resampling reads
_LEVELS = TRIANGLE.stretched(8)  # so wide that no lens's blur changes the contrast that is left
_LEAST_CORRELATION = 0.6  # of the detail; crops of different scenes stay under 0.3
_OVERHANG = 0.5  # pixels by which a crop may pass the larger picture's edge


def registered_crops(
    frames: Sequence[Raster], larger: Sequence[Raster], file_index: int, kind: Kind, examination: Examination
) -> list[Crop]:
    """Those that fit, of a sample."""
    pairs = [pair for small, large in zip(frames, larger, strict=True) for pair in _in_levels(small, large, kind)]
    found = []
    for small, large in pairs:
        sample = survey([[small]], replace(examination, crop_pixels=1 + examination.crop_pixels // len(pairs)))
        low, high = _luma(small), _luma(large)
        found += _registered(sample, low, high, _holes(small), _holes(large), examination.scale)
    return [replace(crop, file_index=file_index) for crop in found]


def _in_levels(small: Raster, large: Raster, kind: Kind) -> Iterator[tuple[Raster, Raster]]:
    if kind != "data":
        yield small, large
        return
    for index in range(min(small.n_colours, large.n_colours)):
        yield _band_in_levels(Band(small, 0, index)), _band_in_levels(Band(large, 0, index))


def _band_in_levels(band: Band) -> Raster:
    scale, everywhere = Range.of([band]), whole(band.frame.pixels)
    levels = scale.shown(band.filled(everywhere)) if scale.unit else np.zeros(band.frame.size, np.float32)
    return Raster(levels[..., None], mask=~band.holes(everywhere), is_in_levels=True)


def _luma(frame: Raster) -> Floats:
    colours = Colours.of(frame)
    return np.concatenate(
        [colours.visible_planes(frame.pixels[rows])[0] for rows in parallel.spans(frame.size[0], 256)]
    )


def _holes(frame: Raster) -> Array:
    return np.broadcast_to(False, frame.size) if frame.mask is None else ~frame.mask


def _registered(
    crops: Sequence[Crop], low: Floats, high: Floats, low_holes: Array, high_holes: Array, scale: int
) -> list[Crop]:
    if min(low.shape) < MIN_SIDE:
        return []
    zoom = np.divide(high.shape, low.shape)
    shrink = max(max(low.shape) / _OVERVIEW_SIDE, 1)
    overview = max(round(low.shape[0] / shrink), 1), max(round(low.shape[1] / shrink), 1)
    overall = np.multiply(find_offset(resize(low, overview), resize(high, overview)), shrink)

    def part(corner: Array, size: Array, density: int) -> tuple[Floats, bool]:
        """Of the larger picture, given in the smaller's pixels, and whether it has holes."""
        starts, stops = (corner - _MARGIN) * zoom, (corner + size + _MARGIN) * zoom
        rows, cols = (slice(floor(start), ceil(stop)) for start, stop in zip(starts, stops, strict=True))
        inner: Offset = tuple(corner * zoom - (rows.start, cols.start))
        plane = sampled(cut(high, (rows, cols)), inner, tuple(size * density), tuple(zoom / density))
        return plane, bool(cut(high_holes, (rows, cols)).any())

    def register(crop: Crop) -> Crop | None:
        corner, size = np.array(crop.corner), np.array(crop.planes.shape[1:])
        if size.min() < MIN_SIDE or low_holes[corner[0] :, corner[1] :][: size[0], : size[1]].any():
            return None
        place = corner + overall
        place += find_offset(crop.planes[0], part(place, size, 1)[0])
        first = np.ceil(-place - _OVERHANG).clip(0).astype(int)
        last = np.minimum(np.floor(low.shape - place + _OVERHANG), size).astype(int)
        if (last - first).min() < MIN_SIDE:
            return None
        planes = np.ascontiguousarray(crop.planes[:, first[0] : last[0], first[1] : last[1]])
        truth, has_holes = part(place + first, last - first, scale)
        matched = None if has_holes else _with_levels_of(planes[0], truth)
        return None if matched is None else replace(crop, planes=planes, corner=tuple(corner + first), truth=matched)

    return [crop for crop in parallel.run(register, crops) if crop]


def _with_levels_of(low: Floats, high: Floats) -> Floats | None:
    """`high` at the exposure of `low`, or None if they show different things."""
    reduced = resize(high, (low.shape[0], low.shape[1]))
    both = np.stack([low, reduced])
    coarse = smooth(both, _LEVELS)
    detail = (smooth(both, BINOMIAL_5) - coarse).reshape(2, -1)
    products = detail @ detail.T
    if products[0, 1] <= _LEAST_CORRELATION * np.sqrt(products[0, 0] * products[1, 1]):
        return None
    gain = float(coarse[0].std() / coarse[1].std())
    # What is left at that width, such as shading or flare, is more than a patch can see, and would only be noise to it.
    shading = resize(coarse[0] - gain * coarse[1], (high.shape[0], high.shape[1]))
    return gain * high + shading
