"""Peak signal-to-noise ratio (Ogawa Eqs. 9 and 10)."""

from __future__ import annotations

import math

import numpy as np

from sresolve.core.arrays import Array
from sresolve.core.metrics.pairs import checked_pair, map_tiles
from sresolve.core.parallel import workers


def psnr(reference: Array, candidate: Array, *, data_range: float | None = None) -> float:
    """PSNR in dB over all the channels given; infinite for equal pictures.

    `data_range` is the distance from black to white. Only unsigned integers imply one.
    """
    reference, candidate, peak = checked_pair(reference, candidate, data_range)

    def squared_error(rows: slice, cols: slice) -> float:
        error = np.subtract(reference[rows, cols], candidate[rows, cols], dtype=np.float64).ravel()
        return float(error @ error)

    with workers(None):
        total = math.fsum(map_tiles(squared_error, reference.shape[:2]))
    return 10 * math.log10(peak**2 * reference.size / total) if total else math.inf
