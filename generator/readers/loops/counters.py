"""Spell out the epochs of an output that counts them in another way: in bars, with bare numbers, or in rounds."""

import re
from collections import Counter

from generator.readers.loops.lines import MAX_LINE_BYTES, TQDM_BAR, Line, parse_lines, text_to_rewrite

FEWEST_COUNTED_BARS = 3


def with_bars_as_epochs(log: bytes) -> bytes:
    """Return the log with each of tqdm's whole bars as an epoch, or nothing if that changes nothing."""
    if b"it/s" not in log and b"s/it" not in log:
        return b""
    lines = [line.rstrip().rpartition("\r")[2][-MAX_LINE_BYTES:] for line in text_to_rewrite(log).split("\n")]
    rewritten = _with_numbered_bars(_with_totals(lines))
    return b"" if rewritten == lines else "\n".join(rewritten).encode()


_COUNT_WITHOUT_TOTAL = re.compile(r"(?<![\d.])([1-9]\d*+)it (?=\[)")


def _with_totals(lines: list[str]) -> list[str]:
    """Fill each bar that has no total, as `506it [07:06, 1.19it/s]`, if another ended at the same count."""
    counts = Counter(count for line in set(lines) for count in _COUNT_WITHOUT_TOTAL.findall(line))

    def filled(bar: re.Match[str]) -> str:
        return f"100% {bar[1]}/{bar[1]} " if counts[bar[1]] > 1 else bar[0]

    return [_COUNT_WITHOUT_TOTAL.sub(filled, line) for line in lines]


def _with_numbered_bars(lines: list[str]) -> list[str]:
    """Put a heading above each of a training's bars, if the output has no counter and the loss in them falls."""
    trainings: list[dict[int, float]] = [{}]  # the losses, by the index of their line
    length = ""
    for index, text in enumerate(lines):
        bar = TQDM_BAR.search(text)
        for line in parse_lines(f"{text}\n".encode()):
            assert isinstance(line, Line), "a stretch has many lines"
            layout = line.layout
            if layout.epoch or layout.step:
                return lines
            if layout.title or layout.banner or layout.repeats or layout.model_name or layout.event:
                trainings.append({})
            losses = [one for one in layout.figures if one.metric == "loss" and one.split in ("", "train")]
            is_whole = bar and layout.bar == "tqdm" and not layout.is_running and text not in lines[index - 1 : index]
            if bar and is_whole and losses and bar["total"] == (length := length or bar["total"]):
                trainings[-1][index] = float(line.numbers[losses[0].slot].replace(",", ""))
    numbered = list(lines)
    for training in filter(None, trainings):
        if not _is_one_descent(list(training.values())):
            return lines
        for epoch, index in enumerate(training, 1):
            numbered[index] = f"Epoch {epoch}\n{lines[index]}"
    return numbered


def _is_one_descent(losses: list[float]) -> bool:
    """Tell whether the losses stay below the first. A further model's would start as high again."""
    return len(losses) >= FEWEST_COUNTED_BARS and max(losses[1:]) < losses[0]


# `[17] Val Loss: 0.37`, `17/20 | train loss 0.25`

_BARE_COUNT = re.compile(
    r"(?i)\s*+[\[(#]? *+(?P<counter>(?P<count>\d{1,4}+)(?: ?/ ?\d++)?+)[\]):|,. \t-]++"
    r"(?=(?:(?:train|val|dev|test)[a-z]{0,7}[ _]?)?loss[ :=]++(?P<loss>\d++\.\d++))"
)


def with_counts_as_epochs(log: bytes) -> bytes:
    """Return the log with a word for the numbers that open its lines, or nothing unless they count epochs.

    Epochs go up by one while the loss falls, and are validated. Folds, workers and batches don't do all that.
    """
    lines = text_to_rewrite(log).split("\n") if b"oss" in log else []
    counted = {index: found for index, line in enumerate(lines) if (found := _BARE_COUNT.match(line))}
    trainings: list[dict[int, float]] = []  # the first loss at each count
    last_count = 0
    for found in counted.values():
        count = int(found["count"])
        if count <= 1 and (count < last_count or not trainings):
            trainings.append({})
        elif not trainings or count - last_count not in (0, 1):
            return b""
        trainings[-1].setdefault(count, float(found["loss"]))
        last_count = count
    is_validated = any(re.search(r"(?i)val|dev|test", lines[index]) for index in counted)
    if not is_validated or not all(_is_one_descent(list(losses.values())) for losses in trainings):
        return b""
    for index, found in counted.items():
        lines[index] = f"Epoch {found['counter']} | {lines[index][found.end() :]}"
    return "\n".join(lines).encode()


# Federated learning: `Round 3/50 | Test accuracy: 0.81`

_ROUND = re.compile(
    r"(?i)(?<![\w/-])(?:(?:global|communication|comm|federated|fl|server|training)[ _]){0,2}round"
    r"(?: number)?[ :#=\[]{0,4}+(?=\d++(?![.]\d|\w))"
)
_FEDERATED = re.compile(r"(?i)\bclients?\b|federated|\bfed(?:avg|prox)|\b(?:global|communication) (?:training )?round")
_OF_ONE_CLIENT = re.compile(r"(?i)(?<![a-z])(?:(?:client|user|worker)(?:[ _]id)?[ _:#=\[]{0,3}+\d|local[ _]|epoch)")
_OF_ALL_CLIENTS = re.compile(r"(?i)\b(?:global|server|aggregated)[ _]")


def is_federated(log: bytes) -> bool:
    return _FEDERATED.search(_text_with_rounds(log)) is not None


def rounds_as_epochs(log: bytes) -> bytes:
    """Return the log with each round as an epoch and without single clients' lines, or nothing if it has no rounds.

    Rounds that only have scores may be repeats of an experiment, unless the output speaks of clients.
    """
    text = _text_with_rounds(log)
    if "loss" not in text.lower() and not _FEDERATED.search(text):
        return b""
    lines = []
    is_clients = False  # a client's heading also holds for the figures below it
    for line in text.split("\n"):
        if _OF_ONE_CLIENT.search(line):
            is_clients = True
            continue
        is_clients = is_clients and not (_ROUND.search(line) or _OF_ALL_CLIENTS.search(line))
        if not is_clients:
            lines.append(_OF_ALL_CLIENTS.sub("", _ROUND.sub("Epoch ", line)))
    return "\n".join(lines).encode()


def _text_with_rounds(log: bytes) -> str:
    text = text_to_rewrite(log) if b"ound" in log or b"OUND" in log else ""
    return text if _ROUND.search(text) else ""
