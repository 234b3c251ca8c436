"""The shell's side of a command. Messages and progress all go to stderr: stdout is for results."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click
lazy from tqdm import tqdm


def printable(text: object) -> str:
    """One line, whatever control characters or undecodable bytes a file's name or metadata holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(message: str) -> None:
    try:
        click.echo(f"sresolve: {printable(message)}", err=True)
    except OSError:  # the exit code must still tell how the work went
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Drop what a full or broken stream holds, or Python would fail on it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def hold_closed_streams() -> None:
    """Each becomes one that fails when it is used. Otherwise the next file to be opened would take its number."""
    for name, mode, access in (("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_RDONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def with_wildcards_expanded(words: Sequence[str]) -> list[str]:
    """For Windows, whose shells leave that to the program. Unlike click, it takes brackets as part of a name."""
    expanded = []
    for word in words:
        expanded += sorted(glob.glob(word.replace("[", "[[]"))) or [word]  # noqa: PTH207 - the pattern may be absolute
    return expanded


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done. The bar shows only on a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda fraction: None
        return

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(total=1.0, desc=printable(label), bar_format=layout, leave=False) as bar:

        def show(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
