"""The top-level boxes of JPEG XL and JPEG 2000, which hold the EXIF and XMP that their libraries pass over."""

from __future__ import annotations

from collections.abc import Iterator


def split(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each box's type and content. A length of 0 means to the end, and of 1 that a longer field follows."""
    start = 0
    while start < len(data):
        length, head = int.from_bytes(data[start : start + 4]) or len(data) - start, 8
        if length == 1:
            length, head = int.from_bytes(data[start + 8 : start + 16]), 16
        if length < head or start + length > len(data):
            raise ValueError("it ends early")
        yield data[start + 4 : start + 8], data[start + head : start + length]
        start += length


def box(kind: bytes, content: bytes) -> bytes:
    return (len(content) + 8).to_bytes(4) + kind + content
