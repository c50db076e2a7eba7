"""Keep each run's id from build to build, and warn where a URL would pass to another run."""

import hashlib
import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from generator.config.loading import DEFAULT_FILE
from generator.config.schema import Config
from generator.model import slugs, words
from generator.model.report import Report
from generator.model.settings import Value
from generator.model.summary import MANIFEST, SUMMARY
from generator.sources.source import Source

# What the site in an output folder says about the runs that it shows.


_RUN_PAGE = re.compile(r"runs/(\w[\w.-]*)/index\.html", re.ASCII)


class ShownScore(BaseModel, defer_build=True):
    metric: str
    value: float
    step: int | None


class ShownRun(BaseModel, defer_build=True):
    """The fields of a run in `summary.json` by which it can be known again."""

    id: str
    score: ShownScore | None
    hyperparameters: dict[str, Value]


class _Summary(BaseModel, defer_build=True):
    runs: list[ShownRun]


class _Manifest(BaseModel, defer_build=True):
    files: list[str]
    places: dict[str, str] = {}


@dataclass(frozen=True)
class LastBuild:
    """`ids` are those that its runs had. `places` has a digest of where each lay, unless the site predates them."""

    ids: Sequence[str] = ()
    places: Mapping[str, str] = field(default_factory=dict)
    summary_json: bytes = field(default=b"", repr=False)

    @cached_property
    def shown_runs(self) -> dict[str, ShownRun]:
        """The runs by id. The summary is large, so it is parsed on first use."""
        if not self.summary_json:
            return {}
        try:
            summary = _Summary.model_validate_json(self.summary_json)
        except ValidationError:
            return {}
        return {run.id: run for run in summary.runs}


def read_last_build(output: Path) -> LastBuild:
    """The site in the folder. A missing or damaged file tells nothing; it is the writer that refuses such a site."""
    try:
        manifest_json = (output / MANIFEST).read_bytes()
        manifest = _Manifest.model_validate_json(manifest_json)
    except (OSError, ValidationError):
        return LastBuild()
    pages = [_RUN_PAGE.fullmatch(path) for path in manifest.files]
    page_ids = [page[1] for page in pages if page]

    summary_json = b""
    with suppress(OSError):
        summary_json = (output / SUMMARY).read_bytes()
    return LastBuild(list(dict.fromkeys([*page_ids, *manifest.places])), manifest.places, summary_json)


# Whether a run is the one that the last build showed at an address: by its place, or by its figures.


DIGEST_LENGTH = 12
PARTS_OF_AN_OUTSIDE_PATH = 2
TELLING_SETTINGS = ("seed", "learning_rate")
# A more exact record of the run may have turned up. A console log keeps four digits, and a README four decimals.
RELATIVE_TOLERANCE = 1e-3
ABSOLUTE_TOLERANCE = 1e-4

Likeness = Literal["same", "other", "unsure"]


def sources_with_runs(sources: Sequence[Source], reports: Sequence[Report]) -> list[Source]:
    """The sources but those whose logs held no run, or only another source's."""
    places = {report.identity.place for report in reports}
    return [source for source in sources if source.states or source.identity.place in places]


def place_digests(sources: Sequence[Source], config: Config) -> dict[str, str]:
    """A digest of each source's place, by id. The manifest is published, so it may hold no path."""
    project = os.path.abspath(config.folder)
    digests = {}
    for source in sources:
        place = config_path(source, project)
        if os.path.isabs(place):
            place = "/".join(source.path.parts[-PARTS_OF_AN_OUTSIDE_PATH:])
        digests[source.identity.id] = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]
    return digests


def config_path(source: Source, project: str) -> str:
    """The `path` of an entry for this source alone. Within the project's folder it is relative, so it suits any clone."""
    if source.own_path == project:
        return "."
    within_project = os.path.join(project, "")
    if source.own_path.startswith(within_project):
        return source.own_path.removeprefix(within_project).replace(os.sep, "/")
    return source.own_path


def likeness(report: Report, shown: ShownRun | None) -> Likeness:
    """Whether this is the run that was shown. One that has trained on still holds the evaluation that it had then."""
    if shown is None:
        return "unsure"
    if _differs_in_settings(report, shown):
        return "other"
    if shown.score is None:
        return "unsure"
    if shown.score.step is None or not report.progress.timeline.has_steps:
        return _likeness_without_steps(report, shown.score)
    if report.progress.step < shown.score.step:
        return "other"
    value = _value_at(report, shown.score.metric, shown.score.step)
    if value is None:
        return "unsure"
    if _are_close(value, shown.score.value):
        return "same"
    return "other"


def _differs_in_settings(report: Report, shown: ShownRun) -> bool:
    for key in TELLING_SETTINGS:
        now = report.settings.get(key)
        then = shown.hyperparameters.get(key)
        if isinstance(now, int | float) and isinstance(then, int | float) and not math.isclose(now, then):
            return True
    return False


def _likeness_without_steps(report: Report, shown_score: ShownScore) -> Likeness:
    """A score that has changed tells nothing here, since the run may have improved."""
    score = report.scoring.score
    if score and _are_close(score.value, shown_score.value):
        return "same"
    return "unsure"


def _value_at(report: Report, key: str, step: int) -> float | None:
    """The metric at the step, if that is the run's score or is in its table of evaluations."""
    headline = report.scoring.headline
    score = report.scoring.score
    if headline and score and (headline.key, score.step) == (key, step):
        return score.value

    if report.evaluations is None:
        return None
    for metric, value in report.evaluations.measured_at(step).items():
        if metric.key == key:
            return value
    return None


def _are_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)


# The ids of the last build, given back to the runs that had them.


_CLASH_NUMBER = re.compile(r"-\d+$")


# Reads a source, and returns the report on its first run.
ReportOf = Callable[[Source], Report | None]


def keep_ids(sources: Sequence[Source], config: Config, last_build: LastBuild, report_of: ReportOf) -> list[Source]:
    """The sources, each with the id that it had in the last build. The others take the ids that are left, in order.

    An id sticks while the run still wants it, with or without a number after it. The config has the last word: a run
    that gets an `id` or another `prefix` there moves.
    """
    if not last_build.ids:
        return list(sources)
    pinned_ids = {entry.id for entry in config.runs if entry.id}
    taken = {run_id.lower() for run_id in pinned_ids}
    unpinned = [source for source in sources if source.identity.id not in pinned_ids]
    free_last_ids = [run_id for run_id in last_build.ids if run_id.lower() not in taken]

    settled_ids = _last_ids(unpinned, free_last_ids, config, last_build, report_of)
    taken.update(run_id.lower() for run_id in settled_ids.values())
    # A run whose own name is free has it before a namesake of another run is numbered into it.
    for source in sorted(unpinned, key=lambda source: source.identity.id != source.wanted_id):
        if source.identity.id not in settled_ids:
            settled_ids[source.identity.id] = slugs.claim(source.wanted_id, taken)
    return [_with_id(source, settled_ids.get(source.identity.id, source.identity.id)) for source in sources]


def _last_ids(
    sources: list[Source], last_ids: list[str], config: Config, last_build: LastBuild, report_of: ReportOf
) -> dict[str, str]:
    """The id in the last build of each source that had one, by the id that the source was planned with."""
    places = place_digests(sources, config)
    sources_by_wanted_id = defaultdict(list)
    for source in sources:
        sources_by_wanted_id[source.wanted_id].append(source)

    kept: dict[str, str] = {}
    unsettled: dict[str, list[Source]] = {}
    for last_id in last_ids:
        candidates = list(sources_by_wanted_id[last_id])
        if _CLASH_NUMBER.search(last_id):
            candidates += sources_by_wanted_id[_CLASH_NUMBER.sub("", last_id)]
        in_same_place = [
            source for source in candidates if places[source.identity.id] == last_build.places.get(last_id)
        ]
        if len(in_same_place) == 1:
            owner = _heir(in_same_place[0], candidates, last_id, last_build, report_of)
            kept[owner.identity.id] = last_id
        else:
            unsettled[last_id] = in_same_place or candidates

    # The run was moved, or the manifest is one without places.
    for last_id, candidates in unsettled.items():
        free_candidates = [source for source in candidates if source.identity.id not in kept]
        recognised = _owner_by_figures(free_candidates, last_id, last_build, report_of)
        if recognised:
            kept[recognised.identity.id] = last_id
    return kept


def _heir(owner: Source, candidates: list[Source], last_id: str, last_build: LastBuild, report_of: ReportOf) -> Source:
    """The owner, unless it has only logs, and a record of its run has turned up that they will be joined to."""
    if owner.states or owner.identity.id == last_id:
        return owner
    for source in candidates:
        if source.identity.id == last_id and _likeness_of(source, last_id, last_build, report_of) == "same":
            return source
    return owner


def _owner_by_figures(
    candidates: list[Source], last_id: str, last_build: LastBuild, report_of: ReportOf
) -> Source | None:
    """The candidate whose figures the last build showed under this id. One that has no rival needs no proof."""
    if len(candidates) == 1 and candidates[0].wanted_id == last_id:
        return candidates[0]
    possible_owners = []
    for source in candidates:
        source_likeness = _likeness_of(source, last_id, last_build, report_of)
        if source_likeness == "same":
            return source
        if source_likeness == "unsure" and source.wanted_id == last_id:
            possible_owners.append(source)
    return next(iter(possible_owners), None)


def _likeness_of(source: Source, last_id: str, last_build: LastBuild, report_of: ReportOf) -> Likeness:
    """How the source's run compares with the one that had this id. This reads the run, so it is the last resort."""
    report = report_of(source)
    if report is None:
        return "other"
    return likeness(report, last_build.shown_runs.get(last_id))


def _with_id(source: Source, run_id: str) -> Source:
    if source.identity.id == run_id:
        return source
    return replace(source, identity=replace(source.identity, id=run_id))


# Warnings about addresses that are not safe, and about those that have passed to another run.


MOST_PINS_SHOWN = 20


def announce_clashes(sources: Sequence[Source], config: Config) -> list[str]:
    """The lines of a warning, if a run's id has a number because another run wants, or wanted, the same."""
    contested_ids = {source.wanted_id.lower() for source in sources if source.identity.id != source.wanted_id}
    if not contested_ids:
        return []
    pinned_ids = {entry.id for entry in config.runs}
    unpinned = [source for source in sources if source.identity.id not in pinned_ids]
    to_pin = [source for source in unpinned if source.wanted_id.lower() in contested_ids]

    problem = f"runs of one name clash at {_addresses(sorted(contested_ids))}"
    risk = "a build into another folder may give them other addresses"
    lines = [f"{problem}, so {risk}. To pin these, add to `runs` in {config.file or DEFAULT_FILE}:"]
    project = os.path.abspath(config.folder)
    for source in to_pin[:MOST_PINS_SHOWN]:
        lines.append(f"  - {{path: {json.dumps(config_path(source, project))}, id: {json.dumps(source.identity.id)}}}")
    if len(to_pin) > MOST_PINS_SHOWN:
        lines.append(f"  # and {len(to_pin) - MOST_PINS_SHOWN:,} more; a `prefix` on each source avoids such clashes")
    return lines


def announce_handovers(
    reports: Sequence[Report], sources: Sequence[Source], config: Config, last_build: LastBuild
) -> str | None:
    """A warning, if an address showed another run in the last build. A run that was only moved is the same run."""
    if not last_build.shown_runs:
        return None
    places = place_digests(sources, config)
    passed_ids = []
    for report in reports:
        run_id = report.identity.id
        if run_id not in last_build.shown_runs:
            continue
        has_moved = run_id in last_build.places and last_build.places[run_id] != places.get(run_id)
        run_likeness = likeness(report, last_build.shown_runs[run_id])
        if run_likeness == "other" or (run_likeness == "unsure" and has_moved):
            passed_ids.append(run_id)
    if not passed_ids:
        return None
    problem = f"the last build showed another run at {_addresses(passed_ids)}, so links there now lead to other figures"
    return f"{problem}. If that is not meant, give the newcomer an `id` of its own in the config"


def _addresses(run_ids: Sequence[str]) -> str:
    return words.listing([f"runs/{run_id}/" for run_id in run_ids])
