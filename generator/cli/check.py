"""`check`: print the standings, and fail where the user asked for that."""

import io
import json
import sys
from argparse import Namespace

from generator import pipeline
from generator.analysis.gate import REGRESSION, Gate, apply_gate
from generator.cli.baseline import judge_against
from generator.cli.inputs import chosen_config, warn_about_inputs
from generator.cli.markdown_report import markdown_report
from generator.cli.messages import DONE, GATE_FAILED, complain, write
from generator.cli.workers import Processes
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.site.summary import summarise

MOST_FAILURES_TOLD = 20


def run(options: Namespace) -> int:
    with pipeline.planned(chosen_config(options)) as plan, Processes(options.jobs) as workers:
        standings = judge_against(
            plan, workers, strict=options.strict, baseline=options.baseline, tolerance=options.tolerance
        )
    _require_a_comparison(options, standings)
    gate = apply_gate(standings, options.fail_on)

    if options.format == "markdown" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # what GitHub reads, whatever the machine's own is
    write(_report(options.format, standings, gate))
    warn_about_inputs(standings, plan)
    for warning in gate.warnings:
        complain("warning", warning)
    if not gate.failures:
        return DONE
    _tell_failures(gate)
    return GATE_FAILED


def _require_a_comparison(options: Namespace, standings: Standings) -> None:
    """A gate that compares nothing would pass anything."""
    if standings.comparisons:
        return
    remedy = "give `--baseline RUN`, or a `baseline` to a board that has other runs"
    if REGRESSION in options.fail_on:
        raise ReportError(f"--fail-on regression: no run has a baseline to be compared with; {remedy}")
    if options.tolerance is not None:
        raise ReportError(f"--tolerance: no run has a baseline to be compared with; {remedy}")


def _report(format_name: str | None, standings: Standings, gate: Gate) -> str:
    if format_name == "json":
        return json.dumps(summarise(standings), indent=1, allow_nan=False) + "\n"
    if format_name == "markdown":
        return markdown_report(standings, gate)
    from generator.cli.terminal import terminal_report  # rich is slow to load

    return terminal_report(standings, gate)


def _tell_failures(gate: Gate) -> None:
    """Standard error has the reasons too, for a log whose standard output goes to a file."""
    for failure in gate.failures[:MOST_FAILURES_TOLD]:
        complain("failed", f"{failure.name}: {failure.reason}")
    complain("failed", gate.outcome)
