"""OME-XML. All that does not speak of the pixel grid, the sample type or the file's own name stays as it is."""

from __future__ import annotations

from dataclasses import dataclass
from xml.dom import minidom

from sresolve.files.picture import Change, TiffTag

_TYPES = {"float32": "float", "float64": "double"}  # the integers have NumPy's names
_SHAPES = ("Ellipse", "Label", "Line", "Mask", "Point", "Polygon", "Polyline", "Rectangle")
_IDENTITY = {"A00": 1, "A01": 0, "A02": 0, "A10": 0, "A11": 1, "A12": 0}


@dataclass(frozen=True)
class Ome:
    xml: str

    name = "OME-XML"

    @property
    def spans_files(self) -> bool:
        """Whether some of its planes lie in other files."""
        root = _root(self.xml)
        return bool(_all(root, "BinaryOnly")) or len({uuid.getAttribute("FileName") for uuid in _all(root, "UUID")}) > 1

    def of_plane(self, image_index: int, place: dict[str, int]) -> Ome:
        """`place` holds the plane's index along Z, C and T."""
        root = _root(self.xml)
        images = _all(root, "Image")
        kept = images.pop(image_index)
        gone = {image.getAttribute("ID") for image in images}
        _remove(images + [ref for ref in _all(root, "ImageRef") if ref.getAttribute("ID") in gone])
        (pixels,) = _all(kept, "Pixels")
        channels = _all(pixels, "Channel")
        own = channels.pop(place["C"]) if channels else None
        _remove(channels)
        _set(pixels, SizeZ=1, SizeT=1, SizeC=(own and own.getAttribute("SamplesPerPixel")) or 1)
        first, *others = _all(pixels, "TiffData")
        _remove(others)
        _set(first, IFD=0, PlaneCount=1, FirstZ=0, FirstC=0, FirstT=0)
        for plane in _all(pixels, "Plane"):
            if all(int(plane.getAttribute(f"The{axis}")) == index for axis, index in place.items()):
                _set(plane, TheZ=0, TheC=0, TheT=0)
            else:
                _remove([plane])
        return Ome(root.toxml())

    def changed(self, change: Change) -> Ome:
        root = _root(self.xml)
        # Planes with no UUID are in the file that holds the XML, whatever its name.
        _remove(_all(root, "UUID"))
        _unset(root, "UUID")
        for pixels in _all(root, "Pixels"):
            old = int(pixels.getAttribute("SizeY")), int(pixels.getAttribute("SizeX"))
            for axis, before, after in zip("YX", old, change.new_size(old), strict=True):
                pixels.setAttribute(f"Size{axis}", str(after))
                if pitch := pixels.getAttribute(f"PhysicalSize{axis}"):
                    pixels.setAttribute(f"PhysicalSize{axis}", str(float(pitch) / (after / before)))
            # As the TIFF is written. A peak can come out higher than the sensor could count.
            _set(pixels, BigEndian="false")
            _unset(pixels, "SignificantBits")
            if any(channel.getAttribute("SamplesPerPixel") not in ("", "1") for channel in _all(pixels, "Channel")):
                _set(pixels, Interleaved="true")
            if change.dtype or pixels.getAttribute("Type") == "bit":
                _set(pixels, Type=_TYPES.get(change.dtype or "", change.dtype or "uint8"))
        for shape in (shape for name in _SHAPES for shape in _all(root, name)):
            _scale_shape(shape, change.zoom)
        return Ome(root.toxml())

    def text(self) -> str:
        return f'<?xml version="1.0" encoding="UTF-8"?>{_root(self.xml).toxml()}'

    def tags(self) -> list[TiffTag]:
        return []


def _scale_shape(shape: minidom.Element, zoom: tuple[float, float]) -> None:
    """A region's coordinates stay, and its transform takes them to the new pixels."""
    if not _all(shape, "Transform") and shape.ownerDocument:
        name = f"{shape.prefix}:Transform" if shape.prefix else "Transform"
        added = shape.ownerDocument.createElementNS(shape.namespaceURI, name)
        _set(added, **_IDENTITY)
        shape.insertBefore(added, shape.firstChild)
    for transform in _all(shape, "Transform"):
        for name in _IDENTITY:
            factor = zoom[1] if name.startswith("A0") else zoom[0]
            transform.setAttribute(name, str(float(transform.getAttribute(name)) * factor))


def _root(xml: str) -> minidom.Element:
    root = minidom.parseString(xml).documentElement
    assert root is not None
    return root


def _all(parent: minidom.Element, name: str) -> list[minidom.Element]:
    """In OME's own namespace, so that annotations are left alone."""
    return list(parent.getElementsByTagNameNS(parent.namespaceURI or "*", name))


def _set(element: minidom.Element, **attributes: object) -> None:
    for name, value in attributes.items():
        element.setAttribute(name, str(value))


def _unset(element: minidom.Element, name: str) -> None:
    if element.hasAttribute(name):
        element.removeAttribute(name)


def _remove(elements: list[minidom.Element]) -> None:
    for element in elements:
        if element.parentNode:
            element.parentNode.removeChild(element)
