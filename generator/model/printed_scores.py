"""Scores that files print and that no run took, and the sentence that sets them side by side."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from generator.model import words
from generator.model.main_metrics import PERCENT, as_figure, is_same_figure, measure_name
from generator.model.metrics import describe

MOST_QUOTED = 8
MOST_DECIMALS = 4
BEST = "best "  # begins the label of a score that was printed as the best so far
_MINOR_KIND = re.compile("best |micro|samples|subset")


class PrintedScore(NamedTuple):
    """A figure that a log or a notebook prints beside a metric's name. All of it may be published."""

    label: str
    key: str  # the metric's, with no split
    figure: str
    file: str
    cell: int | None  # of a notebook
    is_final: bool  # it was measured on test data, or is called the best
    model: str = ""  # the name that is printed beside or above the figure
    is_taken: bool = False  # a run has the figure, which is quoted only beside those of its rivals
    is_unrelated: bool = False  # nothing links its file to the run that mentions it, or it precedes the training
    is_closing: bool = False  # no epoch printed its like, none follows it, and it seems to be of all the data
    aside: str = ""  # the other words in its label, which may name a model

    @property
    def place(self) -> str:
        return self.file if self.cell is None else f"cell {self.cell} of {self.file}"

    @property
    def may_be_own(self) -> bool:
        """Tell whether it may be the score of the run that mentions it."""
        return not (self.is_unrelated or self.is_taken)

    @property
    def is_minor(self) -> bool:
        return _MINOR_KIND.search(self.label) is not None

    @property
    def named_figure(self) -> str:
        has_many_digits = len(self.figure.partition(".")[2]) > MOST_DECIMALS
        figure = f"{float(self.figure):.{MOST_DECIMALS}f}" if has_many_digits else self.figure
        return f"{figure} for {self.model}" if self.model else figure

    @property
    def text(self) -> str:
        return f"{self.label} {self.named_figure} in {self.place}"

    @property
    def share(self) -> float:
        """Return the figure, as a fraction if it can be a percentage of which more is better."""
        value = float(self.figure)
        return value / PERCENT if value > 1 and describe(self.key).direction == "max" else value


def side_by_side(
    scores: Iterable[PrintedScore], results: Iterable[tuple[str, float]], bests: Iterable[tuple[str, float]] = ()
) -> list[PrintedScore]:
    """Return the scores on the metric that most models have, the best first. Files without that metric follow.

    `results` are the keys and values that any of the runs has. A score that repeats one counts as taken.
    So does one that is called the best, if it repeats one of `bests`, the runs' best logged scores.
    """
    left = list(dict.fromkeys(scores))
    if not left:
        return []
    taken, logged = _by_measure(results), _by_measure(bests)
    for index, score in enumerate(left):
        figures = taken[score.key] | logged[score.key] if score.label.startswith(BEST) else taken[score.key]
        if any(is_same_figure(score.figure, figure) for figure in figures):
            left[index] = score._replace(is_taken=True)
    left = [score for score in left if score.model or not score.is_taken]
    chosen: list[PrintedScore] = []
    while untaken := [score for score in left if not score.is_taken]:
        by_key = defaultdict(list)
        for score in untaken:
            by_key[score.key].append(score)
        rivals = max(by_key.values(), key=_breadth)
        if any(score.model for score in rivals):
            rivals += [score for score in left if score.is_taken and score.key == rivals[0].key]
        chosen += sorted(_without_repeats(rivals), key=lambda score: -describe(score.key).merit(score.share))
        files = {score.file for score in rivals}
        left = [score for score in left if score.file not in files]
    return chosen


def _by_measure(scores: Iterable[tuple[str, float]]) -> dict[str, set[str]]:
    figures = defaultdict(set)
    for key, value in scores:
        figures[measure_name(key)].add(as_figure(value))
    return figures


def _breadth(scores: Sequence[PrintedScore]) -> tuple[int, bool]:
    return len({(score.place, score.model) for score in scores}), not scores[0].is_minor


def _without_repeats(scores: Sequence[PrintedScore]) -> list[PrintedScore]:
    """Keep one of the scores that repeat a model's figure, and one with a name if there is any."""
    by_file: dict[str, list[PrintedScore]] = defaultdict(list)
    by_figure: dict[str, list[str]] = defaultdict(list)  # the names that any file prints with it
    for score in sorted(scores, key=lambda score: not score.model):
        kept, names = by_file[score.file], by_figure[score.figure]
        if score.model and any(name in score.model or score.model in name for name in names):
            continue
        if not any(score.model in other.model and is_same_figure(score.figure, other.figure) for other in kept):
            kept.append(score)
            names += filter(None, [score.model])
    return [score for kept in by_file.values() for score in kept]


def listed(scores: Sequence[PrintedScore]) -> str:
    """Write `F1 0.91 for A and 0.85 for B in a.log`, with no label or place repeated from one score to the next."""
    has_one_place = len({score.place for score in scores}) == 1
    items = []
    for index, score in enumerate(scores):
        label = "" if index and scores[index - 1].label == score.label else f"{score.label} "
        items.append(label + score.named_figure + ("" if has_one_place else f" in {score.place}"))
    return words.listing(items, MOST_QUOTED) + (f" in {scores[0].place}" if has_one_place else "")
