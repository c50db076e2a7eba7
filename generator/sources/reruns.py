"""Runs that were trained into one output folder, where each writes over the weights of those before it."""

from dataclasses import replace

from generator.model.run import Run
from generator.readers.sidecars import ARGUMENTS
from generator.sources.location import Location
from generator.sources.paths import names_in

EVENTS_FOLDER = "runs"  # where the Trainer puts its event files, within the output folder


def share_folder(location: Location, runs: list[Run]) -> list[Run]:
    """The location's runs, each with what it has to leave to the others."""
    if len(runs) < 2 or not _is_output_folder(location, runs):
        return runs
    owner = _owner_of_top(runs)
    checkpoint_steps: set[int] = set()
    for run in runs:
        checkpoint_steps.update(run.checkpoint_folders)

    shared = []
    for run in runs:
        foreign_steps = frozenset(checkpoint_steps - set(run.checkpoint_folders))
        shared.append(replace(run, foreign_checkpoints=foreign_steps, owns_folder=run is owner))
    return shared


def _is_output_folder(location: Location, runs: list[Run]) -> bool:
    """A folder that only collects logs says nothing of where their runs saved."""
    if location.is_lone_file:
        return False
    if any("state" in run.read_from or "card" in run.read_from for run in runs):
        return True
    names = names_in(location.path)
    if EVENTS_FOLDER in names and all(run.trainer for run in runs):
        return True
    return ARGUMENTS in names


def _owner_of_top(runs: list[Run]) -> Run | None:
    """The run that ended last, whose weights lie at the top of the folder; None if nothing tells which that is."""
    ended = [run for run in runs if run.ended]
    if not ended:
        return None
    if all(run.history.wall_times for run in ended):
        return max(ended, key=lambda run: run.history.wall_times.value(-1))
    if len(ended) == 1:
        return ended[0]

    with_card = [run for run in ended if "card" in run.read_from]
    with_closing_state = [run for run in ended if "state" in run.read_from and run.history.totals is not None]
    claimants = with_card or with_closing_state
    if len(claimants) == 1:
        return claimants[0]
    return None
