"""An image file in memory: its header, its frames and what is known about them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from mmap import mmap
from typing import Any, Literal, Protocol
from xml.parsers.expat import ExpatError

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.raster import Raster
from sresolve.files.formats import Format

Space = Literal["grey", "rgb", "cmyk"]
TiffTag = tuple[int, Any, int, Any]  # code, type, count and value, as tifffile writes them
Contents = bytes | mmap  # of a file; only a large TIFF is mapped
Chunk = tuple[bytes, bytes]  # a PNG chunk's type and content

# What a description raises if it is damaged, or contradicts the pixels.
DESCRIPTION_ERRORS = (ValueError, LookupError, SyntaxError, ExpatError)

COLOUR_CHANNELS: dict[Space, int] = {"grey": 1, "rgb": 3, "cmyk": 4}


@dataclass(frozen=True)
class Change:
    """What becomes of a frame, for those who describe it."""

    old_size: Size
    sizes: Mapping[Size, Size]  # from old to new, for all the frames of the file
    dtype: str | None  # if it changes
    rescales_values: bool
    sets_dpi: bool

    def new_size(self, old: Sequence[int]) -> Size:
        return self.sizes[old[0], old[1]]

    @property
    def zoom(self) -> tuple[float, float]:
        """Down and across."""
        rows, cols = self.new_size(self.old_size)
        return rows / self.old_size[0], cols / self.old_size[1]


class Description(Protocol):
    """Something that a TIFF says of its samples, which only a TIFF can carry on."""

    @property
    def name(self) -> str: ...

    def changed(self, change: Change) -> Description: ...

    def text(self) -> str | None:
        """For the ImageDescription tag."""

    def tags(self) -> list[TiffTag]: ...


@dataclass(frozen=True)
class Lookup:
    """How a scientific TIFF shows its one band. The samples stay the measurements, and are not turned into colours."""

    photometric: int
    colormap: Array | None  # (3, n) of 16 bits


@dataclass(frozen=True)
class ExrHeader:
    """What only an EXR can carry on."""

    channels: tuple[str, ...]
    attributes: tuple[tuple[str, str, Any], ...]  # name, type and value
    corner: Size  # of the stored pixels, within the whole picture
    shown_size: Size
    stored_size: Size


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    colour_chunks: tuple[Chunk, ...] = ()  # gAMA, cHRM, sRGB, cICP and the like
    exif: bytes | None = None
    xmp: bytes | None = None
    text_chunks: tuple[Chunk, ...] = ()
    density: tuple[float, float] | None = None  # pixels to a unit of length, across and down
    per_inch: bool = True  # otherwise the file names no unit
    iptc: bytes | None = None  # IIM records
    comments: tuple[bytes, ...] = ()  # a JPEG's
    stated_in_centimetres: bool = False  # a TIFF's choice, which ImageJ reads as its calibration
    descriptions: tuple[Description, ...] = ()
    lookup: Lookup | None = None
    exr: ExrHeader | None = None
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


def as_file(contents: Contents) -> Any:
    return contents if isinstance(contents, mmap) else BytesIO(contents)


def plain_space(channels: int) -> tuple[bool, Space]:
    """Whether there is alpha, and the colour space, in a format that holds only grey or RGB."""
    return channels in (2, 4), "grey" if channels < 3 else "rgb"
