"""A run's results from after training, in Markdown for a model card."""

from collections.abc import Sequence

from generator.model import words
from generator.model.report import Report
from generator.model.results import Result, TestedWeights
from generator.site.run_results import disagreement, name_with_step, results_by_weights
from generator.tables import markdown
from generator.tables.markdown import as_markdown
from generator.tables.table import Cell, Heading, Table

MOST_RESULTS = 20


def result_sections(report: Report, shipped_step: int | None) -> list[str]:
    """A sentence and a table for each set of weights. Beside shipped weights, those of other steps are left out."""
    paragraphs = []
    for weights, results in results_by_weights(report).items():
        if is_of_other_step(weights, shipped_step):
            continue
        shown_results = _main_results(results, report)
        if shown_results:
            paragraphs += [_introduction(weights, report, shipped_step), _table(shown_results)]
            paragraphs.append(as_markdown(disagreement(shown_results, report)))
    return paragraphs


def is_of_other_step(weights: TestedWeights, shipped_step: int | None) -> bool:
    """Whether these are known to be other weights than the shipped ones."""
    return shipped_step is not None and weights.step not in (None, shipped_step)


def _main_results(results: Sequence[Result], report: Report) -> list[Result]:
    """The measures of quality, without those that repeat an evaluation. Of many, only those of whole tasks."""
    measures = []
    for result in results:
        if report.metrics[result.key].is_quality and not _repeats_evaluation(result, report):
            measures.append(result)
    if len(measures) <= MOST_RESULTS:
        return measures
    overall_measures = [result for result in measures if not report.metrics[result.key].is_detail]
    return (overall_measures or measures)[:MOST_RESULTS]


def _repeats_evaluation(result: Result, report: Report) -> bool:
    """Whether the result is just the score's own evaluation, made once more on the same weights."""
    scoring = report.scoring_in_log
    if result.weights.step != scoring.known_step or result.key not in scoring.at_score:
        return False
    return words.number(result.value) == words.number(scoring.at_score[result.key])


def _introduction(weights: TestedWeights, report: Report, shipped_step: int | None) -> str:
    if shipped_step is not None and weights.step == shipped_step:
        return "Measured on these weights after training:"
    name = as_markdown(name_with_step(weights, report))
    if shipped_step is not None:
        return f"Measured after training on {name}, which may not be the weights in this repository:"
    return f"Measured after training on {name}:"


def _table(results: Sequence[Result]) -> str:
    """The results, with a column for standard errors and one for conditions where any result has them."""
    columns = [
        (Heading("name", "Result", "text"), [result.key for result in results]),
        (Heading("value", "Value"), [words.number(result.value) for result in results]),
        (Heading("error", "Standard error"), [_standard_error(result) for result in results]),
        (Heading("conditions", "Measured with", "text"), [result.conditions_among(results) for result in results]),
    ]
    headings = [heading for heading, texts in columns if any(texts)]
    filled_columns = [texts for _, texts in columns if any(texts)]
    rows = [tuple(map(Cell, row)) for row in zip(*filled_columns, strict=True)]
    return markdown.render(Table(headings, rows))


def _standard_error(result: Result) -> str:
    if result.standard_error is None:
        return ""
    return words.rough(result.standard_error)
