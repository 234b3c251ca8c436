"""Which files `eval` compares with which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sresolve.files.folders import bare_name, images_in


@dataclass(frozen=True)
class Comparison:
    """With no candidate, the reference is reduced and enlarged again."""

    reference: Path
    candidate: Path | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.reference, self.candidate) if self.candidate else (self.reference,)


@dataclass(frozen=True)
class Unmatched:
    file: Path
    message: str

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.file,)


def plan(
    reference: Path, candidates: Sequence[Path], *, suffix: str = "", recursive: bool = False
) -> list[Comparison | Unmatched]:
    """A folder of references is matched with the candidates by name, less the extension and the candidates' suffix."""
    references = images_in(reference, recursive)
    if not candidates:
        return [Comparison(path) for path in references]
    if not reference.is_dir():
        return [Comparison(reference, path) for given in candidates for path in images_in(given, recursive)]
    return [step for given in candidates for step in _matches(reference, references, given, suffix, recursive)]


def _matches(
    folder: Path, references: Sequence[Path], given: Path, suffix: str, recursive: bool
) -> Iterator[Comparison | Unmatched]:
    by_name = defaultdict(list)
    for path in references:
        by_name[path.parent.relative_to(folder), bare_name(path) + suffix].append(path)
    unused = dict.fromkeys(references if given.is_dir() else ())
    for candidate in images_in(given, recursive):
        named = by_name[candidate.parent.relative_to(given if given.is_dir() else given.parent), bare_name(candidate)]
        found = [path for path in named if path.suffix == candidate.suffix] or named
        for path in found:
            unused.pop(path, None)
        if len(found) == 1:
            yield Comparison(found[0], candidate)
        elif found:
            yield Unmatched(candidate, f"{candidate}: matches both {found[0]} and {found[1]}; rename one of them")
        else:
            yield Unmatched(candidate, f"{candidate}: has no reference of its name in {folder}; check --suffix")
    # A missing result must not pass a script's threshold unseen.
    for path in unused:
        yield Unmatched(path, f"{path}: has no candidate of its name in {given}; add one, or name the candidates")
