"""The stages in order: configure, plan, judge, build. Start reading here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from generator.analysis.boards import form_standings
from generator.analysis.boards.rules import BOARD_RULES
from generator.analysis.rules import RULES
from generator.config.loading import PathLike, load_config
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.model.run import Skipped
from generator.pipeline.collecting import DataSink, collect_reports
from generator.pipeline.failures import check_each_source_gave_something, check_nothing_wanted_was_skipped, unreadable
from generator.pipeline.per_run import Detail
from generator.pipeline.runners import Runner, in_this_process
from generator.site.images import Gallery
from generator.site.writer import open_site
from generator.sources.discovery import NO_RUN_HERE
from generator.sources.finding import find_sources
from generator.sources.ids import LastBuild, keep_ids, place_digests, read_last_build, sources_with_runs
from generator.sources.jobs import Job, plan_jobs
from generator.sources.linking import may_be_linked
from generator.sources.remote.mirror import Mirror


@dataclass(frozen=True)
class Plan:
    """The runs to read, and the remote sources that failed before it came to that.

    `notes` tell the terminal what the user may miss among the runs, such as a model that has no record.
    `last_build` is the site whose ids the runs keep.
    """

    config: Config
    jobs: Sequence[Job]
    unreachable: Sequence[Skipped]
    notes: Sequence[str]
    last_build: LastBuild = field(repr=False)


def configure(
    config: PathLike | Mapping[str, Any], sources: Sequence[PathLike] = (), rank_by: str | None = None
) -> Config:
    """The config from a file or a mapping. `sources` and `rank_by`, where given, replace its own."""
    return load_config(config, sources, rank_by, rule_names=[*RULES, *BOARD_RULES])


def plan(config: Config, mirror: Mirror, output: Path | None = None) -> Plan:
    """A job for each run that the config's sources hold. Remote ones are copied into `mirror`.

    Runs keep the ids that they have in the site in `output`, by default the one that a config file describes.
    """
    found, unreachable = find_sources(config, mirror)
    notes: list[str] = []
    for source in found:
        notes += source.notes
    last_build = _last_build(config, output)
    jobs = keep_ids(plan_jobs(config, found), config, last_build)
    return Plan(config, jobs, unreachable, list(dict.fromkeys(notes)), last_build)


@contextmanager
def planned(config: Config, output: Path | None = None) -> Iterator[Plan]:
    """The plan, with copies of remote runs that last as long as the block."""
    with TemporaryDirectory(prefix="trainer-report-") as folder:
        yield plan(config, Mirror(Path(folder)), output)


def judge(
    plan: Plan, runner: Runner, *, strict: bool, detail: Detail = "conclusions", sink: DataSink | None = None
) -> Standings:
    """Every run analysed, and ranked against its rivals. With `strict`, a run that can't be read is a failure."""
    collected = collect_reports(plan.jobs, runner, detail, sink)
    skipped = [*plan.unreachable, *collected.skipped]
    check_each_source_gave_something(plan.jobs, collected)
    if skipped and not collected.reports:
        raise unreadable(skipped)
    if strict:
        check_nothing_wanted_was_skipped(plan.jobs, collected, plan.unreachable)
    if not collected.reports:
        raise ReportError(f"{plan.config.place('exclude')}: leaves no run; make it narrower")
    return form_standings(collected.reports, skipped, plan.config)


def build(
    plan: Plan, output: Path, runner: Runner, gallery: Gallery, *, strict: bool, page_workers: int = 0
) -> Standings:
    """Judge the runs and write their site. If anything fails, the folder stays as it was."""
    plan = _without_logs_in(output, plan)
    _refuse_output_in_static(plan.config, output)
    with open_site(output, _inputs(plan)) as site:
        standings = judge(plan, runner, strict=strict, detail="page", sink=site.stage)
        # Slow to load, and of no use to `check` or to the workers that read runs.
        from generator.pipeline.rendering import stage_pages

        stage_pages(site, standings, gallery, page_workers)
        site.commit(place_digests(sources_with_runs(plan.jobs, standings.reports), plan.config))
    return standings


def report_with_log(plan: Plan, job: Job, wanted_id: str | None = None) -> Report:
    """One job's run as the site would judge it, with every logged value. `wanted_id` picks a further run of the job."""
    jobs = [job]
    if may_be_linked(plan.jobs):  # any other job may hold a record of this run
        jobs = list(plan.jobs)
    elif job.identity.board and not job.ranked_on:  # the other runs on its board then decide its metric
        jobs = [other for other in plan.jobs if other.identity.board == job.identity.board]
    collected = collect_reports(jobs, in_this_process, "log")
    index = jobs.index(job)
    index = collected.absorbed.get(index, index)
    outcome = collected.outcomes[index]
    for report in collected.reports:
        if report.identity.id == (wanted_id or jobs[index].identity.id):
            return report
    if outcome.skipped:
        raise unreadable(outcome.skipped)
    if wanted_id:
        raise ReportError(f"{wanted_id}: no run has this id; did you mean `{job.identity.id}`?")
    if not outcome.reports:
        raise ReportError(f"{job.sources[0]}: {NO_RUN_HERE}")
    if len(outcome.reports) == 1:
        return outcome.reports[0]
    ids = ", ".join(report.identity.id for report in outcome.reports)
    raise ReportError(f"{job.identity.name}: holds several runs; list it in the config, and give one of: {ids}")


def _last_build(config: Config, output: Path | None) -> LastBuild:
    if output is not None:
        return read_last_build(output)
    if config.file and config.lists_runs:
        return read_last_build(config.locate(config.output))
    return LastBuild()


def _without_logs_in(output: Path, plan: Plan) -> Plan:
    """The plan without logs that were merely found in the output folder, which is no reason to refuse that folder."""
    folder = Path(os.path.abspath(output))
    jobs = []
    for job in plan.jobs:
        if job.location.states or job.location.was_named or not job.location.path.is_relative_to(folder):
            jobs.append(job)
    return replace(plan, jobs=jobs or plan.jobs)


def _refuse_output_in_static(config: Config, output: Path) -> None:
    """Each build would copy the one before into itself."""
    if config.static_folder and output.resolve().is_relative_to(config.static_folder.resolve()):
        remedy = "give the files to publish a folder of their own"
        raise ReportError(f"{config.place('static')}: `{config.static}` holds the output folder; {remedy}")


def _inputs(plan: Plan) -> list[Path]:
    """What the output folder must not hold."""
    paths = []
    if plan.config.file:
        paths.append(plan.config.file)
    if plan.config.templates_folder:
        paths.append(plan.config.templates_folder)
    if plan.config.static_folder:
        paths.append(plan.config.static_folder)
    return paths + [job.location.path for job in plan.jobs]
