import numpy as np
import pytest

from generator.analysis.curves import describe_schedule
from generator.model.series import Series

WARM_UP = np.linspace(1e-5, 9e-5, 9)
SHARE = np.linspace(0, 1, 91)


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        (np.full(100, 1e-4), "Constant at 1e-4."),
        (np.r_[WARM_UP, 1e-4 * (1 - SHARE)], "Warm-up to 1e-4 by step 10, then a linear decay to 0."),
        (np.r_[WARM_UP, 5e-5 * (1 + np.cos(np.pi * SHARE))], "Warm-up to 1e-4 by step 10, then a cosine decay to 0."),
        (np.r_[WARM_UP, 1e-4 / np.sqrt(1 + 99 * SHARE)], "Warm-up to 1e-4 by step 10, then a decay to 1e-5."),
        (np.r_[WARM_UP, np.full(91, 1e-4)], "Warm-up to 1e-4 by step 10, then constant."),
        (WARM_UP, "Still warming up, to 9e-5 by step 9."),
        (np.tile(np.linspace(1e-4, 0, 50), 2), "Starts at 1e-4, then cycles or restarts, ending at 0."),
    ],
)
def test_the_schedule_is_told_as_the_log_shows_it(rates, words):
    assert describe_schedule(Series(np.arange(1, len(rates) + 1), rates), 100) == words
