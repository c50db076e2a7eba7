"""The sentence on untied scores is short, and repeats nothing that the screen shows."""

import pytest

from generator.model.main_metrics import canonical_name
from generator.model.printed_scores import PrintedScore, listed, side_by_side, without_shown
from generator.model.quoted_tables import QuotedRow, QuotedTable, each_table_once
from generator.readers.notebook_scores import printed_scores
from tests.readers.test_labels_and_closing_scores import FIT, quote_of
from tests.sources.test_unread import evaluated, screen, write


def score(label, figure, cell=1, file="a.ipynb", model=""):
    return PrintedScore(label, label.removeprefix("test "), figure, file, cell, is_final=True, model=model)


@pytest.mark.parametrize("figure", ["81.2346", "0.8123", "81.2", "0.812345678"])
def test_a_shown_model_is_not_quoted_at_another_scale_or_by_another_metric(figure):
    other, tested = score("accuracy", "0.7123", cell=2), score("test f1", "0.6123")
    scores = [score("accuracy", figure), score("f1", "0.7912"), other, tested]
    assert without_shown(scores, [("eval_accuracy", 0.812345678)]) == [other, tested]


def test_the_boards_metric_comes_before_a_commoner_one():
    scores = [score("accuracy", "0.91"), score("accuracy", "0.92", cell=2), score("f1_macro", "0.81")]
    assert side_by_side(scores, leads=[("eval_f1", 0.8)]) == scores[2:]


def test_a_score_far_behind_the_leader_needs_a_name():
    scores = [score("accuracy", "0.09"), score("f1", "0.04"), score("accuracy", "0.08", cell=2, model="Tiny")]
    assert side_by_side(scores, leads=[("eval_accuracy", 91.5)]) == scores[2:]


def test_a_copy_of_a_notebook_or_of_a_models_score_is_quoted_once():
    named = [score("accuracy", "0.9467", 5, model="vgg"), score("accuracy", "94.67", 7, "c.ipynb", "vgg_1")]
    scores = [named[0], score("accuracy", "0.8123"), score("accuracy", "0.8123", file="b.ipynb"), named[1]]
    assert side_by_side(scores) == scores[:2]


def test_each_file_is_named_once_and_no_name_seems_to_cover_another_figure():
    scores = [score("f1", "0.9", 4), score("f1", "0.8", None, "b.log"), score("f1", "0.7", 2, model="SVM")]
    assert listed(scores) == "f1 0.7 for SVM and 0.9 in cells 2 and 4 of a.ipynb; 0.8 in b.log"


@pytest.mark.parametrize(
    ("call", "is_quoted"),
    [('cer("red fox", "redfox")', False), ('cer(reference=["a b"], hypothesis=h)', False), ("cer(refs, hyps)", True)],
)
def test_a_metric_that_is_tried_on_typed_text_is_no_score(cli, tmp_path, call, is_quoted):
    assert bool(quote_of(cli, tmp_path, (FIT, evaluated(1)), (f"print({call})", "CER: 0.125\n"))) is is_quoted


def test_a_table_that_is_part_of_another_is_not_quoted():
    rows = (QuotedRow("Wide", 0.93), QuotedRow("Deep", 0.92), QuotedRow("Flat", 0.91))
    part, whole = (QuotedTable(f"cell {n}", "f1", "F1", rows[-n:], str(n)) for n in (2, 3))
    assert each_table_once([part, whole]) == [whole]


def test_a_reports_averaged_precision_is_no_area_under_a_curve():
    assert canonical_name("macro avg.precision") != canonical_name("avg_precision") == "auprc"


def test_rounds_of_boosting_are_no_final_scores():
    rounds = "".join(f"[{n}]\tvalidation_0-mlogloss:0.{90 - n}\n" for n in range(5))
    assert not list(printed_scores(rounds, "XGBClassifier", trusts_banners=True))


def test_a_file_that_repeats_a_tables_row_is_no_rival_of_it(cli, tmp_path):
    files = {
        "results/comparison.txt": "Model   Accuracy   F1\nLoRA    0.7200   0.4186\nMLP     0.3900   0.2806\n",
        "results/baseline/news_metrics.json": '{"accuracy": 0.72, "f1": 0.41860465}',
    }
    assert "baseline/news" not in screen(cli, write(tmp_path, files))
