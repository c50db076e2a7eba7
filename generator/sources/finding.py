"""Every SOURCE in a config -> what it finds, local or remote."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from generator.config.schema import Config, RunConfig
from generator.model.errors import BadSourceError, EmptySourceError, NoRunsError, ReportError, UnreadableError
from generator.model.run import Skipped
from generator.readers.scrub import without_credentials
from generator.sources.discovery import discover
from generator.sources.location import Location, Match, Place, readable
from generator.sources.remote.download import is_url
from generator.sources.remote.mirror import Mirror


@dataclass(frozen=True)
class Found:
    """What one entry of `runs` finds. `url` is set, without credentials, for a remote one.

    `mention` is how a message names the entry, and `notes` say what the user may miss among its runs.
    """

    entry: RunConfig
    matches: list[Match]
    url: str | None
    mention: str
    notes: list[str]


def find_sources(config: Config, mirror: Mirror) -> tuple[list[Found], list[Skipped]]:
    """What each entry finds, and the entries and files whose download failed. One that finds nothing is an error."""
    mirror.fetch([entry.path for entry in config.runs if is_url(entry.path)])
    found = []
    unreachable = []
    problems = []
    may_fill_later = True
    for index, entry in enumerate(config.runs):
        try:
            source = _find(config, index, mirror)
        except BadSourceError as error:
            problems.append(f"{_mention(config, index)}: {error}")
            may_fill_later = may_fill_later and isinstance(error, EmptySourceError) and not is_url(entry.path)
            continue
        except UnreadableError as error:
            unreachable.append(_unreachable(entry, error))
            continue
        unreachable += [file for file in mirror.failed_downloads(entry.path) if file not in unreachable]
        if (entry.id or entry.name) and len(source.matches) > 1:
            remedy = "`id` and `name` need a path that is one run; remove them, or list the runs one by one"
            problems.append(f"{_mention(config, index)} holds {len(source.matches)} runs, but {remedy}")
            may_fill_later = False
        found.append(source)
    if problems and may_fill_later:
        raise NoRunsError("\n".join(problems))
    if problems:
        raise ReportError("\n".join(problems))
    return found, unreachable


def _find(config: Config, index: int, mirror: Mirror) -> Found:
    entry = config.runs[index]
    url = None
    if is_url(entry.path):
        url = without_credentials(entry.path)
        discovery = mirror.discover(entry.path)
    elif config.lists_runs:
        discovery = discover(config.folder, entry.path)
    else:
        discovery = discover(Path(), entry.path)
    matches = discovery.matches
    if entry.id or entry.name:
        matches = _meant_by_a_name(matches)
    notes = discovery.notes
    if url:
        notes = []  # they would name the copy's paths, and it has no weights
    return Found(entry, matches, url, _mention(config, index), notes)


def _meant_by_a_name(matches: list[Match]) -> list[Match]:
    """The run that an entry's `id` or `name` means, or all that it might mean.

    A state comes before any log, so the logs that lie elsewhere below the path can only add to its run.
    """
    with_states = [match for match in matches if match.location.states]
    without_states = [match for match in matches if not match.location.states]
    logs: list[Path] = []
    for match in without_states:
        logs += match.location.logs
    if not with_states:
        if len(matches) == 1:
            return matches
        shared_folder = Path(os.path.commonpath([match.location.path for match in matches]))
        return [Match(Location(shared_folder, logs=tuple(logs)), (readable(shared_folder.name or "run"),), True)]

    meant = [match for match in with_states if match.is_source] or with_states
    borrowed = tuple(Place(log) for log in logs)
    return [replace(match, location=replace(match.location, borrowed=borrowed)) for match in meant]


def _mention(config: Config, index: int) -> str:
    """How a message names an entry of `runs`."""
    source = config.runs[index].path
    if is_url(source):
        source = without_credentials(source)
    if config.lists_runs and config.file:
        return config.place(f"runs[{index}]: ") + source
    return source


def _unreachable(entry: RunConfig, error: UnreadableError) -> Skipped:
    url = without_credentials(entry.path)
    last_part = url.rstrip("/").rpartition("/")[2]
    return Skipped(entry.name or last_part, url, str(error))
