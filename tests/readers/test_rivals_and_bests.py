"""What counts as a rival model in a notebook, and which figures are only a training's own."""

import pytest

from generator.readers.comparisons.scores import Scored, compared
from generator.readers.notebook_scores import comparison_in_grid, printed_scores, tables_in_text
from generator.sources import unread
from tests.readers.test_comparisons import cell, records_of, training
from tests.readers.test_notebook_models import save


def by_epochs(epochs):
    return [["Epochs", "val_accuracy"], *([str(epoch), f"0.{500 + epoch}"] for epoch in epochs)]


@pytest.mark.parametrize("epochs", [range(1, 21), range(3), range(16, 21), range(5, 55, 5), [3, 1, 2, 4]])
def test_a_history_is_no_comparison(epochs):
    assert comparison_in_grid(by_epochs(epochs)) is None


@pytest.mark.parametrize("epochs", [[2, 3, 4], [5, 10, 20], [1, 2]])
def test_trainings_of_several_lengths_are_compared(epochs):
    assert len(comparison_in_grid(by_epochs(epochs)).rows) == len(epochs)


@pytest.mark.parametrize("name", ["CNN Epochs {}", "CNN_ep{}", "CNN (epoch {})", "epoch_0{}_CNN", "CNN, epochs={}"])
def test_a_models_best_epoch_stands_for_it(name):
    rows = [Scored(name.format(epoch), {"f1": f1}, {}) for epoch, f1 in enumerate([0.5, 0.8, 0.7], 1)]
    assert [row.name for row in compared([*rows, Scored("SVM", {"f1": 0.6}, {})]).rows] == ["CNN (epoch 2)", "SVM"]


def test_other_data_is_stated_only_where_it_is_known():
    keys = {"A": "test_accuracy", "B": "test_accuracy", "C": "eval_accuracy", "D": "accuracy"}
    notice = compared([Scored(name, {key: 0.8}, {}) for name, key in keys.items()]).quoted("a.csv").sentences
    assert notice.endswith("On other metrics or data: C. Perhaps on other data: D.")


@pytest.mark.parametrize(
    "banner",
    ["GRU模型最终结果", "获取GRU的预测结果", "GRU 최종 결과", "Getting GRU predictions", "GRU detailed report"],
)
def test_a_banners_other_words_are_no_part_of_a_name(banner):
    assert [row.name for row in printed_scores(f"{banner}\nAccuracy: 0.81", "", trusts_banners=True)] == ["GRU"]


def test_a_recalled_best_is_no_result():
    log = "".join(
        f"Epoch {at}/3\nTrain Loss: 0.{9 - at}, Val Acc: {acc}%\n" for at, acc in enumerate([70.1, 82.4, 81.3], 1)
    )
    (record,) = records_of(cell(f"{log}训练完成\n最佳验证准确率: 82.4%"))
    assert not record.run.history.after_training


@pytest.mark.parametrize("words", ["Best validation accuracy: ", "best_val_acc=", "Done. Highest val acc was "])
def test_a_best_that_was_not_logged_is_quoted_with_its_training(words):
    first, second = (cell(training(0.7)["outputs"][0]["text"] + words + best) for best in ("0.7312", "0.7518"))
    (notice,) = records_of(first, second)[0].run.notices
    assert "by best validation accuracy: cell 2 at 0.7518 and cell 1 at 0.7312" in str(notice)


@pytest.mark.parametrize("form", ["{}\n{}", "[{}, {}]", "[{},\n {}]"])
def test_printed_dictionaries_are_a_table(form):
    text = form.format("{'Optimizer': 'SGD', 'Mean F1': np.float64(0.61)}", "{'Optimizer': 'Adam', 'Mean F1': 0.72}")
    assert [[row.name for row in table.rows] for table in tables_in_text(text)] == [["SGD", "Adam"]]


def test_means_over_folds_are_quoted_and_given_to_no_training():
    logs = [
        cell(f"Training {name}...\nEpoch 1/2 loss: 0.9\nEpoch 2/2 loss: 0.5\nTest accuracy: 0.7{at}1")
        for at, name in enumerate(["GRU", "LSTM"])
    ]
    records = records_of(*logs, cell("Model  Mean Accuracy\nGRU    0.882\nLSTM   0.864"))
    assert [list(record.run.final_results) for record in records] == [["test_accuracy"]] * 2
    assert "GRU 0.882 and LSTM 0.864" in str(records[0].run.notices[-1])


def test_a_model_named_after_its_features_may_be_measured_in_a_later_cell():
    fit = cell("", "tfidf_model = MultinomialNB()\ntfidf_model.fit(X_train, y_train)")
    (record,) = records_of(fit, cell("Accuracy Test data: 71.2%", "tfidf_model.predict(X_test)"))
    assert (record.label, record.run.final_results) == ("MultinomialNB", {"test_accuracy": 71.2})


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        *((code, ["bleu"]) for code in ("sum(bleu) / len(bleu)", "np.mean(bleu_scores)", "print(bleu_score)")),
        *((code, ["bleu"]) for code in ("corpus_bleu(truths, guesses)", "bleu.mean()")),
        *((code, []) for code in ("np.std(bleu_scores)", "sum(bleu)", "train_acc", "threshold", "1 - accuracy")),
    ],
)
def test_a_lone_figure_is_named_by_its_statement(tmp_path, code, keys):
    notebook = save(tmp_path / "scores.ipynb", cell("0.412345", code))
    assert [score.key for score in unread.printed_scores([notebook], [])] == keys


def fitted_network():
    return cell(training(0.7)["outputs"][0]["text"], "model.fit(X_train, y_train, epochs=2)")


@pytest.mark.parametrize("data", ["X_te", "x_tst", "te_loader", "X_holdout", "held_out_ds"])
def test_other_names_of_test_data(data):
    (record,) = records_of(fitted_network(), cell("Accuracy: 0.6812", f"model.evaluate({data})"))
    assert record.run.final_results == {"test_accuracy": 0.6812}


def test_a_holdout_beside_a_test_set_is_unknown_data():
    cells = cell("", "X_test = load()"), fitted_network(), cell("Accuracy: 0.6812", "model.evaluate(X_holdout)")
    assert not records_of(*cells)[0].run.final_results


@pytest.mark.parametrize(("auc", "accuracy"), [("0.9312", 0.8034), ("0.8119", None)])
def test_keras_3_returns_several_metrics_in_another_order(auc, accuracy):
    bar = f"9/9 ━━━━━━━━━━━━━━━━━━━━ 0s 2ms/step - accuracy: 0.8071 - auc: {float(auc) - 0.003:.4f} - loss: 0.4410"
    (record,) = records_of(fitted_network(), cell(f"{bar}\n[0.4522,\n {auc},\n 0.8034]", "model.evaluate(X_te, y_te)"))
    assert record.run.final_results.get("test_accuracy") == accuracy
