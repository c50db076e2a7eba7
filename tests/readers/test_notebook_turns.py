"""A cell that measures several models, and comparisons that a notebook prints in pieces or more than once."""

import json

import pytest

from generator.sources.unread import printed_scores
from tests.readers.test_comparisons import cell, records_of
from tests.readers.test_notebook import BY_STEP, table

EPOCHS = "Epoch 1/2 loss: 0.9 val_accuracy: 0.5\nEpoch 2/2 loss: 0.5 val_accuracy: 0.6\n"
TRAININGS = [
    cell(EPOCHS, "wide.fit(x, epochs=2)\nwide.save('wide.h5')"),
    cell(EPOCHS.replace("0.5", "0.4"), "deep.fit(x, epochs=2)\ndeep.save('deep.h5')"),
]
BAR = "9/9 ━━━━━━━━━━━━━━━━━━━━ 1s 9ms/step - accuracy: {} - loss: 0.3949\n"
BARS = BAR.format("0.8100") + BAR.format("0.7200")
EVALUATIONS = "_, a = wide.evaluate(test_ds)\n_, b = deep.evaluate(test_ds)\n"
REPORT = (
    "              precision    recall  f1-score   support\n\n"
    "    accuracy                           {0}       100\n"
    "   macro avg       {0}      {0}      {0}       100\n"
    "weighted avg       {0}      {0}      {0}       100\n"
)
CALLS = "check(wide, test_loader)\ncheck(deep, test_loader)"


def accuracies(code, text):
    records = records_of(*TRAININGS, cell(text, code))
    return [record.run.final_results.get("test_accuracy") for record in records]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (EVALUATIONS, BARS + "Model 1: 81.00%\nModel 2: 72.00%\n"),
        (EVALUATIONS + "print(f'{b}')\nprint(f'{a}')", "Test accuracy of B: 0.72\nTest accuracy of A: 0.81\n"),
        (EVALUATIONS + "print('', a)\nprint('', b)", "Model 1 - Accuracy: 0.81\nModel 2 - Accuracy: 0.72\n"),
        (CALLS, "Accuracy: 0.81\nF1: 0.8\nAccuracy: 0.72\nF1: 0.7\n"),
        (CALLS, "[Plain net] Test Loss: 0.4, Test Acc: 0.81\n[With dropout] Test Loss: 0.5, Test Acc: 0.72\n"),
        (CALLS, REPORT.format(0.81) + REPORT.format(0.72)),
        (
            "nets = {'B': deep, 'A': wide}\nfor name, net in nets.items():\n    print(net.evaluate(test_ds))",
            "== B ==\nTest accuracy: 0.72\n== A ==\nTest accuracy: 0.81\n",
        ),
        (
            "model_a = load_model('deep.h5')\nmodel_b = load_model('wide.h5')\n"
            "check(model_a, test_ds)\ncheck(model_b, test_ds)",
            "Test accuracy: 0.72\nTest accuracy: 0.81\n",
        ),
    ],
)
def test_each_model_of_a_cell_gets_its_own_score(code, text):
    assert accuracies(code, text) == [0.81, 0.72]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (EVALUATIONS, BARS),
        (CALLS, "Accuracy: 0.81\nAccuracy: 0.72\nAccuracy: 0.63\n"),
        (CALLS, "deep\nAccuracy: 0.81\nwide\nAccuracy: 0.72\n"),
        ("check(wide, test_x)\ncheck(wide, noisy_test_x)\ndeep.summary()", "Accuracy: 0.81\nAccuracy: 0.72\n"),
        ("compare(wide, deep, test_loader)", "Accuracy: 0.81\nAccuracy: 0.72\n"),
        (EVALUATIONS + "for one in sorted([a, b]):\n    print(one)", "Accuracy: 0.72\nAccuracy: 0.81\n"),
        (CALLS.replace("test_", "train_"), "Accuracy: 0.81\nAccuracy: 0.72\n"),
    ],
)
def test_no_model_gets_a_score_whose_turn_is_unclear(code, text):
    assert accuracies(code, text) == [None, None]


def test_each_trainer_of_a_cell_gets_its_own_evaluation():
    trainings = [
        {
            "cell_type": "code",
            "source": f"{name}_trainer.train()",
            "outputs": [table("100/100 00:09, Epoch 2/2", BY_STEP, [[50, loss, 0.8], [100, 0.5, 0.6]])],
        }
        for name, loss in (("wide", 0.9), ("deep", 0.8))
    ]
    row = "{{'eval_loss': 0.5, 'eval_accuracy': {}, 'eval_runtime': 1.5, 'epoch': 2.0}}\n"
    code = "print(wide_trainer.evaluate(test_ds))\nprint(deep_trainer.evaluate(test_ds))"
    records = records_of(*trainings, cell(row.format(0.81) + row.format(0.72), code))
    assert [record.run.final_results["test_accuracy"] for record in records] == [0.81, 0.72]


def sweeps(second_labels):
    text = "model  accuracy\n  svm      {}\n  knn      {}\n"
    return records_of(
        cell(text.format(0.91, 0.62), "sweep(X_mean, y_val)"),
        cell(text.format(0.73, 0.84), f"sweep(X_max, {second_labels})"),
    )


def test_two_sweeps_against_the_same_labels_are_one_comparison():
    assert [record.label for record in sweeps("y_val")] == ["svm (mean)", "knn (mean)", "svm (max)", "knn (max)"]


def test_a_second_table_is_quoted():
    assert "svm 0.91 and knn 0.62" in " ".join(map(str, sweeps("y_val_other")[0].run.notices))


def test_printed_json_names_a_model_once_and_never_by_a_switch():
    results = {
        "lstm_model": {"mae": 0.41236, "rmse": 0.52347},
        "transformer_model": {"has_attention": True, "mae": 0.6, "rmse": 0.7},
    }
    records = records_of(
        cell("RNN (LSTM) results\nMAE: 0.412\nRMSE: 0.523\n"),
        cell("Random baseline MAE: 0.9\n"),
        cell(json.dumps(results, indent=2)),
    )
    assert [record.label for record in records] == ["RNN (LSTM)", "transformer"]


def test_printed_json_is_named_by_its_experiment():
    results = [{"experiment": name, "model": "gpt2", "accuracy": value} for name, value in (("A — 1", 0.8), ("B", 0.7))]
    records = records_of(*(cell(json.dumps(one, indent=2)) for one in results))
    assert [record.label for record in records] == ["A — 1", "B"]


def test_a_plot_of_the_history_does_not_hide_the_test_data():
    code = "wide.predict(X_test)\nplt.plot(history['val_loss'])"
    assert accuracies(code, "Accuracy: 0.81\n") == [0.81, None]


def test_a_score_with_no_run_is_named_by_what_was_evaluated(tmp_path):
    cells = [
        cell("Test accuracy: 0.81\n", "dense_169.evaluate(test_ds)"),
        cell("Test accuracy: 0.72\n", "model = load_model('saved/wide.h5')\nmodel.evaluate(test_ds)"),
        cell("Test accuracy: 0.63\n", "best_model.evaluate(test_ds)"),
    ]
    (tmp_path / "scores.ipynb").write_text(json.dumps({"cells": cells}))
    assert [score.model for score in printed_scores([tmp_path / "scores.ipynb"], [])] == ["dense_169", "wide", ""]
