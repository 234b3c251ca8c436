"""Enlarging only the parts of a plane that are not flat. Screenshots, scans and alpha are mostly flat."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size
from sresolve.core.imaging.tiles import Tile, scaled, tile_size, with_halo

_BLOCK = 8  # pixels a side. A block counts as busy beside any change, which is as far as a model has visible effect
_HALO = 12  # pixels of context around a part
_MARGIN_BLOCKS, _CALL_BLOCKS = 5, 150  # what a part costs beyond its area: along each side, and once
_MOST_COST = 0.8  # of the whole plane's, above which the parts are not worth their seams
_LEAST_FLAT_SHARE = 0.3  # of neighbours that are equal, in the quick test that sends a photograph on
_QUICK_STEP = 29  # rows
_SMALL_PART = 1 << 17  # pixels; larger ones keep all threads busy by themselves


def enlarge_busy_parts(low: Floats, scale: int, enlarge: Callable[[Floats, Size], Floats]) -> Floats:
    """`enlarge` takes a part and its corner."""
    parts = _busy_parts(low)
    if parts is None:
        return enlarge(low, (0, 0))
    result = np.empty((len(low) * scale, low.shape[1] * scale), np.float32)
    for phase in range(scale):
        result[::scale, phase::scale] = low
    for phase in range(1, scale):
        result[phase::scale] = result[::scale]

    def fill(part: Tile) -> None:
        rows, cols = (with_halo(span, _HALO, length, False) for span, length in zip(part, low.shape, strict=True))
        enlarged = enlarge(np.ascontiguousarray(low[rows, cols]), (rows.start, cols.start))
        target = result[scaled(part, scale)]
        top, left = (part[0].start - rows.start) * scale, (part[1].start - cols.start) * scale
        target[...] = enlarged[top : top + len(target), left : left + target.shape[1]]

    parallel.run(fill, [part for part in parts if low[part].size <= _SMALL_PART])
    for part in parts:
        if low[part].size > _SMALL_PART:
            fill(part)
    return result


def _busy_parts(low: Floats) -> list[Tile] | None:
    lines = low[::_QUICK_STEP]
    if np.count_nonzero(lines[:, 1:] == lines[:, :-1]) < _LEAST_FLAT_SHARE * lines.size:
        return None
    rows, cols = (-(-side // _BLOCK) for side in low.shape)
    changes = np.zeros(((rows + 2) * _BLOCK, (cols + 2) * _BLOCK), bool)
    inner = changes[_BLOCK:, _BLOCK:][: len(low), : low.shape[1]]
    np.not_equal(low[1:], low[:-1], out=inner[1:])
    inner[:, 1:] |= low[:, 1:] != low[:, :-1]
    blocks = changes.reshape(rows + 2, _BLOCK, -1).any(axis=1).reshape(rows + 2, -1, _BLOCK).any(axis=2)
    busy = np.asarray(np.lib.stride_tricks.sliding_window_view(blocks, (3, 3)).any(axis=(2, 3)))
    everything = slice(0, rows), slice(0, cols)
    cost, parts = _cover(busy, everything)
    return [scaled(part, _BLOCK) for part in parts] if cost < _MOST_COST * _cost(everything) else None


def _cover(busy: Array, tile: Tile) -> tuple[float, list[Tile]]:
    """The cheaper of one rectangle round the tile's busy blocks, and the covers of its two halves."""
    down, across = (np.flatnonzero(busy[tile].any(axis=1 - axis)) + tile[axis].start for axis in (0, 1))
    if not len(down):
        return 0, []
    tile = slice(int(down[0]), int(down[-1]) + 1), slice(int(across[0]), int(across[-1]) + 1)
    whole, size = (_cost(tile), [tile]), tile_size(tile)
    if np.count_nonzero(~busy[tile]) < _CALL_BLOCKS:
        return whole
    axis = int(size[1] > size[0])
    middle = tile[axis].start + size[axis] // 2
    halves = slice(tile[axis].start, middle), slice(middle, tile[axis].stop)
    (first_cost, first), (second_cost, second) = (
        _cover(busy, (tile[0], half) if axis else (half, tile[1])) for half in halves
    )
    return whole if whole[0] <= first_cost + second_cost else (first_cost + second_cost, first + second)


def _cost(tile: Tile) -> float:
    rows, cols = tile_size(tile)
    return (rows + _MARGIN_BLOCKS) * (cols + _MARGIN_BLOCKS) + _CALL_BLOCKS
