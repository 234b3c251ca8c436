"""Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004)."""

from __future__ import annotations

import math

import numpy as np

from sresolve.core.arrays import Array, Floats
from sresolve.core.metrics.banded import BandedFilter
from sresolve.core.metrics.pairs import checked_pair, map_tiles
from sresolve.core.parallel import workers
from sresolve.errors import SettingsError

WINDOW = 11
SIGMA = 1.5
K1, K2 = 0.01, 0.03

_BELL = np.exp(-0.5 * ((np.arange(WINDOW) - WINDOW // 2) / SIGMA) ** 2)
_GAUSSIAN = BandedFilter.from_taps(_BELL / _BELL.sum())


def ssim(reference: Array, candidate: Array, *, data_range: float | None = None) -> float:
    """Mean SSIM over every channel and every place where the 11x11 Gaussian window fits whole.

    This is scikit-image's with `gaussian_weights=True, use_sample_covariance=False`. `data_range` is as for `psnr`.
    """
    reference, candidate, peak = checked_pair(reference, candidate, data_range)
    height, width, n_channels = map(int, reference.shape)
    if min(height, width) < WINDOW:
        raise SettingsError(f"the pictures are {width}x{height}; SSIM needs at least {WINDOW}x{WINDOW}")
    valid = (height - WINDOW + 1, width - WINDOW + 1)

    def tile_total(rows: slice, cols: slice) -> float:
        window = np.s_[rows.start : rows.stop + WINDOW - 1, cols.start : cols.stop + WINDOW - 1]
        planes = ((reference[window][..., c], candidate[window][..., c]) for c in range(n_channels))
        return sum(float(_similarity_map(x, y, peak).sum()) for x, y in planes)

    with workers(None):
        return math.fsum(map_tiles(tile_total, valid)) / (math.prod(valid) * n_channels)


def _similarity_map(reference: Array, candidate: Array, peak: float) -> Floats:
    """Wang's Eq. 13 on the sum s and difference d of the planes, since 4 cov(x, y) = var s - var d.

    That takes four filterings in place of five, and the small var d is never the difference of two large numbers.
    """
    x, y = reference.astype(np.float32), candidate.astype(np.float32)
    total, difference = (x + y) / peak, (x - y) / peak
    centre = total.mean()  # keeps float32 accurate where the values lie far from zero
    total_mean, total_variance = _local_moments(total - centre)
    difference_mean, difference_variance = _local_moments(difference)
    luminance = _agreement(np.square(total_mean + centre), np.square(difference_mean), K1)
    return luminance * _agreement(total_variance, difference_variance, K2)


def _local_moments(plane: Floats) -> tuple[Floats, Floats]:
    mean, mean_square = (_GAUSSIAN.across(_GAUSSIAN.down(power)) for power in (plane, np.square(plane)))
    return mean, mean_square - np.square(mean)


def _agreement(of_total: Floats, of_difference: Floats, k: float) -> Floats:
    steadied = of_total + 2 * k**2
    return (steadied - of_difference) / (steadied + of_difference)
