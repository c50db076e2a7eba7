"""Which way a metric is better: by its name, the Trainer's choice or the config."""

import pytest

from generator.model.metrics import describe
from tests.runs import TRAINER, state


def test_an_unknown_metric_takes_the_trainers_direction(summarize):
    content = state(evals={"eval_loss": [4, 3, 2, 1], "eval_odd": [9, 7, 5, 6]}, best_metric=5)
    assert summarize(content)["score"] == {"metric": "eval_odd", "direction": "min", "value": 5, "step": 300}


def test_the_configs_direction_scores_what_the_trainer_got_wrong(build):
    runs = [TRAINER / "custom_wrong_direction"]
    assert "direction: min" in build(runs=runs).read("runs/custom_wrong_direction/index.html")
    site = build(runs=runs, metrics={"miss_pct": {"direction": "min", "label": "Missed"}})
    assert "Use checkpoint-300, if you kept it: Missed 41.40" in site.runs[0]["verdict"]


@pytest.mark.parametrize(
    ("key", "kind", "direction"),
    [
        ("eval_wer", "task", "min"),
        ("eval_rougeLsum", "task", "max"),
        ("eval_macro-avg-f1score", "task", "max"),
        ("eval_dev_cosine_ndcg@10", "task", "max"),
        ("eval_error_detection_f1", "task", "max"),
        ("eval_negative_mse", "task", "max"),
        ("rewards/length/mean", "task", "max"),
        ("eval_time_series_loss", "loss", "min"),
        ("eval_neg_wer", "task", "max"),
        ("eval_f1_error", "task", None),
        ("eval_miss_pct", "task", None),
        ("eval_accuracy_threshold", "diagnostic", None),
        ("rewards/chosen", "diagnostic", None),
        ("reward_std", "diagnostic", None),
        ("eval_PLACE.number", "count", None),
        ("train_speed(iter/s)", "timing", None),
        ("memory(GiB)", "timing", None),
    ],
)
def test_what_a_name_tells(key, kind, direction):
    assert describe(key).kind == kind
    assert describe(key).direction == direction
