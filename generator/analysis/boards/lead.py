"""A board's opening sentences: who leads, by how much, and whether that is more than noise."""

from collections.abc import Sequence

from generator.analysis.boards.uncertainty import EVALUATION_NOISE, RESULT_NOISE, have_too_few_seeds, measure_noise
from generator.model import words
from generator.model.board import SeedGroup
from generator.model.metrics import Metric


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
        repeats = words.count(len(group.places), group.repeat_kind)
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
