"""Finding the JPEG damage in a picture that was saved in another format since.

Quantisation leaves each block's cosine coefficients on multiples of a step, and decoding moves them only a little.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.imaging.jpeg import BLOCK, JpegDamage, block_coefficients, nearest_quality

_FREQUENCIES = np.array([1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 24, 25])  # the lowest, which are seldom all zero
_STEPS = np.arange(3, 160)  # finer steps drown in the rounding of pixels, and do no harm
_LEAST_BLOCKS, _MOST_BLOCKS = 24, 500  # fewer agree with a step by chance; more add only time
_LEAST_COEFFICIENTS = 8  # that are not zero, for a step to count
_LEAST_AGREEMENT = 0.6  # the mean cosine of the coefficients' phases on the step's lattice
_LEAST_FREQUENCIES = 4  # with a step found; one or two occur in regular patterns
_BINS_PER_LEVEL = 4  # of the coefficients' histograms
_MOST_LEVEL = 256  # larger coefficients are rare


def find_jpeg_damage(crops: Sequence[Crop]) -> JpegDamage | None:
    """Tries the usual block grid, and the one that the pixels suggest in case the picture was cropped."""
    # A drawing has coefficients on a lattice too.
    crops = [crop for crop in crops if min(crop.planes.shape[1:]) >= 3 * BLOCK and not crop.is_drawing]
    for origin in dict.fromkeys([(0, 0), _blockiest_origin(crops)]) if crops else ():
        magnitudes = _coefficients(crops, origin)
        steps = _quantisation_steps(magnitudes)
        found = steps > 0
        # In a gradient each coefficient has one value, which is a multiple of itself; quantisation gives several.
        several = np.count_nonzero(magnitudes[:, found] > 1.7 * steps[found]) >= _LEAST_COEFFICIENTS
        if len(magnitudes) >= _LEAST_BLOCKS and found.sum() >= _LEAST_FREQUENCIES and several:
            standard = JpegDamage.of_quality(nearest_quality(steps[found], _FREQUENCIES[found]))
            luma = np.array(standard.luma)
            luma[_FREQUENCIES[found]] = steps[found]
            return replace(standard, luma=tuple(luma.tolist()), origin=origin)
    return None


def _blockiest_origin(crops: Sequence[Crop]) -> Size:
    jumps = np.zeros((2, BLOCK))
    for crop in crops:
        for axis, plane in enumerate((crop.planes[0], crop.planes[0].T)):
            # A third difference ignores ramps, and the cap keeps real edges from outvoting faint block edges.
            strengths = np.abs(np.diff(plane, 3, axis=0)).clip(max=10).sum(axis=1)
            strengths = strengths[: len(strengths) // BLOCK * BLOCK].reshape(-1, BLOCK).sum(axis=0)
            jumps[axis] += np.roll(strengths, crop.corner[axis] + 2)
    row, col = jumps.argmax(axis=1).tolist()
    return row, col


def _coefficients(crops: Sequence[Crop], origin: Size) -> Floats:
    """(n_blocks, n_frequencies) of distinct whole blocks. Repeats in a drawing would look like quantisation."""
    found = []
    for crop in crops:
        top, left = ((at - corner) % BLOCK for at, corner in zip(origin, crop.corner, strict=True))
        found.append(
            block_coefficients(crop.planes[0, top:, left:])[:-1, :-1, _FREQUENCIES].reshape(-1, len(_FREQUENCIES))
        )
    blocks = np.abs(np.concatenate(found))
    blocks = blocks[np.count_nonzero(blocks > 2, axis=1) > 1]
    distinct: Floats = np.unique(np.rint(blocks[:: 1 + len(blocks) // _MOST_BLOCKS] * _BINS_PER_LEVEL), axis=0)
    return distinct / _BINS_PER_LEVEL


def _quantisation_steps(magnitudes: Floats) -> Floats:
    """For each frequency, the step that its non-zero coefficients agree with most surely, or 0."""
    levels = np.arange(_MOST_LEVEL * _BINS_PER_LEVEL, dtype=np.float32) / _BINS_PER_LEVEL
    bins = (magnitudes.T * _BINS_PER_LEVEL).astype(int)
    histograms = np.array([np.bincount(row, minlength=len(levels))[: len(levels)] for row in bins], np.float32)
    multiples = levels[:, None] / _STEPS.astype(np.float32)
    counted = (multiples > 0.3).astype(np.float32)
    counts = histograms @ counted
    # Within a level or two of a multiple, however large the step.
    misses = np.abs(multiples - np.rint(multiples)) * np.maximum(1, _STEPS / 10).astype(np.float32)
    agreement = histograms @ (np.cos(2 * np.pi * np.minimum(misses, 0.5)) * counted) / np.maximum(counts, 1)
    sure = (counts >= _LEAST_COEFFICIENTS) & (agreement > _LEAST_AGREEMENT)
    # Divisors of the true step agree too, so the largest sure step wins, refined to its best neighbour.
    largest = np.where(sure, _STEPS, 0).max(axis=1)
    near = sure & (largest[:, None] * 0.8 <= _STEPS)
    steps: Floats = np.where(largest > 0, _STEPS[np.where(near, agreement, -1).argmax(axis=1)], 0)
    return steps
