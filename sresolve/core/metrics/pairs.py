"""What every metric does first: check the two pictures, and cut them into cache-sized tiles."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from sresolve.core.arrays import Array, Size
from sresolve.core.parallel import run, spans
from sresolve.errors import SettingsError

TILE = (64, 512)


def checked_pair(reference: Array, candidate: Array, data_range: float | None) -> tuple[Array, Array, float]:
    """Both pictures as (rows, cols, channels), and the distance from black to white."""
    if reference.shape != candidate.shape:
        raise SettingsError(f"the shapes {reference.shape} and {candidate.shape} differ; crop them to one size")
    if reference.ndim not in (2, 3) or not reference.size:
        raise SettingsError(f"the shape {reference.shape} is no picture; give (rows, cols) or (rows, cols, channels)")
    if data_range is None:
        if reference.dtype != candidate.dtype or reference.dtype.kind != "u":
            kinds = f"{reference.dtype} and {candidate.dtype}"
            raise SettingsError(f"white is unknown for {kinds}; give data_range, such as 1 or 255")
        data_range = np.iinfo(reference.dtype).max
    if not 0 < data_range < math.inf:
        raise SettingsError(f"data_range is {data_range}; give a positive number")
    return np.atleast_3d(reference), np.atleast_3d(candidate), float(data_range)


def map_tiles[Result](function: Callable[[slice, slice], Result], size: Size) -> list[Result]:
    """`function(rows, cols)` of every tile, on all cores. The order is fixed, so sums do not depend on the threads."""
    strips = run(lambda rows: [function(rows, cols) for cols in spans(size[1], TILE[1])], spans(size[0], TILE[0]))
    return [result for strip in strips for result in strip]
