"""Threads over strips of work. How the work is cut never depends on their number, so neither does the result."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from math import ceil
from typing import Any

import numpy  # noqa: F401  # loads the BLAS that the controller must find
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from sresolve.machine import available_cores

# Pool threads start with an empty context, so a nested `run` is serial and cannot deadlock.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_n_threads: ContextVar[int] = ContextVar("n_threads", default=0)  # 0 outside `workers`


class _SingleThreadedBlas:
    """OpenBLAS has one limit for the process: the first caller sets it, and the last to leave restores it.

    MKL and builds on OpenMP have one for each thread, which each thread sets and restores for itself.
    """

    def __init__(self) -> None:
        self._before: list[tuple[Any, int]] = []
        self._forget_users()
        if hasattr(os, "register_at_fork"):  # a child has none of the other threads, nor the pool's
            os.register_at_fork(after_in_child=self._forget_users)

    def _forget_users(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._restore()
        _pool.set(None)

    def _restore(self) -> None:
        while self._before:
            _set_threads(*self._before.pop())

    @contextmanager
    def __call__(self) -> Iterator[None]:
        shared, own = _libraries()
        with self._lock:
            if self._users == 0:
                for library in shared.lib_controllers:
                    self._before.append((library, library.num_threads))
                    _set_threads(library, 1)
            self._users += 1
        try:
            with own.limit(limits=1):
                yield
        finally:
            with self._lock:
                self._users = max(self._users - 1, 0)
                if self._users == 0:
                    self._restore()


def _set_threads(library: Any, count: int) -> None:
    """threadpoolctl 3.8 heeds only the thread that first set a limit, for as long as that thread lives."""
    if library.num_threads != count:
        with ThreadPoolExecutor(1) as short_lived:
            short_lived.submit(library.set_num_threads, count)
    if library.num_threads != count:  # the caller has set a limit of its own
        library.set_num_threads(count)


@cache
def _libraries() -> tuple[Any, Any]:
    """The BLAS libraries whose limit is the process's, and those whose limit is a thread's."""
    blas = ThreadpoolController().select(user_api="blas")
    paths: tuple[list[str], list[str]] = [], []
    for library in blas.info():
        paths[library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"].append(
            library["filepath"]
        )
    return blas.select(filepath=paths[0]), blas.select(filepath=paths[1])


_single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def workers(threads: int | None = None) -> Iterator[None]:
    """Let `run` use this many threads (all cores by default). Inside another `workers`, the outer one holds."""
    if _n_threads.get():
        yield
        return
    threads = threads or available_cores()
    with ExitStack() as stack:
        stack.enter_context(_single_threaded_blas())
        stack.callback(_n_threads.reset, _n_threads.set(threads))
        if threads > 1:
            pool = ThreadPoolExecutor(threads, initializer=lambda: _libraries()[1].limit(limits=1))
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(_pool.reset, _pool.set(pool))
        yield


def run[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order."""
    pool, work = _pool.get(), list(items)
    return list(pool.map(function, work) if pool and len(work) > 1 else map(function, work))


def n_threads() -> int:
    """That `run` has, for a library with a pool of its own."""
    return _n_threads.get() or 1


def spans(length: int, step: int) -> list[slice]:
    """Slices of nearly equal size, none longer than `step`, that cover `length`."""
    count = ceil(length / max(step, 1))
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]
