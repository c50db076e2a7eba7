"""Which files that gave no run make a build fail."""

from collections.abc import Sequence

from generator.model.errors import NoRunsError
from generator.model.run import Skipped
from generator.pipeline.collecting import Collected
from generator.pipeline.per_run import Outcome
from generator.sources.discovery import NO_RUN_HERE
from generator.sources.jobs import Job


def check_each_source_gave_something(jobs: Sequence[Job], collected: Collected) -> None:
    """Raises NoRunsError for a SOURCE whose logs all hold no run. It is as wrong as one with no file at all."""
    all_sources: list[str] = []
    fruitful_sources: set[str] = set()
    for index, job in enumerate(jobs):
        all_sources += job.sources
        if index in collected.absorbed or _gave_something(job, collected.outcomes[index]):
            fruitful_sources.update(job.sources)

    empty_sources = [source for source in dict.fromkeys(all_sources) if source not in fruitful_sources]
    if empty_sources:
        raise NoRunsError("\n".join(f"{source}: {NO_RUN_HERE}" for source in empty_sources))


def _gave_something(job: Job, outcome: Outcome) -> bool:
    """Whether the job has a state, or gave a run or the reason why a file can't be read."""
    return bool(job.location.states or outcome.reports or outcome.skipped)


def check_nothing_wanted_was_skipped(jobs: Sequence[Job], collected: Collected, unreachable: Sequence[Skipped]) -> None:
    """The test that `--strict` makes. A damaged log that was merely found beside runs with states passes it."""
    sources_with_states: set[str] = set()
    for job in jobs:
        if job.location.states:
            sources_with_states.update(job.sources)
    wanted = list(unreachable)
    for job, outcome in zip(jobs, collected.outcomes, strict=True):
        if job.location.states or job.location.was_named or not sources_with_states.issuperset(job.sources):
            wanted += outcome.skipped
    if wanted:
        raise unreadable(wanted)


def unreadable(skipped: Sequence[Skipped]) -> NoRunsError:
    """The error that tells of these files, one to a line."""
    return NoRunsError("\n".join(f"{file.path}: {file.reason}" for file in skipped))
