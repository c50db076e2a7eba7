"""How a place in a run is named: by its step or, where the record has no steps, by its epoch."""

from dataclasses import dataclass, field
from typing import Literal

# A record without steps is placed on a grid of this many ticks an epoch. The ticks stand in for steps in every series
# and rule, and never reach a reader.
TICKS_PER_EPOCH = 1_000_000

EPOCH_ROUNDING = 0.0051  # how far off an epoch can be that the Trainer logged with two decimals


@dataclass(frozen=True)
class Timeline:
    """Every sentence that names a place in a run goes through the run's timeline.

    A tracker's steps may count the calls that logged. So they get another word, lest a reader look for that checkpoint.
    """

    unit: Literal["step", "epoch"]
    is_trackers: bool = field(default=False, compare=False)

    @property
    def noun(self) -> str:
        if self.is_trackers:
            return f"tracker {self.unit}"
        return self.unit

    @property
    def has_steps(self) -> bool:
        return self.unit == "step"

    def real_step(self, step: int | None) -> int | None:
        """The step as it may be published: None where it is unknown, or only stands in for an epoch."""
        if self.has_steps:
            return step
        return None

    def position(self, step: int) -> float:
        """Where the step lies on an axis in this timeline's unit."""
        if self.has_steps:
            return step
        return step / TICKS_PER_EPOCH

    def figure(self, step: int) -> str:
        """The number alone: `3,200` or `1.5`."""
        if self.has_steps:
            return f"{step:,}"
        return f"{round(self.position(step), 3):,g}"

    def place(self, step: int) -> str:
        """`step 3,200` or `epoch 1.5`."""
        return f"{self.noun} {self.figure(step)}"

    def span(self, first: int, last: int) -> str:
        """`steps 100–400`, or a single place if the two are the same."""
        if self.figure(first) == self.figure(last):
            return self.place(first)
        return f"{self.noun}s {self.figure(first)}–{self.figure(last)}"

    def length(self, steps: int) -> str:
        """`400 steps` or `1 epoch`."""
        figure = self.figure(steps)
        if figure == "1":
            return f"1 {self.noun}"
        return f"{figure} {self.noun}s"


BY_STEP = Timeline("step")
BY_TRACKER_STEP = Timeline("step", is_trackers=True)
BY_EPOCH = Timeline("epoch")
