"""What is downloaded is what was seen."""

import json
import re

from tests.browser.marks import chart, downloaded
from tests.runs import TRAINER, csv_rows, falling, state, write


def saved(page, title, choice):
    figure = chart(page, title)
    figure.get_by_text("Save").click()
    return downloaded(page, figure.get_by_role("button", name=choice)).decode()


def saved_rows(page, title):
    return csv_rows(saved(page, title, "CSV"))


def test_a_diverged_runs_spec_marks_the_finding_and_has_no_false_zero(visit_run):
    spec = json.loads(saved(visit_run(TRAINER / "diverged_nan"), "Loss", "Vega-Lite"))
    assert "(1) The loss blew up into NaN." in spec["title"]["subtitle"]
    assert "1" in [mark["text"] for mark in spec["datasets"]["marks"]]
    assert 0 not in [row["y"] for row in spec["datasets"]["lines"]]


def test_an_image_of_compared_runs_spells_out_their_findings(visit_site):
    page = visit_site(
        "compare.html?run=diverged_nan&run=healthy_cls", runs=[TRAINER / "diverged_nan", TRAINER / "healthy_cls"]
    )
    assert "(a) diverged_nan: The loss blew up into NaN." in saved(page, "Training loss", "SVG")


def test_an_images_legend_tells_apart_lines_of_one_colour(visit_site, tmp_path):
    names = [f"run{number}" for number in range(8)]
    runs = [write(tmp_path / name, state(falling() + number)) for number, name in enumerate(names)]
    page = visit_site("compare.html?" + "&".join(f"run={name}" for name in names), runs=runs)
    symbols = re.findall(r"role-legend-symbol[^>]*><path ([^>]*)>", saved(page, "Training loss", "SVG"))
    assert len(symbols) == len(set(symbols)) == 8


def test_a_charts_csv_has_the_axis_the_zoom_and_the_smoothing(visit_run, tmp_path):
    page = visit_run(write(tmp_path / "run", state([8, 2, 1, 1])), "?x=share&zoom=40~60&smooth=0.5")
    place = {"step": "20", "epoch": "0.5", "% of planned training": "50"}
    assert saved_rows(page, "Training loss") == [{"series": "loss", **place, "value": "2", "smoothed 0.5": "4"}]


def test_a_long_runs_csv_says_that_it_is_thinned(visit_run, tmp_path):
    rows = saved_rows(visit_run(write(tmp_path / "run", state(falling(6000)))), "Training loss")
    assert rows[0]["note"] == "Thinned from 6,000 rows; trainer-report export history gives them all"
