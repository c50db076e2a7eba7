"""Findings that bear on which weights to take. They set limits, and leave the choice to `Facts.advised`."""

from dataclasses import replace

from generator.analysis.facts import Facts
from generator.model.finding import Diagnosis, Finding


def with_lasting_harm(facts: Facts, diagnosis: Diagnosis) -> Facts:
    """Return the facts with the earliest step after which a finding shows the weights to be harmed for good."""
    limits = [finding.sound_until for finding in diagnosis.findings if finding.sound_until is not None]
    return replace(facts, sound_until=min(limits, default=None))


def with_advised_weights(diagnosis: Diagnosis, facts: Facts) -> Diagnosis:
    """Open the advice of each finding about the weights with a sentence that agrees with the verdict."""
    is_usable = not diagnosis.voided_by and not diagnosis.lack_of_gain
    findings = []
    for finding in diagnosis.findings:
        sentence = _ban(finding, facts)
        if sentence is None and finding.steers_weights and is_usable:
            sentence = _what_to_take(facts)
        if sentence:
            findings.append(replace(finding, advice=f"{sentence} {finding.advice}"))
        else:
            findings.append(finding)
    return replace(diagnosis, findings=tuple(findings))


def _ban(finding: Finding, facts: Facts) -> str | None:
    """Rule out the weights that the finding shows to be harmed, unless a measurement vouches for some of them."""
    if finding.sound_until is None or (facts.advised and facts.advised.step > finding.sound_until):
        return None
    return f"Use no weights from after {facts.run.timeline.place(finding.sound_until)}."


def _what_to_take(facts: Facts) -> str | None:
    if facts.advised is None:
        return None
    return f"Take {facts.advised.name}{facts.advised.proviso}."
