"""A board's order, and what it says about it."""

import json

import pytest

from generator.tables.selections import other_runs_in_terminal
from tests.runs import scored, state, until

STUCK = {"loss": [2.3] * 40, "train": {"learning_rate": [0] * 40, "grad_norm": [0] * 40}}


def dead(loss):
    return state(evals={"eval_loss": [loss] * 4}, **STUCK)


def test_runs_are_ranked_best_first_and_equal_scores_share_a_rank(add, board):
    for name, loss in {"a": 0.7, "b": 0.5, "c": 0.5, "d": 0.6}.items():
        add(name, scored(loss))
    ranked = board()
    assert ranked.id == "eval_loss-400"
    assert [(run.report.identity.id, run.rank) for run in ranked.ranked] == [
        ("b", 1),
        ("c", 1),
        ("d", 3),
        ("a", 4),
    ]
    assert ranked.lead == "b and c share the lead, with eval loss 0.5000."


def test_an_order_by_loss_that_contradicts_the_task_metric_is_called_out(add, board):
    add("weighted", scored(0.3, evals={"eval_f1": [0.14] * 4}))
    add("plain", scored(0.8, evals={"eval_f1": [0.64] * 4}))
    assert (
        "weighted has the lowest loss but the worst F1 (0.1400, against 0.6400 for plain)"
        in board(rank_by="eval_loss").warnings[0]
    )


@pytest.mark.parametrize(("second", "verdict"), [((0.54, 0.56, 0.58), "within"), ((0.56, 0.58, 0.60), "more than")])
def test_a_lead_is_tested_against_the_spread_of_seeds(add, board, second, verdict):
    for rate, losses in {0.001: (0.50, 0.52, 0.54), 0.01: second}.items():
        for seed, loss in enumerate(losses):
            add(f"{rate}-{seed}", scored(loss), learning_rate=rate, seed=seed)
    lead = board().lead
    assert lead.startswith("lr 1e-3 leads with eval loss 0.520 ± 0.020 over 3 seeds")
    assert lead.endswith(f"is {verdict} the noise between seeds.")


def test_a_count_of_examples_gets_a_wilson_interval(add, board):
    add("a", scored(10375 / 15727, "eval_accuracy", samples=15727))
    add("b", scored(10300 / 15727, "eval_accuracy", samples=15727))
    ranked = board()
    assert ranked.ranked[0].interval == pytest.approx((0.6522, 0.6671), abs=1e-4)
    assert "within the sampling noise" in ranked.lead


@pytest.mark.parametrize(("second", "is_tied"), [(0.865, False), (0.872, False), (0.873, True)])
def test_two_accuracies_get_a_two_proportion_test(add, board, second, is_tied):
    add("a", scored(0.9, "eval_accuracy", samples=1000))
    add("b", scored(second, "eval_accuracy", samples=1000))
    ranked = board()
    assert ranked.ranked[1].tied_with_leader == ranked.seed_groups[1].tied_with_leader == is_tied
    assert ("no clear difference" in ranked.lead) == is_tied


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [
        ((0.50, 0.54), (0.60, 0.61), "Two seeds are too few to show whether that is noise."),
        ((0.50, 0.50), (0.51, 0.51), "Two seeds are too few to show whether that is noise."),
        ((0.50, 0.52, 0.54), (0.53, 0.61), "Two seeds are too few to show whether that is noise."),
        ((0.50, 0.51), (0.90, 0.91), "That is more than the noise between seeds."),
    ],
)
def test_two_seeds_never_put_a_gap_down_to_noise(add, board, first, second, ending):
    for name, losses in {"bert": first, "bart": second}.items():
        for seed, loss in enumerate(losses):
            add(f"{name}-seed{seed}", scored(loss))
    ranked = board()
    assert ranked.lead.endswith(ending)
    assert not ranked.seed_groups[1].tied_with_leader


def test_a_token_accuracy_gets_none(add, board):
    add("a", scored(0.71234, "eval_accuracy", samples=15727))
    add("b", scored(0.71111, "eval_accuracy", samples=15727))
    assert [run.interval for run in board().ranked] == [None, None]


def test_a_dead_run_is_not_crowned(add, board):
    add("dead", dead(0.4))
    add("sound", scored(0.6))
    ranked = board()
    assert [group.is_dead for group in ranked.seed_groups] == [True, False]
    assert ranked.lead == (
        "The best score (eval loss 0.4000) is no result, since it is a dead run's (dead). "
        "The best of the rest is sound, with eval loss 0.6000."
    )


def test_a_board_of_dead_runs_says_so_and_advises_no_hyperparameters(add, board):
    add("a", dead(2.30), learning_rate=0.1)
    add("b", dead(2.31), learning_rate=0.001)
    ranked = board()
    assert ranked.lead.startswith("Every ranked run on this board is dead")
    assert ranked.findings == ()


def test_a_dead_seed_of_the_leader_is_named(add, board):
    add("a-seed1", scored(0.5))
    add("a-seed2", dead(0.6))
    add("b", scored(0.9))
    assert board().lead.endswith("This counts 1 dead run (a-seed2).")


def test_a_leader_that_learned_nothing_is_marked(add, board):
    add("flat", state([0.5] * 40, evals={"eval_loss": [0.502, 0.5, 0.501, 0.5]}))
    add("sound", scored(0.6))
    assert board().lead.endswith("Nothing shows that training helped the leader, though.")


def test_an_unfinished_run_is_also_ranked_at_its_own_step(add, board):
    add("slow", state(evals={"eval_loss": [0.9, 0.8, 0.5, 0.4]}))
    add("steady", state(evals={"eval_loss": [0.9, 0.7, 0.6, 0.5]}))
    add("young", until(state(evals={"eval_loss": [0.8, 0.6, 0.4, 0.2]}), 200))
    ranked = board()
    assert ranked.ranked[-1].report.identity.id == "young"
    (so_far,) = ranked.ranks_so_far
    assert (so_far.step, so_far.value, so_far.rank, so_far.run_count) == (200, 0.6, 1, 3)
    assert so_far.sentence == (
        "At step 200, the unfinished young has rank 1 among the 3 runs evaluated there: "
        "eval loss 0.6000, against 0.7000 for the best of the others (steady)."
    )


def test_the_rank_so_far_is_at_the_last_step_that_another_run_evaluated(add, board):
    add("sparse", state(evals={"eval_loss": [0.5, 0.4]}))
    add("young", until(state(evals={"eval_loss": [0.8, 0.6, 0.45, 0.2]}), 300))
    (so_far,) = board().ranks_so_far
    assert (so_far.step, so_far.value, so_far.rank) == (200, 0.6, 2)


def test_there_is_no_rank_so_far_where_no_other_run_was_evaluated(add, board):
    add("sparse", state(evals={"eval_loss": [0.5, 0.4]}))
    add("young", until(state(evals={"eval_loss": [0.8, 0.6, 0.45, 0.2]}), 100))
    assert board().ranks_so_far == ()


def test_a_leader_that_learned_nothing_is_no_reason_to_go_further_its_way(add, board):
    for rate, loss in {1e-1: 1.38, 1e-5: 1.39}.items():
        add(f"lr{rate}", state([1.39] * 40, evals={"eval_loss": [loss] * 4}), learning_rate=rate)
    assert [finding.advice for finding in board().findings] == ["Try learning rate 1e-3."]


def add_tested(add, name, score, **results):
    folder = add(name, scored(score, "eval_accuracy"))
    (folder / "test_results.json").write_text(json.dumps(results))


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [
        ({"test_accuracy": 0.8}, {"test_accuracy": 0.85}, "though, b is best: 0.8500, against 0.8000 for a."),
        ({"test_accuracy": 0.8}, {"test_accuracy": 85}, "though, b is best: 0.8500, against 0.8000 for a."),
        ({"test_f1": 0.6}, {"test_f1": 0.7}, "By test F1, though, b is best: 0.7000, against 0.6000 for a."),
        ({"test_loss": 0.6}, {"test_loss": 0.5}, "By test loss, though, b is best: 0.5000, against 0.6000 for a."),
        ({"test_accuracy": 0.85}, {"test_accuracy": 0.8}, "set."),
        ({"test_accuracy": 0.8}, {"test_accuracy": 0.8}, "set."),
        ({"test_f1": 0.7}, {"test_f1": 60}, "set."),
    ],
)
def test_the_lead_says_when_a_test_result_gives_another_leader(add, board, first, second, ending):
    add_tested(add, "a", 0.9, **first)
    add_tested(add, "b", 0.8, **second)
    assert board().lead.endswith(ending)


def test_the_lead_names_the_best_tested_entry_if_the_leader_has_no_test_result(add, board):
    add("a", scored(0.95, "eval_accuracy"))
    add_tested(add, "b", 0.9, test_accuracy=0.7)
    add_tested(add, "c", 0.8, test_accuracy=0.75)
    assert board().lead.endswith("read for 2 entries, but not for the leader. Of those, c is best, with 0.7500.")


def test_a_test_result_is_on_the_scale_of_the_score(add, board):
    add_tested(add, "a", 82.95, test_accuracy=0.83)
    add_tested(add, "b", 1.2, test_accuracy=0.9)
    assert [run.figure(run.report.metrics["test_accuracy"]) for run in board().ranked] == [83, 0.9]


def test_a_dead_run_is_no_runner_up(add, board):
    add("a", scored(0.5))
    add("b", dead(2.3))
    assert board().lead == "a leads with eval loss 0.5000. Every other run on this board is dead."


@pytest.mark.parametrize(("second", "gap"), [(0.967, "0.0010"), (0.964, "0.0040"), (0.5, "0.4680")])
def test_a_gap_has_the_decimals_of_the_scores(add, board, second, gap):
    add("a", scored(0.968, "eval_accuracy"))
    add("b (v2)", scored(second, "eval_accuracy"))
    assert f"0.9680, {gap} above the runner-up, b (v2)." in board().lead


def test_the_lead_says_when_the_next_main_metric_gives_another_leader(add, board):
    add("a", scored(0.8, "eval_f1", evals={"eval_accuracy": [0.7] * 4}))
    add("b", scored(0.7, "eval_f1", evals={"eval_accuracy": [0.9] * 4}))
    assert board().lead.endswith("By accuracy, though, b is best: 0.9000, against 0.7000 for a.")


def test_a_percentage_beside_a_fraction_doesnt_contradict_the_loss(add, board):
    add("a", scored(0.3, evals={"eval_accuracy": [0.93] * 4}))
    add("b", scored(0.8, evals={"eval_accuracy": [91.2] * 4}))
    found = board(rank_by="eval_loss")
    assert found.warnings == ()
    assert "though" not in found.lead


def test_the_lead_says_when_the_last_epoch_gives_another_leader(tmp_path, board):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/a.csv").write_text("epoch,loss,val_accuracy\n1,0.9,0.5\n2,0.6,0.9\n3,0.4,0.7\n")
    (tmp_path / "runs/b.csv").write_text("epoch,loss,val_accuracy\n1,0.8,0.4\n2,0.7,0.6\n3,0.5,0.8\n")
    assert board().lead.endswith("By the last epoch's accuracy, though, b is best: 0.8000, against 0.7000 for a.")


def test_a_failed_runs_tiny_percentage_doesnt_hide_the_test_leader(add, board):
    add_tested(add, "a", 28, test_accuracy=25)
    add_tested(add, "b", 27, test_accuracy=26)
    failed = add("c", scored(0.9, "eval_accuracy", evals={"eval_loss": [4.6] * 4}))
    (failed / "test_results.json").write_text('{"test_accuracy": 0.75}')
    assert board().lead.endswith("though, b is best: 26.00, against 25.00 for a.")


def test_the_lead_says_that_another_metric_is_from_the_scored_evaluation(tmp_path, board):
    (tmp_path / "runs").mkdir()
    header = "epoch,loss,val_f1,val_accuracy\n"
    (tmp_path / "runs/a.csv").write_text(header + "1,0.9,0.8,0.7\n2,0.6,0.7,0.95\n")
    (tmp_path / "runs/b.csv").write_text(header + "1,0.8,0.4,0.6\n2,0.7,0.6,0.9\n")
    assert "By accuracy at each run's scored evaluation, though, b is best: 0.9000, against 0.7000" in board().lead


@pytest.mark.parametrize(
    ("after_third", "claim"),
    [("", "scores better (accuracy 0.9000)"), ("Test accuracy: 0.85\n", "has a better test accuracy (0.85)")],
)
def test_a_board_on_test_data_names_a_better_run_in_its_file(tmp_path, standings, after_third, claim):
    tested = "Epoch 1/2 loss 0.{0}1\nEpoch 2/2 loss 0.{0}0\nTest accuracy: 0.{0}5\n"
    validated = "Epoch 1/2 loss 0.4 val_accuracy 0.8\nEpoch 2/2 loss 0.3 val_accuracy 0.9\n"
    (tmp_path / "runs").mkdir()
    untested = [validated.replace("0.9", score) for score in ("0.81", "0.82")]
    (tmp_path / "runs/all.log").write_text(
        "".join([tested.format(6), tested.format(7), validated, after_third, *untested])
    )
    [lead] = [board.lead for board in standings().boards if board.metric.key == "test_accuracy"]
    assert lead.endswith(f"run 3 {claim}, though perhaps on other data.")


def test_the_terminal_gives_the_training_loss_only_where_no_run_has_a_score(add, standings):
    add("a", state())
    assert other_runs_in_terminal(standings())[1].heading.label == "last training loss"
    add("b", scored(0.5))
    assert other_runs_in_terminal(standings())[1].heading.label == "score"
