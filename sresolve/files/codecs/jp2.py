"""JPEG 2000, written without loss. EXIF and XMP lie in boxes that a UUID names."""

from __future__ import annotations

from typing import IO

import imagecodecs

from sresolve.files import exif
from sresolve.files.codecs import oiio
from sresolve.files.codecs.boxes import box, split
from sresolve.files.depth import packed
from sresolve.files.metadata import completed
from sresolve.files.picture import Header, Metadata, Picture

_BARE = b"\xff\x4f"  # begins a codestream that has no container
_EXIF, _XMP = b"JpgTiffExif->JP2", bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_GEOTIFF = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_BY_PROFILE = b"\x02\0\0"  # the method of a colour box
_NOT_PLACED = "its georeferencing is not carried; convert it to GeoTIFF first, with gdal_translate"


def read_header(data: bytes) -> Header:
    boxes = [] if data.startswith(_BARE) else list(split(data))
    named = {content[:16]: content[16:] for kind, content in boxes if kind == b"uuid"}
    is_placed = _GEOTIFF in named or any(kind == b"asoc" and b"gml." in content for kind, content in boxes)
    with oiio.opened(data) as reader:
        spec = oiio.library.ImageSpec(reader.spec())
    metadata = Metadata(oiio.profile_in(spec), (), named.get(_EXIF), named.get(_XMP), notes=(_NOT_PLACED,) * is_placed)
    return oiio.still(data, spec, completed(metadata))


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    pixels, metadata = picture.frames[0].pixels, picture.frames[0].metadata
    # Not by OpenImageIO, which writes a broken file for a picture under 32 pixels a side.
    coded = imagecodecs.jpeg2k_encode(packed(pixels), codecformat="jp2", reversible=True, planar=False)
    for kind, content in split(bytes(coded)):
        file.write(box(kind, _with_profile(content, metadata.icc) if kind == b"jp2h" and metadata.icc else content))
    if metadata.exif:
        file.write(box(b"uuid", _EXIF + metadata.exif.removeprefix(exif.PREFIX)))
    if metadata.xmp:
        file.write(box(b"uuid", _XMP + metadata.xmp))


def _with_profile(header: bytes, profile: bytes) -> bytes:
    return b"".join(box(kind, _BY_PROFILE + profile if kind == b"colr" else content) for kind, content in split(header))
