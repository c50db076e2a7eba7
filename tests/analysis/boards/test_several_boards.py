"""What keeps a project's runs on one board, and what the first screen says where there are several."""

import json

import pytest

from tests.analysis.boards.test_own_loops import notebook, printed, table
from tests.analysis.boards.test_whole_projects import rows
from tests.readers.test_notebook import table as trainer_table
from tests.readers.test_notebook_names import code
from tests.runs import scored


@pytest.fixture
def lay_out(put, curve):
    def lay_out(paths, key="val_acc"):
        for index, path in enumerate(paths.split()):
            score = 0.9 - index / 17
            if path.endswith(".ipynb"):
                put(path, notebook(code("", printed([round(score / 2, 4), round(score, 4)], [2 + index, 1 + index]))))
            else:
                curve(path, score, key)

    return lay_out


def test_three_boards_begin_with_their_leaders(curve, cli, tmp_path):
    for folder, key, best in (("pets", "val_acc", 0.91), ("speech", "val_wer", 0.12), ("news", "val_f1", 0.73)):
        curve(f"{folder}/cnn.csv", best, key)
        curve(f"{folder}/gru.csv", 0.5, key)
    overview = cli("check", tmp_path / "runs").out.split("\n\n")[0]
    assert overview.startswith("First on each board")
    assert all(score in overview for score in ("accuracy 0.9100", "WER 0.1200", "F1 0.7300"))
    cli("build", tmp_path / "runs", "-o", tmp_path / "site")
    page = (tmp_path / "site" / "index.html").read_text()
    assert page.count('<dd class="leader">cnn</dd>') == 3


def test_sibling_files_share_a_board_whatever_they_call_their_held_out_data(curve, standings):
    for name, score, key in (
        ("a", 0.9, "val_acc"),
        ("b", 0.7, "val_acc"),
        ("c", 0.8, "test_acc"),
        ("d", 0.6, "test_acc"),
    ):
        curve(f"{name}.csv", score, key)
    result = standings()
    assert rows(result) == [["a", "c", "b", "d"]]
    assert "test score" in result.boards[0].warnings[0]


def test_runs_with_only_a_validation_loss_are_ranked_on_the_task_metric_of_their_test(put, board):
    for name, loss, f1 in (("gru", 0.31, 0.712), ("lstm", 0.42, 0.834)):
        put(f"{name}/history.csv", table(loss=[loss * 3, loss * 2], val_loss=[loss * 2.5, loss]))
        put(f"{name}/test_results.json", json.dumps({"test_f1": f1}))
    assert board().lead.startswith("lstm leads with test F1 0.8340")


def test_runs_that_selected_on_their_loss_stay_on_it(add, put, board):
    for name, loss, f1 in (("small", 0.31, 0.712), ("large", 0.42, 0.834)):
        content = scored(loss)
        step = [row["step"] for row in content["log_history"] if "eval_loss" in row][-1]
        add(name, content | {"best_metric": loss, "best_model_checkpoint": f"{name}/checkpoint-{step}"})
        put(f"{name}/test_results.json", json.dumps({"test_f1": f1}))
    assert board().lead.startswith("small leads with eval loss")
    assert "large is best" in board().lead


def test_a_far_lower_loss_in_the_same_file_is_named_in_the_lead(put, board):
    losses = {"a": [0.09, 0.058], "b": [0.07, 0.034], "c": [0.0009, 0.0003]}
    put(
        "all.json",
        json.dumps({name: {"train_loss": [2 * one for one in own], "val_loss": own} for name, own in losses.items()}),
    )
    assert board().lead.endswith("c scores better (3e-4), though perhaps on another task.")


def test_rows_shorten_a_uuid(curve, standings):
    ending = "-237c-4ec9-939d-6608a9ed5e27.csv"
    curve(f"muon/dabaaddd{ending}", 0.9)
    curve(f"adam/22d24867{ending}", 0.8)
    assert rows(standings()) == [["muon", "adam"]]


def trainer_cell(source, steps, losses):
    lines = [(steps // 2, 1.5, losses[0]), (steps, 1.2, losses[1])]
    shown = trainer_table(f"{steps}/{steps} 01:00, Epoch 2/2", lines=lines)
    return {"cell_type": "code", "source": source, "outputs": [{"output_type": "display_data", **shown}]}


@pytest.mark.parametrize(("source", "board_count"), [('load_dataset("imdb")', 1), ("", 0)])
def test_longer_epochs_mean_other_data_unless_the_notebook_loads_one_set(put, standings, source, board_count):
    put("both.ipynb", notebook(trainer_cell(source, 500, [0.91, 0.83]), trainer_cell("", 654, [0.87, 0.72])))
    assert len(standings().boards) == board_count


def test_a_collection_of_tasks_is_no_other_data_set_than_one_of_them(put, standings):
    put("lora.ipynb", notebook(code('load_dataset("glue", task)', printed([0.6123, 0.7234]))))
    put("full.ipynb", notebook(code('load_dataset("glue", "sst2")', printed([0.7012, 0.8134], [0.91, 0.72]))))
    assert rows(standings()) == [["full", "lora"]]


@pytest.mark.parametrize(
    "paths",
    [
        "baseline/src/train.ipynb improved/src/train.ipynb",
        "approach_1/training/history.csv approach_2/training/history.csv",
        "exp1/2024-01-02/10-11-12/log.csv exp2/2024-01-03/11-11-12/log.csv",
        "zorro/1234/log.csv yeti/1234/log.csv",
        "zorro/stats/log.csv yeti/stats/log.csv",
        "baseline/log.csv ablation/no_aug/log.csv ablation/no_dropout/log.csv",
        "cnn.ipynb transformers/bert.ipynb transformers/roberta.ipynb",
        "lora/r8/log.csv lora/r16/log.csv prefix/len10/log.csv prefix/len20/log.csv",
    ],
)
def test_kin_share_a_board(lay_out, board, paths):
    lay_out(paths)
    assert len(board().ranked) == len(paths.split())


@pytest.mark.parametrize(
    ("paths", "key", "sizes"),
    [
        ("pets/resnet/log.csv cars/resnet/log.csv", "val_acc", []),
        ("pets/src/train.ipynb cars/src/train.ipynb", "val_acc", []),
        ("mnist/stats/log.csv cifar10/stats/log.csv", "val_acc", []),
        ("hw1/train.ipynb hw2/train.ipynb", "val_acc", []),
        ("zorro/stats/log.csv yeti/stats/log.csv", "val_loss", []),
        ("lone/log.csv pets/a/log.csv pets/b/log.csv cars/a/log.csv cars/b/log.csv", "val_acc", [2, 2]),
    ],
)
def test_other_subjects_and_losses_are_no_kin(lay_out, standings, paths, key, sizes):
    lay_out(paths, key)
    assert [len(board.ranked) for board in standings().boards] == sizes


@pytest.mark.parametrize(
    ("names", "are_rivals"),
    [(("baseline", "augmented"), True), (("share_10", "share_70"), True), (("news", "chat"), False), ("12", False)],
)
def test_epochs_of_other_lengths_only_warn_where_the_names_say_what_was_varied(put, standings, names, are_rivals):
    for name, steps in zip(names, (500, 654), strict=True):
        headings = ["Step", "Training Loss", "Validation Loss", "Accuracy"]
        lines = [(steps // 2, 1.5, 0.9, steps / 1100), (steps, 1.2, 0.8, steps / 1000)]
        shown = trainer_table(f"{steps}/{steps} 01:00, Epoch 2/2", headings, lines)
        put(f"{name}.ipynb", notebook({"cell_type": "code", "outputs": [{"output_type": "display_data", **shown}]}))
    warned = ["250 for" in board.warnings[0] and "327 for" in board.warnings[0] for board in standings().boards]
    assert warned == [True] * are_rivals


def test_runs_stay_on_their_validation_where_their_test_sets_differ(put, board):
    for name, loss, size in (("gru", 0.31, 430), ("lstm", 0.42, 433)):
        put(f"{name}/history.csv", table(loss=[loss * 3, loss * 2], val_loss=[loss * 2.5, loss]))
        put(f"{name}/test_results.json", json.dumps({"test_f1": loss + 0.4, "test_samples": size}))
    assert board().metric.key == "eval_loss"


def test_a_baseline_with_no_split_joins_runs_that_go_by_their_test(put, standings):
    for name, score in (("cnn", 0.8111), ("lstm", 0.8734)):
        log = printed([round(score - 0.2, 4), round(score + 0.02, 4)], [2 - score, 1 - score])
        put(f"{name}.ipynb", notebook(code("model.fit(x)", f"{log}Test accuracy: {score}\n")))
    fitted = "svm = SVC().fit(x, y)\nprint('Accuracy:', accuracy_score(labels, svm.predict(held)))"
    put("svm.ipynb", notebook(code(fitted, "Accuracy: 0.7021\n")))
    assert rows(standings()) == [["lstm", "cnn", "svm"]]


def test_a_run_whose_score_names_no_data_shows_that_score_in_its_reason(put, standings):
    put("gcn.log", "".join(f"Epoch {n} | Loss: 0.{9 - n}5 AUROC: 0.{n + 4}492\n" for n in (1, 2, 3)))
    (reason,) = standings().unranked.values()
    assert "behind “auroc” (it ends at AUROC 0.7492)" in reason


def test_the_first_screen_says_why_a_second_board_is_apart(curve, cli, tmp_path):
    for data, best in (("mnist", 0.99), ("cifar10", 0.81)):
        curve(f"{data}_cnn.csv", best)
        curve(f"{data}_mlp.csv", best - 0.1)
    cli("build", tmp_path / "runs", "-o", tmp_path / "site")
    assert "It is ranked apart because its data set differs" in (tmp_path / "site" / "index.html").read_text()


def test_a_perplexity_on_data_of_its_own_name_ranks_runs_with_no_other_score(put, board):
    for name, loss, perplexity in (("full", 2.71, 30.97), ("lora", 3.22, 32.21)):
        put(f"{name}/history.csv", table(loss=[loss + 1, loss]))
        put(f"{name}/all_results.json", json.dumps({"treaty_ppl": perplexity}))
    assert [run.score for run in board().ranked] == [30.97, 32.21]


def test_a_log_by_step_that_stops_itself_before_its_last_epoch_stopped_early(put, standings):
    lines = [f"Epoch [{n}/20]\nIter: {n}00, Train Loss: 0.{9 - n}, Val Loss: 0.{8 - n}5\n" for n in (1, 2, 3)]
    put("train.log", "".join(lines) + "No optimization for a long time, auto-stopping...\n")
    assert standings().reports[0].progress.status == "stopped-early"
