"""Pixels as PNG's compressed image data, band by band on all threads."""

from __future__ import annotations

from collections.abc import Iterator

import imagecodecs
from zlib_ng import zlib_ng

from sresolve.core import parallel
from sresolve.core.arrays import Array
from sresolve.files.codecs.png_chunks import split
from sresolve.files.depth import packed

# On enlarged photographs, text and line art alike, the Paeth filter and a quick search come within 10% of Pillow.
# Exact patterns need a thorough search, and on them it is quick too.
_PAETH, _QUICK_LEVEL, _THOROUGH_LEVEL = 128, 3, 7
_REPETITIVE = 0.05  # of a band's size, after the quick search
_BAND_BYTES = 1 << 20
_BANDS_AT_ONCE = 32
_STREAM_HEADER, _LAST_BLOCK = b"\x78\x5e", b"\x03\x00"  # RFC 1950; an empty final block of RFC 1951


def image_header(pixels: Array) -> bytes:
    """The body of IHDR."""
    of_one_row = _stored(pixels[:1], b"IHDR")
    return of_one_row[:4] + len(pixels).to_bytes(4) + of_one_row[8:]


def image_data(pixels: Array) -> Iterator[bytes]:
    """Pieces of one zlib stream. Each band is flushed to a whole byte, so the bands can simply follow each other."""
    # The low bytes of 16 bits are noise. Looking only for runs packs them as well, in two fifths of the time.
    quick_search = zlib_ng.Z_RLE if pixels.itemsize > 1 else zlib_ng.Z_DEFAULT_STRATEGY

    def compress(band: slice) -> tuple[memoryview, bytes]:
        with_row_above = pixels[max(band.start - 1, 0) : band.stop]
        rows = memoryview(zlib_ng.decompress(_stored(with_row_above, b"IDAT")))
        rows = rows[-(band.stop - band.start) * (len(rows) // len(with_row_above)) :]
        piece = _deflated(rows, _QUICK_LEVEL, quick_search)
        return rows, piece if len(piece) > _REPETITIVE * len(rows) else _deflated(rows, _THOROUGH_LEVEL)

    bands, checksum = parallel.spans(len(pixels), _BAND_BYTES // pixels[0].nbytes), zlib_ng.adler32(b"")
    for batch in parallel.spans(len(bands), _BANDS_AT_ONCE):
        pieces = [_STREAM_HEADER] if batch.start == 0 else []
        for rows, piece in parallel.run(compress, bands[batch]):
            checksum = zlib_ng.adler32(rows, checksum)
            pieces.append(piece)
        if batch.stop == len(bands):
            pieces += [_LAST_BLOCK, checksum.to_bytes(4)]
        yield b"".join(pieces)


def _deflated(rows: memoryview, level: int, strategy: int = zlib_ng.Z_DEFAULT_STRATEGY) -> bytes:
    deflater = zlib_ng.compressobj(level, wbits=-zlib_ng.MAX_WBITS, strategy=strategy)
    return deflater.compress(rows) + deflater.flush(zlib_ng.Z_SYNC_FLUSH)


def _stored(pixels: Array, kind: bytes) -> bytes:
    """The chunks of this kind that libpng writes when it filters the rows and does not compress them."""
    room = 2 * (pixels.nbytes + len(pixels)) + 1024  # its own guess leaves out each row's filter byte
    encoded = imagecodecs.png_encode(packed(pixels), level=0, filter=_PAETH, out=room)
    return b"".join(body for found, body in split(encoded) if found == kind)
