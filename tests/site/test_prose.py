import re

import pytest

from generator.site.markdown_extensions import Block
from generator.site.prose import notes_as_html, write_up_as_prose


def no_image(address):
    return None


def local_image(address):
    return None if "//" in address else f"placed/{address}"


def html_of(text):
    (html,) = write_up_as_prose(text, local_image, str).parts
    return re.sub(r"\s*\n\s*", "", html).replace(' rel="noopener noreferrer"', "")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("We tried:\n- a\n- b", "<p>We tried:</p><ul><li>a</li><li>b</li></ul>"),
        ("- a\n  - b\n    - c\n- d", "<ul><li>a<ul><li>b<ul><li>c</li></ul></li></ul></li><li>d</li></ul>"),
        ("- a\n    - b\n- d", "<ul><li>a<ul><li>b</li></ul></li><li>d</li></ul>"),
        ("1) a\n   - b\n2) c", "<ol><li>a<ul><li>b</li></ul></li><li>c</li></ol>"),
        ("- a\n\n  more\n\nAfter", "<ul><li><p>a</p><p>more</p></li></ul><p>After</p>"),
        ("- a\n\n  more\n- b", "<ul><li><p>a</p><p>more</p></li><li><p>b</p></li></ul>"),
        ("It was in\n2024. Then more.", "<p>It was in2024. Then more.</p>"),
        ("Code:\n\n    - a", "<p>Code:</p><pre><code>- a</code></pre>"),
        ("```\nx\n- a\n```", "<pre><code>x- a</code></pre>"),
    ],
)
def test_lists_read_as_on_github(text, html):
    assert html_of(text) == html


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("~~old~~, 1~2 or 3~4", "<del>old</del>, 1~2 or 3~4"),
        ("- [x] done", 'checked="" type="checkbox">'),
        ("So.[^a]\n\n[^a]: Why.", '<p>Why.&nbsp;<a href="#fnref:a"'),
        ("## Größe & 学习率", '<h2 id="größe--学习率">'),
        ("## A\n## A", '<h2 id="a-1">'),
        ("#1 is best", "<p>#1 is best</p>"),
        ("1. Run:\n   ```\n   ls\n   ```", "<li>Run:<pre><code>ls</code></pre></li>"),
        ("Scores:\n| a |\n|--:|\n| 1 |", '<td align="right">1</td>'),
        ("> [!NOTE]\n> Mind.", "<blockquote><p><strong>Note:</strong>"),
        ("![A](my plot (1).png)", '<img alt="A" src="placed/my plot (1).png">'),
        ('<img src="a.png" width=300 alt="A" onerror="x">', '<img alt="A" src="placed/a.png" width="300">'),
        (
            "[![CI](https://a.example/b.svg)](https://a.example)",
            '<p><a href="https://a.example"><span>CI</span></a></p>',
        ),
        ("A <!-- hidden -->b.\n<!--\n\n```chart\n```\n-->\nC", "<p>A b.</p><p>C</p>"),
        ("The <eos> token", "The &lt;eos&gt; token"),
    ],
)
def test_what_is_typed_for_github_reads_as_it_does_there(text, html):
    assert html in html_of(text)


def test_a_bare_url_is_a_link():
    assert '<a href="https://example.org/a_b_c"' in notes_as_html("See https://example.org/a_b_c.", no_image)


def test_formulas_become_mathml():
    assert "<msub><mi>x</mi><mi>i</mi></msub>" in html_of("So $x_i + y_j$ holds.")
    assert "<mi>x</mi>" in html_of("So $`x`$ holds.")


@pytest.mark.parametrize("text", ["$$\na\n+ b\n$$", "So $$a + b$$ holds.", "```math\na + b\n```"])
def test_a_formula_may_stand_on_its_own_line(text):
    assert '<math display="block"><mrow><mi>a</mi><mo>+</mo>' in html_of(text)


@pytest.mark.parametrize(
    "text", ["It cost $5, then $6.", "Type `$a$`.", "For $5, set `$HOME`.", "$5-$10", r"A \$ and b\$ here."]
)
def test_other_dollar_signs_stay_text(text):
    assert "<math" not in html_of(text)
    assert html_of(text).count("$") == 2


def test_a_broken_formula_is_shown_as_typed():
    assert html_of(r"$\left( <b> x^$") == r"<p><code>$\left( &lt;b&gt; x^$</code></p>"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        r"$\text{<img src=x onerror=alert(1)>}$",
        r"$\href{javascript:alert(1)}{x}$",
        "[a](javascript:alert(1))",
        "[a](data:text/html,x)",
        "![a](https://example.org/a.png)",
    ],
)
def test_nothing_in_the_text_runs_or_loads(text):
    assert not re.search(r'<script|<img|="javascript|="data', html_of(text))


def test_blocks_are_taken_out_with_their_lines_unless_quoted():
    text = "Intro\n```chart\nmetric: loss\n```\nMiddle\n\n````\n```table\n```\n````\n"
    prose = write_up_as_prose(text, no_image, str)
    assert prose.blocks == [Block("chart", 2, "metric: loss\n")]
    before, after = prose.parts
    assert before.strip() == "<p>Intro</p>"
    assert "```table" in after


@pytest.mark.parametrize("text", ["> ```chart\n> log: true\n> ```", "10. Item\n    ```chart\n    log: true\n    ```"])
def test_a_block_may_stand_in_a_quote_or_a_list(text):
    prose = write_up_as_prose(text, no_image, str)
    assert [block.options for block in prose.blocks] == ["log: true\n"]
    assert prose.parts[1].strip().startswith(("</blockquote>", "</li>"))


@pytest.mark.parametrize(
    "latex", [r"\begin{aligned} a &= b \\ c &= d \end{aligned}", r"\begin{gather} a \\ c \end{gather}", r"a \\ c"]
)
def test_a_formula_of_two_lines_has_two_rows(latex):
    html = html_of(f"$${latex}$$")
    assert html.count("<mtr>") == 2
    assert "&amp;" not in html


def test_a_formula_with_an_unknown_command_is_shown_as_typed():
    assert html_of(r"$\mine{x}$") == r"<p><code>$\mine{x}$</code></p>"


def test_text_in_a_formula_stays_text():
    assert "<mtext>&lt;eos&gt;</mtext>" in html_of(r"$\text{<eos>}$")


@pytest.mark.parametrize("piece", ["![a](", "[a](", "<!-- ", "_", "*a ", "[", "$a "])
def test_a_paragraph_with_thousands_of_signs_is_shown_as_typed(piece):
    dense = f"*x* {piece * 20_000}x"
    for html in (html_of(f"{dense}\n\n*Next*"), notes_as_html(f"{dense}\n\n*Next*", no_image)):
        assert dense.replace("<", "&lt;") in html
        assert "<em>Next</em>" in html


def test_a_heading_of_underscores_is_shown_as_typed():
    assert f">a{'_' * 20_000}b</h1>" in html_of(f"# a{'_' * 20_000}b")


def test_a_few_open_links_are_too_many_but_long_lists_and_tables_of_links_are_not():
    assert "<em>" not in html_of("*x* " + "[a](" * 30)
    assert html_of("- [*a*](b)\n" * 800).count("<em>") == 800
    assert html_of("|a|\n|-|\n" + "|[*a*](b)|\n" * 800).count("<em>") == 800
