"""Bad input, limits, and writes that fail."""

import os
import resource
import stat
from pathlib import Path

import pytest
from PIL import Image

from sresolve.errors import SresolveError
from sresolve.files.atomic import check_destination, write_atomically
from sresolve.files.images import OpenedImage, read_image

EXTENSIONS = ["png", "jpg", "tif", "webp", "avif", "bmp", "gif"]


@pytest.mark.parametrize(
    ("extension", "n_frames"),
    [(name, 1) for name in EXTENSIONS] + [(name, 3) for name in ("png", "tif", "webp", "gif")],
)
def test_a_truncated_file_is_refused_wherever_it_ends(noise, extension, n_frames):
    first, *others = (Image.fromarray(noise(24, 24, 3)) for _ in range(n_frames))
    first.save(f"whole.{extension}", append_images=others)
    data = Path(f"whole.{extension}").read_bytes()
    for length in range(0, len(data) - 20, len(data) // 97):
        Path("cut").write_bytes(data[:length])
        with pytest.raises(SresolveError, match=r"^cut: is (empty|not an image|a truncated)"):
            read_image("cut")


def test_the_content_decides_the_input_and_the_extension_the_output(double):
    Image.new("RGB", (4, 4)).save("in.jpg", "PNG")
    double("in.jpg", "out.TIFF")
    double("in.jpg", "out.png", format="bmp")
    assert [Image.open(name).format for name in ("out.TIFF", "out.png")] == ["TIFF", "BMP"]


@pytest.mark.parametrize(
    "name", ["a.zip/b.png", "imageio:x.png", "<video0>.png", "größe 図.png", "./-", "x" * 251 + ".png", "\udcff.png"]
)
def test_a_name_means_only_a_file(double, name):
    Path("a.zip").mkdir()
    Image.new("RGB", (4, 4)).save("in.png")
    double("in.png", name, format="png")
    assert Path(name).is_file()
    assert read_image(name).frames[0].size == (8, 8)


@pytest.mark.parametrize(
    ("width", "output", "options", "message"),
    [
        (8192, "out.webp", {}, "16,383 pixels a side"),
        (32751, "out.jpg", {}, "65,500 pixels a side"),
        (100, "out.png", {"max_pixels": 399}, "400 pixels.*--max-pixels"),
        (100, "out.jpg", {"depth": "16"}, "--depth"),
        (100, "out.png", {"quality": 80}, "--quality"),
        (100, "out.heic", {}, "cannot write"),
        (100, "out.png", {"width": 50}, "in.png: .*from 1 to 16"),
    ],
)
def test_limits_are_checked_before_decoding(double, monkeypatch, width, output, options, message):
    Image.new("L", (width, 1)).save("in.png")
    monkeypatch.delattr(OpenedImage, "decode")
    with pytest.raises(SresolveError, match=message):
        double("in.png", output, **options)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("share", [0.1, 0.999])
def test_a_full_disk_leaves_the_earlier_output(double, noise, extension, share):
    Image.fromarray(noise(32, 32, 3)).save("in.png")
    output = Path(f"out.{extension}")
    double("in.png", output)
    earlier = output.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(earlier)), limits[1]))
    try:
        with pytest.raises(SresolveError, match="cannot be written"):
            double("in.png", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert output.read_bytes() == earlier
    assert sorted(Path().iterdir()) == [Path("in.png"), output]


def test_an_interrupt_leaves_nothing():
    with pytest.raises(KeyboardInterrupt), write_atomically("out") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not list(Path().iterdir())


def test_permissions_follow_the_umask_or_the_file_replaced():
    previous = os.umask(0o027)
    try:
        for mode in (0o640, 0o600):
            with write_atomically("out") as file:
                file.write(b"new")
            assert stat.S_IMODE(Path("out").stat().st_mode) == mode
            Path("out").chmod(0o600)
    finally:
        os.umask(previous)


def test_a_link_is_written_through():
    Path("link").symlink_to("target")
    with write_atomically("link") as file:
        file.write(b"new")
    assert Path("link").is_symlink()
    assert Path("target").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in", "also an input"),
        ("soft", "also an input"),
        ("hard", "also an input"),
        (".", "is a folder"),
        ("no/out", "no folder"),
        ("x" * 300, "too long"),
    ],
)
def test_even_force_refuses(name, message):
    Path("in").touch()
    Path("soft").symlink_to("in")
    Path("hard").hardlink_to("in")
    with pytest.raises(SresolveError, match=message):
        check_destination(name, force=True, inputs=["in"])


def test_a_file_that_appears_during_the_work_is_not_replaced_without_force():
    with pytest.raises(SresolveError, match="meanwhile"), write_atomically("out", force=False) as file:
        file.write(b"mine")
        Path("out").write_bytes(b"theirs")
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("out", b"theirs")]


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_has_lost_data_is_refused_and_one_with_stray_bytes_is_not(noise, mode, options):
    Image.fromarray(noise(64, 64, 3)).convert(mode).save("whole.jpg", **options)
    data = Path("whole.jpg").read_bytes()
    half = len(data) // 2
    for damaged in (data[:half] + b"\xff\xd9", data[:half] + data[half + 500 :]):
        Path("cut.jpg").write_bytes(damaged)
        with pytest.raises(SresolveError, match="truncated or damaged JPEG"):
            read_image("cut.jpg")
    Path("padded.jpg").write_bytes(data[:-2] + b"spare bytes" + data[-2:])
    assert (read_image("padded.jpg").frames[0].pixels == read_image("whole.jpg").frames[0].pixels).all()


@pytest.mark.parametrize("cols", [1, 2])
def test_a_narrow_png_is_written(double, noise, cols):
    Image.fromarray(noise(3000, cols)).save("in.png")
    double("in.png", "out.png")
    assert Image.open("out.png").size == (2 * cols, 6000)
