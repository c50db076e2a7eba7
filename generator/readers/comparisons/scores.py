"""The final scores of several models: the metric that they are compared on, and how they are quoted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from generator.model import words
from generator.model.main_metrics import (
    as_fraction,
    canonical_name,
    main_task_metrics,
    measure_name,
    surely_mix_scales,
)
from generator.model.metrics import Metric, describe
from generator.model.quoted_tables import OWN_COMPARISON, QuotedRow, QuotedTable
from generator.model.results import split_of
from generator.model.run import Run
from generator.model.settings import Settings
from generator.readers.base import Record, run_from_results
from generator.readers.comparisons.matching import is_same_score

MOST_TABLES = 3  # of one notebook or project
MOST_QUOTED = 7  # rows
MOST_SIZES = 4  # of the data sets that a quotation keeps apart
_EPOCH_IN_NAME = re.compile(r"(?i)[ _,(-]{0,2}(?<![a-z])ep(?:ochs?)?[ _=-]?(\d{1,6})(?![\d.])\)?")
MOST_SWEPT_EPOCHS = 5  # people do compare trainings of 2, 3 and 4 epochs, but hardly of 19 and 20
SHORTEST_CURVE = 8  # in rows, if they skip epochs


class Scored(NamedTuple):
    """One model's final scores, under the Trainer's keys. `settings` tell it from other rows of the same model."""

    name: str
    scores: dict[str, float]
    settings: Settings
    may_be_of: range | None = None  # the notebook's trainings that can have given these scores; None for any
    examples: int | None = None  # how many it was scored on


class Comparison(NamedTuple):
    """The models that have a score on `metric`, which is the first main task metric that their table shows."""

    rows: list[Scored]
    metric: Metric
    scored_otherwise: Sequence[Scored] = ()
    has_means: bool = False  # the metric's heading says so
    is_of_folds: bool = False  # and they are the means of a cross-validation
    unscored: Sequence[str] = ()  # the names in rows that hold no figure

    def quoted(self, place: str, evaluated_on: str = "validation") -> QuotedTable:
        """Return a notice that lists the models, the best first."""
        key = self.metric.key
        rows = sorted(self.on_one_scale().rows, key=lambda row: -self.metric.merit(row.scores[key]))
        names = [f"run {row.name}" if row.name.isdecimal() else row.name for row in rows]
        gap = " at " if any(name[-1:].isdecimal() for name in names) else " "  # `cell 46 0.85` reads as one number
        quoted = tuple(QuotedRow(name, row.scores[key], _data_of(row)) for name, row in zip(names, rows, strict=True))
        figures = [f"{row.name}{gap}{row.figure}" for row in quoted]
        listed = _listed_by_size(figures, [row.examples for row in rows])
        label = self.metric.label
        if self.is_of_folds:
            label = f"mean cross-validation {label.removeprefix('eval ').removeprefix('mean ')}"
        elif key.startswith("eval_"):
            label = f"{evaluated_on} {label.removeprefix('eval ')}"
        notice = f"{OWN_COMPARISON} in {place}, by {label}: {listed}."
        for opening, is_unclear in (("On other metrics or data", False), ("Perhaps on other data", True)):
            if others := [row.name for row in self.scored_otherwise if _may_have(row, key) == is_unclear]:
                notice += f" {opening}: {words.listing(others)}."
        if self.unscored:
            notice += f" No figure was read for {words.listing(self.unscored)}."
        return QuotedTable(place, key, label, quoted, notice)

    def on_one_scale(self, beside: Iterable[float] = ()) -> "Comparison":
        """Turn percentages into fractions, if another row or a score `beside` them is surely a fraction."""
        key = self.metric.key
        if not surely_mix_scales(self.metric, [*(row.scores[key] for row in self.rows), *beside]):
            return self
        rows = [row._replace(scores=row.scores | {key: as_fraction(row.scores[key])}) for row in self.rows]
        return self._replace(rows=rows)

    def on_metric_of(self, run: Run) -> "Comparison":
        """Compare on the main task metric that the run was evaluated on, if all rows have it on the same data."""
        evaluated = main_task_metrics(map(describe, run.history.evaluation), "eval")
        evaluated.sort(key=lambda metric: metric.key != run.selected_on)
        split = next((split for split in ("test_", "eval_") if self.metric.key.startswith(split)), "")
        wanted = [canonical_name(split + measure_name(metric.key)) for metric in evaluated[:1]]
        for key in self.rows[0].scores:
            if canonical_name(key) in wanted and all(key in row.scores for row in self.rows):
                return self._replace(metric=_metric_of(key), is_of_folds=self.is_of_folds and key == self.metric.key)
        return self

    def records(self, kind: str) -> list[Record]:
        """Return a run with no curves for each model."""
        notices: tuple[str, ...] = ()
        if self.unscored:
            names = words.listing(self.unscored)
            notices = (f"{OWN_COMPARISON} have no plain figure for {names}, so the order leaves that out.",)
        return [
            Record(replace(run_from_results(row.scores, kind), settings=row.settings, notices=notices), label=row.name)
            for row in (*self.rows, *self.scored_otherwise)
        ]


def _data_of(row: Scored) -> str:
    return " ".join(str(sign) for sign in (row.settings.get("dataset"), row.examples) if sign)


def _may_have(row: Scored, key: str) -> bool:
    """Tell whether one of the row's scores is of this measure, and only one of the two names its data."""
    return any(measure_name(own) == measure_name(key) and not (split_of(own) and split_of(key)) for own in row.scores)


def _listed_by_size(figures: Sequence[str], sizes: Sequence[int | None]) -> str:
    """List the figures, with those from data of different sizes apart. The commonest size comes first."""
    known = [size for size, _ in Counter(filter(None, sizes)).most_common()]
    if not 1 < len(known) <= MOST_SIZES:
        return words.listing(figures, MOST_QUOTED)
    parts = []
    for size in (*known, None):
        if own := [figure for figure, own_size in zip(figures, sizes, strict=True) if own_size == size]:
            data = words.count(size, "example") if size else "data of no stated size"
            parts.append(f"on {data}, {words.listing(own, MOST_QUOTED)}")
    return "; ".join(parts)


def compared(rows: Sequence[Scored]) -> Comparison | None:
    """Compare the models on the first main task metric that most of them have. Test data comes first."""
    measured = {key for row in rows for key, value in row.scores.items() if value}  # a column of zeros was never filled
    rows = [row._replace(scores={key: row.scores[key] for key in row.scores if key in measured}) for row in rows]
    keys = [key for row in rows for key in row.scores]
    metrics = list(map(_metric_of, dict.fromkeys(keys)))
    main = {metric for split in ("test", "eval") for metric in main_task_metrics(metrics, split)}
    usable = [metric for metric in metrics if metric in main or metric.key.endswith(("_loss", "perplexity"))]
    if not usable:
        return None
    metric = max(usable, key=lambda one: (one in main, keys.count(one.key), one.key.startswith("test_")))
    rows = _without_curves(rows, metric)
    others = [row for row in rows if row.scores and metric.key not in row.scores]
    return Comparison([row for row in rows if metric.key in row.scores], metric, others)


def _without_curves(rows: Sequence[Scored], metric: Metric) -> list[Scored]:
    """Keep only the best of the rows that are one model's epochs, such as `CNN epoch 1` to `CNN epoch 20`."""
    by_model: dict[str, dict[int, Scored]] = defaultdict(dict)
    for row in rows:
        if epoch := _EPOCH_IN_NAME.search(row.name):
            by_model[_EPOCH_IN_NAME.sub("", row.name).strip(" ,_")][int(epoch[1])] = row
    kept = list(rows)
    for model, by_epoch in by_model.items():
        if _is_curve(by_epoch.keys()):
            merits = {
                at: metric.merit(row.scores[metric.key]) for at, row in by_epoch.items() if metric.key in row.scores
            }
            best = max(merits, key=merits.__getitem__, default=max(by_epoch))
            name = f"{model} (epoch {best})" if model else f"epoch {best}"
            place = min(map(kept.index, by_epoch.values()))
            kept = [row for row in kept if row not in by_epoch.values()]
            kept.insert(place, by_epoch[best]._replace(name=name))
    return kept


def _is_curve(epochs: Collection[int]) -> bool:
    """Tell the epochs of one training from the lengths of several."""
    first, last = min(epochs), max(epochs)
    are_consecutive = last - first + 1 == len(epochs) > 1
    return len(epochs) >= SHORTEST_CURVE or (
        are_consecutive and (last > MOST_SWEPT_EPOCHS or (first <= 1 and len(epochs) > 2))
    )


def _metric_of(key: str) -> Metric:
    return describe(key, "test" if key.startswith("test_") else "eval")


def distinct(comparisons: Sequence[Comparison], most: int = MOST_TABLES) -> list[int]:
    """Return the indices of the few largest comparisons, without any that is a part or a summary of another."""

    def repeats(part: Comparison, whole: Comparison) -> bool:
        figures = [value for row in whole.rows for value in row.scores.values()]
        if all(any(is_same_score(row.scores[part.metric.key], value) for value in figures) for row in part.rows):
            return True
        models = {row.name.partition(" (")[0] for row in whole.rows}
        return len(part.rows) < len(whole.rows) and all(row.name.partition(" (")[0] in models for row in part.rows)

    kept: list[int] = []
    for index in sorted(range(len(comparisons)), key=lambda index: -len(comparisons[index].rows)):
        if len(kept) < most and not any(repeats(comparisons[index], comparisons[other]) for other in kept):
            kept.append(index)
    return kept
