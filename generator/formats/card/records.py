"""A model card's text -> its record."""

import math
from dataclasses import replace

from generator.formats.card import sections
from generator.formats.card.resumed import mend
from generator.formats.card.settings import read_settings
from generator.formats.columns import Row, as_number, positive_number
from generator.formats.later_results import with_results
from generator.formats.record import Record, Rounding
from generator.formats.results_table import VALIDATION_LOSS, log_rows, metric_key, table_rows
from generator.formats.runs import run_from_rows
from generator.model.run import Run
from generator.model.settings import Settings

LAST_EPOCH_SHORTFALL = 0.01  # with gradient accumulation, three epochs can end at 2.99

MIXED_COLUMNS = (
    "After a resume, the Trainer wrote this card's figures under the wrong headings. "
    "Evaluations that can't be put back for sure are left out."
)

_ROUNDING = Rounding(decimals=4)
_CLOSING_RESULTS = "It achieves the following results on the evaluation set:"


def read_card(text: str) -> list[Record]:
    """The card's one record, or none if the Trainer didn't write it or evaluated nothing."""
    text = sections.without_our_section(text)
    if not sections.is_by_trainer(text):
        return []
    lines = [line.strip() for line in text.splitlines()]
    headings, table_lines = sections.results_table(lines)
    last_evaluation = _last_evaluation(lines)
    table = mend(headings, table_lines, last_evaluation)
    is_whole_log = sections.is_whole_log(headings)
    if is_whole_log:
        rows = log_rows(headings, table.lines)
    else:
        rows = table_rows(headings, table.lines)
    if not rows:
        return []

    settings = read_settings(lines)
    run = run_from_rows(rows, "card", by_trainer=True)
    run = with_results(run, _later_results(last_evaluation, rows[-1]))
    run = replace(_with_plan(run, settings), settings=settings)
    if table.unsure_count:
        run = replace(run, notices=(MIXED_COLUMNS,))
    # A resumed run's table has the rows of all its launches.
    return [Record(run, rounding=_ROUNDING, has_stale_loss=not is_whole_log, start_step=0)]


def _with_plan(run: Run, settings: Settings) -> Run:
    """The run with its plan. If the table stops short of it, the card doesn't tell where the training ended."""
    planned_steps = positive_number(settings.get("max_steps"))
    planned_epochs = positive_number(settings.get("num_train_epochs"))
    if planned_steps and run.timeline.has_steps:
        run = replace(run, max_steps=int(planned_steps))
        if run.step >= planned_steps:
            return replace(run, ended=True)
    if planned_epochs:
        run = replace(run, planned_epochs=planned_epochs)
        if run.epoch and round(planned_epochs - run.epoch, 4) <= LAST_EPOCH_SHORTFALL:
            return replace(run, ended=True)
    return run


def _last_evaluation(lines: list[str]) -> dict[str, str]:
    """The results at the top of the card, in order, under the names that the table has for them."""
    results = {}
    for name, text in sections.list_after(_CLOSING_RESULTS, lines).items():
        if name == "Loss":
            name = VALIDATION_LOSS
        results[name] = text
    return results


def _later_results(last_evaluation: dict[str, str], last_row: Row) -> dict[str, float]:
    """The results at the top of the card, unless they only repeat the table's last row."""
    values = {}
    for name, text in last_evaluation.items():
        number = as_number(text)
        if number is not None:
            values[metric_key(name)] = number
    loss = values.get("eval_loss", math.nan)
    if not math.isfinite(loss) or loss == last_row.get("eval_loss"):
        return {}
    return values
