import numpy as np
import pytest

from generator.charts.series import bucket_means, extremes, useful_range, with_gaps_of
from generator.model.series import Series
from generator.readers.state import read_state
from tests.runs import EXAMPLES, NAN, REPORTED


def loss_of(folder):
    return read_state(folder / "trainer_state.json").history.training["loss"]


def test_thinning_keeps_both_ends_and_the_spike():
    steps = extremes(loss_of(REPORTED / "spike-survives-thinning"), 10).steps.tolist()
    assert {10, 230, 400} <= set(steps)
    assert len(steps) <= 10


def test_means_are_unbiased_where_extremes_are_not():
    values = np.random.default_rng(0).lognormal(0, 1, 100_000)
    values[5] = NAN
    series = Series(np.arange(100_000), values)
    assert bucket_means(series).values.mean() == pytest.approx(np.nanmean(values), rel=1e-3)
    assert extremes(series).values.max() == np.nanmax(values)


def test_a_first_loss_that_dwarfs_the_rest_is_off_the_axis_and_an_ordinary_fall_is_not():
    assert useful_range(loss_of(EXAMPLES / "mms-1b-bemba").values)[1] < 1
    steady = loss_of(EXAMPLES / "resnet50").values
    assert useful_range(steady) == (steady.min(), steady.max())


def test_a_thinned_series_breaks_where_the_whole_one_does():
    values = np.ones(10_000)
    values[4_000:4_500] = np.nan
    values[9_000:] = np.inf
    whole = Series(np.arange(10_000), values)
    thinned = with_gaps_of(whole, extremes(whole, most=100))
    assert thinned.steps[np.isnan(thinned.values)].tolist() == [4_000, 9_000]
    assert (np.diff(thinned.steps) > 0).all()
