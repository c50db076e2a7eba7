"""How good a run is, and which of its weights to use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from generator.model import words
from generator.model.metrics import Direction, Metric
from generator.model.results import Result
from generator.model.series import Floats, Series, Steps

# How a fact about a run is known.
#
# An observed fact stands in the run's files, and is stated. An inferred one follows only from what is usual, and is
# worded as such: "if you kept it", "at least 8e-6". It never passes the gate, goes into a model card or grounds advice.
# An unknown fact is None, and is left out.


Evidence = Literal["observed", "inferred"]


def observed_if(is_shown: bool) -> Evidence:
    """Return the evidence for a fact that is known, given whether the run's files show it."""
    if is_shown:
        return "observed"
    return "inferred"


class Score(NamedTuple):
    value: float
    step: int


def score_in_row(series: Series, row: int | np.integer) -> Score:
    return Score(series.value(row), series.step(row))


def best_score(series: Series, direction: Direction) -> Score:
    """Return the first of the lowest values, or of the highest. The series must be finite, and not empty."""
    if direction == "min":
        return score_in_row(series, series.values.argmin())
    return score_in_row(series, series.values.argmax())


class Checkpoint(NamedTuple):
    """One step's weights. `name` is what to look for, such as `checkpoint-3600`, and `value` was measured on them.

    `evidence` tells how the weights are known to exist. `folder` holds them, and is relative to the run's folder. It is
    None unless that folder was seen.
    """

    step: int
    value: float | None
    name: str
    evidence: Evidence
    folder: str | None

    @property
    def proviso(self) -> str:
        """Return the clause, with its comma, that goes with advice to take weights which nobody saw."""
        if self.evidence == "observed":
            return ""
        is_plural = self.name.startswith("the ")  # `the final weights`, and not `checkpoint-400`
        return ", if you kept them" if is_plural else ", if you kept it"


class Scoring(NamedTuple):
    """A run is scored on its `headline` metric: an evaluation or, if `on_training`, a series such as a reward.

    `last` is that metric's last value, and `at_score` holds the other metrics at the step that gave the score.
    `checkpoint` is the weights that the verdict advises, if a measurement picks them from those that exist.
    `best_saved` is the same, but is also set where the best weights left are too poor to be advised.
    `result` is set if the score was measured after training. Then no curve shows it, and its step may be unknown.
    Of equal scores, `score` is that of the best weights. `earlier_tie` then has the first, with its other metrics.
    """

    headline: Metric | None
    on_training: bool
    score: Score | None
    last: Score | None
    checkpoint: Checkpoint | None
    best_saved: Checkpoint | None
    eval_samples: int | None
    at_score: Mapping[str, float]
    result: Result | None = None
    earlier_tie: tuple[Score, Mapping[str, float]] | None = None
    was_selected_on: bool = False  # the Trainer chose its best checkpoint by the headline metric

    def text_of(self, value: float, digits: int = words.USUAL_DIGITS) -> str:
        """Format the score, which may be on its board's scale."""
        return words.result(value, digits) if self.result else words.number(value, digits)

    @property
    def at_earliest(self) -> "Scoring":
        """Return the scoring at the first step that reached the score, as `summary.json` promises it."""
        if self.earlier_tie is None:
            return self
        return self._replace(score=self.earlier_tie[0], at_score=self.earlier_tie[1], earlier_tie=None)

    @property
    def best_evaluation(self) -> Score | None:
        """Return the score, unless it comes from training, where no single row is the best."""
        if self.on_training:
            return None
        return self.score

    @property
    def known_step(self) -> int | None:
        """Return the step of the weights that gave the score, unless that is unknown."""
        if self.result:
            return self.result.weights.step
        if self.score:
            return self.score.step
        return None


@dataclass(frozen=True, eq=False)
class Evaluations:
    """A row for each step and a column for each metric. `values` only counts where `measured` is true.

    A long log is sampled: `total` counts all of its evaluations. `saved` has the steps whose weights exist.
    """

    metrics: tuple[Metric, ...]
    steps: Steps
    epochs: Floats | None
    values: Floats
    measured: NDArray[np.bool_]
    best_steps: tuple[int | None, ...]
    saved: Mapping[int, Evidence]
    total: int

    def measured_at(self, step: int) -> dict[Metric, float]:
        """Return the metrics that were measured in this step's row, with their values. Empty if the step has no row."""
        if step not in self.steps:
            return {}
        row = int(self.steps.searchsorted(step))
        cells = zip(self.metrics, self.values[row].tolist(), self.measured[row], strict=True)
        return {metric: value for metric, value, was_measured in cells if was_measured}


class Weights(NamedTuple):
    """Where a run's weights are. `checkpoint_folders` names, by step, each checkpoint folder that was seen.

    `final_step` is the step whose weights the Trainer held when it ended, and so that of the run's own folder, where
    `save_model` writes them. It is the best checkpoint's step under `load_best_model_at_end`, and else the last. It is
    None if the run is not known to have ended, or if its records don't tell which of the two it is.
    """

    checkpoint_folders: Mapping[int, str]
    final_step: int | None
