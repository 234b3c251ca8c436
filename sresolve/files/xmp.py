"""Correcting XMP for the enlarged picture. A property may be an attribute or an element; both forms are handled."""

from __future__ import annotations

import math
import re
from functools import partial
from xml.parsers.expat import ExpatError
lazy from xml.dom import minidom
lazy from xml.dom.minidom import Element, Node

from sresolve.core.arrays import Size
from sresolve.core.imaging.tiles import Turn

_INCH = 2
_PROPERTY = rb"([<\s](?:%b)(?:\s*=\s*[\"']|>))"
# Lengths in pixels, down and across: a panorama's layout.
_LENGTHS = (
    rb"GPano:(?:FullPanoHeight|CroppedAreaImageHeight|CroppedAreaTop)Pixels",
    rb"GPano:(?:FullPanoWidth|CroppedAreaImageWidth|CroppedAreaLeft)Pixels",
)
# Previews, and pointers to data that followed the old picture: gain maps, depth maps and motion clips.
_STALE = (
    rb"x[am]p:Thumbnails|xmpNote:HasExtendedXMP|G?Container:Directory|hdrgm:\w+|G(?:Image|Depth):\w+"
    rb"|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)


def corrected(xmp: bytes, size: Size, zoom: tuple[float, float], dpi: tuple[float, float] | None) -> bytes:
    values: dict[bytes, object] = {
        rb"tiff:Orientation": 1,
        rb"tiff:ImageWidth|exif:PixelXDimension": size[1],
        rb"tiff:ImageLength|tiff:ImageHeight|exif:PixelYDimension": size[0],
    }
    if dpi:
        values[rb"tiff:XResolution"], values[rb"tiff:YResolution"] = (f"{round(value * 100)}/100" for value in dpi)
        values[rb"tiff:ResolutionUnit"] = _INCH
    for names, value in values.items():
        xmp = re.sub(_PROPERTY % names + rb"[^\"'<]*", rb"\g<1>" + str(value).encode(), xmp)
    for names, factor in zip(_LENGTHS, zoom, strict=True):
        xmp = re.sub(_PROPERTY % names + rb"(\d{1,12})(?=[\"'<])", partial(_scaled, factor), xmp)
    xmp = re.sub(rb"\s(?:%b)\s*=\s*(?:\"[^\"]*\"|'[^']*')" % _STALE, b"", xmp)
    # The search for an end tag stops at the next start tag, or many unclosed ones would take quadratic time.
    element = rb"<(%b)(?:\s[^<>]*?)?(?:/>|>(?:(?!<(?:%b)).)*?</\1>)" % (_STALE, _STALE)
    return with_regions_moved(re.sub(element, b"", xmp, flags=re.DOTALL), (0, 0, 0), zoom)


def _scaled(factor: float, match: re.Match[bytes]) -> bytes:
    return match[1] + b"%d" % math.floor(int(match[2]) * factor + 0.5)


def with_regions_moved(xmp: bytes, turn: Turn, zoom: tuple[float, float] = (1, 1)) -> bytes:
    """Faces and the like, as the Metadata Working Group defines them: by centre and size, on the stored pixels."""
    if b"mwg-rs:Regions" not in xmp or (not any(turn) and zoom == (1, 1)):
        return xmp

    try:
        document = minidom.parseString(xmp.rstrip(b"\0"))
        for regions in document.getElementsByTagName("mwg-rs:Regions"):
            _move_regions(regions, turn, zoom)
        return b"".join(node.toxml().encode() for node in document.childNodes)
    except ExpatError, ValueError, RecursionError:  # then no other program finds the regions either
        return xmp


def _move_regions(regions: Element, turn: Turn, zoom: tuple[float, float]) -> None:
    transposed, *flips = turn
    extent = {"x": 0.0, "y": 0.0}  # of the turned picture, in its old pixels
    for name, prefix in (("mwg-rs:AppliedToDimensions", "stDim:"), ("mwg-rs:Area", "stArea:")):
        for structure in regions.getElementsByTagName(name):
            fields = _fields(structure, prefix)
            unit = fields.pop("unit", None)
            in_pixels = unit.nodeValue == "pixel" if unit else prefix == "stDim:"
            values = {key: float(node.nodeValue or "") for key, node in fields.items()}
            if transposed:
                values = {key.translate(str.maketrans("xywh", "yxhw")): value for key, value in values.items()}
            if prefix == "stDim:":
                extent = {"x": values.get("w", 0), "y": values.get("h", 0)}
            for key, node in fields.items():
                value, is_across = values.get(key, 0), key not in "yh"
                if key in extent and flips[is_across]:
                    value = (extent[key] if in_pixels else 1) - value
                node.nodeValue = f"{value * zoom[is_across] if in_pixels else value:.8g}"


def _fields(structure: Element, prefix: str) -> dict[str, Node]:
    """The text node of each field."""
    elements = [structure, *structure.getElementsByTagName("*")]
    holders = [*elements, *(attribute for element in elements for attribute in element.attributes.values())]
    return {
        name.removeprefix(prefix): holder if holder.nodeValue else holder.childNodes[0]
        for holder in holders
        if (name := holder.nodeName or "").startswith(prefix) and holder.childNodes
    }
