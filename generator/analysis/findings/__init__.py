"""Facts -> findings. To add a rule, declare it with `@rule` in a module here, and give it its place in `ORDER`."""

from collections.abc import Collection

from generator.analysis.facts import Facts
from generator.analysis.findings import (
    bookkeeping,
    degradation,
    extremes,
    frozen_evaluation,
    gradient_spike,
    loss_scale,
    loss_shocks,
    no_updates,
    not_learning,
    numerics,
    overfitting,
    plateau,
    progress,
    saturation,
)
from generator.analysis.findings.reinforcement import dead_reward, entropy, kl, lopsided, spread, truncation
from generator.analysis.findings.selection import direction, disagreement, missing_best
from generator.analysis.stats.curve import MIN_ROWS
from generator.model.finding import LEVELS, Diagnosis, Finding

__all__ = ["RULES", "diagnose"]

# A cause comes before its effects, because a rule can only be silenced by an earlier one.
ORDER = (
    numerics.divergence,
    direction.wrong_direction,
    numerics.broken_evaluation,
    numerics.non_finite,
    saturation.saturation,
    no_updates.no_updates,
    progress.in_warmup,
    extremes.stuck_metric,
    extremes.perfect_score,
    frozen_evaluation.frozen_evaluation,
    truncation.truncated_completions,
    kl.kl_blowup,
    entropy.entropy_collapse,
    spread.no_reward_spread,
    degradation.degradation,
    lopsided.lopsided_reward,
    dead_reward.dead_reward,
    loss_shocks.loss_jump,
    not_learning.not_learning,
    loss_shocks.loss_spike,
    overfitting.overfitting,
    missing_best.best_not_saved,
    disagreement.metrics_disagree,
    gradient_spike.gradient_spike,
    progress.still_improving,
    plateau.plateau,
    bookkeeping.resumed,
    bookkeeping.evaluation_cost,
    loss_scale.loss_scale,
    bookkeeping.tail_not_evaluated,
)
# Which weights are best is of no interest in a run whose score is no result.
_MOOT_WITHOUT_A_RESULT = ("best-not-saved", "metrics-disagree", "still-improving", "tail-not-evaluated")

RULES = {rule.name: rule for rule in ORDER}


def diagnose(facts: Facts, ignored: Collection[str]) -> Diagnosis:
    """What the rules find in a run, less the findings of the ignored ones.

    An ignored rule still runs: ignoring a cause neither brings up its effects nor makes a dead run's score a result.
    """
    findings: list[Finding] = []
    checked: list[str] = []
    for rule in ORDER:
        if any(finding.rule in rule.silenced_by for finding in findings):
            continue
        if not rule.needs(facts):
            continue
        checked.append(rule.name)
        findings += rule.apply(facts)
    findings.sort(key=lambda finding: LEVELS.index(finding.level))
    voided_by = _first_to_void_score(findings)
    if voided_by:
        findings = [finding for finding in findings if finding.rule not in _MOOT_WITHOUT_A_RESULT]

    return Diagnosis(
        findings=tuple(finding for finding in findings if finding.rule not in ignored),
        checked=tuple(name for name in checked if name not in ignored),
        has_enough_rows=len(facts.run.history.series(facts.run.training_key)) >= MIN_ROWS,
        voided_by=voided_by,
        ignored=frozenset(ignored),
    )


def _first_to_void_score(findings: list[Finding]) -> Finding | None:
    for finding in findings:
        if finding.voids_score:
            return finding
    return None
