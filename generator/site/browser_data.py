"""What the index and the compare page draw from. Each run's own series come from `charts.data`."""

from typing import Any

from generator.charts.thinning import useful_range
from generator.model import words
from generator.model.board import Board, Standings
from generator.model.report import Report
from generator.model.settings import short_name
from generator.site.board_view import setting_readers, whole_time

MOST_CURVES = 150


def board_data(board: Board) -> dict[str, Any]:
    """Past `MOST_CURVES`, the leaders and an even sample of the rest bring a curve."""
    readers = setting_readers(board)
    stride = -(-len(board.settings) // MOST_CURVES)
    runs = [
        {
            "name": place.report.identity.name,
            "page": place.report.identity.page,
            "group": group,
            "score": place.score,
            "settings": [read(place.report) for read in readers.values()],
            "time": whole_time(place.report),
            "compute": place.report.flos,
            "curve": _curve(place.report) if group < 10 or group % stride == 0 else None,
        }
        for group, setting in enumerate(board.settings)
        for place in setting.places
    ]
    return {
        "label": board.metric.label,
        "title": words.capital(board.metric.label),
        "direction": board.metric.direction,
        "dots": not board.places[0].report.scored_on_training,
        "settings": list(map(short_name, readers)),
        "groups": [{"name": setting.name, "rank": setting.rank} for setting in board.settings[:10]],
        "runs": runs,
    }


def _curve(report: Report) -> dict[str, Any]:
    curve = report.curve
    return {
        "steps": curve.steps.tolist(),
        "values": [float(f"{value:.6g}") for value in curve.values.tolist()],
        "range": useful_range(curve.values),
    }


def catalogue(standings: Standings) -> list[dict[str, Any]]:
    """Every run that can be compared, best first. `seeds` is shared by the runs of one setting."""
    seeds = {
        place.report.identity.id: {"key": f"{board.id}/{index}", "name": setting.name}
        for board in standings.boards
        for index, setting in enumerate(board.settings)
        for place in setting.places
        if len(setting.places) > 1
    }
    return [
        {
            "id": report.identity.id,
            "name": report.identity.name,
            "status": report.status,
            "board": (board := standings.seat(report)[0]) and board.title,
            "score": report.score and report.headline and f"{report.headline.label} {words.number(report.score.value)}",
            "seeds": seeds.get(report.identity.id),
        }
        for report in standings.in_order
    ]
