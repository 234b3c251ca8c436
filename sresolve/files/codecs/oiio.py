"""What goes through OpenImageIO, which keeps the depth and the profile that Pillow or imagecodecs would lose.

PNM and DDS need no more than this module. The library takes only names of files, so it works in a private folder.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from sresolve.core.arrays import Array
from sresolve.errors import SresolveError
from sresolve.files.formats import format_of_content
from sresolve.files.picture import Frame, FrameHeader, Header, Metadata, Picture, plain_space

library: Any = import_module("OpenImageIO")
library.attribute("try_all_readers", 0)
library.attribute("limits:imagesize_MB", 0)  # --max-pixels takes its place

_STRAIGHT_ALPHA = "oiio:UnassociatedAlpha"
_TYPES = {"float16": "half", "float32": "float"}


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    """The library's reader."""
    found, hints = format_of_content(data), library.ImageSpec()
    hints[_STRAIGHT_ALPHA] = 1
    with TemporaryDirectory(prefix="sresolve-") as folder:
        path = Path(folder, "picture" + (found.extensions[0] if found else ""))
        path.write_bytes(data)
        if not (reader := library.ImageInput.open(str(path), hints)):
            raise ValueError(_first_line(library.geterror(), path))
        try:
            yield reader
        finally:
            reader.geterror()  # or it is printed
            reader.close()


def samples_of(data: bytes) -> Array:
    """(rows, cols, channels), in the widest type that a channel has."""
    with opened(data) as reader:
        samples: Array | None = reader.read_image(reader.spec().format)
        if samples is None:
            raise ValueError(reader.geterror().partition("\n")[0])
        return samples


def still(data: bytes, spec: Any, metadata: Metadata) -> Header:
    """Of one grey or RGB picture, with the last of two or four channels as alpha."""
    if spec.nchannels > 4:
        raise SresolveError(f"has {spec.nchannels} bands, which are read only from TIFF and EXR; convert it to one")
    has_alpha, space = plain_space(spec.nchannels)

    def decode(_: range) -> Iterator[Frame]:
        yield Frame(samples_of(data), has_alpha, None, space, metadata)

    return Header([FrameHeader((spec.height, spec.width), spec.pixel_bytes(), metadata)], decode)


def profile_in(spec: Any) -> bytes | None:
    profile = spec.getattribute("ICCProfile")
    return None if profile is None else bytes(profile)


def read_header(data: bytes) -> Header:
    with opened(data) as reader:
        spec, has_mipmaps = library.ImageSpec(reader.spec()), reader.seek_subimage(0, 1)
    if (layout := spec.getattribute("textureformat") or "Plain Texture") != "Plain Texture":
        raise SresolveError(f"is a {layout.lower()} of several pictures; export each one, with texconv or GIMP")
    notes = ("its mipmaps were left out",) * has_mipmaps
    return still(data, spec, Metadata(notes=notes))


def spec_for(pixels: Array, attributes: Mapping[str, Any]) -> Any:
    rows, cols, channels = pixels.shape
    spec = library.ImageSpec(cols, rows, channels, _TYPES.get(pixels.dtype.name, pixels.dtype.name))
    for name, value in {_STRAIGHT_ALPHA: 1, **attributes}.items():
        if isinstance(value, bytes):
            spec.attribute(name, library.TypeDesc(f"uint8[{len(value)}]"), np.frombuffer(value, np.uint8))
        elif value is not None:
            spec[name] = value
    return spec


def write_samples(file: IO[bytes], pixels: Array, spec: Any, extension: str) -> None:
    with TemporaryDirectory(prefix="sresolve-") as folder:
        path = Path(folder, "picture" + extension)
        writer = library.ImageOutput.create(str(path))
        if not (writer.open(str(path), spec) and writer.write_image(np.ascontiguousarray(pixels)) and writer.close()):
            raise OSError(_first_line(writer.geterror(), path))
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    pixels = picture.frames[0].pixels
    write_samples(file, pixels, spec_for(pixels, {}), picture.format.extensions[0])


def _first_line(message: str, private: Path) -> str:
    return message.partition("\n")[0].replace(str(private), "it")
