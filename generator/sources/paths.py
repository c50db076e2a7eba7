"""Walk folders, expand patterns, and make the names in a path safe to publish."""

import fnmatch
import glob
import heapq
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from generator.model import words
from generator.model.slugs import TENSORBOARDS_DATE
from generator.readers.scrub import is_private_name, without_trial_secrets
from generator.readers.sidecars import is_checkpoint

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN_PREFIXES = (".", "tmp-checkpoint-")
# lm-evaluation-harness names a folder after the model's path, so `./out` and `../out` give hidden ones by accident.
_HARNESS_PREFIXES = (".__", "..__")
_TOOL_FOLDERS = ("node_modules", "__pycache__", "site-packages", "latest-run")  # the last repeats a run of W&B
# `python -m venv .` puts these among a project's own files.
_PARTS_OF_VENV = ("bin", "etc", "include", "lib", "lib64", "man", "share", "Include", "Lib", "Scripts")

# TensorBoard's writers put the machine's name after the date in a folder's name, and after the time in a file's.
DATED_FOLDER = re.compile(rf"(?P<date>{TENSORBOARDS_DATE})_.*")
_EVENT_FILE = re.compile(r"(?P<start>.*?tfevents(?:\.\d+)?)\..*")


class Folder(NamedTuple):
    """A folder with the names in it. One that `is_locked` can't be listed."""

    path: Path
    names: frozenset[str]
    is_locked: bool = False


def walk(top: Path, seen: set[str], *, into_checkpoints: bool) -> Iterator[Folder]:
    """Yield each folder below `top` once, however many links lead to it. `seen` gathers their real paths."""
    pending = [(top, os.path.realpath(top))]
    links: list[tuple[Path, str]] = []  # followed last, so that a run is known by its real name and not as `latest`
    while pending or links:
        if pending:
            path, real_path = pending.pop()
        else:
            path, real_path = heapq.heappop(links)
        if real_path in seen:
            continue
        seen.add(real_path)
        try:
            entries = list(os.scandir(path))
        except PermissionError:
            yield Folder(path, frozenset(), is_locked=True)
            continue
        except OSError:
            continue
        names = frozenset(entry.name for entry in entries)
        if "conda-meta" in names and path != top:
            continue
        if "pyvenv.cfg" in names or "conda-meta" in names:
            entries = [entry for entry in entries if entry.name not in _PARTS_OF_VENV]
        yield Folder(path, names)

        for entry in entries:
            if not may_enter(entry, into_checkpoints=into_checkpoints):
                continue
            if not entry.is_symlink():
                pending.append((path / entry.name, os.path.join(real_path, entry.name)))
                continue
            target = os.path.realpath(entry)
            leads_upwards = Path(real_path).is_relative_to(target)
            if not leads_upwards:
                heapq.heappush(links, (path / entry.name, target))


def may_enter(entry: os.DirEntry[str], *, into_checkpoints: bool) -> bool:
    """Tell whether this is a folder to search. Hidden folders and those of tools are skipped."""
    try:
        if not entry.is_dir():
            return False
    except PermissionError:
        pass  # a link into a locked folder, which is reported when it is listed
    except OSError:
        return False
    if entry.name.startswith(_HARNESS_PREFIXES):
        return True
    if entry.name.startswith(_HIDDEN_PREFIXES) or entry.name in _TOOL_FOLDERS:
        return False
    return into_checkpoints or not is_checkpoint(entry.name)


def is_pattern(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def split_pattern(parts: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split the parts of a path into those before its first wildcard, and the rest."""
    for index, part in enumerate(parts):
        if is_pattern(part):
            return parts[:index], parts[index:]
    return parts, ()


def expand(base: Path, pattern: str) -> tuple[Path, list[Path]]:
    """Return the folder above the pattern's first wildcard, and the paths that the pattern matches."""
    fixed_parts, wild_parts = split_pattern(Path(os.path.expanduser(pattern)).parts)
    top = Path(os.path.abspath(base.joinpath(*fixed_parts)))
    paths = [top]
    for part in wild_parts:
        matches = []
        for path in paths:
            matches += _matches_in(path, part)
        paths = matches
    return top, sorted(set(paths), key=natural_order)


def _matches_in(path: Path, pattern_part: str) -> list[Path]:
    """Return the paths in this folder that one part of a pattern matches."""
    if pattern_part == "**":  # glob's own `**` follows symlink loops, and enters virtual environments
        return [folder.path for folder in walk(path, set(), into_checkpoints=True)]

    names = glob.glob(pattern_part, root_dir=path)
    names += fnmatch.filter(_hidden_harness_folders(path), pattern_part)
    return [path / name for name in names]


def _hidden_harness_folders(path: Path) -> list[str]:
    """Return the names of the harness's folders here that begin with a dot, which glob skips."""
    return [name for name in names_in(path) if name.startswith(_HARNESS_PREFIXES) and os.path.isdir(path / name)]


def names_in(folder: Path) -> list[str]:
    """Return the sorted names in the folder, or none if it can't be listed."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def natural_order(path: Path) -> list[tuple[list[str], str]]:
    """Return a key to sort paths by. The spelling settles `0.05` and `0.5`, whose numbers are equal."""
    return [(words.natural_key(part), part) for part in path.parts]


def readable(name: str) -> str:
    """Return a file name with `?` in place of any bytes that are not valid text."""
    return name.encode(errors="replace").decode()


def public_folder(name: str) -> str:
    """Return a folder's name without the secrets that a search's trial can have in it, for a run's id and name."""
    return without_trial_secrets(readable(name))


def public_path(path: PurePath) -> str:
    """Return a relative path as it may be published: without secrets or a host name."""
    return "/".join(without_host(public_folder(part)) for part in path.parts)


def public_file_name(file: PurePath) -> str:
    """Return the name by which a page may quote a file. Of a private name, only the suffix is left."""
    return f"…{readable(file.suffix)}" if is_private_name(file.stem) else public_path(PurePath(file.name))


def without_host(name: str) -> str:
    """Return a file's or a folder's name without the host name that TensorBoard puts in it."""
    dated_folder = DATED_FOLDER.fullmatch(name)
    if dated_folder:
        return dated_folder["date"]
    event_file = _EVENT_FILE.fullmatch(name)
    if event_file:
        return event_file["start"]
    return name
