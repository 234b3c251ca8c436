"""EXIF and XMP: reading what they say of the pixels, and correcting it for the enlarged picture."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sresolve.core.arrays import Size
from sresolve.files.colour import standard_profile
from sresolve.files.picture import Metadata

if TYPE_CHECKING:
    from PIL.Image import Exif

EXIF_PREFIX = b"Exif\0\0"
EXIF_DIRECTORY, GPS_DIRECTORY, INTEROP_DIRECTORY = 34665, 34853, 40965
# Document name, description, make, model, page name, software, date, artist, host and copyright.
DESCRIPTIVE_TAGS = (269, 270, 271, 272, 285, 305, 306, 315, 316, 33432)
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
INCH, CENTIMETRE = 2, 3
INCHES_A_METRE = 1 / 0.0254
# What Pillow raises for EXIF that it cannot parse or write back.
EXIF_ERRORS = (SyntaxError, ValueError, TypeError, KeyError, AttributeError, OSError, ArithmeticError, struct.error)
DAMAGED_EXIF = "its EXIF block is damaged and was left out"

_WIDTH, _HEIGHT, _PIXELS_ACROSS, _PIXELS_DOWN = 256, 257, 40962, 40963
_MAKE, _MODEL = 271, 272
_FOCAL_PLANE_RESOLUTION = (41486, 41487)
_INTEROP_INDEX, _GPS_LATITUDE = 1, 2
# Where strips, sub-images and thumbnails lay in the old file, and where the subject lay on the old grid.
_STALE_TAGS = (273, 279, 330, 513, 514, 37396, 41492)
# Lengths in pixels, down and across: a panorama's layout.
_XMP_LENGTHS = (
    rb"GPano:(?:FullPanoHeight|CroppedAreaImageHeight|CroppedAreaTop)Pixels",
    rb"GPano:(?:FullPanoWidth|CroppedAreaImageWidth|CroppedAreaLeft)Pixels",
)
# Previews, and pointers to data that followed the old picture: gain maps, depth maps and motion clips.
_STALE_XMP = (
    rb"x[am]p:Thumbnails|xmpNote:HasExtendedXMP|G?Container:Directory|hdrgm:\w+|G(?:Image|Depth):\w+"
    rb"|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)


def parse_exif(block: bytes | None) -> Exif:
    from PIL.Image import Exif

    exif = Exif()
    exif.load(block or b"")
    return exif


def with_raw_text(directory: Mapping[int, Any]) -> dict[int, Any]:
    """Pillow reads text as Latin-1 but writes only ASCII, so other text is handed back as the bytes that it was."""
    return {
        tag: value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value
        for tag, value in directory.items()
    }


def serialised(exif: Exif) -> bytes:
    for directory in (exif, *(exif.get_ifd(code) for code in (EXIF_DIRECTORY, GPS_DIRECTORY) if code in exif)):
        directory.update(with_raw_text(directory))
    return exif.tobytes()


def believable(across: Any, down: Any, factor: float = 1) -> tuple[float, float] | None:
    """A resolution, unless it is one of the stand-ins that files give for "unknown": 0, 1 or 2**32 - 1."""
    density = float(across) * factor, float(down) * factor
    return density if (across, down) != (1, 1) and all(0 < value < 2**31 for value in density) else None


def completed(metadata: Metadata) -> Metadata:
    """With the orientation, resolution and colour space that only EXIF may state.

    An orientation in XMP alone is a leftover: viewers ignore it, so the pixels are upright as they are.
    """
    if not metadata.exif:
        return metadata
    try:
        exif = parse_exif(metadata.exif)
        if ORIENTATION in exif:
            metadata = replace(metadata, orientation=valid_orientation(exif[ORIENTATION]))
        unit = exif.get(RESOLUTION_UNIT, INCH)
        if metadata.dpi is None and X_RESOLUTION in exif and unit in (INCH, CENTIMETRE):
            across = exif[X_RESOLUTION]
            if dpi := believable(across, exif.get(Y_RESOLUTION, across), 2.54 if unit == CENTIMETRE else 1):
                metadata = replace(metadata, density=dpi, per_inch=True)
        # Cameras mark Adobe RGB by this index alone, which --strip would remove.
        interop = exif.get_ifd(INTEROP_DIRECTORY) if EXIF_DIRECTORY in exif else {}
        if not metadata.icc and interop.get(_INTEROP_INDEX) == "R03":
            metadata = replace(metadata, icc=standard_profile("adobergb"))
        # Written afresh, the block loses its second directory, which is the thumbnail.
        return replace(metadata, exif=serialised(exif))
    except EXIF_ERRORS:
        return replace(metadata, exif=None, notes=(*metadata.notes, DAMAGED_EXIF))


def exif_summary(block: bytes) -> dict[str, Any]:
    """The descriptive tags by name, and whether there is a location."""
    from PIL.ExifTags import TAGS

    exif = parse_exif(block)
    texts = {TAGS[code].lower(): exif.get(code) for code in DESCRIPTIVE_TAGS}
    summary = {
        name: text.encode("latin-1").decode(errors="replace").strip("\0 ")
        for name, text in texts.items()
        if isinstance(text, str)
    }
    return {**summary, "location": _GPS_LATITUDE in exif.get_ifd(GPS_DIRECTORY)}


def has_location(metadata: Metadata) -> bool:
    in_exif = metadata.exif and exif_summary(metadata.exif)["location"]
    return bool(in_exif or b":GPSLatitude" in (metadata.xmp or b""))


def names_a_camera(block: bytes | None) -> bool:
    """Or a scanner. Any TIFF may have a description or a software tag."""
    return bool(block) and any(code in parse_exif(block) for code in (_MAKE, _MODEL, EXIF_DIRECTORY))


def valid_orientation(code: Any) -> int:
    return int(code) if code in range(1, 9) else 1


def corrected(metadata: Metadata, size: Size, zoom: tuple[float, float], *, dpi_in_exif: bool) -> Metadata:
    """For upright pixels of `size`. `dpi_in_exif` is for formats that have no other place for the resolution."""
    exif = None
    if metadata.exif or (dpi_in_exif and metadata.dpi):
        exif = _corrected_exif(metadata, size, zoom[1])
    return replace(metadata, exif=exif, xmp=metadata.xmp and _corrected_xmp(metadata.xmp, size, zoom, metadata.dpi))


def _corrected_exif(metadata: Metadata, size: Size, scale: float) -> bytes:
    rows, cols = size
    exif = parse_exif(metadata.exif)
    details = exif.get_ifd(EXIF_DIRECTORY) if EXIF_DIRECTORY in exif else {}
    values = {ORIENTATION: 1, _WIDTH: cols, _HEIGHT: rows, _PIXELS_ACROSS: cols, _PIXELS_DOWN: rows}
    for directory in (exif, details):
        directory.update({tag: value for tag, value in values.items() if tag in directory})
        for tag in _STALE_TAGS:
            directory.pop(tag, None)
    for tag in _FOCAL_PLANE_RESOLUTION:
        if 0 < (density := getattr(details.get(tag), "real", 0) * scale) < 2**31:
            details[tag] = type(details[tag])(density)
    for tag in (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT):
        exif.pop(tag, None)
    if metadata.dpi:
        exif.update({X_RESOLUTION: metadata.dpi[0], Y_RESOLUTION: metadata.dpi[1], RESOLUTION_UNIT: INCH})
    return serialised(exif)


def _scaled(factor: float, match: re.Match[bytes]) -> bytes:
    return match[1] + b"%d" % math.floor(int(match[2]) * factor + 0.5)


def _corrected_xmp(xmp: bytes, size: Size, zoom: tuple[float, float], dpi: tuple[float, float] | None) -> bytes:
    """XMP writes a property as an attribute or as an element; both forms are handled."""
    values: dict[bytes, object] = {
        rb"tiff:Orientation": 1,
        rb"tiff:ImageWidth|exif:PixelXDimension": size[1],
        rb"tiff:ImageLength|tiff:ImageHeight|exif:PixelYDimension": size[0],
    }
    if dpi:
        values[rb"tiff:XResolution"], values[rb"tiff:YResolution"] = (f"{round(value * 100)}/100" for value in dpi)
        values[rb"tiff:ResolutionUnit"] = INCH
    for names, value in values.items():
        xmp = re.sub(rb"([<\s](?:%b)(?:\s*=\s*[\"']|>))[^\"'<]*" % names, rb"\g<1>" + str(value).encode(), xmp)
    for names, factor in zip(_XMP_LENGTHS, zoom, strict=True):
        xmp = re.sub(rb"([<\s](?:%b)(?:\s*=\s*[\"']|>))(\d{1,12})(?=[\"'<])" % names, partial(_scaled, factor), xmp)
    xmp = re.sub(rb"\s(?:%b)\s*=\s*(?:\"[^\"]*\"|'[^']*')" % _STALE_XMP, b"", xmp)
    # The search for an end tag stops at the next start tag, or many unclosed ones would take quadratic time.
    element = rb"<(%b)(?:\s[^<>]*?)?(?:/>|>(?:(?!<(?:%b)).)*?</\1>)" % (_STALE_XMP, _STALE_XMP)
    return re.sub(element, b"", xmp, flags=re.DOTALL)
