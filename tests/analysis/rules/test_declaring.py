"""A rule is one declaration: no other code knows its name."""

import json
import os
import shutil
import subprocess
import sys

from generator.analysis.rules import RULES
from tests.runs import ROOT, finding, rules, scored, write

NEW_RULES = """
from generator.analysis.rules.base import Rule, chart_of
from generator.model.report import Observation


@Rule(
    name="hot-gpu",
    level="note",
    title="The GPU ran hot",
    description="It passed 90 degrees.",
    needs=lambda facts: "heat" in facts.run.history.training,
    silenced_by=("divergence",),
    chart=chart_of("heat"),
    caveat_order=1,
)
def hot_gpu(facts):
    yield Observation(step=10, end_step=20, message="It was hot.", advice="Cool it.", gist="the GPU ran hot")


@Rule(name="small-board", level="note", title="A small board", description="Two runs.", subject="board")
def small_board(board):
    yield Observation(message="Only two runs.", advice="Train more.")
"""


def test_a_new_module_of_rules_reaches_the_verdict_the_pages_and_the_chart(tmp_path):
    for folder in ("generator", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "generator/analysis/rules/new.py").write_text(NEW_RULES)
    write(tmp_path / "runs/hot", scored(0.5, train={"heat": range(60, 100)}))
    write(tmp_path / "runs/cool", scored(0.6))

    command = [sys.executable, "-m", "generator", "build", "runs", "--output", "site"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)}, check=True)

    summary = json.loads((tmp_path / "site/summary.json").read_bytes())
    runs = {run["id"]: run for run in summary["runs"]}
    assert finding(runs["hot"], "hot-gpu")["level"] == "note"
    assert runs["hot"]["verdict"].endswith("The GPU ran hot.")
    assert "hot-gpu" not in rules(runs["cool"])
    assert "small-board" in rules(summary["boards"][0])
    assert "It passed 90 degrees." in (tmp_path / "site/runs/hot/index.html").read_text(encoding="utf-8")
    assert "A small board" in (tmp_path / "site/index.html").read_text(encoding="utf-8")
    data = (tmp_path / "site/runs/hot/data.js").read_text(encoding="utf-8")
    assert '"gist":"The GPU ran hot","steps":[10,20],"chart":1' in data


def test_no_code_outside_the_rules_names_a_rule():
    # "divergence" is also a kind of mark on a chart, which comes from the run's status.
    names = [f'"{name}"' for name in RULES if name != "divergence"]
    for path in (ROOT / "generator").rglob("*.py"):
        if path.parent.name != "rules":
            source = path.read_text(encoding="utf-8")
            assert [name for name in names if name in source] == [], path


def test_a_rule_is_silenced_only_by_earlier_rules():
    earlier_names = set()
    for rule in RULES.values():
        assert set(rule.silenced_by) <= earlier_names, rule.name
        earlier_names.add(rule.name)
