"""Every example of the README and the docs runs as written, from a wheel that is installed outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.test_install import CHECKOUT, built_wheel, pip

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
# A synopsis, or a line that sets up a machine or a shell.
NO_EXAMPLE = re.compile(r"\[OPTIONS\]|\[--json\]|^(pip|make|dask|eval) |--scheduler|_SRESOLVE_COMPLETE")


def examples():
    for page in PAGES:
        text = page.read_text()
        if code := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield pytest.param([sys.executable, "-c", "".join(code)], id=f"{page.name}-python")
        prose = re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)
        for number, block in enumerate(re.findall(r"\n\n((?:    .*\n)+)", prose)):
            if lines := [line for line in textwrap.dedent(block).splitlines() if not NO_EXAMPLE.search(line)]:
                yield pytest.param(["bash", "-ec", "\n".join(lines)], id=f"{page.name}-{number}")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    pip("install", built_wheel(site), "--target", site)
    return {**os.environ, "PYTHONPATH": str(site), "PATH": f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def files(sample_images, tmp_path_factory):
    """Those that the examples name."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(sample_images, folder / "sample_images")
    large = Image.open(sample_images / "astronaut.png").crop((60, 40, 188, 136))
    small = large.reduce(2)
    names = (
        (large, "original.png a.png b.png large/a.png originals/photo.png results/photo.png set5/a.png"),
        (small, "photo.jpg film.png meme.jpg small.jpg small.png cover.jpg logo.png tile.png first.png letter.tif"),
        (small, "map.tif photos/a.jpg small/a.png frames/000001.png"),
        (small.convert("L").point(lambda level: level // 64 * 60), "mask.png"),
    )
    for image, listed in names:
        for name in listed.split():
            (folder / name).parent.mkdir(exist_ok=True)
            image.save(folder / name)
    for name in ("cells.tif", "heights.tif", "plate1/a.tif", "plate2/a.tif"):
        (folder / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(folder / name, np.asarray(small.convert("L"), np.int16) * 9)
    small.save(folder / "loop.gif", save_all=True, append_images=[small.rotate(5)], duration=100)
    np.save(folder / "psf.npy", np.outer([1, 3, 3, 1], [1, 3, 3, 1]))
    with zipfile.ZipFile(folder / "album.zip", "w") as album:
        album.write(folder / "cover.jpg", "cover.jpg")
    return folder


@pytest.mark.parametrize("words", list(examples()))
def test_an_example_runs(words, files, environment, tmp_path):
    if "ffmpeg" in words[-1]:
        return run_video_recipe(words, environment, tmp_path)
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    subprocess.run(words, cwd=tmp_path, env=environment, check=True, stdin=subprocess.DEVNULL)


def run_video_recipe(words, environment, folder):
    """The result has the clip's rate, colours and tags."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")

    def run(line):
        return subprocess.run(line.split(), cwd=folder, check=True, capture_output=True).stdout

    bt709 = "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709"
    run(f"ffmpeg -f lavfi -i color=0x20c040:64x48:rate=30000/1001,format=rgb24 -frames 3 {bt709} clip.mp4")
    subprocess.run(words, cwd=folder, env=environment, check=True, stdin=subprocess.DEVNULL)
    (stream,) = json.loads(run("ffprobe -show_streams -of json big.mp4"))["streams"]
    assert (stream["width"], stream["r_frame_rate"], stream["color_space"]) == (128, "30000/1001", "bt709")
    assert list(run("ffmpeg -i big.mp4 -f rawvideo -pix_fmt rgb24 -")[:3]) == pytest.approx([0x20, 0xC0, 0x40], abs=5)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", Path(target).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
