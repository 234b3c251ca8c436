"""HEIC, read through the optional pillow-heif. Only the primary picture is taken."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np

from sresolve.errors import SresolveError
from sresolve.files.codecs.pillow import metadata_of
from sresolve.files.colour import cicp_chunks, with_straight_alpha
from sresolve.files.picture import Frame, FrameHeader, Header, plain_space


def read_header(data: bytes) -> Header:
    try:
        import pillow_heif
    except ImportError as error:
        raise SresolveError("is a HEIC file, which needs an extra; run: pip install 'sresolve[heic]'") from error
    container = pillow_heif.open_heif(BytesIO(data), convert_hdr_to_8bit=False)
    image: Any = container[container.primary_index]
    # libheif turns the pixels as the container says; EXIF only repeats that.
    metadata = replace(metadata_of(image.info), orientation=1)
    if not metadata.icc and (codes := image.info.get("nclx_profile")):
        metadata = replace(
            metadata, colour_chunks=cicp_chunks(codes["color_primaries"], codes["transfer_characteristics"])
        )
    if len(container) > 1:
        metadata = replace(
            metadata, notes=(*metadata.notes, f"only the primary of its {len(container)} pictures is read")
        )

    def decode(_: range) -> Iterator[Frame]:
        pixels = np.atleast_3d(np.asarray(image))
        has_alpha, space = plain_space(pixels.shape[2])
        yield Frame(
            with_straight_alpha(pixels) if image.premultiplied_alpha else pixels, has_alpha, None, space, metadata
        )

    return Header([FrameHeader(image.size[::-1], 8 if image.info["bit_depth"] > 8 else 4, metadata)], decode)
