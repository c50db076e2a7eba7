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

from generator import readers
from generator.analysis.boards import form_standings
from generator.analysis.boards.grouping import commonest_metric
from generator.analysis.boards.shared_metrics import is_meant_for, shared_metrics, shared_test_results
from generator.analysis.report import write_report
from generator.analysis.rules import RULES
from generator.config.loading import PathLike, load_config
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.errors import NoRunsError, ReportError, writing_temporary_files
from generator.model.printed_scores import listed, side_by_side
from generator.model.report import Report
from generator.model.results import shared_methods
from generator.model.run import Identity, Run, Skipped
from generator.sources.discover import discover
from generator.sources.ids import RunKey, lost_link_warnings, manifest_entries, read_last_build
from generator.sources.paths import natural_order
from generator.sources.remote import Mirror
from generator.sources.search import NO_RUN_HERE
from generator.sources.source import Source
from generator.sources.store import RecordStore
from generator.workers import Detail, Task, Workers, run_in_forks

if TYPE_CHECKING:
    from generator.site.images import Gallery

RECORDS_IN_MEMORY = 16_000_000  # bytes; beyond these, records wait in a temporary file

# Takes a file's path in the site, and its content.
DataSink = Callable[[str, bytes], None]


@dataclass(frozen=True)
class Plan:
    """The sources to read, and the downloads that failed before it came to that.

    `notes` tell the terminal what the user may miss among the runs, such as a model that has no record.
    `last_build` has the runs of the site whose ids are kept.
    """

    config: Config
    sources: Sequence[Source]
    unreachable: Sequence[Skipped]
    notes: Sequence[str]
    last_build: Sequence[RunKey] = field(repr=False)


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
        output = config.output_folder()
    return Plan(config, sources, unreachable, notes, read_last_build(output) if output else [])


@contextmanager
def planned(config: Config, output: Path | None = None) -> Iterator[Plan]:
    """Give the plan, with copies of remote runs that last as long as the block."""
    with Mirror() as mirror:
        yield plan(config, mirror, output)


def judge(plan: Plan, workers: Workers, *, strict: bool, detail: Detail = "conclusions") -> Standings:
    """Read, merge, analyse and rank the plan's runs. With `strict`, a run that can't be read is a failure."""
    with read_and_merge(plan, workers) as store:
        return _rank(plan, store, workers, strict, detail)


def build(
    plan: Plan, output: Path, workers: Workers, gallery: "Gallery", *, strict: bool, page_workers: int = 0
) -> tuple[Standings, list[str]]:
    """Judge the runs and render their site. If anything fails, the folder stays as it was.

    Also return a warning for the links to the last build that no longer lead to their run.
    """
    # Slow to load, and of no use to `check`. Workers that are forked later then have them too.
    from generator.site.pages import page_jobs
    from generator.site.writer import open_site

    plan = _without_logs_in(output, plan)
    _refuse_output_in_static(plan.config, output)
    with open_site(output, _protected_paths(plan)) as site:
        with read_and_merge(plan, workers) as store:
            standings = _rank(plan, store, workers, strict, "page", site.stage)
        ids = {report.identity.id for report in standings.reports}
        manifest = manifest_entries(key for key in store.keys if key.id in ids)
        warnings = lost_link_warnings(plan.last_build, ids, store.kept_ids)
        del store
        run_in_forks(*page_jobs(site, standings, gallery, page_workers))
        site.commit(manifest)
    return standings, warnings


def archive_files(
    plan: Plan, workers: Workers, skipped: list[Skipped], *, strict: bool
) -> Iterator[tuple[Identity, bytes]]:
    """Yield the archive file of each run that has logs, and add the files that could not be read to `skipped`."""
    with read_and_merge(plan, workers) as store:
        skipped += _check_inputs(plan, store, strict=strict)
        indices = [
            index for index, source in enumerate(plan.sources) if store.identities(index) and not source.is_archived
        ]
        tasks = (Task(plan.sources[index], store.candidates(index), "log") for index in indices)
        yield from chain.from_iterable(workers.archive(tasks, len(indices)))


def judge_in_memory(runs: Sequence[tuple[Identity, Run]], config: Config) -> Standings:
    """Analyse and rank runs that need no reading, and keep their logs. The config's own `runs` play no part."""
    from generator.charts.panels import with_panels

    ignored = frozenset(config.ignore_findings)
    reports = [
        with_panels(write_report(run, identity, config.metrics, ignored, ranked_on=config.rank_by))
        for identity, run in runs
    ]
    return form_standings(reports, [], config)


@contextmanager
def read_and_merge(plan: Plan, workers: Workers) -> Iterator[RecordStore]:
    """Read each source once, give the records of each run to the one source that keeps it, and settle the ids."""
    with _Spool(RECORDS_IN_MEMORY) as file:
        store = RecordStore(plan.sources, file)
        for reading in workers.read(plan.sources):
            store.add(reading)
        store.merge()
        store.settle_ids(plan.config, plan.last_build)
        yield store


class _Spool(SpooledTemporaryFile[bytes]):
    """A temporary file whose `write` raises ReportError if there is no room for it."""

    def write(self, content: Any) -> int:
        with writing_temporary_files():
            try:
                count = super().write(content)
                self.flush()
            except OSError:
                self.close()  # closing tries the write again, so it must fail here and not later
                raise
        return count


def reports_with_logs(store: RecordStore, index: int) -> list[Report]:
    """Return one source's runs as the site would judge them, with every logged value. Raises ReportError if none."""
    source = store.sources[index]
    details: list[Detail] = ["conclusions"] * len(store.sources)  # the other runs have a say in its metric
    details[index] = "log"
    reports = _analyse(store, Workers(), details)[index]
    if store.skipped[index]:
        raise _unreadable(store.skipped[index])
    if not reports:
        raise ReportError(_no_run(source.mentions[0], store))
    return reports


def _rank(
    plan: Plan, store: RecordStore, workers: Workers, strict: bool, detail: Detail, sink: DataSink | None = None
) -> Standings:
    skipped = _check_inputs(plan, store, strict=strict)
    reports = _analyse(store, workers, [detail] * len(plan.sources), sink)
    runs = [(plan.sources[index].entry_index, report) for index, found in reports.items() for report in found]
    if plan.config.archive or any(source.is_archived for source in plan.sources):
        runs.sort(key=lambda run: _order_of_discovery(*run))
    return form_standings([report for _, report in runs], skipped, plan.config)


def _order_of_discovery(entry_index: int, report: Report) -> tuple[Any, ...]:
    """Return a key that puts an archived run where its logs would, so that it doesn't matter which logs are left."""
    has_no_state = readers.STATE.name not in report.origin.read_from
    return (
        has_no_state,
        entry_index,
        natural_order(Path(report.identity.place)),
        natural_order(Path(report.identity.id)),
    )


def _analyse(
    store: RecordStore, workers: Workers, details: Sequence[Detail], sink: DataSink | None = None
) -> dict[int, list[Report]]:
    """Return the reports of each source, by index and in its detail. Data files go to `sink`, and are not kept."""
    sources = dict(enumerate(store.sources))
    reports: dict[int, list[Report]] = {index: [] for index in sources}

    def analyse(wanted: Mapping[int, Source]) -> None:
        sources.update(wanted)
        with_runs = [index for index in wanted if store.identities(index)]
        tasks = (Task(wanted[index], store.candidates(index), details[index]) for index in with_runs)
        for index, analysis in zip(with_runs, workers.analyse(tasks, len(with_runs)), strict=True):
            reports[index] = [report for report, _ in analysis]
            if sink:
                for _, data_files in analysis:
                    for path, content in data_files.items():
                        sink(path, content)

    analyse(dict(sources))
    # Four choices depend on the other runs. Only the few runs that they change are scored again.
    analyse(_off_their_boards_metric(sources, reports))
    free = [index for index, source in sources.items() if source.identity.board is None and not source.ranked_on]
    analyse(_off_their_siblings_metric(free, sources, reports, shared_metrics))
    analyse(_off_their_siblings_metric(free, sources, reports, shared_test_results))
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
                changed[index] = sources[index]._replace(ranked_on=metric.key)
    return changed


def _off_their_siblings_metric(
    free: Sequence[int],
    sources: Mapping[int, Source],
    reports: Mapping[int, list[Report]],
    choose_keys: Callable[[Sequence[Report]], Mapping[str, str]],
) -> dict[int, Source]:
    """Return the sources to score on the metric of their siblings. The config says nothing about the `free` ones."""
    keys = choose_keys([report for index in free for report in reports[index]])
    changed = {}
    for index in free:
        key = next((keys[report.identity.id] for report in reports[index] if report.identity.id in keys), None)
        if key and not sources[index].metric and all(is_meant_for(report, key, keys) for report in reports[index]):
            changed[index] = sources[index]._replace(ranked_on=key)
    return changed


def _with_a_choice_of_results(sources: Mapping[int, Source], reports: Mapping[int, list[Report]]) -> dict[int, Source]:
    """Return the sources whose results were measured in several ways, with the way that the other runs share."""
    methods = shared_methods([report.results for found in reports.values() for report in found])
    changed = {}
    for index, source in sources.items():
        has_choice = any(report.results.contested_keys for report in reports[index])
        if methods and has_choice and not source.shared_methods:
            changed[index] = source._replace(shared_methods=methods)
    return changed


def _check_inputs(plan: Plan, store: RecordStore, *, strict: bool) -> list[Skipped]:
    """Return the files that could not be read. Raises ReportError if an entry, or the whole plan, gave no run."""
    fruitful: set[str] = set()
    for index, source in enumerate(plan.sources):
        if source.states or store.has_candidates(index) or store.skipped[index]:
            fruitful.update(source.mentions)
    mentions = dict.fromkeys(mention for source in plan.sources for mention in source.mentions)
    if empty := [mention for mention in mentions if mention not in fruitful]:
        raise NoRunsError("\n".join([*(_no_run(mention, store) for mention in empty), *plan.notes]))

    skipped = [*plan.unreachable, *chain.from_iterable(store.skipped)]
    has_runs = any(store.identities(index) for index in range(len(plan.sources)))
    if skipped and not has_runs:
        raise _unreadable(skipped)
    if strict and (wanted := _wanted_but_skipped(plan, store)):
        raise _unreadable(wanted)
    if not has_runs:
        raise ReportError(f"{plan.config.place('exclude')}: leaves no run; make it narrower")
    return skipped


def _no_run(mention: str, store: RecordStore) -> str:
    """Say that an entry gave no run. If its files print scores all the same, say where."""
    from generator.sources.score_files import without_run
    from generator.sources.unread import most_telling

    pairs = zip(store.sources, store.unread_scores, strict=True)
    scores = [score for source, printed in pairs if mention in source.mentions for score in printed]
    if not scores:
        sources = [source for source in store.sources if mention in source.mentions]
        files = {file for one in sources for file in one.without_excluded((*one.score_files, *one.other_score_files))}
        return f"{mention}: {without_run(files) or NO_RUN_HERE}"
    rivals = side_by_side(score for score in scores if score.is_final or score.cell)
    quoted = listed(rivals) if len({score.file for score in rivals}) > 1 else most_telling(scores).text
    return (
        f"{mention}: scores are printed here, such as {quoted}, but no run could be read from "
        "them. A log is read if its lines have a counter and named figures, as in `Epoch 3 val accuracy: 0.91`"
    )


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
    if config.archive:
        own_paths.append(config.locate(config.archive))
    return own_paths + [source.path for source in plan.sources]
