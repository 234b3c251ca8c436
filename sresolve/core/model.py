"""Everything needed to enlarge a picture, once it has been learned: a model, its steps, and their corrections."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sresolve.core.arrays import Floats, Size
from sresolve.core.correction.correction import Correction
from sresolve.core.correction.restraint import restrain
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.resample import resize
from sresolve.core.imaging.tiles import TURNS, Turn, mean_over_turns, turned, turned_origin
from sresolve.core.network.filters import FilterNetwork


@dataclass(frozen=True)
class Restraint:
    """The corrections after the first `n_free` are held to `max_energy_ratio`, as `restrain` defines it."""

    n_free: int = 0
    max_energy_ratio: float = 1.0


@dataclass(frozen=True)
class Step:
    """One enlargement: by a network or else by bicubic, and then corrected."""

    scale: int
    networks: tuple[FilterNetwork, ...] = ()  # one for each of the first few `TURNS`; their results are averaged
    corrections: tuple[Correction, ...] = ()
    n_correction_turns: int = 1
    restraint: Restraint = Restraint()

    def enlarge(self, low: Floats, origin: Size = (0, 0)) -> Floats:
        """`origin` is where a codec's block begins."""
        first = self._first_enlargement(low, origin)
        if not self.corrections:
            return first

        def corrected(turn: Turn) -> Floats:
            return self._correct(np.ascontiguousarray(turned(low, turn)), np.ascontiguousarray(turned(first, turn)))

        return mean_over_turns(self.n_correction_turns, corrected)

    def _first_enlargement(self, low: Floats, origin: Size) -> Floats:
        if not self.networks:
            return resize(low, (low.shape[0] * self.scale, low.shape[1] * self.scale))

        def enlarged(turn: Turn) -> Floats:
            plane = np.ascontiguousarray(turned(low, turn))
            return self.networks[TURNS.index(turn)].enlarge(plane, turned_origin(origin, turn, plane.shape))

        return mean_over_turns(len(self.networks), enlarged)

    def _correct(self, low: Floats, estimate: Floats) -> Floats:
        n_free = self.restraint.n_free
        for correction in self.corrections[:n_free]:
            estimate = correction.apply(low, estimate)
        trusted = estimate
        for correction in self.corrections[n_free:]:
            estimate = correction.apply(low, estimate)
        if estimate is not trusted:
            restrain(estimate, low, trusted, self.restraint.max_energy_ratio)
        return estimate


class Chroma(Enum):
    BICUBIC = auto()
    GUIDED = auto()  # by luma's new detail
    EACH_PLANE = auto()  # by `Model.chroma_steps`, for colour edges that luma does not share
    NETWORK = auto()  # by `Model.chroma_network`, for damaged colour; any but RGB is guided


class BackProjection(Enum):
    NEVER = auto()
    DEEP_PICTURES = auto()  # those of over 8 bits, which need it to keep their faintest detail
    ALWAYS = auto()
    UNKNOWN_KERNEL = auto()  # for a model from real pairs: not even data can be held to the input


@dataclass(frozen=True, kw_only=True)
class Model:
    method: str  # these two are only labels
    preset: str
    scale: int
    found: Degradation  # of luma, for reports
    undone: Degradation  # the part of that which the steps undo
    steps: tuple[Step, ...]  # one after another
    chroma: Chroma
    chroma_steps: tuple[Step, ...] = ()
    chroma_network: FilterNetwork | None = None
    alpha_steps: tuple[Step, ...] = ()  # quicker ones; without them, alpha takes luma's
    back_projection: BackProjection
    later_channels: tuple[Model, ...] = ()  # for data whose channels each taught a model of their own

    @property
    def is_pretrained(self) -> bool:
        return bool(self.steps[0].networks)

    def of_channel(self, channel: int, n_channels: int) -> Model:
        """The first one serves for all, unless there is one for each."""
        models = self, *self.later_channels
        return models[channel] if len(models) == n_channels else self
