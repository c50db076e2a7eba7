"""What to try next."""

import pytest

from tests.runs import NAN, SWEEP, csv_rows, scored, state, until


def findings(board):
    return {finding.rule: finding for finding in board.findings}


@pytest.fixture
def sweep(add, board):
    """Gives the findings for runs that differ in one setting, from its values and their losses."""

    def sweep(key, loss_by_value):
        for value, loss in loss_by_value.items():
            add(f"v{value}", scored(loss, trial_params={key: value}))
        return findings(board())

    return sweep


def test_the_example_sweep_has_unequal_epochs_and_a_coarse_grid(board):
    found = findings(board(runs=[SWEEP]))
    assert list(found) == ["unequal-budget", "coarse-grid"]
    assert (
        "saw about 4 times as many epochs as another entry (lr 2e-3, batch 8): 14 against 3.55"
        in found["unequal-budget"].message
    )
    assert "1e-4 is 20 times lower and 5e-2 is 25 times higher" in found["coarse-grid"].message
    assert found["coarse-grid"].advice == "Try learning rate 4e-4 and 1e-2."


@pytest.mark.parametrize(
    ("leader", "rival", "fires"),
    [
        (scored(0.5, epoch=4), scored(0.9, epoch=1), True),
        (scored(0.5, epoch=1), scored(0.9, epoch=4), False),
        (scored(0.5, epoch=1.2), scored(0.9, epoch=1), False),
        (state(evals={"eval_loss": [0.5, 0.6, 0.7, 0.8]}, epoch=4), scored(0.9, epoch=1), False),
        (scored(0.5, epoch=4), until(scored(0.9, epoch=1), 200), False),
        (scored(0.5, epoch=4, num_input_tokens_seen=900), scored(0.9, epoch=1, num_input_tokens_seen=900), False),
    ],
    ids=["more", "less", "a little more", "best early", "unfinished rival", "equal tokens"],
)
def test_a_budget_is_unequal_only_where_that_could_explain_the_lead(add, board, leader, rival, fires):
    add("leader", leader)
    add("rival", rival)
    assert ("unequal-budget" in findings(board())) == fires


@pytest.mark.parametrize(
    ("key", "loss_by_value", "advice"),
    [
        ("learning_rate", {1e-5: 0.9, 3e-5: 0.7, 1e-4: 0.5}, "Try learning rate 3e-4."),
        ("learning_rate", {1e-5: 0.5, 2e-5: 0.7}, "Try learning rate 5e-6."),
        ("lora_r", {4: 0.9, 8: 0.7, 16: 0.5}, "Try lora_r 32."),
        ("dropout", {0.0: 0.9, 0.1: 0.7, 0.2: 0.5}, "Try dropout 0.4."),
    ],
)
def test_a_best_value_at_the_edge_gets_one_beyond_it(sweep, key, loss_by_value, advice):
    assert sweep(key, loss_by_value)["edge-of-range"].advice == advice


@pytest.mark.parametrize(
    ("key", "loss_by_value"),
    [
        ("learning_rate", {1e-5: 0.9, 3e-5: 0.5, 1e-4: 0.7}),
        ("weight_decay", {0.0: 0.5, 0.01: 0.7, 0.1: 0.9}),
        ("top_p", {0.5: 0.9, 0.9: 0.7, 1.0: 0.5}),
        ("layers", {1: 0.5, 2: 0.7, 3: 0.9, -1: 1.0, "all": 1.1}),
        ("lora_r", {8: 0.7, 16: 0.5}),
    ],
    ids=["bracketed", "zero", "a whole share", "the least whole number", "two values"],
)
def test_nothing_is_advised_where_there_is_nothing_to_try(sweep, key, loss_by_value):
    assert sweep(key, loss_by_value) == {}


def test_a_rate_that_diverged_has_been_tried(add, sweep):
    diverged = state([1] * 30 + [NAN] * 10, evals={"eval_loss": [1, 1, 1, NAN]}, trial_params={"learning_rate": 1e-2})
    add("broke", diverged)
    found = sweep("learning_rate", {3e-4: 0.7, 1e-3: 0.5})
    assert list(found) == ["coarse-grid"]
    assert found["coarse-grid"].advice == "Try learning rate 3e-3."


def test_a_setting_that_never_varied_alone_is_not_blamed(add, board):
    add("a", scored(0.5), learning_rate=1e-3, optim="sgd")
    add("b", scored(0.7), learning_rate=1e-5, optim="adamw")
    assert findings(board()) == {}


def test_a_close_lead_without_repeats_needs_seeds(add, board):
    add("a", scored(0.50))
    add("b", scored(0.51))
    assert findings(board())["needs-seeds"].advice == "Run both with 3 seeds or more before choosing."


def test_a_close_lead_needs_a_third_seed_and_no_more(add, board):
    for name, loss in {"a-seed1": 0.50, "a-seed2": 0.52, "b-seed1": 0.51, "b-seed2": 0.53}.items():
        add(name, scored(loss))
    assert "can't be told apart without more repeats" in findings(board())["needs-seeds"].message
    add("a-seed3", scored(0.51))
    assert findings(board())["needs-seeds"].advice.startswith("Run b-seed1 and 1 other seed with 3 seeds")
    add("b-seed3", scored(0.52))
    assert findings(board()) == {}


def logging_rates(loss, rates):
    """Makes a run that logs its rate only in the rows whose indices are given."""
    content = scored(loss)
    training_rows = [row for row in content["log_history"] if "loss" in row]
    for index, rate in rates.items():
        training_rows[index]["learning_rate"] = rate
    return content


@pytest.mark.parametrize("late_run", ["a", "c"])
def test_one_rate_that_is_only_a_lower_bound_rules_out_advice_on_rates(add, board, late_run):
    runs = {"a": (0.5, 1e-5), "b": (0.7, 3e-5), "c": (0.9, 9e-5)}
    for name, (loss, rate) in runs.items():
        add(name, logging_rates(loss, dict.fromkeys(range(40), rate)))
    assert "edge-of-range" in findings(board())

    loss, rate = runs[late_run]
    add(late_run, logging_rates(loss, {30: rate}))
    assert findings(board()) == {}


def test_a_lower_bound_is_worded_as_one(add, build):
    add("a", logging_rates(0.5, {30: 8.1e-6}))
    add("b", logging_rates(0.7, dict.fromkeys(range(40), 2e-5)))
    site = build()
    assert "at least 8.1e-6" in site.read()
    rates = [row["setting:peak_learning_rate"] for row in csv_rows(site.read("leaderboard.csv"))]
    assert rates == ["at least 8.1e-6", "2e-05"]
