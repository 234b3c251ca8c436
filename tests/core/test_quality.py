"""Gains over bicubic on the sample images. Each floor is about 0.15 dB under the gain measured when it was set."""

import numpy as np
import pytest
from PIL import Image

import sresolve
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.metrics.convention import luma
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.jobs.simulate import degrade
from sresolve.settings import Settings

STREAK = tuple(map(tuple, np.eye(5) + 0.3 * np.eye(5, k=1) + 0.3 * np.eye(5, k=-1)))


@pytest.fixture(scope="module")
def gain(sample_images):
    original = np.asarray(Image.open(sample_images / "astronaut.png"))[:252, :252]

    def measure(settings, damage=None, scale=2, of=luma):
        small = degrade(Raster(original), scale, Settings(**damage or {}))
        result = enlarge_frames([small], [original.shape[:2]], settings).frames[0]
        ours, theirs = (sresolve.psnr(of(original), of(x)) for x in (result, bicubic(small.pixels, original.shape[:2])))
        return ours - theirs

    return measure


@pytest.mark.parametrize(
    ("method", "preset", "floor"),
    [
        ("gmm", "paper", 1.5),
        ("gmm-pls", "paper", 1.5),
        ("mlm", "paper", 1.5),
        ("omlm", "paper", 1.6),
        ("gmm", "balanced", 2.6),
        ("gmm-pls", "balanced", 2.6),
        ("mlm", "balanced", 2.3),
        ("omlm", "balanced", 2.3),
        ("gmm-pls", "fast", 1.7),
        ("gmm-pls", "best", 2.9),
    ],
)
def test_self_training_alone(gain, method, preset, floor):
    assert gain(Settings(method, preset, pretrained=False)) > floor


@pytest.mark.parametrize(
    ("damage", "floor"),
    [
        ({"blur": 1.5}, 4.5),
        ({"kernel": "box"}, 2.3),
        ({"noise": 6}, 1.7),
        ({"jpeg_quality": 50}, 0.6),
        ({"kernel": STREAK}, 3.6),
    ],
)
def test_self_training_undoes_a_stated_degradation(gain, damage, floor):
    assert gain(Settings(pretrained=False, **damage), damage) > floor


@pytest.mark.parametrize(
    ("damage", "floor"),
    [
        ({}, 3.5),
        ({"kernel": "aliased"}, 2.4),
        ({"noise": 6}, 2.3),
        ({"jpeg_quality": 50}, 1.0),
        ({"kernel": "box", "blur": 0.8, "noise": 3, "jpeg_quality": 85}, 1.3),
    ],
)
def test_the_default_needs_no_flags(gain, damage, floor):
    assert gain(Settings(), damage) > floor


@pytest.mark.parametrize(
    ("options", "scale", "floor"),
    [
        ({"preset": "fast"}, 2, 2.9),
        ({"preset": "best"}, 2, 3.5),
        ({}, 3, 2.4),
        ({}, 4, 1.7),
        ({"pretrained": False}, 3, 1.7),
        ({"pretrained": False}, 4, 1.5),
    ],
)
def test_other_presets_and_scales(gain, options, scale, floor):
    assert gain(Settings(**options), scale=scale) > floor


def test_more_sharpening_undoes_more_of_an_ideal_blur(gain):
    gains = [
        gain(Settings(**options), {"blur": 1.5}) for options in ({"sharpen": 0}, {}, {"sharpen": 1}, {"blur": 1.5})
    ]
    assert gains == sorted(gains)
    assert gains[0] > 0 and gains[-1] > 4.9


@pytest.mark.parametrize(
    ("damage", "floor"),
    [
        ({}, 3.3),
        ({"noise": 6}, 2.4),
        ({"jpeg_quality": 50}, 0.8),
    ],
)
def test_colour_gains_too(gain, damage, floor):
    assert gain(Settings(), damage, of=lambda rgb: rgb) > floor


@pytest.mark.parametrize(
    ("damage", "floor"),
    [
        ({"kernel": STREAK}, 2.7),
        ({"blur": 4}, 3.1),
    ],
)
def test_self_training_mends_what_the_network_has_not_seen(gain, damage, floor):
    assert gain(Settings(**damage), damage) > floor


@pytest.mark.parametrize("options", [{}, {"preset": "best"}, {"pretrained": False}])
def test_a_fine_grating_does_not_grow_a_finer_one(options):
    y, x = np.mgrid[:600, :600]
    grating = (60 + 120 * ((x + 0.45 * y) / 21 % 1 < 0.4) + 50 * ((y - 0.3 * x) / 50 % 1 < 0.2)).astype(np.uint8)
    original = bicubic(grating, (200, 200))
    small = bicubic(original, (100, 100))
    ours, theirs = sresolve.upscale(small, **options), bicubic(small, (200, 200))
    assert sresolve.psnr(original, ours) - sresolve.psnr(original, theirs) > 5
