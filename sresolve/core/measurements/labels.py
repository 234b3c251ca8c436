"""Enlarging a mask: each output pixel takes the label that has the most weight around it."""

from __future__ import annotations

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Indices, Size, new_pixels
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import nearest_sources
from sresolve.core.imaging.tiles import Tile, tiles

_SIGMA = 0.7  # input pixels, of the votes' Gaussian: wider smooths stairs more, and eats into corners
_REACH = 2  # input pixels that vote on each side
_TILE_PIXELS = 1 << 16  # of the output; each may need a few hundred votes in memory
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_CANDIDATES = np.array(
    [12, 7, 11, 13, 17]
)  # of the 5x5 voters: the pixel itself, which wins ties, and its four neighbours


def render_labels(frame: Raster, size: Size) -> Array:
    """A label is all of a pixel's samples together. Holes keep their outline."""
    result = new_pixels((*size, frame.pixels.shape[2]), frame.pixels.dtype)
    nearest = [nearest_sources(n_input, n_output) for n_input, n_output in zip(frame.size, size, strict=True)]
    side = max(int((_TILE_PIXELS * frame.size[0] * frame.size[1] / (size[0] * size[1])) ** 0.5), 1)

    def fill(tile: Tile) -> None:
        down, across = (
            slice(*np.searchsorted(sources, [span.start, span.stop]))
            for sources, span in zip(nearest, tile, strict=True)
        )
        rows, cols = _chosen_sources(frame, size, (down, across), nearest[0][down], nearest[1][across])
        result[down, across] = frame.pixels[rows, cols]

    parallel.run(fill, tiles(frame.size, (side, side)))
    return result


def _chosen_sources(frame: Raster, size: Size, target: Tile, rows: Indices, cols: Indices) -> tuple[Indices, Indices]:
    """For each pixel of the target, the input pixel whose label it takes. `rows` and `cols` are the nearest ones."""
    chosen_rows, chosen_cols = np.meshgrid(rows, cols, indexing="ij")
    around = np.ix_(
        *(frame.sources(axis, slice(at[0] - _REACH, at[-1] + _REACH + 1)) for axis, at in enumerate((rows, cols)))
    )
    pixels, holes = frame.pixels[around], np.asarray(frame.holes(around).all(axis=2))
    voters = np.lib.stride_tricks.sliding_window_view(_numbered(pixels, holes), (len(_OFFSETS),) * 2)
    voters = voters.reshape(*voters.shape[:2], -1)
    candidates = voters[..., _CANDIDATES]
    contested = (candidates[..., 0] >= 0) & (candidates != candidates[..., :1]).any(axis=2)
    at_y, at_x = np.nonzero(contested[np.ix_(rows - rows[0], cols - cols[0])])
    cell_y, cell_x = rows[at_y] - rows[0], cols[at_x] - cols[0]

    down, across = (
        _weights(span, at, n / m) for span, at, n, m in zip(target, (rows, cols), frame.size, size, strict=True)
    )
    weights = (down[at_y, :, None] * across[at_x, None, :]).reshape(len(at_y), len(_OFFSETS) ** 2)
    votes = np.einsum("ncv,nv->nc", candidates[cell_y, cell_x, :, None] == voters[cell_y, cell_x, None], weights)
    winners = np.where(candidates[cell_y, cell_x] >= 0, votes, 0).argmax(axis=1)

    # A pixel that would lose over half of its area is a dot or a thin line, which must not vanish: it stays whole.
    cells = cell_y * voters.shape[1] + cell_x
    is_thin = 2 * np.bincount(cells, winners > 0) > np.bincount(cells)
    step_y, step_x = np.divmod(_CANDIDATES[np.where(is_thin[cells], 0, winners)], len(_OFFSETS))
    chosen_rows[at_y, at_x] += step_y - _REACH
    chosen_cols[at_y, at_x] += step_x - _REACH
    return chosen_rows % frame.size[0], chosen_cols % frame.size[1]


def _numbered(pixels: Array, holes: Array) -> Indices:
    """A number for each distinct label, and -1 for holes."""
    as_bytes = np.ascontiguousarray(pixels).view(f"V{pixels.shape[2] * pixels.itemsize}")
    keys = as_bytes.view(f"u{as_bytes.itemsize}") if as_bytes.itemsize in (1, 2, 4, 8) else as_bytes  # sorts faster
    numbers = np.unique(keys, return_inverse=True)[1].reshape(holes.shape)
    return np.where(holes, -1, numbers).astype(np.int32)


def _weights(outputs: slice, nearest: Indices, pitch: float) -> Array:
    """(n_outputs, 5) along one axis."""
    places = (np.arange(outputs.start, outputs.stop) + 0.5) * pitch - 0.5 - nearest
    weights: Array = np.exp(-0.5 * np.square((_OFFSETS - places[:, None]) / _SIGMA)).astype(np.float32)
    return weights
