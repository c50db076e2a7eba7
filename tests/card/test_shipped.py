"""`card` knows the step of the weights, or asks for it."""

import json
import shlex
import shutil

import pytest

from tests.page_text import page_text
from tests.runs import TRAINER, falling, scored, snapshot, state, until, write

pytestmark = pytest.mark.usefixtures("no_image")


def checkpoint(run, step):
    """Writes the run's checkpoint of this step."""
    return write(run / f"checkpoint-{step}", until(json.loads((run / "trainer_state.json").read_text()), step))


def assert_refused(cli, tmp_path, arguments, cause):
    before = snapshot(tmp_path)
    done = cli("card", *arguments)
    assert done.status == 1
    assert cause in done.err
    assert snapshot(tmp_path) == before


@pytest.fixture
def stopped_between_saves(tmp_path):
    """A run that stopped at step 140, and whose only state is that of step 100."""
    run = shutil.copytree(TRAINER / "early_stopped_between_saves", tmp_path / "run")
    checkpoint(run, 100)
    (run / "trainer_state.json").unlink()
    return run


def test_the_last_checkpoint_is_not_taken_for_the_final_weights(cli, tmp_path, stopped_between_saves):
    assert "weights of step 140" in cli("card", "run", "--into", "run").out
    assert "| Eval loss | 3.004 |" in (stopped_between_saves / "README.md").read_text()


def test_a_log_that_does_not_show_the_end_leaves_the_step_open(cli, tmp_path, stopped_between_saves):
    (stopped_between_saves / "README.md").unlink()
    assert_refused(cli, tmp_path, ["run", "--into", "run"], "--step")


@pytest.mark.parametrize("removed", ["README.md", "trainer_state.json"])
def test_an_early_checkpoint_as_run_does_not_describe_the_finished_model(cli, tmp_path, removed):
    run = shutil.copytree(TRAINER / "healthy_cls", tmp_path / "run")
    shutil.copytree(checkpoint(run, 120), tmp_path / "early" / "checkpoint-120")
    (run / removed).unlink()
    assert_refused(cli, tmp_path, ["early/checkpoint-120", "--into", "run"], "goes on to step 300")


@pytest.mark.parametrize("file", ["README.md", "training_args.bin"])
def test_another_runs_file_in_the_models_folder_is_noticed(cli, tmp_path, model, file):
    shutil.copy(TRAINER / "sweep_lr1e-5" / file, model)
    assert_refused(cli, tmp_path, [TRAINER / "healthy_cls", "--into", "model"], f"{file} of another run")


def test_a_twin_that_ended_with_other_weights_is_another_run(cli, tmp_path, model):
    content = state(evals={"eval_loss": [1.0, 0.5, 0.6, 0.7]}, summary=True)
    write(tmp_path / "run", content, {"load_best_model_at_end": False})
    write(model, content, {"load_best_model_at_end": True})
    assert_refused(cli, tmp_path, ["run", "--into", "model"], "load_best_model_at_end is")


def test_step_insists_on_another_runs_folder_and_is_warninged(cli, model):
    shutil.copy(TRAINER / "sweep_lr1e-5" / "training_args.bin", model)
    done = cli("card", TRAINER / "healthy_cls", "--into", "model", "--step", 300)
    assert done.status == 0
    assert "model holds the training_args.bin of another run" in done.out


def test_an_early_checkpoint_within_the_finished_models_folder_is_refused_as_run(cli, tmp_path):
    checkpoint(shutil.copytree(TRAINER / "healthy_cls", tmp_path / "run"), 120)
    assert_refused(cli, tmp_path, ["run/checkpoint-120", "--into", "run"], "goes on to step 300")


def test_another_runs_arguments_are_noticed_by_the_logged_learning_rate(cli, tmp_path, model):
    shutil.copy(TRAINER / "healthy_cls" / "trainer_state.json", write(tmp_path / "run"))
    shutil.copy(TRAINER / "sweep_lr1e-5" / "training_args.bin", model)
    assert_refused(cli, tmp_path, ["run", "--into", "model"], "training_args.bin of another run")


@pytest.fixture
def shared_folder(tmp_path):
    """An old run of 400 steps, and a rerun of 200 with eval loss 0.7. Returns the rerun's final state."""
    rerun = scored(0.7, loss=falling(20, seed=1), summary=True)
    write(tmp_path / "run" / "checkpoint-400", scored(0.5))
    write(tmp_path / "run" / "checkpoint-200", until(rerun, 200))
    return rerun


@pytest.mark.usefixtures("shared_folder")
def test_of_two_runs_in_one_folder_neither_is_taken(cli, tmp_path):
    assert_refused(cli, tmp_path, ["run", "--into", "run"], "holds 2 runs")
    assert_refused(cli, tmp_path, ["run/checkpoint-400", "--into", "run"], "two runs share it")
    assert cli("card", "run/checkpoint-200", "--into", "run", "--step", 200).status == 0
    assert "| Eval loss | 0.7000 |" in (tmp_path / "run" / "README.md").read_text()


def test_of_two_runs_the_one_whose_state_lies_with_the_weights_is_taken(cli, tmp_path, shared_folder):
    write(tmp_path / "run", shared_folder)
    assert "holds 2 runs" in cli("card", "run", "--into", "run").out
    assert "| Eval loss | 0.7000 |" in (tmp_path / "run" / "README.md").read_text()


def test_a_shorter_rerun_with_the_same_values_is_noticed_by_its_arguments(cli, tmp_path):
    write(tmp_path / "run" / "checkpoint-400", scored(0.5))
    write(tmp_path / "run", arguments={"max_steps": 200})
    (tmp_path / "run" / "trainer_state.json").unlink()
    assert_refused(cli, tmp_path, ["run", "--into", "run"], "max_steps is 200 there, and 400 in the run")


def test_the_arguments_in_the_models_folder_tell_which_weights_training_ended_with(cli, tmp_path, model):
    content = state(evals={"eval_loss": [3, 1, 2, 2]}, best_metric=1, best_model_checkpoint="x/checkpoint-200")
    write(tmp_path / "run", content)
    write(model, arguments={"load_best_model_at_end": True, "seed": 7})
    (model / "trainer_state.json").unlink()
    assert "weights of step 200" in cli("card", "run", "--into", "model").out
    assert "| seed | 7 |" in (model / "README.md").read_text()


def test_the_one_file_report_names_the_shipped_step_and_headlines_no_other_weights(cli, tmp_path, model):
    write(tmp_path / "run", scored(0.5))
    cli("card", "run", "--into", "model", "--step", 100)
    text = " ".join(page_text((model / "training-report.html").read_text()).split())
    assert "These weights, from step 100, have eval loss 0.6000." in text
    assert "are from **step 100**" in text
    assert [words for words in ("checkpoint-400", "Checkpoint to use", "use these") if words in text] == []


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("runs: [run]\ntitel: x", "`title`"),
        ("runs: [run, gone]", "gone"),
        ("rnus: [run]", "`runs`"),
        ("runs: [", "YAML"),
    ],
)
def test_a_broken_config_is_an_error(cli, tmp_path, model, config, cause):
    write(tmp_path / "run", scored(0.5))
    (tmp_path / "site_config.yaml").write_text(config)
    assert_refused(cli, tmp_path, ["run", "--into", model], cause)


def test_a_config_that_does_not_list_the_run_is_mentioned(cli, tmp_path, model):
    write(tmp_path / "run", scored(0.5))
    write(tmp_path / "other")
    (tmp_path / "site_config.yaml").write_text("runs: [other]")
    assert "site_config.yaml doesn't list run" in cli("card", "run", "--into", model).out


def test_a_lower_case_readme_is_edited_and_each_file_gets_an_upload_command(cli, tmp_path, model):
    write(tmp_path / "run", scored(0.5))
    (model / "readme.md").write_text("# Mine\n")
    lines = cli("card", "run", "--into", "model").out.splitlines()
    assert sorted(snapshot(model)) == ["readme.md", "training-curves.png", "training-report.html"]
    assert (model / "readme.md").read_text().startswith("# Mine\n\n<!-- trainer-report:start -->")
    assert [shlex.split(line) for line in lines[-3:]] == [
        ["hf", "upload", "OWNER/MODEL", "model/training-report.html", "training-report.html"],
        ["hf", "upload", "OWNER/MODEL", "model/training-curves.png", "training-curves.png"],
        ["hf", "upload", "OWNER/MODEL", "model/readme.md", "README.md"],
    ]


def test_a_checkpoint_of_a_listed_run_gets_that_runs_link(cli, tmp_path):
    checkpoint(write(tmp_path / "run", scored(0.5)), 200)
    (tmp_path / "site_config.yaml").write_text("{site_url: 'https://you.example/', runs: [{path: run, id: mine}]}")
    assert "weights of step 200" in cli("card", "run/checkpoint-200", "--into", "run/checkpoint-200").out
    assert "https://you.example/runs/mine/" in (tmp_path / "run" / "checkpoint-200" / "README.md").read_text()


def test_a_run_that_the_site_lacks_does_not_link_to_its_namesake(cli, tmp_path, model):
    write(tmp_path / "bert" / "seed1", scored(0.5))
    write(tmp_path / "roberta" / "seed1", scored(0.3))
    (tmp_path / "site.yaml").write_text("{site_url: 'https://you.example/', runs: [roberta]}")
    assert cli("card", "bert/seed1", "--into", model, "-c", "site.yaml").status == 0
    assert "you.example" not in (model / "README.md").read_text()


def test_weights_that_were_evaluated_on_another_metric_than_the_runs_are_not_called_unscored(cli, tmp_path, model):
    rewards = {"reward": [row / 40 for row in range(40)]}
    write(tmp_path / "run", state(train=rewards, evals={"eval_accuracy": [0.1, 0.2, 0.3, 0.4]}))
    (tmp_path / "site_config.yaml").write_text("runs: [{path: run, metric: reward}]")
    cli("card", "run", "--into", model, "--step", 400)
    assert "These weights, from step 400, have accuracy 0.4000." in (model / "README.md").read_text()


@pytest.mark.parametrize(("step", "ending"), [(300, "."), (290, ", which was not evaluated during training.")])
def test_an_evaluation_that_gave_nan_is_still_an_evaluation(cli, model, step, ending):
    cli("card", TRAINER / "diverged_nan", "--into", model, "--step", step)
    assert f"are from **step {step}**{ending}" in (model / "README.md").read_text()
