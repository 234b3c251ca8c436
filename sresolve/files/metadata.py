"""What EXIF says of the pixels, and the metadata corrected for the enlarged picture."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

lazy from PIL.ExifTags import TAGS

from sresolve.core.arrays import Size
from sresolve.files import exif, xmp
from sresolve.files.colour import standard_profile
from sresolve.files.exif import Entry
from sresolve.files.picture import Metadata

# Document name, description, make, model, page name, software, date, artist, host and copyright.
DESCRIPTIVE_TAGS = (269, 270, 271, 272, 285, 305, 306, 315, 316, 33432)
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
INCH, CENTIMETRE = 2, 3
INCHES_A_METRE = 1 / 0.0254
DAMAGED_EXIF = "its EXIF block is damaged and was left out"

_WIDTH, _HEIGHT, _PIXELS_ACROSS, _PIXELS_DOWN = 256, 257, 40962, 40963
_MAKE, _MODEL = 271, 272
_FOCAL_PLANE_RESOLUTION = (41486, 41487)
_INTEROP_INDEX, _GPS_LATITUDE = 1, 2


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
        root = exif.parse(metadata.exif)
        if ORIENTATION in root:
            metadata = replace(metadata, orientation=valid_orientation(root.value(ORIENTATION)))
        unit, across = root.value(RESOLUTION_UNIT, INCH), root.value(X_RESOLUTION, 0)
        dpi = believable(across, root.value(Y_RESOLUTION, across), 2.54 if unit == CENTIMETRE else 1)
        if metadata.dpi is None and dpi and unit in (INCH, CENTIMETRE):
            metadata = replace(metadata, density=dpi, per_inch=True)
        # Cameras mark Adobe RGB by this index alone, which --strip would remove.
        if not metadata.icc and root.child(exif.DETAILS).child(exif.INTEROP).text(_INTEROP_INDEX) == b"R03":
            metadata = replace(metadata, icc=standard_profile("adobergb"))
        return replace(metadata, exif=exif.serialised(root, like=metadata.exif))
    except exif.ERRORS:
        return replace(metadata, exif=None, notes=(*metadata.notes, DAMAGED_EXIF))


def exif_summary(block: bytes) -> dict[str, Any]:
    """The descriptive tags by name, and whether there is a location."""
    root = exif.parse(block)
    texts = {TAGS[code].lower(): root.text(code) for code in DESCRIPTIVE_TAGS}
    summary = {name: text.decode(errors="replace").strip("\0 ") for name, text in texts.items() if text is not None}
    return {**summary, "location": _GPS_LATITUDE in root.child(exif.GPS)}


def has_location(metadata: Metadata) -> bool:
    in_exif = metadata.exif and exif_summary(metadata.exif)["location"]
    return bool(in_exif or b":GPSLatitude" in (metadata.xmp or b""))


def names_a_camera(block: bytes | None) -> bool:
    """Or a scanner. Any TIFF may have a description or a software tag."""
    return not exif.parse(block).keys().isdisjoint((_MAKE, _MODEL, exif.DETAILS))


def valid_orientation(code: Any) -> int:
    return int(code) if code in range(1, 9) else 1


def corrected(metadata: Metadata, size: Size, zoom: tuple[float, float], *, dpi_in_exif: bool) -> Metadata:
    """For upright pixels of `size`. `dpi_in_exif` is for formats that have no other place for the resolution."""
    block = None
    if metadata.exif or (dpi_in_exif and metadata.dpi):
        block = _corrected_exif(metadata, size, zoom[1])
    return replace(metadata, exif=block, xmp=metadata.xmp and xmp.corrected(metadata.xmp, size, zoom, metadata.dpi))


def _corrected_exif(metadata: Metadata, size: Size, scale: float) -> bytes:
    rows, cols = size
    root = exif.parse(metadata.exif)
    details = root.child(exif.DETAILS)
    sides = {_WIDTH: cols, _HEIGHT: rows, _PIXELS_ACROSS: cols, _PIXELS_DOWN: rows}
    new = {ORIENTATION: Entry(exif.SHORT, 1), **{tag: Entry(exif.LONG, side) for tag, side in sides.items()}}
    for directory in (root, details):
        directory.update({tag: entry for tag, entry in new.items() if tag in directory})
    for tag in _FOCAL_PLANE_RESOLUTION:
        if 0 < (density := getattr(details.value(tag), "real", 0) * scale) < 2**31:
            details[tag] = Entry(exif.RATIONAL, float(density))
    if metadata.dpi:
        root[X_RESOLUTION], root[Y_RESOLUTION] = (Entry(exif.RATIONAL, float(dpi)) for dpi in metadata.dpi)
        root[RESOLUTION_UNIT] = Entry(exif.SHORT, INCH)
    return exif.serialised(root, like=metadata.exif)
