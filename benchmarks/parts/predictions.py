"""The time and memory of summarising a million predictions, and how pairing grows with the number of runs."""

import csv
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import TURNS_IF_SLOW, floor_command
from benchmarks.inputs import states
from benchmarks.processes import CommandForTurn, in_turns
from benchmarks.row import Row, limit_row, ratio_row

CLASSES = 100
WORDS = ("card", "parcel", "refund", "login", "screen", "please", "the", "again", "late", "was")
WORDS_PER_TEXT = 8
ACCURACY = 0.8
LOGGED_ROWS = 40
PAIRED_EXAMPLES = 10_000


def million_predictions(folder: Path) -> Iterator[Row]:
    """Time the whole of `check`, start-up included, on a file with ids, texts and confidences."""
    run = folder / "million-predictions"
    _write_run(run, seed=0, examples=1_000_000)
    floor, check = in_turns(TURNS_IF_SLOW, floor_command("csv_reader.py", run / "test_predictions.csv"), _check(run))
    ratio = check.seconds / floor.seconds
    yield ratio_row("A million predictions, against `csv.reader`", ratio, f"{check.seconds:.1f} s", at_most=5)
    yield limit_row("A million predictions, memory", check.megabytes, "MB", at_most=500)


def paired_runs(folder: Path) -> Iterator[Row]:
    """Rank runs on the accuracy of their predictions, so that each is tested against the leader and a baseline."""
    commands = []
    for count in (10, 100):
        runs = folder / f"{count}-paired"
        for seed in range(count):
            _write_run(runs / f"run{seed}", seed, PAIRED_EXAMPLES)
        commands.append(_check(runs, "--rank-by", "test_accuracy", "--baseline", "run0"))
    few, many = in_turns(TURNS_IF_SLOW, *commands)
    yield ratio_row("Pairing 100 runs, against 10", many.seconds / few.seconds, f"{many.seconds:.1f} s", at_most=10)


def _check(runs: Path, *options: str) -> CommandForTurn:
    return lambda _turn: ["-m", "generator", "check", runs, *options]


def _write_run(folder: Path, seed: int, examples: int) -> None:
    """Write a run whose examples are the same for every seed, and whose errors are its own."""
    states.write_state(folder, states.make_state(seed, LOGGED_ROWS))
    data, model = random.Random(-1), random.Random(seed + 2)
    right = 0
    with (folder / "test_predictions.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label", "prediction", "confidence"])
        for number in range(examples):
            text = " ".join(data.choices(WORDS, k=WORDS_PER_TEXT))
            label = data.randrange(CLASSES)
            prediction = label if model.random() < ACCURACY else model.randrange(CLASSES)
            right += prediction == label
            writer.writerow([f"t{number}", text, f"class {label}", f"class {prediction}", f"{model.random():.4f}"])
    (folder / "test_results.json").write_text(json.dumps({"test_accuracy": right / examples}))
