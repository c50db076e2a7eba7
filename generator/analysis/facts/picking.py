"""Which of the weights that exist to take."""

import math

import numpy as np

from generator.analysis.facts.checkpoints import Checkpoints
from generator.analysis.stats import robust
from generator.model.metrics import Metric
from generator.model.scoring import Checkpoint, Score
from generator.model.series import Floats, Series


def merits(metric: Metric, series: Series) -> Floats:
    """The series' values, signed so that more is better."""
    if metric.direction == "min":
        return -series.values
    return series.values


def nearest(checkpoints: Checkpoints, wanted_step: int, last_sound_step: int) -> Checkpoint | None:
    """The sound weights that are nearest to the wanted step; the earlier of two."""
    steps = [step for step in checkpoints.saved_around(wanted_step) if step <= last_sound_step]
    if not steps:
        return None
    nearest_step = min(steps, key=lambda step: abs(step - wanted_step))
    return checkpoints.at(nearest_step)


def by_evaluation(checkpoints: Checkpoints, metric: Metric, series: Series, losses: Series) -> Checkpoint | None:
    """The weights with the best evaluation: the earliest of equals or, of perfect ones, that with the lowest loss."""
    best_first = np.argsort(-merits(metric, series), kind="stable")
    for row in best_first:
        step = series.step(row)
        if checkpoints.fate(step) != "saved":
            continue
        value = series.value(row)
        if _is_perfect(metric, value):
            step = _saved_with_lowest_loss(checkpoints, series[series.values == value], losses) or step
        return checkpoints.at(step, value)
    return None


PERFECT_SCORES = (1.0, 100.0)  # as a share, and in percent


def _is_perfect(metric: Metric, value: float) -> bool:
    """Whether the metric can get no better, and so can't tell weights apart any more."""
    if metric.direction == "min":
        return value == 0
    return value in PERFECT_SCORES


def _saved_with_lowest_loss(checkpoints: Checkpoints, rivals: Series, losses: Series) -> int | None:
    """Of the rivals' steps whose weights exist, that with the lowest loss; None if they have no loss."""
    if checkpoints.run.is_reinforcement:
        return None  # its loss says nothing about quality
    losses = losses.finite
    rival_losses = losses[np.isin(losses.steps, rivals.steps)]
    for row in np.argsort(rival_losses.values, kind="stable"):
        if checkpoints.fate(rival_losses.step(row)) == "saved":
            return rival_losses.step(row)
    return None


AVERAGED_SHARE = 0.1


def averaged_rows(series: Series) -> int:
    """How many rows a training series is averaged over, because it is noisy: a tenth of them."""
    return max(1, round(AVERAGED_SHARE * len(series)))


def by_training(checkpoints: Checkpoints, metric: Metric, series: Series, last_sound_step: int) -> Checkpoint | None:
    """The latest sound weights, unless a training series, such as a reward, was clearly better at earlier ones.

    Weights are judged by the series' mean over the rows that lead up to them.
    """
    latest = nearest(checkpoints, last_sound_step, last_sound_step)
    if latest is None:
        return None
    latest_rows = rows_up_to(series, latest.step)
    if not latest_rows:
        return latest

    best_step = _best_saved_stretch(checkpoints, metric, series, latest.step)
    if best_step is not None:
        best_rows = rows_up_to(series, best_step)
        if _is_clearly_better(merits(metric, best_rows), merits(metric, latest_rows)):
            return checkpoints.at(best_step, robust.mean(best_rows.values))
    if latest_rows.step(-1) != latest.step:
        return latest
    return checkpoints.at(latest.step, robust.mean(latest_rows.values))


def rows_up_to(series: Series, step: int) -> Series:
    """The rows that a training series is averaged over at this step."""
    return series.until(step)[-averaged_rows(series) :]


MOST_RIVALS = 50


def _best_saved_stretch(checkpoints: Checkpoints, metric: Metric, series: Series, latest_step: int) -> int | None:
    """The step of the earlier weights that the best full stretch of rows leads up to."""
    saved_steps = set(checkpoints.run.checkpoint_folders)
    if not saved_steps:
        for probe in np.linspace(0, latest_step, MOST_RIVALS).astype(int).tolist():
            saved_steps.update(checkpoints.schedule.saves_around(probe))

    mean_merits = {}
    for step in sorted(saved_steps):
        if step >= latest_step or checkpoints.fate(step) != "saved":
            continue
        rows = rows_up_to(series, step)
        if len(rows) == averaged_rows(series):
            mean_merits[step] = robust.mean(merits(metric, rows))
    return max(mean_merits, key=lambda step: mean_merits[step], default=None)


LEAST_COMPARED_ROWS = 3
CLEAR_STANDARD_ERRORS = 4.0  # the best of many stretches beats the last by two or three through luck alone
CLEAR_SHARE = 0.05  # of the value


def _is_clearly_better(rival_merits: Floats, latest_merits: Floats) -> bool:
    """Whether the rival rows lead by more than their scatter explains, and by enough to matter."""
    if len(latest_merits) < LEAST_COMPARED_ROWS:
        return False
    lead = robust.mean(rival_merits) - robust.mean(latest_merits)
    rival_variance = rival_merits.var(ddof=1) / len(rival_merits)
    latest_variance = latest_merits.var(ddof=1) / len(latest_merits)
    if lead <= CLEAR_STANDARD_ERRORS * math.sqrt(rival_variance + latest_variance):
        return False
    return lead > CLEAR_SHARE * abs(robust.mean(rival_merits))


# Shares of the best value. An error or a loss lies near zero, where the same harm is a larger share.
FAR_HIGHER = 0.25
FAR_LOWER = 0.10


def is_far_worse(checkpoint: Checkpoint, metric: Metric, series: Series, best: Score) -> bool:
    """Tell whether these weights are no stand-in for the best. Unevaluated ones go by the evaluations around them."""
    value = checkpoint.value
    if value is None and checkpoint.step < best.step:
        return False  # they are less trained, but nothing has harmed them
    if value is None:
        value = float(np.interp(checkpoint.step, series.steps, series.values))
    share_lost = robust.change(value, best.value)
    if metric.direction == "min":
        return share_lost > FAR_HIGHER
    return share_lost > FAR_LOWER
