"""Self-reduction: the input degraded once more, paired with what it came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import isqrt

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import origin_from
from sresolve.core.imaging.resample import CUBIC, LANCZOS, resize
from sresolve.core.imaging.tiles import IDENTITY, TURNS, turned, turned_origin
from sresolve.core.training.variants import Variant

_LEAST_SIDE = 4  # of a reduced plane
_BLOCK = 8  # side of a held-out block, in reduced pixels
_BLOCKS_PER_HELD_OUT = 7  # enough to judge by, and most of the picture still teaches


@dataclass(frozen=True)
class Original:
    """A plane to reduce, and how."""

    plane: Floats
    corner: Size  # in the input
    degradation: Degradation
    zoom: int = 1  # of the plane over the input
    truth: Floats | None = None  # what it should become, in a real pair
    is_held_out: bool | None = None  # as a whole; otherwise some blocks of it are


@dataclass(frozen=True)
class Pair:
    low: Floats
    high: Floats
    held_out: Array  # bool, like `high`: the same places of the picture in every copy
    is_own: bool  # neither turned nor shrunken, so fit to validate on
    origin: Size  # of a JPEG block in `low`


def make_pairs(
    originals: Sequence[Original], scale: int, variants: Sequence[Variant], total_pixels: float, seed: int
) -> list[Pair]:
    """Pairs, until their reduced planes hold `total_pixels`."""
    chosen: list[tuple[Original, Variant, Size]] = []
    spent = 0.0
    for variant, original in product(variants, originals):
        rows, cols = (round(side * variant.rescale / original.zoom) for side in original.plane.shape)
        if spent < total_pixels and min(rows, cols) - max(variant.phase) >= _LEAST_SIDE * scale:
            spent += rows * cols / scale**2
            chosen.append((original, variant, (rows, cols)))
    return parallel.run(lambda n: _pair(*chosen[n], scale, np.random.default_rng((seed, n))), range(len(chosen)))


def _pair(original: Original, variant: Variant, size: Size, scale: int, rng: np.random.Generator) -> Pair:
    held_out = _held_out_blocks(original.corner, size, variant.rescale, _BLOCK * scale)
    is_draft, is_resized = original.zoom > 1, size != original.plane.shape
    plane = resize(original.plane, size, LANCZOS if is_draft else CUBIC) if is_resized else original.plane
    high = np.ascontiguousarray(_framed(plane, variant, scale))
    return Pair(
        low=original.degradation.apply(high, scale, rng),
        high=high,
        held_out=_framed(held_out, variant, scale),
        is_own=variant.turn == IDENTITY and (is_draft or not is_resized),
        origin=original.degradation.origin,
    )


def _held_out_blocks(corner: Size, size: Size, zoom: float, side: int) -> Array:
    block_rows, block_cols = (
        ((np.arange(length) / zoom + start) // side).astype(int) for length, start in zip(size, corner, strict=True)
    )
    # Each row of blocks is three further on, so held-out blocks never touch.
    return np.asarray(((3 * block_rows + 4) % _BLOCKS_PER_HELD_OUT)[:, None] == block_cols % _BLOCKS_PER_HELD_OUT)


def real_pairs(originals: Sequence[Original], total_pixels: int) -> list[Pair]:
    """Each as it is, and then turned copies until they hold `total_pixels`."""
    pairs, spent = [], 0
    for turn, original in product(TURNS, originals):
        if original.truth is None or (turn != IDENTITY and (spent >= total_pixels or original.is_held_out)):
            continue
        low, high = (np.ascontiguousarray(turned(plane, turn)) for plane in (original.plane, original.truth))
        origin = turned_origin(origin_from(original.corner, original.degradation.origin), turn, low.shape)
        pairs.append(Pair(low, high, turned(held_out_part(original, original.truth), turn), turn == IDENTITY, origin))
        spent += low.size
    return pairs


def held_out_part(original: Original, truth: Floats) -> Array:
    if original.is_held_out is not None:
        return np.broadcast_to(original.is_held_out, truth.shape)
    return _held_out_blocks(
        original.corner, (truth.shape[0], truth.shape[1]), len(truth) / len(original.plane), 2 * _BLOCK
    )


def generic_pair(degradation: Degradation, scale: int, pixels: int) -> Pair:
    """Random edges and grain, with no place held out, in a reduced plane of about this many pixels.

    A picture of one regular pattern says nothing of other patches, such as its own at the input's size. Without
    these samples the maps are free to give anything there.
    """
    rng, side = np.random.default_rng(0), max(isqrt(pixels), _LEAST_SIDE) * scale
    fine, medium, coarse, contrast = (
        resize(rng.standard_normal((2 + side // grain,) * 2, np.float32), (2 * side, 2 * side))
        for grain in (3, 7, 16, 16)
    )
    shapes = 30 * contrast * np.sign(coarse + medium / 2) + 15 * np.sign(fine + 2 * medium)
    high = resize(128 + shapes, (side, side))
    high += 3 * rng.standard_normal(high.shape, np.float32)
    return Pair(
        degradation.apply(high, scale, rng), high, np.zeros(high.shape, bool), is_own=False, origin=degradation.origin
    )


def _framed(plane: Array, variant: Variant, scale: int) -> Array:
    shifted = turned(plane, variant.turn)[variant.phase[0] :, variant.phase[1] :]
    return shifted[: shifted.shape[0] // scale * scale, : shifted.shape[1] // scale * scale]
