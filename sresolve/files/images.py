"""Reading an image: the content decides the format, and the header is known before any pixel is decoded."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from sresolve.core.arrays import Size
from sresolve.core.imaging.tiles import Turn
from sresolve.errors import SresolveError
from sresolve.files import scratch
from sresolve.files.atomic import STDIO, Location, name_of
from sresolve.files.colour import alike, describes
from sresolve.files.content import with_kind
from sresolve.files.depth import plain
from sresolve.files.formats import FORMATS, MAX_PIXELS, SIGNATURE_BYTES, Format, format_of_content
from sresolve.files.picture import Contents, Frame, FrameHeader, Header, Picture
from sresolve.files.unsupported import unsupported_format
from sresolve.files.xmp import with_regions_moved

_TURNS: dict[int, Turn] = {  # by EXIF's orientation
    1: (0, 0, 0),
    2: (0, 0, 1),
    3: (0, 1, 1),
    4: (0, 1, 0),
    5: (1, 0, 0),
    6: (1, 0, 1),
    7: (1, 1, 1),
    8: (1, 1, 0),
}

# These log remarks on sound files, which would reach stderr. Real damage raises an error.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class OpenedImage:
    """A file whose header has been read, and the frames chosen from it."""

    name: str
    format: Format
    header: Header
    chosen: range

    @property
    def frames(self) -> list[FrameHeader]:
        return [self.header.frames[index] for index in self.chosen]

    @property
    def plays(self) -> int | None:
        return self.header.plays if len(self.chosen) > 1 else None

    def decode(self, max_pixels: int | None, nodata: float | None = None) -> Picture:
        check_pixel_count(f"{self.name}: has", [frame.size for frame in self.frames], max_pixels or MAX_PIXELS)
        with _decoding(self.name, self.format):
            frames = [_upright(frame) for frame in self.header.decode(self.chosen)]
            if [frame.size for frame in frames] != [frame.size for frame in self.frames]:
                raise ValueError("the frames differ from what the header states")
            if self.header.plays is not None and len(self.header.frames) > 1:
                frames = alike(frames)
            frames = [with_kind(frame, self.format, nodata) for frame in frames]
        return Picture(self.format, frames, self.plays)


def open_image(location: Location, frame: int | None = None) -> OpenedImage:
    """Read a file, a pipe or stdin, and parse its header. `frame` chooses one frame or page, from 0."""
    name = name_of(location)
    file_format, data = _read(location, name)
    with _decoding(name, file_format):
        header: Header = codec(file_format.reader or file_format.name).read_header(data)
        if not header.frames or not all(min(entry.stored_size) > 0 for entry in header.frames):
            raise ValueError("it has no pixels")
    count = len(header.frames)
    if frame is not None and not 0 <= frame < count:
        raise SresolveError(f"{name}: has no frame {frame}; give --frame from 0 to {count - 1}")
    return OpenedImage(name, file_format, header, range(count) if frame is None else range(frame, frame + 1))


def read_image(location: Location, *, frame: int | None = None, max_pixels: int | None = None) -> Picture:
    """All frames of an image, upright and at their own depth."""
    return open_image(location, frame).decode(max_pixels)


def check_pixel_count(subject: str, sizes: Sequence[Size], max_pixels: int) -> None:
    if (count := sum(rows * cols for rows, cols in sizes)) > max_pixels:
        raise SresolveError(
            f"{subject} {count:,} pixels, over the limit of {max_pixels:,}; raise --max-pixels if memory allows"
        )


def codec(module: str) -> ModuleType:
    """A run imports only the libraries that it needs."""
    return import_module(f"sresolve.files.codecs.{module}")


def _read(location: Location, name: str) -> tuple[Format, Contents]:
    if location == STDIO and sys.stdin.isatty():
        raise SresolveError("stdin: is a terminal; pipe an image in, or name a file")
    try:
        with nullcontext(sys.stdin.buffer) if location == STDIO else Path(location).open("rb") as file:
            head = file.read(SIGNATURE_BYTES)
            if unsupported := unsupported_format(head, location):
                raise SresolveError(f"{name}: {unsupported.message}")
            if file_format := format_of_content(head):
                is_large = location != STDIO and os.fstat(file.fileno()).st_size > scratch.LARGE_BYTES
                return file_format, scratch.mapped(
                    file
                ) if is_large and file_format.name == "tiff" else head + file.read()
    except IsADirectoryError as error:
        raise SresolveError(f"{name}: is a folder; name an image, or use 'sresolve batch'") from error
    except OSError as error:
        raise SresolveError(f"{name}: cannot be read ({error.strerror}); check the name and permissions") from error
    cause = "is not an image of a known format" if head else "is empty"
    raise SresolveError(f"{name}: {cause}; give one of {', '.join(FORMATS).upper()}")


@contextmanager
def _decoding(name: str, file_format: Format) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except SresolveError as error:
        raise SresolveError(f"{name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # the decoders report bad data through almost every type of exception
        raise SresolveError(
            f"{name}: is a truncated or damaged {file_format.name.upper()} file ({str(error).strip()}); "
            "get an intact copy"
        ) from error


def _upright(frame: Frame) -> Frame:
    metadata, pixels, jpeg, mask = frame.metadata, frame.pixels, frame.jpeg, frame.mask
    transpose, *flips = turn = _TURNS[metadata.orientation]
    metadata = replace(metadata, xmp=metadata.xmp and with_regions_moved(metadata.xmp, turn))
    if transpose:
        pixels = pixels.swapaxes(0, 1)
        mask = None if mask is None else mask.T
        jpeg = jpeg and jpeg.transposed()
        metadata = replace(metadata, density=metadata.density and metadata.density[::-1])
    for axis in np.flatnonzero(flips).tolist():
        pixels = np.flip(pixels, axis)
        mask = None if mask is None else np.flip(mask, axis)
        jpeg = jpeg and jpeg.flipped(axis, pixels.shape[axis])
    if metadata.icc and not describes(metadata.icc, frame.space):
        metadata = replace(metadata, icc=None)
    return replace(frame, pixels=plain(pixels), jpeg=jpeg, mask=mask, metadata=replace(metadata, orientation=1))
