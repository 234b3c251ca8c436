"""Visual signal-to-noise ratio (Chandler and Hemami, 2007). docs/evaluation.md lists the departures."""

from __future__ import annotations

import math

import numpy as np

from sresolve.core.arrays import GREY_WEIGHTS, Array, Floats, Indices, Size
from sresolve.core.metrics.pairs import checked_pair, map_tiles
from sresolve.core.metrics.wavelet import Reader, gather, level_strengths, mirrored
from sresolve.core.parallel import workers
from sresolve.errors import SettingsError

N_LEVELS = 5
MIN_SIDE = 128
DISPLAY_GAIN, DISPLAY_GAMMA = 0.02874, 2.2
PIXELS_PER_DEGREE = 96 * 19.1 * math.tan(math.pi / 180)  # 96 pixels an inch, seen from 19.1 inches
CONTRAST_WEIGHT = 0.04  # alpha

_LUMINANCES = (DISPLAY_GAIN * np.arange(256)) ** DISPLAY_GAMMA
_FREQUENCIES = PIXELS_PER_DEGREE / 2.0 ** np.arange(1, N_LEVELS + 1)


def vsnr(reference: Array, candidate: Array, *, data_range: float | None = None) -> float:
    """VSNR in dB of two grey or RGB pictures whose values run from 0 to `data_range`.

    Infinite when the distortion is below the threshold of sight; NaN when a flat reference is visibly distorted.
    """
    reference, candidate, peak = checked_pair(reference, candidate, data_range)
    if reference.shape[2] not in (1, 3):
        raise SettingsError(f"the pictures have {reference.shape[2]} channels; VSNR needs grey or RGB")
    rows, cols = (_padded_positions(side) for side in reference.shape[:2])
    size = (len(rows), len(cols))

    def read_reference(at_rows: Indices, at_cols: Indices) -> Floats:
        return _grey_levels(gather(reference, rows[at_rows], cols[at_cols]), peak)

    def read_error(at_rows: Indices, at_cols: Indices) -> Floats:
        distorted = _grey_levels(gather(candidate, rows[at_rows], cols[at_cols]), peak)
        return _rounded(distorted - read_reference(at_rows, at_cols) + mean_level)

    with workers(None):
        mean_level, mean_luminance, reference_spread = _statistics(read_reference, size)
        _, _, error_spread = _statistics(read_error, size)
        if not error_spread:
            return math.inf
        if not reference_spread or mean_level <= 0:
            return math.nan
        # zeta: the swing of pixel values that makes a contrast of one.
        zeta = mean_luminance * (DISPLAY_GAIN * mean_level) ** (1 - DISPLAY_GAMMA) / (DISPLAY_GAIN * DISPLAY_GAMMA)
        reference_contrasts = level_strengths(read_reference, size, N_LEVELS) / zeta
        error_contrast = error_spread / mean_luminance
        if error_contrast <= np.linalg.norm(_least_visible_contrasts(reference_contrasts, 0)):
            return math.inf
        error_contrasts = level_strengths(read_error, size, N_LEVELS) / zeta
    disruption = np.linalg.norm(_matching_contrasts(reference_contrasts, error_contrast) - error_contrasts)
    distortion = CONTRAST_WEIGHT * error_contrast + (1 - CONTRAST_WEIGHT) * disruption / math.sqrt(2)
    return 20 * math.log10(reference_spread / mean_luminance / distortion)


def _padded_positions(side: int) -> Indices:
    extra = max(MIN_SIDE - side, -side % 2**N_LEVELS)
    return mirrored(side, extra - extra // 2, extra // 2)


def _grey_levels(pixels: Array, peak: float) -> Floats:
    values = pixels.astype(np.float32)
    grey = values[..., 0] if pixels.shape[2] == 1 else values @ np.array(GREY_WEIGHTS, np.float32)
    return grey if peak == 255 else grey * (255 / peak)


def _rounded(levels: Floats) -> Floats:
    rounded: Floats = np.floor(levels + 0.5)
    return rounded.clip(0, 255, out=rounded)


def _statistics(read: Reader, size: Size) -> tuple[float, float, float]:
    """The mean pixel value, and the mean and standard deviation of the luminance that the display gives off."""
    row_positions, col_positions = np.arange(size[0]), np.arange(size[1])

    def tally(rows: slice, cols: slice) -> tuple[float, Indices]:
        levels = read(row_positions[rows], col_positions[cols])
        return float(levels.sum()), np.bincount(_rounded(levels).astype(np.intp).ravel(), minlength=256)

    sums, counts = zip(*map_tiles(tally, size), strict=True)
    shares = np.sum(counts, axis=0) / math.prod(size)
    mean_luminance = float(shares @ _LUMINANCES)
    return math.fsum(sums) / math.prod(size), mean_luminance, math.sqrt(shares @ (_LUMINANCES - mean_luminance) ** 2)


def _least_visible_contrasts(reference_contrasts: Floats, visibility: float) -> Floats:
    """C*(t): the error contrast at each level that keeps global precedence, from the threshold (0) to ruin (1)."""
    gain, slope, curvature = (a + (b - a) * visibility for a, b in ((59.8, 0), (-0.1258, 1), (-0.1087, -1)))
    contrast_snr: Floats = gain * _FREQUENCIES ** (curvature * np.log(_FREQUENCIES) + slope)
    return reference_contrasts / contrast_snr


def _matching_contrasts(reference_contrasts: Floats, error_contrast: float) -> Floats:
    """The C*(t) that is as strong as the error, to within 1%: the author's release stops there too."""
    low, high = 0.0, 1.0
    for _ in range(32):
        visibility = (low + high) / 2
        contrasts = _least_visible_contrasts(reference_contrasts, visibility)
        excess = np.linalg.norm(contrasts) - error_contrast
        if abs(excess) < 0.01 * error_contrast:
            break
        low, high = (visibility, high) if excess < 0 else (low, visibility)
    return contrasts
