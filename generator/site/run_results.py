"""The tables of results on a run's page: one for each set of weights that was tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from generator.analysis.intervals import result_interval
from generator.model import words
from generator.model.metrics import Metric
from generator.model.report import Report
from generator.model.results import Result, TestedWeights

RESULTS_AT_ONCE = 12  # further results are folded away


@dataclass(frozen=True)
class ResultRow:
    metric: Metric
    value: str
    interval: str
    conditions: str


@dataclass(frozen=True)
class ResultTable:
    """`label` names the table for a screen reader. A column that would be empty is left out."""

    label: str
    rows: list[ResultRow]

    @property
    def has_intervals(self) -> bool:
        return any(row.interval for row in self.rows)

    @property
    def has_conditions(self) -> bool:
        return any(row.conditions for row in self.rows)


@dataclass(frozen=True)
class ResultGroup:
    """The results of one set of weights. `remark` says what to know about those, and `more` is shown on request."""

    title: str
    remark: str
    table: ResultTable
    more: ResultTable


def results_by_weights(report: Report) -> dict[TestedWeights, list[Result]]:
    """The run's results under their weights: the final ones first, then the latest checkpoint."""

    def precedence(weights: TestedWeights) -> tuple[bool, int]:
        return weights.kind == "final", weights.step or 0

    score_first = sorted(report.results.every, key=lambda result: result is not report.scoring.result)
    grouped = defaultdict(list)
    for result in score_first:
        grouped[result.weights].append(result)
    return {weights: grouped[weights] for weights in sorted(grouped, key=precedence, reverse=True)}


def name_with_step(weights: TestedWeights, report: Report) -> str:
    """`checkpoint-200`, or `the final weights (step 400)`."""
    if weights.kind == "final" and weights.step is not None:
        return f"{weights.name} ({report.progress.timeline.place(weights.step)})"
    return weights.name


def result_groups(report: Report, shipped_step: int | None) -> list[ResultGroup]:
    groups = []
    for weights, results in results_by_weights(report).items():
        shown_count = _shown_count(results, report)
        rows = [_row(result, report) for result in results]
        title = f"On {name_with_step(weights, report)}"
        remarks = [_remark(weights, report, shipped_step), disagreement(results, report)]
        remark = " ".join(remark for remark in remarks if remark)
        table = ResultTable(title, rows[:shown_count])
        more = ResultTable(f"{title}, more", rows[shown_count:])
        groups.append(ResultGroup(title, remark, table, more))
    return groups


def _shown_count(results: Sequence[Result], report: Report) -> int:
    """How many results to show at once. Of many, a group's subtasks and single classes are folded away."""
    if len(results) <= RESULTS_AT_ONCE:
        return len(results)
    overall_count = 0
    for result in results:
        if report.metrics[result.key].is_detail and result is not report.scoring.result:
            break
        overall_count += 1
    return min(overall_count, RESULTS_AT_ONCE) or RESULTS_AT_ONCE


def _row(result: Result, report: Report) -> ResultRow:
    interval = result_interval(result)
    interval_text = ""
    if interval:
        interval_text = " to ".join(words.apart(interval.low, interval.high))
    conditions = result.conditions_among(report.results.every)
    return ResultRow(report.metrics[result.key], words.number(result.value), interval_text, conditions)


def _remark(weights: TestedWeights, report: Report, shipped_step: int | None) -> str:
    """Why these may not be, or are not, the weights that the reader has in mind."""
    if weights.kind == "doubtful":
        return "The file names a model that is not in this run's folder. Check that it comes from this run."
    if weights.step is None:
        return "The files don't tell which step these weights are from."
    if shipped_step is not None:
        if weights.step != shipped_step:
            return "These are not the weights in this repository."
        return ""
    checkpoint = report.scoring.checkpoint
    if checkpoint and checkpoint.step != weights.step and not report.is_dead:
        return f"These are not the weights to use ({checkpoint.name})."
    return ""


def disagreement(results: Sequence[Result], report: Report) -> str:
    """A sentence for the first result that differs from the evaluation of the same name at the same step."""
    scoring = report.scoring_in_log
    for result in results:
        logged = scoring.at_score.get(result.key)
        if logged is None or result.weights.step != scoring.known_step:
            continue
        if words.number(logged) != words.number(result.value):
            return (
                f"The log has {result.key} {words.number(logged)} at that step, "
                "so the data, the method or the weights were not quite the same."
            )
    return ""
