"""Whether runs pass what `--fail-on` asks of them. What can't be shown to pass, fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from generator.model import words
from generator.model.board import Board, Standings
from generator.model.report import LEVELS, Finding, Level, Report

REGRESSION = "regression"
UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Failure:
    """Why one run fails, as a clause. A board, or a run that could not be read, has no `run_id`."""

    run_id: str | None
    name: str
    reason: str


@dataclass(frozen=True)
class Trial:
    """How the runs fared under one condition. `outcome` says that in a clause.

    `warnings` name what may have let a bad run through.
    """

    failures: Sequence[Failure]
    outcome: str
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Gate:
    """A trial for each condition. With no condition there is none, and the gate is open."""

    trials: Sequence[Trial]

    @property
    def failures(self) -> list[Failure]:
        failures: list[Failure] = []
        for trial in self.trials:
            failures += trial.failures
        return list(dict.fromkeys(failures))

    @property
    def warnings(self) -> list[str]:
        warnings: list[str] = []
        for trial in self.trials:
            warnings += trial.warnings
        return warnings

    @property
    def outcome(self) -> str:
        """What failed or, if nothing did, what was passed."""
        failed_trials = [trial for trial in self.trials if trial.failures]
        return "; ".join(trial.outcome for trial in failed_trials or self.trials)


def apply_gate(standings: Standings, conditions: Sequence[str]) -> Gate:
    """The gate for these conditions: `regression`, `unfinished`, or a level of finding."""
    reports = [report for report in standings.in_order if not report.identity.is_only_a_baseline]
    trials = []
    if REGRESSION in conditions:
        trials.append(_regression_trial(reports, standings))
    if UNFINISHED in conditions:
        trials.append(_unfinished_trial(reports, standings))
    levels = [level for level in LEVELS if level in conditions]
    if levels:
        trials.append(_finding_trial(reports, standings.boards, mildest_level=levels[-1]))
    return Gate(trials)


def _regression_trial(reports: Sequence[Report], standings: Standings) -> Trial:
    def why_regressed(report: Report) -> str | None:
        comparison = standings.comparisons.get(report.identity.id)
        if comparison is None or not comparison.is_regression:
            return None
        return comparison.explanation

    failures = _failures(reports, why_regressed) + _unread_runs(standings)
    compared = words.count(len(standings.comparisons) + len(standings.skipped), "run")
    against = words.listing([baseline.identity.name for baseline in standings.baselines])
    outcome = f"no regression in {compared} compared with {against}"
    if failures:
        outcome = f"a regression in {len(failures):,} of {compared} compared with {against}"
    return Trial(failures, outcome, _gaps_in_comparison(standings))


def _gaps_in_comparison(standings: Standings) -> list[str]:
    """What lets a regression through: a weak baseline, or a run that has none."""
    gaps = []
    covered_ids = set(standings.comparisons)
    for baseline in standings.baselines:
        covered_ids.add(baseline.identity.id)
        if baseline.is_dead:
            gaps.append(f"{baseline.identity.name} is a dead run, so it is easy to beat")
        elif baseline.progress.status == "unfinished":
            gaps.append(f"{baseline.identity.name} is unfinished, so it may be easy to beat")
    left_out = [report.identity.name for report in standings.reports if report.identity.id not in covered_ids]
    if left_out:
        gaps.append(f"not compared, for lack of a board with a `baseline`: {words.listing(left_out)}")
    return gaps


def _unfinished_trial(reports: Sequence[Report], standings: Standings) -> Trial:
    failures = _failures(reports, _why_unfinished) + _unread_runs(standings)
    if failures:
        return Trial(failures, f"{words.count(len(failures), 'run')} not shown to have finished")
    return Trial(failures, "no unfinished run")


def _why_unfinished(report: Report) -> str | None:
    """Early stopping is a way to finish. Diverging before the end of the plan is not, nor is an inferred end."""
    progress = report.progress
    if progress.status == "unknown":
        return "its record doesn't show whether it finished"
    if progress.status == "unfinished":
        return f"it is unfinished, at {progress.extent}"
    if progress.status == "diverged" and progress.is_short_of_plan:
        return f"it diverged, and got no further than {progress.extent}"
    if progress.status == "diverged" and progress.max_steps is None:
        return "it diverged, and its record doesn't show whether it finished"
    if progress.status_evidence != "observed":
        return f"it seems to have ended after {progress.extent}, but its record doesn't show that"
    return None


def _finding_trial(reports: Sequence[Report], boards: Sequence[Board], mildest_level: Level) -> Trial:
    failing_levels = LEVELS[: LEVELS.index(mildest_level) + 1]

    def why_troubled(findings: Sequence[Finding]) -> str | None:
        names = [f"{finding.level} `{finding.rule}`" for finding in findings if finding.level in failing_levels]
        return words.listing(list(dict.fromkeys(names))) or None

    run_failures = _failures(reports, lambda report: why_troubled(report.diagnosis.findings))
    board_failures = []
    for board in boards:
        reason = why_troubled(board.findings)
        if reason is not None:
            board_failures.append(Failure(None, board.title, reason))

    places = []
    if run_failures:
        places.append(words.count(len(run_failures), "run"))
    if board_failures:
        places.append(words.count(len(board_failures), "board"))
    if not places:
        return Trial([], f"no finding reached `--fail-on {mildest_level}`")
    outcome = f"a finding reached `--fail-on {mildest_level}` in {words.listing(places)}"
    return Trial(run_failures + board_failures, outcome)


def _failures(reports: Sequence[Report], why_failing: Callable[[Report], str | None]) -> list[Failure]:
    failures = []
    for report in reports:
        reason = why_failing(report)
        if reason is not None:
            failures.append(Failure(report.identity.id, report.identity.name, reason))
    return failures


def _unread_runs(standings: Standings) -> list[Failure]:
    return [Failure(None, run.source, "it could not be read") for run in standings.skipped]
