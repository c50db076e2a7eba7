"""Runs that are spread over files which share few or no values."""

from dataclasses import replace

import pytest

import generator
from generator.model.history import map_series
from generator.readers import read_records
from generator.sources.agreement import compare
from generator.sources.merge import merge
from tests.event_files import START_TIME, write_events
from tests.runs import falling, standings_of, state, write
from tests.sources.records import losses, rows_of, runs_in, write_console, write_table

LOSS = dict(zip(range(10, 401, 10), falling().tolist(), strict=True))
EVAL_LOSS = {100: 1.1, 200: 0.9, 300: 0.8, 400: 0.85}


def training_rows(factor=1):
    return [{"step": step, "train_loss": factor * loss} for step, loss in LOSS.items()]


def evaluation_rows(factor=1):
    return [{"step": step, "val_loss": factor * loss} for step, loss in EVAL_LOSS.items()]


def evaluations(run):
    series = run.history.series("eval_loss")
    return dict(zip(series.steps.tolist(), series.values.tolist(), strict=True))


def scalars(factor=1, first_step=0, rate=1e-3):
    rows = [[(step, "loss", factor * loss), (step, "lr", rate)] for step, loss in LOSS.items() if step >= first_step]
    return [scalar for row in rows for scalar in row]


@pytest.mark.parametrize("pattern", ["{run}/{split}_log.csv", "{run}_{split}.csv", "{run}/{split}/history.csv"])
def test_training_in_one_file_and_validation_in_another_are_one_run(tmp_path, pattern):
    for name, factor in (("a", 1), ("b", 2)):
        write_table(tmp_path / pattern.format(run=name, split="train"), training_rows(factor))
        write_table(tmp_path / pattern.format(run=name, split="val"), evaluation_rows(factor))
    first, second = runs_in(tmp_path).values()
    assert (losses(first), evaluations(first)) == (LOSS, EVAL_LOSS)
    assert evaluations(second)[400] == 2 * EVAL_LOSS[400]


def test_validation_by_epoch_is_placed_by_the_training_logs_epochs(tmp_path):
    write_table(tmp_path / "train.csv", [{**row, "epoch": row["step"] / 100} for row in training_rows()])
    write_table(tmp_path / "val.csv", [{"epoch": step // 100, "val_loss": loss} for step, loss in EVAL_LOSS.items()])
    (run,) = runs_in(tmp_path).values()
    assert evaluations(run) == EVAL_LOSS


def test_a_validation_log_that_counts_epochs_from_zero_is_lined_up_with_the_training_log(tmp_path):
    write_table(tmp_path / "train.csv", [{"epoch": epoch, "train_loss": 4 - epoch} for epoch in range(3)])
    write_table(tmp_path / "val.csv", [{"epoch": epoch, "val_loss": 5 - epoch} for epoch in range(3)])
    (run,) = runs_in(tmp_path).values()
    assert {step: loss + 1 for step, loss in losses(run).items()} == evaluations(run)


def test_the_two_folders_of_keras_are_one_run_by_epoch(tmp_path):
    for folder, factor in (("train", 1), ("validation", 2)):
        rows = [(epoch, "epoch_loss", factor / (epoch + 1)) for epoch in range(4)]
        write_events(tmp_path / "plain" / folder, [*rows, (400, "evaluation_loss_vs_iterations", 0.5)])
    (run,) = generator.summarize(tmp_path)["runs"]
    assert (run["name"], run["loss"]["value"], run["score"]["value"]) == ("plain", 0.25, 0.5)
    assert "epoch 4" in run["verdict"]


def test_event_files_whose_steps_are_a_tables_epochs_go_by_epoch(tmp_path):
    write_events(tmp_path, [(epoch, "val/loss", 1 / epoch) for epoch in range(1, 5)])
    write_table(tmp_path / "results.csv", [{"epoch": epoch, "val/loss": 1 / epoch} for epoch in range(1, 5)])
    (run,) = runs_in(tmp_path).values()
    assert (run.read_from, run.timeline.place(run.step)) == (("events", "table"), "epoch 4")


def test_files_with_unrelated_names_do_not_complete_each_other(tmp_path):
    write_table(tmp_path / "bert_train.csv", training_rows())
    write_table(tmp_path / "gpt_val.csv", evaluation_rows())
    assert len(runs_in(tmp_path)) == 2


def test_validation_that_counts_something_else_is_not_put_on_the_training_steps(tmp_path):
    write_table(tmp_path / "train.csv", training_rows())
    write_table(tmp_path / "val.csv", [{**row, "step": row["step"] // 100} for row in evaluation_rows()])
    assert len(runs_in(tmp_path)) == 2


def test_event_files_written_in_lockstep_are_the_processes_of_one_run(tmp_path):
    for rank in range(4):
        write_events(tmp_path, scalars(1 + rank / 10), name=f"events.out.tfevents.{START_TIME}.host.{100 + rank}.0")
    (run,) = runs_in(tmp_path).values()
    assert losses(run) == pytest.approx(LOSS)
    assert "Those of the first are shown" in run.notices[0]


@pytest.mark.parametrize(("start", "rate"), [(START_TIME + 60, 1e-3), (START_TIME, 2e-3)], ids=["later", "other rate"])
def test_other_runs_in_the_same_folder_are_no_processes(tmp_path, start, rate):
    write_events(tmp_path, scalars(), name="events.out.tfevents.1.host.1.0")
    write_events(tmp_path, scalars(1.1, rate=rate), start=start, name="events.out.tfevents.2.host.2.0")
    assert len(runs_in(tmp_path)) == 2


@pytest.mark.parametrize(("numbers", "run_count"), [((0, 1, 2), 1), ((4, 8, 16), 3)], ids=["GPU", "LoRA"])
def test_logs_named_by_rank_are_one_run_only_from_rank_zero(tmp_path, numbers, run_count):
    for number in numbers:
        write_table(tmp_path / f"rank{number}.csv", training_rows(1 + number / 10))
    assert len(runs_in(tmp_path)) == run_count


def test_a_restart_in_the_same_folder_replaces_the_rows_it_redid_even_with_another_rate(tmp_path):
    write_events(tmp_path, scalars()[:50], name="events.out.tfevents.1.host.1.0")
    later = scalars(0.5, first_step=200, rate=1e-4)
    write_events(tmp_path, later, start=START_TIME + 999, name="events.out.tfevents.2.host.2.0")
    (run,) = runs_in(tmp_path).values()
    assert losses(run) == pytest.approx({step: loss if step < 200 else loss / 2 for step, loss in LOSS.items()})


def test_a_log_that_has_lost_lines_still_joins_its_state(tmp_path):
    content = state(summary=True)
    write(tmp_path / "out", content)
    write_console(tmp_path / "output.log", rows_of(content)[:-1:3])
    assert [run.read_from for run in runs_in(tmp_path).values()] == [("state", "console")]


@pytest.mark.parametrize("has_bars", [True, False])
@pytest.mark.parametrize("redone_steps", [0, 20])
def test_a_job_that_was_resumed_over_five_logs_is_one_run(tmp_path, has_bars, redone_steps):
    for number, first_step in enumerate(range(0, 400, 80)):
        lines = ["  0%| | 0/400 [00:00<?, ?it/s]"]
        for step in range(first_step + 10, min(first_step + 80 + redone_steps, 400) + 1, 10):
            lines.append(f"{step // 4:3}%|#| {step}/400 [00:01<00:01,  2.00it/s]")
            lines.append(str({"loss": round(LOSS[step], 4), "learning_rate": (400 - step) * 1e-7, "epoch": step / 400}))
        lines = [line for line in lines if has_bars or "it/s" not in line]
        (tmp_path / f"slurm-{998 + number}.out").write_text("\n".join(lines) + "\n")
    (run,) = runs_in(tmp_path).values()
    assert list(losses(run).values()) == pytest.approx(list(LOSS.values()), abs=1e-4)


def epoch_rows():
    return [{"epoch": n, "loss": round(1 / (n + 1), 4), "val_loss": round(1 / n + 0.0123, 4)} for n in range(1, 7)]


@pytest.mark.parametrize(("shift", "run_count"), [(0, 1), (0.01, 2)])
def test_equal_evaluations_outweigh_a_loss_that_was_averaged_differently(tmp_path, shift, run_count):
    write_table(tmp_path / "history.csv", epoch_rows())
    lines = [
        f"Epoch {row['epoch']}/6\n9/9 - 1s - loss: {row['loss'] + 0.05:.4f} - val_loss: {row['val_loss'] + shift:.4f}\n"
        for row in epoch_rows()
    ]
    (tmp_path / "train.log").write_text("".join(lines))
    assert len(runs_in(tmp_path)) == run_count


def test_a_table_with_only_parts_of_the_loss_is_compared_within_their_rounding(tmp_path):
    exact = [{"epoch": n, "val/box_loss": 1 / (n + 2.1), "val/accuracy": 1 - 1 / (n + 1.3)} for n in range(1, 7)]
    write_table(tmp_path / "exact.csv", exact)
    write_table(tmp_path / "results.csv", [{key: round(value, 5) for key, value in row.items()} for row in exact])
    assert len(runs_in(tmp_path)) == 1


def test_a_row_that_sums_up_a_log_agrees_with_it_and_takes_none_of_its_rows(tmp_path):
    rows = [{"step": 10 * n, "loss": 1 / (n + 2), "eval_loss": 1 / (n + 1.5)} for n in range(1, 7)]
    (exact,) = read_records(write_table(tmp_path / "log.csv", rows))
    log = replace(exact, has_exact_steps=False)
    last_row = map_series(exact.run.history, lambda series: series.since(60))
    summary = replace(exact, run=replace(exact.run, history=last_row), files=(tmp_path / "export.csv",))
    assert compare(summary, log).values == {rows[-1]["loss"], rows[-1]["eval_loss"]}
    assert len(merge([summary, log]).history.series("eval_loss")) == 6


def test_lightnings_means_of_an_epoch_are_not_taken_for_evaluations(tmp_path):
    rows = [{"step": step, "train_loss_step": 1 / step, "acc_step": 1 - 1 / step} for step in range(1, 13)]
    rows += [{"step": step, "train_loss_epoch": 2 / step, "acc_epoch": 1 - 2 / step} for step in (4, 8, 12)]
    write_table(tmp_path / "metrics.csv", sorted(rows, key=lambda row: row["step"]))
    (report,) = standings_of({}, [tmp_path]).reports
    assert report.origin.unplaced_keys == ()
