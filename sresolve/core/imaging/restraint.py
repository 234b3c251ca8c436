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

_SURROUNDINGS = TRIANGLE.stretched(6)


def restrained(low: Floats, trusted: Floats, corrected: Floats, share: float) -> Floats:
    """`corrected`, but nowhere further from `trusted` than `share` of the energy that `trusted` adds to bicubic."""
    size = trusted.shape[0], trusted.shape[1]
    bicubic = resample.axes((CUBIC, CUBIC), low.shape, size)
    down, across = resample.axes((_SURROUNDINGS, _SURROUNDINGS), size, size)
    result = np.empty_like(trusted)

    def fill(span: slice) -> None:
        rows = down.source_span(span)
        changes = np.empty((2, rows.stop - rows.start, size[1]), np.float32)
        plain = resample.apply_to_strip(low[bicubic[0].source_span(rows)], *bicubic, rows)
        np.subtract(trusted[rows], plain, out=changes[0])
        np.subtract(corrected[rows], trusted[rows], out=changes[1])
        found, added = resample.apply_to_strip(np.square(changes, out=changes), down, across, span)
        found *= share
        allowed = np.sqrt(found / (np.maximum(added, found) + np.float32(1e-12)))
        result[span] = trusted[span] + allowed * (corrected[span] - trusted[span])

    parallel.run(fill, down.strips(96))
    return result
