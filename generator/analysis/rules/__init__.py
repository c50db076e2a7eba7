"""Collect the rules that this package's modules declare, and apply them to a run or a board.

To add a rule, decorate its check with `@Rule(...)` in any module here, and describe it in docs/findings.md.
"""

import importlib
import pkgutil
from collections.abc import Collection

from generator.analysis.facts import Facts
from generator.analysis.rules.base import Rule
from generator.model.board import Board
from generator.model.report import LEVELS, Diagnosis, Finding


def _declared_rules() -> list[Rule]:
    rules = []
    for module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
        members = vars(importlib.import_module(module.name)).values()
        rules += [member for member in members if isinstance(member, Rule)]
    return sorted(rules, key=lambda rule: rule.order)


RULES = {rule.name: rule for rule in _declared_rules()}


def diagnose(facts: Facts, ignored: Collection[str]) -> Diagnosis:
    """Apply the rules to a run, and leave out the findings of the `ignored` rules.

    An ignored rule still runs: ignoring a cause neither brings up its effects nor makes a dead run's score a result.
    """
    findings: list[Finding] = []
    checked: list[str] = []
    for rule in RULES.values():
        if rule.subject == "run" and not _is_silenced(rule, findings) and rule.needs(facts):
            checked.append(rule.name)
            findings += rule.apply(facts)
    findings.sort(key=lambda finding: LEVELS.index(finding.level))
    voided_by = next((finding for finding in findings if finding.voids_score), None)
    if voided_by:
        findings = [finding for finding in findings if not RULES[finding.rule].moot_without_result]

    return Diagnosis(
        findings=tuple(finding for finding in findings if finding.rule not in ignored),
        checked=tuple(name for name in checked if name not in ignored),
        training_rows=len(facts.run.history.series(facts.run.training_key)),
        voided_by=voided_by,
        ignored=frozenset(ignored),
    )


def examine_board(board: Board) -> tuple[Finding, ...]:
    """Apply the rules to a board. Each starts from the leader, so a board whose leader is dead or alone has none.

    For the same reason, a rule that is ignored for the leader is ignored for the board.
    """
    if len(board.seed_groups) < 2 or board.seed_groups[0].is_dead:
        return ()
    if any(report.identity.is_only_a_baseline for report in board.reports):
        return ()  # these runs are being tested against a baseline, and are no sweep to continue

    findings: list[Finding] = []
    for rule in RULES.values():
        if rule.subject == "board" and not _is_silenced(rule, findings):
            findings += rule.apply(board)
    ignored = board.seed_groups[0].best_run.diagnosis.ignored
    return tuple(finding for finding in findings if finding.rule not in ignored)


def _is_silenced(rule: Rule, earlier_findings: list[Finding]) -> bool:
    return any(finding.rule in rule.silenced_by for finding in earlier_findings)
