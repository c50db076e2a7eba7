"""Keep one run for each trial of a Ray Tune search, and give it a short name.

Ray saves its own copy of a trial's checkpoints beside the Trainer's, in folders with very long names.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from generator.analysis.boards.hyperparameters import varied_hyperparameters
from generator.model import words
from generator.model.report import Report

MOST_HYPERPARAMETERS_IN_A_NAME = 4

_TRIAL_ID = r"([0-9a-f]{5}_\d{5}|[0-9a-f]{8})"
_RAYS_FOLDER = re.compile(rf"[/\\]_(?:objective|inner)_{_TRIAL_ID}_\d+_")
_TRAINERS_FOLDER = re.compile(rf"[/\\]run-{_TRIAL_ID}$")


def one_run_for_each_trial(reports: Sequence[Report], pinned_ids: Collection[str]) -> list[Report]:
    """Drop all but the most complete copy of each trial, and name trials by the hyperparameters that differ.

    A copy whose id is in `pinned_ids` is kept too, since the user refers to it.
    """
    trial_ids = _trial_ids(reports)
    if not trial_ids:
        return list(reports)

    best_copy_by_trial: dict[str, Report] = {}
    copies = [report for report in reports if report.identity.id in trial_ids]
    for report in sorted(copies, key=_completeness, reverse=True):
        best_copy_by_trial.setdefault(trial_ids[report.identity.id], report)
    names = _short_names(best_copy_by_trial)

    kept = []
    for report in reports:
        trial_id = trial_ids.get(report.identity.id)
        if trial_id is None:
            kept.append(report)
        elif report is best_copy_by_trial[trial_id]:
            kept.append(_renamed(report, trial_id, names[trial_id]))
        elif report.identity.id in pinned_ids:
            kept.append(report)
    return kept


def _trial_ids(reports: Sequence[Report]) -> dict[str, str]:
    """Map the id of each run that is a copy of a trial to that trial's id."""
    in_rays_folders = {}
    in_trainers_folders = {}
    for report in reports:
        in_rays_folder = _RAYS_FOLDER.search(report.identity.place)
        in_trainers_folder = _TRAINERS_FOLDER.search(report.identity.place)
        if in_rays_folder:
            in_rays_folders[report.identity.id] = in_rays_folder[1]
        elif in_trainers_folder:
            in_trainers_folders[report.identity.id] = in_trainers_folder[1]

    # With an absolute `output_dir` the Trainer's copy is elsewhere. Its name alone proves nothing: `run-20240301`.
    known_trials = set(in_rays_folders.values())
    elsewhere = {run_id: trial for run_id, trial in in_trainers_folders.items() if trial in known_trials}
    return in_rays_folders | elsewhere


def _completeness(report: Report) -> tuple[int, bool]:
    """Return a sort key for a trial's copies: the last step and then, among equals, being the Trainer's own."""
    is_trainers_copy = _TRAINERS_FOLDER.search(report.identity.place) is not None
    return report.progress.step, is_trainers_copy


def _short_names(report_by_trial: dict[str, Report]) -> dict[str, str]:
    """Name each trial, as in `lr 3e-5, seed 1`. The trial's id is added to a name that is not unique."""
    reports = list(report_by_trial.values())
    varied = list(varied_hyperparameters(reports))
    if len({report.settings.get("seed") for report in reports}) > 1:
        varied.append("seed")

    names = {}
    for trial_id, report in report_by_trial.items():
        keys = [key for key in varied if key in report.settings]
        names[trial_id] = words.named_settings(report.settings, keys[:MOST_HYPERPARAMETERS_IN_A_NAME])

    uses = Counter(names.values())
    for trial_id, name in names.items():
        if not name:
            names[trial_id] = f"trial {trial_id}"
        elif uses[name] > 1:
            names[trial_id] = f"{name} (trial {trial_id})"
    return names


def _renamed(report: Report, trial_id: str, name: str) -> Report:
    """Return the report under this name, unless the config has named the run."""
    is_named_after_folder = trial_id in report.identity.name or "checkpoint_" in report.identity.name
    if not is_named_after_folder:
        return report
    return replace(report, identity=replace(report.identity, name=name))
