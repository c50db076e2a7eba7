"""The columns of leaderboard.csv. Programs find them by their labels."""

from collections.abc import Sequence

from generator.model.board import Standings
from generator.tables import baseline_columns as baselines
from generator.tables import record_columns as records
from generator.tables import run_columns as runs
from generator.tables.entries import Entry, reports_of
from generator.tables.measure_columns import time_taken
from generator.tables.metric_columns import measured_metrics
from generator.tables.score_columns import OWN_LAST, OWN_SCORE
from generator.tables.setting_columns import setting_column, setting_keys
from generator.tables.table import Column

NAMING = (
    records.BOARD_ID,
    runs.RUN_RANK.labelled("rank"),
    records.RUN_ID,
    runs.FULL_NAME.labelled("name"),
)


def fixed_columns(standings: Standings) -> list[Column[Entry]]:
    """The columns that don't depend on what the runs log."""
    return [
        *NAMING,
        runs.STATUS.labelled("status"),
        records.STEP,
        records.MAX_STEPS,
        records.METRIC_KEY,
        records.DIRECTION,
        OWN_SCORE.labelled("score"),
        records.SCORE_LOW,
        records.SCORE_HIGH,
        records.SCORE_STEP,
        OWN_LAST.labelled("last"),
        records.EVAL_SAMPLES,
        records.CHECKPOINT_STEP,
        records.CHECKPOINT_VALUE,
        records.SEED_GROUP,
        records.SEED_COUNT,
        records.SEED_MEAN,
        records.SEED_SD,
        baselines.baseline_id(standings).labelled("baseline_id"),
        baselines.difference(standings).labelled("baseline_difference"),
        baselines.verdict(standings).labelled("baseline_verdict"),
        time_taken(is_shown=True).labelled("seconds"),
        records.STEPS_PER_SECOND,
        runs.WORST_FINDING.labelled("worst_finding"),
        records.VOIDED_BY,
        records.TAGS,
    ]


def columns(standings: Standings, entries: Sequence[Entry]) -> list[Column[Entry]]:
    """Lists the fixed columns, every metric, and every setting. A metric can't take a fixed column's label."""
    reports = reports_of(entries)
    fixed = fixed_columns(standings)
    taken_labels = {column.heading.label for column in fixed}
    metrics = [
        records.measurement(metric.key) for metric in measured_metrics(reports) if metric.key not in taken_labels
    ]
    return [*fixed, *metrics, *(_setting(key) for key in setting_keys(reports))]


def _setting(key: str) -> Column[Entry]:
    column = setting_column(key)
    return column.labelled(column.heading.key)
