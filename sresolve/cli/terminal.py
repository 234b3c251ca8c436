"""Messages and progress, all on stderr: stdout is for results."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


def printable(text: object) -> str:
    """One line, whatever control characters or undecodable bytes a file's name or metadata holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(message: str) -> None:
    click.echo(f"sresolve: {printable(message)}", err=True)


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done. The bar shows only on a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(total=1.0, desc=printable(label), bar_format=layout, leave=False) as bar:

        def show(fraction: float) -> None:
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
