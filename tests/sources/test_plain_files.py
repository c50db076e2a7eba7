"""Histories and files of scores that leave a metric, a split or a size to their surroundings."""

import json

import pytest

from generator.model.main_metrics import canonical_name
from generator.readers.comparisons import comparison_in
from generator.readers.comparisons.matching import name_key
from generator.readers.score_files import scores_in_file
from tests.sources.records import runs_in
from tests.sources.test_score_files import screen
from tests.sources.test_unread import write

FALLING, HELD_OUT = [0.9, 0.6, 0.4], [0.95, 0.7, 0.5]
BARE = {"train": FALLING, "val": HELD_OUT}


def evaluations_in(folder, name, content):
    write(folder, {name: json.dumps(content), "other/history.json": json.dumps({"loss": [5.0, 4.0, 3.5]})})
    return [list(run.history.evaluation) for run in runs_in(folder).values() if run.history.evaluation]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("gru_history.json", BARE, [["eval_loss"]]),
        ("loss_curve.json", BARE, [["eval_loss"]]),
        ("mae_history.json", BARE, [["eval_mae"]]),
        ("results.json", {"history": BARE}, [["eval_loss"]]),
        ("results.json", {"losses": BARE}, [["eval_loss"]]),
        ("history.json", {"gru": BARE}, [["eval_loss"]]),
        ("history.json", {"train_losses": {"gru": FALLING}, "val_losses": {"gru": HELD_OUT}}, [["eval_loss"]]),
        ("history.json", {"train_loss": {"total": FALLING}, "val_loss": {"total": HELD_OUT}}, [["eval_loss"]]),
        ("history.json", {"train": FALLING[::-1], "val": HELD_OUT[::-1]}, []),
        ("history.json", {"train": [9, 4, 2], "val": [7, 3, 1]}, []),
        ("cv_results.json", BARE, []),
    ],
)
def test_lists_take_their_metric_from_around_them(tmp_path, name, content, keys):
    assert evaluations_in(tmp_path, f"a/{name}", content) == keys


@pytest.mark.parametrize(
    ("beside", "label"),
    [
        ({"best_validation_kappa": 0.7}, "kappa"),
        ({"config": {"monitor": "val_kappa"}}, "kappa"),
        ({"best_val_kappa": 0.7, "best_val_f1": 0.6}, "F1"),
        ({"best_val_loss": 0.5}, "F1"),
    ],
)
def test_a_run_is_scored_on_the_task_metric_that_it_selected_on(cli, tmp_path, beside, label):
    curves = {"loss": FALLING, "val_loss": HELD_OUT, "val_f1": [0.4, 0.5, 0.6], "val_kappa": [0.5, 0.6, 0.7]}
    write(tmp_path, {"a/history.json": json.dumps(curves | beside)})
    assert f"{label} 0." in screen(cli, tmp_path)


@pytest.mark.parametrize(("names", "is_comparison"), [(("lstm", "gru"), True), (("lstm_2", "lstm_5"), False)])
def test_the_epoch_of_each_models_best_is_no_counter(names, is_comparison):
    content = {name: {"epoch": 2 + 3 * n, "val_loss": 0.5 + n} for n, name in enumerate(names)}
    assert bool(comparison_in(json.dumps(content).encode())) == is_comparison


def test_a_letter_that_labels_a_run_is_no_article():
    assert name_key("A_lstm") != name_key("lstm") == name_key("Train a LSTM")


def test_the_best_validation_score_counts_in_a_table():
    comparison = comparison_in(b"model,val_loss,best_val_loss\ncnn,0.5,0.25\nsvm,0.4,0.375\n")
    assert [row.scores["eval_loss"] for row in comparison.rows] == [0.25, 0.375]


def test_auc_is_averaged_over_classes_unless_it_says_otherwise():
    assert canonical_name("eval_auc") == canonical_name("eval_auc_macro") != canonical_name("eval_auc_micro")


@pytest.mark.parametrize(
    ("name", "content", "scores"),
    [
        ("eval_on_test_set.json", '{"eval_f1": 0.5}', {"test_f1": 0.5}),
        ("test_evaluation.json", '{"f1": 0.5}', {"test_f1": 0.5}),
        ("eval_and_test.json", '{"eval_f1": 0.5}', {"eval_f1": 0.5}),
        ("test_metrics.json", '{"test_f1": 0.5, "val_f1": 0.75}', {"test_f1": 0.5, "eval_f1": 0.75}),
        ("scores.csv", "split,test_f1\nvalidation,0.75\ntest,0.5\n", {"test_f1": 0.5, "eval_f1": 0.75}),
        ("scores.csv", "metric,train,val,test\nF1,0.9,0.75,0.5\n", {"test_f1": 0.5, "eval_f1": 0.75}),
    ],
)
def test_scores_take_their_split_from_their_file_or_row(tmp_path, name, content, scores):
    write(tmp_path, {name: content})
    assert scores_in_file(tmp_path / name) == scores


@pytest.mark.parametrize("size", ["n_samples", "num_examples", "n_test_samples", "test_size", "total_samples"])
def test_runs_of_final_scores_have_their_size(cli, tmp_path, size):
    write(
        tmp_path, {f"{name}/metrics.json": json.dumps({"f1": f1, size: 250}) for name, f1 in (("x", 0.5), ("y", 0.6))}
    )
    assert "on 250 examples" in screen(cli, tmp_path)


@pytest.mark.parametrize(
    ("files", "quoted"),
    [
        (
            {
                "svm_scores": {"f1": 0.81, "n_samples": 90},
                "knn_scores": {"f1": 0.61, "n_samples": 200},
                "mlp_scores": {"n_test": 200, "default": {"f1": 0.51}, "tuned": {"f1": 0.71}, "ann": {"f1": 0.2}},
            },
            "on 200 examples, mlp (tuned) 0.71, knn 0.61 and mlp (default) 0.51; on 90 examples, svm 0.81.",
        ),
        ({"svm_summary": {"best_val_acc": 0.81}, "knn_summary": {"best_val_acc": 0.61}}, "svm 0.81 and knn 0.61."),
        (
            {"svm_scores": {"val_f1": 0.51, "best_val_f1": 0.81}, "knn_scores": {"val_f1": 0.6, "best_val_f1": 0.61}},
            "svm 0.81 and knn 0.61.",
        ),
    ],
)
def test_quoted_files_give_their_variants_sizes_and_best_scores(cli, tmp_path, files, quoted):
    write(tmp_path, {f"{name}.json": json.dumps(content) for name, content in files.items()})
    write(tmp_path, {"gru_history.json": json.dumps(BARE)})
    assert quoted in screen(cli, tmp_path)
