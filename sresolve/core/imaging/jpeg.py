"""What JPEG does to a plane: quantisation of the cosine transform of 8x8 blocks."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sresolve.core.arrays import Array, Floats, Indices, Size

BLOCK = 8

# ITU-T T.81, tables K.1 and K.2.
_LUMA_STEPS = (
    (16, 11, 10, 16, 24, 40, 51, 61),
    (12, 12, 14, 19, 26, 58, 60, 55),
    (14, 13, 16, 24, 40, 57, 69, 56),
    (14, 17, 22, 29, 51, 87, 80, 62),
    (18, 22, 37, 56, 68, 109, 103, 77),
    (24, 35, 55, 64, 81, 104, 113, 92),
    (49, 64, 78, 87, 103, 121, 120, 101),
    (72, 92, 95, 98, 112, 100, 103, 99),
)
_CHROMA_STEPS = np.pad(
    ((17, 18, 24, 47), (18, 21, 26, 66), (24, 26, 56, 99), (47, 66, 99, 99)), (0, 4), constant_values=99
)
_COSINES = np.cos(np.outer(np.arange(BLOCK), np.arange(BLOCK) + 0.5) * np.pi / BLOCK) / 2
_COSINES[0] /= np.sqrt(2)
_BLOCK_TRANSFORM = np.kron(_COSINES, _COSINES).astype(np.float32)


@dataclass(frozen=True)
class JpegDamage:
    """Quantisation steps (64 each, row by row) and block grid, as they lie in the upright picture."""

    luma: tuple[int, ...]
    chroma: tuple[int, ...]
    subsampling: Size = (1, 1)  # luma pixels to a chroma sample, down and across
    origin: Size = (0, 0)  # where a block begins, each 0..7

    @classmethod
    def of_quality(cls, quality: int) -> JpegDamage:
        """The tables and the 4:2:0 sampling that libjpeg uses at this quality."""
        return cls(_scaled(_LUMA_STEPS, quality), _scaled(_CHROMA_STEPS, quality), (2, 2))

    @property
    def quality(self) -> int:
        return nearest_quality(np.array(self.luma), np.arange(BLOCK**2))

    def transposed(self) -> JpegDamage:
        luma, chroma = (
            tuple(np.reshape(steps, (BLOCK, BLOCK)).T.ravel().tolist()) for steps in (self.luma, self.chroma)
        )
        return JpegDamage(luma, chroma, self.subsampling[::-1], self.origin[::-1])

    def flipped(self, axis: int, length: int) -> JpegDamage:
        """After a flip along `axis` (0 is top to bottom) of a picture that has `length` pixels that way."""
        origin = list(self.origin)
        origin[axis] = (length - origin[axis]) % BLOCK
        return replace(self, origin=(origin[0], origin[1]))


def origin_from(corner: Size, origin: Size) -> Size:
    """Where a block begins in the crop whose first pixel is `corner`."""
    return (origin[0] - corner[0]) % BLOCK, (origin[1] - corner[1]) % BLOCK


def nearest_quality(steps: Array, frequencies: Indices) -> int:
    """The libjpeg quality whose luma table is nearest to these steps at these places."""
    tables = np.array([_scaled(_LUMA_STEPS, quality) for quality in range(1, 101)])[:, frequencies]
    distances = np.abs(np.log(tables / np.maximum(steps, 1))).sum(axis=1)
    distances[4::5] -= 1e-6  # neighbouring qualities share many steps, and people choose round ones
    return int(distances.argmin()) + 1


def _scaled(steps: object, quality: int) -> tuple[int, ...]:
    percent = 5000 // quality if quality < 50 else 200 - 2 * quality
    return tuple(np.clip((np.asarray(steps) * percent + 50) // 100, 1, 255).ravel().tolist())


def block_coefficients(plane: Floats, origin: Size = (0, 0)) -> Floats:
    """(block rows, block cols, 64) for a plane on the 0..255 scale; partial blocks repeat their edge."""
    before = [-start % BLOCK for start in origin]
    padded = np.pad(
        plane, [(lead, -(lead + side) % BLOCK) for lead, side in zip(before, plane.shape, strict=True)], "edge"
    )
    rows, cols = padded.shape[0] // BLOCK, padded.shape[1] // BLOCK
    blocks = padded.reshape(rows, BLOCK, cols, BLOCK).swapaxes(1, 2).reshape(rows * cols, BLOCK**2) - 128
    coefficients: Floats = blocks @ _BLOCK_TRANSFORM.T
    return coefficients.reshape(rows, cols, BLOCK**2)


def plane_of(coefficients: Floats, size: Size, origin: Size = (0, 0)) -> Floats:
    """The inverse of `block_coefficients`."""
    rows, cols = coefficients.shape[:2]
    blocks: Floats = coefficients.reshape(-1, BLOCK**2) @ _BLOCK_TRANSFORM + 128
    padded = blocks.reshape(rows, cols, BLOCK, BLOCK).swapaxes(1, 2).reshape(rows * BLOCK, cols * BLOCK)
    top, left = (-start % BLOCK for start in origin)
    return padded[top : top + size[0], left : left + size[1]]


def compress(plane: Floats, steps: tuple[int, ...], origin: Size = (0, 0)) -> Floats:
    """The plane as it comes back from a JPEG file with this table."""
    table = np.array(steps, np.float32)
    return plane_of(
        np.rint(block_coefficients(plane, origin) / table) * table, (plane.shape[0], plane.shape[1]), origin
    )
