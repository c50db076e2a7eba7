"""What users get for the example site, compared with the files in tests/snapshots/.

After a change that is meant, run `python run.py test --refresh-snapshots`, and read the diff before you commit it.
"""

import difflib
import json
import re

import pytest

from generator.analysis.rules import RULES
from tests.page_text import page_text
from tests.runs import ROOT

SNAPSHOTS = ROOT / "tests" / "snapshots"
LONG_DECIMAL = re.compile(r"\d+\.\d{9,}(?:e[-+]?\d+)?")
PAGES = {
    "index.txt": "index.html",
    "compare.txt": "compare.html",
    "run-leader.txt": "runs/lr2e-3-bs32-seed1/index.html",
    "run-with-spikes.txt": "runs/lr5e-2-bs32-seed3/index.html",
    "run-stopped-early.txt": "runs/mms-1b-bemba/index.html",
    "run-in-warmup.txt": "runs/urd-arab-10mb/index.html",
    "run-evaluated-once.txt": "runs/kanye-west/index.html",
}


def without_noise(text):
    """The text without what differs between machines: floats' last digits, and spaces that end a line."""
    text = LONG_DECIMAL.sub(lambda number: f"{float(number[0]):.9g}", text)
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def without_rule_list(text):
    """The text without the count and the list of checked rules, which every new rule would change."""
    names = "|".join(RULES)
    text = re.sub(rf"(?<=rules\)\n)(?:(?:{names})\n.*\n)+", "", text)
    return re.sub(r"\d+ rules\b", "N rules", text)


@pytest.fixture
def assert_snapshot(request):
    """Compares a text with the snapshot of this name, or rewrites the snapshot under --refresh-snapshots."""

    def compare(name, text):
        actual = without_noise(text)
        path = SNAPSHOTS / name
        if request.config.getoption("--refresh-snapshots"):
            path.write_text(actual, encoding="utf-8", newline="\n")
        expected = path.read_text(encoding="utf-8")
        actual, expected = without_rule_list(actual), without_rule_list(expected)
        if actual != expected:
            diff = difflib.unified_diff(expected.splitlines(), actual.splitlines(), name, "actual", n=1, lineterm="")
            remedy = "If this change is meant, run: python run.py test --refresh-snapshots"
            pytest.fail("\n".join([*diff, remedy]), pytrace=False)

    return compare


def test_summary_json(example_site, assert_snapshot):
    summary = json.loads((example_site.folder / "summary.json").read_bytes())
    assert_snapshot("summary.json.txt", json.dumps(summary, indent=2, ensure_ascii=False))


def test_leaderboard_csv(example_site, assert_snapshot):
    assert_snapshot("leaderboard.csv", (example_site.folder / "leaderboard.csv").read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize("name", PAGES)
def test_page_text(example_site, assert_snapshot, name):
    html = (example_site.folder / PAGES[name]).read_text(encoding="utf-8")
    assert_snapshot(name, page_text(html))


def test_check_output(cli, monkeypatch, assert_snapshot):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    done = cli("check", "--jobs", 1)
    assert done.status == 0
    assert_snapshot("check.txt", done.out)


def test_model_card(cli, tmp_path, assert_snapshot):
    readme = tmp_path / "model" / "README.md"
    readme.parent.mkdir()
    readme.write_text("---\nlicense: mit\ndatasets: [owner/speech]\n---\n\n# Bemba\n\nThe author's own words.\n")
    run = {"path": str(ROOT / "examples/mms-1b-bemba"), "name": "MMS 1B, Bemba", "dataset": {"type": "owner/speech"}}
    (tmp_path / "site_config.yaml").write_text(json.dumps({"runs": [run | {"task": "automatic-speech-recognition"}]}))
    done = cli("card", "mms-1b-bemba", "--into", "model", "--step", 3600)
    assert done.status == 0
    assert_snapshot("card.md", readme.read_text(encoding="utf-8"))


def test_page_text_does_not_depend_on_markup_or_white_space():
    tight = "<h1>A run</h1><table><tr><th>lr<wbr>2</th><td><b>0.9</b><small>step 5</small></td></tr></table>"
    loose = """
        <div><h2 class="title">A
          run</h2></div><script>ignored()</script>
        <table><tbody><tr>
          <td><a href="#">lr2</a></td>
          <td><p>0.9 step 5</p></td>
        </tr></tbody></table>"""
    assert page_text(tight) == "A run\n| lr2 | 0.9 step 5\n"
    assert page_text(loose) == page_text(tight)
