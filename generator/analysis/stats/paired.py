"""Two-sided tests of whether two runs differ on the same examples."""

import math

from generator.model.series import Floats

_MOST_TERMS = 10_000
_CONVERGED = 1e-15
_TINY = 1e-300


def mcnemar_p_value(fixed: int, broken: int) -> float:
    """Return the chance of a split at least this uneven, if each changed example were as likely to go either way."""
    if abs(fixed - broken) <= 1:
        return 1.0
    fewer, more = sorted((fixed, broken))
    return min(1.0, 2 * _incomplete_beta(more, fewer + 1, 0.5))  # the binomial distribution's tail


def paired_t_p_value(differences: Floats) -> float:
    """Return the p-value of Student's t-test that the differences have a mean of zero."""
    freedom = len(differences) - 1
    mean = float(differences.mean())
    if freedom < 1 or mean == 0:
        return 1.0
    variance_of_mean = float(differences.var(ddof=1)) / len(differences)
    if variance_of_mean == 0:
        return mcnemar_p_value(len(differences), 0)  # all moved alike, so only their number is evidence
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + mean**2 / variance_of_mean))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, from its continued fraction (DLMF 8.17.22) by Lentz's method."""
    if x <= 0:
        return 0.0
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)  # the fraction converges quickly only on one side
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    factor = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a

    fraction, numerators, denominators = 1.0, 1.0, 0.0
    for index in range(1, _MOST_TERMS):
        m = index // 2
        if index % 2:
            term = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        else:
            term = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        denominators = 1 / (1 + term * denominators or _TINY)
        numerators = 1 + term / numerators or _TINY
        fraction *= numerators * denominators
        if abs(numerators * denominators - 1) < _CONVERGED:
            break
    return factor / fraction
