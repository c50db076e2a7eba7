import numpy as np
import pytest

from generator.analysis.stats.robust import resolution
from generator.analysis.stats.trends import measure_decline, measure_gain, scatter


def test_a_straight_rise_is_measured_from_end_to_end():
    gain = measure_gain(np.linspace(2, 5, 30))
    assert (gain.size, gain.largest_likely) == pytest.approx((3, 3))
    assert gain.is_certain


def test_a_gain_in_the_first_rows_counts_though_the_line_is_nearly_flat():
    values = np.random.default_rng(0).normal(1, 0.1, 500)
    values[:3] = 0.3
    assert measure_gain(values).is_certain


@pytest.mark.parametrize("rows", [30, 300])
def test_pure_noise_seldom_shows_a_gain(rows):
    samples = np.random.default_rng(0).normal(0, 1, (500, rows))
    assert sum(measure_gain(values).is_measurable for values in samples) < 30


def test_two_rows_neither_show_nor_rule_out_a_gain():
    gain = measure_gain(np.array([0.0, 9.0]))
    assert (gain.is_measurable, gain.largest_likely) == (False, np.inf)


def test_a_series_that_is_mostly_zero_has_scatter():
    values = (np.random.default_rng(0).random(2000) < 0.1).astype(float)
    assert scatter(values) == pytest.approx(0.3, abs=0.02)


def test_a_decline_is_taken_from_a_level_that_held():
    values = np.r_[np.zeros(10), 3, np.zeros(9), np.full(10, 2), np.ones(10)]
    decline = measure_decline(values, noise=0.1)
    assert (decline.best_row, decline.best, decline.end) == (22, 2, 1)


@pytest.mark.parametrize(
    ("values", "unit"), [([2, 30], 1), ([0.5, 0.25], 0.01), ([np.float32(0.1234)], 1e-4), ([np.pi / 1e4], 0)]
)
def test_resolution_is_the_last_decimal_in_use(values, unit):
    assert resolution(np.array(values, dtype=float)) == pytest.approx(unit)
