"""The filter network that makes the first enlargement.

A wide first layer and plain 3x3 layers with ReLU work on the input grid, and the last gives each pixel's block of
output pixels. The degradation is the same all over a picture, so a small side network turns it into the weights
once, and costs nothing per pixel.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Floats, Size
from sresolve.core.imaging.borders import continued, soften_rim
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.resample import CUBIC
from sresolve.core.imaging.tiles import Tile, grown, scaled, tile_size, tiles, windows
from sresolve.core.pretrained.conditions import LEVEL, conditions, familiar
from sresolve.core.pretrained.layers import TAPS, fold_biases, silu, spectra_of, stacked, sweeps

Weights = Mapping[str, Floats]

_TILE = 560, 500
_ENOUGH_TILES, _LEAST_ROWS = 10, 160  # lower tiles spend more on their margins, but give every core some work
_RINGING_BLUR = 0.4  # input pixels; undoing more rings at a repeated edge


@dataclass(frozen=True)
class FilterNetwork:
    first: Floats  # (width, window**2), each summing to zero
    grid: Floats | None  # (8, width, 8): the first layer's gain at each place in a JPEG block
    hidden: Floats  # (depth, 3 * width, 3 * width)
    floors: Floats  # (depth + 1, width)
    last: Floats  # (3 * scale**2, 3 * width)
    linear: Floats  # (scale**2, window**2): bicubic and a learned filter, straight from the input
    offset: Floats  # (scale**2,), such that a flat picture stays flat
    blur: float  # that it undoes, in input pixels

    def enlarge(self, plane: Floats, origin: Size = (0, 0)) -> Floats:
        """`origin` is where a JPEG block begins."""
        scale = isqrt(len(self.linear))
        border = BLOCK * (self.blur > _RINGING_BLUR)  # a whole block, so that the origin holds
        result = np.empty((plane.shape[0] * scale, plane.shape[1] * scale), np.float32)
        source = np.ascontiguousarray(continued(plane, self.blur, border)) if border else plane

        def fill(tile: Tile) -> None:
            self._fill(result[scaled(tile, scale)], source, grown(tile, -border, border), origin)

        rows = min(max(plane.size // (_ENOUGH_TILES * _TILE[1]), _LEAST_ROWS), _TILE[0])
        parallel.run(fill, tiles(plane.shape, (rows, _TILE[1])))
        if border:
            soften_rim(result, plane)
        return result

    @cached_property
    def _spectra(self) -> list[Floats]:
        return [spectra_of(matrix) for matrix in (*self.hidden, self.last)]

    def _fill(self, target: Floats, plane: Floats, tile: Tile, origin: Size) -> None:
        margin, window, (height, width) = len(self._spectra), isqrt(self.first.shape[1]), tile_size(tile)
        outer = grown((tile[0], slice(tile[1].start, tile[1].stop + -(width + 2 * margin) % TAPS)), margin, margin)
        (rows, cols), around = tile_size(outer), windows(plane, outer, window).transpose(2, 0, 1, 3)
        linear = np.empty((rows, len(self.linear), cols), np.float32)
        floor = np.tile(self.floors[0], (cols, 1))
        if self.grid is not None:
            # Chunks are at most a block high, so a table of two blocks serves them all.
            down, across = (
                (np.arange(n) + s.start - at) % BLOCK for n, s, at in zip((2 * BLOCK, cols), outer, origin, strict=True)
            )
            gains = self.grid[down].mT.take(across, axis=1)

        def first_layer(span: slice, out: Floats) -> None:
            for chunk in parallel.spans(len(out), BLOCK):
                patches = around[span][chunk].reshape(-1, window**2, cols)
                np.matmul(self.linear, patches, out=linear[span][chunk])
                features = np.matmul(patches.mT, self.first.T, out=out[chunk])
                if self.grid is not None:
                    features *= gains[(span.start + chunk.start) % BLOCK :][: len(features)]
                np.maximum(features, floor, out=features)

        scale, inner = len(target) // height, linear[margin:-margin, :, margin : margin + width]
        for span, blocks in sweeps(first_layer, (height, cols), self._spectra, self.floors[1:]):
            bases = inner[span] + self.offset[:, None]
            for index in range(scale**2):
                phase = target[index // scale :: scale, index % scale :: scale]
                np.add(blocks[:, :width, index], bases[:, index], out=phase[span])


def configure(weights: Weights, degradation: Degradation, scale: int) -> FilterNetwork:
    """The network for one degradation and scale."""
    inner = silu(weights["code_in.weight"] @ conditions(degradation, scale) + weights["code_in.bias"])
    code = np.tanh(weights["code_out.weight"] @ inner + weights["code_out.bias"]).astype(float) / 4
    gains, shifts = (weights["film"] @ code).reshape(2, *weights["biases"].shape)
    n_layers, width = gains.shape
    first = (weights["first"] + (weights["first_by_code"] @ code).reshape(width, -1)) * (1 + gains[0, :, None])
    hidden = np.array([weights[f"hidden.{index}"] for index in range(n_layers - 1)]) * (
        1 + gains[1:, :, None, None, None]
    )
    hidden[:, np.arange(width), np.arange(width), 1, 1] += 1  # the skip connection
    floors = fold_biases(hidden, weights["biases"] + shifts)
    last = weights[f"last.x{scale}"] * (LEVEL / 4)
    flat = np.maximum(0, floors[0])
    for layer, floor in zip(hidden, floors[1:], strict=True):
        flat = np.maximum(layer.sum(axis=(2, 3)) @ flat, floor)
    window = isqrt(first.shape[1])
    cubic = CUBIC(np.arange(window) - window // 2 - ((np.arange(scale) + 0.5) / scale - 0.5)[:, None])
    linear = np.kron(cubic, cubic) + _zero_sum((weights[f"bypass.x{scale}"] @ code).reshape(scale**2, -1) / 4)
    return FilterNetwork(
        first=(_zero_sum(first) / LEVEL).astype(np.float32),
        grid=1 + weights["grid"].reshape(width, BLOCK, BLOCK).swapaxes(0, 1) if degradation.jpeg else None,
        hidden=np.array([stacked(layer) for layer in hidden]),
        floors=floors,
        last=stacked(last),
        linear=linear.astype(np.float32),
        offset=(-last.sum(axis=(2, 3)) @ flat).astype(np.float32),
        blur=familiar(degradation.kernel).blur,
    )


def _zero_sum(filters: Floats) -> Floats:
    centre = np.arange(filters.shape[1]) == filters.shape[1] // 2
    balanced: Floats = filters - filters.sum(axis=1, keepdims=True) * centre
    return balanced
