"""Ways to run the per-run stage over many jobs. Each gives the outcomes in the order of the jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future

from generator.model.errors import ReportError
from generator.pipeline.per_run import Detail, Outcome, run_jobs
from generator.sources.jobs import Job

LARGEST_BATCH = 16
BATCHES_PER_CORE = 12  # enough to keep the cores busy to the end
BATCHES_IN_FLIGHT = 64  # bounds what waits in memory

Runner = Callable[[Sequence[Job], Detail], Iterable[Outcome]]


def in_this_process(jobs: Sequence[Job], detail: Detail) -> Iterator[Outcome]:
    for job in jobs:
        yield from run_jobs([job], detail)


def in_executor(executor: Executor, jobs: Sequence[Job], detail: Detail) -> Iterator[Outcome]:
    """A Runner, once it is given an executor. Jobs go in batches, since sending each alone costs more than it does."""
    batch_size = _batch_size(len(jobs))
    pending: deque[Future[list[Outcome]]] = deque()
    try:
        for start in range(0, len(jobs), batch_size):
            batch = jobs[start : start + batch_size]
            pending.append(executor.submit(run_jobs, batch, detail))
            if len(pending) == BATCHES_IN_FLIGHT:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor:
        raise ReportError("a worker process died, perhaps for lack of memory; try again with `--jobs 1`") from None
    finally:
        for future in pending:
            future.cancel()


def _batch_size(job_count: int) -> int:
    cores = os.cpu_count() or 1
    even_size = job_count // (BATCHES_PER_CORE * cores)
    return max(1, min(LARGEST_BATCH, even_size))
