"""What the writers of animations share.

The libraries' own animation writers merge equal frames, so each frame is coded as a still and only framed here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from sresolve.core.arrays import Array
from sresolve.files.picture import Frame


def changes(frames: Sequence[Array], step: int = 1) -> Iterator[tuple[int, int, Array]]:
    """(top, left, pixels) of the rectangle in which each frame differs from the one before, never empty.

    The corner lies on a multiple of `step`.
    """
    yield 0, 0, frames[0]
    for previous, current in pairwise(frames):
        differs = np.asarray(np.atleast_3d(previous != current).any(axis=2))
        differs[0, 0] |= not differs.any()
        rows, cols = np.flatnonzero(differs.any(axis=1)), np.flatnonzero(differs.any(axis=0))
        top, left = int(rows[0]) // step * step, int(cols[0]) // step * step
        yield top, left, current[top : rows[-1] + 1, left : cols[-1] + 1]


def ticks(frames: Sequence[Frame], milliseconds: int, most: int) -> list[int]:
    """Each frame's duration in whole ticks of so many milliseconds, rounded so that the errors do not add up."""
    ends = [round(end / milliseconds) for end in accumulate((frame.milliseconds for frame in frames), initial=0.0)]
    return [min(end - start, most) for start, end in pairwise(ends)]
