"""The tables of evaluations and results on a run's page."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from generator.analysis.report import MOST_COLUMNS
from generator.analysis.uncertainty import result_interval
from generator.model import words
from generator.model.history import Timeline
from generator.model.metrics import Metric, by_importance
from generator.model.report import Report
from generator.model.results import Result, TestedWeights
from generator.model.scoring import Evaluations

# The table of evaluations on a run's page.


ROWS_AT_ONCE = 100
_SAVED = {"observed": "saved", "inferred": "save due"}


@dataclass(frozen=True)
class EvaluationTable:
    """`place_heading` heads the first column. With `has_hidden_rows`, a button shows more. `remarks` stand below."""

    place_heading: str
    has_weights_column: bool
    has_epoch_column: bool
    metrics: tuple[Metric, ...]
    rows: Markup
    has_hidden_rows: bool
    remarks: list[str]


def evaluation_table(report: Report, shipped_step: int | None) -> EvaluationTable | None:
    evaluations = report.evaluations
    if evaluations is None:
        return None
    timeline = report.progress.timeline
    epochs = None
    if evaluations.epochs is not None and timeline.has_steps:
        epochs = evaluations.epochs.tolist()

    hidden_steps = _hidden_steps(report, evaluations, shipped_step)
    weights = _weights_by_step(report, evaluations, shipped_step)
    return EvaluationTable(
        place_heading=words.capital(timeline.unit),
        has_weights_column=bool(weights),
        has_epoch_column=epochs is not None,
        metrics=evaluations.metrics,
        rows=_rows(evaluations, timeline, epochs, weights, hidden_steps),
        has_hidden_rows=bool(hidden_steps),
        remarks=list(_remarks(report, evaluations)),
    )


def _hidden_steps(report: Report, evaluations: Evaluations, shipped_step: int | None) -> set[int]:
    """The rows that wait for "Show more": those past the first screenfuls, but never one that the page points to."""
    pointed_to = {shipped_step, *evaluations.best_steps}
    if report.scoring.checkpoint:
        pointed_to.add(report.scoring.checkpoint.step)
    later_steps = evaluations.steps[ROWS_AT_ONCE:].tolist()
    return {step for step in later_steps if step not in pointed_to}


def _weights_by_step(report: Report, evaluations: Evaluations, shipped_step: int | None) -> dict[int, str]:
    """The HTML of the Weights column. The reader of a one-file page has only the shipped weights."""
    if shipped_step is not None:
        return {0: "initial", shipped_step: "<b>these weights</b>"}
    weights = {step: _SAVED[evidence] for step, evidence in evaluations.saved.items()}
    checkpoint = report.scoring.checkpoint
    if checkpoint and not report.is_dead:
        verb = "test" if report.diagnosis.lack_of_gain else "use"
        proviso = "" if checkpoint.evidence == "observed" else ", if kept"
        weights[checkpoint.step] = f"<b>{verb} these</b>{proviso}"
    if 0 in evaluations.steps:
        weights[0] = "initial"
    return weights


def _remarks(report: Report, evaluations: Evaluations) -> Iterator[str]:
    """What the table leaves out."""
    if evaluations.total > len(evaluations.steps):
        yield f"An even sample of the {evaluations.total:,} evaluations, with the best ones."

    scoring = report.scoring_in_log
    left_out = _metrics_without_column(report, evaluations)
    if left_out:
        yield f"There is no column for {words.listing([metric.label for metric in left_out])}: see the other values."
    elif len(evaluations.metrics) == MOST_COLUMNS and scoring.best_evaluation is None:
        yield f"The table holds {MOST_COLUMNS} metrics at most. Any others are in the charts."


def _metrics_without_column(report: Report, evaluations: Evaluations) -> list[Metric]:
    """The measures of quality, on any evaluation set, that were taken at the scoring step and found no room."""
    scoring = report.scoring_in_log
    if scoring.on_training:
        return []
    measured = [report.metrics[key] for key, value in scoring.at_score.items() if math.isfinite(value)]
    return by_importance(metric for metric in measured if metric.is_quality and metric not in evaluations.metrics)


def _rows(
    evaluations: Evaluations,
    timeline: Timeline,
    epochs: list[float] | None,
    weights: dict[int, str],
    hidden_steps: set[int],
) -> Markup:
    """The table's body as HTML.

    A site has hundreds of these cells for each run, too many for a template to render quickly. They hold only numbers
    and our own words, so nothing needs escaping.
    """
    values = evaluations.values.tolist()
    measured = evaluations.measured.tolist()

    rows = []
    for row, step in enumerate(evaluations.steps.tolist()):
        html = "<tr class=later>" if step in hidden_steps else "<tr>"
        html += f"<th scope=row>{timeline.figure(step)}"
        if weights:
            html += f"<td class=text>{weights.get(step, '')}"
        if epochs:
            html += f"<td>{epochs[row]:,.2f}"
        for value, was_measured, best_step in zip(values[row], measured[row], evaluations.best_steps, strict=True):
            if not was_measured:
                html += "<td>"
            elif step == best_step:
                html += f"<td class=best><mark>best</mark> {words.number(value)}"
            else:
                html += f"<td>{words.number(value)}"
        rows.append(html)
    return Markup("\n".join(rows))


# The tables of results on a run's page: one for each set of weights that was tested.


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
