"""Training an enlarging network on patches of the stock, told what the estimator makes of them."""

from __future__ import annotations

import io
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from sresolve.core.arrays import Floats
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.imaging.resample import resize
from sresolve.core.imaging.tiles import TURNS, turned
from sresolve.core.network.conditions import CODECS, KERNEL, NOISE, Evidence, conditions
from tools.training.histories import KINDS
from tools.training.loop import train
from tools.training.plan import NetworkPlan, RoundPlan
from tools.training.stock import MARGIN, Stock, Stocks, as_planes
from tools.training.torch_networks import Enlarger

StockChoice = Callable[[int, np.random.Generator], Stock]  # for one example of a scale

_RIM = 2  # input pixels of a patch in which the padding counts for too much
_BORDER = 3  # input pixels around a patch, for the first layer and for bicubic
_ERROR_POWER = 0.6  # at 1 the hardest patches crowd out the rest; at 0.5 it pays to guess at moire
_ERROR_FLOOR = 2.0  # squared levels, below which an error cannot be seen
_STATED = 0.07  # the chance that options state the kernel, the noise, or everything
_STRAYS = 0.02  # the chance that a network gets an example meant for another, so that their results meet
_VALIDATION_BATCHES = 60


class Example(NamedTuple):
    planes: Floats
    residual: Floats  # of the target over bicubic
    conditions: Floats
    compressed: np.float32
    kind: int


def train_enlarger(plan: NetworkPlan, stocks: Mapping[str, Stocks], work_path: Path) -> Enlarger:
    network = Enlarger(**plan.shape, scales=list(plan.batch))
    if plan.parent:
        stored = subprocess.run(["git", "show", plan.parent], capture_output=True, check=True).stdout
        network.inherit(np.load(io.BytesIO(stored)))
    for number, round_plan in enumerate(plan.rounds):
        _train_round(network, plan, round_plan, stocks, work_path.with_stem(f"{work_path.stem}{number}"))
    return network


def _train_round(
    network: Enlarger, plan: NetworkPlan, round_plan: RoundPlan, stocks: Mapping[str, Stocks], output: Path
) -> None:
    names, shares = zip(*round_plan.stocks.items(), strict=True)
    judged = {
        name: {scale: replace(stock, judge=round_plan.judge) for scale, stock in by_scale.items()}
        for name, by_scale in stocks.items()
    }

    def stock_of(scale: int, rng: np.random.Generator) -> Stock:
        return judged[rng.choice(names, p=shares) if scale == 2 else "training"][scale]

    def errors(source: StockChoice, rng: np.random.Generator) -> tuple[torch.Tensor, list[Example]]:
        parts = [[_example(source(scale, rng), plan, rng) for _ in range(count)] for scale, count in plan.batch.items()]
        examples = [example for part in parts for example in part]
        inputs = (_tensor(examples, name) for name in ("planes", "conditions", "compressed"))
        squares = []
        for scale, part, found in zip(plan.batch, parts, network(*inputs, plan.batch), strict=True):
            rim = _RIM * scale
            squares.append((found[..., rim:-rim, rim:-rim] - _tensor(part, "residual")).square().mean((1, 2, 3)))
        return torch.cat(squares), examples

    def loss_of_batch(rng: np.random.Generator) -> torch.Tensor:
        return (errors(stock_of, rng)[0] + _ERROR_FLOOR).pow(_ERROR_POWER).mean()

    def validate() -> str:
        gains: dict[str, list[float]] = {}
        scales = np.repeat(list(plan.batch), list(plan.batch.values()))
        for seed in range(_VALIDATION_BATCHES):
            squares, examples = errors(lambda scale, _: judged["held_out"][scale], np.random.default_rng(seed))
            for square, example, scale in zip(squares.tolist(), examples, scales, strict=True):
                gain = 10 * np.log10((np.square(example.residual).mean() + 1) / (square + 1))
                gains.setdefault(KINDS[example.kind] if scale == 2 else f"{scale}x", []).append(gain)
        return ", ".join(f"{name} {np.mean(values):.3f}" for name, values in sorted(gains.items()))

    train(network, loss_of_batch, validate, round_plan.steps, round_plan.rate, output)


def _tensor(examples: list[Example], field: str) -> torch.Tensor:
    return torch.tensor(np.array([getattr(example, field) for example in examples]))


def _example(stock: Stock, plan: NetworkPlan, rng: np.random.Generator) -> Example:
    """A turned patch that begins at a JPEG block, drawn by its interest."""
    row, evidence = _served_row(stock, plan, rng)
    scale, side, turn = stock.scale, plan.patch, TURNS[rng.integers(len(TURNS))]
    blocks = stock.interest[row].astype(float)
    centre = np.unravel_index(rng.choice(blocks.size, p=blocks.ravel() / blocks.sum()), blocks.shape)
    corner = np.add(centre, rng.integers(2, size=2)) * BLOCK - side // 2
    top, left = corner.clip(0, len(blocks) * BLOCK - side)
    small = stock.small[row, top + MARGIN - _BORDER :, left + MARGIN - _BORDER :][
        : side + 2 * _BORDER, : side + 2 * _BORDER
    ]
    target = stock.target[row, top * scale : (top + side) * scale, left * scale : (left + side) * scale]
    small, target = (np.ascontiguousarray(turned(as_planes(pixels), turn)) for pixels in (small, target))
    inputs, outputs = (slice(3), slice(1, 3)) if plan.shape["chroma"] else (slice(1), slice(1))
    bicubic = resize(small[outputs], ((side + 2 * _BORDER) * scale,) * 2)
    residual = _shaved(target[outputs], _RIM * scale) - _shaved(bicubic, (_BORDER + _RIM) * scale)
    told = conditions(evidence.turned(turn), *stock.shares[row], scale)
    planes = _shaved(small[inputs], _BORDER - (plan.shape["window"] - 1) // 2)
    return Example(planes, residual, told, np.float32(evidence.is_compressed), stock.kind[row])


def _served_row(stock: Stock, plan: NetworkPlan, rng: np.random.Generator) -> tuple[int, Evidence]:
    """An example that the product would give to this network."""
    while True:
        row = int(rng.integers(len(stock)))
        evidence, all_stated = Evidence(*stock.estimates[row], stock.known[row]), rng.random() < _STATED
        for numbers in (KERNEL, NOISE, CODECS):
            if all_stated or (numbers != CODECS and rng.random() < _STATED):
                evidence = evidence.stating(numbers, stock.hidden[row, numbers])
        case = "damaged" if not evidence.is_crisp else "crisp doubling" if stock.scale == 2 else "crisp"
        colourless = plan.shape["chroma"] and not np.ptp(stock.small[row, ::16, ::16], axis=2).any()
        if (case in plan.serves and not colourless) or rng.random() < _STRAYS:
            return row, evidence


def _shaved(planes: Floats, border: int) -> Floats:
    return planes[:, border : planes.shape[1] - border, border : planes.shape[2] - border]
