"""The Python interface."""

import inspect
import json
import pydoc
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import sresolve
from sresolve.cli import main
from sresolve.files.colour import standard_profile


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photograph(sample_images):
    image = Image.open(sample_images / "astronaut.png").crop((60, 50, 124, 98))
    image.save("in.png")
    return image


def command(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "mode", ["L", "LA", "La", "RGB", "RGBA", "RGBa", "CMYK", "YCbCr", "HSV", "P", "PA", "I;16", "I", "F"]
)
def test_a_pillow_image_keeps_its_meaning(photograph, mode):
    by_way_of = {"La": "LA", "RGBa": "RGBA", "I;16": "L"}.get(mode, "RGB")
    image = (
        photograph.convert(by_way_of).quantize(200).convert(mode)
        if "P" in mode
        else photograph.convert(by_way_of).convert(mode)
    )
    big = sresolve.upscale(image, preset="fast")
    assert (big.mode, big.size) == ({"P": "RGB", "PA": "RGBA"}.get(mode, mode), (128, 96))
    before, after = (each.convert(by_way_of).convert("RGB") for each in (image, big))
    assert np.abs(np.asarray(after.reduce(2), float) - before).mean() < 4


def test_a_pillow_image_keeps_its_profile_transparency_and_printed_size(photograph):
    profile = standard_profile("adobergb")
    photograph.quantize(200).save("in.png", transparency=0, icc_profile=profile, dpi=(100, 100))
    big = sresolve.upscale(Image.open("in.png"), preset="fast")
    assert (big.mode, big.info["icc_profile"], big.getextrema()[3]) == ("RGBA", profile, (0, 255))
    assert big.info["dpi"] == pytest.approx((200, 200), rel=0.001)
    assert sresolve.upscale(photograph.convert("1"), preset="fast").mode == "L"


@pytest.mark.parametrize("name", ["in.png", "in.jpg"])
def test_an_image_a_file_and_the_command_give_the_same_pixels(photograph, name):
    photograph.save(name)
    record = sresolve.upscale_file(name, "a.png", 3, sharpen=0.8, report="a.json")
    command(f"upscale {name} b.png --scale 3 --sharpen 0.8 --report b.json")
    assert np.array_equal(Image.open("a.png"), Image.open("b.png"))
    assert np.array_equal(sresolve.upscale(Image.open(name), 3, sharpen=0.8), Image.open("b.png"))
    (reported,) = json.loads(Path("b.json").read_text())
    assert (record.keys(), record["findings"]) == (reported.keys(), reported["findings"])
    assert sresolve.inspect(name) == json.loads(command(f"inspect {name} --json").stdout)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels_may_lie_along_any_axis(axis):
    bands = np.random.default_rng(0).random((12, 14, 7), np.float32)
    big = sresolve.upscale(np.moveaxis(bands, 2, axis), preset="fast", channel_axis=axis)
    assert np.array_equal(np.moveaxis(big, axis, 2), sresolve.upscale(bands, preset="fast"))


def test_a_model_is_trained_saved_loaded_and_applied(photograph):
    shares = []
    model = sresolve.train("in.png", preset="fast", progress=shares.append)
    model.save("m.npz")
    with pytest.raises(sresolve.SresolveError, match="already exists"):
        model.save("m.npz")
    loaded = sresolve.Model.load("m.npz")
    assert (loaded.scale, loaded.preset, shares[-1], model.findings["content"]) == (2, "fast", 1, "picture")
    sresolve.upscale_file("in.png", "out.png", model=loaded, progress=shares.append)
    assert np.array_equal(sresolve.upscale(photograph, model=model), Image.open("out.png"))


@pytest.mark.parametrize(
    "options",
    [
        {"quality": 0},
        {"format": "pdf"},
        {"depth": 12},
        {"background": "no colour"},
        {"dpi": -1},
        {"width": 0.5},
        {"frame": -1},
    ],
)
def test_a_wrong_keyword_is_a_settings_error(photograph, options):
    with pytest.raises(sresolve.SettingsError, match=next(iter(options))):
        sresolve.upscale_file("in.png", "out.jpg", **options)


def test_a_file_is_replaced_only_by_force_and_an_input_never(photograph):
    sresolve.upscale_file("in.png", "out.png", preset="fast")
    for target, force in (("out.png", False), ("in.png", True)):
        with pytest.raises(sresolve.SresolveError):
            sresolve.upscale_file("in.png", target, force=force)


@pytest.mark.parametrize(
    ("name", "function"), [("upscale", "upscale_file"), ("train", "train"), ("inspect", "inspect")]
)
def test_every_option_of_a_command_is_a_typed_keyword(name, function):
    options = {each.name for each in main.commands[name].params if isinstance(each, click.Option)}
    only_commands = {"help_all", "quiet", "as_json", "output", *(["force"] if name == "train" else [])}
    keywords = inspect.signature(getattr(sresolve, function)).parameters
    assert options - only_commands <= {key for key, each in keywords.items() if each.annotation is not each.empty}


def test_dir_and_help_show_it_all():
    text = pydoc.plain(pydoc.render_doc(sresolve))
    assert all(name in dir(sresolve) and name in text for name in sresolve.__all__)
    assert "channel_axis" in text
