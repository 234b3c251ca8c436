"""Making an enlargement hold each input pixel's light, within bounds that leave no room for rings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging import resample
from sresolve.core.imaging.resample import Axis, Filter
from sresolve.core.imaging.tiles import with_halo

_OVERSHOOT = 1.5  # of the gap between a neighbourhood's median and its extreme, by which a peak or a line may pass it
_LOPSIDEDNESS = 8  # the most by which a pixel's room on one side of its value may exceed that on the other
_ROUNDS = 12  # of balancing, where output pixels straddle input pixels; each reaches one pixel further


@dataclass(frozen=True)
class Overlap:
    """How some input pixels and the output pixels over them lie along one axis."""

    inputs: slice
    n_input: int  # along the whole axis
    n_output: int
    wraps: bool

    @property
    def outputs(self) -> slice:
        return slice(
            self.inputs.start * self.n_output // self.n_input, self.inputs.stop * self.n_output // self.n_input
        )

    @property
    def is_aligned(self) -> bool:
        return self.n_output % self.n_input == 0

    def with_halo(self) -> Overlap:
        halo = 0 if self.is_aligned else _ROUNDS + 1
        return replace(self, inputs=with_halo(self.inputs, halo, self.n_input, self.wraps))

    def area_means(self) -> tuple[Axis, Axis]:
        """Of the output pixels in each input pixel, and of the input pixels in each output pixel."""
        pitch = self.n_output / self.n_input
        lead = self.inputs.start * pitch - self.outputs.start
        n_inputs, n_outputs = (span.stop - span.start for span in (self.inputs, self.outputs))
        return (
            resample.axis(_area(pitch), n_outputs, n_inputs, pitch, lead, np.float64),
            resample.axis(_area(1 / pitch), n_inputs, n_outputs, 1 / pitch, -lead / pitch, np.float64),
        )

    def widest(self, bounds: Floats, extreme: np.ufunc, axis: int) -> Floats:
        """For each output pixel, the extreme of the bounds of the one or two input pixels under it."""
        if self.is_aligned:
            return bounds.repeat(self.n_output // self.n_input, axis)
        starts = np.arange(self.outputs.start, self.outputs.stop) * self.n_input
        first, last = ((edge // self.n_output - self.inputs.start) for edge in (starts, starts + self.n_input - 1))
        widest: Floats = extreme(bounds.take(first, axis, mode="clip"), bounds.take(last, axis, mode="clip"))
        return widest


@lru_cache(maxsize=16)
def _area(pitch: float) -> Filter:
    """The length that a source pixel shares with a target `pitch` of them wide."""
    reach = (1 + pitch) / 2
    return Filter(lambda offsets: (reach - np.abs(offsets)).clip(0, min(pitch, 1)), reach)


def local_bounds(around: Floats, least: float, most: float) -> tuple[Floats, Floats]:
    """For each pixel but those of the rim, the range that its output pixels may take.

    It is that of its 3x3 neighbourhood, widened by the gaps to the median. A sun raises the maximum beside it but not
    the median, so it gives its neighbours no room below the background.
    """
    above, level, below = around[:-2], around[1:-1], around[2:]
    lows, middles, highs = _sorted(above, level, below)
    lowest = np.minimum(np.minimum(lows[:, :-2], lows[:, 1:-1]), lows[:, 2:])
    highest = np.maximum(np.maximum(highs[:, :-2], highs[:, 1:-1]), highs[:, 2:])
    _, median, _ = _sorted(middles[:, :-2], middles[:, 1:-1], middles[:, 2:])
    values = level[:, 1:-1]
    low = np.maximum(lowest - _OVERSHOOT * (median - lowest), least)
    high = np.minimum(highest + _OVERSHOOT * (highest - median), most)
    # Room that the other side cannot balance is of no use, and a far bound would cost precision.
    return np.maximum(low, values - _LOPSIDEDNESS * (high - values)), np.minimum(
        high, values + _LOPSIDEDNESS * (values - low)
    )


def _sorted(first: Floats, second: Floats, third: Floats) -> tuple[Floats, Floats, Floats]:
    lower, upper = np.minimum(first, second), np.maximum(first, second)
    return np.minimum(lower, third), np.maximum(lower, np.minimum(upper, third)), np.maximum(upper, third)


def conserve(estimate: Floats, values: Floats, bounds: tuple[Floats, Floats], down: Overlap, across: Overlap) -> None:
    """Move `estimate`, in place and within the bounds, until its mean over each input pixel is that pixel's value.

    Light that a pixel lacks goes to its output pixels in proportion to their room below the upper bound, and a surplus
    leaves in proportion to the room above the lower. One round is exact at whole scales. At others, every round keeps
    the total exact, and brings each pixel nearer.
    """
    low, high = (
        down.widest(across.widest(bound, extreme, 1), extreme, 0)
        for bound, extreme in zip(bounds, (np.minimum, np.maximum), strict=True)
    )
    (gather_down, spread_down), (gather_across, spread_across) = down.area_means(), across.area_means()

    def gathered(outputs: Floats) -> Floats:
        return gather_across.across(gather_down.down(outputs))

    def spread(inputs: Floats) -> Floats:
        return spread_down.down(spread_across.across(inputs))

    is_aligned = down.is_aligned and across.is_aligned
    mean_low, mean_high = bounds if is_aligned else (gathered(low), gathered(high))
    np.minimum(np.maximum(estimate, low, out=estimate), high, out=estimate)
    for _ in range(1 if is_aligned else _ROUNDS):
        means = gathered(estimate)
        lack = values - means
        room = np.where(lack > 0, mean_high - means, means - mean_low)
        shares = lack / np.maximum(room, np.maximum(np.abs(lack), np.finfo(float).tiny))
        gained, lost = high - estimate, estimate - low
        gained *= spread(np.maximum(shares, 0))
        lost *= spread(np.maximum(-shares, 0))
        estimate += gained
        estimate -= lost
    np.minimum(np.maximum(estimate, low, out=estimate), high, out=estimate)  # against rounding alone


def round_keeping_sums(values: Floats, block: Size) -> None:
    """Round in place, carrying each error on to the next pixel of its block, so that the blocks keep their sums."""
    carried = np.zeros((len(values) // block[0], values.shape[1] // block[1]))
    for row, col in np.ndindex(block):
        phase = values[row :: block[0], col :: block[1]]
        carried += phase
        np.floor(carried + 0.5, out=phase)
        carried -= phase
