import statistics

import pytest

from generator.analysis.stats.significance import (
    Estimate,
    Sample,
    proportion,
    sampling_margin,
    standard_deviation,
    welch_margin,
    wilson_interval,
    without_value,
)


def test_the_wilson_interval_stays_within_zero_and_one():
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(1.0, 10) == pytest.approx((0.7225, 1.0), abs=1e-4)


def test_two_samples_of_three_have_four_degrees_of_freedom():
    assert welch_margin(Sample(1.0, 3), Sample(1.0, 3)) == pytest.approx(2.776 * (2 / 3) ** 0.5)


def test_samples_without_spread_excuse_no_gap():
    assert welch_margin(Sample(0.0, 3), Sample(0.0, 2)) == 0


def test_the_standard_deviation_is_the_samples_and_zero_for_equal_values():
    assert standard_deviation([0.5, 0.52, 0.54]) == pytest.approx(0.02)
    assert standard_deviation([0.1, 0.1, 0.1]) == 0


def test_a_value_can_be_taken_out_of_a_sample():
    values = [0.5, 0.52, 0.47, 0.9]
    rest = without_value(Sample(statistics.stdev(values), 4), statistics.fmean(values), 0.9)
    assert rest == pytest.approx((statistics.stdev(values[:3]), 3))


def test_two_rates_get_the_pooled_two_proportion_test():
    z_score = 1.96 * 0.035 / sampling_margin(proportion(0.9, 1000), proportion(0.865, 1000))
    assert z_score == pytest.approx(2.430, abs=1e-3)


def test_standard_errors_add_in_squares_so_overlapping_intervals_can_differ():
    assert sampling_margin(Estimate(0.5, 0.03), Estimate(0.62, 0.04)) == pytest.approx(1.96 * 0.05)
