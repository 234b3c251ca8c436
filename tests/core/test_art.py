"""Tiles, packed textures and pixel art."""

import numpy as np
import pytest
from PIL import Image

import sresolve
from sresolve.core.diagnosis.blocks import block_side
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.files.models.archive import write_model
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import Settings


@pytest.fixture(scope="module")
def astronaut(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"))


def sprite(rows, cols):
    rng = np.random.default_rng(0)
    palette = np.c_[rng.integers(0, 256, (5, 3)), [0, 255, 255, 255, 255]].astype(np.uint8)
    return palette[rng.integers(5, size=(rows, cols))]


@pytest.mark.parametrize("content", ["picture", "data", "labels"])
@pytest.mark.parametrize(("wrap", "scale", "copies"), [("both", 2, (3, 3)), ("x", 2.5, (1, 3)), ("y", 3, (3, 1))])
def test_a_wrapped_tile_is_the_middle_of_its_tiling(astronaut, tmp_path, content, wrap, scale, copies):
    tile = astronaut[40:88, 90:130] // (64 if content == "labels" else 1)
    write_model(enlarge_frames([Raster(astronaut)], [(512, 512)], Settings(preset="fast")).model, tmp_path / "m.npz")
    options = {"content": content, "model": tmp_path / "m.npz"}
    found = sresolve.upscale(tile, scale, wrap=wrap, **options)
    top, left = (length * (count // 2) for length, count in zip(found.shape, copies, strict=False))
    tiling = sresolve.upscale(np.tile(tile, (*copies, 1)), scale, **options)
    difference = np.abs(tiling[top : top + len(found), left : left + found.shape[1]].astype(int) - found)
    assert difference.max() <= (0 if content == "labels" else 1)


@pytest.mark.parametrize("scale", [2, 2.5])
def test_colour_under_zero_alpha_is_enlarged(astronaut, scale):
    alpha = np.tile(np.where(np.arange(64) < 32, 0, 200).astype(np.uint8), (64, 1))
    big = sresolve.upscale(np.dstack([astronaut[:64, 80:144], alpha]), scale)
    expected = bicubic(astronaut[:64, 80:144], big.shape[:2])
    assert np.abs(big[:, :50, :3].astype(int) - expected[:, :50]).mean() < 1
    assert not big[:, :50, 3].any()


@pytest.mark.parametrize("scale", [2, 2.6, 7])
def test_pixel_art_keeps_its_palette_and_gets_even_pixels(scale):
    small = sprite(20, 30)
    big = sresolve.upscale(small, scale, content="pixel-art")
    assert np.array_equal(np.unique(big.reshape(-1, 4), axis=0), np.unique(small.reshape(-1, 4), axis=0))
    widths = np.diff(np.flatnonzero((big[:, 1:] != big[:, :-1]).any(axis=(0, 2))))
    assert len(widths) == 28
    assert np.ptp(widths) <= (scale != int(scale))


def test_a_picture_of_blocks_is_enlarged_from_its_true_pixels(astronaut):
    small = astronaut[:60, 80:150]
    assert np.array_equal(sresolve.upscale(small.repeat(2, 0).repeat(2, 1)), sresolve.upscale(small, 4))
    blocky = sprite(20, 30).repeat(6, 0).repeat(6, 1)
    assert np.array_equal(sresolve.upscale(blocky, 1.5), sprite(20, 30).repeat(9, 0).repeat(9, 1))


def test_a_diagram_of_a_few_boxes_is_not_taken_for_blocks():
    diagram = np.zeros((96, 96, 1), np.uint8)
    diagram[16:48, 32:80] = diagram[64:80, 16:32] = 255
    assert block_side([Raster(diagram)]) == 1
