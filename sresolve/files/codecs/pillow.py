"""What the formats that go through Pillow have in common."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image, ImageFile
lazy import imageio.v3 as iio

from sresolve.core.arrays import Array
from sresolve.files.metadata import believable, completed
from sresolve.files.picture import Frame, FrameHeader, Header, Metadata, plain_space

# Pillow's own limit is below a 12-megapixel photograph at 4x. --max-pixels takes its place.
Image.MAX_IMAGE_PIXELS = None

_BAND_ROWS = 256


def metadata_of(info: dict[Any, Any], dpi: tuple[float, float] | None = None) -> Metadata:
    return completed(
        Metadata(
            icc=info.get("icc_profile"), exif=info.get("exif"), xmp=info.get("xmp"), density=dpi and believable(*dpi)
        )
    )


def pixels_of(image: Image.Image) -> Array:
    """(rows, cols, channels), with a palette resolved and transparency as alpha."""
    mode = image.mode if image.mode in ("L", "RGB", "CMYK") else "L" if image.mode == "1" else "RGB"
    if image.has_transparency_data:
        mode = "RGBA"
    pixels = np.empty((image.height, image.width, Image.getmodebands(mode)), np.uint8)
    # In bands, because converting a whole image to an array takes two more copies of it.
    for top in range(0, image.height, _BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))
        pixels[top : top + _BAND_ROWS] = np.atleast_3d(np.asarray(band.convert(mode)))
    return pixels


def header_of(plugin: type[ImageFile.ImageFile], data: bytes, icc: bytes | None = None) -> Header:
    """For a file of grey or RGB frames of one size. Naming the plugin keeps Pillow from trying others."""
    image = plugin(BytesIO(data))
    metadata = metadata_of({"icc_profile": icc, **image.info}, image.info.get("dpi"))
    entry = FrameHeader((image.height, image.width), 4, metadata)

    def decode(indices: range) -> Iterator[Frame]:
        for index in indices:
            image.seek(index)
            pixels = pixels_of(image)
            has_alpha, space = plain_space(pixels.shape[2])
            yield Frame(pixels, has_alpha, None, space, metadata, image.info.get("duration", 0))

    return Header([entry] * getattr(image, "n_frames", 1), decode, image.info.get("loop"))


def encoded(frame: Frame, extension: str, **options: Any) -> bytes:
    """The file's bytes. Given a real file, Pillow would not notice that a full disk took only part of a write."""
    pixels = frame.pixels[..., 0] if frame.pixels.shape[2] == 1 else frame.pixels
    mode = "CMYK" if frame.space == "cmyk" else None
    return bytes(
        iio.imwrite("<bytes>", pixels, plugin="pillow", extension=extension, mode=mode, is_batch=False, **options)
    )


def embedded(metadata: Metadata) -> dict[str, bytes]:
    """The options of `encoded` that embed the metadata."""
    blocks = {"icc_profile": metadata.icc, "exif": metadata.exif, "xmp": metadata.xmp}
    return {name: block for name, block in blocks.items() if block}
