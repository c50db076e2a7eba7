"""Figures whose line names no measure or no split, lines in other languages, and the time on the Trainer's bar."""

import pytest

from generator.readers.loops import SELECTING_SCORE
from tests.readers.test_loops import EVAL_LOSS, LOSS, cell, curves, records_of, runs_in, twice

RISING = {1: 0.6, 2: 0.7}


def with_score(lines):
    return twice(lines.replace("{s}", "0.{n}X")).replace("0.1X", "0.60").replace("0.2X", "0.70")


def printed_by(code, lines):
    return {**cell(with_score(lines)), "source": code}


@pytest.mark.parametrize(
    "lines",
    [
        "Época {n}: Pérdida entrenamiento: {t}, Pérdida validación: {v}, Precisión validación: {s}",
        "Époque {n} - Perte entraînement: {t} - Perte validation: {v} - Précision validation: {s}",
        "Epoche {n}, Trainingsverlust: {t}, Validierungsverlust: {v}, Validierungsgenauigkeit: {s}",
        "Эпоха {n} | Потери на обучении: {t} | Потери на валидации: {v} | Точность на валидации: {s}",
        "에폭 {n} | 학습 손실: {t} | 검증 손실: {v} | 검증 정확도: {s}",
        "エポック {n} 訓練損失: {t} 検証損失: {v} 検証精度: {s}",
        "轮次\N{FULLWIDTH COLON}{n} 训练损失: {t} 验证损失: {v} 验证正确率: {s}",
        "Epoch {n} | Train Loss: {t} | Val Loss/Acc: {v}/{s}",
        "Epoch {n}: train loss {t}, val (loss, acc) = ({v}, {s})",
        "Epoch {n} | train {t} | val {v} | val_accurate: {s}",
        "Epoch {n}/2 (12.3s) train={t} val={v} val_acc={s}",
        "Epoch {n} (best) | train loss {t} | val loss {v} | val acc {s}",
        "Epoch {n} Train CE: {t} Val CE: {v} Val acc: {s}",
        "e:{n} trn_loss:{t} vld_loss:{v} vld_acc:{s}",
        "Epoch {n} loss tf.Tensor({t}, shape=(), dtype=float32) val loss {v} val acc {s}",
    ],
)
def test_other_languages_and_short_forms(lines):
    (run,) = runs_in(with_score(lines))
    assert curves(run) == {"loss": LOSS, "eval_loss": EVAL_LOSS, "eval_accuracy": RISING}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("s:{n} trl:{t}\ns:{n} tel:{v}", {"loss": LOSS, "eval_loss": EVAL_LOSS}),
        ("Cost after iteration {n}: {t}", {"loss": LOSS}),
        ("Epoch {n} CE {v} total {v}\nEpoch {n} loss {t}", {"loss": LOSS}),
        ("Epoch {n} cost = {t}", {"loss": LOSS}),
        ("Epoch {n} val acc {s} cost: {t} s", {"eval_accuracy": RISING}),
        ("Epoch {n} | Train: {s} | Test: {s}", {"score": RISING, "test_score": RISING}),
        ("Epoch {n}, Loss: {t}, Val: {s}", {"loss": LOSS, "eval_score": RISING}),
        ("Epoch {n}, Loss: {t}, Val: {v}", {"loss": LOSS}),
        ("Epoch {n}, Loss: {t}, train: {s}s, val: {s}s", {"loss": LOSS}),
        ("Epoch {n}, Loss: {t}, train: {n}00, val: {n}0", {"loss": LOSS}),
    ],
)
def test_figures_with_no_usual_measure(lines, expected):
    (run,) = runs_in(with_score(lines))
    assert curves(run) == expected


def test_precision_recall_and_f1_by_their_initials():
    for scores in ("P: 0.1 R: 0.2 F: {s}", "P/R/F1: 0.1/0.2/{s}"):
        (run,) = runs_in(with_score(f"Epoch {{n}} loss {{t}}\nDev {scores}"))
        assert curves(run)["eval_f1"] == RISING


@pytest.mark.parametrize(
    ("template", "lines", "expected"),
    [
        ("Train: {tr_loss:.2f} | Test: {te_acc:.2f}", "Train: {t} | Test: {s}", {"test_accuracy": RISING}),
        ("TL {train_loss:.2f} VA {val_acc:.2f}", "TL {t} VA {s}", {"eval_accuracy": RISING}),
        ("T_Loss: {train_loss:.2f} V_Acc: {val_acc:.2f}", "T_Loss: {t} V_Acc: {s}", {"eval_accuracy": RISING}),
        ("Loss: {loss:.2f}, Val F1 (all): {val_f1:.2f}", "Loss: {t}, Val F1 (all): {s}", {"eval_f1": RISING}),
        ("Loss: {train_loss:.2f}/{val_loss:.2f}", "Loss: {t}/{v}", {"eval_loss": EVAL_LOSS}),
        ("Train Loss: {loss:.2f}, F1: {val_f1:.2f}", "Train Loss: {t}, F1: {s}", {"eval_f1": RISING}),
        ("Acc: {val_acc:.2f}, Loss: {loss:.2f}", "Acc: {s}, Loss: {t}", {"eval_accuracy": RISING}),
        ("Loss: {loss:.2f}, Val: {history['val_auc'][-1]:.2f}", "Loss: {t}, Val: {s}", {"eval_auc": RISING}),
        ("Loss: {loss:.2f}, Test: {val_acc:.2f}", "Loss: {t}, Test: {s}", {"test_accuracy": RISING}),
        ("Loss: {loss:.2f}, Acc: {best_val_acc:.2f}", "Loss: {t}, Acc: {s}", {"accuracy": RISING}),
    ],
)
def test_the_printed_variable_completes_a_label(template, lines, expected):
    code = f'print(f"Epoch {{epoch + 1}} | "\n      f"{template}")'
    (record,) = records_of(printed_by(code, f"Epoch {{n}} | {lines}"))
    assert curves(record.run) == {"loss": LOSS, **expected}


def test_cells_above_name_a_figure_only_if_they_agree():
    def function(variable):
        return {**cell(), "source": f'def fit():\n    print(f"Epoch {{e}} loss {{loss}} Val: {{{variable}}}")'}

    call = printed_by("fit()", "Epoch {n} loss {t} Val: {s}")
    assert "eval_auc" in curves(records_of(function("val_auc"), call)[0].run)
    assert "eval_score" in curves(records_of(function("val_auc"), function("val_f1"), call)[0].run)


def epochs(name, on_record):
    lines = []
    for number, score in enumerate((0.51, 0.72, 0.63), 1):
        lines += [f"Epoch {number}/3 Loss: {1 / number:.3f}", f"{name}: {score}"]
        lines += [on_record.format(score)] * (number < 3)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("name", "on_record", "is_evaluation"),
    [
        ("mIoU", "New best model saved (mIoU: {})", True),
        ("Dice", "=> Saving best model", True),
        ("Accuracy", "Best val accuracy: {}", True),
        ("Accuracy", "New best model saved ({})", False),
        ("F1", "Best train F1: {}", False),
        ("F1", "Saved the model with the best loss", False),
        ("F1", "Saved a checkpoint", False),
    ],
)
def test_the_score_that_picks_the_best_model_is_an_evaluation(name, on_record, is_evaluation):
    (run,) = runs_in(epochs(name, on_record))
    assert bool(run.history.evaluation) == (SELECTING_SCORE in run.notices) == is_evaluation


def test_caffes_last_line_ends_the_training():
    (run,) = runs_in(twice("solver.cpp:3] Iteration {n}00, loss = {t}") + "solver.cpp:9] Optimization Done.\n")
    assert run.ended


@pytest.mark.parametrize(
    ("value", "label", "first_epoch", "seconds"),
    [
        (30, "[30/30 02:59, Epoch 3/3]", 1, 179),
        (30, "[30/30 1:00:01, Epoch 3/3]", 1, 3601),
        (30, "[30/30 02:59, Epoch 3/3]", 2, None),
        (25, "[25/30 02:59 < 00:30, 1.00 it/s, Epoch 2.40/3]", 1, None),
    ],
)
def test_the_bar_gives_the_time_of_a_whole_training(value, label, first_epoch, seconds):
    rows = "".join(f"<tr><td>{epoch}</td><td>0.5</td><td>0.6</td></tr>" for epoch in (first_epoch, first_epoch + 1))
    headings = "<tr><th>Epoch</th><th>Training Loss</th><th>Validation Loss</th></tr>"
    html = f"<progress value='{value}' max='30'></progress>{label}<table>{headings}{rows}</table>"
    (record,) = records_of(cell({"output_type": "display_data", "data": {"text/html": html}}))
    assert record.run.seconds_on_bar == seconds


def test_unnamed_losses_may_follow_those_of_batches():
    (run,) = runs_in(twice("Epoch {n} batch 5/9 loss 0.7\nEpoch {n} train={t} val={v}"))
    assert curves(run)["eval_loss"] == EVAL_LOSS
