"""The table of evaluations on a run's page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from generator.analysis.evaluations import MOST_COLUMNS
from generator.model import words
from generator.model.metrics import Metric, by_importance
from generator.model.report import Report
from generator.model.scoring import Evaluations
from generator.model.timeline import Timeline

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
