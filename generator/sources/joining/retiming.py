"""An account that goes by epoch, or has estimated steps, moved onto the steps of a better one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from generator.model.history import map_series
from generator.model.series import Series, Steps
from generator.sources.joining.account import Account
from generator.sources.joining.agreement import compare


def retimed(account: Account, guides: Sequence[Account]) -> Account | None:
    """The account on the guides' steps; None if nothing shows how its places map to theirs."""
    guide = guides[0]
    known_steps: dict[int, int] = {}
    for other in reversed(guides):
        known_steps |= compare(account, other).steps
    known_steps.pop(0, None)
    if not known_steps:
        if account.run.timeline == guide.run.timeline:
            return account
        return None
    known_steps = {0: 0, **_continued_at_interval(account, guide, known_steps), **known_steps}
    old_steps = np.array(sorted(known_steps))
    new_steps = np.maximum.accumulate([known_steps[step] for step in old_steps.tolist()])

    def moved(steps: Steps) -> Steps:
        within = np.interp(steps, old_steps, new_steps)
        beyond = steps * (new_steps[-1] / old_steps[-1])
        return np.where(steps <= old_steps[-1], within, beyond).round().astype(np.int64)

    def move_series(series: Series) -> Series:
        steps, first_rows = np.unique(moved(series.steps), return_index=True)
        return Series(steps, series.values[first_rows])

    run = replace(
        account.run,
        history=map_series(account.run.history, move_series),
        step=int(moved(np.array([account.run.step]))[0]),
        timeline=guide.run.timeline,
    )
    return Account(replace(account.record, run=run, has_exact_steps=False), account.places)


def _continued_at_interval(account: Account, guide: Account, known_steps: dict[int, int]) -> dict[int, int]:
    """Steps for the losses that follow the guide's last. Its constant logging interval is surer than rounded epochs."""
    guide_loss = guide.run.history.series("loss")
    intervals = set(np.diff(guide_loss.after(1).steps).tolist())  # step 1 may be logged besides
    if len(intervals) != 1 or account.record.has_stale_loss or guide.record.has_stale_loss:
        return {}
    interval = intervals.pop()
    steps = {}
    last_step = None
    for old_step in account.run.history.series("loss").steps.tolist():
        if old_step in known_steps:
            last_step = known_steps[old_step]
        elif last_step is not None:
            last_step += interval
            steps[old_step] = last_step
    return steps
