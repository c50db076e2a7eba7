"""Runs that are ranked together, and the standings of a whole site."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from generator.model.metrics import Metric
from generator.model.report import Finding, Report, peak_rate_varies
from generator.model.run import Skipped
from generator.model.settings import PEAK_RATE

# How a run fares against a baseline.


BaselineVerdict = Literal["better", "worse", "same", "incomparable"]


@dataclass(frozen=True)
class Comparison:
    """`difference` is the run's score minus the baseline's, or None if they are incomparable.

    `reason` is a clause that explains the verdict, such as `it diverged`.
    """

    baseline_id: str
    verdict: BaselineVerdict
    difference: float | None
    reason: str
    has_tolerance: bool = False

    @property
    def label(self) -> str:
        """Words the verdict for people. `same` would claim more than a test or a tolerance shows."""
        if self.verdict != "same":
            return self.verdict
        if self.has_tolerance:
            return "within tolerance"
        return "no clear difference"

    @property
    def is_regression(self) -> bool:
        """Whether a gate should stop the run. It fails closed: a run must be shown to be no worse."""
        return self.verdict not in ("better", "same")

    @property
    def explanation(self) -> str:
        """The reason, as a clause that also makes sense without the verdict."""
        if self.verdict == "incomparable":
            return f"can't be compared, since {self.reason}"
        return self.reason


# Runs ranked together, and the site's standings as a whole.


# What a member of a seed group is called. It is a `run` where both folds and seeds are repeated.
RepeatKind = Literal["seed", "fold", "run"]

MOST_INTERIMS_TOLD = 3


@dataclass(frozen=True)
class RankedRun:
    """A run on a board. `interval` is the Wilson interval of a per-example accuracy."""

    report: Report
    score: float
    rank: int
    interval: tuple[float, float] | None
    tied_with_leader: bool


class _PlacedRuns:
    """What a board and a seed group share: ranked, with the best first."""

    ranked: tuple[RankedRun, ...]

    @property
    def reports(self) -> list[Report]:
        """The runs that have a place, the best first."""
        return [place.report for place in self.ranked]

    @property
    def best_run(self) -> Report:
        return self.ranked[0].report


@dataclass(frozen=True)
class SeedGroup(_PlacedRuns):
    """Runs that differ only by seed or by fold, or one run alone. `spread` is their scores' standard deviation."""

    name: str
    repeat_kind: RepeatKind
    ranked: tuple[RankedRun, ...]
    diverged: tuple[Report, ...]
    mean: float
    spread: float | None
    rank: int = 0
    tied_with_leader: bool = False

    @property
    def has_repeats(self) -> bool:
        return len(self.ranked) + len(self.diverged) > 1

    @property
    def dead_runs(self) -> list[Report]:
        """The members whose scores are no result, though they are in the mean."""
        return [report for report in self.reports if report.is_dead]

    @property
    def shows_no_gain(self) -> bool:
        """Whether nothing shows that training helped any of its runs."""
        return all(report.diagnosis.lack_of_gain for report in self.reports)

    @property
    def is_dead(self) -> bool:
        return len(self.dead_runs) == len(self.ranked)


@dataclass(frozen=True)
class RankSoFar:
    """An unfinished run's `value` at a step, and its `rank` among the `run_count` runs that were evaluated there."""

    report: Report
    step: int
    value: float
    rank: int
    run_count: int
    sentence: str


@dataclass(frozen=True)
class Board(_PlacedRuns):
    """Runs ranked on one metric. `ranked` and `seed_groups` hold the same runs, each with the best first.

    `basis` says why the runs are together, and `varied` names the recorded settings in which they differ.
    `prefix` is the folder that begins every name, and that the title has already.
    """

    id: str
    title: str
    description: str
    metric: Metric
    ranked: tuple[RankedRun, ...]
    seed_groups: tuple[SeedGroup, ...]
    diverged: tuple[Report, ...]
    varied: tuple[str, ...]
    baseline: RankedRun | None
    lead: str
    basis: str
    warnings: tuple[str, ...]
    prefix: str
    ranks_so_far: tuple[RankSoFar, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def seed_group_by_run_id(self) -> dict[str, SeedGroup]:
        """The seed group of each run that has a place."""
        groups = {}
        for group in self.seed_groups:
            for report in group.reports:
                groups[report.identity.id] = group
        return groups

    def short_name(self, report: Report) -> str:
        return report.identity.name.removeprefix(self.prefix)

    @cached_property
    def varied_known(self) -> tuple[str, ...]:
        """The keys of `known_settings` in which the runs differ: `varied`, and the peak learning rate if that does."""
        reports = self.reports + list(self.diverged)
        if peak_rate_varies(reports):
            return (*self.varied, PEAK_RATE)
        return self.varied

    @property
    def has_seeds(self) -> bool:
        """Whether any run on the board repeats another."""
        return any(group.has_repeats for group in self.seed_groups)

    @property
    def notable_ranks_so_far(self) -> list[RankSoFar]:
        """The few ranks_so_far that are worth a sentence: the best of those whose run is behind another."""
        furthest_step = max(report.progress.step for report in self.reports)
        behind = [so_far for so_far in self.ranks_so_far if so_far.report.progress.step < furthest_step]
        behind.sort(key=lambda so_far: so_far.rank)
        return behind[:MOST_INTERIMS_TOLD]


@dataclass(frozen=True)
class Standings:
    """Everything that a site shows. `unranked` gives the reason for each run id that has no rank.

    `comparisons` has the id of each run with a baseline. The baselines themselves are not among them.
    """

    reports: tuple[Report, ...]
    boards: tuple[Board, ...]
    unranked: Mapping[str, str]
    skipped: tuple[Skipped, ...]
    comparisons: Mapping[str, Comparison] = field(default_factory=dict)

    @property
    def others(self) -> list[Report]:
        """The runs without a rank."""
        return [report for report in self.reports if report.identity.id in self.unranked]

    @property
    def in_order(self) -> list[Report]:
        """Every run: each board's from best to worst, then those without a rank."""
        ranked: list[Report] = []
        for board in self.boards:
            ranked += board.reports
        return ranked + self.others

    @property
    def baselines(self) -> list[Report]:
        """The runs that others are compared with."""
        ids = {comparison.baseline_id for comparison in self.comparisons.values()}
        return [report for report in self.reports if report.identity.id in ids]

    def board_of(self, report: Report) -> Board | None:
        """Return the run's board. A diverged run has a board too, but no rank."""
        return self._board_by_run_id.get(report.identity.id)

    def index_on_board(self, report: Report) -> int | None:
        """Return the run's index in its board's `ranked`, or None if the run has no rank."""
        return self._index_by_run_id.get(report.identity.id)

    def rank(self, report: Report) -> int | None:
        """Return the run's rank on its board, if it has one."""
        board = self.board_of(report)
        index = self.index_on_board(report)
        if board is None or index is None:
            return None
        return board.ranked[index].rank

    @cached_property
    def _board_by_run_id(self) -> dict[str, Board]:
        return {report.identity.id: board for board in self.boards for report in (*board.reports, *board.diverged)}

    @cached_property
    def _index_by_run_id(self) -> dict[str, int]:
        return {report.identity.id: index for board in self.boards for index, report in enumerate(board.reports)}
