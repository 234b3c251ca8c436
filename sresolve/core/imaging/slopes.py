"""How chroma follows luma around each pixel."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.resample import Filter, smooth

SLOPE_FLOOR = 16.0  # squared levels of luma detail, below which a slope means little


def local_detail(planes: Floats, window: Filter) -> Floats:
    smoothed = smooth(planes, window)
    return np.subtract(planes, smoothed, out=smoothed)


def local_slopes(detail: Floats, window: Filter, floor: float) -> Floats:
    """The regression of each later plane's detail on the first's."""
    moments = smooth(detail * detail[0], window)
    moments[0] += floor
    moments[1:] /= moments[0]
    return moments[1:]
