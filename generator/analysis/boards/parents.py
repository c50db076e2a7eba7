"""Link each run to the run whose weights it started from."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.model.errors import suggestion
from generator.model.report import Parent, Report, by_name_and_id
from generator.readers.scrub import public_run_name, split
from generator.readers.sidecars import checkpoint_step

MOST_SUGGESTED = 6
CONVINCING_PARTS = 2  # one part proves little, since runs are often named after their base model

# Where scripts save a run's weights, within its folder.
_WEIGHTS_FOLDER = re.compile(r"checkpoint-\d+|(?:final|best|last|merged)(?:[-_](?:model|checkpoint|merged))?")


def with_parents(reports: Sequence[Report]) -> list[Report]:
    """Give each run its parent: the config's, or else the run whose folder its base model's path names."""
    by_word = by_name_and_id(reports)
    by_folder_name = defaultdict(list)
    for report in reports:
        by_folder_name[split(report.identity.place)[-1]].append(report)
    unknown = {report.identity.parent for report in reports} - by_word.keys()
    ids = [report.identity.id for report in reports]
    notices = {wanted: _unknown_parent_notice(wanted, ids) for wanted in unknown if wanted}

    linked = []
    for report in reports:
        if report.identity.parent in notices:
            # This is no error, since a command may be given only some of the config's runs.
            origin = replace(report.origin, notices=(*report.origin.notices, notices[report.identity.parent]))
            linked.append(replace(report, origin=origin))
        else:
            parent = _parent(report, by_word, by_folder_name)
            linked.append(replace(report, parent=parent) if parent else report)
    return linked


def _parent(report: Report, by_word: Mapping[str, Report], by_folder_name: Mapping[str, list[Report]]) -> Parent | None:
    recorded = _recorded_parent(report, by_folder_name)
    if not report.identity.parent:
        return recorded
    stated = by_word[report.identity.parent]
    if stated is report:
        return None  # an entry such as `outputs/*` finds the parent too
    if recorded and recorded.run is stated.identity:
        return recorded  # it knows the checkpoint too
    return Parent(stated.identity)


def _unknown_parent_notice(wanted: str, ids: Sequence[str]) -> str:
    shown = public_run_name(wanted)  # the user may have given a path
    remedy = suggestion(shown, ids, MOST_SUGGESTED) if len(ids) > 1 else "add that run to `runs`"
    if shown in ids:
        remedy = "give the id, and not a path"
    return f"The config's `parent` is no run's id: `{shown}` ({remedy})."


def _recorded_parent(report: Report, by_folder_name: Mapping[str, list[Report]]) -> Parent | None:
    """Find the one run whose folder ends most like the base model's path, which may be from another machine."""
    path = report.model.base_path
    parts = [part for part in split(path) if part not in ("", ".", "..")]
    step = None
    if parts and parts[-1] not in by_folder_name and _WEIGHTS_FOLDER.fullmatch(parts[-1]):
        step = checkpoint_step(parts.pop())
    if not parts:
        return None

    by_shared_parts = defaultdict(list)
    for other in by_folder_name.get(parts[-1], ()):
        by_shared_parts[_shared_ending(parts, split(other.identity.place))].append(other)
    shared_parts = max(by_shared_parts, default=0)
    if len(by_shared_parts[shared_parts]) != 1:
        return None

    (parent,) = by_shared_parts[shared_parts]
    if parent.model.base_path == path or (step or 0) > parent.progress.step:
        return None  # it is the run itself, another with the same base, or one that never got that far
    is_relative = path.startswith(".") and shared_parts == len(parts) and bool(parent.model.base_path)
    if shared_parts >= CONVINCING_PARTS or is_relative or step in parent.weights.checkpoint_folders:
        return Parent(parent.identity, step)
    return None


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    """Count the parts with which both paths end."""
    count = 0
    for one, other in zip(reversed(first), reversed(second), strict=False):
        if one != other:
            break
        count += 1
    return count
