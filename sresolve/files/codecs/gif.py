"""GIF. All frames share one palette and are not dithered, so that what stands still does not flicker."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from sresolve.core.arrays import Array
from sresolve.files.codecs.animation import changes, ticks
from sresolve.files.codecs.pillow import header_of, pixels_of
from sresolve.files.picture import Frame, Header, Picture, plain_space

_CLEAR = 255  # the palette index of transparent pixels
_PALETTE_SAMPLES = 1 << 18
_KEEP, _ERASE = 1, 2  # what happens to a frame before the next is drawn
_MAX_COUNT = 65_535
# A clear pixel, with a palette of its own. As a first frame, it makes Pillow's screen one that can be transparent.
_CLEAR_FRAME = bytes.fromhex("21f9040500000000 2c000000000100010080 ff000000ff00 0202440100")


class _Watched(BytesIO):
    """Pillow takes the end of the data for the end of the animation."""

    ran_out = False

    def read(self, size: int | None = -1) -> bytes:
        found = super().read(size)
        self.ran_out |= bool(size) and not found
        return found


def read_header(data: bytes) -> Header:
    header = header_of(GifImagePlugin.GifImageFile, data)
    image = GifImagePlugin.GifImageFile(file := _Watched(data))
    if (image.n_frames > 1 or header.plays is not None) and file.ran_out:
        raise ValueError("it has no end mark, so frames may be missing")
    decode = partial(_animation, data, image.mode == "L") if image.n_frames > 1 else header.decode
    # A GIF counts the repeats after the first showing, and plays once when it gives no count.
    return Header(header.frames, decode, plays=1 if header.plays is None else header.plays and header.plays + 1)


def _animation(data: bytes, may_be_grey: bool, indices: range) -> Iterator[Frame]:
    """As browsers show it: the screen begins clear, and an erased frame leaves it clear."""
    palette_end = 13 + (3 << (data[10] & 7) + 1 if data[10] & 128 else 0)
    image: Any = GifImagePlugin.GifImageFile(BytesIO(data[:palette_end] + _CLEAR_FRAME + data[palette_end:]))
    for index in range(indices.stop):
        image.seek(index + 1)
        if image.disposal_method == _ERASE:
            image.dispose = Image.new("RGBA", image.dispose.size).im
        if index in indices:
            pixels = pixels_of(image)
            if may_be_grey and pixels[..., 3].all() and (pixels[..., 1:3] == pixels[..., :1]).all():
                pixels = pixels[..., :1]
            has_alpha, space = plain_space(pixels.shape[2])
            yield Frame(pixels, has_alpha, None, space, milliseconds=image.info.get("duration", 0))


def write(file: IO[bytes], picture: Picture, quality: int | None) -> None:
    frames = picture.frames
    transparent = any(frame.has_alpha and frame.pixels[..., -1].min() < 128 for frame in frames)
    palette, indexed = _indexed(frames, _CLEAR if transparent else 256)
    screen = Image.new("P", frames[0].size[::-1])
    screen.putpalette(palette.tobytes().ljust(768, b"\0"))
    screen.info["version"] = b"89a"
    layout: dict[str, Any] = {"background": _CLEAR} if transparent else {}
    if picture.plays not in (None, 1):
        layout["loop"] = picture.plays and min(picture.plays - 1, _MAX_COUNT)
    file.writelines(GifImagePlugin.getheader(screen, info=layout)[0])

    # A clear pixel shows what lies beneath, so a transparent animation needs whole frames on an erased screen.
    parts = ((0, 0, indices) for indices in indexed) if transparent else changes(indexed)
    control = {"transparency": _CLEAR, "disposal": _ERASE} if transparent else {"disposal": _KEEP}
    for (top, left, indices), centiseconds in zip(parts, _delays(frames), strict=True):
        file.writelines(
            GifImagePlugin.getdata(Image.fromarray(indices), (left, top), duration=10 * centiseconds, **control)
        )
    file.write(b";")


def _delays(frames: Sequence[Frame]) -> list[int]:
    """In hundredths of a second. Browsers play a delay of one as ten, so no longer frame is rounded down to it."""
    rounded = ticks(frames, 10, _MAX_COUNT)
    return [max(delay, 2) if frame.milliseconds > 10 else delay for frame, delay in zip(frames, rounded, strict=True)]


def _indexed(frames: Sequence[Frame], n_colours: int) -> tuple[Array, list[Array]]:
    """The palette, (colours, 3), and each frame's indices into it."""
    if all(frame.pixels.shape[2] == 1 for frame in frames):
        return np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3), [frame.pixels[..., 0] for frame in frames]
    palette = _palette(frames, n_colours)
    # Pillow's own mapping looks at six bits a channel, which would turn white into light grey.
    nearest = np.full(1 << 24, -1, np.int16)
    return palette, [_mapped(frame, palette, nearest) for frame in frames]


def _palette(frames: Sequence[Frame], n_colours: int) -> Array:
    random = np.random.default_rng(0)
    samples = []
    for frame in frames:
        pixels = frame.pixels.reshape(-1, frame.pixels.shape[2])
        if len(pixels) > (share := _PALETTE_SAMPLES // len(frames) + 1):
            pixels = pixels[random.integers(len(pixels), size=share)]
        samples.append(pixels[pixels[:, -1] >= 128, :3] if frame.has_alpha else pixels)
    visible = np.concatenate(samples)
    if not len(visible):
        return np.zeros((1, 3), np.uint8)
    quantised = Image.fromarray(visible[None]).quantize(n_colours, Image.Quantize.MEDIANCUT)
    return np.array(quantised.getpalette(), np.uint8).reshape(-1, 3)[:n_colours]


def _mapped(frame: Frame, palette: Array, nearest: Array) -> Array:
    """`nearest` caches the palette index of every 24-bit colour met so far."""
    entries = palette.astype(np.float32)
    pixels = frame.pixels.reshape(-1, frame.pixels.shape[2])
    indices = np.empty(len(pixels), np.uint8)
    for start in range(0, len(pixels), 1 << 14):
        colours = pixels[start : start + (1 << 14), :3]
        keys = colours @ np.array([1 << 16, 1 << 8, 1])
        new = nearest[keys] < 0
        nearest[keys[new]] = ((entries**2).sum(axis=1) - 2 * (colours[new] @ entries.T)).argmin(axis=1)
        indices[start : start + len(keys)] = nearest[keys]
    if frame.has_alpha:
        indices[pixels[:, -1] < 128] = _CLEAR
    return indices.reshape(frame.size)
