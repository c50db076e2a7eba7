"""A board's optional columns of measurements. For a seed group, each gives the mean of its runs."""

import math
import statistics
from collections.abc import Callable

from generator.analysis.stats.significance import standard_deviation
from generator.model import words
from generator.model.board import Board, Place
from generator.model.report import Report
from generator.tables.entries import Entry
from generator.tables.table import EMPTY, Cell, Column, Heading


def averaged(
    heading: Heading,
    read: Callable[[Report], float | None],
    show: Callable[[float], str] = words.number,
    show_with_spread: Callable[[float, float], str] = words.mean_and_spread,
) -> Column[Entry]:
    """A column of the mean of what `read` gives for an entry's runs. A page has no room for the spread."""

    def cell(entry: Entry) -> Cell:
        values = [value for value in map(read, entry.reports) if value is not None]
        if not values:
            return EMPTY
        note = ""
        if len(values) < len(entry.reports):
            note = f"n = {len(values)}"
        mean = statistics.fmean(values)
        if len(values) == 1 or not math.isfinite(mean):
            return Cell(show(mean), value=mean, order=mean, note=note)
        spread = standard_deviation(values)
        copied_text = show_with_spread(mean, spread)
        return Cell(show(mean), value=mean, order=mean, copied_text=copied_text, spread=spread, note=note)

    return Column(heading, cell)


def last_value(board: Board) -> Column[Entry]:
    """Where the board's metric ended."""

    def read(report: Report) -> float | None:
        if report.scoring.last is None:
            return None
        return report.scoring.last.value

    return averaged(Heading("last", "Last", best=board.metric.direction, is_optional=True), read)


def saved_value(report: Report) -> float | None:
    """What was measured on the checkpoint to use."""
    if report.scoring.checkpoint is None:
        return None
    return report.scoring.checkpoint.value


def best_saved(board: Board) -> Column[Entry]:
    return averaged(Heading("saved", "Best saved", best=board.metric.direction, is_optional=True), saved_value)


def against_baseline(board: Board, baseline: Place) -> Column[Entry]:
    """The score minus the baseline's."""

    def read(report: Report) -> float | None:
        if report.scoring.score is None:
            return None
        return report.scoring.score.value - baseline.score

    label = f"vs {baseline.report.identity.name}"
    heading = Heading("baseline", label, best=board.metric.direction, is_optional=True)
    return averaged(heading, read, words.signed, _signed_with_spread)


def _signed_with_spread(difference: float, spread: float) -> str:
    return f"{words.signed(difference)} ± {words.rough(spread)}"


def whole_time(report: Report) -> float | None:
    """The run's seconds, or None for a resumed run, which records only a part of them."""
    if report.cost.timing.resumed:
        return None
    return report.cost.timing.runtime


def time_taken(*, is_shown: bool) -> Column[Entry]:
    heading = Heading("time", "Time", best="min", is_optional=True, is_shown=is_shown)
    return averaged(heading, whole_time, words.duration, _duration_with_spread)


def _duration_with_spread(seconds: float, spread: float) -> str:
    return f"{words.duration(seconds)} ± {words.duration(spread)}"


def _last_training_loss(report: Report) -> float | None:
    if report.training.last_loss is None:
        return None
    return report.training.last_loss.value


TRAINING_LOSS = averaged(Heading("loss", "Last training loss"), _last_training_loss)
