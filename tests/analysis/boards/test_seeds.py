"""Which runs are averaged."""

import pytest

from generator.model.report import known_settings
from tests.runs import BOARDS, NAN, scored, state


def sizes(board):
    return {group.name: len(group.ranked) for group in board.seed_groups}


def at_rate(loss, rate):
    return scored(loss, train={"learning_rate": [rate] * 40})


def test_a_diverged_seed_is_named_and_a_twin_is_no_repeat(add, board):
    for name, seed, loss in (("run1", 1, 0.5), ("run2", 2, 0.7), ("run3", 2, 0.7)):
        add(name, scored(loss), learning_rate=0.1, seed=seed)
    add("run4", state([1] * 30 + [NAN] * 10, evals={"eval_loss": [0.3, 0.2, 0.1, NAN]}), learning_rate=0.1, seed=3)
    ranked = board()
    assert sizes(ranked) == {"run1 and 2 other seeds": 2, "run3": 1}
    assert [report.identity.id for report in ranked.seed_groups[0].diverged] == ["run4"]
    assert "0.600 ± 0.141 over 2 seeds (1 more diverged)" in ranked.lead


def test_runs_without_known_hyperparameters_are_not_taken_for_seeds(add, board):
    add("run1", scored(0.5))
    add("run2", scored(0.6))
    assert "It would take repeated seeds" in board().lead


def test_two_base_models_are_not_four_seeds(board):
    assert sizes(board(runs=[BOARDS / "two-base-models"])) == {"scibert": 2, "bert": 2}


@pytest.mark.parametrize(
    ("first", "second", "groups"),
    [
        ("bert", "bert-seed2", 1),
        ("bertSeed1", "bertSeed2", 1),
        ("lr1e-2_s1", "lr1e-2_s2", 1),
        ("seed_1/bert", "seed_2/bert", 1),
        ("bert-run0", "bert-run7", 1),
        ("bert_2024-03-01_10-00-00", "bert_2024-03-02_11-30-00", 1),
        ("bert-seed1", "roberta-seed2", 2),
        ("top8", "top16", 2),
        ("noise1-seed1", "noise2-seed2", 2),
        ("lr1e-1", "lr1e-2", 2),
    ],
)
def test_only_names_that_differ_by_a_seed_a_counter_or_a_date_are_repeats(add, board, first, second, groups):
    add(first, scored(0.5), learning_rate=0.1, seed=1)
    add(second, scored(0.6), learning_rate=0.1, seed=2)
    assert len(board().seed_groups) == groups


def test_bare_seeds_from_different_folders_are_not_repeats(add, board, tmp_path):
    for name, seed in (("bert", 1), ("bert", 2), ("roberta", 3), ("roberta", 4)):
        add(f"{name}/seed{seed}", scored(seed / 10 + 0.5), learning_rate=0.1, seed=seed)
    ranked = board(runs=[tmp_path / "runs" / "bert", tmp_path / "runs" / "roberta"])
    assert sizes(ranked) == {"seed1 and 1 other seed": 2, "seed3 and 1 other seed": 2}


def test_a_seed_in_the_name_is_enough_unless_the_logged_rates_differ(add, board):
    add("bert-seed1", at_rate(0.5, 1e-3))
    add("bert-seed2", at_rate(0.6, 1e-3))
    add("b-seed1", at_rate(0.7, 1e-3))
    add("b-seed2", at_rate(0.8, 1e-4))
    assert sizes(board()) == {"bert": 2, "b-seed1": 1, "b-seed2": 1}


def test_folds_are_repeats_and_none_is_crowned(board):
    ranked = board(runs=[{"path": BOARDS / "folds", "metric": "eval_loss"}])
    assert sizes(ranked) == {"roberta": 3, "bert": 3}
    assert [place.rank for place in ranked.ranked] == [1, 1, 1, 4, 4, 4]
    assert ranked.lead.startswith("roberta leads with eval loss 0.432 ± 0.001 over 3 folds")
    assert ranked.lead.endswith("within the noise between folds.")


def test_folds_may_differ_in_size_and_steps_and_share_a_seed(add, board):
    for model, loss in (("bert", 0.5), ("electra", 0.6)):
        for fold, samples in enumerate((334, 333, 333)):
            content = scored(loss + fold / 100, samples=samples, every=10 + fold)
            add(f"{model}-Fold{fold}", content, learning_rate=0.1, seed=42)
    ranked = board()
    assert sizes(ranked) == {"bert": 3, "electra": 3}
    assert ranked.title == "Eval loss on 333–334 examples"


def test_the_config_can_name_a_runs_fold(add, board):
    folders = [add(f"run{fold}", scored(0.5 + fold / 10)) for fold in range(3)]
    entries = [{"path": folder, "hyperparameters": {"fold": fold}} for fold, folder in enumerate(folders)]
    assert sizes(board(runs=entries)) == {"run0 and 2 other folds": 3}


def test_text_hyperparameters_with_slashes_stay_apart(add, board):
    add("run1", scored(0.5, trial_params={"split": "80/10/10", "seed": 1}))
    add("run2", scored(0.6, trial_params={"split": "60/30/10", "seed": 2}))
    ranked = board()
    assert ranked.varied == ("split",)
    assert len(ranked.seed_groups) == 2


def test_the_logged_peak_stands_in_for_an_unrecorded_learning_rate(add, board):
    add("a", at_rate(0.5, 0.000987))
    add("b", at_rate(0.6, 0.0001))
    add("c", at_rate(0.7, 0.0001), learning_rate=0.0001)
    ranked = board()
    assert ranked.varied == ("peak_learning_rate",)
    assert [known_settings(place.report) for place in ranked.ranked] == [
        {"peak_learning_rate": 0.00099},
        {"peak_learning_rate": 0.0001},
        {"learning_rate": 0.0001},
    ]


def test_the_states_batch_size_counts_unless_it_repeats_the_argument(add, board):
    entries = []
    for size in (8, 32):
        folder = add(f"with{size}", scored(1 / size), per_device_train_batch_size=size)
        entries.append({"path": folder, "hyperparameters": {"train_batch_size": size}})
    assert board(runs=entries).varied == ("per_device_train_batch_size",)
    for entry in entries:
        (entry["path"] / "training_args.bin").unlink()
    assert board(runs=entries).varied == ("train_batch_size",)


@pytest.mark.parametrize("is_listed_first", [True, False])
@pytest.mark.parametrize("names", [["The best"], ["bert"], ["Best, seed 0"], ["Run 0", "Run 1"], ["A", "B", "C"]])
@pytest.mark.parametrize(
    ("folder", "has_arguments"), [("bert-seed{}", False), ("bert_{}", True), ("bert/fold_{}", False)]
)
def test_names_in_the_config_change_no_seed_group(add, board, tmp_path, folder, has_arguments, names, is_listed_first):
    paths = []
    for seed in range(3):
        arguments = {"learning_rate": 0.1, "seed": seed} if has_arguments else {}
        paths.append(add(folder.format(seed), scored(0.5 + seed / 100), **arguments))
        add(folder.format(seed).replace("bert", "bart"), scored(0.6 + seed / 100), **arguments)
    named = [{"path": path, "name": name} for path, name in zip(paths, names, strict=False)]
    entries = [*named, tmp_path / "runs"] if is_listed_first else [tmp_path / "runs", *named]

    ranked = board(runs=entries)
    assert [(len(group.ranked), round(group.mean, 2)) for group in ranked.seed_groups] == [(3, 0.51), (3, 0.61)]


def test_one_renamed_seed_does_not_name_its_group(add, board, tmp_path):
    folders = [add(f"bert-seed{seed}", scored(0.5 + seed / 100)) for seed in range(3)]
    assert sizes(board(runs=[tmp_path / "runs", {"path": folders[0], "name": "The best"}])) == {"bert": 3}


@pytest.mark.parametrize("folders", [("run1", "run2", "run3", "run4"), ("ant", "bee", "cat", "dog")])
def test_names_can_form_seed_groups_that_the_paths_do_not_show(add, board, folders):
    entries = []
    for seed, (folder, model) in enumerate(zip(folders, ("bert", "bert", "bart", "bart"), strict=True)):
        path = add(folder, scored(0.5 + seed / 10), learning_rate=0.1, seed=seed)
        entries.append({"path": path, "name": f"{model}-seed{seed}"})
    assert sizes(board(runs=entries)) == {"bert": 2, "bart": 2}
