"""How a logged key is written in a sentence."""

import re

from generator.model.rewards import parse_reward_key

_ACRONYMS = {"f1", "wer", "cer", "bleu", "rouge", "mse", "rmse", "mae", "auc", "kl", "mrr", "mcc", "rlhf", "fid"}
_SPELLINGS = {
    "miou": "mIoU",
    "iou": "IoU",
    "map": "mAP",
    "mar": "mAR",
    "ndcg": "nDCG",
    "grad": "gradient",
    "f1score": "F1",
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
    """The metric's name for a sentence: `macro F1`. A loss keeps its `eval`, since training has a loss too."""
    if key in _FIXED_LABELS:
        return _FIXED_LABELS[key]
    name = key
    if not is_loss:
        name = _as_reward(key.removeprefix("eval_"))
    label = re.sub(r"[a-z0-9]+", lambda word: _spelling(word[0]), name.replace("_", " "))
    return label.strip() or key


def _as_reward(name: str) -> str:
    """`format reward` for `rewards/format/mean`. A name that is no reward's stays as it is."""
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
