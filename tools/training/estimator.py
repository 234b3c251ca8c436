"""Training the estimator, and its answers for the whole stock.

The gauges learn first, under a judge that is then thrown away. Their readings of the stock are kept, so the final
judge, which also sees the spectra, can learn from whole examples in large batches.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.network.spectra import BORDER, CELL, N_BANDS
from tools.training.loop import train
from tools.training.plan import HELD_OUT, Course, Plan, Shares
from tools.training.shelf import TURNED_ONES, Shelf, random_turns
from tools.training.torch_networks import Gauges, Judge

Answers = tuple[Tensor, Tensor, Tensor]  # the means, the deviations and the truth

_CROP_CELLS = 4  # along a side of what the gauges learn from
_ALIGNED_SHARE = 0.8  # of those crops, whose corner is that of a codec's block, as in a picture that nobody cropped
_SMALL_PICTURES = 0.12  # the share of examples that are judged by a part of them
_VALIDATION_BATCHES = 8
_ROWS_AT_ONCE = 128


def train_estimator(
    plan: Plan, shelves: Mapping[int, Shelf], work_dir: Path
) -> tuple[tuple[Gauges, Judge], dict[int, Floats]]:
    """Also (n, 2, N_HIDDEN) means and deviations for each shelf."""
    torch.manual_seed(0)
    gauges = Gauges()
    judge = Judge(gauges.n_features + N_BANDS)
    _train_gauges(gauges, plan.gauges, shelves, work_dir / "gauges.pt")
    cells = {scale: _read_cells(gauges, shelf) for scale, shelf in shelves.items()}
    _train_judge(judge, plan.judge, shelves, cells, work_dir / "judge.pt")
    return (gauges, judge), {scale: _estimates(judge, cells[scale], shelves[scale].known) for scale in shelves}


def _train_gauges(gauges: Gauges, course: Course, shelves: Mapping[int, Shelf], checkpoint: Path) -> None:
    judge, side = Judge(gauges.n_features), _CROP_CELLS * CELL + BORDER
    signs = torch.tensor(np.array([ones.mean for ones in TURNED_ONES]))

    def crops(shelf: Shelf, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        whole = -(-side // BLOCK) * BLOCK  # a flip must not shift the blocks
        turns, corners = random_turns(len(rows)), torch.randint(shelf.small.shape[1] - whole + 1, (len(rows), 2))
        corners -= corners % BLOCK * (torch.rand(len(rows), 1) < _ALIGNED_SHARE)
        planes = shelf.planes(shelf.small, rows, corners, whole, turns)
        return planes[..., :side, :side], shelf.known[rows], shelf.hidden[rows] * signs[turns]

    def answerer(shares: Shares) -> Callable[[], Answers]:
        sources = {scale: shelves[scale].source(shares) for scale in course.batch}

        def answers() -> Answers:
            parts = [crops(shelves[scale], sources[scale](count)) for scale, count in course.batch.items()]
            planes, known, hidden = map(torch.cat, zip(*parts, strict=True))
            cells = gauges(planes)
            return *judge(cells, known, _counted(cells, 2 * _SMALL_PICTURES)), hidden

        return answers

    _train(torch.nn.ModuleList([gauges, judge]), answerer, course, checkpoint)


@torch.no_grad()
def _read_cells(gauges: Gauges, shelf: Shelf) -> Tensor:
    """(n, rows, cols, features): the gauges' readings, then the spectra."""
    spectra = torch.as_tensor(shelf.stock.spectra)
    side, readings = spectra.shape[1] * CELL + BORDER, []
    for rows in torch.arange(len(spectra)).split(_ROWS_AT_ONCE):
        zeros = torch.zeros_like(rows)
        readings.append(gauges(shelf.planes(shelf.small, rows, zeros[:, None].expand(-1, 2), side, zeros)).half())
    return torch.cat([torch.cat(readings), spectra], 3)


def _train_judge(
    judge: Judge, course: Course, shelves: Mapping[int, Shelf], cells: Mapping[int, Tensor], checkpoint: Path
) -> None:
    def judged(scale: int, rows: Tensor) -> Answers:
        chosen = cells[scale][rows].float()
        # Leaving cells out keeps it from learning the examples by heart.
        kept = torch.rand(chosen.shape[:3]) < 0.5 + 0.7 * torch.rand(len(rows), 1, 1)
        counted = _counted(chosen, 0.3) & kept
        counted[:, 0, 0].fill_(True)
        return *judge(chosen, shelves[scale].known[rows], counted), shelves[scale].hidden[rows]

    def answerer(shares: Shares) -> Callable[[], Answers]:
        sources = {scale: shelves[scale].source(shares) for scale in course.batch}
        return lambda: _joined([judged(scale, sources[scale](count)) for scale, count in course.batch.items()])

    _train(judge, answerer, course, checkpoint)


def _train(
    network: torch.nn.Module, answerer: Callable[[Shares], Callable[[], Answers]], course: Course, checkpoint: Path
) -> None:
    training, held_out = answerer(course.shares), answerer({HELD_OUT: 1})

    def validate() -> str:
        mean, deviation, hidden = _joined([held_out() for _ in range(_VALIDATION_BATCHES)])
        errors = " ".join(f"{error:.3f}" for error in (mean - hidden).square().mean(0).sqrt().tolist())
        return f"errors {errors}, or {((mean - hidden) / deviation).square().mean().sqrt():.2f} deviations"

    train(network, lambda: _loss(*training()), validate, course, checkpoint)


@torch.no_grad()
def _estimates(judge: Judge, cells: Tensor, known: Tensor) -> Floats:
    torch.manual_seed(0)
    parts = zip(cells.split(_ROWS_AT_ONCE), known.split(_ROWS_AT_ONCE), strict=True)
    found = [torch.stack(judge(part.float(), told, _counted(part, _SMALL_PICTURES)), 1) for part, told in parts]
    return torch.cat(found).cpu().numpy()


def _joined(parts: list[Answers]) -> Answers:
    mean, deviation, hidden = map(torch.cat, zip(*parts, strict=True))
    return mean, deviation, hidden


def _loss(mean: Tensor, deviation: Tensor, hidden: Tensor) -> Tensor:
    """Weighted by the deviation, so that the easy numbers do not crowd out the rest (Seitzer et al., 2022)."""
    surprise = ((mean - hidden) / deviation).square() / 2 + deviation.log()
    return (surprise * deviation.detach()).mean()


def _counted(cells: Tensor, share_in_part: float) -> Tensor:
    """All the cells, or for this share of the pictures only a corner, as if they were small."""
    count, side = cells.shape[:2]
    ends = torch.where(torch.rand(count, 1) < share_in_part, torch.randint(1, side + 1, (count, 2)), side)
    inside = torch.arange(side) < ends[:, :, None]
    return inside[:, 0, :, None] & inside[:, 1, None, :]
