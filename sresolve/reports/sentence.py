"""One result in plain words, for the terminal and for the head of a page."""

from __future__ import annotations

from collections.abc import Iterator

from sresolve.core.arrays import Size
from sresolve.core.findings import DegradationSummary, Findings
from sresolve.jobs.records import Record

_CONTENTS = {"picture": "a picture", "data": "data", "labels": "labels", "pixel-art": "pixel art"}


def sentence(record: Record) -> str:
    parts = []
    if record.findings and record.input_size and record.output_size:
        sizes = f"{dimensions(record.input_size)} to {dimensions(record.output_size)}"
        parts += [f"{sizes} as {_CONTENTS[record.findings.content]}", *_work(record.findings)]
    if record.scores:
        gain = "" if record.gain is None else f", {record.gain:+.2f} over bicubic"
        parts.append(f"{record.scores.psnr:.2f} dB against the original{gain}")
    if record.total_seconds is not None:
        parts.append(f"{record.total_seconds:.1f} s")
    return "; ".join(parts)


def dimensions(size: Size) -> str:
    return f"{size[1]}x{size[0]}"


def _work(findings: Findings) -> Iterator[str]:
    if findings.undone is None:
        return
    yield f"undid {', '.join(_damage(findings.undone))}" if any(_damage(findings.undone)) else "undid no damage"
    if findings.added_db is not None:
        yield (
            f"self-training added about {findings.added_db:.2f} dB"
            if findings.stages
            else "self-training added nothing"
        )
    else:
        yield "used a saved model"


def _damage(undone: DegradationSummary) -> Iterator[str]:
    if undone.blur:
        yield f"a blur of {undone.blur:.2g} px"
    if undone.noise:
        yield f"noise of {undone.noise:g} levels"
    if undone.jpeg_quality:
        yield f"JPEG of quality {undone.jpeg_quality}"
    if undone.codec_error:
        yield "earlier compression"
