"""Projects that were not written for the Trainer: their copies, stages, splits and metric names."""

import json

import pytest

import generator
from generator.site.board_charts import board_charts, description_data
from tests.readers.test_notebook_names import code
from tests.runs import scored

LOSSES = [0.9132, 0.7215, 0.6048, 0.5521]
ACCURACIES = [0.7012, 0.8134, 0.9022, 0.8871]


def table(**columns):
    rows = (",".join(map(str, [epoch, *row])) for epoch, row in enumerate(zip(*columns.values(), strict=True), 1))
    return "\n".join([",".join(["epoch", *columns]), *rows]) + "\n"


def printed(accuracies, losses=LOSSES):
    rows = enumerate(zip(losses, accuracies, strict=False), 1)
    return "".join(f"Epoch {n}/{len(accuracies)} train loss {loss} val acc {value}\n" for n, (loss, value) in rows)


def notebook(*cells):
    return json.dumps({"cells": cells})


def test_a_log_in_percent_is_the_run_whose_table_has_fractions(put, standings):
    put("history.csv", table(loss=LOSSES[:3], val_acc=ACCURACIES[:3]))
    put("train.log", printed([f"{100 * value:.2f}" for value in ACCURACIES]))
    (report,) = standings().reports
    values = report.evaluations.values[:, 0].tolist()
    assert values in (pytest.approx(ACCURACIES), pytest.approx([100 * value for value in ACCURACIES]))


def test_a_log_in_percent_that_differs_in_its_last_digit_is_another_run(put, standings):
    put("history.csv", table(loss=LOSSES, val_acc=ACCURACIES))
    put("train.log", printed([70.12, 81.34, 90.25, 88.71]))
    assert len(standings().reports) == 2


def fits(*sources):
    cells = (
        code(f"{source}.fit(x, epochs=2)", printed([0.5, 0.6 + index / 10], [1 - index / 7, 0.4 - index / 9]))
        for index, source in enumerate(sources)
    )
    return notebook(*cells)


def test_a_later_fit_is_a_stage_and_not_the_runner_up(put, board):
    put("nets.ipynb", fits("wide", "model", "model"))
    result = board()
    assert result.lead.startswith("cell 3 (stage 2) leads with accuracy 0.8000, 0.2000 above the next model (wide).")
    assert result.best_run.parent.run.name == "nets/cell 2 (stage 1)"


@pytest.mark.parametrize(
    ("last", "names"),
    [
        ("wide", ["wide (stage 2)", "deep", "wide (stage 1)"]),
        ("wide = f()\nwide", ["wide (cell 3)", "deep", "wide (cell 1)"]),
    ],
)
def test_another_model_may_train_between_two_stages(put, board, last, names):
    put("nets.ipynb", fits("wide", "deep", last))
    assert [group.name for group in board().seed_groups] == names


def test_a_board_of_one_models_stages_names_no_rival(put, board):
    put("nets.ipynb", fits("model", "model"))
    assert board().lead.startswith("These are stages of one model's training. The best is cell 2 (stage 2)")


def test_runs_that_name_their_only_held_out_data_differently_share_a_board_with_a_warning(put, board):
    put("unet.csv", table(loss=LOSSES, test_rmse=[9, 8, 7, 6]))
    put("cnn.csv", table(loss=[2, 1.5, 1.2, 1], val_rmse=[12, 11, 10, 9.5]))
    result = board()
    assert [(run.report.identity.name, run.score) for run in result.ranked] == [("unet", 6), ("cnn", 9.5)]
    assert (result.metric.label, result.ground) == ("RMSE", "assumed")
    assert [curve.name for curve in next(board_charts(result)).description.curves] == ["unet", "cnn"]
    assert result.warnings[0].startswith("For unet, the RMSE was logged as a test score")


def test_a_validation_score_is_not_ranked_with_a_test_score_if_its_run_has_both(put, standings):
    put("unet.csv", table(loss=LOSSES, test_rmse=[9, 8, 7, 6]))
    put("cnn.csv", table(loss=[2, 1.5, 1.2, 1], val_rmse=[12, 11, 10, 9.5], test_rmse=[5, 4, 3, 2]))
    assert all(len({run.scoring.headline.key for run in board.reports}) == 1 for board in standings().boards)


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (["val_age_mae", "val_smile_binary_accuracy"], "eval_smile_binary_accuracy"),
        (["val_age_mae"], "eval_age_mae"),
        (["val_rmse_unscaled"], "eval_rmse_unscaled"),
        (["val_lesion_dice_coef"], "eval_lesion_dice_coef"),
        (["val_f1_cat", "val_dog_f1"], "eval_loss"),
        (["val_mae_naive"], "eval_loss"),
        (["val_age_mae", "val_rmse"], "eval_rmse"),
        (["val_cat_f1", "val_dog_f1"], "eval_loss"),
        (["val_switch_accuracy", "val_ppl"], "eval_loss"),
        (["val_masked_accuracy"], "eval_loss"),
        (["val_top_5_accuracy"], "eval_loss"),
    ],
)
def test_an_outputs_metric_scores_a_run_that_has_no_plain_one(put, standings, names, key):
    put("net.csv", table(loss=LOSSES, val_loss=LOSSES, **dict.fromkeys(names, ACCURACIES)))
    assert standings().reports[0].scoring.headline.key == key


@pytest.mark.parametrize(("own_settings", "titles"), [(0, ["F1 by max_iter"]), (3, [])])
def test_a_setting_is_not_charted_across_algorithms(add, board, own_settings, titles):
    runs = []
    for index, name in enumerate(["svm", "logreg", "mlp"]):
        settings = {"max_iter": 100 * (index + 1), **{f"{name}_{number}": 1 for number in range(own_settings)}}
        runs.append({"path": add(name, scored(0.5 + index / 10, "eval_f1")), "hyperparameters": settings})
    assert [chart.title for chart in board_charts(board(runs=runs)) if chart.kind == "setting"] == titles


SUMMARY = notebook(code("net.evaluate(x)", "VGG16 test accuracy: 0.83\nResNet50 test accuracy: 0.62\n"))


def put_histories(put, folder, *names, metric="val_acc"):
    for index, name in enumerate(names, 1):
        put(f"{folder}/{name}_history.csv", table(**{metric: [value / index for value in ACCURACIES]}))


def test_a_table_that_sums_up_the_runs_by_name_is_quoted_and_gives_no_runs(put, standings):
    put("pets/compare.ipynb", SUMMARY)
    put_histories(put, "pets/results", "vgg16", "resnet50")
    result = standings()
    assert len(result.reports) == 2
    assert "in `compare.ipynb`, by test accuracy: VGG16 at 0.83 and ResNet50 at 0.62." in result.own_scores[0]


@pytest.mark.parametrize(
    ("folder", "second", "metric"),
    [("cars/results", "resnet50", "val_acc"), ("pets", "resnet18", "val_acc"), ("pets", "resnet50", "val_loss")],
)
def test_a_table_stays_if_it_is_of_other_runs_or_has_their_only_task_metric(put, standings, folder, second, metric):
    put("pets/compare.ipynb", SUMMARY)
    put_histories(put, folder, "vgg16", second, metric=metric)
    assert len(standings().reports) == 4


def test_a_few_rounded_figures_join_only_the_files_of_one_model(put, standings):
    put("data/squad_bert_64.csv", table(val_f1=[0.8812, 0.8931]))
    put("data/squad_bert_256.csv", table(val_f1=[0.8794, 0.8902]))
    put("bert_256.ipynb", notebook(code("", "Epoch 1/2 val f1 0.88\nEpoch 2/2 val f1 0.89\n")))
    (merged,) = [report for report in standings().reports if len(report.origin.read_from) > 1]
    assert merged.scoring.score.value == 0.8902


def test_rounded_figures_alone_join_no_files_of_different_models(put, standings):
    put("bert_64.csv", table(val_f1=[0.8812, 0.8931]))
    put("roberta_64.ipynb", notebook(code("", "Epoch 1/2 val f1 0.88\nEpoch 2/2 val f1 0.89\n")))
    assert len(standings().reports) == 2


def test_two_spellings_of_a_metric_are_compared_and_merged(put, standings):
    put("history.csv", table(val_exact_match=ACCURACIES))
    put("scores.csv", table(val_exact_match_score=ACCURACIES))
    (report,) = standings().reports
    assert len(report.evaluations.metrics) == 1


def test_a_result_is_not_headed_like_the_score(put, build):
    for name, scale in {"vgg16": 1, "resnet50": 2}.items():
        curve = [value / scale for value in ACCURACIES]
        put(f"{name}_history.csv", table(accuracy=curve, val_accuracy=curve))
        put(f"{name}_metrics.json", json.dumps({"accuracy": 0.83 / scale}))
    assert "Accuracy after training" in build().read()


def test_a_notebooks_runs_go_by_their_tests_when_one_has_no_other_score(put, standings):
    cells = []
    for index, name in enumerate(["wide", "deep", "thin"]):
        validation = printed([0.5, 0.6 + index / 10], [1 - index / 7, 0.4 - index / 9])
        cells.append(code(f"{name} = f()\n{name}.fit(x, epochs=2)", validation))
        cells.append(code(f"{name}.evaluate(X_test, y_test)", f"Test accuracy: 0.{81 - index}\n"))
    cells.append(code("plain = f()\nplain.fit(x, epochs=2)", "Epoch 1/2 train loss 0.93\nEpoch 2/2 train loss 0.57\n"))
    cells.append(code("plain.evaluate(X_test, y_test)", "Test accuracy: 0.55\n"))
    put("nets.ipynb", notebook(*cells))
    (board,) = standings().boards
    assert [run.score for run in board.ranked] == [0.81, 0.8, 0.79, 0.55]


def test_two_tables_that_differ_by_one_in_each_last_digit_are_two_runs(put, standings):
    put("a.csv", table(val_loss=[1.8, 0.8]))
    put("b.csv", table(val_loss=[1.9, 0.9]))
    assert len(standings().reports) == 2


def test_a_table_does_not_credit_a_later_score_to_weights_that_no_record_names(put, tmp_path):
    for index, name in enumerate(["wide", "deep"]):
        put(
            f"{name}/history.csv",
            table(loss=[value + index for value in LOSSES], val_acc=ACCURACIES[index:] + [0.5] * index),
        )
        put(f"{name}/test_results.json", json.dumps({"test_accuracy": 0.81 + index / 50}))
    key = generator.load(tmp_path / "runs").table("markdown")
    assert "Not every run records on which weights" in key
    assert "final weights" not in key


def test_the_terminal_says_when_a_groups_test_result_is_of_only_some_runs(put, cli):
    for seed in (1, 2, 3):
        put(f"seed{seed}/history.csv", table(loss=[value + seed / 7 for value in LOSSES], val_acc=ACCURACIES))
    for seed in (1, 2):
        put(f"seed{seed}/test_results.json", json.dumps({"test_accuracy": 0.7 + seed / 50}))
    assert "0.73 (n = 2)" in cli("check", "runs").out


def curves_chart(board):
    return next(chart for chart in board_charts(board) if chart.kind == "curves")


def test_curves_go_by_epoch_where_that_shows_more_runs(put, add, board):
    add("bert", scored(0.95, "eval_accuracy"))
    put("lstm.csv", table(loss=LOSSES, val_accuracy=ACCURACIES))
    chart = curves_chart(board(rank_by="eval_accuracy"))
    assert (chart.title, chart.remark, chart.legend) == ("Accuracy by epoch", "", ["A: bert", "B: lstm"])
    assert [line["xs"] for line in description_data(chart.description)["lines"]] == [[0.25, 0.5, 0.75, 1], [1, 2, 3, 4]]


def test_the_legend_names_only_the_curves_that_are_drawn(put, board):
    put("mlp.csv", table(loss=LOSSES, val_accuracy=[0.8, 0.85, 0.9, 0.95]).replace("epoch", "step"))
    put("cnn.csv", table(loss=[2, 1.5, 1.2, 1], val_accuracy=ACCURACIES))
    put("rnn.csv", table(loss=[3, 2.5, 2.2, 2], val_accuracy=[0.5, 0.6, 0.7, 0.75]))
    chart = curves_chart(board())
    assert chart.legend == ["B: cnn", "C: rnn"]
    assert chart.remark == "Runs that were not logged by epoch are left out."


def test_a_charts_description_counts_the_runs_that_it_shows(add, board):
    for name, rate, score in [("a", 1e-3, 0.9), ("b", 2e-3, 0.8), ("c", 3e-3, 0.7)]:
        add(name, scored(score, "eval_accuracy"), learning_rate=rate)
    add("d", scored(0.6, "eval_accuracy"))
    (chart,) = (chart for chart in board_charts(board()) if chart.kind == "setting")
    assert chart.summary.startswith("The accuracy of 3 runs against lr.")


@pytest.mark.parametrize(("losses", "is_named"), [([1.3, 1.2, 1.1, 1], True), ([33, 32, 31, 30], False)])
def test_a_lower_loss_tells_against_a_slight_lead_only_on_the_same_scale(put, board, losses, is_named):
    put("crf.csv", table(val_loss=losses, val_f1=[0.7, 0.8, 0.9, 0.9188]))
    put("plain.csv", table(val_loss=LOSSES, val_f1=[0.6, 0.7, 0.8, 0.9186]))
    put("wide.csv", table(val_loss=[loss + 0.1 for loss in losses], val_f1=[0.5, 0.7, 0.9, 0.9187]))
    assert ("By eval loss" in board().lead) == is_named


@pytest.mark.parametrize(("svm", "run_count"), [(0.7954, 3), (0.7712, 5)])
def test_a_table_that_a_longer_one_repeats_gives_no_runs(put, standings, svm, run_count):
    put("classic/results.csv", f"model,accuracy\nSVM,{svm}\nNaive Bayes,0.7878\n")
    put("final/results.csv", "model,accuracy\nBERT,0.9294\nSVM,0.7954\nNaive Bayes,0.7878\n")
    assert len(standings().reports) == run_count


def test_a_column_of_percentages_and_fractions_shows_fractions(put, tmp_path):
    put("crf.csv", table(val_f1=[0.7, 0.8, 0.9, 0.94], val_accuracy=[71, 82, 91, 95.25]))
    put("plain.csv", table(val_f1=[0.5, 0.6, 0.7, 0.78], val_accuracy=[0.6, 0.7, 0.8, 0.8296]))
    shown = generator.load(tmp_path / "runs").table(columns=["name", "eval_accuracy"])
    assert "0.9525" in shown
    assert "0.8296" in shown


@pytest.mark.parametrize(("key", "cause"), [("val_f1", "division by zero"), ("val_loss", "fp16 overflow")])
def test_the_advice_on_a_nan_evaluation_fits_its_metric(put, standings, key, cause):
    put("net.csv", table(loss=LOSSES, **{key: ["nan", 0.5, 0.5001, 0.5002]}))
    (finding,) = (
        finding for finding in standings().reports[0].diagnosis.findings if finding.rule == "broken-evaluation"
    )
    assert cause in finding.advice


def test_a_classifier_and_a_segmenter_share_no_board(put, standings):
    put("pointnet_classification.csv", table(loss=LOSSES, val_accuracy=ACCURACIES))
    put("dgcnn_classification.csv", table(loss=[2, 1.5, 1.2, 1], val_accuracy=[0.5, 0.6, 0.7, 0.8]))
    put("pointnet_segmentation.csv", table(loss=[3, 2.5, 2.2, 2], val_accuracy=[0.6, 0.7, 0.8, 0.95]))
    result = standings()
    assert [len(board.ranked) for board in result.boards] == [2]
    assert "Off this board" not in result.boards[0].lead
    assert result.unranked["pointnet_segmentation"].startswith(
        "its task differs (segmentation, against classification)"
    )


def add_tested_on(add, name, content, examples):
    results = {"test_accuracy": 0.5 + len(name) / 100, "test_samples": examples}
    (add(name, content) / "test_results.json").write_text(json.dumps(results))


def with_f1(f1, accuracy):
    return scored(f1, "eval_f1", samples=0, evals={"eval_accuracy": [accuracy - 0.1] * 3 + [accuracy]})


def test_a_smoke_test_doesnt_keep_untested_runs_off_their_siblings_metric(add, standings):
    add_tested_on(add, "cnn", scored(0.94, "eval_accuracy", samples=0), 2233)
    add_tested_on(add, "lstm", scored(0.93, "eval_accuracy", samples=0), 2233)
    add_tested_on(add, "smoke", scored(0.5, "eval_accuracy", samples=0), 4)
    add("bert", with_f1(0.97, 0.98))
    add("gemma", with_f1(0.95, 0.96))
    assert [run.score for run in standings().boards[0].ranked] == [0.98, 0.96, 0.94, 0.93]


def test_the_lead_names_a_run_that_is_scored_on_another_metric_but_better_on_this_one(add, standings):
    add_tested_on(add, "cnn", scored(0.91, "eval_accuracy", samples=0), 642)
    add_tested_on(add, "lstm", scored(0.87, "eval_accuracy", samples=0), 642)
    add_tested_on(add, "roberta", with_f1(0.86, 0.964), 639)
    (board,) = standings().boards
    assert (
        board.better_elsewhere
        == "Off this board, roberta has a better accuracy (0.9640), though perhaps on other data."
    )


def test_the_warning_on_splits_names_the_fewer_runs(put, board):
    put("unet.csv", table(loss=LOSSES, test_rmse=[9, 8, 7, 6]))
    put("vit.csv", table(loss=[3, 2.5, 2.2, 2], test_rmse=[19, 18, 17, 16]))
    put("cnn.csv", table(loss=[2, 1.5, 1.2, 1], val_rmse=[12, 11, 10, 9.5]))
    assert (
        board().warnings[0].startswith("For cnn, the RMSE was logged as a validation score, and for the rest as a test")
    )


def test_notebooks_that_repeat_a_comparison_on_other_files_make_a_board_for_each(put, standings):
    for index, (domain, version) in enumerate([("hotel", 1), ("hotel", 2), ("diner", 1), ("diner", 2)]):
        source = f"VAL_PATH = 'sets/reviews_{domain}/val.csv'\nmodel.fit(x, epochs=2)"
        output = printed([0.5, 0.6 + index / 10], [1 - index / 7, 0.4 - index / 11])
        put(f"{domain}-v{version}.ipynb", notebook(code(source, output)))
    rows = sorted([report.identity.name for report in board.reports] for board in standings().boards)
    assert rows == [["diner-v2", "diner-v1"], ["hotel-v2", "hotel-v1"]]


def test_versions_that_differ_in_many_settings_are_named_by_their_models(put, standings):
    for number, model in enumerate(["resnet18", "vgg16"], 1):
        folder = f"lightning_logs/version_{number}"
        put(f"{folder}/metrics.csv", table(train_loss=LOSSES, val_loss=[loss * number for loss in LOSSES]))
        put(f"{folder}/hparams.yaml", f"model_name: {model}\nlr: 0.{number}\nbatch_size: {number}\ndropout: 0.{number}")
    assert [group.name for group in standings().boards[0].seed_groups] == ["resnet18", "vgg16"]
