"""The public functions: build a site, summarise runs, or load them to work with."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from generator import pipeline
from generator.api import display
from generator.charts.figure import describe_figure
from generator.charts.figure_options import FigureOptions, XAxis, find_run
from generator.config.loading import DEFAULT_FILE
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.model.summary import FindingSummary, RunSummary, Summary
from generator.pipeline import judge_in_memory
from generator.site.images import Gallery
from generator.site.summary import summarise
from generator.sources.ids import announce_clashes, announce_handovers, sources_with_runs
from generator.sources.memory import runs_in_memory
from generator.tables.export import table_for_programs
from generator.tables.for_programs import HISTORY_COLUMNS, history_rows
from generator.tables.table import Table
from generator.workers import Workers

# Tables as pandas DataFrames. pandas is optional, and is imported only here.


if TYPE_CHECKING:
    from pandas import DataFrame

_HISTORY_TYPES = {"step": "Int64", "epoch": "float64", "time": "float64", "value": "float64"}


def table_frame(table: Table) -> "DataFrame":
    rows = [[cell.value for cell in row] for row in table.rows]
    return _frame(rows, [heading.label for heading in table.headings])


def history_frame(reports: Iterable[Report]) -> "DataFrame":
    return _frame(list(history_rows(reports)), HISTORY_COLUMNS).astype(_HISTORY_TYPES)


def _frame(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> "DataFrame":
    frame: DataFrame = _pandas().DataFrame(rows, columns=list(columns))
    return frame


def _pandas() -> ModuleType:
    try:
        import pandas
    except ImportError:
        raise ReportError("a DataFrame needs pandas; install it with `pip install pandas`") from None
    return pandas


# What `load` gives: the runs as a whole, and each run.


if TYPE_CHECKING:
    from altair import LayerChart
    from pandas import DataFrame


class ChartKeywords(TypedDict, total=False):
    """The options of `export chart`."""

    x: XAxis
    smooth: float
    log: bool
    title: str
    xlabel: str
    ylabel: str


class UnknownRunError(ReportError, KeyError):
    """Code that looks a run up may expect either kind of error."""

    __str__ = ReportError.__str__


class LoadedReport:
    """Runs that were read and ranked. Index it with a run's id or name, or go through its runs, best first."""

    def __init__(self, standings: Standings) -> None:
        self._standings = standings

    @cached_property
    def summary(self) -> Summary:
        """What `summary.json` holds."""
        return summarise(self._standings)

    def leaderboard(self) -> "DataFrame":
        """A row for each run, with the columns of `leaderboard.csv`. Needs pandas."""
        return table_frame(table_for_programs(self._standings))

    def history(self) -> "DataFrame":
        """A row for each logged value: `run`, `step`, `epoch`, `time`, `metric` and `value`. Needs pandas."""
        return history_frame(self._standings.reports)

    def chart(
        self,
        metric: str | None = None,
        runs: "Iterable[str | LoadedRun] | None" = None,
        **keywords: Unpack[ChartKeywords],
    ) -> "LayerChart":
        """An Altair chart of one metric, which holds its data. Long runs are thinned, and seeds become a mean.

        `runs` are ids, names or runs. With neither `metric` nor `runs`, it shows the first board on its own metric.
        """
        from generator.charts.compose import editable_chart  # Altair is slow to load

        if not isinstance(metric, str | None):
            raise ReportError("chart: `metric` is one metric's name; to see several, join their charts with `|`")
        options = FigureOptions(metric, _run_names(runs), **keywords)
        return editable_chart(describe_figure(self._standings, options))

    def __contains__(self, run: object) -> bool:
        """Whether this is one of the runs, or the id or name of one."""
        wanted = _run_name(run)
        return any(wanted in (report.identity.id, report.identity.name) for report in self._standings.reports)

    def __getitem__(self, id_or_name: str) -> "LoadedRun":
        try:
            return LoadedRun(self, find_run(self._standings, str(id_or_name)))
        except ReportError as error:
            raise UnknownRunError(str(error)) from None

    def __iter__(self) -> Iterator["LoadedRun"]:
        for report in self._standings.in_order:
            yield LoadedRun(self, report)

    def __len__(self) -> int:
        return len(self._standings.reports)

    def __repr__(self) -> str:
        return display.standings_as_text(self._standings)

    def _repr_html_(self) -> str:
        return display.standings_as_html(self._standings)


class LoadedRun:
    """One run of a loaded report."""

    def __init__(self, whole: LoadedReport, report: Report) -> None:
        self._whole = whole
        self._report = report

    @property
    def id(self) -> str:
        return self._report.identity.id

    @cached_property
    def summary(self) -> RunSummary:
        """The run's part of `summary.json`."""
        summaries_by_id = {run["id"]: run for run in self._whole.summary["runs"]}
        return summaries_by_id[self.id]

    @property
    def verdict(self) -> str:
        """What happened, and which weights to use."""
        return self._report.verdict.text

    @property
    def findings(self) -> list[FindingSummary]:
        """The findings, worst first, as in `summary.json`."""
        return self.summary["findings"]

    def history(self) -> "DataFrame":
        """A row for each value that this run logged. Needs pandas."""
        return history_frame([self._report])

    def chart(self, metric: str | None = None, **keywords: Unpack[ChartKeywords]) -> "LayerChart":
        """An Altair chart of one metric; by default, the first chart of the run's page."""
        return self._whole.chart(metric, [self.id], **keywords)

    def __repr__(self) -> str:
        return display.run_as_text(self._report)

    def _repr_html_(self) -> str:
        return display.run_as_html(self._report)


def _run_names(runs: Iterable[str | LoadedRun] | None) -> list[str]:
    if runs is None:
        return []
    if isinstance(runs, str | LoadedRun):
        return [_run_name(runs)]
    return [_run_name(run) for run in runs]


def _run_name(run: object) -> str:
    if isinstance(run, LoadedRun):
        return run.id
    return str(run)


# Build a site, summarise runs, or load them to work with.


def build_site(
    config: str | os.PathLike[str] | Mapping[str, Any] = DEFAULT_FILE,
    *,
    output: str | os.PathLike[str] | None = None,
    strict: bool = False,
    executor: Executor | None = None,
) -> Summary:
    """Write the site, and return what its `summary.json` holds.

    `config` is a YAML file's path, or a mapping with the same keys. With `strict`, a run that can't be read is a
    failure. Runs are read in `executor` if one is given, and otherwise in this process. Raises `ReportError`.
    """
    site_config = pipeline.configure(config)
    folder = site_config.locate(site_config.output)
    if output is not None:
        folder = Path(os.path.expanduser(output))
    gallery = Gallery(site_config)
    with pipeline.planned(site_config, folder) as plan:
        standings = pipeline.build(plan, folder, Workers(executor), gallery, strict=strict)
    for warning in (*gallery.warnings, *_address_warnings(plan, standings)):
        warnings.warn(warning, stacklevel=2)
    return summarise(standings)


def _address_warnings(plan: pipeline.Plan, standings: Standings) -> Iterator[str]:
    clash_lines = announce_clashes(sources_with_runs(plan.sources, standings.reports), plan.config)
    if clash_lines:
        yield "\n".join(clash_lines)
    handovers = announce_handovers(standings.reports, plan.sources, plan.config, plan.last_build)
    if handovers:
        yield handovers


def summarize(*sources: str | os.PathLike[str]) -> Summary:
    """What `summary.json` would hold for these SOURCEs. Writes nothing. Raises `ReportError`."""
    config = pipeline.configure({"runs": []}, sources)
    with pipeline.planned(config) as plan:
        standings = pipeline.judge(plan, Workers(), strict=False)
    return summarise(standings)


def load(
    *sources: Any, config: str | os.PathLike[str] | Mapping[str, Any] | None = None, rank_by: str | None = None
) -> LoadedReport:
    """Read and judge runs, and keep their curves. Writes nothing. Raises `ReportError`.

    Each of `sources` is a SOURCE (a path, a pattern or a URL), or each is something in memory: a Trainer, its
    `state`, or a `log_history`. With none, the config lists the runs. `config` is a YAML file's path, or a mapping with
    the same keys. `rank_by` ranks all runs that have no board on that metric.
    """
    sources = _spread_lists(sources)
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    if paths and len(paths) < len(sources):
        raise ReportError("load: give either paths or objects in memory; `trainer.save_state()` makes a path of one")
    if config is None:
        config = {} if sources else DEFAULT_FILE

    if len(paths) == len(sources):
        with pipeline.planned(pipeline.configure(config, paths, rank_by)) as plan:
            return LoadedReport(pipeline.judge(plan, Workers(), strict=False, detail="log"))
    config_without_runs = pipeline.configure(config, [os.curdir], rank_by)
    return LoadedReport(judge_in_memory(runs_in_memory(sources), config_without_runs))


def _spread_lists(sources: tuple[Any, ...]) -> tuple[Any, ...]:
    """A list of sources counts as its items, as does what `Path.glob` gives. A list of rows is one source."""
    spread: list[Any] = []
    for source in sources:
        items = source
        if isinstance(source, Iterator) and not isinstance(source, io.IOBase):
            items = list(source)
        if type(items) not in (list, tuple):  # what `train()` returns is a named tuple
            spread.append(source)
        elif not items:
            raise ReportError("load: the list is empty; no path matched, or the Trainer has logged nothing yet")
        elif isinstance(items[0], Mapping):
            spread.append(items)
        else:
            spread += items
    return tuple(spread)
