"""The time and memory of builds in which every run has a second record in another folder."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import TURNS_IF_SLOW, build_command, site_of
from benchmarks.inputs import states
from benchmarks.processes import in_turns
from benchmarks.row import Row, limit_row, ratio_row

ROWS = 400
EQUAL_ROWS = 30
COLUMNS = ("step", "loss", "learning_rate", "eval_loss", "eval_accuracy")


def runs_with_logs(folder: Path) -> Iterator[Row]:
    """Measure the hard case: all runs open with the same rows, and every other log lacks the first half of its run."""
    thousand = states.write_runs(folder / "1000-with-logs" / "runs", 1_000, _write_run_and_log).parent
    ten_thousand = states.write_runs(folder / "10000-with-logs" / "runs", 10_000, _write_run_and_log).parent
    small, large = in_turns(TURNS_IF_SLOW, build_command(thousand), build_command(ten_thousand))

    runs = json.loads((site_of(ten_thousand) / "summary.json").read_text())["runs"]
    merged = sum(run["read_from"] == ["state", "table"] for run in runs)
    yield Row("10,000 runs with logs elsewhere, merged", f"{merged:,}", "10,000", merged == len(runs) == 10_000)
    ratio = large.seconds / small.seconds
    yield ratio_row("10,000 runs with logs elsewhere, against 1,000", ratio, f"{large.seconds:.0f} s", at_most=11)
    yield limit_row("10,000 runs with logs elsewhere, the largest process", large.megabytes, "MB", at_most=400)


def _write_run_and_log(run_folder: Path, seed: int) -> None:
    state = states.make_state(seed, ROWS)
    state["log_history"][:EQUAL_ROWS] = states.make_state(0, ROWS)["log_history"][:EQUAL_ROWS]
    states.write_state(run_folder, state)

    rows = state["log_history"][:-1]
    if seed % 2:
        rows = rows[len(rows) // 2 :]
    log = run_folder.parents[1] / "slurm" / f"job-{seed}.csv"
    log.parent.mkdir(exist_ok=True)
    with log.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
