"""The memory that `check` takes on one large file for each reader."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import dense_logs
from benchmarks.processes import measure, size
from benchmarks.row import Row, limit_row
from generator import readers

MEMORY_PER_BYTE = 8
BASE_MEGABYTES = 100
QUICK_BYTES = 20_000_000
LARGEST_BYTES = 1_000_000_000  # a store is made in memory, so one with a higher limit stops here


class Format(NamedTuple):
    label: str
    reader_module: str
    file_name: str
    write: Callable[[Path, int], None]


FORMATS = [
    Format("a state", "state", "trainer_state.json", dense_logs.state),
    Format("event files", "events", "run", dense_logs.events),
    Format("a W&B run", "wandb", "run", dense_logs.wandb),
    Format("an MLflow file store", "mlflow_files", "run", dense_logs.mlflow_files),
    Format("an MLflow database", "mlflow_database", "run", dense_logs.mlflow_database),
    Format("a Trackio database", "trackio", "run", dense_logs.trackio),
    Format("a notebook", "notebook", "train.ipynb", dense_logs.notebook),
    Format("the Trainer's printed rows", "console", "train.log", dense_logs.trainer_log),
    Format("a loop's printed lines", "console", "train.log", dense_logs.loop_log),
    Format("JSON Lines", "json_tables", "log.jsonl", dense_logs.json_lines),
    Format("a JSON list of rows", "json_tables", "log.json", dense_logs.json_rows),
    Format("a JSON history", "json_tables", "history.json", dense_logs.json_history),
    Format("CSV with 22 columns", "csv_tables", "log.csv", dense_logs.wide_csv),
    Format("CSV with 2 columns", "csv_tables", "log.csv", dense_logs.narrow_csv),
    Format("a model card", "card", "README.md", dense_logs.card),
]


def large_files(folder: Path, most_bytes: int = QUICK_BYTES) -> Iterator[Row]:
    """Yield a row for each format, from a file of `most_bytes` or at the reader's limit, whichever is smaller."""
    limits = {reader.module_name: reader.module.MAX_BYTES for reader in readers.READERS}
    for label, reader_module, file_name, write in FORMATS:
        path = folder / "limits" / file_name
        path.parent.mkdir()
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's, which must stay small
            pool.submit(write, path, min(most_bytes, limits[reader_module])).result()
        megabytes = size(path) / 1e6
        cost = measure(["-m", "generator", "check", path])
        shutil.rmtree(path.parent)
        at_most = round(MEMORY_PER_BYTE * megabytes + BASE_MEGABYTES)
        yield limit_row(f"`check` on {megabytes:,.0f} MB of {label}, memory", cost.megabytes, "MB", at_most=at_most)
