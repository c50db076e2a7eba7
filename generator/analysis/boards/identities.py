"""Settle who each run is before the boards form: one run for each trial, a name of its own, and its parent."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import PurePath

from generator.analysis.boards.hyperparameters import varied_hyperparameters
from generator.analysis.boards.labels import shared_start
from generator.analysis.boards.members import (
    BoardMembers,
    group_by,
    headline_measure,
    is_rankable,
    score_of,
    task_metric_names,
)
from generator.analysis.boards.places import project_of
from generator.model import words
from generator.model.errors import suggestion
from generator.model.main_metrics import measure_name
from generator.model.report import Parent, Report, by_name_and_id, known_settings
from generator.model.run import Stage
from generator.readers.comparisons.matching import is_same_score, name_key
from generator.readers.comparisons.scores import Comparison, Scored
from generator.readers.scrub import public_run_name
from generator.readers.sidecars import path_endings

# Ray Tune saves its own copy of a trial's checkpoints beside the Trainer's, in folders with very long names.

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
    return replace(report, identity=report.identity._replace(name=name))


# One result that a tracker recorded several times, since a script was run again unchanged.


def without_exact_repeats(reports: Sequence[Report], pinned_ids: Collection[str]) -> list[Report]:
    """Keep one of a tracker's runs that have the same name, settings and scores."""
    by_id = {report.identity.id: report for report in reports}
    tracked = (report for report in reports if report.identity.project and report.identity.board is None)
    for alike in group_by(_outcome, filter(is_rankable, tracked)).values():
        kept, *others = sorted(alike, key=lambda report: report.identity.id)
        repeats = [other for other in others if other.identity.id not in pinned_ids]
        for repeat in repeats:
            del by_id[repeat.identity.id]
        if repeats:
            notice = f"It stands for {len(repeats) + 1:,} records with the same settings and scores."
            by_id[kept.identity.id] = _with_notice(kept, notice)
    return list(by_id.values())


def _with_notice(report: Report, notice: str) -> Report:
    return replace(report, origin=report.origin._replace(notices=(*report.origin.notices, notice)))


def _outcome(report: Report) -> Hashable:
    tracked_as = (report.identity.project, report.identity.name)
    figures = (report.settings, report.results.values, report.scoring.at_score)
    curve = report.evaluations and report.evaluations.values.tobytes()
    return (
        tracked_as,
        score_of(report),
        curve,
        report.training.last_loss,
        *(frozenset(named.items()) for named in figures),
    )


# A table of final scores often sums up runs that have records of their own.

FEWEST_TELLING_FIGURES = 6  # so many different ones don't recur by chance, so the rows' names needn't match


def without_summaries(reports: Sequence[Report], pinned_ids: Collection[str]) -> list[Report]:
    """Drop a file's runs if each is only the final scores of another run. Quote any scores that would go.

    If any row has no such run, all stay, so that the file's comparison is whole.
    """
    tables = group_by(lambda report: report.identity.place, filter(_is_row_of_scores, reports))
    if not tables:
        return list(reports)
    with_records = list(filterfalse(_is_row_of_scores, reports))
    by_name = group_by(_own_name, with_records)
    by_id = {report.identity.id: report for report in reports}
    for rows in tables.values():
        if any(row.identity.id in pinned_ids or row.identity.board for row in rows):
            continue
        namesakes = [by_name.get(_own_name(row), []) for row in rows]
        figures = {value for row in rows for value in row.results.values.values()}
        originals = [with_records] * len(rows) if len(figures) >= FEWEST_TELLING_FIGURES and rows[1:] else namesakes
        repeats_runs = all(map(_repeats_any, rows, originals))
        if not repeats_runs and not any(_is_excerpt(rows, other_rows) for other_rows in tables.values()):
            if not _sum_up_by_name(rows, namesakes):
                continue
            first_id = namesakes[0][0].identity.id
            by_id[first_id] = _with_quoted(by_id[first_id], rows)
        for row in rows:
            del by_id[row.identity.id]
    return list(by_id.values())


def rows_of_trainings(reports: Sequence[Report], boards: Sequence[BoardMembers]) -> dict[str, str]:
    """Map the id of each training with no score to the name of the only ranked row of scores that is named like it."""
    unscored = [report for report in reports if not report.scoring.headline and not report.has_diverged]
    if not unscored:
        return {}
    rows = defaultdict(list)
    for board in boards:
        for row in filter(_is_row_of_scores, board.ranked):
            rows[_own_name(row)].append((board.short_name(row), project_of(PurePath(row.identity.place))))
    names = {}
    for report in unscored:
        place = PurePath(report.identity.place)
        in_project = [name for name, project in rows.get(_own_name(report), ()) if place.is_relative_to(project)]
        if len(in_project) == 1 and _own_name(report) and report.identity.board is None:
            names[report.identity.id] = in_project[0]
    return names


def _is_row_of_scores(report: Report) -> bool:
    has_only_results = report.results.values and not (report.evaluations or report.training.last_loss)
    return bool(has_only_results) and not report.identity.project and not report.progress.step


def _sum_up_by_name(rows: Sequence[Report], namesakes: Sequence[Sequence[Report]]) -> bool:
    """Tell whether each of several rows names one run of its project, which its curve can rank on a task metric."""
    runs = [found[0] for found in namesakes if len(found) == 1 and not found[0].scoring.result]
    if not len({run.identity.id for run in runs}) == len(rows) > 1 or not all(map(_own_name, rows)):
        return False
    project = project_of(PurePath(rows[0].identity.place))
    are_scored = all(is_rankable(run) and task_metric_names(run) for run in (*rows, *runs))
    are_in_project = all(PurePath(run.identity.place).is_relative_to(project) for run in runs)
    return are_scored and are_in_project and len(set(map(headline_measure, rows))) == 1


def _with_quoted(report: Report, rows: Sequence[Report]) -> Report:
    """Give the run a notice that quotes the rows' scores, unless it quotes a table of these models already."""
    names = [row.identity.name.rpartition("/")[2] for row in rows]
    metric = rows[0].scoring.headline
    assert metric is not None, "a run with a score has a headline metric"
    if any(set(names) <= {row.name for row in table.rows} for table in report.origin.quoted_tables):
        return report
    scored = [Scored(name, {metric.key: score_of(row)}, {}) for name, row in zip(names, rows, strict=True)]
    table = Comparison(scored, metric).quoted(f"`{public_run_name(PurePath(rows[0].identity.place).name)}`")
    origin = report.origin._replace(quoted_tables=(*report.origin.quoted_tables, table))
    return _with_notice(replace(report, origin=origin), table.sentences)


def _own_name(report: Report) -> str:
    return name_key(report.identity.name.rpartition("/")[2])


def _is_excerpt(rows: Sequence[Report], other_rows: Sequence[Report]) -> bool:
    """Tell whether a longer table has each of several rows, with its name and its scores."""
    if not 1 < len(rows) < len(other_rows):
        return False
    return all(_repeats_any(row, [other for other in other_rows if _own_name(other) == _own_name(row)]) for row in rows)


def _repeats_any(row: Report, runs: Sequence[Report]) -> bool:
    return any(_repeats_scores(row, run) for run in runs)


def _repeats_scores(row: Report, run: Report) -> bool:
    logged = {measure_name(key): value for key, value in run.results.values.items()}
    return all(
        measure_name(key) in logged and is_same_score(logged[measure_name(key)], value)
        for key, value in row.results.values.items()
    )


# Runs that have one name, as a tracker allows.

LONGEST_DISTINCTION = 40  # characters of a setting with its value
SHORT_ID_LENGTH = 7

_CLOSING_HASH = re.compile(rf"([0-9a-f]{{{SHORT_ID_LENGTH}}})[0-9a-f]{{9,}}$")


def with_distinct_names(reports: Sequence[Report]) -> list[Report]:
    """Add to each name that several runs have a setting in which they all differ, or else a short form of the id."""
    by_id = {report.identity.id: report for report in reports}
    for name, namesakes in group_by(lambda report: report.identity.name, reports).items():
        if len(namesakes) == 1:
            continue
        for report, detail in zip(namesakes, _telling_setting(namesakes) or _short_ids(namesakes), strict=True):
            identity = report.identity._replace(name=f"{name} ({detail})", distinction=f" ({detail})")
            by_id[identity.id] = replace(report, identity=identity)
    return list(by_id.values())


def _telling_setting(namesakes: Sequence[Report]) -> list[str]:
    """Return each run's value of the first setting that tells all apart, as in `lr 1e-4`. There may be none."""
    all_settings = [known_settings(report) for report in namesakes]
    for key in (*varied_hyperparameters(namesakes), "seed"):
        details = [words.named_settings(settings, [key]) for settings in all_settings if key in settings]
        if len(set(details)) == len(namesakes) and max(map(len, details)) <= LONGEST_DISTINCTION:
            return details
    return []


def _short_ids(namesakes: Sequence[Report]) -> list[str]:
    """Return the start of the hash that ends each id, or else the ids without the words that all begin with."""
    ids = [report.identity.id for report in namesakes]
    hashes = [match[1] for run_id in ids if (match := _CLOSING_HASH.search(run_id))]
    if len(set(hashes)) == len(ids):
        return hashes
    id_words = [run_id.split("-") for run_id in ids]
    start = len(shared_start(id_words))
    if start == min(map(len, id_words)):
        return ids  # one would be left empty
    return ["-".join(parts[start:]) for parts in id_words]


# The run whose weights a run started from.

MOST_SUGGESTED = 6
CONVINCING_PARTS = 2  # one part proves little, since runs are often named after their base model


def with_parents(reports: Sequence[Report]) -> list[Report]:
    """Give each run its parent: the config's, the run whose folder its base model's path names, or its last stage."""
    by_word = by_name_and_id(reports)
    by_ending = defaultdict(list)
    for report in reports:
        for ending in path_endings(report.identity.place):
            by_ending[ending].append(report)
    unknown = {report.identity.parent for report in reports} - by_word.keys()
    ids = [report.identity.id for report in reports]
    notices = {wanted: _unknown_parent_notice(wanted, ids) for wanted in unknown if wanted}

    by_stage = {(report.identity.place, report.identity.stage): report for report in reports if report.identity.stage}

    linked = []
    for report in reports:
        if report.identity.parent in notices:
            # This is no error, since a command may be given only some of the config's runs.
            linked.append(_with_notice(report, notices[report.identity.parent]))
        else:
            parent = _parent(report, by_word, by_ending) or _earlier_stage(report, by_stage)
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


def _earlier_stage(report: Report, by_stage: Mapping[tuple[str, Stage], Report]) -> Parent | None:
    stage = report.identity.stage
    earlier = stage and by_stage.get((report.identity.place, stage._replace(number=stage.number - 1)))
    return Parent(earlier.identity) if earlier else None


def are_stages_of_one_model(first: Report, second: Report) -> bool:
    ours, theirs = first.identity.stage, second.identity.stage
    is_one_model = ours is not None and theirs is not None and ours.first_cell == theirs.first_cell
    return is_one_model and first.identity.place == second.identity.place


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
