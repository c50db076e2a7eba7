"""Find the names that a cell printed: `--- STARTING LoRA r=8 ---`, `Testing: lr=0.01`, `==> Fold 2/5`."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from generator.readers import notebook_settings
from generator.readers.loops.lines import REPEAT, ruled_banner, tables_as_lines
from generator.readers.names import models_in
from generator.readers.naming.plain import (
    LONGEST_PRINTED_TITLE,
    public,
    without_filler,
)

if TYPE_CHECKING:
    from generator.readers.notebook import Cell


_ANNOUNCEMENT = re.compile(
    r"(?P<rule>[^\w\n]{0,80}?(?:[-=*#]{2}))?[^\w\n]{0,80}+"
    r"(?P<verb>(?:(?:starting|running)(?: training)?|(?:re-?)?training|(?:fine-?)?tuning|testing(?=.*:)"
    r"|trying|model(?=:))\b(?: (?:&|and) (?:evaluating|testing|validating)\b)?"
    r"(?: (?:with|using|for|model|config(?:uration)?)(?=:))?:?"
    r"|run \d[\d/]*+ ?[—–:|-])? *+"
    r"(?P<name>\w[^\n]{0,80}?)[ .!=*#…-]{0,80}+",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?im)^[^\w\n]{0,80}+(?:(?:training|experiment|model) (?:of |for )?)?([a-z][\w+.=-]{1,55}+) (?:training )?"
    r"(?:completed?|finished|done)[^\w\n]{0,80}+$"
)
# `[RUN 2] wide`, `Running experiment for Wide, on 900 samples`, and `Wide: training starts` in Korean and Chinese
_PLAIN_ANNOUNCEMENT = re.compile(
    r"(?i)\W{0,80}+(?:(?:run|exp(?:eriment)?) \d[\d/]{0,6}+\]:? ([a-z][\w+.=-]{1,55}+)$"
    r"|(?:running|starting) (?:experiment|training) (?:for|of):? ([a-z][\w+-]{1,55}+)(?:,|\W*+$)"
    r"|([a-z][\w+-]{1,55}+) (?:모델 )?(?:학습|훈련)[^\d\n]{0,20}시작|开始训练:? ?([a-z][a-z\d_+-]{1,55}+)\W*+$)"
)
_CLOSED_TRIAL = re.compile(r"\bTrial[ #](\d{1,6}) (?:finished with value|pruned|failed with param)")
_STAGE = re.compile(
    r"(?i)\W{0,80}+(?P<stage>(?:stage|phase) \d)(?: ?[:—–-] ?(?P<aim>\w[^()\n]{0,80}?))?"
    r"(?: \([^()\n]{0,80}+\))?\W{0,80}+"
)
_RULE = re.compile(r"[-=*#]{10,}+")
_WHAT_VARIES = re.compile(
    r"\w ?= ?\w|\b(?:fold|seed|experiment|trial|round|iteration) \d"
    r"|\b(?:rate|batch size|dropout|layers|filters|units|decay|optimi[sz]er): \w",
    re.IGNORECASE,
)
_NO_ANNOUNCEMENT = re.compile(
    r"\b(?:epoch|step|loss|acc|accuracy|f1|time|results?|report|summary|evaluat\w+|(?:load|sav|apply)(?:ed|ing)|best"
    r"|metrics|finished|completed?|done|on|param(?:eter)?s|samples|unsloth)\b",
    re.IGNORECASE,
)
_DEVICE = re.compile(r" (?:on|using) (?:device:? )?(?:cuda|cpu|gpu|mps|tpu)(?::\d+)?$", re.IGNORECASE)
_ASIDE = re.compile(r"(?<=\d) ?/ ?\d+| run:| (?:training )?for \d+ epochs", re.IGNORECASE)
_WITH_DICT = re.compile(r"(\W{0,80}+\w++)[^{]{1,40}+\{('[^{}]{1,200}+)\}\W{0,80}+")
_TRAINING_LINE = re.compile(
    r"\b(?!(?<=ed at )epoch \d++\W*+$)"  # `Pruned at epoch 1` is no row
    r"ep(?:och)?(?: at)?\W{0,2}(?P<epoch>\d{1,6})|\b(?:step|iter)\W{0,2}\d|^\{'loss'",
    re.IGNORECASE,
)
_TRAINERS_TABLE = "\nstep 1\n"  # stands for the table among the printed lines
LOADED_CHECKPOINT = re.compile(r"not initialized from the model checkpoint at (\S{1,200}) and")
FOLD = re.compile(r"(?i)(?<![a-z])fold[ :#=_]{1,3}(\d{1,3})\b")
OF_SETTINGS = re.compile(r"(?i)config(?:uration)?|set-?up|settings|details")  # as in `Training configuration:`
SEED = re.compile(r"(?i)seed[-_= ]?\d")
_NUMBERED_TITLE = re.compile(r"(?:\d{1,2}|[A-Z]) ?[(:–—-][ A-Za-z](?<!-[A-Za-z])")
_FIGURE_OR_PATH = re.compile(r"\d\.\d|[^\d ]/")
MOST_LINES_SEARCHED = 20_000


class Preamble(NamedTuple):
    """The lines that were printed between one line of a training and the next."""

    lines: list[str]
    epoch_goes_back: bool
    is_before_table: bool


def preambles_in(printed: str) -> Iterator[Preamble]:
    lines: list[str] = []
    previous_epoch = math.inf
    for line in printed.splitlines()[:MOST_LINES_SEARCHED]:
        counter = _TRAINING_LINE.search(line)
        if counter is None:
            lines.append(line)
            continue
        epoch = int(counter["epoch"]) if counter["epoch"] else previous_epoch
        yield Preamble(lines, epoch < previous_epoch, line == _TRAINERS_TABLE.strip())
        lines, previous_epoch = [], epoch


def announced_names(preambles: Sequence[Preamble], count: int, name_in: Callable[[str, str], str]) -> list[str]:
    """Return the last name that was announced before each of so many trainings, or else no names."""
    names: list[str] = []  # an epoch that goes back with no announcement gives an empty one
    for preamble in preambles:
        last_first = reversed(list(pairwise(["", *preamble.lines])))
        latest = next(filter(None, (name_in(line, above) for above, line in last_first if line.strip())), "")
        if latest or preamble.epoch_goes_back:
            names.append(latest)
    return next((found for found in (names, list(filter(None, names))) if len(found) == count), [])


def announced_in(line: str, previous_line: str) -> str:
    """Return the name that the line announces, if it has two of three signs: a rule, a verb and a subject."""
    if plain := plainly_announced(line):
        return plain
    found = _ANNOUNCEMENT.fullmatch(_as_assignments(_DEVICE.sub("", line)))
    if found is None or _NO_ANNOUNCEMENT.search(found["name"]) or OF_SETTINGS.fullmatch(found["name"]):
        return ""
    has_subject = models_in(found["name"]) or _WHAT_VARIES.search(found["name"])
    signs = [found["rule"] or _RULE.fullmatch(previous_line), found["verb"], has_subject]
    return without_filler(" ".join(_ASIDE.sub("", found["name"]).split())) if sum(map(bool, signs)) > 1 else ""


def plainly_announced(line: str) -> str:
    """Return the one word that the line announces as the name of a training."""
    found = _PLAIN_ANNOUNCEMENT.match(line)
    name = "".join(found.groups("")) if found else ""
    return "" if _NO_ANNOUNCEMENT.search(name) else without_filler(name)


def whole_title(title: str, printed: str) -> str:
    """Give a title such as `2 (Wide)` back the word that its number belongs to: `Model 2 (Wide)`."""
    found = _NUMBERED_TITLE.match(title) and re.search(rf"(?i)\b(?:model|experiment) {re.escape(title)}", printed)
    return found[0] if found else title


def stage_in(line: str, _previous_line: str) -> str:
    """Return `stage 2: Unfreeze all` for `STAGE 2: Unfreeze all (5 epochs)`."""
    found = _STAGE.fullmatch(line)
    if found is None or _NO_ANNOUNCEMENT.search(found["aim"] or ""):
        return ""
    stage = found["stage"].lower()
    return public(f"{stage}: {found['aim']}") or stage if found["aim"] else stage


def closing_names(printed: str, count: int) -> list[str]:
    """Return the names in lines such as `Exp1_LowLR completed!`, if each of several trainings has its own."""
    found = _CLOSING.findall(printed) if count > 1 else []
    names = list(filter(None, map(without_filler, found)))
    return names if len(set(names)) == len(names) == count else []


def trial_names(printed: str, count: int) -> list[str]:
    """Return `Trial 0` and so on, if Optuna closed a trial for each training. The last may still have been running."""
    closed = list(_CLOSED_TRIAL.finditer(printed)) if count > 1 else []
    numbers = [int(found[1]) for found in closed]
    if closed and len(closed) == count - 1 and any(preambles_in(printed[closed[-1].end() :].partition("\n")[2])):
        numbers.append(numbers[-1] + 1)
    is_in_turn = all(first < second for first, second in pairwise(numbers))  # parallel trials end in any order
    return [f"Trial {number}" for number in numbers] if is_in_turn and len(numbers) == count else []


def fold_names(cell: "Cell", count: int) -> list[str]:
    """Return a name such as `fold 2` for each of a cell's trainings. They are empty unless each announces its fold."""
    may_have_folds = count > 1 and FOLD.search(cell.text)
    folds = announced_names(list(preambles_in(printed_text(cell))), count, _fold_in) if may_have_folds else []
    return folds if all(folds) and len(set(folds)) > 1 else [""] * count


def _fold_in(line: str, _previous_line: str) -> str:
    """Return the fold that a line announces. One with a figure or a path tells of a fold that has been trained."""
    found = FOLD.search(line)
    return f"fold {found[1]}" if found and not _FIGURE_OR_PATH.search(line) else ""


def held_through_loop(announced: Sequence[str]) -> list[str]:
    """Give each training the announcement of its round, if a loop announces rounds of equally many trainings."""
    rounds = list(filter(None, announced))
    length = len(announced) // len(rounds) if len(rounds) > 1 else 0
    is_regular = length > 1 and list(announced[::length]) == rounds
    return [name for name in rounds for _ in range(length)] if is_regular else []


def nested_names(preambles: Sequence[Preamble], count: int) -> list[str]:
    """Name each of so many trainings by what the loops around it announced, apart from folds and seeds.

    An outer loop announces less often, so a training with fewer announcements than the last keeps the outer ones.
    """
    runs: list[list[str]] = []
    held: list[str] = []
    for preamble in preambles:
        if preamble.epoch_goes_back or preamble.is_before_table:
            announced = (announced_in(line, above) for above, line in pairwise(["", *preamble.lines]))
            own = [name for name in announced if name and not REPEAT.search(name)]
            if runs and len(own) > len(held):
                return []  # these are not the same loops
            held = [*held[: len(held) - len(own)], *own] if runs else own
            runs.append(held)
    levels = [level for level in zip(*runs, strict=True) if len(set(level)) > 1]
    names = [public(" ".join(own), LONGEST_PRINTED_TITLE) for own in zip(*levels, strict=True)]
    return names if len(names) == count else []


def between_rules(line: str, _previous_line: str) -> str:
    """Return the text of any line such as `=== Odd layers ===`. It is a name only if each training has its own."""
    banner = ruled_banner(line)
    return without_filler(banner.text) if banner and not _NO_ANNOUNCEMENT.search(banner.text) else ""


def _as_assignments(line: str) -> str:
    """Return `Running lr=0.1` for `Running config 2: {'learning_rate': 0.1}`."""
    found = _WITH_DICT.fullmatch(line)
    if found:
        line = f"{found[1]} {found[2].replace(': ', '=')}".replace("'", "")
    return line.replace("learning_rate=", "lr=").replace("batch_size=", "batch=")


def printed_text(cell: "Cell") -> str:
    """Return a cell's output as plain lines, with one in the place of each of the Trainer's tables."""
    printed = "".join(
        output if isinstance(output, str) else _TRAINERS_TABLE * bool(output.bar) for output in cell.outputs
    )
    return tables_as_lines(printed.encode(errors="replace")).decode() or printed


def names_by_settings(preambles: Iterable["Preamble"]) -> list[str]:
    """Name a cell's trainings by what differs in the settings that were printed before each."""
    openings = [preamble.lines for preamble in preambles if preamble.epoch_goes_back or preamble.is_before_table]
    return settings_as_names(notebook_settings.printed_before(openings))


def settings_as_names(runs: Sequence[notebook_settings.Values]) -> list[str]:
    return [public(name, LONGEST_PRINTED_TITLE) for name in notebook_settings.telling_settings(runs)]
