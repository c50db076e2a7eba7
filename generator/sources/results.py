"""Find the result files that belong to a run, and which weights each one measured."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from generator.model import words
from generator.model.errors import UnreadableError
from generator.model.quoted_tables import Notice, QuotedTable
from generator.model.results import (
    EARLIER_LAUNCH,
    FINAL,
    Result,
    TestedWeights,
    is_test_key,
    tested_checkpoint,
    with_preference,
)
from generator.model.run import Run
from generator.readers import state
from generator.readers.base import HEAD_BYTES
from generator.readers.files import read_head
from generator.readers.results import ResultSheet, logged_test, read_plain, read_results
from generator.readers.scrub import publishable, split
from generator.readers.sidecars import (
    RESULTS_SUFFIX,
    checkpoint_step,
    is_checkpoint,
    is_dated_by_harness,
    is_harness_file,
    mentioned_step,
)
from generator.sources.paths import expand, may_enter, names_in, public_file_name, readable
from generator.sources.result_merging import PlacedSheet, merge_sheets
from generator.sources.source import Source
from generator.sources.states import StateGroups

# The harness adds a folder named after the model to the one that it is given: `checkpoint-9/evals/mmlu/MODEL/`.
DEEPEST_SEARCH = 4
_RECORD_FOLDERS = ("wandb", "mlruns")  # large, and written by trackers alone
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".txt")  # these may hold predictions


class FoundFiles(NamedTuple):
    """The files that may hold a source's results or predictions."""

    in_folder: Sequence[Path]  # in and below the run's folder
    named: Sequence[Path]  # by the config's `results`, and the project's tables that compare models
    of_scores: Mapping[Path, str] = {}  # the files of final scores that fit this run alone, each with its section


def find_files(source: Source) -> FoundFiles:
    in_folder = [] if source.is_lone_file else sorted(_search(source, source.path, depth=0))
    return FoundFiles(in_folder, matching_files(source, source.result_patterns, _json_files_in))


def result_paths(source: Source, found: FoundFiles) -> list[Path]:
    """Return every file that may hold results of the source's runs."""
    paths = [*(path for path in found.in_folder if path.suffix == ".json"), *found.named, *found.of_scores]
    return source.without_excluded(dict.fromkeys(paths))


def matching_files(source: Source, patterns: Sequence[str], files_in: Callable[[Path], list[Path]]) -> list[Path]:
    """Return the files that the patterns match. `files_in` gives those that a folder stands for."""
    files = []
    for path in (path for pattern in patterns for path in expand(source.folder, pattern)[1]):
        if os.path.isdir(path):
            files += files_in(path)
        elif os.path.exists(path):
            files.append(path)
    return files


def _json_files_in(folder: Path) -> list[Path]:
    return expand(folder, "**/*.json")[1]


def unmatched_patterns(
    sources: Sequence[Source],
    patterns_of: Callable[[Source], Sequence[str]] = attrgetter("result_patterns"),
    files_in: Callable[[Path], list[Path]] = _json_files_in,
) -> list[str]:
    """Return the patterns, by default those under `results`, that match no file for any run."""
    is_matched: dict[str, bool] = {}
    for source in sources:
        for pattern in patterns_of(source):
            if not is_matched.get(pattern):
                is_matched[pattern] = bool(matching_files(source, [pattern], files_in))
    return [pattern for pattern in is_matched if not is_matched[pattern]]


def is_run_folder(folder: Path) -> bool:
    """Tell whether the Trainer wrote a state or checkpoints into this folder."""
    if is_checkpoint(folder.name):
        return False
    return any(name == state.STATE_FILE or is_checkpoint(name) for name in names_in(folder))


def _search(source: Source, folder: Path, depth: int) -> Iterator[Path]:
    """Yield the result files in and below this folder, which is `depth` folders below the run's."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    is_own_folder = depth == 0 or is_checkpoint(folder.name)
    if not is_own_folder and is_another_run(source, folder):
        return

    is_trainers_folder = is_own_folder or any(entry.name == state.STATE_FILE for entry in entries)
    for entry in entries:
        if _has_name_of_results(entry.name, is_trainers_folder=is_trainers_folder) or _is_table(entry):
            yield folder / entry.name
        elif _is_worth_searching(entry, depth):
            yield from _search(source, folder / entry.name, depth + 1)


def _has_name_of_results(file_name: str, *, is_trainers_folder: bool) -> bool:
    if is_harness_file(file_name):
        return True
    return is_trainers_folder and file_name.endswith(RESULTS_SUFFIX)


def _is_table(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(_TABLE_SUFFIXES)


def _is_worth_searching(entry: os.DirEntry[str], depth: int) -> bool:
    if depth >= DEEPEST_SEARCH or entry.name in _RECORD_FOLDERS:
        return False
    return may_enter(entry, into_checkpoints=True)


def is_another_run(source: Source, folder: Path) -> bool:
    """Tell whether the folder is another run's, and not a copy of this run's weights such as `best_model`."""
    if not is_run_folder(folder):
        return False
    copy = folder / state.STATE_FILE
    return copy not in source.inner_states or not _holds_same_run(source, copy)


def _holds_same_run(source: Source, other_state: Path) -> bool:
    """Tell whether a state records one of the source's own runs."""
    own_runs = StateGroups(source.states)
    return any(own_runs.of(group.run) for group in StateGroups([other_state]).groups)


# Which weights a result file measured, going by the model that it names and by its own path.


MOST_INNER_PARTS = 2  # of a model's path, after the run's folder: `checkpoint-200/merged`


class _NamedModel(NamedTuple):
    """The model that a harness file names. `name` may be published.

    `inner_parts` is its path within the run's folder, or None if the path doesn't lead there. The checkpoints of one
    folder have one `family`, which is empty for the run's own.
    """

    name: str
    is_foreign: bool = False  # it is surely not this run's
    inner_parts: tuple[str, ...] | None = None
    family: tuple[str, ...] = ()
    is_working_folder: bool = False  # it was given as `.`


def _identify_model(model: str, file: Path, source: Source, run: Run) -> _NamedModel:
    """Work out whose model the file names. The path was typed in some other folder, so only its end counts."""
    parts = tuple(part for part in split(model) if part not in ("", ".", ".."))
    name = _public_name(model)
    if not parts or is_checkpoint(parts[0]):
        return _NamedModel(name, inner_parts=parts, is_working_folder=not parts)  # typed within the run's folder

    is_named_as_base = name == run.settings.get("base_model")
    for inner_count in range(min(MOST_INNER_PARTS + 1, len(parts))):
        outer_parts = parts[: len(parts) - inner_count]
        match = _find_run_folder(outer_parts, source)
        if match is None:
            continue
        folder, matched_count = match
        if is_named_as_base and matched_count == 1:
            break  # a run's folder is often named after its base model
        if os.path.realpath(folder) == os.path.realpath(source.path):
            return _NamedModel(name, inner_parts=parts[len(outer_parts) :])
        if is_another_run(source, folder):
            if _was_copied_from(folder, file, source):
                break
            return _NamedModel(name, is_foreign=True)
        return _NamedModel(name, inner_parts=(*folder.relative_to(source.path).parts, *parts[len(outer_parts) :]))
    family = tuple(part for part in parts if not is_checkpoint(part))
    return _NamedModel(name, is_foreign=is_named_as_base, family=family)


def _was_copied_from(other_run: Path, file: Path, source: Source) -> bool:
    """Tell whether this run's folder may once have had the other's name, as when an old run is kept as a baseline.

    The harness then left a folder of the same name in both.
    """
    if source.path not in file.parent.parents:
        return False
    return os.path.isdir(other_run / file.parent.relative_to(source.path))


def _public_name(model: str) -> str:
    return str(publishable(model, "model") or "a model")


def _find_run_folder(parts: Sequence[str], source: Source) -> tuple[Path, int] | None:
    """Return the nearby run folder that the longest end of the path leads to, and the length of that end."""
    for start in range(len(parts)):
        for ancestor in source.path.parents:
            folder = ancestor.joinpath(*parts[start:])
            if folder == source.path or is_run_folder(folder):
                return folder, len(parts) - start
    return None


def _weights_at(inner_parts: Sequence[str], run: Run, top_weights: TestedWeights | None) -> TestedWeights | None:
    """Return the weights at this path in the run's folder, or None if they are not this run's."""
    if not inner_parts:
        return top_weights
    step = _checkpoint_step(inner_parts[0], run)
    if step is not None and len(inner_parts) == 1:
        return weights_of_step(step, run)
    if top_weights is None and (step is None or weights_of_step(step, run) is None):
        return None
    return TestedWeights("other", f"the weights in {readable('/'.join(inner_parts))}")


def weights_of_step(step: int, run: Run) -> TestedWeights | None:
    """Return the run's checkpoint of this step; None if the run never got there."""
    if not run.timeline.has_steps or run.timeline.is_trackers:  # the log has no place for a checkpoint's step
        return TestedWeights("other", f"checkpoint-{step}")
    if step > run.step:
        return None
    return tested_checkpoint(step)


def _step_named_by_file(sheet: ResultSheet, relative_path: Path, run: Run) -> int | None:
    """Return the step of the checkpoint that a file names in its content or in its path."""
    if sheet.step is not None:
        return sheet.step
    return step_in_path(relative_path, run)


def step_in_path(relative_path: Path, run: Run) -> int | None:
    """Return the step of the last checkpoint that a file's path names."""
    for part in reversed(relative_path.parts):
        step = mentioned_step(part) or _checkpoint_step(part, run)
        if step is not None:
            return step
    return None


def _checkpoint_step(folder_name: str, run: Run) -> int | None:
    """Return the step of the checkpoint in this folder. Only its state gives the step of `last-checkpoint`."""
    for step, name in run.checkpoint_folders.items():
        if name == folder_name:
            return step
    return checkpoint_step(folder_name)


# Adding the result files to a run.


SAME_RUNTIME = 0.01  # a console log rounds the runtime


class _File(NamedTuple):
    """A file that was read. `path` is relative to the run's folder, and `model` the one that it names."""

    path: Path
    sheet: ResultSheet
    model: _NamedModel | None
    is_inside: bool
    is_last_resort: bool = False  # a table's row that names no data, and may be of another experiment
    names_run: bool = False  # it is the row or the section of this run's name


def with_result_files(run: Run, source: Source, found: FoundFiles, top_weights: TestedWeights | None) -> Run:
    """Return the run with the results in its folder, and those that the config names.

    `top_weights` are those at the top of its folder, or None if they may be another run's.
    """
    sheets, notices, _ = placed_sheets(run, source, found, top_weights)
    if not sheets and not notices:
        return run
    run = merge_sheets(run, sheets)
    results = tuple(with_preference(result, source.shared_methods) for result in run.filed_results)
    return replace(run, filed_results=results, notices=(*run.notices, *notices))


def placed_sheets(
    run: Run, source: Source, found: FoundFiles, top_weights: TestedWeights | None
) -> tuple[list[PlacedSheet], list[Notice], TestedWeights | None]:
    """Return the files about this run, notices of those left out, and the top weights as the files show them."""
    files, notices = _read_files(source, run, found)
    if top_weights and _were_written_by_another_launch(files, run):
        top_weights = EARLIER_LAUNCH

    files, unused_models = _without_other_models(files, source)
    if unused_models:
        names = words.listing([f"`{name}`" for name in unused_models])
        notices.append(f"Results for {names} were left out, since nothing shows that those are this run's weights.")

    sheets = []
    for file in files:
        is_one_of_files_runs = file.names_run and source.is_lone_file and run.ended is not False
        weights = _weights(file, run, FINAL if is_one_of_files_runs else top_weights)
        if weights is not None and not _is_another_runs_checkpoint(weights, run, source, top_weights):
            sheets.append(PlacedSheet(file.path, file.sheet, weights))
    return sheets, notices, top_weights


def _read_files(source: Source, run: Run, found: FoundFiles) -> tuple[list[_File], list[Notice]]:
    """Return the files that hold results, and a notice for each one that should and doesn't."""
    named_paths, found_paths = set(found.named), {*found.in_folder, *found.of_scores}
    files = []
    notices: list[Notice] = []
    for path in result_paths(source, found):
        is_meant = path in named_paths or path.name.endswith(RESULTS_SUFFIX)
        try:
            if path in found.of_scores and path not in named_paths and not _may_be_trainers(path, source):
                files.append(_read_scores(path, found.of_scores[path], run))
                continue
            if path in named_paths and (compared := _read_comparison(path, found.of_scores.get(path), source, run)):
                files.append(compared[0])
                notices.append(compared[1])
                continue
            test = logged_test(path) if path.suffix == ".csv" else {}
            sheet = read_plain(test) if test else read_results(path)
        except UnreadableError as error:
            if is_meant or is_dated_by_harness(path.name):
                notices.append(f"{readable(path.name)} was not used: {error}.")
            continue
        if not is_meant and not sheet.is_from_harness:
            continue

        file = _as_file(path, sheet, source, run, was_found=path in found_paths)
        if test or file.model or file.is_inside or is_meant_for_run(file.path, source):
            files.append(file)
    if sum(bool(file.sheet.results) for file in files) > 1:
        files = [file for file in files if not file.is_last_resort]
    return files, notices


def _read_scores(path: Path, section: str, run: Run) -> _File:
    """Read a file of final scores, without those that the run's own log gives better.

    A table's validation scores may be of any epoch. Test scores that differ from the logged ones are of other weights.
    """
    from generator.readers.comparisons.matching import is_same_score
    from generator.readers.score_files import sheet_of

    sheet = sheet_of(path, section)
    logged = {key: value for key, value in run.history.after_training.items() if is_test_key(key)}
    if any(one.key in logged and not is_same_score(one.value, logged[one.key]) for one in sheet.results):
        sheet = sheet._replace(results=())
    elif section and run.history.evaluation:
        sheet = sheet._replace(results=tuple(one for one in sheet.results if not one.key.startswith("eval_")))
    return _File(Path(path.name), sheet, None, is_inside=True, names_run=bool(section))


def _may_be_trainers(path: Path, source: Source) -> bool:
    """Tell whether `save_metrics` may have written the file. One that is named after a lone log is a script's."""
    from generator.sources.score_files import subject

    is_beside = path.name.endswith(RESULTS_SUFFIX) and path.parent == source.folder
    return is_beside and not (source.is_lone_file and subject(path))


def _read_comparison(path: Path, row_name: str | None, source: Source, run: Run) -> tuple[_File, QuotedTable] | None:
    """Return what a table that compares models adds to this run, and a notice that quotes the table.

    `row_name` is given if the end of the run's path already tells it from the other runs.
    """
    from generator.readers.comparisons import comparison_in
    from generator.readers.comparisons.matching import later_scores, name_key, new_results
    from generator.readers.score_files import on_data_of

    comparison = comparison_in(read_head(path, HEAD_BYTES), path.name)
    if comparison is None:
        return None
    own_name = name_key(row_name) if row_name else _name_beside(source, path)
    rows = [row for row in comparison.rows if name_key(row.name) == own_name != ""]
    own = on_data_of(path, rows[0].scores) if len(rows) == 1 else {}
    later = later_scores(run, own) if run.history.evaluation and not run.results else {}
    scores = later or new_results(run, own)
    sheet = ResultSheet(tuple(Result(key, value) for key, value in scores.items()), is_from_harness=False)
    notice = comparison.on_metric_of(run).quoted(f"`{_table_name(path, source)}`")
    file = _File(Path(path.name), sheet, None, is_inside=False, is_last_resort=bool(later), names_run=bool(row_name))
    return file, notice


def _table_name(table: Path, source: Source) -> str:
    """Name the table, with its folder if that says something: a project may have several tables of one name."""
    from generator.readers.comparisons.matching import name_key

    is_below_top = table.parent.name in source.name_parts
    name = public_file_name(table)
    return f"{readable(table.parent.name)}/{name}" if is_below_top and name_key(table.parent.name) else name


def _name_beside(source: Source, file: Path) -> str:
    """Return the `name_key` of all that the run's path says, below the folder that holds both the run and the file."""
    from generator.readers.comparisons.matching import name_key

    own_path = source.path_without_suffix
    return name_key(*own_path.parts[len(Path(os.path.commonpath([file, own_path])).parts) :])


def _as_file(path: Path, sheet: ResultSheet, source: Source, run: Run, *, was_found: bool) -> _File:
    model = None
    if sheet.model:
        model = _identify_model(sheet.model, path, source, run)
    is_inside = was_found or (not source.is_lone_file and path.is_relative_to(source.path))
    return _File(Path(os.path.relpath(path, source.folder)), sheet, model, is_inside)


def is_meant_for_run(path: Path, source: Source) -> bool:
    """Tell whether a file outside the run's folder is about this run. A pattern may match it for many runs."""
    if source.is_only_run_of_entry:
        return True
    run_name = source.path_without_suffix.name
    return run_name in path.parts or re.sub(r"(?:_results)?\.json$", "", path.name) == run_name


def _were_written_by_another_launch(files: Sequence[_File], run: Run) -> bool:
    """Tell whether train_results.json records another runtime than the log's closing row."""
    totals = run.history.totals
    if totals is None or totals.runtime is None:
        return False
    for file in files:
        if file.path == Path(f"train{RESULTS_SUFFIX}") and file.sheet.train_runtime is not None:
            return abs(file.sheet.train_runtime - totals.runtime) > SAME_RUNTIME * totals.runtime
    return False


def _without_other_models(files: Sequence[_File], source: Source) -> tuple[list[_File], list[str]]:
    """Return the files about this run, and the names of other models that have results in its folder.

    A model path that leads to no run may be this run's under another name: moved, merged or pushed to the Hub.
    It counts as this run's if the file was put with the run, and no file names another model that could be.
    """
    families = {file.model.family for file in files if file.model and not file.model.is_foreign}
    kept = []
    unused_names = []
    for file in files:
        model = file.model
        if model is None or model.inner_parts is not None:
            kept.append(file)
            continue
        was_put_with_run = file.is_inside or is_meant_for_run(file.path, source)
        is_only_candidate = not model.is_foreign and len(families) == 1
        if was_put_with_run and is_only_candidate:
            kept.append(file)
        elif was_put_with_run:
            unused_names.append(model.name)
    return kept, list(dict.fromkeys(unused_names))


def _weights(file: _File, run: Run, top_weights: TestedWeights | None) -> TestedWeights | None:
    """Return the weights that the file measured; None if they are not this run's."""
    model = file.model
    if model and model.inner_parts:
        return _weights_at(model.inner_parts, run, top_weights)
    if model and model.inner_parts is None:
        return _weights_of_moved_model(file, model, run, top_weights)

    step = _step_named_by_file(file.sheet, file.path, run)
    if step is not None and (model is None or model.is_working_folder):
        return weights_of_step(step, run)
    return top_weights


def _weights_of_moved_model(
    file: _File, model: _NamedModel, run: Run, top_weights: TestedWeights | None
) -> TestedWeights | None:
    """Return the weights of a model whose path leads to no run. A checkpoint that holds the file is still known."""
    step = checkpoint_step(model.name)
    if step is not None and file.is_inside and file.path.parts[0] == model.name:
        return weights_of_step(step, run)
    if top_weights is None:
        return None
    if step is None:
        return TestedWeights("doubtful", model.name)
    if weights_of_step(step, run) is None:
        return None
    return TestedWeights("doubtful", f"another folder's {model.name}")


def _is_another_runs_checkpoint(
    weights: TestedWeights, run: Run, source: Source, top_weights: TestedWeights | None
) -> bool:
    """Tell whether another run in the same folder wrote this checkpoint, or may have."""
    if weights.step is None or weights.step in run.checkpoint_folders:
        return False
    return top_weights is None or os.path.isdir(source.path / weights.name)
