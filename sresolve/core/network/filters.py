"""The filter network that makes the first enlargement.

A wide first layer and plain 3x3 layers with ReLU work on a grid of cells, and the last gives each cell's block of
output pixels. A cell is `stride` input pixels a side, and the cells begin with a codec's blocks.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.tiles import Tile, grown, scaled, tile_size, tiles, windows
from sresolve.core.network.borders import continued, soften_rim
from sresolve.core.network.layers import TAPS, fold_biases, spectra_of, sweeps

_TILE = 560, 500  # cells: a sweep of this width fits in the cache
_ENOUGH_TILES, _LEAST_ROWS = 10, 160  # lower tiles spend more on their margins, but give every core some work
_RINGING_BLUR = 0.4  # input pixels; undoing more rings at a repeated edge


@dataclass(frozen=True, kw_only=True)
class FilterNetwork:
    """The weights for one picture and one scale. What they make of a flat picture is taken away."""

    stride: int  # input pixels along a cell's side
    first: Floats  # (width, n_planes_in, window, window), summing to zero over each window
    grid: Floats | None  # (8 / stride, 8 / stride, width): the first layer's gain at each cell of a codec's block
    hidden: Floats  # (depth, width, width, 3, 3)
    biases: Floats  # (depth + 1, width), the first layer's included
    last: Floats  # (n_planes_out, block, block, width, 3, 3), a block being a cell's side in output pixels
    linear: Floats  # (n_planes_out, block, block, n_planes_in, window, window): bicubic plus a learned filter
    blur: float  # that it undoes, in input pixels

    @property
    def scale(self) -> int:
        return int(self.last.shape[1]) // self.stride

    def enlarge(self, plane: Floats, origin: Size = (0, 0)) -> Floats:
        """For a network of one plane. `origin` is where a codec's block begins."""
        if self.blur <= _RINGING_BLUR:
            return np.ascontiguousarray(self.enlarge_planes(plane[None], origin)[0])
        source = np.ascontiguousarray(continued(plane, self.blur, BLOCK))  # by a whole block, so that the origin holds
        result = np.ascontiguousarray(self.enlarge_planes(source[None], origin, border=BLOCK)[0])
        soften_rim(result, plane)
        return result

    def enlarge_planes(self, planes: Floats, origin: Size = (0, 0), border: int = 0) -> Floats:
        """All but a `border` of whole cells, which is only read."""
        stride, (n_planes, block) = self.stride, self.last.shape[:2]
        above, left = (-start % stride for start in origin)
        source = np.pad(planes, ((0, 0), (above, 0), (left, 0)), "edge") if above or left else planes
        first_cell = (origin[0] + above) // stride, (origin[1] + left) // stride
        height, width = (side - 2 * border for side in source.shape[1:])
        rows, cols, skipped = ceil(height / stride), ceil(width / stride), border // stride
        result = np.empty((n_planes, rows * block, cols * block), np.float32)

        def fill(tile: Tile) -> None:
            down, across = (slice(span.start + skipped, span.stop + skipped) for span in tile)
            self._fill(result[:, *scaled(tile, block)], source, (down, across), first_cell)

        tile_rows = min(max(rows * cols // (_ENOUGH_TILES * _TILE[1]), _LEAST_ROWS), _TILE[0])
        parallel.run(fill, tiles((rows, cols), (tile_rows, _TILE[1])))
        return result[:, *scaled((slice(above, height), slice(left, width)), self.scale)]

    @cached_property
    def _layers(self) -> tuple[list[Floats], Floats, Floats]:
        """The 3x3 layers as `sweeps` takes them, the floors, and what they give for a flat picture."""
        last = self.last.reshape(-1, *self.last.shape[3:])
        floors = fold_biases(self.hidden, self.biases)
        flat = np.maximum(0, floors[0])
        for layer, floor in zip(self.hidden, floors[1:], strict=True):
            flat = np.maximum(layer.sum(axis=(2, 3)) @ flat, floor)
        return [spectra_of(layer) for layer in (*self.hidden, last)], floors, last.sum(axis=(2, 3)) @ flat

    def _fill(self, target: Floats, planes: Floats, tile: Tile, first_cell: Size) -> None:
        """`first_cell` is one with which a codec's block begins."""
        spectra, floors, flat_output = self._layers
        margin, (height, width) = len(spectra), tile_size(tile)
        padded_width = TAPS * ceil((width + 2 * margin) / TAPS) - 2 * margin
        outer = grown((tile[0], slice(tile[1].start, tile[1].start + padded_width)), margin, margin)
        rows, cols = tile_size(outer)
        around = [windows(plane, outer, self.first.shape[-1], self.stride).transpose(2, 0, 1, 3) for plane in planes]
        first_filters = self.first.reshape(len(self.first), -1)
        linear_filters = self.linear.reshape(len(flat_output), -1)
        linear = np.empty((rows, len(linear_filters), cols), np.float32)
        first_floor = np.tile(floors[0], (cols, 1))
        if self.grid is not None:
            # Chunks are at most a block high, so a table of two blocks serves them all.
            down = (np.arange(2 * BLOCK) + outer[0].start - first_cell[0]) % len(self.grid)
            across = (np.arange(cols) + outer[1].start - first_cell[1]) % len(self.grid)
            gains = self.grid[down].take(across, axis=1)

        def first_layer(span: slice, out: Floats) -> None:
            for chunk in parallel.spans(len(out), BLOCK):
                patches = np.empty((len(out[chunk]), *self.first.shape[1:], cols), np.float32)
                for index, of_plane in enumerate(around):
                    patches[:, index] = of_plane[span][chunk]
                taps = patches.reshape(len(patches), -1, cols)
                np.matmul(linear_filters, taps, out=linear[span][chunk])
                features = np.matmul(taps.mT, first_filters.T, out=out[chunk])
                if self.grid is not None:
                    features *= gains[(span.start + chunk.start) % BLOCK :][: len(features)]
                np.maximum(features, first_floor, out=features)

        block, inner = self.last.shape[1], linear[margin:-margin, :, margin : margin + width]
        phases = [target[plane, row::block, col::block] for plane, row, col in np.ndindex(self.last.shape[:3])]
        for span, outputs in sweeps(first_layer, (height, cols), spectra, floors[1:]):
            bases = inner[span] - flat_output[:, None]
            for index, phase in enumerate(phases):
                np.add(outputs[:, :width, index], bases[:, index], out=phase[span])
