"""What a run found and did. The field names are keys of the reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sresolve.core.imaging.colour import luma_noise_gain
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.imaging.raster import Kind
from sresolve.core.model import Model
from sresolve.core.presets import Task
from sresolve.core.training.self_training import Taught
from sresolve.core.training.validation import Verdict
from sresolve.settings import KERNELS

_LEAST_HELP_DB = 0.02


@dataclass(frozen=True)
class DegradationSummary:
    """In the options' units."""

    kernel: str
    blur: float  # output pixels
    noise: float  # in each channel
    jpeg_quality: int | None
    codec_error: float = 0.0  # levels of luma, from WebP, AVIF or an earlier JPEG

    @classmethod
    def of(cls, degradation: Degradation, enlargement: float, n_colours: int) -> DegradationSummary:
        kernel = degradation.kernel
        parts = sorted(
            ((share, name) for share, name in zip(kernel.blend, KERNELS, strict=True) if share), reverse=True
        )
        blend = " + ".join(f"{share:.0%} {name}" for share, name in parts) if len(parts) > 1 else parts[0][1]
        return cls(
            kernel=blend if kernel.spread is None else "measured",
            blur=round(kernel.blur * enlargement, 2),
            noise=round(degradation.noise / luma_noise_gain(n_colours), 1),
            jpeg_quality=degradation.jpeg.quality if degradation.jpeg else None,
            codec_error=round(degradation.codec_error, 1),
        )


@dataclass(frozen=True, kw_only=True)
class Findings:
    content: Kind = "picture"
    degradation: DegradationSummary  # for data, this and what follows are of the first channel
    first_enlargement: Literal["network", "bicubic", "vote", "nearest"]
    stages: int  # that are applied
    validation: Sequence[Verdict] = ()
    estimated_gain_db: float | None = None  # over bicubic, on held-out blocks
    note: str | None = None
    undone: DegradationSummary | None = None  # the part of `degradation` that the model undoes
    added_db: float | None = None  # by self-training, on held-out blocks

    @classmethod
    def of(cls, model: Model, taught: Taught | None, task: Task, n_colours: int) -> Findings:
        """A model that was given, and not fitted, was taught nothing."""
        return cls(
            content=task.kind,
            degradation=DegradationSummary.of(model.found, task.enlargement, n_colours),
            first_enlargement="network" if model.is_pretrained else "bicubic",
            stages=len(model.steps[0].corrections),
            validation=list(taught.verdicts) if taught else [],
            estimated_gain_db=round(taught.gain_db, 2) if taught and taught.gain_db is not None else None,
            note=_note(taught),
            undone=DegradationSummary.of(model.undone, task.enlargement, n_colours),
            added_db=round(taught.added_db, 2) if taught else None,
        )

    @classmethod
    def without_model(cls, kind: Kind) -> Findings:
        return cls(
            content=kind,
            degradation=DegradationSummary.of(Degradation(), enlargement=1, n_colours=1),
            first_enlargement="vote" if kind == "labels" else "nearest",
            stages=0,
            note="it was enlarged with no model",
        )


@dataclass(frozen=True)
class PairFindings:
    """What a model from real pairs gains on those that it did not learn from."""

    used: int
    held_out: int
    over_bicubic_db: float
    over_no_model_db: float

    @property
    def helps(self) -> bool:
        return min(self.over_bicubic_db, self.over_no_model_db) > _LEAST_HELP_DB


@dataclass(frozen=True, kw_only=True)
class TrainingFindings(Findings):
    pairs: PairFindings | None = None
    left_out: Sequence[str] = ()  # a message for each file


def _note(taught: Taught | None) -> str | None:
    if taught is None:
        return "a saved model was applied, with no self-training"
    if taught.step.corrections:
        return None
    if not taught.was_tried:
        reason = "adds nothing to the network on such a picture"
    elif taught.verdicts:
        reason = "did not help on held-out blocks"
    else:
        reason = "needs a larger or less plain picture"
    return f"self-training {reason}, so the first enlargement stands"
