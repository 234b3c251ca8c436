"""Training the estimator, and its answers for the whole stock.

The gauges learn first, under a judge that is then thrown away. Their readings of the stock are stored, so the final
judge, which also sees the spectra, can learn from far larger batches.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sresolve.core import parallel
from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.tiles import TURNS, turned
from sresolve.core.network.conditions import N_HIDDEN, Evidence
from sresolve.core.network.spectra import BORDER, CELL, N_BANDS, log_spectra
from tools.training.loop import train
from tools.training.plan import GaugesPlan, JudgePlan
from tools.training.stock import Stock, Stocks, as_planes
from tools.training.torch_networks import Gauges, Judge

_SMALL_PICTURES = 0.12  # the share of examples that are judged by a part of them
_VALIDATION_EXAMPLES = 600


def train_gauges(plan: GaugesPlan, stocks: Stocks, held_out: Stocks, output: Path) -> Gauges:
    gauges = Gauges()
    judge = Judge(gauges.n_features)

    def batch(stocks: Stocks, n_cells: int, counts: Mapping[int, int], rng: np.random.Generator) -> list[Tensor]:
        examples = [_example(stocks[scale], n_cells, rng) for scale, count in counts.items() for _ in range(count)]
        planes, hidden, known = (torch.tensor(np.array(values)) for values in zip(*examples, strict=True))
        return [gauges(planes), hidden, known]

    def loss_of_batch(rng: np.random.Generator) -> Tensor:
        losses = []
        for n_cells, counts in plan.batch.items():
            cells, hidden, known = batch(stocks, n_cells, counts, rng)
            for share_in_part, weight in ((0, 1), (1, 0.3)):
                losses.append(weight * _losses(*judge(cells, known, _counted(cells, share_in_part, rng)), hidden))
        return torch.cat(losses).mean()

    def validate() -> str:
        rng = np.random.default_rng(0)
        cells, hidden, known = batch(held_out, 4, {2: _VALIDATION_EXAMPLES // 4}, rng)
        return _figures(*judge(cells, known, _counted(cells, 0, rng)), hidden)

    train(torch.nn.ModuleList([gauges, judge]), loss_of_batch, validate, plan.steps, plan.rate, output)
    return gauges


@torch.no_grad()
def read_cells(gauges: Gauges, stock: Stock) -> Floats:
    """(n, rows, cols, features): the gauges' readings, then the spectra."""
    n_cells = (stock.small.shape[1] - BORDER) // CELL
    side = n_cells * CELL + BORDER
    cells = np.empty((len(stock), n_cells, n_cells, gauges.n_features + N_BANDS), np.float16)
    for rows in parallel.spans(len(stock), 4):
        planes = as_planes(stock.small[rows, :side, :side])
        cells[rows] = np.concatenate([gauges(torch.tensor(planes)).cpu().numpy(), log_spectra(planes)], axis=-1)
    return cells


def train_judge(judge: Judge, plan: JudgePlan, stocks: Mapping[str, Stocks], output: Path) -> None:
    def judged(stock: Stock, count: int, share_in_part: float, rng: np.random.Generator) -> list[Tensor]:
        rows = rng.integers(len(stock), size=count)
        cells = torch.tensor(stock.cells[rows]).float()
        # Leaving cells out keeps it from learning the examples by heart.
        counted = _counted(cells, share_in_part, rng) & torch.tensor(
            rng.random(cells.shape[:3]) < rng.uniform(0.5, 1.2)
        )
        counted[:, 0, 0] = True
        return [*judge(cells, torch.tensor(stock.known[rows]), counted), torch.tensor(stock.hidden[rows])]

    def loss_of_batch(rng: np.random.Generator) -> Tensor:
        parts = [(stocks[name][scale], n) for name, batch in plan.batches.items() for scale, n in batch.items()]
        return torch.cat([_losses(*judged(stock, count, 0.3, rng)) for stock, count in parts]).mean()

    def validate() -> str:
        return _figures(*judged(stocks["held_out"][2], _VALIDATION_EXAMPLES, 0, np.random.default_rng(0)))

    train(judge, loss_of_batch, validate, plan.steps, plan.rate, output)


@torch.no_grad()
def estimates(judge: Judge, stock: Stock) -> Floats:
    """(n, 2, N_HIDDEN) means and deviations."""
    found, rng = np.empty((len(stock), 2, N_HIDDEN), np.float32), np.random.default_rng(0)
    for rows in parallel.spans(len(stock), 64):
        cells = torch.tensor(stock.cells[rows]).float()
        answers = judge(cells, torch.tensor(stock.known[rows]), _counted(cells, _SMALL_PICTURES, rng))
        found[rows] = torch.stack(answers, 1).cpu().numpy()
    return found


def _losses(mean: Tensor, deviation: Tensor, hidden: Tensor) -> Tensor:
    """Weighted by the deviation, so that the easy numbers do not crowd out the rest (Seitzer et al., 2022)."""
    surprise = ((mean - hidden) / deviation).square() / 2 + deviation.log()
    return (surprise * deviation.detach()).mean(1)


def _figures(mean: Tensor, deviation: Tensor, hidden: Tensor) -> str:
    errors = " ".join(f"{error:.2f}" for error in (mean - hidden).square().mean(0).sqrt().tolist())
    return f"errors {errors}, or {((mean - hidden) / deviation).square().mean().sqrt():.2f} deviations"


def _example(stock: Stock, n_cells: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    row, turn, side = rng.integers(len(stock)), TURNS[rng.integers(len(TURNS))], n_cells * CELL + BORDER
    # A codec's blocks begin at the corner of most pictures, but not of cropped ones.
    step = BLOCK if rng.random() < 0.8 else 1
    top, left = step * rng.integers((stock.small.shape[1] - side) // step + 1, size=2)
    pixels = turned(stock.small[row].transpose(2, 0, 1), turn)[:, top : top + side, left : left + side]
    truth = Evidence(stock.hidden[row], stock.hidden[row], stock.known[row]).turned(turn)
    return as_planes(pixels.transpose(1, 2, 0)), truth.mean, truth.known


def _counted(cells: Tensor, share_in_part: float, rng: np.random.Generator) -> Tensor:
    """All the cells, or for this share of the pictures only a corner, as if they were small."""
    count, side = cells.shape[:2]
    ends = np.where(rng.random((count, 1)) < share_in_part, rng.integers(1, side + 1, (count, 2)), side)
    inside = np.arange(side) < ends[:, :, None]
    return torch.tensor(inside[:, 0, :, None] & inside[:, 1, None, :])
