"""Registration, and learning from a small and a large picture of the same scene."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from scipy import ndimage

import sresolve
from sresolve.cli import main
from sresolve.core.imaging.registration import find_offset


@pytest.fixture(scope="module")
def scenes(sample_images):
    pictures = [
        np.asarray(Image.open(sample_images / f"{name}.png").convert("L"), float)
        for name in ("astronaut", "camera", "cat")
    ]
    return [picture[:240, :240] for picture in pictures] + [np.rot90(picture[-240:, -240:]) for picture in pictures]


def through_a_poor_lens(scene, scale, shift=(0, 0), blur=0.7):
    moved = ndimage.shift(ndimage.gaussian_filter(scene, blur * scale), shift, mode="nearest")
    return moved.reshape(len(scene) // scale, scale, -1, scale).mean(axis=(1, 3))


@pytest.mark.parametrize("seed", range(5))
def test_an_offset_is_found_through_blur_gain_and_noise(scenes, seed):
    random = np.random.default_rng(seed)
    offset = random.uniform(-12, 12, 2)
    moving = 0.7 * ndimage.shift(scenes[seed], offset, mode="nearest") + 20
    fixed = ndimage.gaussian_filter(scenes[seed], 1) + random.normal(0, 3, moving.shape)
    assert find_offset(fixed.astype(np.float32), moving.astype(np.float32)) == pytest.approx(offset, abs=0.06)


def save_pairs(scenes, scale, as_data=False):
    random = np.random.default_rng(0)
    for folder in ("small", "large"):
        Path(folder).mkdir()
    for index, scene in enumerate(scenes):
        small = through_a_poor_lens(scene, scale, random.uniform(-5, 5, 2))
        large = scene * random.uniform(0.7, 1)
        for folder, values in (("small", small), ("large", large)):
            tifffile.imwrite(
                f"{folder}/{index}.tif",
                (40 * values).clip(0).astype("u2") if as_data else values.round().clip(0, 255).astype("u1"),
            )


@pytest.mark.parametrize(
    ("method", "scale", "pretrained", "as_data"),
    [("gmm-pls", 2, True, False), ("gmm", 3, False, False), ("mlm", 4, True, True), ("omlm", 2, False, True)],
)
def test_pairs_that_differ_in_place_and_exposure_teach_the_lens(
    scenes, tmp_path, monkeypatch, method, scale, pretrained, as_data
):
    monkeypatch.chdir(tmp_path)
    save_pairs([scenes[index] for index in (0, 1, 3, 4)], scale, as_data)
    model = sresolve.train("small", ref="large", method=method, pretrained=pretrained)
    assert (model.scale, model.findings["left_out"]) == (scale, [])
    assert model.findings["pairs"]["over_no_model_db"] > 0.3
    model.save("m.npz")
    unit, small = 40 if as_data else 1, through_a_poor_lens(scenes[2], scale)
    small = (unit * small).round().astype("u2" if as_data else "u1")
    results = sresolve.upscale(small, model="m.npz"), sresolve.upscale(small, scale, pretrained=pretrained)
    with_model, without = (sresolve.psnr(scenes[2], result / unit, data_range=255) for result in results)
    assert with_model > without + 0.3


def test_a_pair_that_does_not_fit_is_named_and_a_useless_model_is_said_to_be(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("small", "large"):
        Path(folder).mkdir()
    for index, scene in enumerate(scenes[:5]):
        small = Image.fromarray(scene.astype("u1")).resize((120, 120))
        small.save(f"small/{index}.png")
        sresolve.upscale(small).save(f"large/{index}.png")  # which no model can come nearer to
    Image.fromarray(scenes[5].astype("u1")).save("large/0.png")
    Image.open("large/1.png").resize((300, 240)).save("large/1.png")
    Path("large/2.png").unlink()
    said = CliRunner().invoke(main, ["train", "small", "--ref", "large", "-o", "m.npz"], catch_exceptions=False).stderr
    for words in (
        "0.png: does not show the same",
        "1.png: its reference is not 2 times",
        "2.png: has no",
        "does not help",
    ):
        assert words in said
    with pytest.raises(sresolve.SresolveError, match="--ref takes the larger"):
        sresolve.train("large", ref="small")
