"""Search a local path or pattern for sources. Only the first bytes of a file are read."""

import difflib
import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from generator import readers
from generator.model import slugs
from generator.model.errors import BadSourceError, EmptySourceError
from generator.model.metrics import describe
from generator.model.run import Identity
from generator.model.summary import ARCHIVE_KEY, ARCHIVE_MARKER, LEADERBOARD, MANIFEST
from generator.readers.files import is_lfs_pointer
from generator.readers.names import SCORES_WORD, SUMMARY_WORD, models_in, parse_name, phases_in, telling_words
from generator.readers.sidecars import ARGUMENTS, is_checkpoint, is_sidecar
from generator.readers.state import STATE_FILE
from generator.sources.by_content import (
    MOST_FILES_IN_FOLDER,
    Content,
    data_files_in,
    first_bytes,
    number_tables_in,
    outputs_in,
    pasted_logs_in,
    records_among,
    tests_by_version,
    texts_in,
    trains_without_outputs,
    unread_histories_in,
)
from generator.sources.paths import (
    DATED_FOLDER,
    Folder,
    expand,
    is_pattern,
    names_in,
    natural_order,
    public_folder,
    readable,
    walk,
    without_host,
)
from generator.sources.source import Source
from generator.sources.states import copied_folders

WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".h5", ".msgpack")
HOW_TO_KEEP_A_RECORD = (
    "next time, save what training prints (`> train.log 2>&1`) or, with the Trainer, call `trainer.save_state()`"
)
NO_RUN_HERE = (
    f"no run here or further down; looked for {readers.LOOKED_FOR}. For files with other names give a pattern, such "
    f"as `FOLDER/*.json`. If the run left none of these: {HOW_TO_KEEP_A_RECORD}"
)
_OTHER_FORMAT = "named like a history, but this format is not read; save it as CSV or JSON, with a name for each metric"
_NO_HEADER = (
    "numbers with no header; to have a log read, name its columns in a first line, "
    "such as `epoch train_loss val_acc`, separated as the numbers are"
)

SCORES_NAME = re.compile(
    rf"(?i)(?!\.)(?:.*[_.-])?(?:(?:{SCORES_WORD})(?:[_.-].*)?\.(?:json|txt|log)"
    r"|(?:wer|cer|bleu|rouge|accuracy|f1)\.txt"
    rf"|test(?:[_-](?:{SUMMARY_WORD}))?\.(?:txt|log))"
)
_NEVER_LOGS = (*WEIGHTS, ".model", ".png")
_PLAIN_SUFFIXES = (".json", ".txt")
_MAY_HOLD_NO_RUN = (".ipynb", ".txt", ".log", ".out", ".err", ".md")  # only reading such a file whole tells
_SIMILAR_ENOUGH = 0.8
_MOST_OTHERS_NAMED = 4
_START_OF_A_FILE = 100  # bytes
_MODEL_FILE = re.compile(r"(?:adapter_|pytorch_)?model(?:-\d+-of-\d+)?\.(?:safetensors|bin)")
# Folders within a run's folder that hold its logs. Early transformers put its settings in one named after the time.
_LOG_FOLDER = re.compile(r"runs|logs?|tb|tb_logs|tensorboard|files|\d{10}\.\d+")


def search(base: Path, pattern: str) -> tuple[list[Source], list[str]]:
    """Return the sources at a path or pattern, those with states first, and notes on what the user may miss.

    The notes hold whole paths, so they are for the terminal alone. Raises BadSourceError if nothing is found.
    """
    top = Path(os.path.abspath(base / os.path.expanduser(pattern)))
    if os.path.lexists(top):
        found = _search_path(top)
    elif is_pattern(pattern):
        top, paths = expand(base, pattern)
        found = _search_matches(top, paths, pattern)
    else:
        raise _missing(top, pattern)
    sources = found.sources()
    if not sources:
        raise EmptySourceError(found.reason_for_no_run())
    return sources, found.notes(sources)


def _search_path(path: Path) -> "_Search":
    found = _Search(path)
    if os.path.isdir(path):
        found.add_tree(path)
    elif path.name.endswith(_NEVER_LOGS):
        raise BadSourceError("not a record of training; point at the run's folder")
    elif path.suffix in (".yaml", ".yml"):
        raise BadSourceError("a config, not a run; pass it with -c")
    else:
        found.add_named_file(path)
    return found


def _search_matches(top: Path, paths: list[Path], pattern: str) -> "_Search":
    """Search what a pattern matched. Its files count as named by the user, unless it lists a whole folder of runs.

    A pattern such as `outputs/*` also matches notes and data, so there only `.json` files are taken for states.
    """
    if not paths:
        raise EmptySourceError("this pattern matches nothing; it may use `*`, `**`, `?` and `[…]`")
    found = _Search(top)
    files = []
    for path in paths:
        if os.path.isdir(path):
            found.add_tree(path)
        elif path.name == STATE_FILE:
            found.add_named_file(path)
        elif not path.name.endswith(_NEVER_LOGS) and not is_sidecar(path.name):
            files.append(path)

    lists_run_folders = pattern.rstrip("/").endswith("*") and found.has_files
    state_suffixes = _state_suffixes(found.run_folders, paths[0].parent)
    for path in files:
        if not lists_run_folders or path.suffix in state_suffixes:
            found.add_named_file(path)
        else:
            found.add_found_file(path)
    return found


def _state_suffixes(folders_with_states: list[Path], listed_folder: Path) -> tuple[str, ...]:
    """Return the suffixes of the files that are taken for states when they are beside run folders."""
    if listed_folder in folders_with_states:
        return ()  # they are one run's tokenizer and the like
    if folders_with_states:
        return (".json",)
    return _PLAIN_SUFFIXES


def _missing(path: Path, pattern: str) -> BadSourceError:
    if re.match(r"[A-Za-z]:/", pattern) and os.name != "nt":
        return BadSourceError("a Windows drive that this machine doesn't have; give a relative path")
    names = glob.glob("*", root_dir=path.parent)
    similar = difflib.get_close_matches(path.name, names, n=1, cutoff=_SIMILAR_ENOUGH)
    if similar:
        return EmptySourceError(f"no such file or folder; did you mean `{similar[0]}`?")
    return EmptySourceError("no such file or folder; check the spelling")


class _Search:
    """The states and logs that were found below `top`, until they are sorted into sources."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._seen: set[str] = set()
        self._states: dict[Path, set[Path]] = defaultdict(set)
        self._logs: set[Path] = set()
        self._histories: set[Path] = set()  # the logs that are tables of logged values
        self._other_texts: list[Path] = []
        self._pasted_logs: list[Path] = []  # Markdown files with a table of epochs
        self._data_files: list[Path] = []  # JSON and CSV files of any name
        self._named_logs: set[Path] = set()
        self._model_scores: dict[Path, list[Path]] = defaultdict(list)  # by folder
        self._score_files: set[Path] = set()  # they may hold a run's final scores
        self._tables: dict[Path, bytes] = {}  # that compare models, with their content
        self._archived: set[Path] = set()
        self._model_folders: set[Path] = set()
        self._trainer_folders: set[Path] = set()
        self._site_folders: set[Path] = set()
        self._lfs_pointers: list[Path] = []
        self._unread_histories: list[Path] = []
        self._bare_numbers: list[Path] = []  # tables with no header

    def add_tree(self, root: Path) -> None:
        """Search this folder and every folder below it."""
        for folder in walk(root, self._seen, into_checkpoints=False):
            states = _states_in(folder)
            if states:
                self._states[_run_folder(folder.path)].update(states)
            elif _holds_a_model(folder):
                self._model_folders.add(folder.path)
            if ARGUMENTS in folder.names:
                self._trainer_folders.add(folder.path)
            if ARCHIVE_MARKER in folder.names:
                self._archived.update(archive_files_in(folder.path))
            elif MANIFEST in folder.names or folder.path.parent in self._site_folders:
                self._site_folders.add(folder.path)
            elif not is_checkpoint(folder.path.name):
                for name in filter(readers.has_log_name, folder.names):
                    if not (states and is_sidecar(name)):
                        self.add_found_file(folder.path / name)
                if not states and not _holds_a_model(folder):
                    self._add_by_content(texts_in(folder, self._top))
                    self._add_by_content(outputs_in(folder, self._top))
                    self._pasted_logs += pasted_logs_in(folder, self._top)
                    self._add_by_content(number_tables_in(folder, self._top))
                self._data_files += [
                    path
                    for path in data_files_in(folder, self._top)
                    if path.name != STATE_FILE and not (states and is_sidecar(path.name))
                ]
                self._add_score_files(folder, is_trainers=bool(states))
                self._unread_histories += unread_histories_in(folder, self._top)

    def _add_score_files(self, folder: Folder, *, is_trainers: bool) -> None:
        """Note the files that may hold final scores. The Trainer's own are read with its state."""
        names = [
            name for name in folder.names if SCORES_NAME.fullmatch(name) and not (is_trainers and is_sidecar(name))
        ]
        for path in (folder.path / name for name in names if len(names) <= MOST_FILES_IN_FOLDER):
            if path not in self._tables and path not in self._histories and os.path.isfile(path):
                self._score_files.add(path)

    def _add_by_content(self, files: Iterable[tuple[Path, Content]]) -> None:
        for path, content in files:
            if content == "comparison":
                self._tables[path] = first_bytes(path)
                self._score_files.discard(path)
            elif content == "log":
                self._logs.add(path)
            elif content == "scores":
                self._score_files.add(path)
            elif content == "bare numbers":
                self._bare_numbers.append(path)
            else:
                self._other_texts.append(path)

    def add_found_file(self, path: Path) -> None:
        """Take the file if its name and its first bytes are those of a log."""
        if path.name.startswith(".") or path.name == LEADERBOARD or not os.path.isfile(path):
            return
        if path.name == readers.WANDB_SUMMARY and path.parent.name != "files":
            return  # it was copied out of its run's folder
        head = first_bytes(path)
        is_pointer = is_lfs_pointer(head)
        if is_pointer:
            head = b""  # only its name can tell
        found_by = readers.readers_by_name(path.name, head)
        if found_by == [readers.MODEL_SCORES]:
            self._model_scores[path.parent].append(path)
        elif found_by == [readers.COMPARISON]:
            self._tables[path] = head
        elif found_by:
            self._logs.add(path)
            if found_by[0].name == "table":
                self._histories.add(path)
        elif is_pointer:
            self._lfs_pointers.append(path)

    def add_named_file(self, path: Path) -> None:
        """Take a file that the user pointed at, whatever it holds."""
        if path.name == STATE_FILE:
            self._states[_run_folder(path.parent)].add(path)
            return
        head = first_bytes(path)
        if f'"{ARCHIVE_KEY}"'.encode() in head[:_START_OF_A_FILE] or os.path.lexists(path.with_name(ARCHIVE_MARKER)):
            self._archived.add(path)
            return
        candidates = readers.readers_by_content(path.name, head)
        may_be_damaged_state = not candidates and path.suffix.lower() == ".json"
        if candidates == [readers.STATE] or may_be_damaged_state:
            self._states[path].add(path)
        else:
            self._logs.add(path)
            self._named_logs.add(path)

    @property
    def has_files(self) -> bool:
        return bool(self._states or self._logs)

    @property
    def run_folders(self) -> list[Path]:
        """The folders in which states were found."""
        return [path for path, states in self._states.items() if path not in states]

    def sources(self) -> list[Source]:
        """Return the sources with states in natural order, and then the others."""
        for copy in copied_folders(self._states):
            del self._states[copy]
        taken = {*self._logs, *self._tables, *self._states, *self._archived}
        self._add_by_content(records_among([path for path in self._data_files if path not in taken]))
        if self._pasted_logs and self._lacks_records():
            self._logs.update(self._pasted_logs)
        unexpected_logs = self._logs - taken
        logs = self._logs_by_source(unexpected_logs)
        # A file of an unusual name may only repeat another record, and the tables would be lost with it.
        tables = self._tables_by_project([*self._states, *(logs.keys() - unexpected_logs)])
        if not self._states and all(path.suffix in _MAY_HOLD_NO_RUN for path in logs):
            logs |= {table: [table] for found in tables.values() for table in found}
        if not self._states and not logs:  # these may print scores
            logs |= {path: [path] for path in self._other_texts}
        possible_runs = self._possible_runs(logs)
        only_scores = possible_runs - logs.keys()
        logs |= {path: [path] for path in only_scores}
        tests = tests_by_version(self._logs)
        paths_with_states = sorted(self._states, key=natural_order)
        inner_states: dict[Path, list[Path]] = defaultdict(list)
        outer_states = {}
        for path in paths_with_states:
            may_be_copy = path.parent in self._states and self._states[path] == {path / STATE_FILE}
            if may_be_copy:
                inner_states[path.parent].append(path / STATE_FILE)
                outer_states[path] = tuple(sorted(self._states[path.parent]))

        sources = []
        for path in (*paths_with_states, *sorted(logs.keys() - self._states.keys(), key=natural_order)):
            states = tuple(sorted(self._states.get(path, ())))
            own_logs = tuple(sorted(logs.get(path, ()), key=natural_order))
            name_parts = _name_parts(self._top, path, states, own_logs)
            source = Source(
                path=path,
                identity=default_identity(path, name_parts),
                name_parts=name_parts,
                is_top=self._top.is_relative_to(path),
                was_named=not self._named_logs.isdisjoint(own_logs),
                may_be_scores=path in possible_runs,
                states=states,
                logs=own_logs,
                inner_states=tuple(inner_states.get(path, ())),
                outer_states=outer_states.get(path, ()),
            )
            if (tables or path in tests) and path not in self._tables:
                nearby = [table for folder in (path, *path.parents) for table in tables.get(folder, ())]
                nearby += tests.get(path, ())
                patterns = tuple(glob.escape(os.path.relpath(file, source.folder)) for file in nearby)
                source = source._replace(result_patterns=patterns)
            sources.append(source)
        if self._score_files and sources:
            from generator.sources.score_files import with_score_files  # its patterns are slow to compile

            others = [source for source in sources if source.path not in only_scores]
            apart = [source for source in sources if source.path in only_scores] if others else []
            sources = with_score_files(others or sources, self._score_files) + apart
        return sources + [archived_source(path) for path in sorted(self._archived, key=natural_order)]

    def _lacks_records(self) -> bool:
        """Tell whether a training may have no other record than a pasted table. Otherwise that is only a copy."""
        has_any = self._states or self._logs or self._tables or self._score_files
        return not has_any or any(map(trains_without_outputs, self._logs))

    def _possible_runs(self, logs: Iterable[Path]) -> set[Path]:
        """Return the files of scores that may be runs, unless another record surely holds one."""
        if not self._score_files or self._states or any(path.suffix not in _MAY_HOLD_NO_RUN for path in logs):
            return set()
        from generator.readers.score_files import records_in
        from generator.sources.score_files import possible_runs

        return set(possible_runs([file for file in self._score_files if records_in(file)], self._top))

    def reason_for_no_run(self) -> str:
        from generator.sources.score_files import without_run

        return "\n".join([without_run(self._score_files) or NO_RUN_HERE, *self.unread_history_notes()])

    def _logs_by_source(self, unexpected_logs: set[Path]) -> dict[Path, list[Path]]:
        """Give each log to the run folder that it is in. Any other is a source, as is one of an unusual name."""
        run_folders = {*self._states, *self._trainer_folders}
        logs = defaultdict(list, {path: [path] for path, is_alone in self._compared_scores.items() if is_alone})
        homes = {log: self._home(log, run_folders) for log in self._logs}
        with_fixed_names = {log for log in self._logs if readers.marks_run_folder(log.name)}
        # A file of final scores may lie anywhere, so it doesn't make the other logs beside it one run's.
        # Nor does a `metrics.json` among the histories of several models.
        models_by_folder = defaultdict(set)
        for log in self._histories:
            models_by_folder[log.parent].update(models_in(log.stem)[:1])
        run_folders.update(
            homes[log]
            for log in with_fixed_names
            if not is_sidecar(log.name) and not (log.suffix == ".json" and len(models_by_folder[log.parent]) > 1)
        )
        apart = self._named_logs | unexpected_logs

        for log, home in homes.items():
            if log in with_fixed_names or (home in run_folders and log not in apart):
                logs[home].append(log)
            else:
                logs[log].append(log)
        return logs

    @cached_property
    def _scores_outside_runs(self) -> dict[Path, list[Path]]:
        """The files of one model's scores, by folder. Those within a run's folder are that run's, and are left out."""
        marked = (log.parent for log in self._logs if readers.marks_run_folder(log.name))
        run_folders = {*self._states, *self._trainer_folders, *marked}
        by_folder = self._model_scores.items()
        return {folder: paths for folder, paths in by_folder if run_folders.isdisjoint((folder, *folder.parents))}

    def _tables_by_project(self, places: Sequence[Path]) -> dict[Path, list[Path]]:
        """Return the main tables that compare models, by the nearest folder above them that holds any of the places.

        A folder such as `results` is only a part of a project.
        """
        if not self._tables:
            return {}
        from generator.readers.comparisons import comparison_in
        from generator.readers.comparisons.matching import name_key
        from generator.readers.comparisons.scores import Comparison, distinct
        from generator.sources.score_files import without_earlier_versions, without_superseded

        with_records = {folder for place in places for folder in (place, *place.parents)}
        by_project = defaultdict(list)
        current = without_earlier_versions(without_superseded(self._tables))
        for table in sorted(current, key=lambda table: (not readers.has_log_name(table.name), table.suffix == ".txt")):
            folders = (folder for folder in table.parents if name_key(folder.name) or folder == self._top)
            project = next((folder for folder in folders if folder in with_records or not places), self._top)
            if comparison := comparison_in(self._tables[table], table.name):
                by_project[project].append((table, comparison))
        kept: dict[Path, list[tuple[Path, Comparison]]] = {}
        for project in sorted(by_project):  # the tables of a whole project are also quoted for its parts
            outer = [comparison for folder in project.parents for _, comparison in kept.get(folder, ())]
            found = [(table, comparison) for table, comparison in by_project[project] if comparison not in outer]
            kept[project] = [found[index] for index in distinct([comparison for _, comparison in found])]
        return {project: [table for table, _ in found] for project, found in kept.items()}

    @cached_property
    def _compared_scores(self) -> dict[Path, bool]:
        """The files of one model's scores that compare models, and whether no other record is beside or below each."""
        if not self._model_scores:
            return {}
        from generator.readers.final_scores import comparisons_in
        from generator.sources.score_files import with_rivals

        above_records = {folder for path in (*self._logs, *self._states) for folder in path.parents}
        return {
            path: folder not in above_records
            for folder, paths in self._scores_outside_runs.items()
            for path in with_rivals(comparisons_in(paths), self._score_files)
        }

    def _home(self, log: Path, run_folders: set[Path]) -> Path:
        """Return the folder of the run that wrote this log: `out` for `out/runs/<date>_<host>/events…`."""
        folder = log.parent
        if "tfevents" in log.name and _is_of_one_series(folder) and folder.parents[1].is_relative_to(self._top):
            folder = folder.parents[1]
        while folder not in run_folders and not self._top.is_relative_to(folder):
            if not (_LOG_FOLDER.fullmatch(folder.name) or DATED_FOLDER.fullmatch(folder.name)):
                break
            folder = folder.parent
        return folder

    def notes(self, sources: list[Source]) -> list[str]:
        """Say what the user may miss among the runs, and why."""
        notes = []
        for folder in sorted(self._models_without_record(sources), key=natural_order):
            notes.append(f"{readable(str(folder))}: a model with no record of its training; {HOW_TO_KEEP_A_RECORD}")
        if self._lfs_pointers:
            subject = _first_of(self._lfs_pointers)
            notes.append(f"{subject}: a Git LFS pointer; if it stands for a log, run `git lfs pull`")
        return notes + self.unread_history_notes()

    def unread_history_notes(self) -> list[str]:
        """Return one note for each kind of history that is not read. One with the name of a log is left out."""
        logged = {log.with_suffix("") for log in self._logs}
        return [
            f"{_first_of(unread)}: {reason}"
            for paths, reason in ((self._unread_histories, _OTHER_FORMAT), (self._bare_numbers, _NO_HEADER))
            if (unread := [path for path in paths if path.with_suffix("") not in logged])
        ]

    def _models_without_record(self, sources: list[Source]) -> list[Path]:
        """Return the model folders with no source of their name, and none nearby, as a run's `final` has one."""
        if not self._model_folders:
            return []
        recorded = {source.path for source in sources}
        above_records = {path.parent for path in recorded}
        runs_words = [set(telling_words(" ".join(source.name_parts))) for source in sources]
        bare_folders = []
        for folder in self._model_folders:
            has_record = folder in recorded or folder in above_records or folder.parent in recorded
            names = (set(telling_words(part.name)) for part in (folder, folder.parent) if part not in above_records)
            has_runs_name = any(name <= words for name in names if name for words in runs_words)
            if not has_record and not has_runs_name and folder.parent not in self._model_folders:
                bare_folders.append(folder)
        return bare_folders


def _is_of_one_series(folder: Path) -> bool:
    """Tell whether the folder is such as `Loss/val`, where tensorboardX's `add_scalars` writes one curve."""
    measure = parse_name(folder.parent.name).key
    is_plain = measure in ("loss", "losses") or ("_" not in measure and describe(measure).direction is not None)
    return is_plain and bool(phases_in(folder.name))


def _first_of(files: Sequence[Path]) -> str:
    """Name the first file and, if they are few and beside it, the others."""
    first, *others = sorted(files)
    are_named = len(others) <= _MOST_OTHERS_NAMED and all(file.parent == first.parent for file in others)
    rest = ", ".join(file.name for file in others) if are_named else f"{len(others):,} more"
    return readable(f"{first} (and {rest})" if others else str(first))


def archive_files_in(folder: Path) -> list[Path]:
    names = [name for name in names_in(folder) if name.endswith(".json") and not name.startswith(".")]
    return sorted((folder / name for name in names), key=natural_order)


def archived_source(path: Path) -> Source:
    return Source(path, Identity(path.stem, path.stem), (path.stem,), is_archived=True, logs=(path,))


def default_identity(path: Path, name_parts: Sequence[str]) -> Identity:
    """Return the identity of a source that the config says nothing about."""
    name = "/".join(name_parts)
    return Identity(id=slugs.slug(name), name=name, place=str(path))


def _name_parts(top: Path, path: Path, states: Sequence[Path], logs: Sequence[Path]) -> tuple[str, ...]:
    """Return the publishable parts of the path that name a source: those below the SOURCE, or else its own name."""
    parts = path.parts[len(top.parts) :] or (path.name or "run",)
    is_lone_log = not states and path in logs
    is_lone_state = path in states and path.suffix.lower() in _PLAIN_SUFFIXES
    if is_lone_log or is_lone_state:
        is_array_task = path.suffix[1:].isdigit()  # a scheduler's `job.o123.4`
        parts = (*parts[:-1], path.name if is_array_task else path.stem)
    if not states:
        parts = tuple(map(without_host, parts))
    return tuple(map(public_folder, parts))


def _states_in(folder: Folder) -> list[Path]:
    """Return the folder's own state and those of its checkpoints."""
    states = []
    if folder.is_locked or STATE_FILE in folder.names:  # reading a locked one will say what is wrong
        states.append(folder.path / STATE_FILE)
    for name in folder.names:
        if is_checkpoint(name) and os.path.lexists(folder.path / name / STATE_FILE):
            states.append(folder.path / name / STATE_FILE)
    return states


def _holds_a_model(folder: Folder) -> bool:
    if ARGUMENTS in folder.names:
        return True
    return any(_MODEL_FILE.fullmatch(name) or is_checkpoint(name) for name in folder.names)


def _run_folder(folder: Path) -> Path:
    if is_checkpoint(folder.name):
        return folder.parent
    return folder
