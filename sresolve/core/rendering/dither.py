"""A chequer of single pixels is as much stripes along one diagonal as along the other, and a model would choose."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.resample import BINOMIAL_3, TRIANGLE, resize, smooth
from sresolve.core.imaging.tiles import whole, windows

_EQUAL, _DISTINCT = 0.01, 2.0  # levels
_SEARCH_STEP = 7  # rows between those of the first, quick search
_FEWEST = 4  # pixels that it must find; a photograph has one or two by chance


def keep_dither(estimate: Floats, low: Floats) -> None:
    """Give the chequered places of `estimate`, in place, to bicubic."""
    if min(low.shape) < 3:
        return
    around = windows(low, whole(low), 3)
    if np.count_nonzero(_is_chequered(around[:, :, 1::_SEARCH_STEP])) < _FEWEST:
        return
    # Where a quarter of the pixels around are chequered, bicubic takes over in full.
    share = np.minimum(4 * smooth(_is_chequered(around).astype(np.float32), BINOMIAL_3), 1)
    size = estimate.shape[0], estimate.shape[1]
    plain = resize(low, size)
    plain -= estimate
    plain *= resize(share, size, TRIANGLE)
    estimate += plain


def _is_chequered(around: Floats) -> Array:
    """Equal to the four diagonal neighbours, and unlike at least three of the others."""
    centre = around[1, 1]
    is_on_lattice = (np.abs(around[::2, ::2] - centre) < _EQUAL).all(axis=(0, 1))
    n_unlike = sum(np.abs(around[place] - centre) > _DISTINCT for place in ((0, 1), (1, 0), (1, 2), (2, 1)))
    return np.asarray(is_on_lattice & (n_unlike >= 3))
