"""Runs as the Trainer writes them: loss, gradient norm, learning rate and epoch, with 40 evaluations."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

ROWS = 2_000
EVALUATIONS = 40
LOGGING_STEPS = 10
DISTINCT_RUNS = 1_000
SPIKE_HEIGHT = 4.0


def make_state(seed: int, rows: int, spikes: range = range(0)) -> dict[str, Any]:
    """`spikes` are the rows in which the loss spikes."""
    random = np.random.default_rng(seed)
    last, share = rows * LOGGING_STEPS, np.arange(1, rows + 1) / rows
    trend = random.uniform(0.3, 0.9) + 2 * np.exp(-random.uniform(4, 12) * share)
    loss = trend * random.lognormal(0, 0.06, rows)
    loss[list(spikes)] *= SPIKE_HEIGHT
    rate = 10 ** random.uniform(-5, -3) * np.minimum(share / 0.05, (1 - share) / 0.95)
    columns = zip(
        (3 * share).tolist(),
        random.lognormal(0, 0.3, rows).astype(np.float32).tolist(),
        rate.tolist(),
        loss.astype(np.float32).tolist(),
        strict=True,
    )
    history: list[dict[str, float]] = []
    for index, (epoch, norm, learning_rate, value) in enumerate(columns):
        place = {"epoch": epoch, "step": (index + 1) * LOGGING_STEPS}
        history.append({**place, "grad_norm": norm, "learning_rate": learning_rate, "loss": value})
        if (index + 1) % (rows // EVALUATIONS) == 0:
            seconds, level = random.uniform(8, 9), trend[index] * random.normal(1.05, 0.004)
            scores = {"eval_loss": level, "eval_accuracy": round(2000 * np.exp(-level / 3)) / 2000}
            speeds = {
                "eval_samples_per_second": round(2000 / seconds, 3),
                "eval_steps_per_second": round(250 / seconds, 3),
            }
            history.append({**place, **scores, **speeds, "eval_runtime": round(seconds, 4)})
    runtime = last / random.uniform(2, 4)
    totals = {
        "train_loss": loss.mean(),
        "train_runtime": round(runtime, 4),
        "train_steps_per_second": round(last / runtime, 3),
    }
    history.append({"epoch": 3.0, "step": last, "total_flos": 1e17, **totals})
    cadence = last // EVALUATIONS
    plan = {"global_step": last, "max_steps": last, "epoch": 3.0, "num_train_epochs": 3}
    return {**plan, "eval_steps": cadence, "save_steps": cadence, "total_flos": 1e17, "log_history": history}


def write_state(folder: Path, state: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    with (folder / "trainer_state.json").open("w") as file:
        json.dump(state, file, indent=2, sort_keys=True)


def write_runs(folder: Path, count: int, originals: Path | None = None) -> Path:
    """With `originals`, the states are hard links to those, which spares the disk and changes no work."""
    for index in range(count):
        run = folder / f"run-{index}"
        if originals is None:
            write_state(run, make_state(index, ROWS))
        else:
            run.mkdir(parents=True)
            os.link(originals / f"run-{index % DISTINCT_RUNS}" / "trainer_state.json", run / "trainer_state.json")
    return folder
