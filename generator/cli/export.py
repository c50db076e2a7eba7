"""`export`: write one figure, one table or the whole history to a file."""

import os
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from generator import pipeline
from generator.charts.figure_options import FigureOptions
from generator.cli.inputs import chosen_config, chosen_runner, warn_about_inputs
from generator.cli.messages import complain, say
from generator.cli.status import DONE
from generator.config import DEFAULT_FILE
from generator.model import words
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.pipeline.per_run import Detail
from generator.publishing import export
from generator.publishing.inputs import refuse_to_replace_input
from generator.tables import latex


def run(options: Namespace) -> int:
    _refuse_a_source_among_names(options)
    output = Path(os.path.expanduser(options.output))
    detail: Detail = "log"
    if options.what == "table":
        detail = "conclusions"
    with pipeline.planned(chosen_config(options)) as plan:
        refuse_to_replace_input(plan, output, "choose another file with -o")
        standings = pipeline.judge(plan, chosen_runner(options), strict=options.strict, detail=detail)

    warn_about_inputs(standings, plan)
    ending = output.suffix.lower()
    content = _content(standings, options, ending)
    export.write_file(output, content)
    if options.what == "table":
        _advise_on_table(standings, options, ending, content)
    say(f"Wrote {output}.")
    return DONE


def _refuse_a_source_among_names(options: Namespace) -> None:
    """`--runs` and `--columns` take every word that follows them, even one that was meant as a SOURCE."""
    if options.sources or options.config or os.path.exists(DEFAULT_FILE):
        return
    for option in ("runs", "columns"):
        names = getattr(options, option, None)
        if names and os.path.exists(names[-1]):
            raise ReportError(f"`{names[-1]}` was taken for one of --{option}; put it before that option")


def _advise_on_table(standings: Standings, options: Namespace, ending: str, content: bytes) -> None:
    if ending != ".csv" and options.board is None and len(standings.boards) > 1:
        ids = words.listing([board.id for board in standings.boards])
        complain("note", f"the table holds several boards; for a narrower one, add --board with one of {ids}")
    if ending == ".tex" and (letters := latex.beyond_pdflatex(content.decode())):
        complain("warning", f"pdflatex can't set {words.listing(letters, 5)}; rename what holds them, or use xelatex")


def _content(standings: Standings, options: Namespace, ending: str) -> bytes:
    if options.what == "history":
        return export.history_file(standings)
    if options.what == "table":
        return export.table_file(standings, options.board, options.columns, ending)
    figure_options = {field.name: getattr(options, field.name) for field in fields(FigureOptions)}
    return export.chart_file(standings, FigureOptions(**figure_options), ending)
