"""Name an epoch's figures after the variables that a notebook prints: `Test: {test_acc:.4f}` is a test accuracy."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from generator.readers.loops.layouts import is_quality
from generator.readers.loops.lines import MOST_REWRITTEN_BYTES
from generator.readers.names import PHASES, USUAL_SPLIT_WORDS, phases_in, with_whole_splits

MOST_TEMPLATES = 50  # of one notebook
LONGEST_TEMPLATE = 600

_STRING = r"""f?(?:"[^"\n]*+"|'[^'\n]*+')"""
_PRINT = re.compile(rf"(?m)^[ \t]*+(?:print|\w++\.(?:write|info))\(\s*+((?:{_STRING}[\s+\\]*+)++)")
# What fills the string before it: `.format(epoch, loss)` or `% (epoch, loss)`. An argument may have calls in it.
_FILLING = re.compile(r"(\.format|%) ?\(((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)")
_ARGUMENT = re.compile(r"(?:[^,(\[]|\((?:[^()]|\([^()]*+\))*+\)|\[[^\]]*+\])++")
_PERCENT_FIELD = re.compile(r"%%|%[-+ ]?\d*+(?:\.\d++)?[dfegis]")
_FIELD = re.compile(r"\{([^{}]*+)\}")
_COUNTER = re.compile(r"(?i)epoch|step|iter")
_DECIMAL = re.compile(r"\d\.\d")
_WORD = re.compile(r"[a-z][a-z\d]*+")
_IDLE_WORDS = frozenset(("avg", "average", "mean", "epoch", "ep", "item", "history", "hist", "metrics", "score", "np"))
_PLURALS = {"losses": "loss", "accs": "acc", "accuracies": "accuracy"}
# What a label may be if it names no measure: a split, an initial or two, as in `Val` and `TrL`, or `Score`.
_IDLE_LABEL = re.compile(rf"(?:(?:{'|'.join(PHASES)})[ _]?)?(?:[tv][rael]?)?(?:[la]|score|metric)?")
_INITIAL = re.compile(r"[tv][rael]?[ _]")  # of a split, as in `V_Acc`
_LABEL = re.compile(r"(?<![\w.@-])[A-Za-z][\w.@ -]{0,40}+[:=]? *+$|[/(] *+$")


class _Template(NamedTuple):
    """A pattern for a printed line, with a group for each field, and the texts to put around those fields instead."""

    pattern: re.Pattern[str]
    texts: tuple[str, ...]


def with_names_from_code(text: str, code: str, codes_above: Iterable[str]) -> str:
    """Complete the labels in the lines that a cell prints, by its own code or else by that of the cells above."""
    if len(text) > MOST_REWRITTEN_BYTES or not _DECIMAL.search(text):
        return text
    above = [template for other in codes_above for template in _templates_in(other)]
    templates = [*_unambiguous(_templates_in(code)), *_unambiguous(above)][:MOST_TEMPLATES]
    return "".join(_relabelled(line, templates) for line in text.splitlines(keepends=True)) if templates else text


def _unambiguous(templates: Iterable[_Template]) -> list[_Template]:
    """Leave out those that print alike from other variables."""
    distinct = list(dict.fromkeys(templates))
    counts = Counter(template.pattern for template in distinct)
    return [template for template in distinct if counts[template.pattern] == 1]


def _relabelled(line: str, templates: list[_Template]) -> str:
    for pattern, texts in templates:
        if found := pattern.match(line):
            return "".join(
                text + value for text, value in zip(texts, (*found.groups(), line[found.end() :]), strict=True)
            )
    return line


@lru_cache(maxsize=1024)
def _templates_in(code: str) -> tuple[_Template, ...]:
    """Return the code's strings that print a counter, or a training figure beside another split's."""
    templates = []
    for call in _PRINT.finditer(code):
        whole = "".join(string.removeprefix("f")[1:-1] for string in re.findall(_STRING, call[1]))
        if filling := _FILLING.match(code, call.end(), call.end() + LONGEST_TEMPLATE):
            whole = _as_f_string(whole, filling[2], has_percent_fields=filling[1] == "%")
        for line in whole.replace("\\t", "\t").split("\\n"):
            parts = _FIELD.split(line)
            splits = {split for field in parts[1::2] for split in _meaning(field)[0]}
            if len(line) <= LONGEST_TEMPLATE and parts[3:] and (_COUNTER.search(line) or splits > {""}):
                templates.append(_template(parts[::2], parts[1::2]))
    return tuple(templates)


def _as_f_string(text: str, filling: str, *, has_percent_fields: bool) -> str:
    """Put each argument into its field. Return nothing unless every field has one."""
    if has_percent_fields:
        text = _PERCENT_FIELD.sub(lambda field: "%" if field[0] == "%%" else "{}", text)
    arguments = [" ".join(argument.split()) for argument in _ARGUMENT.findall(filling)]
    by_key = {str(index): argument for index, argument in enumerate(arguments)}
    by_key |= {key.strip(): value for key, _, value in (argument.partition("=") for argument in arguments) if value}
    parts = _FIELD.split(text)
    keys = [field.partition(":")[0] or str(index) for index, field in enumerate(parts[1::2])]
    if not by_key.keys() >= set(keys):
        return ""
    parts[1::2] = [f"{{{by_key[key]}}}" for key in keys]
    return "".join(parts)


def _template(texts: list[str], fields: list[str]) -> _Template:
    ends = [re.escape(text) for text in texts[1:-1]] + [re.escape(texts[-1]) + r"(?=\s*+$)"]
    pattern = re.escape(texts[0]) + "".join(rf"(?>([^|,:=]{{0,40}}?){end})" for end in ends)
    completed = []
    splits: set[str] = set()  # of the last label that named one
    for text, field in zip(texts, fields, strict=False):
        splits = phases_in(with_whole_splits(text)) or splits
        completed.append(_completed(text, field, splits))
    return _Template(re.compile(pattern), (*completed, texts[-1]))


def _completed(text: str, field: str, splits: set[str]) -> str:
    """Add to the label that ends the text whatever only the variable says. The label's own words count first."""
    own_splits, measure = _meaning(field)
    label = _LABEL.search(text)
    if not measure or label is None:
        return text
    name = label[0].strip(" :=/(").lower()
    if _IDLE_LABEL.fullmatch(name) and len(split := phases_in(name) or own_splits or splits) == 1:
        gap = " " if phases_in(name) else "_"  # a split that is a word of its own holds for the next figures too
        return f"{text[: label.start()]}, {USUAL_SPLIT_WORDS[min(split)]}{gap}{measure}: "
    names_split = phases_in(name) or _INITIAL.match(name)
    if is_quality(name) and not names_split and len(own_splits - {""}) == 1 and splits <= {""}:
        return f"{text[: label.start()]}, {USUAL_SPLIT_WORDS[max(own_splits)]}_{label[0]}"
    return text


def _meaning(field: str) -> tuple[set[str], str]:
    """Return the splits and the measure in a field such as `avg_val_loss:.4f`, unless it has any other word."""
    words = _WORD.findall(with_whole_splits(field.partition(":")[0]).lower())
    others = [_PLURALS.get(word, word) for word in words if word not in PHASES and word not in _IDLE_WORDS]
    if len(others) != 1 or not is_quality(others[0]):
        return set(), ""
    return {PHASES[word] for word in words if word in PHASES}, others[0]
