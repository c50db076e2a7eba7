"""A card's result names one dataset, so it holds only what is known to have been measured on that one."""

import pytest
import yaml

from tests.results.files import put
from tests.runs import REPORTED, scored, write

pytestmark = pytest.mark.usefixtures("no_image")

BY_TRAINER = {"tags": ["generated_from_trainer"]}


def our_results(cli, run, model, front_matter):
    """The results that `card` adds to a README with this front matter."""
    readme = model / "README.md"
    readme.write_text(f"---\n{yaml.safe_dump({'pipeline_tag': 'translation', **front_matter})}---\n")
    assert cli("card", run, "--into", model, "--step", 200).status == 0
    index = yaml.safe_load(readme.read_text(encoding="utf-8").split("---\n")[1]).get("model-index", [{"results": []}])
    return [result for result in index[0]["results"] if "step 200" in result["metrics"][0].get("name", "")]


def result_on(dataset, loss, **further):
    metrics = [{"type": "loss", "value": loss}]
    return {"task": {"type": "summarization"}, "dataset": {"type": dataset}, "metrics": metrics, **further}


def index_of(*results):
    return {"model-index": [{"name": "model", "results": list(results)}]}


def test_of_several_evaluation_sets_only_the_headline_metrics_is_reported(cli, tmp_path, model):
    run = REPORTED / "multi-eval-datasets"
    put(tmp_path / "site_config.yaml", {"runs": [{"path": str(run), "dataset": {"type": "owner/charts"}}]})
    (result,) = our_results(cli, run, model, {})
    assert {metric["type"]: metric["value"] for metric in result["metrics"]} == {"loss": 0.75}


@pytest.mark.parametrize(
    "front_matter",
    [
        {"datasets": ["owner/training-mix"]},
        index_of(result_on("openai/gsm8k", 0.5)),
        BY_TRAINER | index_of(result_on("openai/gsm8k", 0.41)),
        BY_TRAINER | index_of(result_on("openai/gsm8k", 0.5, source={"name": "A leaderboard"})),
    ],
)
def test_a_dataset_that_the_card_merely_mentions_gets_no_result(cli, tmp_path, model, front_matter):
    assert our_results(cli, write(tmp_path / "run", scored(0.5)), model, front_matter) == []


def test_the_trainers_own_result_names_the_dataset_even_beside_a_benchmark(cli, tmp_path, model):
    front_matter = BY_TRAINER | index_of(result_on("openai/gsm8k", 0.41), result_on("owner/news", 0.5))
    (result,) = our_results(cli, write(tmp_path / "run", scored(0.5)), model, front_matter)
    assert (result["task"]["type"], result["dataset"]["type"]) == ("summarization", "owner/news")


def test_a_card_has_the_metric_that_the_site_ranks_its_run_on(cli, tmp_path, model):
    for name in "ab":
        write(tmp_path / "runs" / name, scored(0.8, "eval_accuracy", evals={"eval_f1": [0.1, 0.2, 0.3, 0.4]}))
    write(tmp_path / "runs/c", scored(0.6, "eval_f1", evals={"eval_accuracy": [0.1, 0.2, 0.3, 0.9]}))
    put(tmp_path / "site_config.yaml", {"runs": [{"path": "runs", "dataset": {"type": "owner/news"}}]})
    (result,) = our_results(cli, "c", model, {})
    assert result["metrics"][0]["type"] == "accuracy"
