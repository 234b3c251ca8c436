"""What a model from real pairs gains on those that were held out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sresolve.core.diagnosis.crops import Crop
from sresolve.core.imaging.jpeg import origin_from
from sresolve.core.model import Model, Step
from sresolve.core.rendering.planes import PlaneRenderer
from sresolve.core.training.pairs import Original, held_out_part
from sresolve.core.training.validation import gain_db


def held_out_gains(
    crops: Sequence[Crop], originals: Sequence[Original], trial: Step, own_model: Callable[[list[Crop]], Model]
) -> list[tuple[float, float]]:
    """For each held-out file, dB over bicubic and over the model that its own crops give."""
    files = defaultdict(list)
    for crop, original in zip(crops, originals, strict=True):
        if original.is_held_out is not False:
            files[crop.file_index].append((crop, original))
    gains = []
    for parts in files.values():
        model, errors = own_model([crop for crop, _ in parts]), np.zeros(3)
        for crop, original in parts:
            low, truth, origin = (
                original.plane,
                np.asarray(crop.truth),
                origin_from(crop.corner, original.degradation.origin),
            )
            results = (
                trial.enlarge(low, origin),
                Step(trial.scale).enlarge(low),
                PlaneRenderer(model, origin, True).luma(low),
            )
            errors += [np.square(result - truth)[held_out_part(original, truth)].sum() for result in results]
        gains.append((gain_db(errors[1], errors[0]), gain_db(errors[2], errors[0])))
    return gains
