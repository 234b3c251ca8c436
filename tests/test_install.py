"""A built wheel, and an install from git, each enlarge a picture from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

CHECKOUT = Path(__file__).resolve().parents[1]
# The dependencies and the build backend are this environment's, so the test needs no network.
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check")


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", *words, *OFFLINE], check=True)


def built_wheel(folder):
    pip("wheel", CHECKOUT, "--wheel-dir", folder)
    (wheel,) = folder.glob("sresolve-*.whl")
    return wheel


def git_url(_):
    if not ((CHECKOUT / ".git").exists() and shutil.which("git")):
        pytest.skip("needs git and a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_runs_the_main_job(source, sample_images, tmp_path):
    site = tmp_path / "site"
    pip("install", source(tmp_path), "--target", site)

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(
            words, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    assert run(sys.executable, "-c", "import sresolve; print(sresolve.__file__)").startswith(str(site))
    run(site / "bin/sresolve", "upscale", sample_images / "cat.png", "out.png", "--report", "report.html")
    with Image.open(tmp_path / "out.png") as result:
        assert result.size == (512, 512)
    assert "data:image/webp" in (tmp_path / "report.html").read_text()
