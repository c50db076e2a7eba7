"""Models that share a line, stages that count on, bare counters, closing lines, and tables pasted into Markdown."""

import json
from dataclasses import replace

import pytest

from generator.readers import read_records
from generator.readers.loops import loop_records
from generator.sources.resumes import join_resumes
from generator.sources.search import _Search
from tests.readers.test_loops import EVAL_LOSS, LOSS, curves, runs_in, twice


def epochs(line, counts=(1, 2, 3)):
    return "".join(line.format(n=n, t=f"{0.9 - n / 200:.3f}", v=f"{0.5 + n / 400:.4f}") + "\n" for n in counts)


@pytest.mark.parametrize(
    "line",
    [
        "Epoch {n} | CNN Loss: {t} Val AUROC: 0.{n}1 | GRU Loss: {v} Val AUROC: 0.{n}2",
        "Epoch {n} | CNN: loss={t}, val_acc=0.{n}1 | GRU: loss={v}, val_acc=0.{n}2",
        "Epoch {n}/2 [CNN] loss {t} val acc 0.{n}1 [GRU] loss {v} val acc 0.{n}2",
        "Epoch {n} | CNN -> Train Loss: {t}, Val Macro F1: 0.{n}1 || GRU -> Train Loss: {v}, Val Macro F1: 0.{n}2",
        "Epoch {n}: cnn_loss={t} cnn_val_acc=0.{n}1 gru_loss={v} gru_val_acc=0.{n}2",
        "Epoch {n} | CNN (loss {t}, val acc 0.{n}1) | GRU (loss {v}, val acc 0.{n}2) | 3.1s",
    ],
)
def test_models_on_one_line_are_a_run_each(line):
    first, second = loop_records(twice(line).encode(), "console")
    assert (first.name, second.name) == ("cnn", "gru")
    assert list(curves(first.run).values()) == [LOSS, {1: 0.11, 2: 0.21}]
    assert list(curves(second.run).values()) == [EVAL_LOSS, {1: 0.12, 2: 0.22}]
    assert len(second.run.history.evaluation) == 1


@pytest.mark.parametrize(
    "line",
    [
        "Epoch {n} | Intent Loss: {t} Acc: 0.{n}1 | Slot Loss: {v} Acc: 0.{n}2",
        "Epoch {n} | CNN-LSTM Loss: {t} Val Loss: {v}",
        "Epoch {n} | GAN loss: {t} | VGG loss: {v}",
    ],
)
def test_parts_of_one_model_stay_one_run(line):
    assert len(runs_in(twice(line))) == 1


@pytest.mark.parametrize(
    ("between", "scores"),
    [
        ("Test accuracy: 0.42\n=== Unfrozen ===", [0.42, 0.6]),
        ("=== Unfrozen ===", [0.6]),
        ("Test accuracy: 0.42\n=== Resuming ===", [None]),
    ],
)
def test_a_stage_after_a_test_is_a_run_of_its_own(tmp_path, between, scores):
    line = "Epoch {n} train loss {t} val acc {v}"
    log = f"=== Head only ===\n{epochs(line)}{between}\n{epochs(line, (4, 5, 6))}Test accuracy: 0.60\n"
    records = [replace(record, files=(tmp_path,)) for record in loop_records(log.encode(), "console")]
    assert [record.run.history.after_training.get("test_accuracy") for record in join_resumes([records])] == scores


def test_detr_validates_under_the_word_test():
    meters = "class_error: 0.00  loss: 9.0 ({v})"
    log = twice(
        f"Epoch: [{{n}}]  [4/5]  loss: {{t}} ({{t}})\nTest:  [1/2]  eta: 0:00:01  {meters}\nAveraged stats: {meters}"
    )
    (run,) = runs_in(log + "Test results: {'class_error': 0.0, 'loss': 0.65}\n")
    assert curves(run)["eval_loss"] == EVAL_LOSS
    assert run.history.after_training["test_loss"] == 0.65


@pytest.mark.parametrize(("name", "keys"), [("Val Emo", ["eval_emo_score"]), ("Val Mem", []), ("Val Gap", [])])
def test_a_percentage_that_names_only_its_task(name, keys):
    (run,) = runs_in(twice(f"Epoch {{n}} | Loss: {{t}} | {name}: 5{{n}}.8%"))
    assert list(run.history.evaluation) == keys


@pytest.mark.parametrize(
    ("closing", "length"),
    [
        ("Early stopping at epoch 18", 18),
        ("Net: Acc=93.3% (20 epochs, 18s)", 20),
        ("Result: 55.4% | 17 epochs", 17),
        ("Training finished after 19 epochs", 19),
        ("Trained for 19 epochs", 19),
        ("Early stopping: no improvement for 18 epochs", 15),
        ("Early stopping after 18 epochs without improvement", 15),
        ("Training the next model for 20 epochs", 15),
        ("Trained for 90 epochs", 15),
    ],
)
def test_a_closing_line_gives_the_length_of_a_sparse_log(closing, length):
    (run,) = runs_in(epochs("Epoch {n} train loss {t} val acc {v}", (5, 10, 15)) + closing + "\n")
    assert run.epoch == length


@pytest.mark.parametrize("counter", ["\t[ {n}]", "[{n}/3]", "({n})", "{n}:", "{n} |", "#{n}"])
def test_bare_numbers_count_epochs(counter):
    scores = "Val Prec: 85.2% | Val Rec: 83.0% | Val Fscore: 8{n}.5%"
    (run,) = runs_in(epochs(f"{counter} Train Loss: {{t}}\n{counter}   Val Loss: {{v}} | {scores}"))
    assert curves(run)["eval_f1"] == {1: 81.5, 2: 82.5, 3: 83.5}
    assert {"eval_precision", "eval_recall"} <= run.history.evaluation.keys()


@pytest.mark.parametrize("counts", [(0, 0, 0), (10, 20, 30), (1, 3, 2)])
def test_other_bare_numbers_are_no_epochs(counts):
    assert not runs_in(epochs("[{n}] train loss: {t} val loss: {v}", counts))


def test_scikit_learn_validation_score():
    (run,) = runs_in(epochs("Iteration {n}, loss = {t}\nValidation score: {v}"))
    assert curves(run)["eval_score"] == {1: 0.5025, 2: 0.505, 3: 0.5075}


def table(counts=(1, 2, 3)):
    header = "| Epoch | Training Loss | Validation Loss | F1 |\n|---|---|---|---|\n"
    return header + epochs("| {n} | {t} | 0.7 | **{v}** |", counts)


def test_pasted_tables_are_runs_named_by_their_headings(tmp_path):
    path = tmp_path / "results.md"
    path.write_text(
        f"# All\n## LoRA results\n### Training 1\n{table()}\n## DoRA\n{table()}\n## Excerpt\n{table((1, 5))}"
    )
    first, second = read_records(path)
    assert (first.name, second.name) == ("LoRA: Training 1", "DoRA")
    assert curves(first.run)["eval_f1"] == {1: 0.5025, 2: 0.505, 3: 0.5075}


LOG = {"train.log": epochs("Epoch {n} loss {t}")}
CLEARED = {"lora.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": "trainer.train()", "outputs": []}]})}


@pytest.mark.parametrize(
    ("name", "others", "is_found"),
    [("lora.md", {}, True), ("lora.md", LOG, False), ("lora.md", LOG | CLEARED, True), ("README.md", {}, False)],
)
def test_a_search_takes_pasted_tables_where_records_are_lacking(tmp_path, name, others, is_found):
    for file_name, text in {name: table(), **others}.items():
        (tmp_path / file_name).write_text(text)
    search = _Search(tmp_path)
    search.add_tree(tmp_path)
    assert any(tmp_path / name in source.logs for source in search.sources()) == is_found
