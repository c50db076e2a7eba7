"""What the sources found -> each place once, with all the entries of the config that found it."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from generator.config.schema import Config, RunConfig
from generator.sources import naming
from generator.sources.finding import Found
from generator.sources.location import Location, Match
from generator.sources.paths import expand, natural_order


@dataclass
class Claim:
    """One place that holds a run, and every entry that found it.

    An entry with an `id` or a `name` makes a run of its own from the files that it found. Other entries share one.
    """

    match: Match
    name: naming.Name
    url: str | None
    shared_states: set[Path] = field(default_factory=set)
    shared_logs: set[Path] = field(default_factory=set)
    sources: list[str] = field(default_factory=list)
    is_only_run_of_entry: bool = True  # no entry with `results` found other runs too
    sharing_entries: list[RunConfig] = field(default_factory=list)
    naming_entries: list[tuple[RunConfig, Location]] = field(default_factory=list)

    def add(self, entry: RunConfig, location: Location) -> None:
        if entry.id or entry.name:
            self.naming_entries.append((entry, location))
            return
        self.sharing_entries.append(entry)
        self.shared_states.update(self._as_first_found(path, location) for path in location.states)
        self.shared_logs.update(self._as_first_found(path, location) for path in location.logs)

    def _as_first_found(self, path: Path, location: Location) -> Path:
        """The file's path below this claim's, since a link may have led another entry here under another name."""
        if location.path == self.match.location.path:
            return path
        return self.match.location.path / path.relative_to(location.path)

    def runs(self) -> list[tuple[RunConfig, Location]]:
        """The keys and the files of each run that is made from this place."""
        if self.naming_entries:
            return [(_merged([*self.sharing_entries, entry]), location) for entry, location in self.naming_entries]
        states = tuple(sorted(self.shared_states))
        logs = tuple(sorted(self.shared_logs, key=natural_order))
        location = replace(self.match.location, states=states, logs=logs)
        return [(_merged(self.sharing_entries), location)]

    @property
    def has_states(self) -> bool:
        return bool(self.match.location.states)

    @property
    def needs_name(self) -> bool:
        return not any(entry.name for entry, _ in self.naming_entries)

    @property
    def origin(self) -> str:
        return self.url or self.match.location.path.as_posix()

    @property
    def own_source(self) -> str:
        if self.url is None:
            return str(self.match.location.path)
        return _url_of(self.match, self.url)


def gather_claims(config: Config, found: list[Found]) -> list[Claim]:
    """A claim for each place that the entries found and `exclude` leaves, those with states first."""
    excluded: set[Path] = set()
    for pattern in config.exclude:
        excluded.update(excluded_paths(config, pattern))

    findings: list[tuple[Found, Match, naming.Name]] = []
    for source in found:
        for match, name in zip(source.matches, naming.short_names(source.matches), strict=True):
            findings.append((source, match, name))
    # Runs with states take their ids first, so that no log can take one from them.
    findings.sort(key=lambda finding: not finding[1].location.states)

    claims: dict[str, Claim] = {}
    for source, match, name in findings:
        location = _without(excluded, match.location)
        has_lost_its_states = bool(match.location.states) and not location.states
        if has_lost_its_states or not location.files:
            continue
        claim = claims.setdefault(_real_place(source, match), Claim(match, name, source.url))
        claim.add(source.entry, location)
        claim.sources.append(source.mention)
        if source.entry.results and len(source.matches) > 1:
            claim.is_only_run_of_entry = False
    return list(claims.values())


def excluded_paths(config: Config, pattern: str) -> list[Path]:
    """What one entry of `exclude` stands for, taken both as a path and as a pattern."""
    _, matched_paths = expand(config.folder, pattern)
    return [Path(os.path.abspath(config.locate(pattern))), *matched_paths]


def _real_place(source: Found, match: Match) -> str:
    """The same for every entry that finds this place, also through a link or in another copy of a remote folder."""
    if source.url is None:
        return os.path.realpath(match.location.path)
    return _url_of(match, source.entry.path)  # as it was typed, since two URLs may differ in their queries alone


def _url_of(match: Match, source_url: str) -> str:
    if match.is_source:
        return source_url
    parts_below = match.location.path.parts[-len(match.parts) :]
    return "/".join([source_url.rstrip("/"), *parts_below])


def _without(excluded: set[Path], location: Location) -> Location:
    if not excluded:
        return location

    def is_kept(path: Path) -> bool:
        return excluded.isdisjoint((path, *path.parents))

    return replace(
        location,
        states=tuple(path for path in location.states if is_kept(path)),
        logs=tuple(path for path in location.logs if is_kept(path)),
        borrowed=tuple(place for place in location.borrowed if is_kept(place.file)),
    )


def _merged(entries: list[RunConfig]) -> RunConfig:
    """The entries as one. Later entries win; tags, results, settings and ignored rules add up."""
    merged = entries[0]
    for entry in entries[1:]:
        update = {key: getattr(entry, key) for key in entry.model_fields_set}
        update["tags"] = merged.tags + entry.tags
        update["images"] = merged.images + entry.images
        update["results"] = merged.results + entry.results
        update["ignore_findings"] = merged.ignore_findings + entry.ignore_findings
        update["hyperparameters"] = merged.hyperparameters | entry.hyperparameters
        merged = merged.model_copy(update=update)
    return merged
