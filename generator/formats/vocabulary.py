"""What the Trainer's keys mean, and the bounds within which logged numbers are believed."""

from collections.abc import Collection

from generator.model.errors import UnreadableError

MAX_STEP = 10**15
MAX_KEYS = 5_000
MAX_VALUE = 1e100  # far past float32, in which models compute; sums and squares of what is left can't overflow

WALL_TIME = "_wall_time"
TOKEN_KEYS = ("num_input_tokens_seen", "num_tokens")
EVALUATION_PREFIXES = ("eval_", "eval/", "test_", "predict_")
COUNTERS = frozenset({"step", "epoch", "total_flos", "global_step", "eval_num_tokens", WALL_TIME, *TOKEN_KEYS})
# With `include_num_input_tokens_seen`, any row can have the first two of the closing row's keys.
_RUNNING_TOTALS = ("train_runtime", "train_tokens_per_second")
_FINAL_TOTALS = ("train_samples_per_second", "train_steps_per_second", "total_flos", "train_loss")
CLOSING_KEYS = (*_RUNNING_TOTALS, *_FINAL_TOTALS)
_TIMINGS = ("_runtime", "_samples_per_second", "_steps_per_second", "_preparation_time", "_compilation_time")


def is_measurement(key: str) -> bool:
    """Whether the key says something of the model, as a counter or a timing does not."""
    return key not in COUNTERS and not key.endswith(_TIMINGS)


def is_closing_row(keys: Collection[str]) -> bool:
    """Whether a row with these keys is the one that `train()` logs as it ends."""
    if "train_runtime" not in keys or "loss" in keys:
        return False
    counts_tokens = "num_input_tokens_seen" in keys or "train_tokens_per_second" in keys
    return not counts_tokens or any(key in keys for key in _FINAL_TOTALS)


def check_key_count(count: int) -> None:
    if count > MAX_KEYS:
        raise UnreadableError(f"logs more than {MAX_KEYS:,} different keys; keep step numbers out of metric names")
