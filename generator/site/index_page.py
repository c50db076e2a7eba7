"""The finished values that the index and the compare page show."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from generator.analysis.boards.hyperparameters import planned_length
from generator.model import words
from generator.model.board import Board, Standings
from generator.model.report import Report, known_settings
from generator.model.results import SCORES_WITHOUT_SPLIT, SEVERAL_LOGS
from generator.model.settings import METHOD, PARENT, PEAK_RATE, short_name
from generator.site.markup import plain_text
from generator.site.table_view import TableView, table_view
from generator.tables import selections
from generator.tables.run_columns import CURVE, status_label
from generator.tables.selections import how_scored
from generator.tables.table import Heading, groups_with_seeds, other_runs

MOST_BOARDS_LINKED = 7  # in sight; the rest of the links unfold
MOST_REMARKS_AT_A_GLANCE = 2  # the rest follow the first table
MOST_RUNS_IN_NOTICE = 3
ROWS_ON_FIRST_SCREEN = 4  # of the first board, with room for remarks below them
LONGEST_NAME_IN_HINT = 30  # a longer one would not fit across a phone


class Menu(NamedTuple):
    """A filter with a fixed set of choices. `choices` gives the text for each value."""

    name: str
    label: str
    choices: Mapping[str, str]


def index_page_values(standings: Standings, description: str) -> dict[str, Any]:
    """Return all that index.html lays out, but the frame and the boards' charts."""
    remarks = _remarks(standings)
    # Where the config didn't form the first board, the run that its owner cares about may be elsewhere.
    may_miss_runs = any(board.ground != "config" for board in standings.boards[:1])
    return {
        "description": description,
        "summary": _summary(standings, description),
        "standings": standings,
        "remarks": remarks[:MOST_REMARKS_AT_A_GLANCE] if standings.boards else remarks,
        "later_remarks": [*(remarks[MOST_REMARKS_AT_A_GLANCE:] if standings.boards else []), *_copies(standings)],
        "linked_boards": MOST_BOARDS_LINKED,
        "remarks_go_first": any(len(board.seed_groups) > ROWS_ON_FIRST_SCREEN for board in standings.boards[:1]),
        "other_boards": standings.boards[1:] if may_miss_runs and not standings.needs_overview else [],
        "unranked_scores": _unranked_scores(standings) if may_miss_runs else "",
        "filter_hint": _filter_hint(standings),
        "filter_examples": _filter_examples(standings),
        "menus": _menus(standings),
        "board_views": {board.id: _board_view(board) for board in standings.boards},
        "other_runs": _other_runs(standings),
        "other_runs_title": selections.other_runs_title(standings),
    }


def search_data(page_values: dict[str, Any]) -> list[dict[str, Any]]:
    """Return what the filter knows of each table in `index_page_values`, for the compare page to search."""
    tables = [view.table for view in page_values["board_views"].values()]
    return [table.search for table in [*tables, page_values["other_runs"]] if table]


def _summary(standings: Standings, description: str) -> str:
    """Return the page in a sentence, for search engines and link previews."""
    described = plain_text(description)
    if described:
        return described
    if standings.boards:
        return standings.boards[0].lead
    return f"A report on {words.count(len(standings.reports), 'training run')}."


def _remarks(standings: Standings) -> list[str]:
    """Return what the tables alone would hide: the project's other scores."""
    names = [report.identity.name for report in standings.in_order if SCORES_WITHOUT_SPLIT in report.origin.notices]
    left_out = [f"{words.listing(names, MOST_RUNS_IN_NOTICE)}: {SCORES_WITHOUT_SPLIT}"] if names else []
    return [*standings.own_scores, *left_out]


def _copies(standings: Standings) -> list[str]:
    """Return the notices of logs that were taken for copies."""
    notices = [(report.identity.name, notice) for report in standings.in_order for notice in report.origin.notices]
    copies = [f"{name}: {notice}" for name, notice in notices if notice.startswith(SEVERAL_LOGS)]
    if len(copies) > MOST_RUNS_IN_NOTICE:
        copies = [f"{len(copies):,} runs each stand for several logs whose values agree. Their pages name the logs."]
    return copies


def _unranked_scores(standings: Standings) -> str:
    """List the first few runs that are on no board, with their scores."""
    short_name = standings.boards[0].short_name
    scored_first = sorted(standings.others, key=lambda report: report.scoring.score is None)
    listed = [
        short_name(report) + words.aside("diverged" if report.has_diverged else _score_and_test(report))
        for report in scored_first
        if report.identity.id not in standings.ranked_by_a_row
    ]
    return words.listing(listed, MOST_RUNS_IN_NOTICE)


def _score_and_test(report: Report) -> str:
    unplaced = report.origin.unplaced_score and f"{report.origin.unplaced_score} on unnamed data"
    return "; ".join(filter(None, [_score_text(report) or unplaced or "no score", report.test_text]))


def _filter_hint(standings: Standings) -> str | None:
    """Return the search box's placeholder, or None where there is nothing to filter."""
    if len(standings.reports) <= 1:
        return None
    return f"Filter {words.count(len(standings.reports), 'run')}"


def _filter_examples(standings: Standings) -> list[str]:
    """Return terms that each find a run on this page."""
    first = standings.in_order[0]
    settings = known_settings(first)
    rate = settings.get("learning_rate", settings.get(PEAK_RATE))
    examples = [f"lr={words.setting(rate, 'learning_rate')}"] if isinstance(rate, float) else []
    if standings.boards:
        leader = standings.boards[0]
        examples.append(f"score{'<' if leader.metric.direction == 'min' else '>'}{_round_bound(leader)}")
    if first.progress.status != "unknown":
        examples.append(f"status={status_label(first.progress.status)}")
    name = standings.boards[0].short_name(first) if standings.boards else first.identity.name
    return examples if len(name) > LONGEST_NAME_IN_HINT or '"' in name else [*examples, f'"{name}"']


def _round_bound(board: Board) -> str:
    """Return a figure of two digits that the best score beats."""
    score = board.ranked[0].score
    return f"{words.rounded(score - board.metric.merit(abs(score) / 10 or 1), 2):g}"


def _menus(standings: Standings) -> Sequence[Menu]:
    statuses = {report.progress.status for report in standings.reports}
    tags: set[str] = set()
    for report in standings.reports:
        tags.update(report.identity.tags)
    menus = []
    if len(statuses) > 1:
        menus.append(Menu("status", "Status", {status: status_label(status) for status in sorted(statuses)}))
    if tags:
        menus.append(Menu("tag", "Tag", {tag: tag for tag in sorted(tags)}))
    return menus


def _other_runs(standings: Standings) -> TableView | None:
    if not standings.unranked:
        return None
    entries = other_runs(standings)
    has_curves = any(report.outline.curve or report.outline.loss_curve for report in standings.others)
    columns = [
        column
        for column in selections.OTHER_RUNS_ON_PAGE
        if (has_curves if column is CURVE else any(column.cell(entry).text for entry in entries))
    ]
    return table_view(columns, entries)


# One board


class BoardView(NamedTuple):
    """A board's table. A reader may hide the `optional` columns, and rank by the `rankable` ones."""

    table: TableView
    optional: Sequence[Heading]
    rankable: Sequence[Heading]


def _board_view(board: Board) -> BoardView:
    table = table_view(selections.board_on_page(board), groups_with_seeds(board), notes=[how_scored(board)])
    optional = [heading for heading in table.headings if heading.is_optional]
    rankable = [heading for heading in optional if heading.kind == "metric" and heading.best]
    return BoardView(table, optional, rankable)


# The runs that the compare page offers. Each run's own series come from `charts.data`.


def catalogue(standings: Standings) -> list[dict[str, Any]]:
    """Return every run that can be compared, best first. `seeds` is shared by the runs of one seed group."""
    seed_groups = _seed_groups(standings)
    return [
        {
            "id": report.identity.id,
            "name": report.identity.name,
            "status": report.progress.status,
            "board": _board_title(report, standings),
            "score": _score_text(report),
            "contends": not report.has_diverged and not report.is_dead,
            "seeds": seed_groups.get(report.identity.id),
            "plan": _added_on_board(report),
            **({"showsExamples": report.has_examples_file} if report.predictions.sets else {}),
        }
        for report in standings.in_order
    ]


def _seed_groups(standings: Standings) -> dict[str, dict[str, str]]:
    """Return the key and the name of each run's seed group, by run id, for groups of several seeds."""
    groups = {}
    for board in standings.boards:
        for index, group in enumerate(board.seed_groups):
            if len(group.ranked) == 1:
                continue
            for report in group.reports:
                groups[report.identity.id] = {"key": f"{board.id}/{index}", "name": group.name}
    return groups


def _added_on_board(report: Report) -> list[tuple[str, str]]:
    """Return the settings that the run's data file lacks: those that it got when it was ranked, and its plan."""
    keys = (METHOD, PARENT, *report.model.config)
    added = [(key, words.setting(report.settings[key], key)) for key in keys if key in report.settings]
    return added + [(short_name(key), f"{length:,.10g}") for key, length in planned_length(report).items()]


def _board_title(report: Report, standings: Standings) -> str | None:
    board = standings.board_of(report)
    if board is None:
        return None
    return board.title


def _score_text(report: Report) -> str | None:
    scoring = report.scoring
    if scoring.score is None or scoring.headline is None:
        return None
    return f"{scoring.headline.label} {scoring.text_of(scoring.score.value)}"
