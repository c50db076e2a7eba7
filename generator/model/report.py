"""One analysed run. The site, the card, the terminal and the Python functions all take their facts from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from generator.model.finding import Diagnosis
from generator.model.identity import Identity
from generator.model.log import Log
from generator.model.metrics import Metric
from generator.model.panel import Layout
from generator.model.progress import Cost, Progress, Training
from generator.model.results import Results
from generator.model.run import RecordKind
from generator.model.scoring import Evaluations, Scoring
from generator.model.series import Series
from generator.model.settings import Settings
from generator.model.weights import Weights


@dataclass(frozen=True)
class Origin:
    """What the run was read from, what its reader should know about that, and the config's `metrics` that it logs.

    `limits` says what this kind of record can't tell. Unlike a notice, it calls for nothing to be mended.
    `unplaced_keys` are logged keys that were not understood, and may be evaluations.
    """

    read_from: tuple[RecordKind, ...]
    notices: tuple[str, ...]
    configured_metrics: tuple[str, ...]
    limits: str | None = None
    unplaced_keys: tuple[str, ...] = ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """The notices, and then the limits."""
        if self.limits is None:
            return self.notices
        return (*self.notices, self.limits)


@dataclass(frozen=True)
class Verdict:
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


@dataclass(frozen=True)
class Outline:
    """A few dozen points that stand for the run in a small picture.

    `curve` is the series under `key`, and `label` its name. If it is too short, `loss_curve` stands in for it.
    """

    key: str | None
    label: str
    curve: Series
    loss_curve: Series


@dataclass(frozen=True)
class Report:
    """`metrics` describes the keys in `scoring` and `results`.

    `scoring_in_log` is what the curves show. It differs from `scoring` only for a run that is scored on a result.

    Only `kept_log` is large. A site holds thousands of reports, so it drops each log once its charts are made.
    """

    identity: Identity
    origin: Origin
    settings: Settings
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

    @property
    def is_dead(self) -> bool:
        """Whether a finding, ignored or not, means that the run's score is no result."""
        return self.diagnosis.voids_score

    @property
    def has_diverged(self) -> bool:
        return self.progress.status == "diverged"

    @property
    def log(self) -> Log:
        """Every logged value. Only for a report whose log was asked for."""
        assert self.kept_log is not None, "this report's log was dropped"
        return self.kept_log

    def without_log(self) -> "Report":
        return replace(self, kept_log=None)


def by_name_and_id(reports: Sequence[Report]) -> dict[str, Report]:
    """The runs under each word that a user may call them by. One run's id goes before another's name."""
    by_name = {report.identity.name: report for report in reports}
    by_id = {report.identity.id: report for report in reports}
    return by_name | by_id
