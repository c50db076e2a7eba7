"""Less usual ways in which loops word their counters, their figures and their end."""

import pytest

from generator.readers.loops import OVERPRINTED
from tests.readers.test_loops import EVAL_LOSS, KERAS_2, LOSS, cell, curves, records_of, runs_in, twice

SHORT_OF_PLAN = twice("Epoch {n}/9 train loss {t} val loss {v}")
KERAS = twice(f"Epoch {{n}}/9\n{KERAS_2} - loss: {{t}} - val_loss: {{v}}")


@pytest.mark.parametrize(
    "lines",
    [
        *(
            f"{counter} train_loss={{t}} val_loss={{v}}"
            for counter in ("Ep{n}", "Ep. {n}", "E0{n}", "[E{n}]", "Epoch-{n}", "Epoch_{n}", "{n}/2", "{n} epoch:")
        ),
        "第{n}轮 训练损失: {t} 验证损失: {v}",
        "Эпоха {n}/2 train loss: {t} val loss: {v}",
        "Epoch -> {n} train loss -> {t} val loss => {v}",
        "Epoch - {n} train loss - {t} val loss - {v}",
        "The loss for epoch {n} is {t}, validation loss is {v}",
        "Epoch {n} train/val loss: {t}/{v}",
        "Epoch {n} | Loss (train/val): {t} / {v}",
        "Epoch {n} | Loss - Train: {t}, Val: {v}",
        "EPOCH {n}:\nLOSS train {t} valid {v}",
        "Epoch {n} | train {t} | val {v}",
        "Epoch {n} t_loss: {t} v_loss: {v}",
        "Epoch {n} trainingLoss: {t} Vali Loss: {v}",
        "Epoch {n}\nloss: {t}\nstart evaluate...\nloss: {v}",
    ],
)
def test_other_wordings_give_the_same_curves(lines):
    (run,) = runs_in(twice(lines))
    assert curves(run) == {"loss": LOSS, "eval_loss": EVAL_LOSS}


@pytest.mark.parametrize(
    "lines",
    [
        "Epoch {n} | train 0.{n}1 | val {v}",
        "epoch_{n}.pt loss {t}",
        "E{n} loss {t}",
        "Epoch {n} train/val size: 90/10",
    ],
)
def test_what_only_looks_like_them_gives_no_run(lines):
    assert runs_in(twice(lines)) == []


def test_a_value_functions_loss_is_no_validation():
    (run,) = runs_in(twice("Epoch {n} loss {t} v_loss {v}"))
    assert not run.history.evaluation


def test_a_score_below_each_validation_loss_is_of_validation():
    (run,) = runs_in(twice("Epoch {n}\nTraining loss: {t}\nValidation loss: {v}\nF1 (weighted): 0.7{n}"))
    assert curves(run)["eval_f1"] == {1: 0.71, 2: 0.72}


@pytest.mark.parametrize(
    "log",
    [
        twice("Epoch {n}\nTraining loss: {t}\nAccuracy: 0.7{n}\nValidation loss: {v}"),
        SHORT_OF_PLAN + "Accuracy: 0.7\n",
        twice("Epoch {n} val loss {v} | best acc: train 0.9, val 0.8"),
    ],
)
def test_a_score_elsewhere_is_not(log):
    (run,) = runs_in(log)
    assert list(run.history.evaluation) == ["eval_loss"]


def test_a_class_of_a_reports_dict_is_left_out():
    row = "\ufffd: {{'precision': 0.1, 'f1-score': 0.2, 'support': 9}}"
    (run,) = runs_in(twice("Epoch {n} loss {t}\nValidating\n" + row + "\nloss: {v}"))
    assert curves(run) == {"loss": LOSS, "eval_loss": EVAL_LOSS}


def test_batches_below_a_validation_heading_start_no_run():
    (run,) = runs_in(twice("Epoch {n}\nstep 1 loss 1.0\nstep 9 loss {t}\nValidation\nstep 1 loss 7.0\nval acc {v}"))
    assert list(curves(run)["eval_accuracy"].values()) == [0.8, 0.6]
    assert 7 not in curves(run)["loss"].values()


def test_bars_count_beside_a_printed_learning_rate():
    (run,) = runs_in(twice("Epoch {n}: 100%|█| 9/9 [00:01<00:00, 5it/s, loss={t}]") + "New learning rate is 0.01\n")
    assert curves(run) == {"loss": LOSS}


@pytest.mark.parametrize("mention", ["Using model from epoch 2", "Best results:\nEpoch: 2, val loss 0.60"])
def test_a_test_after_the_mention_of_an_epoch_is_the_trainings(mention):
    (run,) = runs_in(f"{SHORT_OF_PLAN}Epoch 3/9 train loss 0.4 val loss 0.7\n{mention}\nTest accuracy: 0.75\n")
    assert run.history.after_training == {"test_accuracy": 0.75}


@pytest.mark.parametrize(
    ("line", "has_ended"),
    [
        ("No improvement for 3 epochs. Stopping.", True),
        ("Stopping training, no improvement in val loss", True),
        ("Patience exceeded", True),
        ("Early stopping: patience 3 reached", True),
        ("Training stopped at epoch 2", True),
        ("Total training time: 30 s", True),
        ("No improvement for 1 epochs, stopping in 2", False),
        ("Patience exceeded, halving the learning rate", False),
    ],
)
def test_other_wordings_of_an_end(line, has_ended):
    (run,) = runs_in(f"{SHORT_OF_PLAN}{line}\n")
    assert run.ended is has_ended


@pytest.mark.parametrize(
    ("later", "has_ended"),
    [
        ("=====\nCPU time: 1:00\nMemory: 5 GB\n", True),
        (KERAS, True),
        ("", False),
        ("Epoch 3/9\n=====\nCPU time: 1:00\nMemory: 5 GB\n", False),
        ("Killed\n=====\nCPU time: 1:00\nMemory: 5 GB\n", False),
    ],
)
def test_keras_stopped_early_if_its_log_goes_on_to_something_else(later, has_ended):
    assert runs_in(KERAS + later)[0].ended is has_ended


def test_the_remains_of_overprinted_bars_are_no_epochs():
    remains = "━━ 1:10 9ms/step - loss: 0.40 - val_loss: 0.60\n"
    (run,) = runs_in(KERAS + f"12/50 {remains}" * 3 + f"Epoch 4/9{remains}" * 3 + f"12/50 {remains}")
    assert curves(run) == {"loss": LOSS, "eval_loss": EVAL_LOSS}
    assert run.ended is None
    assert OVERPRINTED in run.notices


FASTAI_HEADINGS = ["epoch", "train_loss", "valid_loss", "accuracy", "time"]


def fastai_table(*accuracies):
    rows = [FASTAI_HEADINGS, *([n, "0.91", "0.82", accuracy, "00:12"] for n, accuracy in enumerate(accuracies))]
    html = "".join("<tr>" + "".join(f"<td>{text}</td>" for text in row) + "</tr>" for row in rows)
    return {"output_type": "display_data", "data": {"text/html": f"<table>{html}</table>"}}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("learn.fine_tune(2)", [{1: 0.5, 2: 0.6, 3: 0.7}]),
        ("first.fit_one_cycle(1)\nsecond.fit_one_cycle(2)", [{1: 0.5}, {1: 0.6, 2: 0.7}]),
    ],
)
def test_fastais_tables_in_a_notebook(code, expected):
    records = records_of(cell(fastai_table("0.50"), fastai_table("0.60", "0.70")) | {"source": code})
    assert [curves(record.run)["eval_accuracy"] for record in records] == expected


def test_fastais_printed_table():
    (run,) = runs_in("  ".join(FASTAI_HEADINGS) + "\n" + twice("{n}  {t}  {v}  0.7{n}  00:12"))
    assert curves(run) == {"loss": LOSS, "eval_loss": EVAL_LOSS, "eval_accuracy": {1: 0.71, 2: 0.72}}


def test_the_tables_of_older_yolos():
    lines = (
        "Epoch  gpu_mem  box  obj  cls  total  labels  img_size\n"
        "{n}/2  1.2G  {t}  0.1  0.2  1.3  40  640: 100% 8/8\n"
        "Class  Images  Labels  P  R  mAP@.5  mAP@.5:.95: 100% 4/4\n"
        "all  12  92  0.3  0.4  {v}  0.2"
    )
    (run,) = runs_in(twice(lines))
    assert (curves(run)["box_loss"], curves(run)["eval_mAP50"]) == (LOSS, EVAL_LOSS)
