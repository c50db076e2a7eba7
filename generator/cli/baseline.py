"""Judging runs against a baseline that the command line names: one of them, or a run that is read for the purpose."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from generator import readers
from generator.analysis.boards import form_standings
from generator.config.schema import Config, RunConfig
from generator.model import slugs, words
from generator.model.board import Standings
from generator.model.errors import ReportError, suggestion
from generator.model.report import Report, by_name_and_id
from generator.model.results import shared_methods
from generator.pipeline import Plan, judge, planned
from generator.readers.scrub import without_credentials
from generator.sources.remote.download import is_url
from generator.workers import Workers


def judge_against(
    plan: Plan, workers: Workers, *, strict: bool, baseline: str | None, tolerance: float | None
) -> Standings:
    """The standings, with every run compared with `baseline`: a run's id or name, or else a SOURCE.

    Without one, the config's baselines serve.
    """
    if baseline is None and tolerance is None:
        return judge(plan, workers, strict=strict)
    # Ranking waits for the baseline, which may be the only run that has the metric.
    unranked_config = plan.config.model_copy(update={"rank_by": None})
    standings = judge(replace(plan, config=unranked_config), workers, strict=strict)
    reports = standings.reports
    if baseline is None:
        return form_standings(reports, standings.skipped, plan.config, tolerance=tolerance)

    chosen = by_name_and_id(reports).get(baseline) or _by_url(baseline, plan, reports)
    if chosen is not None:
        _refuse_if_ambiguous(baseline, chosen, plan)
    else:
        read = _read(baseline, plan, reports)
        chosen = _same_run(read, reports) or _as_outsider(read, reports)
    others = [report for report in reports if report is not chosen]
    if not others:
        raise ReportError(f"--baseline: {chosen.identity.name} is the only readable run; give others to compare")
    if chosen.identity.is_only_a_baseline:
        reports = (*reports, chosen)
    methods = shared_methods([report.results for report in reports], chosen.results)
    if methods and not plan.sources[0].shared_methods:  # judge again, on the results measured like the baseline's
        plan = replace(plan, sources=[replace(source, shared_methods=methods) for source in plan.sources])
        return judge_against(plan, workers, strict=strict, baseline=baseline, tolerance=tolerance)
    return form_standings(reports, standings.skipped, plan.config, chosen.identity.id, tolerance)


def _refuse_if_ambiguous(wanted: str, chosen: Report, plan: Plan) -> None:
    """`main` may name one of tonight's runs and also a folder with another run. To guess could pass a regression."""
    if not os.path.lexists(wanted) or _real_place(chosen).is_relative_to(os.path.realpath(wanted)):
        return
    try:
        with planned(_config_for(wanted, plan)):
            pass
    except ReportError:
        return  # there is no run at that path
    raise ReportError(
        f"--baseline: `{wanted}` is both one of the runs and a path to another; "
        f"give `./{wanted}` for the path, or `{chosen.identity.place}` for the run"
    )


def _by_url(wanted: str, plan: Plan, reports: Sequence[Report]) -> Report | None:
    """The run that was fetched from this URL already, if it is the only one there."""
    if not is_url(wanted):
        return None
    ids = [source.identity.id for source in plan.sources if source.url == without_credentials(wanted)]
    if len(ids) != 1:
        return None
    return by_name_and_id(reports).get(ids[0])


def _read(path: str, plan: Plan, reports: Sequence[Report]) -> Report:
    """The one run at this SOURCE. It is read alone, so it stays a run of its own even if another repeats it exactly."""
    if not (is_url(path) or "*" in path or os.path.lexists(os.path.expanduser(path))):
        ids = [report.identity.id for report in reports]
        raise ReportError(f"--baseline: `{path}` is no path, and no readable run's id; {suggestion(path, ids)}")
    try:
        with planned(_config_for(path, plan)) as source_plan:
            # A file that the config names outside a run's folder may be another run's, unless it names this one.
            methods = plan.sources[0].shared_methods
            sources = [
                replace(source, is_only_run_of_entry=False, shared_methods=methods) for source in source_plan.sources
            ]
            found = judge(replace(source_plan, sources=sources), Workers(), strict=True).reports
    except ReportError as error:
        raise ReportError("\n".join(f"--baseline: {line}" for line in str(error).split("\n"))) from None
    with_states = [report for report in found if readers.STATE.name in report.origin.read_from]
    if len(with_states) == 1:
        return with_states[0]  # older logs may lie beside it
    if len(found) > 1:
        names = words.listing([report.identity.name for report in found])
        raise ReportError(f"--baseline: holds {len(found):,} runs ({names}); give the path of one")
    return found[0]


def _config_for(path: str, plan: Plan) -> Config:
    """The config that reads only this SOURCE. Where all runs share a board or a metric, it gets them too."""
    boards = {source.identity.board for source in plan.sources}
    wanted_metrics = {source.ranked_on or source.metric for source in plan.sources}
    result_patterns: list[str] = []
    for source in plan.sources:
        result_patterns += source.result_patterns
    entry = RunConfig.model_construct(path=path, results=list(dict.fromkeys(result_patterns)))
    if len(boards) == 1:
        entry = entry.model_copy(update={"board": boards.pop()})
    if len(wanted_metrics) == 1:
        entry = entry.model_copy(update={"metric": wanted_metrics.pop()})
    only_this_source = {"runs": [entry], "lists_runs": False, "exclude": [], "boards": {}, "rank_by": None}
    return plan.config.model_copy(update=only_this_source)


def _same_run(read: Report, reports: Sequence[Report]) -> Report | None:
    """The report that was made from the same files, if the baseline's path leads to one of the runs."""
    for report in reports:
        is_in_same_place = _real_place(report) == _real_place(read)
        if is_in_same_place and report.progress == read.progress and report.training == read.training:
            return report
    return None


def _real_place(report: Report) -> Path:
    return Path(os.path.realpath(report.identity.place))


def _as_outsider(read: Report, reports: Sequence[Report]) -> Report:
    """The report with a free id, and a name that keeps it from being taken for a seed of the runs under test."""
    taken_ids = {report.identity.id.lower() for report in reports}
    wanted_id = read.identity.id
    if wanted_id.lower() in taken_ids:
        wanted_id = f"{wanted_id}-baseline"
    identity = replace(
        read.identity,
        id=slugs.claim(wanted_id, taken_ids),
        name=f"{read.identity.name} (baseline)",
        is_only_a_baseline=True,
    )
    return replace(read, identity=identity)
