"""What was concluded about one run. A Report is small: a site keeps thousands in memory."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from generator.model.metrics import Metric
from generator.model.run import Floats, Paradigm, Series, Steps
from generator.model.settings import Settings

Status = Literal["finished", "stopped-early", "unfinished", "diverged"]
Level = Literal["error", "warning", "note"]
Section = Literal["lead", "task", "optimiser", "rest"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Dataset:
    type: str | None = None
    name: str | None = None
    config: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Identity:
    """What the config and the path say about a run. `place` is its path, which is never published."""

    id: str
    name: str
    board: str | Literal[False] | None = None
    tags: tuple[str, ...] = ()
    notes: str = ""
    task: str | None = None
    dataset: Dataset | None = None
    place: str = ""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.place)

    @property
    def page(self) -> str:
        return f"runs/{self.id}/index.html"

    @property
    def data(self) -> str:
        return f"runs/{self.id}/data.js"


@dataclass(frozen=True)
class Finding:
    """`gist` is the finding in a few words, for the verdict. A finding about the whole run is not `local`."""

    rule: str
    level: Level
    step: int
    end_step: int
    message: str
    advice: str
    gist: str
    local: bool = True


@dataclass(frozen=True)
class Score:
    value: float
    step: int


@dataclass(frozen=True)
class Checkpoint:
    """`name` is what to look for, such as `checkpoint-3600`. `value` was measured on these very weights."""

    step: int
    value: float | None
    name: str


@dataclass(frozen=True)
class Timing:
    """The last launch: the steps that it really ran, which follow `resumed_at`, and how long they took."""

    runtime: float | None = None
    steps_per_second: float | None = None
    recorded_speed: float | None = None
    resumed: bool = False
    resumed_at: int | None = None
    evaluation_seconds: float | None = None

    @property
    def is_misreported(self) -> bool:
        """The recorded speed is off by more than its rounding."""
        real, recorded = self.steps_per_second, self.recorded_speed
        return bool(real and recorded and abs(recorded - real) > max(0.05 * real, 0.001))


@dataclass(frozen=True, eq=False)
class Evaluations:
    """A row for each step and a column for each metric. `values` only counts where `measured` is true."""

    metrics: tuple[Metric, ...]
    steps: Steps
    epochs: Floats | None
    values: Floats
    measured: NDArray[np.bool_]
    best_steps: tuple[int | None, ...]
    saved: frozenset[int]
    total: int


@dataclass(frozen=True)
class Panel:
    """One chart of a run's page. `summary` is its text alternative."""

    section: Section
    title: str
    keys: tuple[str, ...]
    summary: str

    @property
    def legend(self) -> tuple[str, ...]:
        """The keys as logged, unless that would only repeat the title."""
        return () if [key.replace("_", " ") for key in self.keys] == [self.title.lower()] else self.keys


@dataclass(frozen=True)
class Report:
    identity: Identity
    status: Status
    paradigm: Paradigm
    step: int
    max_steps: int | None
    epoch: float | None
    planned_epochs: float | None
    tokens: int | None
    flos: float | None
    timing: Timing
    last_loss: Score | None
    mean_loss: float | None
    schedule: str | None
    peak_learning_rate: float | None

    metrics: Mapping[str, Metric]
    headline: Metric | None
    scored_on_training: bool
    score: Score | None
    last: Score | None
    checkpoint: Checkpoint | None
    eval_samples: int | None
    at_score: Mapping[str, float]
    after_training: Mapping[str, float]
    main_result: str | None
    reward_names: tuple[str, ...]

    verdict: str
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    has_enough_rows: bool
    notices: tuple[str, ...]
    configured_metrics: tuple[str, ...]

    settings: Settings
    evaluations: Evaluations | None
    curve_key: str | None
    curve: Series
    loss_curve: Series
    unplotted_keys: tuple[str, ...]
    panels: tuple[Panel, ...] = ()
    constants: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Skipped:
    """A run that could not be read. `source` may be published; `path` is whole, for the terminal."""

    source: str
    path: str
    reason: str
