"""Scores that files print and no run took are named, and those that a run should take are taken."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from generator.model.printed_scores import PrintedScore, without_shown
from generator.model.results import Result
from generator.readers import read_records
from generator.readers.loops import loop_records
from generator.sources.merge import merge
from generator.sources.unread import printed_scores
from tests.event_files import write_events
from tests.sources.records import runs_in

LOSSES = "".join(f"Epoch {n}/3 loss: 0.{9 - n}5\n" for n in (1, 2, 3))


def evaluated(last, epochs=(1, 2, 3), planned=3):
    return "".join(f"Epoch {n}/{planned} loss: 0.{9 - n}{last} val accuracy: 0.{n + 2}{last}1\n" for n in epochs)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def notebook(*cells):
    """Each cell is a heading, or its code and its output."""
    saved = [
        {"cell_type": "markdown", "source": cell}
        if isinstance(cell, str)
        else {"cell_type": "code", "source": cell[0], "outputs": [{"output_type": "stream", "text": cell[1]}]}
        for cell in cells
    ]
    return json.dumps({"cells": saved})


def screen(cli, folder):
    result = cli("check", folder)
    return " ".join((result.out + result.err).split())


def test_a_run_with_no_score_names_the_printed_one_in_place_of_a_denial(cli, tmp_path):
    later = ("", "Map: 100%|###| 5/5\nTrain accuracy: 0.99\nHeld-out F1 = 0.8123\n")
    files = {"a.ipynb": notebook(("", LOSSES + LOSSES.replace("5\n", "7\n")), later)}
    text = screen(cli, write(tmp_path, files))
    assert "A printed score could not be tied to it: F1 0.8123 in cell 2 of a.ipynb" in text
    assert "o evaluation" not in text


def test_the_denial_stays_where_nothing_is_printed(cli, tmp_path):
    assert "It logged no evaluation" in screen(cli, write(tmp_path, {"a.log": LOSSES + "Target accuracy: 0.99\n"}))


def test_a_test_log_beside_a_run_is_named_and_fails_nothing(cli, tmp_path):
    write(tmp_path, {"a/train.log": evaluated(1), "b/train.log": evaluated(2), "a/TEST.log": "EER : 0.2340\n"})
    assert "not tied to a run: EER 0.2340 in TEST.log near a" in screen(cli, tmp_path)
    assert cli("check", tmp_path, "--strict").status == 0


def test_a_score_that_a_run_has_is_not_named(cli, tmp_path):
    write(tmp_path, {"a.log": evaluated(1) + "Test accuracy: 0.8123\n", "summary.log": "Test accuracy: 81.2%\n"})
    assert "tied to" not in screen(cli, tmp_path)


@pytest.mark.parametrize("name", ["eval.log", "notes.txt"])
def test_scores_with_no_run_are_named_in_the_error(cli, tmp_path, name):
    text = screen(cli, write(tmp_path, {name: "Top-1 accuracy using the small net: 0.7571\n"}))
    assert f"accuracy 0.7571 in {name}" in text
    assert "no run here" not in text


def test_a_log_is_found_under_any_txt_name(tmp_path):
    runs = runs_in(write(tmp_path, {"wide.txt": evaluated(1), "deep.txt": evaluated(7), "requirements.txt": "a==1.0"}))
    assert sorted(runs) == ["deep", "wide"]


@pytest.mark.parametrize("index", [("", "", ""), (",", "0,", "1,")])
def test_a_keras_history_needs_no_epoch_column(tmp_path, index):
    table = "{}loss,val_loss\n{}0.9,0.8\n{}0.5,0.6\n".format(*index)
    (run,) = runs_in(write(tmp_path, {"history.csv": table})).values()
    assert (run.epoch, run.history.series("eval_loss").values.tolist()) == (2, [0.8, 0.6])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("history.csv", "train_loss,train_acc,val_loss,val_acc\n0.5,0.4,0.8,0.5\n0.9,0.6,0.6,0.7\n"),
        ("wide.csv", "Train Loss;Val Loss;LR;epoch_time\n0,9;0,8;0,01;31\n;;;\n0,5;0,6;0,01;30\n"),
    ],
)
def test_the_rows_of_any_history_without_a_counter_are_epochs(tmp_path, name, text):
    (run,) = runs_in(write(tmp_path, {name: text})).values()
    assert (run.epoch, run.history.series("eval_loss").values.tolist()) == (2, [0.8, 0.6])
    assert "Each row is taken to be one epoch's." in run.notices[-1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("history.csv", "dropout,train_loss,val_loss\n0.1,0.9,0.8\n0.2,0.5,0.6\n"),
        ("history.csv", "lr,train_loss,val_loss\n0.1,0.9,0.8\n0.2,0.5,0.6\n"),
        ("history.csv", ",train_loss,val_loss\nwide,0.9,0.8\ndeep,0.5,0.6\n"),
        ("history.csv", "train_loss,val_loss\n0.9,\n0.7,\n0.5,0.6\n"),
        ("history.csv", "train_loss,val_loss\n0.9,0.8\n"),
        ("folds.csv", "train_loss,val_loss\n0.51,0.8\n0.53,0.7\n0.52,0.6\n"),
    ],
)
def test_rows_for_settings_models_batches_or_folds_are_no_epochs(tmp_path, name, text):
    assert len(runs_in(write(tmp_path, {name: text, "train.log": evaluated(1)}))) == 1


@pytest.mark.parametrize(("figure", "is_unnamed"), [("Macro F1", True), ("Train F1", False), ("Acc", False)])
def test_a_score_on_unnamed_data_is_not_denied(cli, tmp_path, figure, is_unnamed):
    log = "".join(f"Epoch {n} — Loss: 0.{9 - n}271 | {figure}: 0.7{n}15\n" for n in (1, 2, 3))
    printed = screen(cli, write(tmp_path, {"a.log": log, "b.log": evaluated(1), "c.log": evaluated(7)}))
    assert ("Its log doesn't name the data behind “macro_f1”" in printed) == is_unnamed
    assert ("No evaluation was found" in printed) != is_unnamed


@pytest.mark.parametrize("other", ["# DenseNet", "# Wide lattice"])
def test_one_model_never_resumes_another(tmp_path, other):
    cells = ["# ResNet", ("", evaluated(1, (1, 2, 3, 4), 4)), other, ("", evaluated(2, (3, 4), 4))]
    runs = runs_in(write(tmp_path, {"a.ipynb": notebook(*cells)})).values()
    assert [run.history.series("eval_accuracy").value(-1) for run in runs] == [0.611, 0.621]


def test_the_variable_shows_whose_test_score_is_printed(tmp_path):
    tested = ("small_net.evaluate(x)", "Small Test Accuracy: 0.8123\n")
    cells = ["# A CNN", ("small_net.fit(x)", evaluated(1)), "# Now MobileNet", tested]
    (run,) = runs_in(write(tmp_path, {"a.ipynb": notebook(*cells)})).values()
    assert run.final_results == {"test_accuracy": 0.8123}


def test_a_summary_of_rounds_is_no_run(tmp_path):
    summary = ("", "Iteration 1: Acc: 74.0%\nIteration 2: Acc: 75.0%\n")
    assert len(runs_in(write(tmp_path, {"a.ipynb": notebook(("", evaluated(1)), summary)}))) == 1


def runs_of(log):
    return [record.run for record in loop_records(log.encode(), "console")]


@pytest.mark.parametrize("counter", ["", " {step}/12"])
def test_every_evaluation_within_an_epoch_counts(counter):
    log = ""
    for step in range(12):
        log += f"epoch:{step // 6 + 1}{counter.format(step=step)} loss:0.{99 - step}\n"
        log += f"[eval] f1=0.{50 + step}\n" * (step % 3 == 2)
    (run,) = runs_of(log)
    assert run.history.series("eval_f1").values.tolist() == [0.52, 0.55, 0.58, 0.61]


@pytest.mark.parametrize("line", ["Config: LR=0.001, Epochs=5", "Namespace(lr=0.001, weight_decay=0.01, epoch=5)"])
def test_the_next_runs_settings_are_no_epoch(line):
    first, _ = runs_of(f"{evaluated(1, planned=5)}Early stopping triggered\n{line}\n{evaluated(2)}")
    assert (first.epoch, first.ended) == (3, True)


def test_keras_output_that_breaks_off_before_validation_is_unfinished(tmp_path):
    bar = "Epoch {n}/9\n50/50 [=====] - 3s 60ms/step - loss: 0.{n}5"
    text = "".join(bar.format(n=n) + " - val_loss: 0.4\n" for n in (1, 2)) + bar.format(n=3)
    (run,) = runs_in(write(tmp_path, {"a.ipynb": notebook(("", text))})).values()
    assert run.ended is False


def test_a_baselines_test_score_belongs_only_to_the_first_of_several_runs():
    log = f"{evaluated(1)}Baseline Test Accuracy: 0.8123\n"
    assert [run.final_results for run in runs_of(log + evaluated(2))] == [{"test_accuracy": 0.8123}, {}]
    assert [run.final_results for run in runs_of(log)] == [{}]


def test_the_imagenet_examples_older_name_for_accuracy():
    epoch = "Epoch: [{n}][0/9]\tLoss 2.{n} (2.{n})\nTest: [0/4]\tPrec@1 9.5 (9.5)\n * Prec@1 7{n}.5\n"
    (run,) = runs_of("".join(epoch.format(n=n) for n in range(3)))
    assert [series.values.tolist() for series in run.history.evaluation.values()] == [[70.5, 71.5, 72.5]]


def test_many_epoch_lines_are_read_exactly():
    (run,) = runs_of("".join(f"Epoch {n}/300 loss: 0.{999 - n} val loss: 1.{999 - n}\n" for n in range(1, 301)))
    assert run.history.series("eval_loss").values.tolist() == [float(f"1.{999 - n}") for n in range(1, 301)]
    assert (run.epoch, run.ended) == (300, True)


def test_a_merged_run_keeps_its_filed_results():
    (record,) = loop_records(evaluated(1).encode(), "console")
    results = (Result("test_f1", 0.5),)
    record = replace(record, files=(Path("a.log"),))
    with_results = replace(record, run=replace(record.run, filed_results=results))
    assert merge([record, with_results]).filed_results == results


def test_each_run_names_the_score_that_follows_its_own_training(tmp_path):
    scores = "PPL: {}\nPPL: 44.5\n"  # on two data sets, so that no reader takes them
    cells = [("", LOSSES), ("", scores.format(21.37)), ("", LOSSES.replace("5\n", "7\n")), ("", scores.format(25.19))]
    first, second = runs_in(write(tmp_path, {"a.ipynb": notebook(*cells)})).values()
    assert first.unread_scores[0].text.endswith("21.37 in cell 2 of a.ipynb")
    assert second.unread_scores[0].text.endswith("25.19 in cell 4 of a.ipynb")


@pytest.mark.parametrize(
    "cell",
    [
        (
            "Model.from_pretrained(base)",
            "       Model  Train Loss  Test Accuracy\n0  Small net      0.2011       0.812345",
        ),
        ("trainer.evaluate(news_test)", "{'eval_accuracy': 0.812345, 'eval_runtime': 1.5, 'epoch': 3.0}"),
    ],
)
def test_a_test_score_in_a_lone_row_or_under_the_name_eval_is_named(cli, tmp_path, cell):
    text = screen(cli, write(tmp_path, {"a.ipynb": notebook(("", evaluated(1)), ("", evaluated(2)), cell)}))
    assert re.search("accuracy 0.8123 (for Small net )?in cell 3 of a.ipynb", text)


def test_a_csv_log_with_only_a_test_row_is_named(cli, tmp_path):
    files = {
        "a/version_0/metrics.csv": "epoch,step,val_acc\n0,9,0.5\n1,19,0.6\n",
        "a/tested/metrics.csv": "epoch,step,test_acc\n0,0,0.8123\n",
    }
    assert "test accuracy 0.8123 in metrics.csv" in screen(cli, write(tmp_path, files))


def test_a_lone_evaluation_is_neither_called_the_best_nor_left_out(cli, tmp_path):
    report = "  precision  recall  f1-score  support\n\n  accuracy   0.{0}4   26\n  macro avg  0.55  0.54  0.51  26\n"
    logs = {f"{n}.log": f"{LOSSES}Evaluating...\nAccuracy: 0.{n}385\n{report.format(n)}" for n in (5, 6)}
    text = screen(cli, write(tmp_path, {name: log.replace("5\n", f"{name[0]}\n", 1) for name, log in logs.items()}))
    assert "leads with accuracy 0.6385" in text
    assert "during training" not in text
    assert "left out" not in text


def test_an_evaluation_after_batch_zero_is_not_the_untrained_models():
    (run,) = runs_of("".join(f"epoch:0 {n}/9 loss:0.{99 - n}\n[eval] f1=0.{50 - n}\n" for n in range(4)))
    assert run.history.series("eval_f1").steps[0] > 0


def test_a_score_after_an_earlier_training_is_not_offered_for_a_later_one(cli, tmp_path):
    cells = [("", evaluated(1)), ("", "Held-out F1 = 0.8123\n"), ("", LOSSES), ("", "Done\n")]
    assert "tied to it: F1 0.8123" not in screen(cli, write(tmp_path, {"a.ipynb": notebook(*cells)}))


def test_a_model_in_a_file_with_no_run_is_named_beside_the_runs_own_scores(cli, tmp_path):
    files = {
        "net.ipynb": notebook(("", evaluated(1)), ("svm.fit(x, y)", "Test BLEU: 0.2123\nTest BLEU: 0.2345\n")),
        "trees.log": "Test accuracy: 0.9441\n",
    }
    text = screen(cli, write(tmp_path, files))
    assert "in cell 2 of net.ipynb; test accuracy 0.9441 in trees.log" in text


def test_models_that_print_only_their_last_epoch_are_runs_of_their_own(build, tmp_path):
    def trained(kind, units, epoch, loss, accuracy):
        return (
            f"Training 2 hidden layers of {kind} with {units} units, no dropout and learning rate 0.01\n"
            f"Epoch {epoch}, Training Loss: 0.4{epoch}, Validation Loss: {loss}\nTest accuracy: {accuracy}\n\n"
        )

    dense = trained("MLPs", 8, 20, 0.91, 0.61) + trained("MLPs", 16, 20, 0.82, 0.62) + trained("MLPs", 32, 9, 0.93, 0.6)
    convolutional = trained("CNNs", 8, 12, 0.74, 0.71) + trained("CNNs", 16, 15, 0.65, 0.72)
    write(tmp_path, {"runs/a.ipynb": notebook(("", dense), ("", convolutional))})
    site = build()
    assert len(site.runs) == 5
    assert "CNNs with 16 units, no dropout and learning rate 0.01 leads with test accuracy 0.72" in site.read()


def test_a_model_that_is_announced_again_and_again_stays_one_run():
    log = "".join(f"Training the MLP\nEpoch {n}0 loss: 0.{9 - n}5\nTest accuracy: 0.{n}5\n" for n in (1, 2, 3))
    assert len(loop_records(log.encode(), "console")) == 1


def test_a_table_is_quoted_by_its_test_set_accuracy(cli, tmp_path):
    table = "| Model | Test Set Accuracy | F1 |\n| Wide | 51.20% | 0.60 |\n| Deep | 57.30% | 0.60 |\n"
    text = screen(cli, write(tmp_path, {"a.ipynb": notebook(("", LOSSES), ("", table))}))
    assert "by test accuracy: Deep 57.3 and Wide 51.2" in text


def test_the_index_says_that_scores_were_left_out(build, tmp_path):
    write(tmp_path, {"runs/a.ipynb": notebook(("", evaluated(1)), ("", "MAE=10.25\n"))})
    assert "a: Scores that were printed after training are left out" in build().read()


def test_an_early_stop_is_not_dated_by_the_last_printed_epoch(cli, tmp_path):
    text = screen(cli, write(tmp_path, {"a.log": evaluated(1, planned=9) + "Early stopping at epoch 4\n"}))
    assert "Stopped early: the log ends at epoch 3 of 9." in text


@pytest.mark.parametrize(("metric", "is_saturated"), [("rmse", False), ("accuracy", True)])
def test_a_tiny_loss_is_not_called_zero(cli, tmp_path, metric, is_saturated):
    losses = [0.08, 0.01, 1e-3, *(2e-6 - n * 1e-8 for n in range(27))]
    log = "".join(f"Epoch {n}/30 loss: {loss:.4e} val_{metric}: 0.{n + 50}\n" for n, loss in enumerate(losses, 1))
    text = screen(cli, write(tmp_path, {"a.log": log}))
    assert ("the loss is almost zero" in text) == ("memorised" in text) == is_saturated
    assert "the loss is zero" not in text


def test_event_files_of_evaluations_give_a_log_its_steps_and_its_plan_in_steps(tmp_path):
    write(tmp_path, {"a/train.log": evaluated(5, epochs=(1, 2, 3, 4), planned=4)})
    scalars = [(27 * n, "accuracy", float(f"0.{n + 2}51")) for n in (1, 2, 3, 4)]
    write_events(tmp_path / "a/eval_summaries", scalars)
    (run,) = runs_in(tmp_path).values()
    assert (run.step, run.max_steps) == (108, 108)


def test_untied_scores_are_quoted_with_their_models_and_the_best_first(cli, tmp_path):
    tested = "".join(f"Testing model: {name}\nF1={f1}\n" for name, f1 in [("Low", 0.71), ("Top", 0.93), ("Mid", 0.82)])
    text = screen(cli, write(tmp_path, {"a.log": evaluated(1), "test.log": tested}))
    assert "not tied to a run: F1 0.93 for Top, 0.82 for Mid and 0.71 for Low in test.log" in text


def test_the_notebooks_of_a_project_share_one_sentence(cli, tmp_path):
    def scored(last, error):
        return notebook(("", evaluated(last)), ("m = Auto.from_pretrained(hub)\nrun(ds['test'])", f"WER = {error}\n"))

    text = screen(cli, write(tmp_path, {"a.ipynb": scored(1, 12.75), "b.ipynb": scored(2, 0.875)}))
    assert "WER 0.875 in cell 2 of b.ipynb and 12.75 in cell 2 of a.ipynb." in text


def test_a_name_above_two_rival_figures_is_given_to_neither(tmp_path):
    write(tmp_path, {"test.log": "Evaluating ResNet\naccuracy: 0.71\nand the other one\naccuracy: 0.93\n"})
    assert [score.model for score in printed_scores([tmp_path / "test.log"], [])] == ["", ""]


@pytest.mark.parametrize(("line", "figures"), [("accuracy: 0.{}5", []), ("test accuracy: 0.{}5", ["0.35"])])
def test_a_figure_from_the_middle_of_training_is_never_quoted(tmp_path, line, figures):
    write(tmp_path, {"a.log": "".join(f"Epoch {n}\n{line.format(n)}\n" for n in (1, 2, 3))})
    assert [score.figure for score in printed_scores([tmp_path / "a.log"], [])] == figures


def test_an_untrained_models_score_is_not_quoted(tmp_path):
    cell = ("run(Auto.from_pretrained(base), test_data)", "You should probably TRAIN this model\naccuracy: 0.1992\n")
    assert not printed_scores([write(tmp_path, {"a.ipynb": notebook(cell)}) / "a.ipynb"], [])


@pytest.mark.parametrize(
    "printed",
    ["{'Test Acc.': 0.8123}", "eval_accuracy: 0.8123\neval_steps_per_second: 10.2\nepoch: 3.0\n"],
)
def test_an_abbreviation_or_a_closing_epoch_hides_no_test_score(tmp_path, printed):
    cells = [("", evaluated(1)), ("evaluate(test_data)", printed)]
    (run,) = runs_in(write(tmp_path, {"a.ipynb": notebook(*cells)})).values()
    assert list(run.final_results.values()) == [0.8123]


def test_a_figure_that_follows_a_models_test_score_is_of_the_test_data(tmp_path):
    cell = ("", "Training Linear SVM\nTest accuracy: 0.8945\nF1 Score: 0.2246\n")
    (run,) = runs_in(write(tmp_path, {"a.ipynb": notebook(cell)})).values()
    assert sorted(run.final_results.items())[1][0].startswith("test_f1")


def test_merge_conflict_markers_are_named_as_the_cause(cli, tmp_path):
    conflict = '{"cells": [\n<<<<<<< HEAD\n{"cell_type": "code"}\n=======\n>>>>>>> main\n]}'
    assert "merge-conflict markers" in screen(cli, write(tmp_path, {"a.ipynb": conflict}))


def test_a_loaded_model_is_named_by_its_heading(cli, tmp_path):
    cells = ["# DenseNet", ("", evaluated(1)), "# ViT", ("model.load_state_dict(weights)", "Test accuracy: 0.955")]
    assert "test accuracy 0.955 for ViT in cell 4" in screen(cli, write(tmp_path, {"a.ipynb": notebook(*cells)}))


def test_a_log_of_validations_that_holds_no_run_is_named(cli, tmp_path):
    folds = "".join(f"Fold {n}: validation accuracy: 0.90{n}5\n" for n in (1, 2))
    write(tmp_path, {"train.log": evaluated(5), "folds.log": folds})
    assert "accuracy 0.9025 and 0.9015 in folds.log" in screen(cli, tmp_path)


def test_a_logs_numbered_runs_take_the_names_of_their_own_files(cli, tmp_path):
    def table(last):
        return "epoch,loss,val_accuracy\n" + "".join(f"{n},0.{9 - n}{last},0.{n + 2}{last}1\n" for n in (1, 2, 3))

    write(tmp_path, {"output.log": evaluated(53) + evaluated(77), "plain.csv": table(53), "noisy.csv": table(77)})
    assert "noisy leads with accuracy 0.5771, 0.0240 above the runner-up (plain)" in screen(cli, tmp_path)


def test_the_accuracy_of_single_examples_is_not_quoted(tmp_path):
    write(tmp_path, {"test.log": "accuracy: 0.000\naccuracy: 1.000\naccuracy: 0.000\n"})
    assert not printed_scores([tmp_path / "test.log"], [])


@pytest.mark.parametrize(
    ("line", "is_quoted"),
    [
        ("ndcg=[0.052, 0.13]", True),
        ("train_ndcg=[0.052, 0.13]", False),
        ("Loss and accuracy: [0.052, 0.13]", False),
    ],
)
def test_a_run_whose_scores_are_lists_is_not_said_to_have_no_evaluation(cli, tmp_path, line, is_quoted):
    first, later = LOSSES.split("\n", 1)
    shown = screen(cli, write(tmp_path, {"wide.log": f"{first}\n{line}\n{later}", "deep.log": evaluated(4)}))
    assert ("a list of nDCG values that starts with 0.052 in wide.log" in shown) == is_quoted
    assert ("No evaluation was found" in shown) != is_quoted


@pytest.mark.parametrize("start", ["", "\0" * 300])
def test_a_log_with_holes_of_zero_bytes_is_read(tmp_path, start):
    write(tmp_path, {"train.log": start + LOSSES.replace("\n", "\n" + "\0" * 50, 1)})
    (record,) = read_records(tmp_path / "train.log")
    assert record.run.history.series("loss").values.tolist() == [0.85, 0.75, 0.65]


def test_a_cell_that_prints_what_the_one_above_measured_on_test_data_is_quoted(cli, tmp_path):
    measured = ("other = Model.from_pretrained(path)\nscores = other.evaluate(test_set)", "")
    files = {"a.ipynb": notebook(("", evaluated(1)), measured, ("print(scores['f1'])", "F1 Score: 82.14\n"))}
    assert "F1 82.14 in cell 3" in screen(cli, write(tmp_path, files))


@pytest.mark.parametrize("heading", ["model", "device"])
def test_a_history_without_a_counter_may_repeat_one_text(tmp_path, heading):
    text = f"{heading},train_loss,val_loss\nwide,0.9,0.8\nwide,0.5,0.6\n"
    (run,) = runs_in(write(tmp_path, {"history.csv": text})).values()
    assert (run.epoch, run.history.series("eval_loss").values.tolist()) == (2, [0.8, 0.6])


def test_a_named_table_without_a_counter_is_told_what_it_lacks(cli, tmp_path):
    write(tmp_path, {"history.csv": "note,loss,val_loss\nwarm,0.9,0.8\ncold,0.5,0.6\n"})
    assert "add a column `epoch`" in screen(cli, tmp_path / "history.csv")


def with_table(*lines):
    """Return a notebook that only displays this DataFrame."""
    html = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in line.split(",")) + "</tr>" for line in lines)
    shown = {"output_type": "display_data", "data": {"text/html": f"<table>{html}</table>"}}
    return json.dumps({"cells": [{"cell_type": "code", "source": "table", "outputs": [shown]}]})


@pytest.mark.parametrize(
    ("lines", "is_named"),
    [
        (["Model,Answers,% Polite", "wide,80,31.9%", "deep,80,65.3%"], True),
        ([",Politeness", "BERT,0.42", "LSTM,0.77"], True),
        (["Model,Parameters,Dropout,Time (s)", "wide,800,0.1,0.52", "deep,900,0.3,0.71"], False),
        (["Model,Politeness", "wide,0.511", "deep,0.521"], False),  # the runs have these figures
        ([",Politeness", "mean,0.42", "std,0.17"], False),
        (["Class,Count,Share", "wide,30,0.3", "deep,70,0.7"], False),
        (["File,Green", "Forest_1.jpg,0.42", "Forest_2.jpg,0.77"], False),
    ],
)
def test_a_table_of_models_on_unknown_measures_is_pointed_to(cli, tmp_path, lines, is_named):
    files = {"wide.log": evaluated(1), "deep.log": evaluated(2), "look.ipynb": with_table(*lines)}
    assert ("own scores may be in cell 1 of look.ipynb" in screen(cli, write(tmp_path, files))) == is_named


def test_the_rounds_of_a_notebooks_loop_share_a_row(cli, tmp_path):
    loop = "for _ in range(3):\n    model = build()\n    model.fit(x, epochs=3)"
    files = {
        f"{name}.ipynb": notebook((loop, "".join(map(evaluated, lasts))))
        for name, lasts in {"wide": (1, 2, 3), "deep": (5, 6, 7)}.items()
    }
    assert re.search(r"1 deep .*0\.561 ± 0\.010.* 2 wide .*0\.521 ± 0\.010", screen(cli, write(tmp_path, files)))


@pytest.mark.parametrize(("label", "is_quoted"), [("best accuracy", False), ("test accuracy", True)])
def test_a_test_score_is_not_taken_for_a_runs_best_evaluation(label, is_quoted):
    score = PrintedScore(label, "accuracy", "96.87", "summary.ipynb", 3, is_final=True)
    assert bool(without_shown([score], [("eval_accuracy", 96.87)])) is is_quoted


def test_two_figures_in_a_line_do_not_both_get_its_first_name(tmp_path):
    write(tmp_path, {"a.ipynb": notebook(("compare()", "Old_rmse      = 0.3021    | New_rmse      = 0.2991\n"))})
    assert {(score.figure, score.model) for score in printed_scores([tmp_path / "a.ipynb"], [])} == {
        ("0.3021", ""),
        ("0.2991", ""),
    }
