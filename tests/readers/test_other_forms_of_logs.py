"""Histories with unusual counters, cells, headings or file names, and the rounds of boosting."""

import json

import pytest

from generator.readers import read_records
from generator.readers.loops import loop_records
from generator.readers.loops.templates import with_names_from_code
from generator.readers.table_columns import ROUNDS_AS_EPOCHS, column_keys
from tests.sources.records import runs_in
from tests.sources.test_unread import write

LOSSES = [0.9, 0.7, 0.6]
SCORES = [0.5, 0.65, 0.75]


def rows(template):
    values = enumerate(zip(LOSSES, SCORES, strict=True), 1)
    return "".join(template.format(count, loss, score) + "\n" for count, (loss, score) in values)


def records(folder, name, text):
    return read_records(write(folder, {name: text}) / name)


def curve(run, key):
    return run.history.series(key).values.tolist()


LOG = rows("Epoch {} train loss {} val acc {}")
HISTORY = {"loss": LOSSES, "val_accuracy": SCORES}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "epoch,train_loss,val_acc\n" + rows("{}/3,{},{}")),
        ("a.csv", "epoch,train_loss,val_acc\n" + rows("Epoch {},[{}],np.float64({})")),
        ("a.csv", "epoch,train_loss,val_acc\n" + rows("{},{},\"tensor({}, device='cuda:0')\"")),
        ("a.csv", "Epoch No.,trainloss,valacc\n" + rows("{},{},{}")),
        ("a.csv", "ep,t_loss,v_acc\n" + rows("{},{},{}")),
        ("a.csv", "época,loss_tr,acc_va\n" + rows("{},{},{}")),
        ("a.jsonl", rows('{{"epoch": "{}/3", "loss": {}, "val_acc": {}}}')),
        ("history.json", "[" + ",".join(rows('{{"loss": {1}, "val_acc": {2}}}').splitlines()) + "]"),
        ("cnn.txt", str(HISTORY)),
        ("cnn.txt", json.dumps(HISTORY)),
        ("logs/cnn", LOG),
        ("train.log.1", LOG),
        ("cnn.stdout", LOG),
    ],
)
def test_a_history_is_found_and_read(tmp_path, name, text):
    (run,) = runs_in(write(tmp_path, {name: text})).values()
    assert (curve(run, "loss"), curve(run, "eval_accuracy")) == (LOSSES, SCORES)


@pytest.mark.parametrize("name", ["NOTES", "logs/.hidden", "fixtures/logs/cnn"])
def test_other_files_with_no_suffix_are_left_alone(tmp_path, name):
    assert len(runs_in(write(tmp_path, {name: LOG, "a.log": rows("Epoch {} loss 1{}")}))) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "round,seed,test_acc\n" + rows("{0},1,{2}")),
        ("a.csv", "round,client,loss\n" + rows("{0},{0},{1}")),
        ("a.csv", "epoch,class,val_f1\n" + rows("{0},0,{1}\n{0},1,{2}")),
        ("curves.csv", "epoch,CNN,LSTM\n" + rows("{},{},{}")),
        ("loss.csv", "epoch,box,mask\n" + rows("{},{},{}")),
        ("folds.json", "[" + ",".join(rows('{{"loss": {1}, "val_acc": {2}}}').splitlines()) + "]"),
    ],
)
def test_an_unclear_table_is_no_run(tmp_path, name, text):
    assert records(tmp_path, name, text) == []


@pytest.mark.parametrize("names", [["v_loss", "pi_loss"], ["train_loss", "t_loss", "val_loss"], ["bleu_te"]])
def test_a_lone_initial_is_no_split(names):
    assert all(key == name for name, key in column_keys(names).items() if not name.startswith(("train", "val")))


def test_a_series_of_files_for_single_classes_gives_no_run(tmp_path):
    table = "epoch,train_f1,val_f1\n" + rows("{},{},{}")
    assert records(tmp_path, "cnn_class1.csv", table)
    assert records(tmp_path, "cnn_class2.csv", table) == []


def test_rounds_in_a_table_are_called_epochs(tmp_path):
    (record,) = records(tmp_path, "a.csv", "round,loss,test_acc\n" + rows("{},{},{}"))
    assert curve(record.run, "test_accuracy") == SCORES
    assert ROUNDS_AS_EPOCHS in record.run.notices


@pytest.mark.parametrize(
    ("name", "headings"),
    [("val_accuracy.csv", "CNN,LSTM"), ("a.csv", "CNN_val_acc,LSTM_val_acc"), ("acc.csv", "CNN (val),LSTM (val)")],
)
def test_each_models_columns_are_a_run(tmp_path, name, headings):
    found = records(tmp_path, name, f"epoch,{headings}\n" + rows("{},{},{}"))
    assert {one.label: curve(one.run, "eval_accuracy") for one in found} == {"CNN": LOSSES, "LSTM": SCORES}


@pytest.mark.parametrize(
    ("template", "key"),
    [
        ("[{0}]\ttrain-logloss:0.1\teval-logloss:{1}", "eval_loss"),
        ("[{0}]\tvalidation_0-mlogloss:{1}", "eval_loss"),
        ("[{0}]\tvalidation_0-rmse:0.1\tvalidation_1-rmse:{1}", "eval_rmse"),
        ("[{0}00]\ttraining's l1: 0.1\tvalid_1's l1: {1}", "eval_mae"),
        ("{0}00:\tlearn: {1}1\ttest: {1}\tbest: {1} ({0}00)\ttotal: 5.4s\tremaining: 48s", "eval_loss"),
    ],
)
def test_rounds_of_boosting_are_a_run(template, key):
    (record,) = loop_records(rows(template).encode(), "console")
    assert curve(record.run, key) == LOSSES


def test_the_best_round_takes_its_place_among_the_others():
    log = rows("[{}00]\tvalid_0's auc: {}") + "Early stopping, best iteration is:\n[150]\tvalid_0's auc: 0.95\n"
    found = loop_records(2 * log.encode(), "console")
    assert [curve(one.run, "eval_auc") for one in found] == 2 * [[0.9, 0.95, 0.7, 0.6]]


@pytest.mark.parametrize(("scores", "has_curve"), [("", True), ("XGBoost accuracy: 0.91\nSVM accuracy: 0.88\n", False)])
def test_a_notebooks_final_scores_go_before_its_rounds(tmp_path, scores, has_curve):
    output = {"output_type": "stream", "text": rows("[{}]\tvalidation_0-logloss:{}") + scores}
    cell = {"cell_type": "code", "source": "model.fit(x, y)", "outputs": [output]}
    found = records(tmp_path, "a.ipynb", json.dumps({"cells": [cell]}))
    assert {curve(one.run, "eval_loss") == LOSSES for one in found} == {has_curve}


def test_numbered_data_in_an_unusual_order_is_not_read():
    assert loop_records(rows("[{}]\tvalidation_0-rmse:{}\tvalidation_1-rmse:0.1").encode(), "console") == []


@pytest.mark.parametrize(
    "code",
    [
        'print("Epoch {} Train: {:.1f} Test: {:.1f}".format(epoch + 1, np.mean(train_acc), test_acc))',
        'print("Epoch {0} Train: {2:.1f} Test: {1:.1f}"\n    .format(epoch, test_acc, train_acc))',
        'print("Epoch {e} Train: {a:.1f} Test: {b:.1f}".format(e=epoch, a=train_acc, b=test_acc))',
        'print("Epoch %d Train: %.1f Test: %.1f" % (epoch, train_acc,\n    test_acc))',
    ],
)
def test_arguments_name_a_printed_lines_figures(code):
    named = with_names_from_code("Epoch 1 Train: 0.5 Test: 0.4\n", code, [])
    assert "train acc: 0.5" in named
    assert "test acc: 0.4" in named


def test_the_counter_may_follow_the_models_columns(tmp_path):
    found = records(tmp_path, "val_accuracy.csv", "CNN,LSTM,epoch\n0.61,0.55,1\n0.72,0.68,2\n0.79,0.75,3\n")
    assert [record.run.history.evaluation["eval_accuracy"].value(-1) for record in found] == [0.79, 0.75]


@pytest.mark.parametrize(
    ("line", "results"),
    [
        ("Test accuracy for 10 epochs and 4 frozen layers is : 0.9003", {"test_accuracy": 0.9003}),
        ("Test loss with 3 layers = 0.412", {"test_loss": 0.412}),
        ("TOP1 ID: 271590, title: Some Game", {}),
    ],
)
def test_a_setting_or_an_id_in_a_closing_line_is_no_score(tmp_path, line, results):
    (record,) = records(tmp_path, "a.log", rows("Epoch {0}/3 loss: {1}") + line + "\n")
    assert record.run.final_results == results
