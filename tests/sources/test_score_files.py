"""Files of final scores give results to the run that they surely are about, and are quoted."""

import json
import re

import pytest

from generator.readers.notebook_scores import tables_in_text
from tests.sources.records import runs_in
from tests.sources.test_unread import evaluated, screen, write


def history(last):
    return json.dumps({"loss": [2.0, 1.5, last], "val_loss": [2.5, 2.25, last + 0.5]})


def results_in(folder):
    return {name: {result.key: result.value for result in run.results} for name, run in runs_in(folder).items()}


def test_files_go_to_the_runs_of_their_names_and_are_quoted_with_those_of_no_run(cli, tmp_path):
    files = {f"art/metrics_v{n}.json": json.dumps({"rmse": 90.5 - n, "best_val_loss": 0.1}) for n in (1, 2, 3)}
    write(tmp_path, files | {"art/history_v1.json": history(1.0), "art/history_v2.json": history(1.2)})
    assert list(results_in(tmp_path).values()) == [{"rmse": 89.5}, {"rmse": 88.5}]
    assert "`metrics_v3.json`, by RMSE: v3 at 87.5, v2 at 88.5 and v1 at 89.5." in screen(cli, tmp_path)


def test_of_two_runs_with_the_files_name_the_one_beside_it_takes_the_scores(tmp_path):
    files = {"unet_training.log": evaluated(5), "results/unet_history.json": history(1.0)}
    write(tmp_path, files | {"results/unet_metrics.json": '{"f1": 0.96}'})
    results = {run.read_from: [result.value for result in run.results] for run in runs_in(tmp_path).values()}
    assert results == {("console",): [], ("table",): [0.96]}


@pytest.mark.parametrize(
    ("name", "text", "key", "label"),
    [
        ("result.txt", "accuracy: FIGURE\n", "accuracy", "accuracy"),
        ("evaluate.log", "- Eval metrics: accuracy: FIGURE\n", "eval_accuracy", "eval accuracy"),
        ("result.json", '{"f1": FIGURE, "config": {"dropout": 0.1}}', "f1", "F1"),
        (
            "metrics.json",
            '{"test_samples": 9, "own_metrics": {"recall@1": FIGURE}}',
            "own_metrics.recall@1",
            "recall@1",
        ),
    ],
)
def test_a_file_in_each_runs_folder_is_its_result_and_all_are_quoted(cli, tmp_path, name, text, key, label):
    write(tmp_path, {"a/train.log": evaluated(5), f"a/{name}": text.replace("FIGURE", "0.7125")})
    write(tmp_path, {"b/train.log": evaluated(7), f"b/{name}": text.replace("FIGURE", "0.8125")})
    assert [results[key] for results in results_in(tmp_path).values()] == [0.7125, 0.8125]
    assert f"{label}: b 0.8125 and a 0.7125." in screen(cli, tmp_path)


def test_a_file_beside_two_runs_is_only_quoted(cli, tmp_path):
    write(tmp_path, {"a/train.log": evaluated(5) + evaluated(7), "a/result.txt": "accuracy: 0.8125\n"})
    assert not any(results_in(tmp_path).values())
    assert "`result.txt`, by accuracy: a 0.8125." in screen(cli, tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"a/evaluate.log": "RMSE: tensor([0.11, 0.22, 0.33])\n"},
        {"a/result.txt": "accuracy: 0.81\naccuracy: 0.92\n"},
        {"a/result.json": '{"accuracy": 0.8'},
    ],
)
def test_lists_several_evaluations_and_damaged_files_give_no_score(cli, tmp_path, files):
    write(tmp_path, {"a/train.log": evaluated(5)} | files)
    assert not any(results_in(tmp_path).values())
    assert "own scores" not in screen(cli, tmp_path)


def two_runs(folder, files):
    logs = {"small/train.log": evaluated(5), "large/train.log": evaluated(7)}
    return write(
        folder, logs | {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
    )


def test_a_file_of_any_name_with_keys_that_name_runs_gives_each_its_scores(cli, tmp_path):
    table = {name: {"n": 9, "metricas": {"f1": f1}} for name, f1 in [("Small", 0.61), ("Large", 0.82), ("Dice", 0.33)]}
    two_runs(tmp_path, {"final/todos.json": table})
    assert results_in(tmp_path) == {"small-train": {"f1": 0.61}, "large-train": {"f1": 0.82}}
    assert "`todos.json`, by F1: Large 0.82, Small 0.61 and Dice 0.33." in screen(cli, tmp_path)


def test_a_file_in_one_place_in_each_run_gives_the_scores_that_are_not_the_base_models(tmp_path):
    def scores(own):
        return {"base": {"perplexity": 26.5}, "tuned": {"perplexity": own}}

    two_runs(tmp_path, {"small/eval/heldout.json": scores(7.5), "large/eval/heldout.json": scores(6.5)})
    assert results_in(tmp_path) == {"small-train": {"tuned.perplexity": 7.5}, "large-train": {"tuned.perplexity": 6.5}}


def test_nested_scores_go_to_the_run_with_the_same_words_and_rank_it(cli, tmp_path):
    for name, file, rouge in [("r4_full", "full_r4", 0.2125), ("r8", "r8", 0.3125)]:
        losses = {"train_losses": [3.0, 2.0, 1 + rouge], "eval_losses": [2.5, 2.25, 2 - rouge]}
        scores = {"rouge": {"rouge1": 0.5, "rougeL": rouge}, "bert": {"F1": 0.75}}
        write(tmp_path, {f"t5_{name}_infos.json": json.dumps(losses), f"t5_finetune_{file}.json": json.dumps(scores)})
    assert [results["rougeL"] for results in results_in(tmp_path).values()] == [0.2125, 0.3125]
    assert "t5_r8 leads with ROUGE-L 0.3125" in screen(cli, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "metric,value\naccuracy,0.9425\nrecall,0.5\n",
        "Value;Metric;Note\n0.9425;accuracy;new\n0.5;recall;\n",
        "accuracy,recall\n0.9425,0.5\n",
        ",precision,recall,f1-score,support\ncat,1.0,1.0,1.0,5\naccuracy,0.9425,0.9425,0.9425,0.9425\n"
        "macro avg,0.6,0.6,0.6,9\n",
    ],
)
def test_a_csv_about_one_model_is_quoted(cli, tmp_path, text):
    assert "`outcome.csv`, by accuracy: outcome 0.9425." in screen(cli, two_runs(tmp_path, {"outcome.csv": text}))


def test_like_files_are_quoted_together_and_never_under_a_bare_number(cli, tmp_path):
    files = {f"seeds/results_{n}.json": {"f1": n / 100} for n in range(1, 10)} | {"width/100.json": {"f1": 0.5}}
    shown = screen(cli, two_runs(tmp_path, files))
    assert "by F1: width/100 at 0.5, seeds/9 at 0.09," in shown
    assert "and 4 more." in shown


@pytest.mark.parametrize(
    "files",
    [
        {"model_config.json": {"accuracy": 0.95}},
        {"data/stats.json": {"accuracy": 0.95}},
        {"wandb/run-1/files/media/table.json": {"accuracy": 0.95}},
        {"server.json": {"precision": 0.5, "error": 0.25}},
    ],
)
def test_settings_and_data_are_no_scores(cli, tmp_path, files):
    assert "own scores" not in screen(cli, two_runs(tmp_path, files))


@pytest.mark.parametrize("names", [("alice", "bob"), ("alice@example.com",)])
def test_keys_that_may_be_people_are_not_published(cli, tmp_path, names):
    shown = screen(cli, two_runs(tmp_path, {"class.json": {name: {"accuracy": 0.95} for name in names}}))
    assert ("may be in `class.json`" in shown) is (len(names) > 1)
    assert "alice" not in shown


def test_files_of_unknown_measures_are_named(cli, tmp_path):
    files = {f"{run}/scorecard.json": {"politeness": {"rate": 0.5}} for run in ("small", "large")}
    assert "may be in each `scorecard.json` (2 files)" in screen(cli, two_runs(tmp_path, files))


def test_zeros_copies_and_corrected_tables_are_not_quoted(cli, tmp_path):
    def table(f1):
        return {"bert": {"f1": f1}, "svm": {"f1": 0.45}}

    grid = [{"model": name, "val_accuracy": 0.0, "val_loss": loss} for name, loss in [("r4", 0.66), ("r8", 0.55)]]
    files = {
        "results.json": table(0.0125),
        "results_FIXED.json": table(0.875),
        "grid.json": grid,
        "small/grid.json": grid,
    }
    shown = screen(cli, two_runs(tmp_path, files))
    assert shown.count("by validation loss: r8 at 0.55 and r4 at 0.66.") == 1
    assert "bert 0.875" in shown
    assert "0.0125" not in shown


def test_a_general_file_among_several_models_histories_leaves_each_its_scores(tmp_path):
    files = {"results/metrics.json": '{"f1": 0.5}'}
    for model, f1 in [("vgg", 0.7), ("resnet", 0.8)]:
        files |= {
            f"results/{model}_history.json": history(2 * f1),
            f"results/{model}_metrics.json": json.dumps({"f1": f1}),
        }
    assert list(results_in(write(tmp_path, files)).values()) == [{"f1": 0.8}, {"f1": 0.7}]


def test_a_models_scores_in_two_files_are_quoted_once(cli, tmp_path):
    files = {"svm_metrics.json": {"f1": 0.625}, "svm_report.csv": "f1\n0.625\n", "knn_metrics.json": {"f1": 0.75}}
    assert "by F1: knn 0.75 and svm 0.625." in screen(cli, two_runs(tmp_path, files))


def test_the_overall_score_is_taken_beside_those_of_slices(cli, tmp_path):
    scores = {"metrics": {"overall": {"f1": 0.625}, "slices": {"long": {"f1": 0.5}, "short": {"f1": 0.75}}}}
    assert "by F1: zero_shot 0.625." in screen(cli, two_runs(tmp_path, {"zero_shot.json": scores}))


@pytest.mark.parametrize("private", ["hf_abcdefghij1234567890", "ann@example.com", "gpu7.corp.internal", "10.1.2.3"])
def test_a_private_key_or_file_name_is_shown_nowhere(cli, tmp_path, private):
    scores = json.dumps({"accuracy": 0.9125, f"test_{private}_f1": 0.5, private: {"auc": 0.6}})
    files = {"a/train.log": evaluated(5), "a/scores.json": scores, f"{private}.json": history(1.0)}
    files |= {f"{private}_scores.json": '{"bleu": 0.25}', f"{private}.csv": "model,f1\nsvm,0.5\nknn,0.6\n"}
    folder = write(tmp_path / "project", files)
    assert list(results_in(folder).values()) == [{"accuracy": 0.9125}]
    text = screen(cli, folder)
    assert "knn 0.6" in text
    assert private not in text


def test_the_scores_of_single_people_beside_the_total_are_no_results(tmp_path):
    people = {"ann": {"accuracy": 0.5}, "bob": {"accuracy": 0.6}}
    scores = json.dumps({"accuracy": 0.9125, "by_speaker": people, "ood": {"f1": 0.7}})
    write(tmp_path, {"a/train.log": evaluated(5), "a/scores.json": scores})
    assert list(results_in(tmp_path).values()) == [{"accuracy": 0.9125, "ood.f1": 0.7}]


def test_a_very_long_row_of_digits_is_no_score(tmp_path):
    write(tmp_path, {"a/train.log": evaluated(5), "a/final.csv": f"accuracy,f1\n{'1' * 60_000}x,0.5\n"})
    assert list(results_in(tmp_path).values()) == [{"f1": 0.5}]


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("wide_test_results.json", {"test": {"top1_acc": 0.8125}, "baselines": {"markov": 0.2}}, "test_top1_acc"),
        ("wide_test_metrics.json", {"train_loss": 0.2, "test_metrics": {"test_accuracy": 0.8125}}, "test_accuracy"),
    ],
)
def test_scores_in_a_section_for_the_test_go_to_the_history_of_their_stem(tmp_path, name, content, key):
    write(tmp_path, {"wide_history.json": history(1.0), "wide_train.log": evaluated(5), name: json.dumps(content)})
    assert list(results_in(tmp_path).values()) == [{key: 0.8125}, {}]


@pytest.mark.parametrize("spelling", ["Top-1", "top1", "top1_acc", "Top-1 Accuracy"])
def test_top_1_accuracy_has_one_key(tmp_path, spelling):
    write(tmp_path, {"train.log": f"{evaluated(5)}Test {spelling}: 0.8125\n"})
    assert list(results_in(tmp_path).values()) == [{"test_top1_acc": 0.8125}]


def test_a_run_is_named_after_its_history_and_not_its_summary(cli, tmp_path):
    summary = json.dumps({"history": json.loads(history(1.0)), "test_accuracy": 0.8125})
    write(tmp_path, {"net_summary.json": summary, "net_wide_history.json": history(1.0), "cnn.log": evaluated(5)})
    assert "and net_wide on eval loss" in screen(cli, tmp_path)


def test_scalars_downloaded_from_tensorboard_are_named_after_their_run(cli, tmp_path):
    def scalar(last):
        return f"Wall time,Step,Value\n1,1,0.9{last}\n2,2,0.7{last}\n3,3,0.5{last}\n"

    files = {"wide/run-.-tag-train_loss.csv": scalar(1), "wide/run-.-tag-val_loss.csv": scalar(2)}
    write(tmp_path, files | {"run-deep-tag-val_loss.csv": scalar(3)})
    assert re.search(r"wide leads .* runner-up \(deep\)", screen(cli, tmp_path))


@pytest.mark.parametrize("mark", ["◀ best", "<-- winner", "(best)", "*"])
def test_a_mark_after_a_row_leaves_the_tables_columns_as_they_are(mark):
    lines = ["Model     Accuracy   Macro-F1", f"CNN         91.25%     0.7125  {mark}", "BiLSTM      72.50%     0.5125"]
    (table,) = tables_in_text("\n".join(lines))
    assert [(row.name, row.scores["accuracy"]) for row in table.rows] == [("CNN", 91.25), ("BiLSTM", 72.5)]


def test_a_subprojects_file_goes_to_no_run_outside_it(tmp_path):
    files = {"bert_history.json": history(1.0), "reviews/lstm_history.json": history(1.2)}
    write(tmp_path, files | {"reviews/results/bert_metrics.json": '{"f1": 0.96}'})
    assert not any(results_in(tmp_path).values())


@pytest.mark.parametrize("key", ["pass_at_1", "pass@1", "pass1", "ndcg_at_10"])
def test_a_list_of_models_beside_its_settings_is_quoted(cli, tmp_path, key):
    rows = [{"model_name": name, key: score} for name, score in [("first", 0.25), ("second", 0.375)]]
    two_runs(tmp_path, {"bench/summary.json": {"config": {"top_p": 0.9}, "meta": {"gpu": "T4"}, "results": rows}})
    assert ": second 0.375 and first 0.25." in screen(cli, tmp_path)


def test_long_file_names_are_quoted_by_what_sets_them_apart(cli, tmp_path):
    name = "bench/instruction_tuned_adapter_on_the_whole_corpus_with_packing_step-{}_results.json"
    two_runs(tmp_path, {name.format(100): {"pass_at_1": 0.25}, name.format(1000): {"pass_at_1": 0.375}})
    assert ": step-1000 at 0.375 and step-100 at 0.25." in screen(cli, tmp_path)


def test_scores_under_the_name_of_the_files_model_are_its_results(tmp_path):
    write(tmp_path, {"2dcnn_history.json": history(1.0), "evaluation_2dcnn.json": '{"2D-CNN": {"f1": 0.96}}'})
    assert list(results_in(tmp_path).values()) == [{"f1": 0.96}]


def test_a_csv_whose_rows_name_runs_gives_each_its_scores_but_not_those_of_validation(cli, tmp_path):
    two_runs(tmp_path, {"ablations.csv": "name,test_f1,val_f1\nsmall,0.61,0.63\nlarge,0.82,0.84\n"})
    assert results_in(tmp_path) == {"small-train": {"test_f1": 0.61}, "large-train": {"test_f1": 0.82}}
    assert "`ablations.csv`, by test F1: large 0.82 and small 0.61." in screen(cli, tmp_path)


def test_a_csv_whose_rows_name_no_runs_is_not_published(cli, tmp_path):
    two_runs(tmp_path, {"raters.csv": "name,f1\nAlice,0.61\nBob,0.82\n"})
    assert not any(results_in(tmp_path).values())
    assert "own scores" not in screen(cli, tmp_path)


@pytest.mark.parametrize(("figure", "filed_count"), [(0.8125, 2), (0.9125, 0)])
def test_a_file_with_other_test_scores_than_the_run_logged_is_not_its_own(tmp_path, figure, filed_count):
    logged = json.loads(history(1.0)) | {"test_f1": 0.8125}
    scores = {"test_f1": figure, "test_recall": 0.5}
    write(tmp_path, {"bert_history.json": json.dumps(logged), "bert_metrics.json": json.dumps(scores)})
    (run,) = runs_in(tmp_path).values()
    assert len(run.filed_results) == filed_count


def test_a_summary_before_many_examples_is_quoted_within_a_limit(cli, tmp_path, monkeypatch):
    examples = [{"question": "why " * 50, "f1": 0.5}] * 500
    scores = {"out/plain.json": 0.61, "out/rerank.json": 0.72}
    two_runs(tmp_path, {name: json.dumps({"summary": {"f1": f1}, "rows": examples}) for name, f1 in scores.items()})
    assert "by F1: rerank 0.72 and plain 0.61." in screen(cli, tmp_path)
    monkeypatch.setattr("generator.sources.by_content.MOST_LONG_BYTES", 0)
    assert "own scores" not in screen(cli, tmp_path)


def test_a_mean_over_runs_is_not_quoted_as_a_model(cli, tmp_path):
    files = {"out/summary_statistics.json": '{"total_experiments": 9, "mean_bleu": 0.4125}'}
    assert "0.4125" not in screen(cli, two_runs(tmp_path, files))


def test_words_for_the_data_name_no_model(cli, tmp_path):
    files = {"reports/eval_on_test_set.json": '{"accuracy": 0.8125}'}
    assert "accuracy: a model 0.8125." in screen(cli, two_runs(tmp_path, files))
