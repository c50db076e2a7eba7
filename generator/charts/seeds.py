"""Several seeds of one setting, drawn as one line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from generator.model.series import Floats, Series


@dataclass(frozen=True)
class SeedBand:
    """The seeds' mean, with their lowest and highest value at each of its steps.

    Where seeds differ in length, the mean goes on with those that are left. `last_full_step` is then the last step
    that all of them reach.
    """

    mean: Series
    lows: Floats
    highs: Floats
    last_full_step: int | None


def seed_band(seeds: Sequence[Series]) -> SeedBand:
    """The band of these series, which are not empty, at the steps of the one that goes furthest.

    A step at which any seed has a gap is left out, since the other seeds would flatter the setting.
    """
    steps = max(seeds, key=lambda seed: seed.step(-1)).steps
    shortest_end = min(seed.step(-1) for seed in seeds)
    last_full_step = None
    if shortest_end < steps[-1]:
        last_full_step = shortest_end

    values = np.array([np.interp(steps, seed.steps, seed.values, left=np.nan, right=np.nan) for seed in seeds])
    is_reached = np.array([(seed.step(0) <= steps) & (steps <= seed.step(-1)) for seed in seeds])
    has_no_gap = (np.isfinite(values) == is_reached).all(axis=0)
    values = values[:, has_no_gap]
    mean = Series(steps[has_no_gap], np.nanmean(values, axis=0))
    return SeedBand(mean, np.nanmin(values, axis=0), np.nanmax(values, axis=0), last_full_step)
