"""Write stores in the formats of W&B, MLflow and Trackio, without those libraries. The tests use these writers too."""

import json
import sqlite3
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import isnan
from pathlib import Path
from typing import Any

from benchmarks.inputs import states

START_TIME = 1_700_000_000
SECONDS_PER_CALL = 3
WANDB_BLOCK_BYTES = 32_768
WANDB_CHUNK_HEADER_BYTES = 7

Call = tuple[int, Mapping[str, Any]]  # the step that the tracker stores, and the values that were logged with it


@dataclass(frozen=True)
class LoggedRun:
    """What a script gave its tracker."""

    name: str
    calls: Sequence[Call]
    config: Mapping[str, Any] = field(default_factory=dict)
    has_finished: bool = True

    @property
    def id(self) -> str:
        return f"{zlib.crc32(self.name.encode()):08x}"

    def timed_calls(self) -> Iterable[tuple[int, int, Mapping[str, Any]]]:
        for number, (step, values) in enumerate(self.calls, 1):
            yield START_TIME + SECONDS_PER_CALL * number, step, values


def trainer_run(state: dict[str, Any], name: str, *, for_mlflow: bool = False) -> LoggedRun:
    """Return what the Trainer's callback logs of a state. W&B and Trackio get other keys, and no totals."""
    config = {"per_device_train_batch_size": 8, "dataloader_drop_last": False, "max_steps": state["max_steps"]}
    calls: list[Call] = []
    for number, row in enumerate(state["log_history"]):
        values = {key: value for key, value in row.items() if key != "step"}
        if for_mlflow:
            calls.append((row["step"], values))
        else:
            renamed = {
                f"eval/{key.removeprefix('eval_')}" if key.startswith("eval_") else f"train/{key}": value
                for key, value in values.items()
                if not key.startswith(("train_", "total_"))
            }
            calls.append((number, {**renamed, "train/global_step": row["step"]}))
    return LoggedRun(name, calls, config)


def benchmark_run(seed: int, *, for_mlflow: bool = False) -> LoggedRun:
    return trainer_run(states.make_state(seed, states.ROWS), f"run-{seed}", for_mlflow=for_mlflow)


# W&B


def write_wandb(folder: Path, run: LoggedRun, more_records: Iterable[bytes] = ()) -> Path:
    """Write the run as version 0.32 does, which copies each row into the summary. Return the file."""
    start = protobuf(17, protobuf(1, START_TIME))
    facts = protobuf(1, run.id) + protobuf(3, "project") + protobuf(4, wandb_items(run.config)) + protobuf(8, run.name)
    records = [protobuf(17, facts + start)]
    for time, step, values in run.timed_calls():
        items = wandb_items({**values, "_step": step, "_timestamp": time, "_runtime": time - START_TIME}, key_field=2)
        records += [protobuf(3, items), protobuf(2, items)]
    records += more_records
    if run.has_finished:
        records.append(protobuf(18, b""))
    folder.mkdir(parents=True)
    path = folder / f"run-{run.id}.wandb"
    path.write_bytes(wandb_file(records))
    return path


def write_wandb_benchmark_run(folder: Path, seed: int) -> None:
    write_wandb(folder, benchmark_run(seed))


def wandb_items(values: Mapping[str, Any], key_field: int = 1, item_field: int = 1) -> bytes:
    items = (protobuf(key_field, key) + protobuf(16, json.dumps(value)) for key, value in values.items())
    return b"".join(protobuf(item_field, item) for item in items)


def wandb_file(records: Iterable[bytes]) -> bytes:
    """Frame the records in chunks. Type 1 is a whole record, 2 its first part, 3 a middle part and 4 the last."""
    content = bytearray(b":W&B\xe1\xbe\0")
    for record in records:
        written = 0
        while written < len(record):
            room = -len(content) % WANDB_BLOCK_BYTES or WANDB_BLOCK_BYTES
            if room <= WANDB_CHUNK_HEADER_BYTES:
                content += bytes(room) if room < WANDB_CHUNK_HEADER_BYTES else _chunk(2, b"")
                is_begun = room == WANDB_CHUNK_HEADER_BYTES
                room = WANDB_BLOCK_BYTES
            else:
                is_begun = written > 0
            part = record[written : written + room - WANDB_CHUNK_HEADER_BYTES]
            written += len(part)
            is_last = written == len(record)
            content += _chunk((4 if is_last else 3) if is_begun else (1 if is_last else 2), part)
    return bytes(content)


def _chunk(kind: int, part: bytes) -> bytes:
    return struct.pack("<IHB", zlib.crc32(bytes([kind]) + part), len(part), kind) + part


def protobuf(number: int, value: int | str | bytes) -> bytes:
    """Encode one field of a protobuf message."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


# MLflow


_MLFLOW_SCHEMA = """
    CREATE TABLE experiments (experiment_id INTEGER PRIMARY KEY, name TEXT, lifecycle_stage TEXT);
    CREATE TABLE runs (
        run_uuid TEXT PRIMARY KEY, name TEXT, status TEXT, start_time BIGINT, lifecycle_stage TEXT, experiment_id INT
    );
    CREATE TABLE metrics (key TEXT, value FLOAT, timestamp BIGINT, run_uuid TEXT, step BIGINT, is_nan BOOLEAN);
    CREATE INDEX index_metrics_run_uuid ON metrics (run_uuid);
    CREATE TABLE params (key TEXT, value TEXT, run_uuid TEXT, PRIMARY KEY (key, run_uuid));
    CREATE TABLE tags (key TEXT, value TEXT, run_uuid TEXT, PRIMARY KEY (key, run_uuid));
    INSERT INTO experiments VALUES (1, 'project', 'active');
"""


def write_mlflow_files(folder: Path, run: LoggedRun) -> Path:
    """Write the run into its folder of a file store. Return its meta.yaml."""
    lines: dict[str, list[str]] = {}
    for time, step, values in run.timed_calls():
        for key, value in values.items():
            lines.setdefault(f"metrics/{key}", []).append(f"{time * 1000} {value} {step}\n")
    lines |= {f"params/{key}": [str(value)] for key, value in run.config.items()}
    lines["meta.yaml"] = [
        "artifact_uri: artifacts\nexperiment_id: '1'\nlifecycle_stage: active\n",
        f"run_id: '{run.id}'\nrun_name: {run.name}\nstart_time: {START_TIME * 1000}\n",
        f"status: {3 if run.has_finished else 1}\n",
    ]
    for name, content in lines.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(content), encoding="utf-8")
    return folder / "meta.yaml"


def write_mlflow_benchmark_run(folder: Path, seed: int) -> None:
    write_mlflow_files(folder, benchmark_run(seed, for_mlflow=True))


def write_mlflow_database(path: Path, runs: Iterable[LoggedRun]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_MLFLOW_SCHEMA)
        for number, run in enumerate(runs):
            facts = (run.id, run.name, "FINISHED" if run.has_finished else "RUNNING", START_TIME * 1000 + number)
            database.execute("INSERT INTO runs VALUES (?, ?, ?, ?, 'active', 1)", facts)
            params = [(key, str(value), run.id) for key, value in run.config.items()]
            database.executemany("INSERT INTO params VALUES (?, ?, ?)", params)
            metrics = (
                (key, 0 if isnan(value) else value, time * 1000, run.id, step, isnan(value))
                for time, step, values in run.timed_calls()
                for key, value in values.items()
            )
            database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)", metrics)
    return path


# Trackio


_TRACKIO_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE metrics (
        id INTEGER PRIMARY KEY, run_id TEXT, timestamp TEXT, run_name TEXT NOT NULL, step INTEGER, metrics TEXT
    );
    CREATE INDEX idx_metrics_run_step ON metrics (run_id, step);
    CREATE TABLE configs (id INTEGER PRIMARY KEY, run_id TEXT UNIQUE, run_name TEXT NOT NULL, config TEXT);
"""


def write_trackio(path: Path, runs: Iterable[LoggedRun]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_TRACKIO_SCHEMA)
        for run in runs:
            config = json.dumps(run.config).encode()
            database.execute("INSERT INTO configs VALUES (NULL, ?, ?, ?)", (run.id, run.name, config))
            rows = (
                (run.id, datetime.fromtimestamp(time, UTC).isoformat(), run.name, step, json.dumps(values).encode())
                for time, step, values in run.timed_calls()
            )
            database.executemany("INSERT INTO metrics VALUES (NULL, ?, ?, ?, ?, ?)", rows)
    return path
