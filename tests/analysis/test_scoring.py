import pytest

from generator.model.metrics import describe
from tests.runs import EXAMPLES, NAN, REPORTED, TRAINER, falling, one, state, until, write


@pytest.mark.parametrize(
    ("path", "status", "score", "checkpoint"),
    [
        (EXAMPLES / "mms-1b-bemba", "stopped-early", ("eval_loss", "min", 0.288705, 3600), 3600),
        (EXAMPLES / "resnet50", "unfinished", ("eval_accuracy", "max", 0.659694, 2000), 2000),
        (EXAMPLES / "kanye-west", "finished", ("eval_loss", "min", 3.426887, 532), 532),
        (TRAINER / "early_stopped_between_saves", "stopped-early", ("eval_loss", "min", 2.751938, 80), 100),
        (TRAINER / "post_train_eval", "finished", ("eval_loss", "min", 2.751963, 80), 80),
        (TRAINER / "custom_wrong_direction", "finished", None, None),
        (REPORTED / "awkward-metric-names", "finished", ("eval_map_0.5", "max", 0.55, 150), 150),
        (REPORTED / "best-never-saved", "finished", ("eval_loss", "min", 0.72, 150), 200),
        (REPORTED / "best-path-stale", "finished", ("eval_loss", "min", 0.72, 150), 200),
        (REPORTED / "best-wrong-direction", "finished", ("eval_tides_loss", "min", 0.79, 200), 200),
        (REPORTED / "multi-eval-datasets", "finished", ("eval_sea_charts_loss", "min", 0.75, 200), 200),
        (REPORTED / "grpo-zero-loss-healthy", "finished", ("reward", "max", 0.6625, 200), 200),
        (REPORTED / "non-scalar-metrics", "finished", ("eval_loss", "min", 0.69, 200), 200),
        (REPORTED / "swift-text-fields", "finished", ("eval_loss", "min", 0.69, 200), 200),
        (REPORTED / "streaming-huge-epochs", "unfinished", ("eval_loss", "min", 0.69, 200), 200),
        (REPORTED / "tail-not-evaluated", "finished", ("eval_loss", "min", 0.7, 200), 200),
        (REPORTED / "best-null-no-eval", "finished", None, None),
        (REPORTED / "eval-loss-all-nan", "finished", None, None),
        (REPORTED / "eval-without-loss", "finished", None, None),
        (REPORTED / "summary-row-only", "finished", None, None),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_status_score_and_checkpoint(path, status, score, checkpoint):
    run = one(path)
    assert run["status"] == status
    assert (run["score"] and tuple(run["score"].values())) == (score and pytest.approx(score, abs=1e-6))
    assert (run["checkpoint"] and run["checkpoint"]["step"]) == checkpoint


def test_a_checkpoint_carries_its_own_value():
    assert one(REPORTED / "best-path-stale")["checkpoint"] == {"step": 200, "value": 0.73}


def test_the_score_is_the_earliest_best_after_step_zero_and_before_divergence(summarize):
    dead = [NAN] * 10
    content = state(
        [*falling(30), *[0] * 10],
        train={"grad_norm": [1] * 30 + dead},
        evals={"eval_loss": [3, 2, 2, NAN], "eval_f1": [0.1, 0.5, 0.5, 0.9]},
    )
    content["log_history"].insert(0, {"step": 0, "eval_f1": 0.8})
    run = summarize(content, {"metric_for_best_model": "f1"})
    assert (run["status"], run["score"]["value"], run["score"]["step"]) == ("diverged", 0.5, 200)


def test_a_checkpoint_that_the_trainer_told_to_stop_is_stopped_early(summarize):
    control = {"TrainerControl": {"args": {"should_training_stop": True}}}
    assert summarize(state(max_steps=900, stateful_callbacks=control))["status"] == "stopped-early"


@pytest.mark.parametrize(
    ("arguments", "folders", "step", "words"),
    [
        ({"save_strategy": "steps"}, [], 200, None),
        ({"save_strategy": "steps"}, [300, 400], 300, "not in this folder"),
        ({"save_strategy": "steps", "save_total_limit": 2}, [], 300, "deleted by save_total_limit"),
        ({"save_strategy": "no"}, [], 400, "was not saved"),
    ],
)
def test_weights_are_known_from_folders_or_else_the_schedule(tmp_path, arguments, folders, step, words):
    content = state(evals={"eval_loss": [1, 0.5, 0.505, 0.51]})
    for saved in folders:
        write(tmp_path / f"checkpoint-{saved}", until(content, saved))
    run = one(write(tmp_path, content, arguments))
    assert run["checkpoint"]["step"] == step
    assert words in run["verdict"] if words else run["findings"] == []


def test_the_default_cadence_is_not_trusted_when_evaluating_by_epoch(summarize):
    content = state(
        evals={"eval_loss": [1, 0.5, 0.6, 0.7]},
        eval_steps=500,
        save_steps=500,
        best_metric=0.5,
        best_model_checkpoint="x/checkpoint-200",
    )
    for row in content["log_history"]:
        row["epoch"] *= 4
    assert summarize(content)["checkpoint"] == {"step": 200, "value": 0.5}


@pytest.mark.parametrize(
    ("path", "speed"),
    [(EXAMPLES / "mms-1b-bemba", 0.7676), (TRAINER / "resumed", 62.136), (TRAINER / "resumed_v4.57", 16.078)],
)
def test_speed_counts_only_the_steps_that_the_last_launch_ran(path, speed):
    assert one(path)["steps_per_second"] == pytest.approx(speed, rel=1e-3)


def test_an_evaluation_size_is_given_only_if_one_integer_fits(summarize):
    content = state(evals={"eval_loss": [1.0]}, samples=969)
    assert summarize(content)["eval_samples"] == 969
    content["log_history"][-1] |= {"eval_runtime": 9000.0, "eval_samples_per_second": 1.5}
    assert summarize(content)["eval_samples"] is None


def test_an_unknown_metric_takes_the_trainers_direction(summarize):
    content = state(evals={"eval_loss": [4, 3, 2, 1], "eval_odd": [9, 7, 5, 6]}, best_metric=5)
    assert summarize(content)["score"] == {"metric": "eval_odd", "direction": "min", "value": 5, "step": 300}


def test_the_configs_direction_scores_what_the_trainer_got_wrong(build):
    runs = [TRAINER / "custom_wrong_direction"]
    assert "direction: min" in build(runs=runs).read("runs/custom_wrong_direction/index.html")
    site = build(runs=runs, metrics={"miss_pct": {"direction": "min", "label": "Missed"}})
    assert "Use checkpoint-300: Missed 41.40" in site.runs[0]["verdict"]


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
    assert (describe(key).kind, describe(key).direction) == (kind, direction)


def test_a_low_loss_after_the_last_row_is_no_resume(summarize):
    content = state([0.52], every=500, summary={"step": 939, "train_loss": 0.375, "train_steps_per_second": 9.39})
    assert summarize(content | {"global_step": 939, "max_steps": 939})["steps_per_second"] == 9.39


def test_speed_is_unknown_if_a_zero_loss_could_hide_a_resume(summarize):
    run = summarize(state([0] * 40, train={"reward": range(40)}, summary=True, save_steps=100))
    assert run["steps_per_second"] is None


def test_an_evaluation_on_the_training_set_neither_ends_the_run_nor_scores_it(summarize):
    content = state(max_steps=900)
    sets = {"train": 0.1, "eval_train": 0.1, "eval_validation": 0.5}
    content["log_history"] += [
        {"step": 400, f"{s}_loss": v, f"{s}_runtime": 1, f"{s}_samples_per_second": 9} for s, v in sets.items()
    ]
    run = summarize(content)
    assert (run["status"], run["score"]["metric"]) == ("unfinished", "eval_validation_loss")


def test_the_checkpoint_is_called_by_its_folders_name(tmp_path):
    write(tmp_path / "last-checkpoint", state(evals={"eval_loss": [2, 1]}))
    assert "Use last-checkpoint:" in one(tmp_path)["verdict"]


def test_a_diverged_run_that_never_evaluated_says_just_that(summarize):
    run = summarize(state([*falling(30), *[0] * 10], train={"grad_norm": [1] * 30 + [NAN] * 10}))
    assert run["status"] == "diverged"
    assert run["verdict"].endswith("It logged no evaluation during training, so it has no score.")
