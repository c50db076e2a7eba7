"""The thresholds under "Which weights" in docs/findings.md, and under "Which weights to take" in docs/scoring.md."""

import math

import numpy as np

from tests.analysis.thresholds.cases import finds, judged, level_of, over, rewarded, scatter, steps, thresholds, under
from tests.runs import state


@thresholds(over("correlation", 0.85))
def test_wrong_direction_of_an_unknown_metric(given, inside):
    trend = np.array([3, 1, -1, -3]) / math.sqrt(20)
    unrelated = np.array([1, -1, -1, 1]) / 2
    values = 2 + given["correlation"] * trend + math.sqrt(1 - given["correlation"] ** 2) * unrelated
    evals = {"eval_loss": 2 + trend, "eval_wobble": values}
    content = state(evals=evals, best_metric=values[0], best_model_checkpoint="out/checkpoint-100")
    assert finds("wrong-direction", content) == inside


def saved_only_at_the_end(key, best, last):
    """The third of four evaluations is the best."""
    content = state(evals={key: [last, last, best, last]}, save_steps=400)
    return content | {"best_metric": best}


@thresholds(under("lost", 0.02))
def test_best_not_saved_is_a_note_if_little_is_lost(given, inside):
    content = saved_only_at_the_end("eval_loss", 1, 1 + given["lost"])
    assert level_of("best-not-saved", content) == ("note" if inside else "warning")


@thresholds(under("sigmas", 3, margin=0.05))
def test_an_evaluated_reward_is_allowed_its_noise(given, inside):
    evaluated = 0.5 + 0.05 * scatter(300)
    evaluated[150] = evaluated[-1] + 0.05 * given["sigmas"]
    content = rewarded(np.linspace(0.1, 0.5, 300), evals={"eval_reward": evaluated}, save_steps=3000)
    assert level_of("best-not-saved", content) == ("note" if inside else "warning")


@thresholds(over("lead", 0.01))
def test_metrics_disagree(given, inside):
    evals = {"eval_loss": [1.0, 0.9, 0.8, 0.75], "eval_f1": [0.5, 0.6, 0.7 * (1 + given["lead"]), 0.7]}
    assert finds("metrics-disagree", state(evals=evals, best_metric=0.75)) == inside


@thresholds(under("lost", 0.25))
def test_weights_with_a_higher_loss_stand_in_for_the_best(given, inside):
    verdict = judged(saved_only_at_the_end("eval_loss", 1, 1 + given["lost"]))["verdict"]
    assert ("Use checkpoint-400" in verdict) == inside


@thresholds(under("lost", 0.1))
def test_weights_with_a_lower_score_stand_in_for_the_best(given, inside):
    verdict = judged(saved_only_at_the_end("eval_f1", 0.8, 0.8 * (1 - given["lost"])))["verdict"]
    assert ("Use checkpoint-400" in verdict) == inside


def better_halfway(lead=0.1, errors=math.inf):
    """The reward is 1 up to the save at step 600, and lower by `lead` up to the save at step 1,200."""
    tenth = scatter(12)
    noise = lead / errors / math.sqrt(2 * tenth.var(ddof=1) / 12)
    return rewarded(steps((1, 60), (1 - lead, 60)) + noise * scatter(120), save_steps=600)


@thresholds(over("lead", 0.05), over("errors", 4))
def test_earlier_weights_are_taken_if_their_reward_was_clearly_better(given, inside):
    assert judged(better_halfway(**given))["checkpoint"]["step"] == (600 if inside else 1200)
