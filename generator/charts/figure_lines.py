"""The lines of a figure: one run's values, or the mean of a setting's seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from generator.charts.description import Line, Look
from generator.charts.figure_axis import FigureAxis
from generator.charts.run_charts import describe_line
from generator.charts.seeds import seed_band
from generator.charts.thinning import bucket_means, extremes, with_gaps_of
from generator.model.report import Report
from generator.model.series import Series

ABSURD_HEIGHTS = 1000  # a value so many heights of the chart away would hold a moving average off it for long


@dataclass(frozen=True)
class Pen:
    """How the lines of one figure are drawn. No line gets more than `most_points`."""

    axis: FigureAxis
    smoothing: float
    most_points: int

    def run_line(self, report: Report, key: str, label: str, look: Look) -> Line:
        """A run's values. If they are smoothed, the line's `means` have the result."""
        line = describe_line(report.log, key, report.log.measured(key), look)
        means = None
        if line.style == "noisy" and self.smoothing:
            means = self._placed(report, self._trend(report, line))
        points = self._placed(report, extremes(line.points, self.most_points))
        return replace(line, key=f"{report.identity.id}/{key}", label=label, points=points, means=means)

    def seeds_line(self, reports: Sequence[Report], key: str, label: str, look: Look) -> tuple[Line, int | None]:
        """The seeds' mean and band; and, if some seeds end early, the last tick that all of them reach."""
        lines = [describe_line(report.log, key, report.log.with_gaps(key), look) for report in reports]
        trends = [self._placed(report, self._trend(report, line)) for report, line in zip(reports, lines, strict=True)]
        band = seed_band(trends)
        low = min(line.usual_range[0] for line in lines)
        high = max(line.usual_range[1] for line in lines)
        line = replace(
            lines[0],
            key=f"{reports[0].identity.id}/{key}",
            label=label,
            points=band.mean,
            means=None,
            band=(band.lows, band.highs),
            usual_range=(low, high),
        )
        return line, band.last_full_step

    def _trend(self, report: Report, line: Line) -> Series:
        """The line's values, smoothed if they are noisy, and few enough. A broken run's trend ends where it broke."""
        series = line.means or line.points
        if line.style == "noisy" and self.smoothing:
            series = series.before(report.log.divergence_step) or series
            series = smoothed(series, self.smoothing, line.usual_range)
        if len(series) <= self.most_points:
            return series
        return with_gaps_of(series, bucket_means(series, self.most_points))

    def _placed(self, report: Report, series: Series) -> Series:
        ticks = self.axis.ticks(report.log.run, series.steps)
        is_new_place = np.append(True, ticks[1:] > np.maximum.accumulate(ticks)[:-1])
        return Series(ticks, series.values)[is_new_place]


def smoothed(series: Series, weight: float, usual_range: tuple[float, float]) -> Series:
    """TensorBoard's debiased moving average, in which a gap stays a gap. `movingAverage` does so on a page."""
    low, high = usual_range
    reach = ABSURD_HEIGHTS * (high - low) or np.inf
    mean = 0.0
    mass = 0.0
    means = []
    for value in series.values.tolist():
        if math.isfinite(value) and low - reach <= value <= high + reach:
            mass = weight * mass + (1 - weight)
            mean += (value - mean) * (1 - weight) / mass
        if mass and math.isfinite(value):
            means.append(mean)
        else:
            means.append(value)
    return Series(series.steps, np.array(means))
