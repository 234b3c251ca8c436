"""The two kinds of evaluation: scoring a picture that exists, and the papers' experiment on an original."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sresolve.core.imaging.raster import Raster
from sresolve.core.metrics.convention import Convention
from sresolve.core.metrics.offset import find_misalignment
from sresolve.core.parallel import run
from sresolve.errors import SresolveError
from sresolve.files.images import read_image
from sresolve.jobs.evaluate_plan import Comparison, Unmatched
from sresolve.jobs.previews import make_preview
from sresolve.jobs.records import Record
from sresolve.jobs.scoring import enlarge_by_bicubic, fit_reference, multiple_of, record_enlargement, with_scores
from sresolve.settings import Settings
lazy from sresolve.core.model import Model
lazy from sresolve.jobs.enlarging import enlarge_frames
lazy from sresolve.jobs.simulate import degrade

BASELINE = "bicubic"


@dataclass(frozen=True)
class Evaluation:
    scale: int
    convention: Convention
    degradation: Settings  # what the experiment simulates
    contenders: Sequence[Settings]  # and how it enlarges again
    model: Model | None = None
    frame: int | None = None
    max_pixels: int | None = None

    def records(self, steps: Sequence[Comparison | Unmatched], n_previews: int = 0) -> Iterator[Record]:
        """A record for each result, as it comes. A file that cannot be scored does not stop the others."""
        for step in steps:
            if isinstance(step, Unmatched):
                yield Record(str(step.file), error=step.message)
                continue
            try:
                if step.candidate:
                    yield self._score(step.reference, step.candidate, n_previews > 0)
                    n_previews -= 1
                else:
                    yield from self._experiment(step.reference, n_previews)
                    n_previews -= len(self.contenders)
            except SresolveError as error:
                yield Record(str(step.files[-1]), error=str(error))

    def _score(self, original: Path, candidate: Path, preview: bool) -> Record:
        # Each read silences warnings and then restores the process's filters, which two threads would muddle.
        with warnings.catch_warnings(action="ignore"):
            originals, frames = run(self._read, (original, candidate))
        sizes = [frame.size for frame in frames]
        reference = fit_reference(str(original), originals, str(candidate), sizes, self.scale, self.convention)
        pictures = make_preview(frames[0], None, reference.frames[0]) if preview else None
        record = with_scores(Record(str(candidate), output_size=sizes[0], preview=pictures), reference, frames)
        return replace(record, offset=find_misalignment(reference.frames[0], frames[0]))

    def _experiment(self, original: Path, n_previews: int) -> Iterator[Record]:
        name, originals = str(original), self._read(original)
        sizes = [multiple_of(self.scale, frame.size) for frame in originals]
        if not all(map(min, sizes)):
            raise SresolveError(f"{name}: is too small to reduce {self.scale} times; give a larger original")
        reference = fit_reference(name, originals, name, sizes, self.scale, self.convention)
        sources = [degrade(frame, self.scale, self.degradation) for frame in reference.frames]
        start = time.perf_counter()
        plain = enlarge_by_bicubic(sources, sizes)
        seconds = {"enlarge": time.perf_counter() - start}
        baseline = Record(name, BASELINE, input_size=sources[0].size, output_size=sizes[0], seconds=seconds)
        baseline = with_scores(baseline, reference, plain)
        yield baseline
        for index, settings in enumerate(self.contenders):
            done = enlarge_frames(sources, sizes, settings, model=self.model)
            results = [Raster(pixels, source.has_alpha) for pixels, source in zip(done.frames, sources, strict=True)]
            record = record_enlargement(name, sources, results, settings, findings=done.findings, seconds=done.seconds)
            pictures = make_preview(results[0], plain[0], reference.frames[0]) if index < n_previews else None
            yield replace(with_scores(record, reference, results), bicubic=baseline.scores, preview=pictures)

    def _read(self, path: Path) -> Sequence[Raster]:
        return read_image(path, frame=self.frame, max_pixels=self.max_pixels).frames


def shortfalls(record: Record, min_psnr: float | None, min_ssim: float | None) -> list[str]:
    """The thresholds that a result misses. An undefined score misses them; bicubic is not held to them."""
    if not record.scores or record.method == BASELINE:
        return []
    name = f"{record.file} by {record.method}" if record.method else record.file
    checks = (("psnr", record.scores.psnr, min_psnr), ("ssim", record.scores.ssim, min_ssim))
    return [
        f"{name}: {metric.upper()} is {value:.4f}, which misses --min-{metric} {least:g}"
        for metric, value, least in checks
        if least is not None and not value >= least
    ]
