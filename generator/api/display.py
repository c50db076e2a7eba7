"""Loaded runs as a notebook shows them. The HTML needs no script, so it also shows in a saved notebook on GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass

from generator.analysis.rules import RULES
from generator.charts.description import Curves
from generator.charts.figure import describe_figure
from generator.charts.figure_options import FigureOptions
from generator.charts.rendering import render_image
from generator.model import words
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.site.images import as_data_url
from generator.site.templating import environment
from generator.tables.export import table_for_people

MOST_RUNS = 20  # with more, the others are left to the table


@dataclass(frozen=True)
class ChartImage:
    """A chart as an image's address; or, with none, why it could not be drawn."""

    data_url: str | None
    text: str


def run_as_text(report: Report) -> str:
    lines = [f"{report.identity.name}: {report.verdict.text}"]
    lines += [f"  {finding.level} {finding.rule}: {finding.message}" for finding in report.diagnosis.findings]
    return "\n".join(lines)


def standings_as_text(standings: Standings) -> str:
    lines = [f"{board.title}: {board.lead}" for board in standings.boards]
    lines += [run_as_text(report) for report in standings.in_order[:MOST_RUNS]]
    if len(standings.reports) > MOST_RUNS:
        lines.append(f"... and {len(standings.reports) - MOST_RUNS:,} more runs")
    lines += [f"Skipped {run.source}: {run.reason}" for run in standings.skipped]
    return "\n".join(lines)


def run_as_html(report: Report) -> str:
    template = environment().get_template("notebook/run.html")
    return template.render(report=report, image=_image(_run_figures(report)), rules=RULES)


def standings_as_html(standings: Standings) -> str:
    if len(standings.reports) == 1 and not standings.skipped:
        return run_as_html(standings.reports[0])
    figures = []
    if any(report.layout.panels for report in standings.reports):
        figures.append(describe_figure(standings, FigureOptions()))
    troubled = [report for report in standings.in_order if report.diagnosis.has_warning_or_error]
    return (
        environment()
        .get_template("notebook/report.html")
        .render(
            standings=standings,
            table=table_for_people(standings),
            most_rows=MOST_RUNS,
            image=_image(figures),
            troubled=troubled[:MOST_RUNS],
        )
    )


def _run_figures(report: Report) -> list[Curves]:
    """The run's first chart and, if that lacks it, the chart of its score."""
    if not report.layout.panels:
        return []
    alone = Standings((report,), (), {report.identity.id: ""}, ())
    first_panel = report.layout.panels[0]
    figures = [describe_figure(alone, FigureOptions(title=first_panel.title))]
    if report.outline.key and report.outline.key not in first_panel.keys:
        label = report.log.metrics[report.outline.key].label
        figures.append(describe_figure(alone, FigureOptions(report.outline.key, title=words.capital(label))))
    return figures


def _image(figures: Sequence[Curves]) -> ChartImage | None:
    if not figures:
        return None
    from generator.charts.compose import side_by_side  # Altair is slow to load

    try:
        png = render_image(side_by_side(figures).to_dict(validate=False), "png")
    except ReportError as error:
        return ChartImage(None, str(error))
    titles = " and ".join(figure.title for figure in figures)
    return ChartImage(as_data_url("image/png", png), f"Chart: {titles}")
