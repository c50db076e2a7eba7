"""Link each run to the run whose weights it started from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.model.errors import suggestion
from generator.model.report import Parent, Report, by_name_and_id
from generator.readers.model_config import path_endings
from generator.readers.scrub import public_run_name

MOST_SUGGESTED = 6
CONVINCING_PARTS = 2  # one part proves little, since runs are often named after their base model


def with_parents(reports: Sequence[Report]) -> list[Report]:
    """Give each run its parent: the config's, or else the run whose folder its base model's path names."""
    by_word = by_name_and_id(reports)
    by_ending = defaultdict(list)
    for report in reports:
        for ending in path_endings(report.identity.place):
            by_ending[ending].append(report)
    unknown = {report.identity.parent for report in reports} - by_word.keys()
    ids = [report.identity.id for report in reports]
    notices = {wanted: _unknown_parent_notice(wanted, ids) for wanted in unknown if wanted}

    linked = []
    for report in reports:
        if report.identity.parent in notices:
            # This is no error, since a command may be given only some of the config's runs.
            origin = report.origin._replace(notices=(*report.origin.notices, notices[report.identity.parent]))
            linked.append(replace(report, origin=origin))
        else:
            parent = _parent(report, by_word, by_ending)
            linked.append(replace(report, parent=parent) if parent else report)
    return linked


def _parent(report: Report, by_word: Mapping[str, Report], by_ending: Mapping[str, list[Report]]) -> Parent | None:
    recorded = _recorded_parent(report, by_ending)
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


def _recorded_parent(report: Report, by_ending: Mapping[str, list[Report]]) -> Parent | None:
    """Find the one run whose folder ends most like the base model's path, which may be from another machine."""
    model = report.model
    shared = [ending for ending in model.base_endings if ending in by_ending]
    if not shared or len(by_ending[shared[-1]]) > 1:
        return None

    (parent,) = by_ending[shared[-1]]
    if parent.model.base_endings == model.base_endings or (model.base_step or 0) > parent.progress.step:
        return None  # it is the run itself, another with the same base, or one that never got that far
    is_sibling = model.base_is_relative and len(shared) == len(model.base_endings) and bool(parent.model.base_endings)
    if len(shared) >= CONVINCING_PARTS or is_sibling or model.base_step in parent.weights.checkpoint_folders:
        return Parent(parent.identity, model.base_step)
    return None
