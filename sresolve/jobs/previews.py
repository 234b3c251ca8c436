"""Small pictures for the HTML report: an overview, an error map and the most detailed crops."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from sresolve.core.arrays import Array, Floats, Size, full_scale, to_dtype
from sresolve.core.imaging.raster import Raster
from sresolve.core.metrics.convention import seen_alike
from sresolve.core.parallel import run
from sresolve.jobs.records import Preview, PreviewCrop

CROP_SIDE = 256
N_CROPS = 3
OVERVIEW_SIDE = 384
CELL = 32  # crops start on this grid
WORST_ERROR = 24  # the RMS error, of 255, at which the map's colours end
ERROR_COLOURS = ((0, 0, 4), (87, 16, 110), (188, 55, 84), (249, 142, 9), (252, 255, 164))


def make_preview(result: Raster, bicubic: Raster | None, reference: Raster | None) -> Preview:
    """The frames have one size."""
    frames = {"reference": reference, "result": result, "bicubic": bicubic}
    present = {name: frame for name, frame in frames.items() if frame is not None}
    seen = dict(zip(present, seen_alike(*present.values()), strict=True))
    size = (min(CROP_SIDE, result.size[0]), min(CROP_SIDE, result.size[1]))
    crops = []
    for top, left in _detailed_corners(seen["result"], size):
        window = np.s_[top : top + size[0], left : left + size[1]]
        files = {name: _webp(_levels(pixels[window]), lossless=True) for name, pixels in seen.items()}
        crops.append(PreviewCrop(top, left, size, files["result"], files.get("bicubic"), files.get("reference")))
    cell = math.ceil(max(result.size) / OVERVIEW_SIDE)
    overview = _cell_means(lambda rows: _levels(seen["result"][rows]), result.size, cell)
    error_map = _error_map(seen["reference"], seen["result"], cell) if reference else None
    return Preview(_webp(overview, lossless=False), error_map, tuple(crops))


def _levels(pixels: Array) -> Floats:
    return pixels.astype(np.float32) * (255 / full_scale(pixels.dtype))


def _cell_means(strip_at: Callable[[slice], Floats], size: Size, cell: int) -> Floats:
    """The mean over each square cell of a picture that is only ever made a strip at a time."""
    starts = np.arange(0, size[1], cell)
    column_means = run(lambda top: strip_at(slice(top, top + cell)).mean(axis=0), range(0, size[0], cell))
    means: Floats = np.add.reduceat(np.array(column_means), starts, axis=1) / np.diff(starts, append=size[1])[:, None]
    return means


def _detailed_corners(pixels: Array, size: Size) -> Iterator[tuple[int, int]]:
    """The top left corners of the crops with the steepest slopes, which do not overlap."""

    def slopes(rows: slice) -> Floats:
        strip = _levels(pixels[rows])
        down, across = np.diff(strip, axis=0, prepend=strip[:1]), np.diff(strip, axis=1, prepend=strip[:, :1])
        steepness: Floats = np.abs(down) + np.abs(across)
        return steepness

    detail = _cell_means(slopes, pixels.shape[:2], CELL).sum(axis=2)
    tall, wide = (math.ceil(side / CELL) for side in size)
    totals = np.lib.stride_tricks.sliding_window_view(detail, (tall, wide)).sum(axis=(2, 3))
    for _ in range(N_CROPS):
        row, col = divmod(int(totals.argmax()), totals.shape[1])
        if totals[row, col] < 0:
            return
        yield min(row * CELL, pixels.shape[0] - size[0]), min(col * CELL, pixels.shape[1] - size[1])
        totals[max(row - tall + 1, 0) : row + tall, max(col - wide + 1, 0) : col + wide] = -1


def _error_map(reference: Array, result: Array, cell: int) -> bytes:
    def squared_errors(rows: slice) -> Floats:
        return np.square(_levels(reference[rows]) - _levels(result[rows]))

    errors = np.sqrt(_cell_means(squared_errors, result.shape[:2], cell).mean(axis=2))
    stops = np.linspace(0, WORST_ERROR, len(ERROR_COLOURS))
    return _webp(np.dstack([np.interp(errors, stops, ramp) for ramp in np.transpose(ERROR_COLOURS)]), lossless=False)


def _webp(levels: Floats, *, lossless: bool) -> bytes:
    pixels = to_dtype(levels, np.dtype(np.uint8))
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "WEBP", lossless=lossless)
    return file.getvalue()
