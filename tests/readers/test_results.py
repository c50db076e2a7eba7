import json

import pytest

from generator.model.errors import UnreadableError
from generator.readers.results import read_results
from tests.results.files import REAL_HARNESS_FILE, put


@pytest.fixture
def read(tmp_path):
    return lambda content: read_results(put(tmp_path / "results.json", content))


def by_key(sheet):
    return {result.key: result for result in sheet.results}


def test_the_harness_file_gives_each_tasks_metrics_and_nothing_else():
    sheet = read_results(REAL_HARNESS_FILE)
    assert sheet.model == "outputs/run1/checkpoint-200"
    assert {result.key: round(result.value, 4) for result in sheet.results} == {
        "sums/acc": 0.5025,
        "sums_easy/acc": 0.48,
        "sums_easy/acc_norm": 0.375,
        "sums_hard/acc": 0.525,
        "sums_hard/acc_norm": 0.425,
        "choice/acc": 0.415,
        "choice/acc_norm": 0.34,
        "written/exact_match,strict-match": 0,
        "written/exact_match,flexible-extract": 0.335,
        "text/word_perplexity": 1.6957,
        "text/bits_per_byte": 0.1905,
    }


def test_each_harness_result_has_its_own_error_size_and_direction():
    results = by_key(read_results(REAL_HARNESS_FILE))
    assert results["sums/acc"].standard_error == pytest.approx(0.025037, abs=1e-6)
    assert (results["sums/acc"].examples, results["sums_easy/acc"].examples) == (400, 200)
    assert [results[key].benchmark.is_subtask for key in ("sums/acc", "sums_easy/acc")] == [False, True]
    assert results["text/bits_per_byte"].standard_error is None
    assert results["text/bits_per_byte"].benchmark.direction == "min"
    assert results["written/exact_match,strict-match"].standard_error is None
    assert results["written/exact_match,flexible-extract"].standard_error == pytest.approx(0.033459, abs=1e-6)


def test_version_0_3_has_no_filters_and_one_number_of_shots(read):
    content = {
        "results": {"piqa": {"acc": 0.7, "acc_stderr": 0.01}},
        "versions": {"piqa": 0},
        "config": {"model_args": "pretrained=gpt2,peft=out/lora", "num_fewshot": 5, "limit": 10},
    }
    sheet = read(content)
    [result] = sheet.results
    assert (result.key, result.standard_error, sheet.model) == ("piqa/acc", 0.01, "out/lora")
    assert result.conditions == "5-shot, only some examples"


def test_an_early_0_4_file_has_directions_in_its_configs_and_its_groups_shots_in_their_tasks(read):
    content = {
        "results": {"all": {"odd,none": 2, "samples": 9}, "one": {"odd,none": 2}, "bare": {" ": " ", "alias": "bare"}},
        "group_subtasks": {"all": ["one"], "one": []},
        "configs": {"one": {"metric_list": [{"metric": "odd", "higher_is_better": False}]}},
        "n-shot": {"all": 0, "one": 5},
    }
    results = by_key(read(content))
    assert list(results) == ["all/odd", "one/odd"]
    assert (results["all/odd"].shots, results["one/odd"].benchmark.direction) == (5, "min")


def test_a_lone_filter_is_not_in_the_key_and_a_placeholder_is_no_result(read):
    content = {"results": {"bbh": {"exact_match,get-answer": 0.4}, "gsm8k": {"bypass,none": 999}}}
    assert list(by_key(read(content))) == ["bbh/exact_match"]


@pytest.mark.parametrize("junk", [None, 3, "text", [1], {"hellaswag": 3}, {"hellaswag": [{}]}])
def test_a_damaged_section_costs_only_its_own_facts(read, junk):
    real = json.loads(REAL_HARNESS_FILE.read_text())
    content = dict.fromkeys(real, junk) | {"results": {"hellaswag": {"acc,none": 0.5, "acc_stderr,none": junk}}}
    assert [result.value for result in read(content).results] == [0.5]


def test_metadata_in_a_plain_file_is_no_result(read):
    content = {
        "test_accuracy": 0.9,
        "test_miss_pct": 3,
        "gsm8k": 0.45,
        "epoch": 3.0,
        "test_runtime": 2.0,
        "test_samples": 500,
        "test_samples_per_second": 250.0,
        "train_loss": 0.2,
        "seed": 42,
        "batch_size": 8,
        "temperature": 0.7,
        "timestamp": 1.7e9,
        "correct": 450,
        "torch": "2.4",
        "path": "/home/ada/test.json",
        "config": {"learning_rate": 0.1, "loss": 0.5},
    }
    assert list(by_key(read(content))) == ["test_accuracy", "test_miss_pct", "gsm8k"]


def test_a_plain_result_has_the_size_and_error_of_its_own_set(read):
    content = {"eval_f1": 0.5, "eval_samples": 40, "test_f1": 0.6, "test_runtime": 2.0, "test_samples_per_second": 350}
    results = by_key(read(content | {"ood": {"acc": 0.7, "acc_stderr": 0.02, "n": 90}, "predict_f1": 0.1}))
    sizes = {key: result.examples for key, result in results.items()}
    assert sizes == {"eval_f1": 40, "test_f1": 700, "ood.acc": 90, "predict_f1": None}
    assert results["ood.acc"].standard_error == 0.02


def test_a_list_is_refused_with_an_example(read):
    with pytest.raises(UnreadableError, match="names with numbers"):
        read([0.9])
