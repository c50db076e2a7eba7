"""The verdict on each run that has a baseline, and its reason in words."""

import math
from collections.abc import Mapping, Sequence

from generator.analysis.boards.baseline.allowance import DEFAULT_SHARE, Allowance, find_allowance, seed_sample
from generator.analysis.boards.baseline.obstacles import why_incomparable
from generator.analysis.boards.roster import score_of
from generator.analysis.boards.uncertainty import EVALUATION_NOISE, FEWEST_SEEDS, RESULT_NOISE
from generator.analysis.stats.significance import Sample
from generator.model import words
from generator.model.board import Board, SeedGroup
from generator.model.comparison import BaselineVerdict, Comparison
from generator.model.errors import ReportError
from generator.model.metrics import Metric
from generator.model.report import Report

ROUNDING_ERROR = 1e-7  # of a score, which may be a 32-bit float: 0.90 is within 0.01 of 0.91

_ALLOWANCE_NAMES = {
    "tolerance": "the tolerance",
    "seeds": "the noise between the baseline's seeds",
    "examples": EVALUATION_NOISE,
    "result": RESULT_NOISE,
    "default": f"{DEFAULT_SHARE:.0%} of the baseline's score",
}


def compare_with_baselines(
    reports: Sequence[Report], baselines: Mapping[str, Report], boards: Sequence[Board], tolerance: float | None
) -> dict[str, Comparison]:
    """A comparison for each run that has a baseline other than itself, by the run's id."""
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ReportError(f"tolerance: {tolerance} is no distance; give 0 or more, in the metric's units")
    if not baselines:
        return {}

    group_by_id: dict[str, SeedGroup] = {}
    for board in boards:
        group_by_id |= board.seed_group_by_run_id

    comparisons = {}
    for report in reports:
        baseline = baselines.get(report.identity.id)
        if baseline is None or baseline is report:
            continue
        obstacle = why_incomparable(report, baseline)
        if obstacle is not None:
            comparisons[report.identity.id] = Comparison(baseline.identity.id, "incomparable", None, obstacle)
            continue
        baseline_seeds = seed_sample(group_by_id.get(baseline.identity.id), report, group_by_id.get(report.identity.id))
        comparisons[report.identity.id] = _compare(report, baseline, tolerance, baseline_seeds)
    return comparisons


def _compare(report: Report, baseline: Report, tolerance: float | None, baseline_seeds: Sample | None) -> Comparison:
    metric = report.scoring.headline
    assert metric is not None, "a run with a score has a headline metric"
    score = score_of(report)
    baseline_score = score_of(baseline)

    allowance = find_allowance(report, baseline, tolerance, baseline_seeds)
    verdict = _verdict(score, baseline_score, metric, allowance)
    reason = _reason(score, baseline_score, metric, allowance, verdict)
    if (report.scoring.eval_samples is None) != (baseline.scoring.eval_samples is None):
        reason += "; only one of the two shows its evaluation set's size"
    if tolerance is None and baseline_seeds is not None and baseline_seeds.size < FEWEST_SEEDS:
        reason += "; the baseline has too few seeds to measure the noise between them"
    return Comparison(
        baseline.identity.id, verdict, score - baseline_score, reason, has_tolerance=tolerance is not None
    )


def _verdict(score: float, baseline_score: float, metric: Metric, allowance: Allowance) -> BaselineVerdict:
    gain = metric.merit(score) - metric.merit(baseline_score)
    if abs(gain) <= allowance.amount + ROUNDING_ERROR * abs(baseline_score):
        return "same"
    if gain > 0:
        return "better"
    return "worse"


def _reason(score: float, baseline_score: float, metric: Metric, allowance: Allowance, verdict: BaselineVerdict) -> str:
    if score == baseline_score:
        return f"{metric.label} {words.number(score)} equals the baseline's"

    score_text, baseline_text = words.apart(score, baseline_score)
    side = "below"
    if score > baseline_score:
        side = "above"
    extent = "more than"
    if verdict == "same":
        extent = "within"
    # To three digits, so that a gap doesn't read the same as the allowance that it exceeds.
    gap = words.brief(abs(score - baseline_score))
    return (
        f"{metric.label} {score_text} is {gap} {side} the baseline's {baseline_text}, "
        f"which is {extent} {_ALLOWANCE_NAMES[allowance.source]} ({words.brief(allowance.amount)})"
    )
