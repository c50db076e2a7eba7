"""Worker processes, where the work repays starting them, and a progress bar."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Self, TypeVar

from generator.sources.source import Source
from generator.workers import Analysis, Reading, Task, Workers

BYTES_PER_WORKER = 15_000_000  # about what is read in the time that a spawned worker takes to start
BYTES_PER_RUN = 100_000  # what a run costs however small its state is
PAGES_PER_WORKER = 25  # a few times what is rendered in the time that a fork takes
QUIET_SECONDS = 0.5
_MOST_PROCESSES_ON_WINDOWS = 61

Outcome = TypeVar("Outcome")


class Processes(Workers):
    """As many processes as the user `wanted`, or as the sources repay. They end with the `with` block."""

    def __init__(self, wanted: int | None) -> None:
        super().__init__()
        self._wanted = wanted

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor is not None:
            self._executor.shutdown()
            self._executor = None

    def read(self, sources: Sequence[Source]) -> Iterator[Reading]:
        count = min(self._wanted or _worthwhile_processes(sources), len(sources), _MOST_PROCESSES_ON_WINDOWS)
        if count > 1 and self._executor is None:
            from concurrent.futures import ProcessPoolExecutor  # slow to load

            from generator.site.pages import serve_parent

            self._executor = ProcessPoolExecutor(count, initializer=serve_parent)
        return _with_progress("Reading runs", super().read(sources), len(sources))

    def analyse(self, tasks: Iterable[Task], count: int) -> Iterator[Analysis]:
        return _with_progress("Analysing runs", super().analyse(tasks, count), count)


def page_worker_count(wanted: int | None, run_count: int) -> int:
    """Return how many workers should render the runs' pages, given the number of processes that the user `wanted`."""
    count = wanted or min(_usable_cores(), run_count // PAGES_PER_WORKER)
    if count <= 1:
        return 0
    return count


def _worthwhile_processes(sources: Sequence[Source]) -> int:
    """Return as many processes as the size of the sources' files repays, and at most one for each core."""
    cores = _usable_cores()
    work = BYTES_PER_RUN * len(sources)
    for source in sources:
        if work >= cores * BYTES_PER_WORKER:
            break
        for file in source.all_files:
            with suppress(OSError):
                work += file.stat().st_size
    return min(cores, work // BYTES_PER_WORKER)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _with_progress(title: str, outcomes: Iterator[Outcome], total: int) -> Iterator[Outcome]:
    """Yield the outcomes, with a bar that appears only on a terminal, and only once the work has proved long."""
    start = time.monotonic()
    for done, outcome in enumerate(outcomes, 1):
        yield outcome
        if done < total and sys.stderr.isatty() and time.monotonic() - start > QUIET_SECONDS:
            from rich.console import Console  # slow to load
            from rich.progress import track

            yield from track(outcomes, title, total, done, console=Console(stderr=True), transient=True)
