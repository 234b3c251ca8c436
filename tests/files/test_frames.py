"""Animations and pages."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from sresolve.errors import SresolveError
from sresolve.files.formats import FORMATS
from sresolve.files.images import read_image
from sresolve.files.output import write_image
from sresolve.files.picture import Frame, Picture

DURATIONS = [40, 100, 250, 70]


def animate(name, plays=0, transparent=False):
    """A square that moves, rests for a frame and moves on."""
    frames = np.full((4, 9, 12, 4), (0, 0, 0, 0) if transparent else (255, 255, 255, 255), np.uint8)
    for frame, left in zip(frames, (1, 5, 5, 8), strict=True):
        frame[3:6, left : left + 3] = (200, 30, left * 20, 255)
    shown = [Frame(pixels, True, milliseconds=time) for pixels, time in zip(frames, DURATIONS, strict=True)]
    write_image(name, Picture(FORMATS[Path(name).suffix[1:]], shown, plays))
    return frames


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("target", ["gif", "png", "webp"])
@pytest.mark.parametrize("source", ["gif", "png", "webp"])
def test_every_frame_and_its_time_are_kept(double, source, target, transparent):
    frames = animate(f"in.{source}", transparent=transparent)
    double(f"in.{source}", f"out.{target}")
    shown = ImageSequence.all_frames(Image.open(f"out.{target}"), lambda frame: frame.convert("RGBA"))
    assert [frame.info["duration"] for frame in shown] == DURATIONS
    pixels = np.array(shown)[:, ::2, ::2]
    np.testing.assert_array_equal(pixels * (pixels[..., 3:] > 0), frames)


@pytest.mark.parametrize(("plays", "gif_repeats"), [(0, 0), (1, None), (3, 2)])
def test_the_loop_count_is_kept_though_gif_counts_repeats(double, plays, gif_repeats):
    animate("in.png", plays)
    double("in.png", "out.gif")
    double("out.gif", "out.webp")
    assert [Image.open(name).info.get("loop") for name in ("in.png", "out.gif", "out.webp")] == [
        plays,
        gif_repeats,
        plays,
    ]


def test_lossy_animated_webp_keeps_alpha(double):
    frames = animate("in.png", transparent=True)
    double("in.png", "out.webp", quality=90)
    decoded = np.array(ImageSequence.all_frames(Image.open("out.webp")))
    np.testing.assert_array_equal(decoded[:, ::2, ::2, 3], frames[..., 3])


def test_sixteen_bit_apng_keeps_its_depth(double, noise):
    frames = noise(3, 5, 6, 3, dtype="uint16")
    Path("in.png").write_bytes(imagecodecs.apng_encode(frames))
    double("in.png", "out.png")
    np.testing.assert_array_equal(imagecodecs.apng_decode(Path("out.png").read_bytes())[:, ::2, ::2], frames)


def test_apng_frames_are_blended_and_the_stand_in_is_skipped():
    stand_in, red, veil = (Image.new("RGBA", (2, 2), colour) for colour in ("green", "red", (0, 0, 255, 51)))
    stand_in.save("in.png", save_all=True, append_images=[red, veil], default_image=True, blend=1)
    assert [frame.pixels[0, 0].tolist() for frame in read_image("in.png").frames] == [[255, 0, 0], [204, 0, 51]]


def test_a_still_format_needs_a_frame(double):
    frames = animate("in.gif")
    with pytest.raises(SresolveError, match=r"4 frames.*--frame"):
        double("in.gif", "out.bmp")
    with pytest.raises(SresolveError, match="from 0 to 3"):
        double("in.gif", "out.bmp", frame=4)
    double("in.gif", "out.bmp", frame=3)
    np.testing.assert_array_equal(np.asarray(Image.open("out.bmp"))[::2, ::2], frames[3, ..., :3])


def test_pages_keep_their_own_size_and_type_and_thumbnails_go(double, noise):
    pages = [noise(4, 5), noise(6, 3, 3, dtype="uint16"), noise(4, 5, dtype="float32")]
    with tifffile.TiffWriter("in.tif") as writer:
        for page in pages:
            writer.write(page)
        writer.write(noise(2, 2), subfiletype=1)
    double("in.tif", "out.tif")
    with tifffile.TiffFile("out.tif") as result:
        for page, expected in zip(result.pages, pages, strict=True):
            np.testing.assert_array_equal(page.asarray()[::2, ::2], expected, strict=True)
    with pytest.raises(SresolveError, match=r"3 pages.*--frame"):
        double("in.tif", "out.png")


def test_sixty_frames_a_second_get_no_gif_delay_that_browsers_would_slow_down(double, noise):
    first, *others = (Image.fromarray(noise(4, 4, 3)) for _ in range(6))
    first.save("in.png", append_images=others, duration=17)
    double("in.png", "out.gif")
    assert [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open("out.gif"))] == [20] * 6
