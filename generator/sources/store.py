"""Hold every source's records between reading and analysis, and work out which of them make one run."""

import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import IO, TYPE_CHECKING

from generator.config.schema import Config
from generator.model import words
from generator.model.printed_scores import PrintedScore
from generator.model.quoted_tables import Notice
from generator.model.results import SEVERAL_LOGS, is_test_key
from generator.model.run import Identity, Skipped
from generator.readers.base import Record
from generator.readers.sidecars import is_sidecar
from generator.sources.agreement import are_processes_of_one_run, compare, is_same_tracker_run
from generator.sources.archive import is_archived_run
from generator.sources.ids import RunKey, place_digest, recognise, settle_ids
from generator.sources.match import find_duplicates
from generator.sources.read import Candidate, Reading
from generator.sources.results import find_files, result_paths
from generator.sources.run_names import is_general, name_of_saved_run, says_less, with_model
from generator.sources.source import Source

if TYPE_CHECKING:
    from generator.sources.unread_tables import UnreadTable

MOST_RUNS_NEARBY = 100  # whose records are loaded to look for a printed score

_TESTING_WORD = re.compile(r"(?i)(?<![a-z])(?:test(?:ing)?|eval|inference|predict)(?![a-z])")
_TRAINING_SPLIT = re.compile(r"(?:^|[/_.-])train(?:ing)?$", re.IGNORECASE)


class RecordStore:
    """The candidates of all sources. Their records wait in `file`, so memory doesn't grow with the logs' length."""

    def __init__(self, sources: Sequence[Source], file: IO[bytes]) -> None:
        self.sources = sources
        self.skipped: list[Sequence[Skipped]] = []  # for each source
        self.unread_scores: list[Sequence[PrintedScore]] = []  # for each source, if it holds no run
        self.keys: list[RunKey] = []  # for each run, what the next build recognises it by
        self.kept_ids: set[str] = set()  # the ids that showed the same run in the last build
        self._file = file
        self._unread_tables: list[UnreadTable] = []
        self._numbers: list[range] = []  # those of each source's candidates
        # By a candidate's number:
        self._candidates: list[Candidate] = []
        self._source_indices: list[int] = []
        self._offsets = [0]
        self._duplicates: dict[int, list[int]] = defaultdict(list)
        self._archived_copies: dict[int, int] = {}
        self._dropped: set[int] = set()

    def add(self, reading: Reading) -> None:
        """Take what was read from the next source."""
        source_index = len(self.skipped)
        candidates = reading.candidates
        self.skipped.append(reading.skipped)
        self.unread_scores.append(reading.unread_scores)
        self._unread_tables += reading.unread_tables
        self._numbers.append(range(len(self._candidates), len(self._candidates) + len(candidates)))
        for candidate in candidates:
            self._offsets.append(self._offsets[-1] + self._file.write(candidate.pickled_records[0]))
            self._candidates.append(candidate._replace(pickled_records=()))
            self._source_indices.append(source_index)

    def merge(self) -> None:
        """Find the candidates that duplicate another source's run, and the archived copy of each run."""
        numbers = range(len(self._candidates))
        live = [number for number in numbers if not self._source(number).is_archived]
        if len(self.sources) > 1:
            fingerprints = [self._candidates[number].fingerprint for number in live]
            source_indices = [self._source_indices[number] for number in live]
            depths = [_notebook_depth(self._source(number)) for number in live]
            targets = find_duplicates(
                fingerprints, lambda index: self._records(live[index]), source_indices, depths.__getitem__
            )
            for duplicate, target in targets.items():
                self._duplicates[live[target]].append(live[duplicate])
                self._dropped.add(live[duplicate])
                self._name_after_both(live[target], live[duplicate])
            for target in self._duplicates:
                self._mention_identical_logs(target)
                self._keep_with_its_notebook(target)
        self._dropped.update(self._results_of_other_runs())
        runs = [number for number in live if number not in self._dropped]
        for number in runs if len(runs) > 1 else ():
            self._name_after_model(number)
        self._settle_score_files(runs)
        self._pass_on_unread_scores(runs)
        self._point_to_unread_tables(runs[:MOST_RUNS_NEARBY])

        archived = [number for number in numbers if self._source(number).is_archived]
        if archived:
            self._find_archived_copies(archived, runs)

    def settle_ids(self, config: Config, last_build: Sequence[RunKey]) -> None:
        """Give each run an id of its own, and where it can, the id that it had before."""
        numbers = [number for number in range(len(self._candidates)) if number not in self._dropped]
        keys = [self._key(number, place_digest(self._source(number), config)) for number in numbers]
        recognised = recognise(last_build, keys, lambda index: self._all_records(numbers[index]))
        last_ids = {index: last_build[known].id for index, known in recognised.items()}
        runs = [(self._source(number), self._candidates[number].identity) for number in numbers]
        identities = settle_ids(runs, last_ids, [key.excerpts for key in keys])

        for number, identity in zip(numbers, identities, strict=True):
            self._candidates[number] = self._candidates[number]._replace(identity=identity)
        self.keys = [key._replace(id=identity.id) for key, identity in zip(keys, identities, strict=True)]
        self.kept_ids = {last_id for index, last_id in last_ids.items() if identities[index].id == last_id}
        self._dropped.update(number for number in numbers if self._source(number).only_holds_its_id)

    def candidates(self, source_index: int) -> tuple[Candidate, ...]:
        """Return the source's candidates, each with its own records, its duplicates' and its archived copy's."""
        loaded = []
        for number in self._numbers[source_index]:
            archived_copy = self._archived_copies.get(number)
            candidate = self._candidates[number]._replace(
                pickled_records=tuple(map(self._pickled, (number, *self._duplicates.get(number, ())))),
                pickled_archive=None if archived_copy is None else self._pickled(archived_copy),
                is_duplicate=number in self._dropped,
            )
            loaded.append(candidate)
        return tuple(loaded)

    def identities(self, source_index: int) -> list[Identity]:
        """Return the identities of the source's runs, without those that duplicate another source's."""
        numbers = [number for number in self._numbers[source_index] if number not in self._dropped]
        return [self._candidates[number].identity for number in numbers]

    def has_candidates(self, source_index: int) -> bool:
        return bool(self._numbers[source_index])

    def owner_of(self, source_index: int) -> int:
        """Return the source itself or, if all its runs are duplicates, a source that took one of them."""
        if self.identities(source_index):
            return source_index
        for number in self._numbers[source_index]:
            for target in range(len(self._candidates)):
                if number in self._duplicates.get(target, ()) or number == self._archived_copies.get(target):
                    return self._source_indices[target]
        return source_index

    def _name_after_both(self, target: int, duplicate: int) -> None:
        """Give a run its tracker's name, or its own file's if that says more. One with validation loses `train`."""
        candidate = self._candidates[target]
        other = self._candidates[duplicate]
        name = candidate.identity.name
        has_own_file = self._source(duplicate).is_lone_file and len(self._numbers[self._source_indices[duplicate]]) == 1
        ranked_at = candidate.identity.ranked_at
        if other.has_trackers_name:
            name = other.identity.name
        elif has_own_file and says_less(name, other.identity.name):
            name, ranked_at = other.identity.name, other.identity.place
        elif other.fingerprint.only_evaluates and not self._source(target).states:
            parents = self._source(target).name_parts[-2:-1]
            name = _TRAINING_SPLIT.sub("", name) or "".join(parents) or name
        if self._source(target).is_named:
            name = candidate.identity.name
        project = candidate.identity.project or other.identity.project
        identity = candidate.identity._replace(name=name, project=project, ranked_at=ranked_at)
        self._candidates[target] = candidate._replace(identity=identity)

    def _keep_with_its_notebook(self, target: int) -> None:
        """Rank a run that a notebook saved with that notebook's other trainings, which left no files.

        If its folder has a name such as `results`, it is also named as in the notebook.
        """
        candidate, source = self._candidates[target], self._source(target)
        for duplicate in self._duplicates[target]:
            if self._source(duplicate).path.suffix == ".ipynb" != source.path.suffix:
                in_notebook = self._numbers[self._source_indices[duplicate]]
                identity, printed = candidate.identity, self._candidates[duplicate].identity
                if not source.is_named:
                    name = name_of_saved_run(identity.name, printed.name, is_only_run=len(in_notebook) == 1)
                    identity = identity._replace(name=name)
                if not self._dropped.issuperset(in_notebook):
                    identity = identity._replace(ranked_at=printed.place)
                self._candidates[target] = candidate._replace(identity=identity)

    def _name_after_model(self, number: int) -> None:
        """Add its model to the name of a run that is only called something like `results`."""
        candidate = self._candidates[number]
        if is_general(candidate.identity.name) and not self._source(number).is_named:
            name = with_model(candidate.identity.name, (record.run for record in self._all_records(number)))
            self._candidates[number] = candidate._replace(identity=candidate.identity._replace(name=name))

    def _mention_identical_logs(self, target: int) -> None:
        """Give the run a notice if it took in logs just like its own, since those may be reruns and not copies."""
        candidate = self._candidates[target]
        twins = [number for number in self._duplicates[target] if self._may_be_rerun(number, target)]
        if not twins:
            return
        twin_names = (self._candidates[number].identity.name for number in twins)
        names = words.listing([f"another {name}" if name == candidate.identity.name else name for name in twin_names])
        notice = (
            f"{SEVERAL_LOGS}{len(twins) + 1:,} logs whose values agree: its own, and {names}. "
            "To show reruns separately, give each an `id` in the config."
        )
        self._candidates[target] = candidate._replace(notices=(*candidate.notices, notice))

    def _may_be_rerun(self, duplicate: int, target: int) -> bool:
        """Tell whether the two are logs of one kind with the same values, and nothing else shows them to be one run."""
        first, second = (self._candidates[number].fingerprint for number in (duplicate, target))
        if (first.trust, first.first_step) != (second.trust, second.first_step):
            return False
        pairs = list(product(self._records(duplicate), self._records(target)))
        if any(is_same_tracker_run(*pair) or are_processes_of_one_run(*pair) for pair in pairs):
            return False
        return any(_extent(ours) == _extent(theirs) and compare(ours, theirs).values for ours, theirs in pairs)

    def _find_archived_copies(self, archived: list[int], live: list[int]) -> None:
        """Give each live run that is in the archive its archived id. The archived copy is then no run of its own."""

        def confirm(known: int, index: int) -> bool:
            return is_archived_run(self._records(archived[known])[0], self._all_records(live[index]))

        known = [self._key(number, self._candidates[number].identity.place) for number in archived]
        runs = [self._key(number, self._candidates[number].identity.place) for number in live]
        for index, copy in recognise(known, runs, lambda index: self._all_records(live[index]), confirm).items():
            candidate = self._candidates[live[index]]
            stored = self._candidates[archived[copy]].identity
            identity = candidate.identity._replace(id=stored.id, archived_files=stored.archived_files)
            if not self._source(live[index]).is_named:
                identity = identity._replace(name=stored.name)
            self._candidates[live[index]] = candidate._replace(identity=identity)
            self._archived_copies[live[index]] = archived[copy]
            self._dropped.add(archived[copy])

    def _results_of_other_runs(self) -> list[int]:
        """Return the candidates with only final scores whose folder is, holds or is within another run's."""
        scores = {number: self._source(number) for number, found in enumerate(self._candidates) if found.only_if_alone}
        if not scores:
            return []
        others = [self._source(number) for number in range(len(self._candidates)) if number not in scores]
        places = [source.folder for source in others if not source.is_archived]
        above_runs = {folder for place in places for folder in (place, *place.parents)}
        with_states = {source.path for source in others if source.states}
        entries_with_runs = {source.entry_index for source in others if not source.is_archived}
        named_after_runs = self._named_after_runs(scores)
        rows = [self._records(number)[0].run.final_results for number in scores if not scores[number].may_be_scores]
        named_files = {
            file for source in others if source.result_patterns for file in result_paths(source, find_files(source))
        }
        return [
            number
            for number, source in scores.items()
            if source.folder in above_runs
            or not with_states.isdisjoint(source.folder.parents)
            or not named_files.isdisjoint(source.logs)
            or (source.may_be_scores and source.entry_index in entries_with_runs)
            or number in named_after_runs
            or (source.may_be_scores and self._repeats_a_row(number, rows))
        ]

    def _repeats_a_row(self, number: int, rows: Iterable[Mapping[str, float]]) -> bool:
        """Tell whether a file has several of a row's scores, and no other value for any. The row is better named."""
        from generator.readers.comparisons.matching import is_same_score

        own = self._records(number)[0].run.final_results
        agreements = ([is_same_score(own[key], row[key]) for key in own.keys() & row.keys()] for row in rows)
        return any(len(agree) > 1 and all(agree) for agree in agreements)

    def _named_after_runs(self, scores: Mapping[int, Source]) -> set[int]:
        """Return the folders of scores that are each named like one run, which ended and has no results of its own.

        Beside folders that fit no run, they stay on one board with those, unless they have test scores to rank on.
        """
        claims = self._claims(number for number in range(len(self._candidates)) if number not in scores)
        found = set()
        for number, source in scores.items():
            owners = {owner for log in source.logs for owner in claims.get(log, ())}
            if len(owners) == len(self._numbers[self._source_indices[number]]) == 1 and not source.is_named:
                runs = [record.run for record in self._all_records(owners.pop())]
                if all(run.ended is not False and not run.results for run in runs):
                    found.add(number)
        if len(found) == len(scores):
            return found
        return {number for number in found if any(map(is_test_key, self._records(number)[0].run.final_results))}

    def _claims(self, runs: Iterable[int]) -> dict[Path, list[int]]:
        """Return the runs that each file of final scores may be about."""
        claimants: dict[Path, list[int]] = defaultdict(list)
        for number in (number for number in runs if number not in self._dropped):
            sources = map(self._source, (number, *self._duplicates.get(number, ())))
            for file in dict.fromkeys(file for source in sources for file in source.score_files):
                claimants[file].append(number)
        return claimants

    def _settle_score_files(self, runs: Sequence[int]) -> None:
        """Give each file of final scores to its run, and quote the files that tell more than a board would."""
        files = {
            file: index
            for index, source in enumerate(self.sources)
            for file in source.without_excluded((*source.score_files, *source.other_score_files))
        }
        named = {file for source in self.sources if source.result_patterns for file in find_files(source).named}
        if not (files or named) or not runs:
            return
        from generator.readers.score_files import scores_in_file
        from generator.sources import score_files

        runs_within = self._runs_by_folder(runs)

        def nearest(file: Path) -> Sequence[int]:
            return _nearest(runs_within, file.parent) or runs

        of_scores = (self._source(number) for number in runs if self._candidates[number].only_if_alone)
        read_as_runs = {source.path if source.may_be_scores else source.folder for source in of_scores}
        unread = [file for file in files if read_as_runs.isdisjoint((file, file.parent)) and file not in named]
        scores = {}
        tables = {}
        for file in unread:
            if table := score_files.table_of_runs(file, self._name_parts(nearest(file))):
                sections, tables[file] = table
                for number, section in sections.items():
                    self._give_scores(number, file, section)
            elif found := scores_in_file(file):
                scores[file] = found
        for file in filter(score_files.comparison_at, sorted(named)):
            table = score_files.table_of_runs(file, self._name_parts(nearest(file)))
            for number, section in table[0].items() if table else ():
                self._give_scores(number, file, section)
        owners = score_files.owners_by_place(scores, runs_within) | self._owners_by_name(scores, runs, runs_within)
        owners = {file: number for file, number in owners.items() if self._give_scores(number, file)}
        self._give_checkpoints_scores({file: scores[file] for file in scores if file not in owners}, named, nearest)

        for family, comparison in score_files.comparisons_among(unread, scores, tables, sorted(named)):
            related = [[owners[file]] if file in owners else nearest(file) for file in family]
            numbers = list(dict.fromkeys(number for some in related for number in some))[:MOST_RUNS_NEARBY]
            key = comparison.metric.key
            is_shown = all(file in owners for file in family) and (len(family) == 1 or is_test_key(key))
            if not is_shown and not self._have_logged(numbers, [row.scores[key] for row in comparison.rows]):
                on_runs_metric = comparison.on_metric_of(self._records(numbers[0])[0].run)
                self._add_notice(numbers, score_files.quoted(family, on_runs_metric))
        if not (scores or tables or named) and (notice := score_files.named_only(unread)):
            self._add_notice(runs[:MOST_RUNS_NEARBY], notice)

    def _name_parts(self, numbers: Iterable[int]) -> dict[int, tuple[str, ...]]:
        """Return the parts of each run's path, and its label if its file holds several runs."""
        from generator.readers.comparisons.matching import name_key

        parts = {}
        for number in numbers:
            source, name = self._source(number), self._candidates[number].identity.name
            label = name.partition(f"{source.identity.name}/")[2]
            parts[number] = (*source.name_parts, label) if any(map(str.isalpha, name_key(label))) else source.name_parts
        return parts

    def _give_checkpoints_scores(
        self, scores: Mapping[Path, dict[str, float]], tables: Iterable[Path], nearest: Callable[[Path], Sequence[int]]
    ) -> None:
        """Give the runs near each file the scores that are named after their checkpoints."""
        from generator.sources.checkpoint_scores import results_by_run, tested_checkpoints

        by_runs = defaultdict(list)
        for tested in tested_checkpoints(scores, sorted(tables)):
            by_runs[tuple(nearest(tested.file))].append(tested)
        for numbers, found in by_runs.items():
            names = {number: self._candidates[number].identity.name for number in numbers}
            tied = results_by_run(found, names, lambda number: [record.run for record in self._all_records(number)])
            for number, results in tied.items():
                self._candidates[number] = self._candidates[number]._replace(checkpoint_results=tuple(results))

    def _owners_by_name(
        self, files: Iterable[Path], runs: Sequence[int], runs_within: Mapping[Path, list[int]]
    ) -> dict[Path, int]:
        """Return the only run that each file is named after or, for a file with a general name, lies beside."""
        from generator.sources.score_files import subject

        claimants = self._claims(runs)
        owners = {}
        for file in files:
            rivals = claimants[file] if subject(file) else runs_within.get(file.parent) or claimants[file]
            is_alone = subject(file) or len(rivals) == 1
            rivals = [number for number in rivals if self._source(number).folder == file.parent] or rivals
            rivals = [number for number in rivals if self._has_history_like(number, file)] or rivals
            if len(rivals) == 1 and is_alone and rivals[0] in claimants[file]:
                owners[file] = rivals[0]
        return owners

    def _has_history_like(self, number: int, file: Path) -> bool:
        """Tell whether a record of the run has the file's format, so that one script most likely saved both."""
        sources = map(self._source, (number, *self._duplicates.get(number, ())))
        return file.suffix in (".json", ".csv") and any(source.path.suffix == file.suffix for source in sources)

    def _give_scores(self, number: int, file: Path, section: str = "") -> bool:
        """Give the run the file's scores, and tell whether they are surely of its final weights.

        A notebook also scores models with no log.
        """
        if "best" in file.stem.lower() or (self._source(number).path.suffix == ".ipynb" and not is_sidecar(file.name)):
            return False
        candidate = self._candidates[number]
        self._candidates[number] = candidate._replace(score_files=(*candidate.score_files, (file, section)))
        return True

    def _add_notice(self, numbers: Iterable[int], notice: Notice) -> None:
        for number in numbers:
            candidate = self._candidates[number]
            self._candidates[number] = candidate._replace(notices=(*candidate.notices, notice))

    def _have_logged(self, numbers: Sequence[int], figures: Sequence[float]) -> bool:
        """Tell whether the figures only repeat what these runs' records have."""
        from generator.sources.unread import has_figure

        runs = [record.run for number in numbers for record in self._all_records(number)]
        is_logged = has_figure(runs, with_losses=True)
        return all(is_logged(f"{figure:f}".rstrip("0")) for figure in figures[:MOST_RUNS_NEARBY])

    def _runs_by_folder(self, runs: Sequence[int]) -> dict[Path, list[int]]:
        """Return the runs in and below each folder."""
        runs_within = defaultdict(list)
        for number in runs:
            for folder in (self._source(number).folder, *self._source(number).folder.parents):
                runs_within[folder].append(number)
        return runs_within

    def _pass_on_unread_scores(self, runs: Sequence[int]) -> None:
        """Give the scores in a file that holds no run to the runs of its name, or else to the nearest runs."""
        if not any(self.unread_scores):
            return
        from generator.readers.comparisons.matching import name_key
        from generator.sources.unread import not_taken

        def subject(source: Source) -> str:
            return name_key(_TESTING_WORD.sub("", source.path.stem))

        runs_within = self._runs_by_folder(runs)
        runs_named = defaultdict(list)
        for number in runs:
            runs_named[subject(self._source(number))].append(number)

        by_runs: dict[tuple[int, ...], list[PrintedScore]] = defaultdict(list)
        for source, scores in zip(self.sources, self.unread_scores, strict=True):
            if not scores:
                continue
            nearest = _nearest(runs_within, source.folder)
            namesakes = runs_named[subject(source)]
            named = sorted({*namesakes} & {*nearest}) or (namesakes if subject(source) else [])
            is_related = bool(named) or (len(nearest) == 1 and not subject(source))
            near = f" near {self._candidates[nearest[0]].identity.name}" if len(nearest) == 1 else ""
            by_runs[tuple((named or nearest)[:MOST_RUNS_NEARBY])] += [  # each of several folders may have a TEST.log
                score._replace(file=score.file + near, is_unrelated=not is_related) for score in scores
            ]
        for numbers, printed in by_runs.items():
            unread = not_taken(printed, [record.run for number in numbers for record in self._all_records(number)])
            for number in numbers:
                candidate = self._candidates[number]
                self._candidates[number] = candidate._replace(unread_scores=candidate.unread_scores + unread)

    def _point_to_unread_tables(self, runs: Sequence[int]) -> None:
        if not self._unread_tables:
            return
        from generator.sources.unread import has_figure
        from generator.sources.unread_tables import notice_of

        names = [self._candidates[number].identity.name for number in runs]
        logged = [record.run for number in runs for record in self._all_records(number)]
        if notice := notice_of(self._unread_tables, names, has_figure(logged, with_losses=True)):
            self._add_notice(runs, notice)

    def _key(self, number: int, place: str) -> RunKey:
        members = (number, *self._duplicates.get(number, ()))
        excerpts = [excerpt for member in members for excerpt in self._candidates[member].fingerprint.excerpts]
        return RunKey(self._candidates[number].identity.id, place, tuple(dict.fromkeys(excerpts)))

    def _source(self, number: int) -> Source:
        return self.sources[self._source_indices[number]]

    def _all_records(self, number: int) -> list[Record]:
        return [record for member in (number, *self._duplicates.get(number, ())) for record in self._records(member)]

    def _records(self, number: int) -> list[Record]:
        records: list[Record] = pickle.loads(self._pickled(number))
        return records

    def _pickled(self, number: int) -> bytes:
        self._file.seek(self._offsets[number])
        return self._file.read(self._offsets[number + 1] - self._offsets[number])


def _notebook_depth(source: Source) -> int:
    """Return how deep a notebook lies, since a deeper one is likelier the copy. Other logs belong in runs' folders."""
    return len(source.name_parts) if source.path.suffix == ".ipynb" else 0


def _nearest(runs_within: Mapping[Path, list[int]], folder: Path) -> list[int]:
    """Return the runs in and below this folder, or else those of the nearest folder above it that has any."""
    return next(filter(None, map(runs_within.get, (folder, *folder.parents))), [])


def _extent(record: Record) -> tuple[object, ...]:
    """Return the record's kind, its last step and the keys that it logs."""
    history = record.run.history
    return record.reader, record.run.step, {*history.training, *history.evaluation}
