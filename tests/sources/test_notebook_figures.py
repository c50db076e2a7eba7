"""Which of a notebook's numbers are scores, and whose: stages, labels with numbers, bare figures and subgroups."""

import json
from dataclasses import replace

import pytest

from generator.readers.notebook import notebook_records, read_cells
from generator.sources.resumes import join_resumes
from generator.sources.unread import printed_scores


def cell(code, text="", execution=None):
    outputs = [{"output_type": "stream", "text": f"{text}\n"}]
    return {"cell_type": "code", "source": code, "outputs": outputs, "execution_count": execution}


def heading(text):
    return {"cell_type": "markdown", "source": text}


def epochs(first=1, last=3):
    line = "Epoch {0}/{1}\n5/5 [====] - 1s 1ms/step - loss: 0.{2} - val_loss: 0.{2} - val_accuracy: 0.7{0}11\n"
    return "".join(line.format(epoch, last, 9 - epoch) for epoch in range(first, last + 1))


def records_of(*cells):
    return notebook_records(read_cells(json.dumps({"cells": cells}).encode()))


def joined(tmp_path, *cells):
    return join_resumes([[replace(record, files=(tmp_path / "a.ipynb",)) for record in records_of(*cells)]])


FIT = cell("model.fit(x)", epochs())
FIT_ON = cell("model.fit(x, initial_epoch=3)", epochs(4, 6))


def evaluation(score, execution=None):
    return cell("model.evaluate(test_ds)", f"Test accuracy: {score}", execution)


def test_stages_that_were_each_tested_keep_their_own_scores(tmp_path):
    records = joined(tmp_path, FIT, evaluation(0.95), FIT_ON, evaluation(0.92))
    assert [record.run.final_results for record in records] == [{"test_accuracy": 0.95}, {"test_accuracy": 0.92}]


def test_joined_stages_are_not_named_as_the_first(tmp_path):
    (record,) = joined(tmp_path, FIT, FIT_ON, evaluation(0.92))
    assert "stage" not in record.name
    (record,) = joined(tmp_path, heading("## Frozen"), FIT, heading("## Unfrozen"), FIT_ON, evaluation(0.92))
    assert record.name == "Frozen + Unfrozen"


@pytest.mark.parametrize(
    ("line", "scores"),
    [
        ("Test accuracy for 10 epochs and 2 frozen layers is : 0.81", [0.81]),
        ("Test accuracy for 20 epochs is 0.81", [0.81]),
        ("Test accuracy with 0.5 dropout: 0.81", [0.81]),
        ("Test accuracy with 10% dropout: 0.81", [0.81]),
        ("Test accuracy on 1,500 samples = 0.81", [0.81]),
        ("Test top-5 accuracy: 93%", [93]),
        ("Test top 1 movie ID: 2571", []),
        ("Test top-1: 2571", []),
        ("Test top1 probability: 0.93", []),
    ],
)
def test_only_the_score_in_a_line_is_taken(line, scores):
    for cells in ([FIT, cell("show()", line)], [cell("model.fit(x)", epochs() + line)]):
        assert list(records_of(*cells)[0].run.final_results.values()) == scores


@pytest.mark.parametrize(("execution", "results"), [(8, {"test_accuracy": 0.9}), (6, {}), (12, {})])
def test_a_cell_above_the_training_counts_if_it_ran_straight_after(execution, results):
    (record,) = records_of(evaluation(0.9, execution), cell("model.fit(x)", epochs(), 7))
    assert record.run.final_results == results


def test_a_bare_figure_is_named_by_the_call_that_filled_its_variable():
    code = "e = sqrt(mean_squared_error(y_test, p))\nprint(e)\nm = mean_absolute_error(y_test, p)\nprint(m)"
    (record,) = records_of(FIT, cell(code, "7.25\n6.5"))
    assert record.run.final_results == {"test_rmse": 7.25, "test_mae": 6.5}


def test_the_overall_score_is_quoted_though_an_epoch_had_it_by_chance(tmp_path):
    text = "Overall accuracy: 0.7211\nUrban accuracy: 0.8512\nRural accuracy: 0.6034"
    path = tmp_path / "test.ipynb"
    path.write_text(json.dumps({"cells": [cell("run test.py", text)]}))
    assert [score.figure for score in printed_scores([path], [records_of(FIT)[0].run])] == ["0.7211"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("## Adding dropout", "cnn_2: Adding dropout"),
        ("## Build a Wide Model", "Wide Model"),
        ("## Data cleaning", "cnn_2"),
        ("## Now we see whether a few more epochs overfit it or not", "cnn_2"),
    ],
)
def test_a_heading_about_data_or_a_step_gives_way_to_the_variable(title, name):
    first = [heading("# Spectrograms"), heading("## Small"), cell("model_cnn_1.fit(x, epochs=3)", epochs())]
    records = records_of(*first, heading(title), cell("model_cnn_2.fit(x, epochs=4)", epochs(1, 4)))
    assert [record.name for record in records] == ["Small", name]


def test_a_script_that_is_run_with_no_percent_sign_names_its_run():
    records = records_of(cell("run train_wide.py", epochs()), cell("run train_deep.py", epochs(1, 4)))
    assert [record.name for record in records] == ["train_wide", "train_deep"]


def test_a_script_that_tests_another_model_gives_the_last_training_no_score():
    tested = cell("run test.py", "Loading best_vgg16.pth\nTest accuracy: 0.81")
    records = records_of(cell("run train_vgg.py", epochs()), cell("run train_resnet.py", epochs(1, 4)), tested)
    assert not records[1].run.final_results
