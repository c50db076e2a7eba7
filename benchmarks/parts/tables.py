"""The memory that reading a table takes, at each table reader's size limit."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.processes import measure
from benchmarks.row import Row, limit_row
from generator.readers import csv_tables, json_tables

MEMORY_PER_BYTE = 8
BASE_MEGABYTES = 100
EVALUATION_INTERVAL = 50

_READ = "import sys, pathlib, generator.readers as readers; assert readers.read_records(pathlib.Path(sys.argv[1]))"
_WIDE_HEADER = "step,loss," + ",".join(f"layer{number}_norm" for number in range(20)) + "\n"


def largest_tables(folder: Path) -> Iterator[Row]:
    tables = [
        ("CSV of 22 columns", "wide.csv", csv_tables.MAX_BYTES, _WIDE_HEADER, _wide_row),
        ("CSV of 2 columns", "narrow.csv", csv_tables.MAX_BYTES, "step,loss\n", _narrow_row),
        ("file of JSON Lines", "log.jsonl", json_tables.MAX_BYTES, "", _trainer_rows),
    ]
    for label, name, size, header, row_at in tables:
        path = folder / name
        _write_table(path, size, header, row_at)
        cost = measure(["-c", _READ, str(path)])
        path.unlink()
        megabytes = size // 10**6
        at_most = MEMORY_PER_BYTE * megabytes + BASE_MEGABYTES
        yield limit_row(f"Reading a {megabytes} MB {label}, memory", cost.megabytes, "MB", at_most=at_most)


def _write_table(path: Path, size: int, header: str, row_at: Callable[[int], str]) -> None:
    """Write as many rows as fit into this many bytes."""
    with path.open("w", newline="") as file:
        written = file.write(header)
        step = 1
        while written + len(row := row_at(step)) <= size:
            written += file.write(row)
            step += 1


_FIGURES = [f"{random.Random(seed).random():.2f}" for seed in range(120)]


def _wide_row(step: int) -> str:
    first = step % 100
    return f"{step},{','.join(_FIGURES[first : first + 21])}\n"


def _narrow_row(step: int) -> str:
    return f"{step},{_FIGURES[step % 100]}\n"


def _trainer_rows(step: int) -> str:
    loss = float(_FIGURES[step % 100])
    rows = [{"loss": loss, "grad_norm": 1.5, "learning_rate": 0.001, "epoch": step / 1000, "step": step}]
    if step % EVALUATION_INTERVAL == 0:
        rows.append({"eval_loss": loss, "eval_runtime": 2.0, "epoch": step / 1000, "step": step})
    return "".join(json.dumps(row) + "\n" for row in rows)
