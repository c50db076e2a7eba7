"""Which files give a run results, and which weights those belong to."""

import pickle
import shutil
from types import SimpleNamespace

import pytest

import generator
from tests.page_text import page_text
from tests.results.files import REAL_HARNESS_FILE, benchmark, put, trained
from tests.runs import LOGS, state, summary_of, until, write, write_arguments


@pytest.fixture
def run(tmp_path):
    return trained(tmp_path / "runs" / "run1")


def ranked(path, metric="hellaswag/acc"):
    [summary] = generator.build_site({"runs": [path], "rank_by": metric}, output=path.parent / ".site")["runs"]
    return summary


def test_the_harness_file_is_found_as_the_harness_lays_it_out(run):
    folder = run / "evals" / "runs__run1__checkpoint-200"
    folder.mkdir(parents=True)
    shutil.copy(REAL_HARNESS_FILE, folder)
    (folder / "samples_choice_2026-12-26T08-51-27.515404.jsonl").write_text('{"doc_id": 0, "acc": 1.0}\n' * 30)
    summary = ranked(run, "sums/acc")
    assert summary["results"]["choice/acc"] == 0.415
    assert summary["score"] == {"metric": "sums/acc", "direction": "max", "value": 0.5025, "step": 200}


@pytest.mark.parametrize(
    ("model", "step"),
    [
        ("runs/run1", 400),
        ("./run1/", 400),
        (".", 400),
        ("/scratch/ada/runs/run1/checkpoint-200", 200),
        ("C:\\work\\run1\\checkpoint-200", 200),
        ("ada/run1,subfolder=checkpoint-200", 200),
        ("base/model,peft=runs/run1/checkpoint-200", 200),
        ("runs/run1/merged", None),
        ("ada/pushed-model", None),
        ("elsewhere/checkpoint-200", None),
    ],
)
def test_the_named_model_tells_the_weights(run, model, step):
    benchmark(run / "evals", model, 0.5)
    summary = ranked(run)
    assert summary["score"]["step"] == step
    assert (summary["checkpoint"] or {}).get("step") == step


def test_the_runs_own_folder_holds_the_best_weights_if_the_trainer_reloaded_them(tmp_path):
    run = trained(tmp_path / "run1", loads_best=True)
    benchmark(run, "run1", 0.5)
    assert ranked(run)["score"]["step"] == 200


def test_the_base_models_and_another_runs_results_are_left_out(tmp_path, run, build):
    trained(tmp_path / "runs" / "run2")
    put(run / "adapter_config.json", {"base_model_name_or_path": "acme/base-7b"})
    benchmark(run / "evals", "acme/base-7b", 0.3)
    benchmark(run / "evals", "runs/run2/checkpoint-200", 0.4)
    site = build()
    assert site.by_id["run1"]["results"] == {}
    assert "Results for acme/base-7b and checkpoint-200 were left out" in page_text(site.read("runs/run1/index.html"))


def test_an_unknown_model_is_not_taken_for_a_run_that_has_its_own_results(run):
    benchmark(run / "evals", "runs/run1", 0.5)
    benchmark(run / "evals", "gpt2", 0.3, task="piqa")
    assert summary_of(run)["results"] == {"hellaswag/acc": 0.5}


def test_a_shared_folder_is_shared_out_by_the_model_that_each_file_names(tmp_path, build):
    for family, accuracy in (("bert", 0.5), ("roberta", 0.6)):
        trained(tmp_path / "runs" / family / "seed1")
        benchmark(tmp_path / "bench", f"runs/{family}/seed1", accuracy)
    trained(tmp_path / "runs" / "bert" / "seed2")
    benchmark(tmp_path / "bench", "gpt2", 0.3)
    put(tmp_path / "bench" / "seed2.json", {"test_f1": 0.7})
    put(tmp_path / "bench" / "whose.json", {"test_bleu": 0.1})
    site = build(runs=[{"path": tmp_path / "runs", "results": ["../../../bench"]}])
    assert [run["results"] for run in site.runs] == [{"hellaswag/acc": 0.5}, {"test_f1": 0.7}, {"hellaswag/acc": 0.6}]


@pytest.mark.parametrize("pattern", ["../../bench", "../../bench/*/results_*.json", "../../bench/**/*.json"])
def test_the_hidden_folder_that_the_harness_makes_of_a_relative_path_is_searched(tmp_path, run, build, pattern):
    assert benchmark(tmp_path / "bench", "./runs/run1", 0.5).parent.name == ".__runs__run1"
    assert build(runs=[{"path": run, "results": [pattern]}]).runs[0]["results"] == {"hellaswag/acc": 0.5}


@pytest.mark.parametrize("form", ["console", "events", "csv", "card"])
def test_a_run_without_a_state_is_ranked_on_its_benchmark(tmp_path, form):
    run = shutil.copytree(LOGS / "healthy" / form, tmp_path / "run1")
    write_arguments(run, pickle.dumps(SimpleNamespace(seed=1), 2))
    benchmark(run / "evals", "run1", 0.5)
    assert ranked(run)["score"]["value"] == 0.5


def test_a_run_within_a_runs_folder_keeps_its_results(run, build):
    benchmark(trained(run / "second", losses=(3, 2, 2.5, 2.6)), "second", 0.5)
    assert [summary["results"] for summary in build().runs] == [{}, {"hellaswag/acc": 0.5}]


def test_a_checkpoints_results_are_not_the_final_weights(run):
    put(run / "checkpoint-200" / "eval_results.json", {"eval_loss": 0.5, "test_f1": 0.8})
    put(run / "test_results.json", {"test_bleu": 20.5})
    assert ranked(run, "test_f1")["score"]["step"] == 200
    assert ranked(run, "test_bleu")["score"]["step"] == 400


def test_an_earlier_checkpoint_as_the_source_has_no_later_results(run):
    put(run / "test_results.json", {"test_f1": 0.8})
    benchmark(run, "runs/run1/checkpoint-400", 0.6)
    benchmark(run, "runs/run1/checkpoint-200", 0.5)
    assert summary_of(run / "checkpoint-200")["results"] == {"hellaswag/acc": 0.5}


def test_results_of_a_run_that_was_then_trained_further_have_no_step(tmp_path):
    content = state(evals={"eval_loss": [0.9, 0.8, 0.7, 0.6]})
    run = write(tmp_path / "run", until(content, 200))
    write(run / "checkpoint-400", content)
    put(run / "test_results.json", {"test_f1": 0.8})
    summary = ranked(run, "test_f1")
    assert (summary["score"]["step"], summary["checkpoint"]) == (None, None)
    assert "earlier launch" in summary["verdict"]


def test_the_latest_file_counts_unless_it_was_only_a_trial(run):
    benchmark(run, "run1", 0.4, day=1)
    benchmark(run, "run1", 0.5, day=2)
    benchmark(run, "run1", 0.9, day=3, used=10)
    benchmark(run, "run1", 0.7, day=4, task="piqa")
    assert summary_of(run)["results"] == {"hellaswag/acc": 0.5, "piqa/acc": 0.7}


def test_a_test_set_that_was_evaluated_under_the_default_prefix_keeps_apart_from_validation(run):
    put(run / "eval_results.json", {"eval_accuracy": 0.7})
    put(run / "test_results.json", {"eval_accuracy": 0.6})
    put(run / "all_results.json", {"eval_accuracy": 0.6, "perplexity": 9.5})
    assert summary_of(run)["results"] == {"eval_accuracy": 0.7, "test_accuracy": 0.6, "perplexity": 9.5}


def test_files_that_share_a_key_are_told_apart_by_their_names(run, build):
    put(run / "bench" / "news.json", {"bleu": 30.5})
    put(run / "bench" / "law.json", {"bleu": 12.5})
    site = build(runs=[{"path": run, "results": ["bench/*.json"]}])
    assert site.runs[0]["results"] == {"law_bleu": 12.5, "news_bleu": 30.5}


def test_a_damaged_file_is_named_and_costs_only_its_own_results(run, build):
    benchmark(run, "run1", 0.5).write_text('{"results": {"hella')
    put(run / "results.json", ["someone", "else's", "file"])
    put(run / "test_results.json", {"test_f1": 0.8})
    site = build()
    assert site.runs[0]["results"] == {"test_f1": 0.8}
    page = page_text(site.read("runs/run1/index.html"))
    assert page.count("was not used") == 1
    assert "000000.json was not used: the file is cut off" in page


def test_a_pattern_that_matches_nothing_is_pointed_out(tmp_path, run, cli):
    (tmp_path / "site_config.yaml").write_text("runs:\n- path: runs\n  results: [bnech/*.json]\n")
    assert "`bnech/*.json` matches no file" in cli("check").err


def test_no_path_of_a_model_is_published(tmp_path, run, build):
    benchmark(run, "/home/ada/secret-project/merged", 0.5)
    build()
    pages = [path.read_bytes() for path in (tmp_path / "site").rglob("*") if path.is_file()]
    assert not any(b"secret-project" in page for page in pages)


def write_table(path, accuracy):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [f"{epoch},{accuracy / epoch},{accuracy - 0.1 / epoch}\n" for epoch in range(1, 6)]
    path.write_text("epoch,train_loss,val_acc\n" + "".join(rows))


def test_scores_beside_a_lone_table_are_its_runs_results(tmp_path):
    write_table(tmp_path / "runs/a/metrics.csv", 0.8)
    write_table(tmp_path / "runs/b/metrics.csv", 0.9)
    put(tmp_path / "runs/b/test_results.json", {"test_accuracy": 0.83})
    runs = generator.build_site({"runs": [tmp_path / "runs"]}, output=tmp_path / "site")["runs"]
    assert {run["name"]: run["results"] for run in runs} == {"a": {}, "b": {"test_accuracy": 0.83}}


@pytest.mark.parametrize("other", ["runs/wide.csv", "runs/wide/metrics.csv"])
def test_scores_beside_several_runs_go_to_none(tmp_path, other):
    write_table(tmp_path / "runs/narrow.csv", 0.8)
    write_table(tmp_path / other, 0.9)
    put(tmp_path / "runs/test_results.json", {"test_accuracy": 0.83})
    runs = generator.build_site({"runs": [tmp_path / "runs"]}, output=tmp_path / "site")["runs"]
    assert [run["results"] for run in runs] == [{}, {}]
