"""Read one source into candidates for runs, and make its runs once other sources' records have been added."""

import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from generator import readers
from generator.model import slugs
from generator.model.errors import ReportError, UnreadableError
from generator.model.history import History
from generator.model.printed_scores import PrintedScore
from generator.model.quoted_tables import Notice
from generator.model.results import FINAL, IN_OWN_FOLDER, Result, TestedWeights
from generator.model.run import Identity, Run, Skipped
from generator.model.slugs import digest
from generator.readers.base import Record
from generator.readers.history import with_untimed_sets
from generator.readers.names import trainer_keys
from generator.readers.rows import EVALUATION_PREFIXES
from generator.readers.sidecars import ARGUMENTS, checkpoint_step, is_checkpoint, is_sidecar, with_sidecars
from generator.sources.agreement import is_same_launch
from generator.sources.archive import archive_file, as_one_record, with_archived
from generator.sources.fingerprints import Fingerprint, fingerprint
from generator.sources.match import find_duplicates
from generator.sources.merge import merge
from generator.sources.paths import DATED_FOLDER, names_in, natural_order, public_path, readable, without_host
from generator.sources.predictions import prediction_paths, with_predictions
from generator.sources.result_merging import with_further_results
from generator.sources.results import find_files, result_paths, with_result_files
from generator.sources.resumes import join_resumes
from generator.sources.run_names import adds_model
from generator.sources.source import Source
from generator.sources.states import StateRecord, checkpoint_of, read_states

if TYPE_CHECKING:
    from generator.sources.unread_tables import UnreadTable

EVENTS_FOLDER = "runs"  # where the Trainer puts its event files, within the output folder

AnyRecord = TypeVar("AnyRecord", bound=Record)
Scores = tuple[PrintedScore, ...]


class Candidate(NamedTuple):
    """A run as one source shows it. It may turn out to be a duplicate of another source's run.

    Its records are pickled, so that they can wait on disk until every source has been read. Every field is
    hashable, since `serve` tells by a hash what has changed.
    """

    identity: Identity
    fingerprint: Fingerprint
    pickled_records: tuple[bytes, ...]  # its own, and then those of its duplicates
    owns_folder: bool  # the weights and sidecar files at the top of the source's folder are this run's
    notices: tuple[Notice, ...] = ()
    only_if_alone: bool = False  # see Record
    has_trackers_name: bool = False
    score_files: tuple[tuple[Path, str], ...] = ()  # of final scores, each with its section if that is only a part
    checkpoint_results: tuple[Result, ...] = ()  # from files and rows that are named after its checkpoints
    unread_scores: Scores = ()  # that files nearby print, and that no run took
    is_duplicate: bool = False
    pickled_archive: bytes | None = None  # the record of its archived copy

    def records(self) -> list[Record]:
        return [record for pickled in self.pickled_records for record in pickle.loads(pickled)]


class Reading(NamedTuple):
    """What one source gave. If it holds no run, it may have files that could not be read, or print scores."""

    candidates: Sequence[Candidate] = ()
    skipped: Sequence[Skipped] = ()
    unread_scores: Sequence[PrintedScore] = ()
    unread_tables: Sequence["UnreadTable"] = ()


def read_source(source: Source) -> Reading:
    """Read the source into a candidate for each run. A log that was merely found, and holds no run, is no failure."""
    if source.is_archived:
        return Reading([_read_archived(source)])
    states, failures = read_states(source)
    states = [_renamed(state, source.renames) for state in states]
    logs, log_failures = _read_logs(source)
    failures |= log_failures
    if source.may_be_scores and not failures and all(record.only_if_alone for record in logs):
        from generator.readers.score_files import records_in  # its patterns are slow to compile

        logs = [_renamed(replace(record, files=source.logs), source.renames) for record in records_in(source.path)]
    if states or not all(record.only_if_alone for record in logs):
        logs = [record for record in logs if not record.only_if_alone]
    groups = _group_records(source, states, logs)
    printing = [log for log in source.logs if log not in failures and readers.may_print_scores(log.name)]
    unread, unread_by_run = _unread_scores(printing, groups) if printing else ((), [()] * len(groups))
    tables = _unread_tables(printing)
    if not groups:
        skipped = _skipped(source, failures)
        return Reading(skipped=skipped, unread_scores=() if skipped else unread, unread_tables=tables)

    owner = _folder_owner(groups)
    notices = tuple(f"{_public_path(source, path)} was not used: {reason}." for path, reason in failures.items())
    candidates = []
    for records, identity, own_unread in zip(groups, _identities(source, groups, owner), unread_by_run, strict=True):
        is_primary = _state_of(records) is not None or (source.is_named and identity.id == source.identity.id)
        pickled = pickle.dumps(records, pickle.HIGHEST_PROTOCOL)
        has_trackers_name = any(record.name and record.tracker_id for record in records)
        candidates.append(
            Candidate(
                identity,
                fingerprint(records, is_primary),
                (pickled,),
                owns_folder=records is owner,
                notices=notices,
                only_if_alone=records[0].only_if_alone,
                has_trackers_name=has_trackers_name,
                unread_scores=own_unread,
            )
        )
        notices = ()
    return Reading(candidates, unread_tables=tables)


def _unread_tables(logs: Sequence[Path]) -> tuple["UnreadTable", ...]:
    notebooks = [log for log in logs if log.suffix.lower() == ".ipynb"]
    if not notebooks:
        return ()
    from generator.sources.unread_tables import unread_tables  # the notebook's patterns are slow to compile

    return tuple(table for notebook in notebooks for table in unread_tables(notebook))


def _unread_scores(logs: Sequence[Path], groups: Sequence[Sequence[Record]]) -> tuple[Scores, list[Scores]]:
    """Return the scores that the logs print and that no record took, and then those that may be each run's."""
    from generator.sources.unread import own_last, printed_scores  # its patterns are slow to compile

    # A notebook's model that has only scores may be the very run whose state has none.
    has_bare_state = any(state and not state.run.history.evaluation for state in map(_state_of, groups))
    known = [record.run for group in groups for record in group if record.densest_series or not has_bare_state]
    unread = printed_scores(logs, known)
    trained_in = [records[0].cell for records in groups if records[0].cell is not None]
    return unread, [tuple(own_last(unread, records[0].cell, trained_in)) for records in groups]


def make_runs(source: Source, candidates: Sequence[Candidate]) -> list[tuple[Identity, Run]]:
    """Merge each candidate's records into a run, and add the checkpoints, sidecars and results in the folder."""
    groups = [candidate.records() for candidate in candidates]
    if source.is_archived:
        return [(candidates[0].identity, _with_configured_settings(groups[0][0].run, source))]
    runs = [_merged_run(source, *pair) for pair in zip(candidates, groups, strict=True)]
    runs = _share_folder(source, runs, groups)
    folder_has_owner = any(run.owns_folder for run in runs)
    found = find_files(source)

    named_runs = []
    for candidate, records, run in zip(candidates, groups, runs, strict=True):
        if candidate.is_duplicate:
            continue
        top_weights = None
        if run.owns_folder or not folder_has_owner:
            top_weights = _top_weights(candidate, _state_of(records), run)
        run = _with_configured_settings(run, source)
        with_scores = found._replace(of_scores=dict(candidate.score_files))
        run = with_result_files(run, source, with_scores, top_weights)
        run = with_further_results(run, candidate.checkpoint_results)
        run = with_predictions(run, source, found, top_weights, is_only_run=len(runs) == 1)
        run = run.with_notices(*candidate.notices)
        if candidate.pickled_archive:
            (archived,) = pickle.loads(candidate.pickled_archive)
            run = _with_configured_settings(with_archived(run, _renamed(archived, source.renames).run), source)
        if candidate.unread_scores:
            from generator.sources.unread import with_unread_scores

            run = with_unread_scores(run, candidate.unread_scores)
        named_runs.append((candidate.identity, run))
    return named_runs


def make_archive_files(source: Source, candidates: Sequence[Candidate]) -> list[tuple[Identity, bytes]]:
    """Return the archive file of each of the source's runs. The config's hyperparameters stay in the config."""
    runs = make_runs(source._replace(hyperparameters={}), candidates)
    files = []
    for candidate, (identity, run) in zip((found for found in candidates if not found.is_duplicate), runs, strict=True):
        records = candidate.records()
        if candidate.pickled_archive:
            records += pickle.loads(candidate.pickled_archive)
        files.append((identity, archive_file(source, identity, as_one_record(records, run))))
    return files


def _read_archived(source: Source) -> Candidate:
    """Read an archive file. A damaged one fails the whole command, since its run's URL would be lost."""
    from generator.readers.archive import read_archived

    try:
        records = [_renamed(read_archived(source.path), source.renames)]
    except UnreadableError as error:
        raise ReportError(f"{source.path}: {error}") from None
    pickled = pickle.dumps(records, pickle.HIGHEST_PROTOCOL)
    return Candidate(source.identity, fingerprint(records, is_primary=True), (pickled,), owns_folder=True)


def _with_configured_settings(run: Run, source: Source) -> Run:
    if run.predictions and not source.show_examples:  # an archive may hold examples that are no longer to be shown
        run = replace(run, predictions=run.predictions.without_samples())
    return replace(run, settings={**run.settings, **source.hyperparameters})


def input_paths(source: Source) -> list[Path]:
    """Return every file and checkpoint folder that the source's runs depend on."""
    found = find_files(source)
    paths = [*source.states, *source.inner_states, *result_paths(source, found), *prediction_paths(source, found)]
    paths += [*source.score_files, *source.other_score_files]
    for log in (*source.logs, *source.extra_logs):
        paths += readers.files_read_with(log)
    if source.is_lone_file:
        return paths
    for folder in dict.fromkeys([source.path, *(state.parent for state in source.states)]):
        paths += [folder / name for name in names_in(folder) if is_sidecar(name) or is_checkpoint(name)]
    return paths


def _read_logs(source: Source) -> tuple[list[Record], dict[Path, str]]:
    """Return the records in the source's logs, oldest first and with resumes joined, and why any log failed."""
    launches_by_file = []
    failures = {}
    for log in sorted({*source.logs, *source.extra_logs}, key=natural_order):
        try:
            launches_by_file.append([_renamed(record, source.renames) for record in readers.read_records(log)])
        except UnreadableError as error:
            if log in source.logs:
                failures[log] = str(error)
        except (ArithmeticError, LookupError, ValueError) as error:  # printed logs come in endless forms
            failures[log] = f"a fault in this tool ({type(error).__name__}) kept it from being read; please report that"
    if any(launches and launches[0].reader == "wandb" for launches in launches_by_file):
        from generator.readers.wandb_files import with_folders_joined

        launches_by_file = with_folders_joined(launches_by_file)
    return join_resumes(launches_by_file), failures


def _renamed(record: AnyRecord, renames: Mapping[str, str]) -> AnyRecord:
    """Return the record with the config's `rename` applied."""
    if not renames:
        return record
    # The user may give a name as it was logged, or as the report shows it.
    new_keys = {key.lower(): renames[name] for name, key in trainer_keys(renames).items()}
    new_keys |= {name.lower(): key for name, key in renames.items()}
    return replace(record, run=replace(record.run, history=_with_keys(record.run.history, new_keys)))


def _with_keys(history: History, new_keys: Mapping[str, str]) -> History:
    """Give the series new keys, which are looked up in lower case. A new key also says whether it is an evaluation."""
    training = {key: series for key, series in history.training.items() if key.lower() not in new_keys}
    evaluation = {key: series for key, series in history.evaluation.items() if key.lower() not in new_keys}
    for key, series in (*history.training.items(), *history.evaluation.items()):
        if new_key := new_keys.get(key.lower()):
            group = evaluation if new_key.startswith(EVALUATION_PREFIXES) else training
            group[new_key] = series

    eval_sets = []
    for eval_set in history.eval_sets:
        keys = dict.fromkeys(new_keys.get(key.lower(), key) for key in eval_set.keys)
        if kept_keys := tuple(key for key in keys if key in evaluation):
            eval_sets.append(replace(eval_set, keys=kept_keys))
    results = {new_keys.get(key.lower(), key): value for key, value in history.after_training.items()}
    renamed = replace(history, training=training, evaluation=evaluation, eval_sets=tuple(eval_sets))
    return with_untimed_sets(replace(renamed, after_training=results))


def _group_records(source: Source, states: Sequence[Record], logs: Sequence[Record]) -> list[list[Record]]:
    """Return the records of each run: the runs with states first, and then the others in the order they ran."""
    if not logs:
        return [[state] for state in states]
    # Where a rerun logged the same values, the files that it overwrote are those of the later launch.
    records = [*states, *reversed(logs)]
    fingerprints = [fingerprint([record], is_primary=index < len(states)) for index, record in enumerate(records)]
    targets = find_duplicates(fingerprints, lambda index: [records[index]])
    groups = {index: [record] for index, record in enumerate(records) if index not in targets}
    for duplicate, target in targets.items():
        groups[target].append(records[duplicate])

    with_states = list(groups.values())[: len(states)]
    without_states = [group for group in list(groups.values())[len(states) :] if _own_records(source, group)]
    order = {record: index for index, record in enumerate(logs)}
    return with_states + sorted(without_states, key=lambda group: order[_own_records(source, group)[0]])


def _own_records(source: Source, records: Sequence[Record]) -> list[Record]:
    """Return the records from the source's own logs, with those that only repeat another record last."""
    own = [record for record in records if any(file in source.logs for file in record.files)]
    return sorted(own, key=lambda record: record.may_repeat)


def _state_of(records: Sequence[Record]) -> StateRecord | None:
    if isinstance(records[0], StateRecord):
        return records[0]
    return None


def _has_final_files(records: Sequence[Record]) -> bool:
    """Tell whether one of the records was written along with the final weights, as the Trainer's README is."""
    return any(record.is_written_after_training for record in records)


def _folder_owner(groups: Sequence[list[Record]]) -> list[Record] | None:
    """Return the run that the weights and sidecar files at the top of the folder belong to, if that is known."""
    if len(groups) == 1 or _state_of(groups[0]):
        return groups[0]
    return next(filter(_has_final_files, groups), None)


def _identities(source: Source, groups: Sequence[list[Record]], owner: list[Record] | None) -> list[Identity]:
    """Give the source's main run the source's own identity. Every other run adds a label to that identity."""
    main = owner
    if main is None and source.is_named:
        main = groups[-1]
    labels = [checkpoint_of(records[0].files[0]) or "root" for records in groups if _state_of(records)]
    labels += _log_labels(source, [_own_records(source, records)[0] for records in groups[len(labels) :]])

    identities = []
    for records, label in zip(groups, labels, strict=True):
        identity = source.identity
        if records is not main:
            identity = identity._replace(id=f"{identity.id}-{slugs.slug(label)}", name=f"{identity.name}/{label}")
        if not (_state_of(records) or (source.is_named and records is main)):
            identity = _with_owners_name(identity, source, records)
        project = next((digest(record.project) for record in records if record.project), None)
        data_source = next((record.data_source for record in records if record.data_source), None)
        identities.append(identity._replace(project=project, data_source=data_source, stage=records[0].stage))
    return identities


def _with_owners_name(identity: Identity, source: Source, records: Sequence[Record]) -> Identity:
    """Name the run as its tracker does. Any other name replaces the run's label, or adds to a notebook's name."""
    for record in records:
        if record.name and record.tracker_id:
            return identity._replace(name=record.name)
        if record.name and identity != source.identity:
            return identity._replace(name=f"{source.identity.name}/{record.name}")
        if record.name and record.reader == "notebook" and adds_model(identity.name, record.name):
            return identity._replace(name=f"{identity.name} ({record.name})")
    return identity


def _log_labels(source: Source, first_records: Sequence[Record]) -> list[str]:
    """Return a different label for each of a source's runs that have no state, given the first record of each."""
    runs_in_file = Counter(record.files[0] for record in first_records)
    labels = []
    for record in first_records:
        words = []
        if not source.is_lone_file:
            words.append(_file_label(record.files[0]))
        if runs_in_file[record.files[0]] > 1:
            words.append(record.label)
        labels.append(" ".join(word for word in words if word) or "run")

    totals = Counter(labels)
    so_far: Counter[str] = Counter()
    numbered = []
    for label in labels:
        so_far[label] += 1
        numbered.append(label if totals[label] == 1 else f"{label} {so_far[label]}")
    return numbered


def _file_label(file: Path) -> str:
    if DATED_FOLDER.fullmatch(file.parent.name):
        return without_host(file.parent.name)
    if "tfevents" in file.name:  # the rest of its name says only when and where it was written
        return ""
    return readable(file.stem)


def _merged_run(source: Source, candidate: Candidate, records: Sequence[Record]) -> Run:
    """Return the merged run, with the checkpoints and hyperparameters that its folder adds."""
    run = merge(records)
    if len(candidate.pickled_records) > 1:
        run = replace(run, may_end_in_rerun=_may_end_in_rerun(source, records))
    state = _state_of(records)
    if state and run.step == state.run.step:
        return replace(run, notices=(*state.gaps, *run.notices))
    if state:
        reached = {step: name for step, name in state.later_checkpoints.items() if step <= run.step}
        return replace(run, checkpoint_folders={**run.checkpoint_folders, **reached})
    if source.is_lone_file or not candidate.owns_folder:
        return run

    checkpoints = {}
    for name in names_in(source.path):
        step = checkpoint_step(name)
        if step is not None and run.timeline.has_steps and step <= run.step:
            checkpoints[step] = name
    folders = [source.path, *(source.path / name for name in checkpoints.values())]
    return with_sidecars(replace(run, checkpoint_folders=checkpoints), folders)


def _may_end_in_rerun(source: Source, records: Sequence[Record]) -> bool:
    """Tell whether the source shows an unfinished run, and nothing but equal values ties other records to it."""
    own = [record for record in records if record.files[0].is_relative_to(source.path)]
    others = [record for record in records if record not in own]
    if not own or merge(own).ended is not False or any(record.includes_a_resume for record in others):
        return False
    return not is_same_launch(own, others)


def _share_folder(source: Source, runs: list[Run], groups: Sequence[Sequence[Record]]) -> list[Run]:
    """Mark what each run has to leave to the others, where several were trained into one output folder."""
    if len(runs) < 2 or not _is_output_folder(source, runs, groups):
        return runs
    last_to_end = _last_to_end(runs, groups)
    all_steps = {step for run in runs for step in run.checkpoint_folders}
    return [
        replace(
            run, foreign_checkpoints=frozenset(all_steps - set(run.checkpoint_folders)), owns_folder=run is last_to_end
        )
        for run in runs
    ]


def _is_output_folder(source: Source, runs: Sequence[Run], groups: Sequence[Sequence[Record]]) -> bool:
    """Tell whether the runs saved their weights here. A folder that only collects logs says nothing about that."""
    if source.is_lone_file:
        return False
    if any(_state_of(records) or _has_final_files(records) for records in groups):
        return True
    names = names_in(source.path)
    return ARGUMENTS in names or (EVENTS_FOLDER in names and all(run.trainer for run in runs))


def _last_to_end(runs: Sequence[Run], groups: Sequence[Sequence[Record]]) -> Run | None:
    """Return the run that ended last, whose weights are at the top of the folder; None if that is unknown."""
    ended = [(run, records) for run, records in zip(runs, groups, strict=True) if run.ended]
    if ended and all(run.history.wall_times for run, _ in ended):
        return max((run for run, _ in ended), key=lambda run: run.history.wall_times.value(-1))
    if len(ended) == 1:
        return ended[0][0]
    with_final_files = [run for run, records in ended if _has_final_files(records)]
    with_closing_state = [run for run, records in ended if _state_of(records) and run.history.totals is not None]
    possible = with_final_files or with_closing_state
    if len(possible) == 1:
        return possible[0]
    return None


def _top_weights(candidate: Candidate, state: StateRecord | None, run: Run) -> TestedWeights | None:
    """Return the weights at the top of the run's folder, or None if they may be another run's."""
    if state is None:
        return FINAL if candidate.owns_folder and run.ended is not False else None
    if state.top_weights == IN_OWN_FOLDER and run.ended and run.owns_folder:
        return FINAL  # the run's other records show that it went on to the end
    return state.top_weights


def _skipped(source: Source, failures: dict[Path, str]) -> list[Skipped]:
    if not failures and source.was_named:
        from generator.readers.csv_tables import missing_counter

        cause = missing_counter(source.logs[0])
        failures = {source.logs[0]: cause or f"holds no run; looked for {readers.LOOKED_FOR}"}
    skipped = []
    for path, reason in failures.items():
        public_name = _public_name(source, path)
        if source.url:
            skipped.append(Skipped(public_name, f"{source.url} ({public_name})", reason))
        else:
            skipped.append(Skipped(public_name, readable(str(path)), reason))
    return skipped


def _public_name(source: Source, path: Path) -> str:
    """Name one of the source's files, with the run's name in place of the folders above it."""
    name = source.identity.name
    if not source.is_lone_file:
        return f"{name}/{_public_path(source, path)}"
    if name == path.stem:
        return _public_path(source, path)
    return f"{name} ({_public_path(source, path)})"


def _public_path(source: Source, path: Path) -> str:
    """Return the file's path within the run's folder, with no host name in it."""
    return public_path(path.relative_to(source.folder))
