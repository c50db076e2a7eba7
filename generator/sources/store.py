"""Hold every source's records between reading and analysis, and merge the runs that several sources share."""

import pickle
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import IO

from generator.model import slugs
from generator.model.run import Skipped
from generator.readers.base import Record
from generator.sources.match import find_duplicates
from generator.sources.read import Candidate
from generator.sources.results import result_paths
from generator.sources.source import Source


class RecordStore:
    """The candidates of all sources. Their records wait in `file`, so memory doesn't grow with the logs' length."""

    def __init__(self, sources: Sequence[Source], file: IO[bytes]) -> None:
        self.sources = sources
        self.skipped: list[list[Skipped]] = []  # for each source
        self._file = file
        self._taken_ids = {source.identity.id.lower() for source in sources}
        self._numbers: list[range] = []  # those of each source's candidates
        # By a candidate's number:
        self._candidates: list[Candidate] = []
        self._source_indices: list[int] = []
        self._offsets = [0]
        self._targets: dict[int, int] = {}
        self._dropped: set[int] = set()
        self._duplicates: dict[int, list[int]] = defaultdict(list)

    def add(self, candidates: Sequence[Candidate], skipped: list[Skipped]) -> None:
        """Take what was read from the next source."""
        source_index = len(self.skipped)
        self.skipped.append(skipped)
        self._numbers.append(range(len(self._candidates), len(self._candidates) + len(candidates)))
        for candidate in candidates:
            self._offsets.append(self._offsets[-1] + self._file.write(candidate.pickled_records[0]))
            self._candidates.append(replace(candidate, pickled_records=()))
            self._source_indices.append(source_index)

    def merge(self) -> None:
        """Find the candidates that duplicate another source's run, and give the remaining runs distinct ids."""
        if len(self.sources) > 1:
            fingerprints = [candidate.fingerprint for candidate in self._candidates]
            self._targets = find_duplicates(fingerprints, self._records, self._source_indices)
        for duplicate, target in self._targets.items():
            self._duplicates[target].append(duplicate)

        self._dropped = {*self._targets, *self._results_of_other_runs()}

        for number, candidate in enumerate(self._candidates):
            identity = candidate.identity
            is_further_run = identity.id != self._source(number).identity.id
            if is_further_run and number not in self._dropped:
                identity = replace(identity, id=slugs.claim(identity.id, self._taken_ids))
            self._candidates[number] = replace(candidate, identity=identity, is_duplicate=number in self._dropped)

    def candidates(self, source_index: int) -> tuple[Candidate, ...]:
        """Return the source's candidates, each with its own records and those of its duplicates."""
        loaded = []
        for number in self._numbers[source_index]:
            pickled = tuple(map(self._pickled, (number, *self._duplicates.get(number, ()))))
            loaded.append(replace(self._candidates[number], pickled_records=pickled))
        return tuple(loaded)

    def has_candidates(self, source_index: int) -> bool:
        return bool(self._numbers[source_index])

    def has_own_runs(self, source_index: int) -> bool:
        """Tell whether the source has a run that is no duplicate."""
        return any(number not in self._dropped for number in self._numbers[source_index])

    def owner_of(self, source_index: int) -> int:
        """Return the source itself or, if all its runs are duplicates, the source that took the first of them."""
        targets = [self._targets[number] for number in self._numbers[source_index] if number in self._targets]
        if self.has_own_runs(source_index) or not targets:
            return source_index
        return self._source_indices[targets[0]]

    def _results_of_other_runs(self) -> list[int]:
        """Return the candidates with only final scores whose folder is, holds or is within another run's."""
        scores = {number: self._source(number) for number, found in enumerate(self._candidates) if found.only_if_alone}
        if not scores:
            return []
        others = [self._source(number) for number in range(len(self._candidates)) if number not in scores]
        above_runs = {folder for source in others for folder in (source.folder, *source.folder.parents)}
        with_states = {source.path for source in others if source.states}
        named_files = {file for source in others if source.result_patterns for file in result_paths(source)}
        return [
            number
            for number, source in scores.items()
            if source.folder in above_runs
            or not with_states.isdisjoint(source.folder.parents)
            or not named_files.isdisjoint(source.logs)
        ]

    def _source(self, number: int) -> Source:
        return self.sources[self._source_indices[number]]

    def _records(self, number: int) -> list[Record]:
        records: list[Record] = pickle.loads(self._pickled(number))
        return records

    def _pickled(self, number: int) -> bytes:
        self._file.seek(self._offsets[number])
        return self._file.read(self._offsets[number + 1] - self._offsets[number])
