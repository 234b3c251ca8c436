"""Running jobs in processes on this machine, within its cores and memory.

Each worker has its own pipe, so the death of one costs only the job that it held. A pool from the standard library
would fail every job in flight.
"""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import connection

from sresolve.errors import SresolveError
from sresolve.files.atomic import identity
from sresolve.jobs.upscale import Job, Outcome, attempt, failure, plan_job

_WORKING_BYTES = 400 * 10**6  # a job needs at most this, plus twice its decoded input and output
_TRIES = 2
_SECONDS_TO_STOP = 5


@dataclass(frozen=True)
class _Task:
    index: int
    memory: int
    threads: int
    tries: int = 1


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        # Ctrl-C reaches the whole process group. The worker inherits this, and leaves it to the parent.
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, previous)
        far_end.close()

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(_SECONDS_TO_STOP)
        self.process.kill()
        self.pipe.close()


def _serve(pipe: connection.Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # by an exception, so that a temporary file is removed
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            pipe.send(attempt(pipe.recv()))


def memory_needed(job: Job) -> int:
    """From the header. A job that will fail, or that reads a pipe, counts as a small one."""
    with suppress(SresolveError):
        if identity(job.source):
            plan = plan_job(job)
            return _WORKING_BYTES + (0 if plan.scratch_folder else 2 * plan.pixel_bytes)
    return _WORKING_BYTES


def run_locally(jobs: Sequence[Job], at_once: int, cores: int, memory: int) -> Generator[tuple[int, Outcome]]:
    """(index, outcome) as the jobs finish. A job that is too large for `memory` runs alone, on all cores."""

    def task_for(index: int) -> _Task:
        needed = memory_needed(jobs[index])
        return _Task(index, needed, cores // max(1, min(at_once, cores, len(jobs), memory // needed)))

    def fits(task: _Task) -> bool:
        tasks = [task, *busy.values()]
        within = sum(each.memory for each in tasks) <= memory and sum(each.threads for each in tasks) <= cores
        return not busy or (within and len(tasks) <= at_once)

    unplanned = map(task_for, range(len(jobs)))
    waiting: deque[_Task] = deque()
    busy: dict[_Worker, _Task] = {}
    workers: list[_Worker] = []
    try:
        while True:
            if not waiting and (upcoming := next(unplanned, None)):
                waiting.append(upcoming)
            if waiting and fits(waiting[0]):
                if len(busy) == len(workers):
                    workers.append(_Worker())
                worker = next(worker for worker in workers if worker not in busy)
                task = busy[worker] = waiting.popleft()
                job = jobs[task.index]
                with suppress(OSError):  # a dead worker shows below, as the end of its pipe
                    worker.pipe.send(replace(job, settings=replace(job.settings, threads=task.threads)))
                continue
            if not busy:
                return
            ready = connection.wait([worker.pipe for worker in busy])
            worker = next(worker for worker in busy if worker.pipe in ready)
            task = busy.pop(worker)
            try:
                outcome = worker.pipe.recv()
            except EOFError, OSError:
                workers.remove(worker)
                worker.stop()
                if task.tries < _TRIES:  # alone, in case memory was the cause
                    waiting.appendleft(_Task(task.index, memory, cores, task.tries + 1))
                    continue
                cause = f"its worker died {_TRIES} times (exit code {worker.process.exitcode})"
                outcome = failure(jobs[task.index], f"{cause}; try it with 'sresolve upscale'")
            yield task.index, outcome
    finally:
        for worker in workers:
            worker.stop()
