"""How far a score may lie from the baseline's and still count as the same."""

import math
from dataclasses import dataclass
from typing import Literal

from generator.analysis.boards.roster import score_of
from generator.analysis.boards.uncertainty import FEWEST_SEEDS, sampling_noise
from generator.analysis.stats.significance import NORMAL_CRITICAL_VALUE, Sample, without_value
from generator.model.board import SeedGroup
from generator.model.report import Report

DEFAULT_SHARE = 0.01  # of the baseline's score, where nothing measures the noise


@dataclass(frozen=True)
class Allowance:
    """`amount` is in the metric's units, and `source` says where it comes from."""

    amount: float
    source: Literal["tolerance", "seeds", "examples", "result", "default"]


def find_allowance(
    report: Report, baseline: Report, tolerance: float | None, baseline_seeds: Sample | None
) -> Allowance:
    """The tolerance if one is given, else the noise where that is measured, else a share of the baseline's score."""
    if tolerance is not None:
        return Allowance(tolerance, "tolerance")

    if baseline_seeds is not None and baseline_seeds.size >= FEWEST_SEEDS and baseline_seeds.deviation > 0:
        # Both runs are one draw from that spread. Student's t would be so wide for a few seeds that nothing failed.
        deviation_of_gap = math.sqrt(2) * baseline_seeds.deviation
        return Allowance(NORMAL_CRITICAL_VALUE * deviation_of_gap, "seeds")

    margin = sampling_noise([report], [baseline])
    if margin is not None and report.scoring.result:
        return Allowance(margin, "result")
    if margin is not None:
        return Allowance(margin, "examples")
    return Allowance(DEFAULT_SHARE * abs(score_of(baseline)), "default")


def seed_sample(baseline_group: SeedGroup | None, report: Report, report_group: SeedGroup | None) -> Sample | None:
    """The spread of the baseline's seeds. The run under test is left out, or a bad one would excuse itself."""
    if baseline_group is None or baseline_group.spread is None or baseline_group.repeat_kind != "seed":
        return None
    sample = Sample(baseline_group.spread, len(baseline_group.places))
    if report_group is baseline_group:
        return without_value(sample, baseline_group.mean, score_of(report))
    return sample
