"""What W&B, MLflow and Trackio have in common: steps, launches, status, settings and final scores."""

import json
import math
import shutil
from dataclasses import replace

import pytest

import generator
from benchmarks.inputs import states, trackers
from benchmarks.inputs.trackers import LoggedRun
from generator.readers import read_records
from tests.runs import ROOT, snapshot, until

STORES = ROOT / "tests" / "data" / "trackers"
WRITERS = {
    "wandb": lambda folder, run: trackers.write_wandb(folder / "run", run),
    "mlflow-files": lambda folder, run: trackers.write_mlflow_files(folder / "1" / "run", run),
    "mlflow-database": lambda folder, run: trackers.write_mlflow_database(folder / "mlflow.db", [run]),
    "trackio": lambda folder, run: trackers.write_trackio(folder / "project.db", [run]),
}
MLFLOW = ("mlflow-files", "mlflow-database")
WITH_ROWS = ("wandb", "trackio")
in_each_store = pytest.mark.parametrize("store", WRITERS)


@pytest.fixture
def read(tmp_path, store):
    """Writes calls into the store, and reads its records."""

    def read(calls, config=None, **more):
        return read_records(WRITERS[store](tmp_path, LoggedRun("calm-river", calls, config or {}, **more)))

    return read


def losses(steps):
    return [(step, {"train/loss": 1 / (1 + number)}) for number, step in enumerate(steps)]


def steps_of(record, key="loss"):
    return record.run.history.series(key).steps.tolist()


def trainer_calls(store, state):
    run = trackers.trainer_run(state, "", for_mlflow=store in MLFLOW)
    return run.calls, run.config


@in_each_store
def test_a_loop_gives_its_name_steps_settings_and_times(read, store):
    calls = [*losses([10, 20, 30]), (30, {"val/acc": 0.75}), (30, {"test/acc": 0.5})]
    (record,) = read(calls, {"lr": 0.01, "model": {"depth": 2}})
    run = record.run
    assert (record.name, record.reader, run.step, run.timeline.noun) == ("calm-river", store.split("-")[0], 30, "step")
    assert record.tracker_id == LoggedRun("calm-river", []).id
    assert run.history.series("loss").values.tolist() == [1, 1 / 2, 1 / 3]
    assert run.history.series("eval_accuracy").at(30) == 0.75
    assert run.final_results == {"test_accuracy": 0.5}
    assert run.settings == {"learning_rate": 0.01, "model.depth": 2}
    assert run.history.wall_times.at(20) == trackers.START_TIME + 2 * trackers.SECONDS_PER_CALL


@in_each_store
@pytest.mark.parametrize("has_finished", [True, False])
def test_the_status_is_the_trackers_and_trackio_has_none(read, store, has_finished):
    (record,) = read(losses([10, 20]), has_finished=has_finished)
    assert record.run.ended is (None if store == "trackio" else has_finished)


@in_each_store
def test_nan_is_kept(read):
    (record,) = read([(10, {"loss": 1.0}), (20, {"loss": math.nan})])
    assert math.isnan(record.run.history.series("loss").value(-1))


@in_each_store
def test_a_trainers_run_matches_its_state(read, store):
    state = states.make_state(0, 80)
    (record,) = read(*trainer_calls(store, state))
    run = record.run
    evaluations = [row for row in state["log_history"] if "eval_loss" in row]
    assert (run.step, run.max_steps, run.ended, run.epoch) == (800, 800, True, 3)
    assert run.trainer is not None
    assert run.history.totals is not None
    assert steps_of(record) == list(range(10, 801, 10))
    assert run.history.series("eval_loss").values.tolist() == [row["eval_loss"] for row in evaluations]


@in_each_store
def test_a_trainer_that_raised_is_unfinished_though_the_tracker_says_finished(read, store):
    (record,) = read(*trainer_calls(store, until(states.make_state(0, 80), 500)))
    assert (record.run.step, record.run.ended) == (500, False)


@in_each_store
def test_an_evaluation_after_the_trainers_closing_row_is_a_result(read, store):
    state = states.make_state(0, 40)
    state["log_history"].append({"step": 400, "epoch": 3.0, "eval_loss": 0.125})
    (record,) = read(*trainer_calls(store, state))
    assert record.run.final_results == {"eval_loss": 0.125}
    assert record.run.history.series("eval_loss").value(-1) != 0.125


@in_each_store
def test_a_resume_is_one_run_with_the_later_values(tmp_path, store):
    calls = [(step, {"loss": loss}) for step, loss in [(10, 5), (20, 4), (30, 3), (40, 9), (30, 2.5), (40, 2), (50, 1)]]
    WRITERS[store](tmp_path, LoggedRun("resumed", calls))
    history = generator.load(tmp_path).history()
    assert history["value"].tolist() == [5, 4, 2.5, 2, 1]


@in_each_store
def test_training_again_from_the_start_is_another_run(tmp_path, store):
    again = [(step, {"train/loss": 7 - step / 10}) for step in (10, 20)]
    WRITERS[store](tmp_path, LoggedRun("twice", [*losses([10, 20, 30]), *again]))
    runs = generator.summarize(tmp_path)["runs"]
    assert sorted((run["name"], run["step"]) for run in runs) == [("twice", 30), ("twice (2)", 20)]


@in_each_store
def test_a_count_of_calls_is_not_called_a_step(read):
    (record,) = read(losses(range(5)))
    assert record.run.timeline.noun == "tracker step"


@in_each_store
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("logs_epoch", [True, False])
def test_one_row_for_each_epoch_goes_by_epoch(read, first, logs_epoch):
    calls = [(n, {"loss": 9 - n, "epoch": n} if logs_epoch else {"loss": 9 - n}) for n in range(first, first + 4)]
    (record,) = read(calls, {} if logs_epoch else {"epochs": 4})
    assert [record.run.timeline.place(step) for step in steps_of(record)] == [f"epoch {n}" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize("store", WITH_ROWS)
def test_a_logged_counter_gives_the_true_steps(read):
    (record,) = read([(0, {"loss": 2, "iter": 100}), (1, {"loss": 1, "iter": 200}), (2, {"val/loss": 1.5})])
    assert (steps_of(record), steps_of(record, "eval_loss"), record.run.timeline.noun) == ([100, 200], [200], "step")


@pytest.mark.parametrize("store", WITH_ROWS)
def test_a_counter_that_starts_again_with_each_epoch_loses_no_value(read):
    rows = [{"loss": 1.0, "step": batch, "epoch": epoch} for epoch in (1, 2) for batch in (10, 20, 30)]
    (record,) = read(list(enumerate(rows)))
    assert (steps_of(record), record.run.timeline.noun) == ([1, 2, 3, 4, 5, 6], "tracker step")


@pytest.mark.parametrize("store", WITH_ROWS)
def test_media_give_no_curve(read):
    image = {"_type": "image-file", "width": 8, "path": "media/a.png"}
    (record,) = read([(step, {"loss": 1.0, "sample": image, "note": "text"}) for step in (10, 20)])
    assert list(record.run.history.training) == ["loss"]


@pytest.mark.parametrize("store", MLFLOW)
def test_values_logged_with_no_step_are_counted(read):
    (record,) = read([(0, {key: value}) for value in (3, 2, 1) for key in ("val_loss", "loss")])
    assert steps_of(record) == steps_of(record, "eval_loss") == [1, 2, 3]


@pytest.mark.parametrize("store", MLFLOW)
def test_a_score_logged_afterwards_with_no_step_is_a_result(read):
    calls = [(step, {"loss": 1 / step, "val_acc": step / 100}) for step in (10, 20)]
    (record,) = read([*calls, (0, {"val_acc": 0.25, "loss": 0.05}), (0, {"f1": 0.5})])
    assert steps_of(record, "eval_accuracy") == [10, 20]
    assert record.run.final_results == {"eval_accuracy": 0.25, "loss": 0.05, "f1": 0.5}


@in_each_store
def test_one_value_for_each_metric_is_a_run_with_final_scores(read):
    (record,) = read([(0, {"training_accuracy": 1.0, "test_accuracy": 0.75})], {"C": 0.5})
    assert record.run.final_results == {"train_accuracy": 1.0, "test_accuracy": 0.75}
    assert (bool(record.densest_series), record.only_evaluated, record.run.settings) == (False, False, {"C": 0.5})


@in_each_store
def test_a_run_that_has_just_begun_has_no_final_scores(read):
    (record,) = read(losses([10]), has_finished=False)
    assert (steps_of(record), record.run.results) == ([10], [])


@in_each_store
def test_a_run_that_died_before_training_is_no_run(read):
    assert read([(0, {"parameter_count": 1000})], has_finished=False) == []


@in_each_store
def test_nothing_private_reaches_the_site(tmp_path, build, store):
    token = "hf_" + "PLANTED123" * 3
    config = {"lr": 0.1, "api_key": "PLANTED", "data": "/home/PLANTED/x", "x": token, "db": {"password": "PLANTED"}}
    calls = [(step, {"loss": 1 / step, token: 1.0}) for step in (10, 20)]
    WRITERS[store](tmp_path / "runs", LoggedRun("/home/PLANTED/outputs/bert", calls, config))
    (run,) = build().runs
    assert (run["name"], run["hyperparameters"]) == ("bert", {"learning_rate": 0.1})
    assert [name for name, content in snapshot(tmp_path / "site").items() if b"planted" in content.lower()] == []


@pytest.mark.parametrize(
    ("file", "runs"),
    [
        ("run-trainer.wandb", [("dry-hill-16", "finished", 60, 1.683007, 93)]),
        ("run-lightning.wandb", [("brisk-river-6", "finished", 120, 0.417328, 68)]),
        ("run-version-0.16.wandb", [("amber-river-4", "finished", 160, 0.102528, 33)]),
        ("run-secrets.wandb", [("dry-hill-14", "finished", 160, 0.106294, 53)]),
        ("trackio-killed.db", [("dry-field-14", "unknown", 104, 0.167797, 32)]),
        (
            "trackio-0.5.db",
            [("brisk-cloud-1", "unknown", 160, 0.08346, 70), ("fresh-river-6", "unknown", 160, 0.101414, 77)],
        ),
        (
            "trackio-0.2.db",
            [("brisk-hill-2", "unknown", 160, 0.634806, None), ("calm-river-1", "unknown", 160, 0.137239, None)],
        ),
    ],
)
def test_stores_that_the_real_libraries_wrote(tmp_path, file, runs):
    for path in STORES.glob(f"{file}*"):
        shutil.copy(path, tmp_path)
    before = snapshot(tmp_path)
    summary = generator.summarize(tmp_path)
    found = [
        (run["name"], run["status"], run["step"], round(run["loss"]["value"], 6), run["hyperparameters"].get("seed"))
        for run in summary["runs"]
    ]
    assert sorted(found) == runs
    assert "FAKESECRET" not in json.dumps(summary)
    assert snapshot(tmp_path) == before


def test_machine_readings_are_placed_by_their_time_and_thinned(tmp_path):
    def reading(call):
        time = trackers.protobuf(1, trackers.START_TIME + call * trackers.SECONDS_PER_CALL)
        items = trackers.wandb_items({"gpu.1.gpu": call / 10, "disk./home/ann.usageGB": 1}, item_field=3)
        return trackers.protobuf(7, trackers.protobuf(2, time) + items)

    run = LoggedRun("run", losses(range(10, 9001, 10)))
    (record,) = read_records(trackers.write_wandb(tmp_path / "run", run, map(reading, range(1, 901))))
    ((name, series),) = record.run.history.machine.items()
    assert (name, len(series)) == ("GPU 1 utilisation (%)", 300)
    assert (series.at(30), series.at(9000)) == pytest.approx((0.2, 89.9))


@pytest.mark.parametrize("store", MLFLOW)
def test_mlflows_readings_are_no_metrics(tmp_path, store):
    run = LoggedRun("run", losses([10, 20]))
    run = replace(run, calls=[run.calls[0], (0, {"system/cpu_utilization_percentage": 50}), run.calls[1]])
    (record,) = read_records(WRITERS[store](tmp_path, run))
    assert list(record.run.history.training) == ["loss"]
    assert record.run.history.machine["CPU utilisation (%)"].at(20) == 50
