"""`sresolve eval`, as a user runs it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio

from sresolve.cli import main
from sresolve.settings import METHODS

QUICK = ("--preset", "fast", "--method", "gmm")


@pytest.fixture(autouse=True)
def pictures(sample_images, tmp_path, monkeypatch):
    """refs/ holds two originals of 97x98, and made/ softer copies of 96x98 in another format."""
    monkeypatch.chdir(tmp_path)
    for folder in ("refs", "made"):
        Path(folder).mkdir()
    for name in ("astronaut", "camera"):
        original = Image.open(sample_images / f"{name}.png").crop((80, 50, 177, 148))
        original.save(f"refs/{name}.png")
        original.crop((0, 0, 96, 98)).reduce(2).resize((96, 98)).save(f"made/{name}.tif")
    Path("refs/notes.txt").write_text("not a picture")


def evaluate(*words, exit_code=0):
    result = CliRunner().invoke(main, ["eval", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def records(*words, exit_code=0):
    return json.loads(evaluate(*words, "--json", exit_code=exit_code).stdout, parse_constant=pytest.fail)


def test_existing_pictures_are_scored_and_infinity_is_valid_json():
    soft, same = records("--ref", "refs/camera.png", "made/camera.tif", "refs/camera.png")
    original, made = (np.asarray(Image.open(path))[2:96, 2:94] for path in ("refs/camera.png", "made/camera.tif"))
    assert (soft["file"], soft["method"]) == ("made/camera.tif", None)
    assert soft["psnr"] == pytest.approx(peak_signal_noise_ratio(original, made))
    assert (same["psnr"], same["ssim"], same["vsnr"]) == ("Infinity", 1, "Infinity")


def test_channel_and_shave_change_the_convention():
    words = ("--ref", "refs/astronaut.png", "made/astronaut.tif", "--channel", "rgb", "--shave", 0)
    original, made = (np.asarray(Image.open(path))[:, :96] for path in words[1:3])
    assert records(*words)[0]["psnr"] == pytest.approx(peak_signal_noise_ratio(original, made))
    assert "RGB, 0 px shaved" in evaluate(*words).stdout


def test_differing_sizes_are_both_named():
    result = evaluate("--ref", "refs/camera.png", "made/camera.tif", "--scale", 3, exit_code=1)
    (line,) = result.stderr.splitlines()
    assert "made/camera.tif: is 96x98 but the reference refs/camera.png is 97x98" in line
    assert result.stdout == ""


def test_folders_are_matched_by_name_and_get_means():
    scores = [row["psnr"] for row in records("--ref", "refs", "made")]
    mean = next(line for line in evaluate("--ref", "refs", "made").stdout.splitlines() if line.startswith("mean of 2"))
    assert mean.split()[3] == f"{np.mean(scores):.2f}"


def test_suffix_and_subfolders_match_what_a_batch_writes():
    for folder in ("refs", "made"):
        Path(folder, "deep").mkdir()
    Path("refs/camera.png").rename("refs/deep/astronaut.png")
    Path("made/camera.tif").rename("made/deep/astronaut_2x.tif")
    Path("made/astronaut.tif").rename("made/astronaut_2x.tif")
    rows = records("--ref", "refs", "made", "--recursive", "--suffix", "_2x")
    assert {row["file"]: row["reference"] for row in rows} == {
        "made/astronaut_2x.tif": "refs/astronaut.png",
        "made/deep/astronaut_2x.tif": "refs/deep/astronaut.png",
    }


def test_unmatched_ambiguous_and_broken_files_fail_without_stopping_the_rest():
    for name in ("lost.png", "broken.png", "twice.png", "twice.bmp"):
        shutil.copy("refs/camera.png", f"refs/{name}")
    for name in ("stray.tif", "twice.tif"):
        shutil.copy("made/camera.tif", f"made/{name}")
    Path("made/broken.png").write_bytes(Path("refs/camera.png").read_bytes()[:300])
    result = evaluate("--ref", "refs", "made", exit_code=1)
    named = [line.split(": ")[1] for line in result.stderr.splitlines()]
    assert named == ["made/broken.png", "made/stray.tif", "made/twice.tif", "refs/lost.png"]
    assert "mean of 2" in result.stdout


@pytest.mark.parametrize("metric", ["psnr", "ssim"])
def test_thresholds_set_the_exit_code(metric):
    worst, best = sorted(records("--ref", "refs", "made"), key=lambda row: row[metric])
    evaluate("--ref", "refs", "made", f"--min-{metric}", worst[metric])
    (line,) = evaluate("--ref", "refs", "made", f"--min-{metric}", best[metric], exit_code=1).stderr.splitlines()
    assert worst["file"] in line


def test_every_frame_counts():
    first, second = (Image.open(f"refs/{name}.png").convert("L") for name in ("astronaut", "camera"))
    first.save("pages.tif", save_all=True, append_images=[second])
    first.save("wrong.tif", save_all=True, append_images=[first])
    assert records("--ref", "pages.tif", "wrong.tif")[0]["ssim"] < 0.7
    assert records("--ref", "pages.tif", "wrong.tif", "--frame", 0)[0]["ssim"] == 1
    assert "has 2" in evaluate("--ref", "pages.tif", "refs/camera.png", exit_code=1).stderr


def test_a_report_replaces_nothing_unasked_and_never_an_input():
    words = ("--ref", "refs", "made", "--report")
    evaluate(*words, "r.html")
    assert Path("r.html").read_text().count('class="compare"') == 2
    assert "--force" in evaluate(*words, "r.html", exit_code=1).stderr
    evaluate(*words, "r.html", "--force")
    Path("link.csv").symlink_to("refs/camera.png")
    assert "is also an input" in evaluate(*words, "link.csv", "--force", exit_code=1).stderr
    assert evaluate(*words, "r.pdf", exit_code=2).stdout == ""


@pytest.mark.parametrize("option", [("--blur", "1"), ("--method", "gmm"), ("--no-pretrained",)])
def test_options_of_the_experiment_are_refused_with_candidates(option):
    assert option[0] in evaluate("--ref", "refs", "made", *option, exit_code=2).stderr


def test_the_experiment_runs_bicubic_and_every_method():
    plain, *rows = records("--ref", "refs/astronaut.png", "--preset", "fast")
    assert [row["method"] for row in (plain, *rows)] == ["bicubic", *METHODS]
    for row in rows:
        assert row["psnr"] > row["bicubic"]["psnr"] == plain["psnr"]
        assert row["seconds"]["total"] > 0
    evaluate("--ref", "refs/astronaut.png", *QUICK, "--min-psnr", plain["psnr"] + 0.01)


def test_the_experiment_on_a_folder_has_a_row_an_image_and_means():
    lines = evaluate("--ref", "refs", *QUICK, "--scale", 3).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:-1]] == [
        *["refs/astronaut.png"] * 2,
        *["refs/camera.png"] * 2,
        "mean",
        "mean",
    ]
    assert "3 px shaved" in lines[-1]


@pytest.mark.parametrize("flag", [("--blur", 1.5), ("--noise", 8), ("--jpeg-quality", 30), ("--kernel", "aliased")])
def test_degradation_flags_damage_the_input(flag):
    clean, damaged = (records("--ref", "refs/camera.png", *QUICK, *words) for words in ((), flag))
    assert damaged[0]["psnr"] != clean[0]["psnr"]
    assert damaged[1]["settings"][flag[0][2:].replace("-", "_")] == flag[1]


def test_blind_simulates_without_telling():
    told, blind = (records("--ref", "refs/camera.png", *QUICK, "--blur", 1, *words) for words in ((), ["--blind"]))
    assert blind[0]["psnr"] == told[0]["psnr"]
    assert blind[1]["settings"]["blur"] is None


def test_a_saved_model_is_evaluated_by_its_own_method_and_scale():
    words = "upscale refs/astronaut.png out.png --preset fast --method mlm --scale 3 --blur 1 --save-model model.npz"
    saved = CliRunner().invoke(main, words)
    assert saved.exit_code == 0, saved.output
    plain, row = records("--ref", "refs/camera.png", "--model", "model.npz", "--blur", 1)
    assert (row["method"], row["settings"]["preset"], row["input_size"]["width"]) == ("mlm", "fast", 32)
    assert row["psnr"] > plain["psnr"]
    assert "conflicts" in evaluate("--ref", "refs", "--model", "model.npz", "--method", "gmm", exit_code=2).stderr


def test_a_picture_too_small_to_reduce_is_named():
    Image.new("L", (1, 5)).save("dot.png")
    assert "dot.png: is too small" in evaluate("--ref", "dot.png", exit_code=1).stderr


def test_bicubic_scores_its_published_figure_on_set5(shared_data):
    # 33.64 dB is what the standard protocol gives, with luma rounded.
    rows = records("--ref", shared_data / "set5", *QUICK)
    assert np.mean([row["psnr"] for row in rows if row["method"] == "bicubic"]) == pytest.approx(33.64, abs=0.005)


@pytest.mark.parametrize(("down", "right"), [(0, 1), (-3, 2), (0.5, 0), (-0.5, -0.5)])
def test_an_offset_is_named(down, right):
    made = np.asarray(Image.open("made/camera.tif"), float)
    Image.fromarray(ndimage.shift(made, (down, right), mode="nearest").round().clip(0, 255).astype("u1")).save(
        "moved.png"
    )
    moved, plain = records("--ref", "refs/camera.png", "moved.png", "made/camera.tif")
    assert (moved["offset"]["down"], moved["offset"]["right"]) == pytest.approx((down, right), abs=0.11)
    assert plain["offset"] is None
    assert "moved.png: is offset" in evaluate("--ref", "refs/camera.png", "moved.png").stderr


def test_cb_and_cr_are_scored_where_there_is_colour():
    colour, grey = records("--ref", "refs", "made")
    original, made = (
        rgb2ycbcr(np.asarray(Image.open(path)))[2:96, 2:94] for path in ("refs/astronaut.png", "made/astronaut.tif")
    )
    wanted = [peak_signal_noise_ratio(original[..., plane], made[..., plane], data_range=255) for plane in (1, 2)]
    assert [colour["psnr_cb"], colour["psnr_cr"]] == pytest.approx(wanted, abs=1e-3)
    assert grey["psnr_cb"] is None
