"""The cells of a CSV, as people and spreadsheets write them -> numbers."""

import re
from dataclasses import dataclass

from generator.formats.tables.header import RUN_COLUMNS
from generator.model.errors import UnreadableError

_NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "none", "null", "no log"})
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,.' ])\d{3}(?:(?P=mark)\d{3})*")  # 1,234 or 12.345.678
_WITH_COMMA = re.compile(r"[-+]?[\d.]*,\d+(?:[eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?[\d,]*\.\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Line:
    """A row's cells by key, and where it stands in the file."""

    number: int
    cells: dict[str, str]


def tidy(cell: str) -> str:
    """The cell without what spreadsheets and word processors put around a number."""
    return cell.replace("\xa0", " ").replace("\u202f", " ").replace("−", "-").strip().lstrip("'")


def decimal_mark(lines: list[Line]) -> str:
    """`.` or `,`. A number such as `1,234` fits both, so some other cell must settle it."""
    doubtful = None
    for line in lines:
        for key, cell in line.cells.items():
            number = cell.removesuffix("%").strip()
            if key == "step" or key in RUN_COLUMNS or ("," not in number and "." not in number):
                continue
            if _GROUPED.fullmatch(number):
                if "," in number and doubtful is None:
                    doubtful = f"line {line.number}: `{number}`"
            elif _WITH_COMMA.fullmatch(number):
                return ","
            elif _WITH_POINT.fullmatch(number):
                return "."
    if doubtful:
        raise UnreadableError(f"{doubtful} may have a decimal comma or a thousands separator; use decimal points")
    return "."


def read_cell(key: str, cell: str, mark: str) -> float | str | None:
    """Read the cell as its column requires. A run's name stays text."""
    if key in RUN_COLUMNS:
        return cell
    if key == "step":
        return _read_step(cell)
    return read_value(cell, mark)


def _read_step(cell: str) -> float | str | None:
    """Steps are whole, so any mark before three digits groups thousands."""
    grouped = _GROUPED.fullmatch(cell)
    if grouped:
        return float(cell.replace(grouped["mark"], ""))
    return read_value(cell.replace(",", "."), ".")


def read_value(cell: str, mark: str) -> float | str | None:
    """The cell's number; None if it has no value; or else its text."""
    if cell.lower() in _NO_VALUE:
        return None
    number = cell.removesuffix("%").replace(" ", "")
    if mark == ",":
        if "," in number or _GROUPED.fullmatch(number):
            number = number.replace(".", "").replace(",", ".")
    elif _GROUPED.fullmatch(number.partition(".")[0]):
        number = number.replace(",", "")
    try:
        return float(number)
    except ValueError:
        return cell
