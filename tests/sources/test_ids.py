import json
import shutil

import pytest
import yaml

import generator
from generator.model.summary import MANIFEST
from tests.runs import LOGS, falling, scored, state, until, write
from tests.sources.records import rows_of, write_console

# The scores by which the two runs named `seed2` are told apart.
ROBERTA = 0.3
BERT = 0.6


@pytest.fixture
def project(cli, tmp_path):
    """A built site in which `runs/seed2/` is roberta's."""
    write(tmp_path / "bert" / "seed1", scored(0.5))
    write(tmp_path / "roberta" / "seed2", scored(ROBERTA))
    configure(tmp_path, "runs:\n  - bert\n  - roberta\n")
    assert cli("build").err == ""
    return tmp_path


def configure(folder, text):
    (folder / "site_config.yaml").write_text(f"site_url: https://you.example/\n{text}")


def add_berts_seed2(project):
    write(project / "bert" / "seed2", scored(BERT))


def scores(summary):
    return {run["id"]: run["score"]["value"] for run in json.loads(summary)["runs"]}


def built_scores(project, output="output"):
    return scores((project / output / "summary.json").read_text())


def forget_places(project):
    """Leaves the manifest as the first release wrote it."""
    manifest = project / "output" / MANIFEST
    manifest.write_text(json.dumps({"format": 1, "files": json.loads(manifest.read_text())["files"]}))


def test_a_newcomer_of_the_same_name_does_not_take_a_runs_address(project, cli):
    add_berts_seed2(project)
    for _ in range(2):
        assert "clash at runs/seed2/" in cli("build").err
        assert built_scores(project) == {"seed1": 0.5, "seed2": ROBERTA, "seed2-2": BERT}


def test_a_build_from_python_warns_of_the_clash_too(project):
    add_berts_seed2(project)
    with pytest.warns(UserWarning, match="clash at runs/seed2/"):
        generator.build_site(project / "site_config.yaml")


def test_the_lines_in_the_warning_pin_the_addresses_for_a_fresh_build(project, cli):
    add_berts_seed2(project)
    _, *pins = cli("build").err.splitlines()
    assert yaml.safe_load("\n".join(pins)) == [
        {"path": "bert/seed2", "id": "seed2-2"},
        {"path": "roberta/seed2", "id": "seed2"},
    ]
    configure(project, "\n".join(["runs:", "  - bert", "  - roberta", *pins]))
    assert cli("build", "-o", "fresh").err == ""
    assert built_scores(project, "fresh") == built_scores(project)


def test_a_clash_is_announced_in_a_first_build_too(project, cli):
    add_berts_seed2(project)
    assert "clash at runs/seed2/" in cli("build", "-o", "fresh").err
    assert built_scores(project, "fresh")["seed2"] == BERT


def test_check_and_card_agree_with_the_built_site(project, cli):
    add_berts_seed2(project)
    assert scores(cli("check", "--json").out) == {"seed1": 0.5, "seed2": ROBERTA, "seed2-2": BERT}
    card = cli("card", "roberta/seed2", "--into", ".", "--dry-run").out
    assert "https://you.example/runs/seed2/index.html" in card
    assert "another run of the same name may take" in card


def test_ids_stay_in_a_site_whose_manifest_has_no_places(project, cli):
    forget_places(project)
    assert cli("build").err == ""
    assert built_scores(project) == {"seed1": 0.5, "seed2": ROBERTA}


def test_a_numbered_id_stays_when_its_rival_goes(project, cli):
    add_berts_seed2(project)
    cli("build")
    shutil.rmtree(project / "roberta" / "seed2")
    write(project / "roberta" / "seed3", scored(0.4))
    assert '{path: "bert/seed2", id: "seed2-2"}' in cli("build").err
    assert built_scores(project) == {"seed1": 0.5, "seed2-2": BERT, "seed3": 0.4}


def test_a_run_whose_folder_was_renamed_keeps_its_id(project, cli):
    (project / "roberta" / "seed2").rename(project / "roberta" / "seed3")
    add_berts_seed2(project)
    cli("build")
    assert built_scores(project) == {"seed1": 0.5, "seed2": ROBERTA, "seed2-2": BERT}


def test_a_url_that_passes_to_another_run_is_named(project, cli):
    shutil.rmtree(project / "roberta")
    add_berts_seed2(project)
    configure(project, "runs: [bert]")
    assert "the last build showed another run at runs/seed2/," in cli("build").err
    assert cli("build").err == ""


def test_a_page_that_is_removed_is_named(project, cli):
    configure(project, "runs: [bert]")
    assert "removed the page at runs/seed2/," in cli("build").err


def test_a_console_logs_run_keeps_its_id_at_its_first_checkpoint(project, cli):
    content = scored(0.2, loss=falling(seed=9))
    write_console(project / "bert" / "slurm-7.out", rows_of(content, last_step=150))
    cli("build")
    write(project / "bert" / "out" / "checkpoint-200", until(content, 200))
    assert cli("build").err == ""
    assert sorted(built_scores(project)) == ["seed1", "seed2", "slurm-7"]


def test_a_new_text_cell_moves_no_run_of_a_notebook(project, cli):
    notebook = json.loads((LOGS / "retrained" / "notebook" / "train.ipynb").read_text())
    (project / "bert" / "train.ipynb").write_text(json.dumps(notebook))
    cli("build")
    before = built_scores(project)
    notebook["cells"].insert(0, {"cell_type": "markdown", "source": ["Some words."], "metadata": {}})
    (project / "bert" / "train.ipynb").write_text(json.dumps(notebook))
    assert cli("build").err == ""
    assert (len(before), built_scores(project)) == (4, before)


@pytest.mark.parametrize("rerun", [scored(0.9), until(scored(0.9), 100)], ids=["finished", "under way"])
def test_a_rerun_into_the_same_folder_is_announced(project, cli, rerun):
    write(project / "bert" / "seed1", rerun)
    assert "the last build showed another run at runs/seed1/," in cli("build").err


def test_a_run_that_was_moved_or_has_trained_on_keeps_its_address_in_silence(project, cli):
    write(project / "bert" / "seed3", until(scored(0.2), 200))
    write(project / "bert" / "unevaluated", until(state(), 200))
    cli("build")
    write(project / "bert" / "seed3", scored(0.2))
    write(project / "bert" / "unevaluated", state())
    (project / "roberta").rename(project / "large")
    configure(project, "runs: [bert, large]")
    assert cli("build").err == ""


def test_a_log_keeps_its_address_when_the_state_of_its_run_turns_up(project, cli):
    shutil.copy(LOGS / "healthy" / "console" / "train.log", project / "bert" / "digits.log")
    cli("build")
    shutil.copytree(LOGS / "healthy" / "state", project / "bert" / "digits")
    assert cli("build").err == ""
    assert sorted(built_scores(project)) == ["digits", "seed1", "seed2"]


def test_a_log_keeps_its_address_when_another_runs_state_takes_its_name(project, cli):
    shutil.copy(LOGS / "healthy" / "console" / "train.log", project / "bert" / "digits.log")
    cli("build")
    write(project / "bert" / "digits", scored(BERT))
    assert "clash at runs/digits/" in cli("build").err
    assert built_scores(project)["digits-2"] == BERT


def test_a_prefix_goes_before_the_ids_of_its_entrys_runs(project, cli):
    add_berts_seed2(project)
    configure(project, "runs: [{path: bert, prefix: bert}, roberta, {path: bert/seed1, id: first}]")
    assert "removed the page at runs/seed1/" in cli("build").err
    assert built_scores(project) == {"first": 0.5, "bert-seed2": BERT, "seed2": ROBERTA}


def test_the_manifest_names_no_folder_and_is_the_same_in_a_clone(project, cli, tmp_path_factory):
    manifest = (project / "output" / MANIFEST).read_text()
    assert "bert" not in manifest
    clone = tmp_path_factory.mktemp("elsewhere") / "clone"
    shutil.copytree(project, clone, ignore=shutil.ignore_patterns("output"))
    cli("build", "-c", clone / "site_config.yaml")
    assert (clone / "output" / MANIFEST).read_text() == manifest
