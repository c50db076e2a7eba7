"""Histories, long tables and final scores, as people's own scripts and other frameworks save them."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generator import readers
from generator.model.errors import UnreadableError

LOSS = [1.5, 1.25, 0.75]
VAL_LOSS = [1.75, 1.375, 1.125]
KERAS = {"loss": LOSS, "val_loss": VAL_LOSS}
BY_EPOCH = {
    "loss": {"epoch 1": 1.5, "epoch 2": 1.25, "epoch 3": 0.75},
    "eval_loss": {"epoch 1": 1.75, "epoch 2": 1.375, "epoch 3": 1.125},
}


@pytest.fixture
def read(tmp_path):
    """The records that a search finds in a file with this text, or with this value as JSON."""

    def read(content, name="history.json"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return readers.read_records(path) if readers.readers_by_name(name, path.read_bytes()) else []

    return read


def curves(record):
    run = record.run
    return {
        key: dict(zip(map(run.timeline.place, series.steps.tolist()), series.values.tolist(), strict=True))
        for key, series in {**run.history.training, **run.history.evaluation}.items()
    }


@pytest.mark.parametrize(
    "content",
    [
        KERAS,
        json.dumps(KERAS, indent=2),
        {"history": KERAS, "class_weights": [1, 2]},
        {"epoch": [0, 1, 2], **KERAS},
        {"train_losses": LOSS, "valid_losses": list(map(str, VAL_LOSS))},
        {"train": {"loss": LOSS}, "val": {"loss": VAL_LOSS}},
        {"loss": {"train": LOSS, "val": VAL_LOSS}},
        {n + 1: {"train_loss": LOSS[n], "val_loss": VAL_LOSS[n]} for n in range(3)},
        {f"epoch_{n}": {"train_loss": LOSS[n], "val_loss": VAL_LOSS[n]} for n in range(3)},
        {key: dict(enumerate(values)) for key, values in KERAS.items()},
        {"history": [{"epoch": n + 1, "train": {"loss": LOSS[n]}, "val": {"loss": VAL_LOSS[n]}} for n in range(3)]},
        {
            split: [{"epoch": epoch, "loss": loss} for epoch, loss in enumerate(losses, 1)]
            for split, losses in (("train", LOSS), ("val", VAL_LOSS))
        },
    ],
)
def test_a_history_in_any_layout_gives_the_same_curves(read, content):
    (record,) = read(content)
    assert curves(record) == BY_EPOCH


def test_settings_and_test_scores_around_a_history_are_read(read):
    around = {
        "seed": 3,
        "config": {"lr": 0.1, "api_key": "abc"},
        "out": "/home/jo/x",
        "best_epoch": 3,
        "test_acc": "0.5",
    }
    (record,) = read({**around, "best_val_loss": 1.125, "history": KERAS})
    assert record.run.settings == {"seed": 3, "learning_rate": 0.1}
    assert record.run.final_results == {"test_accuracy": 0.5}


@pytest.mark.parametrize(
    "content",
    [
        {"cnn": {**KERAS, "seed": 1}, "vit": {"history": KERAS, "seed": 2}},
        [{"model": "cnn", "seed": 1, **KERAS}, {"model": "vit", "seed": 2, "history": KERAS}],
    ],
)
def test_several_histories_are_runs_with_their_own_names_and_settings(read, content):
    assert [(record.label, record.run.settings["seed"]) for record in read(content)] == [("cnn", 1), ("vit", 2)]


@pytest.mark.parametrize(
    ("content", "places"),
    [
        ({"loss": [4, 3, 2, 1], "val_loss": [3, 1], "epochs": 2}, ["epoch 1", "epoch 2"]),
        ({"loss": [4, 3, 2, 1], "val_loss": [3, 1], "epochs": 4}, ["epoch 2", "epoch 4"]),
        ({"loss": [4, 3, 2, 1], "val_loss": [3, 1]}, ["tracker step 2", "tracker step 4"]),
        ({"loss": [4, 3, 2], "val_loss": [3, 1]}, ["epoch 1", "epoch 2"]),
        ({"loss": [4, 3], "val_loss": [5, 3, 1]}, ["epoch 0", "epoch 1", "epoch 2"]),
        ({"steps": [5, 10, 15], "loss": LOSS, "val_steps": [7, 15], "val_loss": [3, 1]}, ["step 7", "step 15"]),
    ],
)
def test_lists_of_different_lengths_are_lined_up(read, content, places):
    (record,) = read(content)
    assert list(curves(record)["eval_loss"]) == places


def test_a_damaged_history_names_the_fault(read):
    with pytest.raises(UnreadableError, match="not valid JSON"):
        read('{"loss": [2, 1,], "val_loss": [3, 2]}')
    with pytest.raises(UnreadableError, match="entry 2 of `loss` is not a number"):
        read({"loss": [2, "1.O"], "val_loss": [3, 2]})


def test_a_word_for_no_value_is_a_gap(read):
    rows = '{"epoch": 1, "loss": 2}\n{"epoch": 2, "loss": "n/a"}\n{"epoch": 3, "loss": 1}\n'
    for (record,) in (read({"loss": [2, "n/a", 1]}), read(rows, "log.jsonl")):
        assert curves(record) == {"loss": {"epoch 1": 2, "epoch 3": 1}}


def test_a_list_that_cannot_be_placed_is_named(read):
    (record,) = read({"loss": [7, 6, 5, 4, 3, 2, 1], "val_loss": [3, 2, 1]})
    assert list(curves(record)) == ["loss"]
    assert "eval_loss" in record.run.notices[-1]


@pytest.mark.parametrize(
    "content",
    [
        {"precision": [1, 0.5, 0.2], "recall": [0.1, 0.5, 1]},
        {"fit_time": [1, 2, 3], "test_accuracy": [0.5, 0.6, 0.7]},
        {"Ada Lovelace": {"loss": LOSS}, "Alan Turing": {"loss": LOSS}},
        {"patient": "x", "loss": LOSS},
        {"profit": [1, 2], "weight_loss": [1, 2]},
        [{"text": "a", "loss": LOSS}] * 30,
        {"rows": 500, "error_rate": 0.1, "mean_length": 12.5},
        {"mnli": {"accuracy": 0.8}, "qqp": {"accuracy": 0.9}},
        {"results": {"piqa": {"acc,none": 0.7}}, "versions": {"piqa": 1}},
        {"train_loss": 0.5, "train_runtime": 9.0, "epoch": 3.0},
    ],
)
def test_other_json_holds_no_run(read, content):
    assert not read(content, "results.json")


def test_final_scores_are_a_run_only_if_alone(read):
    (record,) = read({"eval_accuracy": 0.75, "eval_samples": 40, "test_f1": 0.5}, "all_results.json")
    assert (record.only_if_alone, record.reader, curves(record)) == (True, "results", {})
    assert {result.key: result.examples for result in record.run.results} == {"eval_accuracy": 40, "test_f1": None}
    assert not read({"test_f1": 0.5}, "test_results.json")


def test_final_scores_come_with_their_settings(read):
    content = {"config": {"lr": 0.1, "top_k": 5}, "metrics": {"val_acc": 0.75, "train_loss": 1, "test": {"f1": 0.5}}}
    (record,) = read(content, "results.json")
    assert record.run.final_results == {"eval_accuracy": 0.75, "test_f1": 0.5}
    assert record.run.settings == {"learning_rate": 0.1, "top_k": 5}


def test_a_long_table_gives_a_curve_for_each_run_and_metric(read):
    rows = [
        {"run": run, "key": key, "step": step, "value": value, "timestamp": step}
        for run in "ab"
        for key, values in KERAS.items()
        for step, value in enumerate(values, 1)
    ]
    as_csv = "\n".join(",".join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)])
    for records in (read(as_csv, "export.csv"), read("\n".join(map(json.dumps, rows)), "export.jsonl")):
        assert [record.label for record in records] == ["a", "b"]
        assert {key: list(curve.values()) for key, curve in curves(records[1]).items()} == {
            "loss": LOSS,
            "eval_loss": VAL_LOSS,
        }
    assert not read(as_csv.replace("val_loss", "pulse").replace("loss", "weight"), "export.csv")
    assert not read(as_csv.replace("run,", "patient,").replace("val_loss", "error"), "export.csv")


def test_peoples_names_are_not_taken_for_metrics(read):
    rows = "".join(f"{name},{step},1\n" for name in ("Em Smith", "Ada Ter") for step in (1, 2, 3))
    assert not read("name,step,value\n" + rows, "export.csv")


def test_an_evaluators_table_is_an_evaluation_by_epoch(read):
    (record,) = read("epoch,steps,cosine_spearman\n0,50,0.5\n0,-1,0.625\n1,50,0.75\n1,-1,0.875\n", "sts_results.csv")
    assert curves(record) == {
        "eval_cosine_spearman": {"epoch 0.5": 0.5, "epoch 1": 0.625, "epoch 1.5": 0.75, "epoch 2": 0.875}
    }


def test_steps_that_start_over_in_each_epoch_are_one_run(read):
    (record,) = read("epoch,step,loss\n1,10,4\n1,20,3\n2,10,2\n2,20,1\n", "log.csv")
    assert curves(record) == {"loss": {"epoch 0.5": 4, "epoch 1": 3, "epoch 1.5": 2, "epoch 2": 1}}


@pytest.mark.parametrize(("name", "key"), [("val_log.csv", "eval_loss"), ("val_and_train.csv", "loss")])
def test_a_files_name_can_give_its_split(read, name, key):
    assert list(curves(read("step,loss\n1,2\n2,1\n", name)[0])) == [key]


def test_lightnings_table_has_its_settings_and_its_test(read, tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "hparams.yaml").write_text(f"lr: 0.01\nnet: !!python/object/apply:os.mkdir ['{marker}']\nwidth: 8\n")
    (record,) = read("epoch,step,train_loss,test_acc\n0,9,2,\n1,19,1,\n2,20,,0.75\n", "metrics.csv")
    assert record.run.settings == {"learning_rate": 0.01, "width": 8}
    assert record.run.final_results == {"test_accuracy": 0.75}
    assert not marker.exists()


def test_damaged_settings_cost_only_the_settings(read, tmp_path):
    (tmp_path / "hparams.yaml").write_text("lr: [0.01\n")
    (record,) = read("step,loss\n1,2\n2,1\n", "metrics.csv")
    assert record.run.notices == ("hparams.yaml was not used: not valid YAML; use the file as it was written.",)


def test_ultralytics_table_has_its_plan_and_the_settings_that_it_used(read, tmp_path):
    (tmp_path / "args.yaml").write_text("epochs: 2\nimgsz: 640\noptimizer: auto\nlr0: 0.01\nsave_txt: false\n")
    header = "  epoch,  train/box_loss,  metrics/mAP50(B),  val/box_loss\n"
    (record,) = read(header + "1,2,0.25,3\n2,1,0.5,2\n", "results.csv")
    assert (record.run.ended, record.run.settings["imgsz"], len(record.run.settings)) == (True, 640, 3)
    assert [eval_set.keys for eval_set in record.run.history.eval_sets] == [("eval_mAP50(B)", "eval_box_loss")]


def test_mmengines_evaluations_count_epochs(read):
    timing = {"data_time": 0.1, "time": 0.2}
    rows = []
    for epoch in (1, 2):
        rows.append({"lr": 0.1, "loss": 1, "epoch": epoch, "step": 70 * epoch, **timing})
        rows.append({"accuracy/top1": 40 * epoch, "step": epoch, **timing})
    (record,) = read("\n".join(map(json.dumps, rows)), "scalars.json")
    assert curves(record)["eval_accuracy/top1"] == {"step 70": 40, "step 140": 80}


@pytest.mark.parametrize("total", ["Total,6,3.5", "Mean,2,1.17"])
def test_a_row_of_totals_is_no_point(read, total):
    (record,) = read(f",epoch,loss\n0,1,1.5\n1,2,1.25\n2,3,0.75\n{total}\n", "log.csv")
    assert curves(record) == {"loss": BY_EPOCH["loss"]}


def test_too_many_columns_are_named_as_the_cause(read):
    with pytest.raises(UnreadableError, match="more than 5,000 columns"):
        read("step,loss," + ",".join(f"w{number}" for number in range(6_000)) + "\n1,2\n2,1\n", "log.csv")


KEYS = st.sampled_from(
    ["loss", "val_loss", "epoch", "epochs", "step", "val_step", "train", "val", "history", "f1", "0"]
)
LEAVES = st.one_of(st.none(), st.booleans(), st.floats(), st.integers(-1, 3), st.sampled_from(["", "x", "1", 10**400]))
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner), max_leaves=20)


@given(st.dictionaries(KEYS, JSON | st.lists(LEAVES, max_size=4)), st.booleans())
def test_any_json_gives_records_or_a_clear_error(read, content, has_loss):
    with contextlib.suppress(UnreadableError):
        records = read({**content, "loss": LOSS} if has_loss else content, "results.json")
        assert all(record.run.step >= 0 for record in records)
