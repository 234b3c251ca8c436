"""Telling, with no estimator, a screenshot or a rendering from a picture that a filter has reduced."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sresolve.core.diagnosis.crops import Crop

_N_CROPS, _LINE_STEP = 8, 3  # a fair sample, at a small share of the time
_STRONG, _FLAT = 32, 0.01  # levels from one pixel to the next; the ring beside a strong step is at least one level
_LEAST_EDGES, _LEAST_SHARE = 12, 0.02  # of the strong steps
_EDGES_PER_RING = 4
_RING = 0.15  # of its step, at most; more is a thin stroke


def is_sampled_by_area(crops: Sequence[Crop]) -> bool:
    """Whether strong steps begin right at a flat area. Bicubic or Lanczos would have left a ring there."""
    n_strong = n_bare = n_ringing = 0
    for crop in crops[:_N_CROPS]:
        for plane in (crop.planes[0], crop.planes[0].T, crop.planes[0, :, ::-1], crop.planes[0].T[:, ::-1]):
            if plane.shape[1] > 5:
                lines = plane[::_LINE_STEP]
                far, near, before, step, after = np.moveaxis(
                    np.lib.stride_tricks.sliding_window_view(np.diff(lines), 5, 1), 2, 0
                )
                is_strong = np.abs(step) > _STRONG
                from_flat = is_strong & (np.abs(far) < _FLAT) & (np.abs(near) < _FLAT)
                # At black or white a ring would have been clipped, so there the other side must be flat too.
                is_unclipped = np.abs(lines[:, :-5] - 127.5) < 127
                shows_rings = is_unclipped | (np.abs(after) < _FLAT)
                n_strong += np.count_nonzero(is_strong & is_unclipped)
                n_bare += np.count_nonzero(from_flat & shows_rings & (np.abs(before) < _FLAT))
                n_ringing += np.count_nonzero(
                    from_flat & (before * step < -_FLAT) & (np.abs(before) < _RING * np.abs(step))
                )
    return bool(n_bare >= max(_LEAST_EDGES, _LEAST_SHARE * n_strong, _EDGES_PER_RING * n_ringing))
