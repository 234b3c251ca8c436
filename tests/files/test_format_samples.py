"""The collection of real files, against decoders that the product does not use for them."""

import io
import os
from pathlib import Path

import imagecodecs
import numpy as np
import png
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence

from sresolve.errors import SresolveError
from sresolve.files.formats import FileOptions
from sresolve.files.images import read_image
from sresolve.files.models.archive import read_model
from sresolve.jobs.upscale import Job, run_job
from sresolve.settings import Settings

FOLDER = Path(os.environ.get("SRESOLVE_DATA", ""), "formats").resolve()
# This one stops after its scan header: it is a sample of metadata, and holds no picture.
WITHOUT_PIXELS = "pillow/ultrahdr.jpg"
NAMES = sorted(f"{path.parent.name}/{path.name}" for path in FOLDER.glob("*/*.*") if path.suffix != ".md")
every_picture = pytest.mark.parametrize("name", [name for name in NAMES if name != WITHOUT_PIXELS] or ["absent"])


def oracle(path):
    """Upright frames, as `seen` gives them."""
    data = path.read_bytes()
    if path.suffix == ".png":
        reader = png.Reader(bytes=data)
        reader.preamble()
        reader.sbit = None  # only a hint, by which pypng would shift the samples
        cols, rows, lines, info = reader.asDirect()
        return [seen(np.array(list(lines)).reshape(rows, cols, -1), 2 ** info["bitdepth"] - 1)]
    image = Image.open(io.BytesIO(data))
    if path.suffix == ".apng":  # Pillow misses by up to 50 levels where frames are blended
        return [seen(frame, 255) for frame in imagecodecs.apng_decode(data)]
    # Here only Pillow, which the product uses for them too, reads run-length BMP or animated WebP.
    only_pillow = "rle" in path.name or (image.format == "WEBP" and image.is_animated)
    if image.format == "TIFF" or only_pillow:
        return [through_pillow(frame) for frame in ImageSequence.Iterator(image)]
    if image.format == "GIF":
        # giflib gives the colours; it has no notion of a transparent screen.
        colours = imagecodecs.gif_decode(data)[..., :3].reshape(-1, image.height, image.width, 3)
        alphas = [np.asarray(frame.convert("RGBA"))[..., 3] for frame in ImageSequence.Iterator(image)]
        return [seen(np.dstack(pair), 255) for pair in zip(colours, alphas, strict=True)]
    if image.mode == "CMYK":
        return [seen(255 - imagecodecs.jpeg8_decode(data), 255, inks=True)]  # Adobe stores the inks inverted
    decode = {"WEBP": imagecodecs.webp_decode, "BMP": imagecodecs.bmp_decode}.get(
        image.format, imagecodecs.jpeg8_decode
    )
    decoded = Image.fromarray(decode(data))
    decoded.getexif()[274] = image.getexif().get(274, 1)
    return [seen(np.asarray(ImageOps.exif_transpose(decoded)), 255)]


def through_pillow(image):
    if image.mode == "LAB":
        profiles = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, *profiles, outputMode="RGB", flags=ImageCms.Flags.NOOPTIMIZE)
    if image.mode == "F" or image.mode.startswith("I;16"):
        return seen(np.asarray(image), 1 if image.mode == "F" else 2 ** image.tag_v2[258][0] - 1)
    return seen(np.asarray(image if image.mode == "CMYK" else image.convert("RGBA")), 255, image.mode == "CMYK")


def seen(pixels, white, inks=False):
    """Four planes in 0..1: the inks, or RGB multiplied by alpha and then alpha."""
    planes = [plane / np.float32(white) for plane in np.atleast_3d(pixels).transpose(2, 0, 1)]
    if inks:
        return planes
    if len(planes) in (2, 4):
        alpha = planes.pop()
        planes = [plane * alpha for plane in planes]
    else:
        alpha = np.broadcast_to(np.float32(1), planes[0].shape)
    return [*(planes * 3)[:3], alpha]


def reduced(planes, size):
    return np.array(
        [
            Image.fromarray(np.asarray(plane, np.float32)).resize(size[::-1], Image.Resampling.BICUBIC)
            for plane in planes
        ]
    )


@pytest.fixture(scope="module")
def model(shared_data, sample_images, tmp_path_factory):
    """One self-training serves all the larger files, which keeps this quick. The others get the defaults."""
    folder = tmp_path_factory.mktemp("model")
    settings = Settings(preset="fast", kernel="bicubic", blur=0, noise=0)
    run_job(Job(sample_images / "cat.png", folder / "cat.png", settings, FileOptions(), None, folder / "m.npz"))
    return read_model(folder / "m.npz")


@pytest.mark.usefixtures("shared_data")
def test_the_collection_is_whole_and_the_file_without_pixels_is_refused():
    assert len(NAMES) == 231
    with pytest.raises(SresolveError, match="truncated"):
        read_image(FOLDER / WITHOUT_PIXELS)


@every_picture
def test_is_read_and_upscaled_as_another_decoder_sees_it(name, model):
    path = FOLDER / name
    expected = [np.array(planes) for planes in oracle(path)]
    frames = read_image(path).frames
    # Pillow keeps 8 bits of a 16-bit colour TIFF, and rounds Lab otherwise.
    tolerance = 2 / 255 if path.suffix.startswith(".tif") else 1e-6
    for frame, wanted in zip(frames, expected, strict=True):
        white = 1 if frame.pixels.dtype.kind == "f" else np.iinfo(frame.pixels.dtype).max
        assert np.abs(seen(frame.pixels, white, frame.space == "cmyk") - wanted).max() <= tolerance

    output = Path("out" + path.suffix.replace("mpo", "jpg"))
    run_job(Job(path, output, Settings(), FileOptions(), model if expected[0][0].size > 130 * 130 else None))
    for result, wanted in zip(oracle(output), expected, strict=True):
        rows, cols = wanted.shape[1:]
        assert result[0].shape == (2 * rows, 2 * cols)
        error = np.abs(reduced(result, (rows, cols)) - wanted).mean()
        # Detail near the input's own resolution is damped by the reduction, so the bound follows the steepness.
        steepness = sum(np.abs(np.diff(wanted, axis=axis)).sum() for axis in (1, 2)) / wanted.size
        assert error <= 0.004 + 0.25 * steepness
