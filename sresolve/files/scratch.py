"""Arrays that lie in files, for pictures larger than memory. Whatever works on them strip by strip needs no change."""

from __future__ import annotations

import io
import math
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from sresolve.core.arrays import Array, allocator
from sresolve.errors import SresolveError

LARGE_BYTES = 1 << 24  # less than this stays in memory
_SECONDS_BETWEEN_RELEASES = 0.01  # in which no more than a few tens of megabytes can be touched

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_lock = threading.Lock()


class _Mapping(mmap.mmap):
    def fileno(self) -> int:
        """Pillow asks every file for one, and takes this answer as it does from `BytesIO`."""
        raise io.UnsupportedOperation("fileno")


def mapped(file: IO[bytes], *, writable: bool = False) -> mmap.mmap:
    mapping = _Mapping(file.fileno(), 0, access=mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ)
    with _lock:
        _mappings.add(mapping)
    return mapping


@contextmanager
def arrays_on_disk(folder: Path) -> Iterator[None]:
    """Within this, `new_pixels` puts large arrays in files that have no name, and go when the arrays do."""

    def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if n_bytes < LARGE_BYTES:
            return np.empty(shape, dtype)
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                # Where the room is not reserved, a full disk ends the process with a signal.
                getattr(os, "posix_fallocate", lambda *_: file.truncate(n_bytes))(file.fileno(), 0, n_bytes)
                return np.ndarray(shape, dtype, mapped(file, writable=True))
        except OSError as error:
            raise SresolveError(
                f"{folder} cannot take its working files ({error.strerror}); free some space"
            ) from error

    is_over, previous = threading.Event(), allocator.set(allocate)
    releaser = threading.Thread(target=_release_pages, args=(is_over,))
    releaser.start()
    try:
        yield
    finally:
        is_over.set()
        releaser.join()
        allocator.reset(previous)


def _release_pages(is_over: threading.Event) -> None:
    """Pages that were touched count as this process's memory until they are handed back to the system's file cache."""
    while hasattr(mmap, "MADV_DONTNEED") and not is_over.wait(_SECONDS_BETWEEN_RELEASES):
        with _lock:
            for mapping in _mappings:
                mapping.madvise(mmap.MADV_DONTNEED)
