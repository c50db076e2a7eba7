"""Share out the output of a cell that measures several models in turn: a figure's first print is the first model's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from generator.model.main_metrics import PRINTED_NAME
from generator.readers.names import name_other_models, telling_words
from generator.readers.notebook_code import ARGUMENTS

LONGEST_LINE = 500

_STATEMENT_START = re.compile(r"\n(?=[^\s)\]}])")
_TEXT = re.compile(r"""(?:"[^"\n]*+"|'[^'\n]*+')""")
_FIELD = re.compile(r"\{[^{}]*+")  # of an f-string
_TARGETS = re.compile(r"(\w++(?:, ?\w++)*+) ?=(?!=)")
_CALL = re.compile(rf"\b(?!(?:print|zip|dict|enumerate)\()\w++{ARGUMENTS}")
_REORDERS = re.compile(r"sort|reversed|::-1|\bset\(|largest|smallest")


def turns(code: str, models: Mapping[str, str]) -> list[str]:
    """Return the models in the order in which these statements print of them, or nothing if that is unclear.

    `models` gives each variable's model. The cell's own `print()` calls show the order, or else its mentions do.
    """
    if _REORDERS.search(code):
        return []
    sources = {variable: [model] for variable, model in models.items()}  # the models that a variable's value is of
    mentioned: list[str] = []
    printed: list[str] = []

    def models_of(part: str) -> list[str]:
        return list(dict.fromkeys(model for word in re.findall(r"\w+", part) for model in sources.get(word, ())))

    for statement in _STATEMENT_START.split(_TEXT.sub(lambda text: " ".join(_FIELD.findall(text[0])), code)):
        targets = _TARGETS.match(statement)
        used = models_of(statement[targets.end() if targets else 0 :])
        if any(len(models_of(arguments)) > 1 for arguments in _CALL.findall(statement)):
            return []  # a function that takes several models may print them in any order
        if targets:
            sources |= dict.fromkeys(set(re.findall(r"\w+", targets[1])) - models.keys(), used)
        elif statement.startswith(("print(", "for ")):
            printed += used
        if not targets or re.search(r"\w\(", statement):
            mentioned += used
    count = len(set(models.values()))
    first_round = [(model, len(list(uses))) for model, uses in groupby(printed or mentioned)][:count]
    order = list(dict(first_round))
    is_even = len({uses for _, uses in first_round}) == 1  # or else two figures may both be one model's
    return order if len(order) == count and is_even else []


_FIGURE = re.compile(r"(?<![\w.])\d++(?:\.\d| ?%)")
_BAR = re.compile(r"/step|it/s|s/it|ETA:")
_MEANING = re.compile(rf"(?<![a-z])(?:{PRINTED_NAME}|loss|train|test|val|dev|macro|micro|weighted|balanced|top.?\d)")
_WORD = re.compile(r"[^\W_]++")
_AROUND_A_NAME = re.compile(r"(?i)\b(?:model[ol]?|mod[eè]le|for|of|the)\b|[^\w\s:=@]|(?<!\w)_++")


def parts(text: str, names: Sequence[str]) -> list[str]:
    """Return the output about each model, without its name. `names` has each one's variables, in their turns.

    A kind of line counts if it was printed once for each model. Nothing does if the output names them otherwise.
    """
    if not names:
        return []
    lines = [line for line in text.split("\n") if len(line) < LONGEST_LINE and not _BAR.search(line)]
    by_kind = defaultdict(list)
    for number, line in enumerate(lines):
        if _FIGURE.search(line):
            meaning = " ".join(found[0] for found in _MEANING.finditer(line.lower()))
            by_kind[meaning or re.sub(r"[\d\s]+", "", line)].append(number)
    own_lines: list[dict[int, str]] = [{} for _ in names]
    for numbers in (numbers for numbers in by_kind.values() if len(numbers) == len(names)):
        labels = [_FIGURE.split(lines[number], 1)[0] for number in numbers]
        shared = set.intersection(*(set(_WORD.findall(label.lower())) for label in labels))
        for turn, (number, label) in enumerate(zip(numbers, labels, strict=True)):
            banner = lines[number - 1] if number and not _FIGURE.search(lines[number - 1]) else ""
            if _names_a_rival(label, turn, names) or _names_a_rival(banner, turn, names):
                return []
            own_lines[turn][number] = _without_name(label, shared) + lines[number][len(label) :]
    headings = {number: line for number, line in enumerate(lines) if not _FIGURE.search(line)}
    if not any(own_lines):
        return []
    return ["\n".join(line for _, line in sorted((headings | own).items())) for own in own_lines]


def _without_name(label: str, shared: set[str]) -> str:
    """Return a label with only the words that all the models' labels have."""
    plain = _WORD.sub(lambda word: word[0] if word[0].lower() in shared else "", label)
    return label if plain == label else " ".join(_AROUND_A_NAME.sub(" ", plain).split()).lstrip(":= ") + " "


def _names_a_rival(line: str, turn: int, names: Sequence[str]) -> bool:
    """Tell whether the line fits another model's variables better than those of the model whose turn it is."""
    words = set(telling_words(line))
    fits = [len(words.intersection(telling_words(name))) for name in names]
    is_of_other_kind = name_other_models(line, names[turn]) and not all(name_other_models(line, one) for one in names)
    return fits[turn] < max(fits) or is_of_other_kind
