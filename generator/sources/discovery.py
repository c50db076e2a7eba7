"""A local SOURCE -> the places that may hold runs."""

import difflib
import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from generator import readers
from generator.model.errors import BadSourceError, EmptySourceError
from generator.readers import state
from generator.readers.sidecars import is_sidecar
from generator.sources.location import Location, Match, public_folder, without_host
from generator.sources.paths import expand, is_pattern
from generator.sources.searching import HOW_TO_KEEP_A_RECORD, WEIGHTS, Search

NO_RUN_HERE = (
    f"no run here or further down; looked for {readers.LOOKED_FOR}. For files with other names give a pattern, such as "
    f"`FOLDER/*.json`. If the run left none of these: {HOW_TO_KEEP_A_RECORD}"
)

_NO_RECORDS = (*WEIGHTS, ".model", ".png")
_PLAIN_SUFFIXES = (".json", ".txt")
_SIMILAR_ENOUGH = 0.8


@dataclass(frozen=True)
class Discovery:
    """The matches with states come first. Whether one without holds a run is only known once it is read.

    `notes` are for the terminal alone, since they hold whole paths.
    """

    matches: list[Match]
    notes: list[str]


def discover(base: Path, source: str) -> Discovery:
    """What the source leads to. Raises BadSourceError, with the reason, if that is nothing."""
    top = Path(os.path.abspath(base / os.path.expanduser(source)))
    if os.path.lexists(top):
        search = _search_path(top)
    elif is_pattern(source):
        top, paths = expand(base, source)
        search = _search_matches(top, paths, source)
    else:
        raise _missing(top, source)
    locations = search.locations()
    if not locations:
        raise EmptySourceError(NO_RUN_HERE)
    return Discovery([_match(top, location) for location in locations], search.notes(locations))


def _search_path(path: Path) -> Search:
    search = Search(path)
    if os.path.isdir(path):
        search.add_tree(path)
    elif path.name.endswith(_NO_RECORDS):
        raise BadSourceError("not a record of training; point at the run's folder")
    elif path.suffix in (".yaml", ".yml"):
        raise BadSourceError("a config, not a run; pass it with -c")
    else:
        search.add_named_file(path)
    return search


def _search_matches(top: Path, paths: list[Path], pattern: str) -> Search:
    """A pattern names the files that it matches, unless it lists a whole folder of runs, as `outputs/*` does.

    That also matches notes and data. So there, only `.json` files are taken for states, and logs are taken if found.
    """
    if not paths:
        raise EmptySourceError("this pattern matches nothing; it may use `*`, `**`, `?` and `[…]`")
    search = Search(top)
    files = []
    for path in paths:
        if os.path.isdir(path):
            search.add_tree(path)
        elif path.name == state.STATE_FILE:
            search.add_named_file(path)
        elif not path.name.endswith(_NO_RECORDS) and not is_sidecar(path.name):
            files.append(path)

    lists_run_folders = pattern.rstrip("/").endswith("*") and bool(search.locations())
    state_suffixes = _state_suffixes(search.run_folders, paths[0].parent)
    for path in files:
        if not lists_run_folders or path.suffix in state_suffixes:
            search.add_named_file(path)
        else:
            search.add_found_file(path)
    return search


def _state_suffixes(folders_with_states: list[Path], listed_folder: Path) -> tuple[str, ...]:
    """The suffixes of the files that are taken for states where they lie beside run folders."""
    if listed_folder in folders_with_states:
        return ()  # they are one run's tokenizer and the like
    if folders_with_states:
        return (".json",)
    return _PLAIN_SUFFIXES


def _missing(path: Path, source: str) -> BadSourceError:
    if re.match(r"[A-Za-z]:/", source) and os.name != "nt":
        return BadSourceError("a Windows drive that this machine doesn't have; give a relative path")
    names = glob.glob("*", root_dir=path.parent)
    similar = difflib.get_close_matches(path.name, names, n=1, cutoff=_SIMILAR_ENOUGH)
    if similar:
        return EmptySourceError(f"no such file or folder; did you mean `{similar[0]}`?")
    return EmptySourceError("no such file or folder; check the spelling")


def _match(top: Path, location: Location) -> Match:
    """The location, with the parts of its path that name it: those below the SOURCE, or else its own name."""
    path = location.path
    is_source = top.is_relative_to(path)
    parts = path.parts[len(top.parts) :]
    if is_source:
        parts = (path.name or "run",)
    if _goes_by_stem(location):
        parts = (*parts[:-1], path.stem)

    if not location.states:
        parts = tuple(without_host(part) for part in parts)
    return Match(location, tuple(public_folder(part) for part in parts), is_source)


def _goes_by_stem(location: Location) -> bool:
    """Whether this is a lone file whose suffix is no part of its run's name: any log, or a state with a plain one."""
    if not location.is_lone_file:
        return False
    return not location.states or location.path.suffix.lower() in _PLAIN_SUFFIXES
