"""An image file in memory: its header, its frames and what is known about them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sresolve.core.arrays import Size
from sresolve.core.imaging.raster import Raster
from sresolve.files.formats import Format

Space = Literal["grey", "rgb", "cmyk"]
Chunk = tuple[bytes, bytes]  # a PNG chunk's type and content

COLOUR_CHANNELS: dict[Space, int] = {"grey": 1, "rgb": 3, "cmyk": 4}


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    colour_chunks: tuple[Chunk, ...] = ()  # gAMA, cHRM, sRGB, cICP and the like
    exif: bytes | None = None
    xmp: bytes | None = None
    text_chunks: tuple[Chunk, ...] = ()
    density: tuple[float, float] | None = None  # pixels to a unit of length, across and down
    per_inch: bool = True  # otherwise the file names no unit
    orientation: int = 1  # EXIF's code for the turn that makes the stored pixels upright
    notes: tuple[str, ...] = ()  # what could not be kept, for the user

    @property
    def dpi(self) -> tuple[float, float] | None:
        return self.density if self.per_inch else None


@dataclass(frozen=True)
class Frame(Raster):
    """A frame or page. Channels beyond those of `space` and alpha are a TIFF's extra bands."""

    space: Space = "rgb"
    metadata: Metadata = Metadata()
    milliseconds: float = 0

    @property
    def extra_bands(self) -> int:
        return int(self.pixels.shape[2]) - COLOUR_CHANNELS[self.space] - self.has_alpha


@dataclass(frozen=True)
class Picture:
    format: Format
    frames: Sequence[Frame]
    plays: int | None = None  # of an animation: 0 is for ever. None for a still or for pages


@dataclass(frozen=True)
class FrameHeader:
    """What is known of a frame before it is decoded."""

    stored_size: Size
    pixel_bytes: int
    metadata: Metadata

    @property
    def size(self) -> Size:
        return self.stored_size[::-1] if self.metadata.orientation > 4 else self.stored_size


@dataclass(frozen=True)
class Header:
    """A parsed file. `decode` yields the frames with the given ascending indices, not yet upright."""

    frames: Sequence[FrameHeader]
    decode: Callable[[range], Iterator[Frame]]
    plays: int | None = None


def plain_space(channels: int) -> tuple[bool, Space]:
    """Whether there is alpha, and the colour space, in a format that holds only grey or RGB."""
    return channels in (2, 4), "grey" if channels < 3 else "rgb"
