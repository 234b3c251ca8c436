"""Formats that people bring and that are not read, so that a message can name each and say how to convert it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Unsupported:
    name: str
    signature: bytes  # a regular expression for the first bytes
    remedy: str
    extensions: tuple[str, ...] = ()  # of files whose first bytes are those of any TIFF

    @property
    def message(self) -> str:
        return f"is {self.name}, which is not supported; {self.remedy}"


CAMERA_RAW = Unsupported(
    "a camera raw file",
    rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|FOVb|\0MRM",
    "develop it to a 16-bit TIFF, with darktable or RawTherapee",
    (".dng", ".nef", ".nrw", ".arw", ".sr2", ".pef", ".srw", ".3fr", ".iiq", ".erf"),
)
_UNSUPPORTED = (
    CAMERA_RAW,
    Unsupported("a DICOM file", rb".{128}DICM", "convert it with DCMTK's 'dcmj2pnm +on2 IN OUT.png'"),
    Unsupported("a PDF", rb"%PDF-", "take its pictures out with 'pdfimages -all IN.pdf OUT'"),
    Unsupported("a Photoshop file", rb"8BPS\0", "export it as TIFF, or run: magick 'IN.psd[0]' OUT.tif"),
    Unsupported("a FITS file", rb"SIMPLE  =", "convert it with 'gdal_translate IN.fits OUT.tif'"),
    Unsupported(
        "a video",
        rb"....ftyp(iso.|mp4.|qt  |M4V |3g..|avc1|dash|XAVC)|RIFF....AVI |\x1aE\xdf\xa3|\0\0\x01\xba|FLV\x01",
        "split it into frames with ffmpeg, as docs/cookbook.md shows",
    ),
)


def unsupported_format(head: bytes, name: str | Path) -> Unsupported | None:
    """It goes before the formats that are read: DICOM and raw files can also begin as a TIFF does."""
    is_tiff, extension = head.startswith((b"II*\0", b"MM\0*")), Path(name).suffix.lower()
    for entry in _UNSUPPORTED:
        if re.match(entry.signature, head, re.DOTALL) or (is_tiff and extension in entry.extensions):
            return entry
    return None
