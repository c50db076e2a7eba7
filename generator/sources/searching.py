"""Folders -> the locations of the records in them. Of a file, only the first bytes are read."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from generator import readers
from generator.model.errors import UnreadableError
from generator.model.run import RecordKind
from generator.model.summary import LEADERBOARD, MANIFEST
from generator.readers import state
from generator.readers.base import HEAD_BYTES
from generator.readers.files import is_lfs_pointer, read_head
from generator.readers.sidecars import ARGUMENTS, is_checkpoint
from generator.sources.location import DATED_FOLDER, Location, readable
from generator.sources.paths import Folder, natural_order, walk

WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".h5", ".msgpack")
HOW_TO_KEEP_A_RECORD = 'next time, call `trainer.save_state()` or set `report_to="tensorboard"`'

_MODEL_FILE = re.compile(r"(?:adapter_|pytorch_)?model(?:-\d+-of-\d+)?\.(?:safetensors|bin)")

# These are written into a run's own folder under fixed names, so the folder names the run and the file doesn't.
_KINDS_NAMED_BY_FOLDER = ("events", "card")
_FILES_NAMED_BY_FOLDER = ("trainer_log.jsonl", "logging.jsonl")
# Folders within a run's that hold its logs. Early transformers put its settings in one named after the time.
_LOG_FOLDER = re.compile(r"runs|logs?|tb|tb_logs|tensorboard|\d{10}\.\d+")


@dataclass(frozen=True)
class _Log:
    path: Path
    is_named_by_folder: bool
    was_named: bool


class Search:
    """Gathers the records below `top`, and sorts them into locations."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._seen: set[str] = set()
        self._states: dict[Path, set[Path]] = defaultdict(set)
        self._logs: dict[Path, _Log] = {}
        self._model_folders: list[Path] = []
        self._trainer_folders: set[Path] = set()
        self._site_folders: set[Path] = set()
        self._lfs_pointers: list[Path] = []

    def add_tree(self, root: Path) -> None:
        """Search this folder and all below it."""
        for folder in walk(root, self._seen, into_checkpoints=False):
            states = _states_in(folder)
            if states:
                self._states[_run_folder(folder.path)].update(states)
            elif _holds_a_model(folder):
                self._model_folders.append(folder.path)
            if ARGUMENTS in folder.names:
                self._trainer_folders.add(folder.path)

            if MANIFEST in folder.names or folder.path.parent in self._site_folders:
                self._site_folders.add(folder.path)
            elif not is_checkpoint(folder.path.name):
                for name in folder.names:
                    if readers.has_log_name(name):
                        self.add_found_file(folder.path / name)

    def add_found_file(self, path: Path) -> None:
        """Take the file if its name and its first bytes are those of a log."""
        is_passed_over = path.name.startswith(".") or path.name == LEADERBOARD
        if is_passed_over or not os.path.isfile(path):
            return

        head = _head(path)
        is_pointer = is_lfs_pointer(head)
        if is_pointer:
            head = b""  # only its name can tell
        kinds = [found.kind for found in readers.formats_by_name(path.name, head)]
        if kinds or path.name in _FILES_NAMED_BY_FOLDER:
            self._add_log(path, kinds, was_named=False)
        elif is_pointer:
            self._lfs_pointers.append(path)

    def add_named_file(self, path: Path) -> None:
        """Take a file that the user pointed at, whatever it holds."""
        if path.name == state.STATE_FILE:
            self._states[_run_folder(path.parent)].add(path)
            return
        kinds = [found.kind for found in readers.formats_by_content(path.name, _head(path))]
        is_state = kinds == ["state"]
        may_be_damaged_state = not kinds and path.suffix.lower() == ".json"
        if is_state or may_be_damaged_state:
            self._states[path].add(path)
        else:
            self._add_log(path, kinds, was_named=True)

    def _add_log(self, path: Path, kinds: list[RecordKind], *, was_named: bool) -> None:
        has_fixed_name = path.name in _FILES_NAMED_BY_FOLDER
        if kinds and kinds[0] in _KINDS_NAMED_BY_FOLDER:
            has_fixed_name = "tfevents" in path.name or path.name.lower() == "readme.md"
        self._logs[path] = _Log(path, has_fixed_name, was_named)

    @property
    def run_folders(self) -> list[Path]:
        """The folders in which states were found."""
        return [path for path, states in self._states.items() if path not in states]

    def locations(self) -> list[Location]:
        """All that was found: the locations with states in natural order, and then the others."""
        logs = self._logs_by_location()
        inner_states: dict[Path, list[Path]] = defaultdict(list)
        outer_states = {}
        paths_with_states = sorted(self._states, key=natural_order)
        for path in paths_with_states:
            may_be_copy = path.parent in self._states and self._states[path] == {path / state.STATE_FILE}
            if may_be_copy:
                inner_states[path.parent].append(path / state.STATE_FILE)
                outer_states[path] = tuple(sorted(self._states[path.parent]))

        locations = []
        for path in (*paths_with_states, *sorted(logs.keys() - self._states.keys(), key=natural_order)):
            own_logs = logs.get(path, [])
            location = Location(
                path=path,
                states=tuple(sorted(self._states.get(path, ()))),
                logs=tuple(sorted((log.path for log in own_logs), key=natural_order)),
                inner_states=tuple(inner_states.get(path, ())),
                outer_states=outer_states.get(path, ()),
                was_named=any(log.was_named for log in own_logs),
            )
            locations.append(location)
        return locations

    def _logs_by_location(self) -> dict[Path, list[_Log]]:
        """A log belongs to the run folder that it lies in. Outside any, it stands alone."""
        run_folders = {*self._states, *self._trainer_folders}
        homes = {path: self._home(path, run_folders) for path in self._logs}
        run_folders.update(homes[log.path] for log in self._logs.values() if log.is_named_by_folder)

        logs = defaultdict(list)
        for log in self._logs.values():
            if log.is_named_by_folder or (homes[log.path] in run_folders and not log.was_named):
                logs[homes[log.path]].append(log)
            else:
                logs[log.path].append(log)
        return logs

    def _home(self, log: Path, run_folders: set[Path]) -> Path:
        """The folder of the run that wrote this log: `out` for `out/runs/<date>_<host>/events…`."""
        folder = log.parent
        while folder not in run_folders and not self._top.is_relative_to(folder):
            if not (_LOG_FOLDER.fullmatch(folder.name) or DATED_FOLDER.fullmatch(folder.name)):
                break
            folder = folder.parent
        return folder

    def notes(self, locations: list[Location]) -> list[str]:
        """What the user may miss among the runs, and why."""
        notes = []
        for folder in sorted(self._models_without_record(locations), key=natural_order):
            notes.append(f"{readable(str(folder))}: a model with no record of its training; {HOW_TO_KEEP_A_RECORD}")
        if self._lfs_pointers:
            subject = readable(str(min(self._lfs_pointers)))
            if len(self._lfs_pointers) > 1:
                subject += f" (and {len(self._lfs_pointers) - 1:,} more)"
            notes.append(f"{subject}: a Git LFS pointer; if it stands for a log, run `git lfs pull`")
        return notes

    def _models_without_record(self, locations: list[Location]) -> list[Path]:
        """A model's folder within a run's, such as `final`, has that run's record."""
        recorded = {location.path for location in locations}
        above_records = {location.path.parent for location in locations}
        models = set(self._model_folders)
        bare_folders = []
        for folder in models:
            has_record = folder in recorded or folder in above_records or folder.parent in recorded
            if not has_record and folder.parent not in models:
                bare_folders.append(folder)
        return bare_folders


def _states_in(folder: Folder) -> list[Path]:
    """The folder's own state and those of its checkpoints."""
    states = []
    if folder.is_locked or state.STATE_FILE in folder.names:  # reading a locked one will say what is wrong
        states.append(folder.path / state.STATE_FILE)
    for name in folder.names:
        if is_checkpoint(name) and os.path.lexists(folder.path / name / state.STATE_FILE):
            states.append(folder.path / name / state.STATE_FILE)
    return states


def _holds_a_model(folder: Folder) -> bool:
    if ARGUMENTS in folder.names:
        return True
    return any(_MODEL_FILE.fullmatch(name) or is_checkpoint(name) for name in folder.names)


def _run_folder(folder: Path) -> Path:
    if is_checkpoint(folder.name):
        return folder.parent
    return folder


def _head(path: Path) -> bytes:
    """The file's first bytes, or none if it can't be read. Reading it whole will say why."""
    try:
        return read_head(path, HEAD_BYTES)
    except UnreadableError:
        return b""
