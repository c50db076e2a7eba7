"""One analysed run. The site, the card, the terminal and the Python API all take their facts from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from generator.model import words
from generator.model.errors import ReportError, suggestion
from generator.model.history import Timeline
from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import Metric
from generator.model.predictions import NO_PREDICTIONS, Predictions
from generator.model.printed_scores import PrintedScore
from generator.model.quoted_tables import QuotedTable
from generator.model.results import TEST_SPLITS, Results, as_after_training, split_of
from generator.model.rewards import Rewards
from generator.model.run import Identity, Paradigm, Run
from generator.model.scoring import Evaluations, Evidence, Score, Scoring, Weights
from generator.model.series import EMPTY, Series
from generator.model.settings import PEAK_RATE, ModelFiles, Settings, Value, shaping, without_repeated_batch_size

# How far a run got, how it trained, and what that cost

Status = Literal["finished", "stopped-early", "unfinished", "diverged", "unknown"]

SPEED_TOLERANCE = 0.05  # of the real speed
SPEED_ROUNDING = 0.001


class Progress(NamedTuple):
    """How far a run got. `status_evidence` says how the status is known, and is None if the status is `unknown`."""

    status: Status
    status_evidence: Evidence | None
    timeline: Timeline
    step: int
    max_steps: int | None
    epoch: float | None
    planned_epochs: float | None

    @property
    def is_short_of_plan(self) -> bool:
        return self.max_steps is not None and self.step < self.max_steps

    @property
    def extent(self) -> str:
        """Say how far the run got, as in `400 of 1,000 steps` or `3 epochs`."""
        if self.max_steps and self.is_short_of_plan:
            return f"{self.timeline.figure(self.step)} of {self.timeline.length(self.max_steps)}"
        return self.timeline.length(self.step)


class Training(NamedTuple):
    """How a run trained. `mean_loss` is only set if it logged no curve, and `schedule` describes its learning rate.

    `rewards` is only given for reinforcement learning. `peak_learning_rate` is the highest logged rate. If its
    evidence is `inferred`, the true peak may be much higher.
    """

    paradigm: Paradigm
    last_loss: Score | None
    last_logged_loss: Score | None  # also where it says nothing of the model, as in reinforcement learning
    mean_loss: float | None
    schedule: str | None
    peak_learning_rate: float | None
    peak_rate_evidence: Evidence | None
    reward_names: tuple[str, ...]
    rewards: Rewards | None


class Timing(NamedTuple):
    """A run's speed and duration. `runtime` and the speeds cover the last launch, which began at `resumed_at`.

    The last three fields need wall times. `duration` is the seconds from the first logged row to the last, without the
    breaks between launches. If the run has not ended, `last_written` is the time of its last row, in seconds since
    1970, and `seconds_left` is how long the rest of its plan would take from then.
    """

    runtime: float | None = None
    steps_per_second: float | None = None
    recorded_speed: float | None = None
    resumed_at: int | None = None
    evaluation_seconds: float | None = None
    duration: float | None = None
    last_written: float | None = None
    seconds_left: float | None = None

    @property
    def resumed(self) -> bool:
        return self.resumed_at is not None

    @property
    def is_misreported(self) -> bool:
        """Tell whether the recorded speed is off by more than its rounding."""
        if not self.steps_per_second or not self.recorded_speed:
            return False
        error = abs(self.recorded_speed - self.steps_per_second)
        return error > max(SPEED_TOLERANCE * self.steps_per_second, SPEED_ROUNDING)


class Cost(NamedTuple):
    timing: Timing
    tokens: int | None
    flos: float | None


# Findings, charts and the report itself

Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")  # worst first


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a rule's check saw in a run or on a board. A board's observation has only a message and advice."""

    message: str
    advice: str
    gist: str = ""  # the message in a few words, for the verdict
    level: Level | None = None  # set only to overrule the rule's own level
    step: int = 0
    end_step: int = 0
    key: str = ""  # the series that shows it, where that is not the one on its rule's chart
    local: bool = True  # false if it is about the whole run, so that no chart marks its steps
    voids_score: bool = False  # the score is no result: the run is dead, or its reward rose through format alone
    shows_no_gain: bool = False  # the score stands, but nothing shows that training improved it
    steers_weights: bool = False  # the advice should open with the weights to take
    sound_until: int | None = None  # the weights after this step are harmed for good


@dataclass(frozen=True, kw_only=True)
class Finding(Observation):
    """An observation, with the name, title and level of the rule that made it."""

    rule: str
    title: str
    level: Level


class Diagnosis(NamedTuple):
    """The findings, worst first, and the names of the rules that the run logged enough for.

    `training_rows` is the length of the training curve: the reward, or else the loss.
    `voided_by` is the finding that makes the score no result. It is kept even if its rule is ignored.
    `ignored` names the rules that the config turns off for this run.
    """

    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    training_rows: int
    voided_by: Finding | None = None
    ignored: frozenset[str] = frozenset()

    @property
    def voids_score(self) -> bool:
        return self.voided_by is not None

    @property
    def lack_of_gain(self) -> Finding | None:
        """Return the finding, if there is one, which says that training brought no gain."""
        for finding in self.findings:
            if finding.shows_no_gain:
                return finding
        return None

    @property
    def worst(self) -> Finding | None:
        if not self.findings:
            return None
        return self.findings[0]

    @property
    def has_warning_or_error(self) -> bool:
        return any(finding.level != "note" for finding in self.findings)


# In the order of the page. Only a reinforcement run has `completions` and `policy`.
Section = Literal["lead", "completions", "policy", "task", "optimiser", "rest", "machine"]


class Panel(NamedTuple):
    """One chart of a run's page. `look_indices` has one for each key, and `summary` is the text alternative."""

    section: Section
    title: str
    keys: tuple[str, ...]
    look_indices: tuple[int, ...]
    summary: str

    @property
    def legend(self) -> tuple[str, ...]:
        """Return the keys as logged, unless that would only repeat the title, or some lines look alike."""
        keys_as_words = [key.replace("_", " ") for key in self.keys]
        if keys_as_words == [self.title.lower()] or len(set(self.look_indices)) < len(self.keys):
            return ()
        return self.keys


class Layout(NamedTuple):
    """Every logged key is in a panel, or among the `constants` with its value, or has no numbers to plot.

    `axes` names the x axes against which the run can be drawn.
    """

    panels: tuple[Panel, ...] = ()
    constants: tuple[tuple[str, str], ...] = ()
    unplotted_keys: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()


class Log(NamedTuple):
    """All that a run logged. `metrics` describes each key, and `divergence_step` is the first untrusted step."""

    run: Run
    metrics: Mapping[str, Metric]
    divergence_step: int | None

    def measured(self, key: str) -> Series:
        """Return a key's finite values, without the zeros that the Trainer logs for a NaN loss."""
        return self.with_gaps(key).finite

    def with_gaps(self, key: str) -> Series:
        """Return the values under a key, with NaN in place of the zeros that the Trainer logs for a NaN loss."""
        series = self.run.history.series(key) or self.run.history.machine.get(key, EMPTY)
        first_false_zero = self.first_false_zero(key)
        if first_false_zero is None:
            return series
        is_false = (series.values == 0) & (series.steps >= first_false_zero)
        return Series(series.steps, np.where(is_false, np.nan, series.values))

    def first_false_zero(self, key: str) -> int | None:
        """Return the step from which a loss of zero is no measurement. A loss that has nothing but zeros keeps them."""
        if key != "loss" or self.divergence_step is None:
            return None
        series = self.run.history.series(key).finite
        is_false = (series.values == 0) & (series.steps >= self.divergence_step)
        if is_false.all() or not is_false.any():
            return None
        return series[is_false].step(0)

    def name(self, key: str) -> str:
        """Return the metric's label, with `training` or `eval` before it where the two would read the same."""
        history = self.run.history
        if key in history.machine:
            return key
        label = self.metrics[key].label
        if key in history.evaluation and self._has_label(key.removeprefix("eval_"), history.training, label):
            return f"eval {label}"
        if self._has_label(f"eval_{key}", history.evaluation, label):
            return f"training {label}"
        return label

    def _has_label(self, key: str, logged: Mapping[str, Series], label: str) -> bool:
        return key in logged and self.metrics[key].label == label


class Origin(NamedTuple):
    """What the run was read from, what its reader should know about that, and the config's `metrics` that it logs.

    `limits` says what this kind of record can't tell. Unlike a notice, it calls for nothing to be mended.
    `unplaced_keys` are logged keys that were not understood, and may be evaluations.
    `unread_scores` are scores that its files, or files nearby, print and that no run took, the most telling first.
    """

    read_from: tuple[str, ...]
    notices: tuple[str, ...]
    configured_metrics: tuple[str, ...]
    limits: str | None = None
    unplaced_keys: tuple[str, ...] = ()
    unplaced_score: str = ""  # the last value of the main metric among those, as in `AUROC 0.7492`
    unread_scores: tuple[PrintedScore, ...] = ()
    quoted_tables: tuple[QuotedTable, ...] = ()  # each is among the notices too

    @property
    def remarks(self) -> tuple[str, ...]:
        """Return the notices, and then the limits."""
        if self.limits is None:
            return self.notices
        return (*self.notices, self.limits)


class Verdict(NamedTuple):
    """A run in a few sentences: what happened, what to use, and what to know first."""

    outcome: str
    recommendation: str
    caveat: str | None

    @property
    def text(self) -> str:
        sentences = [self.outcome, self.recommendation]
        if self.caveat:
            sentences.append(self.caveat)
        return " ".join(sentences)


class Outline(NamedTuple):
    """A few dozen points that stand for the run in a small image.

    `curve` is the series under `key`, and `label` its name. If it is too short, `loss_curve` stands in for it.
    If it `is_averaged`, each of its points stands for several rows.
    """

    key: str | None
    label: str
    curve: Series
    loss_curve: Series
    is_averaged: bool = False


class Parent(NamedTuple):
    """The run that another started from, and the step of the checkpoint if that is known."""

    run: Identity
    step: int | None = None


@dataclass(frozen=True)
class Report:
    """One analysed run. `metrics` describes the keys in `scoring` and `results`.

    `scoring_in_log` is what the curves show. It differs from `scoring` only for a run that is scored on a result.

    `circumstances` are the keys of `settings` that only say where or when the run ran. They and `parent` are set when
    the runs are ranked.

    Only `kept_log` is large. A site holds thousands of reports, so it drops each log once its charts are made.
    """

    identity: Identity
    origin: Origin
    settings: Settings
    model: ModelFiles
    progress: Progress
    training: Training
    cost: Cost
    metrics: Mapping[str, Metric]
    scoring: Scoring
    scoring_in_log: Scoring
    evaluations: Evaluations | None
    results: Results
    weights: Weights
    diagnosis: Diagnosis
    verdict: Verdict
    outline: Outline
    layout: Layout
    kept_log: Log | None
    circumstances: frozenset[str] = frozenset()
    parent: Parent | None = None
    predictions: Predictions = NO_PREDICTIONS
    has_examples_file: bool = False  # the samples of `predictions` went into a file of the site

    @property
    def is_dead(self) -> bool:
        """Tell whether a finding, ignored or not, means that the run's score is no result."""
        return self.diagnosis.voids_score

    @property
    def has_diverged(self) -> bool:
        return self.progress.status == "diverged"

    @property
    def test_text(self) -> str:
        """Return the main result beside a score from training, as in `test accuracy 0.9320`. It may be empty."""
        if self.scoring.result or not self.scoring.score:
            return ""
        tested = [self.metrics[key] for key in self.results.chosen]
        main = [metric for split in (*TEST_SPLITS, "") for metric in main_task_metrics(tested, split)]
        if not main:
            return ""
        label = main[0].label if split_of(main[0].key) else as_after_training(main[0].label)
        return f"{label} {words.result(self.results.values[main[0].key])}"

    @property
    def log(self) -> Log:
        """Return every logged value. Only for a report whose log was asked for."""
        assert self.kept_log is not None, "this report's log was dropped"
        return self.kept_log

    def without_log(self) -> "Report":
        return replace(self, kept_log=None)


def measured(report: Report, key: str) -> float | None:
    """Return the metric's value at the run's scoring step, or else as measured after training."""
    if key in report.scoring.at_score:
        return report.scoring.at_score[key]
    return report.results.values.get(key)


def by_name_and_id(reports: Sequence[Report]) -> dict[str, Report]:
    """Return the runs under each word that a user may call them by. One run's id goes before another's name."""
    by_name = {name: report for report in reports for name in (report.identity.given_name, report.identity.name)}
    by_id = {report.identity.id: report for report in reports}
    return by_name | by_id


def find_run(reports: Sequence[Report], wanted: str, error_start: str = "there is no run") -> Report:
    """Return the run with this id or, failing that, this name. Raises ReportError."""
    report = by_name_and_id(reports).get(wanted)
    if report is None:
        raise ReportError(f"{error_start} `{wanted}`; {suggestion(wanted, [known.identity.id for known in reports])}")
    return report


def shaping_settings(report: Report) -> dict[str, Value]:
    """Return the run's hyperparameters that affect training, without seeds and folds."""
    return {key: value for key, value in shaping(report.settings).items() if key not in report.circumstances}


SAME_RATE_FACTOR = 1.2  # the logged peaks of one schedule differ by less, whichever steps were logged


def known_settings(report: Report) -> dict[str, Value]:
    """Return the recorded settings, and the highest logged learning rate if `learning_rate` is not among them."""
    settings = without_repeated_batch_size(report.settings)
    peak_rate = report.training.peak_learning_rate
    if peak_rate and has_only_a_bound_on_rate(report):
        # As text, the bound can't be taken for a number by advice, a chart or a filter.
        settings[PEAK_RATE] = f"at least {words.setting(peak_rate, PEAK_RATE)}"
    elif peak_rate and "learning_rate" not in settings:
        settings[PEAK_RATE] = words.rounded(peak_rate, 2)  # the true peak mostly falls between two logged steps
    return settings


_ROUND_RATES = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10)  # times a power of ten


def likely_rate(logged_peak: float) -> float:
    """Return the round rate that a logged peak falls just short of, or else the peak: 3e-5 for 2.85e-5."""
    if logged_peak <= 0:
        return logged_peak
    exponent = math.floor(math.log10(logged_peak))
    round_rates = (float(f"{digits}e{exponent}") for digits in _ROUND_RATES)
    return next((rate for rate in round_rates if logged_peak <= rate < SAME_RATE_FACTOR * logged_peak), logged_peak)


def has_only_a_bound_on_rate(report: Report) -> bool:
    """Tell whether the run records no learning rate, and its log may have missed the peak by far."""
    return "learning_rate" not in report.settings and report.training.peak_rate_evidence == "inferred"


def peak_rate_varies(reports: Sequence[Report]) -> bool:
    """Tell whether the runs that record no learning rate logged clearly different ones."""
    peak_rates = []
    for report in reports:
        if "learning_rate" not in report.settings and report.training.peak_learning_rate:
            peak_rates.append(report.training.peak_learning_rate)
    if not peak_rates:
        return False
    return max(peak_rates) > SAME_RATE_FACTOR * min(peak_rates)
