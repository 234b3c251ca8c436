"""JPEG. The further pictures of a camera's MPO file are previews or gain maps, so it is read as a still."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import IO

import simplejpeg  # type: ignore[import-untyped]
from PIL.JpegImagePlugin import JpegImageFile

from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.files.codecs.pillow import embedded, encoded, metadata_of, pixels_of
from sresolve.files.metadata import believable
from sresolve.files.picture import COLOUR_CHANNELS, Frame, FrameHeader, Header, Metadata, Picture, Space

_DEFAULT_QUALITY = 95
_MAX_JFIF_DPI = 65_535
_JFIF_DENSITY = slice(14, 18)  # bytes of the file
_PHOTOSHOP = b"Photoshop 3.0\0"
_IPTC_RESOURCE = 0x0404
# Of libjpeg's warnings (jerror.h), those that mean lost pixels. Stray bytes lose none, unless many precede a restart.
_LOST_DATA = re.compile(
    r"premature end of data|bad (Huffman|arithmetic) code|instead of RST|\d\d extraneous.* 0xd[0-7]"
)


def read_header(data: bytes) -> Header:
    image = JpegImageFile(BytesIO(data))
    # Without a JFIF unit, Pillow's "dpi" may be a 72 that the file never states.
    metadata = metadata_of(image.info, image.info["dpi"] if image.info.get("jfif_unit") in (1, 2) else None)
    if image.info.get("jfif_unit") == 0 and not metadata.density:  # then it gives only the shape of a pixel
        across, down = image.info["jfif_density"]
        metadata = replace(metadata, density=believable(across, down) if across != down else None, per_inch=False)
    iptc = image.info.get("photoshop", {}).get(_IPTC_RESOURCE)
    comments = tuple(body for marker, body in image.applist if marker == "COM")
    metadata = replace(metadata, iptc=iptc, comments=comments)
    space = next(name for name, count in COLOUR_CHANNELS.items() if count == len(image.getbands()))

    def decode(_: range) -> Iterator[Frame]:
        _check_complete(data, space)
        pixels = pixels_of(image)
        image.close()
        yield Frame(pixels, False, _damage(image), space, metadata)

    return Header([FrameHeader((image.height, image.width), COLOUR_CHANNELS[space], metadata)], decode)


def _check_complete(data: bytes, space: Space) -> None:
    """libjpeg only warns of a gap or an early end, and fills in grey. Pillow hides that; simplejpeg raises it."""
    try:
        simplejpeg.decode_jpeg(data, "CMYK" if space == "cmyk" else "GRAY", min_width=1, min_height=1, strict=True)
    except ValueError as error:
        if _LOST_DATA.search(str(error)):
            raise


def _damage(image: JpegImageFile) -> JpegDamage | None:
    if not image.quantization:  # a lossless JPEG
        return None
    # Each component is (identifier, samples across, samples down, table); Pillow lists a table row by row.
    luma, chroma = image.layer[0], image.layer[min(1, len(image.layer) - 1)]
    steps = [tuple(max(step, 1) for step in image.quantization[component[3]]) for component in (luma, chroma)]
    return JpegDamage(steps[0], steps[1], (max(luma[2] // chroma[2], 1), max(luma[1] // chroma[1], 1)))


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frame = picture.frames[0]
    metadata, options = frame.metadata, {"quality": quality or _DEFAULT_QUALITY, "subsampling": "4:4:4"}
    if metadata.dpi and max(metadata.dpi) <= _MAX_JFIF_DPI:
        options["dpi"] = metadata.dpi
    data = encoded(frame, ".jpg", extra=_segments(metadata), **options, **embedded(metadata))
    if metadata.density and not metadata.per_inch and data[6:11] == b"JFIF\0":  # Pillow writes a density only in dpi
        shrink = max(max(metadata.density) / _MAX_JFIF_DPI, 1)
        shape = struct.pack(">2H", *(max(round(value / shrink), 1) for value in metadata.density))
        data = data[: _JFIF_DENSITY.start] + shape + data[_JFIF_DENSITY.stop :]
    file.write(data)


def _segments(metadata: Metadata) -> bytes:
    """The comments, and IPTC as Photoshop's one resource."""
    segments = [(b"\xff\xfe", comment) for comment in metadata.comments]
    if iptc := metadata.iptc:
        resource = b"8BIM" + struct.pack(">HHI", _IPTC_RESOURCE, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)
        segments.insert(0, (b"\xff\xed", _PHOTOSHOP + resource))
    return b"".join(marker + struct.pack(">H", len(body) + 2) + body for marker, body in segments)
