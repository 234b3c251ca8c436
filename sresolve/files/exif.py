"""EXIF's directories, over Pillow's reader and writer. Its `Exif` class forgets each tag's type, and then guesses."""

from __future__ import annotations

import struct
from io import BytesIO
from typing import IO, Any, NamedTuple

lazy from PIL.TiffImagePlugin import ImageFileDirectory_v2

PREFIX = b"Exif\0\0"
DETAILS, GPS, INTEROP = 34665, 34853, 40965  # the tags that hold a directory
ASCII, SHORT, LONG, RATIONAL = 2, 3, 4, 5
# What Pillow raises for EXIF that it cannot parse or write back.
ERRORS = (SyntaxError, ValueError, TypeError, KeyError, AttributeError, OSError, ArithmeticError, struct.error)

_NEW_HEAD = b"II*\0\x08\0\0\0"
_CHILDREN = {None: (DETAILS, GPS), DETAILS: (INTEROP,)}
# Where strips, sub-images and thumbnails lay in the old file, and where the subject lay on the old grid.
_STALE_TAGS = (273, 279, 330, 513, 514, 37396, 41492)


class Entry(NamedTuple):
    type: int
    value: Any  # text is the bytes that were stored, in whatever encoding


class Directory(dict[int, Entry]):
    def value(self, tag: int, default: Any = None) -> Any:
        return self[tag].value if tag in self else default

    def child(self, tag: int) -> Directory:
        """An empty one if there is none."""
        found = self.value(tag)
        return found if isinstance(found, Directory) else Directory()

    def text(self, tag: int) -> bytes | None:
        return self[tag].value if tag in self and self[tag].type == ASCII else None


def parse(block: bytes | None) -> Directory:
    """The first directory. The second is the thumbnail."""
    if not block:
        return Directory()
    stored = block.removeprefix(PREFIX).removeprefix(PREFIX)
    return read_directory(BytesIO(stored), stored[:8], int.from_bytes(stored[4:8], _byte_order(stored)))


def serialised(root: Directory, like: bytes | None = None) -> bytes:
    """In the byte order of the block `like`, on which a maker note may rely."""
    is_big_endian = like and _byte_order(like.removeprefix(PREFIX)) == "big"
    head = b"MM\0*\0\0\0\x08" if is_big_endian else _NEW_HEAD
    return PREFIX + head + directory_bytes(root, head, len(head))


def read_directory(
    file: IO[bytes], head: bytes, offset: int, group: int | None = None, wanted: tuple[int, ...] | None = None
) -> Directory:
    """`head` is a TIFF header, and `group` the tag that points here."""
    stored, directory = ImageFileDirectory_v2(head, group=group), Directory()
    file.seek(offset)
    stored.load(file)
    for tag in stored:
        if tag in _STALE_TAGS or (wanted and tag not in wanted):
            continue
        kind, value = stored.tagtype[tag], stored[tag]
        if tag in _CHILDREN.get(group, ()):
            kind, value = LONG, read_directory(file, head, value, tag)
        elif kind == ASCII:
            value = (value[0] if isinstance(value, tuple) else value).encode("latin-1")
        directory[tag] = Entry(kind, value)
    return directory


def directory_bytes(directory: Directory, head: bytes, offset: int, group: int | None = None) -> bytes:
    """To be stored at `offset`, followed by its own directories."""
    stored = ImageFileDirectory_v2(head, group=group)
    for tag, (kind, value) in directory.items():
        stored.tagtype[tag] = kind
        stored[tag] = 0 if isinstance(value, Directory) else value
    end, children = offset + len(stored.tobytes(offset)), b""
    for tag, (_, value) in directory.items():
        if isinstance(value, Directory):
            stored[tag] = end + len(children)
            children += directory_bytes(value, head, end + len(children), tag)
    return stored.tobytes(offset) + children


def _byte_order(stored: bytes) -> Any:
    return "big" if stored.startswith(b"MM") else "little"
