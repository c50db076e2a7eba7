"""A training run as its files record it, before anything is judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from generator.model.settings import Settings

Floats = NDArray[np.float64]
Steps = NDArray[np.int64]
Paradigm = Literal["supervised", "preference", "reinforcement"]

TRAINING_REWARDS = ("reward", "objective/rlhf_reward")


@dataclass(frozen=True, eq=False)
class Series:
    """Logged values, which may be NaN or infinite, at strictly rising steps."""

    steps: Steps
    values: Floats

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Series":
        return Series(self.steps[which], self.values[which])

    @property
    def finite(self) -> "Series":
        return self if self._is_finite else self[np.isfinite(self.values)]

    @cached_property
    def _is_finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    def before(self, step: int | None) -> "Series":
        return self if step is None else self[: int(self.steps.searchsorted(step))]

    def since(self, step: int) -> "Series":
        return self if not len(self) or step <= self.steps[0] else self[int(self.steps.searchsorted(step)) :]

    def between(self, first: int, last: int) -> "Series":
        return self.since(first).before(last + 1)

    def at(self, step: int) -> float | None:
        """The finite value logged at exactly this step."""
        index = self.steps.searchsorted(step)
        found = index < len(self) and self.steps[index] == step and np.isfinite(self.values[index])
        return float(self.values[index]) if found else None

    def step(self, index: int | np.integer) -> int:
        return int(self.steps[index])

    def value(self, index: int | np.integer) -> float:
        return float(self.values[index])


EMPTY = Series(np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True)
class EvalSet:
    """One evaluation data set, known by the prefix of its keys (`eval`, `eval_squad`, `test`)."""

    prefix: str
    keys: tuple[str, ...]
    runtime: Series
    samples_per_second: Series


@dataclass(frozen=True)
class Totals:
    """The row that `train()` appends when it ends. It covers the last launch only, and often misleads."""

    mean_loss: float | None
    runtime: float | None
    steps_per_second: float | None


@dataclass(frozen=True)
class History:
    """The log, as one series a key."""

    training: Mapping[str, Series]
    evaluation: Mapping[str, Series]
    eval_sets: tuple[EvalSet, ...]
    epochs: Series
    tokens: Series
    totals: Totals | None
    after_training: Mapping[str, float]
    unplotted_keys: tuple[str, ...]

    def series(self, key: str) -> Series:
        return self.evaluation.get(key) or self.training.get(key) or EMPTY

    def eval_set(self, key: str) -> EvalSet | None:
        return next((one for one in self.eval_sets if key in one.keys), None)


@dataclass(frozen=True)
class Selection:
    """What the Trainer took for best. `step` and `checkpoint` can describe different weights."""

    value: float | None
    step: int | None
    checkpoint: int | None


@dataclass(frozen=True)
class Run:
    step: int
    max_steps: int | None
    epoch: float | None
    planned_epochs: float | None
    flos: float | None
    tokens: int | None
    eval_steps: int | None
    save_steps: int | None
    told_to_stop: bool
    selection: Selection
    history: History
    settings: Settings = field(default_factory=dict)
    checkpoint_folders: Mapping[int, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    @cached_property
    def reward_key(self) -> str | None:
        return next((key for key in TRAINING_REWARDS if key in self.history.training), None)

    @property
    def paradigm(self) -> Paradigm:
        if self.reward_key:
            return "reinforcement"
        return "preference" if "rewards/chosen" in self.history.training else "supervised"

    @property
    def ended(self) -> bool:
        """Training is over: the run is neither going on nor cut off."""
        reached = self.max_steps is not None and self.step >= self.max_steps
        return reached or self.told_to_stop or self.history.totals is not None
