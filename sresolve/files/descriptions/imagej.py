"""ImageJ's header of `key=value` lines, and its binary block of slice labels, display ranges and lookup tables."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tifffile

from sresolve.core.arrays import Array
from sresolve.files.picture import Change, TiffTag

_OF_THE_STACK = ("images", "channels", "slices", "frames", "hyperstack", "mode", "loop")
_OF_THE_VALUES = ("min", "max", "cf", "vunit", "zeroclip", *(f"c{index}" for index in range(10)))
_CARRIED = ("Info", "Labels", "Ranges", "LUTs", "Properties")
_DRAWINGS = ("ROI", "Overlays")


@dataclass(frozen=True)
class ImageJ:
    header: dict[str, str]
    extras: dict[str, Any]
    has_drawings: bool  # which are in the old pixels, and are left out

    name = "ImageJ header"

    @classmethod
    def of_file(cls, tiff: tifffile.TiffFile, page: Any) -> ImageJ:
        header = dict(line.split("=", 1) for line in page.description.splitlines() if "=" in line)
        found = tiff.imagej_metadata or {}
        extras = {key: found[key] for key in _CARRIED if key in found}
        if isinstance(extras.get("Labels"), str):  # tifffile gives a list of one as its item
            extras["Labels"] = [extras["Labels"]]
        if "LUTs" in extras:
            extras["LUTs"] = list(np.reshape(extras["LUTs"], (-1, 3, 256)))
        return cls(header, extras, any(key in found for key in _DRAWINGS))

    def of_plane(self, index: int) -> ImageJ:
        """Channels vary fastest in a stack."""
        header = {key: value for key, value in self.header.items() if key not in _OF_THE_STACK}
        channel, extras = index % int(self.header.get("channels", 1)), dict(self.extras)
        if shown := extras.pop("Ranges", ())[2 * channel : 2 * channel + 2]:
            header["min"], header["max"] = map(str, shown)
        for key, own in (("Labels", index), ("LUTs", channel)):
            if items := extras.pop(key, [])[own : own + 1]:
                extras[key] = items
        return replace(self, header=header, extras=extras)

    @property
    def only_table(self) -> Array | None:
        """As a TIFF's colour map, which is where ImageJ looks for the table of a single channel."""
        tables = self.extras.get("LUTs", [])
        return tables[0] * np.uint16(256) if len(tables) == 1 else None

    def changed(self, change: Change) -> ImageJ:
        """The size of a pixel is in the resolution tags."""
        header, extras = dict(self.header), dict(self.extras)
        for key, zoom in zip(("yorigin", "xorigin"), change.zoom, strict=True):
            if key in header:
                header[key] = str(float(header[key]) * zoom)
        if change.rescales_values:
            header = {key: value for key, value in header.items() if key not in _OF_THE_VALUES}
            extras.pop("Ranges", None)
        if change.sets_dpi:
            header["unit"] = "inch"
        return replace(self, header=header, extras=extras)

    def text(self) -> str:
        return "".join(f"{key}={value}\n" for key, value in self.header.items())

    def tags(self) -> list[TiffTag]:
        return [tag[:4] for tag in tifffile.imagej_metadata_tag(self.extras, "<")]
