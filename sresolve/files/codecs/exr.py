"""OpenEXR. Its colours are linear light, already multiplied by alpha, so alpha is enlarged as one more band."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from sresolve.errors import SresolveError
from sresolve.files.codecs import oiio
from sresolve.files.colour import LINEAR_LIGHT
from sresolve.files.picture import COLOUR_CHANNELS, ExrHeader, Frame, FrameHeader, Header, Metadata, Picture, Space

_OF_THE_CODING = ("compression", "oiio:", "openexr:", "ICCProfile")


def read_header(data: bytes) -> Header:
    with oiio.opened(data) as reader:
        spec, has_parts = oiio.library.ImageSpec(reader.spec()), reader.seek_subimage(1, 0)
    if has_parts or spec.deep:
        raise SresolveError("has several parts or deep samples; merge them, with oiiotool's --siappend or --flatten")
    space: Space = "rgb" if spec.channelnames[:3] == ("R", "G", "B") else "grey"
    attributes = [each for each in spec.extra_attribs if not each.name.startswith(_OF_THE_CODING)]
    header = ExrHeader(
        channels=spec.channelnames,
        attributes=tuple((each.name, str(each.type), each.value) for each in attributes),
        corner=(spec.y - spec.full_y, spec.x - spec.full_x),
        shown_size=(spec.full_height, spec.full_width),
        stored_size=(spec.height, spec.width),
    )
    chunks = [LINEAR_LIGHT] if space == "rgb" else []
    if points := spec.getattribute("chromaticities"):  # white comes last here, and first in PNG
        chunks.append((b"cHRM", struct.pack(">8I", *(max(round(at * 100_000), 0) for at in points[6:] + points[:6]))))
    metadata = Metadata(colour_chunks=tuple(chunks), exr=header)

    def decode(_: range) -> Iterator[Frame]:
        yield Frame(oiio.samples_of(data), False, None, space, metadata, kind="data")

    return Header([FrameHeader(header.stored_size, spec.pixel_bytes(), metadata)], decode)


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frame = picture.frames[0]
    pixels = frame.pixels if frame.pixels.dtype == np.float16 else frame.pixels.astype(np.float32)
    if frame.has_alpha:
        pixels = np.concatenate([pixels[..., :-1] * pixels[..., -1:], pixels[..., -1:]], axis=2)
    spec = oiio.spec_for(pixels, {"compression": "zip"})
    spec.channelnames = _channel_names(frame)
    if header := frame.metadata.exr:
        _describe(spec, header)
    # Or the library would stamp the time, and equal runs would give different files.
    spec["DateTime"] = spec.getattribute("DateTime") or ""
    oiio.write_samples(file, pixels, spec, ".exr")


def _channel_names(frame: Frame) -> tuple[str, ...]:
    if frame.metadata.exr and len(frame.metadata.exr.channels) == frame.pixels.shape[2]:
        return frame.metadata.exr.channels
    n_colours = COLOUR_CHANNELS[frame.space]
    # Readers sort the channels by name.
    bands = (f"band{n_colours + number + 1:04}" for number in range(frame.extra_bands))
    return (*("RGB" if n_colours == 3 else "Y"), *bands, *"A" * frame.has_alpha)


def _describe(spec: Any, header: ExrHeader) -> None:
    for name, kind, value in header.attributes:
        spec.attribute(name, oiio.library.TypeDesc(kind), value)
    zoom = np.divide((spec.height, spec.width), header.stored_size)
    spec.y, spec.x = np.rint(zoom * header.corner).astype(int).tolist()
    spec.full_height, spec.full_width = np.rint(zoom * header.shown_size).astype(int).tolist()
