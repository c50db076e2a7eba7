"""Which metrics can stand for a whole task, and when two runs' names and figures mean the same thing."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from generator.model.metrics import Metric, metric_words
from generator.model.results import HELD_OUT_SPLITS, split_of
from generator.model.scoring import Scoring

# A `share` can't exceed 1, so a larger figure is a percentage. A `rate` is often a percentage too, but can exceed 1.
Range = Literal["share", "rate", "open"]


class _MainMetric(NamedTuple):
    """`spellings` is a pattern for the whole of a name, once its split and its averages are taken out.

    A group in the pattern is a cutoff, as the 10 of nDCG@10.
    """

    name: str
    spellings: str
    range: Range = "share"


# The first of these that a run logs is its main task metric. A metric that is particular to one kind of task comes
# before a general one, which such tasks often log for single tokens or pixels.
_COMMON_METRICS = (
    _MainMetric("map50-95", r"m?ap ?(?:50|0 50?) (?:95|0 95)"),
    _MainMetric("map", r"map"),
    _MainMetric("map50", r"m?ap ?(?:50|0 50?)"),
    _MainMetric("wer", r"wer|word error rate", "rate"),
    _MainMetric("cer", r"cer|char(?:acter)? error rate", "rate"),
    _MainMetric("bleu", r"(?:sacre)?bleu(?: ?4)?"),
    _MainMetric("rougel", r"rouge ?l(?: f1?| fmeasure)?"),
    _MainMetric("rougelsum", r"rouge ?lsum"),
    _MainMetric("rouge2", r"rouge ?2(?: f1?| fmeasure)?"),
    _MainMetric("rouge1", r"rouge ?1(?: f1?| fmeasure)?"),
    _MainMetric("rouge", r"rouge"),
    _MainMetric("chrf", r"chrf"),
    _MainMetric("meteor", r"meteor"),
    _MainMetric("cider", r"cider", "open"),
    _MainMetric("sari", r"sari"),
    _MainMetric("iou", r"m?iou(?: coeff?)?|jaccard(?: index| coef(?:f|ficient)?)?"),
    _MainMetric("dice", r"m?dice(?: coef(?:f|ficient)?)?|dsc"),
    _MainMetric("ndcg", r"ndcg(?: (\d+))?"),
    _MainMetric("mrr", r"mrr(?: (\d+))?"),
    _MainMetric("hit_rate", r"(?:hits?|hr|hit rat(?:e|io)) (\d+)|hit rat(?:e|io)"),
    _MainMetric("f1", r"f1|f1score|f|fscore|f ?measure"),
    _MainMetric("execution_accuracy", r"exec(?:ution)? acc(?:uracy)?"),
    _MainMetric("accuracy", r"acc|acc ?1|accuracy|top ?1(?: acc| accuracy)?|(?:acc|accuracy) top ?1"),
    _MainMetric("balanced_accuracy", r"bal(?:anced)? acc(?:uracy)?"),
    _MainMetric("knn_accuracy", r"k?nn acc(?:uracy)?"),
    _MainMetric("word_accuracy", r"word acc(?:uracy)?"),
    _MainMetric("exact_match", r"exact match|exact|em"),
    _MainMetric("pass@1", r"pass ?1"),
    _MainMetric("auc", r"auc|auroc|roc auc|auc roc"),
    _MainMetric("auprc", r"auprc|pr auc|auc pr|ap"),
    _MainMetric("matthews_correlation", r"mcc|matthews(?: corr(?:elation|coef)?)?"),
    _MainMetric("qwk", r"qwk|quadratic kappa"),
    _MainMetric("kappa", r"(?:cohens? )?kappa"),
    _MainMetric("spearman", r"spearmanr?(?: corr(?:elation|coef)?| rho| r)?"),
    _MainMetric("pearson", r"pearsonr?(?: corr(?:elation|coef)?| r)?"),
    _MainMetric("psnr", r"psnr", "open"),
    _MainMetric("ssim", r"ssim"),
    _MainMetric("fid", r"fid", "open"),
    _MainMetric("eer", r"eer", "rate"),
    _MainMetric("error_rate", r"error rate|top ?1 err(?:or)?", "rate"),
    _MainMetric("rmse", r"rmse|root squared error", "open"),
    _MainMetric("mae", r"mae|absolute error", "open"),
    _MainMetric("mse", r"mse|squared error", "open"),
    _MainMetric("mape", r"mape|absolute percentage error", "open"),
    _MainMetric("smape", r"smape", "open"),
    _MainMetric("r2", r"r2", "open"),
    _MainMetric("bpb", r"bpb|bits per byte", "open"),
    _MainMetric("bpc", r"bpc|bits per char(?:acter)?", "open"),
    _MainMetric("recall_at", r"recall(?:@| at )(\d+)"),
)
# These come after all of those. Many are too like other words to be looked for in prose.
_RARE_SHARES = "las uas uar rank1 pckh pck pq fwiou gauc f2 codebleu gleu spice bleurt stoi estoi nmi"
_RARE_FIGURES = (
    "pesq mcd der ter lpips vmaf fvd niqe mpjpe nme epe hd95 assd absrel ccc nse kge"
    " rmsle msle nrmse nmse rmsd medae wape wmape mase rmsse crps"
)
_MAIN_METRICS = (
    *_COMMON_METRICS,
    _MainMetric("map_at", r"map (5|10|12|20|100|1000)"),
    _MainMetric("fbeta", r"f ?beta"),
    _MainMetric("gmean", r"gmean"),
    _MainMetric("c_index", r"c ?index|concordance index"),
    _MainMetric("success_rate", r"success rate"),
    _MainMetric("bertscore", r"bertscore(?: f1)?"),
    _MainMetric("kendall", r"kendall(?: tau)?"),
    _MainMetric("si_sdr", r"si ?s[dn]r", "open"),
    _MainMetric("si_sdri", r"si ?s[dn]ri", "open"),
    _MainMetric("edit_distance", r"edit distance|levenshtein(?: distance)?", "open"),
    _MainMetric("chamfer", r"chamfer(?: distance)?", "open"),
    *(_MainMetric(name, name) for name in _RARE_SHARES.split()),
    *(_MainMetric(name, name, "open") for name in _RARE_FIGURES.split()),
)

# A pattern for any common name within a printed line, in lower case.
PRINTED_NAME = re.sub(r" \??", "[ _@.:-]?", "|".join(metric.spellings for metric in _COMMON_METRICS))

# Words that tell how a metric was averaged or what it was taken on, the most telling first. "" is the plain name.
_ITEM_POOLS = ("full", "sampled")  # that a recommender ranks
_RANKING_METRICS = ("ndcg", "mrr", "hit", "hr", "recall")
_VARIANTS = (
    *("macro", "overall", "", "mean", "weighted", "micro", "foreground", "b", "bbox", "m", "segm"),
    *("fine", "ema", *_ITEM_POOLS),
)
_FILLERS = {
    *("at", "avg", "average", "score", "metric", "metrics", "pct", "percent", "db", "ovr"),
    *("sparse", "categorical", "binary", "multiclass", "multilabel", "classification", "coco", "bio", "iob"),
}
# In these, a word that is elsewhere a filler is part of the name.
_PHRASES = {
    "mean average precision": "map",
    **{f"{average} avg precision": "precision" for average in ("macro", "micro", "weighted")},  # a report's rows
    "average precision": "ap",
    "avg precision": "ap",
    "bert score": "bertscore",
}
_USUAL_CUTOFF = "10"
MOST_WORDS_OF_METRIC = 5
# Sentence Transformers puts its evaluator's name first: `sts-dev_spearman_cosine`, `dim_768_cosine_ndcg@10`.
_BY_COSINE = re.compile(r".*?(?:(spearman|pearson)_cosine|cosine_(.+))")


class _Entry(NamedTuple):
    """A key's row in `_MAIN_METRICS`, and its positions in `_VARIANTS`. The lower entry is the more important."""

    row: int
    variants: tuple[int, ...]
    has_unusual_cutoff: bool
    cutoff: str  # the 10 of nDCG@10


@lru_cache(maxsize=8192)
def _look_up(name: str) -> _Entry | None:
    """Find a name, which has no split, in the table. One with any word of its own, such as a class's, is not there."""
    text = " ".join(metric_words(name)).replace("recall at ", "recall@")
    for phrase, word in _PHRASES.items():
        text = text.replace(phrase, word)
    words = [word for word in text.split() if word not in _FILLERS]
    measure = " ".join(word for word in words if word not in _VARIANTS)
    variants = sorted({_VARIANTS.index(word) for word in words if word in _VARIANTS})
    if any(letter in words and f"({letter})" not in name.lower() for letter in "bm"):
        return None  # Ultralytics marks boxes (B) and masks (M). Without brackets, the letter names a class.
    if any(pool in words for pool in _ITEM_POOLS) and not measure.startswith(_RANKING_METRICS):
        return None  # `full_accuracy` may be that of a fully tuned model
    for row, main_metric in enumerate(_MAIN_METRICS):
        if found := re.fullmatch(main_metric.spellings, measure):
            cutoff = "".join(found.groups(""))
            return _Entry(row, tuple(variants or [_VARIANTS.index("")]), cutoff not in ("", _USUAL_CUTOFF), cutoff)
    return None


def _split_off(key: str) -> tuple[str, str]:
    """Return the key's held-out split, with its underscore, and the rest."""
    prefix = f"{split}_" if (split := split_of(key)) in HELD_OUT_SPLITS else ""
    return prefix, key.removeprefix(prefix)


def main_task_metrics(metrics: Iterable[Metric], prefix: str) -> list[Metric]:
    """Return the metrics that can stand for the whole task, the main one first. `prefix` is their data set's."""
    entries = {}
    for metric in metrics:
        name = metric.key.removeprefix(f"{prefix}_")
        if found := _BY_COSINE.fullmatch(name):
            name = found[1] or found[2]
        entry = _look_up(name)
        if entry and metric.direction:
            entries[metric] = entry
    return sorted(entries, key=lambda metric: entries[metric])


def split_qualifier(name: str) -> tuple[str, str] | None:
    """Return the main task metric that a name begins or ends with, and its other words: `mae` and `price`."""
    words = metric_words(name)
    for length in range(min(len(words) - 1, MOST_WORDS_OF_METRIC), 0, -1):
        for own, others in ((words[-length:], words[:-length]), (words[:length], words[length:])):
            if entry := _look_up("_".join(own)):
                return _MAIN_METRICS[entry.row].name, " ".join(others)
    return None


@lru_cache(maxsize=8192)
def canonical_name(key: str) -> str:
    """Return one name for every spelling of a key: `eval_accuracy` for `eval_acc`, `eval_f1_macro` for `eval_macro_f1`.

    It is for comparing keys. Pages and files keep each key as it was logged.
    """
    split, name = _split_off(key)
    entry = _look_up(name)
    if entry is None:
        return key
    name = _MAIN_METRICS[entry.row].name
    implied = {"overall", "b"}
    if name != "accuracy":  # only there does `mean` make another metric: the mean over classes
        implied.add("mean")
    if name in ("auc", "auprc"):  # libraries average these over classes unless told otherwise
        implied.add("macro")
    variants = [_VARIANTS[position] for position in entry.variants if _VARIANTS[position] not in implied]
    is_cutoff_implied = name in ("ndcg", "hit_rate") and not entry.has_unusual_cutoff  # scripts often leave it out
    return split + "_".join(filter(None, [name, *variants, "" if is_cutoff_implied else entry.cutoff]))


@lru_cache(maxsize=8192)
def measure_name(key: str) -> str:
    """Return the canonical name without its split, which is equal for `eval_acc` and `test_accuracy`."""
    return _split_off(canonical_name(key))[1]


# Percentages and fractions. A figure of 0.9 may be either, so the scale is decided among the runs being compared.


PERCENT = 100
# The figure above which a score is surely a percentage.
_HIGHEST_FRACTION: dict[Range, float] = {"share": 1.0001, "rate": 5.0}
# Two runs' scores and losses contradict each other if they point opposite ways, and their two ratios multiply to this.
CONTRADICTION = 2
LOWEST_USUAL_FRACTION = 0.3  # beside percentages; a higher figure below 1 was most likely typed as a fraction
LOWEST_USUAL_PERCENTAGE = 10  # beside fractions; a lower figure may be of a metric that has no upper limit
HALF_A_DIGIT = 0.501  # of the last one kept, and a little for the arithmetic
FEWEST_DECIMALS = 3  # of a fraction; a score such as 0.9 is taken for 0.900


def rounds_to(value: float, figure: str, most_decimals: int | None = None) -> bool:
    """Tell whether the printed figure may be the value, rounded. One of the two may be the other's percentage."""
    printed = float(figure)
    tolerance = HALF_A_DIGIT * 10.0 ** -len(figure.partition(".")[2][:most_decimals])
    rescaled = value if (value > 1) == (printed > 1) else value / PERCENT if value > 1 else value * PERCENT
    return abs(value - printed) <= tolerance or abs(rescaled - printed) <= tolerance


def is_same_figure(first: str, second: str) -> bool:
    """Tell whether the two are one figure, though either may be rounded or a percentage."""
    return rounds_to(float(first), second) or rounds_to(float(second), first)


def as_figure(score: float) -> str:
    """Write a score with the decimals that it seems to have been rounded to."""
    decimals = len(f"{score:.6f}".rstrip("0").partition(".")[2])
    return f"{score:.{max(decimals, FEWEST_DECIMALS if score <= 1 else 1)}f}"


def common_scale(scorings: Sequence[Scoring]) -> list[float]:
    """Return the factor for each score that puts these scores of one metric on one scale.

    If some are percentages and others are fractions, the percentages get 0.01. Otherwise every factor is 1.
    """
    percentages = [scoring for scoring in scorings if _is_percentage(scoring)]
    are_fractions = [bool(percentages) and _is_fraction(scoring, percentages) for scoring in scorings]
    if not any(are_fractions):
        return [1.0] * len(scorings)
    return [1.0 if is_fraction else 1 / PERCENT for is_fraction in are_fractions]


def may_mix_scales(metric: Metric, values: Sequence[float]) -> bool:
    """Tell whether these figures of a metric may be partly percentages and partly fractions."""
    return metric.kind == "task" and metric.direction == "max" and len({value > 1 for value in values}) > 1


def surely_mix_scales(metric: Metric, values: Sequence[float]) -> bool:
    """Tell whether some of these figures are percentages, and the others fractions."""
    are_usual = all(
        LOWEST_USUAL_FRACTION <= value <= 1 or LOWEST_USUAL_PERCENTAGE <= value <= PERCENT for value in values
    )
    return are_usual and may_mix_scales(metric, values)


def as_fraction(score: float) -> float:
    return score / PERCENT if score > 1 else score


def _range(scoring: Scoring) -> Range:
    entry = _look_up(_split_off(scoring.headline.key)[1]) if scoring.headline else None
    return _MAIN_METRICS[entry.row].range if entry else "open"


def _is_percentage(scoring: Scoring) -> bool:
    highest_fraction = _HIGHEST_FRACTION.get(_range(scoring))
    return bool(scoring.score and highest_fraction and highest_fraction < scoring.score.value)


def _is_fraction(scoring: Scoring, percentages: Sequence[Scoring]) -> bool:
    """Tell whether a score is a fraction, and not a tiny percentage such as a failed run's, going by the losses.

    Without losses, an error rate is left as it was logged. A share of at most 1 is taken for a fraction, unless it
    would then be far above each of several percentages.
    """
    if scoring.score is None or not 0 < scoring.score.value <= 1:
        return False
    with_losses = [other for other in percentages if _loss(scoring) > 0 and _loss(other) > 0]
    if not with_losses:
        best = max(other.score.value for other in percentages if other.score)
        is_too_good = len(percentages) > 1 and PERCENT * scoring.score.value > CONTRADICTION * best
        return _range(scoring) == "share" and not is_too_good
    return not any(_losses_contradict(scoring, other) for other in with_losses)


def _losses_contradict(fraction: Scoring, percentage: Scoring) -> bool:
    """Tell whether, read as a fraction, the first score beats the second though its loss is worse, or the reverse."""
    if not (fraction.score and fraction.headline and percentage.score):
        return False
    lead_in_score = PERCENT * fraction.score.value / percentage.score.value
    if fraction.headline.direction == "min":
        lead_in_score = 1 / lead_in_score
    lag_in_loss = _loss(fraction) / _loss(percentage)
    if (lead_in_score > 1) != (lag_in_loss > 1):
        return False
    return not 1 / CONTRADICTION <= lead_in_score * lag_in_loss <= CONTRADICTION


def _loss(scoring: Scoring) -> float:
    """Return the evaluation loss of the weights that gave the score; 0 if it is unknown."""
    return scoring.at_score.get("eval_loss") or scoring.at_score.get("test_loss") or 0.0
