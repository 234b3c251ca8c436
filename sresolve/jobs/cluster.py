"""Running jobs on a Dask cluster whose workers see the same files under the same paths."""

from __future__ import annotations

import logging
from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from sresolve.errors import SettingsError, SresolveError
from sresolve.jobs.upscale import Job, Outcome, attempt, failure

_SECONDS_TO_CONNECT = 10
_MAX_IN_FLIGHT = 4096


def run_on_cluster(jobs: Sequence[Job], address: str, at_once: int | None) -> Generator[tuple[int, Outcome]]:
    """(index, outcome) as the jobs finish. Dask gives the jobs of a dead worker to another."""
    if not address.strip():  # Dask would take an address from its configuration, or start a cluster
        raise SettingsError("--scheduler is empty; give the scheduler's address, such as tcp://127.0.0.1:8786")
    try:
        import distributed
    except ImportError as error:
        raise SresolveError("--scheduler needs an extra; run: pip install 'sresolve[cluster]'") from error
    dask: Any = distributed
    logging.disable()  # Dask gives each logger its own level, and its failures are reported here, once
    try:
        client = dask.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SresolveError(
            f"{address}: no Dask scheduler answers ({error}); start one, or check the address"
        ) from error

    with client:
        in_flight: dict[Any, int] = {}
        finished = dask.as_completed(loop=client.loop)
        remaining = enumerate(jobs)

        def submit(count: int) -> None:
            for index, job in islice(remaining, count):
                future = client.submit(attempt, _portable(job), pure=False)
                in_flight[future] = index
                finished.add(future)

        submit(at_once or _MAX_IN_FLIGHT)
        for future in finished:
            index = in_flight.pop(future)
            if future.cancelled():
                raise SresolveError(f"{address}: the scheduler went away; restart it, and add --skip-existing")
            try:
                outcome = future.result()
            except Exception as error:  # the job killed several workers, or they cannot import sresolve
                if "deserialization of the task graph" in str(error):
                    remedy = "install this version of sresolve for it too"
                    raise SresolveError(f"{address}: the scheduler cannot read the jobs; {remedy}") from error
                outcome = failure(jobs[index], f"the cluster could not run it ({error!r}); see the workers' logs")
            yield index, outcome
            submit(1)


def _portable(job: Job) -> Job:
    """A worker has another working folder, and runs one job on each of its threads."""
    paths = {name: getattr(job, name) for name in ("source", "destination", "save_model", "reference")}
    absolute: dict[str, Any] = {name: Path(path).absolute() for name, path in paths.items() if path}
    return replace(job, settings=replace(job.settings, threads=job.settings.threads or 1), **absolute)
