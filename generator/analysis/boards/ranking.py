"""The order of a board's runs, and of its seed groups."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from generator.analysis.boards.names import is_fold
from generator.analysis.boards.roster import is_rankable, score_of
from generator.analysis.boards.uncertainty import measure_noise, sampling_noise, score_interval
from generator.model.board import Place, SeedGroup
from generator.model.metrics import Metric
from generator.model.report import Report

ROUNDING_ERROR = 1e-12  # scores that differ by no more than this share are equal


def place_runs(reports: Sequence[Report], repeat_sets: Sequence[Sequence[Report]], metric: Metric) -> tuple[Place, ...]:
    """A place for each of these scored runs, the best first.

    The folds of one cross-validation share the rank of their mean. Each is scored on other data, so none is the best.
    """
    ranking_scores = {report.identity.id: score_of(report) for report in reports}
    ranking_scores |= _means_of_folds(repeat_sets)
    best_first = sorted(reports, key=lambda report: metric.merit(ranking_scores[report.identity.id]), reverse=True)
    ranks = _ranks([ranking_scores[report.identity.id] for report in best_first])
    leader = best_first[0]

    places = []
    for report, rank in zip(best_first, ranks, strict=True):
        tied_with_leader = report is not leader and _is_within_sampling_noise(leader, report)
        places.append(Place(report, score_of(report), rank, score_interval(report), tied_with_leader))
    return tuple(places)


def rank_seed_groups(seed_groups: Sequence[SeedGroup], metric: Metric) -> tuple[SeedGroup, ...]:
    """The seed groups with their ranks filled in, the best mean first."""
    best_first = sorted(seed_groups, key=lambda group: metric.merit(group.mean), reverse=True)
    ranks = _ranks([group.mean for group in best_first])
    leader = best_first[0]

    ranked = []
    for group, rank in zip(best_first, ranks, strict=True):
        tied_with_leader = group is not leader and _is_within_noise(leader, group)
        ranked.append(replace(group, rank=rank, tied_with_leader=tied_with_leader))
    return tuple(ranked)


def _means_of_folds(repeat_sets: Sequence[Sequence[Report]]) -> dict[str, float]:
    """The mean score of its cross-validation for each run that is a fold, by the run's id."""
    means = {}
    for repeats in repeat_sets:
        if len(repeats) == 1 or not is_fold(repeats[0]):
            continue
        scored = [report for report in repeats if is_rankable(report)]
        if not scored:
            continue
        mean = statistics.fmean(score_of(report) for report in scored)
        for report in scored:
            means[report.identity.id] = mean
    return means


def _ranks(scores: Sequence[float]) -> list[int]:
    """The rank of each of these ordered scores. Equal scores share one: 1, 1, 3."""
    ranks = [1]
    for index in range(1, len(scores)):
        gap = abs(scores[index] - scores[index - 1])
        if gap <= ROUNDING_ERROR * abs(scores[index]):
            ranks.append(ranks[-1])
        else:
            ranks.append(index + 1)
    return ranks


def _is_within_sampling_noise(first: Report, second: Report) -> bool:
    margin = sampling_noise([first], [second])
    return margin is not None and abs(score_of(first) - score_of(second)) <= margin


def _is_within_noise(first: SeedGroup, second: SeedGroup) -> bool:
    noise = measure_noise(first, second)
    return noise is not None and noise.explains_gap
