"""What the networks are told of a picture: the estimator's answer, but for what the options state."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.diagnosis.sampling import is_sampled_by_area
from sresolve.core.imaging.colour import analysis_matrix
from sresolve.core.imaging.jpeg import BLOCK, JpegDamage, origin_from
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.network.conditions import (
    CODECS,
    KERNEL,
    N_HIDDEN,
    NOISE,
    RESPONSE,
    Evidence,
    known_numbers,
    noise_numbers,
)
from sresolve.core.network.estimator import estimate
from sresolve.core.network.kernels import nearest_trained_kernel, numbers_of
from sresolve.core.network.layers import Weights
from sresolve.core.network.spectra import BORDER, CELL

_WINDOW_CELLS = 4  # a side; smaller windows spend more on their borders, and larger ones see less of the picture


def estimated_evidence(weights: Weights, crops: Sequence[Crop], jpeg: JpegDamage | None, max_windows: int) -> Evidence:
    """A picture that is too small or too flat to judge counts as a clean bicubic reduction."""
    origin = jpeg.origin if jpeg else (0, 0)
    windows = _telling(
        [window for crop in crops for window in _windows(crop, origin_from(crop.corner, origin))], max_windows
    )
    if not windows:
        return Evidence(np.zeros(N_HIDDEN), np.zeros(N_HIDDEN), known_numbers(jpeg))
    evidence = estimate(weights, [_three_planes(window) for window in windows], known_numbers(jpeg))
    is_drawn = all(crop.is_drawing for crop in crops) or (jpeg is None and is_sampled_by_area(crops))
    return _of_drawing(evidence) if is_drawn else evidence


def _of_drawing(evidence: Evidence) -> Evidence:
    """The estimator takes its hard steps for sharpening and for a codec's blocks, and they would be smoothed away."""
    sharpest = numbers_of(Kernel.named("aliased"), scale=2)[RESPONSE]
    evidence = evidence.stating(RESPONSE, np.minimum(evidence.mean[RESPONSE], sharpest))
    return evidence.stating(NOISE, np.zeros(3)).stating(CODECS, np.zeros(2))


def with_stated(evidence: Evidence, kernel: Kernel | None, noise: float | None, n_colours: int, scale: int) -> Evidence:
    """Stated noise is white, and independent in each channel."""
    if kernel is not None:
        evidence = evidence.stating(KERNEL, numbers_of(nearest_trained_kernel(kernel), scale))
    if noise is not None:
        luma, *chroma = noise * np.linalg.norm(analysis_matrix(n_colours), axis=1)
        evidence = evidence.stating(NOISE, noise_numbers(luma, float(np.mean(chroma or 0)), correlation=0))
    return evidence


def _windows(crop: Crop, origin: tuple[int, int]) -> list[Floats]:
    down, across = (_spans(length, start) for length, start in zip(crop.planes.shape[1:], origin, strict=True))
    return [crop.planes[:, rows, cols] for rows, cols in product(down, across)]


def _spans(length: int, first_block: int) -> list[slice]:
    """Spread evenly along a side, each beginning at a codec's block, as most did in training."""
    n_cells = min((length - first_block - BORDER) // CELL, _WINDOW_CELLS)
    if n_cells < 1:
        return []
    side = n_cells * CELL + BORDER
    room = length - first_block - side
    count = 1 + round(room / (n_cells * CELL))
    starts = first_block + np.linspace(0, room // BLOCK, count).round().astype(int) * BLOCK
    return [slice(start, start + side) for start in starts.tolist()]


def _telling(windows: Sequence[Floats], count: int) -> list[Floats]:
    """Spread evenly over the picture's detail, from the calm parts, which show noise, to the very sharpest.

    They are chosen by rank and not by chance, so that similar pictures get similar estimates.
    """
    details = np.array([_detail(window) for window in windows])
    order = np.argsort(details, kind="stable")[np.count_nonzero(details == 0) :]
    if len(order) > count:
        totals = details[order].cumsum()
        marks = np.linspace(0.5 / count, 1, count) * totals[-1]
        order = order[np.unique(np.searchsorted(totals, marks))]
    return [windows[index] for index in order.tolist()]


def _detail(window: Floats) -> float:
    """The root mean square of the steps between neighbours, on every other line."""
    down, across = np.diff(window[:, :, ::2], axis=1), np.diff(window[:, ::2], axis=2)
    return float(np.sqrt(np.vdot(down, down) / down.size + np.vdot(across, across) / across.size))


def _three_planes(window: Floats) -> Floats:
    """The estimator knows RGB and grey. Of any other channels it sees the mean."""
    return window if len(window) == 3 else np.pad(window[:1], ((0, 2), (0, 0), (0, 0)))
