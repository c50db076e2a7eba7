"""The evidence that two records are of one run: values that agree within their rounding, or a link."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from generator.model.history import TICKS_PER_EPOCH, with_keys_spelled_as_in
from generator.model.main_metrics import PERCENT
from generator.model.metrics import describe
from generator.model.run import TRAINING_REWARDS
from generator.model.series import Floats, Series
from generator.readers.base import Record

# Values that agree

SHORTEST_SHIFTED_OVERLAP = 3  # fewer values could agree somewhere in a long log by chance
MOST_SHIFTS_TRIED = 20
SHORTEST_FLAT_OVERLAP = 3
ROWS_SEARCHED_AROUND = 2
DECISIVE_EPOCH_VALUES = 5  # so many equal figures of whole epochs outweigh a different training loss
EQUAL_VALUES_PER_OUTLIER = 20  # distinct ones, in the same series
SAME_TOTAL = 1e-6  # an event file has the closing row in single precision
LEAST_PERCENT_RATIO = 20  # an error that fell from 1.5 to 0.9 kept its scale
SAME_ROUNDING = 0.5  # one digit more or less changes the error tenfold
EPOCH_LOSS = "loss_epoch"  # Lightning's mean of an epoch's losses

Rows = NDArray[np.intp]


@dataclass
class Agreement:
    """How far two records agree.

    `values` are the distinct values, other than 0 and NaN, on which they agree before any `conflict`. `steps` maps
    each step of the first record at which they agree to the same position in the second. `keys_with_outliers` are
    the series that agree but for a stray value.
    """

    values: set[float] = field(default_factory=set)
    steps: dict[int, int] = field(default_factory=dict)
    conflict: bool = False
    keys_with_outliers: list[str] = field(default_factory=list)

    @property
    def is_flat(self) -> bool:
        """Whether they agree on several rows, which hold at most one value besides 0 and NaN."""
        return len(self.steps) >= SHORTEST_FLAT_OVERLAP and len(self.values) <= 1 and not self.conflict


def compare(first: Record, second: Record) -> Agreement:
    """Compare the two records' losses, rewards and evaluations, as far as both go.

    In a dead run those may never change. Then the rest of the training log decides, such as the learning rate.
    """
    ours, theirs = first.run.history, second.run.history
    if ours.evaluation.keys() - theirs.evaluation.keys() and theirs.evaluation.keys() - ours.evaluation.keys():
        second = replace(second, run=replace(second.run, history=with_keys_spelled_as_in(ours, theirs)))
    agreement = _compare_keys(first, second, _comparable_keys(first, second))
    if agreement.conflict and first.reader != second.reader and not (first.run.trainer or second.run.trainer):
        return _agreement_on_epochs(first, second) or agreement
    if not agreement.is_flat or first.reader == second.reader:
        return agreement
    shared_keys = ours.training.keys() & theirs.training.keys()
    rest = _compare_keys(first, second, sorted(shared_keys - {"loss"}))
    losses = _compare_keys(first, second, sorted(shared_keys & {"loss"}))  # a stale loss may agree, but needn't
    values = agreement.values | rest.values | (set() if losses.conflict else losses.values)
    return Agreement(values, agreement.steps, rest.conflict)


def _agreement_on_epochs(first: Record, second: Record) -> Agreement | None:
    """Compare only the figures of whole epochs, and return None unless they show one run.

    Two records of a loop can average its training loss differently, as Keras 3's progress bar and its history do.
    """
    ours, theirs = first.run.history, second.run.history
    keys = [key for key in (*ours.evaluation, EPOCH_LOSS) if ours.series(key) and theirs.series(key)]
    agreement = _compare_keys(first, second, keys)
    return agreement if not agreement.conflict and len(agreement.values) >= DECISIVE_EPOCH_VALUES else None


def have_same_timings(first: Record, second: Record) -> bool | None:
    """Tell whether any evaluation took equally long in both records; None if they don't both time one.

    A rerun with the same seed can repeat every value, but not the time that an evaluation took.
    """
    their_sets = {eval_set.prefix: eval_set for eval_set in second.run.history.eval_sets}
    are_equal: list[bool] = []
    for eval_set in first.run.history.eval_sets:
        if eval_set.prefix in their_sets:
            ours, theirs = _starting_alike(first, second, eval_set.runtime, their_sets[eval_set.prefix].runtime)
            our_rows, their_rows = _paired_rows(first, second, ours, theirs)
            are_equal += _are_equal(first, second, ours.values[our_rows], theirs.values[their_rows]).tolist()
    if not are_equal:
        return None
    return any(are_equal)


def have_same_durations(first: Record, second: Record) -> bool | None:
    """Tell whether a loop's own timings, such as `epoch_time`, are all equal; None if the two share none."""
    ours, theirs = first.run.history, second.run.history
    keys = [key for key in ours.training if key in theirs.training and describe(key).kind == "timing"]
    return not _compare_keys(first, second, keys).conflict if keys else None


def have_same_totals(first: Record, second: Record) -> bool:
    """Tell whether both records close with the same mean loss and runtime."""
    ours, theirs = first.run.history.totals, second.run.history.totals
    if ours is None or theirs is None:
        return False
    pairs = ((ours.mean_loss, theirs.mean_loss), (ours.runtime, theirs.runtime))
    return all(one and other and math.isclose(one, other, rel_tol=SAME_TOTAL) for one, other in pairs)


def _comparable_keys(first: Record, second: Record) -> list[str]:
    training_keys = list(TRAINING_REWARDS)
    if first.has_stale_loss == second.has_stale_loss:
        training_keys.append("loss")
    ours = first.run.history
    theirs = second.run.history
    keys = [key for key in training_keys if key in ours.training and key in theirs.training]
    return keys + [key for key in ours.evaluation if key in theirs.evaluation]


def _compare_keys(first: Record, second: Record, keys: list[str]) -> Agreement:
    agreement = Agreement()
    pair = (first, second)
    for key in keys:
        first, ours = _beside(key, *pair)
        second, theirs = _beside(key, *reversed(pair))
        if key in first.run.history.evaluation:
            ours, theirs = _starting_alike(first, second, ours, theirs)
        our_rows, their_rows = _paired_rows(first, second, ours, theirs)
        is_equal = _are_equal(first, second, ours.values[our_rows], theirs.values[their_rows])
        if not is_equal.all() and (across_gaps := _paired_across_gaps(first, second, ours, theirs)):
            our_rows, their_rows = across_gaps
            is_equal = np.ones(len(our_rows), dtype=bool)
        ours = ours[our_rows]
        theirs = theirs[their_rows]
        if _differ_only_in_outliers(ours, is_equal) and may_have_outliers(first, second):
            agreement.keys_with_outliers.append(key)
        elif not is_equal.all():
            agreement.conflict = True
            first_difference = int(is_equal.argmin())
            ours = ours[:first_difference]
            theirs = theirs[:first_difference]
        is_telling = np.isfinite(ours.values) & (ours.values != 0)
        agreement.values.update(ours.values[is_telling].tolist())
        agreement.steps.update(zip(ours.steps.tolist(), theirs.steps.tolist(), strict=True))
    return agreement


def may_have_outliers(first: Record, second: Record) -> bool:
    """Tell whether these are two kinds of log that a loop wrote into one folder, which may differ in a stray value."""
    if first.reader == second.reader or first.run.trainer or second.run.trainer:
        return False
    return not {file.parent for file in first.files}.isdisjoint(file.parent for file in second.files)


def _differ_only_in_outliers(ours: Series, is_equal: NDArray[np.bool_]) -> bool:
    """Tell whether a few values differ among many that agree. Two trainings that part never meet again."""
    if is_equal.all() or not is_equal[-1]:
        return False
    return len(np.unique(ours.values[is_equal])) >= EQUAL_VALUES_PER_OUTLIER * int((~is_equal).sum())


def is_in_percent(key: str, series: Series, other: Series) -> bool:
    """Tell whether the series gives percentages where the other gives fractions, as a console log may."""
    if describe(key).kind != "task" or not series or not other:
        return False
    highest, other_highest = series.values.max(), other.values.max()
    return bool(highest > 1 >= other_highest and highest > LEAST_PERCENT_RATIO * other_highest)


def _beside(key: str, record: Record, other: Record) -> tuple[Record, Series]:
    """Return the record and its series, with percentages as fractions if the other record has fractions."""
    series = record.run.history.series(key)
    if not is_in_percent(key, series, other.run.history.series(key)):
        return record, series
    if record.rounding.decimals is not None:
        record = replace(record, rounding=record.rounding._replace(decimals=record.rounding.decimals + 2))
    return record, Series(series.steps, series.values / PERCENT)


def _starting_alike(first: Record, second: Record, ours: Series, theirs: Series) -> tuple[Series, Series]:
    """Drop an evaluation at step 0 that only one series has. A state lacks an evaluation from before `train()`."""
    if not ours or not theirs or (ours.at(0) is not None and theirs.at(0) is not None):
        return ours, theirs
    if _are_equal(first, second, ours.values[:1], theirs.values[:1]).all():
        return ours, theirs  # one of the two counts its epochs from 0
    return ours.after(0), theirs.after(0)


def _are_equal(first: Record, second: Record, ours: Floats, theirs: Floats) -> NDArray[np.bool_]:
    if ours.shape == theirs.shape and (are_same := ours == theirs).all():
        return np.asarray(are_same)
    our_error, their_error = first.rounding.own_tolerance(ours), second.rounding.own_tolerance(theirs)
    allowed = our_error + their_error
    if first.reader == second.reader:  # one value that is rounded twice alike gives one figure, and not 1.8 and 1.9
        allowed = np.where(np.isclose(our_error, their_error, rtol=SAME_ROUNDING, atol=0), our_error, allowed)
    both_broke = ~np.isfinite(ours) & ~np.isfinite(theirs)
    with np.errstate(invalid="ignore"):
        are_close: NDArray[np.bool_] = np.abs(ours - theirs) <= allowed
    return are_close | both_broke


def _paired_rows(first: Record, second: Record, ours: Series, theirs: Series) -> tuple[Rows, Rows]:
    """Return the rows of two series that are the same moments: by step if both records know it, and else by order."""
    if first.knows_steps and second.knows_steps:
        _, our_rows, their_rows = np.intersect1d(ours.steps, theirs.steps, assume_unique=True, return_indices=True)
        return our_rows, their_rows
    if ours and theirs and (sums_up(first, second) or sums_up(second, first)):
        return np.array([len(ours) - 1]), np.array([len(theirs) - 1])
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


def sums_up(summary: Record, other: Record) -> bool:
    """Tell whether a record is one row at the other's last step, as in a tracker's exported table of runs."""
    is_one_row = summary.knows_steps and len(summary.densest_series) == 1
    return is_one_row and other.run.timeline.has_steps and summary.run.step == other.run.step


def is_last_phase(part: Record, whole: Record) -> bool:
    """Tell whether a record only repeats the last epochs of a longer one, as the history of a second `fit` does."""
    if part.run.timeline.has_steps or part.start() > 0:
        return False
    keys = _comparable_keys(part, whole)
    for key in keys:
        ours, theirs = part.run.history.series(key).values, whole.run.history.series(key).values
        if not 0 < len(ours) < len(theirs) or not _are_equal(part, whole, ours, theirs[-len(ours) :]).all():
            return False
    return any(len(np.unique(part.run.history.series(key).values)) >= DECISIVE_EPOCH_VALUES for key in keys)


def _paired_across_gaps(first: Record, second: Record, ours: Series, theirs: Series) -> tuple[Rows, Rows] | None:
    """Pair the rows of a log that has lost some lines with those of a fuller record. None unless every row is found.

    Rows are looked for only near their estimated position, since any value turns up somewhere in a long log.
    """
    if first.knows_steps and second.knows_steps:
        return None
    if len(ours) > len(theirs):
        swapped = _paired_across_gaps(second, first, theirs, ours)
        return swapped and (swapped[1], swapped[0])
    if not SHORTEST_SHIFTED_OVERLAP <= len(ours) < len(theirs):
        return None
    by_epoch = not (first.run.timeline.has_steps and second.run.timeline.has_steps)
    positions = _positions(first, ours, by_epoch)
    their_positions = _positions(second, theirs, by_epoch)
    if positions is None or their_positions is None:
        return None

    found: list[int] = []
    for value, near in zip(ours.values[:, None], their_positions.searchsorted(positions).tolist(), strict=True):
        start = max(near - ROWS_SEARCHED_AROUND, found[-1] + 1 if found else 0)
        is_equal = _are_equal(first, second, value, theirs.values[start : near + ROWS_SEARCHED_AROUND + 1])
        if not is_equal.any():
            return None
        found.append(start + int(is_equal.argmax()))
    return np.arange(len(ours)), np.array(found)


def _positions(record: Record, series: Series, by_epoch: bool) -> Floats | None:
    """Return the step, or else the epoch, of each row of one of the record's series."""
    if not by_epoch:
        return series.steps.astype(np.float64)
    if not record.run.timeline.has_steps:
        return series.steps / TICKS_PER_EPOCH
    epochs = record.run.history.epochs
    return np.interp(series.steps, epochs.steps, epochs.values) if epochs else None


def _row_where_it_begins(late: Record, other: Record, late_series: Series, other_series: Series) -> int | None:
    """Return the row of the other series from which on it agrees with the series that starts late."""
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


def overlap_in_time(first: Record, second: Record) -> bool | None:
    """Tell whether the two records were being written at the same time; None if either has no wall times."""
    ours = first.run.history.wall_times
    theirs = second.run.history.wall_times
    if not ours or not theirs:
        return None
    return ours.value(0) <= theirs.value(-1) and theirs.value(0) <= ours.value(-1)


def is_same_launch(first: Sequence[Record], second: Sequence[Record]) -> bool | None:
    """Tell whether the timings show that two groups of records come from one launch; None if they show nothing."""
    signs = {have_same_timings(ours, theirs) for ours in first for theirs in second}
    signs |= {overlap_in_time(ours, theirs) or None for ours in first for theirs in second}
    if True in signs:
        return True
    if False in signs:
        return False
    return None


# Links. A run's splits, processes and launches in a tracker may share no values, so that only where their files are,
# and what those are called, ties them together.

_SPLIT_WORD = re.compile(r"(?<![a-z])(?:train(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|dev|test)(?![a-z])")
_INTERVAL_WORD = re.compile(r"(?<![^_.-])(?:steps?|batch(?:es)?|iters?|epochs?|history)(?![^_.-])")  # `a_steps.csv`
_RANK = re.compile(r"(?<![a-z])(?:rank|worker)[-_. ]?(\d+)")
_WRITING_PROCESS = re.compile(r"tfevents\.\d+\.(.+\.\d+)\.\d+$")  # its host and its process id

LEAST_SHARE_OF_LONGER_LOG = 0.5  # evaluations that end sooner count something else, such as epochs
LOCKSTEP_SECONDS = 5  # the processes of one training wait for each other at every step


def links_of(record: Record) -> set[str]:
    """Return keys that the run's other records may have too."""
    if record.tracker_id:
        return {f"{_tracker_of(record)} {record.tracker_id}"}
    file = record.files[0]
    name = file.name.lower()
    folder_name = file.parent.name.lower()
    name_in_any_folder = "" if "tfevents" in name else name
    links = set()
    for word in (_SPLIT_WORD, _RANK):
        if word.search(name):
            links.add(f"{file.parent}/{word.sub('*', name)}")
        if word.search(folder_name):
            links.add(f"{file.parent.parent}/{word.sub('*', folder_name)}/{name_in_any_folder}")
    if _INTERVAL_WORD.search(name):
        links.add(f"{file.parent}/{_INTERVAL_WORD.sub('*', file.stem.lower())}")
    if process := _WRITING_PROCESS.search(name):  # `add_scalars` writes each series into a folder of its own
        links.update(f"{folder} {process[1]}" for folder in (file.parent, file.parent.parent))
    return links


def are_linked(first: Sequence[Record], second: Sequence[Record]) -> bool:
    return any(links_of(ours) & links_of(theirs) for ours in first for theirs in second)


def is_same_tracker_run(first: Record, second: Record) -> bool | None:
    """Tell whether a tracker gave both records one id; None unless both are from that tracker."""
    if first.tracker_id is None or second.tracker_id is None or _tracker_of(first) != _tracker_of(second):
        return None
    return first.tracker_id == second.tracker_id


def _tracker_of(record: Record) -> str:
    return "wandb" if record.reader == "console" else record.reader  # only W&B keeps a run's console log


def complete_each_other(first: Sequence[Record], second: Sequence[Record]) -> bool:
    """Tell whether two groups of records cover one stretch of training, and each logs what the other doesn't."""
    our_keys = _quality_keys(first)
    their_keys = _quality_keys(second)
    if not our_keys or not their_keys or our_keys & their_keys:
        return False
    pairs = [(ours, theirs) for ours in first for theirs in second]
    return all(_cover_one_stretch(*pair) and overlap_in_time(*pair) is not False for pair in pairs)


def _quality_keys(records: Sequence[Record]) -> set[str]:
    keys = {key for record in records for key in (*record.run.history.training, *record.run.history.evaluation)}
    return {key for key in keys if describe(key).is_quality}


def _cover_one_stretch(first: Record, second: Record) -> bool:
    """Tell whether two files' records both start at 0, and the shorter reaches at least half as far as the longer."""
    if not set(first.files).isdisjoint(second.files) or first.start() > 0 or second.start() > 0:
        return False
    ends = sorted((first.run.epoch or 0, second.run.epoch or 0))
    if first.run.timeline == second.run.timeline:
        ends = sorted((first.run.step, second.run.step))
    elif steps_as_epochs(first, second) or steps_as_epochs(second, first):
        return True
    return ends[0] > 0 and ends[0] >= LEAST_SHARE_OF_LONGER_LOG * ends[1]


def steps_as_epochs(events: Record, by_epoch: Record) -> dict[int, int]:
    """Map an event file's steps to a log's epochs, if they count one by one and there are just as many."""
    steps, ticks = events.densest_series.steps, by_epoch.densest_series.steps
    if events.reader != "events" or events.run.trainer or by_epoch.run.timeline.has_steps:
        return {}
    if not len(steps) == len(ticks) >= DECISIVE_EPOCH_VALUES:
        return {}
    offsets = set((ticks / TICKS_PER_EPOCH - steps).tolist())
    return dict(zip(steps.tolist(), ticks.tolist(), strict=True)) if offsets in ({0}, {1}) else {}


def are_processes_of_one_run(first: Record, second: Record) -> bool:
    """Tell whether two processes of one distributed training wrote the records, each with its own batches' figures.

    They log the same keys at the same steps and rates. They also either write into one folder in lockstep, or have
    numbers in their names, of which one is 0.
    """
    ours = first.run.history
    theirs = second.run.history
    if first.reader != second.reader or first.tracker_id or not set(first.files).isdisjoint(second.files):
        return False
    if ours.training.keys() != theirs.training.keys() or first.run.settings != second.run.settings:
        return False
    rows = min(len(first.densest_series), len(second.densest_series))
    if rows < 2 or not np.array_equal(first.densest_series.steps[:rows], second.densest_series.steps[:rows]):
        return False
    if not np.array_equal(ours.series("learning_rate").values[:rows], theirs.series("learning_rate").values[:rows]):
        return False
    ranks = {_rank(first), _rank(second)}
    if None not in ranks:
        return 0 in ranks and len(ranks) == 2 and are_linked([first], [second])
    return first.files[0].parent == second.files[0].parent and _are_in_lockstep(ours.wall_times, theirs.wall_times)


def _rank(record: Record) -> int | None:
    file = record.files[0]
    match = _RANK.search(file.name.lower()) or _RANK.search(file.parent.name.lower())
    return int(match[1]) if match else None


def _are_in_lockstep(ours: Series, theirs: Series) -> bool:
    """Tell whether two logs wrote each step at the same time, and not just within a training that took seconds."""
    _, our_rows, their_rows = np.intersect1d(ours.steps, theirs.steps, assume_unique=True, return_indices=True)
    if len(our_rows) < 2:
        return False
    times = ours.values[our_rows]
    largest_gap = np.abs(times - theirs.values[their_rows]).max()
    return bool(largest_gap <= min(LOCKSTEP_SECONDS, np.diff(times).mean()))
