"""From an enlargement, and its original if there is one, to a record."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sresolve.core.arrays import Size
from sresolve.core.imaging.raster import Raster
from sresolve.core.imaging.resample import bicubic
from sresolve.core.metrics.convention import Convention, Scores, score
from sresolve.core.parallel import workers
from sresolve.errors import SettingsError, SresolveError
from sresolve.jobs.previews import make_preview
from sresolve.jobs.records import Record
from sresolve.settings import Settings
lazy from sresolve.core.findings import Findings


@dataclass(frozen=True)
class Reference:
    """An original whose frames have the sizes of those that it will be compared with."""

    name: str
    frames: Sequence[Raster]
    convention: Convention

    def score(self, frames: Sequence[Raster]) -> Scores:
        """The mean over the frames."""
        _check_finite(f"the result for {self.name}", frames)
        try:
            return Scores.mean([score(*pair, self.convention) for pair in zip(self.frames, frames, strict=True)])
        except SettingsError as error:
            raise SresolveError(f"{self.name}: {error}") from error


def fit_reference(
    name: str,
    frames: Sequence[Raster],
    result_name: str,
    result_sizes: Sequence[Size],
    scale: float,
    convention: Convention | None = None,
) -> Reference:
    """Match an original to a result, or refuse it. Call this before enlarging, so that a wrong file costs no time.

    The original may need cropping to a multiple of `scale`. By default, the scale is also the border that is shaved.
    """
    if len(frames) != len(result_sizes):
        counts = f"{len(result_sizes)} frames but the reference {name} has {len(frames)}"
        raise SresolveError(f"{result_name}: has {counts}; choose one with --frame")
    for frame, size in zip(frames, result_sizes, strict=True):
        if size not in (frame.size, multiple_of(scale, frame.size)):
            sizes = f"{size[1]}x{size[0]} but the reference {name} is {frame.size[1]}x{frame.size[0]}"
            raise SresolveError(
                f"{result_name}: is {sizes}; give its own original, and the --scale that it was made at"
            )
    _check_finite(name, frames)
    cropped = [
        Raster(f.pixels[:rows, :cols], f.has_alpha) for f, (rows, cols) in zip(frames, result_sizes, strict=True)
    ]
    shave = min(math.ceil(scale), (min(map(min, result_sizes)) - 1) // 2)
    return Reference(name, cropped, convention or Convention(shave=shave))


def _check_finite(name: str, frames: Sequence[Raster]) -> None:
    for pixels in (frame.pixels for frame in frames if frame.pixels.dtype.kind == "f"):
        # The extremes are finite only if every sample is, and finding them needs no copy.
        if not (math.isfinite(pixels.min()) and math.isfinite(pixels.max())):
            raise SresolveError(f"{name}: holds NaN or infinite samples, which cannot be scored; crop or replace them")


def multiple_of(scale: float, size: Size) -> Size:
    return round(size[0] // scale * scale), round(size[1] // scale * scale)


def record_enlargement(
    file: str,
    sources: Sequence[Raster],
    results: Sequence[Raster],
    settings: Settings,
    *,
    findings: Findings | None,
    seconds: Mapping[str, float],
    output: str | None = None,
    reference: Reference | None = None,
    preview: bool = False,
) -> Record:
    """The record of one enlarged file, for `sresolve.reports.write_report`.

    `sources` are the frames that were enlarged and `results` what they became. `findings` and `seconds` are the
    `Enlargement`'s; add the times of reading and writing to `seconds`. With a `reference`, the results and bicubic
    are both scored. Ask for a `preview` only in the first `sresolve.reports.previews_wanted(path)` records of a
    report: without one, a record takes about a kilobyte. Without either, the pixels are not even looked at.
    """
    record = Record(
        file,
        settings.method,
        output=output,
        input_size=sources[0].size,
        output_size=results[0].size,
        settings=settings,
        findings=findings,
        seconds=seconds,
    )
    if not (reference or preview):
        return record
    with workers(settings.threads):
        n_compared = len(results) if reference else 1
        plain = enlarge_by_bicubic(
            [source.with_holes_masked() for source in sources[:n_compared]],
            [result.size for result in results[:n_compared]],
        )
        if reference:
            record = replace(with_scores(record, reference, results), bicubic=reference.score(plain))
        if preview:
            original = reference.frames[0] if reference else None
            record = replace(record, preview=make_preview(results[0].with_holes_masked(), plain[0], original))
    return record


def with_scores(record: Record, reference: Reference, results: Sequence[Raster]) -> Record:
    return replace(record, reference=reference.name, convention=reference.convention, scores=reference.score(results))


def enlarge_by_bicubic(frames: Sequence[Raster], sizes: Sequence[Size]) -> list[Raster]:
    return [Raster(bicubic(frame.pixels, size), frame.has_alpha) for frame, size in zip(frames, sizes, strict=True)]
