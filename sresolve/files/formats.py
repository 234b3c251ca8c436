"""What each image format looks like and can hold. Imports nothing heavy, so that `--help` can list them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

lazy from PIL import ImageColor

from sresolve.errors import SettingsError
from sresolve.settings import check_choice, checked_number

MAX_PIXELS = 10**9
SIGNATURE_BYTES = 132  # DICOM's mark comes after 128
_WHOLE_NUMBERS = {
    "width": (1, 2**32),
    "height": (1, 2**32),
    "quality": (1, 100),
    "frame": (0, 2**32),
    "max_pixels": (1, 2**63),
}
DEPTHS = {"8": "uint8", "16": "uint16", "float": "float32"}


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    signature: bytes  # a regular expression for the first bytes
    max_side: int = 0  # 0 for a format that is only read
    max_bytes: int | None = None  # of the samples, where the file stores them raw
    depths: tuple[str, ...] = ("8",)
    spaces: tuple[str, ...] = ("grey", "rgb")
    alpha: Literal["none", "binary", "full"] = "full"
    grey_alpha: bool = False
    frames: Literal["one", "animation", "pages"] = "one"
    metadata: bool = True  # an ICC profile, EXIF and XMP
    lossy: bool = False
    bands: bool = False  # beyond the colours and alpha
    reader: str = ""  # the modules in `codecs`, where they are not named after the format
    writer: str = ""


# TGA has no mark, so it is tried last: without or with a palette, a size that is not zero, and a known depth.
_TGA_HEADER = (
    rb".(\0[\x02\x03\x0a\x0b]\0{4}[\0\x10\x18\x20]|\x01[\x01\x09]....[\x0f\x10\x18\x20])"
    rb"....((?!\0\0)..){2}[\x01\x08\x0f\x10\x18\x20][\0-\x3f]"
)

FORMATS = {
    entry.name: entry
    for entry in (
        # The side is limited by libpng's default, which most readers keep.
        Format(
            "png",
            (".png", ".apng"),
            rb"\x89PNG\r\n\x1a\n",
            10**6,
            None,
            ("8", "16"),
            grey_alpha=True,
            frames="animation",
        ),
        Format(
            "jpeg",
            (".jpg", ".jpeg", ".jpe", ".jfif"),
            rb"\xff\xd8\xff",
            65_500,
            spaces=("grey", "rgb", "cmyk"),
            alpha="none",
            lossy=True,
        ),
        Format(
            "tiff",
            (".tif", ".tiff"),
            rb"II[*+]\0|MM\0[*+]",
            2**32 - 1,
            depths=tuple(DEPTHS),
            spaces=("grey", "rgb", "cmyk"),
            grey_alpha=True,
            frames="pages",
            bands=True,
        ),
        Format("webp", (".webp",), rb"RIFF....WEBP", 16_383, spaces=("rgb",), frames="animation", lossy=True),
        # libavif refuses to read more than 16384 x 16384 pixels.
        Format("avif", (".avif",), rb"....ftyp(....)*?avi[fs]", 16_384, lossy=True),
        Format("bmp", (".bmp",), rb"BM.{12}[\x0c-\x7c]\0\0\0", 2**31 - 1, 2**31 - 2**20, metadata=False),
        Format("gif", (".gif",), rb"GIF8[79]a", 65_535, alpha="binary", frames="animation", metadata=False),
        Format("heic", (".heic", ".heif", ".hif"), rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)"),
        Format("jxl", (".jxl",), rb"\xff\x0a|\0\0\0\x0cJXL ", 2**30 - 1, depths=tuple(DEPTHS), lossy=True),
        Format("jp2", (".jp2", ".jpf"), rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", 2**31 - 1, depths=("8", "16")),
        Format("exr", (".exr",), rb"v/1\x01", 2**20, depths=("float",), grey_alpha=True, metadata=False, bands=True),
        Format(
            "pnm",
            (".pnm", ".ppm", ".pgm", ".pbm"),
            rb"P[1-6]\s+[#\d]",
            65_535,
            depths=("8", "16"),
            alpha="none",
            metadata=False,
            reader="oiio",
            writer="oiio",
        ),
        # The reference coder stops at 400 million pixels.
        Format("qoi", (".qoi",), rb"qoif", 2**32 - 1, 4 * 399_000_000, spaces=("rgb",), metadata=False),
        Format("dds", (".dds",), rb"DDS \x7c\0\0\0", 32_768, metadata=False, reader="oiio", writer="plain"),
        Format("tga", (".tga",), _TGA_HEADER, 65_535, metadata=False, reader="plain", writer="plain"),
    )
}
WRITABLE = tuple(name for name, entry in FORMATS.items() if entry.max_side)


def format_of_content(head: bytes) -> Format | None:
    head = head[:SIGNATURE_BYTES]
    return next((entry for entry in FORMATS.values() if re.match(entry.signature, head, re.DOTALL)), None)


def format_of_name(name: str | Path) -> Format | None:
    extension = Path(name).suffix.lower()
    return next((entry for entry in FORMATS.values() if extension in entry.extensions), None)


def rewritable(source: Format) -> Format:
    """The output format when none is named: the input's own, or PNG for one that is only read."""
    return source if source.name in WRITABLE else FORMATS["png"]


@dataclass(frozen=True)
class FileOptions:
    """The size and the kind of file to write. `None` follows the input."""

    scale: float | None = None
    width: int | None = None
    height: int | None = None
    format: str | None = None
    depth: str | None = None
    quality: int | None = None
    background: tuple[int, int, int] | None = None
    frame: int | None = None
    dpi: float | Literal["keep"] | None = None
    nodata: float | None = None
    strip: bool = False
    max_pixels: int | None = None  # by default MAX_PIXELS, or from TIFF to TIFF what the disk has room for

    def __post_init__(self) -> None:
        """A value may come in any of the forms that people give."""
        for name, value in vars(self).copy().items():
            if value is not None:
                object.__setattr__(self, name, _checked(name, value))


def _checked(name: str, value: Any) -> Any:
    if name in _WHOLE_NUMBERS:
        return checked_number(name, value, *_WHOLE_NUMBERS[name])
    if name == "dpi" and value != "keep":
        return checked_number(name, value, 1, 10**6, is_fractional=True)
    if name == "format":
        value = getattr(format_of_name(f"name.{value}"), "name", value)
        check_choice(name, value, WRITABLE)
    if name == "depth":
        check_choice(name, value := str(value), DEPTHS)
    return _colour(value) if name == "background" else value


def _colour(value: Any) -> tuple[int, ...]:
    try:
        levels = ImageColor.getrgb(value if isinstance(value, str) else "rgb({}, {}, {})".format(*value))
    except (ValueError, TypeError, IndexError) as error:
        raise SettingsError(f"--background is {value!r}; give a colour such as white or '#336699'") from error
    return tuple(min(level, 255) for level in levels[:3])
