import csv
import html
import json
import re
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest

import generator
from generator import ReportError
from tests.runs import EXAMPLES, REPORTED, ROOT, scored, snapshot, state, write


def words_of(page):
    body = re.sub(r"(?s)<(head|pre)\b.*?</\1>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def links_of(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: found.extend(value for key, value in pairs if key in ("href", "src"))
    parser.feed(page)
    return found


def test_every_link_is_relative_and_leads_to_a_file_and_its_anchor(example_site):
    for page in example_site.folder.rglob("*.html"):
        for link in map(urlsplit, links_of(page.read_text())):
            assert (link.scheme, link.path.startswith("/")) == ("", False)
            target = page.parent / link.path if link.path else page
            assert target.is_file()
            assert not link.fragment or f'id="{link.fragment}"' in target.read_text()


def test_no_file_holds_a_local_path_or_a_user_name(example_site):
    for content in snapshot(example_site.folder).values():
        assert not any(
            private in content for private in (b"jdoe", b"/scratch", bytes(ROOT), bytes(example_site.folder))
        )


def test_the_same_inputs_give_the_same_bytes_wherever_they_lie(example_site, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "site_config.yaml").write_bytes((ROOT / "site_config.yaml").read_bytes())
    summary = generator.build_site(tmp_path / "site_config.yaml")
    assert snapshot(tmp_path / "output") == snapshot(example_site.folder)
    assert json.loads((tmp_path / "output" / "summary.json").read_text()) == summary


def test_a_page_gives_the_real_figures(example_site):
    words = words_of((example_site.folder / "runs" / "mms-1b-bemba" / "index.html").read_text())
    for figure in (
        "0.77 steps/s not the recorded 4.28",
        "1 h 25 min",
        "epoch 5.38 of 30",
        "best 0.2887",
        "best 0.4050",
    ):
        assert figure in words


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("best-null-no-eval", "Last training loss 0.6242 at step 200", r"0\.9788|None| null|\bnan\b"),
        ("summary-row-only", "Mean training loss 1.734", "Smoothing|Best "),
        ("summary-row-only", "There is no curve to draw", r"\bNone\b"),
        ("streaming-huge-epochs", "Progress 50%", r"9223372|9,223|9\.2\d*e18|[Ee]poch "),
        ("eval-loss-all-nan", "no score", r"\binf\b|Best eval"),
        ("eval-without-loss", "only timings", "Task metrics|runtime ↓"),
        ("tail-not-evaluated", "0.7000 at step 200", "0.7000 at step 237"),
        ("non-scalar-metrics", "numbers: eval_f1, eval_report, eval_skipped.", "NaN or infinite in"),
    ],
)
def test_what_is_unknown_is_left_out(build, name, said, unsaid):
    words = words_of(build(runs=[REPORTED / name]).read(f"runs/{name}/index.html"))
    assert said in words
    assert not re.search(unsaid, words)


@pytest.mark.parametrize(
    ("name", "ranked"),
    [
        ("names-collide", ["LoRA-r8", "lora-r8", "lora/r8", "index"]),
        ("pages-subpath-underscore", [".tuned #2", "_baseline"]),
    ],
)
def test_awkward_names_get_their_own_pages(tmp_path, name, ranked):
    summary = generator.build_site(REPORTED / name / "site_config.yaml", output=tmp_path)
    runs = sorted(summary["runs"], key=lambda run: run["rank"])
    assert [re.search("<h1>(.*)</h1>", (tmp_path / run["page"]).read_text())[1] for run in runs] == ranked
    assert sorted(path for path in snapshot(tmp_path) if re.search(r"(^|/)[._]|#", path)) == [
        ".nojekyll",
        ".trainer-report.json",
    ]


def test_a_run_with_190_metrics_leads_with_the_overall_ones(tmp_path, build):
    per_class = {
        f"eval_T{n}_{kind}": [37, 37] if kind == "number" else [0.5, 0.6]
        for n in range(47)
        for kind in ("f1", "precision", "recall", "number")
    }
    write(tmp_path / "runs", state(evals={**per_class, "eval_overall_f1": [0.5, 0.6], "eval_loss": [2, 1]}))
    before, _, after = build().read("runs/runs/index.html").partition('<details id="rest">')
    assert re.findall("<figcaption><b>(.*?)<", before) == ["Loss", "Overall F1"]
    assert (after.count("<figure"), after.partition("Evaluations")[0].count("_number</dt><dd>37<")) == (141, 47)


def test_markdown_is_rendered_but_html_in_it_stays_text(tmp_path, build):
    write(tmp_path / "runs")
    page = build(description="*a* <script>x</script> [b](javascript:x) ![c](https://elsewhere.example/c.png)").read()
    assert "<em>a</em> &lt;script&gt;x&lt;/script&gt;" in page
    assert not re.search("javascript:x|<img", page)


def test_text_never_becomes_a_formula(tmp_path, build):
    runs = [
        {"path": write(tmp_path / "a", scored(0.5)), "name": "=1+1", "tags": "@x"},
        write(tmp_path / "b", scored(0.6)),
    ]
    first, _ = csv.DictReader(build(runs=runs).read("leaderboard.csv").splitlines())
    assert (first["name"], first["tags"], first["rank"], first["score"]) == ("'=1+1", "'@x", "1", "0.5")


def test_a_site_url_gives_link_previews_and_the_policy_allows_no_eval(tmp_path, build):
    write(tmp_path / "runs")
    page = build(site_url="https://you.example/repo").read("runs/runs/index.html")
    assert '<meta property="og:url" content="https://you.example/repo/runs/runs/index.html">' in page
    assert "script-src 'self';" in page


def test_own_blocks_are_on_every_page(tmp_path, build):
    write(tmp_path / "runs")
    (tmp_path / "footer.html").write_text('<a href="{{ root }}about.html">{{ title }}</a>')
    site = build(templates=tmp_path, title="A & B")
    for page, root in (("index.html", ""), ("compare.html", ""), ("runs/runs/index.html", "../../")):
        assert f'<a href="{root}about.html">A &amp; B</a>' in site.read(page)
    (tmp_path / "head.html").write_text("\n{% if %}")
    with pytest.raises(ReportError, match=r"head\.html:2"):
        build(templates=tmp_path)
