"""Training an enlarging network on patches of the stock, told what the estimator makes of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.resample import resize
from sresolve.core.network.conditions import CODECS, KERNEL, NOISE, Evidence, conditions
from tools.training.histories import KINDS
from tools.training.loop import train
from tools.training.plan import HELD_OUT, NetworkPlan, Shares
from tools.training.shelf import TURNED_ONES, Shelf, random_turns
from tools.training.stock import MARGIN
from tools.training.torch_networks import Enlarger

_PATCH = 64  # input pixels a side
_RIM = 4  # input pixels of a patch in which the padding counts for too much
_BORDER = 3  # input pixels around a patch, for the first layer and for bicubic
_ERROR_POWER = 0.6  # at 1 the hardest patches crowd out the rest; at 0.5 it pays to guess at moire
_ERROR_FLOOR = 2.0  # squared levels, below which an error cannot be seen
_STATED = 0.07  # the chance that options state the kernel, the noise, or everything
_STRAYS = 0.02  # the weight of an example that is meant for another network, so that their results meet
_VALIDATION_BATCHES = 40


class Briefings(NamedTuple):
    """What the product would make of each row of a shelf."""

    conditions: Tensor
    compressed: Tensor
    cases: Array  # as a plan's `serves` names them


class Patches(NamedTuple):
    planes: Tensor
    conditions: Tensor
    compressed: Tensor
    residuals: Tensor  # of the targets over bicubic
    rows: Tensor


def brief(shelf: Shelf, estimates: Floats) -> Briefings:
    stock, rng, rows = shelf.stock, np.random.default_rng(0), []
    for row, estimate in enumerate(estimates):
        evidence, all_stated = Evidence(*estimate, stock.known[row]), rng.random() < _STATED
        for numbers in (KERNEL, NOISE, CODECS):
            if all_stated or (numbers != CODECS and rng.random() < _STATED):
                evidence = evidence.stating(numbers, stock.hidden[row, numbers])
        case = "damaged" if not evidence.is_crisp else "crisp doubling" if stock.scale == 2 else "crisp"
        rows.append((conditions(evidence, *stock.shares[row], stock.scale), evidence.is_compressed, case))
    told, compressed, cases = map(np.array, zip(*rows, strict=True))
    return Briefings(torch.tensor(told), torch.tensor(compressed).float(), cases)


def train_enlarger(
    plan: NetworkPlan, shelves: Mapping[int, Shelf], briefings: Mapping[int, Briefings], checkpoint: Path
) -> Enlarger:
    torch.manual_seed(0)
    network = Enlarger(**plan.shape, scales=list(plan.batch))
    training, held_out = (
        [_cutter(shelves[scale], briefings[scale], plan, shares) for scale in plan.batch]
        for shares in (plan.shares, {HELD_OUT: 1})
    )

    def errors(parts: list[Patches]) -> list[Tensor]:
        inputs = (torch.cat([getattr(part, name) for part in parts]) for name in ("planes", "conditions", "compressed"))
        return [
            (_shaved(found, _RIM * scale) - part.residuals).square().mean((1, 2, 3))
            for scale, part, found in zip(plan.batch, parts, network(*inputs, plan.batch), strict=True)
        ]

    def loss_of_batch() -> Tensor:
        return (torch.cat(errors([cut() for cut in training])) + _ERROR_FLOOR).pow(_ERROR_POWER).mean()

    def validate() -> str:
        gains: dict[str, list[float]] = {}
        for _ in range(_VALIDATION_BATCHES):
            parts = [cut() for cut in held_out]
            for scale, part, squares in zip(plan.batch, parts, errors(parts), strict=True):
                found = 10 * ((part.residuals.square().mean((1, 2, 3)) + 1) / (squares + 1)).log10()
                for kind, gain in zip(shelves[scale].stock.kind[part.rows.tolist()], found.tolist(), strict=True):
                    gains.setdefault(KINDS[kind] if scale == 2 else f"{scale}x", []).append(gain)
        return ", ".join(f"{name} {np.mean(values):.3f}" for name, values in sorted(gains.items()))

    train(network, loss_of_batch, validate, plan, checkpoint)
    return network


def _cutter(shelf: Shelf, briefings: Briefings, plan: NetworkPlan, shares: Shares) -> Callable[[], Patches]:
    """For batches of one scale: turned patches that begin at a JPEG block, drawn by their interest."""
    scale, is_chroma = shelf.stock.scale, plan.shape["chroma"]
    served = np.isin(briefings.cases, plan.serves)
    if is_chroma:
        served &= np.ptp(shelf.stock.small[:, ::32, ::32], axis=3).any(axis=(1, 2))
    source, count, side = shelf.source(shares, np.where(served, 1, _STRAYS)), plan.batch[scale], _PATCH + 2 * _BORDER
    inputs, outputs = (slice(3), slice(1, 3)) if is_chroma else (slice(1), slice(1))
    told_ones = np.array([conditions(ones, 0.5, 0.5, scale) for ones in TURNED_ONES])
    signs = torch.tensor(np.where(told_ones == told_ones[0], 1, -1))
    line = torch.tensor(resize(np.eye(side, dtype=np.float32), (side * scale, side))).double()
    line = line[(_BORDER + _RIM) * scale : -(_BORDER + _RIM) * scale]

    def cut() -> Patches:
        rows, turns = source(count), random_turns(count)
        corners = _corners(shelf.interest[rows])
        small = shelf.planes(shelf.small, rows, corners + MARGIN - _BORDER, side, turns)
        target = shelf.planes(shelf.target, rows, (corners + _RIM) * scale, len(line), turns)
        bicubic = (line @ small[:, outputs].double() @ line.T).float()  # a GPU rounds float32 products to ten bits
        planes = _shaved(small[:, inputs], _BORDER - (plan.shape["window"] - 1) // 2)
        told = briefings.conditions[rows] * signs[turns]
        return Patches(planes, told, briefings.compressed[rows], target[:, outputs] - bicubic, rows)

    return cut


def _corners(interests: Tensor) -> Tensor:
    """(n, 2), of patches around a block that is drawn from each (n, side, side) table."""
    count, side = interests.shape[:2]
    chances = interests.flatten(1)
    winners = (chances / torch.empty_like(chances).exponential_()).argmax(1)
    centres = torch.stack([winners // side, winners % side], 1) + torch.randint(2, (count, 2))
    return (centres * BLOCK - _PATCH // 2).clamp(0, side * BLOCK - _PATCH)


def _shaved(planes: Tensor, border: int) -> Tensor:
    return planes[..., border : planes.shape[-2] - border, border : planes.shape[-1] - border]
