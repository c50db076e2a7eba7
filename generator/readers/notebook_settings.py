"""Find the settings that tell a notebook's trainings apart, and write them as names such as `lr=0.1, batch=8`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from generator.readers.loops.lines import ESCAPE_CODE
from generator.readers.rows import believable_number
from generator.readers.scrub import free_settings

Values = Mapping[str, object]

_NAME = (
    r"lr|learning[ _]rate|(?:per_device_train_|train_)?batch(?:[ _]size)?|(?:lora[ _])?(?:r|rank|alpha|dropout)"
    r"|weight[ _]decay|momentum|(?:num_train_|num_|n_)?epochs|seed|optimi[sz]er|activation|method|variant"
    r"|(?:hidden|bottleneck|embed(?:ding)?)[ _](?:size|dim(?:ension)?|units)"
    r"|(?:[a-z]{1,12}_)?(?:layers|heads|filters|units)"
)
SETTING = re.compile(_NAME, re.IGNORECASE)
_NUMBER = r"\d{1,9}+(?:\.\d{1,20}+)?+(?:e-?\d{1,2})?+"
_PRINTED = re.compile(rf"""(?i)(?<![\w.])({_NAME})['"]? ?[:=] ?['"]?({_NUMBER}|[a-z][\w-]{{1,20}}+)(?![\w/(@]|\.\w)""")
_ASSIGNED = re.compile(rf"(?im)(?<![\w.])({_NAME}) ?= ?({_NUMBER} *+(?=[,)]|$)|)")
_OPTION = re.compile(rf"(?i)\s--({_NAME.replace('[ _]', '[-_]')})[= ]({_NUMBER})(?!\S)")
_SWITCH = re.compile(r"(?<![\w.])((?:use_)?(?:aug(?:ment[a-z]*+)?|pretrained|freeze\w{0,20}+)) ?= ?(True|False)\b")
_OPTIMISER = re.compile(
    r"""(?i)\b(?:optim\.|optimizers\.|optimizer ?= ?["']?)(sgd|n?adamw?|rmsprop|adagrad|adadelta)\b"""
)
_NO_SETTINGS = re.compile(r"(?i)best|loss|acc|warn|deprecat|reduc|total")
_SHORT_NAMES = (
    (re.compile(r"learning.rate"), "lr"),
    (re.compile(r"(?:\w*train_)?batch.size"), "batch"),
    (re.compile(r"(?:lora.)?(?:rank|r)"), "r"),
    (re.compile(r"\w+_epochs"), "epochs"),
)
_SWEEP_RUN = re.compile(r"Agent Starting Run: \w++ with config:\n((?:wandb: \t.*+\n)++)")
LONGEST_LINE = 300


def telling_settings(runs: Sequence[Values]) -> list[str]:
    """Return just enough of each run's settings to tell the runs apart."""
    names = [""] * len(runs)
    keys = dict.fromkeys(key for run in runs for key in run)
    for key in sorted(keys, key=lambda key: "model" not in key):
        longer = [
            f"{name}, {_short(key)}={_plain(run[key])}".lstrip(", ") if key in run else name
            for name, run in zip(names, runs, strict=True)
        ]
        names = longer if len(set(longer)) > len(set(names)) else names
    return names


def has_settings(name: str, settings: str) -> bool:
    """Tell whether a name such as `Baseline (rank 16)` spells out all of the settings in one such as `r=16`."""
    own = {f"{_short(key)}={_plain(value)}" for key, value in _PRINTED.findall(re.sub(r"(?<=\w) (?=\d)", "=", name))}
    return own.issuperset(settings.partition(" (")[0].split(", "))


def _short(key: str) -> str:
    return next((short for pattern, short in _SHORT_NAMES if pattern.fullmatch(key.lower())), key.lower())


def _plain(value: object) -> str:
    number = believable_number(str(value))
    return str(value) if number is None else f"{number:.0f}" if number.is_integer() else f"{number:.3g}"


def swept(printed: str) -> list[Values]:
    """Return the settings of each run that a W&B sweep's agent announced."""
    blocks = _SWEEP_RUN.findall(ESCAPE_CODE.sub("", printed))
    return [free_settings(dict(map(_swept_setting, block.splitlines()))) for block in blocks]


def _swept_setting(line: str) -> tuple[str, float | str]:
    key, _, text = line.partition("\t")[2].partition(": ")
    number = believable_number(text)
    return key, text if number is None else number


def printed_before(openings: Iterable[Sequence[str]]) -> list[Values]:
    """Return each training's settings, given the lines before each.

    A setting holds until it is printed again, or until one that came before it changes, as in nested loops.
    """
    runs: list[Values] = []
    current: dict[str, str] = {}
    for lines in openings:
        earlier = dict(current)
        lines = [line for line in lines if len(line) <= LONGEST_LINE and not _NO_SETTINGS.search(line)]
        for key, value in (found for line in lines for found in _PRINTED.findall(line)):
            key = _short(key)
            if earlier.pop(key, value) != value and key in current:
                inner = list(current)[list(current).index(key) + 1 :]
                current = {name: held for name, held in current.items() if name not in inner or name not in earlier}
            current[key] = value
        runs.append(dict(current))
    return runs


def assigned(code: str) -> Values:
    """Return the settings to which the code gives one value, and nothing else."""
    values = defaultdict(set)
    optimisers = [("optimizer", name.lower()) for name in _OPTIMISER.findall(code)]
    numbers = [(key, value) for key, value in _ASSIGNED.findall(code) if key.lower() != "optimizer"]
    for key, value in (*optimisers, *_SWITCH.findall(code), *numbers, *_OPTION.findall(code)):
        values[_short(key)].add(value.strip())
    return {key: own.pop() for key, own in values.items() if len(own) == 1 and "" not in own}
