"""Results as libvips, ImageMagick and exiftool read them, and files as other programs write them."""

import json
import shutil
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from sresolve.files.images import read_image


def program(line):
    name, *words = line.split()
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return subprocess.run([name, *words], check=True, capture_output=True, text=True, timeout=120).stdout


def decoded_by(reader, name):
    program(f"vips copy {name} seen.png" if reader == "vips" else f"convert {name} -define png:color-type=6 seen.png")
    return np.atleast_3d(imagecodecs.png_decode(Path("seen.png").read_bytes()))


@pytest.fixture
def photograph(sample_images):
    image = Image.open(sample_images / "astronaut.png").crop((60, 50, 100, 82))
    image.save("in.png")
    return np.asarray(image)


# Debian's builds of the two lack a reader for the rest.
READABLE = {
    "vips": ("png", "tif", "webp", "jxl", "jp2", "ppm", "jpg", "avif"),
    "convert": ("png", "tif", "webp", "jp2", "ppm", "tga", "dds", "bmp", "jpg"),
}


@pytest.mark.parametrize(("reader", "extension"), [(reader, each) for reader in READABLE for each in READABLE[reader]])
def test_the_pixels_agree(double, photograph, reader, extension):
    double("in.png", f"out.{extension}")
    error = decoded_by(reader, f"out.{extension}")[..., :3] - photograph.repeat(2, 0).repeat(2, 1).astype(float)
    assert np.abs(error).mean() <= (3 if extension in ("jpg", "avif") else 0)


@pytest.mark.parametrize("extension", ["qoi", "exr"])
def test_ffmpeg_reads_the_others(double, photograph, extension):
    double("in.png", f"out.{extension}")
    curve = "-apply_trc iec61966_2_1" if extension == "exr" else ""
    program(f"ffmpeg {curve} -i out.{extension} -pix_fmt rgb24 seen.png")
    assert np.abs(np.asarray(Image.open("seen.png"))[::2, ::2] - photograph.astype(int)).max() <= (extension == "exr")


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "avif", "jxl", "jp2"])
def test_exiftool_finds_the_tags_and_no_new_fault(double, photograph, extension):
    exif = Image.Exif()
    exif.update({271: "Maker", 274: 1, 282: IFDRational(72), 283: IFDRational(72), 296: 2, 531: 1})
    Image.open("in.png").save("in.jpg", exif=exif)
    tags = "-Artist=Zoë -ExposureCompensation=0 -BrightnessValue=3 -SceneType#=1 -FileSource#=3 -ExifImageWidth=40"
    program(f"exiftool -overwrite_original {tags} -GPSLatitude=12.5 -GPSAltitudeRef#=0 -XMP:Title=Moon in.jpg")
    double("in.jpg", f"out.{extension}")

    def read(name, words):
        return program(f"exiftool -a {words} {name}")

    (found,) = json.loads(read(f"out.{extension}", "-json -n"))
    wanted = {"Artist": "Zoë", "GPSLatitude": 12.5, "Title": "Moon", "ExifImageWidth": 80, "BrightnessValue": 3}
    assert {name: found.get(name) for name in wanted} == wanted
    before, after = (
        set(read(name, "-validate -warning -s3").splitlines()[1:]) for name in ("in.jpg", found["FileName"])
    )
    assert not {warning for warning in after - before if extension == "jpg" or "format" in warning}


def test_an_arithmetic_jpeg_gives_the_pixels_of_its_huffman_twin(photograph):
    Image.open("in.png").save("in.jpg")
    program("jpegtran -arithmetic -outfile other.jpg in.jpg")
    assert np.array_equal(read_image("other.jpg").frames[0].pixels, read_image("in.jpg").frames[0].pixels)


def test_libvips_signed_lab_is_read(photograph):
    program("vips colourspace in.png lab.tif labs")
    assert np.abs(read_image("lab.tif").frames[0].pixels / 257 - photograph).mean() < 1.5


def test_an_avifs_clean_aperture_is_applied(photograph):
    program("avifenc --lossless --crop 4,2,20,16 in.png in.avif")
    assert np.array_equal(read_image("in.avif").frames[0].pixels, photograph[2:18, 4:24])


@pytest.mark.parametrize("options", ["-d 0", "-d 1"])
def test_jpeg_xl_from_its_own_encoder_is_read(photograph, options):
    program(f"cjxl {options} in.png in.jxl")
    assert np.abs(read_image("in.jxl").frames[0].pixels - photograph.astype(int)).mean() <= 4 * int(options[-1])
