"""Hold what one launch of a loop printed: its places, and the figures at each."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from generator.readers.loops.layouts import Event, Figure, PrintedCount, Split, WrapUp, is_quality
from generator.readers.loops.lines import MAX_COUNT
from generator.readers.rows import check_key_count

SPELLINGS_KEPT = 50  # of each figure, to tell its rounding

NONE = math.nan

Name = tuple[Split, str]


class Place(NamedTuple):
    """Where in the training a line was printed. `total` is the 600 in `Step 100/600`. What is unknown is NaN."""

    epoch: float = NONE
    step: float = NONE
    total: float = NONE


NOWHERE = Place()


class Best(NamedTuple):
    """A line about the best model so far, with the split that it names and its decimal numbers."""

    place_number: int
    split: Split
    values: list[float]


@dataclass
class Printed:
    """The values that were printed under one name, each with the number of its place in the launch."""

    places: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    batches_before: list[int] = field(default_factory=list)  # training figures before each evaluation with no counter
    spellings: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)  # for each value, unless some were read as a stretch
    has_own_counter: bool = False  # it was printed on a line with a counter, or in Keras's bar
    is_sum: bool = False  # it was called a total or a sum
    times_after_validation: int = 0  # that it named no split, and a validation figure was the last one before its line
    is_running: bool = False  # its last value is a meter's mean so far, which a later one at that place replaces

    @property
    def place_count(self) -> int:
        places = np.frombuffer(self.places, dtype=np.int64)
        return int(np.count_nonzero(places[1:] != places[:-1])) + bool(self.places)


@dataclass
class Launch:
    """What one training loop printed. A long log has millions of places, so `places` is one flat array."""

    places: "array[float]" = field(default_factory=lambda: array("d"))
    figures: dict[Name, Printed] = field(default_factory=lambda: defaultdict(Printed))
    last: Place = NOWHERE
    last_with_step: Place = NOWHERE
    planned_epochs: float | None = None
    counts_batches: bool = False
    counts_whole_run: bool = False  # the 360 in `Epoch 2, 299/360` is the steps of all epochs together
    counts_rounds: bool = False  # its epochs were printed as rounds
    has_unnamed_cutoffs: bool = False  # some scores are the first entries of lists such as `ndcg=[0.05, 0.13]`
    is_keras: bool = False
    is_overprinted: bool = False  # its lines were written over one another, so its later epochs may be lost
    is_followed: bool = False  # the log goes on after its last epoch, with another launch or with other text
    event: Event | None = None  # the first that was announced after the last training figure
    names_in_training: frozenset[Name] = frozenset()  # of the figures before a line that ended the training, if any did
    has_ignored_stop: bool = False  # training went on after a line about early stopping, so such a line is no end
    wrap_ups: dict[WrapUp, int] = field(default_factory=dict)  # how many places there were when each first came
    stated_lengths: list[float] = field(default_factory=list)  # in epochs, by closing lines after its last figure
    bests: list[Best] = field(default_factory=list)
    has_selecting_score: bool = False  # a score with no split is taken for validation, since it chooses the best model
    has_begun_more: bool = False  # an epoch or a bar was started after the last figure
    reported: dict[Name, Printed] = field(default_factory=lambda: defaultdict(Printed))  # in classification reports
    title: str = ""  # from the last banner before its first figure
    description: str = ""  # of its model, if a line gave one just before its first figure
    model_name: str = ""  # from a line such as `Model: resnet18` before its first figure
    banners: tuple[str, ...] = ()  # the ruled ones that were open, if any was printed for this launch
    repeats: dict[str, str] = field(default_factory=dict)  # the numbers of the fold or seed that it was announced as
    data_set: str = ""  # from its script's arguments
    validation_size: int | None = None  # in examples, if Keras announced it
    shares_output: bool = False  # other launches were printed in the same log or cell
    is_tested: bool = False  # the code that follows its training measures test data, and no other

    @property
    def place_count(self) -> int:
        return len(self.places) // len(Place._fields)

    @property
    def is_last_epoch_only(self) -> bool:
        """Tell whether a model was announced, and then only one late epoch was printed."""
        return bool(self.description) and self.place_count == 1 and self.last.epoch > 1 and math.isnan(self.last.step)

    @property
    def is_one_of_series(self) -> bool:
        """Tell whether the output lists several models, and this one with only its last epoch."""
        return self.is_last_epoch_only and self.shares_output

    @property
    def is_wrapped_up(self) -> bool:
        """Tell whether the script went on to something that it did after no earlier epoch, such as saving."""
        return self.place_count > 1 and self.place_count in self.wrap_ups.values() and not self.has_begun_more

    @property
    def training_loss(self) -> Printed | None:
        return self.figures.get(("train", "loss")) or self.figures.get(("", "loss"))

    @property
    def test_results(self) -> dict[Name, Printed]:
        last = self.place_count - 1
        return {name: shown for name, shown in self.figures.items() if name[0] == "test" and shown.places[0] == last}

    def is_later_validation(self, name: Name) -> bool:
        """Tell whether a validation figure first came after a validated training, and so may be of any weights."""
        was_validated = any(split == "val" for split, _ in self.names_in_training)
        return was_validated and name[0] == "val" and name not in self.names_in_training

    def has_at_last_place(self, split: Split) -> bool:
        last = self.place_count - 1
        return any(name[0] == split and printed.places[-1] == last for name, printed in self.figures.items())


def count_in(counter: PrintedCount | None, numbers: list[str]) -> tuple[float, float]:
    """Return a counter's value and its total. Either is NaN if it is missing or unbelievable."""
    if counter is None:
        return NONE, NONE
    count = _number(numbers[counter.slot])
    total = NONE if counter.total_slot is None else _number(numbers[counter.total_slot])
    return count if 0 <= count <= MAX_COUNT else NONE, total if 0 < total <= MAX_COUNT else NONE


def _number(text: str) -> float:
    return float(text.replace(",", ""))


def counts_on_to_total(launch: Launch) -> bool:
    """Tell whether the steps count on from one epoch into the next, towards a total that stays the same."""
    places = np.frombuffer(launch.places).reshape(-1, len(Place._fields))
    epochs, steps, totals = places[~np.isnan(places).any(axis=1)].T
    begins_epoch = np.diff(np.floor(epochs)) > 0
    rises = np.diff(steps)
    if not begins_epoch.any() or (totals != totals[0]).any() or (steps > totals).any():
        return False
    return bool((rises >= 0).all() and (rises[begins_epoch] > 0).any())


def goes_back(launch: Launch, place: Place) -> bool:
    last = launch.last
    if place.epoch > last.epoch:
        return False
    if math.isnan(last.epoch) and not math.isnan(place.epoch):
        earlier_epochs = (epoch for epoch in launch.places[-3::-3] if not math.isnan(epoch))
        return place.epoch < next(earlier_epochs, 0)
    if math.isnan(place.epoch):
        return math.isnan(last.epoch) and place.step < last.step
    stepped = launch.last_with_step
    return place.epoch < last.epoch or (place.epoch == stepped.epoch and place.step < stepped.step)


def may_resume(launch: Launch, place: Place) -> bool:
    """Tell whether a script that was started again may go on with the launch. A lone late epoch is an excerpt."""
    is_excerpt = launch.place_count == 1 and launch.last.epoch > 1
    return not (is_excerpt or place.epoch > launch.last.epoch + 1)


def repeats(launch: Launch, place: Place, figures: tuple[Figure, ...]) -> bool:
    """Tell whether the figures were already printed for this whole epoch."""
    is_same_epoch = place.epoch == launch.last.epoch and math.isnan(place.step) and math.isnan(launch.last.step)
    return is_same_epoch and any((figure.split, figure.metric) in launch.figures for figure in figures)


def forget_last_place(launch: Launch) -> None:
    for name, printed in list(launch.figures.items()):
        if printed.places[-1] == launch.place_count - 1:
            printed.places.pop()
            printed.values.pop()
        if not printed.places:
            del launch.figures[name]


def add_figures(
    launch: Launch, figures: tuple[Figure, ...], numbers: list[str], split: Split, *, has_own_counter: bool
) -> None:
    add_values(launch.figures, launch.place_count - 1, figures, numbers, split, has_own_counter=has_own_counter)
    if not has_own_counter and (loss := launch.training_loss):
        for name, printed in launch.figures.items():
            if name[0] == "val" and len(printed.batches_before) == len(printed.values) - 1:
                printed.batches_before.append(len(loss.values))


def add_values(
    by_name: dict[Name, Printed],
    place_number: int,
    figures: tuple[Figure, ...],
    numbers: list[str],
    split: Split,
    *,
    has_own_counter: bool,
) -> None:
    """Add a line's figures. `split` is that of the heading above, and holds if the line names none."""
    if split and any(figure.split for figure in figures):
        split = ""
    for figure in figures:
        text = numbers[figure.slot]
        value = _number(text)
        if figure.out_of is not None:
            total = _number(numbers[figure.out_of])
            if not (value.is_integer() and 0 <= value <= total and total > 1):
                continue
            value /= total
            text = f"{value:.8f}"
        printed = by_name[figure.split or (split if is_quality(figure.metric) else ""), figure.metric]
        if printed.is_running and printed.places[-1:].tolist() == [place_number]:
            printed.places.pop()
            printed.values.pop()
            del printed.subjects[-1:]
        printed.is_running = figure.is_running and not has_own_counter and bool(figure.split or split)
        printed.places.append(place_number)
        printed.values.append(value)
        printed.subjects.append(figure.subject.format(*numbers) if "{" in figure.subject else figure.subject)
        printed.has_own_counter |= has_own_counter
        printed.is_sum |= figure.is_sum
        if len(printed.spellings) < SPELLINGS_KEPT:
            printed.spellings.append(text)
            check_key_count(len(by_name))
