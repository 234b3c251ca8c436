"""`batch`: planning, failures, workers and the cluster."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client
from PIL import Image

from sresolve.errors import SettingsError
from sresolve.files.formats import FileOptions
from sresolve.jobs import workers
from sresolve.jobs.cluster import run_on_cluster
from sresolve.jobs.upscale import Job
from sresolve.settings import Settings

QUICK = "--preset fast"


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def workers_of(pid):
    def is_worker(child):
        with suppress(psutil.NoSuchProcess):  # it ended after it was listed
            return "--multiprocessing-fork" in child.cmdline()

    return list(filter(is_worker, psutil.Process(pid).children()))


def feed(pipe):
    """Once a reader has opened the named pipe, the descriptor of its writing end. That reader is now in mid-job."""

    def opened():
        with suppress(OSError):
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)

    return wait_for(opened)


def reader_of(pipe, processes):
    def holds(process):
        with suppress(FileNotFoundError):  # a descriptor closed after it was listed; the next look will tell
            return any(link.samefile(pipe) for link in Path(f"/proc/{process.pid}/fd").iterdir())

    return wait_for(lambda: next(filter(holds, processes), None))


needs_proc = pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="finds the busy worker through /proc")


def test_the_plan_mirrors_folders_and_never_reads_the_output(run, thumbnail):
    for name in ("in/a.PNG", "in/sub/b.jpg", "in/out/old.png", "in/.hidden/c.png"):
        thumbnail(name)
    thumbnail("in/bare", format="GIF")
    thumbnail("in/camera.nef", format="TIFF")
    Path("in/notes.txt").write_text("words")
    before = files_in(".")
    result = run("batch in in/a.PNG in/out --out-dir in/out --recursive --suffix _2x --dry-run")
    assert result.stdout.splitlines() == [
        "in/a.PNG -> in/out/a_2x.PNG",
        "in/bare -> in/out/bare_2x.gif",
        "in/sub/b.jpg -> in/out/sub/b_2x.jpg",
    ]
    assert "3 to write, 1 in formats that are not supported, 1 passed over" in result.stderr
    assert "b.jpg" not in run("batch in --out-dir out --dry-run").stdout
    assert (files_in("."), Path("out").exists()) == (before, False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("in --out-dir out --format png", "both in/a.jpg and in/a.png"),
        ("in/a.png --out-dir in --force", "would overwrite the input"),
        ("in/a.png in/a2.png --out-dir in --suffix 2 --skip-existing", "would overwrite the input in/a2.png"),
        ("in --out-dir links --force", "would overwrite the input in/a.png"),
        ("in/a.jpg --out-dir links --format png", "--skip-existing"),
        ("in --out-dir in", "no images found"),
        ("in --out-dir in/a.png", "no folder"),
    ],
)
def test_a_clash_stops_the_run_before_anything_is_written(run, thumbnail, line, words):
    for name in ("in/a.jpg", "in/a.png", "in/a2.png"):
        thumbnail(name)
    Path("links").mkdir()
    Path("links/a.png").hardlink_to("in/a.png")
    before = sorted(Path().rglob("*"))
    result = run(f"batch {line}")
    assert (result.exit_code, sorted(Path().rglob("*"))) == (1, before)
    assert words in result.stderr


def test_bad_files_are_named_and_the_rest_equal_upscale(run, thumbnail):
    for index in range(3):
        thumbnail(f"in/{index}.png", index, size=(48, 40))
        thumbnail(f"originals/{index}.bmp", index, size=(96, 80))
    Path("in/empty.png").touch()
    result = run(
        f"batch in gone.png --out-dir out --threads 2 --ref originals --report out/r.json --save-model m {QUICK}"
    )
    assert result.exit_code == 3
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "in/empty.png",
        "gone.png",
        "3 written, 2 failed",
    ]
    records = json.loads(Path("out/r.json").read_text())
    assert [record["psnr"] is not None for record in records] == [True, True, True, False, False]
    assert files_in("m") == ["0.npz", "1.npz", "2.npz"]
    for index in range(3):
        run(f"upscale in/{index}.png {index}.png {QUICK}")
        assert Path(f"{index}.png").read_bytes() == Path(f"out/{index}.png").read_bytes()


def test_ctrl_c_stops_the_workers_and_skip_existing_resumes(run, start, thumbnail):
    thumbnail("a.png")
    os.mkfifo("b.png")
    line = f"batch a.png b.png --out-dir out --jobs 1 {QUICK}"
    process = start(f"sresolve.cli {line}", stderr=subprocess.PIPE, text=True)
    writer = feed("b.png")
    (worker,) = workers_of(process.pid)
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1].strip(), process.returncode) == ("sresolve: interrupted", 130)
    assert (worker.is_running(), files_in("out")) == (False, ["a.png"])
    os.close(writer)

    Path("b.png").unlink()
    thumbnail("b.png")
    assert "1 written, 1 already there" in run(f"{line} --skip-existing").stderr


@needs_proc
def test_a_file_that_kills_its_worker_twice_fails_alone(start, thumbnail):
    os.mkfifo("a.png")
    thumbnail("b.png")
    process = start(f"sresolve.cli batch a.png b.png --out-dir out --jobs 1 {QUICK}", stderr=subprocess.PIPE, text=True)
    writer = feed("a.png")
    for _ in range(2):
        worker = reader_of("a.png", wait_for(lambda: workers_of(process.pid)))
        worker.kill()
        worker.wait()
    os.close(writer)
    assert "a.png: its worker died" in process.communicate()[1]
    assert (process.returncode, files_in("out")) == (3, ["b.png"])


def test_jobs_that_do_not_fit_in_memory_together_run_in_turn_on_all_cores(thumbnail):
    thumbnail("in.png")
    jobs = [Job("in.png", f"{index}.png", Settings(preset="fast"), FileOptions(), recorded=True) for index in range(2)]
    needed = workers.memory_needed(jobs[0])
    assert needed == 400 * 10**6 + 2 * (24 * 16 + 48 * 32) * 3
    for _, outcome in workers.run_locally(jobs, at_once=2, cores=2, memory=needed + 1):
        assert (len(workers_of(os.getpid())), outcome.record.settings.threads) == (1, 2)


NO_LOGS = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"


def start_scheduler(start, **options):
    process = start(f"distributed.cli.dask_scheduler {LOCAL} --port 0 --scheduler-file s.json", **NO_LOGS, **options)

    def announced():
        with suppress(OSError, ValueError):
            return json.loads(Path("s.json").read_text())["address"]

    return process, wait_for(announced)


def test_a_scheduler_that_dies_gives_one_line(start, thumbnail):
    scheduler, address = start_scheduler(start)
    thumbnail("a.png")
    process = start(f"sresolve.cli batch a.png --out-dir out --scheduler {address}", stderr=subprocess.PIPE, text=True)
    with Client(address) as client:
        wait_for(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    scheduler.kill()
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert "the scheduler went away" in line


def test_a_scheduler_without_sresolve_is_named(run, start, thumbnail):
    Path("hiding").mkdir()
    Path("hiding/sresolve.py").write_text("raise ImportError")
    _, address = start_scheduler(start, env={**os.environ, "PYTHONPATH": "hiding"})
    thumbnail("a.png")
    result = run(f"batch a.png --out-dir out --scheduler {address}")
    assert (result.exit_code, "install this version of sresolve" in result.stderr) == (1, True)


@needs_proc
def test_a_cluster_finishes_though_a_worker_is_killed(run, start, thumbnail):
    _, address = start_scheduler(start)
    Path("elsewhere").mkdir()
    worker = f"distributed.cli.dask_worker {address} {LOCAL} --nthreads 1 --no-nanny"
    cluster = [start(worker, cwd="elsewhere", **NO_LOGS) for _ in range(2)]
    for index in range(6):
        thumbnail(f"in/{index}.png", index)
    Path("in/empty.png").touch()
    os.mkfifo("slow.png")
    line = f"sresolve.cli batch in slow.png --out-dir out --scheduler {address} {QUICK}"
    process = start(line, stderr=subprocess.PIPE, text=True)

    writer = feed("slow.png")
    victim = reader_of("slow.png", cluster)
    thumbnail("quick.png")
    Path("quick.png").replace("slow.png")  # for the worker that takes over
    victim.kill()
    assert "7 written, 1 failed" in process.communicate(timeout=120)[1]
    os.close(writer)
    assert (process.returncode, Image.open("out/slow.png").size) == (3, (48, 32))
    run(f"upscale in/5.png 5.png {QUICK}")
    assert Path("5.png").read_bytes() == Path("out/5.png").read_bytes()


def test_no_scheduler_is_ever_assumed():
    with pytest.raises(SettingsError, match="--scheduler is empty"):
        next(run_on_cluster([], "", None))


def test_eval_and_train_find_the_images_that_batch_finds(run, thumbnail):
    thumbnail("in/bare", format="PNG")
    thumbnail("in/sub/b.png")
    Path("in/.hidden").mkdir()
    Path("in/.hidden/broken.png").touch()
    assert run(f"batch in --out-dir out --recursive {QUICK}").exit_code == 0
    assert run(f"train in --output m.npz --recursive {QUICK}").exit_code == 0
    scored = json.loads(run("eval --ref in --recursive --json --model m.npz").stdout)
    assert {record["file"] for record in scored} == {"in/bare", "in/sub/b.png"}


def test_files_that_are_already_as_wide_are_passed_over_and_counted(run, thumbnail):
    for width in (24, 40, 60):
        thumbnail(f"in/{width}.png", size=(width, 16))
    result = run(f"batch in --out-dir out --width 40 {QUICK}")
    assert (result.exit_code, files_in("out")) == (0, ["24.png"])
    assert result.stderr == "sresolve: 1 written, 2 already large enough\n"
