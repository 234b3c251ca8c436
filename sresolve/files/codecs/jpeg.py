"""JPEG. The further pictures of a camera's MPO file are previews or gain maps, so it is read as a still."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import IO

import imagecodecs
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from sresolve.core.arrays import Array
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.files.codecs import oiio
from sresolve.files.codecs.pillow import embedded, encoded, metadata_of, pixels_of
from sresolve.files.depth import widened
from sresolve.files.metadata import believable
from sresolve.files.picture import COLOUR_CHANNELS, Frame, FrameHeader, Header, Metadata, Picture, Space

_DEFAULT_QUALITY = 95
_MAX_JFIF_DPI = 65_535
_JFIF_DENSITY = slice(14, 18)  # bytes of the file
_PHOTOSHOP = b"Photoshop 3.0\0"
_IPTC_RESOURCE = 0x0404
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_FRAME_MARKERS = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}
# Of libjpeg's warnings (jerror.h), those that mean lost pixels. Stray bytes lose none, unless many precede a restart.
_LOST_DATA = re.compile(
    r"[Pp]remature end of \w+ \w+|bad (Huffman|arithmetic) code|instead of RST|\d\d extraneous.* 0xd[0-7]"
)


def read_header(data: bytes) -> Header:
    start = _frame_header(data)
    is_arithmetic, bits = data[start + 1] > 0xC8, data[start + 4]
    # Pillow parses the header of any JPEG that claims 8 bits, but decodes only Huffman codes of that depth.
    image = JpegImageFile(BytesIO(data if bits == 8 else data[: start + 4] + b"\x08" + data[start + 5 :]))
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
        _check_complete(data)
        pixels = _unusual_pixels(data, bits, space) if is_arithmetic or bits != 8 else pixels_of(image)
        image.close()
        yield Frame(pixels, False, damage_of(image) if bits == 8 else None, space, metadata)

    return Header(
        [FrameHeader((image.height, image.width), COLOUR_CHANNELS[space] * (1 + (bits > 8)), metadata)], decode
    )


def _frame_header(data: bytes) -> int:
    """Where it begins. Segments are stepped over, since a thumbnail in one has a frame header too."""
    start = 2
    while marker := _SEGMENT.search(data, start):
        if marker[1][0] in _FRAME_MARKERS:
            return marker.start()
        start = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    raise ValueError("it ends early")


def _check_complete(data: bytes) -> None:
    """libjpeg only warns of a gap or an early end, and fills in grey. Of its wrappers, OpenImageIO passes that on."""
    with suppress(ValueError), oiio.opened(data) as reader:  # the decoder proper reports what cannot be opened
        reader.read_scanline(reader.spec().height - 1, 0, "uint8")
        if lost := _LOST_DATA.search(reader.geterror()):
            raise EOFError(lost[0])


def _unusual_pixels(data: bytes, bits: int, space: Space) -> Array:
    if b"\xff\xd9" not in data[_frame_header(data) :]:
        raise ValueError("it ends early")
    pixels = widened(np.atleast_3d(imagecodecs.jpeg8_decode(data)), bits)
    return ~pixels if space == "cmyk" else pixels  # Adobe stores the inks inverted


def damage_of(image: JpegImageFile) -> JpegDamage | None:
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
