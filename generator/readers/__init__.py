"""The list of readers, and the choice among them for a file.

To add a reader, write a module as `base.ReaderModule` describes, and list it in READERS. Searching, remote fetching,
`serve` and the messages all work from this list.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from generator.model import words
from generator.model.errors import UnreadableError
from generator.readers.base import HEAD_BYTES, Reader, Record, has_name
from generator.readers.files import check_not_lfs_pointer, check_size, empty_file, read_head, unreadable
from generator.readers.names import models_in
from generator.readers.state import STATE_FILE

STATE = Reader("state", "the Trainer's state", "state", (STATE_FILE,))
_CONSOLE_NAMES = ("*.log", "*.out", "*.err", "*.o[0-9]*", "log*.txt", "*[_.-]log*.txt")
_DATABASE_NAMES = ("*.db", "*.sqlite", "*.sqlite3")
_MLFLOW_FILES = ("metrics/**", "params/**", "tags/**", "../meta.yaml")
_JSON_NAMES = ("*.jsonl", "*.ndjson", "*history*.json", "*log*.json", "*metrics*.json", "*losses*.json")
_HISTORY_NAMES = ("scalars.json", "*result*.json", "*experiment*.json")
_SCORE_NAMES = ("all_results.json", "eval_results.json", "test_results.json", "results.json", "metrics.json")
_MODEL_SCORE_NAMES = ("*metrics*.json", "*result*.json", "*scores*.json")
WANDB_SUMMARY = "wandb-summary.json"
_TABLE = "a table of logged values"
MODEL_SCORES = Reader("results", "a file of final scores", "final_scores", _MODEL_SCORE_NAMES, names_a_model=True)
_COMPARISON_NAMES = (*_MODEL_SCORE_NAMES, "*compar*.json", "*summary*.json", "*benchmark*.json", "*.csv", "*.tsv")
COMPARISON = Reader("results", "a file of final scores", "comparisons", (*_COMPARISON_NAMES, "*results.jsonl"))

# The most trusted first: where two records of a run are equally exact, the earlier reader gives the value.
READERS = [
    STATE,
    Reader("events", "TensorBoard event files", "events", run_folder_patterns=("*tfevents*",), owns_its_names=True),
    Reader("wandb", "a W&B run", "wandb", run_folder_patterns=("run-*.wandb",), owns_its_names=True),
    Reader("wandb", "a W&B run", "wandb_files", run_folder_patterns=(WANDB_SUMMARY,), companions=("config.yaml",)),
    Reader("mlflow", "an MLflow store", "mlflow_files", run_folder_patterns=("meta.yaml",), companions=_MLFLOW_FILES),
    Reader("mlflow", "an MLflow store", "mlflow_database", _DATABASE_NAMES, companions=("{name}-wal",)),
    Reader("trackio", "a Trackio database", "trackio", _DATABASE_NAMES, companions=("{name}-wal",)),
    Reader("notebook", "a notebook's output", "notebook", ("*.ipynb",), owns_its_names=True),
    Reader("console", "a console log", "console", _CONSOLE_NAMES, takes_any_text=True),
    Reader("table", _TABLE, "markdown_tables"),
    Reader("table", _TABLE, "json_tables", _JSON_NAMES + _HISTORY_NAMES, ("trainer_log.jsonl", "logging.jsonl")),
    Reader("table", _TABLE, "csv_tables", ("metrics.csv", "results.csv"), companions=("hparams.yaml", "args.yaml")),
    Reader("table", _TABLE, "csv_tables", ("*.csv", "*.tsv")),
    Reader("console", "a console log", "console", ("*.csv",)),
    Reader("card", "a model card's table", "card", run_folder_patterns=("readme.md",)),
    Reader("results", "a file of final scores", "final_scores", run_folder_patterns=_SCORE_NAMES),
    MODEL_SCORES,
    COMPARISON,
]

# A log is a main file of any reader but the state's.
_LOG_READERS = [reader for reader in READERS if reader is not STATE]
_RUN_FOLDER_NAMES = tuple(pattern for reader in _LOG_READERS for pattern in reader.run_folder_patterns)
_LOG_NAMES = (*(pattern for reader in _LOG_READERS for pattern in reader.patterns), *_RUN_FOLDER_NAMES)
_NAMES_IN_ORDER = [reader.name for reader in READERS]


def describe_records(reader_names: Iterable[str]) -> str:
    """List what these readers read, for a sentence: `a console log and a model card's table`."""
    wanted = set(reader_names)
    labels = list(dict.fromkeys(reader.label for reader in READERS if reader.name in wanted))
    return words.listing(labels, most=len(labels))


LOOKED_FOR = describe_records(_NAMES_IN_ORDER).replace(STATE.label, f"a {STATE_FILE}")


def trust(record: Record) -> int:
    """Return the position of the record's reader in the list. The lower, the more trusted."""
    return trust_in(record.reader)


def trust_in(reader_name: str) -> int:
    """Return the reader's position in the list. An archive of a later release may name one that is not there."""
    return _NAMES_IN_ORDER.index(reader_name) if reader_name in _NAMES_IN_ORDER else len(READERS)


def has_log_name(file_name: str) -> bool:
    """Tell whether a file of this name is worth a look."""
    return has_name(file_name, _LOG_NAMES)


def may_print_scores(file_name: str) -> bool:
    """Tell whether a file of this name may show scores that no reader takes."""
    return has_name(file_name, (*_CONSOLE_NAMES, "*.txt", "*.ipynb", "*.csv"))


def marks_run_folder(file_name: str) -> bool:
    """Tell whether a log of this name is written into its run's own folder."""
    return has_name(file_name, _RUN_FOLDER_NAMES)


def readers_by_name(file_name: str, head: bytes) -> list[Reader]:
    """Return the readers for a file that was found in a folder, going by its name and its first bytes."""
    named = [reader for reader in _LOG_READERS if reader.may_be_named(file_name)]
    found = [reader for reader in named if reader.owns_its_names or _recognises(reader, file_name, head)]
    return [COMPARISON] if COMPARISON in found else found  # with a column `epochs`, it also looks like a log


def readers_by_content(file_name: str, head: bytes) -> list[Reader]:
    """Return the readers for a file that the user named, the likeliest first. The file may have any name."""
    return list(_readers_in_turn(file_name, head))


def files_read_with(log: Path) -> list[Path]:
    """Return the log, and the companions that are read with it."""
    groups = [reader.file_group(log) for reader in _LOG_READERS if reader.companions and reader.may_be_named(log.name)]
    return [log, *(companion for group in groups for companion in group.companions)]


def companion_patterns(log_name: str) -> list[str]:
    """Return the patterns, relative to a log's folder, for the files that are read with a log of this name."""
    named = [reader for reader in _LOG_READERS if reader.companions and reader.may_be_named(log_name)]
    return [pattern for reader in named for pattern in reader.companion_patterns(log_name)]


def read_records(log: Path) -> list[Record]:
    """Return the log's records, from the first reader that finds any. Raises UnreadableError if it is damaged."""
    head = read_head(log, HEAD_BYTES)
    if not head:
        raise empty_file()
    check_not_lfs_pointer(head)
    has_general_name = any(reader.takes_any_text and reader.may_be_named(log.name) for reader in _LOG_READERS)
    errors = []
    has_no_run = False
    for reader in _readers_in_turn(log.name, head):
        if has_no_run and not reader.may_be_named(log.name):
            break
        try:
            records = _read_with(reader, log)
        except UnreadableError as error:
            if reader.may_be_named(log.name) or not has_general_name:
                errors.append(error)  # a console log that only looks like a table is not a damaged table
            continue
        if records:
            return [replace(record, files=(log,)) for record in records]
        # The file is what its name says. But a `.log` can also be a table, as Keras writes one.
        has_no_run = has_no_run or (reader.may_be_named(log.name) and not reader.takes_any_text)
    if errors:
        raise errors[0]
    return []


def _readers_in_turn(file_name: str, head: bytes) -> Iterator[Reader]:
    """Yield the readers that may read the file, the likeliest first. Later ones are not imported until needed."""
    by_name = readers_by_name(file_name, head)
    if any(reader.owns_its_names for reader in by_name):
        yield from by_name
    elif _recognises(STATE, file_name, head):
        yield STATE
    else:
        yield from by_name
        tried = {reader.module_name for reader in by_name}  # a module may be listed again, for other names
        for reader in _LOG_READERS:
            if reader.module_name not in tried and _recognises(reader, file_name, head):
                tried.add(reader.module_name)
                yield reader


def _recognises(reader: Reader, file_name: str, head: bytes) -> bool:
    if reader.names_a_model and not models_in(file_name):
        return False
    return bool(head) and reader.module.recognises(file_name, head)


def _read_with(reader: Reader, log: Path) -> list[Record]:
    try:
        files = reader.file_group(log)
        check_size(sum(map(os.path.getsize, (log, *files.companions))), reader.module.MAX_BYTES)
        return reader.module.read(files)
    except OSError as error:
        raise unreadable(error) from None
