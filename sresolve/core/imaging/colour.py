"""Pixels of any range and number of channels as float32 planes on a 0..255 scale: luma first, then chroma."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sresolve.core import parallel
from sresolve.core.arrays import GREY_WEIGHTS, Array, Floats, full_scale, to_dtype
from sresolve.core.imaging.raster import Raster
from sresolve.errors import SresolveError

_STRIP_PIXELS = 1 << 16  # that fit in the cache
_RANGE_SAMPLES = 1 << 18  # enough for the percentiles below
_OUTLIERS = 0.02  # percent at each end, such as hot pixels, that do not set the range
_MOST_OVERSHOOT = 256  # ... unless they lie this many ranges away


def luma_weights(n_colours: int) -> Floats:
    """BT.601 for RGB, else the mean."""
    return np.array(GREY_WEIGHTS) if n_colours == 3 else np.full(n_colours, 1 / n_colours)


def luma_noise_gain(n_colours: int) -> float:
    """From independent noise in each channel to noise in luma."""
    return float(np.linalg.norm(luma_weights(n_colours)))


def analysis_matrix(n_colours: int) -> Floats:
    """From channels to planes: luma, then each channel but the weightiest less luma."""
    weights = luma_weights(n_colours)
    return np.vstack([weights, np.delete(np.eye(n_colours) - weights, weights.argmax(), axis=0)])


@dataclass(frozen=True)
class Colours:
    """The way from one frame's pixels to planes, and back."""

    n_colours: int
    has_alpha: bool
    dtype: np.dtype[np.generic]
    black: float
    unit: float  # pixel values to one level of a plane

    @classmethod
    def of(cls, frame: Raster) -> Colours:
        """8-bit pixels keep their scale. Any others are spread over it, so quality does not depend on their range."""
        black, white = (0.0, 255.0) if frame.pixels.dtype == np.uint8 or frame.is_in_levels else _value_range(frame)
        return cls(frame.n_colours, frame.has_alpha, frame.pixels.dtype, black, white / 255 - black / 255)

    def planes(self, pixels: Array) -> Floats:
        """(n_colours, rows, cols)."""
        planes = np.empty((self.n_colours, *pixels.shape[:2]), np.float32)
        analysis = analysis_matrix(self.n_colours).astype(np.float32)

        def fill(span: slice) -> None:
            values = pixels[span, :, : self.n_colours]
            if self.dtype != np.uint8:
                values = (values.astype(float) - self.black) / (self.unit or 1)
            if self.has_alpha:
                values = np.where(pixels[span, :, -1:] > 0, values, 0)
            flat = values.reshape(-1, self.n_colours).astype(np.float32)
            planes[:, span] = (analysis @ flat.T).reshape(self.n_colours, *values.shape[:2])

        parallel.run(fill, parallel.spans(len(pixels), _STRIP_PIXELS // pixels.shape[1]))
        return planes

    def coverage(self, pixels: Array) -> Floats:
        """Alpha from 0 to 1."""
        return (pixels[:, :, -1] / full_scale(self.dtype)).clip(0, 1).astype(np.float32)

    def visible_planes(self, pixels: Array) -> Floats:
        """As they look over black."""
        return self.planes(pixels) * self.coverage(pixels) if self.has_alpha else self.planes(pixels)

    def pixels(self, planes: Floats) -> Array:
        """(rows, cols, n_colours) in the frame's dtype."""
        values = planes.reshape(self.n_colours, -1).T
        if self.n_colours > 1:
            values = values @ np.linalg.inv(analysis_matrix(self.n_colours)).T.astype(np.float32)
        if self.dtype != np.uint8:
            values = values.astype(float) * self.unit + self.black
        return to_dtype(values, self.dtype).reshape(*planes.shape[1:], self.n_colours)


def _value_range(frame: Raster) -> tuple[float, float]:
    rows, cols = frame.size
    stride = 1 + rows * cols // _RANGE_SAMPLES
    extremes, samples = [], []
    for span in parallel.spans(rows, 16 * _STRIP_PIXELS // cols):
        strip = frame.pixels[span].reshape(-1, frame.pixels.shape[2])
        if strip.dtype.kind == "f" and not np.isfinite(strip).all():
            raise SresolveError("holds NaN or infinite values, which a picture cannot have; give --content data")
        values = strip[strip[:, -1] > 0, :-1] if frame.has_alpha else strip
        if values.size:
            extremes += [float(values.min()), float(values.max())]
            samples.append(values[::stride].astype(float).ravel())
    if not extremes:
        return 0.0, 255.0
    black, white = np.percentile(np.concatenate(samples), [_OUTLIERS, 100 - _OUTLIERS]).tolist()
    if (white - black) * _MOST_OVERSHOOT <= max(extremes) - min(extremes):
        return min(extremes), max(extremes)
    return black, white
