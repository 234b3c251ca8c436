"""What a file holds, and how its picture seems to have been degraded."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from sresolve.core.presets import choose_frames
from sresolve.files.atomic import Location, name_of
from sresolve.files.colour import is_opaque, profile_name
from sresolve.files.formats import FileOptions
from sresolve.files.images import open_image
from sresolve.files.metadata import exif_summary, has_location
from sresolve.jobs.enlarging import describe_degradation
from sresolve.settings import Settings


def inspect_file(location: Location, settings: Settings, options: FileOptions) -> dict[str, Any]:
    """Facts that are ready for JSON. Size, depth and metadata are those of the first frame, turned upright."""
    source = open_image(location, options.frame)
    picture = source.decode(options.max_pixels)
    first = picture.frames[0]
    metadata = first.metadata
    return {
        "file": name_of(location),
        "format": picture.format.name,
        "width": first.size[1],
        "height": first.size[0],
        "colour": first.space,
        "channels": first.pixels.shape[2],
        "depth": first.pixels.dtype.name,
        "transparent": not all(map(is_opaque, picture.frames)),
        "frames": len(source.header.frames),
        "animation": None
        if picture.plays is None
        else {"milliseconds": round(sum(frame.milliseconds for frame in picture.frames)), "plays": picture.plays},
        "orientation": source.frames[0].metadata.orientation,
        "dpi": metadata.dpi and [round(value, 2) for value in metadata.dpi],
        "profile": metadata.icc and profile_name(metadata.icc),
        "colour_chunks": [kind.decode() for kind, _ in metadata.colour_chunks],
        "exif": metadata.exif and exif_summary(metadata.exif),
        "xmp": bool(metadata.xmp),
        "location": has_location(metadata),
        "notes": list(metadata.notes),
        "content": choose_frames(settings, picture.frames)[1],
        "nodata": None if first.nodata is None else f"{first.nodata:.17g}",
        "degradation": asdict(describe_degradation(picture.frames, settings)),
    }
