"""Point to a notebook's tables that seem to compare models, though on measures that no reader knows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from math import isclose
from pathlib import Path
from typing import NamedTuple

from generator.model import words
from generator.model.errors import UnreadableError
from generator.model.main_metrics import PERCENT
from generator.model.quoted_tables import OWN_COMPARISON
from generator.readers.comparisons.grids import Grid
from generator.readers.names import models_in, telling_words
from generator.readers.notebook import cells_of
from generator.readers.notebook_scores import MOST_NAME_WORDS
from generator.sources.paths import public_file_name

MOST_PLACES = 3
ROUNDING_OF_SHARES = 0.002  # as of classes, which add up to the whole
_FRACTION = re.compile(r"0\.\d++|[01](?:\.0++)?")
_PERCENTAGE = re.compile(r"(\d{1,2}(?:\.\d++)?|100(?:\.0++)?) ?%?")
_FILE = re.compile(r"(?i)\.(?:jpe?g|png|tiff?|wav|mp[34]|txt|npy)$|/.*/|\.\.\.$")  # or any text that was cut short
# Other columns of fractions: settings, costs, and the figures of a statistical test or of one prediction.
_NO_SCORE = re.compile(
    r"(?i)(?<![a-z])(?:lr|learning|dropout|decay|momentum|alpha|threshold|weights?|train(?:ing|able)?|param\w*|size"
    r"|time|latency|s|ms|sec\w*|min\w*|[mg]b|memory|g?flops|p|std|prob\w*|confidence)(?![a-z])"
)


class UnreadTable(NamedTuple):
    """A table with a name for each row and a column that may hold scores. Only its place is published."""

    place: str
    names: tuple[str, ...]
    figures: tuple[str, ...]


def unread_tables(notebook: Path) -> Iterator[UnreadTable]:
    """Yield the notebook's DataFrames that were not read, and that have a column of fractions or percentages."""
    with suppress(OSError, UnreadableError):  # its reader has said why
        for cell in cells_of(notebook):
            for names, figures in map(_names_and_figures, cell.other_tables):
                if names and figures:
                    yield UnreadTable(f"cell {cell.number} of {public_file_name(notebook)}", names, figures)


def _names_and_figures(grid: Grid) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the first column of text, if no cell of it repeats, and the figures that look like scores."""
    columns = [[cell.strip() for cell in column] for column in zip(*grid, strict=True)]
    names = next((cells for _, *cells in columns if all(any(map(str.isalpha, cell)) for cell in cells)), [])
    figures = [cell.rstrip(" %") for heading, *cells in columns if _are_scores(heading, cells) for cell in cells]
    return tuple(names if len(set(names)) == len(names) else ()), tuple(figures)


def _are_scores(heading: str, cells: Sequence[str]) -> bool:
    form = _PERCENTAGE if "%" in heading + cells[0] else _FRACTION
    if _NO_SCORE.search(heading) or not all(map(form.fullmatch, cells)):
        return False
    figures = [float(cell.rstrip(" %")) for cell in cells]
    are_shares = isclose(sum(figures), PERCENT if form is _PERCENTAGE else 1, rel_tol=ROUNDING_OF_SHARES)
    return len(set(figures)) > 1 and set(figures) != {0, 1} and not are_shares


def notice_of(tables: Iterable[UnreadTable], run_names: Collection[str], is_taken: Callable[[str], bool]) -> str | None:
    """Return a notice for the tables whose rows are named like models or like the runs, and that add to the runs."""
    words_of_runs = [set(telling_words(name)) for name in run_names]

    def is_model(name: str) -> bool:
        if len(name.split()) > MOST_NAME_WORDS or _FILE.search(name):
            return False
        own = set(telling_words(name))
        is_of_run = any(map(str.isalpha, "".join(own))) and any(own <= of_run for of_run in words_of_runs)
        return is_of_run or bool(models_in(name))

    found = [
        table.place
        for table in tables
        if 2 * sum(map(is_model, table.names)) > len(table.names) and not all(map(is_taken, table.figures))
    ]
    if not found:
        return None
    places = words.listing(list(dict.fromkeys(found)), MOST_PLACES)
    return f"{OWN_COMPARISON} may be in {places}, but the measures or models there are not known."
