import json
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from generator.cli import init
from tests.results.files import benchmark
from tests.runs import LOGS, ROOT, snapshot, state, write


def steps(folder):
    return yaml.safe_load((folder / init.WORKFLOW).read_text())["jobs"]["publish"]["steps"]


def test_init_writes_a_config_that_the_workflows_own_step_builds(cli, tmp_path):
    write(tmp_path / "output" / "a: b")
    subprocess.run(["git", "init", "-q", "-b", "trunk"], check=True)
    subprocess.run(["git", "remote", "add", "origin", "git@github.com:Owner/repo.git"], check=True)
    assert "Settings > Pages" in cli("init", tmp_path / "output" / "a: b").out
    config = yaml.safe_load((tmp_path / "site_config.yaml").read_text())
    assert config["runs"] == [{"path": "output/a: b", "id": "a-b"}]
    assert config["site_url"] == "https://owner.github.io/repo/"
    assert 'branches: ["trunk"]' in (tmp_path / init.WORKFLOW).read_text()
    command = next(step["run"] for step in steps(tmp_path) if step.get("name") == "Build the site")
    assert cli(*shlex.split(command)[1:]).status == 0
    uploaded = next(step["with"]["path"] for step in steps(tmp_path) if "upload" in step.get("uses", ""))
    assert (tmp_path / uploaded / "index.html").is_file()


def test_init_overwrites_nothing(cli, tmp_path):
    write(tmp_path / "a")
    (tmp_path / "site_config.yaml").write_text("mine")
    assert "Kept site_config.yaml" in cli("init").out
    before = snapshot(tmp_path)
    assert cli("init").status == 1
    assert (snapshot(tmp_path), before["site_config.yaml"]) == (before, b"mine")


@pytest.mark.parametrize(
    ("record", "origin"),
    [
        (
            {"url": "https://me:secret@git.example/t.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://git.example/t.git@abc",
        ),
        ({"url": "file:///home/me/t.whl"}, init.FILL_IN),
    ],
)
def test_the_workflow_installs_from_where_the_tool_came_or_says_which_line_to_fill(
    cli, tmp_path, monkeypatch, record, origin
):
    monkeypatch.setattr(
        init.metadata, "distribution", lambda name: SimpleNamespace(read_text=lambda file: json.dumps(record))
    )
    write(tmp_path / "a")
    out = cli("init").out
    assert steps(tmp_path)[2]["env"]["REQUIREMENT"] == f"trainer-report @ {origin}"
    assert ("On line" in out) == (origin == init.FILL_IN)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_pass_actionlint(cli, tmp_path):
    write(tmp_path / "a")
    cli("init")
    files = [tmp_path / init.WORKFLOW, *(ROOT / ".github" / "workflows").iterdir()]
    assert subprocess.run(["actionlint", *files], capture_output=True, text=True).stdout == ""


def test_init_below_the_top_of_a_repository_is_refused(cli, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir(write(tmp_path / "sub"))
    assert "top of a repository" in cli("init").err


def configured_runs(folder):
    return yaml.safe_load((folder / "site_config.yaml").read_text())["runs"]


def test_without_a_source_init_leaves_room_for_runs_in_other_folders(cli, tmp_path):
    write(tmp_path / "outputs" / "a")
    write(tmp_path / "outputs" / "b")
    cli("init")
    assert configured_runs(tmp_path) == ["."]


def test_each_of_several_sources_gets_a_prefix_and_a_single_run_an_id(cli, tmp_path):
    for folder in ("bert/seed1", "a/output/seed1", "b/output/seed1", "baseline/checkpoint-400"):
        write(tmp_path / folder)
    cli("init", "bert/*", "a/output", "b/output", "baseline/checkpoint-400")
    assert configured_runs(tmp_path) == [
        {"path": "bert/*", "prefix": "bert"},
        {"path": "a/output", "prefix": "a-output"},
        {"path": "b/output", "prefix": "b-output"},
        {"path": "baseline/checkpoint-400", "id": "baseline"},
    ]


def test_a_clone_under_another_name_builds_the_same_addresses(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "my-model"))
    cli("init")
    monkeypatch.chdir(shutil.copytree(tmp_path / "my-model", tmp_path / "clone"))
    write(tmp_path / "clone" / "later", state([3.0] * 40))
    runs = json.loads(cli("check", "--json").out)["runs"]
    assert [run["id"] for run in runs] == ["my-model", "later"]


def test_a_notebook_of_several_runs_gets_no_id(cli, tmp_path):
    shutil.copy(LOGS / "retrained" / "notebook" / "train.ipynb", tmp_path)
    cli("init", "train.ipynb")
    assert configured_runs(tmp_path) == ["train.ipynb"]


TOKEN = "hf_" + "MadeUp" * 6


@pytest.mark.parametrize("ignored", ["", "*"])
def test_init_puts_forward_no_file_that_holds_a_token(cli, tmp_path, ignored):
    run = shutil.copytree(LOGS / "healthy" / "console", tmp_path / "run")
    write(run, arguments={"model_init_kwargs": {"token": TOKEN}})
    with (run / "train.log").open("a") as log:
        log.write(f"+ python train.py --hub_token {TOKEN}\n")
    results = benchmark(run / "evals", "run", 0.5)
    results.write_text(results.read_text().replace("dtype=bfloat16", f"token={TOKEN}"))
    subprocess.run(["git", "init", "-q"], check=True)
    (tmp_path / ".gitignore").write_text(ignored)
    out = cli("init").out
    (commit,) = [line for line in out.splitlines() if "git add " in line]
    assert commit.endswith(f"site_config.yaml {init.WORKFLOW} archive/")
    assert ("git add -f" in commit) == bool(ignored)
    assert TOKEN.encode() not in b"".join([out.encode(), *snapshot(tmp_path / "archive").values()])


def test_init_chooses_no_output_folder_that_holds_the_users_files(cli, tmp_path):
    write(tmp_path / "run")
    for name in init.OUTPUT_NAMES:
        (tmp_path / name / "private").mkdir(parents=True)
        (tmp_path / name / "private" / "notes.txt").write_text("mine")
    cli("init", "run")
    assert yaml.safe_load((tmp_path / "site_config.yaml").read_text())["output"] == "trainer-report-site-2"


def test_init_keeps_to_the_folder_of_an_earlier_build(cli, tmp_path):
    cli("build", write(tmp_path / "run"))
    cli("init", "run")
    assert yaml.safe_load((tmp_path / "site_config.yaml").read_text())["output"] == "output"
