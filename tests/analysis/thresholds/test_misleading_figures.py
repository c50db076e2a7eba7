"""The thresholds of the rules under "Misleading figures" in docs/findings.md."""

from tests.analysis.thresholds.cases import finds, over, steps, thresholds, under
from tests.runs import EVALUATION_SECONDS, state


@thresholds(over("share", 0.3))
def test_evaluation_cost(given, inside):
    runtime = 4 * EVALUATION_SECONDS / given["share"]
    totals = {"train_runtime": runtime, "train_steps_per_second": 400 / runtime}
    assert finds("evaluation-cost", state(evals={"eval_loss": [1.0, 0.9, 0.8, 0.7]}, summary=totals)) == inside


@thresholds(over("ratio", 1.6), under("ratio", 1 / 3))
def test_loss_scale(given, inside):
    assert finds("loss-scale", state(steps((given["ratio"], 40)), evals={"eval_loss": [1] * 4})) == inside


@thresholds(over("share", 0.05))
def test_tail_not_evaluated(given, inside):
    last_step = round(4000 / (1 - given["share"]))
    content = state(every=100, evals={"eval_loss": [1.0, 0.9]}, global_step=last_step, max_steps=last_step)
    assert finds("tail-not-evaluated", content) == inside
