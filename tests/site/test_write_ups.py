import re

import pytest

from tests.runs import scored, write

FENCE = "```"


def block(kind, *lines):
    return "\n".join([FENCE + kind, *lines, FENCE, ""])


@pytest.fixture
def publish(cli, tmp_path):
    """Builds a site of two runs with this write-up, and gives the command's result with the `page`."""
    write(tmp_path / "runs" / "good", scored(0.9, "eval_accuracy"))
    write(tmp_path / "runs" / "poor", scored(0.7, "eval_accuracy"))
    (tmp_path / "notes").mkdir()

    def publish(text, pages="notes/*.md", encoding="utf-8"):
        (tmp_path / "site_config.yaml").write_text(f"runs: runs\nstatic: notes\npages: {pages}\n")
        (tmp_path / "notes" / "My Report.md").write_bytes(text.encode(encoding))
        result = cli("build")
        if result.status == 0:
            result.page = (tmp_path / "output" / "pages" / "my-report" / "index.html").read_text(encoding="utf-8")
        return result

    return publish


def test_a_write_up_is_in_every_page_s_navigation_under_its_heading(publish, tmp_path):
    publish("# What <we> found\n\nText.")
    run_page = (tmp_path / "output" / "runs" / "good" / "index.html").read_text(encoding="utf-8")
    assert '<a href="../../pages/my-report/index.html">What &lt;we&gt; found</a>' in run_page


def test_a_write_up_without_a_heading_is_named_after_its_file(publish):
    assert "<h1>My Report</h1>" in publish("Only text.").page


def test_a_title_loses_its_markup(publish):
    assert "<title>On eval_loss &amp; k in C#" in publish("<!-- draft -->\n# On `eval_loss` &amp; [$k$](a) in C#").page


def test_front_matter_gives_the_title_and_is_not_shown(publish):
    front_matter = "---\ntitle: Results\nauthor: Nobody\n---\n"
    page = publish(front_matter + "Text.").page
    assert "<h1>Results</h1>" in page
    assert "Nobody" not in page
    assert "My Report.md:6: " in publish(front_matter + block("chart", "metric: none")).err


def test_prose_between_two_rules_is_no_front_matter(publish):
    assert "An abstract." in publish("---\nAn abstract.\n\n---\nText.").page


def test_figures_and_tables_are_numbered_apart(publish):
    text = block("chart", "caption: The *first*.") + block("table", "caption: All.") + block("chart", "metric: loss")
    page = publish(text).page
    assert "<b>Figure 1.</b> The <em>first</em>." in page
    assert "<b>Table 1.</b> All." in page
    assert "<b>Figure 2.</b>" in page


def test_a_block_may_be_empty(publish):
    assert "0.9" in publish(block("table") + block("chart")).page


def test_a_file_saved_on_windows_gives_the_same_page(publish):
    text = "# Café\n\n- one\n  - two\n\n" + block("chart", "caption: Loss.")
    clean = publish(text).page
    assert publish(text.replace("\n", "\r\n"), encoding="utf-8-sig").page == clean


@pytest.mark.parametrize(
    ("kind", "lines", "message"),
    [
        ("chart", ["caption: A.", "metric: acuracy"], "5: none of these runs logs `acuracy`; did you mean"),
        ("chart", ["runs:", "  - good", "  - por"], "6: there is no run `por`; did you mean `poor`"),
        ("chart", ["metrc: loss"], "4: metrc: unknown key; did you mean `metric`"),
        ("chart", ["smooth: 2"], "4: smooth: must be less than 1"),
        ("chart", ["caption: A.", "x: tokens"], "5: the run `good` has no record of its tokens"),
        ("chart", ["metric: loss", "runs: a: b"], "5: not valid YAML"),
        ("chart", ["runs: good, poor"], "4: there is no run `good, poor`; that is several names"),
        ("table", ["caption: A.", "columns: [nothing]"], "5: no column is named `nothing`"),
        ("table", ["board: nowhere"], "4: "),
    ],
)
def test_a_mistake_in_a_block_names_the_file_and_the_line(publish, tmp_path, kind, lines, message):
    result = publish("# Title\n\n" + block(kind, *lines))
    assert result.status == 1
    assert f"My Report.md:{message}" in result.err
    assert not (tmp_path / "output").exists()


def test_a_missing_write_up_is_an_error(publish):
    assert "there is no file `notes/other.md`" in publish("Text.", pages="notes/other.md").err


def test_links_to_other_write_ups_and_static_files_lead_to_their_places_in_the_site(publish, tmp_path):
    (tmp_path / "notes" / "method.md").write_text("# Method")
    (tmp_path / "notes" / "paper.pdf").write_bytes(b"%PDF")
    page = publish("[how](method.md#data), [pdf](paper.pdf)").page
    assert 'href="../../pages/method/index.html#data"' in page
    assert 'href="../../static/paper.pdf"' in page


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Loss: the #1 run", "Loss: the #1 run"),
        ("*Best* run", "<em>Best</em> run"),
        ('"Good" isn\'t "best"', '"Good" isn\'t "best"'),
        ("'It''s: this'", "It's: this"),
        (r'"$\beta$"', '<math display="inline"><mrow><mi>β</mi></mrow></math>'),
        (r'"$\\beta$"', '<math display="inline"><mrow><mi>β</mi></mrow></math>'),
        ("Two\n  lines", "Two lines"),
        (">\n  Two\n  lines", "Two lines"),
    ],
)
def test_a_caption_is_shown_as_it_was_typed(publish, typed, shown):
    assert f"<b>Table 1.</b> {shown}</p>" in publish(block("table", f"caption: {typed}")).page


def test_a_link_to_a_file_that_is_not_published_is_a_warning(publish):
    result = publish("[config](../site_config.yaml), [draft](draft.md), [index](../../index.html)")
    assert re.findall("the link to `(.*?)` leads nowhere", result.err) == ["../site_config.yaml", "draft.md"]


def test_a_chart_lists_settings_by_their_mean_and_not_by_their_best_seed(publish, tmp_path):
    for seed, accuracy in enumerate([0.95, 0.75]):
        write(tmp_path / "runs" / f"mixed-seed{seed}", scored(accuracy, "eval_accuracy"))
    assert '"runs": ["good", "mixed-seed0", "mixed-seed1", "poor"]' in publish(block("chart")).page


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_any_line_end_gives_the_same_page(publish, line_end):
    text = "---\ntitle: Results\n---\nText.\n" + block("table", "caption: All.")
    page = publish(text.replace("\n", line_end)).page
    assert "<h1>Results</h1>" in page
    assert page == publish(text).page


def test_a_title_that_is_no_text_is_passed_over(publish):
    assert "<h1>My Report</h1>" in publish("---\ntitle: [a, b]\n---\nText.").page
