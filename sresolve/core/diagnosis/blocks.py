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
        for axis in (0, 1):
            lines = np.moveaxis(frame.pixels, axis, 1)
            changes = np.zeros(lines.shape[1] - 1, bool)
            for strip in parallel.spans(len(lines), _STRIP_ROWS):
                changes |= (lines[strip, 1:] != lines[strip, :-1]).any(axis=(0, 2))
                side = gcd(side, *(np.flatnonzero(changes) + 1).tolist())
                if side == 1:
                    return 1
            n_borders[axis] = max(n_borders[axis], int(changes.sum()))
    return side if min(n_borders) >= _MIN_BORDERS else 1
