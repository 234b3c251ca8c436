"""A stock on the training device, where whole batches are drawn from it and cut with no help from Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from sresolve.core.imaging.tiles import TURNS
from sresolve.core.network.conditions import N_HIDDEN, N_KNOWN, Evidence
from tools.training.plan import Shares
from tools.training.stock import TO_PLANES, Stock

RowSource = Callable[[int], Tensor]  # that many random rows

_ONES = Evidence(np.ones(N_HIDDEN, np.float32), np.ones(N_HIDDEN, np.float32), np.ones(N_KNOWN, np.float32))
TURNED_ONES = [_ONES.turned(turn) for turn in TURNS]  # a turn only changes some signs


class Shelf:
    """On a CPU the tensors are the stock's own files, so it need not fit in memory."""

    def __init__(self, stock: Stock, part_names: Sequence[str]) -> None:
        self.stock, self._part_names = stock, part_names
        self.small, self.target, self.interest, self.hidden, self.known = map(
            torch.as_tensor, (stock.small, stock.target, stock.interest, stock.hidden, stock.known)
        )
        self._turns, self._to_planes = torch.tensor(TURNS).bool(), torch.tensor(TO_PLANES)

    def source(self, shares: Shares, weights: np.ndarray | float = 1.0) -> RowSource:
        """`weights` favour some rows of a part over others."""
        parts = self.stock.part
        chances = np.broadcast_to(weights, len(parts)).astype(float)
        chances *= np.array([shares.get(name, 0) for name in self._part_names])[parts]
        chances /= np.bincount(parts, np.broadcast_to(weights, len(parts)))[parts]
        ends = torch.tensor(chances.cumsum())
        return lambda count: torch.searchsorted(ends, (1 - torch.rand(count, dtype=ends.dtype)) * ends[-1])

    def planes(self, pictures: Tensor, rows: Tensor, corners: Tensor, side: int, turns: Tensor) -> Tensor:
        """(n, 3, side, side) luma and chroma of crops at these (n, 2) corners, each given one of `TURNS`."""
        transposed, flips_down, flips_across = self._turns[turns].T[..., None, None]
        steps = torch.arange(side)
        down = torch.where(flips_down, side - 1 - steps[:, None], steps[:, None])
        across = torch.where(flips_across, side - 1 - steps, steps)
        top, left = corners.T[..., None, None]
        y, x = top + torch.where(transposed, across, down), left + torch.where(transposed, down, across)
        pixels = pictures[rows[:, None, None], y, x]
        # Not a matrix product, which a GPU would round to ten bits.
        return sum(pixels[:, None, ..., colour] * self._to_planes[colour, :, None, None] for colour in range(3))


def random_turns(count: int) -> Tensor:
    return torch.randint(len(TURNS), (count,))
