"""Launches -> accounts: each resume goes on from the launch that it resumed, and evaluations become its results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from generator.model import settings
from generator.model.history import map_series, overlay
from generator.sources.joining.account import Account
from generator.sources.joining.agreement import compare

_PLAN = ("max_steps", "num_train_epochs")  # a resume may lengthen the plan
SAME_SETTING = 1e-3  # the relative difference that printing a setting can make
SAME_LEARNING_RATE = 0.02
# A checkpoint can be later than the last row, and a killed launch can lose the rows that it had not yet flushed.
LARGEST_GAP_INTERVALS = 2


def chain_launches(launches: Sequence[Account]) -> list[Account]:
    """The accounts that these launches make. They must be in the order in which they ran."""
    accounts: list[Account] = []
    for launch in launches:
        if launch.record.only_evaluated:
            _add_results(accounts, launch)
        elif launch.densest_series:
            _add_launch(accounts, launch)
    return accounts


def may_resume(earlier: Account, later: Account) -> bool:
    """Whether `later` starts where `earlier` had already been, with the same settings."""
    if later.run.timeline != earlier.run.timeline:
        return False
    start = later.start(earlier.interval)
    largest_gap = LARGEST_GAP_INTERVALS * (earlier.interval or later.interval or 0)
    if start == 0 or not earlier.start() < start <= earlier.run.step + largest_gap:
        return False
    if later.start() == 0 and not _may_go_on_with_one_row(earlier, later):
        return False
    return have_same_settings(earlier, later) and _have_same_schedule(earlier, later)


def _may_go_on_with_one_row(earlier: Account, later: Account) -> bool:
    """A lone row looks late only beside the earlier launch's interval, and may well be a new run that logs seldom."""
    if earlier.run.ended:
        return later.densest_series.step(0) > earlier.run.step
    plans = {earlier.run.max_steps, later.run.max_steps} - {None}
    return len(plans) < 2


def have_same_settings(first: Account, second: Account) -> bool:
    """Whether the two agree on every setting that shapes the result, and that both know."""
    for key in settings.TRAINING:
        ours = first.run.settings.get(key)
        theirs = second.run.settings.get(key)
        if key in _PLAN or ours is None or theirs is None:
            continue
        if isinstance(ours, str) or isinstance(theirs, str):
            if first.kind == second.kind and ours != theirs:  # other formats spell names differently
                return False
        elif not np.isclose(ours, theirs, rtol=SAME_SETTING, atol=0):
            return False
    return True


def _have_same_schedule(earlier: Account, later: Account) -> bool:
    """Whether redone steps had the same learning rates. Many logs show their settings in no other way."""
    if earlier.run.max_steps != later.run.max_steps or not (earlier.has_exact_steps and later.has_exact_steps):
        return True
    before = earlier.run.history.series("learning_rate")
    after = later.run.history.series("learning_rate")
    _, rows_before, rows_after = np.intersect1d(before.steps, after.steps, return_indices=True)
    return bool(np.allclose(before.values[rows_before], after.values[rows_after], rtol=SAME_LEARNING_RATE, atol=0))


def _add_launch(accounts: list[Account], launch: Account) -> None:
    resumable = []
    if launch.start() > 0 or launch.interval is None:
        resumable = [account for account in accounts if _is_like(account, launch) and may_resume(account, launch)]
    if not resumable:
        accounts.append(launch)
        return
    latest_first = reversed(resumable)
    resumed = max(latest_first, key=lambda account: _likelihood(account, launch))
    accounts.remove(resumed)
    accounts.append(_resumed(resumed, launch))


def _is_like(first: Account, second: Account) -> bool:
    """Whether the two were written the same way. The end of a printed history resumes no launch."""
    return first.kind == second.kind and first.record.may_repeat == second.record.may_repeat


def _likelihood(earlier: Account, later: Account) -> tuple[bool, bool, bool, bool]:
    """A key by which the launch that was resumed is the greatest."""
    redone = compare(later, earlier)
    return (
        bool(redone.values) and not redone.conflict,
        earlier.places[-1].file == later.places[0].file,
        earlier.run.max_steps == later.run.max_steps,
        not earlier.run.ended,
    )


def _add_results(accounts: list[Account], evaluation: Account) -> None:
    """An evaluation measured the weights of the launch just before it, unless it was made at another step."""
    same_kind = [account for account in accounts if account.kind == evaluation.kind]
    same_file = [account for account in same_kind if account.places[-1].file == evaluation.places[0].file]
    step = evaluation.run.step
    candidates = [account for account in same_file or same_kind if account.run.step == step]
    if same_file and (step == 0 or not same_file[-1].has_exact_steps):
        candidates = same_file
    if not candidates:
        return
    trained = candidates[-1]
    history = trained.run.history
    # A later evaluation under the same names may be of the next model, before its training.
    results = {**evaluation.run.history.after_training, **history.after_training}
    sizes = {**evaluation.run.history.result_sizes, **history.result_sizes}
    run = replace(trained.run, history=replace(history, after_training=results, result_sizes=sizes))
    accounts[accounts.index(trained)] = trained.with_run(run)


def _resumed(earlier: Account, later: Account) -> Account:
    """The two as one account. The later launch's rows replace those that it redid."""
    first_redone_step = later.densest_series.step(0)
    if later.record.start_step and later.run.timeline.has_steps:
        first_redone_step = min(first_redone_step, later.record.start_step + 1)
    kept = map_series(earlier.run.history, lambda series: series.before(first_redone_step))
    history = overlay(kept, later.run.history)
    run = replace(
        later.run,
        history=replace(history, totals=later.run.history.totals, after_training=later.run.history.after_training),
        settings={**later.run.settings, **_without_plan(earlier.run.settings, later.run.settings)},
        max_steps=later.run.max_steps or earlier.run.max_steps,
        trainer=later.run.trainer or earlier.run.trainer,
        notices=tuple(dict.fromkeys((*earlier.run.notices, *later.run.notices))),
    )
    has_exact_steps = earlier.record.has_exact_steps and later.record.has_exact_steps
    record = replace(earlier.record, run=run, has_exact_steps=has_exact_steps, start_step=earlier.start())
    return Account(record, (*earlier.places, *later.places))


def _without_plan(earlier: settings.Settings, later: settings.Settings) -> dict[str, settings.Value]:
    """The earlier launch's settings, less its plan if the later one has its own."""
    has_own_plan = any(key in later for key in _PLAN)
    return {key: value for key, value in earlier.items() if not (has_own_plan and key in _PLAN)}
