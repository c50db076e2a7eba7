"""Which model a notebook's printed score is of, where its label is little known, copied, missing or a class's."""

import json

import pytest

from generator.sources.unread import printed_scores
from tests.readers.test_comparisons import cell, records_of, training
from tests.readers.test_notebook_turns import BAR, accuracies

SVM = cell("Accuracy of SVM = 0.71", "svm = SVC()\nsvm.fit(x, y)")
FIT_MLP = "net = MLPClassifier()\nnet.fit(x, y)"


def scores_of(*cells):
    return {record.label: record.run.final_results for record in records_of(*cells)}


def unread_in(folder, cells, runs=()):
    (folder / "scores.ipynb").write_text(json.dumps({"cells": cells}))
    return [(score.model, score.figure) for score in printed_scores([folder / "scores.ipynb"], runs)]


@pytest.mark.parametrize(
    "line",
    [
        "Accuracy of Feed forward Network Classier = 0.82",
        "Accuracy of Wide: 0.82",
        "Accuracy using FFN: 0.82",
        "Accuracy with my classifier: 0.82",
        "Neural Network accuracy: 0.82",
        "ANN Accuracy: 0.82",
    ],
)
def test_a_little_known_name_is_the_fitted_models(line):
    assert scores_of(SVM, cell(line, FIT_MLP)) == {"SVM": {"accuracy": 0.71}, "MLPClassifier": {"accuracy": 0.82}}


@pytest.mark.parametrize(
    "text", ["Accuracy of cat: 0.82\nAccuracy of dog: 0.93", "Accuracy of class cat: 0.82", "Accuracy of chance: 0.5"]
)
def test_a_score_of_something_else_is_not_the_fitted_models(text):
    assert "MLPClassifier" not in scores_of(SVM, cell(text, FIT_MLP))


@pytest.mark.parametrize("score", [0.82, 0.71])
def test_a_name_that_was_copied_from_an_earlier_fit_yields_to_the_code(score):
    assert scores_of(SVM, cell(f"Accuracy of SVM = {score}", FIT_MLP))["MLPClassifier"] == {"accuracy": score}


def test_an_owners_name_for_an_estimator_stays():
    assert "Linear SVM" in scores_of(SVM, cell("Linear SVM accuracy: 0.8", "m = SGDClassifier()\nm.fit(x, y)"))


@pytest.mark.parametrize(
    "classes",
    [
        "Per-class scores:\ncat:\n  F1: 0.99\ndog:\n  F1: 0.98",
        "Class-wise results\n\ncat:\n  F1: 0.99\ndog:\n  F1: 0.98",
        "cat:\n  F1: 0.99\n  Support: 30\n\ndog:\n  F1: 0.98\n  Support: 20",
    ],
)
def test_classes_are_no_rivals_of_models(classes):
    text = f"SVM:\n  F1: 0.71\nWide:\n  F1: 0.75\nKNN:\n  Accuracy: 0.6\n{classes}"
    assert set(scores_of(cell(text))) == {"SVM", "Wide", "KNN"}


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        ("print(acc * 100)", "84.375"),
        ("print(100 * acc)", "84.375"),
        ("print(round(acc, 5))", "0.84375"),
        ("print(loss, acc)", "0.41 0.84375"),
        ("print(loss)\nprint(acc)", "0.41\n0.84375"),
        ("acc", "0.84375"),
    ],
)
def test_a_bare_result_of_keras_counts_and_not_its_bar(shown, text):
    code = f"loss, acc = wide.evaluate(test_ds)\n{shown}"
    assert accuracies(code, BAR.format("0.8100") + text) == [0.84375, None]


def test_a_bar_is_not_quoted_against_the_result_below_it(tmp_path):
    shown = cell(BAR.format("0.8100") + "0.84375", "print(wide.evaluate(test_ds)[1])")
    assert unread_in(tmp_path, [shown]) == []


def test_a_score_under_a_models_heading_is_quoted_beside_evaluated_runs(tmp_path):
    cells = [training(0.8), {"cell_type": "markdown", "source": "## Ensemble"}, cell("F1 = 0.8642", "show(guesses)")]
    runs = [record.run for record in records_of(cells[0])]
    assert unread_in(tmp_path, cells, runs) == [("Ensemble", "0.8642")]


@pytest.mark.parametrize(
    ("heading", "code", "label"),
    [
        ("Mean Accuracy", "cross_val_score(model, x, y)", "mean cross-validation accuracy"),
        ("Mean Accuracy", "show(seeds)", "accuracy"),
        ("Accuracy", "cross_val_score(model, x, y)", "accuracy"),
    ],
)
def test_means_over_folds_are_quoted_as_such(heading, code, label):
    (record,) = records_of(training(0.8), cell(f"Model  {heading}\nSVM    0.7123\nKNN    0.6345", code))
    assert any(f"by {label}: SVM" in str(notice) for notice in record.run.notices)
