"""Choose one metric for siblings that were scored on different ones, as when only some selected a checkpoint."""

from collections import Counter
from collections.abc import Mapping, Sequence

from generator.analysis.boards import places, signs
from generator.analysis.boards.comparable import FEWEST_RUNS, ComparableRuns, find_comparable, narrowest_first
from generator.analysis.boards.members import group_by, headline_measure, is_rankable, task_metric_names
from generator.analysis.boards.seeds import is_fold
from generator.model.main_metrics import canonical_name, main_task_metrics, measure_name
from generator.model.metrics import by_importance
from generator.model.report import Report
from generator.model.results import split_of

_SIGNS_OF_OTHER_WORK = (
    signs.TEST_SIZE,
    signs.SIZE,
    signs.Sign("training", lambda report: report.training.paradigm),
    *signs.RECORDED_SIGNS,
    signs.NAMED_DATA,
)


def shared_metrics(reports: Sequence[Report]) -> dict[str, str]:
    """Map the id of each run that should be scored like its siblings to the key of the metric that they all have."""
    scored = _with_held_out_scores(reports)
    keys: dict[str, str] = {}
    placed_ids: set[str] = set()
    for _, waiting in narrowest_first(scored, placed_ids):
        if len({headline_measure(report) for report in waiting}) == 1:
            placed_ids.update(report.identity.id for report in waiting if len(waiting) >= FEWEST_RUNS)
            continue
        for same_data in signs.split_by_signs(waiting, [sign.or_usual(waiting) for sign in _SIGNS_OF_OTHER_WORK]):
            for alike in _split_unless_metrics_overlap(same_data):
                if len(alike) >= FEWEST_RUNS:
                    placed_ids.update(report.identity.id for report in alike)
                    keys |= _onto_one_metric(alike)
    keys = _without_needless_losses(scored, keys)
    keys |= _following_their_comparison(scored, keys)
    return keys | _onto_nearby_metric(scored, placed_ids, keys)


def _without_needless_losses(reports: Sequence[Report], keys: Mapping[str, str]) -> dict[str, str]:
    """Keep a run on its final task metric, in place of a loss, if a sibling that stays is scored on that metric."""
    by_measure = group_by(headline_measure, (report for report in reports if report.identity.id not in keys))
    kept = dict(keys)
    for report in reports:
        if report.scoring.result and measure_name(keys.get(report.identity.id, "")) == "loss":
            rivals = by_measure.get(headline_measure(report), ())
            if any(places.are_together([report, rival]) for rival in rivals):
                del kept[report.identity.id]
    return kept


def _following_their_comparison(reports: Sequence[Report], keys: Mapping[str, str]) -> dict[str, str]:
    """Move the runs of a comparison that would be left behind, where others with their metric have moved."""
    following = {}
    for linked in places.comparison_links(reports) if keys else ():
        for alike in group_by(headline_measure, linked).values():
            if moved := next((report for report in alike if report.identity.id in keys), None):
                key = keys[moved.identity.id]
                for report in alike:
                    is_free = report.identity.id not in keys and canonical_name(key) in task_metric_names(report)
                    if is_free and not signs.difference(report, moved, _SIGNS_OF_OTHER_WORK):
                        following[report.identity.id] = key
    return following


def _with_held_out_scores(reports: Sequence[Report]) -> list[Report]:
    return [report for report in reports if is_rankable(report) and not report.scoring.on_training]


def _onto_nearby_metric(reports: Sequence[Report], placed_ids: set[str], keys: Mapping[str, str]) -> dict[str, str]:
    """Map the id of each run that is left over to the task metric that scores most runs nearby, if the run logs it."""
    headlines = {report.identity.id: metric.key for report in reports if (metric := report.scoring.headline)} | {**keys}
    names = {run_id: canonical_name(key) for run_id, key in headlines.items()}
    if len(placed_ids) == len(reports) or len(set(names.values())) == 1:
        return {}
    moved = {}
    settled_ids = set(placed_ids)
    for nearby in (*(runs for _, runs in narrowest_first(reports, set())), *places.comparison_links(reports)):
        usual_name, count = Counter(names[report.identity.id] for report in nearby).most_common(1)[0]
        usual = next(report for report in nearby if names[report.identity.id] == usual_name)
        for report in nearby:
            is_free = report.identity.id not in settled_ids and count >= len(nearby) / 2
            fits = is_free and report is not usual and usual_name in task_metric_names(report)
            if fits and not signs.difference(report, usual, _SIGNS_OF_OTHER_WORK):
                settled_ids |= {report.identity.id, usual.identity.id}
                if names[report.identity.id] != usual_name:
                    moved[report.identity.id] = headlines[usual.identity.id]
    return moved


MOST_RUNS_MOVED_TO_TEST = 50  # a larger project is a search, whose test results must not choose its leader


def shared_test_results(reports: Sequence[Report]) -> dict[str, str]:
    """Map the id of each run to its test result, where a comparison would fall apart and its runs have that result."""
    scored = _with_held_out_scores(reports)
    if len(scored) > MOST_RUNS_MOVED_TO_TEST or sum(bool(_test_results(report)) for report in scored) < FEWEST_RUNS:
        return {}
    board_of = {report.identity.id: group for group in find_comparable(scored) for report in group.scored}
    ranked_ids = set(board_of)
    links = places.comparison_links(scored)
    keys: dict[str, str] = {}
    for nearby in (*(runs for _, runs in narrowest_first(scored, set())), *links):
        siblings = [report for report in nearby if _test_results(report) or not _has_only_a_final_loss(report)]
        alone_count = sum(report.identity.id not in ranked_ids for report in siblings)
        are_mostly_alone = alone_count >= max(FEWEST_RUNS, len(siblings) / 2)
        file_count = len({report.identity.place for report in nearby})
        is_one_comparison = file_count in (1, len(nearby)) or any(nearby is link for link in links)
        boards = {board_of.get(report.identity.id, report.identity.id) for report in siblings}
        falls_apart = is_one_comparison and len(boards) > 1 and _are_split_by_their_scores(siblings)
        if are_mostly_alone or falls_apart:
            keys |= _onto_one_test_result(siblings)
            ranked_ids |= keys.keys()
    return keys | _from_loss_to_task_metric(list(dict.fromkeys(board_of.values())))


def _from_loss_to_task_metric(boards: Sequence[ComparableRuns]) -> dict[str, str]:
    """Move each board that would go by a loss to the task metric that all its runs were tested on.

    It stays if its runs selected on the loss, or if another board, such as a table's, has that ranking already.
    """
    ranked_on = {canonical_name(metric.key) for board in boards if (metric := board.scored[0].scoring.headline)}
    keys: dict[str, str] = {}
    for board in boards:
        scorings = [report.scoring for report in board.scored]
        if all(one.headline and one.headline.kind == "loss" and not one.was_selected_on for one in scorings):
            moved = _onto_one_test_result(board.scored)
            keys |= moved if ranked_on.isdisjoint(map(canonical_name, moved.values())) else {}
    return keys


def _has_only_a_final_loss(report: Report) -> bool:
    return bool(report.scoring.result and report.metrics[report.scoring.result.key].kind == "loss")


def _are_split_by_their_scores(reports: Sequence[Report]) -> bool:
    """Tell whether the runs are scored on different metrics or splits, and some have no validation to rank them on."""
    return len(set(map(headline_measure, reports))) > 1 and any(report.scoring.result for report in reports)


def _onto_one_test_result(reports: Sequence[Report]) -> dict[str, str]:
    """Map each run's id to its key for the main result that all have, unless their tasks or test sets differ."""
    results = list(map(_test_results, reports))
    name = next((name for name in results[0] if all(name in found for found in results)), None)
    is_one_task = len(signs.split_by_signs(reports, (*signs.task_signs(reports), signs.TEST_SIZE))) == 1
    if name is None or not is_one_task or signs.load_other_data(reports) or any(map(is_fold, reports)):
        return {}
    return {report.identity.id: found[name] for report, found in zip(reports, results, strict=True)}


def _test_results(report: Report) -> dict[str, str]:
    """Map the name of each main task metric that the run was tested on to its key, the main one first.

    Results that name no split count as its test if it is scored on one, or on a loss and has no other test.
    """
    result, headline = report.scoring.result, report.scoring.headline
    own_keys = [key for key, found in report.results.chosen.items() if not found.benchmark]
    is_scored_on_one = result is not None and result.key in own_keys and not split_of(result.key)
    has_only_a_loss = headline is not None and headline.kind == "loss" and "test" not in map(split_of, own_keys)
    split = "" if is_scored_on_one or has_only_a_loss else "test"
    tested = (report.metrics[key] for key in own_keys if split_of(key) == split)
    return {measure_name(metric.key): metric.key for metric in main_task_metrics(tested, split)}


def is_meant_for(report: Report, key: str, shared_keys: Mapping[str, str]) -> bool:
    """Tell whether the run should move to this metric, by `shared_metrics`, or has no other to lose."""
    headline = report.scoring.headline
    return headline is None or canonical_name(shared_keys.get(report.identity.id, headline.key)) == canonical_name(key)


def _split_unless_metrics_overlap(reports: list[Report]) -> list[list[Report]]:
    """Split the runs by their validation metrics, unless all log a task metric that several or half are scored on."""
    changes = _onto_one_metric(reports) if reports else {}
    shared_names = set.intersection(*map(task_metric_names, reports)) if changes else set()
    is_usual = len(reports) - len(changes) >= min(FEWEST_RUNS, len(reports) / 2)
    if is_usual and any(canonical_name(key) in shared_names for key in changes.values()):
        return [reports]
    return signs.split_by_signs(reports, [signs.VALIDATION_METRICS])


def _onto_one_metric(reports: Sequence[Report]) -> dict[str, str]:
    """Choose the commonest headline metric that every run has. Of equally common ones, a task metric beats a loss."""
    headlines = {report.identity.id: metric for report in reports if (metric := report.scoring.headline)}
    counts = Counter(canonical_name(metric.key) for metric in headlines.values())
    shared_names = set.intersection(*({canonical_name(key) for key in report.metrics} for report in reports))
    for report in reports:
        # A run stays with its validation in training, unless a later test score is what most runs go by.
        later = _measured_only_afterwards(report)
        shared_names -= {name for name in later if name.startswith("eval_") or counts[name] < len(reports) / 2}
    candidates = [metric for metric in by_importance(headlines.values()) if canonical_name(metric.key) in shared_names]
    if not candidates:
        return {}
    key = max(candidates, key=lambda metric: counts[canonical_name(metric.key)]).key
    return {run_id: key for run_id, metric in headlines.items() if canonical_name(metric.key) != canonical_name(key)}


def _measured_only_afterwards(report: Report) -> set[str]:
    """Return the names of the results that a run which is scored on its log has no evaluation of."""
    if report.scoring.result:
        return set()
    return set(map(canonical_name, report.results.values)) - set(map(canonical_name, report.scoring.at_score))
