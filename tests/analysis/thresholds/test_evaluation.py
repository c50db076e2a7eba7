"""The thresholds of the rules under "Evaluation" in docs/findings.md."""

import numpy as np

from tests.analysis.thresholds.cases import at_least, finds, over, pair, steps, thresholds, under
from tests.runs import state


def frozen(repeats, earlier=0):
    return state(np.linspace(2, 0.5, 120), evals={"eval_loss": [*np.linspace(3, 2, earlier), *[1.2345] * repeats]})


@thresholds(at_least("repeats", 3), at_least("repeats", 6, earlier=6))
def test_frozen_evaluation(given, inside):
    assert finds("frozen-evaluation", frozen(**given)) == inside


@thresholds(over("fall", 0.1))
def test_evaluation_is_frozen_only_if_training_loss_fell(given, inside):
    training = steps((1, 30), (1 - given["fall"], 10))
    assert finds("frozen-evaluation", state(training, evals={"eval_loss": [1.2345] * 4})) == inside


@thresholds(over("loss", 1000 * 0.001))
def test_a_frozen_loss_is_logged_finely_enough(given, inside):
    training = np.linspace(2, 0.5, 40).round(3)
    assert finds("frozen-evaluation", state(training, evals={"eval_loss": [given["loss"]] * 4})) == inside


@thresholds(at_least("metrics", 2))
def test_frozen_evaluation_with_no_loss(given, inside):
    keys = ["eval_accuracy", "eval_f1"][: given["metrics"]]
    assert finds("frozen-evaluation", state(evals={key: [0.6] * 4 for key in keys})) == inside


def stuck(worst=4, earlier=0, done=1):
    f1 = steps((0.5, earlier), (0, worst))
    return state(evals={"eval_loss": np.linspace(2, 1, len(f1)), "eval_f1": f1}, max_steps=round(400 / done))


@thresholds(at_least("worst", 3, earlier=1), at_least("worst", 6, earlier=6), over("done", 0.5))
def test_stuck_metric(given, inside):
    assert finds("stuck-metric", stuck(**given)) == inside


@thresholds(pair("wer", 1, 0.98), pair("wer", 100, 98))
def test_an_error_rate_is_stuck_at_all_wrong(given, inside):
    assert finds("stuck-metric", state(evals={"eval_wer": [given["wer"]] * 4})) == inside


@thresholds(pair("f1", 0, 0.002))
def test_a_score_is_stuck_at_zero(given, inside):
    assert finds("stuck-metric", state(evals={"eval_f1": [given["f1"]] * 4})) == inside


@thresholds(pair("best", 1, 0.999), pair("best", 100, 99.9))
def test_perfect_score(given, inside):
    assert finds("perfect-score", state(evals={"eval_f1": np.linspace(0.5, 1, 4) * given["best"]})) == inside


def overfit(rise=0.5, raised=3, first=1.5, setback=0.0, training_fall=0.5):
    """Evaluation loss falls from `first` to 1, with one `setback` on the way, and then stays higher by `rise`."""
    losses = [first, 1.2, 1.2 + setback, 1, *[1 + rise] * raised]
    return state(steps((1, 38), (1 - training_fall, 2)), evals={"eval_loss": losses})


@thresholds(
    over("rise", 0.05),
    over("rise", 0.3, raised=1),
    over("rise", 0.015 * 10, first=10),
    under("setback", 0.5 / 3.5),
    over("training_fall", 0.03),
)
def test_overfitting(given, inside):
    assert finds("overfitting", overfit(**given)) == inside
