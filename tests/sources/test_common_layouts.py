"""Records in places and shapes that are common in people's projects."""

import json

import numpy as np
import pytest

from generator.readers.comparisons import comparison_in
from generator.readers.final_scores import figure_in, scores_in
from generator.readers.mlflow_files import tracked_run
from generator.readers.trackers import FAILED, records_of
from tests.event_files import write_events
from tests.sources.records import runs_in
from tests.sources.test_unread import write

TABLE = "model,accuracy\nCNN,0.81\nLSTM,0.91\n"


def rows_in(text, name):
    found = comparison_in(text.encode(), name)
    return found and {row.name: row.scores[found.metric.key] for row in found.rows}


def test_a_project_that_is_its_own_environment_is_searched_without_its_libraries(tmp_path):
    write(tmp_path, {"pyvenv.cfg": "", "results.csv": TABLE, "lib/x/results.csv": TABLE.replace("0.", "0.1")})
    assert len(runs_in(tmp_path)) == 2


def test_a_log_with_no_run_does_not_hide_a_table(tmp_path):
    write(tmp_path, {"app.log": "started\nAccuracy: 0.5\nloss 0.3\n", "results.csv": TABLE})
    assert len(runs_in(tmp_path)) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "| Model | Accuracy |\n|---|---|\n| CNN | 0.81 |\n| LSTM | 0.91 |\n"),
        ("a.txt", "RESULTS\n\n   Model  Accuracy\n0    CNN      0.81\n1   LSTM      0.91\n"),
        ("a.txt", "| Mesure | CNN | LSTM | LSTM vs CNN |\n+==+==+==+==+\n| F1 | 0.81 | 0.91 | +0.1 (+12%) |\n"),
        ("a.txt", "Model: CNN\nAccuracy: 0.81\n\nModel: LSTM\nAccuracy: 0.91\n"),
        ("a.csv", TABLE + TABLE),
        ("a.csv", "model,accuracy,notes\nCNN,0.81\nLSTM,0.91,best\n"),
        ("a.csv", ",f1,f1\n,mean,std\nmodel,,\nCNN,0.81,0.01\nLSTM,0.91,0.02\n"),
        ("a.json", '{"Model": {"0": "CNN", "1": "LSTM"}, "F1": {"0": 0.81, "1": 0.91}}'),
        ("a.json", '{"columns": ["model", "f1"], "data": [["CNN", 0.81], ["LSTM", 0.91]]}'),
        ("a.json", '{"CNN": {"f1": 0.81, "fold_accuracies": [0.5]}, "LSTM": {"f1": 0.91, "per_class_acc": [0.5]}}'),
        ("a.jsonl", '{"model": "CNN", "f1": 0.81}\n{"model": "LSTM", "f1": 0.91}\n'),
    ],
)
def test_forms_of_one_table(name, text):
    assert rows_in(text, name) == {"CNN": 0.81, "LSTM": 0.91}


def test_several_printed_tables_need_titles():
    table = "| Model | F1 |\n| CNN | 0.{0}1 |\n| LSTM | 0.{0}2 |\n\n"
    text = f"Scores on news\n\n{table.format(8)}Scores on law\n{table.format(6)}"
    expected = {"CNN (news)": 0.81, "LSTM (news)": 0.82, "CNN (law)": 0.61, "LSTM (law)": 0.62}
    assert rows_in(text, "a.txt") == expected
    assert rows_in(table.format(8) + table.format(6), "a.txt") is None


def test_settings_name_the_rows_of_a_sweep_but_not_of_a_history():
    assert rows_in("lr,val_acc\n0.1,0.81\n0.01,0.91\n", "sweep.csv") == {"lr=0.1": 0.81, "lr=0.01": 0.91}
    assert rows_in("lr,val_acc\n0.1,0.7\n0.1,0.81\n0.01,0.91\n", "sweep.csv") is None
    assert rows_in("augmentation,acc\nflip,0.81\nmixup,0.91\n", "a.csv") == {"flip": 0.81, "mixup": 0.91}


@pytest.mark.parametrize("text", ["0.91 (0.02)", "0.91 [0.89, 0.93]", "0.91 +- 0.1", "tensor(0.91)", "**0,91**"])
def test_forms_of_a_figure(text):
    assert figure_in(text) == 0.91


@pytest.mark.parametrize(
    ("section", "key"),
    [("official_metrics", "f1"), ("qa_metrics", "f1"), ("holdout", "test_f1"), ("bert_metrics", None), ("model", None)],
)
def test_a_section_adds_only_its_split(section, key):
    assert scores_in({section: {"f1": 0.8}}) == ({key: 0.8} if key else {})


@pytest.mark.parametrize("name", ["results/{}_metrics.json", "results/{}.json"])
def test_a_little_known_model_is_ranked_with_the_well_known_ones(tmp_path, name):
    scores = {"cnn": 0.81, "lstm": 0.71, "proposed": 0.91}
    write(tmp_path, {name.format(model): json.dumps({"accuracy": score}) for model, score in scores.items()})
    assert len(runs_in(tmp_path)) == 3


def test_nested_folders_of_add_scalars_are_one_run_with_its_log(tmp_path):
    for tag, split, start in (("Acc", "val", 0.5), ("loss", "train", 0.9), ("loss", "val", 0.8)):
        scalars = [(epoch, tag, start + epoch / 64) for epoch in range(6)]
        write_events(tmp_path / "cnn/tensorboard" / tag / split, scalars, name="events.out.tfevents.1700000000.host")
    write(tmp_path, {"cnn/log.txt": "".join(f"Epoch {n + 1} val_acc: {0.5 + n / 64:.6f}\n" for n in range(6))})
    (run,) = runs_in(tmp_path).values()
    assert (set(run.history.evaluation), set(run.history.training)) == ({"eval_accuracy", "eval_loss"}, {"loss"})


def test_one_models_checkpoints_do_not_resume_anothers(tmp_path):
    rows = [("unet", range(1, 6)), ("vit", range(4, 9))]
    lines = [f"{model},{epoch},9,0.{len(model)}{epoch}\n" for model, epochs in rows for epoch in epochs]
    write(tmp_path, {"eval_checkpoints.csv": "model,epoch,val_size,dice\n" + "".join(lines)})
    assert [run.history.series("eval_dice").values.max() for run in runs_in(tmp_path).values()] == [0.45, 0.38]


def test_a_short_log_that_lacks_an_epoch_is_its_historys_run_among_many(tmp_path):
    for number in range(10):
        losses = [round(2 - 0.1371 * epoch - 0.0113 * number, 4) for epoch in range(6)]
        write(tmp_path, {f"m{number}_history.json": json.dumps({"train_loss": losses})})
    lines = [f"Epoch {epoch}/9 train_loss: {loss:.4f}\n" for epoch, loss in enumerate(losses, 1) if epoch != 2]
    write(tmp_path, {"train.log": "".join(lines)})
    assert len(runs_in(tmp_path)) == 10


@pytest.mark.parametrize(("status", "ended"), [("FAILED", False), ("5", False), ("RUNNING", None)])
def test_a_failed_mlflow_run_says_so(status, ended):
    metrics = {"rmse": np.array([[1000.0, 3.5, 0]])}
    run = tracked_run(run_id="a", name="a", experiment="e", status=status, start_time=1, params={}, metrics=metrics)
    (record,) = records_of(run)
    assert (record.run.ended, FAILED in record.run.notices) == (ended, ended is False)
