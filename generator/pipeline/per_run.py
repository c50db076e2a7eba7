"""The per-run stage: a pure function from a job to small results, so that it runs in any executor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from generator.analysis.facts import derive_facts
from generator.analysis.report import write_report
from generator.charts.data import chart_data, script
from generator.charts.panels import with_panels
from generator.model.report import Report
from generator.model.run import Identity, Run, Skipped
from generator.sources.jobs import Job
from generator.sources.linking import Trace
from generator.sources.reading import read_job

# How much of each run is wanted: its conclusions alone, those with the data for its page, or every logged value.
Detail = Literal["conclusions", "page", "log"]


@dataclass(frozen=True)
class Outcome:
    """A job's reports, or why it has none. A folder can hold several runs.

    `data` has the content of each report's data file, which is empty unless its page was wanted.
    """

    reports: tuple[Report, ...] = ()
    data: tuple[bytes, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    traces: tuple[Trace, ...] = ()


def run_jobs(jobs: Sequence[Job], detail: Detail) -> list[Outcome]:
    """The outcome of each job, in order."""
    return [_run_job(job, detail) for job in jobs]


def _run_job(job: Job, detail: Detail) -> Outcome:
    reading = read_job(job)
    reports = []
    data_files = []
    for identity, run in reading.runs:
        report = _analyse(job, identity, run)
        data_file = b""
        if detail != "conclusions":
            report = with_panels(report)
        if detail == "page":
            data_file = script("addRun", chart_data(report))
        if detail != "log":
            report = report.without_log()
        reports.append(report)
        data_files.append(data_file)
    return Outcome(tuple(reports), tuple(data_files), tuple(reading.skipped), tuple(reading.traces))


def _analyse(job: Job, identity: Identity, run: Run) -> Report:
    wanted_metrics = (job.ranked_on, job.metric)
    facts = derive_facts(run, wanted_metrics, job.known_metrics)
    return write_report(facts, identity, job.metric, job.ignored_rules, job.known_metrics)
