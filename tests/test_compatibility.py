"""What each release wrote still opens, and what it offered is still there. Later releases may add to it."""

import inspect
import json
import re
import shutil

import pytest
import yaml

import generator
from generator.__main__ import main
from tests.page_text import page_text
from tests.runs import EXAMPLES, SWEEP, TEST_DATA, csv_rows

FIRST = TEST_DATA / "released" / "first"
SECOND = TEST_DATA / "released" / "second"
MANIFEST = ".trainer-report.json"
SECOND_RUNS = {"bert/seed1": "lr2e-3-bs32-seed1", "roberta/seed1": "lr2e-3-bs8-seed1", "small": "lr1e-4-bs32-seed1"}
RUN_FOLDERS = [
    "lr1e-4-bs32-seed1",
    "lr1e-4-bs32-seed2",
    "lr1e-4-bs32-seed3",
    "lr2e-3-bs32-seed1",
    "lr2e-3-bs8-seed1",
    "lr5e-2-bs32-seed1",
    "lr5e-2-bs32-seed3",
]
SENTENCES = {"verdict", "message", "advice", "reason"}  # these may be reworded
INPUT_OPTIONS = ["-c", "--config", "--rank-by", "--strict", "--jobs"]
OPTIONS = {
    "build": [*INPUT_OPTIONS, "-o", "--output"],
    "check": [*INPUT_OPTIONS, "--json", "--fail-on", "--format", "--baseline", "--tolerance"],
    "serve": [*INPUT_OPTIONS, "--port"],
    "card": ["-c", "--config", "--into", "--step", "--epoch", "--dry-run"],
    "export chart": ["-o", "--metric", "--runs", "--x", "--smooth", "--log", "--title", "--xlabel", "--ylabel"],
    "export table": [*INPUT_OPTIONS, "-o", "--board", "--columns"],
    "export history": [*INPUT_OPTIONS, "-o"],
    "init": [],
}


def copy_project(folder):
    """Puts the released config in the folder, with the runs that it was built from."""
    shutil.copytree(FIRST / "project", folder, dirs_exist_ok=True)
    for name in RUN_FOLDERS:
        shutil.copytree(SWEEP / name, folder / "outputs" / name)
    unreadable = folder / "outputs" / "cut"
    unreadable.mkdir()
    (unreadable / "trainer_state.json").write_text('{"log_history": [')


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder that today's code builds from the released config."""
    project = tmp_path_factory.mktemp("project")
    copy_project(project)
    generator.build_site(project / "site_config.yaml")
    return project / "public"


def read_json(path):
    return json.loads(path.read_bytes())


def read_csv(path):
    return csv_rows(path.read_text(encoding="utf-8"))


def released_files():
    return read_json(FIRST / "site" / MANIFEST)["files"]


def assert_holds(today, released, place):
    """Every released field is there, with its value. There may be more fields, and more findings."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in today, f"{place}.{key} is gone"
            if key == "findings":
                assert_holds(by_rule(today[key]), by_rule(value), f"{place}.{key}")
            elif key not in SENTENCES:
                assert_holds(today[key], value, f"{place}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), place
        for index, value in enumerate(released):
            assert_holds(today[index], value, f"{place}[{index}]")
    else:
        assert today == pytest.approx(released), place


def by_rule(findings):
    return {finding["rule"]: finding for finding in findings}


def test_summary_json_keeps_its_fields_and_values(site):
    assert_holds(read_json(site / "summary.json"), read_json(FIRST / "site" / "summary.json"), "summary")


def test_the_rules_that_the_config_silences_stay_silent(site):
    findings = {run["id"]: by_rule(run["findings"]) for run in read_json(site / "summary.json")["runs"]}
    assert "gradient-spike" in findings["lr5e-2-bs32-seed1"]
    assert "gradient-spike" not in findings["lr5e-2-bs32-seed3"]
    assert "still-improving" not in findings["lr5e-2-bs32-seed3"]


def test_leaderboard_csv_keeps_its_columns_and_values(site):
    released = read_csv(FIRST / "site" / "leaderboard.csv")
    for row in released:
        del row["worst_finding"]  # a later rule may find something worse
    today = read_csv(site / "leaderboard.csv")
    assert "worst_finding" in today[0]
    assert_holds(today, released, "leaderboard")


def test_every_page_keeps_its_url(site):
    public_files = [path for path in released_files() if path.endswith((".html", ".json", ".csv"))]
    assert len(public_files) == 10
    assert [path for path in public_files if not (site / path).is_file()] == []


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("index.html", "Some small runs."),
        ("index.html", "Main sweep"),
        ("index.html", "Ranked on F1."),
        ("index.html", "Macro F1"),
        ("index.html", "vs The baseline"),
        ("index.html", "A header for Digit classifiers"),
        ("index.html", "A footer of our own"),
        ("runs/baseline/index.html", "Trained first."),
    ],
)
def test_the_configs_words_reach_the_pages(site, page, words):
    assert words in page_text((site / page).read_text(encoding="utf-8"))


def test_the_configs_url_and_head_reach_the_pages(site):
    html = (site / "runs" / "baseline" / "index.html").read_text(encoding="utf-8")
    assert "https://you.example/digits/runs/baseline/index.html" in html
    assert '<meta name="author" content="The lab">' in html


def test_the_config_that_init_wrote_opens(cli, tmp_path):
    copy_project(tmp_path)
    shutil.copy(FIRST / "init" / "site_config.yaml", tmp_path)
    done = cli("check", "--json")
    assert done.status == 0
    assert sorted(run["id"] for run in json.loads(done.out)["runs"]) == RUN_FOLDERS


def test_a_released_site_is_replaced_and_the_users_files_stay(tmp_path):
    site = tmp_path / "site"
    for path in [*released_files(), "CNAME"]:
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text("old")
    shutil.copy(FIRST / "site" / MANIFEST, site)

    generator.build_site({"runs": [EXAMPLES / "kanye-west"]}, output=site)

    untouched = [path.name for path in site.rglob("*") if path.is_file() and path.read_bytes() == b"old"]
    assert untouched == ["CNAME"]
    assert [folder.name for folder in (site / "runs").iterdir()] == ["kanye-west"]


def test_a_released_card_is_updated_in_place(cli, tmp_path):
    copy_project(tmp_path)
    model = shutil.copytree(FIRST / "model", tmp_path / "model")
    (model / "training-curves.png").write_bytes(b"old")

    done = cli("card", "baseline", "--into", "model", "--step", 550)

    assert done.status == 0
    readme = (model / "README.md").read_text(encoding="utf-8")
    assert readme.startswith("---\nlicense: mit  # ask before changing\ntags:\n- vision\n")
    assert "---\n\n# Digits\n\nWritten before the report.\n\n<!-- trainer-report:start -->" in readme
    assert readme.endswith("<!-- trainer-report:end -->\n\n## Limits\n\nWritten after the report.\n")
    assert readme.count("## Training report") == 1
    assert "**step 550**" in readme
    assert (model / "training-curves.png").read_bytes().startswith(b"\x89PNG")

    front_matter = yaml.safe_load(readme.split("---\n")[1])
    (result,) = front_matter["model-index"][0]["results"]
    assert result["task"] == {"type": "image-classification"}
    assert result["dataset"] == {"type": "owner/digits", "name": "Digits", "config": "plain", "split": "validation"}
    assert result["metrics"][0]["name"] == "Macro F1 (step 550)"


@pytest.fixture
def second_project(tmp_path):
    """Puts the second release's config in the test's folder, with its runs and the site that it built."""
    shutil.copytree(SECOND / "project", tmp_path, dirs_exist_ok=True)
    for folder, name in SECOND_RUNS.items():
        shutil.copytree(SWEEP / name, tmp_path / folder, dirs_exist_ok=True)
    site = tmp_path / "output"
    for path in [*read_json(SECOND / "site" / MANIFEST)["files"], "CNAME"]:
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text("old")
    shutil.copytree(SECOND / "site", site, dirs_exist_ok=True)
    return tmp_path


def test_the_second_releases_config_rebuilds_its_site(cli, second_project):
    assert cli("build").status == 0
    site = second_project / "output"
    assert [path.name for path in site.rglob("*") if path.is_file() and path.read_bytes() == b"old"] == ["CNAME"]
    public_files = [path for path in read_json(SECOND / "site" / MANIFEST)["files"] if not path.startswith("assets/")]
    assert [path for path in public_files if not (site / path).is_file()] == []
    released_runs = read_json(SECOND / "site" / "summary.json")["runs"]
    facts = [{key: run[key] for key in ("id", "name", "page", "hyperparameters", "results")} for run in released_runs]
    assert_holds(read_json(site / "summary.json")["runs"], facts, "runs")

    write_up = page_text((site / "pages" / "rates" / "index.html").read_text(encoding="utf-8"))
    assert [text for text in ("Which rate?", "Every run.", "The lowest rate.", "0.8378") if text not in write_up] == []
    assert "images/samples-" in (site / "runs" / "tiny-small" / "index.html").read_text(encoding="utf-8")


def test_runs_of_one_name_keep_the_ids_that_the_second_release_gave_them(second_project):
    config = second_project / "site_config.yaml"
    config.write_text("runs: [bert/*, roberta/*]")  # in this order, a first build would give `seed1` to bert
    with pytest.warns(UserWarning, match="clash"):
        runs = generator.build_site(config)["runs"]
    batch_sizes = {run["id"]: run["hyperparameters"]["per_device_train_batch_size"] for run in runs}
    assert batch_sizes == {"seed1": 8, "seed1-2": 32}


def test_the_config_that_the_second_releases_init_wrote_opens(cli, second_project):
    shutil.copy(SECOND / "init" / "site_config.yaml", second_project)
    assert [run["id"] for run in json.loads(cli("check", "--json").out)["runs"]] == ["small", "bert-seed1"]


def test_the_second_releases_card_keeps_its_edits_and_the_step_that_it_was_given(cli, second_project):
    model = shutil.copytree(SECOND / "model", second_project / "model")
    assert cli("card", "tiny-small", "--into", "model").status == 0
    readme = (model / "README.md").read_text(encoding="utf-8")
    assert readme.startswith("---\nlicense: mit\n---\n\n# Small\n\n<!-- trainer-report:start -->")
    assert readme.endswith("<!-- trainer-report:end -->\n\n## Limits\n\nWritten after the report.\n")
    assert "**step 300**" in readme  # training ended with the weights of step 550


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_keeps_its_options(capsys, command):
    with pytest.raises(SystemExit) as stopped:
        main([*command.split(), "--help"])
    assert stopped.value.code == 0
    offered = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", capsys.readouterr().out)
    assert [option for option in OPTIONS[command] if option not in offered] == []


def test_build_site_keeps_its_signature():
    signature = inspect.signature(generator.build_site)
    by_position = signature.bind("config.yaml", output="site", strict=True, executor=None)
    assert by_position.arguments["config"] == "config.yaml"

    defaults = signature.bind()
    defaults.apply_defaults()
    released = {"config": "site_config.yaml", "output": None, "strict": False, "executor": None}
    assert released.items() <= defaults.arguments.items()


def test_summarize_takes_several_sources_as_text_or_paths():
    summary = generator.summarize(EXAMPLES / "resnet50", str(EXAMPLES / "kanye-west"))
    assert [run["id"] for run in summary["runs"]] == ["resnet50", "kanye-west"]


def test_a_failure_is_a_report_error(tmp_path):
    with pytest.raises(generator.ReportError, match="nowhere"):
        generator.summarize(tmp_path / "nowhere")
