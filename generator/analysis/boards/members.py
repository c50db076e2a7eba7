"""The runs that belong on one board, and what their names and losses say about them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

from generator.model import words
from generator.model.metrics import Direction, Metric
from generator.model.report import Report
from generator.model.run import Identity
from generator.model.series import EMPTY, Series
from generator.model.settings import FOLD, Value

# What a run's name or path says about the repeat that it is: its seed, its fold, and the rest.


_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"  # also in `bertSeed1`
_WHOLE_NUMBER = r"[-_= ]?(\d{1,20})(?!\d|\.\d|e-\d)"

_SEED = re.compile(rf"{_WORD_START}(?i:seed){_WHOLE_NUMBER}")
_FOLD = re.compile(rf"{_WORD_START}(?i:fold|split(?=[-_= ]?\d(?![-_]?\d))){_WHOLE_NUMBER}")
_COUNTER = re.compile(rf"{_WORD_START}(?i:run|rep|repeat|trial|job){_WHOLE_NUMBER}")
_DATE_AND_TIME = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?:[-_T ]?\d\d(?:[-_:]?\d\d){1,2})?(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")

_SEPARATORS = "-_/=,. "
_RUN_OF_SEPARATORS = re.compile(r"([-_/=, ])[-_/=, ]+")


def fold_of(report: Report) -> Value | None:
    """The run's fold of a cross-validation: its setting `fold`, or else the one in its name."""
    if FOLD in report.settings:
        return report.settings[FOLD]
    return _first_stated(_FOLD, report.identity)


def is_fold(report: Report) -> bool:
    return fold_of(report) is not None


def named_seed(report: Report) -> int | None:
    """The seed that the run's name states, as `bert-seed3` does."""
    return _first_stated(_SEED, report.identity)


def stem(report: Report) -> str:
    """The run's name without what tells repeats apart: `bert/fold_0` and `bert-seed1` both give `bert`."""
    return _without_repeat_marks(report.identity.name, report.settings.get("seed"))


def family(report: Report) -> tuple[str, str]:
    """A key that is equal for runs whose names differ by no more than a seed, a fold, a counter or a date.

    Where nothing else is in the name, as in `seed1`, the run's folder has to agree.
    """
    name_stem = stem(report)
    if name_stem:
        return name_stem, ""
    folder_name = os.path.basename(report.identity.folder)
    return "", _without_repeat_marks(folder_name, report.settings.get("seed"))


def path_family(report: Report) -> tuple[str, str]:
    """Returns the run's path without what tells repeats apart. No `name` in the config changes it."""
    # A bare number further up is no seed: each remote source is copied into a numbered folder.
    parents = _without_repeat_marks(report.identity.folder, seed=None)
    own_name = _without_repeat_marks(os.path.basename(report.identity.place), report.settings.get("seed"))
    return parents, own_name


def _first_stated(label: re.Pattern[str], identity: Identity) -> int | None:
    """Finds the number after the label in the run's name or, where the config has renamed the run, in its path."""
    own_folder = os.path.basename(identity.place)
    texts = [identity.name]
    if own_folder not in identity.name.split("/"):
        texts += [own_folder, identity.id]  # the id is made from the path below the source
    for text in texts:
        number = _number_after(label, text)
        if number is not None:
            return number
    return None


@lru_cache(maxsize=2**16)  # every step of forming a board asks
def _number_after(label: re.Pattern[str], name: str) -> int | None:
    match = label.search(name)
    if match is None:
        return None
    return int(match[1])


def _without_repeat_marks(name: str, seed: Value | None) -> str:
    states_seed = _SEED.search(name) is not None
    for mark in (_DATE_AND_TIME, _SEED, _FOLD, _COUNTER):
        name = mark.sub("", name)
    if seed is not None and not states_seed:
        name = _without_last_number(name, str(seed))
    return _RUN_OF_SEPARATORS.sub(r"\1", name).strip(_SEPARATORS)


def _without_last_number(name: str, number: str) -> str:
    """The name without the last place where this number stands whole, as a seed does in `bert-42`."""
    places = [match for match in _NUMBER.finditer(name) if match[0] == number]
    if not places:
        return name
    return name[: places[-1].start()] + name[places[-1].end() :]


# What defines a run's loss. Losses with different definitions are on different scales, so no order by them holds.


_PLAIN_LOSS_TYPES = ("nll", "chunked_nll")  # TRL's names for the usual cross-entropy

# Preference methods that record no `loss_type` show in what they log: ORPO, CPO and KTO.
_TELLTALE_KEYS = {
    "eval_log_odds_ratio": "an odds-ratio term",
    "eval_nll_loss": "an NLL term",
    "eval_kl": "a KL term",
}


def objective(report: Report) -> tuple[str, ...]:
    """What sets the scale of the run's score, in words: `("loss_type ipo", "beta 0.1")`.

    It is empty for a plain loss, and for a score that the loss function has no part in, such as an accuracy.
    """
    if not _score_depends_on_objective(report):
        return ()

    settings = report.settings
    keys = []
    if settings.get("loss_type", "nll") not in _PLAIN_LOSS_TYPES:
        keys.append("loss_type")
    if report.training.paradigm == "preference" and "beta" in settings:
        keys.append("beta")
    # The Trainer smooths the labels in evaluation too.
    keys += [key for key in ("label_smoothing", "label_smoothing_factor") if settings.get(key)]

    terms = [words.named_settings(settings, [key]) for key in keys]
    if report.training.paradigm == "preference":
        terms += [term for key, term in _TELLTALE_KEYS.items() if key in report.metrics]
    return tuple(terms)


def describe_objective(report: Report) -> str:
    """`loss_type ipo, beta 0.1`, or what stands for the lack of such terms."""
    terms = objective(report)
    if terms:
        return ", ".join(terms)
    if report.training.paradigm == "preference":
        return "an unrecorded method"
    return "the plain loss"


def has_unknown_objective(report: Report) -> bool:
    """Whether the run's score depends on a preference method that its files don't record."""
    is_preference = report.training.paradigm == "preference"
    return is_preference and "beta" not in report.settings and _score_depends_on_objective(report)


def _score_depends_on_objective(report: Report) -> bool:
    metric = report.scoring.headline
    if metric is None or report.training.paradigm == "reinforcement":
        return False
    if metric.kind == "loss":
        return True
    # A preference method's rewards are multiples of `beta`.
    return report.training.paradigm == "preference" and metric.key.endswith("rewards/margins")


# The runs that belong on one board, before they are ranked.


Key = TypeVar("Key")

# What a score is measured on: a metric's key, and whether that should be high or low.
Measure = tuple[str, Direction | None]


@dataclass(frozen=True)
class Roster:
    """`origin` is what brought the members together: the config's `board`, its `rank_by`, or their own likeness.

    `basis` says so in words. `prefix` is the folder that begins every member's name.
    """

    key: str
    origin: Literal["board", "rank_by", "inferred"]
    title: str
    basis: str
    metric: Metric
    members: Sequence[Report]
    prefix: str = ""

    @cached_property
    def ranked(self) -> list[Report]:
        """The members that get a place: those with a score on the roster's metric, unless they diverged."""
        measure = measure_of(self.metric)
        return [report for report in self.members if is_rankable(report) and headline_measure(report) == measure]

    @cached_property
    def diverged(self) -> list[Report]:
        return [report for report in self.members if report.has_diverged]

    @cached_property
    def eval_samples(self) -> int | None:
        """The size of the evaluation set, if all ranked members agree on it."""
        sizes = {report.scoring.eval_samples for report in self.ranked}
        if len(sizes) != 1:
            return None
        return sizes.pop()

    def short_name(self, report: Report) -> str:
        return report.identity.name.removeprefix(self.prefix)


def measure_of(metric: Metric) -> Measure:
    return metric.key, metric.direction


def headline_measure(report: Report) -> Measure | None:
    """What the run is scored on, if anything."""
    if report.scoring.headline is None:
        return None
    return measure_of(report.scoring.headline)


def is_rankable(report: Report) -> bool:
    return report.scoring.score is not None and not report.has_diverged


def score_of(report: Report) -> float:
    """The score of a run that is known to have one."""
    assert report.scoring.score is not None, "this run has no score"
    return report.scoring.score.value


def evaluated(report: Report, metric: Metric) -> Series:
    """The run's finite evaluations of this metric. Those of a very long log are a sample."""
    evaluations = report.evaluations
    if evaluations is None:
        return EMPTY
    for column, candidate in enumerate(evaluations.metrics):
        if candidate.key == metric.key:
            all_rows = Series(evaluations.steps, evaluations.values[:, column])
            return all_rows[evaluations.measured[:, column]].finite
    return EMPTY


def task_metric_keys(report: Report) -> set[str]:
    """The task metrics, such as accuracy, that were measured at the run's scoring step, or its result."""
    if report.scoring.result:
        return {report.scoring.result.key}
    return {key for key in report.scoring.at_score if report.metrics[key].kind == "task"}


def group_by(key: Callable[[Report], Key], reports: Iterable[Report]) -> dict[Key, list[Report]]:
    """The reports under each value of `key`, in their given order."""
    groups = defaultdict(list)
    for report in reports:
        groups[key(report)].append(report)
    return dict(groups)


# The sizes of a cross-validation's folds. They differ a little, yet all stand for one data set.


def comparable_sizes(reports: Sequence[Report]) -> dict[str, int | None]:
    """Each run's evaluation size by its id. The folds of one data set all count as the smallest of them."""
    sizes = {report.identity.id: report.scoring.eval_samples for report in reports}
    folds = [report for report in reports if report.scoring.eval_samples and is_fold(report)]
    for data_set in _sizes_of_data_sets(folds):
        its_folds = [report.identity.id for report in folds if report.scoring.eval_samples in data_set]
        sizes.update(dict.fromkeys(its_folds, min(data_set)))
    return sizes


def _sizes_of_data_sets(folds: Sequence[Report]) -> list[set[int]]:
    """The sizes of each data set's folds. Cross-validations that have a size in common are of one data set."""
    data_sets: list[set[int]] = []
    for cross_validation in group_by(family, folds).values():
        sizes = {report.scoring.eval_samples or 0 for report in cross_validation}
        overlapping = [data_set for data_set in data_sets if data_set & sizes]
        data_sets = [data_set for data_set in data_sets if not data_set & sizes]
        data_sets.append(sizes.union(*overlapping))
    return data_sets
