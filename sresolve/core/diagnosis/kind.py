"""Whether a file holds a picture, measurements or labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core import parallel
from sresolve.core.imaging.raster import Kind, Raster

_MIN_PLATEAU_SHARE = 0.88  # masks are above 0.95; lone counts on an empty background give 0.8, and smooth edges less
_MAX_FRAMES, _MAX_STRIPS, _STRIP_ROWS = 8, 8, 64  # that are examined, spread evenly
_MAX_STRIP_SAMPLES = 1 << 20


def find_kind(frames: Sequence[Raster]) -> Kind:
    """One page of data makes the whole file data, since that changes the values least."""
    kinds = {frame.kind or ("picture" if frame.pixels.dtype == np.uint8 else "data") for frame in frames}
    if len(kinds) == 1 and "data" not in kinds:
        return kinds.pop()
    examined = frames[:: 1 + len(frames) // _MAX_FRAMES]
    n_plateau, n_border = np.sum([_border_counts(frame) for frame in examined], axis=0)
    return "labels" if n_plateau > _MIN_PLATEAU_SHARE * n_border else "data"


def _border_counts(frame: Raster) -> tuple[int, int]:
    """Of the pixels beside a change of value: those with an equal neighbour both across and down, and all."""
    n_plateau = n_border = 0
    rows_at_once = min(_STRIP_ROWS, max(_MAX_STRIP_SAMPLES // frame.pixels[0].size, 3))
    strips = parallel.spans(frame.size[0], rows_at_once)
    for rows in strips[:: 1 + len(strips) // _MAX_STRIPS]:
        pixels, holes = frame.pixels[rows], np.asarray(frame.holes((rows, slice(None))).any(axis=2))
        inner = slice(1, -1)
        sides = (slice(-2), inner), (slice(2, None), inner), (inner, slice(-2)), (inner, slice(2, None))
        above, below, left, right = ((pixels[side] == pixels[inner, inner]).all(axis=2) for side in sides)
        border = ~(above & below & left & right) & ~np.any([holes[side] for side in (*sides, (inner, inner))], axis=0)
        n_plateau += int(np.count_nonzero(border & (above | below) & (left | right)))
        n_border += int(np.count_nonzero(border))
    return n_plateau, n_border
