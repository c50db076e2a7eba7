import json
import shutil
import subprocess

import pytest
from PIL import Image

from tests.results.files import benchmark, put
from tests.runs import EXAMPLES, NAN, SWEEP, csv_rows, falling, scored, snapshot, state, write


def read_rows(path):
    return csv_rows(path.read_text(encoding="utf-8"))


def test_a_figure_names_its_axes_and_lists_the_settings_best_first(cli, tmp_path):
    assert cli("export", "chart", SWEEP, "-o", "figures/sweep.svg").out == "Wrote figures/sweep.svg.\n"
    drawing = (tmp_path / "figures" / "sweep.svg").read_text(encoding="utf-8")
    legend = ["lr 2e-3, batch 32", "lr 2e-3, batch 8", "lr 5e-2, batch 32", "lr 1e-4, batch 32"]
    places = [drawing.index(f">{name} (n = 3)<") for name in legend]
    assert places == sorted(places)
    assert ">Accuracy<" in drawing
    assert ">step<" in drawing


def test_a_figure_takes_the_titles_that_were_asked_for_as_text(cli, tmp_path):
    titles = ("--title", "A <b> & c", "--xlabel", "Passes", "--ylabel", "Nats")
    cli("export", "chart", SWEEP, "--metric", "loss", "--x", "epoch", "--log", *titles, "-o", "loss.svg")
    drawing = (tmp_path / "loss.svg").read_text(encoding="utf-8")
    for text in ("A &lt;b&gt; &amp; c", "Passes", "Nats"):
        assert f">{text}<" in drawing


def test_an_image_has_a_white_ground(cli, tmp_path):
    cli("export", "chart", SWEEP, "-o", "sweep.PNG")
    with Image.open(tmp_path / "sweep.PNG") as image:
        assert image.convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)


def test_a_figure_can_be_a_pdf(cli, tmp_path):
    cli("export", "chart", SWEEP, "-o", "sweep.pdf")
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")


def test_a_diverged_run_is_marked_in_its_spec(cli, tmp_path):
    gradients = [1.0] * 30 + [NAN] * 10
    write(tmp_path / "run", state([*falling(30), *[0.0] * 10], train={"grad_norm": gradients}))
    cli("export", "chart", "run", "--metric", "loss", "-o", "loss.json")
    spec = (tmp_path / "loss.json").read_text()
    assert "vega-lite" in json.loads(spec)["$schema"]
    assert "diverged" in spec.lower()


def test_a_table_has_the_chosen_columns(cli, tmp_path):
    cli("export", "table", SWEEP, "--columns", "f1", "learning_rate", "-o", "table.md")
    heading, _, leader, *_ = (tmp_path / "table.md").read_text(encoding="utf-8").splitlines()
    assert "F1" in heading
    assert "loss" not in heading
    assert "**0.982 ± 0.003**" in leader


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_table_compiles(cli, tmp_path):
    for number, name in enumerate(["a_b & 50%", "#1 {x} ~^$", "μP → Δ größe"]):
        write(tmp_path / "runs" / name, state(evals={"eval_loss": [1.0, 0.5 + number / 10]}))
    cli("export", "table", "runs", SWEEP, "-o", "table.tex")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    compiled = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert compiled.returncode == 0, compiled.stdout


def test_the_history_has_every_row_at_full_precision(cli, tmp_path):
    losses = falling(30_000)
    write(tmp_path / "long", state(losses, every=1, evals={"eval_loss": [0.1 + 0.2]}))
    cli("export", "history", "long", "-o", "history.csv")
    rows = read_rows(tmp_path / "history.csv")
    assert [float(row["value"]) for row in rows if row["metric"] == "loss"] == losses.tolist()
    evaluation = next(row for row in rows if row["metric"] == "eval_loss")
    assert evaluation == {
        "run": "long",
        "step": "30000",
        "epoch": "1.0",
        "time": "",
        "metric": "eval_loss",
        "value": "0.30000000000000004",
    }


def test_a_metric_s_name_is_no_formula_in_the_history(cli, tmp_path):
    write(tmp_path / "run", state(train={"=1+1": falling()}))
    cli("export", "history", "run", "-o", "history.csv")
    assert {row["metric"] for row in read_rows(tmp_path / "history.csv")} == {"loss", "'=1+1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("chart", "--metric", "acuracy", "-o", "out.svg"), "did you mean `eval_accuracy`"),
        (("chart", "--runs", "lr2e-3-bs8-sed1", "-o", "out.svg"), "did you mean `lr2e-3-bs8-seed1`"),
        (("chart", "--x", "tokens", "-o", "out.svg"), "tokens"),
        (("table", "--board", "nowhere", "-o", "out.md"), "nowhere"),
        (("table", "--columns", "nothing", "-o", "out.md"), "nothing"),
    ],
)
def test_a_wrong_name_is_an_error_and_writes_nothing(cli, tmp_path, arguments, message):
    what, *options = arguments
    result = cli("export", what, SWEEP, *options)
    assert result.status == 1
    assert message in result.err
    assert list(tmp_path.iterdir()) == []


def test_a_run_s_own_record_is_never_replaced(cli, tmp_path):
    record = write(tmp_path / "run") / "trainer_state.json"
    before = record.read_bytes()
    result = cli("export", "chart", "run", "-o", record)
    assert "is read from it" in result.err
    assert record.read_bytes() == before


def test_a_model_s_config_and_a_write_up_are_never_replaced(cli, tmp_path):
    model_config = write(tmp_path / "run") / "config.json"
    model_config.write_text("{}")
    (tmp_path / "paper.md").write_text("# Mine")
    (tmp_path / "site_config.yaml").write_text("runs: run\npages: '*.md'")
    assert "is read from it" in cli("export", "chart", "-o", model_config).err
    assert "is a write-up" in cli("export", "table", "-o", "paper.md").err
    assert model_config.read_text() == "{}"
    assert (tmp_path / "paper.md").read_text() == "# Mine"


def test_a_folder_is_no_output(cli, tmp_path):
    (tmp_path / "all.csv").mkdir()
    assert "all.csv: is a folder" in cli("export", "history", SWEEP, "-o", "all.csv").err


def test_a_source_after_a_list_of_names_is_pointed_out(cli):
    assert "put it before that option" in cli("export", "table", "--columns", "f1", SWEEP, "-o", "table.md").err


def test_letters_that_pdflatex_lacks_are_a_warning(cli, tmp_path):
    write(tmp_path / "runs" / "模型")
    assert "pdflatex can't set 模 and 型" in cli("export", "table", "runs", "-o", "table.tex").err
    assert cli("export", "table", SWEEP, "-o", "table.tex").err == ""


def test_a_table_of_several_boards_names_them(cli, tmp_path):
    for name in "ab":
        write(tmp_path / "runs" / name, scored(0.5))
    assert "add --board with one of" in cli("export", "table", "runs", SWEEP, "-o", "table.md").err


def test_a_table_of_the_only_board_says_that_other_runs_are_left_out(cli, tmp_path):
    cli("export", "table", SWEEP, EXAMPLES / "resnet50", "-o", "table.md")
    assert "Not on this board, and left out: 1 run." in (tmp_path / "table.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("word", ["constructor", "if"])
def test_a_title_that_vega_could_mistake_for_code_is_drawn(cli, tmp_path, word):
    titles = ["--title", word, "--xlabel", word, "--ylabel", word]
    assert cli("export", "chart", EXAMPLES / "resnet50", *titles, "-o", "chart.svg").status == 0
    assert (tmp_path / "chart.svg").read_text(encoding="utf-8").count(f">{word}<") == 3


@pytest.mark.parametrize(
    "output",
    [
        "run/evals/run/results_2025-01-01T10-00-00.000000.json",
        "run/bench/scores.json",
        "run/checkpoint-100/config.json",
        "run/plot.png",
        "in-notes.png",
        "in-write-up.png",
        "files/table.json",
        "link.json",
        "hard-link.json",
        "linked-run/bench/scores.json",
        "missing/../run/bench/scores.json",
    ],
)
def test_no_input_is_replaced_however_its_path_is_spelt(cli, tmp_path, output):
    run = write(tmp_path / "run")
    benchmark(run / "evals", "run", 0.5)
    scores = put(run / "bench" / "scores.json", {"test_f1": 0.5})
    for name in (
        "run/plot.png",
        "in-notes.png",
        "in-write-up.png",
        "files/table.json",
        "run/checkpoint-100/config.json",
    ):
        put(tmp_path / name, {})
    (tmp_path / "link.json").symlink_to(scores)
    (tmp_path / "hard-link.json").hardlink_to(scores)
    (tmp_path / "linked-run").symlink_to(run)
    (tmp_path / "paper.md").write_text('<img src="in-write-up.png">')
    entry = {"path": "run", "results": "bench", "images": "*.png", "notes": "![a](in-notes.png)"}
    put(tmp_path / "site_config.yaml", {"runs": [entry], "pages": "paper.md", "static": "files"})
    before = snapshot(tmp_path)
    done = cli("export", "chart", "-o", output)
    assert (done.status, "choose another file with -o" in done.err) == (1, True)
    assert snapshot(tmp_path) == before


def test_a_record_behind_a_file_url_is_not_replaced(cli, tmp_path):
    run = write(tmp_path / "run")
    assert "is read from it" in cli("export", "chart", run.as_uri(), "-o", "run/trainer_state.json").err


def test_an_earlier_export_in_the_runs_folder_is_replaced(cli, tmp_path):
    write(tmp_path / "run")
    for output in ("run/chart.json", "run/chart.json"):
        assert cli("export", "chart", "run", "-o", output).status == 0
