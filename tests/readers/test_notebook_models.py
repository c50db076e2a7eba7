"""A notebook's final scores: which data and which model they are of, and what the model is called."""

import json

import pytest

import generator
from generator.model.errors import ReportError
from generator.readers import read_records
from generator.readers.comparisons.grids import comparison_of
from generator.readers.comparisons.scores import Scored, compared
from generator.sources.unread import printed_scores
from tests.readers.test_comparisons import cell, records_of, training
from tests.readers.test_loops import heading
from tests.readers.test_notebook import finished


def report(score, support):
    return (
        "              precision    recall  f1-score   support\n\n"
        f"    accuracy                           {score:.2f}     {support}\n"
        f"   macro avg       {score:.2f}      {score:.2f}      {score:.2f}     {support}\n"
        f"weighted avg       {score:.2f}      {score:.2f}      {score:.2f}     {support}\n"
    )


def fitted(estimator, score, support=431):
    return cell(report(score, support), f"clf = {estimator}\nclf.fit(X_train, y_train)\nclf.predict(X_new)")


def accuracies(*cells):
    return {record.label: record.run.final_results["accuracy"] for record in records_of(*cells)}


def save(path, *cells):
    path.write_text(json.dumps({"cells": cells}))
    return path


FIT = "clf = SVC()\nclf.fit(X_train, y_train)\n"
ON_TRAINING, HELD_OUT = report(0.99, 2003), report(0.84, 431)


@pytest.mark.parametrize(
    "cells",
    [
        [cell("", FIT), cell(ON_TRAINING, "clf.test(train_rows)"), cell(HELD_OUT, "clf.test(test_rows)")],
        [cell(ON_TRAINING + HELD_OUT, FIT + "clf.test(train_rows)\nclf.test(test_rows)")],
        [cell(HELD_OUT + ON_TRAINING, FIT + "classification_report(y_test, a)\nclassification_report(y_train, b)")],
        [cell(ON_TRAINING, "clf = SVC()\nclf.fit(X, y)\nclassification_report(y, clf.predict(X))"), cell(HELD_OUT)],
        [cell(HELD_OUT, FIT + "p = cross_val_predict(clf, X_train)\nclf.predict(X_train)")],
    ],
)
def test_a_score_on_the_training_data_is_not_the_models(cells):
    assert accuracies(*cells) == {"SVC": 0.84}


def test_a_report_on_cross_validated_predictions_is_kept():
    code = FIT + "print(classification_report(y_train, cross_val_predict(clf, X_train, y_train)))"
    assert accuracies(cell(HELD_OUT, code)) == {"SVC": 0.84}


def test_a_model_is_read_though_its_variable_is_named_after_its_features():
    assert accuracies(cell(HELD_OUT, "svm_tfidf = SVC()\nsvm_tfidf.fit(a, b)\nsvm_tfidf.predict(c)")) == {"SVC": 0.84}


def test_scores_on_sets_of_different_sizes_share_no_board(tmp_path):
    models = [("SVC()", 0.8, 431), ("GaussianNB()", 0.7, 431), ("LinearSVC()", 0.9, 77), ("BernoulliNB()", 0.6, 77)]
    path = save(tmp_path / "models.ipynb", *(fitted(*model) for model in models))
    assert [result.examples for record in read_records(path) for result in record.run.results[:1]] == [431, 431, 77, 77]
    assert len(generator.load(path).summary["boards"]) == 2


def test_a_trainings_result_gets_the_support_of_the_report_that_repeats_it():
    (record,) = records_of(training(0.8), cell(f"Test accuracy: 0.8376\n{HELD_OUT}{report(0.51, 90)}"))
    assert [(result.value, result.examples) for result in record.run.results] == [(0.8376, 431)]


def test_models_of_one_name_add_the_arguments_that_differ():
    cells = fitted("SVC(C=1, degree=3)", 0.8), fitted("SVC(C=10, degree=3)", 0.9)
    assert accuracies(*cells) == {"SVC (C=1)": 0.8, "SVC (C=10)": 0.9}


def test_models_of_one_name_add_the_words_that_differ_in_their_headings():
    first = heading("## Attempt 1: word features, with all of the rows")
    second = heading("## Attempt 2: char features, with all of the rows")
    assert list(accuracies(first, fitted("SVC()", 0.8), second, fitted("SVC()", 0.9))) == ["SVC (word)", "SVC (char)"]


def test_a_heading_does_not_name_a_later_model_of_another_kind():
    cells = heading("## Naive Bayes"), fitted("GaussianNB()", 0.7), fitted("BaggingClassifier(SVC())", 0.8)
    assert list(accuracies(*cells)) == ["Naive Bayes", "BaggingClassifier of SVC"]


def test_a_heading_loses_the_verb_before_its_model():
    records = records_of(heading("# TRAINING VGG19"), training(0.7), heading("# Train on crops"), training(0.8))
    assert [record.name for record in records] == ["VGG19", "Train on crops"]


def test_a_fit_in_a_comment_is_no_model_with_unread_scores():
    (record,) = records_of(training(0.8), cell("accuracy: 0.5\naccuracy: 0.6", "# trainer.train()"))
    assert not any("were not read" in str(notice) for notice in record.run.notices)


@pytest.mark.parametrize(
    "text",
    [
        "{'rouge-1': {'r': 0.31,\n  'p': 0.45,\n  'f': 0.38},\n 'rouge-l': {'f': 0.35, 'p': 0.42, 'r': 0.3}}",
        "{'rouge1': Score(precision=0.45, recall=0.31, fmeasure=0.38), 'rougeL': Score(precision=0.4, fmeasure=0.35)}",
        "{'rouge1': AggregateScore(low=Score(fmeasure=0.1), mid=Score(recall=0.2, fmeasure=0.38), "
        "high=Score(fmeasure=0.9)),\n 'rougeL': AggregateScore(low=Score(fmeasure=0.1), mid=Score(fmeasure=0.35))}",
    ],
)
def test_a_notebook_named_after_its_model_is_a_run_with_its_nested_scores(tmp_path, text):
    cells = cell("Downloading rouge-1.0.1.whl (4.1 kB)", "model = Auto.from_pretrained(name)"), cell(text)
    (record,) = read_records(save(tmp_path / "bart.ipynb", *cells))
    assert record.run.final_results == {"rouge1": 0.38, "rougel": 0.35}
    assert read_records(save(tmp_path / "evaluate_bart.ipynb", *cells)) == []


def test_with_no_run_the_error_quotes_each_notebooks_score_the_best_first(tmp_path):
    save(tmp_path / "first.ipynb", cell("Accuracy: 0.712"))
    save(tmp_path / "second.ipynb", cell("Accuracy: 0.834"))
    with pytest.raises(ReportError, match=r"0\.834 in cell 1 of second\.ipynb and 0\.712 in cell 1 of first\.ipynb"):
        generator.load(tmp_path)


def test_a_quote_names_its_notebook(tmp_path):
    table = cell("Model  Test Acc\nGRU    0.781\nSVM    0.874")
    (record,) = read_records(save(tmp_path / "rnn.ipynb", training(0.8345), table))
    assert "in cell 2 of rnn.ipynb, by test accuracy" in str(record.run.notices[-1])


def test_a_reloaded_adapter_gets_the_scores_on_the_set_that_the_output_names():
    trained = {"cell_type": "code", "source": "trainer.train()\nmodel.save_pretrained(OUT)", "outputs": [finished()]}
    loading = "base = Auto.from_pretrained(NAME)\ntuned_model = PeftModel.from_pretrained(base, OUT)"
    scoring = cell("Scoring the validation set\n{'accuracy': 0.5391}", "predict(tuned_model, rows)")
    (record,) = records_of(trained, cell("", loading), scoring)
    assert record.run.final_results == {"eval_accuracy": 0.5391}


def data_frame(code):
    lines = [("", "epoch", "Training Loss", "Valid. Accur."), (0, 1, 0.67, 0.61), (1, 2, 0.64, 0.68)]
    html = "".join("<tr>" + "".join(f"<td>{value}</td>" for value in line) + "</tr>" for line in lines)
    return {"cell_type": "code", "source": code, "outputs": [{"data": {"text/html": html}}]}


def test_a_data_frame_of_epochs_is_a_run_unless_it_repeats_a_log():
    loop = cell("", "loss.backward()")
    (record,) = records_of(loop, data_frame("stats"))
    assert record.run.history.series("eval_accuracy").values.tolist() == [0.61, 0.68]
    assert len(records_of(loop, training(0.8), data_frame("stats"))) == 1
    assert records_of(loop, data_frame("pd.read_csv('log.csv')")) == []


def test_epochs_that_only_a_bar_counts_are_read():
    bars = [f"\rEpoch: {50 * done}%|#| {done}/2 [00:09<00:09, 9.00s/it]" for done in range(3)]
    text = "{}Train loss: 0.71\n{}Validation Accuracy: 0.52\nTrain loss: 0.65\n{}Validation Accuracy: 0.58".format(
        *bars
    )
    (record,) = records_of(cell(text))
    assert record.run.history.series("eval_accuracy").values.tolist() == [0.52, 0.58]


def test_the_other_figures_in_a_runs_report_are_not_quoted_as_tied_to_no_run(tmp_path):
    scored = [cell("Test set\n" + report(score, 431), "evaluate(model, X_test)") for score in (0.66, 0.53)]
    table = cell("Model    Test F1\nSVM      0.6566\nXGBoost  0.5297")
    path = save(tmp_path / "models.ipynb", *scored, table)
    assert len(printed_scores([path], [])) == 2
    assert printed_scores([path], [record.run for record in read_records(path)]) == ()


def test_a_table_that_repeats_runs_under_other_names_forms_no_board(tmp_path):
    scores = [(0.812345, 0.79123), (0.73456, 0.70456), (0.65678, 0.61789)]
    for name, (accuracy, f1) in zip("abc", scores, strict=True):
        save(tmp_path / f"{name}.ipynb", training(f1), cell(f"Test accuracy: {accuracy}\nTest F1: {f1}"))
    rows = "".join(f"\nSVM {index}    {pair[0]:.4f}    {pair[1]:.4f}" for index, pair in enumerate(scores))
    save(tmp_path / "summary.ipynb", cell(f"Model    Accuracy  F1{rows}"))
    assert len(generator.load(tmp_path)) == 3


def test_a_quote_labels_no_figure_with_a_bare_number():
    comparison = compared([Scored("7", {"f1": 0.78}, {}), Scored("10", {"f1": 0.77}, {})])
    assert "run 7 at 0.78 and run 10 at 0.77" in comparison.quoted("scores.json").sentences


SCORES = "Accuracy: 0.8125\nMacro F1: 0.7731"


def test_a_summary_under_another_name_adds_no_model():
    summary = "=== SVM on reviews ===\nAccuracy: 81.25%\nMacro F1: 0.7731"
    assert accuracies(cell(SCORES, FIT), cell(summary, "print(summary)")) == {"SVC": 0.8125}
    assert accuracies(cell(f"{SCORES}\n{summary}", FIT)) == {"SVC": 0.8125}


@pytest.mark.parametrize("code", ["a.fit(X, y)\nb.fit(X, y)", "for clf in both:\n    clf.fit(X, y)"])
def test_two_fitted_models_may_have_the_same_scores(code):
    printed = f"=== SVM ===\n{SCORES}\n=== Random Forest ===\n{SCORES}"
    assert accuracies(cell(printed, code)) == {"SVM": 0.8125, "Random Forest": 0.8125}


def test_two_fits_with_one_name_do_not_pool_their_scores():
    records = records_of(cell("Accuracy: 0.81", FIT), cell("Validation accuracy: 0.88", FIT))
    assert [record.run.final_results for record in records if len(record.run.final_results) > 1] == []
    assert len(records) == 2


def test_a_function_fits_a_model_in_each_cell_that_calls_it():
    functions = "def learn(clf):\n    clf.fit(X, y)\n\ndef attempt(clf):\n    learn(clf)\n    show(clf)"
    calls = [cell("Accuracy: 0.81", "attempt(SVC())"), cell("Accuracy: 0.77", "attempt(GaussianNB())")]
    assert accuracies(cell("", functions), *calls) == {"SVC": 0.81, "GaussianNB": 0.77}
    assert records_of(cell("", functions), cell("Accuracy: 0.81", "show(other)")) == []


def test_a_table_of_keras_scores_is_quoted_by_validation_and_with_plain_names():
    grid = [
        ["loss", "val_loss", "acc", "val_acc", "optimizer"],
        ["0.2", "0.5", "0.95", "0.81", "<class 'keras.optimizers.Adam'>"],
        ["0.3", "0.4", "0.91", "0.83", "<keras.optimizers.SGD object at 0x7f00>"],
        ["0.1", "0.7", "0.99", "0.72", "<class 'keras.optimizers.Ada..."],
    ]
    assert (
        comparison_of(grid)
        .quoted("x")
        .sentences.endswith("validation accuracy: SGD at 0.83, Adam at 0.81 and row 3 at 0.72.")
    )
    assert comparison_of([line[2:] for line in grid]).metric.key == "accuracy"  # it may be of the test data


@pytest.mark.parametrize(("model", "results"), [("VGG16", {"test_accuracy": 0.7912}), ("ResNet50", {})])
def test_a_score_may_end_in_its_models_numbered_name(model, results):
    trained = training(0.8345) | {"source": "net.fit(train_ds, epochs=2)"}
    tested = cell(f"Test Accuracy {model}: 0.7912", "net.evaluate(test_ds)")
    assert records_of(heading("## VGG16"), trained, tested)[0].run.final_results == results


EXACT = cell("ResNet50 Accuracy: 91.38%\nVGG16 Accuracy: 85.71%\n")
ROUNDED = cell("ResNet50 Classification Report:\n" + report(0.91, 431))


@pytest.mark.parametrize("cells", [(EXACT, ROUNDED), (ROUNDED, EXACT)])
def test_a_score_that_is_printed_again_with_other_digits_is_one_row_with_the_finer_figure(cells):
    assert accuracies(*cells) == {"ResNet50": 91.38, "VGG16": 85.71}


def test_close_scores_with_equally_many_digits_are_two_models():
    assert len(accuracies(EXACT, cell("ResNet50 Accuracy: 0.9100\n"))) == 3
