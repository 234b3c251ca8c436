"""The metadata of a TIFF page. Its directory plays the part of EXIF's first one."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

import tifffile

from sresolve.files import exif
from sresolve.files.metadata import (
    CENTIMETRE,
    DAMAGED_EXIF,
    DESCRIPTIVE_TAGS,
    INCH,
    ORIENTATION,
    RESOLUTION_UNIT,
    X_RESOLUTION,
    Y_RESOLUTION,
    believable,
    completed,
    valid_orientation,
)
from sresolve.files.picture import Contents, Metadata, as_file

_DESCRIPTION, _XMP, _IPTC, _ICC = 270, 700, 33723, 34675
# tifffile refuses to write the tags that point to these directories. Unassigned codes that sort to the same places
# are written instead, and renamed once the directories have been appended.
_PLACEHOLDERS = {code: code - 1 for code in (exif.DETAILS, exif.GPS)}


def page_metadata(page: Any, data: Contents) -> Metadata:
    tags = page.tags
    unit = tags.valueof(RESOLUTION_UNIT, INCH)
    across, down = (_ratio(tags.valueof(code)) for code in (X_RESOLUTION, Y_RESOLUTION))
    xmp = tags.valueof(_XMP)
    metadata = Metadata(
        icc=tags.valueof(_ICC),
        xmp=xmp.encode() if isinstance(xmp, str) else xmp,
        iptc=data[iptc.valueoffset : iptc.valueoffset + iptc.valuebytecount] if (iptc := tags.get(_IPTC)) else None,
        density=believable(across, down, 2.54 if unit == CENTIMETRE else 1),
        per_inch=unit in (INCH, CENTIMETRE),
        stated_in_centimetres=unit == CENTIMETRE,
    )
    if page.is_imagej and across == down == 1:  # here it means one pixel to the unit that the description names
        metadata = replace(
            metadata, density=(2.54, 2.54) if unit == CENTIMETRE else (1, 1), per_inch=unit == CENTIMETRE
        )
    try:
        metadata = completed(replace(metadata, exif=_exif_block(page, data)))
    except exif.ERRORS:
        metadata = replace(metadata, notes=(*metadata.notes, DAMAGED_EXIF))
    if page.is_geotiff:  # its own tags say where each stored pixel lies
        return replace(metadata, orientation=1)
    return replace(metadata, orientation=valid_orientation(tags.valueof(ORIENTATION)))


def _ratio(value: Any) -> float:
    return float(value[0] / value[1]) if isinstance(value, tuple) and value[1] else 0


def _exif_block(page: Any, data: Contents) -> bytes | None:
    wanted = [code for code in (*DESCRIPTIVE_TAGS, *_PLACEHOLDERS) if code in page.tags]
    if page.is_ome or page.is_shaped or page.is_imagej:  # these state the old size, and are written afresh
        wanted.remove(_DESCRIPTION)
    if not wanted:
        return None
    head = data[: 16 if page.parent.is_bigtiff else 8]
    return exif.serialised(exif.read_directory(as_file(data), head, page.offset, wanted=tuple(wanted)), like=head)


def tag_options(metadata: Metadata) -> dict[str, Any]:
    """The arguments of `TiffWriter.write` that store the metadata."""
    tags: list[tuple[Any, ...]] = [(_XMP, "B", len(metadata.xmp), metadata.xmp)] if metadata.xmp else []
    if metadata.iptc:  # by custom it is declared as 32-bit words
        words = metadata.iptc + bytes(-len(metadata.iptc) % 4)
        tags.append((_IPTC, "I", len(words) // 4, words))
    tags += [tag for description in metadata.descriptions for tag in description.tags()]
    header = next(filter(None, (description.text() for description in metadata.descriptions)), None)
    if metadata.exif:
        root = exif.parse(metadata.exif)
        texts = {code: root.text(code) for code in DESCRIPTIVE_TAGS if not (header and code == _DESCRIPTION)}
        tags += [(code, "s", 0, text) for code, text in texts.items() if text is not None]
        tags += [(placeholder, "I", 1, 0) for code, placeholder in _PLACEHOLDERS.items() if root.child(code)]
    density, unit = metadata.density, "inch" if metadata.dpi else "none"
    if metadata.dpi and metadata.stated_in_centimetres:
        density, unit = (metadata.dpi[0] / 2.54, metadata.dpi[1] / 2.54), "centimeter"
    return {
        "description": header and header.encode(),
        "iccprofile": metadata.icc,
        "resolution": density,
        "resolutionunit": unit,
        "extratags": [(*tag, True) for tag in tags],  # not again on the later pages of a contiguous stack
    }


def link_directories(file: IO[bytes], pages: Sequence[Metadata]) -> None:
    """Append each page's EXIF and GPS directories to a little-endian file, and point its placeholders at them."""
    if not any(metadata.exif for metadata in pages):
        return
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        big = tiff.is_bigtiff
        entries = [
            (tag.offset, code, metadata)
            for page, metadata in zip(tiff.pages, pages, strict=True)
            for code, placeholder in _PLACEHOLDERS.items()
            if (tag := page.aspage().tags.get(placeholder))
        ]
    file.seek(0)
    head = file.read(16 if big else 8)
    for entry, code, metadata in entries:
        directory = exif.parse(metadata.exif).child(code)
        directory.pop(exif.INTEROP, None)  # it belongs to JPEG files alone
        file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2))
        offset = file.tell()
        file.write(exif.directory_bytes(directory, head, offset, code))
        file.seek(entry)
        file.write(struct.pack("<HHQQ", code, 16, 1, offset) if big else struct.pack("<HHII", code, 4, 1, offset))
