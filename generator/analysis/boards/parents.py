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
    return [_with_parent(report, by_word, by_folder_name) for report in reports]


def _with_parent(report: Report, by_word: Mapping[str, Report], by_folder_name: Mapping[str, list[Report]]) -> Report:
    recorded = _recorded_parent(report, by_folder_name)
    wanted = report.identity.parent
    if not wanted:
        return replace(report, parent=recorded) if recorded else report
    if wanted not in by_word:
        return _with_unknown_parent(report, public_run_name(wanted), {other.identity.id for other in by_word.values()})
    parent = by_word[wanted]
    if parent is report:
        return report  # an entry such as `outputs/*` finds the parent too
    if recorded and recorded.run is parent.identity:
        return replace(report, parent=recorded)
    return replace(report, parent=Parent(parent.identity))


def _with_unknown_parent(report: Report, wanted: str, ids: set[str]) -> Report:
    """Add a notice. It is no error, since a command may be given only some of the config's runs."""
    other_ids = sorted(ids - {report.identity.id})
    remedy = suggestion(wanted, other_ids, MOST_SUGGESTED) if other_ids else "add that run to `runs`"
    notice = f"The config gives `parent: {wanted}`, but no run here has that id ({remedy})."
    return replace(report, origin=replace(report.origin, notices=(*report.origin.notices, notice)))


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
