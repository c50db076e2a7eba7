"""Infer which runs are comparable: those that are scored in one way, on what seems to be the same data."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import PurePath

from generator.analysis.boards import places, signs
from generator.analysis.boards.members import (
    evaluation_curve,
    group_by,
    has_unknown_objective,
    headline_measure,
    is_rankable,
    is_scored_on_task,
    is_scored_on_test,
    measure_on_any_split,
    objective,
    task_metric_names,
)
from generator.analysis.boards.places import Scope, scopes_of
from generator.analysis.boards.seeds import is_fold, name_key
from generator.model.board import Ground
from generator.model.main_metrics import canonical_name, main_task_metrics, measure_name
from generator.model.report import Report
from generator.readers.names import models_in

FEWEST_RUNS = 2  # on an inferred board


@dataclass(eq=False)
class ComparableRuns:
    """The runs of one inferred board. `ground` tells how well it is known that they share their data."""

    ground: Ground
    scored: list[Report]
    diverged: list[Report] = field(default_factory=list)


def find_comparable(reports: Sequence[Report]) -> list[ComparableRuns]:
    """Return each set of runs that can be ranked together."""
    sizes = comparable_sizes(reports)
    given_order = {report.identity.id: index for index, report in enumerate(reports)}
    found = []
    for alike in group_by(_way_of_scoring, reports).values():
        by_size = group_by(lambda report: sizes[report.identity.id], filter(is_rankable, alike))
        without_size = by_size.pop(None, [])
        with_size = [group for of_one_size in by_size.values() for group in _groups_of_one_size(of_one_size)]
        assumed = _assumed_groups(without_size, with_size)
        groups = _with_lone_runs_among_kin(_join_linked([*with_size, *assumed]))
        boards = [group for group in groups if len(group.scored) >= FEWEST_RUNS]
        _add_diverged([report for report in alike if report.has_diverged], boards, sizes)
        found += groups
    found = [group for group in _joined_across_splits(found) if len(group.scored) >= FEWEST_RUNS]
    for group in found:
        group.scored.sort(key=lambda report: given_order[report.identity.id])
    return found


def _way_of_scoring(report: Report) -> Hashable:
    """Return a key that is equal for runs whose scores mean the same, if they are measured on the same data."""
    if report.scoring.on_training:
        return headline_measure(report), report.training.reward_names
    # A DPO loss is not a language model's. A task's score after training means the same, however the model was trained.
    is_tested_on_task = report.scoring.result and report.metrics[report.scoring.result.key].kind == "task"
    paradigm = "supervised" if is_tested_on_task else report.training.paradigm
    return headline_measure(report), paradigm, objective(report), is_fold(report)


def _add_diverged(diverged: Sequence[Report], boards: Sequence[ComparableRuns], sizes: dict[str, int | None]) -> None:
    """Put each diverged run on the board that it would have been ranked on: the nearest of its evaluation size."""
    boards_by_scope = _by_scope(boards)
    for report in diverged:
        size = sizes[report.identity.id]
        candidates = [group for scope in scopes_of(report) for group in boards_by_scope.get(scope, {})]
        if size:
            candidates += [group for group in boards if not could_match_by_chance(group.scored[0])]
        for group in candidates:
            member = group.scored[0]
            is_alike = sizes[member.identity.id] == size and _was_evaluated_like(report, member)
            if is_alike and not signs.difference(report, member, signs.RECORDED_SIGNS):
                group.diverged.append(report)
                break


def _was_evaluated_like(diverged: Report, member: Report) -> bool:
    """Return whether the diverged run, which may have no scoring step, logged one of the member's task metrics."""
    if member.scoring.on_training:
        return True
    if diverged.evaluations is None:
        return False
    names = task_metric_names(member)
    return not names or any(canonical_name(metric.key) in names for metric in diverged.evaluations.metrics)


def _by_scope(boards: Sequence[ComparableRuns]) -> dict[Scope, dict[ComparableRuns, Report]]:
    """Map each scope to the boards that have a run in it, each with the first such run."""
    by_scope: dict[Scope, dict[ComparableRuns, Report]] = defaultdict(dict)
    for group in boards:
        for report in group.scored:
            for scope in scopes_of(report):
                by_scope[scope].setdefault(group, report)
    return by_scope


# Runs whose evaluation size is unknown. Only their being together suggests the same data.


def _assumed_groups(reports: Sequence[Report], with_size: Sequence[ComparableRuns]) -> list[ComparableRuns]:
    """Return the comparable runs in each narrowest scope that holds several, and lone runs.

    Runs that are left over in a scope join the one board there that fits them, which may be one of `with_size`.
    """
    boards_by_scope = _by_scope(with_size)
    placed_ids: set[str] = set()
    # Where several data sets are named, a run that names none could be on any of them.
    names_differ = len(signs.split_by_signs(reports, [signs.NAMED_DATA])) > 1
    variants = (alike for runs in places.same_variants(reports) for alike in _split_by_any_sign(runs))
    found = [ComparableRuns("assumed", alike) for alike in variants if len(alike) >= FEWEST_RUNS]
    placed_ids.update(report.identity.id for group in found for report in group.scored)
    for scope, waiting in narrowest_first(reports, placed_ids):
        if waiting and places.are_restarts(waiting) and scope != scopes_of(waiting[0])[-1]:
            continue
        for alike in _split_by_any_sign(waiting):
            nearby = boards_by_scope.get(scope, {})
            targets = [group for group, member in nearby.items() if _could_join(alike, member, group)]
            if targets and names_differ and signs.NAMED_DATA.read(alike[0]):
                targets = [group for group in targets if signs.NAMED_DATA.read(nearby[group])]
            if len(targets) > 1:
                targets = _named_like(alike, targets)
            if len(targets) == 1:
                targets[0].scored += alike
                targets[0].ground = "assumed"
            elif len(alike) >= FEWEST_RUNS:
                found.append(ComparableRuns("assumed", alike))
                for wider_scope, boards in _by_scope(found[-1:]).items():
                    if wider_scope.depth < scope.depth:
                        boards_by_scope[wider_scope] |= boards
            else:
                continue
            placed_ids.update(report.identity.id for report in alike)
    alone = [report for report in reports if report.identity.id not in placed_ids]
    return found + [ComparableRuns("assumed", [report]) for report in alone]


def _named_like(reports: Sequence[Report], boards: Sequence[ComparableRuns]) -> list[ComparableRuns]:
    """Return the boards whose runs all have a word of these runs' names that the other boards lack, as `reddit`."""
    subjects = [signs.shared_subject(group.scored) for group in boards]
    telling = signs.shared_subject(reports) - frozenset.intersection(*subjects)
    return [group for group, subject in zip(boards, subjects, strict=True) if subject & telling and group.scored[1:]]


def _with_lone_runs_among_kin(groups: Sequence[ComparableRuns]) -> list[ComparableRuns]:
    """Give each run that is alone on its task metric to the only board of its kin, or else to other such runs."""
    alone = [group for group in groups if len(group.scored) == 1 and _may_join_kin(group.scored[0])]
    if not alone or len(groups) == 1:
        return list(groups)
    homes = {places.home_of(group.scored[0]) for group in alone}
    by_kinship: dict[Hashable, dict[ComparableRuns, None]] = defaultdict(dict)
    for group in groups:
        for report in filter(_may_join_kin, group.scored):
            home = places.home_of(report)
            for key in (*places.kinships(report), *homes.intersection((home, *home.parents))):
                by_kinship[key][group] = None
    for group in alone:
        if len(group.scored) != 1:
            continue  # an earlier run took it along, or joined it
        for key in (*places.kinships(group.scored[0]), places.home_of(group.scored[0])):
            if _join_kin(group, [other for other in by_kinship[key] if other.scored]):
                break
    return [group for group in groups if group.scored]


def _may_join_kin(report: Report) -> bool:
    """A loss says too little about the task, and a tracker's runs say themselves which project they are of."""
    return is_scored_on_task(report) and not report.identity.project


def _join_kin(lone: ComparableRuns, kin: Sequence[ComparableRuns]) -> bool:
    """Move the run to the only board among its kin. If they have none, make one of them all. Tell whether it did."""
    boards = [group for group in kin if len(group.scored) >= FEWEST_RUNS]
    target, *others = [*boards, lone] if boards else kin
    together = [report for group in (target, *others) for report in group.scored]
    if len(boards) > 1 or places.are_together(together) or not _may_be_one_board(together):
        return False  # runs that are together have been tried already, and something set them apart
    target.scored, target.ground = together, "assumed"
    for group in others:
        group.scored = []
    return True


def _joined_across_splits(groups: Sequence[ComparableRuns]) -> list[ComparableRuns]:
    """Join lone runs with the runs nearby that call their only held-out data otherwise: `test`, `eval` or nothing."""
    by_measure = defaultdict(list)
    # A run with both splits may be set against an unnamed score by its test result, but not against a validation.
    validated = {measure_on_any_split(group.scored[0]) for group in groups if not group.scored[0].scoring.result}
    for group in groups:
        is_tested = all(report.scoring.result for report in group.scored)
        may_have_both = is_tested and measure_on_any_split(group.scored[0]) not in validated
        if all(_may_cross_splits(report, may_have_both=may_have_both) for report in group.scored):
            first = group.scored[0]
            by_measure[measure_on_any_split(first), first.training.paradigm, is_fold(first)].append(group)
    joined = dict.fromkeys(groups)
    for alike in by_measure.values():
        if len({headline_measure(group.scored[0]) for group in alike}) == 1:
            continue
        alone = [group for group in alike if len(group.scored) == 1]
        if len(alone) < len(alike) and _are_sibling_files([report for group in alike for report in group.scored]):
            alone = alike
        sized_count = sum(any(report.scoring.eval_samples for report in group.scored) for group in alike)
        movable = [group for group in alone if sized_count == 1 or not group.scored[0].scoring.eval_samples]
        for group in movable:
            del joined[group]
        targets = [group for group in alike if group in joined]
        moved = _assumed_groups([report for group in movable for report in group.scored], targets)
        for group in targets:
            del joined[group]
        joined |= dict.fromkeys(_join_linked([*targets, *moved]) if movable else targets)
    return list(joined)


def _are_sibling_files(reports: Sequence[Report]) -> bool:
    """Tell whether the runs are together, each in a file of its own, with no size or sign to set them apart."""
    files = {report.identity.place for report in reports}
    are_sized = any(report.scoring.eval_samples for report in reports)
    return len(files) == len(reports) and not are_sized and places.are_together(reports) and _may_be_one_board(reports)


_FINAL_TEST = re.compile(r"(?i)(?:test|final|holdout)[-_ ]?(?:set[-_ ]?)?eval|(?:best|final).*(?<![a-z])test(?![a-z])")


def _may_cross_splits(report: Report, *, may_have_both: bool) -> bool:
    """Tell whether the run is scored on a task metric, and has that metric on either validation or test data."""
    metric = report.scoring.headline
    if metric is None or metric.kind != "task":
        return False
    if is_scored_on_test(report) and _FINAL_TEST.search(report.identity.name.rpartition("/")[2]):
        return False  # the owner tested a chosen model, on data that the others never saw
    name = measure_name(metric.key)
    if not metric.key.startswith(("eval_", "test_")):
        return bool(report.scoring.result and not report.evaluations and main_task_metrics([metric], prefix=""))
    return may_have_both or not {f"eval_{name}", f"test_{name}"} <= set(map(canonical_name, report.metrics))


def _join_linked(boards: Sequence[ComparableRuns]) -> list[ComparableRuns]:
    """Join the boards that are parts of one comparison, unless anything suggests different data."""
    if len(boards) <= 1:
        return list(boards)
    board_of = {report.identity.id: group for group in boards for report in group.scored}
    for linked in places.comparison_links([report for group in boards for report in group.scored]):
        for alike in signs.split_by_signs(linked, (signs.SIZE, *signs.RECORDED_SIGNS, signs.NAMED_DATA)):
            first, *others = dict.fromkeys(board_of[report.identity.id] for report in alike)
            together = [report for group in (first, *others) for report in group.scored]
            if others and _may_be_one_board(together):
                first.scored, first.ground = together, "assumed"
                board_of |= dict.fromkeys((report.identity.id for report in together), first)
    return list(dict.fromkeys(board_of.values()))


def _may_be_one_board(reports: Sequence[Report]) -> bool:
    sizes = set(comparable_sizes(reports).values()) - {None}
    return len(sizes) <= 1 and not signs.load_other_data(reports) and len(list(_split_by_any_sign(reports))) == 1


def narrowest_first(reports: Sequence[Report], placed_ids: set[str]) -> Iterator[tuple[Scope, list[Report]]]:
    """Yield each scope with its runs that are not yet in `placed_ids`, which the caller adds to as it goes."""
    by_scope = defaultdict(list)
    for report in reports:
        for scope in scopes_of(report):
            by_scope[scope].append(report)
    for scope in sorted(filterfalse(places.holds_relaunches, by_scope), key=lambda scope: scope.depth, reverse=True):
        yield scope, [report for report in by_scope[scope] if report.identity.id not in placed_ids]


def _split_by_any_sign(reports: Sequence[Report]) -> Iterator[list[Report]]:
    if not reports:
        return
    for alike in signs.split_by_signs(reports, (*signs.RECORDED_SIGNS, *signs.weak_signs(reports))):
        for same_data in signs.split_by_data(alike):
            for same_epochs in signs.split_by_epoch_length(same_data):
                yield from _split_by_scale(same_epochs)


def _could_join(alike: Sequence[Report], member: Report, group: ComparableRuns) -> bool:
    """Return whether nothing sets these runs apart from the group, of which `member` is the nearest run."""
    if any(signs.weak_difference(report, member) or signs.load_other_data([report, member]) for report in alike):
        return False
    own_sizes, their_sizes = (set(map(signs.test_size, runs)) - {None} for runs in (alike, group.scored))
    if own_sizes and their_sizes and own_sizes.isdisjoint(their_sizes):
        return False
    is_in_another_folder = alike[0].identity.folder != member.identity.folder
    if len(alike) >= FEWEST_RUNS and is_in_another_folder and _only_these_name_models(alike, group):
        return False  # they are a comparison of their own
    together = [*group.scored, *alike]
    return len(signs.split_by_signs(together, signs.RECORDED_SIGNS)) == 1 == len(_split_by_scale([member, *alike]))


def _only_these_name_models(reports: Sequence[Report], group: ComparableRuns) -> bool:
    are_named = all(models_in(report.identity.name) for report in reports)
    return are_named and not any(models_in(report.identity.name) for report in group.scored)


# Runs that were evaluated on one number of examples.


# An evaluation size is round if it is a power of two, or such a multiple. A shared task metric is evidence too.
ROUND_MULTIPLE = 10
ROUND_MULTIPLE_WITH_TASK_METRIC = 100


def _groups_of_one_size(reports: Sequence[Report]) -> Iterator[ComparableRuns]:
    """Yield the groups among these runs. A run that fits none is yielded alone, since others may yet join it."""
    same_tasks = list(_split_by_task_metric(reports))
    if len(same_tasks) > 1 and _differ_in_side_metrics(reports):
        yield ComparableRuns("assumed", list(reports))
        return
    for same_task in same_tasks:
        for alike in signs.split_by_signs(same_task, signs.RECORDED_SIGNS):
            if could_match_by_chance(alike[0]):
                yield from _groups_within_projects(alike)
            elif _has_round_size(alike[0]):
                for same_data in signs.split_by_signs(alike, [signs.NAMED_DATA]):
                    yield ComparableRuns("matched" if places.are_together(same_data) else "assumed", same_data)
            else:
                yield ComparableRuns("matched", alike)


def _differ_in_side_metrics(reports: Sequence[Report]) -> bool:
    """Tell whether runs of one size and one project differ only in metrics that some lack, or name otherwise."""
    projects = {places.project_of(PurePath(report.identity.place)) for report in reports}
    has_telling_size = not any(map(_has_round_size, reports))
    are_nested = all(project.is_relative_to(min(projects)) for project in projects)
    are_near = places.are_together(reports) or (has_telling_size and are_nested)
    return are_near and len(list(_split_by_any_sign(reports))) == 1


def _split_by_task_metric(reports: Sequence[Report]) -> Iterator[list[Report]]:
    """Yield the runs that share each task metric, the commonest first, and then the runs that log none.

    Two evaluation sets of equal size are different sets if one is scored by WER and the other by F1.
    """
    remaining = list(reports)
    while remaining:
        counts = Counter(name for report in remaining for name in sorted(task_metric_names(report)))
        if not counts:
            yield remaining
            return
        [(name, _)] = counts.most_common(1)
        yield [report for report in remaining if name in task_metric_names(report)]
        remaining = [report for report in remaining if name not in task_metric_names(report)]


def could_match_by_chance(report: Report) -> bool:
    """Return whether an unrelated run could easily look comparable with this one.

    Many projects hold out a round number of examples and log only a loss.
    """
    metric = report.scoring.headline
    if metric is None or metric.kind != "loss":
        return False
    return has_unknown_objective(report) or (_has_round_size(report) and not task_metric_names(report))


def _has_round_size(report: Report) -> bool:
    size = report.scoring.eval_samples or 0
    is_power_of_two = size.bit_count() == 1
    multiple = ROUND_MULTIPLE_WITH_TASK_METRIC if task_metric_names(report) else ROUND_MULTIPLE
    return size % multiple == 0 or is_power_of_two


def _groups_within_projects(reports: Sequence[Report]) -> Iterator[ComparableRuns]:
    """Yield the groups among runs that could match by chance. A round size joins only runs that are together."""
    if not _has_round_size(reports[0]):
        yield from (ComparableRuns("matched", alike) for alike in _split_by_scale(list(reports)))
        return
    placed_ids: set[str] = set()
    for scope, waiting in narrowest_first(reports, placed_ids):
        for same_data in signs.split_by_signs(waiting, [signs.NAMED_DATA]):
            for alike in _split_by_scale(same_data):
                if len(alike) < FEWEST_RUNS:
                    continue
                # `chat/final` and `parser/final` may be two settings, or two projects.
                are_siblings = all(scope in scopes_of(report)[:2] for report in alike)
                yield ComparableRuns("matched" if are_siblings else "assumed", alike)
                placed_ids.update(report.identity.id for report in alike)
    yield from (ComparableRuns("matched", [report]) for report in reports if report.identity.id not in placed_ids)


def comparable_sizes(reports: Sequence[Report]) -> dict[str, int | None]:
    """Map each run's id to its evaluation size. Folds differ a little in size, so each counts as the smallest."""
    sizes = {report.identity.id: report.scoring.eval_samples or None for report in reports}
    folds = [report for report in reports if report.scoring.eval_samples and is_fold(report)]
    for data_set in _sizes_of_data_sets(folds):
        its_folds = [report.identity.id for report in folds if report.scoring.eval_samples in data_set]
        sizes.update(dict.fromkeys(its_folds, min(data_set)))
    return sizes


def _sizes_of_data_sets(folds: Sequence[Report]) -> list[set[int]]:
    """Return the fold sizes of each data set. Cross-validations with a size in common use one data set."""
    data_sets: list[set[int]] = []
    for cross_validation in group_by(name_key, folds).values():
        sizes = {report.scoring.eval_samples or 0 for report in cross_validation}
        overlapping = [data_set for data_set in data_sets if data_set & sizes]
        data_sets = [data_set for data_set in data_sets if not data_set & sizes]
        data_sets.append(sizes.union(*overlapping))
    return data_sets


# The scale of a loss, which separates tasks where little else shows what data they used.


# Losses are on different scales if they differ by such a factor at the first evaluation, and also at their best.
FACTOR_WITHIN_A_FOLDER = 10
FACTOR_BETWEEN_FOLDERS = 4


def are_on_different_scales(first: Report, second: Report) -> bool:
    return len(_split_by_scale([first, second])) > 1


def _split_by_scale(reports: list[Report]) -> list[list[Report]]:
    """Split runs that are scored on a loss by its scale. A ratio needs every loss to be positive."""
    losses = []
    for report in reports:
        metric, score = report.scoring.headline, report.scoring.score
        if metric is None or metric.kind != "loss" or score is None or score.value <= 0:
            return [reports]
        curve = evaluation_curve(report, metric)
        losses.append((score.value, curve.value(0) if curve else score.value, report))

    share_a_folder = len({report.identity.folder for report in reports}) == 1
    factor = FACTOR_WITHIN_A_FOLDER if share_a_folder else FACTOR_BETWEEN_FOLDERS
    groups: list[list[Report]] = []
    highest_best = highest_first = 0.0
    for best, first, report in sorted(losses, key=lambda entry: entry[0]):
        if not groups or (best >= factor * highest_best and first >= factor * highest_first):
            groups.append([])
        groups[-1].append(report)
        highest_best = best
        highest_first = max(highest_first, first)
    return groups
