"""How far a launch got and was to go, from its training bar or its banner."""

from collections import Counter
from dataclasses import dataclass

from generator.formats.console import bars
from generator.formats.console.launches import Launch

MOST_BARS_TRIED = 20
# A bar's clock and `train_runtime` start and stop a little apart, as when the best checkpoint is loaded in between.
CLOCK_SLACK_SHARE = 0.1
CLOCK_SLACK_SECONDS = 3


@dataclass(frozen=True)
class LaunchProgress:
    """All are steps. The last row was printed between the drawings `before_last_row` and `after_last_row`.

    `has_full_bar` says that no plan is known, but that the bar which is likeliest the training's stands at 100%.
    """

    planned: int | None = None
    reached: int | None = None
    before_last_row: int | None = None
    after_last_row: int | None = None
    has_full_bar: bool = False


def launch_progress(log: bytes, launch: Launch) -> LaunchProgress:
    """What the log tells of the launch's progress, apart from the steps of its rows."""
    planned = _stated_plan(launch)
    if planned is None:
        planned, is_full = _longest_bar(log, launch)
        if is_full and launch.closing is None:
            return LaunchProgress(has_full_bar=True)  # an evaluation's bar ends so too, and must not give the plan
    final_step = _stated_final_step(launch)
    if planned is None:
        return LaunchProgress(None, final_step, final_step, final_step)

    start, end = _stretch_of_bar(launch, planned)
    last_row = launch.last_row
    before = _step(bars.last_progress(log, planned, start, last_row.start))
    after = _step(bars.first_progress(log, planned, last_row.end, end))
    reached = _step(bars.last_progress(log, planned, start, end))
    if launch.closing is None:
        return LaunchProgress(planned, reached, before or after, after or before)
    final_step = final_step or reached or _plan_if_fulfilled(launch)
    return LaunchProgress(planned, final_step, final_step, final_step)


def _step(progress: bars.Progress | None) -> int | None:
    """A bar at 0 tells nothing: a notebook keeps only the first drawing of a bar that is a widget."""
    if progress is None or progress.step == 0:
        return None
    return progress.step


def _stated_final_step(launch: Launch) -> int | None:
    if launch.closing is None or "step" not in launch.closing.values:
        return None
    return int(launch.closing.values["step"])


def _stated_plan(launch: Launch) -> int | None:
    """Take the planned steps from the rows, the banner, or the bar that was redrawn around the rows."""
    if launch.last_row.planned_steps:
        return launch.last_row.planned_steps
    if launch.banner is not None:
        return launch.banner.planned_steps
    redrawn_totals = Counter(row.bar.total for row in launch.rows if row.bar is not None)
    for total, count in redrawn_totals.most_common(1):
        if count > 1 and 2 * count > len(launch.rows):
            return total
    return None


def _longest_bar(log: bytes, launch: Launch) -> tuple[int | None, bool]:
    """Find the longest-running bar that could be the training's. Return its total, and whether it got there."""
    last_row = launch.last_row
    candidates = [bar for bar in launch.opened_bars if bar.position < launch.rows[0].start]
    nearby_start = max(last_row.start - bars.NEARBY_BYTES, launch.start)
    nearby_end = min(last_row.end + bars.NEARBY_BYTES, launch.end)
    candidates += bars.plain_bars(log, nearby_start, nearby_end)
    totals = list(dict.fromkeys(bar.total for bar in candidates))

    fitting = []
    for total in totals[-MOST_BARS_TRIED:]:
        progress = bars.last_progress(log, total, *_stretch_of_bar(launch, total))
        if progress is not None and _could_be_training(log, launch, total, progress):
            fitting.append((progress.seconds, total, progress.step >= total))
    if not fitting:
        return None, False
    _, total, is_full = max(fitting)
    return total, is_full


def _could_be_training(log: bytes, launch: Launch, total: int, progress: bars.Progress) -> bool:
    """Whether a bar fits the launch. With the Trainer's bars off, the script's own are all that there is."""
    if total < len(launch.training_rows):
        return False
    if launch.closing is None:
        is_drawn_among_rows = bars.first_progress(log, total, launch.rows[0].end, launch.end) is not None
        return 0 < progress.step < total or (progress.step == total and is_drawn_among_rows)
    if launch.has_closed_with_plan(total):
        return True
    runtime: float = launch.closing.values["train_runtime"]
    slack = CLOCK_SLACK_SHARE * runtime + CLOCK_SLACK_SECONDS
    return progress.seconds > 0 and abs(progress.seconds - runtime) <= slack


def _stretch_of_bar(launch: Launch, total: int) -> tuple[int, int]:
    """Where in the log the launch's bar can be, as opposed to those of the launches before and after it."""
    start = launch.rows[0].start
    end = launch.end
    for bar in launch.opened_bars:
        if bar.total != total:
            continue
        if bar.position < launch.rows[0].start:
            start = bar.position
        elif bar.position > launch.last_row.end:
            end = min(end, bar.position)
    return start, end


def _plan_if_fulfilled(launch: Launch) -> int | None:
    """The planned steps, if the closing row's epoch shows that all were made."""
    banner = launch.banner
    if banner is None or banner.steps_per_epoch is None:
        return None
    last_epoch = launch.last_row.epoch
    most_steps = (last_epoch + launch.last_row.epoch_error) * (banner.steps_per_epoch + 1)
    if last_epoch > 0 and most_steps >= banner.planned_steps:
        return banner.planned_steps
    return None
