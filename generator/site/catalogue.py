"""The runs that the compare page offers. Each run's own series come from `charts.data`."""

from typing import Any

from generator.model import words
from generator.model.board import Standings
from generator.model.report import Report


def catalogue(standings: Standings) -> list[dict[str, Any]]:
    """Every run that can be compared, best first. `seeds` is shared by the runs of one setting."""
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
            "plan": _plan(report),
        }
        for report in standings.in_order
    ]


def _seed_groups(standings: Standings) -> dict[str, dict[str, str]]:
    """By run id, the key and the name of its setting, where that has several seeds."""
    groups = {}
    for board in standings.boards:
        for index, group in enumerate(board.seed_groups):
            if len(group.places) == 1:
                continue
            for report in group.reports:
                groups[report.identity.id] = {"key": f"{board.id}/{index}", "name": group.name}
    return groups


def _plan(report: Report) -> list[tuple[str, str]]:
    """Gives the planned length, which differs with the batch size and the data even where no recorded setting does."""
    progress = report.progress
    if progress.max_steps and progress.timeline.has_steps:
        return [("planned steps", f"{progress.max_steps:,}")]
    if progress.planned_epochs:
        return [("planned epochs", words.setting(progress.planned_epochs))]
    return []


def _board_title(report: Report, standings: Standings) -> str | None:
    board, _ = standings.seat(report)
    if board is None:
        return None
    return board.title


def _score_text(report: Report) -> str | None:
    scoring = report.scoring
    if scoring.score is None or scoring.headline is None:
        return None
    return f"{scoring.headline.label} {words.number(scoring.score.value)}"
