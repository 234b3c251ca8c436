"""Short filters as banded matrix products, which BLAS runs several times faster than a convolution loop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sresolve.core.arrays import Floats

BLOCK = 16  # outputs a product; a longer block spends most of its work on the zeros outside the band


@dataclass(frozen=True)
class BandedFilter:
    matrix: Floats  # (BLOCK, stride * (BLOCK - 1) + n_taps)
    n_taps: int
    stride: int

    @classmethod
    def from_taps(cls, taps: Floats, stride: int = 1) -> BandedFilter:
        matrix = np.zeros((BLOCK, stride * (BLOCK - 1) + len(taps)), np.float32)
        for output, row in enumerate(matrix):
            row[output * stride :][: len(taps)] = taps
        return cls(matrix, len(taps), stride)

    def down(self, plane: Floats) -> Floats:
        """Correlate each column with the taps, at every `stride`-th position where they fit whole."""
        n_outputs = (len(plane) - self.n_taps) // self.stride + 1
        n_blocks, rest = divmod(n_outputs, BLOCK)
        step, width = BLOCK * self.stride, plane.shape[1]
        result = np.empty((n_outputs, width), np.float32)
        windows = as_strided(plane, (n_blocks, self.matrix.shape[1], width), (step * plane.strides[0], *plane.strides))
        np.matmul(self.matrix, windows, out=result[: n_blocks * BLOCK].reshape(n_blocks, BLOCK, width))
        if rest:
            reach = self.stride * (rest - 1) + self.n_taps
            result[-rest:] = self.matrix[:rest, :reach] @ plane[n_blocks * step :][:reach]
        return result

    def across(self, plane: Floats) -> Floats:
        """The same along each row."""
        return self.down(plane.T).T
