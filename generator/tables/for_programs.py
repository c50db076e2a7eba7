"""The tables that programs read: leaderboard.csv, and every logged value."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from generator.charts.series import elapsed_seconds
from generator.model.board import SeedGroup, Standings
from generator.model.report import Report
from generator.model.series import Series, Steps
from generator.model.settings import Value
from generator.tables import run_columns as runs
from generator.tables.metric_columns import measured, measured_metrics
from generator.tables.run_columns import baseline_id, difference, setting_column, setting_keys, verdict
from generator.tables.score_columns import OWN_LAST, OWN_SCORE, saved_value, time_taken
from generator.tables.table import EMPTY, Cell, Column, Entry, Heading, reports_of

# The columns that hold one bare fact about a run, for programs.


def _entry_fact(key: str, read: Callable[[Entry], Value | None]) -> Column[Entry]:
    def cell(entry: Entry) -> Cell:
        value = read(entry)
        if value is None:
            return EMPTY
        return Cell(str(value), value=value, order=value)

    return Column(Heading(key, key), cell)


def _fact(key: str, read: Callable[[Report], Value | None]) -> Column[Entry]:
    """A fact about a run. A seed group has it only if all of its runs agree."""

    def read_shared(entry: Entry) -> Value | None:
        values = {read(report) for report in entry.reports}
        if len(values) > 1:
            return None
        return values.pop()

    return _entry_fact(key, read_shared)


def _step_fact(key: str, read_step: Callable[[Report], int | None]) -> Column[Entry]:
    """A step of a run. It is empty for a run that goes by epoch."""
    return _fact(key, lambda report: report.progress.timeline.real_step(read_step(report)))


def _group_fact(key: str, read: Callable[[SeedGroup], Value | None]) -> Column[Entry]:
    """A fact about the run's seed group, where it has repeats."""

    def read_of_group(entry: Entry) -> Value | None:
        if entry.group is None or not entry.group.has_repeats:
            return None
        return read(entry.group)

    return _entry_fact(key, read_of_group)


def _interval_end(key: str, end: int) -> Column[Entry]:
    def read(entry: Entry) -> float | None:
        if entry.ranked_run is None or entry.ranked_run.interval is None:
            return None
        return entry.ranked_run.interval[end]

    return _entry_fact(key, read)


def measurement(key: str) -> Column[Entry]:
    """A metric at the scoring step, or a result."""
    return _fact(key, lambda report: measured(report, key))


def _board_id(entry: Entry) -> str | None:
    if entry.board is None:
        return None
    return entry.board.id


def _checkpoint_step(report: Report) -> int | None:
    if report.scoring.checkpoint is None:
        return None
    return report.scoring.checkpoint.step


def _metric_key(report: Report) -> str | None:
    if report.scoring.headline is None:
        return None
    return report.scoring.headline.key


def _direction(report: Report) -> str | None:
    if report.scoring.headline is None:
        return None
    return report.scoring.headline.direction


def _steps_per_second(report: Report) -> float | None:
    if not report.progress.timeline.has_steps:
        return None
    return report.cost.timing.steps_per_second


def _voided_by(report: Report) -> str | None:
    if report.diagnosis.voided_by is None:
        return None
    return report.diagnosis.voided_by.rule


BOARD_ID = _entry_fact("board", _board_id)
RUN_ID = _fact("id", lambda report: report.identity.id)
STEP = _step_fact("step", lambda report: report.progress.step)
MAX_STEPS = _step_fact("max_steps", lambda report: report.progress.max_steps)
METRIC_KEY = _fact("metric", _metric_key)
DIRECTION = _fact("direction", _direction)
SCORE_STEP = _step_fact("score_step", lambda report: report.scoring.known_step)
CHECKPOINT_STEP = _step_fact("checkpoint_step", _checkpoint_step)
CHECKPOINT_VALUE = _fact("checkpoint_value", saved_value)
EVAL_SAMPLES = _fact("eval_samples", lambda report: report.scoring.eval_samples)
STEPS_PER_SECOND = _fact("steps_per_second", _steps_per_second)
TAGS = _fact("tags", lambda report: ", ".join(report.identity.tags))
SCORE_LOW = _interval_end("score_low", end=0)
SCORE_HIGH = _interval_end("score_high", end=1)
VOIDED_BY = _fact("voided_by", _voided_by)
SEED_GROUP = _group_fact("seed_group", lambda group: group.name)
SEED_COUNT = _group_fact("seed_count", lambda group: len(group.ranked))
SEED_MEAN = _group_fact("seed_mean", lambda group: group.mean)
SEED_SD = _group_fact("seed_sd", lambda group: group.spread)


# The columns of leaderboard.csv. Programs find them by their labels.


NAMING = (
    BOARD_ID,
    runs.RUN_RANK.labelled("rank"),
    RUN_ID,
    runs.FULL_NAME.labelled("name"),
)


def fixed_columns(standings: Standings) -> list[Column[Entry]]:
    """The columns that don't depend on what the runs log."""
    return [
        *NAMING,
        runs.STATUS.labelled("status"),
        STEP,
        MAX_STEPS,
        METRIC_KEY,
        DIRECTION,
        OWN_SCORE.labelled("score"),
        SCORE_LOW,
        SCORE_HIGH,
        SCORE_STEP,
        OWN_LAST.labelled("last"),
        EVAL_SAMPLES,
        CHECKPOINT_STEP,
        CHECKPOINT_VALUE,
        SEED_GROUP,
        SEED_COUNT,
        SEED_MEAN,
        SEED_SD,
        baseline_id(standings).labelled("baseline_id"),
        difference(standings).labelled("baseline_difference"),
        verdict(standings).labelled("baseline_verdict"),
        time_taken(is_shown=True).labelled("seconds"),
        STEPS_PER_SECOND,
        runs.WORST_FINDING.labelled("worst_finding"),
        VOIDED_BY,
        TAGS,
    ]


def leaderboard_columns(standings: Standings, entries: Sequence[Entry]) -> list[Column[Entry]]:
    """Lists the fixed columns, every metric, and every setting. A metric can't take a fixed column's label."""
    reports = reports_of(entries)
    fixed = fixed_columns(standings)
    taken_labels = {column.heading.label for column in fixed}
    metrics = [measurement(metric.key) for metric in measured_metrics(reports) if metric.key not in taken_labels]
    return [*fixed, *metrics, *(_setting(key) for key in setting_keys(reports))]


def _setting(key: str) -> Column[Entry]:
    column = setting_column(key)
    return column.labelled(column.heading.key)


# Every logged value as a row of one long table, at full precision.


HISTORY_COLUMNS = ("run", "step", "epoch", "time", "metric", "value")

HistoryRow = tuple[str, int | None, float | None, float | None, str, float]


def history_rows(reports: Iterable[Report]) -> Iterator[HistoryRow]:
    """Run by run, and metric by metric. `time` is in seconds since the run's first row. What is unknown is None."""
    for report in reports:
        history = report.log.run.history
        for key, series in (*history.training.items(), *history.evaluation.items()):
            yield from _series_rows(report, key, series)


def _series_rows(report: Report, key: str, series: Series) -> Iterator[HistoryRow]:
    run = report.log.run
    steps = series.steps.tolist()
    epochs = _logged_at(run.history.epochs, series.steps)
    if not run.timeline.has_steps:
        epochs = [run.timeline.position(step) for step in steps]
    times = _logged_at(elapsed_seconds(run.history), series.steps)
    for step, epoch, time, value in zip(steps, epochs, times, series.values.tolist(), strict=True):
        yield report.identity.id, run.timeline.real_step(step), epoch, time, key, value


def _logged_at(series: Series, steps: Steps) -> list[float | None]:
    """The series' value at each of these steps, where it has one."""
    values: list[float | None] = [None] * len(steps)
    _, step_places, series_places = np.intersect1d(steps, series.steps, assume_unique=True, return_indices=True)
    for place, value in zip(step_places.tolist(), series.values[series_places].tolist(), strict=True):
        values[place] = value
    return values
