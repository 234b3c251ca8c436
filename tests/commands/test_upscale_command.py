"""`upscale`, `inspect` and what all commands share."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from sresolve.cli import main
from sresolve.files.codecs import png
from sresolve.files.images import read_image

QUICK = "--preset fast --threads 1"


@pytest.fixture(autouse=True)
def input_picture(thumbnail):
    thumbnail("in.png")


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("", (48, 32)),
        ("--scale 1.5", (36, 24)),
        ("--width 61", (61, 41)),
        ("--height 50", (75, 50)),
        ("--width 60 --height 60", (60, 40)),
    ],
)
def test_sizes_are_exact(run, options, size):
    result = run(f"upscale in.png out.png {options} {QUICK}")
    assert (result.exit_code, result.output, Image.open("out.png").size) == (0, "", size)


@pytest.mark.parametrize("seed", range(16))
def test_any_size_type_channels_and_scale(run, seed):
    """A smooth ramp keeps its type, its channels and its place."""
    random = np.random.default_rng(seed)
    rows, cols = (1, 1) if seed == 0 else random.integers(1, 24, 2)
    channels, scale = 1 + seed % 4, random.choice([1.1, 1.5, 2, 2.7, 3, 4, 7, 16])
    dtype, white = [("uint8", 255), ("uint16", 65535), ("uint16", 4095), ("float32", 1e-6)][seed // 4]

    def ramp(size):
        down, across = ((np.arange(side) + 0.5) / side - 0.5 for side in size)
        return white * (0.5 + np.add.outer(down * rows, across * cols) / 60)

    pixels = np.dstack([ramp((rows, cols))] * channels).astype(dtype)
    has_alpha, opaque = channels in (2, 4), 1 if dtype == "float32" else np.iinfo(dtype).max
    if has_alpha:
        pixels[..., -1] = opaque
    photometric = "rgb" if channels > 2 else "minisblack"
    tifffile.imwrite(
        "in.tif", pixels[..., 0] if channels == 1 else pixels, photometric=photometric, extrasamples=[2] * has_alpha
    )
    assert run(f"upscale in.tif out.tif --scale {scale} {QUICK}").exit_code == 0
    result = read_image("out.tif").frames[0].pixels
    assert (result.dtype, result.shape) == (dtype, (int(rows * scale + 0.5), int(cols * scale + 0.5), channels))
    # Half an input pixel of shift, along one axis, would be 1/120.
    assert np.abs(result[..., 0] - ramp(result.shape[:2])).mean() < white / 150
    assert not has_alpha or (result[..., -1] == opaque).all()


def test_an_existing_output_needs_force_and_the_input_is_never_replaced(run):
    Path("out.png").write_text("earlier")
    refused = run(f"upscale in.png out.png {QUICK}")
    assert (refused.exit_code, Path("out.png").read_text()) == (1, "earlier")
    assert "--force" in refused.stderr
    assert run(f"upscale in.png out.png --force {QUICK}").exit_code == 0
    for line in ("in.png", "a.png --save-model in.png", "a.png --save-model a.png", "out.png --ref out.png"):
        assert run(f"upscale in.png {line} --force {QUICK}").exit_code == 1
    assert Image.open("in.png").size == (24, 16)


@pytest.mark.parametrize(
    ("line", "exit_code", "words"),
    [
        ("missing.png out.png", 1, "missing.png: cannot be read"),
        ("text.png out.png", 1, "text.png: is not an image"),
        (". out.png", 1, "is a folder"),
        ("in.png out", 2, "--format"),
        ("in.png out.png --scale 0.9", 2, "--scale"),
        ("in.png out.png --scale nan", 2, "--scale"),
        ("in.png out.png --scale 2 --width 50", 2, "conflicts"),
        ("in.png out.png --mixtures 0", 2, "--mixtures"),
        ("in.png out.png --method other", 2, "--method"),
        ("in.png out.png --kernel other", 2, "lanczos"),
        ("in.png out.png --dpi many", 2, "--dpi"),
        ("in.png out.png --background other", 2, "--background"),
        ("in.png out.png --report r.txt", 2, ".json"),
        ("in.png out.png --ref in.png", 1, "48x32"),
        ("in.png out.png --model text.png", 1, "text.png"),
        ("in.png", 2, "OUTPUT"),
    ],
)
def test_errors_are_one_line(run, line, exit_code, words):
    Path("text.png").write_text("words")
    result = run(f"upscale {line}")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (exit_code, "", 1)
    assert words in result.stderr
    assert not Path("out.png").exists()


def test_standard_streams(start):
    with Path("in.png").open("rb") as file:
        process = start(f"sresolve.cli upscale - - --format TIF {QUICK}", stdin=file, stdout=subprocess.PIPE)
        result = Image.open(io.BytesIO(process.communicate()[0]))
        assert (process.returncode, result.format, result.size) == (0, "TIFF", (48, 32))
        file.seek(0)
        assert start("sresolve.cli upscale - in.png --force", stdin=file).wait() == 1


def test_named_pipes(run):
    os.mkfifo("source")
    os.mkfifo("sink")
    received = []
    ends = (
        lambda: Path("source").write_bytes(Path("in.png").read_bytes()),
        lambda: received.append(Path("sink").read_bytes()),
    )
    threads = [threading.Thread(target=end, daemon=True) for end in ends]
    for thread in threads:
        thread.start()
    assert run(f"upscale source sink {QUICK}").exit_code == 0
    threads[1].join()
    assert Image.open(io.BytesIO(received[0])).size == (48, 32)


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_while_writing_leaves_the_earlier_output(run, monkeypatch, number, exit_code):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    Path("out.png").write_text("earlier")
    monkeypatch.setattr(png, "write", lambda file, *_: (file.write(b"half"), signal.raise_signal(number)))
    assert run(f"upscale in.png out.png --force {QUICK}").exit_code == exit_code
    assert (sorted(map(str, Path().iterdir())), Path("out.png").read_text()) == (["in.png", "out.png"], "earlier")


def test_a_kill_while_writing_leaves_the_earlier_output():
    Path("out.png").write_text("earlier")
    code = "import os, sresolve.cli; os.fsync = lambda _: os.kill(os.getpid(), 9); sresolve.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, *f"upscale in.png out.png --force {QUICK}".split()])
    assert (done.returncode, Path("out.png").read_text()) == (-9, "earlier")


def test_report_and_reference(run, thumbnail):
    thumbnail("original.png", size=(64, 48))
    Image.open("original.png").resize((32, 24), Image.Resampling.BICUBIC).save("small.png")
    assert run(f"upscale small.png out.png --ref original.png --report r.json {QUICK}").exit_code == 0
    (record,) = json.loads(Path("r.json").read_text())
    (scored,) = json.loads(run("eval --ref original.png out.png --json").stdout)
    assert record["psnr"] == scored["psnr"]
    assert {"read", "write"} < record["seconds"].keys()
    assert f"{record['psnr']:.2f}" in run(f"upscale small.png again.png --ref original.png {QUICK}").stdout


def test_a_saved_model_gives_the_scale_and_refuses_conflicts(run, thumbnail):
    thumbnail("in.png", size=(64, 48))
    assert run(f"upscale in.png first.png --scale 3 --save-model m.npz {QUICK}").exit_code == 0
    assert run("upscale in.png second.png --model m.npz").exit_code == 0
    assert Image.open("second.png").size == (192, 144)
    assert run("upscale in.png third.png --model m.npz --method mlm").exit_code == 2


def test_a_kernel_is_read_from_an_array_or_an_image(run):
    spread = np.outer([1, 3, 3, 1], [2, 3, 3, 2]).astype(np.uint8)
    np.save("k.npy", spread)
    Image.fromarray(spread).save("k.png")
    for kernel in ("k.npy", "k.png", "bicubic"):
        assert run(f"upscale in.png {kernel}.bmp --kernel {kernel} {QUICK}").exit_code == 0
    assert Path("k.npy.bmp").read_bytes() == Path("k.png.bmp").read_bytes() != Path("bicubic.bmp").read_bytes()


def test_inspect(run, thumbnail):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Maker\x1b[2J"})
    thumbnail("in.jpg", exif=exif, dpi=(300, 300), quality=60)
    facts = json.loads(run("inspect in.jpg --json").stdout)
    expected = {"format": "jpeg", "width": 16, "height": 24, "depth": "uint8", "orientation": 6, "dpi": [300, 300]}
    assert expected.items() <= facts.items()
    assert facts["degradation"]
    assert r"Maker\x1b[2J" in run("inspect in.jpg").stdout


@pytest.mark.parametrize("name", ["upscale", "batch", "inspect"])
def test_help_has_examples_and_names_every_option(run, name):
    brief, full = run(f"{name} --help").stdout, run(f"{name} --help-all").stdout
    assert "Examples:" in brief
    assert brief.count("\n") <= 24
    options = [param.opts[0] for param in main.commands[name].params if param.param_type_name == "option"]
    assert all(option in brief and f"{option} " in full for option in options)


def test_batch_takes_every_option_of_upscale():
    upscale, batch = ({param.name for param in main.commands[name].params} for name in ("upscale", "batch"))
    assert upscale - batch == {"source", "destination"}


def test_help_imports_nothing_heavy():
    code = "import sys, sresolve.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "PIL", "scipy", "tqdm", "jinja2"} & set(loaded)


def test_version_and_completion(run):
    assert run("--version").stdout.startswith("sresolve 0.")
    typed = {"_SRESOLVE_COMPLETE": "bash_complete", "COMP_WORDS": "sresolve upscale --preset b", "COMP_CWORD": "3"}
    assert run("", env=typed).stdout.split() == ["plain,balanced", "plain,best"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "exit_code"),
    [
        ("upscale - out.png <&-", 1),
        ("upscale in.png - >&-", 1),
        ("upscale in.png - >/dev/full", 1),
        ("inspect in.png >/dev/full", 1),
        ("inspect in.png >&-", 1),
        ("upscale in.png out.png <&- >&- 2>&-", 0),
        ("upscale in.png out.png --scale 99 2>/dev/full", 2),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(line, exit_code):
    command = f"'{sys.executable}' -c 'from sresolve.cli import main; main()' {line}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (exit_code, int(exit_code == 1))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_on_a_terminal_the_last_line_says_what_was_done(start, thumbnail):
    thumbnail("in.jpg", size=(64, 48), quality=60)
    screen, terminal = os.openpty()
    assert start("sresolve.cli upscale in.jpg out.png", stderr=terminal).wait(120) == 0
    last = os.read(screen, 1 << 16).decode().splitlines()[-1]
    os.close(screen), os.close(terminal)
    assert re.fullmatch(
        r"sresolve: 64x48 to 128x96 as a picture; undid .*JPEG of quality 60.*; self-training .*; \S+ s", last
    )
