"""Which weights exist, and which of them to use."""

import pytest

from tests.runs import REPORTED, finding, rules, state, summary_of, until, write


def over_epochs(content, epochs):
    """The same run, as one that took this many epochs."""
    for row in content["log_history"]:
        row["epoch"] *= epochs
    return content | {"epoch": epochs, "num_train_epochs": epochs}


def test_saving_by_epoch_keeps_the_weights_of_each_epochs_end(summarize):
    content = over_epochs(state(evals={"eval_loss": [1, 0.5, 0.505, 0.51]}, save_steps=500), 4)
    run = summarize(content, {"save_strategy": "epoch"})
    assert run["checkpoint"] == {"step": 200, "value": 0.5, "folder": None}
    assert "Use checkpoint-200" in run["verdict"]
    assert "best-not-saved" not in rules(run)


def test_saving_by_epoch_keeps_nothing_from_the_middle_of_an_epoch(summarize):
    content = over_epochs(state(evals={"eval_loss": [1, 0.505, 0.5, 0.51]}, save_steps=500), 2)
    run = summarize(content, {"save_strategy": "epoch"})
    assert run["checkpoint"] == {"step": 200, "value": 0.505, "folder": None}
    assert "step 300 (0.5000), which was not saved" in finding(run, "best-not-saved")["message"]


@pytest.mark.parametrize(("limit", "step"), [(2, 400), (3, 300)])
def test_the_trainers_best_checkpoint_takes_one_of_the_places_under_save_total_limit(summarize, limit, step):
    evals = {"eval_loss": [1, 0.9, 0.5, 0.505]}
    content = state(evals=evals, best_model_checkpoint="out/checkpoint-100")
    run = summarize(content, {"save_strategy": "steps", "save_total_limit": limit})
    assert run["checkpoint"]["step"] == step


@pytest.mark.parametrize(("last_loss", "level"), [(0.507, "note"), (0.515, "warning")])
def test_losing_the_best_weights_is_a_warning_if_it_costs_over_two_percent(summarize, last_loss, level):
    run = summarize(state(evals={"eval_loss": [1, 0.7, 0.5, last_loss]}), {"save_strategy": "no"})
    assert finding(run, "best-not-saved")["level"] == level


def test_a_checkpoint_carries_its_own_value():
    assert summary_of(REPORTED / "best-path-stale")["checkpoint"] == {"step": 200, "value": 0.73, "folder": None}


@pytest.mark.parametrize(
    ("arguments", "folders", "step", "words"),
    [
        ({"save_strategy": "steps"}, [], 200, None),
        ({"save_strategy": "steps"}, [300, 400], 300, "not in this folder"),
        ({"save_strategy": "steps", "save_total_limit": 2}, [], 300, "deleted by save_total_limit"),
        ({"save_strategy": "no"}, [], 400, "was not saved"),
    ],
)
def test_weights_are_known_from_folders_or_else_the_schedule(tmp_path, arguments, folders, step, words):
    content = state(evals={"eval_loss": [1, 0.5, 0.505, 0.51]})
    for saved in folders:
        write(tmp_path / f"checkpoint-{saved}", until(content, saved))
    run = summary_of(write(tmp_path, content, arguments))
    assert run["checkpoint"]["step"] == step
    if words is None:
        assert run["findings"] == []
    else:
        assert words in run["verdict"]


def test_the_default_cadence_is_not_trusted_when_evaluating_by_epoch(summarize):
    content = state(
        evals={"eval_loss": [1, 0.5, 0.6, 0.7]},
        eval_steps=500,
        save_steps=500,
        best_metric=0.5,
        best_model_checkpoint="x/checkpoint-200",
    )
    for row in content["log_history"]:
        row["epoch"] *= 4
    assert summarize(content)["checkpoint"] == {"step": 200, "value": 0.5, "folder": None}


def test_the_checkpoint_is_called_by_its_folders_name(tmp_path):
    write(tmp_path / "last-checkpoint", state(evals={"eval_loss": [2, 1]}))
    assert "Use last-checkpoint:" in summary_of(tmp_path)["verdict"]
