"""Self-reduction: the input degraded once more, paired with what it came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import isqrt

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats, Size
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.resample import CUBIC, LANCZOS, resize
from sresolve.core.imaging.tiles import TURNS, Turn, turned

_LEAST_SIDE = 4  # of a reduced plane
_BLOCK = 8  # side of a held-out block, in reduced pixels
_BLOCKS_PER_HELD_OUT = 7
_MAGNIFIED_WAYS = 64
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Source:
    plane: Floats
    corner: Size  # in the input
    zoom: int = 1  # of the plane over the input


@dataclass(frozen=True)
class Pair:
    low: Floats
    high: Floats
    held_out: Array  # bool, like `high`: the same places of the picture in every copy
    is_own: bool  # neither turned nor shrunken, so fit to validate on


@dataclass(frozen=True)
class Variant:
    rescale: float
    turn: Turn
    phase: Size


def variants(scale: int, rescales: Sequence[float]) -> list[Variant]:
    """The ways to make a pair, most useful first. Without `rescales`, only the paper's one."""
    if not rescales:
        return [Variant(1.0, TURNS[0], (0, 0))]
    phases = [(row, (row + shift) % scale) for shift, row in product(range(scale), repeat=2)]
    ways = [Variant(1.0, TURNS[0], phase) for phase in phases]
    for first, rescale, (index, turn) in product(range(len(phases)), rescales, enumerate(TURNS)):
        if index or rescale != 1:
            ways.append(Variant(rescale, turn, phases[(first + index) % len(phases)]))
    return ways


def magnified_variants(sizes: tuple[float, float]) -> list[Variant]:
    """Each at another size, any first few spread evenly between these. Every other one is turned."""
    shares = (0.5 + np.arange(_MAGNIFIED_WAYS) * _GOLDEN_RATIO) % 1
    return [
        Variant(sizes[0] * (sizes[1] / sizes[0]) ** share, TURNS[index % 2 * (1 + index // 2 % 7)], (0, 0))
        for index, share in enumerate(shares.tolist())
    ]


def make_pairs(
    sources: Sequence[Source],
    degradation: Degradation,
    scale: int,
    ways: Sequence[Variant],
    total_pixels: float,
    seed: int,
) -> list[Pair]:
    """Pairs, until their reduced planes hold `total_pixels`."""

    def affordable() -> Iterator[tuple[Source, Variant, Size]]:
        spent = 0.0
        for way, source in product(ways, sources):
            rows, cols = (round(side * way.rescale / source.zoom) for side in source.plane.shape)
            if spent < total_pixels and min(rows, cols) - max(way.phase) >= _LEAST_SIDE * scale:
                spent += rows * cols / scale**2
                yield source, way, (rows, cols)

    def make(job: tuple[int, tuple[Source, Variant, Size]]) -> Pair:
        index, (source, way, size) = job
        rows, cols = (
            ((np.arange(n) / way.rescale + at) // (_BLOCK * scale)).astype(int)
            for n, at in zip(size, source.corner, strict=True)
        )
        held_out = ((3 * rows + 4) % _BLOCKS_PER_HELD_OUT)[:, None] == cols % _BLOCKS_PER_HELD_OUT
        unchanged = size == source.plane.shape
        plane = source.plane if unchanged else resize(source.plane, size, LANCZOS if source.zoom > 1 else CUBIC)
        high = np.ascontiguousarray(_framed(plane, way, scale))
        low = degradation.apply(high, scale, np.random.default_rng((seed, index)))
        return Pair(low, high, _framed(held_out, way, scale), (unchanged or source.zoom > 1) and way.turn == TURNS[0])

    return parallel.run(make, enumerate(affordable()))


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
    return Pair(degradation.apply(high, scale, rng), high, np.zeros(high.shape, bool), is_own=False)


def _framed(plane: Array, way: Variant, scale: int) -> Array:
    shifted = turned(plane, way.turn)[way.phase[0] :, way.phase[1] :]
    return shifted[: shifted.shape[0] // scale * scale, : shifted.shape[1] // scale * scale]
