"""The list of rules, and the findings that they give for a run."""

from collections.abc import Collection

from generator.analysis.facts import Facts
from generator.analysis.rules.broken_training import broken_evaluation, degradation, divergence, non_finite
from generator.analysis.rules.evaluation import frozen_evaluation, overfitting, perfect_score, stuck_metric
from generator.analysis.rules.misleading_figures import evaluation_cost, loss_scale, resumed, tail_not_evaluated
from generator.analysis.rules.no_learning import no_updates, not_learning, saturation
from generator.analysis.rules.policy import entropy_collapse, kl_blowup, truncated_completions
from generator.analysis.rules.rewards import dead_reward, lopsided_reward, no_reward_spread
from generator.analysis.rules.spikes import gradient_spike, loss_jump, loss_spike
from generator.analysis.rules.training_length import in_warmup, plateau, still_improving
from generator.analysis.rules.weights import best_not_saved, metrics_disagree, wrong_direction
from generator.analysis.stats.trends import MIN_ROWS
from generator.model.report import LEVELS, Diagnosis, Finding

__all__ = ["RULES", "diagnose"]

# A cause comes before its effects, because a rule can only be silenced by an earlier one.
ORDER = (
    divergence,
    wrong_direction,
    broken_evaluation,
    non_finite,
    saturation,
    no_updates,
    in_warmup,
    stuck_metric,
    perfect_score,
    frozen_evaluation,
    truncated_completions,
    kl_blowup,
    entropy_collapse,
    no_reward_spread,
    degradation,
    lopsided_reward,
    dead_reward,
    loss_jump,
    not_learning,
    loss_spike,
    overfitting,
    best_not_saved,
    metrics_disagree,
    gradient_spike,
    still_improving,
    plateau,
    resumed,
    evaluation_cost,
    loss_scale,
    tail_not_evaluated,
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
