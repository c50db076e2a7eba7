"""Order a board's runs, and say who leads."""

import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from generator.analysis.boards.members import Roster, evaluated, is_fold, is_rankable, score_of
from generator.analysis.uncertainty import (
    EVALUATION_NOISE,
    RESULT_NOISE,
    have_too_few_seeds,
    measure_noise,
    sampling_noise,
    score_interval,
)
from generator.model import words
from generator.model.board import RankedRun, RankSoFar, SeedGroup
from generator.model.metrics import Metric
from generator.model.report import Report

# The order of a board's runs, and of its seed groups.


ROUNDING_ERROR = 1e-12  # scores that differ by no more than this share are equal


def place_runs(
    reports: Sequence[Report], repeat_sets: Sequence[Sequence[Report]], metric: Metric
) -> tuple[RankedRun, ...]:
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
        places.append(RankedRun(report, score_of(report), rank, score_interval(report), tied_with_leader))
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


# A board's opening sentences: who leads, by how much, and whether that is more than noise.


def lead_sentences(seed_groups: Sequence[SeedGroup], metric: Metric) -> str:
    """What to say first about these ranked seed groups."""
    leaders = [group for group in seed_groups if group.rank == 1]
    if all(group.is_dead for group in leaders):
        return _dead_lead(leaders, seed_groups, metric)

    sentences = _live_lead(leaders, seed_groups, metric)
    dead_names = []
    for group in leaders:
        dead_names += [report.identity.name for report in group.dead_runs]
    if dead_names:
        sentences.append(f"This counts {words.count(len(dead_names), 'dead run')} ({words.listing(dead_names)}).")
    elif all(group.shows_no_gain for group in leaders):
        sentences.append("Nothing shows that training helped the leader, though.")
    return " ".join(sentences)


def _live_lead(leaders: Sequence[SeedGroup], seed_groups: Sequence[SeedGroup], metric: Metric) -> list[str]:
    leader = leaders[0]
    result = f"{metric.label} {_result(leader)}"
    if len(seed_groups) == 1:
        return [f"There is only one entry on this board ({leader.name}), with {result}."]
    if len(leaders) > 1:
        return [f"{_names(leaders)} share the lead, with {metric.label} {words.number(leader.mean)}."]

    runner_up = seed_groups[1]
    sentences = [
        f"{leader.name} leads with {result}, {_margin(leader, runner_up, metric)} the runner-up ({runner_up.name}).",
        _noise_sentence(leader, runner_up),
    ]
    if _has_unfinished_run(leader) or _has_unfinished_run(runner_up):
        sentences.append("An unfinished run may yet change this.")
    return sentences


def _dead_lead(leaders: Sequence[SeedGroup], seed_groups: Sequence[SeedGroup], metric: Metric) -> str:
    """What to say in place of crowning dead runs."""
    best_score = f"{metric.label} {words.number(leaders[0].mean)}"
    live_groups = [group for group in seed_groups if not group.is_dead]
    if not live_groups:
        return f"Every ranked run on this board is dead, so its best score ({best_score}) is no result."

    leader_names = words.listing([group.name for group in leaders])
    best_live = live_groups[0]
    return (
        f"The best score ({best_score}) is no result, since it is a dead run's ({leader_names}). "
        f"The best of the rest is {best_live.name}, with {metric.label} {_result(best_live)}."
    )


def _result(group: SeedGroup) -> str:
    """`0.9822`, or `0.981 ± 0.003 over 3 seeds (1 more diverged)`."""
    if group.spread is None:
        result = words.number(group.mean)
    else:
        repeats = words.count(len(group.ranked), group.repeat_kind)
        result = f"{words.mean_and_spread(group.mean, group.spread)} over {repeats}"
    if group.diverged:
        result += f" ({len(group.diverged)} more diverged)"
    return result


def _names(groups: Sequence[SeedGroup]) -> str:
    """`a and b`, or `a and 2 others`."""
    if len(groups) == 2:
        return f"{groups[0].name} and {groups[1].name}"
    return f"{groups[0].name} and {len(groups) - 1} others"


def _margin(leader: SeedGroup, runner_up: SeedGroup, metric: Metric) -> str:
    """`0.012 above`, or `0.012 below` where less is better."""
    gap = words.gap(leader.mean, runner_up.mean)
    if metric.direction == "min":
        return f"{gap} below"
    return f"{gap} above"


def _noise_sentence(leader: SeedGroup, runner_up: SeedGroup) -> str:
    if have_too_few_seeds(leader, runner_up):
        return f"Two {leader.repeat_kind}s are too few to tell whether that is noise."
    noise = measure_noise(leader, runner_up)
    if noise is None:
        return "It would take repeated seeds to tell whether that is noise."
    noise_name = EVALUATION_NOISE
    if leader.best_run.scoring.result:
        noise_name = RESULT_NOISE
    if noise.source == "seeds":
        noise_name = f"the noise between {leader.repeat_kind}s"
    if noise.explains_gap:
        return f"That is no clear difference: it is within {noise_name}."
    return f"That is more than {noise_name}."


def _has_unfinished_run(group: SeedGroup) -> bool:
    return any(report.progress.status == "unfinished" for report in group.reports)


# Where an unfinished run stands among the others at the same step. Its rank sets it against their whole runs.


class _Evaluation(NamedTuple):
    report: Report
    value: float


def place_unfinished_runs(roster: Roster) -> tuple[RankSoFar, ...]:
    """Each unfinished run's standing at the last of its evaluations that another run also made."""
    unfinished = [report for report in roster.ranked if report.progress.status == "unfinished"]
    if not unfinished:
        return ()

    evaluations_by_step = _evaluations_by_step(roster)
    ranks_so_far = []
    for report in unfinished:
        if not _is_a_rival(report):
            continue
        curve = evaluated(report, roster.metric)
        for row in reversed(range(len(curve))):
            step = curve.step(row)
            if step > 0 and len(evaluations_by_step[step]) > 1:
                evaluation = _Evaluation(report, curve.value(row))
                ranks_so_far.append(_interim(evaluation, step, evaluations_by_step[step], roster))
                break
    return tuple(ranks_so_far)


def _is_a_rival(report: Report) -> bool:
    """Each fold is evaluated on other data, and a dead run's figures are no result."""
    return not is_fold(report) and not report.is_dead


def _evaluations_by_step(roster: Roster) -> dict[int, list[_Evaluation]]:
    """The evaluations at each step, the best first."""
    evaluations_by_step = defaultdict(list)
    for report in roster.ranked:
        if not _is_a_rival(report):
            continue
        curve = evaluated(report, roster.metric)
        for step, value in zip(curve.steps.tolist(), curve.values.tolist(), strict=True):
            evaluations_by_step[step].append(_Evaluation(report, value))
    for evaluations in evaluations_by_step.values():
        evaluations.sort(key=lambda evaluation: roster.metric.merit(evaluation.value), reverse=True)
    return evaluations_by_step


def _interim(evaluation: _Evaluation, step: int, best_first: Sequence[_Evaluation], roster: Roster) -> RankSoFar:
    def demerit(other: _Evaluation) -> float:
        return -roster.metric.merit(other.value)

    better_runs = bisect_left(best_first, demerit(evaluation), key=demerit)
    rank = better_runs + 1
    best_other = best_first[0]
    if best_other.report is evaluation.report:
        best_other = best_first[1]

    value_text, other_text = words.apart(evaluation.value, best_other.value)
    sentence = (
        f"At {evaluation.report.progress.timeline.place(step)}, the unfinished {roster.short_name(evaluation.report)} "
        f"has rank {rank:,} among the {len(best_first):,} runs evaluated there: {roster.metric.label} {value_text}, "
        f"against {other_text} for the best of the others ({roster.short_name(best_other.report)})."
    )
    return RankSoFar(evaluation.report, step, evaluation.value, rank, len(best_first), sentence)
