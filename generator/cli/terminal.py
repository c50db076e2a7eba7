"""Print the standings in a terminal."""

import io
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from generator.analysis.boards.members import group_by
from generator.analysis.gate import Gate
from generator.analysis.pairing import describe_pairs, describe_predictions
from generator.analysis.stats.trends import MIN_ROWS
from generator.cli.messages import printable
from generator.model import words
from generator.model.board import Board, Standings
from generator.model.predictions import SCOPE_OF_TEST
from generator.model.quoted_tables import is_about_own_scores
from generator.model.report import Finding, Report, Timing
from generator.tables import selections
from generator.tables.run_columns import TERMINAL_TIE_SIGN
from generator.tables.table import (
    Column,
    Heading,
    Subject,
    Table,
    compared_runs,
    groups_with_seeds,
    other_runs,
    ranked_runs,
    tabulate,
)

if TYPE_CHECKING:
    import rich.table

PIPED_WIDTH = 160
INDENT = 2
MOST_NAMES_LISTED = 2
_LEVEL_STYLES = {"error": "bold red", "warning": "yellow", "note": "dim"}


def terminal_report(standings: Standings, gate: Gate, *, is_verbose: bool = False) -> str:
    """Return the text for standard output, coloured and wrapped if that is a terminal."""
    text = io.StringIO()
    console = Console(file=text, force_terminal=Console().is_terminal, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, PIPED_WIDTH)
    _print_standings(console, standings, is_verbose=is_verbose)
    if gate.checks and not gate.failures:
        _print_paragraph(console, _text(f"Passed: {gate.outcome}.", "bold green"), indent=0)
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _print_standings(console: Console, standings: Standings, *, is_verbose: bool) -> None:
    """Print the boards, the runs without a rank, and then single runs. The comparison comes last, to stay in sight."""
    reports = standings.in_order
    if standings.needs_overview:
        console.print(_text("First on each board", "bold"))
        _print_table(console, selections.LEADERS_IN_TERMINAL, standings.boards)
    for board in standings.boards:
        _print_board(console, board)
    if standings.others and len(reports) > 1:
        _print_other_runs(console, standings)

    general_remarks = _general_remarks(reports)
    for notice in standings.own_scores:
        _print_paragraph(console, _text(notice), indent=0)
        console.print()
    quoted = {notice for report in reports for notice in report.origin.notices if is_about_own_scores(notice)}
    said_once = {*general_remarks, *quoted}
    general_remarks = {remark: names for remark, names in general_remarks.items() if remark not in quoted}
    described = reports
    input_count = sum(not report.identity.is_only_a_baseline for report in reports)
    if input_count > 1 and not is_verbose:
        described = [report for report in reports if _needs_attention(report, said_once)]
    for report in described:
        _print_run(console, report, said_once)
    footnotes = general_remarks if is_verbose else _with_limits_once(general_remarks, reports)
    _print_footnotes(console, footnotes, len(reports), len(described))
    if standings.comparisons:
        _print_comparison(console, standings)


def _general_remarks(reports: Sequence[Report]) -> dict[str, list[str]]:
    """Map each remark that is said once, below the runs, to the names of the runs that it is about.

    Those are the limits of each kind of record, and any notice that several runs share.
    """
    if len(reports) == 1:
        return {}
    names_by_remark = defaultdict(list)
    for report in reports:
        for remark in dict.fromkeys(report.origin.remarks):
            names_by_remark[remark].append(report.identity.name)
    limits = {report.origin.limits for report in reports}
    return {remark: names for remark, names in names_by_remark.items() if len(names) > 1 or remark in limits}


def _with_limits_once(remarks: Mapping[str, list[str]], reports: Sequence[Report]) -> dict[str, list[str]]:
    """Keep only the commonest statement of the limits of each kind of record. The others differ in a word or two."""
    by_kind = group_by(lambda report: (report.origin.read_from, report.progress.timeline), reports).values()
    counts_by_kind = [Counter(report.origin.limits for report in of_kind) for of_kind in by_kind]
    commonest = {counts.most_common(1)[0][0] for counts in counts_by_kind}
    rarer = {limits for counts in counts_by_kind for limits in counts} - commonest
    return {remark: names for remark, names in remarks.items() if remark not in rarer}


def _needs_attention(report: Report, general_remarks: Container[str]) -> bool:
    has_own_notice = any(notice not in general_remarks for notice in report.origin.notices)
    has_failed = report.has_diverged or report.is_dead
    return has_failed or has_own_notice or bool(report.predictions.notices) or report.diagnosis.has_warning_or_error


def _print_footnotes(console: Console, remarks: Mapping[str, list[str]], run_count: int, described_count: int) -> None:
    lines = []
    for remark, names in remarks.items():
        subject = "Every run" if len(names) == run_count else words.listing(names, MOST_NAMES_LISTED)
        lines.append(f"{subject}: {remark}")
    if described_count == 0:
        lines.append("`--verbose` describes each run.")
    elif described_count < run_count:
        lines.append(f"`--verbose` also describes the {words.count(run_count - described_count, 'other run')}.")
    for line in lines:
        _print_paragraph(console, _text(line, "dim"), indent=0)
    if lines:
        console.print()


def _print_board(console: Console, board: Board) -> None:
    console.print(_text(board.title, "bold"))
    _print_paragraph(console, _text(board.lead))
    for aside in [*board.caveats, *_about_scores(board)]:
        _print_paragraph(console, _text(aside, "dim"))
    for warning in board.warnings:
        _print_paragraph(console, _text(f"Warning: {warning}", "yellow"))
    for so_far in board.notable_ranks_so_far:
        _print_paragraph(console, _text(so_far.sentence))
    console.print()
    if board.has_seeds:
        seed_groups = [entry for entry in groups_with_seeds(board) if not entry.is_seed]
        _print_table(console, selections.seed_groups_in_terminal(board), seed_groups)
    _print_table(console, selections.board_in_terminal(board), ranked_runs(board))
    has_tied_runs = any(run.tied_with_leader for run in board.ranked)
    if has_tied_runs or any(group.tied_with_leader for group in board.seed_groups):
        _print_paragraph(console, _text(f"{TERMINAL_TIE_SIGN} no clear difference from the first in its table", "dim"))
        console.print()
    for finding in board.findings:
        _print_finding(console, finding, with_advice=True)
    if board.findings:
        console.print()


def _about_scores(board: Board) -> list[str]:
    """Say why the scores may not be those that the owner quotes, where the owner never set up the comparison."""
    sentences = [selections.RESCALED] if board.is_rescaled else []
    are_best_rows = not any(report.scoring.result for report in board.reports)
    had_choice = any(report.evaluations and report.evaluations.total > 1 for report in board.reports)
    if board.ground == "assumed" and are_best_rows and had_choice and board.metric.key.startswith(("eval_", "test_")):
        sentences.append("Each score is the run's best logged evaluation during training, which may not be its last.")
    return sentences


def _print_comparison(console: Console, standings: Standings) -> None:
    console.print(_text("Against the baseline", "bold"))
    _print_table(console, selections.comparison_in_terminal(standings), compared_runs(standings))
    if pairs := describe_pairs(standings):
        for name, clause in pairs:
            _print_paragraph(console, _text(f"{name} {clause}."))
        if standings.has_paired_tests:
            _print_paragraph(console, _text(SCOPE_OF_TEST, "dim"))
        console.print()


def _print_other_runs(console: Console, standings: Standings) -> None:
    console.print(_text(selections.other_runs_title(standings), "bold"))
    _print_table(console, selections.other_runs_in_terminal(standings), other_runs(standings))


def _print_run(console: Console, report: Report, general_remarks: Container[str]) -> None:
    _print_paragraph(console, _text(report.identity.name, "bold"), indent=0)
    _print_path(console, report)
    _print_paragraph(console, _text(_verdict(report)))
    if report.test_text:
        _print_paragraph(console, _text(f"Its main result is {report.test_text}."))
    for remark in report.origin.remarks:
        if remark not in general_remarks:
            _print_paragraph(console, _text(remark))
    for sentence in (*describe_predictions(report.predictions), *report.predictions.notices):
        _print_paragraph(console, _text(sentence))
    if report.cost.timing.is_misreported:
        _print_paragraph(console, _text(_real_speed(report.cost.timing)))
    for finding in report.diagnosis.findings:
        _print_finding(console, finding, with_advice=finding.level != "note")
    console.print()


def _print_path(console: Console, report: Report) -> None:
    """Print the folder of the checkpoint to use or, failing that, the run's folder, on one line."""
    path = Path(report.identity.place)
    checkpoint = report.scoring.checkpoint
    if checkpoint and (path / checkpoint.name).is_dir():
        path = path / checkpoint.name
    if not path.exists():
        return  # a remote run's copy is gone by now
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    encodable_path = str(path).encode(errors="replace").decode()
    console.print(" " * INDENT, _text(encodable_path, "dim"), sep="", soft_wrap=True)


def _verdict(report: Report) -> str:
    diagnosis = report.diagnosis
    if diagnosis.training_rows >= MIN_ROWS and not diagnosis.findings:
        return f"{report.verdict.text} No findings from {words.count(len(diagnosis.checked), 'rule')}."
    return report.verdict.text


def _real_speed(timing: Timing) -> str:
    real = words.rough(timing.steps_per_second or 0)
    recorded = words.brief(timing.recorded_speed or 0)
    return f"Its real speed was {real} steps a second, not the recorded {recorded}."


def _print_finding(console: Console, finding: Finding, *, with_advice: bool) -> None:
    label = Text(f"{finding.level} {finding.rule}:", _LEVEL_STYLES[finding.level])
    _print_paragraph(console, Text.assemble(label, " ", _text(finding.message)))
    if with_advice:
        _print_paragraph(console, _text(finding.advice, "dim"), indent=2 * INDENT)


def _print_table(console: Console, columns: Sequence[Column[Subject]], subjects: Sequence[Subject]) -> None:
    table = as_rich_table(tabulate(columns, subjects), width=console.width - INDENT)
    console.print(Padding(table, (0, 0, 1, INDENT), expand=False))


def _print_paragraph(console: Console, text: Text, indent: int = INDENT) -> None:
    """Print wrapped text. In a pipe it stays on one line, for grep."""
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:
        console.print(" " * indent, text, sep="", soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


# Laying out a table.


WHOLE_NAME_LENGTH = 32  # names up to this long stay on one line, so that they may be copied
GAP = 2  # between columns
_UNINFORMATIVE = ({"", "finished"}, {"", "unknown"}, {"", "final weights"})  # as all the texts of a column


class _TextColumn(NamedTuple):
    heading: Heading
    texts: list[str]

    @property
    def width(self) -> int:
        return max(cell_len(text) for text in [self.heading.label, *self.texts])

    @property
    def stays_whole(self) -> bool:
        if self.heading.kind == "name":
            return self.width <= WHOLE_NAME_LENGTH
        return self.heading.kind == "status"


def as_rich_table(table: Table, width: int) -> "rich.table.Table":
    """Lay out the table for rich. Uninformative columns are left out, as are optional ones that don't fit."""
    import rich.table  # slow to load, and one run needs no table

    columns = []
    for index, heading in enumerate(table.headings):
        texts = [printable(row[index].for_terminal) for row in table.rows]
        if heading.key == "reason":
            texts[1:] = ["As above." if text == above else text for above, text in pairwise(texts)]
        if not any(plain.issuperset(texts) for plain in _UNINFORMATIVE):
            columns.append(_TextColumn(heading, texts))
    columns = _fitted(columns, width)

    rendered = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        rendered.add_column(Text(printable(column.heading.label)), overflow="fold", no_wrap=column.stays_whole)
    for row_texts in zip(*(column.texts for column in columns), strict=True):
        rendered.add_row(*(Text(text) for text in row_texts))
    return rendered


def _fitted(columns: Sequence[_TextColumn], width: int) -> list[_TextColumn]:
    """Drop optional columns, last first, until the rest fit the width."""
    kept = list(columns)
    for column in reversed(columns):
        needed_width = sum(other.width + GAP for other in kept) - GAP
        if needed_width > width and column.heading.is_optional:
            kept.remove(column)
    return kept
