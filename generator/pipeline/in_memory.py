"""The stages for runs that are already in memory, and so need no plan."""

from collections.abc import Sequence

from generator.analysis.boards import form_standings
from generator.analysis.facts import derive_facts
from generator.analysis.report import write_report
from generator.charts.panels import with_panels
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.run import Identity, Run


def judge_in_memory(runs: Sequence[tuple[Identity, Run]], config: Config) -> Standings:
    """The runs analysed and ranked, each with its log. The config's own `runs` play no part."""
    reports = []
    for identity, run in runs:
        facts = derive_facts(run, (config.rank_by,), config.metrics)
        report = write_report(facts, identity, None, frozenset(config.ignore_findings), config.metrics)
        reports.append(with_panels(report))
    return form_standings(reports, [], config)
