"""The stages in order: discover, read, merge, analyse, rank, render. Start reading here."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

from generator.analysis.boards import form_standings
from generator.analysis.boards.grouping import commonest_metric
from generator.analysis.facts import derive_facts
from generator.analysis.report import write_report
from generator.analysis.rules import RULES
from generator.config.loading import PathLike, load_config
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.errors import NoRunsError, ReportError
from generator.model.report import Report
from generator.model.results import shared_methods
from generator.model.run import Identity, Run, Skipped
from generator.sources.discover import discover
from generator.sources.ids import LastBuild, keep_ids, place_digests, read_last_build, sources_with_runs
from generator.sources.read import read_source
from generator.sources.remote.mirror import Mirror
from generator.sources.search import NO_RUN_HERE
from generator.sources.source import Source
from generator.sources.store import RecordStore
from generator.workers import Detail, Task, Workers, analyse_source

if TYPE_CHECKING:
    from generator.site.images import Gallery

RECORDS_IN_MEMORY = 16_000_000  # bytes; beyond these, records wait in a temporary file

# Takes a file's path in the site, and its content.
DataSink = Callable[[str, bytes], None]


@dataclass(frozen=True)
class Plan:
    """The sources to read, and the downloads that failed before it came to that.

    `notes` tell the terminal what the user may miss among the runs, such as a model that has no record.
    `last_build` is the site whose ids the runs keep.
    """

    config: Config
    sources: Sequence[Source]
    unreachable: Sequence[Skipped]
    notes: Sequence[str]
    last_build: LastBuild = field(repr=False)


def configure(
    config: PathLike | Mapping[str, Any], sources: Sequence[PathLike] = (), rank_by: str | None = None
) -> Config:
    """Return the config from a file or a mapping. `sources` and `rank_by`, where given, replace its own."""
    return load_config(config, sources, rank_by, rule_names=list(RULES))


def plan(config: Config, mirror: Mirror, output: Path | None = None) -> Plan:
    """Discover the config's sources. Remote ones are copied into `mirror`.

    Runs keep the ids that they have in the site in `output`, by default the site that a config file describes.
    """
    sources, unreachable, notes = discover(config, mirror)
    if output is None and config.file and config.lists_runs:
        output = config.locate(config.output)
    last_build = read_last_build(output) if output else LastBuild()
    return Plan(config, keep_ids(sources, config, last_build, _report_alone), unreachable, notes, last_build)


@contextmanager
def planned(config: Config, output: Path | None = None) -> Iterator[Plan]:
    """Give the plan, with copies of remote runs that last as long as the block."""
    with Mirror() as mirror:
        yield plan(config, mirror, output)


def judge(
    plan: Plan, workers: Workers, *, strict: bool, detail: Detail = "conclusions", sink: DataSink | None = None
) -> Standings:
    """Read, merge, analyse and rank the plan's runs. With `strict`, a run that can't be read is a failure."""
    with read_and_merge(plan.sources, workers) as store:
        skipped = _check_inputs(plan, store, strict=strict)
        reports = _analyse(store, range(len(plan.sources)), workers, detail, sink)
    return form_standings([report for found in reports.values() for report in found], skipped, plan.config)


def build(
    plan: Plan, output: Path, workers: Workers, gallery: "Gallery", *, strict: bool, page_workers: int = 0
) -> Standings:
    """Judge the runs and render their site. If anything fails, the folder stays as it was."""
    from generator.site.writer import open_site

    plan = _without_logs_in(output, plan)
    _refuse_output_in_static(plan.config, output)
    with open_site(output, _protected_paths(plan)) as site:
        standings = judge(plan, workers, strict=strict, detail="page", sink=site.stage)
        from generator.site.pages import stage_pages  # slow to load, so the workers start first

        stage_pages(site, standings, gallery, page_workers)
        site.commit(place_digests(sources_with_runs(plan.sources, standings.reports), plan.config))
    return standings


def judge_in_memory(runs: Sequence[tuple[Identity, Run]], config: Config) -> Standings:
    """Analyse and rank runs that need no reading, and keep their logs. The config's own `runs` play no part."""
    from generator.charts.panels import with_panels

    reports = []
    for identity, run in runs:
        facts = derive_facts(run, (config.rank_by,), config.metrics)
        report = write_report(facts, identity, None, frozenset(config.ignore_findings), config.metrics)
        reports.append(with_panels(report))
    return form_standings(reports, [], config)


def report_with_log(plan: Plan, source: Source, wanted_id: str | None = None) -> Report:
    """Return one source's run as the site would judge it, with every logged value. `wanted_id` picks one of several."""
    board = source.identity.board
    peers = [other for other in plan.sources if other is source or (board and other.identity.board == board)]
    sources = peers
    if any(other.logs for other in plan.sources):  # any other source may hold a record of this run
        sources = list(plan.sources)

    with read_and_merge(sources, Workers()) as store:
        index = store.owner_of(sources.index(source))
        peer_indices = [number for number, other in enumerate(sources) if board and other.identity.board == board]
        reports = _analyse(store, sorted({index, *peer_indices}), Workers(), "log")[index]
    source = sources[index]
    for report in reports:
        if report.identity.id == (wanted_id or source.identity.id):
            return report
    if store.skipped[index]:
        raise _unreadable(store.skipped[index])
    if wanted_id:
        raise ReportError(f"{wanted_id}: no run has this id; did you mean `{source.identity.id}`?")
    if not reports:
        raise ReportError(f"{source.mentions[0]}: {NO_RUN_HERE}")
    if len(reports) == 1:
        return reports[0]
    ids = ", ".join(report.identity.id for report in reports)
    raise ReportError(f"{source.identity.name}: holds several runs; list it in the config, and give one of: {ids}")


@contextmanager
def read_and_merge(sources: Sequence[Source], workers: Workers) -> Iterator[RecordStore]:
    """Read each source once, and give the records of each run to the one source that keeps that run."""
    with SpooledTemporaryFile(RECORDS_IN_MEMORY) as file:
        store = RecordStore(sources, file)
        for candidates, skipped in workers.read(sources):
            store.add(candidates, skipped)
        store.merge()
        yield store


def _analyse(
    store: RecordStore, indices: Sequence[int], workers: Workers, detail: Detail, sink: DataSink | None = None
) -> dict[int, list[Report]]:
    """Return the reports of these sources, by index. Their data files go to `sink`, and are not kept."""
    sources = {index: store.sources[index] for index in indices}
    reports: dict[int, list[Report]] = {index: [] for index in indices}

    def analyse(wanted: Mapping[int, Source]) -> None:
        sources.update(wanted)
        with_runs = [index for index in wanted if store.has_own_runs(index)]
        tasks = (Task(wanted[index], store.candidates(index), detail) for index in with_runs)
        for index, analysis in zip(with_runs, workers.analyse(tasks, len(with_runs)), strict=True):
            reports[index] = [report for report, _ in analysis]
            if sink:
                for report, data_file in analysis:
                    sink(report.identity.data, data_file)

    analyse(dict(sources))
    # Two choices depend on the other runs. Only the few runs that they change are scored again.
    analyse(_off_their_boards_metric(sources, reports))
    analyse(_with_a_choice_of_results(sources, reports))
    return reports


def _off_their_boards_metric(sources: Mapping[int, Source], reports: Mapping[int, list[Report]]) -> dict[int, Source]:
    """Return the sources to score on another metric. A board that names no metric takes its runs' commonest one."""
    indices_by_board = defaultdict(list)
    for index, source in sources.items():
        if source.identity.board and not source.ranked_on:
            indices_by_board[source.identity.board].append(index)

    changed = {}
    for indices in indices_by_board.values():
        metric = commonest_metric([report for index in indices for report in reports[index]])
        for index in indices:
            headlines = [report.scoring.headline for report in reports[index]]
            if metric and not all(headline and headline.key == metric.key for headline in headlines):
                changed[index] = replace(sources[index], ranked_on=metric.key)
    return changed


def _with_a_choice_of_results(sources: Mapping[int, Source], reports: Mapping[int, list[Report]]) -> dict[int, Source]:
    """Return the sources whose results were measured in several ways, with the way that the other runs share."""
    methods = shared_methods([report.results for found in reports.values() for report in found])
    changed = {}
    for index, source in sources.items():
        has_choice = any(report.results.contested_keys for report in reports[index])
        if methods and has_choice and not source.shared_methods:
            changed[index] = replace(source, shared_methods=methods)
    return changed


def _report_alone(source: Source) -> Report | None:
    """Return the report on the source's first run, going by that source's files alone."""
    candidates, _ = read_source(source)
    analysis = analyse_source(Task(source, tuple(candidates), "conclusions"))
    return analysis[0][0] if analysis else None


def _check_inputs(plan: Plan, store: RecordStore, *, strict: bool) -> list[Skipped]:
    """Return the files that could not be read. Raises ReportError if an entry, or the whole plan, gave no run."""
    fruitful: set[str] = set()
    for index, source in enumerate(plan.sources):
        if source.states or store.has_candidates(index) or store.skipped[index]:
            fruitful.update(source.mentions)
    mentions = dict.fromkeys(mention for source in plan.sources for mention in source.mentions)
    if empty := [mention for mention in mentions if mention not in fruitful]:
        raise NoRunsError("\n".join(f"{mention}: {NO_RUN_HERE}" for mention in empty))

    skipped = [*plan.unreachable, *chain.from_iterable(store.skipped)]
    has_runs = any(store.has_candidates(index) for index in range(len(plan.sources)))
    if skipped and not has_runs:
        raise _unreadable(skipped)
    if strict and (wanted := _wanted_but_skipped(plan, store)):
        raise _unreadable(wanted)
    if not has_runs:
        raise ReportError(f"{plan.config.place('exclude')}: leaves no run; make it narrower")
    return skipped


def _wanted_but_skipped(plan: Plan, store: RecordStore) -> list[Skipped]:
    """Return what fails `--strict`. A damaged log that was merely found beside runs with states doesn't."""
    entries_with_states = {mention for source in plan.sources if source.states for mention in source.mentions}
    wanted = list(plan.unreachable)
    for source, skipped in zip(plan.sources, store.skipped, strict=True):
        if source.states or source.was_named or not entries_with_states.issuperset(source.mentions):
            wanted += skipped
    return wanted


def _unreadable(skipped: Sequence[Skipped]) -> NoRunsError:
    return NoRunsError("\n".join(f"{file.path}: {file.reason}" for file in skipped))


def _without_logs_in(output: Path, plan: Plan) -> Plan:
    """Drop the logs that were merely found in the output folder, which are no reason to refuse that folder."""
    folder = Path(os.path.abspath(output))
    kept = [
        source for source in plan.sources if source.states or source.was_named or not source.path.is_relative_to(folder)
    ]
    return replace(plan, sources=kept or plan.sources)


def _refuse_output_in_static(config: Config, output: Path) -> None:
    """Raise ReportError if each build would copy the one before into itself."""
    if config.static_folder and output.resolve().is_relative_to(config.static_folder.resolve()):
        remedy = "give the files to publish a folder of their own"
        raise ReportError(f"{config.place('static')}: `{config.static}` holds the output folder; {remedy}")


def _protected_paths(plan: Plan) -> list[Path]:
    """Return the inputs, which the output folder must not hold."""
    config = plan.config
    own_paths = [path for path in (config.file, config.templates_folder, config.static_folder) if path]
    return own_paths + [source.path for source in plan.sources]
