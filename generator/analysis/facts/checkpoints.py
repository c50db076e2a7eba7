"""Which steps' weights exist: in a checkpoint folder, or in the run's own folder."""

from dataclasses import dataclass
from typing import Literal

from generator.analysis.facts.habits.choice import Choice
from generator.analysis.facts.habits.deleting import was_deleted
from generator.analysis.facts.habits.loading import (
    find_best_checkpoint,
    find_final_step,
    is_contradicted_after_training,
)
from generator.analysis.facts.habits.saving import SaveSchedule, saved_at_end_of_plan
from generator.model.evidence import Evidence, observed_if
from generator.model.results import FINAL, IN_OWN_FOLDER
from generator.model.run import Run
from generator.model.scoring import Checkpoint

# What became of a step's weights. They are `elsewhere` if they were saved, but are not among the run's folders.
Fate = Literal["saved", "elsewhere", "deleted", "overwritten", "never", "unknown"]

FINAL_WEIGHTS = FINAL.name
OWN_FOLDER = "."

_WHY_MISSING = {
    "elsewhere": "whose checkpoint is not in this folder",
    "deleted": "whose checkpoint was deleted by save_total_limit",
    "overwritten": "whose checkpoint was overwritten by another run",
    "never": "which was not saved",
    "unknown": "which is not known to have been saved",
}


@dataclass(frozen=True)
class Checkpoints:
    """What became of each step's weights, going by the folders that were seen and by the Trainer's habits.

    `best_checkpoint` is the step that the Trainer took for best, and `final_step` the one that it held when it ended.
    """

    run: Run
    schedule: SaveSchedule
    best_checkpoint: int | None
    final_step: int | None

    @property
    def are_known(self) -> bool:
        """Whether the run's records tell anything about what was saved."""
        run = self.run
        if "state" in run.read_from or run.checkpoint_folders:
            return True
        if not run.owns_folder and not run.foreign_checkpoints:
            return False  # another run may have written over any of it
        return self.schedule.is_known

    def was_scheduled(self, step: int) -> bool:
        """Whether a save is known to have been due at this step."""
        return self.schedule.includes(step)

    def fate(self, step: int) -> Fate:
        """What became of this step's weights, wherever they lie."""
        if self.are_final(step) or self._lies_beside_state(step):
            return "saved"
        return self._fate_of_checkpoint(step)

    def why_missing(self, step: int) -> str:
        """A clause, with its comma, on why a step's weights are not at hand; empty if they are, or nothing is known."""
        fate = self.fate(step)
        if fate == "saved" or not self.are_known:
            return ""
        return f", {_WHY_MISSING[fate]}"

    def are_final(self, step: int) -> bool:
        """Whether this step's weights are in the run's own folder. Only the record of a proper end vouches for that."""
        if step != self.final_step or not self.are_known or not self.run.owns_folder:
            return False
        return self.run.history.totals is not None or "card" in self.run.read_from

    def at(self, step: int, value: float | None = None) -> Checkpoint:
        """Describe this step's weights, on which `value` was measured."""
        folder = self._folder(step)
        name = self.name(step)
        return Checkpoint(step, value, name, self.evidence(step), folder)

    def evidence(self, step: int) -> Evidence:
        """Tell whether weights that count as saved were seen, or only follow from the Trainer's habits."""
        return observed_if(self._folder(step) is not None or self._are_surely_final(step))

    def name(self, step: int) -> str:
        """What to look for to get this step's weights, such as `checkpoint-400`."""
        run = self.run
        if step in run.checkpoint_folders:
            return run.checkpoint_folders[step]
        if step == self.final_step and not self._is_known_by_its_checkpoint(step):
            return FINAL_WEIGHTS
        if run.checkpoint_folders and self._lies_beside_state(step):
            return IN_OWN_FOLDER.name
        if not run.timeline.has_steps:
            return f"the weights of {run.timeline.place(step)}"
        return f"checkpoint-{step}"

    def saved_around(self, step: int) -> list[int]:
        """Steps whose weights exist, in order. The nearest on either side of this step are among them."""
        run = self.run
        candidates = {run.step, *run.checkpoint_folders}
        candidates.update(self.schedule.saves_around(step))
        candidates.update(self.schedule.saves_around(run.step))
        candidates.update(known for known in (self.best_checkpoint, self.final_step) if known)
        reached = [candidate for candidate in sorted(candidates) if 0 < candidate <= run.step]
        return [candidate for candidate in reached if self.fate(candidate) == "saved"]

    def _folder(self, step: int) -> str | None:
        """Return the folder that was seen to hold this step's weights, relative to the run's."""
        run = self.run
        if step in run.checkpoint_folders:
            return run.checkpoint_folders[step]
        was_saved_at_top = "state" in run.read_from or "card" in run.read_from
        if was_saved_at_top and self._are_surely_final(step):
            return OWN_FOLDER
        if run.checkpoint_folders and self._lies_beside_state(step):
            return OWN_FOLDER
        return None

    def _are_surely_final(self, step: int) -> bool:
        """Tell whether these are the final weights, with no sign that the Trainer failed to reload them."""
        if not self.are_final(step):
            return False
        return step == self.run.step or not is_contradicted_after_training(self.run, step)

    def _lies_beside_state(self, step: int) -> bool:
        """Whether the run was read from a checkpoint's state of this step. Only the closing state has totals."""
        run = self.run
        return step == run.step and run.read_from == ("state",) and run.history.totals is None

    def _fate_of_checkpoint(self, step: int) -> Fate:
        """What became of the folder `checkpoint-<step>`."""
        run = self.run
        if step in run.checkpoint_folders:
            return "saved"
        is_closing_save = step == run.step and saved_at_end_of_plan(run, self.schedule)
        if self.schedule.excludes(step) and not is_closing_save:
            return self._fate_off_schedule(step)
        is_known_save = self.schedule.is_known or step == self.best_checkpoint
        if not self.are_known or not is_known_save:
            return "unknown"
        if was_deleted(run, self.schedule, self.best_checkpoint, step):
            return "deleted"
        if step in run.foreign_checkpoints:
            return "overwritten"
        has_other_checkpoints = bool(run.checkpoint_folders or run.foreign_checkpoints)
        if has_other_checkpoints:
            return "elsewhere"
        return "saved"

    def _fate_off_schedule(self, step: int) -> Fate:
        """No save was due, but the last step's weights may still be the final ones, if it is unsure which those are."""
        if step == self.run.step and self.run.ended and self.final_step in (None, step):
            return "unknown"
        return "never"

    def _is_known_by_its_checkpoint(self, step: int) -> bool:
        """Whether the final weights go by their checkpoint's name, for want of a sign that they were saved."""
        if "state" not in self.run.read_from or self._are_surely_final(step):
            return False
        was_saved = self.schedule.includes(step) or step == self.best_checkpoint
        if not self.are_final(step):
            return was_saved
        return was_saved and self._fate_of_checkpoint(step) == "saved"


def find_checkpoints(run: Run, schedule: SaveSchedule, choice: Choice | None) -> Checkpoints:
    best_checkpoint = find_best_checkpoint(run, choice, schedule)
    return Checkpoints(run, schedule, best_checkpoint, find_final_step(run, choice, best_checkpoint, schedule))
