"""What the files beside a record add to a run. One that can't be read costs only its own facts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from generator.model import settings
from generator.model.errors import UnreadableError
from generator.model.run import Run
from generator.readers.files import MAX_SIDECAR_BYTES, read_json
from generator.readers.scrub import pick
from generator.readers.sidecars import (
    ADAPTER_CONFIG,
    ARGUMENTS,
    MODEL_CONFIG,
    is_checkpoint,
    is_sidecar,
    read_arguments,
)
from generator.sources.jobs import Job
from generator.sources.paths import names_in
from generator.sources.results import result_paths


def with_neighbours(run: Run, folders: Sequence[Path]) -> Run:
    """The run with the settings that lie in these folders."""
    neighbours = _Neighbours(folders)
    model = pick(neighbours.read(MODEL_CONFIG, _read_mapping), settings.MODEL)
    adapter = pick(neighbours.read(ADAPTER_CONFIG, _read_mapping), settings.ADAPTER)
    arguments = neighbours.read(ARGUMENTS, read_arguments)

    return replace(
        run,
        settings={**arguments, **model, **adapter, **run.settings},
        notices=(*run.notices, *neighbours.notices),
    )


class _Neighbours:
    """The neighbouring files in some folders. `notices` tells of those that were wanted and could not be read."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.notices: list[str] = []
        self._copies: dict[str, list[Path]] = defaultdict(list)
        for folder in dict.fromkeys(folders):
            for name in names_in(folder):
                if is_sidecar(name):
                    self._copies[name].append(folder / name)

    def read(self, name: str, reader: Callable[[Path], Mapping[str, Any]]) -> Mapping[str, Any]:
        """The content of the first readable file of this name; nothing if there is none."""
        errors = []
        for path in self._copies.get(name, ()):
            try:
                return reader(path)
            except UnreadableError as error:
                errors.append(error)
        if errors:
            self.notices.append(f"{name} was not used: {errors[0]}.")
        return {}


def _read_mapping(path: Path) -> dict[str, Any]:
    content = read_json(path, MAX_SIDECAR_BYTES)
    if not isinstance(content, dict):
        raise UnreadableError("JSON of another kind; use the file as it was written")
    return content


def watched_paths(job: Job) -> list[Path]:
    """Every file and checkpoint folder that the job's runs depend on."""
    location = job.location
    paths = [*location.all_files, *location.inner_states, *result_paths(job)]
    if location.is_lone_file:
        return paths
    for folder in dict.fromkeys([location.path, *(state.parent for state in location.states)]):
        paths += [folder / name for name in names_in(folder) if is_sidecar(name) or is_checkpoint(name)]
    return paths
