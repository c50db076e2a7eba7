"""A score's label may hold any model's name, and a closing score that no run took is quoted."""

import pytest

from tests.readers.test_comparisons import cell, records_of, training
from tests.sources.test_unread import LOSSES, evaluated, notebook, screen, write

FIT = "model.fit(x, y, epochs=3)"
TEST = "model.eval()\nfor x, y in test_loader:\n    model(x)"


def results_of(text, code=TEST):
    return records_of(cell(LOSSES, FIT), cell(text, code))[0].run.final_results


def quote_of(cli, folder, *cells):
    text = screen(cli, write(folder, {"a.ipynb": notebook(*cells)}))
    return text.partition("tied to a run: ")[2].partition(". ")[0]


@pytest.mark.parametrize(
    "line",
    [
        "* WaveNet Test Accuracy: 0.8123",
        "Improved LSTM Test Accuracy: 0.8123",
        "Final Wide Mixer Test Accuracy = 0.8123",
        "Wide Mixer Model Accuracy: 0.8123",
        "Test accuracy of WaveNet: 0.8123",
        "Got 8123 / 10000 correct (81.23)",
        "Correct: 8123/10000",
        "**Test Accuracy:** 0.8123",
        "Test accuracy: tf.Tensor(0.8123, shape=(), dtype=float32)",
    ],
)
def test_a_test_accuracy_in_any_wording_has_one_key(line):
    assert results_of(line) == {"test_accuracy": 0.8123}


def test_the_name_is_dropped_in_the_trainings_own_cell_too():
    (record,) = records_of(cell(LOSSES + "WaveNet Test Accuracy: 0.8123", FIT))
    assert record.run.final_results == {"test_accuracy": 0.8123}


@pytest.mark.parametrize(
    "text",
    [
        "Adversarial Test Accuracy: 0.8123",
        "Test pixel accuracy: 0.8123",
        "WaveNet Test Accuracy: 0.8123\nSlimNet Test Accuracy: 0.7123",
    ],
)
def test_other_words_make_no_plain_test_accuracy(text):
    assert "test_accuracy" not in results_of(text)


@pytest.mark.parametrize(("support", "is_taken"), [(9, False), (10, True)])
def test_a_report_on_a_handful_is_a_demonstration(support, is_taken):
    report = f"F1: 0.5\n   macro avg  0.50  0.50  0.50  {support}\nweighted avg  0.50  0.50  0.50  {support}"
    assert bool(results_of(report)) is is_taken


def test_a_figure_in_a_comment_was_not_typed():
    assert results_of("Test accuracy: 0.8125", f"{TEST}\n# last time: 0.8125") == {"test_accuracy": 0.8125}


def test_a_quote_of_named_models_has_the_trainings_without_a_name_too():
    lines = ("Test accuracy: 0.9123", "SVM test accuracy: 0.7123\nKNN test accuracy: 0.6123")
    records = records_of(training(0.8345), cell(lines[0], TEST), training(0.8123), cell(lines[1]))
    assert "cell 1 at 0.9123, SVM at 0.7123 and KNN at 0.6123" in " ".join(map(str, records[0].run.notices))


def test_prose_names_no_model():
    text = "SVM F1: 0.71\nKNN F1: 0.61\nbut adds +2.47 F1 when combined with LoRA"
    assert [record.label for record in records_of(cell(text))] == ["SVM", "KNN"]


def test_a_score_from_before_the_training_is_quoted_but_is_not_its_reason(cli, tmp_path):
    text = screen(cli, write(tmp_path, {"a.ipynb": notebook(("", "F1: 0.8123\n"), (FIT, LOSSES))}))
    assert "not tied to a run: F1 0.8123 in cell 1" in text
    assert "tied to it" not in text


@pytest.mark.parametrize("line", ["Mean IoU: 0.7299", "IoU -> 0.7299", "IoU was 0.7299", "IoU after tuning: 0.7299"])
def test_a_closing_score_of_other_weights_is_quoted(cli, tmp_path, line):
    cells = (FIT, evaluated(1)), ("", f"pruned\n{line}\n")
    assert quote_of(cli, tmp_path, *cells) == "IoU 0.7299 in cell 2 of a.ipynb"


@pytest.mark.parametrize(
    "text", ["IoU of class 3: 0.7299", "IoU gain: 0.0299", "iou  0.086  1.000", "cat IoU: 0.7299\ndog IoU: 0.6299"]
)
def test_a_part_or_a_difference_is_not_quoted(cli, tmp_path, text):
    assert not quote_of(cli, tmp_path, (FIT, evaluated(1)), ("", f"pruned\n{text}\n"))


def test_rivals_are_quoted_with_their_labels_words(cli, tmp_path):
    cells = (FIT, evaluated(1)), (FIT, evaluated(2)), ("", "MAE Wide: 8.84\nMAE Deep: 4.37\n")
    assert quote_of(cli, tmp_path, *cells) == "MAE 4.37 for Deep and 8.84 for Wide in cell 3 of a.ipynb"


def test_an_ensembles_score_is_not_a_members(cli, tmp_path):
    code = "votes = wide_model(x_test) + deep_model.predict_proba(x_test)"
    assert quote_of(cli, tmp_path, (FIT, evaluated(1)), (code, "voting\nAccuracy: 0.9286\n")).count("_model") == 0


def test_a_printed_readme_gives_no_score():
    assert not results_of("Test accuracy: 0.8123", "!head -30 README.md")


def test_the_trainers_block_of_metrics_is_a_result():
    rows = (
        "{'loss': 0.5, 'learning_rate': 1e-05, 'epoch': 1.0}\n{'train_runtime': 9.0, 'train_loss': 0.5, 'epoch': 1.0}"
    )
    block = "***** eval metrics *****\n  epoch   =    1.0\n  eval_f1 = 0.7784"
    (record,) = records_of(cell(rows), cell(block, "trainer.evaluate()"))
    assert record.run.final_results["eval_f1"] == 0.7784
