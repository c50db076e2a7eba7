"""What a board says was varied, how its rows are named, and which run started from which."""

import json
from dataclasses import replace

import pytest

from generator.analysis.boards.seeds import sets_of_repeats
from generator.model.report import likely_rate
from generator.site.board_charts import board_charts
from generator.site.index_page import catalogue
from generator.site.summary import summarise
from tests.runs import csv_rows, scored

VIT = {"architectures": ["ViT"], "hidden_size": 48, "hidden_dropout_prob": 0.0, "classifier_dropout": None}


def with_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(VIT | changes))
    return folder


def with_adapter(folder, **changes):
    (folder / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", "r": 8, "lora_alpha": 16} | changes))
    return folder


def names(board):
    return [group.name for group in board.seed_groups]


def advised(board):
    return {finding.rule for finding in board.findings} & {"edge-of-range", "coarse-grid"}


@pytest.mark.parametrize("other", ["full-ft", "head-only"])
def test_another_method_is_no_other_rate(add, board, other):
    for seed in (1, 2):
        with_adapter(add(f"lr0.005-r8-s{seed}", scored(0.5 + seed / 100), learning_rate=5e-3, seed=seed))
        with_config(add(f"{other}-s{seed}", scored(0.7 + seed / 100), learning_rate=3e-4, seed=seed))
    ranked = board()
    assert names(ranked) == ["lr 5e-3 with LoRA", other]
    assert ranked.columns == (("method",), ("learning_rate",))
    assert [group.best_run.settings["method"] for group in ranked.seed_groups] == ["LoRA", "no adapter"]
    assert not advised(ranked)


def test_a_damaged_adapter_config_leaves_the_method_unknown(add, board):
    with_adapter(add("a", scored(0.5)))
    (with_config(add("b", scored(0.6))) / "adapter_config.json").write_text("{")
    assert [report.settings.get("method") for report in board().reports] == ["LoRA", None]


@pytest.mark.parametrize(
    ("first", "second", "has_advice"),
    [("frozen-lr1e-2", "full-lr1e-4", False), ("r8-lr1e-2", "r16-lr1e-4", False), ("high-lr", "baseline", True)],
)
def test_names_that_point_to_another_difference_rule_out_advice(add, board, first, second, has_advice):
    add(first, scored(0.5), learning_rate=1e-2)
    add(second, scored(0.7), learning_rate=1e-4)
    assert bool(advised(board())) == has_advice


def test_a_random_search_gives_no_advice_and_shares_no_column(add, board):
    for number, decay in enumerate((0.3, 0.1, 0.5, 0.2, 0.4), 1):
        add(f"run{number}", scored(number / 10), learning_rate=number * 1e-5, weight_decay=decay)
    assert not advised(board())
    assert board().columns == (("learning_rate",), ("weight_decay",))


def test_advice_says_that_another_method_tried_further_values(add, board):
    with_adapter(add("run1", scored(0.5), learning_rate=2e-3))
    with_adapter(add("run2", scored(0.7), learning_rate=1e-3))
    with_config(add("run3", scored(0.9), learning_rate=1e-2))
    assert board().findings[0].message == "The leader's learning rate, 2e-3, is the largest tried in runs of its kind."


@pytest.mark.parametrize(
    ("key", "first_name"),
    [("hidden_dropout_prob", "hidden_dropout_prob 0"), ("classifier_dropout", "classifier_dropout none")],
)
def test_only_the_keys_of_config_json_that_differ_are_published(add, standings, key, first_name):
    with_config(add("run1", scored(0.5), learning_rate=0.1, seed=1), use_cache=True, vocab_file="/home/ann/a.txt")
    with_config(add("run2", scored(0.6), learning_rate=0.1, seed=2), use_cache=False, vocab_file="/b.txt", **{key: 0.4})
    found = standings()
    assert names(found.boards[0]) == [first_name, f"{key} 0.4"]
    published = summarise(found)["runs"][1]["hyperparameters"]
    assert (key, "0.4") in catalogue(found)[1]["plan"]
    assert published == {"learning_rate": 0.1, "seed": 2, "architecture": "ViT", "hidden_size": 48, key: 0.4}


def test_two_models_differ_in_one_column(add, board):
    with_config(add("run1", scored(0.5)), _name_or_path="google/vit-base", num_attention_heads=4)
    with_config(add("run2", scored(0.6)), _name_or_path="google/vit-large", num_attention_heads=8, hidden_size=96)
    assert board().columns == (("base_model",),)
    assert names(board()) == ["model google/vit-base", "model google/vit-large"]


def test_where_and_when_a_run_ran_splits_no_seeds(add, board):
    entries = []
    for seed in (1, 2):
        where = {
            "gpu_id": seed,
            "numWorkers": seed,
            "start_time": seed,
            "tag": f"20240301-1{seed}00",
            "log_every": seed,
        }
        entries.append({"path": add(f"run{seed}", scored(seed / 2, trial_params={"lr": 0.1, "seed": seed, **where}))})
    assert (board().varied, len(board().seed_groups)) == ((), 1)

    entries[0]["hyperparameters"] = {"gpu_id": 7}
    assert board(runs=entries).varied == ("gpu_id",)


def test_names_that_a_tracker_made_up_split_no_seeds(add, board):
    add("wise-river-7", scored(0.5), learning_rate=0.1, seed=1)
    add("calm-bird-8", scored(0.6), learning_rate=0.1, seed=2)
    reports = board().reports
    assert len(sets_of_repeats(reports)) == 2
    assert len(sets_of_repeats([replace(it, origin=it.origin._replace(read_from=("wandb",))) for it in reports])) == 1


def test_rank_and_alpha_are_one_column_and_one_chart(add, board, build):
    for rank in (2, 8):
        for rate in (1e-3, 5e-3):
            with_adapter(
                add(f"r{rank}-{rate}", scored(1 / rank + rate), learning_rate=rate), r=rank, lora_alpha=2 * rank
            )
    assert board().columns == (("learning_rate",), ("lora_r", "lora_alpha"))
    charts = [chart for chart in board_charts(board()) if chart.kind == "setting"]
    assert [chart.title for chart in charts] == ["Eval loss by lr", "Eval loss by lora_r / lora_alpha"]
    assert [tick.text for tick in charts[1].description.axis.ticks] == ["2 / 4", "8 / 16"]
    site = build()
    assert "8 / 16" in site.read()
    assert csv_rows(site.read("leaderboard.csv"))[0]["setting:lora_alpha"] == "16"


def test_planned_steps_count_unless_the_batch_size_explains_them(add, board):
    add("run1", scored(0.5, every=20))
    add("run2", scored(0.6, every=10))
    assert names(board()) == ["planned steps 800", "planned steps 400"]
    add("run1", scored(0.5, every=20), per_device_train_batch_size=8)
    add("run2", scored(0.6, every=10), per_device_train_batch_size=16)
    assert board().varied == ("per_device_train_batch_size",)


@pytest.mark.parametrize(
    ("first", "second", "are_kept"),
    [
        ("run 1", "run 2", False),
        ("bert/version_16", "bert/version_17", False),
        ("3f9a01bc", "77e0d4aa", False),
        ("0", "1", False),
        ("small", "large", True),
        ("bert-run1", "bart-run1", True),
    ],
)
def test_hyperparameters_name_the_rows_that_are_only_numbered(add, board, first, second, are_kept):
    add(first, scored(0.5), learning_rate=1e-3)
    add(second, scored(0.6), learning_rate=1e-4)
    assert names(board()) == ([first, second] if are_kept else ["lr 1e-3", "lr 1e-4"])


def test_a_group_averages_runs_whatever_their_names(add, board):
    entries = [{"path": add(name, scored(loss)), "group": "LoRA"} for name, loss in (("ant", 0.5), ("bee", 0.6))]
    entries.append({"path": add("cat", scored(0.9)), "group": "Full"})
    ranked = board(runs=entries)
    assert names(ranked) == ["LoRA", "Full"]
    assert "0.550 ± 0.071 over 2 runs" in ranked.lead


def test_a_group_does_not_average_two_rates(add, board, tmp_path):
    for name, loss, rate in (("ant", 0.5, 1e-3), ("bee", 0.6, 1e-3), ("cat", 0.9, 1e-4)):
        add(name, scored(loss), learning_rate=rate)
    assert names(board(runs=[{"path": tmp_path / "runs", "group": "LoRA"}])) == ["LoRA, lr 1e-3", "LoRA, lr 1e-4"]


@pytest.mark.parametrize(("logged", "likely"), [(2.8e-5, 3e-5), (9.5e-4, 1e-3), (2.5e-5, 2.5e-5), (1.1e-4, 1.1e-4)])
def test_a_logged_peak_falls_just_short_of_a_round_rate(logged, likely):
    assert likely_rate(logged) == likely


def parents(standings):
    return {run["id"]: run["parent"] for run in summarise(standings)["runs"]}


@pytest.mark.parametrize(
    ("base", "parent"),
    [
        ("/home/ann/runs/sft", "sft"),
        ("C:\\ann\\runs\\sft\\final", "sft"),
        ("/home/ann/elsewhere/sft/checkpoint-400", "sft"),
        ("../sft", "sft"),
        ("/home/ann/runs/sft/checkpoint-900", None),
        ("/home/ann/models/sft", None),
        ("ann/sft", None),
        ("/home/ann/runs/dpo", None),
    ],
)
def test_the_base_models_path_names_the_parent(add, standings, base, parent):
    with_config(add("sft", scored(0.5)), _name_or_path="google/vit-base")
    add("sft/checkpoint-400", scored(0.5))
    with_adapter(add("dpo", scored(0.6)), base_model_name_or_path=base)
    assert parents(standings()) == {"sft": None, "dpo": parent}


def test_the_page_links_to_the_parent_and_shows_no_path(add, build):
    add("sft", scored(0.5))
    with_adapter(add("dpo", scored(0.6)), base_model_name_or_path="/home/canary/runs/sft/checkpoint-300")
    site = build()
    page = site.read("runs/dpo/index.html")
    assert 'Started from checkpoint-300 of <a href="../../runs/sft/index.html">sft</a>' in page
    assert "canary" not in page + site.read("summary.json") + site.read("runs/dpo/data.js")


def test_an_archive_keeps_the_parent_and_not_its_path(add, cli, standings, tmp_path):
    add("sft/checkpoint-400", scored(0.5))
    with_adapter(add("dpo", scored(0.6)), base_model_name_or_path="/home/canary/runs/sft/checkpoint-400")
    assert cli("archive", tmp_path / "runs", "--into", tmp_path / "kept").status == 0
    assert "canary" not in (tmp_path / "kept" / "dpo.json").read_text()
    assert parents(standings(runs=[tmp_path / "kept"])) == {"sft": None, "dpo": "sft"}


def test_the_config_names_a_parent_and_an_unknown_one_gets_a_notice(add, standings, tmp_path):
    add("sft-base", scored(0.5))
    add("dpo", scored(0.6))
    assert parents(standings(runs=[{"path": tmp_path / "runs", "parent": "sft-base"}])) == {
        "sft-base": None,
        "dpo": "sft-base",
    }
    found = standings(runs=[tmp_path / "runs", {"path": tmp_path / "runs" / "dpo", "parent": "/home/ann/sft-bas"}])
    (notice,) = {notice for report in found.reports for notice in report.origin.notices}
    assert notice == "The config's `parent` is no run's id: `sft-bas` (did you mean `sft-base`?)."


def test_the_plan_names_no_row_where_it_is_not_all_that_was_varied(add, board):
    add("run1", scored(0.5, every=20))
    add("run2", scored(0.6, every=10))
    add("run3", scored(0.7, every=10))
    assert names(board()) == ["run1", "run2", "run3"]
