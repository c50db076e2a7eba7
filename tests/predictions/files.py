"""Helpers that write runs with predictions, and read them back."""

import csv

from generator import pipeline
from generator.sources.read import make_runs, read_source
from tests.runs import EXAMPLES, TEST_DATA, standings_of, state, write

TICKETS = EXAMPLES / "support-tickets"
GRPO = EXAMPLES / "sums-grpo"
HARNESS = TEST_DATA / "predictions"

HEADINGS = ("id", "text", "label", "prediction")


def rows(wrong=(), count=40):
    """Rows of cats and dogs in turn, of which those with these numbers are predicted wrongly."""
    names = ("cat", "dog")
    return [(f"e{n}", f"secret {n}", names[n % 2], names[(n + (n in wrong)) % 2]) for n in range(count)]


def write_table(run, content, headings=HEADINGS, name="predictions.csv"):
    """Writes a table into a run's folder, and the run too unless it exists. Returns the folder."""
    if not (run / "trainer_state.json").exists():
        write(run, state(summary=True))
    (run / name).parent.mkdir(exist_ok=True, parents=True)
    with (run / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([headings, *content])
    return run


def report_of(run, **keys):
    (report,) = standings_of({"runs": [{"path": run, **keys}]}).reports
    return report


def as_read(run, **keys):
    """The run's predictions with any examples, which a report drops once its data files are made."""
    with pipeline.planned(pipeline.configure({"runs": [{"path": run, **keys}]})) as plan:
        (source,) = plan.sources
        ((_, read),) = make_runs(source, read_source(source)[0])
    return read.predictions


def only_set(run, **keys):
    predictions = report_of(run, **keys).predictions
    assert predictions.unused == ()
    (one,) = predictions.sets
    return one
