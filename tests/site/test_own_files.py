"""A run's `images`, images in notes, and the `static` folder."""

import base64
import re
from urllib.parse import unquote

import pytest
from PIL import Image

import generator
from tests.runs import scored, snapshot, write

SCRIPTED_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><script>alert(1)</script></svg>'


def draw(path, colour="red"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (4, 4), colour).save(path)
    return path.read_bytes()


@pytest.fixture
def configure(tmp_path):
    write(tmp_path / "runs" / "a")
    return (tmp_path / "site_config.yaml").write_text


def shown_images(page):
    addresses = re.findall(r'<img [^>]*src="([^"]+)"', page.read_text(encoding="utf-8"))
    return [(page.parent / address).read_bytes() for address in addresses]


def test_each_run_shows_its_own_images_and_nothing_else_is_copied(cli, tmp_path, configure):
    write(tmp_path / "runs" / "b")
    of_a = draw(tmp_path / "runs" / "a" / "matrix.png", "red")
    of_b = draw(tmp_path / "runs" / "b" / "matrix.png", "blue")
    private = draw(tmp_path / "runs" / "a" / "data" / "patient.png", "green")
    configure('runs: [{path: runs, images: ["*"]}]')
    assert cli("build").err == ""
    assert shown_images(tmp_path / "output" / "runs" / "a" / "index.html") == [of_a]
    assert shown_images(tmp_path / "output" / "runs" / "b" / "index.html") == [of_b]
    assert private not in snapshot(tmp_path / "output").values()


def test_images_in_notes_lie_beside_the_config_or_in_the_run_s_folder(cli, tmp_path, configure):
    beside_config = draw(tmp_path / "figures" / "my plot.png", "red")
    in_run = draw(tmp_path / "runs" / "a" / "samples.png", "blue")
    configure("""
        description: "![](figures/my%20plot.png)"
        runs: [{path: runs, notes: "![a](<figures/my plot.png>) ![b](samples.png) ![c](https://example.org/c.png)"}]
    """)
    assert cli("build").err == ""
    assert shown_images(tmp_path / "output" / "index.html") == [beside_config]
    assert shown_images(tmp_path / "output" / "runs" / "a" / "index.html") == [beside_config, in_run]


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("images: missing.png", "`missing.png` matches no image"),
        ('notes: "![](missing.png)"', "missing.png: no such image"),
        ('notes: "![](site_config.yaml)"', "not an image"),
    ],
)
def test_a_missing_image_is_a_warning(cli, configure, keys, warning):
    configure(f"runs: [{{path: runs, {keys}}}]")
    result = cli("build")
    assert result.status == 0
    assert warning in result.err


def test_python_warns_of_a_missing_image(build, tmp_path):
    with pytest.warns(UserWarning, match="matches no image"):
        build(runs=[{"path": write(tmp_path / "a"), "images": ["missing.png"]}])


def test_the_static_folder_is_copied_without_hidden_files_or_what_lies_outside(cli, tmp_path, configure):
    logo = draw(tmp_path / "extra" / "art" / "logo.png")
    (tmp_path / "extra" / "paper 1.pdf").write_bytes(b"%PDF")
    (tmp_path / "extra" / ".env").write_text("TOKEN=1")
    (tmp_path / "extra" / "link").symlink_to(tmp_path / "runs")
    configure("runs: runs\nstatic: extra")
    assert "links to a place outside" in cli("build").err
    assert snapshot(tmp_path / "output" / "static") == {"art/logo.png": logo, "paper 1.pdf": b"%PDF"}


def test_files_that_are_no_longer_named_leave_the_site(cli, tmp_path, configure):
    draw(tmp_path / "extra" / "art" / "logo.png")
    draw(tmp_path / "runs" / "a" / "matrix.png")
    configure("runs: [{path: runs, images: matrix.png}]\nstatic: extra")
    cli("build")
    assert cli("build").status == 0
    configure("runs: runs")
    cli("build")
    assert not (tmp_path / "output" / "static").exists()
    assert not (tmp_path / "output" / "images").exists()


@pytest.mark.parametrize(("folder", "message"), [("nowhere", "there is no folder"), (".", "holds the output folder")])
def test_a_wrong_static_folder_is_an_error(tmp_path, configure, folder, message):
    configure(f"runs: runs\nstatic: {folder}")
    with pytest.raises(generator.ReportError, match=message):
        generator.build_site(tmp_path / "site_config.yaml")


def test_a_published_svg_holds_the_drawing_only_as_an_image(cli, tmp_path, configure):
    (tmp_path / "runs" / "a" / "plot.svg").write_text(SCRIPTED_SVG)
    configure("runs: [{path: runs, images: plot.svg}]")
    cli("build")
    (published,) = shown_images(tmp_path / "output" / "runs" / "a" / "index.html")
    assert b"<script" not in published
    assert base64.b64encode(SCRIPTED_SVG.encode()) in published


def test_the_one_file_report_embeds_images_and_the_header_s_logo(cli, tmp_path, configure):
    images = [
        draw(tmp_path / "static" / "logo.png", "red"),
        draw(tmp_path / "sketch.png", "green"),
        draw(tmp_path / "runs" / "a" / "matrix.png", "blue"),
    ]
    (tmp_path / "look").mkdir()
    (tmp_path / "look" / "header.html").write_text('<img alt="Logo" src="{{ root }}static/logo.png">')
    configure("""
        static: static
        templates: look
        runs: [{path: runs/a, images: [matrix.png, gone.png], notes: "![](sketch.png)"}]
    """)
    result = cli("card", "a", "--into", "runs/a", "--step", "400")
    page = (tmp_path / "runs" / "a" / "training-report.html").read_text(encoding="utf-8")
    embedded = re.findall(r'<img [^>]*src="data:image/png;base64,([^"]+)"', page)
    assert [base64.b64decode(text) for text in embedded] == images
    assert "`gone.png` matches no image" in result.out


@pytest.mark.parametrize("address", ["figures/my plot.png", "figures/my%20plot.png?raw=true", r"figures\my plot.png"])
def test_an_image_is_found_however_its_address_is_typed(cli, tmp_path, configure, address):
    image = draw(tmp_path / "figures" / "my plot.png")
    configure(f"runs: runs\ndescription: '![]({address})'")
    assert cli("build").err == ""
    assert shown_images(tmp_path / "output" / "index.html") == [image]


def linked_files(page):
    """The content of what each link with the text `here` leads to."""
    addresses = re.findall(r'<a href="([^"#]+)[^>]*>here</a>', page.read_text(encoding="utf-8"))
    return [(page.parent / unquote(address)).read_bytes() for address in addresses]


def test_links_to_users_files_work_in_write_ups_notes_and_descriptions(cli, tmp_path, configure):
    write(tmp_path / "runs" / "b", scored(0.5))
    write(tmp_path / "runs" / "c", scored(0.6))
    image = draw(tmp_path / "my plot.png")
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra" / "data.csv").write_text("a,b")
    links = "[here](my%20plot.png?raw=true) [here](extra/data.csv) [here](report.md#top)"
    (tmp_path / "report.md").write_text(f"{links} ![](my%20plot.png)")
    configure(f"""
        static: extra
        pages: report.md
        description: '{links}'
        boards: {{main: {{description: '{links}'}}}}
        runs: [{{path: runs, board: main, notes: '{links}'}}]
    """)
    assert cli("build").err == ""
    site = tmp_path / "output"
    write_up = site / "pages" / "report" / "index.html"
    files = [image, b"a,b", write_up.read_bytes()]
    assert linked_files(write_up) == linked_files(site / "runs" / "a" / "index.html") == files
    assert linked_files(site / "index.html") == files * 2


def test_a_pattern_or_a_link_that_fails_for_many_runs_warns_once(cli, tmp_path, configure):
    for name in "bcd":
        write(tmp_path / "runs" / name)
    draw(tmp_path / "runs" / "b" / "matrix.png")
    configure('runs: [{path: runs, images: matrix.png, notes: "[plan](plan.md)"}]')
    link, pattern = cli("build").err.splitlines()
    assert "the link to `plan.md` leads nowhere" in link
    assert "a, c and d: `images`: `matrix.png` matches no image" in pattern
