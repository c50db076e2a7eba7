"""Tell by its first bytes what a file holds where its name doesn't say.

Most such files are data or settings, so the signs are stricter than the readers' own, and a search looks at few files.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from generator import readers
from generator.model.errors import UnreadableError
from generator.model.summary import ARCHIVE_KEY
from generator.readers.base import HEAD_BYTES
from generator.readers.files import MAX_SIDECAR_BYTES, are_rows_of_numbers, decode, read_head
from generator.readers.names import SCORES_WORD, SUMMARY_WORD
from generator.readers.results import logged_test
from generator.readers.scrub import is_private_name
from generator.sources.paths import Folder

Content = Literal["log", "comparison", "scores", "bare numbers", "other text"]

MOST_FILES_IN_FOLDER = 100  # of one kind; more are a data set, such as labels
MOST_FILES = 2_000  # JSON and CSV files in one search
MOST_BYTES = 20_000_000  # that one search reads of them
MOST_LONG_BYTES = 50_000_000  # of the long files of scores that one search takes, since they are then read whole

_SIGNS_OF_TRAINING = (
    re.compile(rb"\b(?:epoch|step|iter|iteration)\W{1,4}\d"),
    re.compile(rb"(?:loss|acc|accuracy|dice|iou|f1|auc|mse|mae|psnr|bleu|ppl|perplexity)\W{1,4}\d+\.\d"),
)
_PRINTED_HISTORY = re.compile(rb"""\s*+\{\s*+["'].{0,100000}?loss\w*+["']: ?\[\s*+\d""", re.DOTALL)
# `log`, `resnet_lr0.01`, `train.log.1`, `run.stdout`
_SUFFIX_OF_OUTPUT = re.compile(r"|\.\d[\w-]*+|\.(?:stdout|stderr|output|logs|text)")
_LOSS_OF_A_SPLIT = re.compile(rb'"(?:train|val|eval|test)[a-z]*[ _/]?loss[\w ]*"\s*:|"train"\s*:\s*\[\s*\d+\.')
_FRACTION = re.compile(rb"\d\.\d")
_NO_RECORD = re.compile(
    r"(?i)^\.|config|token(?:izer|s)|vocab|package|schema|threshold(?!.?(?:tun|optim))|target|expected|wandb"
    r"|(?<![a-z])(?:args|h?params|settings)"
)
_FOLDER_WITHOUT_RECORDS = re.compile(
    r"(?i)data(?:sets?)?|configs?|fixtures|mocks?|locales|static|public|vendor|wandb|mlruns"
)
_RESULTS_AMONG_DATA = re.compile(r"(?i)data/(?:results?|metrics|logs|experiments|runs)")
_UNREAD_FORMATS = (".npy", ".npz", ".pkl", ".pickle", ".joblib", ".pt", ".pth", ".xlsx", ".xls")
# A name such as `best_val_loss.pt` is that of weights.
_NAME_OF_A_HISTORY = re.compile(
    r"(?i)(?<![a-z])(?:history|histories|losses|train(?:ing)?[_ -]?logs?)(?![a-z])"
    r"|^(?:train|val)[a-z]*_(?:loss|acc[a-z]*)$"
)
_TEXT_FORMATS = (".txt", ".log", ".out", ".dat", ".csv", ".tsv")
_NAME_OF_A_LOG = re.compile(
    r"(?i)(?<![a-z])(?:logs?|history|results?|metrics|training|curves?|loss(?:es)?|acc(?:uracy)?)(?![a-z])"
)
_NAME_OF_OUTPUT = re.compile(
    r"(?i)(?<![a-z])(?:logs?|results?|train(?:ing)?|(?:std)?out|outputs?|stderr|nohup)(?![a-z])"
)
_NAME_OF_DATA = re.compile(r"(?i)pred|label|prob|logit|embed|feature|weight|confusion|matrix|submission|data")
_NAME_OF_RESULTS = re.compile(
    rf"(?i)(?<![a-z])(?:{SCORES_WORD}|(?:{SUMMARY_WORD})s?|comparisons?|performance|benchmarks?|ablations?)(?![a-z])"
)
_NO_RESULTS = re.compile(
    r"(?i)readme|notes|todo|expected|template|example|preprocess|dataset|statistic|(?<![a-z])eda(?![a-z])"
)
_NO_WRITE_UP = re.compile(r"(?i)^\.|readme|todo|expected|template|example|tutorial|guide|plan")
_NAME_OF_MEASURE = re.compile(rb"acc|f1|auc|bleu|rouge|[wc]er\b|mse|mae|r2|iou|dice|map\b|map@|perplexity|psnr|loss")
LINES_LOOKED_AT = 4  # of a table of numbers


def first_bytes(path: Path) -> bytes:
    """Return the file's first bytes, or none if it can't be read. Reading it whole will say why."""
    try:
        return read_head(path, HEAD_BYTES)
    except UnreadableError:
        return b""


def texts_in(folder: Folder, top: Path) -> Iterator[tuple[Path, Content]]:
    """Yield the `.txt` files of any name that begin like a training's output, or that hold or may print scores."""
    names = [name for name in folder.names if name.endswith(".txt") and not readers.has_log_name(name)]
    for path in (folder.path / name for name in names if len(names) <= MOST_FILES_IN_FOLDER):
        if path.name.startswith(".") or is_private_name(path.stem) or not os.path.isfile(path):
            continue
        head = first_bytes(path).lower()
        if _shows_training(head) or (_PRINTED_HISTORY.match(head) and not _is_apart(folder, top)):
            yield path, "log"
            continue
        is_named_so = _NAME_OF_RESULTS.search(path.stem) or _NAME_OF_RESULTS.search(folder.path.name)
        may_be_results = is_named_so and not _NO_RESULTS.search(path.stem) and not _is_apart(folder, top)
        is_worth_reading = may_be_results and len(head) < HEAD_BYTES and _NAME_OF_MEASURE.search(head)
        content = content_of(path, first_bytes(path)) if is_worth_reading else None
        if content:
            yield path, content
        if content != "comparison" and (b"test" in head or b"acc" in head):
            yield path, "other text"


def outputs_in(folder: Folder, top: Path) -> Iterator[tuple[Path, Content]]:
    """Yield the files with no telling suffix that begin like a training's output. They or their folder are named so."""
    paths = [folder.path / name for name in folder.names if _SUFFIX_OF_OUTPUT.fullmatch(os.path.splitext(name)[1])]
    if len(paths) > MOST_FILES_IN_FOLDER or _is_apart(folder, top):
        return
    for path in paths:
        is_named_so = _NAME_OF_OUTPUT.search(path.name) or _NAME_OF_OUTPUT.search(folder.path.name)
        if not is_named_so or path.name.startswith(".") or is_private_name(path.name) or not os.path.isfile(path):
            continue
        head = first_bytes(path).lower()
        if not head.startswith(b"#!") and b"\0" not in head and _shows_training(head):
            yield path, "log"


def pasted_logs_in(folder: Folder, top: Path) -> Iterator[Path]:
    """Yield the Markdown files that hold a training's table of epochs."""
    paths = [folder.path / name for name in folder.names if name.endswith(".md") and not _NO_WRITE_UP.search(name)]
    if len(paths) > MOST_FILES_IN_FOLDER or _is_apart(folder, top):
        return
    for path in (path for path in paths if not is_private_name(path.stem) and os.path.isfile(path)):
        head = first_bytes(path)
        if b"poch" in head:
            from generator.readers import markdown_tables

            if markdown_tables.recognises(path.name, head):
                yield path


def trains_without_outputs(path: Path) -> bool:
    """Tell whether the file is a notebook that trains a model, and was saved with no outputs."""
    head = first_bytes(path) if path.suffix == ".ipynb" else b""
    trains = any(call in head for call in (b".train(", b".fit(", b".backward("))
    return trains and len(head) < HEAD_BYTES and b'"output_type"' not in head


def _shows_training(head: bytes) -> bool:
    return all(len(sign.findall(head)) > 1 for sign in _SIGNS_OF_TRAINING)


def number_tables_in(folder: Folder, top: Path) -> Iterator[tuple[Path, Content]]:
    """Yield the tables of numbers that are named like logs, or lie in such a folder. Without a header, none is read."""
    names = [name for name in folder.names if name.endswith(_TEXT_FORMATS) and not name.startswith(".")]
    if len(names) > MOST_FILES_IN_FOLDER or _is_apart(folder, top):
        return
    for path in (folder.path / name for name in names):
        is_named_so = _NAME_OF_A_LOG.search(path.stem) or _NAME_OF_A_LOG.fullmatch(folder.path.name)
        if not is_named_so or _NAME_OF_DATA.search(path.stem) or is_private_name(path.stem):
            continue
        head = first_bytes(path)
        lines = decode(head).splitlines()[:LINES_LOOKED_AT]
        if not are_rows_of_numbers(lines[1:]) or not _FRACTION.search(head):
            continue
        from generator.readers import csv_tables  # its patterns are slow to compile

        if are_rows_of_numbers(lines):
            yield path, "bare numbers"
        elif path.suffix not in (".csv", ".tsv") and csv_tables.recognises(path.name, head):
            yield path, "log"


def data_files_in(folder: Folder, top: Path) -> list[Path]:
    """Return the folder's JSON and CSV files, without those whose name or folder shows that they are no record."""
    names = [name for name in folder.names if name.endswith((".json", ".csv")) and not _NO_RECORD.search(name)]
    if not 0 < len(names) <= MOST_FILES_IN_FOLDER:
        return []
    return [] if _is_apart(folder, top) else [folder.path / name for name in names]


def unread_histories_in(folder: Folder, top: Path) -> list[Path]:
    """Return the files that are named like a history, in a format that no reader takes. They are never opened."""
    paths = (folder.path / name for name in folder.names if name.endswith(_UNREAD_FORMATS) and name[0] != ".")
    return [] if _is_apart(folder, top) else [path for path in paths if _NAME_OF_A_HISTORY.search(path.stem)]


def _is_apart(folder: Folder, top: Path) -> bool:
    """Tell whether the folder is within one that holds no records. Only `data/results` and the like do."""
    parts = folder.path.parts[len(top.parts) :]
    return any(
        _FOLDER_WITHOUT_RECORDS.fullmatch(part) and not _RESULTS_AMONG_DATA.fullmatch(f"{part}/{inner}")
        for part, inner in zip_longest(parts, parts[1:], fillvalue="")
    )


def records_among(files: list[Path]) -> Iterator[tuple[Path, Content]]:
    """Yield the JSON and CSV files that hold a log or scores. Those nearest the top are looked at first."""
    bytes_left, long_bytes_left = MOST_BYTES, MOST_LONG_BYTES
    for path in sorted(files, key=lambda path: (len(path.parts), path))[:MOST_FILES]:
        head = first_bytes(path)
        content = content_of(path, head)
        if content == "scores" and len(head) == HEAD_BYTES:
            size = _size_of(path)
            if size <= min(long_bytes_left, MAX_SIDECAR_BYTES):
                long_bytes_left -= size
                yield path, content
        elif content:
            yield path, content
        bytes_left -= len(head)
        if bytes_left <= 0:
            return


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def content_of(path: Path, head: bytes) -> Content | None:
    if not _FRACTION.search(head) or ARCHIVE_KEY.encode() in head or is_private_name(path.stem):
        return None
    from generator.readers import json_tables, score_files  # their patterns are slow to compile
    from generator.readers.final_scores import parse_head

    if path.suffix == ".txt" and readers.COMPARISON.module.recognises(path.name, head):
        return "comparison"
    if path.suffix == ".json":
        if b'"log_history"' in head and isinstance(state := parse_head(head), dict) and "log_history" in state:
            return "log"
        if len(head) < HEAD_BYTES and readers.COMPARISON.module.recognises(path.name, head):
            return "comparison"
        if _LOSS_OF_A_SPLIT.search(head.lower()) and json_tables.recognises(path.name, head):
            return "log"
        if len(head) == HEAD_BYTES and score_files.opens_with_main_score(head):
            return "scores"
    return "scores" if len(head) < HEAD_BYTES and score_files.has_main_score(path) else None


def tests_by_version(logs: Iterable[Path]) -> dict[Path, list[Path]]:
    """Map the logs of Lightning's trainings to the log of their `test()`, where that wrote a version of its own.

    A test is of the only training beside it, or of the one whose name it extends, as `version_0_test` does.
    Several tests of one training may be of other weights or data, so none of them counts.
    """
    by_logger = defaultdict(list)
    for log in logs:
        if log.name == "metrics.csv" and log.parent.name.startswith("version_"):
            by_logger[log.parent.parent].append(log)
    found = defaultdict(list)
    for versions in (versions for versions in by_logger.values() if len(versions) > 1):
        tests = [log for log in versions if logged_test(log)]
        trainings = [log for log in versions if log not in tests]
        for test in tests:
            named = [log for log in trainings if re.match(rf"{re.escape(log.parent.name)}\D", test.parent.name)]
            if len(named or trainings) == 1:
                found[(named or trainings)[0]].append(test)
    return {log: tests for log, tests in found.items() if len(tests) == 1}
