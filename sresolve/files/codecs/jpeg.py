"""JPEG. The further pictures of a camera's MPO file are previews or gain maps, so it is read as a still."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import IO

from PIL.JpegImagePlugin import JpegImageFile

from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.files.codecs.pillow import embedded, encoded, metadata_of, pixels_of
from sresolve.files.picture import COLOUR_CHANNELS, Frame, FrameHeader, Header, Picture

_DEFAULT_QUALITY = 95
_MAX_JFIF_DPI = 65_535


def read_header(data: bytes) -> Header:
    image = JpegImageFile(BytesIO(data))
    # Without a JFIF unit, Pillow's "dpi" may be a 72 that the file never states.
    metadata = metadata_of(image.info, image.info["dpi"] if image.info.get("jfif_unit") in (1, 2) else None)
    space = next(name for name, count in COLOUR_CHANNELS.items() if count == len(image.getbands()))

    def decode(_: range) -> Iterator[Frame]:
        pixels = pixels_of(image)
        image.close()
        yield Frame(pixels, False, _damage(image), space, metadata)

    return Header([FrameHeader((image.height, image.width), COLOUR_CHANNELS[space], metadata)], decode)


def _damage(image: JpegImageFile) -> JpegDamage | None:
    if not image.quantization:  # a lossless JPEG
        return None
    # Each component is (identifier, samples across, samples down, table); Pillow lists a table row by row.
    luma, chroma = image.layer[0], image.layer[min(1, len(image.layer) - 1)]
    steps = [tuple(max(step, 1) for step in image.quantization[component[3]]) for component in (luma, chroma)]
    return JpegDamage(steps[0], steps[1], (max(luma[2] // chroma[2], 1), max(luma[1] // chroma[1], 1)))


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frame = picture.frames[0]
    dpi = frame.metadata.dpi
    resolution = {"dpi": dpi} if dpi and max(dpi) <= _MAX_JFIF_DPI else {}
    file.write(
        encoded(
            frame,
            ".jpg",
            quality=quality or _DEFAULT_QUALITY,
            subsampling="4:4:4",
            **resolution,
            **embedded(frame.metadata),
        )
    )
