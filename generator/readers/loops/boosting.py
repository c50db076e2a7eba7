"""Spell out the rounds that XGBoost, LightGBM and CatBoost print, as `Epoch 100 | train rmse: 0.4 | val rmse: 0.5`."""

import re
from itertools import chain, repeat
from typing import NamedTuple

from generator.model.metrics import describe
from generator.readers.loops.lines import MAX_COUNT, MAX_LINE_BYTES, text_to_rewrite
from generator.readers.names import USUAL_SPLIT_WORDS, phases_in

_VALUE = r"-?\d++(?:\.\d++)?(?:e-?\d++)?"
# `[100]  train-rmse:0.4  eval-rmse:0.5`, `[100]  training's auc: 0.9  valid_1's auc: 0.8`
_ROUND = re.compile(r"\[(\d{1,6})\]\s++(?=\w++(?:-|'s )[\w@.-]++: ?-?\d)")
_FIGURE = re.compile(rf"(?<!\w)(?P<data>\w++)(?:-|'s )(?P<metric>[\w@.-]++): ?(?P<value>{_VALUE})")
# CatBoost names no metric, and calls any data that it validates on `test`.
_CATBOOST_ROUND = re.compile(rf"(\d{{1,6}}):\s++learn: ({_VALUE})\s++test: ({_VALUE})\s++best: ")
_USUAL_NAMES = {
    **dict.fromkeys(("logloss", "mlogloss", "binary_logloss", "multi_logloss"), "loss"),
    **dict.fromkeys(("merror", "binary_error", "multi_error"), "error"),
    "l1": "mae",
    "l2": "mse",
}
_NUMBERED_DATA = re.compile(r"valid(?:ation)?_\d")
_NO_EARLY_STOP = "Did not meet early stopping."

Figures = list[tuple[str, str, str]]  # the data, the metric and the value of each


class _Training(NamedTuple):
    line_indexes: list[int]
    rounds: dict[int, Figures]


def boosting_as_epochs(log: bytes) -> bytes:
    """Return the log with each round of boosting as an epoch, or nothing if it has no such rounds."""
    if b"]\t" not in log and b"learn: " not in log:
        return b""
    lines = text_to_rewrite(log).split("\n")
    rewritten = [
        found.expand(r"Epoch \1 | train: \2 | val: \3") if (found := _CATBOOST_ROUND.match(line)) else line
        for line in lines
    ]
    for training in _trainings(lines):
        splits = _splits(training.rounds[max(training.rounds)])
        rows = [_as_line(count, figures, splits) for count, figures in sorted(training.rounds.items())]
        for index, row in zip(training.line_indexes, chain(rows, repeat("")), strict=False):
            rewritten[index] = row
    return b"" if rewritten == lines else "\n".join(rewritten).replace(_NO_EARLY_STOP, "").encode()


def _trainings(lines: list[str]) -> list[_Training]:
    """Return the trainings. One may end by printing its best round, which need not have been printed before."""
    trainings: list[_Training] = []
    last_count = -1
    for index, line in enumerate(lines):
        found = _ROUND.match(line) if len(line) <= MAX_LINE_BYTES else None
        if found is None:
            continue
        count = int(found[1])
        is_best = "best iteration" in lines[index - 1].lower()
        if not trainings or (count <= last_count and not is_best):
            trainings.append(_Training([], {}))
        last_count = MAX_COUNT if is_best else count
        trainings[-1].line_indexes.append(index)
        printed = _FIGURE.findall(line)
        trainings[-1].rounds[count] = [(data, _USUAL_NAMES.get(name, name), value) for data, name, value in printed]
    return trainings


def _as_line(count: int, figures: Figures, splits: dict[str, str]) -> str:
    named = [f"{splits[data]} {metric}: {value}" for data, metric, value in figures if data in splits]
    return " | ".join([f"Epoch {count}", *named])


def _splits(last: Figures) -> dict[str, str]:
    """Return the split of each data set. Of two that are only numbered, the first is trained on if it ends better."""
    data_sets = list(dict.fromkeys(data for data, _, _ in last))
    if len(data_sets) == 2 and all(map(_NUMBERED_DATA.fullmatch, data_sets)):
        metric = last[0][1]
        values = [float(value) for _, name, value in last if name == metric]
        best = max(values) if describe(metric).direction == "max" else min(values)
        return dict(zip(data_sets, ("train", "val"), strict=True)) if values[0] == best else {}
    splits = {data: USUAL_SPLIT_WORDS[min(phases)] for data in data_sets if len(phases := phases_in(data)) == 1}
    return splits if len(set(splits.values())) == len(splits) else {}
