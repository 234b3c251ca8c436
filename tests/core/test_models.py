"""Model files, and `sresolve train`."""

import io
import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import sresolve
from sresolve.cli import main
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.rendering import chroma
from sresolve.files.models.archive import read_model, write_model
from sresolve.files.models.schema import KINDS
from sresolve.jobs.enlarging import enlarge_frames
from sresolve.settings import METHODS, Settings

VERSION_1 = Path(__file__).parent / "model_v1"


@pytest.fixture(scope="module")
def picture(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"))[40:136, 80:176]


@pytest.mark.parametrize(
    "settings",
    [
        Settings(pretrained=False),
        *(Settings(method, preset, pretrained=False) for method in METHODS for preset in ("paper", "fast")),
        Settings(preset="paper", patch_size=5, mixtures=2),
        Settings(jpeg_quality=70, noise=2, kernel=((1.0, 2.0), (2.0, 3.0))),
    ],
)
def test_a_saved_model_gives_the_same_picture(picture, tmp_path, settings):
    first = enlarge_frames([Raster(picture)], [(192, 192)], settings)
    write_model(first.model, tmp_path / "model.npz")
    assert np.array_equal(sresolve.upscale(picture, model=tmp_path / "model.npz"), first.frames[0])


@pytest.mark.parametrize(
    "name",
    [
        "model_v1/network",
        "model_v1/cells",
        "model_v1/neighbours",
        "model_v2/main_maps",
        "model_v3/networks",
        "model_v3/mixture",
    ],
)
def test_files_of_every_version_give_what_they_gave_when_written(picture, name, monkeypatch):
    if name < "model_v3":
        monkeypatch.setattr(chroma, "confine", lambda *_: None)  # a later fix to rendering
    path = Path(__file__).parent / name
    expected = np.asarray(Image.open(path.with_suffix(".png")), int)
    difference = np.abs(sresolve.upscale(picture[:32, :32], model=path.with_suffix(".npz")) - expected)
    assert difference.mean() < 0.02  # another BLAS may tip a rounding or a choice of regressor


def rewritten(change):
    with np.load(VERSION_1 / "network.npz") as archive:
        arrays = dict(archive)
    header = json.loads(arrays["sresolve"].tobytes())
    change(header, arrays)
    file = io.BytesIO()
    np.savez(file, **arrays | {"sresolve": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged or not a model"),
        (lambda: (VERSION_1 / "network.npz").read_bytes()[:-300], "damaged or not a model"),
        (lambda: rewritten(lambda header, _: header.update(version=4)), "format 4.*newer"),
        (lambda: rewritten(lambda _, arrays: arrays.pop("array0")), "damaged"),
        (lambda: rewritten(lambda _, arrays: arrays.update(array0=np.zeros((2, 2)))), "damaged"),
        (lambda: rewritten(lambda _, arrays: arrays["array0"].fill(np.nan)), "not finite"),
        (lambda: rewritten(lambda _, arrays: arrays.update(array0=np.array([{}]))), "pickle"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(tmp_path, content, message):
    (tmp_path / "bad.npz").write_bytes(content())
    with pytest.raises(sresolve.SresolveError, match=f"bad.npz.*{message}"):
        read_model(tmp_path / "bad.npz")


@pytest.mark.parametrize("options", [{"method": "mlm"}, {"preset": "best"}, {"pretrained": False}, {"blur": 1}])
def test_conflicting_options_are_refused(picture, options):
    with pytest.raises(sresolve.SettingsError, match="conflicts with the model"):
        sresolve.upscale(picture, model=VERSION_1 / "network.npz", **options)


def test_a_trained_model_improves_a_picture_it_has_not_seen(sample_images, picture, tmp_path):
    inputs = [str(sample_images / name) for name in ("camera.png", "text.png")]
    command = [
        "train",
        *inputs,
        "-o",
        str(tmp_path / "m.npz"),
        "--no-pretrained",
        "--preset",
        "fast",
        "--method",
        "omlm",
    ]
    assert CliRunner().invoke(main, command).exit_code == 0
    small = bicubic(picture, (48, 48))
    ours, theirs = sresolve.upscale(small, model=tmp_path / "m.npz"), bicubic(small, (96, 96))
    assert sresolve.psnr(picture, ours) > sresolve.psnr(picture, theirs) + 1
    again = CliRunner().invoke(main, command)
    assert (again.exit_code, "--force" in again.stderr) == (1, True)


@pytest.mark.parametrize("name", ["model_v1/network", "model_v1/neighbours", "model_v2/main_maps"])
def test_an_old_file_can_be_saved_in_the_current_format(picture, tmp_path, name):
    old = Path(__file__).parent / f"{name}.npz"
    write_model(read_model(old), tmp_path / "new.npz")
    first, second = (sresolve.upscale(picture[:32, :32], model=path) for path in (old, tmp_path / "new.npz"))
    assert np.array_equal(first, second)


def test_the_schema_leaves_no_field_out():
    for own_class, keys in KINDS.values():
        assert {getattr(key, "attribute", key) for key in keys.values()} == {field.name for field in fields(own_class)}


def test_a_report_gives_the_models_own_settings(picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(picture).save("in.png")
    for line in ("a.png --preset paper --method mlm --save-model m.npz", "b.png --model m.npz --report r.json"):
        assert CliRunner().invoke(main, f"upscale in.png {line}").exit_code == 0
    settings = json.loads(Path("r.json").read_text())[0]["settings"]
    assert (settings["preset"], settings["method"], settings["pretrained"]) == ("paper", "mlm", False)


def test_a_report_gives_the_strength_that_is_applied(sample_images):
    brick = Raster(np.atleast_3d(Image.open(sample_images / "brick.png").crop((0, 0, 200, 200))))
    done = enlarge_frames([brick], [(400, 400)], Settings(kernel="bicubic"))
    (correction,) = done.model.steps[0].corrections
    assert done.findings.validation[0].strength == correction.strength <= 0.6
