"""Sort a loop's printed lines into launches."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np

from generator.model.main_metrics import canonical_name
from generator.model.metrics import describe
from generator.readers.base import tells_of_resume
from generator.readers.loops.counters import is_federated, rounds_as_epochs, with_bars_as_epochs, with_counts_as_epochs
from generator.readers.loops.layouts import Figure, Layout, RuledBanner, Split, is_quality, model_and_measure
from generator.readers.loops.lines import Line, Stretch, parse_lines, tables_as_lines, with_epoch_headings
from generator.readers.loops.printed import (
    NONE,
    NOWHERE,
    Best,
    Launch,
    Name,
    Place,
    Printed,
    add_figures,
    add_values,
    count_in,
    counts_on_to_total,
    forget_last_place,
    goes_back,
    may_resume,
    repeats,
)
from generator.readers.loops.subjects import divide_by_subject
from generator.readers.loops.wordings import UNNAMED, UNNAMED_SCORE
from generator.readers.names import models_in


class Output(NamedTuple):
    """The launches in a log or a cell, and the figures that were printed before any counter."""

    launches: list[Launch]
    loose_figures: dict[Name, Printed]
    loose_reported: dict[Name, Printed]  # in classification reports


MOST_INTERLEAVED_BYTES = 300_000

# `ResNet-50 | Train Loss: 0.08`, `[ResNet-50] Epoch 3 loss 0.08`, `Epoch 3/5 | ResNet-50 | loss 0.08`
_MODELS_LINE = re.compile(
    rb"(?im)^(?P<counter>(?:\[?epoch[ \d/\[\]]++[|:,-]? *+)?+)\[?(?P<model>(?:(?!loss|acc|epoch)[\w .+-]){2,40}?) *+"
    rb"(?:[|:\]]|-+>|- )(?P<figures>.*(?:loss|acc).*)"
)
_LETTERED_MODEL = re.compile(r"model_(?:[a-d]|\d)")


def launches_in(log: bytes, *, reads_tables: bool = True) -> Output:
    """Sort a log's lines into launches. Models that take turns in one loop get a launch each.

    A table or a bar of epochs counts only if no lines tell of a training, since it may only sum them up.
    """
    lines = _MODELS_LINE.finditer(log) if len(log) <= MOST_INTERLEAVED_BYTES else ()
    turns = [name for name, _ in groupby(line["model"] for line in lines)]
    models = [name for name in dict.fromkeys(turns) if models_in(name.decode())]
    turns = [name for name in turns if name in models]

    def launches_of(model: bytes) -> list[Launch]:
        def keep_if_own(line: re.Match[bytes]) -> bytes:
            if line["model"] == model:
                return line["counter"] + line["figures"]
            return b"" if line["model"] in models else line[0]

        launches = split_launches(parse_lines(_MODELS_LINE.sub(keep_if_own, log))).launches
        for launch in launches:
            launch.title, launch.shares_output = model.decode().strip(), True
        return launches

    take_turns = len(models) > 1 and turns[: 2 * len(models)] == 2 * models and not launches_of(b"")
    launches = [launch for model in models for launch in launches_of(model)] if take_turns else []
    output = Output(launches, {}, {}) if launches else split_launches(parse_lines(log))
    has_curve = any(launch.place_count > 1 for launch in output.launches)
    if (not has_curve or is_federated(log)) and (by_round := _launches_by_round(log)):
        return by_round
    if has_curve:
        return output
    spelled_out = (reads_tables and tables_as_lines(log)) or with_epoch_headings(log) or with_bars_as_epochs(log)
    spelled_out = spelled_out or with_counts_as_epochs(log)
    return split_launches(parse_lines(spelled_out)) if spelled_out else output


def _launches_by_round(log: bytes) -> Output | None:
    output = split_launches(parse_lines(rounds_as_epochs(log)))
    for launch in output.launches:
        launch.counts_rounds = True
    return output if any(launch.place_count > 1 for launch in output.launches) else None


def split_launches(lines: Iterable[Line | Stretch]) -> Output:
    """Sort the lines into launches. The running figures in tqdm's bars count only if there are no others."""
    printed = _Splitter()
    drawn = _Splitter()
    for line in lines:
        if isinstance(line, Stretch):
            printed.take_stretch(line)
            continue
        layout, numbers = line
        if layout.bar == "tqdm":
            printed.take_bar_as_heading(layout, numbers)
        else:
            printed.take(layout, numbers)
        if layout.bar == "tqdm" or not layout.figures or (drawn.launches and _is_held_out(layout)):
            drawn.take(layout, numbers)
    prefers_bars = not printed.launches or (_has_curve(drawn.launches) and not _has_curve(printed.launches))
    trainings = _without_recalled_epochs(drawn.launches if prefers_bars else printed.launches)
    for launch in trainings:
        _settle_unnamed_figures(launch.figures)
        _settle_scores_after_validation(launch.figures)
        _settle_selecting_score(launch)
    for figures in (printed.loose_figures, *(launch.figures for launch in trainings)):
        divide_by_subject(figures)
    launches = [own for launch in trainings for own in _one_for_each_model(launch)]
    # A launch that broke off in its first epoch counts as the others with its total do.
    whole_totals = {launch.last_with_step.total for launch in launches if counts_on_to_total(launch)} - {NONE}
    for launch in launches:
        is_in_first_epoch = launch.last.epoch == launch.places[0]
        launch.counts_whole_run = launch.last_with_step.total in whole_totals and (
            is_in_first_epoch or counts_on_to_total(launch)
        )
        launch.shares_output = len(launches) > 1
        if launch.is_one_of_series:
            launch.title = launch.title or launch.description
        _settle_baseline(launch.figures, is_own=launch.shares_output and launch is launches[0])
    if trainings[1:] and not prefers_bars:
        _drop_summary(trainings[-1], trainings[:-1])
    _settle_baseline(printed.loose_figures, is_own=False)
    return Output(launches, printed.loose_figures, printed.loose_reported)


def _is_held_out(layout: Layout) -> bool:
    return not layout.bar and all(figure.split in ("val", "test") for figure in layout.figures)


def _has_curve(launches: list[Launch]) -> bool:
    """Tell whether a measure of quality was printed with a counter, or at several places."""
    figures = (item for launch in launches for item in launch.figures.items())
    return any(
        is_quality(metric) and (shown.has_own_counter or shown.place_count > 1) for (_, metric), shown in figures
    )


def _without_recalled_epochs(launches: list[Launch]) -> list[Launch]:
    """Give a training the test results that follow a mention of one of its epochs, as `Using the model of epoch 3`."""
    kept = launches[:1]
    for launch in launches[1:]:
        trained = kept[-1]
        if not _recalls_an_epoch(launch, trained):
            kept.append(launch)
            continue
        trained.event = trained.event or launch.event
        for name, printed in launch.test_results.items():
            printed.places = array("q", [trained.place_count - 1] * len(printed.values))
            trained.figures[name] = printed
    return kept


def _recalls_an_epoch(launch: Launch, trained: Launch) -> bool:
    """Tell whether a lone epoch has only new test figures, beside any that the training before it has printed."""
    is_lone = launch.place_count == 1 and launch.last.epoch > 1 and math.isnan(launch.last.step)
    if not is_lone or launch.planned_epochs or launch.title or launch.description or launch.repeats:
        return False
    return all(
        name not in trained.figures
        if name[0] == "test"
        else name in trained.figures and printed.values[0] in trained.figures[name].values
        for name, printed in launch.figures.items()
    )


def _settle_unnamed_figures(figures: dict[Name, Printed]) -> None:
    """Take `train 0.5 | val 0.6` for losses if the first falls, and for scores if all rise. Drop any other."""
    unnamed = {split: figures.pop((split, metric)) for split, metric in list(figures) if metric == UNNAMED}
    rises = {split: printed.values[-1] - printed.values[0] for split, printed in unnamed.items()}
    plain_loss = figures.get(("", "loss"), Printed())  # if it has other places, it is that of single batches
    has_loss = any((split, "loss") in figures or plain_loss.places == own.places for split, own in unnamed.items())
    is_scored = any(split in ("val", "test") and "loss" not in metric for split, metric in figures)
    if rises.keys() <= {"train"} or any(all(map(str.isdigit, printed.spellings)) for printed in unnamed.values()):
        return
    if rises.get("train", 0) < 0 and not has_loss:
        figures.update({(split, "loss"): printed for split, printed in unnamed.items()})
    elif all(rise > 0 for rise in rises.values()) and not is_scored:
        figures.update({(split, UNNAMED_SCORE): printed for split, printed in unnamed.items()})


def _settle_selecting_score(launch: Launch) -> None:
    """Give validation a score with no split, if the loop prints no other evaluation and keeps its best model by it."""
    if any(split in ("val", "test") and shown.place_count > 1 for (split, _), shown in launch.figures.items()):
        return
    scores = {
        metric: printed
        for (split, metric), printed in launch.figures.items()
        if not split and is_quality(metric) and describe(metric).kind == "task" and "reward" not in metric
        if len(printed.values) == printed.place_count > 1 and ("val", metric) not in launch.figures
    }
    chosen = next((printed for metric, printed in scores.items() if _selects(metric, printed, launch)), None)
    if chosen is None:
        return
    launch.has_selecting_score = True
    for metric, printed in scores.items():
        is_beside = printed.places == chosen.places and printed.has_own_counter == chosen.has_own_counter
        if printed is chosen or (is_beside and not (_is_accuracy(metric) and printed.has_own_counter)):
            launch.figures["val", metric] = launch.figures.pop(("", metric))


def _is_accuracy(metric: str) -> bool:
    return "acc" in metric


def _selects(metric: str, score: Printed, launch: Launch) -> bool:
    """Tell whether the lines about a best model quote the score's best, or come just when it sets a record.

    Loops count an accuracy as they train, so for that the line must also speak of validation.
    """
    mentions = [one for one in launch.bests if one.split != "train" and (one.split or not _is_accuracy(metric))]
    records = _records(score, is_rising=describe(metric).direction != "min")
    if not mentions or not records:
        return False
    if any(list(records.values())[-1] in one.values for one in mentions):
        return True
    loss = launch.training_loss
    places = {one.place_number for one in mentions}
    is_also_loss = loss is not None and _records(loss, is_rising=False).keys() == records.keys()
    return places == records.keys() and len(records) < score.place_count and not is_also_loss


def _records(printed: Printed, *, is_rising: bool) -> dict[int, float]:
    """Return each value that is better than all before it, by the number of its place."""
    records, best = {}, -math.inf
    for place, value in zip(printed.places, printed.values, strict=True):
        if (merit := value if is_rising else -value) > best:
            records[place], best = value, merit
    return records


def _settle_scores_after_validation(figures: dict[Name, Printed]) -> None:
    """Give validation a score with no split, if its line follows each validation loss."""
    loss = figures.get(("val", "loss"))
    for (split, metric), printed in list(figures.items()):
        follows_each = loss and printed.places == loss.places and printed.times_after_validation == len(loss.places) > 1
        if follows_each and not split and ("val", metric) not in figures:
            figures["val", metric] = figures.pop((split, metric))


def _one_for_each_model(launch: Launch) -> list[Launch]:
    """Divide a launch whose every score names a model, as in `CNN test accuracy: 0.5, ResNet test accuracy: 0.7`."""
    by_model: dict[str, dict[Name, Printed]] = defaultdict(lambda: defaultdict(Printed))
    for (split, name), printed in launch.figures.items():
        model, metric = model_and_measure(name)
        if (models_in(model) or _LETTERED_MODEL.fullmatch(model)) and is_quality(metric):
            by_model[model][split, metric] = printed
        elif is_quality(name):
            return [launch]
    scored = [
        any(split in ("val", "test") or "loss" not in metric for split, metric in figures)
        for figures in by_model.values()
    ]
    if len(by_model) < 2 or not all(scored):  # training losses alone may be the terms of one model's loss
        return [launch]
    return [replace(launch, figures=figures, title=model.replace("_", " ")) for model, figures in by_model.items()]


def _settle_baseline(figures: dict[Name, Printed], *, is_own: bool) -> None:
    """Keep a `Baseline test accuracy` only if it is the launch's own, as after the first of several trainings."""
    for split, metric in [name for name in figures if name[0] == "test" and name[1].startswith("baseline_")]:
        printed = figures.pop((split, metric))
        if is_own:
            figures.setdefault((split, metric.removeprefix("baseline_")), printed)


def _drop_summary(launch: Launch, earlier: list[Launch]) -> None:
    """Drop the test results that a closing summary repeats from earlier launches, as under `Best model: CNN`."""
    theirs = [item for other in earlier for item in other.test_results.items()]
    for name, printed in launch.test_results.items():
        measure = canonical_name(name[1])
        repeated = {value for other, shown in theirs if canonical_name(other[1]) == measure for value in shown.values}
        own_count = max((len(shown.values) for other, shown in theirs if other == name), default=0)
        later = [value for value in printed.values[own_count:] if value not in repeated]
        printed.values[own_count:] = array("d", later)
        del printed.places[len(printed.values) :]
        if not printed.values:
            del launch.figures[name]


def _closes_training(layout: Layout) -> bool:
    return layout.event in ("early stop", "end") or layout.wrap_up == "best weights"


class _Splitter:
    """Takes lines in order, and keeps track of the counters and the split that hold for a line without its own."""

    def __init__(self) -> None:
        self.launches: list[Launch] = []
        self.loose_figures: dict[Name, Printed] = defaultdict(Printed)
        self.loose_reported: dict[Name, Printed] = defaultdict(Printed)
        self._heading: Place | None = None  # from a counter that no figure has followed yet
        self._heading_plan: float | None = None
        self._has_printed_heading = False
        self._open_epoch = NONE  # the epoch that a line with only a step belongs to
        self._announced_epoch = NONE  # by the last heading such as `Epoch 3/10`
        self._awaits_bar = False  # no bar of Keras's has closed that epoch yet
        self._has_keras_bar = False
        self._last_bar: list[str] = []  # the numbers in the last of Keras's bars that closed an epoch
        self._awaits_evaluation = False  # a heading such as `Validating...` has had no figures yet but its batches'
        self._follows_validation = False  # the last figure that named a split was of validation
        self._split: Split = ""
        self._report_split: Split = ""
        self._subject = ""  # from a heading, until the next counter
        self._title = ""
        self._description = ""
        self._model_name = ""
        self._data_set = ""
        self._repeats: dict[str, str] = {}  # announced since the last figure
        self._validation_size: int | None = None  # announced since the last figure
        self._banners: list[RuledBanner] = []  # those that are open, the outermost first
        self._has_new_banner = False  # since the last figure
        self._has_started_script = False  # since the last figure
        self._running_metrics: set[str] = set()  # those printed for each batch of an evaluation

    def take(self, layout: Layout, numbers: list[str]) -> None:
        if layout.validation_size:
            size, _ = count_in(layout.validation_size, numbers)
            self._validation_size = int(size) if size > 0 else None
            return
        self._title = layout.title or self._title
        self._repeats.update(layout.repeats)
        self._subject = "" if layout.epoch or layout.step else layout.subject or self._subject
        if layout.banner:
            rule = layout.banner.rule
            outer = takewhile(lambda banner: banner.rule != rule, self._banners)
            self._banners = [*outer, layout.banner]
            self._has_new_banner |= bool(layout.banner.text)
        self._has_started_script |= layout.starts_script
        self._data_set = layout.data_set if layout.starts_script else self._data_set
        self._description = layout.description or self._description
        self._model_name = layout.model_name or self._model_name
        self._report_split = self._report_split if layout.report_split is None else layout.report_split
        if self._gives_settings(layout):
            return
        if layout.report_figure and not self.launches:
            add_values(self.loose_reported, 0, (layout.report_figure,), numbers, self._split, has_own_counter=False)
        elif layout.report_figure:
            launch = self.launches[-1]
            place_number = launch.place_count - 1
            figures = (layout.report_figure,)
            add_values(launch.reported, place_number, figures, numbers, self._report_split, has_own_counter=False)
        elif layout.bar == "keras":
            self._take_keras_bar(layout, numbers)
        elif layout.figures and not layout.is_running:
            self._take_figures(layout, numbers)
        elif layout.event is None:
            self._has_printed_heading |= layout.epoch is not None
            self._take_heading(layout, numbers)
        if self.launches:
            self._take_news(self.launches[-1], layout, numbers)

    def _take_news(self, launch: Launch, layout: Layout, numbers: list[str]) -> None:
        """Note what the line says of the launch's best model and of its end."""
        if layout.best_split is not None:
            values = [float(number.replace(",", "")) for number in numbers if "." in number]
            launch.bests.append(Best(launch.place_count - 1, layout.best_split, values))
        if layout.wrap_up and not self._has_started_script:
            launch.wrap_ups.setdefault(layout.wrap_up, launch.place_count)
        if layout.epochs_done:
            launch.stated_lengths.append(count_in(layout.epochs_done, numbers)[0])
        launch.event = launch.event or layout.event
        if self._heading is None and _closes_training(layout):
            self._close_training(launch)

    def _close_training(self, launch: Launch) -> None:
        """End the last epoch's heading, such as `Validation`, if that epoch's evaluation has been printed."""
        if self._split == "val" and launch.has_at_last_place("val"):
            self._split = ""
        launch.names_in_training = launch.names_in_training or frozenset(launch.figures)

    def _gives_settings(self, layout: Layout) -> bool:
        """Tell whether a line such as `lr=0.1` is about the next training, and is no row of the last one.

        It follows an announcement, or else the last training prints that figure beside its counters.
        """
        if not layout.figures or layout.epoch or layout.step or layout.bar or layout.event or self._heading:
            return False
        if not self.launches or any(is_quality(figure.metric) for figure in layout.figures):
            return False
        curves = (self.launches[-1].figures.get((figure.split, figure.metric)) for figure in layout.figures)
        names = (self._title, self._description, self._model_name)
        announced = (*names, self._repeats, self._has_new_banner, self._has_started_script)
        return any(announced) or all(curve and curve.has_own_counter for curve in curves)

    def take_stretch(self, stretch: Stretch) -> None:
        """Add many lines at once. They go on from the line that was taken last, and share what they don't print."""
        layout, columns = stretch
        launch = self.launches[-1]
        step_slot, total_slot = layout.step or (None, None)
        count = len(next(iter(columns.values())))
        places = np.tile(launch.last, (count, 1))
        for position, slot in enumerate((layout.epoch.slot if layout.epoch else None, step_slot, total_slot)):
            if slot is not None:
                places[:, position] = columns[slot]
        for figure in layout.figures:
            printed = launch.figures[figure.split, figure.metric]
            printed.places.frombytes((launch.place_count + np.arange(count, dtype=np.int64)).tobytes())
            printed.values.frombytes(columns[figure.slot].tobytes())
        launch.places.frombytes(places.tobytes())

    def take_bar_as_heading(self, layout: Layout, numbers: list[str]) -> None:
        """Take the epoch from a bar, unless the loop prints its own: bars go to another stream, and can be early."""
        if layout.epoch and not self._has_printed_heading:
            self._take_heading(Layout(epoch=layout.epoch), numbers)

    def _take_heading(self, layout: Layout, numbers: list[str]) -> None:
        epoch, planned_epochs = count_in(layout.epoch, numbers)
        step, total = count_in(layout.step, numbers)
        if layout.epoch:
            if not epoch.is_integer():
                return
            self._open_epoch = epoch
            self._heading = Place(epoch)
            if self.launches:
                self.launches[-1].is_overprinted |= layout.is_overprinted
            if planned_epochs > 0:
                self._announced_epoch, self._awaits_bar = epoch, True
            self._heading_plan = planned_epochs if planned_epochs > 0 else self._heading_plan
            if self.launches and epoch > self.launches[-1].last.epoch:
                self.launches[-1].has_begun_more = True
        if step.is_integer() and not layout.counts_batches and layout.split in ("", "train"):
            self._heading = Place(self._open_epoch, step, total)
        if layout.epoch or layout.split:
            self._split = layout.split
            self._awaits_evaluation = layout.split in ("val", "test")

    def _take_keras_bar(self, layout: Layout, numbers: list[str]) -> None:
        """Take a bar that closes an epoch. `evaluate()` draws the same bar, but with no heading and no `val_`."""
        self._has_keras_bar = True
        done, total = count_in(layout.step, numbers)
        has_validation = any(figure.split == "val" for figure in layout.figures)
        if not layout.figures or ((layout.is_running or done < total) and not has_validation):
            return
        launch = self.launches[-1] if self.launches else None
        is_leftover = layout.is_running or done < total or numbers == self._last_bar
        if launch and is_leftover and (launch.is_overprinted or self._is_epoch_closed(launch)):
            return
        is_repeat = launch is not None and self._heading is not None and self._heading.epoch == launch.last.epoch
        if launch and has_validation and self._is_epoch_open(launch):
            self._heading = launch.last  # a callback printed its figures between the heading and the bar
        elif launch and has_validation and launch.is_keras and not launch.has_at_last_place("val"):
            if self._heading is None or is_repeat:  # a callback's message split the bar in two
                forget_last_place(launch)
                self._heading = launch.last
        elif is_repeat and self._heading_plan is None:
            return  # the heading was a callback's message, and the bar is an evaluation's
        if self._heading is None and has_validation:
            self._heading, self._heading_plan = Place(1.0), 1.0  # a fit of one epoch has no heading
        if self._heading is not None:
            launch = self._launch_at(Place(self._heading.epoch), layout.figures)
            launch.is_keras, self._awaits_bar, self._last_bar = True, False, numbers
            add_figures(launch, layout.figures, numbers, "", has_own_counter=True)
            self._split = ""

    def _is_epoch_closed(self, launch: Launch) -> bool:
        return not self._awaits_bar and self._heading is None and launch.has_at_last_place("val")

    def _is_epoch_open(self, launch: Launch) -> bool:
        return self._awaits_bar and self._heading is None and launch.last.epoch == self._announced_epoch

    def _take_figures(self, layout: Layout, numbers: list[str]) -> None:
        epoch, planned_epochs = count_in(layout.epoch, numbers)
        step, total = count_in(layout.step, numbers)
        if (layout.epoch and math.isnan(epoch)) or (layout.step and not step.is_integer()):
            return
        if self._is_batch_under_heading(layout, epoch, step, total):
            return
        self._awaits_evaluation = False
        figures = layout.figures
        if self._subject:
            figures = tuple(figure._replace(subject=figure.subject or self._subject) for figure in figures)
        is_callbacks = self._has_keras_bar and not layout.step and all(figure.metric != "loss" for figure in figures)
        if is_callbacks and epoch == self._announced_epoch - 1:
            epoch += 1  # Keras passes its callbacks an epoch that is counted from 0
        if layout.split in ("val", "test") and self._is_evaluations_batch(layout, step, total):
            self._split = layout.split
            if step != total and not layout.bar:
                self._running_metrics.update(figure.metric for figure in figures)
            figures = tuple(figure for figure in figures if figure.metric not in self._running_metrics)
            step = total = NONE
            if not figures:
                return
        elif layout.epoch or layout.step:
            self._split = ""
        elif self._split in ("val", "test") and figures[0].is_running and not layout.split:
            return  # the rest of an evaluation's batch, on a line of its own

        place = self._place_of_late_evaluation(layout, epoch, step) or self._place(epoch, step, total)
        if place is None:
            figures = () if layout.has_unnamed_cutoffs else figures  # no run would say which entry was taken
            add_values(self.loose_figures, 0, figures, numbers, self._split, has_own_counter=False)
            return
        if planned_epochs > 0:
            self._heading_plan = planned_epochs
        launch = self._launch_at(place, figures, has_own_epoch=layout.epoch is not None)
        launch.has_unnamed_cutoffs |= layout.has_unnamed_cutoffs
        launch.counts_batches |= layout.counts_batches and not math.isnan(step)
        add_figures(launch, figures, numbers, self._split, has_own_counter=bool(layout.epoch or layout.step))
        self._count_scores_after_validation(launch, layout)

    def _count_scores_after_validation(self, launch: Launch, layout: Layout) -> None:
        splits = [figure.split for figure in layout.figures if figure.split]
        if splits or layout.epoch or layout.step:
            self._follows_validation = splits[-1:] == ["val"]
        elif self._follows_validation:
            for figure in layout.figures:
                printed = launch.figures.get(("", figure.metric))
                if printed and is_quality(figure.metric) and "loss" not in figure.metric:
                    printed.times_after_validation += 1

    def _is_batch_under_heading(self, layout: Layout, epoch: float, step: float, total: float) -> bool:
        """Tell whether the steps count again below an evaluation's heading, within the epoch that was trained."""
        if not self._awaits_evaluation or layout.split or layout.bar or not self.launches:
            return False
        trained = self.launches[-1].last_with_step
        is_same_epoch = trained.epoch == (self._open_epoch if math.isnan(epoch) else epoch)
        return is_same_epoch and step <= trained.step and total != trained.total

    def _is_evaluations_batch(self, layout: Layout, step: float, total: float) -> bool:
        """Tell whether an evaluation's line counts its own batches, as in `Test: [10/40]`, and not training steps."""
        if layout.bar:
            return True
        if math.isnan(step):
            return False
        trained = self.launches[-1].last_with_step if self.launches else NOWHERE
        if layout.counts_batches:
            return step != trained.step if math.isnan(total) else total != trained.total
        return step < trained.step and total != trained.total and (step > 0 or not math.isnan(total))

    def _place_of_late_evaluation(self, layout: Layout, epoch: float, step: float) -> Place | None:
        """Return the last place, if the line evaluates that step but the next epoch was already announced."""
        last = self.launches[-1].last if self.launches else NOWHERE
        is_late = layout.split in ("val", "test") and step == last.step and epoch == last.epoch - 1
        return last if is_late else None

    def _place(self, epoch: float, step: float, total: float) -> Place | None:
        """Return the place of a line with these counters. A line without any belongs to the last counter."""
        if not math.isnan(epoch):
            # After an epoch's summary, the steps that follow are the next epoch's, whose number is not known yet.
            self._open_epoch = NONE if math.isnan(step) else epoch
            if math.isnan(step) and self._heading is not None and self._heading.epoch == epoch:
                return self._heading
            return Place(epoch, step, total)
        if not math.isnan(step):
            return Place(self._open_epoch, step, total)
        if self._heading is not None:
            return self._heading
        if not self.launches:
            return None
        launch = self.launches[-1]
        has_ended_epoch = launch.counts_batches or not math.isnan(launch.last.total)
        if has_ended_epoch and not math.isnan(launch.last.epoch):
            return Place(launch.last.epoch)
        return launch.last

    def _launch_at(self, place: Place, figures: tuple[Figure, ...], *, has_own_epoch: bool = False) -> Launch:
        """Return the launch that goes on at this place, which is a new one if the counters have restarted."""
        launch = self.launches[-1] if self.launches else None
        has_done_only_epoch = has_own_epoch and launch and launch.planned_epochs == 1 and launch.event == "end"
        if (
            launch is None
            or goes_back(launch, place)
            or (self._has_started_script and not may_resume(launch, place))
            or self._begins_stage_after_test(launch, place)
            or (launch.is_last_epoch_only and self._announces_other_model(launch, figures))
            or ((self._heading_plan == 1 or has_done_only_epoch) and repeats(launch, place, figures))
        ):
            banners = tuple(banner.text for banner in self._banners if self._has_new_banner)
            launch = Launch(title=self._title, description=self._description, banners=banners, data_set=self._data_set)
            launch.validation_size, launch.repeats = self._validation_size, self._repeats
            launch.model_name = self._model_name
            self.launches.append(launch)
        if place != launch.last or not launch.places:
            launch.places.extend(place)
            launch.last = place
            if any(figure.split != "test" for figure in figures):
                launch.has_ignored_stop |= launch.event == "early stop"
                launch.event, launch.names_in_training = None, frozenset()
                launch.stated_lengths.clear()
        if not math.isnan(place.step):
            launch.last_with_step = place
        launch.planned_epochs = self._heading_plan or launch.planned_epochs
        launch.has_begun_more = False
        self._heading = self._heading_plan = self._validation_size = None
        self._title = self._description = self._model_name = ""
        self._repeats = {}
        self._has_started_script = self._has_new_banner = False
        return launch

    def _begins_stage_after_test(self, launch: Launch, place: Place) -> bool:
        """Tell whether a training under another name counts on from one that was tested only at its end."""
        banner = self._banners[-1].text if self._has_new_banner else ""
        name = self._title or banner
        if not name or name in (launch.title, *launch.banners) or tells_of_resume(name):
            return False
        has_own_name = bool(launch.title if self._title else any(launch.banners))
        return has_own_name and place.epoch > launch.last.epoch and launch.place_count > 1 and bool(launch.test_results)

    def _announces_other_model(self, launch: Launch, figures: tuple[Figure, ...]) -> bool:
        is_repeat = any((figure.split, figure.metric) in launch.figures for figure in figures)
        return is_repeat and self._description not in ("", launch.description)
