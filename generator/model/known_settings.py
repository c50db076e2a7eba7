"""A run's settings, with what its log shows in place of those that it doesn't record."""

from collections.abc import Sequence

from generator.model import words
from generator.model.report import Report
from generator.model.settings import PEAK_RATE, Value, without_repeated_batch_size

SAME_RATE_FACTOR = 1.2  # the logged peaks of one schedule differ by less, whichever steps were logged


def known_settings(report: Report) -> dict[str, Value]:
    """The recorded settings, and the highest logged learning rate if `learning_rate` is not among them."""
    settings = without_repeated_batch_size(report.settings)
    peak_rate = report.training.peak_learning_rate
    if peak_rate and has_only_a_bound_on_rate(report):
        # As text, the bound can't be taken for a number by advice, a chart or a filter.
        settings[PEAK_RATE] = f"at least {words.setting(peak_rate, PEAK_RATE)}"
    elif peak_rate and "learning_rate" not in settings:
        settings[PEAK_RATE] = float(f"{peak_rate:.2g}")  # the true peak mostly falls between two logged steps
    return settings


def has_only_a_bound_on_rate(report: Report) -> bool:
    """Tells whether the run records no learning rate, and its log may have missed the peak by far."""
    return "learning_rate" not in report.settings and report.training.peak_rate_evidence == "inferred"


def peak_rate_varies(reports: Sequence[Report]) -> bool:
    """Whether the runs that record no learning rate logged clearly different ones."""
    peak_rates = []
    for report in reports:
        if "learning_rate" not in report.settings and report.training.peak_learning_rate:
            peak_rates.append(report.training.peak_learning_rate)
    if not peak_rates:
        return False
    return max(peak_rates) > SAME_RATE_FACTOR * min(peak_rates)
