"""Figures go to the run that they are of, and typed or unrelated ones go to none."""

import json

import pytest

from generator.readers.comparisons import comparison_in
from generator.readers.loops import loop_records
from generator.readers.names import parse_name
from generator.readers.notebook import notebook_records, read_cells
from tests.sources.records import runs_in
from tests.sources.test_unread import LOSSES, evaluated, notebook, runs_of, screen, write

TABLE = "Model  Test Accuracy\nCNN    0.915\nLSTM   0.932\n"
FIT = "".join(f"Epoch {n}/2\n9/9 [=====] - 3s 6ms/step - loss: 0.{n}5 - accuracy: 0.9{n}\n" for n in (1, 2))
BAR = "4/4 [=====] - 1s 6ms/step - loss: 0.3100 - accuracy: 0.8123\n"


def records_of(*cells):
    return notebook_records(read_cells(notebook(*cells).encode()))


def test_a_typed_table_gives_no_runs():
    assert len(records_of(("show(scores)", TABLE))) == 2
    assert records_of(("scores = [0.915, 0.932]", ""), ("show(scores)", TABLE)) == []


@pytest.mark.parametrize(("comment", "is_quoted"), [("", True), ("  # placeholder", False)])
def test_a_typed_table_is_quoted_as_such_unless_it_is_an_example(comment, is_quoted):
    (record,) = records_of(("", evaluated(1)), (f"scores = [0.915, 0.932]{comment}", TABLE))
    assert ["typed into the code" in str(notice) for notice in record.run.notices] == [True] * is_quoted


def test_a_row_is_named_by_its_model_and_not_by_its_folder():
    table = b"model_label,seed,dir,f1\nBERT,1,/runs/1/bert,0.5\nBERT,2,/runs/2/bert,0.6\nSVM,1,/runs/1/svm,0.7\n"
    assert [row.name for row in comparison_in(table).rows] == ["BERT seed 1", "BERT seed 2", "SVM seed 1"]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("IoU (avg on test)", "test_iou"),
        ("Test loss (avg on test)", "test_loss"),
        ("Accuracy on the validation set", "eval_accuracy"),
        ("Loss (train set)", "loss"),
    ],
)
def test_a_phrase_gives_the_split(name, key):
    assert parse_name(name).key == key


@pytest.mark.parametrize(("epochs", "count"), [([[7], [8], [20]], 0), ([[1, 2], [3, 4]], 1), ([[1], [2, 3]], 1)])
def test_excerpts_of_several_launches_are_no_run_but_a_resume_is(epochs, count):
    assert len(runs_of("".join(f"Namespace(lr=0.1)\n{evaluated(1, part, 20)}" for part in epochs))) == count


def test_at_may_stand_before_the_epoch():
    (run,) = runs_of("Epoch at 1: Test Acc 0.51\nEpoch at 2: Test Acc 0.62\n")
    assert run.history.series("test_accuracy").values.tolist() == [0.51, 0.62]


@pytest.mark.parametrize("form", ["Epoch {n}/3\n{model} | ", "[{model}] Epoch {n}/3 ", "Epoch {n}/3 | {model} | "])
def test_models_that_take_turns_are_separate_runs(form):
    log = ""
    for n in (1, 2, 3):
        for model, tenths in (("ResNet-18", 5), ("VGG", 7)):
            log += form.format(n=n, model=model) + f"Train Loss: 0.4{n} | Val Acc: 0.{tenths}{n}\n"
    records = loop_records(log.encode(), "console")
    curves = {record.name: record.run.history.series("eval_accuracy").values.tolist() for record in records}
    assert curves == {"ResNet-18": [0.51, 0.52, 0.53], "VGG": [0.71, 0.72, 0.73]}


def test_folds_of_other_models_neither_copy_a_run_nor_pass_for_final_scores():
    folds = "".join(f"SVM: accuracy 0.6{n}\nKNN: accuracy 0.7{n}\n" for n in (1, 2, 3))
    (record,) = records_of(("", evaluated(1) + folds))
    assert "0.6" not in "".join(map(str, record.run.notices))


@pytest.mark.parametrize(
    ("code", "output", "accuracy"),
    [
        ("net.evaluate(test_ds)", BAR, 0.8123),
        ("net.evaluate(x_train)\nnet.evaluate(x_test)", BAR.replace("0.8123", "0.99") + BAR, 0.8123),
        ("net.evaluate(test_ds)", BAR + "Test loss, accuracy: [0.31, 0.8123]\n", 0.8123),
        ("net.evaluate(test_ds)", BAR.replace("[=====] -", "━━━") + "[0.32, 0.805]\n", 0.805),
        ("net.evaluate(test_ds)", BAR.replace("[=====] -", "━━━"), None),
        ("net.evaluate(data)", BAR, None),
        ("other.evaluate(test_ds)", BAR, None),
    ],
)
def test_the_code_shows_what_keras_evaluated(code, output, accuracy):
    (record,) = records_of(("net.fit(x)", FIT), (code, output))
    assert record.run.final_results.get("test_accuracy") == accuracy


def test_a_fit_of_one_epoch_needs_no_validation():
    (record,) = records_of(("net.fit(x)", BAR + "<keras.callbacks.History at 0x1f>"))
    assert record.run.epoch == 1


def test_another_files_score_is_no_reason_for_having_none(cli, tmp_path):
    write(tmp_path, {"cnn.log": LOSSES, "clip.ipynb": notebook(("", "Accuracy: 0.8123\n"))})
    assert "could not be tied to it" not in screen(cli, tmp_path)


def test_each_run_names_the_score_in_the_test_file_of_its_name(cli, tmp_path):
    files = {"train_a1.log": evaluated(1), "train_b2.log": evaluated(7)}
    files |= {"test_a1.log": "Accuracy: 0.8123\n", "test_b2.log": "Accuracy: 0.7123\n"}
    text = screen(cli, write(tmp_path, files))
    assert "0.8123 in test_a1.log" in text
    assert "0.7123 in test_b2.log" in text


def test_a_best_score_from_an_epoch_that_was_not_printed_is_named(cli, tmp_path):
    write(tmp_path, {"a.log": evaluated(1) + "Best val acc: 0.6123\nBest val acc: 0.7123\n"})
    assert "best accuracy 0.7123 in a.log" in screen(cli, tmp_path)


def test_a_score_of_a_cell_that_uses_test_data_is_named(cli, tmp_path):
    tested = (
        "other_model.evaluate(test_dataset)",
        "100%|##| 5/5 [00:01<00:00, 9it/s]{'micro_f1': 0.9123, 'macro_f1': 0.8123}\n",
    )
    write(tmp_path, {"a.ipynb": notebook(("model.fit(x)", evaluated(1)), tested)})
    assert "macro F1 0.8123 for other_model in cell 2" in screen(cli, tmp_path)


def test_runs_of_one_model_take_the_scores_named_after_them(tmp_path):
    for name, score in (("sgd", 0.71), ("adam", 0.82)):
        history = {"loss": [0.9, score], "val_acc": [0.5, score - 0.1]}
        files = {"history": history, "results": {"test_accuracy": score}}
        write(tmp_path, {f"vgg_{name}_{kind}.json": json.dumps(content) for kind, content in files.items()})
    assert sorted(result.value for run in runs_in(tmp_path).values() for result in run.results) == [0.71, 0.82]
