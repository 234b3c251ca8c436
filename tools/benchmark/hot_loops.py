"""The section that holds the inner loops against the machine's peak."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from sresolve.core.converters.mixture import Mixture
from sresolve.core.network.layers import STEP, spectra_of, sweeps
from sresolve.core.parallel import run, workers
from sresolve.machine import available_cores
from tools.benchmark.bench import Bench
from tools.benchmark.timing import Entry, Lap, Race, race, time_call

MULTIPLICATIONS = 5e9  # on each core, in one lap


def peak(bench: Bench) -> Iterator[Race]:
    """The hot loops beside the machine's float32 matrix-product peak. The headline has the time of each stage."""
    rng = np.random.default_rng(0)
    side, width, depth, rows, cols, n_mixtures, n_dims, n_points = 1024, 32, 12, 240, 507, 32, 14, 64 * 192
    matrix, points = rng.random((side, side), np.float32), rng.standard_normal((n_dims, n_points), np.float32)
    layer = spectra_of(rng.random((width, width, 3, 3)) / (4.5 * width))
    n_bands = (rows + depth - 1) * depth / STEP

    def network() -> np.ndarray:
        floors = np.zeros((depth - 1, width), np.float32)
        return [part[0, 0] for _, part in sweeps(lambda _, out: out.fill(1), (rows, cols), [layer] * depth, floors)][-1]

    covariances = np.eye(n_dims) * rng.uniform(0.5, 2, (n_mixtures, 1, n_dims))
    gate = Mixture(np.full(n_mixtures, 1 / n_mixtures), np.zeros((n_mixtures, n_dims)), covariances)
    entries = [
        _rate(f"{side}x{side} product", lambda: matrix @ matrix, side**3),
        _rate(f"{depth} 3x3 layers of {width}", network, layer.size * n_bands * cols),
        _rate(f"posteriors of {n_mixtures}", lambda: gate.shares(points), gate.coefficients.size * n_points),
    ]
    yield race("Hot loops on all cores, counting only their matrix products", entries, bench.repeats)


def _rate(name: str, kernel: Callable[[], np.ndarray], multiplications: float) -> Entry:
    n_calls = math.ceil(MULTIPLICATIONS / multiplications) * available_cores()

    def on_all_cores() -> None:
        with workers():
            run(lambda _: kernel().shape, range(n_calls))

    def lap() -> Lap:
        timed = time_call(on_all_cores)
        return Lap(timed.seconds, timed.peak_mb, {"GFLOP/s": 2e-9 * multiplications * n_calls / timed.seconds})

    return Entry(name, lap, kernel)
