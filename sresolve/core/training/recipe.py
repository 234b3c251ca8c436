"""Everything that is decided before fitting begins. `presets` chooses it, and this package carries it out."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from sresolve.core.converters.converter import Fitter
from sresolve.core.converters.samples import ConverterSize
from sresolve.core.imaging.degradation import Degradation
from sresolve.core.model import BackProjection, Chroma, Restraint
from sresolve.core.network.configuration import Briefing
from sresolve.core.training.variants import Variant


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """How the crops become pairs."""

    variants: tuple[Variant, ...]
    max_pixels: int  # in all the reduced planes together
    max_pixel_ratio: float  # the same, for each pixel of the crops
    small_pixels: int  # in crops of fewer, which teach little, that ratio falls in proportion
    magnified_share: float  # of those pixels, made from a draft of the result


@dataclass(frozen=True)
class RealPairing:
    """The crops come with what they should become, and are only turned."""

    max_pixels: int  # in all the copies together


@dataclass(frozen=True)
class PixelPatches:
    """Features from the input and the estimate, for each input pixel."""

    size: int  # input pixels a side
    overlap: int  # output pixels by which neighbouring predictions overlap


@dataclass(frozen=True)
class DerivativePatches:
    """Ogawa's features, for each output pixel."""

    size: int  # output pixels a side


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How the held-out blocks decide the strength of a correction."""

    min_gain_db: float = 0.01  # for it to be applied at all
    min_strength: float = 0.0  # one takes the converter as it is
    trust: float = 1.0  # the share of a correction learned an octave lower that carries over
    credible_gain_db: float = inf  # a larger gain is a pattern learned by heart, and is trusted less in proportion


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """Corrections that are fitted one after another."""

    n_stages: int
    patches: PixelPatches | DerivativePatches
    n_samples: int  # for each stage
    min_samples_per_mixture: int
    fitter: Fitter
    size: ConverterSize
    validation: Validation
    generic_share: float  # random edges that join the pairs, as a share of their pixels
    pattern_generic_share: float | None  # the same for a second fit, if the first shows that the picture is a pattern
    restraint: Restraint


@dataclass(frozen=True)
class Round:
    pairing: Pairing | RealPairing
    cascade: Cascade


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What one step learns. Each round drafts the magnified pairs of the next, and the last one's corrections stay."""

    scale: int
    degradations: tuple[Degradation, ...]  # by which each crop is reduced
    typical_degradation: Degradation
    rounds: tuple[Round, ...]


@dataclass(frozen=True, kw_only=True)
class StepRecipe:
    network: str | None  # the bundled one that makes the first enlargement; otherwise bicubic does
    n_network_turns: int  # flips and rotations to average over
    lesson: Lesson
    n_correction_turns: int


@dataclass(frozen=True, kw_only=True)
class Recipe:
    method: str  # these two are only labels for the model
    preset: str
    scale: int
    seed: int
    undone: Degradation  # the part of the diagnosis that is to be undone
    briefing: Briefing | None  # for the networks
    steps: tuple[StepRecipe, ...]
    trains_on_chroma: bool
    chroma: Chroma
    chroma_network: str | None  # without one, `Chroma.EACH_PLANE` takes luma's steps
    alpha_network: str | None  # the same for alpha
    back_projection: BackProjection
