"""What kind of picture it is, which decides what must be preserved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats
from sresolve.core.diagnosis.crops import Crop
from sresolve.core.imaging.resample import BINOMIAL_3
from sresolve.core.imaging.slopes import SLOPE_FLOOR, local_detail, local_slopes

_N_CROPS = 8  # a fair sample, at a small share of the time
_COLOUR_EDGE_SHARE = 0.5  # of luma's edge energy; photographs stay far below it
_FLAT_SHARE = 0.4  # of the pixels; text and screenshots pass it, and photographs seldom do
_FAINT_EDGE = 3  # levels of detail that count as none
_NOISE_PEAK = 5  # deviations of noise that count as none


@dataclass(frozen=True)
class Content:
    n_colours: int
    has_colour_edges: bool  # strong ones that luma does not share
    is_mostly_flat: bool


def find_content(crops: Sequence[Crop], noise: float) -> Content:
    energies = parallel.run(lambda crop: _edge_energies(crop.planes, noise), crops[:_N_CROPS])
    luma_energy, colour_energy = np.sum(energies, axis=0)
    flat_share = np.mean([flat_pixels(crop.planes[0]).sum() / crop.n_pixels for crop in crops[:_N_CROPS]])
    return Content(
        n_colours=len(crops[0].planes),
        has_colour_edges=bool(colour_energy > _COLOUR_EDGE_SHARE * luma_energy),
        is_mostly_flat=bool(flat_share > _FLAT_SHARE),
    )


def flat_pixels(plane: Array) -> Array:
    """Those that equal their neighbours above and to the left, without the first row and column."""
    return np.asarray((plane[1:, 1:] == plane[1:, :-1]) & (plane[1:, 1:] == plane[:-1, 1:]))


def _edge_energies(planes: Floats, noise: float) -> tuple[float, float]:
    """In strong edges of luma, and in those of chroma that luma does not explain."""
    detail = local_detail(planes, BINOMIAL_3)
    detail[1:] -= local_slopes(detail, BINOMIAL_3, SLOPE_FLOOR) * detail[0]
    energies = np.square(np.maximum(np.abs(detail) - _FAINT_EDGE - _NOISE_PEAK * noise, 0)).sum(axis=(1, 2))
    return float(energies[0]), float(energies[1:].sum())
