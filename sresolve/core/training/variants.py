"""The ways in which one crop can give more than one pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product

from sresolve.core.arrays import Size
from sresolve.core.imaging.tiles import IDENTITY, TURNS, Turn

_N_MAGNIFIED = 64  # more than any budget of pixels pays for, except on icons
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # whose multiples spread most evenly round a circle


@dataclass(frozen=True)
class Variant:
    rescale: float = 1.0
    turn: Turn = IDENTITY
    phase: Size = (0, 0)  # of the reduction's grid


def reduced_variants(scale: int, rescales: Sequence[float]) -> tuple[Variant, ...]:
    """The most useful first: every phase of the crop as it is, then its turned and rescaled copies."""
    phases = [(row, (row + shift) % scale) for shift, row in product(range(scale), repeat=2)]
    variants = [Variant(phase=phase) for phase in phases]
    for first_phase, rescale, (index, turn) in product(range(len(phases)), rescales, enumerate(TURNS)):
        if turn != IDENTITY or rescale != 1:
            variants.append(Variant(rescale, turn, phases[(first_phase + index) % len(phases)]))
    return tuple(variants)


def magnified_variants(least: float, most: float) -> tuple[Variant, ...]:
    """Each at another size, any first few spread evenly between these two. Every other one is turned."""
    other_turns = cycle(TURNS[1:])
    variants = []
    for index in range(_N_MAGNIFIED):
        share = (0.5 + index * _GOLDEN_RATIO) % 1
        variants.append(Variant(least * (most / least) ** share, next(other_turns) if index % 2 else IDENTITY))
    return tuple(variants)
