"""Jobs -> Reports, with what can only be settled once they are read: shared runs, further ids, each board's metric."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from generator.analysis.boards.grouping import commonest_metric
from generator.model import slugs
from generator.model.report import Report
from generator.model.results import shared_methods
from generator.model.run import Skipped
from generator.pipeline.per_run import Detail, Outcome
from generator.pipeline.runners import Runner
from generator.sources.jobs import Job
from generator.sources.linking import link_jobs, may_be_linked

# Takes a file's path in the site, and its content.
DataSink = Callable[[str, bytes], None]


@dataclass(frozen=True)
class Collected:
    """The outcome of each job, in order. `absorbed` maps a job whose runs were all others' to one of those others."""

    outcomes: list[Outcome]
    absorbed: dict[int, int]

    @property
    def reports(self) -> list[Report]:
        reports: list[Report] = []
        for outcome in self.outcomes:
            reports += outcome.reports
        return reports

    @property
    def skipped(self) -> list[Skipped]:
        skipped: list[Skipped] = []
        for outcome in self.outcomes:
            skipped += outcome.skipped
        return skipped


def collect_reports(jobs: Sequence[Job], runner: Runner, detail: Detail, sink: DataSink | None = None) -> Collected:
    """What the jobs give, with each run once. Data files go to `sink` as soon as their ids are sure."""
    collection = _Collection(jobs, runner, detail, sink)
    absorbed = {}
    if may_be_linked(jobs):
        absorbed = collection.run_and_link()
    else:
        collection.run(dict(enumerate(jobs)))
    collection.run(_off_their_boards_metric(collection.jobs, collection.outcomes))
    collection.run(_with_a_choice_of_results(collection.jobs, collection.outcomes))
    return Collected([collection.outcomes[index] for index in range(len(jobs))], absorbed)


class _Collection:
    """Each job with its latest outcome, by index. Data files are passed on, and not kept."""

    def __init__(self, jobs: Sequence[Job], runner: Runner, detail: Detail, sink: DataSink | None) -> None:
        self.jobs = list(jobs)
        self.outcomes: dict[int, Outcome] = {}
        self._runner = runner
        self._detail = detail
        self._sink = sink
        self._taken_ids = {job.identity.id.lower() for job in jobs}
        self._further_ids: dict[tuple[int, str], str] = {}

    def run(self, jobs: dict[int, Job]) -> None:
        if not jobs:
            return
        outcomes = self._runner(list(jobs.values()), self._detail)
        for index, outcome in zip(jobs, outcomes, strict=True):
            self.jobs[index] = jobs[index]
            self._keep(index, outcome)

    def run_and_link(self) -> dict[int, int]:
        """Run all jobs, and again those that share a run. Gives the jobs that others absorbed."""
        traced_jobs = [replace(job, is_traced=True) for job in self.jobs]
        outcomes = list(self._runner(traced_jobs, self._detail))
        links = link_jobs(self.jobs, {index: outcome.traces for index, outcome in enumerate(outcomes)})
        for index, outcome in enumerate(outcomes):
            if index in links.absorbed:
                self.outcomes[index] = Outcome()
            elif index not in links.changed:
                self._keep(index, outcome)
        self.run(links.changed)
        return links.absorbed

    def _keep(self, index: int, outcome: Outcome) -> None:
        reports = tuple(self._with_free_id(index, report) for report in outcome.reports)
        if self._sink:
            for report, data_file in zip(reports, outcome.data, strict=True):
                self._sink(report.identity.data, data_file)
        self.outcomes[index] = Outcome(reports, skipped=outcome.skipped)

    def _with_free_id(self, index: int, report: Report) -> Report:
        """A further run of one job gets its id only now, and keeps it if the job runs again."""
        if report.identity.id == self.jobs[index].identity.id:
            return report
        wanted = (index, report.identity.id)
        if wanted not in self._further_ids:
            self._further_ids[wanted] = slugs.claim(report.identity.id, self._taken_ids)
        return replace(report, identity=replace(report.identity, id=self._further_ids[wanted]))


def _off_their_boards_metric(jobs: Sequence[Job], outcomes: dict[int, Outcome]) -> dict[int, Job]:
    """The jobs to run again, by index. A board that names no metric takes the commonest one of its runs."""
    indices_by_board = defaultdict(list)
    for index, job in enumerate(jobs):
        if job.identity.board:
            indices_by_board[job.identity.board].append(index)

    again = {}
    for indices in indices_by_board.values():
        board_reports: list[Report] = []
        for index in indices:
            board_reports += outcomes[index].reports
        metric = commonest_metric(board_reports)
        if metric is None:
            continue
        for index in indices:
            if not jobs[index].ranked_on and not _all_scored_on(metric.key, outcomes[index].reports):
                again[index] = replace(jobs[index], ranked_on=metric.key)
    return again


def _with_a_choice_of_results(jobs: Sequence[Job], outcomes: dict[int, Outcome]) -> dict[int, Job]:
    """Return the jobs to run again, by index, so that a run measured in several ways shows the one others share."""
    methods = shared_methods([report.results for index in sorted(outcomes) for report in outcomes[index].reports])
    again = {}
    for index, job in enumerate(jobs):
        has_choice = any(report.results.contested_keys for report in outcomes[index].reports)
        if methods and has_choice and not job.shared_methods:
            again[index] = replace(job, shared_methods=methods)
    return again


def _all_scored_on(key: str, reports: Sequence[Report]) -> bool:
    for report in reports:
        headline = report.scoring.headline
        if headline is None or headline.key != key:
            return False
    return True
