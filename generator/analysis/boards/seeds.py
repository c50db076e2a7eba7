"""Group a board's runs that repeat one another with another seed or fold."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from generator.analysis.boards.members import family, fold_of, group_by, is_fold, named_seed, path_family, stem
from generator.analysis.stats.significance import standard_deviation
from generator.model import words
from generator.model.board import RankedRun, RepeatKind, SeedGroup
from generator.model.report import Report, peak_rate_varies
from generator.model.settings import STATE_BATCH_SIZE, Value, shaping

# Which runs are repeats of one another: with another seed, or on another fold.


# What the state and `config.json` tell. It is not enough to know that two runs trained alike.
_INCIDENTAL_SETTINGS = frozenset({"architecture", "hidden_size", "num_hidden_layers", STATE_BATCH_SIZE})


def sets_of_repeats(reports: Sequence[Report]) -> list[list[Report]]:
    """The runs, split into sets that differ only by seed or fold. A run that repeats no other is a set of one."""
    sets = []
    for alike in group_by(_recipe, reports).values():
        if len(alike) == 1:
            sets.append(alike)
            continue
        # Where names differ by more than a seed or a fold, something varies that the files don't record.
        for namesakes in _families(alike):
            sets += _one_for_each_draw(namesakes)
    return sets


def repeat_kind(repeats: Sequence[Report]) -> RepeatKind:
    """What to call one of these repeats. It is a `run` if both the fold and the seed are repeated."""
    if not is_fold(repeats[0]):
        return "seed"
    folds = {fold_of(report) for report in repeats}
    if len(folds) == len(repeats):
        return "fold"
    if len(folds) == 1:
        return "seed"
    return "run"


def _families(alike: Sequence[Report]) -> list[list[Report]]:
    """Splits runs by their names. A run that the config has renamed stays with the runs whose paths are like its own.

    Names overrule paths only by forming several families of repeats, such as `bert-seed1…3` and `bart-seed4…6`.
    """
    families = group_by(family, alike)
    for siblings in group_by(path_family, _alone_in_their_places(alike)).values():
        names = list(group_by(family, siblings))
        names.sort(key=lambda name: len(families[name]), reverse=True)
        if len(names) == 1 or len(families[names[1]]) > 1:
            continue
        for name in names[1:]:
            families[names[0]] += families[name]
            families[name] = []
    return [members for members in families.values() if members]


def _alone_in_their_places(reports: Sequence[Report]) -> list[Report]:
    """Picks the runs that a path stands for. One table or notebook may hold many, and a baseline repeats no input."""
    places = group_by(lambda report: report.identity.place, reports)
    alone = [residents[0] for residents in places.values() if len(residents) == 1]
    return [report for report in alone if not report.identity.is_only_a_baseline]


def _recipe(report: Report) -> Hashable:
    """A key that is equal for runs that are known to have trained alike, seeds and folds aside."""
    settings = frozenset(shaping(report.settings).items())
    if is_fold(report):
        return settings, "folds"  # their numbers of steps may differ a little

    records_recipe = "seed" in report.settings and any(key not in _INCIDENTAL_SETTINGS for key, _ in settings)
    if records_recipe or named_seed(report) is not None:
        return settings, report.progress.max_steps
    return report.identity.id


def _one_for_each_draw(alike: Sequence[Report]) -> list[list[Report]]:
    """One set with a run for each seed and fold. A second run with the same ones is no repeat, and stands alone."""
    soundest_first = sorted(alike, key=_soundness)
    if _something_unrecorded_varies(alike):
        return [[report] for report in soundest_first]

    sets = []
    run_by_draw: dict[Hashable, Report] = {}
    for report in soundest_first:
        draw = _draw(report)
        if draw in run_by_draw:
            sets.append([report])
        else:
            run_by_draw[draw] = report
    sets.append(list(run_by_draw.values()))
    return sets


def _something_unrecorded_varies(alike: Sequence[Report]) -> bool:
    """Whether several draws were each run more than once, or the logs show different learning rates."""
    runs_per_draw = Counter(_draw(report) for report in alike)
    reused_draws = [draw for draw, runs in runs_per_draw.items() if runs > 1]
    if len(reused_draws) > 1:
        return True
    # Any other run may have ended before its rate peaked.
    finished = [report for report in alike if report.progress.status == "finished"]
    return peak_rate_varies(finished)


def _draw(report: Report) -> Hashable:
    """What sets the run apart from its repeats: its seeds and its fold."""
    seed = report.settings.get("seed")
    if seed is None:
        seed = named_seed(report)
    return seed, report.settings.get("data_seed"), fold_of(report)


def _soundness(report: Report) -> tuple[bool, bool, str]:
    """A sort key that puts finished runs first and, of those, the ones that ran in one go."""
    is_incomplete = report.progress.status != "finished"
    return is_incomplete, report.cost.timing.resumed, report.identity.id


# A board's rows: each set of repeats with its mean, its spread and a name.


MOST_SETTINGS_IN_A_NAME = 3


def varied_settings(reports: Sequence[Report]) -> tuple[str, ...]:
    """The settings in which these runs differ. One that a run doesn't record is unknown for it, not different."""
    values_by_key: dict[str, set[Value]] = defaultdict(set)
    for report in reports:
        for key, value in shaping(report.settings).items():
            values_by_key[key].add(value)
    return tuple(key for key, values in values_by_key.items() if len(values) > 1)


def form_seed_groups(
    repeat_sets: Sequence[Sequence[Report]], places: Sequence[RankedRun], varied: Sequence[str], prefix: str
) -> list[SeedGroup]:
    """A seed group for each set of repeats, not yet ranked. Repeats that all diverged make no group."""
    place_by_id = {place.report.identity.id: place for place in places}
    names = _distinct_names(repeat_sets, varied, prefix)

    seed_groups = []
    for name, repeats in zip(names, repeat_sets, strict=True):
        placed = []
        diverged = []
        for report in repeats:
            if report.identity.id in place_by_id:
                placed.append(place_by_id[report.identity.id])
            else:
                diverged.append(report)
        if not placed:
            continue
        placed.sort(key=lambda place: place.rank)
        mean = statistics.fmean(place.score for place in placed)
        seed_groups.append(SeedGroup(name, repeat_kind(repeats), tuple(placed), tuple(diverged), mean, _spread(placed)))
    return seed_groups


def _spread(places: Sequence[RankedRun]) -> float | None:
    if len(places) == 1:
        return None
    return standard_deviation([place.score for place in places])


def _distinct_names(repeat_sets: Sequence[Sequence[Report]], varied: Sequence[str], prefix: str) -> list[str]:
    """For each set, the best of its possible names that no other set could have."""
    choices_of_sets = [_possible_names(repeats, varied, prefix) for repeats in repeat_sets]
    claims: Counter[str] = Counter()
    for choices in choices_of_sets:
        claims.update(set(choices))

    names = []
    for choices in choices_of_sets:
        unique_choices = [name for name in choices if claims[name] == 1]
        if unique_choices:
            names.append(unique_choices[0])
        else:
            names.append(choices[-1])
    return names


def _possible_names(repeats: Sequence[Report], varied: Sequence[str], prefix: str) -> list[str]:
    """Names for a set of repeats, the best first: its settings, what its runs' names share, or one of those names."""
    first_name = min(report.identity.name for report in repeats).removeprefix(prefix)
    if len(repeats) == 1:
        return [first_name]

    names = []
    settings = repeats[0].settings
    are_few = 0 < len(varied) <= MOST_SETTINGS_IN_A_NAME
    if are_few and all(key in settings for key in varied):
        names.append(words.named_settings(settings, varied))

    shared_name, sharers = Counter(stem(report).removeprefix(prefix) for report in repeats).most_common(1)[0]
    if sharers > 1 and len(shared_name) > 1:  # a lone letter is what remains of a seed's mark, as in `s42`
        names.append(shared_name)

    others = words.count(len(repeats) - 1, f"other {repeat_kind(repeats)}")
    names.append(f"{first_name} and {others}")
    return names


# The trials of a search with Ray Tune: one run for each, under a short name.
#
# Ray keeps its own copy of a trial's checkpoints beside the Trainer's, in folders with very long names.


MOST_SETTINGS_IN_A_TRIAL_NAME = 4

_TRIAL_ID = r"([0-9a-f]{5}_\d{5}|[0-9a-f]{8})"
_RAYS_FOLDER = re.compile(rf"[/\\]_(?:objective|inner)_{_TRIAL_ID}_\d+_")
_TRAINERS_FOLDER = re.compile(rf"[/\\]run-{_TRIAL_ID}$")


def one_run_for_each_trial(reports: Sequence[Report], pinned_ids: Collection[str]) -> list[Report]:
    """The reports without further copies of a trial, and with trials named by what differs between them.

    A copy whose id is pinned stays, since the user asked for it.
    """
    trial_ids = _trial_ids(reports)
    if not trial_ids:
        return list(reports)

    fullest_by_trial: dict[str, Report] = {}
    copies = [report for report in reports if report.identity.id in trial_ids]
    for report in sorted(copies, key=_fullness, reverse=True):
        fullest_by_trial.setdefault(trial_ids[report.identity.id], report)
    names = _short_names(fullest_by_trial)

    kept = []
    for report in reports:
        trial_id = trial_ids.get(report.identity.id)
        if trial_id is None:
            kept.append(report)
        elif report is fullest_by_trial[trial_id]:
            kept.append(_renamed(report, trial_id, names[trial_id]))
        elif report.identity.id in pinned_ids:
            kept.append(report)
    return kept


def _trial_ids(reports: Sequence[Report]) -> dict[str, str]:
    """The trial's id for each run that is a copy of one, by the run's id."""
    in_rays_folders = {}
    in_trainers_folders = {}
    for report in reports:
        in_rays_folder = _RAYS_FOLDER.search(report.identity.place)
        in_trainers_folder = _TRAINERS_FOLDER.search(report.identity.place)
        if in_rays_folder:
            in_rays_folders[report.identity.id] = in_rays_folder[1]
        elif in_trainers_folder:
            in_trainers_folders[report.identity.id] = in_trainers_folder[1]

    # With an absolute `output_dir` the Trainer's copy lies elsewhere. Its name alone proves nothing: `run-20240301`.
    known_trials = set(in_rays_folders.values())
    elsewhere = {run_id: trial for run_id, trial in in_trainers_folders.items() if trial in known_trials}
    return in_rays_folders | elsewhere


def _fullness(report: Report) -> tuple[int, bool]:
    """A sort key for a trial's copies: the furthest is the fullest and, of equals, the Trainer's own."""
    is_trainers_copy = _TRAINERS_FOLDER.search(report.identity.place) is not None
    return report.progress.step, is_trainers_copy


def _short_names(report_by_trial: dict[str, Report]) -> dict[str, str]:
    """A name for each trial: `lr 3e-5, seed 1`. Its id is added where that would not tell it from another."""
    reports = list(report_by_trial.values())
    varied = list(varied_settings(reports))
    if len({report.settings.get("seed") for report in reports}) > 1:
        varied.append("seed")

    names = {}
    for trial_id, report in report_by_trial.items():
        keys = [key for key in varied if key in report.settings]
        names[trial_id] = words.named_settings(report.settings, keys[:MOST_SETTINGS_IN_A_TRIAL_NAME])

    uses = Counter(names.values())
    for trial_id, name in names.items():
        if not name:
            names[trial_id] = f"trial {trial_id}"
        elif uses[name] > 1:
            names[trial_id] = f"{name} (trial {trial_id})"
    return names


def _renamed(report: Report, trial_id: str, name: str) -> Report:
    """The report under this name, unless the config gave it one."""
    is_named_after_folder = trial_id in report.identity.name or "checkpoint_" in report.identity.name
    if not is_named_after_folder:
        return report
    return replace(report, identity=replace(report.identity, name=name))
