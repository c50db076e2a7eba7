"""Python and the browser round, smooth and average alike. tests/js/arithmetic.test.js runs the same cases."""

import json

import numpy as np
import pytest

import generator
from generator.analysis.stats.significance import standard_deviation
from generator.charts.figure import smoothed
from generator.charts.series import seed_band
from generator.model import words
from generator.model.series import Series
from generator.site.assets import TEMPLATES, constants_module
from tests.runs import NAN, TEST_DATA, scored, write

CASES = json.loads((TEST_DATA / "arithmetic.json").read_bytes())


def series(steps, values):
    return Series(np.array(steps), np.array(values, dtype=float))


def test_the_browsers_constants_are_pythons():
    file = TEMPLATES / "static" / "js" / "core" / "constants.js"
    assert file.read_text(encoding="utf-8") == constants_module(), f"write `constants_module()` to {file}"


@pytest.mark.parametrize(("value", "digits", "text"), CASES["numbers"])
def test_numbers(value, digits, text):
    assert words.number(float(value), digits) == text


@pytest.mark.parametrize(("values", "deviation"), CASES["deviations"])
def test_deviations(values, deviation):
    assert standard_deviation(values) == pytest.approx(deviation, abs=0, rel=1e-12)


@pytest.mark.parametrize("case", CASES["smoothing"], ids=lambda case: case["case"])
def test_smoothing(case):
    trend = smoothed(series(range(len(case["values"])), case["values"]), case["weight"], case["range"])
    np.testing.assert_allclose(trend.values, np.array(case["smoothed"], dtype=float))


@pytest.mark.parametrize("case", CASES["seeds"], ids=lambda case: case["case"])
def test_seeds(case):
    band = seed_band([series(*seed) for seed in case["seeds"]])
    np.testing.assert_allclose(np.transpose([band.mean.steps, band.mean.values, band.lows, band.highs]), case["rows"])
    assert band.last_full_step == case["lastFullStep"]


@pytest.mark.parametrize(
    ("first", "second", "means"),
    [
        ([0.2, NAN, 0.4, 0.4], [0.4, 0.9, 0.6, 0.8], [0.3, 0.5, 0.6]),
        ([0.2, NAN, 0.4, NAN], [NAN, 0.9, NAN, 0.8], []),
    ],
)
def test_a_figure_invents_no_value_for_a_seeds_gap(tmp_path, first, second, means):
    for seed, values in enumerate((first, second)):
        write(tmp_path / f"seed{seed}", scored(0.95, "eval_accuracy", evals={"eval_f1": values}))
    spec = generator.load(tmp_path).chart(metric="eval_f1").to_dict()
    dots = [row["y"] for rows in spec["datasets"].values() for row in rows if "shape" in row]
    assert dots == pytest.approx(means)
