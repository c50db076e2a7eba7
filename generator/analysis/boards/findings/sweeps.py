"""The values that a board's runs tried for each numeric setting, and which of them led."""

from collections.abc import Sequence
from dataclasses import dataclass

from generator.model.board import Board
from generator.model.known_settings import SAME_RATE_FACTOR, has_only_a_bound_on_rate, known_settings
from generator.model.settings import PEAK_RATE, Settings, Value, is_learning_rate

FEWEST_RANDOM_VALUES = 5  # with fewer, a search that varies everything at once says little about one setting

# How long to train and which model to take are choices of cost, not values to tune.
_NOT_TUNED = ("num_train_epochs", "max_steps", "hidden_size", "num_hidden_layers")


@dataclass(frozen=True)
class Sweep:
    """One setting's `best` value, and the others tried below and above it, the nearest first."""

    key: str
    best: float
    lower: list[float]
    higher: list[float]

    @property
    def values(self) -> list[float]:
        return sorted([*self.lower, self.best, *self.higher])


def find_sweeps(board: Board) -> list[Sweep]:
    """A sweep for each numeric setting that was varied around the leader's value, learning rates first."""
    if board.seed_groups[1].rank == 1:
        return []  # no one value led

    leader_settings = known_settings(board.seed_groups[0].best_run)
    # A value at which training diverged has been tried too.
    reports = [group.best_run for group in board.seed_groups] + list(board.diverged)
    all_settings = [known_settings(report) for report in reports]
    # One rate that is only a lower bound may lie on either side of the leader's.
    are_rates_known = not any(has_only_a_bound_on_rate(report) for report in reports)

    sweeps = []
    for key in sorted(board.varied_known, key=is_learning_rate, reverse=True):
        best = _amount(leader_settings.get(key))
        if best is None or key in _NOT_TUNED or (is_learning_rate(key) and not are_rates_known):
            continue
        tried = _values_tried(key, all_settings)
        if len(tried) >= FEWEST_RANDOM_VALUES or _was_varied_alone(key, leader_settings, all_settings, board):
            sweeps.append(_sweep(key, best, tried))
    return sweeps


def _was_varied_alone(key: str, leader_settings: Settings, all_settings: Sequence[Settings], board: Board) -> bool:
    """Whether some run differs from the leader in this setting and no other."""
    other_keys = [other for other in board.varied_known if other != key]
    like_leader = [settings for settings in all_settings if _agree(settings, leader_settings, other_keys)]
    return len(_values_tried(key, like_leader)) > 1


def _sweep(key: str, best: float, tried: set[float]) -> Sweep:
    others = [value for value in tried if not _is_same(key, value, best)]
    lower = sorted((value for value in others if value < best), reverse=True)
    higher = sorted(value for value in others if value > best)
    return Sweep(key, best, lower, higher)


def _amount(value: Value | None) -> float | None:
    """The value, if it is a number that can be scaled: no text, no flag, and nothing below zero."""
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0:
        return None
    return value


def _values_tried(key: str, all_settings: Sequence[Settings]) -> set[float]:
    amounts = (_amount(settings.get(key)) for settings in all_settings)
    return {amount for amount in amounts if amount is not None}


def _agree(first: Settings, second: Settings, keys: Sequence[str]) -> bool:
    """Whether these settings are equal, where both are known. A plan's length follows from its batch size."""
    for key in keys:
        if key in first and key in second and key != "max_steps" and not _is_same(key, first[key], second[key]):
            return False
    return True


def _is_same(key: str, first: Value, second: Value) -> bool:
    if key == PEAK_RATE and isinstance(first, float) and isinstance(second, float):
        return max(first, second) <= SAME_RATE_FACTOR * min(first, second)
    return first == second
