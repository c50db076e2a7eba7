"""Which runs are repeats of one another: with another seed, or on another fold."""

from collections import Counter
from collections.abc import Hashable, Sequence

from generator.analysis.boards.names import family, fold_of, is_fold, named_seed, path_family
from generator.analysis.boards.roster import group_by
from generator.model.board import RepeatKind
from generator.model.known_settings import peak_rate_varies
from generator.model.report import Report
from generator.model.settings import STATE_BATCH_SIZE, shaping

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
