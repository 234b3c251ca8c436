"""PNG's chunks, and the metadata in them (W3C, PNG Specification, third edition)."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import IO

from sresolve.files.exif import PREFIX as EXIF_PREFIX
from sresolve.files.metadata import INCHES_A_METRE, believable, completed
from sresolve.files.picture import Chunk, Metadata

SIGNATURE = b"\x89PNG\r\n\x1a\n"

View = tuple[bytes, memoryview]  # a chunk that still lies in the file's bytes

_COLOUR_LENGTHS = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"mDCV": 24, b"cLLI": 8}
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_XMP_KEYWORD = b"XML:com.adobe.xmp"
_EXIF_KEYWORDS = (b"Raw profile type exif", b"Raw profile type APP1")  # as ImageMagick and GIMP write EXIF
_RAW_XMP_KEYWORD, _RAW_PHOTOSHOP_KEYWORD = b"Raw profile type xmp", b"Raw profile type 8bim"
_COPIED_TAG_PREFIXES = (b"exif:", b"tiff:")  # ImageMagick's text copies of tags, which would contradict the new ones
_MAX_INFLATED = 1 << 26


def split(data: bytes | memoryview) -> Iterator[View]:
    """The chunks before IEND."""
    view, start = memoryview(data), len(SIGNATURE)
    while (kind := bytes(view[start + 4 : start + 8])) != b"IEND":
        end = start + 8 + int.from_bytes(view[start : start + 4])
        if end + 4 > len(view):
            raise ValueError("it ends early")
        if zlib.crc32(view[start + 4 : end]) == int.from_bytes(view[end : end + 4]):
            yield kind, view[start + 8 : end]
        elif kind[:1].isupper() or kind in (b"acTL", b"fcTL", b"fdAT", b"tRNS"):
            raise ValueError(f"wrong checksum in {kind.decode('latin-1')}")
        start = end + 4


def write_chunk(file: IO[bytes], kind: bytes, body: bytes | memoryview) -> None:
    file.writelines((struct.pack(">I", len(body)), kind, body, struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))))


def read_metadata(chunks: Sequence[View]) -> Metadata:
    found = dict(chunks)
    icc, xmp, density, per_inch = None, None, None, True
    exif = bytes(found.get(b"eXIf", b""))
    texts: list[Chunk] = []
    notes: tuple[str, ...] = ()
    for kind, view in chunks:
        if kind not in (b"iCCP", *_TEXT_CHUNKS):
            continue
        keyword, _, rest = bytes(view).partition(b"\0")
        try:
            if kind == b"iCCP":
                icc = _inflated(rest[1:])
            elif keyword == _XMP_KEYWORD:
                xmp = _text(kind, rest)
            elif keyword in _EXIF_KEYWORDS:
                exif = exif or _raw_profile(kind, rest)
            elif keyword == _RAW_XMP_KEYWORD:
                xmp = xmp or _raw_profile(kind, rest)
            elif keyword == _RAW_PHOTOSHOP_KEYWORD:  # it holds its own copies of the old sizes and orientation
                notes += ("its Photoshop block was left out",)
            elif not keyword.startswith(_COPIED_TAG_PREFIXES):
                texts.append((kind, bytes(view)))
        except zlib.error, ValueError, IndexError:
            notes += (f"its {kind.decode()} chunk is damaged and was left out",)
    if len(found.get(b"pHYs", b"")) == 9:
        across, down, per_inch = struct.unpack(">II?", found[b"pHYs"])
        # With no unit, the chunk gives only the shape of a pixel.
        density = believable(across, down, 1 / INCHES_A_METRE if per_inch else 1)
    colours = tuple((kind, bytes(view)) for kind, view in found.items() if _COLOUR_LENGTHS.get(kind) == len(view))
    return completed(Metadata(icc, colours, exif or None, xmp, tuple(texts), density, per_inch, notes=notes))


def metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    yield from (chunk for chunk in metadata.colour_chunks if not (metadata.icc and chunk[0] == b"sRGB"))
    if metadata.density:
        factor = INCHES_A_METRE if metadata.per_inch else 1
        across, down = (min(max(round(value * factor), 1), 2**31 - 1) for value in metadata.density)
        yield b"pHYs", struct.pack(">II?", across, down, metadata.per_inch)
    if metadata.exif:
        yield b"eXIf", metadata.exif.removeprefix(EXIF_PREFIX)
    if metadata.xmp:
        yield b"iTXt", _XMP_KEYWORD + b"\0" * 5 + metadata.xmp
    yield from metadata.text_chunks


def _text(kind: bytes, rest: bytes) -> bytes:
    """The text of a chunk, from what follows its keyword."""
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[2]
        return _inflated(text) if rest[0] else text
    return _inflated(rest[1:]) if kind == b"zTXt" else rest


def _raw_profile(kind: bytes, rest: bytes) -> bytes:
    """A name, a length, and then the bytes in hexadecimal."""
    return bytes.fromhex(_text(kind, rest).split(maxsplit=2)[2].decode())


def _inflated(deflated: bytes) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(deflated, _MAX_INFLATED)
    if not inflater.eof:
        raise ValueError("cut short, or too large")
    return content
