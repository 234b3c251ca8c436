"""Transparency: hidden colour is replaced before enlarging, and alpha is enlarged as a picture of its own."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.resample import Filter, smooth
from sresolve.core.imaging.tiles import whole, windows

_BLEED = Filter(lambda x: np.exp(-1.5 * np.abs(x)), 16)  # so steep that the nearest visible colour wins
_TRUSTED_COVERAGE = 1 / 32  # fainter pixels often carry colours ruined by premultiplication


def bleed_colours(planes: Floats, coverage: Floats) -> Floats:
    """Clear pixels take the nearest visible colour, so that no fringe can leak into an edge."""
    trust = np.minimum(coverage / _TRUSTED_COVERAGE, 1)
    spread = smooth(np.concatenate([planes * trust, trust[None]]), _BLEED)
    nearby = spread[:-1] / (spread[-1] + np.float32(1e-25))
    bled: Floats = nearby + trust * (planes - nearby)
    return bled


def surrounded_by(alpha: Array, value: float) -> Array:
    """Where a pixel and its eight neighbours all have this alpha."""
    is_equal: Array = alpha == value
    return np.asarray(windows(is_equal, whole(alpha), 3).all(axis=(0, 1)))
