"""Scores that files print and that no run took, and the sentence that sets them side by side."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from generator.model import words
from generator.model.main_metrics import PERCENT, as_figure, as_fraction, is_same_figure, measure_name
from generator.model.metrics import describe

MOST_QUOTED = 8
MOST_DECIMALS = 4
HOPELESS = 0.25  # of the leading score
BEST = "best "  # begins the label of a score that was printed as the best so far
_MINOR_KIND = re.compile("best |micro|samples|subset")

Figures = Iterable[tuple[str, float]]  # each with its metric's key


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
    def is_of_test(self) -> bool:
        return "test " in self.label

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


def without_shown(scores: Iterable[PrintedScore], shown: Figures) -> list[PrintedScore]:
    """Drop the scores that repeat one of these figures, at any scale or precision, and their models' other metrics.

    A test score is never taken for a validation score, nor dropped along with one.
    """
    scores, shown = list(scores), list(shown)
    on_any, on_test = _by_measure(shown), _by_measure(one for one in shown if not one[0].startswith("eval_"))
    repeats = [score for score in scores if _is_among(score, on_test if score.is_of_test else on_any)]

    def adds_nothing(score: PrintedScore, repeat: PrintedScore) -> bool:
        if (score.place, score.model) != (repeat.place, repeat.model):
            return False
        return repeat.is_of_test if score.is_of_test != repeat.is_of_test else score.key != repeat.key

    return [score for score in scores if not any(score is one or adds_nothing(score, one) for one in repeats)]


def side_by_side(scores: Iterable[PrintedScore], results: Figures = (), leads: Figures = ()) -> list[PrintedScore]:
    """Return each file's scores on one metric, the best first: a board's metric, or else the one that most models have.

    A score that repeats one of the runs' `results` counts as taken. `leads` are the boards' best scores.
    """
    taken = _by_measure(results)
    leading = {measure_name(key): value for key, value in leads}
    marked = (score._replace(is_taken=True) if _is_among(score, taken) else score for score in dict.fromkeys(scores))
    left = _without_hopeless([score for score in marked if score.model or not score.is_taken], leading)
    chosen: list[PrintedScore] = []
    while untaken := [score for score in left if not score.is_taken]:
        by_key = defaultdict(list)
        for score in untaken:
            by_key[score.key].append(score)
        rivals = max(by_key.values(), key=lambda own: _relevance(own, leading))
        if any(score.model for score in rivals):
            rivals += [score for score in left if score.is_taken and score.key == rivals[0].key]
        chosen += sorted(_without_repeats(rivals), key=lambda score: -describe(score.key).merit(score.share))
        files = {score.file for score in rivals}
        left = [score for score in left if score.file not in files]
    return chosen


def _by_measure(scores: Figures) -> dict[str, set[str]]:
    figures = defaultdict(set)
    for key, value in scores:
        figures[measure_name(key)].add(as_figure(value))
    return figures


def _is_among(score: PrintedScore, figures: Mapping[str, set[str]]) -> bool:
    return any(is_same_figure(score.figure, figure) for figure in figures.get(score.key, ()))


def _without_hopeless(scores: Sequence[PrintedScore], leading: Mapping[str, float]) -> list[PrintedScore]:
    """Drop the scores with no name from each place that is far behind the leader."""
    rivals = [score for score in scores if score.key in leading and describe(score.key).direction == "max"]
    hopeful = {score.place for score in rivals if score.share >= HOPELESS * as_fraction(leading[score.key])}
    hopeless = {score.place for score in rivals} - hopeful
    return [score for score in scores if score.model or score.place not in hopeless]


def _relevance(scores: Sequence[PrintedScore], ranked_by: Collection[str]) -> tuple[bool, int, bool, bool]:
    """Put first a metric that a board ranks by, however it is averaged, and then one that many models have."""
    key = scores[0].key
    is_of_board = any(key.partition("_")[0] == other.partition("_")[0] for other in ranked_by)
    models = {(score.place, score.model) for score in scores}
    return is_of_board, len(models), key in ranked_by, not scores[0].is_minor


def _without_repeats(scores: Sequence[PrintedScore]) -> list[PrintedScore]:
    """Keep one of the scores that repeat a model's figure, and one with a name if there is any."""
    by_file: dict[str, list[PrintedScore]] = defaultdict(list)
    by_figure: dict[float, list[PrintedScore]] = defaultdict(list)  # in any file
    for score in sorted(scores, key=lambda score: not score.model):
        kept, equals = by_file[score.file], by_figure[round(score.share, MOST_DECIMALS)]
        is_reprint = any(score.model in other.model and is_same_figure(score.figure, other.figure) for other in kept)
        if not is_reprint and not any(_are_of_one_model(score, other) for other in equals):
            kept.append(score)
            equals.append(score)
    return [score for kept in by_file.values() for score in kept]


def _are_of_one_model(first: PrintedScore, second: PrintedScore) -> bool:
    """Tell whether two equal figures have like names or, as in a notebook and its copy, the same cell."""
    if first.model and second.model:
        return first.model in second.model or second.model in first.model
    return first.cell is not None and first.cell == second.cell


def listed(scores: Sequence[PrintedScore]) -> str:
    """Write `F1 0.91 for A and 0.85 in cells 4 and 2 of a.ipynb; 0.8 in b.log`, with each file and its labels once."""
    shown = scores if len(scores) <= MOST_QUOTED else scores[: MOST_QUOTED - 1]
    parts = []
    label = ""
    for file in dict.fromkeys(score.file for score in shown):
        own = [score for score in shown if score.file == file]
        labels = [score.label for score in own]
        own.sort(key=lambda score: (not score.model, labels.index(score.label)))  # `0.9 and 0.8 for B` seems all B's
        figures = []
        for score in own:
            figures.append(score.named_figure if score.label == label else f"{score.label} {score.named_figure}")
            label = score.label
        cells = list(dict.fromkeys(str(score.cell) for score in own))
        place = f"cells {words.listing(cells, MOST_QUOTED)} of {file}" if len(cells) > 1 else own[0].place
        parts.append(f"{words.listing(figures, MOST_QUOTED)} in {place}")
    more = [f"{len(scores) - len(shown):,} more"] if len(scores) > len(shown) else []
    return words.listing(parts + more, MOST_QUOTED) if len(parts) == len(shown) else "; ".join(parts + more)
