"""Say why runs are not ranked together, and when one that is kept off a board beats its leader."""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from generator.analysis.boards import places, signs
from generator.analysis.boards.comparable import are_on_different_scales, narrowest_first
from generator.analysis.boards.labels import plain_words
from generator.analysis.boards.members import (
    BoardMembers,
    describe_objective,
    group_by,
    headline_measure,
    is_rankable,
    is_scored_on_task,
    measure_of,
    measure_on_any_split,
    objective,
    scales_of,
    score_of,
    task_metric_names,
)
from generator.analysis.boards.seeds import is_fold
from generator.config.schema import Config
from generator.model import words
from generator.model.board import Apart, Board
from generator.model.main_metrics import canonical_name
from generator.model.metrics import Metric
from generator.model.report import Report
from generator.model.results import HELD_OUT_SPLITS, UNNAMED_DATA, is_test_key, split_of
from generator.model.rewards import parse_reward_key
from generator.readers.names import name_other_models

# Why a run has no rank. Each reason reads as a sentence after "Not ranked: ", and has no closing full stop.


def reasons_for_no_rank(
    reports: Sequence[Report], boards: Sequence[BoardMembers], rows: Mapping[str, str], config: Config
) -> dict[str, str]:
    """Map the id of each run that no board ranks to the reason. `rows` is from `rows_of_trainings`."""
    ranked_ids = {report.identity.id for board in boards for report in board.ranked}
    unranked = [report for report in reports if report.identity.id not in ranked_ids]
    if not unranked:
        return {}
    scored = _NearestRuns(reports)
    reasons = {report.identity.id: _why_unranked(report, scored, boards, config) for report in unranked}
    by_row = "its own record has no score, but a model of its name is ranked, as {}"
    return reasons | {run_id: by_row.format(name) for run_id, name in rows.items()}


class _NearestRuns:
    """An index of the scored runs, which finds the one that a reader would expect a run to be ranked against."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self._by_trait: dict[Hashable, list[Report]] = defaultdict(list)
        self._by_measure = group_by(measure_on_any_split, (report for report in reports if report.scoring.score))
        for report in reports:
            if report.identity.board is None and is_rankable(report):
                for trait in self._traits(report):
                    self._by_trait[trait].append(report)

    def scored_like(self, report: Report) -> list[Report]:
        """Return the other runs with a score on this run's metric, whether or not they can have a rank."""
        return [other for other in self._by_measure[measure_on_any_split(report)] if other is not report]

    def nearest(self, report: Report) -> Report | None:
        others = (other for trait in self._traits(report) for other in self._by_trait[trait] if other is not report)
        return next(others, None)

    @staticmethod
    def _traits(report: Report) -> list[Hashable]:
        """Return what the run may share with another, the most telling first."""
        measure = headline_measure(report)
        scopes = places.scopes_of(report)
        size = report.scoring.eval_samples
        same_size = [(measure, size)] if size else []
        return [*((measure, scope) for scope in scopes), *same_size, *scopes, measure, measure_on_any_split(report)]


def _why_unranked(report: Report, scored: _NearestRuns, boards: Sequence[BoardMembers], config: Config) -> str:
    metric = report.scoring.headline
    board = next((board for board in boards if _is_assigned_to(report, board)), None)
    if report.has_diverged:
        return "it diverged"
    if report.identity.board is False:
        return "the config leaves it unranked"
    if board and board.ranked[0].scoring.result and board.metric.key not in report.metrics:
        return f"it has no {board.metric.label} result, which its board ranks on"
    if metric is not None and metric.direction is None:
        remedy = "To rank it, set a `direction` under `metrics`"
        return f"it is unknown whether {metric.label} should be high or low. {remedy}"
    if metric is None or report.scoring.score is None:
        return _why_unscored(report)
    if board:
        return f"it doesn't log {board.metric.label}, which its board ranks on"
    if report.identity.board or config.rank_by:
        return "no run on its board has a score on the board's metric"
    return _why_alone(report, metric, scored)


def _why_unscored(report: Report) -> str:
    if report.evaluations is not None:
        if report.scoring.headline is None:
            return "it logs no metric that is known to measure quality. To rank it, name one with `--rank-by`"
        return "it has no usable evaluation"
    unknown_columns = [f"“{key}”" for key in report.origin.unplaced_keys]
    if unknown_columns and UNNAMED_DATA in report.origin.notices:
        ending = f" (it ends at {report.origin.unplaced_score})" if report.origin.unplaced_score else ""
        names = words.listing(unknown_columns) + ending
        return f"its log doesn't name the data behind {names}. To rank it, `rename` an evaluation in the config"
    if len(unknown_columns) == 1:
        return f"the column {unknown_columns[0]} was not understood. If it is an evaluation, `rename` it in the config"
    if unknown_columns:
        names = words.listing(unknown_columns)
        return f"the columns {names} were not understood. If they are evaluations, `rename` them in the config"
    if keys := [key for key in report.results.values if _is_measure_of(report, key)]:
        key = min(keys, key=lambda key: key.startswith("train_"))
        if key.startswith("train_"):
            return f"it was scored only on its training data. To rank it anyway, use `--rank-by {shlex.quote(key)}`"
        return f"it was evaluated only after training. To rank it, use `--rank-by {shlex.quote(key)}`"
    if report.results.values:
        names = words.listing([f"“{key}”" for key in report.results.values])
        return f"it has only {names}, which may not measure quality. To rank it, name its score with `--rank-by`"
    if report.origin.unread_scores and report.origin.unread_scores[0].may_be_own:
        return f"a printed score could not be tied to it: {report.origin.unread_scores[0].text}"
    if report.training.last_loss:
        return "no evaluation was found in its record. To rank it on its training loss, use `--rank-by loss`"
    return "no evaluation was found in its record"


def _is_assigned_to(report: Report, board: BoardMembers) -> bool:
    if report.identity.board:
        return board.origin == "board" and board.key == report.identity.board
    return board.origin == "rank_by"


def _why_alone(report: Report, metric: Metric, scored: _NearestRuns) -> str:
    """Say how a scored run that is on no board differs from the nearest run, and how to rank the run anyway."""
    nearest = scored.nearest(report)
    if nearest is None:
        others = scored.scored_like(report)
        if not others:
            return f"no other run is scored on {metric.label}"
        fate = "diverged" if all(other.has_diverged for other in others) else "is kept apart by the config, or diverged"
        return f"every other run that is scored on {metric.label} {fate}"
    key = metric.key
    if headline_measure(nearest) != headline_measure(report) and key not in nearest.metrics:
        key = next((key for key in nearest.scoring.at_score if _is_measure_of(report, key)), key)
    return f"{_difference(report, metric, nearest)}. To rank it anyway, use `--rank-by {shlex.quote(key)}`"


def reasons_for_separate_boards(boards: Sequence[BoardMembers]) -> list[Apart | None]:
    """Say of each board why it is not part of an earlier one, if their runs share a task metric."""
    first_in_scope: dict[Hashable, BoardMembers] = {}
    reasons = []
    for board in boards:
        first = board.ranked[0]
        traits = (*places.scopes_of(first), measure_of(board.metric), measure_on_any_split(first))
        scopes = traits if board.origin == "inferred" else ()
        earlier = (_why_apart(board, first_in_scope[scope]) for scope in scopes if scope in first_in_scope)
        reasons.append(next(filter(None, earlier), None))
        for scope in scopes:
            first_in_scope.setdefault(scope, board)
    return reasons


def _why_apart(board: BoardMembers, other_board: BoardMembers) -> Apart | None:
    report = board.ranked[0]
    other = next((run for run in other_board.ranked if signs.weak_difference(report, run)), other_board.ranked[0])
    if board.eval_samples and other_board.eval_samples:
        return None  # the titles give the sizes, and what else differs
    metrics = (board.metric, other_board.metric)
    shared_names = task_metric_names(report) & task_metric_names(other)
    key = next((metric.key for metric in metrics if canonical_name(metric.key) in shared_names), None)
    fact = f"{report.identity.name} is not on the board “{other_board.title}”"
    if key is None:
        is_same_measure = board.metric.kind == "task" and measure_on_any_split(report) == measure_on_any_split(other)
        if not is_same_measure or _data_behind(report) == _data_behind(other):
            return None
        reason = signs.weak_difference(report, other) or _other_split(report, other, other.identity.name)
        return Apart(reason, f"{fact}, because {reason}.")
    remedy = f"To rank them together, use `--rank-by {shlex.quote(key)}`."
    reason = _difference(report, board.metric, other)
    return Apart(reason, f"{fact}, because {reason}. {remedy}")


def _other_split(report: Report, other: Report, name: str) -> str:
    return f"it was scored on {_data_behind(report)}, and {name} on {_data_behind(other)}"


def _data_behind(report: Report) -> str:
    key = report.scoring.headline.key if report.scoring.headline else ""
    if not split_of(key):
        return "data that its record doesn't name"
    return "test data" if is_test_key(key) else "evaluation data"


def _is_measure_of(report: Report, key: str) -> bool:
    return key in report.metrics and report.metrics[key].is_quality and report.metrics[key].direction is not None


def _difference(report: Report, metric: Metric, other: Report) -> str:
    name = other.identity.name.removeprefix(report.identity.name.rpartition("/")[0] + "/")
    if reason := why_incomparable(report, other, name):
        return reason
    if report.scoring.on_training and report.training.reward_names != other.training.reward_names:
        return f"it logs other rewards than {name}"
    if report.training.paradigm != other.training.paradigm:
        return _other_training(report, other, name)
    if is_fold(report) != is_fold(other):
        return "a cross-validation's fold is not ranked against a single run"
    by_sign = signs.weak_difference(report, other)
    if by_sign:
        return by_sign
    if report.identity.project and other.identity.project not in (None, report.identity.project):
        return f"it is in another project than {name}, so it may be scored on other data"
    if places.are_together([report, other]) and are_on_different_scales(report, other):
        return f"its {metric.label} is far from that of {name} from the start, which suggests another task"
    if signs.load_other_data([report, other]):
        return f"its code loads other data than that of {name}"
    if report.scoring.eval_samples and report.scoring.eval_samples == other.scoring.eval_samples:
        for sign in signs.RECORDED_SIGNS:
            if sign.read(report) and not sign.read(other):
                return f"its {sign.subject} ({sign.read(report)}) may not be that of {name}, which records none"
    return f"no sign was found that it has the same data as {name}"


def why_incomparable(report: Report, other: Report, name: str) -> str | None:
    """Return a clause on why two runs' scores mean different things, if they do. `name` is what it calls `other`."""
    metric, other_metric = report.scoring.headline, other.scoring.headline
    assert metric is not None, "a run with a score has a headline metric"
    assert other_metric is not None, "a run with a score has a headline metric"
    size, other_size = report.scoring.eval_samples, other.scoring.eval_samples

    if canonical_name(metric.key) != canonical_name(other_metric.key):
        if metric.label == other_metric.label and _data_behind(report) != _data_behind(other):
            return _other_split(report, other, name)
        if metric.label == other_metric.label:
            return f"it is scored on `{metric.key}`, and {name} on `{other_metric.key}`"
        return f"it is scored on {metric.label}, and {name} on {other_metric.label}"
    if metric.direction != other_metric.direction:
        return f"it and {name} disagree on whether {metric.label} should be high or low"
    if _is_total_reward(report, metric) and report.training.reward_names != other.training.reward_names:
        return f"it logs other rewards than {name}"
    if size and other_size and size != other_size:
        return f"it was evaluated on {words.count(size, 'example')}, and {name} on {other_size:,}"
    if metric.kind == "loss" and report.training.paradigm != other.training.paradigm:
        return _other_training(report, other, name)
    if objective(report) != objective(other):
        definition, other_definition = describe_objective(report), describe_objective(other)
        return f"its {metric.label} is defined by {definition}, and that of {name} by {other_definition}"
    return None


def _other_training(report: Report, other: Report, name: str) -> str:
    return f"it comes from {report.training.paradigm} training, and {name} from {other.training.paradigm}"


def _is_total_reward(report: Report, metric: Metric) -> bool:
    """Tell whether the metric is a sum of rewards. One reward function's mean doesn't depend on the others."""
    is_reward = report.training.paradigm == "reinforcement" and "reward" in metric.key
    return is_reward and parse_reward_key(metric.key.removeprefix("eval_")) is None


# A better score that is not on the board. A lead that left it out would crown a run that the owner may not.

ROUNDED_TWICE = 1e-5  # of a score, as when a table cuts 0.29905024 to 0.299050
DECIMALS_OF_A_SUMMARY = 2  # a table of results may repeat the leader's 0.9189 as 0.92


def with_better_scores_elsewhere(boards: Sequence[Board], reports: Sequence[Report]) -> list[Board]:
    """Add to each inferred board's lead the best run that beats its leader, and is kept off only by an assumption."""
    settled_ids = {report.identity.id for board in boards if board.ground != "assumed" for report in board.reports}
    scored = [report for report in reports if report.identity.board is None and is_rankable(report)]
    by_measure = group_by(measure_on_any_split, scored)
    merits = {run_id: merit for alike in by_measure.values() for run_id, merit in _merits(alike).items()}
    alive = [report for report in scored if not report.is_dead]
    alive.sort(key=lambda report: merits[report.identity.id], reverse=True)
    best_first = group_by(measure_on_any_split, alive)
    by_scope = dict(narrowest_first(alive, set())) if len(set(map(headline_measure, alive))) > 1 else {}

    parallel_ids = _parallel_board_ids(boards)

    def better_on_same_measure(board: Board) -> str:
        leader = board.best_run
        own_places = {report.identity.place for report in board.reports}
        to_beat = max(merits[report.identity.id] for report in board.reports)
        for report in best_first.get(measure_on_any_split(leader), ()):
            if not _is_visibly_above(merits[report.identity.id], to_beat):
                break
            if _differ_slightly_in_size(report, leader):
                if report.identity.place in own_places:
                    continue  # one notebook's validation and test sets are often of about one size
            elif report.identity.id in settled_ids:
                continue
            may_be_leader_rounded = merits[report.identity.id] == round(to_beat, DECIMALS_OF_A_SUMMARY)
            if not may_be_leader_rounded and _may_share_data(report, leader):
                return _better_score(report, board)
        return ""

    def amended(board: Board) -> Board:
        if board.ground == "config" or board.best_run.scoring.on_training or board.id in parallel_ids:
            return board
        sentence = _better_beside_its_score(board, by_scope) or better_on_same_measure(board)
        return replace(board, lead=f"{board.lead} {sentence}", better_elsewhere=sentence) if sentence else board

    return list(map(amended, boards))


def _parallel_board_ids(boards: Sequence[Board]) -> set[str]:
    """Return the boards that repeat an experiment on other terms: a variant, or one with another's row names."""
    rows = {board.id: frozenset(map(board.short_name, board.reports)) for board in boards}
    uses = Counter(rows.values())
    twins = {board_id for board_id, names in rows.items() if uses[names] > 1 and any(map(plain_words, names))}
    return twins | {board.id for board in boards if places.shared_variant(board.reports)}


def _better_beside_its_score(board: Board, by_scope: Mapping[places.Scope, Sequence[Report]]) -> str:
    """Return a sentence on a run nearby that is scored on another metric, and beats the leader on this board's."""
    metric, leader, to_beat = board.metric, board.best_run, board.ranked[0].score
    if metric.kind != "task" or is_fold(leader):  # one fold's score is not the one to beat
        return ""
    scopes = dict.fromkeys(scope for report in board.reports for scope in places.scopes_of(report))
    nearby = {report.identity.id: report for scope in scopes for report in by_scope.get(scope, ())}
    figures = [
        (value, report.identity.name)
        for report in nearby.values()
        if headline_measure(report) != measure_of(metric)
        and (value := _figure_on(report, metric)) is not None
        and (value > 1) == (to_beat > 1)
        and _is_visibly_above(metric.merit(value), metric.merit(to_beat))
        and not is_fold(report)
        and not _shows_other_data(report, leader)
    ]
    if not figures:
        return ""
    value, name = max(figures, key=lambda figure: metric.merit(figure[0]))
    score = words.result(value)
    return f"Off this board, {name} has a better {metric.label} ({score}), though perhaps on other data."


def _figure_on(report: Report, metric: Metric) -> float | None:
    figures = {**report.results.values, **report.scoring.at_score}
    return next((value for key, value in figures.items() if canonical_name(key) == canonical_name(metric.key)), None)


def _shows_other_data(report: Report, leader: Report) -> bool:
    """Tell whether the runs differ in their task, or by more than a few examples in a size that both record."""
    pair = (report, leader)
    sizes = [
        (signs.test_size(report), signs.test_size(leader)),
        (report.scoring.eval_samples, leader.scoring.eval_samples),
    ]
    for size, other_size in sizes:
        if size and other_size and not math.isclose(size, other_size, rel_tol=signs.SLIGHT_DIFFERENCE_IN_SIZE):
            return True
    return bool(signs.difference(report, leader, signs.task_signs(pair)))


def _is_visibly_above(merit: float, to_beat: float) -> bool:
    """Tell whether the gap shows in the digits that a table has. A smaller one may be one score, rounded twice."""
    is_one_score = math.isclose(merit, to_beat, rel_tol=ROUNDED_TWICE) or words.number(merit) == words.number(to_beat)
    return merit > to_beat and not is_one_score


def _merits(reports: Sequence[Report]) -> dict[str, float]:
    """Map each run's id to its score on these runs' scale, negated where lower is better."""
    scales = scales_of(reports)
    return {
        report.identity.id: metric.merit(score_of(report) * scales[report.identity.id])
        for report in reports
        if (metric := report.scoring.headline)
    }


def _may_share_data(report: Report, leader: Report) -> bool:
    """Tell whether nothing recorded shows that the two scores mean different things. A loss says little elsewhere."""
    pair = (report, leader)
    metrics = [run.scoring.headline for run in pair if run.scoring.headline]
    splits = {split_of(metric.key) for metric in metrics}.intersection(HELD_OUT_SPLITS)
    if len(splits) > 1 and not _may_evaluate_on_test_data(report, leader):
        return False
    if is_fold(report) or objective(report) != objective(leader):
        return False
    size_signs = () if _differ_slightly_in_size(report, leader) else (signs.SIZE, signs.TEST_SIZE)
    if signs.difference(report, leader, (*size_signs, *signs.task_signs(pair))):
        return False
    may_share_scale = report.identity.place == leader.identity.place or not are_on_different_scales(*pair)
    is_same_loss = report.training.paradigm == leader.training.paradigm and may_share_scale
    is_same_work = places.are_together(pair) and not signs.load_other_data(pair)
    return metrics[0].kind == "task" or (is_same_loss and is_same_work and not _are_of_other_models(*pair))


def _are_of_other_models(report: Report, leader: Report) -> bool:
    """Tell whether runs in two files are named for different models, whose losses may count different tokens."""
    is_elsewhere = report.identity.place != leader.identity.place
    return is_elsewhere and name_other_models(report.identity.name, leader.identity.name)


def _differ_slightly_in_size(report: Report, leader: Report) -> bool:
    """Tell whether two runs of one project were scored on a task metric over nearly the same number of examples."""
    size, leaders_size = _examples_scored(report), _examples_scored(leader)
    if size == leaders_size or not math.isclose(size, leaders_size, rel_tol=signs.SLIGHT_DIFFERENCE_IN_SIZE):
        return False
    return is_scored_on_task(report) and places.are_together([report, leader])


def _examples_scored(report: Report) -> int:
    """Return the number of examples behind the score, or 0 if it is unknown. A result may be of the test set's."""
    return report.scoring.eval_samples or (report.scoring.result and signs.test_size(report)) or 0


def _may_evaluate_on_test_data(report: Report, leader: Report) -> bool:
    """Tell whether a run in the leader's file has no test figure. The Trainer logs any split as `eval`."""
    has_test_figure = any(is_test_key(key) for key in report.metrics)
    return report.identity.place == leader.identity.place and not has_test_figure


def _better_score(report: Report, board: Board) -> str:
    scales = scales_of([report, board.best_run])
    factor = board.ranked[0].scale * scales[report.identity.id] / scales[board.best_run.identity.id]
    score = report.scoring.text_of(score_of(report) * factor)
    if (metric := report.scoring.headline) and canonical_name(metric.key) != canonical_name(board.metric.key):
        score = f"{metric.label} {score}"
    caveat = "perhaps on another task" if are_on_different_scales(report, board.best_run) else "perhaps on other data"
    if _differ_slightly_in_size(report, board.best_run):
        caveat = f"on {_examples_scored(report):,} examples, against {_examples_scored(board.best_run):,} here"
    return f"Off this board, {report.identity.name} scores better ({score}), though {caveat}."
