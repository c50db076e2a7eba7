import html

import pytest

from generator import ReportError
from tests.runs import NAN, scored, state, write


@pytest.fixture
def add(tmp_path):
    return lambda name, content, **arguments: write(tmp_path / "runs" / name, content, arguments or None)


def text(site):
    return html.unescape(site.read())


def test_the_example_has_one_board_and_five_runs_without_a_rank(example_site):
    (board,) = example_site.summary["boards"]
    assert (board["metric"], len(board["runs"]), board["runs"][0]) == ("eval_accuracy", 12, "lr2e-3-bs32-seed1")
    assert sum(run["rank"] is None and run["score"] is not None for run in example_site.summary["runs"]) == 5


def test_runs_are_ranked_best_first_and_equal_scores_share_a_rank(add, build):
    for name, loss in {"a": 0.7, "b": 0.5, "c": 0.5, "d": 0.6}.items():
        add(name, scored(loss))
    site = build()
    assert site.boards == [{"id": "eval_loss-400", "metric": "eval_loss", "direction": "min", "runs": list("bcda")}]
    assert [run["rank"] for run in site.runs] == [4, 1, 1, 3]
    assert "and c share the lead" in text(site)


def test_a_run_on_other_data_is_left_off_and_told_why(add, build):
    add("a", scored(0.5, samples=2954)), add("b", scored(0.6, samples=2954)), add("c", scored(0.1, samples=2809))
    site = build()
    assert (site.boards[0]["runs"], site.by_id["c"]["rank"]) == (["a", "b"], None)
    assert "Evaluated on 2,809 examples, the others on 2,954" in text(site)


def test_an_equal_size_is_not_enough(add, build):
    add("speech", scored(0.5, evals={"eval_wer": [4, 3, 2, 1]}))
    add("text", scored(0.6, evals={"eval_f1": [1, 2, 3, 4]}))
    add("plain", scored(0.7))
    add("preference", scored(0.4, train={"rewards/chosen": [0] * 40}))
    assert build().boards == []


def test_rank_by_joins_any_runs_under_a_caution(add, build):
    add("a", scored(0.9, "eval_f1", samples=10)), add("b", scored(0.6, samples=20)), add("never", state())
    site = build(rank_by="loss")
    assert (site.boards[0]["metric"], site.by_id["never"]["rank"]) == ("loss", 1)
    assert "Training loss is unsafe to rank by" in text(site)
    site = build(rank_by="eval_loss")
    assert site.boards[0]["runs"] == ["b", "a"]
    assert "evaluated on different data (10 and 20 examples)" in text(site)
    with pytest.raises(ReportError, match="did you mean `eval_loss`"):
        build(rank_by="eval_los")


def test_a_configured_board_takes_its_runs_commonest_metric(add, build):
    runs = [add("a", scored(0.8, "eval_f1")), add("b", scored(0.7, "eval_f1"))]
    runs += [add("c", scored(0.5, evals={"eval_f1": [0.1, 0.2, 0.3, 0.9]}))]
    entries = [*({"path": run, "board": "x"} for run in runs), {"path": add("d", scored(1, "eval_f1")), "board": False}]
    site = build(runs=entries, boards={"x": {"baseline": "b", "title": "Ours"}})
    assert site.boards == [{"id": "x", "metric": "eval_f1", "direction": "max", "runs": ["c", "a", "b"]}]
    assert ">+0.200<" in text(site)
    with pytest.raises(ReportError, match=r"boards\.x\.baseline"):
        build(runs=entries, boards={"x": {"baseline": "z"}})


def test_rewards_are_ranked_only_within_one_folder_and_one_set_of_rewards(add, build):
    for name, reward, level in (("x/a", "rhyme", 1), ("x/b", "rhyme", 2), ("x/c", "length", 3), ("y/d", "rhyme", 4)):
        add(name, state([0] * 4, train={"reward": [level] * 4, f"rewards/{reward}/mean": [level] * 4}))
    assert [board["runs"] for board in build().boards] == [["x-b", "x-a"]]


def test_an_order_by_loss_that_contradicts_the_task_metric_is_called_out(add, build):
    add("focal", scored(0.3, evals={"eval_f1": [0.14] * 4})), add("plain", scored(0.8, evals={"eval_f1": [0.64] * 4}))
    assert "focal has the lowest loss but the worst F1 (0.1400, against 0.6400 for plain)" in text(build())


@pytest.mark.parametrize(("second", "verdict"), [((0.54, 0.56, 0.58), "within"), ((0.56, 0.58, 0.60), "more than")])
def test_a_lead_is_tested_against_the_spread_of_seeds(add, build, second, verdict):
    for rate, losses in {0.001: (0.50, 0.52, 0.54), 0.01: second}.items():
        for seed, loss in enumerate(losses):
            add(f"{rate}-{seed}", scored(loss), learning_rate=rate, seed=seed)
    page = text(build())
    assert "<b>lr 1e-3</b> leads with eval loss 0.520 ± 0.020 over 3 seeds" in page
    assert f"That is {verdict} the noise between seeds" in page


def test_a_diverged_seed_is_named_and_a_twin_is_no_replicate(add, build):
    for name, seed, loss in (("a", 1, 0.5), ("b", 2, 0.7), ("twin", 2, 0.7)):
        add(name, scored(loss), learning_rate=0.1, seed=seed)
    add("broke", state([1] * 30 + [NAN] * 10, evals={"eval_loss": [0.3, 0.2, 0.1, NAN]}), learning_rate=0.1, seed=3)
    site = build()
    assert (site.by_id["broke"]["score"]["value"], site.by_id["broke"]["rank"]) == (0.1, None)
    assert "0.600 ± 0.141 over 2 seeds (1 more diverged)" in text(site)
    assert "not averaged: broke" in text(site)


def test_runs_without_known_settings_are_not_taken_for_seeds(add, build):
    add("a", scored(0.5)), add("b", scored(0.6))
    assert "It would take repeated seeds" in text(build())


def test_only_a_count_of_examples_gets_a_wilson_interval(add, build):
    (
        add("a", scored(10375 / 15727, "eval_accuracy", samples=15727)),
        add("b", scored(10300 / 15727, "eval_accuracy", samples=15727)),
    )
    assert "0.652–0.667" in text(build())
    assert "within the sampling noise" in text(build())
    add("a", scored(0.71234, "eval_accuracy", samples=15727)), add("b", scored(0.71111, "eval_accuracy", samples=15727))
    assert "Wilson" not in text(build())


def test_other_metrics_come_from_the_scoring_step(add, build):
    for name in "ab":
        add(name, scored(0.5, evals={"eval_f1": [0.1, 0.9876, 0.3, 0.4321]}))
    page = text(build())
    assert (">0.4321<" in page, ">0.9876<" in page) == (True, False)
