"""Whether two accounts logged the same values, within their rounding."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from generator.model.run import TRAINING_REWARDS
from generator.model.series import Floats, Series
from generator.readers.base import Rounding
from generator.sources.joining.account import Account

HALF_A_DIGIT = 0.501  # of the last one kept, and a little for the arithmetic
RELATIVE_SLACK = 1e-6  # a float32 on its way
ABSOLUTE_SLACK = 1e-8
SHORTEST_SHIFTED_OVERLAP = 3  # fewer values could agree somewhere in a long log by chance
MOST_SHIFTS_TRIED = 20
SHORTEST_FLAT_OVERLAP = 3

Rows = NDArray[np.intp]


@dataclass
class Agreement:
    """`values` are the telling ones on which two accounts agree before any `conflict`.

    `steps` maps each step of the first account at which they agree to the same place in the second.
    """

    values: set[float] = field(default_factory=set)
    steps: dict[int, int] = field(default_factory=dict)
    conflict: bool = False

    @property
    def is_flat(self) -> bool:
        """Whether they agree on several rows, which hold at most one value besides 0 and NaN."""
        return len(self.steps) >= SHORTEST_FLAT_OVERLAP and len(self.values) <= 1 and not self.conflict


def compare(first: Account, second: Account) -> Agreement:
    """How the two accounts' losses, rewards and evaluations compare, as far as both go.

    In a dead run those may never change. Then the rest of the training log decides, such as the learning rate.
    """
    agreement = _compare_keys(first, second, _comparable_keys(first, second))
    if not agreement.is_flat or first.kind == second.kind:
        return agreement
    shared_keys = first.run.history.training.keys() & second.run.history.training.keys()
    rest = _compare_keys(first, second, sorted(shared_keys - {"loss"}))
    return Agreement(agreement.values | rest.values, agreement.steps, rest.conflict)


def _compare_keys(first: Account, second: Account, keys: list[str]) -> Agreement:
    agreement = Agreement()
    for key in keys:
        ours = first.run.history.series(key)
        theirs = second.run.history.series(key)
        if key in first.run.history.evaluation:
            ours, theirs = _starting_alike(ours, theirs)
        our_rows, their_rows = _paired_rows(first, second, ours, theirs)
        ours = ours[our_rows]
        theirs = theirs[their_rows]
        is_equal = _are_equal(first, second, ours.values, theirs.values)
        if not is_equal.all() and key != "loss":
            is_equal |= _stands_in_another_column(first, ours, second, theirs)
        if not is_equal.all():
            agreement.conflict = True
            first_difference = int(is_equal.argmin())
            ours = ours[:first_difference]
            theirs = theirs[:first_difference]
        is_telling = np.isfinite(ours.values) & (ours.values != 0)
        agreement.values.update(ours.values[is_telling].tolist())
        agreement.steps.update(zip(ours.steps.tolist(), theirs.steps.tolist(), strict=True))
    return agreement


def _starting_alike(ours: Series, theirs: Series) -> tuple[Series, Series]:
    """The two without an evaluation at step 0 that only one has. A state lacks one from before `train()`."""
    if ours.at(0) is None or theirs.at(0) is None:
        return ours.after(0), theirs.after(0)
    return ours, theirs


def tolerance(values: Floats, rounding: Rounding) -> Floats:
    """How far each value may lie from the true one."""
    sizes = np.abs(np.nan_to_num(values, nan=0, posinf=0, neginf=0))
    last_digit = np.zeros(len(values))
    if rounding.digits is not None:
        first_digit = 10 ** np.floor(np.log10(np.maximum(sizes, ABSOLUTE_SLACK)))
        last_digit = first_digit / 10 ** (rounding.digits - 1)
    if rounding.decimals is not None:
        last_digit = np.maximum(last_digit, 10.0**-rounding.decimals)
    allowed: Floats = HALF_A_DIGIT * last_digit + RELATIVE_SLACK * sizes + ABSOLUTE_SLACK
    return allowed


def _comparable_keys(first: Account, second: Account) -> list[str]:
    training_keys = list(TRAINING_REWARDS)
    if first.record.has_stale_loss == second.record.has_stale_loss:
        training_keys.append("loss")
    ours = first.run.history
    theirs = second.run.history
    keys = [key for key in training_keys if key in ours.training and key in theirs.training]
    return keys + [key for key in ours.evaluation if key in theirs.evaluation]


def _are_equal(first: Account, second: Account, ours: Floats, theirs: Floats) -> NDArray[np.bool_]:
    allowed = tolerance(ours, first.record.rounding) + tolerance(theirs, second.record.rounding)
    both_broke = ~np.isfinite(ours) & ~np.isfinite(theirs)
    with np.errstate(invalid="ignore"):
        are_close: NDArray[np.bool_] = np.abs(ours - theirs) <= allowed
    return are_close | both_broke


def _stands_in_another_column(first: Account, ours: Series, second: Account, theirs: Series) -> NDArray[np.bool_]:
    """For each row, whether a card has the other account's value under another heading.

    The Trainer takes its README's headings from the first row, and the rows after a resume come in another order.
    """
    if second.kind == "card":
        first, ours, second, theirs = second, theirs, first, ours
    found = np.zeros(len(ours), dtype=bool)
    if first.kind != "card":
        return found
    for column in first.run.history.evaluation.values():
        if np.isin(ours.steps, column.steps).all():
            cells = column.values[column.steps.searchsorted(ours.steps)]
            found |= _are_equal(first, second, cells, theirs.values)
    return found


def _paired_rows(first: Account, second: Account, ours: Series, theirs: Series) -> tuple[Rows, Rows]:
    """The rows of two series that stand for the same moments: by step where both know it, and else by their order."""
    if first.has_exact_steps and second.has_exact_steps:
        _, our_rows, their_rows = np.intersect1d(ours.steps, theirs.steps, assume_unique=True, return_indices=True)
        return our_rows, their_rows

    our_start: int | None = 0
    their_start: int | None = 0
    if first.start() > 0:
        their_start = _row_where_it_begins(first, second, ours, theirs)
    elif second.start() > 0:
        our_start = _row_where_it_begins(second, first, theirs, ours)
    if our_start is None or their_start is None:
        return np.arange(0), np.arange(0)
    rows = np.arange(min(len(ours) - our_start, len(theirs) - their_start))
    return our_start + rows, their_start + rows


def _row_where_it_begins(late: Account, other: Account, late_series: Series, other_series: Series) -> int | None:
    """The row of the other series from which on it agrees with the one that starts late."""
    if not late_series:
        return None
    starts_alike = _are_equal(late, other, late_series.values[:1], other_series.values)
    for row in np.flatnonzero(starts_alike)[:MOST_SHIFTS_TRIED].tolist():
        overlap = min(len(late_series), len(other_series) - row)
        if overlap < SHORTEST_SHIFTED_OVERLAP and row > 0:
            return None
        if _are_equal(late, other, late_series.values[:overlap], other_series.values[row : row + overlap]).all():
            return int(row)
    return None
