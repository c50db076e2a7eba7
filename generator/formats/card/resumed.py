"""Puts the cells of a resumed run's table back under their own headings.

The Trainer takes the headings from the first row, and writes each row's values in that row's own order. Rows that were
loaded from a checkpoint are in alphabetical order, and later ones in the order measured. So after a resume, a loss can
stand under `Accuracy`. The card doesn't say at which row that begins.
"""

from dataclasses import dataclass
from itertools import pairwise

from generator.formats.columns import believable_number
from generator.formats.results_table import metric_key

Line = list[str]

PLAUSIBLE_EXTRA_JUMPS = 3  # how much rougher than the smoothest reading another may be, in average jumps between rows
MOST_SPLITS_COUNTED = 20
LARGEST_COUNTED_SET = 2_000
CELL_ROUNDING = 0.00005
CHANCE_OF_FALSE_COUNT = 0.01


@dataclass(frozen=True)
class MendedTable:
    """`unsure_count` lines could be read either way, and have lost the cells in question."""

    lines: list[Line]
    unsure_count: int = 0


def mend(headings: Line, lines: list[Line], last_evaluation: dict[str, str]) -> MendedTable:
    """The lines in the order of the headings. `last_evaluation` is the list at the card's top, in measured order."""
    measured_order = [headings.index(name) for name in last_evaluation if name in headings]
    columns = sorted(measured_order)
    keys = [metric_key(headings[column]) for column in columns]
    if measured_order == columns or keys != sorted(keys) or len(lines) < 2:
        return MendedTable(lines)

    moved_lines = [_moved(line, columns, measured_order) for line in lines]
    splits = _possible_splits(headings, lines, moved_lines, columns, last_evaluation)
    first_split = splits[0]
    last_split = splits[-1]
    unsure_lines = [_blanked(line, columns) for line in lines[first_split:last_split]]
    return MendedTable(lines[:first_split] + unsure_lines + moved_lines[last_split:], len(unsure_lines))


def _possible_splits(
    headings: Line, lines: list[Line], moved_lines: list[Line], columns: list[int], last_evaluation: dict[str, str]
) -> list[int]:
    """How many lines can be from before the resume, in rising order. There is at least one answer."""
    # The last evaluation usually repeats one line, and so shows on which side of the resume that line is.
    repeated_cells = [last_evaluation[headings[column]] for column in columns]
    fewest = 1
    most = len(lines)
    for index, (line, moved_line) in enumerate(zip(lines, moved_lines, strict=True)):
        if [line[column] for column in columns] == repeated_cells:
            fewest = index + 1
        elif [moved_line[column] for column in columns] == repeated_cells:
            most = max(index, fewest)
            break

    total_by_split = _total_jumps(lines, moved_lines, columns)
    allowed_splits = range(fewest, most + 1)
    least_total = min(total_by_split[split] for split in allowed_splits)
    highest_plausible = least_total * (1 + PLAUSIBLE_EXTRA_JUMPS / (len(lines) - 1))
    splits = [split for split in allowed_splits if total_by_split[split] <= highest_plausible]
    if "Accuracy" not in headings or not 1 < len(splits) <= MOST_SPLITS_COUNTED:
        return splits
    return _splits_with_true_accuracies(splits, lines, moved_lines, headings.index("Accuracy")) or splits


def _moved(line: Line, columns: list[int], true_columns: list[int]) -> Line:
    moved = list(line)
    for column, true_column in zip(columns, true_columns, strict=True):
        moved[true_column] = line[column]
    return moved


def _blanked(line: Line, columns: list[int]) -> Line:
    blanked = list(line)
    for column in columns:
        blanked[column] = ""
    return blanked


def _total_jumps(lines: list[Line], moved_lines: list[Line], columns: list[int]) -> dict[int, float]:
    """For each split, how far the curves move from line to line in all. A wrong split adds jumps between curves."""
    jumps = [_jump(earlier, later, columns) for earlier, later in pairwise(lines)]
    total_as_written = sum(jumps)
    total_by_split = {len(lines): total_as_written}
    for split in range(1, len(lines)):
        # Moving cells changes only the jump at the split: the lines after it are all moved alike.
        jump_at_split = _jump(lines[split - 1], moved_lines[split], columns)
        total_by_split[split] = max(total_as_written - jumps[split - 1], 0) + jump_at_split
    return total_by_split


def _jump(earlier: Line, later: Line, columns: list[int]) -> float:
    return sum(abs(_number(later[column]) - _number(earlier[column])) for column in columns)


def _number(cell: str) -> float:
    """The cell's number, or 0 for anything that would spoil a sum."""
    return believable_number(cell) or 0.0


def _splits_with_true_accuracies(
    splits: list[int], lines: list[Line], moved_lines: list[Line], column: int
) -> list[int]:
    """The splits with which every accuracy is a whole number of examples out of one set, as no loss would be."""
    fitting_splits = []
    for split in splits:
        accuracies = {_number(line[column]) for line in lines[:split] + moved_lines[split:]}
        if _are_shares_of_one_set(accuracies):
            fitting_splits.append(split)
    return fitting_splits


def _are_shares_of_one_set(shares: set[float]) -> bool:
    for size in range(1, LARGEST_COUNTED_SET + 1):
        chance_for_one_share = 2 * CELL_ROUNDING * size
        if size * chance_for_one_share ** len(shares) > CHANCE_OF_FALSE_COUNT:
            return False  # from here on, any numbers might fit some size
        if all(abs(share - round(share * size) / size) <= CELL_ROUNDING for share in shares):
            return True
    return False
