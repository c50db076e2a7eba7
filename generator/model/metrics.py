"""Everything that is known about metric names: kind, direction, label and order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Direction = Literal["min", "max"]
Kind = Literal["task", "loss", "diagnostic", "count", "timing"]

# Whole words of a name, in the order in which metrics are shown. The match that ends last decides, since
# `accuracy_threshold` is a threshold and `error_detection_f1` an F1; of matches that end together, the longest.
_TABLE: tuple[tuple[str, Kind, Direction | None], ...] = (
    (r"rewards (?:.+ mean|accuracies|margins)|rewards?|objective scores", "task", "max"),
    (r"f1 ?score|f1|f ?(?:score|measure|beta)|f2", "task", "max"),
    (r"wer|cer|^per$|ter|der|eer|mer|wil", "task", "min"),
    (r"accuracy|accuracies|acc|exact match|exact|em|top ?\d+|pass \d+", "task", "max"),
    (r"(?:sacre)?bleu\d?|rouge(?:\d|l|lsum)?|meteor|chrf|comet|bleurt|bert ?score|sari|cider", "task", "max"),
    (r"m?ap\d*|m?iou|dice|jaccard|ndcg|mrr|auc|auroc|auprc|psnr|ssim", "task", "max"),
    (r"pearsonr?|spearmanr?|matthews|mcc|correlation|corr|kappa|qwk|kendall|r2", "task", "max"),
    (r"margins?", "task", "max"),
    (r"perplexity|ppl|r?mse|rmsle|mae|s?mape|error rate|error|err|fid|lpips|ece|brier|edit distance", "task", "min"),
    (r"precision|recall|specificity|sensitivity|mar", "task", "max"),
    (r"loss|nll|cross entropy", "loss", "min"),
    (r"learning rate|lr|grad norm|std|stdev|var|kl|approxkl|entropy|threshold|aux loss", "diagnostic", None),
    (r"(?:logps|logits|clip ratio|clipfrac|sampling|completions|val ratio).*", "diagnostic", None),
    (r"rewards (?:chosen|rejected)|(?:min|max|mean|non score) reward", "diagnostic", None),
    (r"number|count|support|len|length|tokens|episode|^samples$|^(?:num|n) .+|tp|fp|tn|fn", "count", None),
    (r"runtime|per second|per sec|time|speed.*|mem(?:ory)?\b.*|throughput|flos|^eps$", "timing", None),
)
_PATTERNS = [re.compile(rf"\b(?:{words})\b") for words, _, _ in _TABLE]
_PLAIN_WORDS = re.compile(r"\b(?:overall|macro|micro|weighted|mean|avg|token|objective|rlhf|\d+|l|score)\b")
_SPELLINGS = {
    "miou": "mIoU",
    "iou": "IoU",
    "map": "mAP",
    "mar": "mAR",
    "ndcg": "nDCG",
    "grad": "gradient",
    "f1score": "F1",
} | {
    word: word.upper()
    for word in ("f1", "wer", "cer", "bleu", "rouge", "mse", "rmse", "mae", "auc", "kl", "mrr", "mcc", "rlhf", "fid")
}
_OWN_LABELS = {
    "loss": "training loss",
    "eval_loss": "eval loss",
    "eval_reward": "eval reward",
    "lr": "learning rate",
    "objective/rlhf_reward": "RLHF reward",
}


@dataclass(frozen=True)
class Metric:
    """A logged key. Of two metrics, the one with the lower `order` matters more to a reader."""

    key: str
    label: str
    kind: Kind
    direction: Direction | None
    order: tuple[int, int]

    @property
    def is_quality(self) -> bool:
        return self.kind in ("task", "loss")

    def merit(self, value: float) -> float:
        """The value, signed so that more is better."""
        return -value if self.direction == "min" else value


@lru_cache(maxsize=8192)
def describe(key: str, prefix: str = "eval") -> Metric:
    """What a key's name tells. `prefix` is its evaluation set's, whose words say nothing about the metric."""
    words = " ".join(re.findall(r"[^\W_]+", key.removeprefix(f"{prefix}_").lower()))
    found = [(m.end(), -m.start(), -row) for row, pattern in enumerate(_PATTERNS) for m in pattern.finditer(words)]
    if not found:
        return Metric(key, _label(key, "task"), "task", None, (1, len(_TABLE)))
    _, start, row = map(abs, max(found))
    _, kind, direction = _TABLE[row]
    if direction == "min" and re.search(r"(?:\bneg|\bnegative|^1|one minus) $", words[:start]):
        kind, direction = "task", "max"
    elif any(end + 1 == start and _TABLE[-other][2] not in (None, direction) for end, _, other in found):
        direction = "min" if kind == "loss" else None  # `f1_error` may be an error, or the F1 of a class
    # A word that is left over usually names a class, as in `eval_PERSON_f1`: such a metric is a detail.
    qualified = bool(_PLAIN_WORDS.sub("", _PATTERNS[row].sub("", words)).strip())
    return Metric(key, _label(key, kind), kind, direction, (int(qualified), row))


def by_importance(metrics: Iterable[Metric]) -> list[Metric]:
    """Task metrics first; a macro or overall average before its variants."""
    return sorted(metrics, key=lambda m: (m.kind != "task", m.order, not re.search("macro|overall", m.key)))


def _label(key: str, kind: Kind) -> str:
    if key in _OWN_LABELS:
        return _OWN_LABELS[key]
    name = key if kind == "loss" else key.removeprefix("eval_")
    return re.sub(r"[a-z0-9]+", lambda word: _SPELLINGS.get(word[0], word[0]), name.replace("_", " ")).strip() or key
