"""Keeping a self-trained correction to a refinement of what is already there.

On a fine regular pattern, self-training learns to rebuild the pattern from its aliasing an octave lower. That validates
well. At the input's own size it would invent a finer pattern, and the sign of it is a correction that is locally large.
"""

from __future__ import annotations

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging import resample
from sresolve.core.imaging.resample import CUBIC, TRIANGLE

_SURROUNDINGS = TRIANGLE.stretched(6)  # output pixels to each side: about a period of the patterns in question


def restrain(corrected: Floats, low: Floats, trusted: Floats, max_energy_ratio: float) -> None:
    """Pull `corrected` toward `trusted`, in place, until around each pixel

    mean((corrected - trusted)**2) <= max_energy_ratio * mean((trusted - bicubic)**2).
    """
    size, small = (trusted.shape[0], trusted.shape[1]), (low.shape[0], low.shape[1])
    bicubic, spread = (resample.axes((filter, filter), small, size) for filter in (CUBIC, TRIANGLE))
    down, across = resample.axes((_SURROUNDINGS, _SURROUNDINGS), size, small)
    allowed = np.empty_like(low)  # it is smooth, so the input's grid holds it

    def measure(span: slice) -> None:
        rows = down.source_span(span)
        changes = np.empty((2, rows.stop - rows.start, size[1]), np.float32)
        plain = resample.apply_to_strip(low[bicubic[0].source_span(rows)], *bicubic, rows)
        np.subtract(trusted[rows], plain, out=changes[0])
        np.subtract(corrected[rows], trusted[rows], out=changes[1])
        found, added = resample.apply_to_strip(np.square(changes, out=changes), down, across, span)
        found *= max_energy_ratio
        np.sqrt(found / (np.maximum(added, found) + np.float32(1e-12)), out=allowed[span])

    def pull(span: slice) -> None:
        rows = corrected[span]
        rows -= trusted[span]
        rows *= resample.apply_to_strip(allowed[spread[0].source_span(span)], *spread, span)
        rows += trusted[span]

    parallel.run(measure, down.strips(64))
    parallel.run(pull, spread[0].strips(64))
