"""Running the commands, in this process or as a user does."""

import subprocess
import sys

import pytest
from click.testing import CliRunner
from PIL import Image

from sresolve.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    return lambda line, **options: CliRunner().invoke(main, line.split(), catch_exceptions=False, **options)


@pytest.fixture
def start():
    """Start a Python module in a process group of its own. What is still running at the end is killed."""
    processes = []

    def launch(line, **options):
        module, *arguments = line.split()
        # A shell starts a background job with SIGINT ignored, and Python would leave it so.
        code = f"import signal as s; s.signal(s.SIGINT, s.default_int_handler); from {module} import main; main()"
        processes.append(subprocess.Popen([sys.executable, "-c", code, *arguments], start_new_session=True, **options))
        return processes[-1]

    yield launch
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def thumbnail(sample_images, tmp_path):
    """Save a small part of a photograph; `index` chooses which."""
    photograph = Image.open(sample_images / "astronaut.png")

    def save(name, index=0, size=(24, 16), **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        left, top = 60 + index, 50
        photograph.crop((left, top, left + size[0], top + size[1])).save(tmp_path / name, **options)

    return save
