"""Write a board's opening sentences: who leads, by how much, and whether that is more than noise."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from generator.analysis.boards.comparable import FACTOR_BETWEEN_FOLDERS
from generator.analysis.boards.identities import are_stages_of_one_model
from generator.analysis.boards.members import score_of, second_metrics
from generator.analysis.boards.ranking import ROUNDING_ERROR
from generator.analysis.uncertainty import (
    EVALUATION_NOISE,
    RESULT_NOISE,
    have_too_few_seeds,
    measure_noise,
)
from generator.model import words
from generator.model.board import LAST_VALUE, RankedRun, SeedGroup
from generator.model.main_metrics import main_task_metrics, may_mix_scales, measure_name, rounds_to
from generator.model.metrics import Metric
from generator.model.predictions import SCOPE_OF_TEST
from generator.model.report import Report
from generator.model.results import TEST_SPLITS, are_measured_alike, as_after_training, is_test_key, split_of

MOST_SECOND_METRICS = 2  # among many, one always has another leader
LONGEST_REPEATED_NAME = 40  # a longer name would crowd the sentence, and the table below has it


class OtherLeader(NamedTuple):
    """The key of a figure that puts another entry first, and the sentence that says so."""

    key: str
    sentence: str


def lead_sentences(seed_groups: Sequence[SeedGroup], metric: Metric, other: OtherLeader | None) -> str:
    """Return the opening sentences of a board with these ranked seed groups."""
    leaders = [group for group in seed_groups if group.rank == 1]
    if all(group.is_dead for group in leaders):
        return _dead_lead(leaders, seed_groups, metric)

    sentences = _live_lead(leaders, seed_groups, metric)
    sentences += [other.sentence] if other else []
    dead_names = [report.identity.name for group in leaders for report in group.dead_runs]
    if dead_names:
        sentences.append(f"This counts {words.count(len(dead_names), 'dead run')} ({words.listing(dead_names)}).")
    elif all(group.shows_no_gain for group in leaders):
        sentences.append("Nothing shows that training helped the leader, though.")
    return " ".join(sentences)


def _live_lead(leaders: Sequence[SeedGroup], seed_groups: Sequence[SeedGroup], metric: Metric) -> list[str]:
    leader = leaders[0]
    result = f"{metric.label} {_score_text(leader)}"
    if len(seed_groups) == 1:
        return [f"There is only one entry on this board ({leader.name}), with {result}."]
    if len(leaders) == len(seed_groups) > 2:
        return [f"All {len(leaders):,} entries have {metric.label} {leader.mean_text}, so none of them leads."]
    if len(leaders) > 1:
        return [f"{_names(leaders)} share the lead, with {metric.label} {leader.mean_text}."]

    alive = [group for group in seed_groups[1:] if not group.is_dead]
    if not alive:
        return [f"{leader.name} leads with {result}. Every other run on this board is dead."]
    runner_up = next((group for group in alive if not are_stages_of_one_model(group.best_run, leader.best_run)), None)
    if runner_up is None:
        return [f"These are stages of one model's training. The best is {leader.name}, with {result}."]
    if _may_differ_by_rounding(leader, runner_up):
        return [f"{leader.name} has {result}, and {runner_up.name} {runner_up.mean_text}. That may be only rounding."]
    if leader.spread is None:
        digits = words.digits_to_tell_apart(leader.mean, runner_up.mean)
        result = f"{metric.label} {leader.best_run.scoring.text_of(leader.mean, digits)}"
    margin = _margin(leader, runner_up, metric)
    role = "the runner-up"
    if runner_up is not seed_groups[1]:
        role = "the next that is not dead" if runner_up is alive[0] else "the next model"
    if len(runner_up.name) <= LONGEST_REPEATED_NAME:
        role += words.aside(runner_up.name)
    sentences = [f"{leader.name} leads with {result}, {margin} {role}.", _noise_sentence(leader, runner_up)]
    if _has_unfinished_run(leader) or _has_unfinished_run(runner_up):
        sentences.append("This rests on an unfinished run, which might score otherwise if trained in full.")
    return sentences


def _dead_lead(leaders: Sequence[SeedGroup], seed_groups: Sequence[SeedGroup], metric: Metric) -> str:
    """Return the opening sentences of a board whose best score belongs to dead runs."""
    best_score = f"{metric.label} {leaders[0].mean_text}"
    live_groups = [group for group in seed_groups if not group.is_dead]
    if not live_groups:
        return f"Every ranked run on this board is dead, so its best score ({best_score}) is no result."

    leader_names = words.listing([group.name for group in leaders])
    best_live = live_groups[0]
    return (
        f"The best score ({best_score}) is no result, since it is a dead run's{words.aside(leader_names)}. "
        f"The best of the rest is {best_live.name}, with {metric.label} {_score_text(best_live)}."
    )


def _score_text(group: SeedGroup) -> str:
    """Format the group's score: `0.9822`, or `0.981 ± 0.003 over 3 seeds (1 more diverged)`."""
    if group.spread is None:
        result = group.mean_text
    else:
        repeats = words.count(len(group.ranked), group.repeat_kind)
        result = f"{words.mean_and_spread(group.mean, group.spread)} over {repeats}"
    if group.diverged:
        result += f" ({len(group.diverged)} more diverged)"
    return result


def _names(groups: Sequence[SeedGroup]) -> str:
    """Return `a and b`, `a and 2 others`, or `3 runs named a`."""
    given_names = {report.identity.given_name for group in groups for report in group.reports}
    if len(given_names) == 1:
        return f"{len(groups):,} runs named {given_names.pop()}"
    if len(groups) == 2 and len(groups[1].name) <= LONGEST_REPEATED_NAME:
        return f"{groups[0].name} and {groups[1].name}"
    return f"{groups[0].name} and {words.count(len(groups) - 1, 'other')}"


def _is_coarse(group: SeedGroup) -> bool:
    """Tell whether the score seems to have been printed with two digits."""
    result = group.best_run.scoring.result
    return bool(result and not result.standard_error and group.spread is None and words.is_coarse(group.mean))


def _may_differ_by_rounding(leader: SeedGroup, runner_up: SeedGroup) -> bool:
    pairs = ((leader, runner_up), (runner_up, leader))
    return any(_is_coarse(coarse) and rounds_to(other.mean, coarse.mean_text) for coarse, other in pairs)


def _margin(leader: SeedGroup, runner_up: SeedGroup, metric: Metric) -> str:
    """Return `0.012 above`, or `0.012 below` where lower is better."""
    side = "below" if metric.direction == "min" else "above"
    if _is_coarse(leader) or _is_coarse(runner_up):
        about = "" if _is_coarse(leader) and _is_coarse(runner_up) else "about "
        return f"{about}{words.gap(leader.mean, runner_up.mean, words.COARSE_DIGITS)} {side}"
    gap = words.gap(leader.mean, runner_up.mean, words.USUAL_DIGITS if leader.spread is None else words.SHORT_DIGITS)
    distance, decimals = abs(leader.mean - runner_up.mean), len(gap.partition(".")[2])
    if "e" not in gap and gap != f"{distance:,.{decimals}f}":  # the rounded scores' gap is off in its last digit
        gap = f"{distance:,.{decimals + 1}f}"
    return f"{gap} {side}"


def _noise_sentence(leader: SeedGroup, runner_up: SeedGroup) -> str:
    if have_too_few_seeds(leader, runner_up):
        return f"Two {leader.repeat_kind}s are too few to show whether that is noise."
    noise = measure_noise(leader, runner_up)
    if noise is None:
        return "It would take repeated seeds to show whether that is noise."
    if paired := noise.paired:
        verdict = "a clear difference" if paired.is_clear else "no clear difference"
        return f"That is {verdict}: it {paired.changes} ({paired.evidence}). {SCOPE_OF_TEST}"
    noise_name = (
        RESULT_NOISE if leader.best_run.scoring.result and runner_up.best_run.scoring.result else EVALUATION_NOISE
    )
    if noise.source == "seeds":
        noise_name = f"the noise between {leader.repeat_kind}s"
    if noise.explains_gap:
        return f"That is no clear difference: it is within {noise_name}."
    return f"That is more than {noise_name}."


def _has_unfinished_run(group: SeedGroup) -> bool:
    return any(report.progress.status == "unfinished" for report in group.reports)


# A board ranks on validation data, but many owners choose by a test result, or by another metric.


def other_leader(seed_groups: Sequence[SeedGroup], metric: Metric) -> OtherLeader | None:
    """Return the first of the other figures that puts another entry first, if any does."""
    live_groups = [group for group in seed_groups if not group.is_dead]
    if len(live_groups) <= 1:
        return None
    for other, read in _other_figures([report for group in live_groups for report in group.reports], metric):
        means = _means(live_groups, read)
        follows_scores = metric.kind == "task" and all((mean > 1) == (group.mean > 1) for group, mean in means)
        if len(means) <= 1 or (may_mix_scales(other, [mean for _, mean in means]) and not follows_scores):
            continue
        first, first_mean = means[0]
        best, best_mean = max(means, key=lambda entry: other.merit(entry[1]))
        if math.isclose(best_mean, first_mean, rel_tol=ROUNDING_ERROR):
            continue
        best_text, first_text = words.apart(best_mean, first_mean)
        dead_means = _means([group for group in seed_groups if group.is_dead], read)
        is_beaten = any(other.merit(mean) >= other.merit(best_mean) for _, mean in dead_means)
        is_best = f"{best.name} is best{', dead runs aside' if is_beaten else ''}"
        if first.rank == 1:
            leader = "the leader" if len(first.name) > LONGEST_REPEATED_NAME else first.name
            sentence = f"By {other.label}, though, {is_best}: {best_text}, against {first_text} for {leader}."
        else:
            was_read = f"The {other.label} was read for {len(means):,} entries, but not for the leader"
            sentence = f"{was_read}. Of those, {is_best}, with {best_text}."
        return OtherLeader(other.key, sentence)
    return None


_Read = Callable[[RankedRun], float | None]


def _other_figures(reports: Sequence[Report], metric: Metric) -> Iterator[tuple[Metric, _Read]]:
    """Yield the figures that an owner may choose by, the likeliest first, each with a function that reads it."""
    test_metrics = _main_test_metrics(reports, metric)
    for other in test_metrics + second_metrics(reports, metric)[:MOST_SECOND_METRICS]:
        if are_measured_alike([result for report in reports if (result := report.results.chosen.get(other.key))]):
            label = other.label
            logging = [report for report in reports if other.key in report.scoring.at_score]
            if other not in test_metrics and any(map(_was_scored_before_its_end, logging)):
                label += " at each run's scored evaluation"
            elif split_of(metric.key) and not split_of(other.key) and not logging:
                label = as_after_training(label)
            yield other._replace(label=label), partial(RankedRun.figure, metric=other)
    # Outside the Trainer's folders, a loop often keeps only its last weights, unless it stops early.
    went_by_epoch = not any(report.progress.timeline.has_steps for report in reports)
    may_keep_last = went_by_epoch or not any("state" in report.origin.read_from for report in reports)
    have_last = all(report.scoring.last and not report.scoring.on_training for report in reports)
    if may_keep_last and have_last and not test_metrics and reports[0].progress.status != "stopped-early":
        label = f"the last {'epoch' if went_by_epoch else 'evaluation'}'s {metric.label.removeprefix('eval ')}"
        yield metric._replace(key=LAST_VALUE, label=label), _last_value
    if metric.kind == "task" and not test_metrics and _have_one_loss(reports) and _barely_differ(reports):
        loss = reports[0].metrics["eval_loss"]._replace(label="eval loss at each run's scored evaluation")
        yield loss, partial(RankedRun.figure, metric=loss)


def _last_value(run: RankedRun) -> float | None:
    return run.report.scoring.last.value * run.scale if run.report.scoring.last else None


_LOSS_SETTINGS = ("loss_type", "loss_weights", "label_smoothing", "label_smoothing_factor")


def _have_one_loss(reports: Sequence[Report]) -> bool:
    """Tell whether the runs' losses seem to be defined alike. Records seldom say, but a CRF's is many times larger."""
    are_supervised = all(report.training.paradigm == "supervised" for report in reports)
    if not are_supervised or not all("eval_loss" in report.scoring.at_score for report in reports):
        return False
    losses = [report.scoring.at_score["eval_loss"] for report in reports]
    are_on_one_scale = losses[0] < FACTOR_BETWEEN_FOLDERS * min(losses)
    return are_on_one_scale and len({tuple(map(run.settings.get, _LOSS_SETTINGS)) for run in reports}) == 1


SLIGHT_LEAD = 0.005  # of the score; beyond it, a loss is no reason to prefer another run


def _barely_differ(reports: Sequence[Report]) -> bool:
    return math.isclose(score_of(reports[0]), score_of(reports[1]), rel_tol=SLIGHT_LEAD)


def _was_scored_before_its_end(report: Report) -> bool:
    score, last = report.scoring.score, report.scoring.last
    return bool(score and last and not report.scoring.result and score.value != last.value)


def _main_test_metrics(reports: Sequence[Report], metric: Metric) -> list[Metric]:
    """Return the board's own metric on test data, and the main task metric there or, failing that, the loss."""
    if is_test_key(metric.key):
        return []
    on_test = [
        report.metrics[key]
        for report in reports
        for key in (*report.scoring.at_score, *report.results.values)
        if is_test_key(key) or _is_result_on_unnamed_data(report, key, metric)
    ]
    on_test = [found for found in dict.fromkeys(on_test) if found.direction]
    like_score = [found for found in on_test if measure_name(found.key) == measure_name(metric.key)]
    main = [found for split in TEST_SPLITS for found in main_task_metrics(on_test, split)]
    return like_score + (main or [found for found in on_test if measure_name(found.key) == "loss"])[:1]


def _is_result_on_unnamed_data(report: Report, key: str, ranked_on: Metric) -> bool:
    """Tell whether the key is such a result, and the board is not ranked on one of its kind."""
    result = report.results.chosen.get(key)
    return result is not None and not result.benchmark and not split_of(key) and bool(split_of(ranked_on.key))


def _means(seed_groups: Sequence[SeedGroup], read: _Read) -> list[tuple[SeedGroup, float]]:
    """Return each group that has the figure, with its mean."""
    means = []
    for group in seed_groups:
        if finite := [figure for figure in map(read, group.ranked) if figure is not None and math.isfinite(figure)]:
            means.append((group, statistics.fmean(finite)))
    return means
