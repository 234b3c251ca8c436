"""Cutting planes into tiles and sliding windows, and turning them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size

Tile = tuple[slice, slice]

# (transpose, flip top to bottom, flip left to right). The half turn leads, as it keeps the direction of every edge.
TURNS = ((0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0), (0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1))
Turn = tuple[int, int, int]
IDENTITY = TURNS[0]


def tiles(shape: tuple[int, ...], largest: Size) -> list[Tile]:
    return list(product(parallel.spans(shape[0], largest[0]), parallel.spans(shape[1], largest[1])))


def whole(plane: Array) -> Tile:
    return slice(0, plane.shape[0]), slice(0, plane.shape[1])


def tile_size(tile: Tile) -> Size:
    return tile[0].stop - tile[0].start, tile[1].stop - tile[1].start


def scaled(tile: Tile, factor: int) -> Tile:
    rows, cols = (slice(span.start * factor, span.stop * factor) for span in tile)
    return rows, cols


def grown(tile: Tile, before: int, after: int) -> Tile:
    rows, cols = (slice(span.start - before, span.stop + after) for span in tile)
    return rows, cols


def with_halo(span: slice, halo: int, length: int, wraps: bool) -> slice:
    """It stops at the edges, unless the picture continues round them."""
    start, stop = span.start - halo, span.stop + halo
    return slice(start, stop) if wraps else slice(max(start, 0), min(stop, length))


def cut(plane: Floats, tile: Tile) -> Floats:
    """The tile, which may reach past the plane: there the edge repeats."""
    if all(span.start >= 0 and span.stop <= side for span, side in zip(tile, plane.shape, strict=True)):
        return plane[tile]
    inside = [
        slice(min(max(span.start, 0), side - 1), max(min(span.stop, side), 1))
        for span, side in zip(tile, plane.shape, strict=True)
    ]
    part = plane[inside[0], inside[1]]
    rows, cols = part.shape
    top, left = (min(max(-span.start, 0), span.stop - span.start - 1) for span in tile)
    padded = np.empty(tile_size(tile), plane.dtype)
    padded[top : top + rows, left : left + cols] = part
    padded[top : top + rows, :left], padded[top : top + rows, left + cols :] = part[:, :1], part[:, -1:]
    padded[:top], padded[top + rows :] = padded[top], padded[top + rows - 1]
    return padded


def windows(plane: Floats, cells: Tile, size: int, step: int = 1) -> Floats:
    """A (size, size, rows, cols) view: the window centred on each cell, a cell being `step` pixels square."""
    before = (size - step) // 2
    region = cut(plane, grown(scaled(cells, step), before, size - step - before))
    return sliding(region, size, step)


def sliding(region: Floats, size: int, step: int = 1) -> Floats:
    down, across = region.strides
    shape = size, size, (region.shape[0] - size) // step + 1, (region.shape[1] - size) // step + 1
    return np.lib.stride_tricks.as_strided(region, shape, (down, across, down * step, across * step), writeable=False)


def add_windows(patches: Floats, step: int) -> Floats:
    """The transpose of `sliding`: (size, size, rows, cols) patches summed where they overlap."""
    size, _, rows, cols = patches.shape
    region = np.zeros(((rows - 1) * step + size, (cols - 1) * step + size), np.float32)
    for top, left in product(range(size), repeat=2):
        region[top : top + rows * step : step, left : left + cols * step : step] += patches[top, left]
    return region


def turned(plane: Array, turn: Turn) -> Array:
    """In its last two axes."""
    transposed, flips_down, flips_across = turn
    return (plane.mT if transposed else plane)[..., :: -1 if flips_down else 1, :: -1 if flips_across else 1]


def turned_origin(origin: Size, turn: Turn, turned_shape: tuple[int, ...]) -> Size:
    """Where a grid line that passed through `origin` lies after the turn."""
    transposed, flips_down, flips_across = turn
    top, left = origin[::-1] if transposed else origin
    return turned_shape[0] - top if flips_down else top, turned_shape[1] - left if flips_across else left


def mean_over_turns(count: int, result_of: Callable[[Turn], Floats]) -> Floats:
    """The mean of results for the first `count` turns of a picture, each turned back."""
    total = result_of(IDENTITY)
    for turn in TURNS[1:count]:
        view = turned(total, turn)
        view += result_of(turn)
    if count > 1:
        total /= count
    return total
