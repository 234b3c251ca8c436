"""The sections that time arrays in and arrays out."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np
from PIL import Image

import sresolve
from sresolve.settings import METHODS, PRESETS
from tools.benchmark.bench import Bench
from tools.benchmark.contenders import WAIFU2X, Upscaler, entry, luma_psnr, ours, real_esrgan
from tools.benchmark.pictures import Case
from tools.benchmark.timing import Check, Entry, Lap, Race, race, time_call

# name: (settings, the peer that sets the budget, the share of its time)
BUDGETS = {
    "fast": ({"preset": "fast"}, WAIFU2X, 1 / 20),
    "balanced": ({}, WAIFU2X, 1 / 10),
    "best": ({"preset": "best"}, WAIFU2X, 1 / 2),
    "balanced --no-pretrained": ({"pretrained": False}, WAIFU2X, 1 / 4),
    "best --no-pretrained": ({"preset": "best", "pretrained": False}, WAIFU2X, 1),
}


def headline(bench: Bench) -> Iterator[Race]:
    """The presets beside the peers on 1920x1080."""
    for case in (bench.pictures.photograph(), bench.pictures.screenshot(), bench.pictures.architecture()):
        result = bench.race_on(case, _presets_and_peers(bench))
        for name, (_, peer, share) in BUDGETS.items():
            result.check_ratio(name, peer, share)
        yield result


def quadruple(bench: Bench) -> Iterator[Race]:
    """At 4x beside Real-ESRGAN, on 256x256, since its larger network would take many minutes on 1920x1080."""
    upscalers = {"bicubic": bench.peers["bicubic"], "fast": ours(preset="fast"), "balanced": ours()}
    for name in ("realesr-animevideov3-x4", "realesrgan-x4plus"):
        try:
            upscalers[name] = real_esrgan(name)
        except (ImportError, FileNotFoundError) as error:
            print(f"Missing peer: {name} ({error})\n")
    yield bench.race_on(bench.pictures.nature((256, 256), 4), upscalers)


def quality(bench: Bench) -> Iterator[Race]:
    """Mean PSNR of the presets and the peers on Set5 and Set14."""

    def over_set(upscale: Upscaler, cases: list[Case]) -> Lap:
        return time_call(
            lambda: [upscale(case.pixels, case.scale) for case in cases],
            lambda results: {"PSNR": fmean(map(luma_psnr, cases, results, strict=True))},
        )

    for name in ("set5", "set14"):
        paths = sorted((bench.pictures.folder / name).glob("*.png"))[:: bench.pictures.shrink]
        cases = [Case.reduced(path.name, np.asarray(Image.open(path).convert("RGB"))) for path in paths]
        entries = [Entry(n, partial(over_set, upscale, cases)) for n, upscale in _presets_and_peers(bench).items()]
        yield race(f"{len(cases)} of {name}, all as RGB, 2x", entries, 1)


def methods(bench: Bench) -> Iterator[Race]:
    """Each method at each preset on 1920x1080."""
    case = bench.pictures.architecture()
    for preset in PRESETS:
        result = bench.race_on(case, {f"{name} {preset}": ours(method=name, preset=preset) for name in METHODS})
        for name in METHODS:
            if name != "gmm-pls":
                result.check_ratio(
                    f"{name} {preset}", f"gmm-pls {preset}", 4 if (name, preset) == ("omlm", "paper") else 2
                )
        yield result


def paper(bench: Bench) -> Iterator[Race]:
    """The paper's GMM beside the same model through scikit-learn, on 256x256."""
    original = np.asarray(Image.open(bench.pictures.folder / "classic/boat.png").convert("L"))
    side = max(len(original) // bench.pictures.shrink, 96)
    upscalers = {"gmm paper": ours(method="gmm", preset="paper")}
    try:
        from tools.benchmark.scikit_gmm import upscale

        upscalers["scikit-learn"] = upscale
    except ImportError as error:
        print(f"Missing peer: scikit-learn ({error})\n")
    result = bench.race_on(Case.reduced("boat", original[-side:, -side:]), upscalers)
    result.check_ratio("scikit-learn", "gmm paper", 25, at_least=True)
    scores = [result.facts(name)["PSNR"] for name in upscalers]
    result.checks.append(Check("dB below scikit-learn", scores[1] - scores[0] if scores[1:] else None, 0.05))
    yield result


def scales(bench: Bench) -> Iterator[Race]:
    """1.5x, 2x, 3x and 4x, on 64x64, 512x512 and 1920x1080."""
    upscalers = {"Pillow Lanczos": bench.peers["Pillow Lanczos"], "balanced": ours()}
    for size in ((64, 64), (512, 512), (1080, 1920)):
        for scale in (1.5, 2, 3, 4):
            yield bench.race_on(bench.pictures.nature(size, scale), upscalers)


def growth(bench: Bench) -> Iterator[Race]:
    """Ten times the pixels: 2.4 and 24 megapixels."""
    cases = [bench.pictures.photograph(size) for size in ((1265, 1898), (4000, 6000))]
    result = race("Growth with size, in memory", [entry(str(case), ours(), case) for case in cases], bench.repeats)
    result.check_ratio(str(cases[1]), str(cases[0]), 10)
    yield result


def threads(bench: Bench) -> Iterator[Race]:
    """One core and two, through the Python API."""
    for case in (bench.pictures.photograph(), bench.pictures.architecture()):
        calls = {f"threads={count}": partial(sresolve.upscale, case.pixels, threads=count) for count in (1, 2)}
        entries = [Entry(name, partial(time_call, call, _digest), call) for name, call in calls.items()]
        result = race(f"{case}, sresolve.upscale", entries, bench.repeats)
        result.check_ratio("threads=1", "threads=2", 1.7, at_least=True)
        result.checks.append(Check("different results", len({result.facts(name)["digest"] for name in calls}), 1))
        yield result


def _presets_and_peers(bench: Bench) -> dict[str, Upscaler]:
    return {**bench.peers, **{name: ours(**options) for name, (options, _, _) in BUDGETS.items()}}


def _digest(pixels: np.ndarray) -> dict[str, str]:
    return {"digest": hashlib.sha256(pixels.tobytes()).hexdigest()[:12]}
