"""A fixed stock of examples on disk, made once on all cores, so that every network and every resumed run shares it."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.format import open_memmap

from sresolve.core import parallel
from sresolve.core.arrays import Array
from sresolve.core.imaging.colour import analysis_matrix
from sresolve.core.imaging.jpeg import BLOCK
from sresolve.core.network.conditions import N_HIDDEN, N_KNOWN, SCALES, known_numbers
from sresolve.core.network.spectra import BORDER, CELL, N_BANDS, log_spectra
from sresolve.machine import available_cores
from tools.training.histories import KINDS, random_history, random_shares
from tools.training.history import to_bytes
from tools.training.plan import PartPlan
from tools.training.scenes import Scenes, interest

SMALL_SIDES = {2: 144, 3: 112, 4: 80}  # input pixels, by scale; a drawing is no larger than the scenes that these need
MARGIN = BLOCK  # input pixels cut from a reduction, whose border is unlike a picture, and again from its target
TO_PLANES = analysis_matrix(3).T.astype(np.float32)


@dataclass(frozen=True)
class Stock:
    """The examples of one scale, a row each. JPEG blocks begin at the corner."""

    scale: int
    small: Array  # uint8 RGB
    target: Array  # uint8 RGB, without the margin
    interest: Array  # of the target's blocks
    spectra: Array  # of the estimator's cells
    hidden: Array
    known: Array
    shares: Array  # sharpen and denoise
    kind: Array
    part: Array  # its number in the plan

    @classmethod
    def open(cls, folder: Path, scale: int, count: int | None = None) -> Stock:
        """With a `count`, a new and empty one."""
        side, inner = SMALL_SIDES[scale], SMALL_SIDES[scale] - 2 * MARGIN
        n_cells = (side - BORDER) // CELL
        rows = {
            "small": (np.uint8, (side, side, 3)),
            "target": (np.uint8, (inner * scale, inner * scale, 3)),
            "interest": (np.float32, (inner // BLOCK, inner // BLOCK)),
            "spectra": (np.float16, (n_cells, n_cells, N_BANDS)),
            "hidden": (np.float32, (N_HIDDEN,)),
            "known": (np.float32, (N_KNOWN,)),
            "shares": (np.float32, (2,)),
            "kind": (np.uint8, ()),
            "part": (np.uint8, ()),
        }
        folder = folder / f"x{scale}"
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {
            name: np.asarray(open_memmap(folder / f"{name}.npy", "w+" if count else "r+", dtype, (count, *shape)))
            for name, (dtype, shape) in rows.items()
        }
        return cls(scale, **arrays)

    def fill(self, row: int, scenes: Scenes, plan: PartPlan, rng: np.random.Generator) -> None:
        scale, kind = self.scale, rng.choice(len(KINDS), p=[plan.kinds.get(name, 0) for name in KINDS])
        scene = scenes.draw((SMALL_SIDES[scale] + 2 * MARGIN) * scale, plan, rng)
        history, shares = random_history(scene, scale, KINDS[kind], rng), random_shares(rng)
        border = 2 * MARGIN * scale
        self.small[row] = to_bytes(history.picture[MARGIN:-MARGIN, MARGIN:-MARGIN])
        self.target[row] = history.target(*shares)[border:-border, border:-border]
        self.interest[row] = interest(history.original[border:-border, border:-border], BLOCK * scale)
        self.spectra[row] = log_spectra(np.moveaxis(self.small[row] @ TO_PLANES, -1, 0))
        self.hidden[row], self.known[row] = history.hidden_numbers(), known_numbers(history.jpeg)
        self.shares[row], self.kind[row] = shares, kind


def make_stocks(folder: Path, parts: Mapping[str, PartPlan], scenes_of: Callable[[str], Scenes]) -> None:
    """Each example has its own seed, so the stock does not depend on the number of cores."""
    stocks, sources = [], [(scenes_of(name), plan) for name, plan in parts.items()]
    for scale in SCALES:
        counts = [plan.examples.get(scale, 0) for plan in parts.values()]
        stocks.append(Stock.open(folder, scale, sum(counts)))
        stocks[-1].part[:] = np.repeat(range(len(counts)), counts)
    n_workers = available_cores()

    def fill(worker: int) -> None:
        cv2.setNumThreads(0)
        with parallel.workers(1):
            for stock in stocks:
                for row in range(worker, len(stock.part), n_workers):
                    stock.fill(row, *sources[stock.part[row]], np.random.default_rng([stock.scale, row]))

    workers = [multiprocessing.get_context("fork").Process(target=fill, args=(n,)) for n in range(n_workers)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("making the examples failed")
