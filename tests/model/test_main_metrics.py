"""Which metric stands for a task, and when two runs' names and figures mean the same thing."""

import pytest

from generator.model.main_metrics import canonical_name, common_scale, main_task_metrics
from generator.model.metrics import describe
from generator.model.scoring import Score, Scoring


def main_of(names):
    metrics = main_task_metrics([describe(f"eval_{name}") for name in names], "eval")
    return metrics[0].key.removeprefix("eval_") if metrics else None


@pytest.mark.parametrize(
    "names",
    [
        ("f1", "accuracy", "precision", "recall"),
        ("overall_f1", "PER_f1", "overall_accuracy"),
        ("f1_macro", "f1", "f1_weighted", "f1_micro"),
        ("mAP50-95(B)", "mAP50(B)", "mAP50-95(M)", "precision(B)"),
        ("map", "map_50", "map_75", "map_small", "mar_100"),
        ("wer", "cer", "wer_ortho", "accuracy"),
        ("bleu-4", "rouge-l", "rouge-1"),
        ("rougeL", "rouge1", "rouge2", "rougeLsum"),
        ("mean_iou", "mean_accuracy", "overall_accuracy", "iou_road"),
        ("accuracy_top1", "accuracy_top5"),
        ("dev_cosine_ndcg@10", "dev_cosine_ndcg@1", "dev_cosine_accuracy@1", "dev_cosine_map@100"),
        ("sts-dev_spearman_cosine", "sts-dev_pearson_cosine"),
        ("mean_absolute_error", "mean_squared_error"),
    ],
    ids=lambda names: names[0],
)
def test_the_main_metric_does_not_depend_on_the_order_of_logging(names):
    assert main_of(names) == main_of(reversed(names)) == names[0]


@pytest.mark.parametrize(
    "name", ["mean_token_accuracy", "token_acc", "PERSON_f1", "f1_0", "f1_B", "iou_3", "rewards/accuracies", "recall"]
)
def test_a_figure_for_tokens_or_for_one_class_is_never_the_main_metric(name):
    assert main_of([name]) is None


@pytest.mark.parametrize(
    ("first", "second", "are_one"),
    [
        ("eval_acc", "eval_accuracy", True),
        ("test_top1", "test_accuracy", True),
        ("eval_macro_f1", "eval_f1_macro", True),
        ("eval_mean_absolute_error", "eval_mae", True),
        ("eval_mean_iou", "eval_mIoU", True),
        ("eval_accuracy", "test_accuracy", False),
        ("eval_accuracy", "eval_mean_accuracy", False),
        ("eval_f1_macro", "eval_f1_micro", False),
        ("eval_ndcg@5", "eval_ndcg@10", False),
        ("eval_PER_f1", "eval_LOC_f1", False),
    ],
)
def test_spellings_of_one_metric_share_a_name(first, second, are_one):
    assert (canonical_name(first) == canonical_name(second)) == are_one


def scoring(key, value, loss):
    at_score = {"eval_loss": loss} if loss else {}
    return Scoring(describe(key), False, Score(value, 1), None, None, None, None, at_score)


@pytest.mark.parametrize(
    ("key", "scores_and_losses", "factors"),
    [
        ("eval_accuracy", [(91.2, None), (0.912, None)], [0.01, 1]),
        ("eval_accuracy", [(91.2, 0.3), (0.92, 0.35)], [0.01, 1]),
        ("eval_accuracy", [(91.2, 0.3), (85.0, 0.4)], [1, 1]),
        ("eval_accuracy", [(75.0, 1.0), (1.0, 4.6)], [1, 1]),  # chance among 100 classes
        ("eval_bleu", [(3.0, 2.8), (0.8, 3.2)], [1, 1]),
        ("eval_bleu", [(26.0, None), (8.0, None), (0.75, None)], [1, 1, 1]),
        ("eval_bleu", [(26.0, None), (8.0, None), (0.3, None)], [0.01, 0.01, 1]),
        ("eval_wer", [(28.0, 0.4), (0.31, 0.45)], [0.01, 1]),
        ("eval_wer", [(28.0, None), (0.31, None)], [1, 1]),
        ("eval_wer", [(1.4, 3.0), (0.31, 0.45)], [1, 1]),
        ("eval_wer", [(12.0, 0.4), (0.8, 0.05)], [1, 1]),
        ("eval_mae", [(12.0, 0.4), (0.12, 0.4)], [1, 1]),
    ],
)
def test_percentages_are_scaled_only_beside_what_is_surely_a_fraction(key, scores_and_losses, factors):
    assert common_scale([scoring(key, *pair) for pair in scores_and_losses]) == factors


@pytest.mark.parametrize(
    ("key", "label"), [("pass_at_1", "pass@1"), ("eval_ndcg_at_10", "nDCG@10"), ("map50_95", "mAP50-95")]
)
def test_a_cut_off_is_written_with_its_sign(key, label):
    assert describe(key).label == label


@pytest.mark.parametrize(
    ("direction", "names"),
    [
        ("max", "acc1 Prec@1 mAcc OA MulticlassF1Score BinaryAUROC mean_io_u jacard_coef macrof1 aupr R^2 r_squared"),
        ("max", "mean_average_precision recall@20 R@1 hr10 hit_ratio ndcg_cut_10 map@10 si_sdr pesq c-index fine_top1"),
        ("min", "top1_error MeanAbsoluteError rmsle mase wape hd95 mpjpe abs_rel lpips edit_distance"),
    ],
)
def test_the_metrics_of_many_fields_can_score_a_run(direction, names):
    for name in names.split():
        assert (main_of([name]), describe(f"eval_{name}").direction) == (name, direction)


@pytest.mark.parametrize("name", ["recall_1", "map_75", "precision", "snr", "last", "r_8"])
def test_a_name_that_only_resembles_a_main_metric_is_none(name):
    assert main_of([name]) is None


def test_a_ranking_metric_with_no_cut_off_compares_with_the_usual_one():
    assert canonical_name("eval_ndcg_sampled") == canonical_name("eval_ndcg@10_sampled")
    assert canonical_name("eval_ndcg_sampled") != canonical_name("eval_ndcg@20_sampled")
