"""The time of a build from each tracker's store, against a build from the same runs' states."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import TURNS_IF_SLOW, build_command
from benchmarks.inputs import states, trackers
from benchmarks.processes import in_turns
from benchmarks.row import Row, ratio_row

RUNS = 100


def tracker_stores(folder: Path) -> Iterator[Row]:
    stores = write_stores(folder / "trackers")
    state_runs = states.write_runs(folder / "trackers" / "states", RUNS)
    from_states, *builds = in_turns(TURNS_IF_SLOW, *map(build_command, (state_runs, *stores.values())))
    for store, build in zip(stores, builds, strict=True):
        ratio = build.seconds / from_states.seconds
        yield ratio_row(f"100 runs in {store}, against states", ratio, f"{build.seconds:.1f} s", at_most=3)


def write_stores(folder: Path) -> dict[str, Path]:
    """Write the same runs into each kind of store. Return the stores' folders, by what the table calls them."""
    mlflow_runs = (trackers.benchmark_run(seed, for_mlflow=True) for seed in range(RUNS))
    trackio_runs = map(trackers.benchmark_run, range(RUNS))
    return {
        "W&B folders": states.write_runs(folder / "wandb", RUNS, trackers.write_wandb_benchmark_run),
        "an MLflow file store": states.write_runs(folder / "mlruns", RUNS, trackers.write_mlflow_benchmark_run),
        "an MLflow database": trackers.write_mlflow_database(folder / "mlflow" / "mlflow.db", mlflow_runs).parent,
        "a Trackio database": trackers.write_trackio(folder / "trackio" / "project.db", trackio_runs).parent,
    }
