"""A fixed stock of examples on disk, made once on all cores, so that every network and every resumed run shares it."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.format import open_memmap

from sresolve.core import parallel
from sresolve.core.arrays import Array, Floats
from sresolve.core.imaging.colour import analysis_matrix
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.network.conditions import N_HIDDEN, N_KNOWN, known_numbers
from sresolve.machine import available_cores
from tools.training.histories import KINDS, random_history, random_shares
from tools.training.history import to_bytes
from tools.training.plan import StockPlan
from tools.training.scenes import Scenes, interest

SMALL_SIDES = {2: 144, 3: 112, 4: 80}  # input pixels, by scale; a drawing is no larger than the scenes that these need
MARGIN = BLOCK  # input pixels cut from a reduction, whose border is unlike a picture, and again from its target
_TO_PLANES = analysis_matrix(3).T.astype(np.float32)


@dataclass(frozen=True)
class Stock:
    """The examples of one scale, a row each. JPEG blocks begin at the corner."""

    scale: int
    folder: Path
    small: Array  # uint8 RGB
    target: Array  # uint8 RGB, without the margin
    interest: Array  # of the target's blocks
    hidden: Array
    known: Array
    shares: Array  # sharpen and denoise
    kind: Array
    judge: str = "final_judge"  # whose estimates to give

    def __len__(self) -> int:
        return len(self.small)

    @cached_property
    def cells(self) -> Floats:
        """What the estimator's trained gauges read."""
        return np.load(self.folder / "cells.npy", mmap_mode="r")

    @cached_property
    def estimates(self) -> Floats:
        """The trained estimator's means and deviations."""
        return np.load(self.folder / f"{self.judge}.npy")

    def add(self, name: str, compute: Callable[[Stock], Floats]) -> None:
        """Store one of those two, unless an earlier run did."""
        if not (path := self.folder / f"{name}.npy").exists():
            np.save(path.with_stem("partial"), compute(self))
            path.with_stem("partial").rename(path)

    @classmethod
    def open(cls, folder: Path, scale: int, count: int | None = None) -> Stock:
        """With a `count`, a new and empty one."""
        side, inner = SMALL_SIDES[scale], SMALL_SIDES[scale] - 2 * MARGIN
        rows = {
            "small": (np.uint8, (side, side, 3)),
            "target": (np.uint8, (inner * scale, inner * scale, 3)),
            "interest": (np.float32, (inner // BLOCK, inner // BLOCK)),
            "hidden": (np.float32, (N_HIDDEN,)),
            "known": (np.float32, (N_KNOWN,)),
            "shares": (np.float32, (2,)),
            "kind": (np.uint8, ()),
        }
        folder = folder / f"x{scale}"
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {
            name: np.asarray(open_memmap(folder / f"{name}.npy", "w+" if count else "r", dtype, (count, *shape)))
            for name, (dtype, shape) in rows.items()
        }
        return cls(scale, folder, **arrays)

    def fill(self, row: int, scenes: Scenes, plan: StockPlan, rng: np.random.Generator) -> None:
        scale, kind = self.scale, rng.choice(len(KINDS), p=[plan.kinds.get(name, 0) for name in KINDS])
        scene = scenes.draw((SMALL_SIDES[scale] + 2 * MARGIN) * scale, plan, rng)
        history, shares = random_history(scene, scale, KINDS[kind], rng), random_shares(rng)
        border = 2 * MARGIN * scale
        self.small[row] = to_bytes(history.picture[MARGIN:-MARGIN, MARGIN:-MARGIN])
        self.target[row] = history.target(*shares)[border:-border, border:-border]
        self.interest[row] = interest(history.original[border:-border, border:-border], BLOCK * scale)
        self.hidden[row], self.known[row] = history.hidden_numbers(), known_numbers(history.jpeg)
        self.shares[row], self.kind[row] = shares, kind


Stocks = Mapping[int, Stock]  # by scale


def as_planes(pixels: Array) -> Floats:
    """(..., rows, cols, 3) RGB as the product's (..., 3, rows, cols) luma and chroma."""
    return np.moveaxis(pixels.astype(np.float32) @ _TO_PLANES, -1, -3)


def make_stocks(folder: Path, plan: StockPlan, scenes: Scenes, seed: int) -> None:
    """Each example has its own seed, so the stock does not depend on the number of cores."""
    stocks = [Stock.open(folder, scale, count) for scale, count in plan.examples.items()]
    n_workers = available_cores()

    def fill(worker: int) -> None:
        cv2.setNumThreads(0)
        with parallel.workers(1):
            for stock in stocks:
                for row in range(worker, len(stock), n_workers):
                    stock.fill(row, scenes, plan, np.random.default_rng([seed, stock.scale, row]))

    workers = [multiprocessing.get_context("fork").Process(target=fill, args=(n,)) for n in range(n_workers)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("making the examples failed")
