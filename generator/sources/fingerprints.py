"""Find the few records worth comparing, so that matching thousands of records doesn't compare every pair.

A fingerprint holds a few short excerpts of a run's series: their first rows and their last. If two records overlap,
the last rows of the one that ends first are somewhere in the other. So all excerpts go into one sorted index, and each
record's series are looked up in that index once.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from generator import readers
from generator.model.series import Floats
from generator.readers.base import Record, Rounding
from generator.sources.agreement import EPOCH_LOSS, SHORTEST_SHIFTED_OVERLAP, Rows, links_of

EXCERPT_ROWS = 8
SHORTEST_OVERLAP = 2  # rows; one value alone turns up in most long logs by chance
MOST_EVALUATION_KEYS = 2
LARGEST_FLOAT32 = 3e38
BLEND_WEIGHT = 0.618  # far from any simple fraction, so that different pairs of round values blend differently
MOST_CANDIDATES = 8  # for each record; more than these would be too alike to choose from
DECISIVE_FACTOR = 3  # a record is tried later if another shares this many times as many excerpts

# A checkpoint can be later than the last row, and a killed launch can lose the rows that it had not yet flushed.
LARGEST_GAP_INTERVALS = 2


class Excerpt(NamedTuple):
    """A few consecutive values of one series, last value first, as the bytes of a float32 array."""

    key: str
    rounding: Rounding
    values: bytes
    is_opening: bool  # these are the first values that the run logged

    @property
    def numbers(self) -> Floats:
        return np.frombuffer(self.values, "<f4").astype(np.float64)


class Fingerprint(NamedTuple):
    """The little that must stay in memory to find a run's other records."""

    is_primary: bool  # it has a state, or a name that the user gave it, so it never joins another run
    starts_late: bool  # all its records are resumes
    has_ended: bool
    only_evaluates: bool  # it has no training series
    trust: int  # the position of its most trusted reader in the list of readers
    max_steps: int | None
    first_step: int
    resumable_until: int  # the latest step at which a resume of this run can log its first row
    excerpts: tuple[Excerpt, ...]
    links: tuple[str, ...]


RecordsOf = Callable[[int], Sequence[Record]]


def fingerprint(records: Sequence[Record], is_primary: bool) -> Fingerprint:
    """Return the fingerprint of one run's records."""
    furthest = max(records, key=lambda record: record.run.step)
    series = furthest.densest_series
    first_step = series.step(0) if series else 0
    return Fingerprint(
        is_primary=is_primary,
        starts_late=all(record.start() > 0 for record in records),
        has_ended=any(record.run.ended for record in records),
        only_evaluates=not any(record.run.history.training for record in records),
        trust=min(readers.trust(record) for record in records),
        max_steps=furthest.run.max_steps,
        first_step=first_step,
        resumable_until=furthest.run.step + (LARGEST_GAP_INTERVALS + 1) * (furthest.interval or first_step),
        excerpts=tuple(dict.fromkeys(excerpt for record in records for excerpt in _excerpts(record))),
        links=tuple(sorted({link for record in records for link in links_of(record)})),
    )


def likely_matches(fingerprints: Sequence[Fingerprint], records_of: RecordsOf) -> dict[int, list[list[int]]]:
    """Return, for each fingerprint that is not primary, the few others that may be of the same run.

    They come as shortlists to try in turn. The last adds those that may share a few values by mere chance.
    """
    everyone = range(len(fingerprints))
    joiners = [index for index in everyone if not fingerprints[index].is_primary]
    if not joiners or len(fingerprints) <= MOST_CANDIDATES:
        return {index: [list(everyone)] for index in joiners}

    sharing = _sharing_values(fingerprints, records_of)
    unfinished = _UnfinishedRuns(fingerprints)
    linked = defaultdict(list)
    for index, found in enumerate(fingerprints):
        for link in found.links:
            linked[link].append(index)

    likely = {}
    for index in joiners:
        votes = sharing.get(index, [])
        weak = [other for other, count in votes if DECISIVE_FACTOR * count <= votes[0][1]]
        strong = [other for other, _ in votes if other not in weak] + unfinished.resumed_by(fingerprints[index])
        for link in fingerprints[index].links:
            strong += _nearest(linked[link], index, fingerprints)
        likely[index] = [strong, strong + weak] if weak else [strong]
    return likely


def _excerpts(record: Record) -> Iterator[Excerpt]:
    history = record.run.history
    evaluation_keys = sorted(history.evaluation, key=lambda key: key != "eval_loss")[:MOST_EVALUATION_KEYS]
    for key in (record.run.training_key, EPOCH_LOSS, *evaluation_keys):
        values = _comparable_values(record, key)
        ends = [(values[:EXCERPT_ROWS], _has_opening(record, key)), (values[-EXCERPT_ROWS:], False)]
        if SHORTEST_SHIFTED_OVERLAP <= (count := _rows_after_gap(record, key)) < min(EXCERPT_ROWS, len(values)):
            ends.append((values[-count:], False))
        for rows, is_opening in ends:
            if len(rows):
                yield Excerpt(key, record.rounding, rows[::-1].astype("<f4").tobytes(), is_opening)


def _rows_after_gap(record: Record, key: str) -> int:
    """Count the last rows that follow an epoch which the log lacks. A fuller record has only those in a row."""
    intervals = np.diff(record.run.history.series(key).steps[-EXCERPT_ROWS:])
    if record.run.timeline.has_steps or not len(intervals):
        return 0
    gaps = np.flatnonzero(intervals >= 2 * intervals.min())
    return len(intervals) - int(gaps[-1]) if len(gaps) else 0


def opens_with(record: Record, opening: Excerpt) -> bool | None:
    """Tell whether the record's series starts with the excerpt, as far as both go; None if it lacks that start."""
    values = _comparable_values(record, opening.key)[: len(opening.numbers)]
    if not len(values) or not _has_opening(record, opening.key):
        return None
    allowed = record.rounding.tolerance(values) + opening.rounding.tolerance(values)
    return bool((np.abs(values - opening.numbers[::-1][: len(values)]) <= allowed).all())


def _has_opening(record: Record, key: str) -> bool:
    return record.start() == 0 and not (key == "loss" and record.has_stale_loss)


def _comparable_values(record: Record, key: str) -> Floats:
    """Return the values after step 0, which only some records log, with zero for NaN and for enormous values."""
    values = record.run.history.series(key).after(0).values
    return np.where(np.abs(values) < LARGEST_FLOAT32, values, 0.0)


def _sharing_values(fingerprints: Sequence[Fingerprint], records_of: RecordsOf) -> dict[int, list[tuple[int, int]]]:
    """Return, for each fingerprint, those with which it shares the most excerpts, and how many.

    An excerpt that many runs have, such as the first rows of a sweep with one seed, only counts if no other does.
    """
    owners: dict[Excerpt, list[int]] = defaultdict(list)
    for index, found in enumerate(fingerprints):
        for excerpt in found.excerpts:
            owners[excerpt].append(index)

    by_rare_excerpts: dict[int, Counter[int]] = defaultdict(Counter)
    by_common_excerpts: dict[int, Counter[int]] = defaultdict(Counter)
    with_own_rare_excerpt = set()
    for excerpt, holders in find_holders(owners, range(len(fingerprints)), records_of).items():
        votes = by_rare_excerpts if len(holders) <= MOST_CANDIDATES else by_common_excerpts
        for owner in owners[excerpt]:
            for holder in _nearest(holders, owner, fingerprints):
                votes[owner][holder] += 1
                votes[holder][owner] += 1
                if votes is by_rare_excerpts:
                    with_own_rare_excerpt.add(owner)

    for index in by_rare_excerpts.keys() - with_own_rare_excerpt:  # a long log may hold another's excerpt by chance
        by_rare_excerpts[index] += by_common_excerpts[index]
    votes = by_common_excerpts | by_rare_excerpts
    return {index: shared.most_common(MOST_CANDIDATES) for index, shared in votes.items()}


def _nearest(holders: list[int], owner: int, fingerprints: Sequence[Fingerprint]) -> list[int]:
    """Return the holders that the owner may join or take in. Of many, take its neighbours in the order of paths."""
    position = bisect_left(holders, owner)
    nearest = holders[max(position - MOST_CANDIDATES, 0) : position + MOST_CANDIDATES]
    if fingerprints[owner].is_primary:
        return [holder for holder in nearest if not fingerprints[holder].is_primary]
    # Primary fingerprints come first, so a joiner's neighbours are seldom among them.
    return [holder for holder in dict.fromkeys([*holders[:MOST_CANDIDATES], *nearest]) if holder != owner]


def find_holders(
    excerpts: Iterable[Excerpt], run_indices: Iterable[int], records_of: RecordsOf
) -> dict[Excerpt, list[int]]:
    """Return, for each excerpt, the indices of the runs whose records hold it, in order."""
    alike: dict[tuple[str, Rounding, bool], list[Excerpt]] = defaultdict(list)
    for excerpt in excerpts:
        alike[excerpt.key, excerpt.rounding, len(excerpt.numbers) == 1].append(excerpt)
    indexes: dict[str, list[_ExcerptIndex]] = defaultdict(list)
    for (key, _, _), group in alike.items():
        indexes[key].append(_ExcerptIndex(group))

    holders: dict[Excerpt, list[int]] = defaultdict(list)
    for run_index in run_indices:
        held: list[Excerpt] = []
        for record in records_of(run_index):
            history = record.run.history
            for key in filter(indexes.__contains__, (*history.training, *history.evaluation)):
                values = _comparable_values(record, key)
                for index in indexes[key]:
                    held += index.found_in(values, record.rounding)
        for excerpt in dict.fromkeys(held):
            holders[excerpt].append(run_index)
    return holders


class _ExcerptIndex:
    """Excerpts of one key and one rounding. Either all have one value, or all have several.

    They are sorted by a blend of their last two values, since thousands of accuracies can end in the same last one.
    """

    def __init__(self, excerpts: Sequence[Excerpt]) -> None:
        rows = np.full((len(excerpts), EXCERPT_ROWS), np.nan)
        for row, excerpt in zip(rows, excerpts, strict=True):
            values = excerpt.numbers
            row[: len(values)] = values
        self._weight = 0.0 if np.isnan(rows[0, 1]) else BLEND_WEIGHT
        blends = rows[:, 0] + self._weight * np.nan_to_num(rows[:, 1])
        order = np.argsort(blends, kind="stable")
        self._blends = blends[order]
        self._excerpts = [excerpts[position] for position in order.tolist()]
        self._values_back = rows[order].T.copy()  # row k holds each excerpt's k-th value from its end
        self._rounding = excerpts[0].rounding

    def found_in(self, values: Floats, rounding: Rounding) -> list[Excerpt]:
        """Return the excerpts that are among these values, within both roundings."""
        allowed = rounding.tolerance(values) + self._rounding.tolerance(values)
        rows, excerpts = self._possible_ends(values, allowed)
        for back in range(EXCERPT_ROWS):  # step back from each end, and drop the pairs that differ
            if len(rows) == 0:
                break
            expected = self._values_back[back][excerpts]
            earlier = np.maximum(rows - back, 0)
            differs = np.abs(values[earlier] - expected) > allowed[earlier]  # never past the end of a short excerpt
            is_before_start = rows < back
            if back < min(SHORTEST_OVERLAP, len(values)):
                differs |= is_before_start & ~np.isnan(expected)
            else:
                differs &= ~is_before_start
            rows, excerpts = rows[~differs], excerpts[~differs]
        return [self._excerpts[position] for position in sorted(set(excerpts.tolist()))]

    def _possible_ends(self, values: Floats, allowed: Floats) -> tuple[Rows, Rows]:
        """Return pairs of a row and an excerpt that may end in that row."""
        if len(values) == 1:
            return np.zeros(len(self._blends), np.intp), np.arange(len(self._blends))
        blends, slack = values.copy(), allowed.copy()
        blends[1:] += self._weight * values[:-1]
        slack[1:] += self._weight * allowed[:-1]
        starts = self._blends.searchsorted(blends - slack, side="left")
        counts = self._blends.searchsorted(blends + slack, side="right") - starts
        rows = np.arange(len(values)).repeat(counts)
        return rows, np.arange(len(rows)) + (starts - (counts.cumsum() - counts)).repeat(counts)


class _UnfinishedRuns:
    """The runs that a later launch may resume without repeating any of their values."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        rows = [
            (index, found.max_steps or 0, found.first_step, found.resumable_until)
            for index, found in enumerate(fingerprints)
            if not found.has_ended
        ]
        self._indices, self._plans, self._first_steps, self._last_steps = np.array(rows, np.int64).reshape(-1, 4).T

    def resumed_by(self, later: Fingerprint) -> list[int]:
        """Return the runs that have the launch's plan and stop where it starts; none if there are too many to tell."""
        starts_within = (self._first_steps < later.first_step) & (later.first_step <= self._last_steps)
        indices: list[int] = self._indices[starts_within & (self._plans == (later.max_steps or 0))].tolist()
        if len(indices) > MOST_CANDIDATES:
            return []
        return indices
