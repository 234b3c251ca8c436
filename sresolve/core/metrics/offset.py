"""Whether a candidate lies a little beside its reference, which costs more PSNR than most upscalers differ by."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.registration import MIN_SIDE, find_offset, sampled
from sresolve.core.metrics.convention import seen_alike

_SIDE = 384  # of the middle part, which is enough to tell
_LEAST, _MOST = 0.2, 8  # pixels
_CLEAR_GAIN_DB = 0.3


@dataclass(frozen=True)
class Misalignment:
    """The field names are keys of the reports."""

    down: float  # pixels by which the candidate lies lower than the reference
    right: float
    gain_db: float  # from moving it back


def find_misalignment(reference: Raster, candidate: Raster) -> Misalignment | None:
    if min(reference.size) < 2 * MIN_SIDE:
        return None
    middle = tuple(slice(max(side - _SIDE, 0) // 2, (side + _SIDE) // 2) for side in reference.size)
    seen = seen_alike(*(Raster(frame.pixels[middle], frame.has_alpha) for frame in (reference, candidate)))
    fixed, moving = (pixels.mean(axis=2, dtype=np.float32) for pixels in seen)
    down, right = (round(shift, 1) + 0.0 for shift in find_offset(fixed, moving))
    if not _LEAST <= max(abs(down), abs(right)) <= _MOST:
        return None

    def error(plane: Floats) -> float:
        return float(np.square(plane - fixed)[_MOST:-_MOST, _MOST:-_MOST].mean()) + 1e-6 * float(fixed.var())

    gain = float(10 * np.log10(error(moving) / error(sampled(moving, (down, right), fixed.shape))))
    return Misalignment(down, right, round(gain, 2)) if gain > _CLEAR_GAIN_DB else None
