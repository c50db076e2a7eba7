"""Say what a metric's key measures, which direction is better, and how a sentence writes it.

Keys are the Trainer's. `readers.names` maps other loops' names to them.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from generator.model.rewards import parse_reward_key

Direction = Literal["min", "max"]
Kind = Literal["task", "loss", "diagnostic", "count", "timing"]

BETTER_SIDE: dict[Direction | None, str] = {"min": "lower", "max": "higher"}


class Metric(NamedTuple):
    """A logged key, and what its name shows.

    A metric `is_detail` if it covers only a part of the task, such as one class, or if its name is unknown.
    Of two metrics that are otherwise alike, the one with the lower `position` matters more to a reader.
    """

    key: str
    label: str
    kind: Kind
    direction: Direction | None
    is_detail: bool
    position: int

    @property
    def is_quality(self) -> bool:
        """Whether the metric says how good the model is."""
        return self.kind in ("task", "loss")

    @property
    def is_count_or_timing(self) -> bool:
        """Whether the metric says nothing about the model, so that no run is ever scored on it."""
        return self.kind in ("count", "timing")

    def merit(self, value: float) -> float:
        """Return the value, signed so that more is better."""
        if self.direction == "min":
            return -value
        return value


class _Family(NamedTuple):
    """Metrics of one kind and direction. `pattern` matches whole words of their names."""

    pattern: re.Pattern[str]
    kind: Kind
    direction: Direction | None


class _Match(NamedTuple):
    """Where in a name a family's words stand. `position` is the family's, in `_FAMILIES`."""

    family: _Family
    position: int
    start: int
    end: int


def _family(words: str, kind: Kind, direction: Direction | None) -> _Family:
    return _Family(re.compile(rf"\b(?:{words})\b"), kind, direction)


# In the order in which metrics are shown.
_FAMILIES = (
    _family(r"rewards (?:.+ mean|accuracies|margins)|rewards?|objective scores|ppo mean scores", "task", "max"),
    _family(r"f1 ?score|f1|f ?(?:score|measure|beta)|f2|f0 ?5", "task", "max"),
    _family(r"wer|cer|^per$|ter|der|eer|mer|wil|min ?dcf|^mcd$|acer", "task", "min"),
    _family(r"accuracy|accuracies|acc|exact match|exact|em|top ?\d+|pass ?\d+", "task", "max"),
    _family(r"^(?:las|uas|uar|rank1|(?:success|win) rate)$|gmean|pckh?", "task", "max"),
    _family(r"(?:sacre)?bleu\d?|rouge(?:\d|l|lsum)?|meteor|chrf|comet|bleurt|bert ?score|sari|cider", "task", "max"),
    _family(r"codebleu|gleu|^spice$|(?:clip|inception) ?score", "task", "max"),
    _family(r"m?ap\d*|m?iou|dice|dsc|jaccard|ndcg|mrr|hits?|hr \d+|auc|auroc|auprc|psnr|ssim", "task", "max"),
    _family(r"^pq$|panoptic quality|fwiou|cldice|gauc|vmaf|pesq|e?stoi|si ?s[dn]ri?|^sdri?$", "task", "max"),
    _family(r"pearsonr?|spearmanr?|matthews|mcc|correlation|corr|kappa|qwk|kendall|r2", "task", "max"),
    _family(r"^(?:ccc|nse|kge|nmi|ari)$|c ?index|concordance|explained variance|silhouette", "task", "max"),
    _family(r"margins?", "task", "max"),
    _family(
        r"perplexity|ppl|r?mse|rmsle|mae|s?mape|error rate|error|err|fid|lpips|ece|brier|edit distance", "task", "min"
    ),
    _family(r"top ?\d+ err(?:or)?|[nr]rmse|nmse|msle|rmsd|medae|wm?ape|mase|rmsse|crps|levenshtein", "task", "min"),
    _family(r"hd ?95|hausdorff|assd|mpjpe|^(?:nme|epe|(?:min ?)?[af]de)$|absrel|silog|chamfer", "task", "min"),
    _family(r"^(?:kid|fad)$|fvd|niqe|brisque", "task", "min"),
    _family(r"bpb|bpc|bpd|bits per (?:byte|char|character|dim)", "task", "min"),
    _family(r"precision|recall|specificity|sensitivity|mar", "task", "max"),
    _family(r"loss|m?logloss|nll|cross entropy", "loss", "min"),
    _family(r"learning rate|lr\d?|grad norm|kl|approxkl|entropy|thresh(?:old)?|cutoff|aux loss", "diagnostic", None),
    _family(r"std|stde?dev|stdev|stderr|(?:std|standard) (?:err|error|dev|deviation)|var|variance", "diagnostic", None),
    _family(r"(?:logps|logits|clip ratio|clipfrac|sampling|completions|val ratio).*", "diagnostic", None),
    _family(r"rewards (?:chosen|rejected)|(?:min|max|mean|non score) reward", "diagnostic", None),
    _family(r"number|count|support|len|length|tokens|episode|folds|^samples$|^(?:num|n) .+|tp|fp|tn|fn", "count", None),
    _family(r"runtime|per second|per sec|time|speed.*|mem(?:ory)?\b.*|throughput|flos|^eps$", "timing", None),
    _family(r"^(?:epoch |train |total )?(?:seconds|secs|minutes|hours|elapsed.*)$", "timing", None),
)

_WORD = re.compile(r"[^\W_]+")
# Other ways to write a metric's words -> the usual way. Each pattern is for whole words, in lower case.
_OTHER_SPELLINGS = tuple(
    (re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])"), usual)
    for pattern, usual in (
        (r"accu|accur|accuarcy|accuray|acc?urracy|acur[aá]cia|exactitud|准确率|정확도", "accuracy"),
        (r"(?:acc|prec)(?:@|_at_)?([15])", r"top\1"),
        (r"err(?:or)?@?([15])", r"top\1 error"),
        (r"oa|aacc", "overall accuracy"),
        (r"m(acc|f1|dice)", r"mean \1"),
        (r"bacc", "balanced accuracy"),
        (r"pix", "pixel"),
        (r"wf1", "weighted f1"),
        (r"fg", "foreground"),
        (r"io_u", "iou"),  # as Keras writes `IoU`
        (r"jacard", "jaccard"),
        (r"aupr|prc|prauc|aucpr", "auprc"),
        (r"^roc$", "auc"),
        (r"r(?:²|\^2|[_ -]?squared?)", "r2"),
        (r"plcc|pcc", "pearson"),
        (r"sro?cc", "spearman"),
        (r"r(?:ecall)?@(\d+)", r"recall at \1"),
        (r"(ndcg|mrr|hr|hits?)(?:_cut_)?(\d+)", r"\1 \2"),
        (r"msssim", "ms ssim"),
        (r"(?:rank|cmc)[@_ -]?1", "rank1"),
        (r"g[_ -]mean", "gmean"),
        (r"abs[_ ]rel", "absrel"),
        (r"hit_?ratio", "hit rate"),
    )
)
# TorchMetrics names a metric after its class, as in `MulticlassF1Score`. Others write `macrof1` or `rocauc`.
_GLUED_WORD = re.compile(
    r"binary|multi(?:class|label)|macro|micro|weighted|mean|average|balanced|bal|pixel|pix|root|squared|absolute"
    r"|percentage|error|rate|accuracy|acc|f1|auroc|auc|roc|jaccard|dice|iou|precision|recall|specificity|r2|hit"
    r"|cohen|kappa|matthews|pearson|spearman|corrcoef|score|index|word|char"
)

# scikit-learn's scorers negate an error, as in `neg_mean_squared_error`.
_NEGATING_OPENING = re.compile(
    r"(?:neg|negative|1|one minus) (?:(?:root|mean|median|squared|absolute|percentage|log) )*"
)
# Elsewhere the word may name a class or a kind of example, as in `false_negative_error`.
_MAY_NEGATE = re.compile(r"\b(?:neg|negative|negated|minus)\b")
# Words that make another quantity of a metric, which may be better either way.
_DOUBTFUL_WORDS = re.compile(
    r"\b(?:reduction|improvement|gain|increase|decrease|drop|degradation|change|delta|diff|difference|gap|disparity"
    r"|ratio|regret|inverse|inv|reciprocal|self|attack|forget)\b"
)
# Words for a count or a timing that may as well name a class: `f1_time` can be the F1 of the label TIME.
_MAY_NAME_A_CLASS = ("time", "count", "number", "length", "speed", "memory")
_GENERAL_WORDS = re.compile(
    r"\b(?:overall|macro|micro|weighted|mean|avg|token|objective|rlhf|env|\d+|l|score|sparse|categorical|binary"
    r"|foreground|exec|execution|word|multiclass|multilabel|coef(?:f|ficient)?|corrcoef|index|roc|pr|cohens?"
    r"|fmeasure|metric|squared|absolute|at \d+$)\b"
)


def metric_words(name: str) -> list[str]:
    """Return the words of a metric's name, in lower case and in their usual spelling."""
    name = _WORD.sub(_unglued, name.lower())
    for other, usual in _OTHER_SPELLINGS:
        name = other.sub(usual, name)
    return _WORD.findall(name)


def _unglued(word: re.Match[str]) -> str:
    parts = _GLUED_WORD.findall(word[0])
    return " ".join(parts) if "".join(parts) == word[0] else word[0]


@lru_cache(maxsize=8192)
def describe(key: str, prefix: str = "eval") -> Metric:
    """Return the metric that a key names. `prefix` names the key's evaluation set, and is no part of the metric."""
    bare_key = key.removeprefix(f"{prefix}_").lower().removesuffix("(b)")  # Ultralytics' mark for boxes
    name = " ".join(metric_words(bare_key)).replace("pass at ", "pass ")
    measure = name.partition(" at ")[0]  # `fpr_at_95_recall` is no recall
    matches = _find_families(measure)
    if not matches:
        return Metric(
            key, label_for(key, is_loss=False), "task", direction=None, is_detail=True, position=len(_FAMILIES)
        )

    match = _deciding_match(matches)
    kind, direction = _kind_and_direction(measure, match, matches)
    is_detail = _has_qualifier(name, match.family)
    return Metric(key, label_for(key, is_loss=kind == "loss"), kind, direction, is_detail, match.position)


def is_known_name(key: str) -> bool:
    """Tell whether the key has the name of any metric that is known here."""
    return describe(key).position < len(_FAMILIES)


def by_importance(metrics: Iterable[Metric]) -> list[Metric]:
    """Sort the metrics: task metrics first, details after the rest, and a macro or overall mean before its variants."""
    return sorted(metrics, key=_unimportance)


def _unimportance(metric: Metric) -> tuple[bool, bool, int, bool]:
    is_main_average = "macro" in metric.key or "overall" in metric.key
    return metric.kind != "task", metric.is_detail, metric.position, not is_main_average


def _find_families(name: str) -> list[_Match]:
    matches = []
    for position, family in enumerate(_FAMILIES):
        for found in family.pattern.finditer(name):
            matches.append(_Match(family, position, found.start(), found.end()))
    return matches


def _deciding_match(matches: Sequence[_Match]) -> _Match:
    """Return the match that ends last; of several, the longest.

    `accuracy_threshold` is a threshold, and `error_detection_f1` an F1.
    """
    last_end = max(match.end for match in matches)
    ending_last = [match for match in matches if match.end == last_end]
    return min(ending_last, key=lambda match: match.start)


def _kind_and_direction(name: str, match: _Match, matches: Sequence[_Match]) -> tuple[Kind, Direction | None]:
    """Return the kind and direction of the match's family, unless the name's other words change or cloud them."""
    family = match.family
    words_before = name[: match.start]
    words_after = name[match.end :]
    if name.startswith("rewards "):
        return family.kind, family.direction  # the rest is a reward function's name, which is free

    preceding = _family_just_before(match, matches)
    if family.direction is None:
        if preceding and preceding.kind == "task" and name[match.start :] in _MAY_NAME_A_CLASS:
            return "task", None
        return family.kind, None

    if family.direction == "min" and _NEGATING_OPENING.fullmatch(words_before):
        return "task", _negated_direction(family)
    if family.kind == "loss":
        if _DOUBTFUL_WORDS.search(words_after):
            return "task", None
        return "loss", "min"  # the words before it name a part of the loss, as in `self_attention_loss`

    if family.direction == "min" and _MAY_NEGATE.search(words_before):
        return "task", None
    if _DOUBTFUL_WORDS.search(words_before) or _DOUBTFUL_WORDS.search(words_after):
        return "task", None
    if preceding and preceding.direction not in (None, family.direction):
        return "task", None  # `f1_error` may be an error, or the F1 of a class
    return "task", family.direction


def _negated_direction(family: _Family) -> Direction | None:
    """A negated error is maximised. `neg_loss` may as well be the loss on negative examples."""
    if family.kind == "loss":
        return None
    return "max"


def _family_just_before(match: _Match, matches: Sequence[_Match]) -> _Family | None:
    """Return the family of the word just before this match, if that word names a metric too."""
    for other in matches:
        if other.end + len(" ") == match.start:
            return other.family
    return None


def _has_qualifier(name: str, family: _Family) -> bool:
    """Tell whether the name has a word of its own. That usually names a class, as in `eval_PERSON_f1`."""
    other_words = family.pattern.sub("", name)
    particular_words = _GENERAL_WORDS.sub("", other_words)
    return particular_words.strip() != ""


# How a logged key is written in a sentence

_ACRONYMS = {
    *("f1", "eer", "wer", "cer", "bleu", "rouge", "mse", "rmse", "mae", "auc", "kl", "mrr", "mcc", "rlhf", "fid"),
    *("psnr", "ssim", "lpips", "pesq", "stoi", "mape", "mase", "rmsle", "crps", "mpjpe", "auroc", "auprc", "qwk"),
}
_SPELLINGS = {
    "miou": "mIoU",
    "iou": "IoU",
    "map": "mAP",
    "map50": "mAP50",
    "mar": "mAR",
    "ndcg": "nDCG",
    "grad": "gradient",
    "bpb": "bits per byte",
    "bpc": "bits per character",
    "f1score": "F1",
    **{f"rouge{kind.lower()}": f"ROUGE-{kind}" for kind in ("1", "2", "L", "Lsum")},
    **{name: name.capitalize() for name in ("matthews", "pearson", "spearman", "jaccard", "dice")},
}
_FIXED_LABELS = {
    "loss": "training loss",
    "eval_loss": "eval loss",
    "eval_reward": "eval reward",
    "eval_rewards/accuracies": "eval reward accuracy",
    "eval_rewards/margins": "eval reward margin",
    "lr": "learning rate",
    "objective/rlhf_reward": "RLHF reward",
    "env/reward_mean": "reward",
    "env/reward_std": "reward spread",
    "ppo/mean_scores": "reward model's score",
    "ppo/learning_rate": "learning rate",
    "reward_std": "reward spread",
    "frac_reward_zero_std": "share of groups with equal rewards",
    "completions/clipped_ratio": "share of completions truncated",
    "completions/mean_length": "completion length",
}
_PREFERENCE_LABELS = {
    "accuracies": "reward accuracy",
    "margins": "reward margin",
    "chosen": "chosen reward",
    "rejected": "rejected reward",
}
_STATISTIC_LABELS = {"mean": "", "std": " spread", "min": " minimum", "max": " maximum"}


def label_for(key: str, *, is_loss: bool) -> str:
    """Return the metric's name for a sentence: `macro F1`. A loss keeps its `eval`, since training has a loss too."""
    if key in _FIXED_LABELS:
        return _FIXED_LABELS[key]
    name = key
    if not is_loss:
        name = _as_reward(key.removeprefix("eval_"))
    name = re.sub(r"(?i)rouge[-_ ]?([12l]|lsum)(?![a-z0-9])", lambda found: f"rouge{found[1].lower()}", name)
    name = re.sub(r"(?i)(?<=map50)_(?=95)", "-", name)
    label = re.sub(r"[a-z0-9]+", lambda word: _spelling(word[0]), name.replace("_", " "))
    return re.sub(r" at (?=\d+$)", "@", label).strip() or key


def _as_reward(name: str) -> str:
    """Return `format reward` for `rewards/format/mean`. Any name that is not a reward's stays as it is."""
    reward = parse_reward_key(name)
    if reward is None or reward.name == "reward":  # that would read as the total
        return name
    label = _PREFERENCE_LABELS.get(reward.name, reward.name)
    if "reward" not in label.lower():
        label += " reward"
    return label + _STATISTIC_LABELS[reward.statistic]


def _spelling(word: str) -> str:
    if word in _ACRONYMS:
        return word.upper()
    return _SPELLINGS.get(word, word)
