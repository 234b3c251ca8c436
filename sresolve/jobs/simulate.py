"""The degradation that options state, simulated on a whole picture."""

from __future__ import annotations

import numpy as np

from sresolve.core.arrays import Floats, to_dtype
from sresolve.core.imaging import resample
from sresolve.core.imaging.colour import Colours, luma_weights
from sresolve.core.imaging.jpeg import JpegDamage, compress
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import BOX, TRIANGLE
from sresolve.core.presets import stated_kernel
from sresolve.settings import Settings


def degrade(raster: Raster, scale: int, settings: Settings) -> Raster:
    """A reference whose sides are multiples of `scale`, reduced as the options say; else by the benchmarks' bicubic."""
    kernel = stated_kernel(settings, scale) or Kernel()
    dtype, (rows, cols) = raster.pixels.dtype, raster.size
    if kernel == Kernel():
        pixels = resample.bicubic(raster.pixels, (rows // scale, cols // scale))
    else:
        channels = [kernel.reduce(channel.astype(np.float32), scale) for channel in np.moveaxis(raster.pixels, 2, 0)]
        pixels = to_dtype(np.dstack(channels), dtype)
    colours = Colours.of(raster)
    colour = pixels[:, :, : colours.n_colours]
    if settings.noise:
        noise = np.random.default_rng(settings.seed).normal(0, settings.noise * colours.unit, colour.shape)
        colour[...] = to_dtype(colour + noise, dtype)
    jpeg = JpegDamage.of_quality(settings.jpeg_quality) if settings.jpeg_quality else None
    if jpeg:
        luma, *chroma = colours.planes(pixels)
        # JPEG scales each colour difference to the range of luma.
        weights = luma_weights(colours.n_colours)
        gains = 2 * (1 - np.delete(weights, weights.argmax()))
        chroma = [
            _compress_chroma(plane / float(gain), jpeg) * float(gain) for plane, gain in zip(chroma, gains, strict=True)
        ]
        colour[...] = colours.pixels(np.stack([compress(luma, jpeg.luma), *chroma]))
    return Raster(pixels, raster.has_alpha, jpeg)


def _compress_chroma(plane: Floats, jpeg: JpegDamage) -> Floats:
    even = np.pad(plane, [(0, side % 2) for side in plane.shape], "edge")
    halved = resample.resize(even, (even.shape[0] // 2, even.shape[1] // 2), BOX)
    restored = resample.resize(compress(halved + 128, jpeg.chroma) - 128, (even.shape[0], even.shape[1]), TRIANGLE)
    return restored[: plane.shape[0], : plane.shape[1]]
