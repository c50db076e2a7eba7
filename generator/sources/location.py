"""Where a run's records lie."""

import re
from dataclasses import dataclass
from pathlib import Path

from generator.readers.scrub import without_trial_secrets

# TensorBoard's writers put the machine's name after the date in a folder's name, and after the time in a file's.
DATED_FOLDER = re.compile(r"(?P<date>[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d)_.*")
_EVENT_FILE = re.compile(r"(?P<start>.*?tfevents(?:\.\d+)?)\..*")


@dataclass(frozen=True)
class Place:
    """One record: its file, and its number among that file's records. Without a number, all of them."""

    file: Path
    number: int | None = None


@dataclass(frozen=True)
class Location:
    """A run folder with the records to read in it, or a file on its own (`is_lone_file`).

    `logs` are the files of every format but the state. `borrowed` records lie elsewhere: they may add to a run that is
    here, and are never a run by themselves.

    A folder such as `best_model` within a run's may hold a copy of its state. Only the histories can tell, so the
    two know each other's states: the outer run takes in a copy, and the copy is then no run of its own.
    """

    path: Path
    states: tuple[Path, ...] = ()
    logs: tuple[Path, ...] = ()
    borrowed: tuple[Place, ...] = ()
    inner_states: tuple[Path, ...] = ()
    outer_states: tuple[Path, ...] = ()
    was_named: bool = False  # the user pointed at its files, so one that holds no run is an error

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the run is known by: its states or, if it has none, its logs."""
        return self.states or self.logs

    @property
    def all_files(self) -> tuple[Path, ...]:
        """Every record file that is read for the run."""
        return (*self.states, *self.logs, *(place.file for place in self.borrowed))

    @property
    def is_lone_file(self) -> bool:
        return self.files == (self.path,)

    @property
    def folder(self) -> Path:
        """The run's folder, or the one that its lone file lies in."""
        if self.is_lone_file:
            return self.path.parent
        return self.path


@dataclass(frozen=True)
class Match:
    """`parts` is the location's path below the SOURCE, or its own name where the SOURCE is the run."""

    location: Location
    parts: tuple[str, ...]
    is_source: bool = False


def readable(name: str) -> str:
    """The name as text. A file name may hold bytes that are none."""
    return name.encode(errors="replace").decode()


def public_folder(name: str) -> str:
    """A folder's name, as it may stand in a run's id and name."""
    return without_trial_secrets(readable(name))


def without_host(name: str) -> str:
    """A file's or a folder's name, without the machine's name that TensorBoard puts in it."""
    dated_folder = DATED_FOLDER.fullmatch(name)
    if dated_folder:
        return dated_folder["date"]
    event_file = _EVENT_FILE.fullmatch(name)
    if event_file:
        return event_file["start"]
    return name
