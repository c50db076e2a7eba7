"""Runs that are ranked together, and the standings of a whole site."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from generator.model import words
from generator.model.main_metrics import PERCENT, measure_name
from generator.model.metrics import Metric
from generator.model.predictions import Paired, Unpaired
from generator.model.printed_scores import listed, side_by_side, without_shown
from generator.model.quoted_tables import each_table_once, is_about_own_scores
from generator.model.report import Finding, Report, measured
from generator.model.results import is_test_key
from generator.model.run import Skipped

BaselineVerdict = Literal["better", "worse", "same", "incomparable"]


class Comparison(NamedTuple):
    """A comparison says how a run did against its baseline.

    `difference` is the run's score minus the baseline's, or None if they are incomparable. `reason` is a clause that
    explains the verdict, such as `it diverged`.
    """

    baseline_id: str
    verdict: BaselineVerdict
    difference: float | None
    reason: str
    has_tolerance: bool = False
    by_example: tuple[Paired | Unpaired, ...] = ()  # for each set of predictions that both runs have

    @property
    def label(self) -> str:
        """Return the verdict in words. A bare `same` would claim more than a test or a tolerance shows."""
        if self.verdict != "same":
            return self.verdict
        if self.has_tolerance:
            return "within tolerance"
        return "no clear difference"

    @property
    def is_regression(self) -> bool:
        """Return whether a gate should stop the run. A run passes only if it is shown to be no worse."""
        return self.verdict not in ("better", "same")

    @property
    def explanation(self) -> str:
        """Return the reason as a clause that also makes sense without the verdict."""
        if self.verdict == "incomparable":
            return f"can't be compared, since {self.reason}"
        return self.reason


# What a member of a seed group is called. It is a `run` where both folds and seeds are repeated.
RepeatKind = Literal["seed", "fold", "run"]

# Why a board's runs count as comparable: the user says so, their metric and evaluation size match, or it is assumed
# because they are kept together. An assumption gives an order, but grounds no advice and no tolerance in a gate.
Ground = Literal["config", "matched", "assumed"]

LAST_VALUE = "last"  # stands for the last value of the board's metric
MOST_BOARDS_WITHOUT_OVERVIEW = 2
MOST_RANKS_SO_FAR = 3  # that get a sentence of their own
SAME_SCALE_FACTOR = 2  # one run's figures for one metric, on two sets of data, differ by less than this


class RankedRun(NamedTuple):
    """A run with its rank on a board. `interval` is the 95% interval of the score, where one is known.

    `score` is the run's own times `scale`, which is 0.01 for a percentage on a board that also has fractions.
    """

    report: Report
    score: float
    rank: int
    interval: tuple[float, float] | None
    tied_with_leader: bool
    scale: float = 1.0

    def figure(self, metric: Metric) -> float | None:
        """Return another metric's value on the score's scale, so that 0.83 on test data is 83 beside a score of 82."""
        value = measured(self.report, metric.key)
        headline = self.report.scoring.headline
        if value is None or headline is None or metric.direction != "max":
            return value
        if measure_name(metric.key) == measure_name(headline.key):
            rescaled = value * PERCENT if value <= 1 else value / PERCENT
            if self.score / SAME_SCALE_FACTOR < rescaled < self.score * SAME_SCALE_FACTOR:
                return rescaled
        return value * self.scale if value > 1 else value


class _Ranking:
    """The base class of a board and a seed group, which both hold ranked runs, best first."""

    ranked: tuple[RankedRun, ...]

    @property
    def reports(self) -> list[Report]:
        """Return the runs that have a rank, best first."""
        return [run.report for run in self.ranked]

    @cached_property
    def scales(self) -> dict[str, float]:
        """Map the id of each ranked run to its `scale`."""
        return {run.report.identity.id: run.scale for run in self.ranked}

    @property
    def is_rescaled(self) -> bool:
        return any(run.scale != 1 for run in self.ranked)

    @property
    def best_run(self) -> Report:
        return self.ranked[0].report


@dataclass(frozen=True)
class SeedGroup(_Ranking):
    """A seed group is one run, or runs that differ only by seed or fold. `spread` is their standard deviation.

    `tied_with_leader` is None where nothing measures the noise.
    """

    name: str
    repeat_kind: RepeatKind
    ranked: tuple[RankedRun, ...]
    diverged: tuple[Report, ...]
    mean: float
    spread: float | None
    rank: int = 0
    tied_with_leader: bool | None = False

    @property
    def mean_text(self) -> str:
        return self.best_run.scoring.text_of(self.mean)

    @property
    def has_repeats(self) -> bool:
        return len(self.ranked) + len(self.diverged) > 1

    @property
    def dead_runs(self) -> list[Report]:
        """Return the runs whose scores a finding voids. Those scores are still in the mean."""
        return [report for report in self.reports if report.is_dead]

    @property
    def shows_no_gain(self) -> bool:
        """Return whether no run of the group shows that training helped."""
        return all(report.diagnosis.lack_of_gain for report in self.reports)

    @property
    def is_dead(self) -> bool:
        return len(self.dead_runs) == len(self.ranked)


class Apart(NamedTuple):
    """Why a board's runs are not on the board of the runs beside them: as a clause, and in full with the remedy."""

    reason: str
    sentences: str


class RankSoFar(NamedTuple):
    """An unfinished run's `value` at a step, and its `rank` among the `run_count` runs evaluated at that step."""

    report: Report
    step: int
    value: float
    rank: int
    run_count: int
    sentence: str


@dataclass(frozen=True, kw_only=True)
class BoardTerms:
    """What a board is about, before and after its runs are ranked.

    `basis` says why the runs are together. `prefix` is the folder that begins every run's name, or nearly every one.
    """

    title: str
    metric: Metric
    basis: str
    prefix: str = ""
    short_names: Mapping[str, str] = field(default_factory=dict)  # by run id, where more than `prefix` is left out
    ground: Ground = "config"

    def short_name(self, report: Report) -> str:
        return self.short_names.get(report.identity.id) or report.identity.name.removeprefix(self.prefix)


@dataclass(frozen=True)
class Board(BoardTerms, _Ranking):
    """A board ranks runs on one metric. `ranked` and `seed_groups` hold the same runs, each best first.

    `lead` is the opening sentences, and `varied` names the hyperparameters in which the runs differ.
    """

    id: str
    description: str
    ranked: tuple[RankedRun, ...]
    seed_groups: tuple[SeedGroup, ...]
    diverged: tuple[Report, ...]
    varied: tuple[str, ...]
    columns: tuple[tuple[str, ...], ...]  # of `varied`; hyperparameters that move together share one
    name_clues: Mapping[str, frozenset[str]]  # by run id, the words of a name that point to an unrecorded difference
    baseline: RankedRun | None
    lead: str
    warnings: tuple[str, ...]
    ranks_so_far: tuple[RankSoFar, ...] = ()
    findings: tuple[Finding, ...] = ()
    apart: Apart | None = None
    better_elsewhere: str = ""  # the last sentence of `lead`, if it names a better score off this board
    other_figure: str | None = None  # the key of the metric by which `lead` puts another run first, or `LAST_VALUE`

    @property
    def why_apart(self) -> str | None:
        return self.apart.sentences if self.apart else None

    @property
    def caveats(self) -> list[str]:
        """What the order assumes, and why the runs beside these are on another board."""
        return [caveat for caveat in (self.assumption, self.why_apart) if caveat]

    @property
    def assumption(self) -> str | None:
        """Return the line that says what the order assumes, if anything."""
        if self.ground != "assumed":
            return None
        verb = "rewarded alike, and" if self.best_run.scoring.on_training else "evaluated"
        return f"This order assumes that the runs were {verb} on the same data, which could not be confirmed."

    @property
    def leader_text(self) -> str:
        """Return the name of the row that is ranked first, and how many share its rank."""
        first, *tied = (group for group in self.seed_groups if group.rank == 1)
        name = first.name + (" (a dead run)" if first.is_dead else "")
        return f"{name} and {words.count(len(tied), 'other')}" if tied else name

    @property
    def best_score_text(self) -> str:
        return f"{self.metric.label} {self.seed_groups[0].mean_text}"

    @property
    def seed_group_by_run_id(self) -> dict[str, SeedGroup]:
        """Map the id of each ranked run to its seed group."""
        return {report.identity.id: group for group in self.seed_groups for report in group.reports}

    @property
    def has_seeds(self) -> bool:
        """Return whether any run on the board repeats another."""
        return any(group.has_repeats for group in self.seed_groups)

    @cached_property
    def digits(self) -> int:
        """Return how many digits of a single run's score it takes to show that the first is ahead of the second."""
        first, *others = self.ranked[:2]
        return words.digits_to_tell_apart(first.score, others[0].score) if others else words.USUAL_DIGITS

    @property
    def notable_ranks_so_far(self) -> list[RankSoFar]:
        """Return the best few ranks so far, of the runs that have trained for fewer steps than another."""
        furthest_step = max(report.progress.step for report in self.reports)
        behind = [so_far for so_far in self.ranks_so_far if so_far.report.progress.step < furthest_step]
        behind.sort(key=lambda so_far: so_far.rank)
        return behind[:MOST_RANKS_SO_FAR]


@dataclass(frozen=True)
class Standings:
    """The standings are everything that a site shows: all runs, their boards, and what could not be read.

    `unranked` maps the id of each run without a rank to the reason. `comparisons` has the id of each run that has a
    baseline, but not the baselines' own ids. `ranked_by_a_row` has the id of each run without a rank whose model a
    board ranks, from a table of scores.
    """

    reports: tuple[Report, ...]
    boards: tuple[Board, ...]
    unranked: Mapping[str, str]
    skipped: tuple[Skipped, ...]
    comparisons: Mapping[str, Comparison] = field(default_factory=dict)
    ranked_by_a_row: frozenset[str] = frozenset()

    @property
    def others(self) -> list[Report]:
        """Return the runs without a rank."""
        return [report for report in self.reports if report.identity.id in self.unranked]

    @property
    def needs_overview(self) -> bool:
        """Return whether there are so many boards that a list of their leaders should come first."""
        return len(self.boards) > MOST_BOARDS_WITHOUT_OVERVIEW

    @property
    def in_order(self) -> list[Report]:
        """Return every run: each board's from best to worst, then those without a rank."""
        return [report for board in self.boards for report in board.reports] + self.others

    @cached_property
    def own_scores(self) -> list[str]:
        """Return the notices that quote the project's own comparisons of models, and one of unread scores."""
        notices = (notice for report in self.in_order for notice in report.origin.notices)
        tables = dict.fromkeys(table for report in self.in_order for table in report.origin.quoted_tables)
        repeats = set(map(str, tables)) - set(map(str, each_table_once(tables)))
        quoted = [notice for notice in dict.fromkeys(notices) if is_about_own_scores(notice) and notice not in repeats]
        printing = [report for report in self.in_order if report.origin.unread_scores]
        shown = [(table.key, row.score) for table in tables for row in table.rows]
        shown += [(board.metric.key, run.score) for board in self.boards for run in board.ranked]
        shown += [result for report in self.others for result in report.results.values.items()]
        in_logs = (report.scoring_in_log for report in self.reports)
        shown += [(own.headline.key, own.score.value) for own in in_logs if own.headline and own.score]
        unread = side_by_side(
            without_shown((score for report in printing for score in report.origin.unread_scores), shown),
            results=(result for report in self.reports for result in report.results.values.items()),
            leads=((board.metric.key, board.ranked[0].score) for board in reversed(self.boards) if board.ranked),
        )
        # A run with no score gives one such figure as its reason.
        is_reason = len(unread) == 1 and unread[0].may_be_own
        if unread and (not is_reason or any(report.scoring.score or report.results.values for report in printing)):
            rivals = self._tested_without_rank(unread[0].key)
            ending = f"Beside these, on test data: {rivals}." if rivals else "The project may go by such figures."
            some = "all " if any(score.is_taken for score in unread) else ""
            quoted.append(f"Printed, but not {some}tied to a run: {listed(unread)}. {ending}")
        return quoted

    def _tested_without_rank(self, measure: str) -> str:
        """List the test results on this metric that no board shows, as `small 0.7389`."""
        return words.listing(
            [
                f"{report.identity.name} {value:.4g}"
                for report in self.others
                for key, value in report.results.values.items()
                if is_test_key(key) and measure_name(key) == measure
            ]
        )

    @property
    def baselines(self) -> list[Report]:
        """Return the runs that others are compared with."""
        ids = {comparison.baseline_id for comparison in self.comparisons.values()}
        return [report for report in self.reports if report.identity.id in ids]

    @property
    def baseline_names(self) -> str:
        return words.listing([baseline.identity.name for baseline in self.baselines])

    @property
    def has_paired_tests(self) -> bool:
        """Return whether any run was tested against its baseline example by example."""
        return any(isinstance(found, Paired) for each in self.comparisons.values() for found in each.by_example)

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
    def by_id(self) -> dict[str, Report]:
        return {report.identity.id: report for report in self.reports}

    @cached_property
    def _board_by_run_id(self) -> dict[str, Board]:
        return {report.identity.id: board for board in self.boards for report in (*board.reports, *board.diverged)}

    @cached_property
    def _index_by_run_id(self) -> dict[str, int]:
        return {report.identity.id: index for board in self.boards for index, report in enumerate(board.reports)}
