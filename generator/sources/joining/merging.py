"""The accounts of one run -> the Run. The most exact gives each value, and the furthest says how far it got."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from generator.model.history import History, concatenate, map_series, overlay
from generator.model.run import Run, Selection, TrainerNotes
from generator.model.series import EMPTY, Series
from generator.model.settings import Value
from generator.readers import KINDS
from generator.sources.joining.account import Account
from generator.sources.joining.reach import how_far
from generator.sources.joining.retiming import retimed

Fact = TypeVar("Fact")


def merge(group: Sequence[Account]) -> Run:
    """The run that these accounts tell of."""
    if len(group) == 1:
        return group[0].run
    accounts = _on_one_timeline(sorted(group, key=_distrust))
    runs = [account.run for account in accounts]
    max_steps = _first_known(run.max_steps for run in sorted(runs, key=lambda run: -run.step))
    step, ended = how_far(accounts, max_steps)
    furthest = [run for run in runs if run.step >= step]
    history = map_series(_history(accounts), lambda series: series.until(step))
    if not ended:
        history = replace(history, totals=None)

    settings: dict[str, Value] = {}
    for run in runs:
        settings |= {key: value for key, value in run.settings.items() if key not in settings}
    return replace(
        runs[0],
        history=history,
        step=step,
        ended=ended,
        read_from=tuple(kind for kind in KINDS if any(account.kind == kind for account in group)),
        trainer=_trainer_notes(runs, history),
        max_steps=max_steps,
        epoch=_first_known(run.epoch for run in furthest),
        planned_epochs=_first_known(run.planned_epochs for run in runs),
        flos=_first_known(run.flos for run in furthest),
        tokens=_first_known(run.tokens for run in furthest),
        settings=settings,
        notices=_notices(accounts, step),
    )


def _distrust(account: Account) -> tuple[bool, bool, bool, float, int]:
    """A key that sorts the most exact account first."""
    rounding = account.record.rounding
    digits = min(rounding.digits or math.inf, rounding.decimals or math.inf)
    return (
        not account.run.timeline.has_steps,
        not account.has_exact_steps,
        account.record.has_stale_loss,
        -digits,
        KINDS.index(account.kind),
    )


def _on_one_timeline(accounts: list[Account]) -> list[Account]:
    guides = [account for account in accounts if account.has_exact_steps] or accounts[:1]
    placed = list(guides)
    for account in accounts[len(guides) :]:
        moved = retimed(account, guides)
        if moved is not None:
            placed.append(moved)
    return placed


def _history(accounts: list[Account]) -> History:
    history = accounts[0].run.history
    for account in accounts[1:]:
        addition = account.run.history
        if accounts[0].kind == "state" and history.last_step > 0:
            addition = _after_state(account, accounts[0].run)
        elif not account.has_exact_steps:
            addition = _after_rows_of(history, addition)
        history = overlay(history, addition)
    loss = _loss(accounts)
    if not loss:
        return history
    return replace(history, training={**history.training, "loss": loss})


def _after_state(account: Account, state: Run) -> History:
    """What an account adds to a state, which holds all that was logged before it was saved, except the time."""
    history = account.run.history
    first_new_step = state.step + 1
    if account.has_exact_steps and _may_precede_evaluation(state):
        first_new_step = state.step
    later_rows = map_series(history, lambda series: series.since(first_new_step))
    return replace(later_rows, wall_times=history.wall_times)


def _may_precede_evaluation(state: Run) -> bool:
    """Whether its own step may have been evaluated later. A save by step comes before an evaluation by epoch."""
    if state.history.totals is not None:
        return False
    return all(series.at(state.step) is None for series in state.history.evaluation.values())


def _after_rows_of(known: History, history: History) -> History:
    """What a history with estimated steps adds. A row that is a step off would otherwise stand beside its twin."""

    def new_rows(key: str, series: Series) -> Series:
        if not known.series(key):
            return series
        return series.after(known.series(key).step(-1))

    training = {key: new_rows(key, series) for key, series in history.training.items()}
    evaluation = {key: new_rows(key, series) for key, series in history.evaluation.items()}
    return replace(history, training=training, evaluation=evaluation)


def _loss(accounts: list[Account]) -> Series:
    """The training loss. Each account adds only what lies outside the better ones' rows, and stale losses come last."""
    loss = EMPTY
    complete_until = 0  # a state, or a log that was closed, lacks no loss up to its last step
    for account in sorted(accounts, key=lambda account: account.record.has_stale_loss):
        other = account.run.history.training.get("loss", EMPTY)
        if not other:
            continue
        if loss:
            first_new_step = max(loss.step(-1), complete_until) + 1
            loss = concatenate([other.before(loss.step(0)), loss, other.since(first_new_step)])
        else:
            loss = other
        if account.kind == "state" or account.run.ended:
            complete_until = max(complete_until, account.run.step)
    return loss


def _notices(accounts: list[Account], step: int) -> tuple[str, ...]:
    """What the most exact account remarks, and what holds for the rows that others add after its last."""
    best = accounts[0]
    notices = list(best.run.notices)
    for account in accounts[1:]:
        if account.has_exact_steps and account.run.step > best.run.step:
            notices += account.run.notices
    last_exact_step = max((account.run.step for account in accounts if account.has_exact_steps), default=step)
    if last_exact_step < step and any(not account.has_exact_steps for account in accounts):
        notices.append(f"The steps after {last_exact_step:,} are worked out from a log that doesn't give them.")
    return tuple(dict.fromkeys(notices))


def _trainer_notes(runs: list[Run], history: History) -> TrainerNotes | None:
    """The notes of the most exact record. Its choice of the best step holds only if no later evaluation beat it."""
    for run in runs:
        if run.trainer is None:
            continue
        if _was_outdone(run, history):
            return replace(run.trainer, selection=Selection())
        return run.trainer
    return None


def _was_outdone(run: Run, history: History) -> bool:
    """Whether the history has an evaluation after the run's last one that beats what the run took for best."""
    selection = run.selection
    for key, series in run.history.evaluation.items():
        known = series.finite.values
        if len(known) == 0:
            continue
        later = history.series(key).after(series.step(-1)).finite.values
        if len(later) == 0:
            continue
        if selection.value == known.min() and later.min() < known.min():
            return True
        if selection.value == known.max() and later.max() > known.max():
            return True
    return False


def _first_known(facts: Iterable[Fact | None]) -> Fact | None:
    for fact in facts:
        if fact is not None:
            return fact
    return None
