"""The sections that time each kind of content, each format, and pictures larger than memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import sresolve
from sresolve.files.formats import FORMATS, WRITABLE
from tools.benchmark.bench import Bench
from tools.benchmark.commands import SRESOLVE, saved_as, upscale_command
from tools.benchmark.pictures import FULL_HD
from tools.benchmark.timing import Check, Entry, Race, command, race, time_call

_TILE = 512


def contents(bench: Bench) -> Iterator[Race]:
    """Data, labels, pixel art, --wrap and --scale 1, by the command and by upscale_file, small and large."""
    for size in ((128, 128), FULL_HD):
        pixels = bench.pictures.nature(size).pixels
        colour, grey = saved_as(bench, "colour.tif", pixels), saved_as(bench, "grey.tif", pixels[..., 1])
        data = saved_as(bench, "data.tif", pixels[..., 1] * np.uint16(9))
        mask = saved_as(
            bench, "mask.tif", np.asarray(Image.fromarray(pixels[..., 1]).reduce(8).resize(pixels.shape[1::-1])) // 32
        )
        runs = {
            "colour": (colour, {}),
            "grey": (grey, {}),
            "data": (data, {}),
            "labels": (mask, {"content": "labels"}),
            "pixel art": (colour, {"content": "pixel-art"}),
            "--wrap": (colour, {"wrap": "both"}),
            "--scale 1": (colour, {"scale": 1}),
        }
        target, entries = bench.scratch / "out.tif", []
        for name, (source, options) in runs.items():
            call = partial(sresolve.upscale_file, source, target, force=True, **options)
            entries.append(
                upscale_command(
                    name, source, target, *(f"--{key}={value}" for key, value in options.items()), warm=False
                )
            )
            entries.append(Entry(f"{name}, upscale_file", partial(time_call, call)))
        result = race(f"Contents, {pixels.shape[1]}x{len(pixels)}, TIFF to TIFF", entries, bench.repeats)
        result.check_ratio("data", "grey", 1.3)
        yield result


def formats(bench: Bench) -> Iterator[Race]:
    """Reading and writing each format. Pixels are only repeated, so the enlargement takes no time."""
    for size in ((128, 128), FULL_HD):
        pixels = bench.pictures.nature(size).pixels
        original, entries = saved_as(bench, "original.png", pixels), []
        for name in WRITABLE:
            source = bench.scratch / f"in{FORMATS[name].extensions[0]}"
            sresolve.upscale_file(original, source, 1, content="pixel-art", force=True)
            entries.append(upscale_command(name, source, source.with_stem("out"), "--content=pixel-art", warm=False))
        yield race(f"Formats, {pixels.shape[1]}x{len(pixels)} in and twice that out", entries, bench.repeats)


def pairs(bench: Bench) -> Iterator[Race]:
    """Training on real pairs."""
    folder = bench.pictures.folder / "zoom_pairs/realsr"
    words = (
        "train",
        folder / "small",
        "--ref",
        folder / "large",
        "--output",
        bench.scratch / "m.npz",
        "--force",
        "--quiet",
    )
    call = partial(sresolve.train, folder / "small", ref=folder / "large")
    entries = [command("train --ref", SRESOLVE, *words, warm=False), Entry("sresolve.train", partial(time_call, call))]
    yield race("50 pairs of 128x128 and 512x512", entries, 1)


def tiff(bench: Bench) -> Iterator[Race]:
    """Peak memory from TIFF to TIFF at `fast` on 40 and 400 megapixels, once."""
    entries = []
    for megapixels in (40, 400):
        side = round((megapixels * 1e6) ** 0.5) // bench.pictures.shrink
        source = _tiled_file(bench, side)
        entries.append(
            upscale_command(f"{megapixels} megapixels", source, bench.scratch / "out.tif", "--preset=fast", warm=False)
        )
    result = race("RGB, TIFF to TIFF", entries, 1)
    small, large = (result.peak_mb(entry.name) for entry in entries)
    result.checks += [Check("peak memory, MB", large, 600), Check("its ratio to the smaller's", large / small, 1.1)]
    yield result


def shapes(bench: Bench) -> Iterator[Race]:
    """Peak memory for 100 bands, 4,000 bands and a strip 300,000 pixels wide, once."""
    grey = bench.pictures.nature().pixels[..., 1]
    for shape in ((400, 400, 100), (16, 16, 4000), (16, 300_000, 1)):
        rows, cols, count = shape
        bands = np.resize(grey[:rows, :cols], (count, rows, cols // bench.pictures.shrink)).transpose(
            1, 2, 0
        ) * np.uint16(9)
        tifffile.imwrite(
            source := bench.scratch / "in.tif",
            bands.squeeze(),
            photometric="minisblack",
            planarconfig="contig" if count > 1 else None,
        )
        entry = upscale_command("command", source, bench.scratch / "out.tif", "--preset=fast", warm=False)
        result = race(f"16-bit data of shape {bands.shape}", [entry], 1)
        result.checks.append(Check("peak memory, MB", result.peak_mb("command"), 400 + 10 * bands.nbytes / 1e6))
        yield result


def _tiled_file(bench: Bench, side: int) -> Path:
    pixels, path = bench.pictures.nature((1024, 1024)).pixels, bench.scratch / f"{side}.tif"
    tile, count = np.resize(pixels[:_TILE, :_TILE], (_TILE, _TILE, 3)), (-(-side // _TILE)) ** 2
    tifffile.imwrite(
        path, iter([tile] * count), shape=(side, side, 3), dtype="u1", tile=(_TILE, _TILE), photometric="rgb"
    )
    return path
