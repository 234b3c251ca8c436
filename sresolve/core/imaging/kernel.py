"""How a picture's pixels sample the scene, in a form that holds at any scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sresolve.core.arrays import Floats
from sresolve.core.imaging import resample
from sresolve.core.imaging.resample import BOX, CUBIC, LANCZOS, Filter
from sresolve.settings import KERNELS, PointSpread

_SPREAD_TOLERANCE = 0.01  # separable terms weaker than this share of the strongest are dropped


@dataclass(frozen=True)
class Kernel:
    """A blend of the named kernels, or a measured point spread, and a Gaussian blur on top."""

    blend: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)  # shares of KERNELS
    blur: float = 0.0  # sigma in input pixels
    spread: PointSpread | None = None
    spread_density: float = 1.0  # samples of `spread` to an input pixel

    @classmethod
    def named(cls, name: str, blur: float = 0.0) -> Kernel:
        return cls(tuple(float(name == other) for other in KERNELS), blur)

    def reduce(self, planes: Floats, scale: int) -> Floats:
        """(..., rows, cols), both multiples of `scale`, as this kernel samples them."""
        size = planes.shape[-2] // scale, planes.shape[-1] // scale
        first, *others = (
            resample.apply(planes, *resample.axes(term, planes.shape, size)) for term in _filters(self, scale)
        )
        return sum(others, first)

    def sampling_filter(self, scale: int) -> Filter:
        """The blend alone, with no blur, for reducing by exactly `scale`."""
        ((down, _),) = _filters(Kernel(self.blend), scale)
        return down

    def taps(self, scale: int) -> Floats:
        """The square of weights on the output grid that make one input pixel."""
        _, terms = _taps(self, scale)
        weights: Floats = terms[:, 0].T @ terms[:, 1]
        return weights

    def response(self, scale: int, frequencies: Floats) -> Floats:
        """(2, n) complex gains down and across, at frequencies in cycles per input pixel."""
        offsets, terms = _taps(self, scale)
        profiles = np.einsum("tan,ta->an", terms, terms.sum(axis=2)[:, ::-1])
        gains: Floats = profiles @ np.exp(2j * np.pi * np.outer(offsets / scale, frequencies))
        return gains


@lru_cache(maxsize=32)
def _taps(kernel: Kernel, scale: int) -> tuple[Floats, Floats]:
    """Offsets in output pixels from an input pixel's centre, and (n_terms, 2, n_offsets) weights down and across."""
    sigma = kernel.blur * scale
    blur_radius = int(4 * sigma + 0.5)
    if kernel.spread is None:
        reach = 3.0 * scale
    else:
        reach = (max(np.shape(kernel.spread)) / 2) * scale / kernel.spread_density + 2 * scale
    radius = int(reach) + blur_radius
    offsets = np.arange(-radius, radius + 2 - scale % 2) - (1 - scale % 2) / 2
    terms = _blended(kernel, offsets, scale) if kernel.spread is None else _measured(kernel, offsets, scale)
    if blur_radius:
        gaussian = np.exp(-0.5 * (np.arange(-blur_radius, blur_radius + 1) / sigma) ** 2)
        terms = np.apply_along_axis(np.convolve, 2, terms, gaussian, "same")
    terms = terms / np.sqrt(terms.sum(axis=2).prod(axis=1).sum())
    used = np.abs(offsets) <= np.abs(offsets[np.abs(terms).max(axis=(0, 1)) > 1e-7]).max()
    return offsets[used], terms[..., used]


def _blended(kernel: Kernel, offsets: Floats, scale: int) -> Floats:
    shapes = np.array([CUBIC(offsets / scale), BOX(offsets / scale), LANCZOS(offsets / scale), CUBIC(offsets)])
    taps = np.array(kernel.blend) @ (shapes / shapes.sum(axis=1, keepdims=True))
    return np.array([[taps, taps]])


def _measured(kernel: Kernel, offsets: Floats, scale: int) -> Floats:
    """The spread's separable terms, interpolated onto the output grid. Its centre is the middle of the array."""
    left, strengths, right = np.linalg.svd(np.array(kernel.spread), full_matrices=False)
    kept = strengths > _SPREAD_TOLERANCE * strengths[0]
    pitch = kernel.spread_density / scale
    profiles = []
    for samples in ((left * strengths).T[kept], right[kept]):
        positions = np.arange(samples.shape[1]) - (samples.shape[1] - 1) / 2
        # A point spreads forwards, so a pixel gathers backwards.
        profiles.append(samples @ resample.antialiased(CUBIC, pitch)(positions[:, None] + offsets * pitch))
    return np.stack(profiles, axis=1)


@lru_cache(maxsize=32)
def _filters(kernel: Kernel, scale: int) -> list[tuple[Filter, Filter]]:
    offsets, terms = _taps(kernel, scale)
    return [(Filter.sampled(offsets, down, False), Filter.sampled(offsets, across, False)) for down, across in terms]
