"""The strength of each level of a CDF 9/7 wavelet transform, tile by tile."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from sresolve.core.arrays import Array, Floats, Indices, Size
from sresolve.core.metrics.banded import BandedFilter
from sresolve.core.metrics.pairs import map_tiles

Reader = Callable[[Indices, Indices], Floats]  # the float32 values at the given rows and columns

# Centre tap first.
LOW_TAPS = (0.85269867900889, 0.37740285561283, -0.11062440441844, -0.02384946501956, 0.03782845550726)
HIGH_TAPS = (-0.78848561640558, 0.41809227322162, 0.04068941760916, -0.06453888262870)
MARGIN = 4

# The leading zeros centre the high-pass filter on the odd positions, and the low-pass one on the even.
_LOW = BandedFilter.from_taps(np.r_[LOW_TAPS[:0:-1], LOW_TAPS], stride=2)
_HIGH = BandedFilter.from_taps(np.r_[0, 0, HIGH_TAPS[:0:-1], HIGH_TAPS], stride=2)


def mirrored(length: int, before: int, after: int) -> Indices:
    """The positions of an axis that is extended by mirroring, without repeating its ends."""
    return np.pad(np.arange(length), (before, after), mode="reflect")


def gather(pixels: Array, rows: Indices, cols: Indices) -> Array:
    """`pixels` at runs of mirrored positions; away from the edges, a view."""
    block = pixels[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1]
    for axis, positions in enumerate((rows, cols)):
        if positions[-1] - positions[0] != len(positions) - 1:
            block = block.take(positions - positions.min(), axis)
    return block


def level_strengths(read: Reader, size: Size, n_levels: int) -> Floats:
    """sqrt(var LH + var HL + var HH) / 2^level, finest first. Both sides are multiples of 2^n_levels."""
    strengths = []
    for level in range(1, n_levels + 1):
        coarse, detail_variance = _split(read, size)
        strengths.append(np.sqrt(detail_variance) / 2**level)
        read, size = partial(gather, coarse), (len(coarse), coarse.shape[1])
    return np.array(strengths)


def _split(read: Reader, size: Size) -> tuple[Floats, float]:
    """The LL band, and the summed variance of the three others, which are never held whole."""
    row_positions, col_positions = (mirrored(side, MARGIN, MARGIN) for side in size)
    coarse = np.empty((size[0] // 2, size[1] // 2), np.float32)

    def detail_moments(rows: slice, cols: slice) -> list[tuple[float, float]]:
        tile = read(
            row_positions[2 * rows.start : 2 * (rows.stop + MARGIN)],
            col_positions[2 * cols.start : 2 * (cols.stop + MARGIN)],
        )
        low, high = _LOW.down(tile), _HIGH.down(tile)
        coarse[rows, cols] = _LOW.across(low)
        bands = (band.ravel("K") for band in (_HIGH.across(low), _LOW.across(high), _HIGH.across(high)))
        return [(float(band.sum()), float(band @ band)) for band in bands]

    means, mean_squares = np.sum(map_tiles(detail_moments, (len(coarse), coarse.shape[1])), axis=0).T / coarse.size
    return coarse, max(float(np.sum(mean_squares - means**2)), 0.0)
