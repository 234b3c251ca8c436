"""The sections that time whole commands, from start-up to the written file."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from sresolve.core.arrays import Array, Size
from sresolve.core.imaging.raster import Raster
from sresolve.core.metrics.convention import Convention, luma, score
from sresolve.core.parallel import workers
from tools.benchmark.bench import Bench
from tools.benchmark.contenders import entry, lanczos, ours
from tools.benchmark.timing import Check, Entry, Race, command, race, time_call

SRESOLVE = Path(sys.executable).with_name("sresolve")

_SHELL_LOOP = 'for file in "$1"/*; do "$0" upscale "$file" "$2/${file##*/}" --force; done'
_SCIKIT_SSIM = """
import sys, numpy, PIL.Image, skimage.metrics
pair = [numpy.asarray(PIL.Image.open(path).convert("L")) for path in sys.argv[1:]]
skimage.metrics.structural_similarity(*pair, gaussian_weights=True, use_sample_covariance=False)
"""


def png(bench: Bench) -> Iterator[Race]:
    """What the whole command adds, PNG to PNG, and the size of its file."""
    for case in (bench.pictures.photograph(), bench.pictures.screenshot()):
        source, target = saved_as(bench, "in.png", case.pixels), bench.scratch / "out.png"
        pillow = partial(time_call, lambda pixels=case.pixels: _pillow_png(lanczos(pixels, 2).pixels))
        entries = [
            upscale_command("command", source, target),
            entry("in memory", ours(), case),
            Entry("Pillow", pillow),
        ]
        result = race(f"{case}, PNG to PNG", entries, bench.repeats)
        added = result.seconds("command") - result.seconds("in memory")
        bytes_ratio = target.stat().st_size / len(_pillow_png(np.asarray(Image.open(target))))
        result.checks.append(Check("time added / Pillow's Lanczos and save", added / result.seconds("Pillow"), 1))
        result.checks.append(Check("file size / Pillow's default", bytes_ratio, 1.15))
        yield result


def startup(bench: Bench) -> Iterator[Race]:
    """--help and a 64x64 icon, beside bare imports."""
    icon = saved_as(bench, "icon.png", bench.pictures.nature((64, 64)).pixels)
    light, heavy = "import numpy, click", "import numpy, scipy.linalg, imageio.v3, click"
    entries = [command("--help", SRESOLVE, "--help"), upscale_command("icon", icon, bench.scratch / "out.png")]
    entries += [command(code, sys.executable, "-c", code) for code in (light, heavy)]
    result = race("Start-up", entries, 3 * bench.repeats)
    result.check_ratio("--help", light, 1)
    result.check_ratio("icon", heavy, 2)
    yield result


def kinds(bench: Bench) -> Iterator[Race]:
    """JPEG, screenshot, RGBA, 16-bit and animated files."""
    pixels = bench.pictures.photograph().pixels
    y, x = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]
    alpha = ((1 - np.hypot(x, y)) * 4000).clip(0, 255).astype(np.uint8)
    deep, animation = bench.scratch / "16-bit.png", bench.scratch / "animation.webp"
    deep.write_bytes(imagecodecs.png_encode(pixels * np.uint16(257)))
    first, *rest = (Image.fromarray(np.roll(pixels, 8 * step, axis=1)).reduce(4) for step in range(16))
    first.save(animation, save_all=True, append_images=rest, duration=40, lossless=True)
    sources = [
        saved_as(bench, "photograph.png", pixels),
        saved_as(bench, "photograph.jpg", pixels),
        saved_as(bench, "screenshot.png", bench.pictures.screenshot().pixels),
        saved_as(bench, "rgba.png", np.dstack([pixels, alpha])),
        deep,
        animation,
    ]
    entries = [upscale_command(path.name, path, path.with_stem("out"), "--content=picture") for path in sources]
    result = race(f"Kinds of file, each of {pixels.shape[1]}x{len(pixels)} pixels in all, 2x", entries, bench.repeats)
    result.check_ratio("rgba.png", "photograph.png", 1.3)
    result.check_ratio("16-bit.png", "photograph.png", 1.2)
    yield result


def memory(bench: Bench) -> Iterator[Race]:
    """Peak memory on 24 megapixels."""
    yield _memory_race(bench, (4000, 6000), bench.repeats)


def huge(bench: Bench) -> Iterator[Race]:
    """Peak memory on 100 megapixels, once."""
    yield _memory_race(bench, (8166, 12246), 1)


def evaluation(bench: Bench) -> Iterator[Race]:
    """All three metrics on a 3840x2160 pair, beside scikit-image's SSIM of its luma alone."""
    from skimage.metrics import structural_similarity

    case = bench.pictures.nature()
    assert case.original is not None
    pair = (case.original, lanczos(case.pixels, 2).pixels)
    paths = [saved_as(bench, name, pixels) for name, pixels in zip(("a.png", "b.png"), pair, strict=True)]
    planes = [luma(pixels)[..., 0] for pixels in pair]
    theirs = partial(structural_similarity, *planes, gaussian_weights=True, use_sample_covariance=False)

    def all_three() -> None:
        with workers():
            score(Raster(pair[0]), Raster(pair[1]), Convention())

    entries = [
        Entry("three metrics", partial(time_call, all_three), all_three),
        Entry("scikit-image SSIM", partial(time_call, theirs), theirs),
        command("eval command", SRESOLVE, "eval", "--ref", *paths),
        command("scikit-image script", sys.executable, "-c", _SCIKIT_SSIM, *paths),
    ]
    result = race(f"Scoring a {pair[0].shape[1]}x{len(pair[0])} pair", entries, bench.repeats)
    result.check_ratio("three metrics", "scikit-image SSIM", 1 / 2)
    result.check_ratio("eval command", "scikit-image script", 1 / 2)
    result.check_ratio("eval command", "scikit-image SSIM", 1 / 2)
    yield result


def batch(bench: Bench) -> Iterator[Race]:
    """A batch of 128x128 thumbnails beside a shell loop, and its memory at ten times the files."""
    n_files = max(20 // bench.pictures.shrink, 2)
    few, many = (_thumbnails(bench, count) for count in (n_files, 10 * n_files))
    out = bench.scratch / "enlarged"
    out.mkdir()
    entries = [
        command("batch", SRESOLVE, "batch", few, "--out-dir", out, "--force"),
        command("shell loop", "sh", "-c", _SHELL_LOOP, SRESOLVE, few, out, warm=False),
        command("batch of ten times the files", SRESOLVE, "batch", many, "--out-dir", out, "--force", warm=False),
    ]
    result = race(f"{n_files} thumbnails", entries, bench.repeats)
    result.check_ratio("shell loop", "batch", 3, at_least=True)
    yield result


def model(bench: Bench) -> Iterator[Race]:
    """Training a model on Set14, and 1920x1080 with it and without."""
    case, saved = bench.pictures.architecture(), bench.scratch / "model.npz"
    source, target = saved_as(bench, "in.png", case.pixels), bench.scratch / "out.png"
    images = sorted((bench.pictures.folder / "set14").glob("*.png"))[:: bench.pictures.shrink]
    entries = [
        command(f"train on {len(images)} pictures", SRESOLVE, "train", *images, "--output", saved, "--force"),
        upscale_command("upscale --model", source, target, "--model", saved),
        upscale_command("upscale", source, target),
    ]
    yield race(f"A saved model on {case}", entries, bench.repeats)


def _memory_race(bench: Bench, size: Size, repeats: int) -> Race:
    case = bench.pictures.photograph(size)
    source = saved_as(bench, "large.jpg", case.pixels, quality=95)
    upscale = upscale_command("command", source, bench.scratch / "out.png", warm=False)
    result = race(f"{case}, JPEG to PNG", [upscale], repeats)
    decoded_mb = case.pixels.nbytes * (1 + case.scale**2) / 1e6
    result.checks.append(Check("peak memory, MB", result.peak_mb("command"), 400 + 2 * decoded_mb))
    return result


def upscale_command(name: str, source: Path, target: Path, *options: object, warm: bool = True) -> Entry:
    return command(name, SRESOLVE, "upscale", source, target, "--force", *options, warm=warm)


def saved_as(bench: Bench, name: str, pixels: Array, **options: int) -> Path:
    Image.fromarray(pixels).save(bench.scratch / name, None, **options)
    return bench.scratch / name


def _pillow_png(pixels: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def _thumbnails(bench: Bench, count: int) -> Path:
    folder = bench.scratch / f"{count} thumbnails"
    folder.mkdir()
    paths = sorted((bench.pictures.folder / "b100").glob("*.png"))
    for index in range(count):
        shift, which = divmod(index, len(paths))
        with Image.open(paths[which]) as picture:
            picture.crop((16 * shift, 96, 16 * shift + 128, 224)).save(folder / f"{index:04}.png")
    return folder
