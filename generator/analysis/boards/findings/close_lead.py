"""The leaders are too close to tell apart without repeats."""

from generator.analysis.boards.findings.rule import Remark, board_rule
from generator.analysis.boards.uncertainty import FEWEST_SEEDS, have_too_few_seeds, measure_noise
from generator.analysis.stats import robust
from generator.model import words
from generator.model.board import Board, SeedGroup

CLOSE_SHARE = 0.05  # where nothing measures the noise, another seed could well move a score by this much


@board_rule(
    name="needs-seeds",
    title="Too close to call",
    level="note",
    description="The leaders can't be told apart without repeats.",
)
def needs_seeds(board: Board) -> Remark | None:
    leader = board.seed_groups[0]
    runner_up = board.seed_groups[1]
    if leader.shows_no_gain:
        return None  # there is nothing to choose yet
    unrepeated = [group.name for group in (leader, runner_up) if len(group.places) < FEWEST_SEEDS]
    if not unrepeated or not _are_close(leader, runner_up):
        return None

    repeats = "repeats"
    if leader.spread is not None and runner_up.spread is not None:
        repeats = "more repeats"
    to_repeat = "both"
    if len(unrepeated) == 1:
        to_repeat = unrepeated[0]
    leader_text, runner_up_text = words.apart(leader.mean, runner_up.mean)
    return Remark(
        message=(
            f"The leader ({leader.name}) and the runner-up ({runner_up.name}) can't be told apart without {repeats}: "
            f"{board.metric.label} {leader_text} and {runner_up_text}."
        ),
        advice=f"Run {to_repeat} with {FEWEST_SEEDS} seeds or more before choosing.",
    )


def _are_close(leader: SeedGroup, runner_up: SeedGroup) -> bool:
    if have_too_few_seeds(leader, runner_up):
        return True
    noise = measure_noise(leader, runner_up)
    if noise is not None:
        return noise.explains_gap
    return robust.change(runner_up.mean, leader.mean) <= CLOSE_SHARE
