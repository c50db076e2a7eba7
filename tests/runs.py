"""Helpers that build the tests' runs, and read what was made of them."""

import csv
import io
import json
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import generator
from generator import pipeline
from generator.workers import Workers

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SWEEP = EXAMPLES / "digits-sweep"
TEST_DATA = ROOT / "tests" / "data"
BOARDS = TEST_DATA / "boards"
LOGS = TEST_DATA / "logs"
REPORTED = TEST_DATA / "reported"
TRAINER = TEST_DATA / "trainer"
NAN = float("nan")
DEFAULT_CADENCE = 500  # the Trainer's `eval_steps` and `save_steps`
EVALUATION_SECONDS = 2.0
TRAINING_SECONDS = 100.0


def falling(rows=40, start=2.0, end=0.5, noise=0.01, seed=0, pace=5.0):
    """A healthy loss curve: an exponential fall from `start` towards `end`, with seeded noise."""
    trend = end + (start - end) * np.exp(-pace * np.arange(rows) / rows)
    return trend * np.random.default_rng(seed).lognormal(0, noise, rows)


def state(loss=None, *, every=10, samples=400, evals=None, train=None, summary=False, **fields):
    """The content of a trainer_state.json that logs `loss` once in `every` steps.

    `train` holds more training series. `evals` holds evaluation series, spread evenly over the run. `summary` adds
    the Trainer's closing row, and a mapping also changes its values. `fields` replace the state's own.
    """
    if loss is None:
        loss = falling()
    last_step = len(loss) * every
    evaluation_rows = _evaluation_rows(evals or {}, len(loss), every, samples)
    rows = _training_rows(loss, train or {}, every) + evaluation_rows
    rows.sort(key=lambda row: row["step"])
    if summary:
        rows.append(_closing_row(loss, last_step))
    if summary and isinstance(summary, dict):
        rows[-1].update(summary)

    cadence = DEFAULT_CADENCE
    if evaluation_rows:
        cadence = last_step // len(evaluation_rows)
    plan = {"global_step": last_step, "max_steps": last_step, "epoch": 1.0, "num_train_epochs": 1}
    return {**plan, "eval_steps": cadence, "save_steps": cadence, "log_history": rows, **fields}


def _training_rows(loss, other_series, every):
    rows = []
    for index, value in enumerate(loss):
        row = {"step": (index + 1) * every, "epoch": (index + 1) / len(loss), "loss": float(value)}
        for key, values in other_series.items():
            row[key] = float(values[index])
        rows.append(row)
    return rows


def _evaluation_rows(series, training_rows, every, samples):
    evaluations = list(zip(*series.values(), strict=True))
    rows = []
    for number, values in enumerate(evaluations, 1):
        rows_done = training_rows * number // len(evaluations)
        row = {
            "step": rows_done * every,
            "epoch": rows_done / training_rows,
            "eval_runtime": EVALUATION_SECONDS,
            "eval_samples_per_second": samples / EVALUATION_SECONDS,
        }
        for key, value in zip(series, values, strict=True):
            row[key] = float(value)
        rows.append(row)
    return rows


def _closing_row(loss, last_step):
    return {
        "step": last_step,
        "total_flos": 1e9,
        "train_loss": float(np.mean(loss)),
        "train_runtime": TRAINING_SECONDS,
        "train_steps_per_second": last_step / TRAINING_SECONDS,
    }


def scored(value, metric="eval_loss", **more):
    """A run whose last and best evaluation is `value`."""
    factors = (0.5, 0.8, 0.9, 1)
    if "loss" in metric:
        factors = (1.2, 1.1, 1.05, 1)
    evals = {"eval_loss": [1.0, 0.9, 0.8, 0.7]}
    evals[metric] = [value * factor for factor in factors]
    evals.update(more.pop("evals", {}))
    return state(evals=evals, best_metric=value, **more)


def write(folder, content=None, arguments=None):
    """Writes a run folder, and returns it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trainer_state.json").write_text(json.dumps(content or state(), indent=2))
    if arguments is not None:
        write_arguments(folder, pickle.dumps(SimpleNamespace(**arguments), 2))
    return folder


def write_arguments(folder, pickled):
    with zipfile.ZipFile(folder / "training_args.bin", "w") as archive:
        archive.writestr("training_args/data.pkl", pickled)


def until(content, step):
    """The state as a checkpoint at this step holds it."""
    rows = [row for row in content["log_history"] if row["step"] <= step and "train_loss" not in row]
    return {**content, "global_step": step, "log_history": rows}


def summary_of(path):
    """What summary.json says of the one run at this path."""
    return generator.summarize(path)["runs"][0]


def standings_of(config, sources=(), detail="conclusions"):
    """The standings for these config keys and SOURCEs. A run that can't be read is an error."""
    with pipeline.planned(pipeline.configure(config, sources)) as plan:
        return pipeline.judge(plan, Workers(), strict=True, detail=detail)


def csv_rows(text):
    """The rows of a CSV text, each by its headings."""
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def rules(run, *levels):
    """The rules of the run's findings at these levels, or at any level if none is given."""
    levels = levels or ("error", "warning", "note")
    return [found["rule"] for found in run["findings"] if found["level"] in levels]


def alarms(run):
    return rules(run, "error", "warning")


def finding(run, rule):
    """The run's only finding of this rule."""
    matches = [found for found in run["findings"] if found["rule"] == rule]
    assert len(matches) == 1, f"expected one `{rule}` among {rules(run)}"
    return matches[0]


def snapshot(folder):
    """The bytes of every file below a folder, by relative path."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
