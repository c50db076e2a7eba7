"""`card` works on every kind of record, as far as its data goes."""

import json
import shutil

import pytest

from tests.runs import LOGS, scored, snapshot, summary_of, write

FORMS = ("state", "events", "notebook", "console", "csv", "card")
BY_EPOCH = "epoch,loss,eval_loss\n0.3333333,1.5,1.4\n0.6666667,1.1,0.9\n1,0.8,1.0\n"

pytestmark = pytest.mark.usefixtures("no_image")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_run_gives_the_same_figure(cli, model, form):
    assert cli("card", LOGS / "early-stopped" / form, "--into", model, "--step", 120).status == 0
    readme = (model / "README.md").read_text()
    assert "| Metric | At step 120 |" in readme
    assert "| Eval loss | 1.176 |" in readme


@pytest.mark.parametrize("form", ["notebook", "console", "csv"])
def test_a_log_that_does_not_tell_which_weights_were_kept_is_not_guessed_at(cli, model, form):
    done = cli("card", LOGS / "early-stopped" / form, "--into", model)
    assert done.status == 1
    assert "may be the last (step 240)" in done.err
    assert "eval loss was best at step 120: 1.176" in done.err
    assert snapshot(model) == {}


def test_a_repository_from_the_hub_needs_no_step(cli, model):
    for form in ("events", "card"):
        shutil.copytree(LOGS / "early-stopped" / form, model, dirs_exist_ok=True)
    assert "weights of step 120" in cli("card", model, "--into", model).out


def test_several_records_of_one_run_are_one_run(cli, model):
    assert "weights of step 120" in cli("card", LOGS / "early-stopped", "--into", model).out


def test_a_path_with_one_state_means_that_run_whatever_logs_lie_there_too(cli, tmp_path, model):
    assert cli("card", LOGS / "retrained", "--into", model).status == 0
    assert "| Eval loss | 0.3044 |" in (model / "README.md").read_text()

    run = write(tmp_path / "run", scored(0.5))
    shutil.copy(LOGS / "healthy" / "console" / "train.log", run)
    assert "run holds 2 runs. The card is about run." in cli("card", run, "--into", model).out


def test_a_run_among_several_in_a_notebook_is_chosen_by_its_id(cli, tmp_path, model):
    shutil.copy(LOGS / "retrained" / "notebook" / "train.ipynb", tmp_path)
    question = cli("card", "train.ipynb", "--into", model, "--step", 200).err
    assert "train-cell-1 (to step 200), train-cell-2 (to step 200)" in question
    assert 'write `runs: ["train.ipynb"]` in site_config.yaml' in question

    (tmp_path / "site_config.yaml").write_text('runs: ["train.ipynb"]')
    assert cli("card", "train-cell-1", "--into", model, "--step", 200).status == 0
    assert "| Eval loss | 1.552 |" in (model / "README.md").read_text()


def test_the_trainers_readme_tells_which_of_a_notebooks_runs_the_model_is(cli, model):
    shutil.copy(LOGS / "retrained" / "card" / "README.md", model)
    assert cli("card", LOGS / "retrained" / "notebook", "--into", model, "--step", 200).status == 0
    assert "| Eval loss | 0.3044 |" in (model / "README.md").read_text()


def test_a_log_without_steps_is_asked_for_the_epoch(cli, tmp_path, model):
    (tmp_path / "log.csv").write_text(BY_EPOCH)
    assert "say which epoch they are from with --epoch" in cli("card", "log.csv", "--into", model).err
    assert "with --epoch" in cli("card", "log.csv", "--into", model, "--step", 2).err
    assert "past the run's end, epoch 1" in cli("card", "log.csv", "--into", model, "--epoch", 2).err

    assert cli("card", "log.csv", "--into", model, "--epoch", 0.667).status == 0
    readme = (model / "README.md").read_text()
    assert "| Metric | At epoch 0.667 |\n|:--|--:|\n| Eval loss | 0.9000 |" in readme
    assert "step" not in readme


def test_a_log_with_steps_takes_no_epoch(cli, tmp_path, model):
    run = write(tmp_path / "run", scored(0.5))
    assert "give --step instead" in cli("card", run, "--into", model, "--epoch", 1).err


def test_our_section_and_result_do_not_change_what_a_readme_records(cli, tmp_path, model):
    shutil.copy(LOGS / "healthy" / "card" / "README.md", model)
    before = summary_of(model)
    entry = {"path": "model", "task": "t", "dataset": {"type": "a/b"}, "hyperparameters": {"lora_r": 8}}
    (tmp_path / "site_config.yaml").write_text(json.dumps({"runs": [entry]}))
    assert cli("card", "model", "--into", model, "--step", 100).status == 0
    assert summary_of(model) == before
    assert "up to date" in cli("card", "model", "--into", model, "--step", 100).out


def test_a_card_that_holds_only_our_section_is_no_run(cli, tmp_path, model):
    run = write(tmp_path / "run", scored(0.5))
    assert cli("card", run, "--into", model).status == 0
    assert "no run here" in cli("check", model).err
