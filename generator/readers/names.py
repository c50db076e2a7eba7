"""Parse the names that training loops give their metrics, and map them to the Trainer's keys.

`Training Loss`, `train/loss` and `Loss/train` all become `loss`. `val/acc`, `Valid Accuracy` and `epoch/val_accuracy`
all become `eval_accuracy`. What a metric measures, and which way is better, is the business of `model.metrics`.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from generator.model.metrics import describe
from generator.model.run import Run
from generator.readers.rows import EVALUATION_PREFIXES, MAX_STEP, WALL_TIME, positive_number
from generator.readers.scrub import public_metric_name

LONGEST_NAME = 500
SUMMARY_KEYS = ("train_runtime", "train_samples_per_second", "train_steps_per_second", "total_flos", "train_loss")

# The word for a split -> the prefix of its keys.
PHASES = {
    **dict.fromkeys(("train", "training", "trn"), ""),
    **dict.fromkeys(("eval", "evaluation", "val", "valid", "validation", "validate", "dev"), "eval_"),
    **dict.fromkeys(("test", "testing"), "test_"),
}
USUAL_SPLIT_WORDS = {"": "train", "eval_": "val", "test_": "test"}  # by prefix
_SPLIT = "|".join(PHASES)
_SPLIT_FIRST = re.compile(rf"(?P<split>{_SPLIT})[/_.-]+(?P<metric>.+)")
_SPLIT_LAST = re.compile(rf"(?P<metric>.+?)(?<!std)(?<![/_.-])[/_.-]+\(?(?P<split>{_SPLIT})\)?")
_SPLIT_INSIDE = re.compile(rf"(?P<before>.+?[/_.-])(?P<split>{_SPLIT})[/_.-]+(?P<after>.+)")
_SPLIT_IN_CAMEL_CASE = re.compile(rf"^(?i:{_SPLIT})(?=[A-Z][a-z0-9])")
# `IoU (avg on test)`, `Accuracy on the validation set`, `Loss (test set)`
_SPLIT_IN_PHRASE = re.compile(
    rf"_(?:\(|\(?(?:(?:avg|average|mean)_)?(?:on|over)_(?:the_)?)(?P<split>{_SPLIT})(?:_(?:set|data))?\)?$"
)
# Two letters stand for a split only in front of the commonest metrics. Elsewhere they may be a language's code.
_SHORT_SPLITS = {"tr": "train", "va": "val", "vl": "val", "te": "test"}
_SHORT_SPLIT = re.compile(rf"(?i)(?<![\w/.-])(?:{'|'.join(_SHORT_SPLITS)})(?=[ _](?:loss|acc|accuracy|f1|auc)\b)")
_TRAINING_WORD = re.compile(r"^train(?:ing)?[/_.-]+|(?<![/_.-])[/_.-]+train(?:ing)?(?![a-z])")
_WORD = re.compile(r"[a-z]+")
# With these words, `val` inside a name is PPO's value function, or the figure is only the best so far.
_NO_EVALUATION = re.compile(r"^ppo/|(?<![a-z])(?:best|max|min)(?![a-z])")

_INTERVAL = re.compile(r"^(?:epoch|batch)[/_]|(?:_per)?[/_](?:epoch|step|batch)$")
# Words that leave the metric the same: `avg_loss`, `loss_history`, `Accuracy (%)`.
_FILLER = re.compile(r"^(?:avg|average|mean|running|metrics?)[/_.]+|_(?:hist|history|list|values|avg)$|_?\(?%\)?$")
_ULTRALYTICS_SCORE = re.compile(r"(?i)metrics/((?:map[_\d]|accuracy_top\d).*|(?:precision|recall)(?:\(\w\))?)")
# Lightning adds the optimiser's name. Ultralytics has a rate for each group of parameters; group 1 is the weights.
_LEARNING_RATE = re.compile(r"lr-[a-z0-9]+|lr/pg1|x/lr1")
_KERAS_NUMBER = re.compile(r"^((?:eval_|test_)?(?:auc|(?:mean|binary|one_hot_mean)_io_u))_\d{1,3}$")

_SPELLINGS = {
    **dict.fromkeys(("loss", "losses"), "loss"),
    **dict.fromkeys(("accuracy", "acc", "accs", "accuracies", "acc.", "accur."), "accuracy"),
    **{top + ending: "top1_acc" for top in ("top1", "top-1", "top_1") for ending in ("", "_acc", "_accuracy")},
    **dict.fromkeys(("f1", "f1s", "f1_score", "f1-score", "f1_scores"), "f1"),
    **dict.fromkeys(("perplexity", "ppl"), "perplexity"),
    **dict.fromkeys(("learning_rate", "lr", "lrs", "learning_rates", "learning-rate"), "learning_rate"),
    **dict.fromkeys(("grad_norm", "gradient_norm"), "grad_norm"),
    **dict.fromkeys(("epoch", "epochs"), "epoch"),
    **dict.fromkeys(("wall_time", "_timestamp"), WALL_TIME),
}
_ALWAYS_RENAMED = ("learning_rate", "epoch", WALL_TIME, *SUMMARY_KEYS)  # also in a log that the Trainer wrote
# Where a log has several, the first counts: a tracker's `_step` only numbers its own rows.
_STEP_NAMES = ("global_step", "current_steps", "step", "steps", "iteration", "iterations", "iter", "iters", "_step")
_HELD_OUT_METRIC = re.compile(
    r"(?i)(?:(?:sacre|code)?bleu|rouge(?:l|lsum)?|chrf|meteor|cider|sari|map(?=.))[-_@.:\d]*|fid|pesq|stoi|eer"
    r"|(?:ndcg|mrr|(?:hits?|hit_?rat(?:e|io)|hr|r(?=@)|recall)(?=@|_at_|_sampled|_full))(?:(?:@|_at_)\d+)?(?:_sampled|_full)?"
)
# Question answering is scored on these two, and only on held-out data.
_EXACT_MATCH = re.compile(r"(?i)exact_match(?:_score)?|em")
_F_SCORE = re.compile(r"(?i)f1|f_?score")
# The families by which people name their models, in file names and in front of scores.
_LANGUAGE_MODELS = (
    r"[a-z]*bert[ao]?(?:v(?=\d))?|seq2seq|(?:m|by|code|flan|long)?t5|m?bart|(?:distil)?gpt|(?:tiny|code)?llama"
    r"|qwen|mi[sx]tral"
    r"|(?:pali|med)?gemma|deepseek|smol(?:lm|vlm)|olmo|pythia|starcoder|chatglm|llava|mamba|rwkv|pegasus|longformer"
    r"|bigbird|minilm|mpnet|electra|fasttext|whisper|wav2vec|wavlm|conformer|q?lora"
    r"|muril|labse|bloomz?|phi(?=-?\d)"
)
_NETWORKS = (
    r"(?:bi|conv)?(?:lstm|gru|rnn)|(?:text)?cnn|mlp|perceptron|transformer|vit|deit|beit|swin|vgg|yolo[a-z]?|detr|rcnn"
    r"|(?:res|dense|efficient|mobile|alex|le|google?|squeeze|shuffle|reg|nas|point|tab|u|xl)net(?:[bv](?=\d))?"
    r"|(?:conv|res)next|(?:inception|deeplab|dino)(?:v(?=\d))?|xception|segformer|siglip|gcn|gat|graphsage"
    r"|(?:psp|seg|link|retina|hr|eeg|transu|resu|sch)net|fcn|lraspp|crnn|tcn|nbeats|patchtst|mpnn|sasrec"
)
_ESTIMATORS = (
    r"svm|(?:linear|nu)?sv[cr]|knn|(?:nearest[ _]|k|radius)neighbou?rs|nearest[ _]?centroid|logreg|logistic"
    r"|(?:logistic|linear[ _]?|isotonic|pls|ard)regression|(?:kernel|bayesian)?ridge|lasso(?:lars)?|elastic[ _]?net"
    r"|bayes|naivebayes|(?:multinomial|gaussian|bernoulli|complement|categorical)[ _]?nb|gaussian[ _]?process"
    r"|(?:linear|quadratic)[ _]?discriminant(?:analysis)?|passive[ _]?aggressive|label(?:propagation|spreading)"
    r"|(?:random|isolation)?forest|(?:decision|extra)[ _]?trees?|adaboost|(?:(?:hist)?gradient)?boosting"
    r"|xgb(?:oost)?|lightgbm|lgbm|catboost|tfidf|s?arimax?|baseline|ensemble"
    # These words mean other things too, unless the rest of the class's name follows.
    r"|(?:sgd|dummy|bagging|voting|stacking|huber|ransac|theilsen|quantile|poisson|gamma|tweedie)"
    r"(?=[ _]?(?:classifier|regressor))"
)
_MODEL_FAMILY = re.compile(  # BERTScore is a metric
    rf"(?<![a-z])(?!bert[_ -]?score)(?:{_LANGUAGE_MODELS}|{_NETWORKS}|{_ESTIMATORS})\d*"
    r"(?=(?:classifier|regressor)?(?:cv)?(?![a-z]))"
)
# A family's usual name -> its other names.
_SYNONYMS = {
    "svm": r".*sv[cr]",
    "knn": r".*neighbou?rs",
    "logistic": r"logreg|logisticregression",
    "bayes": r"naivebayes|.*nb",
    "forest": r"randomforest",
    "boosting": r"gradientboosting",
    "xgboost": r"xgb",
    "lightgbm": r"lgbm",
}
# Words that any run's heading, variable or path may have around its name.
FILLER_WORD = r"(?:re)?train(?:ing)?|build(?:ing)?|models?|runs?|outputs?|results?|checkpoints?"
# Those, and further words that tell no model from another.
IDLE_WORD = rf"{FILLER_WORD}|fit|trainer|evaluat(?:e|ion)|notebooks?|src|the|an?|and"
# What a file's or a folder's name calls a log, final scores, or an account of either.
LOG_WORD = r"results?|logs?|metrics|history"
SCORES_WORD = r"metrics?|results?|scores?|scorecard|eval(?:uate|uation)?"
SUMMARY_WORD = r"report|summary"
_GENERIC_WORD = re.compile(
    rf"{IDLE_WORD}|retrainer|fitting|running|start|begin|compil(?:e|ing)|eval(?:uating)?"
    r"|val(?:id(?:ate|ation)?)?|test(?:ing)?|creat(?:e|ing)|defin(?:e|ing)|sav(?:e|ing)|set|up|setup"
    r"|(?:load|import|install|preprocess)(?:s|ing)?|libraries|net(?:work)?|loop|main|process|functions?"
    r"|args|arguments|config|(?:hyper)?parameters|optimi[sz]er|loss|callbacks|self"
    r"|data(?:sets?)?|content|drive|mydrive|kaggle|input|csv|images|project|overview|sequential"
    r"|visuali[sz](?:e|ation)|analysis|explor(?:e|ation)|prepar(?:e|ing|ation)|epochs?|device|cfg|params|x|y"
    r"|let|s|now|it|my|our|of|for|with|on|to"
)


class MetricName(NamedTuple):
    """The parts of a logged name: `epoch/val_acc` is `eval_`, `accuracy` and `epoch`."""

    prefix: str  # of the split's keys; empty for training, and where the name has no split
    metric: str
    interval: str = ""  # `epoch` or `step`, if the name says how often it is logged

    @property
    def key(self) -> str:
        return self.prefix + self.metric


def trainer_keys(names: Iterable[str]) -> dict[str, str]:
    """Return the Trainer's key for each of one log's names. No two names get the same key.

    Spare step counters are left out, and so are evaluations of single batches and names that are too long to be any.
    """
    plain_names = {name: _plain(public_metric_name(name)) for name in names if len(name) <= LONGEST_NAME}
    parts = {name: parse_name(plain_name) for name, plain_name in plain_names.items()}
    keys = _keys_by_interval(parts)
    _drop_keras_numbers(keys)
    _keep_the_trainers_keys(keys, plain_names)
    _choose_the_step(keys)

    # Where names share a key, one that needed no renaming has the first claim. The others stay as they were logged.
    chosen: dict[str, str] = {}
    for name in sorted(keys, key=lambda name: _as_logged(plain_names[name]) != keys[name]):
        for key in (keys[name], _as_logged(plain_names[name]), plain_names[name]):
            if key not in chosen:
                chosen[key] = name
                break
    keys_by_name = {name: key for key, name in chosen.items()}
    return {name: keys_by_name[name] for name in keys if name in keys_by_name}


@lru_cache(maxsize=8192)
def parse_name(name: str) -> MetricName:
    """Take one name apart. A name with `train` among its words is always a training metric."""
    name = _plain(name)
    if name in SUMMARY_KEYS and name != "train_loss":
        return MetricName("", name)
    if _LEARNING_RATE.fullmatch(name):
        return MetricName("", "learning_rate")
    if score := _ULTRALYTICS_SCORE.fullmatch(name):
        return MetricName("eval_", score[1])
    if is_of_training(name) and len(phases_in(name)) > 1:
        return MetricName("", "train_" + _TRAINING_WORD.sub("", name))

    name, interval = _without_interval(name)
    prefix, metric = _split_off(name)
    if not interval:  # it may follow the split, as in `val/epoch_loss`
        metric, interval = _without_interval(metric)
    return MetricName(prefix, _SPELLINGS.get(_FILLER.sub("", metric).lower(), metric), interval)


def with_whole_splits(text: str) -> str:
    """Return `val Acc` for `Va Acc`."""
    return _SHORT_SPLIT.sub(lambda short: _SHORT_SPLITS[short[0].lower()], text)


def phases_in(name: str) -> set[str]:
    """Return the prefix of each split that the name has a word for. Training's prefix is empty."""
    return {PHASES[word] for word in _WORD.findall(_SPLIT_IN_CAMEL_CASE.sub(r"\g<0>_", name).lower()) if word in PHASES}


def models_in(name: str) -> list[str]:
    """Return the words of the name that stand for a well-known kind of model, in lower case."""
    return _MODEL_FAMILY.findall(name.lower())


def telling_words(name: str) -> list[str]:
    """Return the words of a heading, a variable or a path that not just any project has, in lower case."""
    return [word for word in re.findall(r"[^\W_]+", name.lower()) if not _GENERIC_WORD.fullmatch(word)]


def name_other_models(first: str, second: str) -> bool:
    """Tell whether both texts name well-known models, and none of the same family."""
    families = [set(map(_family, models_in(text))) for text in (first, second)]
    return all(families) and families[0].isdisjoint(families[1])


def _family(model: str) -> str:
    name = re.sub(r"[ _]|\d+$", "", model)
    return next((usual for usual, others in _SYNONYMS.items() if re.fullmatch(others, name)), name)


def curve_keys(names: Iterable[str]) -> dict[str, str]:
    """Return the keys of a log's curves. A BLEU or an mAP with no split is an evaluation, and no batch's."""
    keys = trainer_keys(names)
    has_evaluation = any(key.startswith(EVALUATION_PREFIXES) for key in keys.values())
    answers_questions = not has_evaluation and any(map(_EXACT_MATCH.fullmatch, keys.values()))
    held_out = (_HELD_OUT_METRIC, _EXACT_MATCH, _F_SCORE) if answers_questions else (_HELD_OUT_METRIC,)
    for name, key in keys.items():
        is_held_out = any(pattern.fullmatch(key) for pattern in held_out)
        if is_held_out and not phases_in(name) and f"eval_{key}" not in keys.values():
            keys[name] = f"eval_{key}"
    return keys


def is_of_training(name: str) -> bool:
    """Tell whether the name has `train` or `training` among its words."""
    return "" in phases_in(name)


def _plain(name: str) -> str:
    """Return the name in lower case, with `_` for spaces. One such as `eval_rougeL` keeps its case, as in a state."""
    name = _SPLIT_IN_CAMEL_CASE.sub(r"\g<0> ", with_whole_splits(name.strip()))
    is_as_logged = name[:1].islower() and " " not in name
    if is_as_logged and not name.lower().endswith("loss") and not name.startswith("lr-"):
        return name
    name = re.sub(r"\s+", "_", re.sub(r"\s*/\s*", "/", name)).lower()
    if phrase := _SPLIT_IN_PHRASE.search(name):
        name = name[: phrase.start()]
        return name if PHASES[phrase["split"]] in phases_in(name) else f"{name}_{phrase['split']}"
    return name


def _without_interval(name: str) -> tuple[str, str]:
    """Return the name without its word for how often it is logged, and that interval. `batch_size` has none."""
    found = _INTERVAL.search(name)
    rest = _INTERVAL.sub("", name, count=1)
    if found is None or not (found[0] == "epoch/" or _names_a_curve(rest)):
        return name, ""
    return rest, "epoch" if "epoch" in found[0] else "step"


def _split_off(name: str) -> tuple[str, str]:
    """Return the prefix of the name's split, and the rest of the name."""
    if found := _SPLIT_FIRST.fullmatch(name) or _SPLIT_LAST.fullmatch(name):
        return PHASES[found["split"]], found["metric"]
    found = _SPLIT_INSIDE.fullmatch(name)
    if found and not _NO_EVALUATION.search(name) and _names_a_curve(found["before"] + found["after"]):
        return PHASES[found["split"]], found["before"] + found["after"]
    return "", name


def _names_a_curve(name: str) -> bool:
    return name in _SPELLINGS or describe(name).direction is not None


def _as_logged(plain_name: str) -> str:
    """Return the name's key, with the metric in the spelling that was logged."""
    if is_of_training(plain_name) and len(phases_in(plain_name)) > 1:
        return parse_name(plain_name).key
    return "".join(_split_off(plain_name))


def _keys_by_interval(parts: dict[str, MetricName]) -> dict[str, str]:
    """Return each name's key. Lightning and Keras can log a metric twice: at each step, and as the epoch's mean.

    For training the finer one is the curve. For evaluation only the epoch's covers the whole set, and the other counts
    validation batches, not training steps.
    """
    logged = set(parts.values())
    keys = {}
    for name, part in parts.items():
        twins = {interval for interval in ("", "step", "epoch") if part._replace(interval=interval) in logged}
        if part.prefix and part.interval == "step" and len(twins) > 1:
            continue
        has_finer_twin = not part.prefix and part.interval == "epoch" and "step" in twins
        gives_way = part.interval and ("" in twins or has_finer_twin)
        keys[name] = f"{part.key}_{part.interval}" if gives_way else part.key
    return keys


def _drop_keras_numbers(keys: dict[str, str]) -> None:
    """Make `auc_1` `auc`, if it is the only one. Keras numbers the metrics of each further model that is compiled."""
    plain = {name: _KERAS_NUMBER.sub(r"\1", key) for name, key in keys.items()}
    uses = Counter(plain.values())
    keys.update({name: key for name, key in plain.items() if uses[key] == 1})


def _keep_the_trainers_keys(keys: dict[str, str], plain_names: dict[str, str]) -> None:
    """Give a log that the Trainer wrote the keys of its state, so that the two can be merged.

    The Trainer is known by the runtime that it logs with each evaluation set and at the end.
    """
    as_logged = {}
    for name in keys:
        found = _SPLIT_FIRST.fullmatch(plain_names[name])
        as_logged[name] = PHASES[found["split"]] + found["metric"] if found else plain_names[name]
    has_closing_row = "train_runtime" in keys.values()
    is_timed = any(key.startswith("eval_") and key.endswith("_runtime") for key in as_logged.values())
    for name, plain_name in plain_names.items():
        if plain_name == "train_loss" and (has_closing_row or "loss" in plain_names.values()):
            keys[name] = plain_name  # the mean in the closing row, where other loops mean the curve
        elif name in keys and (is_timed or has_closing_row) and keys[name] not in _ALWAYS_RENAMED:
            keys[name] = as_logged[name]


def _choose_the_step(keys: dict[str, str]) -> None:
    """Make the best of the step counters `step`, and leave the others out."""
    counters = [name for name, key in keys.items() if key in _STEP_NAMES]
    counters.sort(key=lambda name: _STEP_NAMES.index(keys[name]))
    for name in counters[1:]:
        del keys[name]
    if counters:
        keys[counters[0]] = "step"


# The names and plans that the Trainer's callbacks log

# The prefix of a tracker's name -> the prefix of the key that the Trainer logged.
TRAINER_PREFIXES = {"train/": "", "eval/": "eval_", "test/": "test_"}

ROUNDED_EPOCH_ERROR = 0.00501  # before version 4.40 the epoch has two decimals
FLOAT32_ERROR = 2e-7  # of the value
EPOCH_SHORTFALL = 0.02  # of the plan: under gradient accumulation a full run can end a little short of its last epoch


def trainer_key(name: str) -> str:
    """Return the key that the Trainer logged, given its name in a tracker."""
    for name_prefix, key_prefix in TRAINER_PREFIXES.items():
        if name.startswith(name_prefix):
            return key_prefix + name.removeprefix(name_prefix)
    return name


def with_plan(run: Run) -> Run:
    """Return the run with the plan that its settings state, and with whether it ended."""
    planned_epochs = positive_number(run.settings.get("num_train_epochs"))
    max_steps = _planned_steps(run, positive_number(run.settings.get("max_steps")), planned_epochs)
    reached_plan = max_steps is not None and run.step >= max_steps
    ended = reached_plan or run.history.totals is not None  # a tracker always gets the closing row
    return replace(run, max_steps=max_steps, planned_epochs=planned_epochs, ended=ended)


def _planned_steps(run: Run, stated_steps: float | None, planned_epochs: float | None) -> int | None:
    """Return the stated steps, or else the steps that the planned epochs take, if the log shows that exactly."""
    if stated_steps:
        return math.ceil(stated_steps)
    if not planned_epochs or not run.epoch:
        return None
    steps_per_epoch = _steps_per_epoch(run)
    if steps_per_epoch:
        return min(math.ceil(planned_epochs * steps_per_epoch), MAX_STEP)
    if run.history.totals is not None and run.epoch >= planned_epochs * (1 - EPOCH_SHORTFALL):
        return run.step
    return None


def _steps_per_epoch(run: Run) -> int | None:
    """Return the one whole number of steps an epoch that fits every logged epoch."""
    epochs = run.history.epochs.after(0)
    if not epochs:
        return None
    error = FLOAT32_ERROR * np.abs(epochs.values)
    is_rounded = (np.abs(epochs.values - epochs.values.round(2)) <= error).all()
    if is_rounded:
        error = error + ROUNDED_EPOCH_ERROR
    is_telling = epochs.values > 2 * error + 1 / MAX_STEP
    if not is_telling.any():
        return None
    fewest = float((epochs.steps[is_telling] / (epochs.values + error)[is_telling]).max())
    most = (epochs.steps[is_telling] / (epochs.values - error)[is_telling]).min()
    if math.ceil(fewest) != math.floor(most):
        return None
    return math.ceil(fewest)
