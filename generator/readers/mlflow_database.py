"""Read the runs in an MLflow SQLite database, usually `mlflow.db`."""

import sqlite3
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from generator.readers import databases
from generator.readers.base import FileGroup, Record
from generator.readers.mlflow_files import NAME_TAG, PARENT_TAG, may_only_sum_up, tracked_run
from generator.readers.trackers import records_of

MAX_BYTES = databases.MAX_BYTES

_RUNS = """
    SELECT run_uuid, runs.name, experiments.name, status, start_time
    FROM runs JOIN experiments USING (experiment_id)
    WHERE runs.lifecycle_stage IS NOT 'deleted' AND experiments.lifecycle_stage IS NOT 'deleted'
    ORDER BY start_time, run_uuid
"""
# A NaN is stored as 0 with a flag. NULL becomes NaN in an array.
_METRICS = """
    SELECT key, timestamp, CASE WHEN is_nan THEN NULL ELSE value END, step
    FROM metrics WHERE run_uuid = ? ORDER BY key
"""


def recognises(file_name: str, head: bytes) -> bool:
    """Look for MLflow's schema. Where the head hides the schema, a write-ahead log points to Trackio instead."""
    if not databases.is_database(head) or databases.TRACKIO_MARK in head:
        return False
    if databases.MLFLOW_MARK in head or "mlflow" in file_name.lower():
        return True
    return databases.hides_its_schema(head) and not databases.has_write_ahead_log(head)


def read(files: FileGroup) -> list[Record]:
    return databases.read_database(files.main, databases.MLFLOW_MARK, _list_runs)


def _list_runs(connection: sqlite3.Connection) -> Iterator[databases.RunReader]:
    if "run_uuid" not in databases.columns_of(connection, "metrics"):
        return  # another program's table has such a column
    parent_ids = {tag[0] for tag in connection.execute("SELECT value FROM tags WHERE key = ?", (PARENT_TAG,))}
    for row in connection.execute(_RUNS).fetchall():
        yield partial(_read_run, connection, row, is_parent=row[0] in parent_ids)


def _read_run(connection: sqlite3.Connection, row: tuple[Any, ...], *, is_parent: bool) -> list[Record]:
    run_id, name, experiment, status, start_time = row
    tag = connection.execute("SELECT value FROM tags WHERE run_uuid = ? AND key = ?", (run_id, NAME_TAG)).fetchall()
    metrics = {}
    for key, rows in groupby(connection.execute(_METRICS, (run_id,)).fetchall(), itemgetter(0)):
        _, *columns = zip(*rows, strict=True)
        metrics[str(key)] = np.array(columns, dtype=np.float64).T
    run = tracked_run(
        run_id=run_id,
        name=name or (tag[0][0] if tag else None),
        experiment=experiment,
        status=status,
        start_time=start_time,
        params=dict(connection.execute("SELECT key, value FROM params WHERE run_uuid = ?", (run_id,)).fetchall()),
        metrics=metrics,
    )
    records = records_of(run)
    return [] if is_parent and may_only_sum_up(records) else records
