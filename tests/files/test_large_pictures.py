"""From TIFF to TIFF through arrays that lie on the disk. Lower thresholds send small pictures that way."""

import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

import sresolve
from sresolve.files import scratch
from sresolve.files.codecs import tiff
from sresolve.jobs import upscale

LAYOUTS = [
    {"tile": (32, 48), "compression": "zlib"},
    {"rowsperstrip": 7, "compression": "lzw"},
    {"byteorder": ">"},
    {"planarconfig": "separate", "bigtiff": True},
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "content"), [("u1", "picture"), ("u2", "data"), ("u1", "labels"), ("u1", "pixel-art")]
)
def test_the_pixels_equal_those_from_memory(sample_images, monkeypatch, layout, dtype, content):
    pixels = np.asarray(Image.open(sample_images / "astronaut.png"), dtype)[:90, :110]
    tifffile.imwrite(
        "in.tif", np.moveaxis(pixels, 2, 0) if "planarconfig" in layout else pixels, photometric="rgb", **layout
    )
    monkeypatch.setattr(scratch, "LARGE_BYTES", 1)
    monkeypatch.setattr(upscale, "_MAX_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(tiff, "_MAX_UNTILED_PIXELS", 1)
    sresolve.upscale_file("in.tif", "out.tif", preset="fast", content=content)
    with tifffile.TiffFile("out.tif") as result:
        assert result.pages[0].is_tiled
        assert np.array_equal(result.asarray(), sresolve.upscale(pixels, preset="fast", content=content))
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.tif"]


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_mapped_file_keeps_its_metadata(monkeypatch, bigtiff):
    copyright = 33432, "s", 0, "The observatory, all rights reserved"
    tifffile.imwrite("in.tif", np.zeros((20, 20), np.uint8), bigtiff=bigtiff, extratags=[copyright])
    monkeypatch.setattr(scratch, "LARGE_BYTES", 1)
    sresolve.upscale_file("in.tif", "out.tif", preset="fast")
    with tifffile.TiffFile("out.tif") as result:
        assert result.pages[0].tags.valueof(copyright[0]) == copyright[3]


def test_the_free_disk_is_the_limit_and_is_checked_first(monkeypatch):
    tifffile.imwrite("in.tif", shape=(20_000, 20_000), dtype="u1")  # a sparse file
    job = upscale.Job("in.tif", "out.tif", sresolve.settings.Settings(), upscale.FileOptions())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 10**9))
    assert upscale.plan_job(job).sizes == [(40_000, 40_000)]
    with pytest.raises(sresolve.SresolveError, match=r"needs 8\.0 GB"):
        sresolve.upscale_file("in.tif", "out.tif", scale=3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_stays_far_under_the_size_of_the_result():
    tifffile.imwrite("in.tif", shape=(6000, 6000, 3), dtype="u1", photometric="rgb")
    code = "import sresolve; sresolve.upscale_file('in.tif', 'out.tif', 3, content='pixel-art')"
    code += "; print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert int(status.partition("VmHWM:")[2].split()[0]) * 1024 < 0.4 * 18_000**2 * 3
