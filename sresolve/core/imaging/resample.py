"""Resampling as one banded matrix per axis. Pixels are centred, and borders repeat their edge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Indices, Size, new_pixels, to_dtype

BLOCK = 32  # source or target pixels in one dense block: more wastes products on zeros, fewer wastes calls
_STRIP_PIXELS = 1 << 19  # one thread's work at a time


@dataclass(frozen=True)
class Filter:
    """Weight as a function of the offset (source minus target position) in source pixels."""

    shape: Callable[[Floats], Floats]
    radius: float
    stretch: float = 1.0
    normalised: bool = True

    @classmethod
    def sampled(cls, offsets: Floats, weights: Floats, normalised: bool = True) -> Filter:
        """Meant for use at those offsets alone."""
        return cls(lambda x: np.interp(x, offsets, weights, 0, 0), float(np.abs(offsets).max()), 1.0, normalised)

    def stretched(self, stretch: float) -> Filter:
        return replace(self, stretch=self.stretch * stretch)

    def __call__(self, offsets: Floats) -> Floats:
        return self.shape(offsets / self.stretch)


def _keys_cubic(offsets: Floats) -> Floats:
    x = np.abs(offsets)
    return np.where(x <= 1, (1.5 * x - 2.5) * x * x + 1, np.where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0))


CUBIC = Filter(_keys_cubic, 2)
LANCZOS = Filter(lambda x: np.sinc(x) * np.sinc(x / 3) * (np.abs(x) < 3), 3)
TRIANGLE = Filter(lambda x: np.maximum(1 - np.abs(x), 0), 1)
BINOMIAL_3 = Filter.sampled(np.arange(-1.0, 2), np.array([1.0, 2, 1]))
BINOMIAL_5 = Filter.sampled(np.arange(-2.0, 3), np.array([1.0, 4, 6, 4, 1]))
BOX = Filter(lambda x: (np.abs(x) < 0.5).astype(float), 0.5)


@dataclass(frozen=True)
class Axis:
    """A banded linear map along one axis, as dense blocks."""

    blocks: tuple[tuple[slice, slice, Floats], ...]  # target span, source span, (target, source) matrix
    length: int

    def source_span(self, span: slice) -> slice:
        sources = [source for _, source, _ in self._blocks_in(span)]
        return slice(sources[0].start, sources[-1].stop)

    def strips(self, length: int) -> list[slice]:
        """Target spans of about this length that split no block."""
        groups = parallel.spans(len(self.blocks), length // self.blocks[0][0].stop)
        return [slice(self.blocks[group.start][0].start, self.blocks[group.stop - 1][0].stop) for group in groups]

    def down(self, planes: Floats, span: slice | None = None) -> Floats:
        """Along the rows of (..., rows, cols). With a target `span`, `planes` holds just its `source_span`."""
        first = self.source_span(span).start if span else 0
        span = span or slice(0, self.length)
        blocks = self._blocks_in(span)
        top = blocks[0][0].start
        result = np.empty((*planes.shape[:-2], blocks[-1][0].stop - top, planes.shape[-1]), planes.dtype)
        for target, source, matrix in blocks:
            rows = planes[..., source.start - first : source.stop - first, :]
            np.matmul(matrix, rows, out=result[..., target.start - top : target.stop - top, :])
        return result[..., span.start - top : span.stop - top, :]

    def across(self, planes: Floats) -> Floats:
        """Along the last axis."""
        lines = planes.reshape(-1, planes.shape[-1])
        result = np.empty((len(lines), self.length), planes.dtype)
        for target, source, matrix in self.blocks:
            np.matmul(lines[:, source], matrix.T, out=result[:, target])
        return result.reshape(*planes.shape[:-1], self.length)

    def _blocks_in(self, span: slice) -> tuple[tuple[slice, slice, Floats], ...]:
        step = self.blocks[0][0].stop
        return self.blocks[span.start // step : ceil(span.stop / step)]


@lru_cache(maxsize=128)
def axis(
    filter: Filter, n_source: int, n_target: int, pitch: float, start: float = 0.0, dtype: type = np.float32
) -> Axis:
    """Targets `pitch` source pixels wide, the first beginning `start` from the source's edge."""
    centres = start + (np.arange(n_target) + 0.5) * pitch - 0.5
    reach = filter.radius * filter.stretch + 1e-6
    taps = np.ceil(centres - reach).astype(int)[:, None] + np.arange(int(2 * reach) + 1)
    weights = filter(np.round(taps - centres[:, None], 9))
    if filter.normalised:
        weights = weights / weights.sum(axis=1, keepdims=True)
    taps = taps.clip(0, n_source - 1)
    step = max(4, round(BLOCK / max(pitch, 1)))
    targets = np.arange(n_target)
    firsts = taps[::step, 0]
    columns = taps - firsts[targets // step, None]
    width = int(columns.max()) + 1
    dense = np.bincount((columns + targets[:, None] * width).ravel(), weights.ravel(), n_target * width)
    matrices: Floats = dense.reshape(n_target, width).astype(dtype)
    blocks = []
    for top, first in zip(range(0, n_target, step), firsts.tolist(), strict=True):
        target = slice(top, min(top + step, n_target))
        stop = int(taps[target.stop - 1, -1]) + 1
        blocks.append((target, slice(first, stop), matrices[target, : stop - first]))
    return Axis(tuple(blocks), n_target)


def apply_to_strip(source: Floats, down: Axis, across: Axis, span: slice) -> Floats:
    """Target rows `span`, from just the source rows that they read. The slower pass meets the fewer rows."""
    if source.shape[-2] > span.stop - span.start:
        return across.across(down.down(source, span))
    return down.down(across.across(source), span)


def apply(planes: Floats, down: Axis, across: Axis) -> Floats:
    """Both axes of (..., rows, cols), in strips on all threads."""
    result = np.empty((*planes.shape[:-2], down.length, across.length), planes.dtype)

    def fill(span: slice) -> None:
        result[..., span, :] = apply_to_strip(planes[..., down.source_span(span), :], down, across, span)

    parallel.run(fill, down.strips(_STRIP_PIXELS // across.length))
    return result


def axes(filters: tuple[Filter, Filter], source: tuple[int, ...], target: Size) -> tuple[Axis, Axis]:
    """The maps down and across that take the last two axes of shape `source` to `target`."""
    down, across = (axis(f, n, m, n / m) for f, n, m in zip(filters, source[-2:], target, strict=True))
    return down, across


def nearest_sources(n_source: int, n_target: int, targets: slice = slice(None)) -> Indices:
    """The source pixel under the centre of each of these targets."""
    return (2 * np.arange(*targets.indices(n_target)) + 1) * n_source // (2 * n_target)


def repeated(samples: Array, size: Size) -> Array:
    """(rows, cols, ...) at another size, each pixel being its nearest one."""
    result, cols = new_pixels((*size, *samples.shape[2:]), samples.dtype), nearest_sources(samples.shape[1], size[1])

    def fill(span: slice) -> None:
        result[span] = samples[nearest_sources(len(samples), size[0], span)].take(cols, axis=1)

    parallel.run(fill, parallel.spans(size[0], _STRIP_PIXELS // size[1]))
    return result


def antialiased(filter: Filter, pitch: float) -> Filter:
    return filter.stretched(max(pitch, 1))


def resize(planes: Floats, size: Size, filter: Filter = CUBIC) -> Floats:
    """float32 (..., rows, cols) at another size."""
    down, across = (antialiased(filter, n / m) for n, m in zip(planes.shape[-2:], size, strict=True))
    return apply(planes, *axes((down, across), planes.shape, size))


def smooth(planes: Floats, filter: Filter) -> Floats:
    return apply(planes, *axes((filter, filter), planes.shape, (planes.shape[-2], planes.shape[-1])))


def bicubic(pixels: Array, size: Size) -> Array:
    """The benchmarks' bicubic for (rows, cols[, channels]): Keys' cubic, rows first, in the dtype after each pass."""
    planes = np.moveaxis(pixels.reshape(*pixels.shape[:2], -1), 2, 0)
    down, across = (
        axis(antialiased(CUBIC, n / m), n, m, n / m, dtype=np.float64) for n, m in zip(pixels.shape, size, strict=False)
    )
    result = np.empty((*size, len(planes)), pixels.dtype)

    def fill(span: slice) -> None:
        rows = to_dtype(down.down(planes[:, down.source_span(span)].astype(float, order="C"), span), pixels.dtype)
        result[span] = np.moveaxis(to_dtype(across.across(rows.astype(float)), pixels.dtype), 0, 2)

    parallel.run(fill, down.strips(_STRIP_PIXELS // 4 // across.length))
    return result.reshape(*size, *pixels.shape[2:])
