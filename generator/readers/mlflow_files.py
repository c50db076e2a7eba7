"""Read one run of an MLflow file store: `mlruns/<experiment>/<run>/`, with a file for each metric and parameter."""

import ast
import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from generator.config.document import load_yaml
from generator.model.errors import UnreadableError
from generator.model.series import Floats
from generator.readers.base import FileGroup, Record
from generator.readers.files import decode, read_head
from generator.readers.rows import MAX_STEP, believable_number, check_key_count
from generator.readers.trackers import Logged, TrackedRun, has_known_score, is_best_value, records_of

MAX_BYTES = 1_000_000_000
MAX_TEXT_BYTES = 20_000  # of a parameter, a tag or a meta.yaml; MLflow allows 8,000 characters

NAME_TAG = "mlflow.runName"
PARENT_TAG = "mlflow.parentRunId"
_FINISHED = ("3", "FINISHED")  # in files, and in a database
_FAILED = ("4", "FAILED", "5", "KILLED")
_RUN_ID = re.compile(rb"^run_(?:uu)?id: ", re.MULTILINE)


def recognises(file_name: str, head: bytes) -> bool:
    """Tell a run's meta.yaml from an experiment's, a model's or another program's."""
    return b"artifact_uri: " in head and b"experiment_id: " in head and _RUN_ID.search(head) is not None


def read(files: FileGroup) -> list[Record]:
    folder = files.main.absolute().parent
    meta = _meta(files.main)
    if not meta:
        raise UnreadableError("an MLflow run whose meta.yaml is damaged; copy it again")
    experiment = _meta(folder.parent / "meta.yaml") if (folder.parent / "meta.yaml").is_file() else {}
    stages = (meta.get("lifecycle_stage"), experiment.get("lifecycle_stage"))
    if "deleted" in stages or folder.parent.parent.name == ".trash":
        return []

    paths = {path.as_posix(): path for path in files.companions}

    def files_in(part: str) -> dict[str, Path]:
        top = f"{(files.main.parent / part).as_posix()}/"
        return {name.removeprefix(top): path for name, path in paths.items() if name.startswith(top)}

    metric_files = files_in("metrics")
    check_key_count(len(metric_files))
    metrics = {key: _metric_lines(path.read_bytes()) for key, path in metric_files.items()}
    name_file = files_in("tags").get(NAME_TAG)
    run = tracked_run(
        run_id=meta.get("run_id") or meta.get("run_uuid") or folder.name,
        name=meta.get("run_name") or (name_file and _text(name_file)) or meta.get("name"),
        experiment=experiment.get("name") or meta.get("experiment_id"),
        status=meta.get("status"),
        start_time=meta.get("start_time"),
        params={key: _text(path) for key, path in files_in("params").items()},
        metrics={key: table for key, (table, _) in metrics.items()},
        is_damaged=any(is_damaged for _, is_damaged in metrics.values()),
    )
    records = records_of(run)
    if run.is_damaged and not records:
        raise UnreadableError("an MLflow run whose metrics are too damaged to read; copy it again")
    if may_only_sum_up(records) and run.id in _parent_ids(folder.parent, folder.parent.stat().st_mtime_ns):
        return []
    return records


def may_only_sum_up(records: list[Record]) -> bool:
    """Tell whether a run has no curve and no score of its own. If it has child runs, it is only their folder."""
    if len(records) != 1 or records[0].densest_series:
        return False
    return not has_known_score(key for key in records[0].run.final_results if not is_best_value(key))


@lru_cache(maxsize=16)
def _parent_ids(experiment: Path, modified: int) -> set[str]:
    """Return the ids of the experiment's runs that have child runs. `modified` renews the cache as runs are added."""
    return {_text(path) for path in experiment.glob(f"*/tags/{PARENT_TAG}")}


def tracked_run(
    *,
    run_id: str,
    name: str | None,
    experiment: str | None,
    status: str | None,
    start_time: str | int | None,
    params: Mapping[str, str],
    metrics: Mapping[str, Floats],
    is_damaged: bool = False,
) -> TrackedRun:
    """Make a run of what either kind of store holds. Each metric has rows of a time in ms, a value and a step."""
    logged = {}
    for key, table in metrics.items():
        table = table[np.isfinite(table[:, 0]) & (np.abs(table[:, 2]) <= MAX_STEP)]
        milliseconds, values, steps = table[np.lexsort((table[:, 2], table[:, 0]))].T
        logged[key] = Logged(milliseconds, steps.astype(np.int64), values, milliseconds / 1000)
    return TrackedRun(
        reader="mlflow",
        id=str(run_id),
        name=name,
        project=experiment,
        config={str(key): _parameter(str(text)) for key, text in params.items()},
        metrics={key: values for key, values in logged.items() if not key.startswith("system/")},
        readings={key: values for key, values in logged.items() if key.startswith("system/")},
        ended=status in _FINISHED,
        has_failed=status in _FAILED,
        start_time=(believable_number(start_time) or 0) / 1000 or None,
        is_damaged=is_damaged,
    )


def _parameter(text: str) -> Any:
    """Return the value that MLflow stored as Python's `str()` of it. Any other text stays text."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python would warn of a backslash in a path
            return ast.literal_eval(text[:MAX_TEXT_BYTES])
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return text


def _metric_lines(content: bytes) -> tuple[Floats, bool]:
    """Return a row of time, value and step for each line, and whether any line is damaged.

    Old lines have no step, and new ones may go on to name a data set. A last line with no end is still being written.
    """
    complete = content[: content.rfind(b"\n") + 1] or content
    words = complete.split()
    if len(words) == 3 * complete.count(b"\n"):
        try:
            return np.fromiter(map(float, words), np.float64, len(words)).reshape(-1, 3), False
        except ValueError:
            pass
    rows = []
    is_damaged = False
    for line in filter(str.strip, decode(complete).splitlines()):
        try:
            time, value, step = map(float, [*line.split(), "0"][:3])
            rows.append((time, value, step))
        except ValueError:
            is_damaged = True
    return np.array(rows, dtype=np.float64).reshape(-1, 3), is_damaged


def _meta(path: Path) -> dict[str, str]:
    """Return the file's fields, all as text, or none if it is damaged."""
    try:
        fields = load_yaml(_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    if not isinstance(fields, dict):
        return {}
    return {key: value for key, value in fields.items() if isinstance(value, str)}


def _text(path: Path) -> str:
    return decode(read_head(path, MAX_TEXT_BYTES)).strip()
