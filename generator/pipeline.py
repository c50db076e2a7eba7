"""The stages in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from generator.analysis.boards import form_standings
from generator.collecting import DataSink, Runner, collect_reports
from generator.config import Config
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.report import Skipped
from generator.reading.jobs import Job, plan_jobs
from generator.reading.sources import Mirror, find_sources
from generator.site.pages import render_site
from generator.site.writer import open_site


@dataclass(frozen=True)
class Plan:
    """The runs to read, and the remote sources that failed before it came to that."""

    config: Config
    jobs: Sequence[Job]
    unreachable: Sequence[Skipped]


@contextmanager
def planned(config: Config) -> Iterator[Plan]:
    """Copies of remote runs last as long as the block."""
    with TemporaryDirectory(prefix="trainer-report-") as folder:
        yield plan(config, Mirror(Path(folder)))


def plan(config: Config, mirror: Mirror) -> Plan:
    found, unreachable = find_sources(config, mirror)
    return Plan(config, plan_jobs(config, found), unreachable)


def judge(plan: Plan, runner: Runner, *, strict: bool, sink: DataSink | None = None) -> Standings:
    reports, unread = collect_reports(plan.jobs, runner, sink)
    skipped = [*plan.unreachable, *unread]
    if not reports or (strict and skipped):
        reasons = "\n".join(f"{one.path}: {one.reason}" for one in skipped)
        raise ReportError(reasons or f"{plan.config.place('exclude')}: leaves no run; make it narrower")
    return form_standings(reports, skipped, plan.config)


def build(plan: Plan, output: Path, runner: Runner, *, strict: bool) -> Standings:
    inputs = [plan.config.file, plan.config.templates_folder, *(job.location.path for job in plan.jobs)]
    with open_site(output, filter(None, inputs)) as site:
        standings = judge(plan, runner, strict=strict, sink=site.stage)
        for path, content in render_site(standings, plan.config):
            site.stage(path, content)
        site.commit()
    return standings
