import numpy as np
import pytest

from generator.model.errors import UnreadableError
from generator.model.history import BY_EPOCH
from generator.readers.base import run_from_columns, run_from_results, run_from_rows
from generator.readers.history import Column
from generator.readers.rows import WALL_TIME


def column(steps, values):
    return Column(np.array(steps), np.array(values, dtype=float))


def test_a_printed_summary_ends_the_training_and_later_rows_are_results():
    rows = [
        {"step": 10, "loss": "2.5", "epoch": 0.5, WALL_TIME: 100},
        {"step": 20, "loss": 1.5, "eval_loss": 1.7, "epoch": 1, WALL_TIME: 160},
        {"train_runtime": 70, "train_loss": 2.0, "epoch": 1},
        {"eval_loss": 1.6, "epoch": 1},
    ]
    run = run_from_rows(rows, "console", by_trainer=True)
    assert (run.step, run.epoch, run.ended, run.max_steps) == (20, 1, True, None)
    assert run.history.series("loss").values.tolist() == [2.5, 1.5]
    assert run.history.wall_times.values.tolist() == [100, 160]
    assert run.history.after_training == {"eval_loss": 1.6}


@pytest.mark.parametrize(("max_steps", "ended"), [(None, None), (30, False), (20, True)])
def test_without_a_summary_only_a_plan_tells_whether_the_run_ended(max_steps, ended):
    run = run_from_rows([{"step": 20, "loss": 1}], "table", by_trainer=False, max_steps=max_steps)
    assert run.ended is ended
    assert run.trainer is None


def test_rows_with_the_same_rounded_epoch_are_all_kept():
    rows = [{"loss": loss, "epoch": epoch} for loss, epoch in [(5, 0), (4, 0), (3, 0.01), (2, 0.01), (1, 0.02)]]
    run = run_from_rows([*rows, {"eval_loss": 2, "epoch": 0.02}], "console", by_trainer=True)
    assert run.timeline == BY_EPOCH
    assert run.history.series("loss").steps.tolist() == [2_500, 5_000, 7_500, 10_000, 20_000]
    assert run.history.series("eval_loss").steps.tolist() == [20_000]


def test_rows_with_neither_step_nor_epoch_are_refused():
    with pytest.raises(UnreadableError, match="no step and no epoch"):
        run_from_rows([{"loss": 1}], "table", by_trainer=False)


def test_evaluation_sets_without_timings_are_known_by_their_losses():
    row = {"step": 1, "eval_clean_loss": 1, "eval_clean_f1": 0.5, "eval_noisy_loss": 2}
    sets = run_from_rows([row], "notebook", by_trainer=True).history.eval_sets
    assert {found.prefix: found.keys for found in sets} == {
        "eval_clean": ("eval_clean_loss", "eval_clean_f1"),
        "eval_noisy": ("eval_noisy_loss",),
    }


def test_columns_keep_the_redone_value_of_a_step():
    columns = {"loss": column([1, 2, 2], [3, 9, 2]), "eval_loss": column([2], [4]), "eval_runtime": column([2], [7])}
    run = run_from_columns(columns, "events", by_trainer=True, summary={"train_runtime": 9, "total_flos": 5})
    assert run.history.series("loss").values.tolist() == [3, 2]
    assert run.history.eval_sets[0].runtime.values.tolist() == [7]
    assert (run.step, run.ended, run.flos) == (2, True, 5)


def test_results_leave_out_timings_and_counters():
    run = run_from_results({"eval_loss": 1, "eval_runtime": 2, "epoch": 3}, "events", step=40)
    assert (run.step, run.history.after_training) == (40, {"eval_loss": 1})


@pytest.mark.parametrize("place", ["step", "epoch"])
def test_rows_in_many_batches_give_the_same_run(monkeypatch, place):
    rows = [{"eval_loss" if number % 3 else "loss": 1 / number, place: number} for number in range(1, 20)]
    rows[4]["eval_loss"] = "0.2"
    rows.append({"train_runtime": 9, "train_loss": 1, place: 19})
    whole = run_from_rows(rows, "console", by_trainer=True)
    monkeypatch.setattr("generator.readers.rows.ROWS_PER_BATCH", 4)
    batched = run_from_rows(rows, "console", by_trainer=True)
    assert batched.ended
    for key in ("loss", "eval_loss"):
        assert batched.history.series(key).steps.tolist() == whole.history.series(key).steps.tolist()
        assert batched.history.series(key).values.tolist() == [float(row[key]) for row in rows if key in row]
