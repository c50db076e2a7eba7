"""A run folder's states -> its runs: usually one, read from its furthest readable state."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from generator.model.results import EARLIER_LAUNCH, FINAL, IN_OWN_FOLDER, TestedWeights
from generator.model.run import Run
from generator.readers import state
from generator.readers.sidecars import checkpoint_step, is_checkpoint
from generator.sources.lineages import Lineage, Lineages, read_lineages, same_run
from generator.sources.location import Location
from generator.sources.neighbours import with_neighbours
from generator.sources.paths import names_in


@dataclass(frozen=True)
class SavedRun:
    """A run, with the state that it was read from.

    `gaps` says which newer states are missing or damaged, and `later_checkpoints` names their folders by step.
    `top_weights` are those at the top of the folder, or None if they may be another run's or a later step's.
    """

    state: Path
    run: Run
    gaps: tuple[str, ...] = ()
    later_checkpoints: dict[int, str] = field(default_factory=dict)
    top_weights: TestedWeights | None = FINAL


@dataclass(frozen=True)
class StateReading:
    """The runs, the main one first. If there are none, `failures` says why, for the newest state first."""

    runs: list[SavedRun]
    failures: dict[Path, str]


def read_states(location: Location) -> StateReading:
    """The runs in the location's states. A copy of the enclosing folder's run is none."""
    lineages = read_lineages(location.states)
    if not lineages.found:
        return StateReading([], lineages.failures)
    if location.is_lone_file:
        return StateReading([SavedRun(location.path, lineages.found[0].run)], {})
    if read_lineages(location.outer_states).of(lineages.found[0].run):
        return StateReading([], {})
    for copy in read_lineages(location.inner_states).found:
        for lineage in lineages.of(copy.run):
            lineage.advance_to(copy.state, copy.run)

    folder = _RunFolder(location, lineages)
    return StateReading([folder.saved_run(lineage) for lineage in lineages.found], {})


class _RunFolder:
    """Shares a folder's checkpoints and neighbouring files out among the runs that were asked for.

    Checkpoints that were not asked for are read too, since they hold weights of a run if their history is its own.
    """

    def __init__(self, location: Location, asked: Lineages) -> None:
        self._path = location.path
        self._asked = asked
        checkpoints = [name for name in names_in(self._path) if is_checkpoint(name)]
        self._checkpoint_states = [self._path / name / state.STATE_FILE for name in checkpoints]
        unasked_states = [path for path in self._checkpoint_states if path not in location.states]
        self._unasked = read_lineages(path for path in unasked_states if os.path.isfile(path))

    def saved_run(self, lineage: Lineage) -> SavedRun:
        """The lineage's run, with its checkpoints and settings."""
        run = lineage.run
        steps = self._steps_of_states(lineage)
        checkpoints = _checkpoint_names(steps)
        gaps: tuple[str, ...] = ()
        is_latest = self._is_latest(lineage)
        if is_latest:
            checkpoints |= self._checkpoints_without_state()
            gaps = self._gaps_after(lineage)
        run = replace(run, checkpoint_folders={step: name for step, name in checkpoints.items() if step <= run.step})
        later_checkpoints = {step: name for step, name in checkpoints.items() if step > run.step}

        folders = [lineage.state.parent]
        if self._has_folder_to_itself(lineage):
            folders.append(self._path)
        folders += [path.parent for path, step in steps.items() if step <= run.step]
        return SavedRun(
            lineage.state, with_neighbours(run, folders), gaps, later_checkpoints, self._top_weights(lineage)
        )

    def _top_weights(self, lineage: Lineage) -> TestedWeights | None:
        if not self._is_latest(lineage):
            return None
        step_at_top = lineage.steps.get(self._path / state.STATE_FILE)
        if step_at_top is None and not self._has_folder_to_itself(lineage):
            return None
        if step_at_top is not None and step_at_top < lineage.run.step:
            return EARLIER_LAUNCH  # the run ended once, and was then trained further
        if lineage.run.ended is False:
            return IN_OWN_FOLDER  # saved after the last checkpoint, or left by an earlier launch
        return FINAL

    def _steps_of_states(self, lineage: Lineage) -> dict[Path, int]:
        steps = dict(lineage.steps)
        for kin in self._unasked.of(lineage.run):
            steps |= kin.steps
        return steps

    def _unasked_beyond(self, lineage: Lineage) -> list[Lineage]:
        return [other for other in self._unasked.found if other.run.step > lineage.run.step]

    def _is_latest(self, lineage: Lineage) -> bool:
        return lineage is self._asked.found[0] and not self._unasked_beyond(lineage)

    def _has_folder_to_itself(self, lineage: Lineage) -> bool:
        """Whether no other run may have written the files at the top of the folder."""
        if len(self._asked.found) > 1:
            return False
        return all(same_run(lineage.run, other.run) for other in self._unasked_beyond(lineage))

    def _states_not_read(self) -> list[Path]:
        """Where a checkpoint's state should be, and none could be read."""
        read: set[Path] = set()
        for lineage in (*self._asked.found, *self._unasked.found):
            read.update(lineage.steps)
        return [path for path in self._checkpoint_states if path not in read]

    def _checkpoints_without_state(self) -> dict[int, str]:
        """The Trainer writes the state last, so a checkpoint without one may still hold weights."""
        names = {}
        for path in self._states_not_read():
            step = checkpoint_step(path.parent.name)
            if step:
                names[step] = path.parent.name
        return names

    def _gaps_after(self, lineage: Lineage) -> tuple[str, ...]:
        failures = self._asked.failures | self._unasked.failures
        gaps = []
        for path in dict.fromkeys([*self._states_not_read(), *failures]):
            step = checkpoint_step(path.parent.name)
            is_newer = step is not None and step > lineage.run.step
            may_be_newer = step is None and path in failures
            if is_newer or may_be_newer:
                gaps.append(_gap(path, failures.get(path), lineage.state))
        return tuple(gaps)


def _checkpoint_names(steps: dict[Path, int]) -> dict[int, str]:
    """The checkpoint folder at each step. Where two share a step, `checkpoint-N` wins over `last-checkpoint`."""
    names = {}
    for path in sorted(steps, key=lambda path: path.parent.name, reverse=True):
        if is_checkpoint(path.parent.name):
            names[steps[path]] = path.parent.name
    return names


def checkpoint_of(state_path: Path) -> str | None:
    """The name of the checkpoint that holds this state, if one does."""
    if is_checkpoint(state_path.parent.name):
        return state_path.parent.name
    return None


def _gap(missing_state: Path, failure: str | None, used_state: Path) -> str:
    place = checkpoint_of(missing_state) or "The run's folder"
    source = checkpoint_of(used_state) or state.STATE_FILE
    if failure is None:
        return f"{place} has no state, so this report is from {source}."
    return f"{place} has an unreadable state ({failure}), so this report is from {source}."
