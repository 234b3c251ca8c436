"""JPEG XL stills, lossless unless a quality is given. ISO/IEC 18181-2 describes the container."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import IO

import imagecodecs
import numpy as np

from sresolve.errors import SresolveError
from sresolve.files import exif
from sresolve.files.codecs import oiio
from sresolve.files.codecs.boxes import box, split
from sresolve.files.colour import cicp_chunks
from sresolve.files.metadata import completed
from sresolve.files.picture import Frame, Header, Metadata, Picture, plain_space

_BARE = b"\xff\x0a"  # begins a codestream that has no container
_CONTAINER = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
_LINEAR = 8  # a transfer code
_EFFORT = 3  # of 9; the default, 7, takes several times as long as the enlargement
_REMEDY = "convert it with 'djxl IN.jxl OUT.png'"


def read_header(data: bytes) -> Header:
    with oiio.opened(data) as reader:
        spec = oiio.library.ImageSpec(reader.spec())
    codes = spec.getattribute("CICP")
    if codes and codes[1] == _LINEAR and spec.format == "uint8":
        # libjxl falls back on this for a lossy file with a profile that its codes cannot state.
        raise SresolveError(f"decodes here to 8 bits of linear light, which lose the shadows; {_REMEDY}")
    metadata = Metadata(colour_chunks=cicp_chunks(*codes[:2])) if codes else Metadata(icc=oiio.profile_in(spec))
    boxes = {} if data.startswith(_BARE) else dict(map(_unpacked, split(data)))
    if block := boxes.get(b"Exif"):
        metadata = replace(metadata, exif=block[4 + int.from_bytes(block[:4]) :])
    # libjxl turns the pixels as the codestream says; EXIF only repeats that.
    metadata = replace(completed(replace(metadata, xmp=boxes.get(b"xml "))), orientation=1)
    has_alpha, space = plain_space(spec.nchannels)

    def decode(_: range) -> Iterator[Frame]:
        # OpenImageIO would give one frame of an animation without a word.
        pixels = imagecodecs.jpegxl_decode(data)
        if pixels.size != spec.height * spec.width * spec.nchannels:
            raise SresolveError(f"has several frames or extra channels, and only plain stills are read; {_REMEDY}")
        yield Frame(np.atleast_3d(pixels), has_alpha, None, space, metadata)

    return replace(oiio.still(data, spec, metadata), decode=decode)


def _unpacked(found: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
    kind, content = found
    return (content[:4], bytes(imagecodecs.brotli_decode(content[4:]))) if kind == b"brob" else found


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    pixels, metadata, coded = picture.frames[0].pixels, picture.frames[0].metadata, BytesIO()
    attributes = {"ICCProfile": metadata.icc, "compression": f"jpegxl:{quality or 100}", "jpegxl:effort": _EFFORT}
    oiio.write_samples(coded, pixels, oiio.spec_for(pixels, attributes), ".jxl")
    data = coded.getvalue()
    if data.startswith(_BARE) and (metadata.exif or metadata.xmp):
        data = _CONTAINER + box(b"jxlc", data)
    file.write(data)
    if metadata.exif:
        file.write(box(b"Exif", bytes(4) + metadata.exif.removeprefix(exif.PREFIX)))
    if metadata.xmp:
        file.write(box(b"xml ", metadata.xmp))
