"""The per-run stage: a pure function from a job to small results, so that it runs in any executor."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from generator.analysis.facts import Facts, establish
from generator.analysis.report import write_report
from generator.charts.data import chart_data, script
from generator.charts.panels import with_panels
from generator.model.report import Identity, Report, Skipped
from generator.reading import layout
from generator.reading.discovery import readable
from generator.reading.folder import read_location
from generator.reading.jobs import Job


@dataclass(frozen=True)
class Outcome:
    """A job's reports with the chart data of each; or why it has none. A folder can hold several runs."""

    reports: tuple[Report, ...] = ()
    data: tuple[bytes, ...] = ()
    skipped: Skipped | None = None


def run_jobs(jobs: Sequence[Job], with_charts: bool) -> list[Outcome]:
    # Parsing makes a dictionary for each row and no cycle, so collecting garbage meanwhile is pure cost.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return [_run_job(job, with_charts) for job in jobs]
    finally:
        if collecting:
            gc.enable()


def _run_job(job: Job, with_charts: bool) -> Outcome:
    reports, data = [], []
    for one in study(job):
        if isinstance(one, Skipped):
            return Outcome(skipped=one)
        facts, report = one
        reports.append(with_panels(facts, report) if with_charts else report)
        data.append(script("addRun", chart_data(facts, report)) if with_charts else b"")
    return Outcome(tuple(reports), tuple(data))


def study(job: Job) -> Iterator[tuple[Facts, Report] | Skipped]:
    reading = read_location(job.location)
    if reading.failure:
        yield _skipped(job, *reading.failure)
    for index, (state, run) in enumerate(reading.runs):
        facts = establish(
            replace(run, settings={**run.settings, **job.hyperparameters}),
            (job.ranked_on, job.metric),
            job.known_metrics,
        )
        identity = _split_off(job.identity, state) if index else job.identity
        yield facts, write_report(facts, identity, job.metric, job.ignored_rules, job.known_metrics)


def _split_off(identity: Identity, state: Path) -> Identity:
    """Another run that left a checkpoint in the same folder."""
    checkpoint = state.parent.name if layout.is_checkpoint(state.parent.name) else "root"
    return replace(identity, id=f"{identity.id}-{checkpoint}", name=f"{identity.name}/{checkpoint}")


def _skipped(job: Job, state: Path, reason: str) -> Skipped:
    name = job.identity.name
    if job.location.is_lone_file:
        source = readable(state.name) if name == state.stem else f"{name} ({readable(state.name)})"
    else:
        source = f"{name}/{state.relative_to(job.location.path).as_posix()}"
    return Skipped(source, f"{job.url} ({source})" if job.url else readable(str(state)), reason)
