"""Assemble a run's report from its facts."""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from generator.analysis.curves import describe_schedule, has_only_results, peak_evidence
from generator.analysis.facts import Facts, derive_facts
from generator.analysis.headline_metric import resolve
from generator.analysis.pairing import checked_predictions
from generator.analysis.rules import diagnose
from generator.analysis.stats import robust
from generator.analysis.timing import evaluation_size
from generator.analysis.verdict import with_advised_weights, with_lasting_harm, write_verdict
from generator.config.schema import MetricConfig
from generator.model import words
from generator.model.errors import suggestion
from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import Metric, by_importance, describe
from generator.model.quoted_tables import tables_among
from generator.model.report import Cost, Layout, Log, Origin, Outline, Progress, Report, Training
from generator.model.results import Result, Results
from generator.model.rewards import reward_functions
from generator.model.run import Identity, Run
from generator.model.scoring import Checkpoint, Evaluations, Score, Scoring, Weights, score_in_row
from generator.model.series import EMPTY, Floats, Series, Steps, even_rows, union
from generator.readers import describe_records


def write_report(
    run: Run,
    identity: Identity,
    configured: Mapping[str, MetricConfig],
    ignored: Collection[str],
    *,
    ranked_on: str | None,
    wanted: str | None = None,
) -> Report:
    """Return all that is said about one run.

    The config gives the rest: its `metrics`, the `ignored` rules, the metric that the run's board is `ranked_on`, and
    the one that is `wanted` in the run's own entry.
    """
    facts = derive_facts(run, (ranked_on, wanted), configured)
    run = facts.run
    diagnosis = diagnose(facts, ignored)
    facts = with_lasting_harm(facts, diagnosis)
    diagnosis = with_advised_weights(diagnosis, facts)
    scoring_in_log = _scoring(facts)
    scoring = scoring_in_log
    if facts.scoring_result:
        scoring = _scoring_on_result(facts, facts.scoring_result)
    shown_keys = (*scoring_in_log.at_score, *scoring.at_score, *facts.chosen_results)
    return Report(
        identity=identity,
        origin=_origin(facts, wanted, configured),
        settings=run.settings,
        model=run.model,
        progress=_progress(facts),
        training=_training(facts),
        cost=Cost(facts.timing, run.tokens, run.flos),
        metrics={key: facts.metrics[key] for key in shown_keys},
        scoring=scoring,
        scoring_in_log=scoring_in_log,
        evaluations=_tabulate_evaluations(facts),
        results=_results(facts),
        weights=Weights(run.checkpoint_folders, facts.final_step),
        diagnosis=diagnosis,
        verdict=write_verdict(facts, diagnosis),
        outline=_draw_outline(facts),
        layout=Layout(),
        predictions=checked_predictions(run),
        kept_log=Log(run, facts.metrics, facts.divergence.step if facts.divergence else None),
    )


def _unplaced_score(facts: Facts) -> str:
    for metric in main_task_metrics(map(describe, facts.unplaced_keys), prefix=""):
        if last := _last_value(facts.run.history.series(metric.key)):
            return f"{metric.label} {words.number(last.value)}"
    return ""


def _origin(facts: Facts, wanted: str | None, configured: Collection[str]) -> Origin:
    return Origin(
        read_from=facts.run.read_from,
        notices=(*map(str, facts.run.notices), *_config_remedies(facts, wanted)),
        limits=_limits_of_record(facts),
        unplaced_keys=facts.unplaced_keys,
        unplaced_score=_unplaced_score(facts),
        unread_scores=facts.run.unread_scores,
        quoted_tables=tables_among(facts.run.notices),
        configured_metrics=tuple(name for name in configured if resolve(name, facts.metrics)),
    )


def _progress(facts: Facts) -> Progress:
    run = facts.run
    return Progress(
        status=facts.status,
        status_evidence=facts.status_evidence,
        timeline=run.timeline,
        step=run.step,
        max_steps=run.max_steps,
        epoch=run.epoch if run.counts_epochs else None,
        planned_epochs=run.planned_epochs,
    )


def _training(facts: Facts) -> Training:
    run = facts.run
    return Training(
        paradigm=run.paradigm,
        last_loss=_last_loss(facts),
        last_logged_loss=_last_logged_loss(facts),
        mean_loss=_mean_loss(facts),
        schedule=describe_schedule(facts.learning_rate, run.max_steps, run.timeline),
        peak_learning_rate=float(facts.learning_rate.values.max()) if facts.learning_rate else None,
        peak_rate_evidence=peak_evidence(facts.learning_rate, run.max_steps or run.step),
        reward_names=tuple(sorted(reward_functions(run.history.training))),
        rewards=facts.rewards,
    )


def _last_loss(facts: Facts) -> Score | None:
    """Return the last training loss, where that says how good the model is."""
    if facts.divergence or facts.run.is_reinforcement:
        return None
    return _last_value(facts.loss.series)


def _last_logged_loss(facts: Facts) -> Score | None:
    """Return the last finite training loss. A diverged run's closing zeros stand for NaN, so they are skipped."""
    losses = facts.run.history.training.get("loss", EMPTY).finite
    if facts.divergence and not facts.run.is_reinforcement:
        return _last_value(losses[losses.values != 0])
    return _last_value(losses)


def _mean_loss(facts: Facts) -> float | None:
    """Return the recorded mean loss, for a run that was too short to log anything better."""
    history = facts.run.history
    if history.training or history.totals is None:
        return None
    return history.totals.mean_loss


def _scoring(facts: Facts) -> Scoring:
    history = facts.run.history
    last = None
    eval_samples = None
    if facts.headline:
        last = _last_value(history.series(facts.headline.key))
        eval_samples = evaluation_size(history.eval_set(facts.headline.key))
    earlier_tie = None
    if facts.score and facts.score != facts.best_weights:
        earlier_tie = facts.score, _evaluation_metrics_at(facts, facts.score.step)
    return Scoring(
        headline=facts.headline,
        on_training=facts.scored_on_training,
        score=facts.best_weights,
        last=last,
        checkpoint=_measured_advice(facts),
        best_saved=facts.checkpoint,
        eval_samples=eval_samples,
        at_score=_metrics_at_score(facts),
        earlier_tie=earlier_tie,
        was_selected_on=bool(facts.choice and facts.headline and facts.choice.key == facts.headline.key),
    )


def _measured_advice(facts: Facts) -> Checkpoint | None:
    """Return the best weights that exist by the log, unless the verdict advises against them."""
    if facts.scoring_result or facts.checkpoint == facts.advised:
        return facts.checkpoint
    return None


def _last_value(series: Series) -> Score | None:
    """Return the series' last row, unless its value is NaN or infinite."""
    if not series or not math.isfinite(series.value(-1)):
        return None
    return score_in_row(series, -1)


def _metrics_at_score(facts: Facts) -> dict[str, float]:
    """Return every metric as it stood when the score was taken, never each at its own best."""
    if facts.best_weights is None:
        return {}
    if facts.scored_on_training:
        return _closing_means(facts)
    return _evaluation_metrics_at(facts, facts.best_weights.step)


def _evaluation_metrics_at(facts: Facts, step: int) -> dict[str, float]:
    """Return each evaluation metric that was logged at this step, to show beside the score."""
    values = {}
    for key, series in facts.run.history.evaluation.items():
        value = series.at(step)
        if value is not None:
            values[key] = value
    return values


def _closing_means(facts: Facts) -> dict[str, float]:
    """Return the closing mean of each training series that measures the task, and of the KL term that is its price."""
    means = {}
    for key in facts.run.history.training:
        if facts.metrics[key].kind != "task" and key != "kl":
            continue
        closing = facts.closing_mean(key)
        if closing:
            means[key] = closing.value
    return means


def _scoring_on_result(facts: Facts, result: Result) -> Scoring:
    """Return the scoring on a result. Its score, checkpoint and other metrics are all those of the tested weights."""
    step = result.weights.step
    score = Score(result.value, facts.run.step)
    at_score = {}
    if step is not None:
        score = Score(result.value, step)
        at_score = _evaluation_metrics_at(facts, step)
    return Scoring(
        headline=facts.metrics[result.key],
        on_training=False,
        score=score,
        last=None,
        checkpoint=facts.advised,
        best_saved=facts.advised,
        eval_samples=result.examples,
        at_score=at_score,
        result=result,
    )


def _results(facts: Facts) -> Results:
    main_key = None
    if facts.headline is None and facts.main_result and not facts.scoring_result:
        main_key = facts.main_result.key
    return Results(facts.results, facts.chosen_results, main_key)


# The table of evaluations.


MOST_COLUMNS = 8
COLUMNS_KEPT_FOR_LOSSES = 4
MOST_ROWS = 500


def _tabulate_evaluations(facts: Facts) -> Evaluations | None:
    """Return the table of the main metrics at each evaluation; None if the run has no such metric."""
    metrics = _main_metrics(facts)
    if not metrics:
        return None
    columns = [facts.run.history.evaluation[metric.key] for metric in metrics]
    best_steps = tuple(best.step if best else None for best in map(facts.best, metrics))
    all_steps = union(*(series.steps for series in columns))
    steps = _shown_steps(facts, all_steps, best_steps)

    values = np.empty((len(steps), len(metrics)))
    measured = np.empty((len(steps), len(metrics)), dtype=bool)
    for column, series in enumerate(columns):
        nearest_rows = series.steps.searchsorted(steps).clip(max=len(series) - 1)
        values[:, column] = series.values[nearest_rows]
        measured[:, column] = series.steps[nearest_rows] == steps

    return Evaluations(
        metrics=tuple(metrics),
        steps=steps,
        epochs=_epochs_at(facts, steps),
        values=values,
        measured=measured,
        best_steps=best_steps,
        saved={
            step: facts.checkpoints.evidence(step) for step in steps.tolist() if facts.checkpoints.fate(step) == "saved"
        },
        total=len(all_steps),
    )


def _main_metrics(facts: Facts) -> list[Metric]:
    """Return the table's columns: the headline metric, the losses, then the task metrics."""
    task_metrics = _task_metrics(facts)
    room_for_losses = max(COLUMNS_KEPT_FOR_LOSSES, MOST_COLUMNS - len(task_metrics))
    metrics = [*facts.evaluation_losses[:room_for_losses], *task_metrics]
    if facts.headline and not facts.scored_on_training:
        metrics.insert(0, facts.headline)
    distinct_metrics = list(dict.fromkeys(metrics))
    return distinct_metrics[:MOST_COLUMNS]


def _task_metrics(facts: Facts) -> list[Metric]:
    """Return every set's task metrics, the main one first. Per-class metrics are dropped unless all of them fit."""
    evaluated = [facts.metrics[key] for key in facts.run.history.evaluation]
    task_metrics = by_importance(metric for metric in evaluated if metric.kind == "task")
    if len(task_metrics) <= MOST_COLUMNS:
        return task_metrics
    overall_metrics = [metric for metric in task_metrics if not metric.is_detail]
    return overall_metrics or task_metrics


def _shown_steps(facts: Facts, steps: Steps, best_steps: tuple[int | None, ...]) -> Steps:
    """Return all of the steps or, of too many, an even sample with each metric's best and the checkpoint to use."""
    if len(steps) <= MOST_ROWS:
        return steps
    notable_steps = [step for step in best_steps if step is not None]
    if facts.checkpoint:
        notable_steps.append(facts.checkpoint.step)
    return union(steps[even_rows(len(steps), MOST_ROWS)], np.array(notable_steps, dtype=np.int64))


def _epochs_at(facts: Facts, steps: Steps) -> Floats | None:
    """Return the epoch at each of these steps; None if the run does not count epochs."""
    epochs = facts.run.history.epochs
    if not epochs or not facts.run.counts_epochs:
        return None
    return np.interp(steps, epochs.steps, epochs.values)


# The outline: a few dozen points that stand for the run in a small image.


MOST_POINTS = 40
LEAST_POINTS = 3  # with fewer, the image shows the training loss instead


def _draw_outline(facts: Facts) -> Outline:
    """Return the outline of the run's main curve and, if that is too short to draw, of its training loss."""
    key = _main_key(facts)
    curve = EMPTY
    label = ""
    if key:
        label = facts.metrics[key].label
        curve = _few_points(facts, key)
    if len(curve) < LEAST_POINTS and len(facts.loss.series) >= LEAST_POINTS:
        return Outline(key, label, curve, loss_curve=_few_points(facts, "loss"))
    training = facts.run.history.training.get(key or "", EMPTY)
    is_averaged = len(training.finite) > MOST_POINTS
    return Outline(key, label, curve, loss_curve=EMPTY, is_averaged=is_averaged)


def _main_key(facts: Facts) -> str | None:
    """Return the headline metric's key, or else that of the training curve; None if neither has a finite value."""
    history = facts.run.history
    if facts.headline and history.series(facts.headline.key).finite:
        return facts.headline.key
    training_key = facts.run.training_key
    if history.series(training_key).finite:
        return training_key
    return None


def _few_points(facts: Facts, key: str) -> Series:
    """Return about `MOST_POINTS` points of a series. They are copies, so that the whole log can be freed."""
    history = facts.run.history
    series = facts.trusted(key) or history.series(key).finite
    if len(series) <= MOST_POINTS:
        return Series(series.steps.copy(), series.values.copy())
    if key in history.evaluation:
        return _pick_points(series)
    return _average_points(series)


def _pick_points(series: Series) -> Series:
    """Return evenly spaced rows, with the lowest and the highest, so that the best evaluation stays in the image."""
    extreme_rows = [series.values.argmin(), series.values.argmax()]
    return series[union(even_rows(len(series), MOST_POINTS), np.array(extreme_rows))]


def _average_points(series: Series) -> Series:
    """Average equal blocks of rows to even out noise, and place each mean at its block's last step."""
    block_size = math.ceil(len(series) / MOST_POINTS)
    means = robust.blocks(series.values, block_size).mean(axis=1)
    end_of_first_block = len(series) % block_size + block_size - 1
    return Series(series.steps[end_of_first_block::block_size].copy(), means)


# Notices: what the records leave unknown, and what the config must add.


MOST_SUGGESTED = 6


def _limits_of_record(facts: Facts) -> str | None:
    """List, in one sentence, what the run's records leave unknown."""
    if facts.run.records_saves or has_only_results(facts.run):
        return None
    unknowns = list(_unknowns(facts))
    if not unknowns:
        return None
    records = describe_records(facts.run.read_from)
    return f"Not known from {records}: {words.listing(unknowns, most=len(unknowns))}."


def _unknowns(facts: Facts) -> Iterator[str]:
    run = facts.run
    if not run.timeline.has_steps:
        yield "the steps (so it goes by epoch)"
    if facts.status == "unknown":
        yield "whether training finished"
    if not facts.checkpoints.are_known:
        yield "which weights were saved"
    if not facts.learning_rate:
        yield "the learning rate's course"
    if "grad_norm" not in run.history.training:
        yield "the gradient norm"


def _config_remedies(facts: Facts, wanted: str | None) -> Iterator[str]:
    """Return a sentence for each thing that the config must say, or says in vain, for this run to be scored."""
    headline = facts.headline
    history = facts.run.history
    measures = [key for key in (*history.evaluation, *history.training) if facts.metrics[key].is_quality]

    if facts.wanted_result:
        if facts.wanted_result.direction is None:
            yield _ask_for_direction(facts.wanted_result)
        return
    if facts.scoring_result:
        measures += [key for key in facts.chosen_results if facts.metrics[key].is_quality and key not in measures]
    if wanted and (history.evaluation or facts.scoring_result) and not _is_logged(wanted, measures, facts):
        remedy = suggestion(wanted, measures, MOST_SUGGESTED)
        yield f"The config asks for `{wanted}`, which is no measure of quality in this run ({remedy})."
    if headline and headline.direction is None:
        yield _ask_for_direction(headline)
    if headline is None and history.evaluation and measures and not (wanted or facts.scoring_result):
        yield f"To score this run, give it `metric: {measures[0]}` (or another that it logs) in the config."


def _ask_for_direction(metric: Metric) -> str:
    return f"To score this run, set `metrics: {{{metric.key}: {{direction: min}}}}` (or `max`) in the config."


def _is_logged(wanted: str, measures: list[str], facts: Facts) -> bool:
    """Tell whether the wanted name means a measure of quality, or the headline metric, which need not be one."""
    if facts.headline and resolve(wanted, [facts.headline.key]):
        return True
    return resolve(wanted, measures) is not None
