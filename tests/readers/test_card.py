"""The Trainer's README."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generator.card.readme import split_readme
from generator.readers import card
from generator.readers.card import MIXED_COLUMNS, read_card
from generator.readers.state import read_state
from tests.runs import LOGS


def real_card(name):
    return (LOGS / name / "card" / "README.md").read_text(encoding="utf-8")


def run_of(text):
    (record,) = read_card(text)
    return record.run


@pytest.mark.parametrize("name", ["healthy", "diverged", "early-stopped", "epochs", "resumed", "retrained"])
def test_a_real_card_agrees_with_its_state(name):
    run = run_of(real_card(name))
    state = read_state(LOGS / name / "state" / "trainer_state.json")
    assert run.step == state.step
    for key, saved in state.history.evaluation.items():
        assert run.history.series(key).steps.tolist() == saved.steps.tolist()
        assert run.history.series(key).values == pytest.approx(saved.values, abs=1e-4, nan_ok=True)


def resumed_card(*metric_pairs):
    """A card whose headings say F1 and then loss, while the Trainer measures them the other way round."""
    text = "generated_from_trainer\nIt achieves the following results on the evaluation set:\n- Loss: 9\n- F1: 9\n\n"
    text += "| Training Loss | Epoch | Step | F1 | Validation Loss |\n|-|-|-|-|-|\n"
    for step, (first, second) in enumerate(metric_pairs, 1):
        text += f"| 1.0 | {step} | {step} | {first} | {second} |\n"
    return text


def test_figures_that_a_resume_put_under_other_headings_are_put_back():
    run = run_of(resumed_card((0.80, 0.30), (0.82, 0.28), (0.27, 0.83), (0.25, 0.85)))
    assert run.history.series("eval_loss").values.tolist() == [0.30, 0.28, 0.27, 0.25]
    assert run.notices == ()


def test_figures_that_fit_under_either_heading_are_left_out():
    run = run_of(resumed_card((0.40, 0.70), (0.54, 0.55), (0.40, 0.70), (0.30, 0.80)))
    assert 2 not in run.history.series("eval_loss").steps
    assert run.notices == (MIXED_COLUMNS,)


def test_settings_get_the_names_of_the_arguments():
    assert run_of(real_card("epochs")).settings == {
        "learning_rate": 0.002,
        "per_device_train_batch_size": 32,
        "per_device_eval_batch_size": 150,
        "seed": 1,
        "optim": "adamw_torch",
        "adam_beta1": 0.9,
        "adam_beta2": 0.999,
        "adam_epsilon": 1e-8,
        "lr_scheduler_type": "linear",
        "warmup_steps": 20,
        "num_train_epochs": 5,
        "transformers_version": "4.46.3",
    }


def test_nothing_private_becomes_a_setting():
    text = real_card("epochs").replace("[]", "[/home/ada/models/bert]").replace("- seed", "- hub_token: abc\n- seed")
    published = run_of(text).settings
    assert published["base_model"] == "bert"
    assert "hub_token" not in published


@pytest.mark.parametrize(("name", "ended"), [("healthy", True), ("epochs", True), ("early-stopped", None)])
def test_only_a_table_that_reaches_the_plan_tells_the_end(name, ended):
    assert run_of(real_card(name)).ended is ended


def test_the_results_at_the_top_count_if_they_are_not_the_last_row():
    assert run_of(real_card("healthy")).history.after_training == {}
    text = real_card("healthy").replace("- Loss: 0.3183", "- Loss: 0.25")
    assert run_of(text).history.after_training == {"eval_loss": 0.25, "eval_accuracy": 0.9378}


def test_our_own_section_and_results_are_not_read_back():
    text = real_card("healthy")
    our_results = "model-index:\n- results:\n  - metrics:\n    - {type: accuracy, value: 0.5}\n"
    our_section = split_readme("").body_with(text)
    assert read_card(f"---\ntags: [generated_from_trainer]\n{our_results}---\n{our_section}") == []
    assert run_of(split_readme("").body_with(real_card("epochs")) + text).step == 200


def test_a_card_that_its_owner_edited_is_the_same():
    text = real_card("healthy").replace("| 0.3183", "| **0.3183**").replace("\n- ", "\n* ").replace("\n", "\r\n")
    run = run_of(text.replace("during training:", "during training:\r\n"))
    assert (run.history.series("eval_loss").value(-1), run.settings["seed"]) == (0.3183, 1)


def test_a_cut_card_gives_its_complete_rows():
    text = real_card("healthy")
    assert run_of(text[: text.index("| 0.3183") + 5]).step == 150


def test_a_readme_that_the_trainer_did_not_write_is_turned_down():
    text = real_card("healthy")
    readme = "# My project\n\n" + text[text.index("### Training results") :]
    assert card.recognises("README.md", text.encode())
    assert not card.recognises("README.md", readme.encode())
    assert read_card(readme) == []


DAMAGE = st.sampled_from(["", "|", "\n", "nan", "-", "e999", "9" * 400, ":", "<!-- trainer-report:start -->"])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1600), st.integers(0, 8), DAMAGE), max_size=12))
def test_a_damaged_card_gives_at_most_one_record(damages):
    text = real_card("healthy")
    for position, length, insertion in damages:
        text = text[:position] + insertion + text[position + length :]
    assert len(read_card(text)) <= 1


SENTENCE_TRANSFORMERS_CARD = """- generated_from_trainer

#### All Hyperparameters
<details><summary>Click to expand</summary>

- `learning_rate`: 2e-05
- `num_train_epochs`: 1
- `max_steps`: -1
- `bf16`: True
- `data_seed`: None
- `hub_model_id`: private/name

</details>

### Training Logs
| Epoch   | Step   | Training Loss | Validation Loss | STS-dev_spearman_cosine |
|:-------:|:------:|:-------------:|:---------------:|:-----------------------:|
| -1      | -1     | -             | -               | 0.5                     |
| 0.5     | 8      | 2.0           | -               | -                       |
| **1.0** | **16** | **1.0**       | **1.2**         | **0.8**                 |
"""


def test_a_card_of_sentence_transformers_gives_every_logged_row_and_the_settings():
    (record,) = read_card(SENTENCE_TRANSFORMERS_CARD)
    history = record.run.history
    assert history.series("loss").values.tolist() == [2.0, 1.0]
    assert history.series("eval_STS-dev_spearman_cosine").steps.tolist() == [16]
    assert record.run.settings == {"learning_rate": 2e-5, "num_train_epochs": 1, "bf16": True}
    assert record.run.ended
    assert not record.has_stale_loss
