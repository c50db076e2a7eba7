"""The ids and names that runs get where the config gives them none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from generator.model import slugs
from generator.model.run import Identity
from generator.sources.joining.account import Account
from generator.sources.location import DATED_FOLDER, Location, Match, public_folder, readable, without_host

# A run's name, as the parts of a path.
Name = tuple[str, ...]


def default_id(match: Match, prefix: str | None) -> str:
    """The id that a run gets unless another has it: its path below the SOURCE, after its entry's `prefix`."""
    path_slug = slugs.slug("/".join(match.parts))
    if prefix:
        return f"{prefix}-{path_slug}"
    return path_slug


def short_names(matches: Sequence[Match]) -> list[Name]:
    """A name for each of one SOURCE's matches: its path, without the folders that all of them share.

    Matches with states, which come first, are named among themselves. So a log that turns up changes no name of theirs.
    """
    with_states = [match.parts for match in matches if match.location.states]
    without_states = [match.parts for match in matches if not match.location.states]
    return _without_shared_parts(with_states) + _without_shared_parts(without_states)


def _without_shared_parts(paths: list[Name]) -> list[Name]:
    if len(paths) < 2:
        return paths
    shared_parts = _shared_parts(paths)
    names = []
    for path in paths:
        distinctive_parts = tuple(part for part in path if part not in shared_parts)
        names.append(distinctive_parts or path[-1:])
    return names


def told_apart(names: Sequence[Name], origins: Sequence[str]) -> list[Name]:
    """The names, where those that clash get the nearest folder in which their origins (paths or URLs) differ.

    So the runs in `a/output` and `b/output` are not both called `output`.
    """
    indices_by_name = defaultdict(list)
    for index, name in enumerate(names):
        indices_by_name[name].append(index)

    distinct_names = list(names)
    for name, indices in indices_by_name.items():
        if len(indices) == 1:
            continue
        paths = [origins[index].split("/") for index in indices]
        shared_parts = _shared_parts(paths)
        for index, path in zip(indices, paths, strict=True):
            differing_parts = [without_host(public_folder(part)) for part in path if part not in shared_parts]
            distinct_names[index] = (*differing_parts[-1:], *name)
    return distinct_names


def further_identity(identity: Identity, label: str) -> Identity:
    """The identity of another run in the same place. The pipeline makes sure that its id is free."""
    return replace(identity, id=f"{identity.id}-{slugs.slug(label)}", name=f"{identity.name}/{label}")


def log_labels(location: Location, first_accounts: Sequence[Account]) -> list[str]:
    """A different label for each of a location's runs that have no state, given the first account of each."""
    files = Counter(account.places[0].file for account in first_accounts)
    labels = []
    for account in first_accounts:
        file = account.places[0].file
        words = []
        if not location.is_lone_file:
            words.append(_file_label(file, account))
        if files[file] > 1:
            words.append(account.record.label)
        labels.append(" ".join(word for word in words if word) or "run")
    return _numbered_where_alike(labels)


def _file_label(file: Path, account: Account) -> str:
    if DATED_FOLDER.fullmatch(file.parent.name):
        return without_host(file.parent.name)
    if account.kind == "events":  # its name says only when and where it was written
        return ""
    return without_host(readable(file.stem))


def _numbered_where_alike(labels: list[str]) -> list[str]:
    totals = Counter(labels)
    so_far: Counter[str] = Counter()
    numbered = []
    for label in labels:
        so_far[label] += 1
        if totals[label] == 1:
            numbered.append(label)
        else:
            numbered.append(f"{label} {so_far[label]}")
    return numbered


def _shared_parts(paths: Sequence[Sequence[str]]) -> set[str]:
    return set(paths[0]).intersection(*paths[1:])
