"""Map the names that other training loops give their metrics to the Trainer's."""

# `Training Loss`, `train/loss` and `Loss/train` all become `loss`; `val_acc` and `Validation Acc` become `eval_acc`.

import re
from collections.abc import Iterable

from generator.readers.rows import EVALUATION_PREFIXES, WALL_TIME
from generator.readers.scrub import public_metric_name

SUMMARY_KEYS = ("train_runtime", "train_samples_per_second", "train_steps_per_second", "total_flos", "train_loss")

# The word for a phase -> the prefix of its keys.
PHASES = {
    "train": "",
    "training": "",
    "eval": "eval_",
    "evaluation": "eval_",
    "val": "eval_",
    "valid": "eval_",
    "validation": "eval_",
    "dev": "eval_",
    "test": "test_",
}
_PHASE_FIRST = re.compile(rf"(?P<phase>{'|'.join(PHASES)})[/_.-]+(?P<name>.+)")
_PHASE_LAST = re.compile(rf"(?P<name>.+?)[/_.-]+(?P<phase>{'|'.join(PHASES)})")
_WORD = re.compile(r"[a-z]+")
_TRAINING_WORD = re.compile(r"^train(?:ing)?[/_.-]+|[/_.-]+train(?:ing)?(?![a-z])")
_LIGHTNING_RATE = re.compile(r"lr-[a-z0-9]+")  # its monitor adds the optimiser's name
_SYNONYMS = {
    "lr": "learning_rate",
    "gradient_norm": "grad_norm",
    "epochs": "epoch",
    "wall_time": WALL_TIME,
    "_timestamp": WALL_TIME,
}
# Where a table has several, the first counts: a tracker's `_step` only numbers its own rows.
_STEP_NAMES = ("global_step", "current_steps", "step", "steps", "iteration", "iter", "_step")


def trainer_keys(names: Iterable[str]) -> dict[str, str]:
    """The Trainer's key for each of one log's names. No two names get the same key."""
    plain_names = {name: _plain(public_metric_name(name)) for name in names}
    keys = {name: _key(plain_name) for name, plain_name in plain_names.items()}
    _keep_training_data_apart(keys, plain_names)
    _keep_the_mean_loss_apart(keys, plain_names)
    _choose_between_lightning_twins(keys)
    _choose_the_step(keys)

    taken: set[str] = set()
    for name, key in list(keys.items()):
        if key in taken:
            key = plain_names[name]
        if key in taken:
            del keys[name]
            continue
        keys[name] = key
        taken.add(key)
    return keys


def phases_in(name: str) -> set[str]:
    """Return the prefix of each phase that the name has a word for. Training's prefix is empty."""
    return {PHASES[word] for word in _WORD.findall(name.lower()) if word in PHASES}


def is_of_training(name: str) -> bool:
    """Whether the name has `train` or `training` among its words."""
    return "" in phases_in(name)


def _plain(name: str) -> str:
    """The name in lower case, with `_` for spaces. One such as `eval_rougeL` keeps its case, as in a state."""
    name = name.strip()
    is_as_logged = name[:1].islower() and " " not in name
    if is_as_logged and not name.lower().endswith("loss") and not name.startswith("lr-"):
        return name
    return re.sub(r"\s+", "_", re.sub(r"\s*/\s*", "/", name)).lower()


def _key(plain_name: str) -> str:
    if plain_name in SUMMARY_KEYS and plain_name != "train_loss":
        return plain_name
    if _LIGHTNING_RATE.fullmatch(plain_name):
        return "learning_rate"
    match = _PHASE_FIRST.fullmatch(plain_name) or _PHASE_LAST.fullmatch(plain_name)
    if match is None:
        return _SYNONYMS.get(plain_name, plain_name)
    prefix = PHASES[match["phase"]]
    return prefix + _SYNONYMS.get(match["name"], match["name"])


def _keep_training_data_apart(keys: dict[str, str], plain_names: dict[str, str]) -> None:
    """Make `train_eval_loss` and `val_loss_train` training metrics: they are measured on training data.

    The Trainer's own evaluation sets, which have a runtime, keep the keys that they have in its state.
    """
    timed_sets = tuple(key.removesuffix("runtime") for key in keys.values() if key.endswith("_train_runtime"))
    for name, key in keys.items():
        plain_name = plain_names[name]
        sounds_evaluated = key.startswith(EVALUATION_PREFIXES) or len(phases_in(plain_name)) > 1
        if sounds_evaluated and is_of_training(plain_name) and not key.startswith(timed_sets):
            keys[name] = "train_" + _TRAINING_WORD.sub("", plain_name)


def _keep_the_mean_loss_apart(keys: dict[str, str], plain_names: dict[str, str]) -> None:
    """`train_loss` is the curve in most logs. In the Trainer's it is the mean in the closing row."""
    is_the_trainers = not {"train_runtime", "loss"}.isdisjoint(plain_names.values())
    for name, plain_name in plain_names.items():
        if plain_name == "train_loss" and is_the_trainers:
            keys[name] = "train_loss"


def _choose_between_lightning_twins(keys: dict[str, str]) -> None:
    """Lightning can log a metric twice, as `_step` and `_epoch`.

    For training the finer one is the curve. For evaluation only `_epoch` covers the whole set, and `_step` counts
    validation batches, not training steps.
    """
    all_keys = set(keys.values())
    for name, key in list(keys.items()):
        metric, _, interval = key.rpartition("_")
        if not {f"{metric}_step", f"{metric}_epoch"} <= all_keys or metric in ("", "global", "current"):
            continue
        is_evaluation = metric.startswith(("eval_", "test_"))
        if interval == "step" and is_evaluation:
            del keys[name]
        elif interval == "step" or (interval == "epoch" and is_evaluation):
            keys[name] = metric


def _choose_the_step(keys: dict[str, str]) -> None:
    """The best of the step counters becomes `step`, and the others are left out."""
    counters = [name for name, key in keys.items() if key in _STEP_NAMES]
    counters.sort(key=lambda name: _STEP_NAMES.index(keys[name]))
    for name in counters[1:]:
        del keys[name]
    if counters:
        keys[counters[0]] = "step"
