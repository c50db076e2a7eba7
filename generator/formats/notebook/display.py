"""The HTML that the Trainer shows in a notebook -> its progress bar and its table."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import takewhile

from generator.formats.columns import Row
from generator.formats.results_table import TRAINING_LOSS, VALIDATION_LOSS, table_rows

# `[462/500 4:11:26 < 20:46, 0.03 it/s, Epoch 0.09/1]`. An evaluation's bar has no epoch.
_LABEL = re.compile(
    r"\[ {0,15}\d{1,15}/(?P<total>\d{1,15}) [^\[\]]{0,80}"
    r"Epoch (?P<epoch>\d{1,15}(?P<decimals>\.\d\d)?)/(?P<epochs>\d{1,20})(?:\.0)?\]"
)
FEWEST_EARLY_LINES = 2  # one short line may as well have lost a cell
_STEP = re.compile(r"\d{1,15}", re.ASCII)


@dataclass(frozen=True)
class TrainingBar:
    """Until training ends, `value` is one step ahead. When it ends, `epoch` is cut to a whole number."""

    value: int
    planned_steps: int
    epoch: float
    is_epoch_whole: bool
    planned_epochs: int


@dataclass(frozen=True)
class Display:
    """A training's table with its bar or, with no bar, what `evaluate()` shows outside training in version 5."""

    bar: TrainingBar | None
    rows: list[Row]
    is_of_evaluations: bool
    has_ragged_rows: bool


class _Parser(HTMLParser):
    """Collects the first bar's value, the table's cells, and the text outside them."""

    def __init__(self) -> None:
        super().__init__()
        self.bar_values: list[str] = []
        self.lines: list[list[str]] = []
        self.outside_texts: list[str] = []
        self._is_in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "progress":
            self.bar_values.append(dict(attrs).get("value") or "")
        elif tag == "tr":
            self.lines.append([])
            self._is_in_cell = False
        elif tag in ("th", "td") and self.lines:
            self.lines[-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag: str) -> None:
        if tag in ("th", "td"):
            self._is_in_cell = False

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            self.lines[-1][-1] += data
        else:
            self.outside_texts.append(data)


def read_display(html: str) -> Display | None:
    """What the HTML shows, or None if it is not one of the Trainer's tables."""
    if f"<th>{TRAINING_LOSS}</th>" not in html:
        return None
    parser = _Parser()
    try:
        parser.feed(html)
    except AssertionError:  # how html.parser refuses a malformed declaration
        return None
    if not parser.lines:
        return None

    headings, *lines = parser.lines
    bar = _training_bar(parser)
    is_lone_evaluation = headings[:2] == [TRAINING_LOSS, VALIDATION_LOSS] and len(lines) == 1
    if bar is None and not is_lone_evaluation:
        return None
    aligned_lines = _aligned(lines, len(headings))
    rows = table_rows(headings, aligned_lines)
    return Display(bar, rows, is_of_evaluations=VALIDATION_LOSS in headings, has_ragged_rows=aligned_lines != lines)


def _aligned(lines: list[list[str]], width: int) -> list[list[str]]:
    """Keep only the step of a line with a cell too many or too few, since its figures may be in the wrong columns.

    Opening lines that are short alike are right: a column was added after they were written.
    """
    widths = [len(line) for line in lines]
    early_count = len(list(takewhile(lambda other: other == widths[0] < width, widths)))
    if early_count < FEWEST_EARLY_LINES:
        early_count = 0
    aligned = lines[:early_count]
    for line in lines[early_count:]:
        if len(line) == width or not line:
            aligned.append(line)
        elif _STEP.fullmatch(line[0].strip()):
            aligned.append(line[:1])
    return aligned


def _training_bar(parser: _Parser) -> TrainingBar | None:
    label = _LABEL.search("".join(parser.outside_texts))
    if label is None or not parser.bar_values or not _STEP.fullmatch(parser.bar_values[0]):
        return None
    return TrainingBar(
        value=int(parser.bar_values[0]),
        planned_steps=int(label["total"]),
        epoch=float(label["epoch"]),
        is_epoch_whole=label["decimals"] is None,
        planned_epochs=max(int(label["epochs"]), 1),
    )
