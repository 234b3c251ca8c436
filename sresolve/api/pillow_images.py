"""A Pillow image as a frame, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from sresolve.core.arrays import Array
from sresolve.files.codecs.jpeg import damage_of
from sresolve.files.codecs.pillow import metadata_of
from sresolve.files.content import with_kind
from sresolve.files.formats import FORMATS
from sresolve.files.picture import Frame, plain_space

_NEED_MORE_COLOURS = ("1", "P", "PA")


def through_frame(image: Any, enlarge: Callable[[Frame], Array], nodata: float | None) -> Image.Image:
    """The result has the image's mode, if that can hold it, and its `info`."""
    mode = _working_mode(image)
    pixels = np.atleast_3d(np.asarray(image if mode == image.mode else image.convert(mode)))
    has_alpha, space = (False, "cmyk") if mode == "CMYK" else plain_space(pixels.shape[2])
    jpeg = damage_of(image) if isinstance(image, JpegImageFile) else None
    frame = Frame(pixels, has_alpha, jpeg, space, metadata_of(image.info))  # type: ignore[arg-type]
    enlarged = enlarge(with_kind(frame, FORMATS["png"], nodata))
    result = Image.frombytes(mode, enlarged.shape[1::-1], enlarged.tobytes())
    if image.mode not in (*_NEED_MORE_COLOURS, mode) and "transparency" not in image.info:
        result = result.convert(image.mode)
    result.info = {key: value for key, value in image.info.items() if key != "transparency"}
    if dpi := image.info.get("dpi"):
        result.info["dpi"] = dpi[0] * result.width / image.width, dpi[1] * result.height / image.height
    return result


def _working_mode(image: Image.Image) -> str:
    """One whose samples are grey, RGB or inks, with straight alpha."""
    if image.mode in ("F", "CMYK") or image.mode.startswith("I"):
        return image.mode
    return ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
