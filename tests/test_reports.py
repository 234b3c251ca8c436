"""JSON, CSV, the terminal table, and the HTML page in a real browser."""

import csv
import io
import json
import math
import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By

from sresolve.core.findings import DegradationSummary, Findings
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.metrics.convention import Convention, Scores
from sresolve.core.training.validation import Verdict
from sresolve.errors import SettingsError, SresolveError
from sresolve.jobs.previews import make_preview
from sresolve.jobs.records import Record
from sresolve.jobs.scoring import fit_reference, record_enlargement
from sresolve.reports import as_table, previews_wanted, write_report
from sresolve.settings import Settings

MARKUP_NAME = '<img src=x onerror="document.title=1">{{ 7*7 }}</table>.png'

FINDINGS = Findings(degradation=DegradationSummary("box", 0, 1.234, None), first_enlargement="network", stages=1)


def scored(file, psnr, method="gmm"):
    return Record(file, method, reference=file, scores=Scores(psnr, 0.9, math.inf), convention=Convention())


def enlarged(original, file="in.png", preview=True):
    """A record whose result is the original with a little noise, which is far nearer to it than bicubic."""
    size = original.shape[:2]
    source = Raster(bicubic(original, (size[0] // 2, size[1] // 2)))
    result = Raster(original ^ np.random.default_rng(0).integers(0, 4, original.shape, np.uint8))
    reference = fit_reference("original.png", [Raster(original)], file, [size], 2)
    found = replace(FINDINGS, estimated_gain_db=1.5)
    details = {"findings": found, "seconds": {"read": 0.25, "convert": 1.0}, "reference": reference, "preview": preview}
    return record_enlargement(file, [source], [result], Settings(), **details)


def decoded(webp):
    return np.asarray(Image.open(io.BytesIO(webp)))


@pytest.fixture(scope="module")
def astronaut(sample_images):
    return np.asarray(Image.open(sample_images / "astronaut.png"))


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update"]
    for flag in [*flags, "window-size=1300,1400", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_json_holds_settings_sizes_times_and_both_scores(astronaut, tmp_path):
    write_report(tmp_path / "r.JSON", [enlarged(astronaut[:200])])
    (row,) = json.loads((tmp_path / "r.JSON").read_text())
    assert row["psnr"] > row["bicubic"]["psnr"] > 25
    assert row["seconds"] == {"read": 0.25, "convert": 1.0, "total": 1.25}
    assert (row["input_size"], row["output_size"]) == ({"width": 128, "height": 100}, {"width": 256, "height": 200})
    assert (row["settings"]["preset"], row["convention"]) == ("balanced", {"channel": "luma", "shave": 2})


def test_json_is_strict_when_scores_are_not_finite(tmp_path):
    findings = replace(FINDINGS, validation=[Verdict(1, 1, 0.0, -math.inf, 0.0)])
    write_report(tmp_path / "r.json", [Record("a.png", scores=Scores(math.inf, 1.0, math.nan), findings=findings)])
    (row,) = json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    assert (row["psnr"], row["ssim"], row["vsnr"]) == ("Infinity", 1.0, None)
    assert row["findings"]["validation"][0]["gain_db"] == "-Infinity"


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky, plain = ["=1+1.png", "+a.png", "-a.png", "@a.png", " =a", "\t1", "007", "1e5"], ['é,"a"\n.png', "001.png"]
    records = [scored(name, -1.5) for name in risky + plain]
    write_report(tmp_path / "r.csv", [*records, Record("bad\udcff.png", error="=broken")])
    *rows, failed = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_bytes().decode()))
    assert [row["file"] for row in rows] == [f"'{name}" for name in risky] + plain
    assert {row["psnr"] for row in rows} == {"-1.5"}
    assert (failed["file"], failed["error"], failed["psnr"]) == ("bad\\udcff.png", "'=broken", "")


def test_table_has_means_by_method_and_names_the_convention():
    lines = as_table(
        [scored("a", 30), scored("a", 20, "mlm"), scored("b\x1b\n", 33), scored("b", 21, "mlm")]
    ).splitlines()
    assert lines[3].startswith(r"'b\x1b\n'")
    assert [line.split()[3:5] for line in lines[5:7]] == [["gmm", "31.50"], ["mlm", "20.50"]]
    assert lines[7:] == ["Scored on BT.601 studio-range luma (grey as it is), 2 px shaved from each side."]


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(SettingsError, match=r"r\.txt.*\.json, \.csv or \.html"):
        write_report(tmp_path / "r.txt", [])


def test_a_failed_write_keeps_the_earlier_report(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (report := tmp_path / "r.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(SresolveError, match="No space left"):
        write_report(report, [scored("a.png", 30)])
    assert (list(tmp_path.iterdir()), report.read_text()) == ([report], "earlier")


def test_the_preview_finds_the_detail_and_the_error():
    original = np.full((600, 1000, 3), 100, np.uint8)
    original[320:576, 640:896] = np.random.default_rng(0).integers(0, 256, (256, 256, 3))
    result = original.copy()
    result[:90, :90] += 3
    preview = make_preview(Raster(result), None, Raster(original))
    first, *others = preview.crops
    np.testing.assert_array_equal(decoded(first.result), original[320:576, 640:896])
    assert len(others) == 2
    assert all(abs(crop.top - first.top) >= 256 or abs(crop.left - first.left) >= 256 for crop in others)
    heat = decoded(preview.error_map).sum(axis=2)
    assert heat[:25, :25].min() > heat[40:, 40:].max()


@pytest.mark.parametrize(
    ("shape", "dtype", "has_alpha"), [((2, 2, 1), "u1", False), ((257, 9, 4), "u2", True), ((40, 300, 4), "f4", False)]
)
def test_any_frame_has_a_preview(shape, dtype, has_alpha):
    frame = Raster((np.random.default_rng(0).random(shape) * 200).astype(dtype), has_alpha)
    crop = make_preview(frame, frame, frame).crops[0]
    assert decoded(crop.result).shape[:2] == crop.size == (min(shape[0], 256), min(shape[1], 256))


def test_a_long_batch_of_large_pictures_stays_small(astronaut, tmp_path):
    report, record = tmp_path / "r.html", enlarged(np.tile(astronaut, (3, 4, 1)))
    plain = replace(record, preview=None)
    assert len(pickle.dumps(plain)) < 1500
    assert previews_wanted(tmp_path / "r.csv") == previews_wanted(None) == 0
    write_report(report, [record] * previews_wanted(report) + [plain] * 20_000 + [Record("last.png", error="broken")])
    assert report.stat().st_size < 4e6
    assert "last.png" in report.read_text()


def test_the_page_is_offline_and_its_divider_drags(browser, astronaut, tmp_path):
    record = enlarged(astronaut, MARKUP_NAME)
    write_report(tmp_path / "r.html", [record])
    browser.get((tmp_path / "r.html").as_uri())
    text = browser.find_element(By.TAG_NAME, "body").text
    assert MARKUP_NAME in text
    assert browser.title == "sresolve report"
    assert f"{record.scores.psnr:.2f}" in text
    assert "kernel: box, blur: 0, noise: 1.23" in text
    assert browser.execute_script("return [...document.images].every(i => i.src.startsWith('data:') && i.naturalWidth)")
    assert browser.find_element(By.CLASS_NAME, "error-map").is_displayed()

    compare, crop = browser.find_element(By.CLASS_NAME, "compare"), record.preview.crops[0]
    for offset in (-64, 64):
        webdriver.ActionChains(browser).drag_and_drop_by_offset(compare, offset, 0).perform()
        screen, divider = np.asarray(Image.open(io.BytesIO(compare.screenshot_as_png)).convert("RGB")), 128 + offset
        for side, expected in ((np.s_[:, : divider - 12], crop.bicubic), (np.s_[:, divider + 12 :], crop.result)):
            np.testing.assert_array_equal(screen[side], decoded(expected)[side])
    assert browser.get_log("browser") == []


def test_the_table_sorts_by_number_and_by_name(browser, tmp_path):
    records = [scored("b10", 9.5), Record("x", error="broken"), scored("a", math.inf), scored("b9", 30)]
    write_report(tmp_path / "r.html", records)
    browser.get((tmp_path / "r.html").as_uri())

    def order_by(title):
        browser.find_element(By.XPATH, f"//button[starts-with(., '{title}')]").click()
        return [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "#results tbody td:first-child")]

    assert order_by("PSNR") == ["b10", "b9", "a", "x"]
    assert order_by("PSNR") == ["a", "b9", "b10", "x"]
    assert order_by("file") == ["a", "b9", "b10", "x"]
