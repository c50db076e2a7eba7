"""Read what any training loop other than the Trainer's prints: Keras, MLX-LM, fairseq, or one written by hand.

`lines` and `layouts` parse each line, and `launches` sorts the lines into the launches that `printed` defines. This
module makes their records, with the timeline and the end that `progress` works out.
"""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from generator.model.history import BY_EPOCH, BY_STEP, TICKS_PER_EPOCH
from generator.model.main_metrics import main_task_metrics, measure_name
from generator.model.metrics import describe
from generator.model.results import SCORES_WITHOUT_SPLIT, UNNAMED_DATA
from generator.model.run import Run
from generator.readers.base import Record, Rounding, run_from_columns, with_results
from generator.readers.history import Column
from generator.readers.loops.boosting import boosting_as_epochs
from generator.readers.loops.launches import launches_in, split_launches
from generator.readers.loops.layouts import is_quality
from generator.readers.loops.lines import parse_lines
from generator.readers.loops.printed import Launch, Name, Printed
from generator.readers.loops.progress import (
    Axis,
    axis_of,
    with_end,
    with_plan,
    with_stated_length,
    with_validation_size,
    without_doubtful_plan,
)
from generator.readers.loops.repeats import title_repeats
from generator.readers.loops.ultralytics import KNOWN_BY, ultralytics_records
from generator.readers.loops.wordings import UNNAMED_SCORE
from generator.readers.names import curve_keys, models_in, parse_name, trainer_keys
from generator.readers.rows import Mask
from generator.readers.scrub import publishable

COUNTED_FROM_ZERO = "The output counts epochs from 0. Here they are counted from 1, so each is one higher."
FIRST_CUTOFF = "The output lists scores for several cut-offs without naming them. Here each score is the list's first."
OVERPRINTED = "The training went on, but its later lines were written over one another and can't be read."
ROUNDS_AS_EPOCHS = "The output counts rounds. Here each round is called an epoch."
SELECTING_SCORE = "The output doesn't name the data on which it picks its best model. Here it counts as validation."
SUM_NEVER_RESET = (
    "The printed total loss only grows, as a sum that is never reset does. Here each value is its increase."
)
SPREAD_OVER_EPOCH = "The output doesn't say how long an epoch is, so the rows within each epoch are spread evenly."

# A larger log is parsed only if samples of it show a training, so that other programs' logs cost little time.
ALWAYS_PARSED_BYTES = 1_000_000
SAMPLE_COUNT = 50
SAMPLE_BYTES = 2_500

LEAST_BATCHES_IN_EPOCH = 3  # two lines for each epoch may as well be training and validation

# `{'exact_match': 34.1, 'f1': 72.3}`, as a metric returns it. A dict with a split or an epoch is the Trainer's.
_DICT_OF_SCORES = rb"\{(?:'(?!eval_|test_|train_|epoch|step|loss)[\w@.-]++': (?:[\w.]++\()?[\d.e-]++\)?(?:, )?)++\}"
_OTHER_DICT = re.compile(rb"(?!%b)\{[^{}]{0,5000}+\}" % _DICT_OF_SCORES)
_CLOSING_DICTS = re.compile(rb"(?:%b\s*+)++\Z" % _DICT_OF_SCORES)
CLOSING_BYTES = 2_000

FEWEST_LATER_LINES = 3  # a callback may print fewer between two epochs
_WITHIN_TRAINING = re.compile(rb"(?i)epoch|val_|loss:|warn")
_CRASH = re.compile(rb"(?i)killed|cancel|terminated|abort|exceeded|out of memory|segmentation fault|error:")

# These names are too common in other programs' output to show by themselves that a model was trained.
_EVERYDAY_NAMES = frozenset(("error", "err", "precision", "exact", "margin", "map", "correlation", "per", "der", "em"))


def loop_records(log: bytes, kind: str) -> list[Record]:
    """Return a record for each launch in a console log, which is in UTF-8."""
    records = _printed_records(log, kind)
    if records or not (rounds := boosting_as_epochs(log)):
        return records
    return [record.with_notice(ROUNDS_AS_EPOCHS) for record in _printed_records(rounds, kind)]


def _printed_records(log: bytes, kind: str) -> list[Record]:
    has_tables = any(sign.encode() in log for sign in KNOWN_BY)
    if has_tables and (tables := ultralytics_records(log.decode(errors="replace"), kind)):
        return _with_telling_names(tables)
    if len(log) > ALWAYS_PARSED_BYTES and not _samples_show_training(log):
        return []
    launches = launches_in(log).launches
    for launch in launches:
        launch.is_followed = launch is not launches[-1] or _ends_in_other_text(log)
    runs = [launch for launch in launches if _is_run(launch)]
    _title_by_banners(runs)
    _title_by_models(runs)
    title_repeats(runs)
    records = [launch_record(launch, kind, may_be_running=True) for launch in launches]
    return _with_telling_names([record for record in records if record is not None])


def _ends_in_other_text(log: bytes) -> bool:
    """Tell whether the last lines are no training's, as a job scheduler's closing account is, and tell of no crash."""
    last_lines = [line for line in log[-CLOSING_BYTES:].splitlines() if line.strip()][-FEWEST_LATER_LINES:]
    return not any(map(_WITHIN_TRAINING.search, last_lines)) and not _CRASH.search(log[-CLOSING_BYTES:])


def _title_by_banners(launches: list[Launch]) -> None:
    """Title the launches with the parts of their ruled banners that differ, if those tell more launches apart."""
    parts = [
        [part.strip() for banner in reversed(launch.banners) if banner for part in banner.split("|")]
        for launch in launches
    ]
    shared = {part for own in parts[:1] for part in own if all(part in other for other in parts)}
    titles = [", ".join(part for part in own if part not in shared) for own in parts]
    own_titles = {launch.title for launch in launches}
    if all(titles) and ("" in own_titles or len(set(titles)) > len(own_titles)):
        for launch, title in zip(launches, titles, strict=True):
            launch.title = title


def _title_by_models(launches: list[Launch]) -> None:
    """Title the launches with their models' names, if all have one and those tell more launches apart."""
    names = [launch.model_name for launch in launches]
    titles = {launch.title for launch in launches}
    if all(names) and len(set(names)) > (1 if "" in titles else len(titles)):
        for launch in launches:
            launch.title = launch.model_name


def _with_telling_names(records: list[Record]) -> list[Record]:
    """Keep the titles that launches printed as their names, if every launch has one and they are not all the same."""
    counts = Counter(record.name for record in records)
    if len(counts) == 1 or not all(counts):
        return [replace(record, name="") for record in records]
    named = []
    for number, record in enumerate(records, 1):
        named.append(record if counts[record.name] == 1 else replace(record, name=f"{record.name} (run {number})"))
    return named


def _samples_show_training(log: bytes) -> bool:
    """Tell whether samples from all over the log, and from its first epoch and loss, have a counter and a figure."""
    starts = [*range(0, len(log), len(log) // SAMPLE_COUNT), len(log) - SAMPLE_BYTES]
    starts += [max(log.find(word) - SAMPLE_BYTES // 2, 0) for word in (b"poch", b"oss")]
    samples = b"\n".join(log[start : start + SAMPLE_BYTES] for start in starts)
    layouts = {layout for layout, _ in parse_lines(samples)}
    has_counter = any(layout.epoch or layout.step for layout in layouts)
    return has_counter and any(_shows_training(figure.metric) for layout in layouts for figure in layout.figures)


def _shows_training(metric: str) -> bool:
    return is_quality(metric) and metric not in _EVERYDAY_NAMES


def launch_record(launch: Launch, kind: str, *, may_be_running: bool) -> Record | None:
    """Return the launch's record, or None if its figures make no run.

    `may_be_running` is true for a log, which may be read while it is written. A saved cell has usually run to its end.
    """
    if not _is_run(launch):
        return None
    axis = axis_of(launch)
    if axis is None:
        return None
    columns, results = _columns_and_results(launch, axis)
    increases = _increases_of_sums(launch, columns)
    columns |= increases
    keys = curve_keys(columns)
    columns = {key: columns[name] for name, key in keys.items()}
    if not columns:
        return None
    if axis.epochs is not None:
        columns["epoch"] = Column(axis.steps, axis.epochs)

    run = run_from_columns(columns, kind, by_trainer=False, timeline=BY_EPOCH if axis.by_epoch else BY_STEP)
    notices = {
        COUNTED_FROM_ZERO: axis.counts_from_zero,
        ROUNDS_AS_EPOCHS: launch.counts_rounds,
        FIRST_CUTOFF: launch.has_unnamed_cutoffs,
        SELECTING_SCORE: launch.has_selecting_score,
        SUM_NEVER_RESET: bool(increases),
        OVERPRINTED: launch.is_overprinted and launch.has_begun_more,
    }
    run = run.with_notices(*(notice for notice, applies in notices.items() if applies))
    run = with_validation_size(run, launch.validation_size)
    is_spread = not axis.is_within_epoch.any() and any(
        _is_printed_for_batches(*item) and not _is_stray(*item, launch) for item in launch.figures.items()
    )
    if axis.is_estimated or (is_spread and axis.by_epoch):
        run = run.with_notices(SPREAD_OVER_EPOCH)
    if not results and _has_scores_without_split(launch):
        run = run.with_notices(SCORES_WITHOUT_SPLIT)
    if not run.history.evaluation and _may_evaluate_unnamed_data(launch):
        run = run.with_notices(UNNAMED_DATA)
    run = with_end(with_plan(run, launch, axis), launch, axis, may_be_running)
    run = without_doubtful_plan(with_stated_length(run, launch, axis), launch, axis)
    run = with_results(run, {key: results[name] for name, key in trainer_keys(results).items()})
    run = with_end_after_test(run, launch)
    starts_at_first_epoch = axis.by_epoch and axis.steps[0] <= TICKS_PER_EPOCH
    name = launch.title if publishable(launch.title) == launch.title else ""
    is_no_resume = starts_at_first_epoch or launch.is_one_of_series
    start_step = 0 if is_no_resume else None
    return Record(
        run, name=name, rounding=_rounding(launch), start_step=start_step, data_source=launch.data_set or None
    )


LEAST_ECHOED_SHARE = 0.8  # of a printed curve's values, which must be the Trainer's for the curve to be an echo


def echoes(record: Record, run: Run) -> bool:
    """Tell whether the record only repeats a curve of the run, as when a cell prints the Trainer's history."""
    history = record.run.history
    for key in history.evaluation or ("loss",):
        printed = history.series(key).finite.values
        logged = np.sort(run.history.series(key).finite.values)
        if len(printed) and record.rounding.are_among(printed, logged).mean() >= LEAST_ECHOED_SHARE:
            return True
    return False


def with_end_after_test(run: Run, launch: Launch) -> Run:
    """Leave the end open for a run that was tested short of its plan: it stopped early, or tests now and then."""
    was_tested = any(key.startswith("test_") for key in run.history.after_training)
    is_open = was_tested and run.ended is False and not (launch.has_begun_more or launch.event)
    return replace(run, ended=None) if is_open else run


def _is_run(launch: Launch) -> bool:
    """Tell whether a measure of quality was printed at two places, or at the only epoch that was planned or shown."""
    was_cut_short = launch.has_begun_more and not launch.shares_output and launch.has_at_last_place("val")
    least_places = 1 if launch.is_keras or launch.planned_epochs == 1 or launch.is_one_of_series or was_cut_short else 2
    for name, printed in launch.figures.items():
        is_curve = printed.place_count >= least_places or _is_printed_for_batches(name, printed)
        is_idle = not any(printed.values) and "loss" not in name[1]  # a score that is always zero
        if (
            (_shows_training(name[1]) or name == ("train", UNNAMED_SCORE))
            and is_curve
            and not is_idle
            and not all(text.isdigit() for text in printed.spellings)
        ):
            return True
    return False


def _is_printed_for_batches(name: Name, printed: Printed) -> bool:
    """Tell whether a training figure was printed again and again with only its epoch, and so for single batches."""
    least_values = LEAST_BATCHES_IN_EPOCH * printed.place_count
    return name[0] in ("", "train") and len(printed.values) >= least_values and len(set(printed.values)) >= least_values


# From printed figures to columns and results


class _Curve(NamedTuple):
    column: Column
    is_batch: Mask  # for each value, whether it was printed within an epoch


def _columns_and_results(launch: Launch, axis: Axis) -> tuple[dict[str, Column], dict[str, float]]:
    """Return the curves and the results, under names for `trainer_keys`."""
    curves = {}
    results: dict[str, float] = {}
    validated: dict[str, float] = {}
    for name, printed in launch.figures.items():
        places = np.frombuffer(printed.places, dtype=np.int64)
        if name[0] == "test" and (axis.steps[places] == axis.steps.max()).all():
            results |= _agreed_results({name: printed})
        elif launch.is_later_validation(name):
            validated |= _agreed_results({name: printed})
        elif _is_stray(name, printed, launch) or _restates_a_curve(name, printed, launch):
            continue
        elif not _is_rate_rounded_to_zero(name, printed):
            curves[name] = _between_batches(printed, launch, axis) or _curve(name, printed, axis)
    reported = _reported_results(launch)
    results = results or {name: value for name, value in reported.items() if name.startswith("test_")}
    if not results and (launch.is_tested or all(split in ("", "train") for split, _ in curves)):
        strays = {name: shown for name, shown in launch.figures.items() if _is_stray(name, shown, launch)}
        final = {name: shown for name, shown in strays.items() if shown.places[0] == launch.place_count - 1}
        scores = reported | _unsplit_scores(final)
        results = {"test_" * launch.is_tested + name: value for name, value in scores.items()}
    return _with_batches_apart(curves), validated | results


FEWEST_SUMS = 3
LEAST_SECOND_SHARE = 0.25  # the second epoch's loss, as a share of the first's; a smaller rise may be a real one
MOST_LATER_SHARE = 1.1  # any later epoch's; a loss that diverges rises by more


def _increases_of_sums(launch: Launch, columns: dict[str, Column]) -> dict[str, Column]:
    """Return each epoch's part of any loss that is called a sum, and grows by about an epoch's worth each time."""
    found = {}
    for name, printed in launch.figures.items():
        column = columns.get(_logged_name(name))
        if not printed.is_sum or "loss" not in name[1] or column is None or len(column.values) < FEWEST_SUMS:
            continue
        is_positive = np.isfinite(column.values) & (column.values > 0)
        if not is_positive.all() or (np.diff(column.steps) != column.steps[0]).any():
            continue
        parts = np.diff(column.values, prepend=0)
        if parts.min() > 0 and parts[1] >= LEAST_SECOND_SHARE * parts[0] and parts.max() <= MOST_LATER_SHARE * parts[0]:
            found[_logged_name(name)] = Column(column.steps, parts)
    return found


def _unsplit_scores(figures: dict[Name, Printed]) -> dict[str, float]:
    """Return the scores that name no data, unless one has several values."""
    scores = {metric: shown.values for (split, metric), shown in figures.items() if not split and is_score(metric)}
    return (
        {}
        if any(len(set(values)) > 1 for values in scores.values())
        else {name: values[0] for name, values in scores.items()}
    )


def is_score(metric: str) -> bool:
    """Tell whether the name is surely that of a task metric."""
    return _shows_training(metric) and "loss" not in metric


def with_later_scores(run: Run, log: bytes) -> Run:
    """Add the scores that a script printed after the Trainer's rows, in lines such as `Test accuracy: 0.91`."""
    output = split_launches(parse_lines(_OTHER_DICT.sub(b"", log[-ALWAYS_PARSED_BYTES:]) + b"\n"))
    if output.launches or not run.ended:
        return run
    results = _agreed_results(output.loose_figures)
    if run.history.evaluation:  # a further figure called `eval_` may be the test set's
        results = {key: value for key, value in results.items() if key.startswith("test_")}
    elif not results and not run.results:
        results = _unsplit_scores(output.loose_figures)
    own = {key: results[name] for name, key in trainer_keys(results).items() if not models_in(name)}
    return with_results(run, {key: value for key, value in own.items() if key not in run.history.after_training})


def closing_scores(log: bytes) -> dict[str, float]:
    """Return the scores in the dicts with which a log ends."""
    dicts = _CLOSING_DICTS.search(log[-CLOSING_BYTES:])
    return final_figures(dicts[0]) if dicts else {}


def final_figures(text: bytes) -> dict[str, float]:
    """Return the scores in a text that tells of one evaluation, and of no training."""
    output = split_launches(parse_lines(text + b"\n"))
    figures = {name: shown for name, shown in output.loose_figures.items() if _shows_training(name[1])}
    figures |= {name: shown for name, shown in output.loose_reported.items() if name not in figures}
    if output.launches or any(len(set(shown.values)) > 1 for shown in figures.values()):
        return {}
    return {_key(name): shown.values[0] for name, shown in figures.items() if name[0] != "train"}


def _reported_results(launch: Launch) -> dict[str, float]:
    """Return the totals of the one classification report that followed the training."""
    last_place = launch.place_count - 1
    if any(printed.places.tolist() != [last_place] for printed in launch.reported.values()):
        return {}
    return {_logged_name(name): printed.values[0] for name, printed in launch.reported.items()}


def _has_scores_without_split(launch: Launch) -> bool:
    """Tell whether a score with no split followed the training, in its own output or in a later cell."""
    strays = [name for name, printed in launch.figures.items() if _is_stray(name, printed, launch)]
    reported = () if _reports_only_evaluation(launch) else launch.reported
    names = (*strays, *reported)
    return any(not split and is_score(metric) for split, metric in names)


def _may_evaluate_unnamed_data(launch: Launch) -> bool:
    """Tell whether each epoch has a score with no split, other than the accuracy that loops count as they train."""
    scores = (
        describe(_key(name))
        for name, printed in launch.figures.items()
        if not name[0] and len(printed.values) == printed.place_count == launch.place_count
    )
    return not launch.is_keras and any(measure_name(one.key) != "accuracy" for one in main_task_metrics(scores, "eval"))


def _reports_only_evaluation(launch: Launch) -> bool:
    """Tell whether a classification report goes with the launch's only evaluation, which was taken as its score."""
    counts = [printed.place_count for name, printed in launch.figures.items() if name[0] == "val"]
    return max(counts, default=0) == 1 and launch.has_at_last_place("val")


def _is_stray(name: Name, printed: Printed, launch: Launch) -> bool:
    """Tell whether a figure with no counter and no split is too rare for a curve, as a setting or a final score is."""
    split, metric = name
    is_summary = printed.place_count == 1 < launch.place_count  # several such values are other runs', and no batches'
    if split or printed.has_own_counter or (_is_printed_for_batches(name, printed) and not is_summary):
        return False
    least_places = 2 if is_quality(metric) else 3
    return printed.place_count < min(least_places, launch.place_count)


def _restates_a_curve(name: Name, printed: Printed, launch: Launch) -> bool:
    """Tell whether a summary printed a curve's figure once more in other words, as `accuracy` after `acc`."""
    if printed.has_own_counter or printed.place_count > 1:
        return False
    return any(_key(other) == _key(name) and curve.place_count > 1 for other, curve in launch.figures.items())


def _is_rate_rounded_to_zero(name: Name, printed: Printed) -> bool:
    """Tell whether a learning rate was printed in too coarse a format for its size, as `0.0000`."""
    if name[1] not in ("lr", "learning_rate") or 0 not in printed.values:
        return False
    return all("e" not in text.lower() and text != "0.0" for text in printed.spellings)


def _curve(name: Name, printed: Printed, axis: Axis) -> _Curve:
    """Place the values. Where several were printed at one place, as by several GPUs, the first counts."""
    places = np.frombuffer(printed.places, dtype=np.int64)
    values = np.frombuffer(printed.values)
    if axis.by_epoch and not axis.is_within_epoch[places].any() and _is_printed_for_batches(name, printed):
        ranks = np.arange(1, len(places) + 1) - places.searchsorted(places)
        ticks = axis.steps[places] - TICKS_PER_EPOCH + TICKS_PER_EPOCH * ranks // ranks.max()
        return _Curve(Column(ticks, values), np.ones(len(places), dtype=bool))
    if printed.place_count < len(places):
        is_first = np.diff(places, prepend=-1) > 0
        places, values = places[is_first], values[is_first]
    is_batch = axis.is_within_epoch[places]
    if not printed.has_own_counter:
        is_batch |= is_batch.any()  # a line that follows each batch's also follows the epoch's last one
    return _Curve(Column(axis.steps[places], values), is_batch)


def _between_batches(printed: Printed, launch: Launch, axis: Axis) -> _Curve | None:
    """Place several evaluations of one epoch by the batches that were printed before each, if batches part them all."""
    loss = launch.training_loss
    counts = np.array(printed.batches_before)
    if loss is None or len(counts) != len(printed.values) or printed.place_count == len(counts):
        return None
    steps = _curve(("", "loss"), loss, axis).column.steps
    if len(steps) != len(loss.values) or counts[-1] > len(steps) or not (np.diff(counts) > 0).all():
        return None
    return _Curve(Column(steps[counts - 1], np.frombuffer(printed.values)), np.zeros(len(counts), dtype=bool))


def _with_batches_apart(curves: dict[Name, _Curve]) -> dict[str, Column]:
    """Where a training metric was printed for batches and for whole epochs, give the batches a series of their own."""
    training = {name: curve for name, curve in curves.items() if name[0] in ("", "train") and is_quality(name[1])}
    of_epochs = {metric for (_, metric), curve in training.items() if not curve.is_batch.all()}
    columns = {}
    for name, (column, is_batch) in curves.items():
        is_apart = is_batch & (name in training and name[1] in of_epochs)
        for logged_name, chosen in ((_logged_name(name), ~is_apart), (f"{name[1]}_step", is_apart)):
            if chosen.all():
                columns[logged_name] = column
            elif chosen.any():
                columns[logged_name] = Column(column.steps[chosen], column.values[chosen])
    return columns


def _agreed_results(figures: dict[Name, Printed]) -> dict[str, float]:
    """Return the test and validation figures. If one was printed with two values, they are of several models."""
    results = {}
    for name, printed in figures.items():
        if name[0] not in ("val", "test") or not is_quality(name[1]):
            continue
        if len(set(printed.values)) > 1:
            return {}
        results[_key(name)] = printed.values[0]
    return results


def _logged_name(name: Name) -> str:
    split, metric = name
    return f"{split}_{metric}" if split else metric


def _key(name: Name) -> str:
    return parse_name(_logged_name(name)).key


def _rounding(launch: Launch) -> Rounding:
    """Return the coarsest rounding of any measure of quality. Its longest spelling has the trailing zeros."""
    decimals = []
    digits = []
    for (_, metric), printed in launch.figures.items():
        if not is_quality(metric):
            continue
        spellings = [text.lower().partition("e") for text in printed.spellings if text[-1].isdigit()]
        fixed = [len(mantissa.partition(".")[2]) for mantissa, exponent_mark, _ in spellings if not exponent_mark]
        scientific = [sum(map(str.isdigit, mantissa)) for mantissa, exponent_mark, _ in spellings if exponent_mark]
        decimals += [max(fixed)] if fixed else []
        digits += [max(scientific)] if scientific else []
    return Rounding(min(digits, default=None), min(decimals, default=None))
