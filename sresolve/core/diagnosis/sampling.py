"""Telling, with no estimator, a screenshot or a rendering from a picture that a filter has reduced."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.diagnosis.crops import Crop

_N_CROPS, _LINE_STEP = 8, 3  # a fair sample, at a small share of the time
_STRONG, _FLAT = 32, 0.01  # levels from one pixel to the next; the ring beside a strong step is at least one level
_LEAST_EDGES, _LEAST_SHARE = 12, 0.02  # of the strong steps
_RUN = 5  # differences between neighbours that are looked at together
_EDGES_PER_RING = 4
_RING = 0.15  # of its step, at most; more is a thin stroke


def is_sampled_by_area(crops: Sequence[Crop]) -> bool:
    """Whether strong steps begin right at a flat area. Bicubic or Lanczos would have left a ring there."""
    planes = [crop.planes[0] for crop in crops[:_N_CROPS] if min(crop.planes.shape[1:]) > _RUN]
    counts = [_count_steps(np.rot90(plane, turns)[::_LINE_STEP]) for plane in planes for turns in range(4)]
    n_strong, n_bare, n_ringing = np.sum([(0, 0, 0), *counts], axis=0)
    return bool(n_bare >= max(_LEAST_EDGES, _LEAST_SHARE * n_strong, _EDGES_PER_RING * n_ringing))


def _count_steps(lines: Floats) -> tuple[int, int, int]:
    """Strong ones from left to right; those right after a flat area; and those with a ring between."""
    far, near, before, step, after = np.moveaxis(
        np.lib.stride_tricks.sliding_window_view(np.diff(lines), _RUN, 1), 2, 0
    )
    is_strong = np.abs(step) > _STRONG
    from_flat = is_strong & (np.abs(far) < _FLAT) & (np.abs(near) < _FLAT)
    # At black or white a ring would have been clipped, so there the other side must be flat too.
    is_unclipped = np.abs(lines[:, :-_RUN] - 127.5) < 127
    is_bare = from_flat & (np.abs(before) < _FLAT) & (is_unclipped | (np.abs(after) < _FLAT))
    is_ringing = from_flat & (before * step < -_FLAT) & (np.abs(before) < _RING * np.abs(step))
    return int((is_strong & is_unclipped).sum()), int(is_bare.sum()), int(is_ringing.sum())
