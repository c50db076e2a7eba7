"""States -> the runs that they belong to. Each checkpoint of a run holds the start of the same history."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from generator.model.errors import UnreadableError
from generator.model.run import Run
from generator.readers.sidecars import checkpoint_step, is_checkpoint
from generator.readers.state import read_state


@dataclass(eq=False)
class Lineage:
    """States whose histories agree, with the step of each. Only the furthest, `state`, is kept in memory as `run`."""

    state: Path
    run: Run
    steps: dict[Path, int] = field(default_factory=dict)

    def advance_to(self, state: Path, run: Run) -> None:
        """Stand for this state of the run from here on, if it goes further."""
        if _reach(run) > _reach(self.run):
            self.state = state
            self.run = run


@dataclass(frozen=True)
class Lineages:
    """The lineages among some states, the main one first; and why the other states could not be read."""

    found: list[Lineage]
    failures: dict[Path, str]

    def of(self, run: Run) -> list[Lineage]:
        """The lineages that this run belongs to."""
        return [lineage for lineage in self.found if same_run(lineage.run, run)]


def read_lineages(states: Iterable[Path]) -> Lineages:
    lineages = Lineages([], {})
    for path in sorted(states, key=_step_in_name, reverse=True):
        try:
            run = read_state(path)
        except UnreadableError as error:
            lineages.failures[path] = str(error)
            continue
        kin = lineages.of(run)
        if not kin:
            lineages.found.append(Lineage(path, run, {path: run.step}))
            continue
        kin[0].advance_to(path, run)
        for lineage in kin:  # a run that was resumed from an early checkpoint shares it with the first launch
            lineage.steps[path] = run.step
    lineages.found.sort(key=_precedence, reverse=True)
    return lineages


def same_run(first: Run, second: Run) -> bool:
    """Whether one state's history is the start of the other's. With nothing to compare, the plans must agree."""
    shorter, longer = sorted((first, second), key=_reach)
    logged_keys = {*shorter.history.training, *shorter.history.evaluation}
    if not logged_keys:
        return shorter.max_steps == longer.max_steps
    for key in logged_keys & {"loss", "learning_rate", "eval_loss", shorter.reward_key}:
        series = shorter.history.series(key)
        start_of_longer = longer.history.series(key)[: len(series)]
        if not np.array_equal(series.steps, start_of_longer.steps):
            return False
        if not np.array_equal(series.values, start_of_longer.values, equal_nan=True):
            return False
    return True


def _step_in_name(state: Path) -> float:
    """A state outside a numbered checkpoint counts as the newest."""
    return checkpoint_step(state.parent.name) or math.inf


def _reach(run: Run) -> tuple[int, bool]:
    return run.step, run.history.totals is not None


def _precedence(lineage: Lineage) -> tuple[bool, tuple[int, bool]]:
    """The state in the run's own folder comes first, since the final weights and results there belong to it."""
    is_in_run_folder = not is_checkpoint(lineage.state.parent.name)
    return is_in_run_folder, _reach(lineage.run)
