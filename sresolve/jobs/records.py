"""What a report says about one picture. Records are small and can be pickled, so a batch may keep one a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sresolve.core.arrays import Size
from sresolve.core.metrics.convention import Convention, Scores
from sresolve.settings import Settings
lazy from sresolve.core.findings import Findings
lazy from sresolve.core.metrics.offset import Misalignment


@dataclass(frozen=True)
class PreviewCrop:
    """One detailed part of the result, at full size, as lossless WebP files."""

    top: int
    left: int
    size: Size
    result: bytes
    bicubic: bytes | None
    reference: bytes | None


@dataclass(frozen=True)
class Preview:
    """The pictures of an HTML report. Their size does not grow with the picture's."""

    overview: bytes
    error_map: bytes | None
    crops: tuple[PreviewCrop, ...]  # the most detailed first


@dataclass(frozen=True)
class Record:
    """One result. A file that failed is `Record(file, method, error=message)`."""

    file: str
    method: str | None = None  # None for a picture that something else made
    output: str | None = None
    reference: str | None = None
    input_size: Size | None = None
    output_size: Size | None = None
    scores: Scores | None = None
    bicubic: Scores | None = None
    convention: Convention | None = None
    settings: Settings | None = None
    findings: Findings | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)  # by stage; the stages do not overlap
    error: str | None = None
    preview: Preview | None = None
    offset: Misalignment | None = None
    notes: tuple[str, ...] = ()  # what the output could not keep

    @property
    def total_seconds(self) -> float | None:
        return sum(self.seconds.values()) if self.seconds else None

    @property
    def gain(self) -> float | None:
        """PSNR over bicubic's, in dB."""
        return self.scores.psnr - self.bicubic.psnr if self.scores and self.bicubic else None
