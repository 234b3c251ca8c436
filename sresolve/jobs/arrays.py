"""The Python interface: an array in, an array out."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sresolve.core.arrays import Array, fits_alpha
from sresolve.core.imaging.raster import Raster
from sresolve.errors import SettingsError
from sresolve.files.models.archive import read_model
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.jobs.saved_model import under_model
from sresolve.settings import Settings, output_size


def upscale(
    array: ArrayLike,
    scale: float | None = None,
    method: str | None = None,
    preset: str | None = None,
    *,
    width: int | None = None,
    height: int | None = None,
    alpha: bool | None = None,
    nodata: float | None = None,
    model: str | PathLike[str] | None = None,
    **options: Any,
) -> Array:
    """The picture enlarged, with the same dtype and layout. By default: twice, by gmm-pls, at the balanced preset.

    `array` is (rows, cols) or (rows, cols, channels). The last of two or four channels is straight alpha if its
    values fit, unless `alpha` says otherwise. Samples equal to `nodata`, and NaN, are holes. `model` is a file from
    `sresolve train`. The other options are those of the command: `content`, `wrap`,
    `pretrained`, `seed`, `threads`, `mixtures`, `patch_size`, `latent`, `neighbors`, `sharpen`, `denoise`,
    `blur`, `noise`, `jpeg_quality` and `kernel`, which is a name or a 2-D point-spread function.
    """
    pixels = np.asarray(array)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "biuf":
        raise SettingsError(
            f"the array is {pixels.dtype} of shape {pixels.shape}; give real numbers as (rows, cols[, channels])"
        )
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2] and "content" not in options:
        raise SettingsError(
            f"the array's shape {pixels.shape} has its channels first; move them last, or give content="
        )
    options |= {"method": method, "preset": preset, "scale": scale, "width": width, "height": height}
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(given.get("kernel", ""), str):
        spread = np.asarray(given["kernel"], float)
        if spread.ndim != 2:
            raise SettingsError(f"the kernel has shape {spread.shape}; give a name or a 2-D array")
        given["kernel"] = tuple(map(tuple, spread.tolist()))
    saved = None if model is None else read_model(Path(model))
    if saved:
        given = under_model(saved, given)
    wanted_size = {name: given.pop(name, None) for name in ("scale", "width", "height")}
    numbers = pixels * np.uint8(255) if pixels.dtype == bool else pixels
    channels = numbers.reshape(*pixels.shape[:2], -1)
    has_alpha = channels.shape[2] in (2, 4) and alpha is not False and (alpha or fits_alpha(channels[..., -1]))
    frame = Raster(
        channels, has_alpha, kind="data" if nodata is not None or channels.shape[2] > 4 else None, nodata=nodata
    )
    size = output_size(frame.size, **wanted_size)
    result = enlarge_frames([frame], [size], Settings(**given), model=saved).frames[0].reshape(*size, *pixels.shape[2:])
    return result > 127 if pixels.dtype == bool else result
