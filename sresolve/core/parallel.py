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
from typing import TypeVar

import numpy  # noqa: F401  # loads the BLAS that the controller must find
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Pool threads start with an empty context, so a nested `run` is serial and cannot deadlock.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_inside: ContextVar[bool] = ContextVar("inside", default=False)


class _SingleThreadedBlas:
    """The BLAS limit is process-wide: the first caller sets it, and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()


_single_threaded_blas = _SingleThreadedBlas()
_controller = cache(ThreadpoolController)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(threads: int | None = None) -> Iterator[None]:
    """Let `run` use this many threads (all cores by default). Inside another `workers`, the outer one holds."""
    if _inside.get():
        yield
        return
    threads = threads or available_cores()
    with ExitStack() as stack:
        stack.enter_context(_single_threaded_blas)
        stack.callback(_inside.reset, _inside.set(True))
        if threads > 1:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(_pool.reset, _pool.set(pool))
        yield


def run(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order."""
    pool, work = _pool.get(), list(items)
    return list(pool.map(function, work) if pool and len(work) > 1 else map(function, work))


def spans(length: int, step: int) -> list[slice]:
    """Slices of nearly equal size, none longer than `step`, that cover `length`."""
    count = ceil(length / max(step, 1))
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]
