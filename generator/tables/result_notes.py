"""What a table says beside a result, where it would otherwise be taken for something that it is not."""

from collections.abc import Sequence

from generator.model import words
from generator.model.report import Report
from generator.model.results import Result, are_measured_alike

MIXED = "not measured alike"


def shown_result(report: Report, key: str) -> Result | None:
    """The result in the run's cell under this key. None if the cell has an evaluation from training, or nothing."""
    if key in report.scoring.at_score:
        return None
    return report.results.chosen.get(key)


def is_measured_unalike(reports: Sequence[Report], key: str) -> bool:
    """Whether these runs' results under the key are known to have been measured under different conditions."""
    return not are_measured_alike(_shown_results(reports, key))


def _shown_results(reports: Sequence[Report], key: str) -> list[Result]:
    results = [shown_result(report, key) for report in reports]
    return [result for result in results if result]


def result_note(reports: Sequence[Report], key: str, *, with_conditions: bool) -> str:
    """The note for one run's result, or for the mean of several: its weights if they are not the final ones."""
    results = _shown_results(reports, key)
    if not results:
        return ""

    parts = []
    weights = {result.weights.name for result in results}
    if len(weights) > 1:
        parts.append("various weights")
    elif results[0].weights.kind != "final":
        parts.append(words.without_article(results[0].weights.name))

    if not are_measured_alike(results):
        parts.append(MIXED)
    elif with_conditions or results[0].is_limited:
        parts.append(results[0].conditions)
    return ", ".join(part for part in parts if part)


def results_key(reports: Sequence[Report], keys: Sequence[str]) -> list[str]:
    """The sentences below a table that has columns for these keys, if any of them holds results."""
    result_keys = [key for key in keys if any(shown_result(report, key) for report in reports)]
    if not result_keys:
        return []
    sentences = ["Test and benchmark columns are from the final weights, unless a cell names others."]
    unalike = [key for key in result_keys if is_measured_unalike(reports, key)]
    if unalike:
        sentences.append(f"The runs were not measured alike on {words.listing(unalike)}.")
    return sentences
