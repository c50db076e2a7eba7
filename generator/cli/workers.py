"""Worker processes, where the work repays starting them, and a progress bar."""

import importlib
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from generator.pipeline.per_run import Detail, Outcome
from generator.pipeline.processes import serve_parent
from generator.pipeline.runners import in_executor, in_this_process
from generator.sources.jobs import Job

BYTES_PER_WORKER = 15_000_000  # about what is read in the time that a spawned worker takes to start
BYTES_PER_RUN = 100_000  # what a run costs however small its state is
PAGES_PER_WORKER = 25  # a few times what is rendered in the time that a fork takes
QUIET_SECONDS = 0.5
_MOST_PROCESSES_ON_WINDOWS = 61


def run_with_progress(wanted: int | None, jobs: Sequence[Job], detail: Detail) -> Iterator[Outcome]:
    """A Runner, once given the number of processes that the user `wanted`."""
    process_count = min(wanted or _worthwhile_processes(jobs), len(jobs), _MOST_PROCESSES_ON_WINDOWS)
    if process_count <= 1:
        yield from _with_progress(in_this_process(jobs, detail), len(jobs))
        return
    with ProcessPoolExecutor(process_count, initializer=serve_parent) as pool:
        outcomes = in_executor(pool, jobs, detail)
        if detail == "page":
            outcomes = _loading_renderer_meanwhile(outcomes)
        yield from _with_progress(outcomes, len(jobs))


def page_worker_count(wanted: int | None, run_count: int) -> int:
    """How many workers should render the runs' pages, given the number of processes that the user `wanted`."""
    count = wanted or min(_usable_cores(), run_count // PAGES_PER_WORKER)
    if count <= 1:
        return 0
    return count


def _worthwhile_processes(jobs: Sequence[Job]) -> int:
    """As many processes as the size of the jobs' files repays, and at most one for each core."""
    cores = _usable_cores()
    work = BYTES_PER_RUN * len(jobs)
    for job in jobs:
        if work >= cores * BYTES_PER_WORKER:
            break
        for file in job.location.all_files:
            with suppress(OSError):
                work += file.stat().st_size
    return min(cores, work // BYTES_PER_WORKER)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _loading_renderer_meanwhile(outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    """The outcomes. While the workers read, this process has time to import what will render the pages."""
    yield next(outcomes)  # by now the workers have their jobs
    importlib.import_module("generator.pipeline.rendering")
    yield from outcomes


def _with_progress(outcomes: Iterable[Outcome], total: int) -> Iterator[Outcome]:
    """The outcomes, with a bar that appears only on a terminal, and only once the work has proved long."""
    remaining = iter(outcomes)
    start = time.monotonic()
    for done, outcome in enumerate(remaining, 1):
        yield outcome
        if done < total and sys.stderr.isatty() and time.monotonic() - start > QUIET_SECONDS:
            yield from _with_bar(remaining, total, done)


def _with_bar(remaining: Iterator[Outcome], total: int, done: int) -> Iterator[Outcome]:
    from rich.console import Console  # slow to load
    from rich.progress import track

    yield from track(remaining, "Reading runs", total, done, console=Console(stderr=True), transient=True)
