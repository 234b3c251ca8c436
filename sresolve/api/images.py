"""An array or a Pillow image in, the same kind out."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from PIL.Image import Image

from sresolve.api.options import Content, FileName, Method, Preset, Progress, Wrap, build_settings, with_saved_model
from sresolve.core.arrays import Array, fits_alpha
from sresolve.core.imaging.raster import Raster
from sresolve.errors import SettingsError
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import output_size
lazy from sresolve.api.models import Model
lazy from sresolve.api.pillow_images import through_frame


def upscale(
    image: ArrayLike | Image,
    scale: float | None = None,
    method: Method | None = None,
    preset: Preset | None = None,
    *,
    width: int | None = None,
    height: int | None = None,
    channel_axis: int | None = None,
    alpha: bool | None = None,
    nodata: float | None = None,
    wrap: Wrap | None = None,
    content: Content | None = None,
    sharpen: float | None = None,
    denoise: float | None = None,
    kernel: FileName | ArrayLike | None = None,
    blur: float | None = None,
    noise: float | None = None,
    jpeg_quality: int | None = None,
    model: Model | FileName | None = None,
    pretrained: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    mixtures: int | None = None,
    patch_size: int | None = None,
    latent: int | None = None,
    neighbors: int | None = None,
    progress: Progress | None = None,
) -> Any:
    """The image enlarged: an array of the same dtype and layout, or a Pillow image. By default it is doubled.

    An array has two axes, or three with the channels along `channel_axis` (the last by default). The last of two or
    four channels is straight alpha if its values fit, unless `alpha` says otherwise. `progress` is called with the
    share that is done. The other keywords are the options of `sresolve upscale`, and None leaves one at its default.
    """
    saved, options = with_saved_model(dict(locals()))
    settings = build_settings(options)

    def enlarge(frame: Raster) -> Array:
        size = output_size(frame.size, options["scale"], width, height)
        return enlarge_frames([frame], [size], settings, model=saved, progress=progress).frames[0]

    if hasattr(image, "getbands"):  # a test of its class would make every caller wait for Pillow's import
        return through_frame(image, enlarge, nodata)
    pixels = np.asarray(image)
    axis = _channel_axis(pixels, channel_axis, is_stated=content is not None)
    channels = pixels[..., None] if axis is None else np.moveaxis(pixels, axis, 2)
    channels = channels * np.uint8(255) if pixels.dtype == bool else channels
    has_alpha = channels.shape[2] in (2, 4) and alpha is not False and (alpha or fits_alpha(channels[..., -1]))
    is_data = nodata is not None or channels.shape[2] > 4
    result = enlarge(Raster(channels, has_alpha, kind="data" if is_data else None, nodata=nodata))
    result = result[..., 0] if axis is None else np.moveaxis(result, 2, axis)
    return result > 127 if pixels.dtype == bool else result


def _channel_axis(pixels: Array, given: int | None, is_stated: bool) -> int | None:
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "biuf":
        raise SettingsError(
            f"the array is {pixels.dtype} of shape {pixels.shape}; give real numbers as (rows, cols[, channels])"
        )
    if given is not None:
        if pixels.ndim == 2 or given not in range(-3, 3):
            raise SettingsError(f"channel_axis is {given}, but the shape {pixels.shape} has no channels there")
        return given
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2] and not is_stated:
        raise SettingsError(f"the array's shape {pixels.shape} seems to have its channels first; give channel_axis")
    return None if pixels.ndim == 2 else 2
