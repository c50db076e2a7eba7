"""Any history gives a report or a clear error."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

import generator
from tests.runs import write

KEYS = st.sampled_from(
    [
        "step",
        "epoch",
        "loss",
        "grad_norm",
        "learning_rate",
        "reward",
        "reward_std",
        "kl",
        "eval_loss",
        "eval_accuracy",
        "eval_odd",
        "eval_runtime",
        "eval_samples_per_second",
        "eval_a_loss",
        "eval_a_runtime",
        "train_loss",
        "train_runtime",
        "train_steps_per_second",
        "total_flos",
        "num_tokens",
        "rewards/chosen",
        "__proto__",
    ]
)
NUMBERS = st.floats() | st.floats(0, 3) | st.integers(0, 50) | st.integers() | st.sampled_from([0.0, 1e-300, 1e99])
VALUES = st.recursive(
    NUMBERS | st.none() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)
FIELDS = st.sampled_from(
    [
        "global_step",
        "max_steps",
        "epoch",
        "num_train_epochs",
        "best_metric",
        "best_global_step",
        "best_model_checkpoint",
        "save_steps",
        "eval_steps",
        "total_flos",
        "num_input_tokens_seen",
        "trial_params",
        "stateful_callbacks",
    ]
)


@st.composite
def orderly_rows(draw):
    """Long enough for the rules to run, with any numbers in it."""
    length = draw(st.integers(1, 30))
    columns = draw(st.dictionaries(KEYS, st.lists(NUMBERS, min_size=length, max_size=length), min_size=1, max_size=6))
    return [{"step": row + 1, **{key: values[row] for key, values in columns.items()}} for row in range(length)]


@settings(max_examples=120)
@given(
    start=orderly_rows() | st.just([]),
    rest=st.lists(st.dictionaries(KEYS, VALUES, max_size=6), max_size=5),
    fields=st.dictionaries(FIELDS, VALUES, max_size=4),
)
def test_any_history_gives_a_site_or_a_clear_error(tmp_path, start, rest, fields):
    folder = write(tmp_path / "run", {**fields, "log_history": start + rest})
    twins = [{"path": folder, "id": name, "board": "both"} for name in "ab"]
    try:
        summary = generator.build_site({"runs": twins}, output=tmp_path / "site")
    except generator.ReportError as error:
        summary = str(error)
    if isinstance(summary, str):
        assert "is not a number; use the file as the Trainer wrote it" in summary
    else:
        assert json.loads((tmp_path / "site" / "summary.json").read_text()) == json.loads(
            json.dumps(summary, allow_nan=False)
        )
        assert summary["runs"][0]["verdict"].endswith(".")
