"""What one kind of record says about a run, from its first launch to its last."""

from dataclasses import dataclass, replace
from functools import cached_property

from generator.model.run import RecordKind, Run
from generator.model.series import EMPTY, Series
from generator.readers.base import Record
from generator.sources.location import Place

# A log whose first row comes later than this many logging intervals did not start from the beginning.
LATE_START_INTERVALS = 1.5


@dataclass(frozen=True, eq=False)
class Account:
    """`record` covers all the launches, and `places` says where each was read. The first place is the first launch."""

    record: Record
    places: tuple[Place, ...]

    @property
    def run(self) -> Run:
        return self.record.run

    @property
    def kind(self) -> RecordKind:
        return self.run.read_from[0]

    @property
    def has_exact_steps(self) -> bool:
        return self.record.has_exact_steps and self.run.timeline.has_steps

    @cached_property
    def densest_series(self) -> Series:
        """The series with the most rows, which shows best where the log starts and how often it was written."""
        history = self.run.history
        return max((*history.training.values(), *history.evaluation.values()), key=len, default=EMPTY)

    @property
    def interval(self) -> int | None:
        """The steps between two rows, if there are two."""
        series = self.densest_series
        if len(series) < 2:
            return None
        return series.step(-1) - series.step(-2)

    def start(self, usual_interval: int | None = None) -> int:
        """The steps that were done before its first launch began: 0 unless that was a resume.

        A log with a single row has no interval to judge by, so that of the launch before may be given.
        """
        if self.record.start_step == 0:
            return 0
        if self.record.start_step is not None and self.run.timeline.has_steps:
            return self.record.start_step
        series = self.densest_series
        interval = usual_interval
        if len(series) > 1:
            interval = max(series.step(1) - series.step(0), self.interval or 0)
        if not series or interval is None or series.step(0) <= LATE_START_INTERVALS * interval:
            return 0
        return series.step(0) - interval

    @property
    def includes_a_resume(self) -> bool:
        return len(self.places) > 1 or self.start() > 0

    def with_run(self, run: Run) -> "Account":
        return Account(replace(self.record, run=run), self.places)
