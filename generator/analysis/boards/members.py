"""The runs that belong on one board, and how each of them was scored."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

from generator.model import words
from generator.model.board import BoardTerms
from generator.model.main_metrics import canonical_name, common_scale, main_task_metrics, measure_name
from generator.model.metrics import Direction, Metric
from generator.model.report import Report
from generator.model.results import is_test_key, split_of
from generator.model.series import EMPTY, Series

Key = TypeVar("Key")

# What a score is measured on: a metric's canonical name, and whether that should be high or low.
Measure = tuple[str, Direction | None]


@dataclass(frozen=True)
class BoardMembers(BoardTerms):
    """The runs of one board, before they are ranked. `origin` is what brought them together."""

    key: str
    origin: Literal["board", "rank_by", "inferred"]
    reports: Sequence[Report]

    @cached_property
    def ranked(self) -> list[Report]:
        """Return the runs that get a rank: those that have a score on the board's metric and didn't diverge."""
        if self.origin == "inferred":
            return list(filter(is_rankable, self.reports))
        measure = measure_of(self.metric)
        return [report for report in self.reports if is_rankable(report) and headline_measure(report) == measure]

    @cached_property
    def scales(self) -> dict[str, float]:
        return scales_of(self.ranked)

    @cached_property
    def diverged(self) -> list[Report]:
        return [report for report in self.reports if report.has_diverged]

    @cached_property
    def eval_samples(self) -> int | None:
        """Return the size of the evaluation set, if all ranked runs agree on it."""
        sizes = {report.scoring.eval_samples for report in self.ranked}
        if len(sizes) != 1:
            return None
        return sizes.pop()

    def curve(self, report: Report) -> Series:
        """Return a ranked run's evaluations of the board's metric, on the board's scale."""
        curve = evaluation_curve(report, report.scoring.headline or self.metric)
        return Series(curve.steps, curve.values * self.scales[report.identity.id])


def measure_of(metric: Metric) -> Measure:
    return canonical_name(metric.key), metric.direction


def headline_measure(report: Report) -> Measure | None:
    """Return the canonical name and direction of the metric that the run is scored on, if it has one."""
    if report.scoring.headline is None:
        return None
    return measure_of(report.scoring.headline)


def measure_on_any_split(report: Report) -> Measure:
    """Return a headline measure that is equal for `eval_rmse` and `test_rmse`."""
    name, direction = headline_measure(report) or ("", None)
    return measure_name(name), direction


def is_scored_on_test(report: Report) -> bool:
    return report.scoring.headline is not None and is_test_key(report.scoring.headline.key)


def is_scored_on_task(report: Report) -> bool:
    return report.scoring.headline is not None and report.scoring.headline.kind == "task"


def is_rankable(report: Report) -> bool:
    return report.scoring.score is not None and not report.has_diverged


def score_of(report: Report) -> float:
    """Return the score of a run that is known to have one."""
    assert report.scoring.score is not None, "this run has no score"
    return report.scoring.score.value


def scales_of(reports: Sequence[Report]) -> dict[str, float]:
    """Map each run's id to the factor that puts its score on these runs' scale: 0.01 for 91.2 beside 0.912."""
    factors = common_scale([report.scoring for report in reports])
    return {report.identity.id: factor for report, factor in zip(reports, factors, strict=True)}


def evaluation_curve(report: Report, metric: Metric) -> Series:
    """Return the run's finite evaluations of this metric. For a very long log, they are a sample."""
    evaluations = report.evaluations
    if evaluations is None:
        return EMPTY
    for column, candidate in enumerate(evaluations.metrics):
        if canonical_name(candidate.key) == canonical_name(metric.key):
            all_rows = Series(evaluations.steps, evaluations.values[:, column])
            return all_rows[evaluations.measured[:, column]].finite
    return EMPTY


def task_metric_keys(report: Report) -> set[str]:
    """Return the keys of the task metrics, such as accuracy, that were measured along with the run's score."""
    if report.scoring.result:
        return {report.scoring.result.key}
    return {key for key in report.scoring.at_score if report.metrics[key].kind == "task"}


def task_metric_names(report: Report) -> set[str]:
    """Return the names of those task metrics, in a form that is equal for `acc` and `accuracy`."""
    return {canonical_name(key) for key in task_metric_keys(report)}


def second_metrics(reports: Sequence[Report], metric: Metric) -> list[Metric]:
    """Return the other main task metrics that all runs have on the board's data, one of each kind."""
    split = split_of(metric.key)
    shared_keys = set.intersection(*({*report.scoring.at_score, *report.results.values} for report in reports))
    on_same_data = [reports[0].metrics[key] for key in sorted(shared_keys) if split_of(key) == split]
    by_kind: dict[str, Metric] = {}
    for other in [metric, *main_task_metrics(on_same_data, split)]:
        by_kind.setdefault(measure_name(other.key).partition("_")[0], other)
    # Of the ROUGE scores, people quote ROUGE-1 first.
    return sorted(list(by_kind.values())[1:], key=lambda other: measure_name(other.key) != "rouge1")


def group_by(key: Callable[[Report], Key], reports: Iterable[Report]) -> dict[Key, list[Report]]:
    """Group the reports by `key`, keeping their order."""
    groups = defaultdict(list)
    for report in reports:
        groups[key(report)].append(report)
    return dict(groups)


# What defines a run's loss. Losses that are defined differently are on different scales, and can't be ranked together.


_PLAIN_LOSS_TYPES = ("nll", "chunked_nll")  # TRL's names for the usual cross-entropy

# ORPO, CPO and KTO record no `loss_type`, but each logs a key of its own.
_LOSS_TERM_BY_KEY = {
    "eval_log_odds_ratio": "an odds-ratio term",
    "eval_nll_loss": "an NLL term",
    "eval_kl": "a KL term",
}

# Where the files don't record the loss, a run's folder often names it. DPO and cross-entropy are the usual ones.
_PREFERENCE_LOSS_IN_NAME = re.compile(r"(?<![a-z])(dpo|ipo|orpo|kto|simpo|cpo|sppo|bco|nca|hinge)(?![a-z])")
_SUPERVISED_LOSS_IN_NAME = re.compile(r"(?<![a-z])(focal|dice|huber|triplet|contrastive)(?:loss)?(?![a-z])")
_BETA_IN_NAME = re.compile(r"(?<![a-z])beta[-_=]?(\d*\.?\d+)")


def objective(report: Report) -> tuple[str, ...]:
    """Return the terms that set the scale of the run's score, such as `("loss_type ipo", "beta 0.1")`.

    There are none for a plain loss, or for a score that doesn't depend on the loss function, such as an accuracy.
    """
    if not _score_depends_on_objective(report):
        return ()

    settings = report.settings
    keys = []
    if settings.get("loss_type", "nll") not in _PLAIN_LOSS_TYPES:
        keys.append("loss_type")
    if report.training.paradigm == "preference" and "beta" in settings:
        keys.append("beta")
    if "loss_weights" in settings:
        keys.append("loss_weights")
    # The Trainer smooths the labels in evaluation too.
    keys += [key for key in ("label_smoothing", "label_smoothing_factor") if settings.get(key)]

    terms = [words.named_settings(settings, [key]) for key in keys]
    if report.training.paradigm == "preference":
        terms += [term for key, term in _LOSS_TERM_BY_KEY.items() if key in report.metrics]
    return (*terms, *_terms_in_name(report))


def _terms_in_name(report: Report) -> list[str]:
    """Return what the run's path says about its loss, where the settings don't. The last mention is the run's own."""
    path = report.identity.id.lower()
    is_preference = report.training.paradigm == "preference" or any("rewards/" in key for key in report.metrics)
    terms = []
    losses = (_PREFERENCE_LOSS_IN_NAME if is_preference else _SUPERVISED_LOSS_IN_NAME).findall(path)
    has_own_key = any(key in report.metrics for key in _LOSS_TERM_BY_KEY)
    if losses and losses[-1] != "dpo" and "loss_type" not in report.settings and not has_own_key:
        terms.append(f"{losses[-1]} loss")
    betas = _BETA_IN_NAME.findall(path)
    if betas and is_preference and "beta" not in report.settings:
        terms.append(f"beta {betas[-1]}")
    return terms


def describe_objective(report: Report) -> str:
    """Describe the run's loss function for a sentence: `loss_type ipo, beta 0.1`, or `the plain loss`."""
    terms = objective(report)
    if terms:
        return ", ".join(terms)
    if report.training.paradigm == "preference":
        return "an unrecorded method"
    return "the plain loss"


def has_unknown_objective(report: Report) -> bool:
    """Return whether the run's score depends on a preference method that its files don't record."""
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
