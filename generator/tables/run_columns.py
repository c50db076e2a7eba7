"""The columns that say which run a row is, how it went, and what its hyperparameters were."""

from collections import Counter
from collections.abc import Callable, Sequence

from generator.model import words
from generator.model.board import Board, Comparison, RankedRun, SeedGroup, Standings
from generator.model.report import LEVELS, Report, known_settings
from generator.model.settings import PEAK_RATE, Value, short_name
from generator.tables.table import EMPTY, Badge, Cell, Column, Entry, Heading

# The columns that say which run a row is, and how that run went.


TIE_SIGN = "≈"
TERMINAL_TIE_SIGN = "~"
INTERIM_KEY = "interim_rank"


def _rank(ranked: RankedRun | SeedGroup | None) -> Cell:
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
    interim_by_id = {so_far.report.identity.id: so_far for so_far in board.ranks_so_far}

    def cell(entry: Entry) -> Cell:
        so_far = interim_by_id.get(entry.report.identity.id)
        if entry.seeds or so_far is None:
            return EMPTY
        text = f"{so_far.rank:,} of {so_far.run_count:,}"
        place = f"at {entry.report.progress.timeline.place(so_far.step)}"
        return Cell(text, value=so_far.rank, order=so_far.rank, terminal_text=f"{text} {place}", note=place)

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
RUN_RANK = Column[Entry](Heading("rank", "#", "rank"), lambda entry: _rank(entry.ranked_run))
FULL_NAME = Column(Heading("name", "Run", "name"), _full_name)
NAME_ON_BOARD = Column(Heading("name", "Run", "name"), _name_on_board)
CURVE = Column[Entry](Heading("curve", "Curve", "curve"), lambda entry: EMPTY)  # a page draws it from the entry
STATUS = Column(Heading("status", "Status", "status"), _status)
WORST_FINDING = Column(Heading("finding", "Worst finding", "finding"), _worst_finding)
WHY_UNRANKED = Column(Heading("reason", "Why it has no rank", "text"), _why_unranked)
WEIGHTS_TO_USE = Column(Heading("weights", "Use", "text"), _weights_to_use)


# The columns for the settings in which a board's runs differ.


SHOWN_SETTINGS = 3
MOST_SETTINGS = 24

SettingReader = Callable[[Report], Value | None]


def setting_columns(board: Board) -> list[Column[Entry]]:
    """A column for each setting that varies, of which the first few are shown."""
    columns = []
    for index, key in enumerate(hyperparameter_readers(board)):
        columns.append(setting_column(key, is_shown=index < SHOWN_SETTINGS))
    return columns


def every_setting_column(reports: Sequence[Report]) -> list[Column[Entry]]:
    return [setting_column(key) for key in setting_keys(reports)]


def setting_keys(reports: Sequence[Report]) -> list[str]:
    """Every setting that one of these runs records, or that its log shows."""
    keys: list[str] = []
    for report in reports:
        keys += [*report.settings, *known_settings(report)]
    return list(dict.fromkeys(keys))


def setting_column(key: str, *, is_shown: bool = True) -> Column[Entry]:
    """The column for one setting. Where a seed group's runs differ in it, as in the seed, it lists their values."""
    read = _reader_of(key)

    def cell(entry: Entry) -> Cell:
        values = {value for value in map(read, entry.reports) if value is not None}
        if not values:
            return EMPTY
        if len(values) > 1:
            text = ", ".join(sorted(words.setting(value, key) for value in values))
            return Cell(text, value=text, order=text)
        value = values.pop()
        return Cell(words.setting(value, key), value=value, order=_order(value))

    return Column(Heading(f"setting:{key}", short_name(key), "setting", is_optional=True, is_shown=is_shown), cell)


def _order(value: Value) -> Value:
    """What a setting sorts on. A number that was recorded as text sorts as a number."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value


def hyperparameter_readers(board: Board) -> dict[str, SettingReader]:
    """How to read each setting that varies. Without the arguments, the log still shows the peak learning rate."""
    return {key: _reader_of(key) for key in board.varied_known[:MOST_SETTINGS]}


def _reader_of(key: str) -> SettingReader:
    if key == PEAK_RATE:
        return lambda report: known_settings(report).get(key)
    return lambda report: report.settings.get(key)


# The columns that say how each run fares against its baseline.


def baseline_id(standings: Standings) -> Column[Entry]:
    return _column(Heading("baseline_id", "Baseline", "text"), _baseline_id, standings)


def difference(standings: Standings) -> Column[Entry]:
    """The score minus the baseline's."""
    return _column(Heading("baseline_difference", "Difference"), _difference, standings)


def verdict(standings: Standings) -> Column[Entry]:
    """`better`, `worse`, `same` or `incomparable`. People get its label, and a baseline's own row says so."""
    baseline_ids = {report.identity.id for report in standings.baselines}
    compared = _column(Heading("baseline_verdict", "Verdict", "text"), _verdict, standings)

    def cell(entry: Entry) -> Cell:
        if not entry.seeds and entry.report.identity.id in baseline_ids:
            return Cell("baseline", is_quiet=True)
        return compared.cell(entry)

    return Column(compared.heading, cell)


def _column(heading: Heading, cell_of: Callable[[Comparison], Cell], standings: Standings) -> Column[Entry]:
    """A column that is empty for whatever was not compared. Only single runs are."""

    def cell(entry: Entry) -> Cell:
        comparison = standings.comparisons.get(entry.report.identity.id)
        if entry.seeds or comparison is None:
            return EMPTY
        return cell_of(comparison)

    return Column(heading, cell)


def _baseline_id(comparison: Comparison) -> Cell:
    return Cell(comparison.baseline_id, value=comparison.baseline_id)


def _difference(comparison: Comparison) -> Cell:
    if comparison.difference is None:
        return EMPTY
    return Cell(words.signed(comparison.difference), value=comparison.difference, order=comparison.difference)


def _verdict(comparison: Comparison) -> Cell:
    return Cell(comparison.label, value=comparison.verdict, order=comparison.verdict)
