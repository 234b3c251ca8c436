"""Recognising a picture that was already enlarged, by repeating each pixel as a block."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd

import numpy as np

from sresolve.core import parallel
from sresolve.core.imaging.raster import Raster

_STRIP_ROWS = 32  # the first strip with any detail settles it for a photograph
_MIN_BORDERS = 12  # between blocks, along each axis; a few boxes in a diagram can share a divisor by chance


def block_side(frames: Sequence[Raster]) -> int:
    """Of the squares of equal pixels that make up every frame, or 1."""
    side, n_borders = gcd(*(length for frame in frames for length in frame.size)), [0, 0]
    for frame in frames:
        pixels = frame.pixels
        down, across = (np.zeros(length - 1, bool) for length in frame.size)
        # In rows for both axes: a column of a picture on disk would load all of it.
        for strip in parallel.spans(len(pixels), _STRIP_ROWS):
            rows = pixels[strip.start : strip.stop + 1]
            down[strip] = (rows[1:] != rows[:-1]).any(axis=(1, 2))
            across |= (rows[:, 1:] != rows[:, :-1]).any(axis=(0, 2))
            borders = np.concatenate([np.flatnonzero(down[strip]) + strip.start, np.flatnonzero(across)]) + 1
            side = gcd(side, *borders.tolist())
            if side == 1:
                return 1
        n_borders = [max(most, int(changes.sum())) for most, changes in zip(n_borders, (down, across), strict=True)]
    return side if min(n_borders) >= _MIN_BORDERS else 1
