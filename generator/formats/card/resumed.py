"""Leaves out the cells of a resumed run's table that may stand under the wrong heading.

The Trainer takes the headings from the first row, and writes each row's values in that row's own order. Rows that were
loaded from a checkpoint are in alphabetical order, and later ones in the order measured. So after a resume, a loss can
stand under `Accuracy`. The card doesn't say at which row that begins.
"""

from generator.formats.results_table import metric_key


def doubtful_columns(headings: list[str], lines: list[list[str]], last_evaluation: dict[str, str]) -> set[int]:
    """Find the columns that may mix two metrics. `last_evaluation` is the list at the card's top, in measured order.

    A column is doubtful as a whole, since the best of its first rows alone would pass for the best of the run.
    """
    measured_order = [headings.index(name) for name in last_evaluation if name in headings]
    columns = sorted(measured_order)
    keys = [metric_key(headings[column]) for column in columns]
    if keys != sorted(keys) or len(lines) < 2:
        return set()
    if all(lines[-1][column] == last_evaluation[headings[column]] for column in columns):
        return set()  # even the last row is in the order of the headings
    return {column for column, measured in zip(columns, measured_order, strict=True) if column != measured}


def without_doubtful_cells(
    headings: list[str], lines: list[list[str]], columns: set[int], last_evaluation: dict[str, str]
) -> list[list[str]]:
    """Empty the cells in these columns. Only a line with the figures at the card's top gets them, by their names."""
    named_cells = {column: last_evaluation[headings[column]] for column in columns}
    kept_lines = []
    for line in lines:
        cells = dict.fromkeys(columns, "")
        if sorted(line[column] for column in columns) == sorted(named_cells.values()):
            cells = named_cells
        kept_lines.append([cells.get(column, cell) for column, cell in enumerate(line)])
    return kept_lines
