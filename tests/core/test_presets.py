"""The one decision: from settings, content, diagnosis and scale to a recipe."""

import io
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sresolve.core
from sresolve.core.converters import ogawa, tuned_gmm
from sresolve.core.diagnosis.content import Content
from sresolve.core.diagnosis.diagnose import Diagnosis, diagnose, survey
from sresolve.core.diagnosis.evidence import with_stated
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.jpeg import JpegDamage
from sresolve.core.imaging.kernel import Kernel
from sresolve.core.imaging.raster import Raster
from sresolve.core.model import BackProjection, Chroma
from sresolve.core.network.conditions import Evidence, known_numbers
from sresolve.core.presets import Task, choose_examination, choose_recipe
from sresolve.core.training.recipe import DerivativePatches
from sresolve.core.training.variants import Variant
from sresolve.files.weights import bundled_weights
from sresolve.settings import DEFAULT_DENOISE, DEFAULT_SHARPEN, PRESETS, Settings

CLEAN = Degradation()
MEASURED = Degradation(Kernel(spread=((1.0, 2.0), (2.0, 3.0)), spread_density=2))


def recipe(degradation=CLEAN, enlargement=2, collection=False, colour_edges=False, **options):
    settings, task = Settings(**options), Task(enlargement, is_collection=collection)
    blank = Evidence(np.zeros(15), np.zeros(15), known_numbers(degradation.jpeg))
    evidence = with_stated(blank, degradation.kernel, degradation.noise, 3, task.scale)
    estimates = choose_examination(settings, task).estimates
    content = Content(3, colour_edges, is_mostly_flat=False)
    diagnosis = Diagnosis(content, degradation, (degradation.jpeg,), evidence if estimates else None)
    if degradation == MEASURED:
        settings = replace(settings, kernel=degradation.kernel.spread)
    return choose_recipe(settings, diagnosis, task)


def last_round(chosen):
    return chosen.steps[0].lesson.rounds[-1]


@pytest.mark.parametrize(("enlargement", "scale"), [(1.1, 2), (2.01, 2), (2.1, 3), (3, 3), (3.5, 4), (16, 4)])
def test_the_model_takes_the_next_whole_scale(enlargement, scale):
    assert recipe(enlargement=enlargement).scale == scale


def test_the_papers_way_is_other_parts():
    paper = recipe(preset="paper", enlargement=3, colour_edges=True)
    (step,) = paper.steps
    (only,) = step.lesson.rounds
    assert (step.network, step.lesson.scale) == (None, 3)
    assert (paper.chroma, paper.back_projection) == (Chroma.BICUBIC, BackProjection.NEVER)
    assert (only.pairing.variants, only.cascade.patches) == ((Variant(),), DerivativePatches(3))
    assert (only.cascade.fitter, last_round(recipe()).cascade.fitter) == (ogawa.fit_gmm_pls, tuned_gmm.fit_gmm_pls)


@pytest.mark.parametrize(
    ("preset", "degradation", "scale", "network", "turns"),
    [
        ("fast", CLEAN, 2, "small", 1),
        ("balanced", CLEAN, 2, "crisp", 1),
        ("balanced", CLEAN, 3, "large", 1),
        ("best", Degradation(noise=5), 2, "large", 4),
        ("best", MEASURED, 3, "large", 1),
    ],
)
def test_the_network(preset, degradation, scale, network, turns):
    (step,) = recipe(degradation, scale, preset=preset).steps
    assert (step.network, step.n_network_turns) == (network, turns)


@pytest.mark.parametrize(
    ("options", "sharpen", "denoise"),
    [
        ({}, DEFAULT_SHARPEN, DEFAULT_DENOISE),
        ({"sharpen": 0, "denoise": 0.3}, 0, 0.3),
        ({"blur": 2, "sharpen": 0.2, "noise": 5}, 1, 1),
        ({"kernel": "box", "noise": 5, "denoise": 0.5}, 1, 0.5),
        ({"noise": 0}, DEFAULT_SHARPEN, 0),
    ],
)
def test_what_is_found_is_undone_in_part_and_what_is_stated_in_full(options, sharpen, denoise):
    chosen = recipe(Degradation(Kernel(blur=1.0), noise=4), **options)
    assert (chosen.briefing.sharpen, chosen.briefing.denoise, chosen.undone.noise) == (sharpen, denoise, 4 * denoise)
    assert {0: 0, 1: 1}.get(sharpen, pytest.approx(0.5, abs=0.25)) == chosen.undone.kernel.blur


@pytest.mark.parametrize(
    ("degradation", "options", "chroma", "network"),
    [
        (CLEAN, {}, Chroma.GUIDED, None),
        (CLEAN, {"colour_edges": True}, Chroma.EACH_PLANE, "small"),
        (CLEAN, {"colour_edges": True, "pretrained": False}, Chroma.EACH_PLANE, None),
        (Degradation(jpeg=JpegDamage.of_quality(80)), {}, Chroma.NETWORK, "chroma"),
        (Degradation(jpeg=JpegDamage.of_quality(80)), {"preset": "fast"}, Chroma.GUIDED, None),
    ],
)
def test_the_way_of_chroma(degradation, options, chroma, network):
    chosen = recipe(degradation, **options)
    assert (chosen.chroma, chosen.chroma_network) == (chroma, network)


def test_without_a_network_a_larger_scale_is_two_doublings_and_only_the_first_meets_the_damage():
    first, second = recipe(Degradation(noise=4), 4, pretrained=False).steps
    assert [(s.lesson.scale, s.lesson.degradations[0].noise) for s in (first, second)] == [(2, 4), (2, 0)]
    first, second = recipe(CLEAN, 3, pretrained=False).steps
    assert first.lesson == second.lesson


def test_options_size_the_last_round_and_leave_the_drafts_alone():
    rounds = recipe(preset="best", pretrained=False, mixtures=5, patch_size=7).steps[0].lesson.rounds
    assert [(r.cascade.size.n_mixtures, r.cascade.patches.size) for r in rounds] == [(16, 5), (32, 5), (5, 7)]


@pytest.mark.parametrize(("preset", "pretrained"), list(product(PRESETS[1:], [False, True])))
@pytest.mark.parametrize("degradation", [CLEAN, MEASURED])
def test_a_collection_keeps_its_larger_budget_whatever_the_kernel(preset, pretrained, degradation):
    one, many = (last_round(recipe(degradation, 2, flag, preset=preset, pretrained=pretrained)) for flag in (0, 1))
    assert (many.pairing.max_pixels, many.cascade.n_stages) == (3_000_000, one.cascade.n_stages + 1)


@pytest.mark.parametrize("seed", range(4))
def test_each_file_of_a_collection_is_reduced_with_its_own_damage(sample_images, seed):
    pixels, file = np.asarray(Image.open(sample_images / "astronaut.png")), io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg", quality=40)
    stated = Raster(pixels, jpeg=JpegDamage.of_quality(15))
    files = [
        [Raster(pixels)],
        [Raster(pixels[::-1])],
        [stated],
        [Raster(np.asarray(Image.open(file)))],
        [Raster(pixels)],
    ]
    settings, task = Settings(seed=seed, pretrained=False), Task(2, is_collection=True)
    examination = choose_examination(settings, task)
    crops = survey(files, examination)
    lesson = choose_recipe(settings, diagnose(crops, examination, bundled_weights), task).steps[0].lesson
    found = {(crop.file_index, d.jpeg and d.jpeg.quality) for crop, d in zip(crops, lesson.degradations, strict=True)}
    assert found == {(0, None), (1, None), (2, 15), (3, 40), (4, None)}
    assert lesson.typical_degradation.jpeg is None


def test_nothing_below_the_presets_sees_the_settings():
    readers = {
        path.name for path in Path(sresolve.core.__file__).parent.rglob("*.py") if ": Settings" in path.read_text()
    }
    assert readers == {"pipeline.py", "presets.py"}
