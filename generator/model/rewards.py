"""What a reinforcement run was rewarded for, and how the keys of its rewards are read."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# `other` is a penalty, or a function that only watches the completions.
RewardKind = Literal["task", "format", "length", "other"]

# What DPO and its kin log under `rewards/`. Any other name there is that of a reward function.
PREFERENCE_NAMES = ("chosen", "rejected", "accuracies", "margins")
_STATISTICS = ("mean", "std", "min", "max")


class RewardKey(NamedTuple):
    """A key under `rewards/`. The name may hold slashes: `rewards/math/exact/std` is the `std` of `math/exact`."""

    name: str
    statistic: str

    @property
    def is_function(self) -> bool:
        """Tell whether the name is that of a reward function, as opposed to a figure of preference training."""
        return self.name not in PREFERENCE_NAMES


def parse_reward_key(key: str) -> RewardKey | None:
    """Read a key under `rewards/`, or return None for any other. Early versions of TRL leave out `/mean`."""
    group, _, rest = key.partition("/")
    if group != "rewards" or not rest:
        return None
    name, _, statistic = rest.rpartition("/")
    if name and statistic in _STATISTICS:
        return RewardKey(name, statistic)
    return RewardKey(rest, "mean")


def reward_functions(keys: Iterable[str]) -> dict[str, str]:
    """Return the name of each reward function that these keys hold a mean of, with that mean's key."""
    functions = {}
    for key in keys:
        reward = parse_reward_key(key)
        if reward and reward.is_function and reward.statistic == "mean":
            functions[reward.name] = key
    return functions


class RewardPart(NamedTuple):
    """One reward function. `start` and `end` are its means over the first and last tenth of the log.

    `weight` is its factor in the total, and None if the parts don't add up to that. `share_of_gain` is None then too,
    and where the total shows no measurable gain. A share is negative for a part that fell, so others may exceed 1.
    """

    name: str
    key: str
    kind: RewardKind
    start: float
    end: float
    weight: float | None
    share_of_gain: float | None

    @property
    def is_shaping(self) -> bool:
        """Tell whether it pays for the form of a completion, whatever that says."""
        return self.kind in ("format", "length")


class Rewards(NamedTuple):
    """The total reward's means over the first and last tenth of the log, and its parts.

    `no_gradient_share` is the share of the logged steps at which the rewards gave no gradient. `equal_group_share` is
    the share of prompts whose completions all got the same reward. Each is None where the log doesn't tell.
    """

    start: float
    end: float
    parts: tuple[RewardPart, ...]
    no_gradient_share: float | None
    equal_group_share: float | None
