"""A run, and the files of results that it may have -> the run with those that are its own."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from generator.formats import layout
from generator.formats.results import ResultSheet, read_results
from generator.model import words
from generator.model.errors import UnreadableError
from generator.model.results import EARLIER_LAUNCH, TestedWeights, with_preference
from generator.model.run import Run
from generator.sources.jobs import Job
from generator.sources.location import readable
from generator.sources.results.files import found_files, named_files
from generator.sources.results.merging import PlacedSheet, merge_sheets
from generator.sources.results.weights import NamedModel, identify, step_told_by_file, weights_at, weights_of_step

SAME_RUNTIME = 0.01  # a console log rounds the runtime


@dataclass(frozen=True)
class _File:
    """A file that was read. `path` is relative to the run's folder, and `model` the one that it names."""

    path: Path
    sheet: ResultSheet
    model: NamedModel | None
    is_inside: bool


def with_result_files(run: Run, job: Job, top_weights: TestedWeights | None) -> Run:
    """The run with the results in its folder, and those that the config names.

    `top_weights` are those at the top of its folder, or None if they may be another run's.
    """
    files, notices = _read_files(job, run)
    if not files and not notices:
        return run
    if top_weights and _were_written_by_another_launch(files, run):
        top_weights = EARLIER_LAUNCH

    files, unused_models = _without_other_models(files, job)
    if unused_models:
        names = words.listing([f"`{name}`" for name in unused_models])
        notices.append(f"Results for {names} were left out, since nothing shows that those are this run's weights.")

    sheets = []
    for file in files:
        weights = _weights(file, run, top_weights)
        if weights is not None and not _is_rival_checkpoint(weights, run, job, top_weights):
            sheets.append(PlacedSheet(file.path, file.sheet, weights))
    run = merge_sheets(run, sheets)
    results = tuple(with_preference(result, job.shared_methods) for result in run.filed_results)
    return replace(run, filed_results=results, notices=(*run.notices, *notices))


def _read_files(job: Job, run: Run) -> tuple[list[_File], list[str]]:
    """The files that hold results, and a notice for each one that should and doesn't."""
    named = named_files(job)
    files = []
    notices = []
    for path in dict.fromkeys([*found_files(job.location), *named]):
        is_meant = path in named or path.name.endswith(layout.RESULTS_SUFFIX)
        try:
            sheet = read_results(path)
        except UnreadableError as error:
            if is_meant or layout.is_dated_by_harness(path.name):
                notices.append(f"{readable(path.name)} was not used: {error}.")
            continue
        if not is_meant and not sheet.is_from_harness:
            continue

        file = _as_file(path, sheet, job, run)
        if file.model or file.is_inside or _is_meant_for_run(file.path, job):
            files.append(file)
    return files, notices


def _as_file(path: Path, sheet: ResultSheet, job: Job, run: Run) -> _File:
    location = job.location
    model = None
    if sheet.model:
        model = identify(sheet.model, path, location, run)
    is_inside = not location.is_lone_file and path.is_relative_to(location.path)
    return _File(Path(os.path.relpath(path, location.folder)), sheet, model, is_inside)


def _is_meant_for_run(path: Path, job: Job) -> bool:
    """Whether a file outside the run's folder is about it. A pattern gives the same such files to all its runs."""
    if job.is_only_run_of_entry:
        return True
    run_name = job.location.path.name
    if job.location.is_lone_file:
        run_name = job.location.path.stem
    return run_name in path.parts or re.sub(r"(?:_results)?\.json$", "", path.name) == run_name


def _were_written_by_another_launch(files: Sequence[_File], run: Run) -> bool:
    """Whether the Trainer's summary file tells of another training than the log's closing row does."""
    totals = run.history.totals
    if totals is None or totals.runtime is None:
        return False
    for file in files:
        if file.path == Path(f"train{layout.RESULTS_SUFFIX}") and file.sheet.train_runtime is not None:
            return abs(file.sheet.train_runtime - totals.runtime) > SAME_RUNTIME * totals.runtime
    return False


def _without_other_models(files: Sequence[_File], job: Job) -> tuple[list[_File], list[str]]:
    """The files that are about this run, and the names of the other models whose results lie in its folder.

    A path that leads to no run may be this run's under another name: moved, merged or pushed to the Hub. It is taken
    for that if the file was put with the run, and no file names any other model that could be.
    """
    families = {file.model.family for file in files if file.model and not file.model.is_foreign}
    kept = []
    unused_names = []
    for file in files:
        model = file.model
        if model is None or model.inner_parts is not None:
            kept.append(file)
            continue
        was_put_with_run = file.is_inside or _is_meant_for_run(file.path, job)
        is_only_candidate = not model.is_foreign and len(families) == 1
        if was_put_with_run and is_only_candidate:
            kept.append(file)
        elif was_put_with_run:
            unused_names.append(model.name)
    return kept, list(dict.fromkeys(unused_names))


def _weights(file: _File, run: Run, top_weights: TestedWeights | None) -> TestedWeights | None:
    """The weights that the file measured; None if they are not this run's."""
    model = file.model
    if model and model.inner_parts:
        return weights_at(model.inner_parts, run, top_weights)
    if model and model.inner_parts is None:
        return _weights_of_moved_model(file, model, run, top_weights)

    step = step_told_by_file(file.sheet, file.path, run)
    if step is not None and (model is None or model.is_working_folder):
        return weights_of_step(step, run)
    return top_weights


def _weights_of_moved_model(
    file: _File, model: NamedModel, run: Run, top_weights: TestedWeights | None
) -> TestedWeights | None:
    """The weights of a model whose path leads to no run. A checkpoint is known all the same if it holds the file."""
    step = layout.checkpoint_step(model.name)
    if step is not None and file.is_inside and file.path.parts[0] == model.name:
        return weights_of_step(step, run)
    if top_weights is None:
        return None
    if step is None:
        return TestedWeights("doubtful", model.name)
    if weights_of_step(step, run) is None:
        return None
    return TestedWeights("doubtful", f"another folder's {model.name}")


def _is_rival_checkpoint(weights: TestedWeights, run: Run, job: Job, top_weights: TestedWeights | None) -> bool:
    """Whether another run in the same folder wrote this checkpoint, or may have."""
    if weights.step is None or weights.step in run.checkpoint_folders:
        return False
    return top_weights is None or os.path.isdir(job.location.path / weights.name)
