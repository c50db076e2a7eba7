"""The columns that say which run a row is, and how that run went."""

from collections import Counter

from generator.model import words
from generator.model.board import Board, Place, SeedGroup
from generator.model.finding import LEVELS
from generator.tables.entries import Entry
from generator.tables.table import EMPTY, Badge, Cell, Column, Heading

TIE_SIGN = "≈"
TERMINAL_TIE_SIGN = "~"
INTERIM_KEY = "interim_rank"


def _rank(ranked: Place | SeedGroup | None) -> Cell:
    if ranked is None:
        return EMPTY
    rank = ranked.rank
    if ranked.tied_with_leader:
        return Cell(f"{rank}{TIE_SIGN}", value=rank, terminal_text=f"{rank}{TERMINAL_TIE_SIGN}")
    return Cell(str(rank), value=rank)


def _group_rank(entry: Entry) -> Cell:
    if entry.is_seed:
        return EMPTY
    return _rank(entry.group)


def _board_title(entry: Entry) -> Cell:
    if entry.board is None or entry.is_seed:
        return EMPTY
    return Cell(entry.board.title, value=entry.board.title, order=entry.board.title)


def _full_name(entry: Entry) -> Cell:
    if entry.seeds:
        return _group_name(entry.seeds)
    name = entry.report.identity.name
    return Cell(name, value=name, order=name)


def _name_on_board(entry: Entry) -> Cell:
    """A seed group's name, or a run's without the folder that the board's title has already."""
    if entry.seeds:
        return _group_name(entry.seeds)
    assert entry.board is not None
    short_name = entry.board.short_name(entry.report)
    return Cell(short_name, value=entry.report.identity.name, order=short_name)


def _group_name(group: SeedGroup) -> Cell:
    note = ""
    if group.diverged:
        names = ", ".join(report.identity.name for report in group.diverged)
        note = f"diverged, and not averaged: {names}"
    return Cell(group.name, value=group.name, order=group.name, note=note)


def status_label(status: str) -> str:
    """`stopped early` for `stopped-early`."""
    return status.replace("-", " ")


def _status(entry: Entry) -> Cell:
    if entry.seeds:
        return _statuses_of_seeds(entry.seeds)
    status = entry.report.progress.status
    label = status_label(status)
    extent = entry.report.progress.extent
    badge = Badge(status, label)
    return Cell(label, value=status, order=f"{label} {extent}", terminal_text=status, note=extent, badges=(badge,))


def _statuses_of_seeds(group: SeedGroup) -> Cell:
    """`2 finished, 1 diverged`."""
    counts = Counter(report.progress.status for report in group.reports)
    if group.diverged:
        counts["diverged"] += len(group.diverged)
    badges = tuple(Badge(status, f"{count} {status_label(status)}") for status, count in counts.items())
    text = ", ".join(badge.text for badge in badges)
    return Cell(text, value=text, order=text, badges=badges)


def rank_at_same_step(board: Board) -> Column[Entry]:
    """Where an unfinished run stands among the runs that were evaluated at the step that it has reached."""
    interim_by_id = {interim.report.identity.id: interim for interim in board.interims}

    def cell(entry: Entry) -> Cell:
        interim = interim_by_id.get(entry.report.identity.id)
        if entry.seeds or interim is None:
            return EMPTY
        text = f"{interim.rank:,} of {interim.run_count:,}"
        place = f"at {entry.report.progress.timeline.place(interim.step)}"
        return Cell(text, value=interim.rank, order=interim.rank, terminal_text=f"{text} {place}", note=place)

    return Column(Heading(INTERIM_KEY, "Rank so far", is_optional=True), cell)


def _worst_finding(entry: Entry) -> Cell:
    reports = entry.reports
    if entry.seeds:
        reports += entry.seeds.diverged
    findings = [report.diagnosis.worst for report in reports if report.diagnosis.worst]
    if not findings:
        return Cell("none", order=0, terminal_text="", is_quiet=True)
    worst = min(findings, key=lambda finding: LEVELS.index(finding.level))
    severity = len(LEVELS) - LEVELS.index(worst.level)
    badge = Badge(worst.level, worst.rule, hint=f"{words.capital(worst.level)}: {worst.message}")
    in_terminal = f"{worst.rule} ({worst.level})"
    return Cell(worst.rule, value=worst.rule, order=severity, terminal_text=in_terminal, badges=(badge,))


def _why_unranked(entry: Entry) -> Cell:
    sentence = words.capital(entry.why_unranked)
    return Cell(sentence, value=entry.why_unranked, order=sentence, terminal_text=entry.why_unranked)


def _weights_to_use(entry: Entry) -> Cell:
    """The checkpoint's name, with its own value where that is not the score, and a proviso if nobody saw it."""
    scoring = entry.report.scoring
    if entry.seeds or entry.report.is_dead:
        return EMPTY
    if scoring.result and scoring.result.weights.kind == "final":
        return Cell("final weights", value="final weights")  # even where their step is unknown
    if scoring.checkpoint is None or scoring.score is None:
        return EMPTY
    name = words.without_article(scoring.checkpoint.name)
    value = scoring.checkpoint.value
    remarks = []
    if value and value != scoring.score.value:
        remarks.append(words.number(value))
    if scoring.checkpoint.evidence != "observed":
        remarks.append("if kept")
    if remarks:
        return Cell(f"{name} ({', '.join(remarks)})", value=name)
    return Cell(name, value=name)


BOARD_TITLE = Column(Heading("board", "Board", "text"), _board_title)
GROUP_RANK = Column(Heading("rank", "#", "rank"), _group_rank)
RUN_RANK = Column[Entry](Heading("rank", "#", "rank"), lambda entry: _rank(entry.place))
FULL_NAME = Column(Heading("name", "Run", "name"), _full_name)
NAME_ON_BOARD = Column(Heading("name", "Run", "name"), _name_on_board)
CURVE = Column[Entry](Heading("curve", "Curve", "curve"), lambda entry: EMPTY)  # a page draws it from the entry
STATUS = Column(Heading("status", "Status", "status"), _status)
WORST_FINDING = Column(Heading("finding", "Worst finding", "finding"), _worst_finding)
WHY_UNRANKED = Column(Heading("reason", "Why it has no rank", "text"), _why_unranked)
WEIGHTS_TO_USE = Column(Heading("weights", "Use", "text"), _weights_to_use)
