"""Facts -> Report."""

import math
from collections.abc import Collection

from generator.analysis.evaluations import tabulate_evaluations
from generator.analysis.facts import Facts
from generator.analysis.facts.headline import resolve
from generator.analysis.facts.schedule import describe_schedule, peak_evidence
from generator.analysis.facts.timing import evaluation_size
from generator.analysis.findings import diagnose
from generator.analysis.harm import with_advised_weights, with_lasting_harm
from generator.analysis.notices import config_remedies, limits_of_record
from generator.analysis.outline import draw_outline
from generator.analysis.verdict import write_verdict
from generator.model.identity import Identity
from generator.model.log import Log
from generator.model.panel import Layout
from generator.model.progress import Cost, Progress, Training
from generator.model.report import Origin, Report
from generator.model.results import Result, Results
from generator.model.rewards import reward_functions
from generator.model.scoring import Checkpoint, Score, Scoring, score_in_row
from generator.model.series import EMPTY, Series
from generator.model.weights import Weights


def write_report(
    facts: Facts, identity: Identity, wanted: str | None, ignored: Collection[str], configured: Collection[str]
) -> Report:
    """All that is said about one run.

    The config gives the last three: the metric `wanted` for its score, the `ignored` rules, and the names under
    `metrics`.
    """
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
        progress=_progress(facts),
        training=_training(facts),
        cost=Cost(facts.timing, run.tokens, run.flos),
        metrics={key: facts.metrics[key] for key in shown_keys},
        scoring=scoring,
        scoring_in_log=scoring_in_log,
        evaluations=tabulate_evaluations(facts),
        results=_results(facts),
        weights=Weights(run.checkpoint_folders, facts.final_step),
        diagnosis=diagnosis,
        verdict=write_verdict(facts, diagnosis),
        outline=draw_outline(facts),
        layout=Layout(),
        kept_log=_log(facts),
    )


def _origin(facts: Facts, wanted: str | None, configured: Collection[str]) -> Origin:
    return Origin(
        read_from=facts.run.read_from,
        notices=(*facts.run.notices, *config_remedies(facts, wanted)),
        limits=limits_of_record(facts),
        unplaced_keys=facts.unplaced_keys,
        configured_metrics=tuple(name for name in configured if resolve(name, facts.metrics)),
    )


def _progress(facts: Facts) -> Progress:
    run = facts.run
    epoch = None
    if facts.run.counts_epochs:
        epoch = run.epoch
    return Progress(
        status=facts.status,
        status_evidence=facts.status_evidence,
        timeline=run.timeline,
        step=run.step,
        max_steps=run.max_steps,
        epoch=epoch,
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
        peak_learning_rate=_peak_learning_rate(facts),
        peak_rate_evidence=peak_evidence(facts.learning_rate, run.max_steps or run.step),
        reward_names=tuple(sorted(reward_functions(run.history.training))),
        rewards=facts.rewards,
    )


def _last_loss(facts: Facts) -> Score | None:
    """The last training loss, where that says how good the model is."""
    if facts.divergence or facts.run.is_reinforcement:
        return None
    return _last_value(facts.loss.series)


def _last_logged_loss(facts: Facts) -> Score | None:
    """The last training loss that is a number. The zeros that a diverged run ends in stand for NaN, and are none."""
    losses = facts.run.history.training.get("loss", EMPTY).finite
    if facts.divergence and not facts.run.is_reinforcement:
        return _last_value(losses[losses.values != 0])
    return _last_value(losses)


def _mean_loss(facts: Facts) -> float | None:
    """The recorded mean loss, for a run that was too short to log anything better."""
    history = facts.run.history
    if history.training or history.totals is None:
        return None
    return history.totals.mean_loss


def _peak_learning_rate(facts: Facts) -> float | None:
    if not facts.learning_rate:
        return None
    return float(facts.learning_rate.values.max())


def _scoring(facts: Facts) -> Scoring:
    history = facts.run.history
    last = None
    eval_samples = None
    if facts.headline:
        last = _last_value(history.series(facts.headline.key))
        eval_samples = evaluation_size(history.eval_set(facts.headline.key))
    return Scoring(
        headline=facts.headline,
        on_training=facts.scored_on_training,
        score=facts.score,
        last=last,
        checkpoint=_measured_advice(facts),
        best_saved=facts.checkpoint,
        eval_samples=eval_samples,
        at_score=_metrics_at_score(facts),
    )


def _measured_advice(facts: Facts) -> Checkpoint | None:
    """Return the best weights that exist by the log, unless the verdict advises against them."""
    if facts.scoring_result or facts.checkpoint == facts.advised:
        return facts.checkpoint
    return None


def _last_value(series: Series) -> Score | None:
    """The series' last row, unless its value is NaN or infinite."""
    if not series or not math.isfinite(series.value(-1)):
        return None
    return score_in_row(series, -1)


def _metrics_at_score(facts: Facts) -> dict[str, float]:
    """Every metric as it stood when the score was taken, never each at its own best."""
    if facts.score is None:
        return {}
    if facts.scored_on_training:
        return _closing_means(facts)
    return _evaluated_at(facts, facts.score.step)


def _evaluated_at(facts: Facts, step: int) -> dict[str, float]:
    values = {}
    for key, series in facts.run.history.evaluation.items():
        value = series.at(step)
        if value is not None:
            values[key] = value
    return values


def _closing_means(facts: Facts) -> dict[str, float]:
    """The closing mean of each training series that measures the task, and of the KL term that is its price."""
    means = {}
    for key in facts.run.history.training:
        if facts.metrics[key].kind != "task" and key != "kl":
            continue
        closing = facts.closing_mean(key)
        if closing:
            means[key] = closing.value
    return means


def _scoring_on_result(facts: Facts, result: Result) -> Scoring:
    """The score, the checkpoint and the other metrics are all those of the weights that were tested."""
    step = result.weights.step
    score = Score(result.value, facts.run.step)
    at_score = {}
    if step is not None:
        score = Score(result.value, step)
        at_score = _evaluated_at(facts, step)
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
    if facts.headline is None and facts.main_result:
        main_key = facts.main_result.key
    return Results(facts.results, facts.chosen_results, main_key)


def _log(facts: Facts) -> Log:
    if facts.divergence is None:
        return Log(facts.run, facts.metrics, divergence_step=None)
    return Log(facts.run, facts.metrics, divergence_step=facts.divergence.step)
