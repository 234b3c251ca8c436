"""Chroma: enlarged by the linear inverse of the degradation, then given the detail that luma gained.

Near an edge, chroma is close to a linear function of luma. The local slope of that function carries luma's new
detail over, which sharpens colour edges without enlarging three planes in full.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging import resample
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.resample import BINOMIAL_3, BINOMIAL_5, TRIANGLE, Axis, Filter
from sresolve.core.imaging.slopes import SLOPE_FLOOR, local_detail, local_slopes
from sresolve.core.imaging.tiles import cut, grown
from sresolve.core.rendering.back_projection import inverse_axes

_UNCHANGED = Filter.sampled(np.zeros(1), np.ones(1))
_SUBSAMPLED_FLOOR = 4.0  # squared levels: blurred luma has less detail to go by
_STRIP_ROWS = 56  # that fit in the cache


@dataclass(frozen=True)
class GuidedChroma:
    planes: Floats  # luma as blurred as the chroma is, then the chroma
    slopes: Floats
    inverse: tuple[Axis, Axis]
    interpolation: tuple[Axis, Axis]

    @classmethod
    def of(cls, planes: Floats, degradation: Degradation, scale: int) -> GuidedChroma:
        """Takes `planes` over, and may change their luma."""
        window, floor = BINOMIAL_5 if degradation.noise else BINOMIAL_3, SLOPE_FLOOR
        if degradation.jpeg and degradation.jpeg.subsampling != (1, 1):
            # Halving and doubling again, as JPEG does to chroma, is close to this filter.
            down, across = (BINOMIAL_5 if step > 1 else _UNCHANGED for step in degradation.jpeg.subsampling)
            planes[0] = resample.apply(planes[0], *resample.axes((down, across), planes.shape, planes[0].shape))
            window, floor = BINOMIAL_5, _SUBSAMPLED_FLOOR
        size = planes.shape[1] * scale, planes.shape[2] * scale
        slopes, reach = np.empty_like(planes[1:]), 2 * int(window.radius)

        def fill(span: slice) -> None:
            top = max(span.start - reach, 0)
            detail = local_detail(planes[:, top : span.stop + reach], window)
            found = local_slopes(detail, window, floor + 2 * degradation.noise**2)
            slopes[:, span] = found[:, span.start - top : span.stop - top]

        parallel.run(fill, parallel.spans(planes.shape[1], _STRIP_ROWS))
        return cls(
            planes,
            slopes,
            inverse_axes(degradation, planes.shape, scale),
            resample.axes((TRIANGLE, TRIANGLE), planes.shape, size),
        )

    def enlarge(self, luma: Floats, span: slice) -> Floats:
        """Rows `span` of all the enlarged planes, given those rows of luma."""
        planes, slopes = (
            resample.apply_to_strip(source[:, down.source_span(span)], down, across, span)
            for source, (down, across) in ((self.planes, self.inverse), (self.slopes, self.interpolation))
        )
        slopes *= np.subtract(luma, planes[0], out=planes[0])
        planes[1:] += slopes
        planes[0] = luma
        confine(planes[1:], self.planes[1:], span, luma.shape[1] // self.planes.shape[2])
        return planes


def confine(enlarged: Floats, chroma: Floats, span: slice, scale: int) -> None:
    """Clip rows `span` of the enlarged chroma, in place, so that it gains no colour that is not in its neighbourhood.

    Sampling dilutes colour, so the strongest one in the input's 3x3 pixels may grow, and any may fade to grey. The
    opposite one, such as yellow beside blue text, may not pass what the input has.
    """
    first_row, n_rows = span.start // scale, (span.stop - 1) // scale - span.start // scale + 1
    around = grown((slice(first_row, first_row + n_rows), slice(0, chroma.shape[2])), 1, 1)
    wide = np.empty((n_rows, enlarged.shape[2]), np.float32)
    for target, plane in zip(enlarged, chroma, strict=True):
        region = cut(plane, around)
        for bound, clip in zip(_bounds(region), (np.maximum, np.minimum), strict=True):
            for phase in range(scale):  # several times quicker than `repeat`
                wide[:, phase::scale] = bound
            for phase in range(scale):
                lines, skipped = target[phase::scale], (span.start + phase) // scale - first_row
                clip(lines, wide[skipped : skipped + len(lines)], out=lines)


def _bounds(region: Floats) -> tuple[Floats, Floats]:
    lowest, highest = _extremes(region, np.minimum), _extremes(region, np.maximum)
    growth = lowest + highest  # has the sign of the stronger colour
    np.minimum(lowest, lowest + growth, out=lowest)
    np.maximum(highest, np.add(highest, growth, out=growth), out=highest)
    grey = np.zeros(region.shape[1] - 2, np.float32)  # a row is quicker here than a scalar
    return np.minimum(lowest, grey, out=lowest), np.maximum(highest, grey, out=highest)


def _extremes(region: Floats, extreme: np.ufunc) -> Floats:
    down = extreme(region[:-2], region[1:-1])
    extreme(down, region[2:], out=down)
    both: Floats = extreme(down[:, :-2], down[:, 1:-1])
    extreme(both, down[:, 2:], out=both)
    return both
