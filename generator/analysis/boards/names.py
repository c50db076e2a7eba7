"""What a run's name or path says about the repeat that it is: its seed, its fold, and the rest."""

import os
import re
from functools import lru_cache

from generator.model.identity import Identity
from generator.model.report import Report
from generator.model.settings import FOLD, Value

_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"  # also in `bertSeed1`
_WHOLE_NUMBER = r"[-_= ]?(\d{1,20})(?!\d|\.\d|e-\d)"

_SEED = re.compile(rf"{_WORD_START}(?i:seed){_WHOLE_NUMBER}")
_FOLD = re.compile(rf"{_WORD_START}(?i:fold|split(?=[-_= ]?\d(?![-_]?\d))){_WHOLE_NUMBER}")
_COUNTER = re.compile(rf"{_WORD_START}(?i:run|rep|repeat|trial|job){_WHOLE_NUMBER}")
_DATE_AND_TIME = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?:[-_T ]?\d\d(?:[-_:]?\d\d){1,2})?(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")

_SEPARATORS = "-_/=,. "
_RUN_OF_SEPARATORS = re.compile(r"([-_/=, ])[-_/=, ]+")


def fold_of(report: Report) -> Value | None:
    """The run's fold of a cross-validation: its setting `fold`, or else the one in its name."""
    if FOLD in report.settings:
        return report.settings[FOLD]
    return _first_stated(_FOLD, report.identity)


def is_fold(report: Report) -> bool:
    return fold_of(report) is not None


def named_seed(report: Report) -> int | None:
    """The seed that the run's name states, as `bert-seed3` does."""
    return _first_stated(_SEED, report.identity)


def stem(report: Report) -> str:
    """The run's name without what tells repeats apart: `bert/fold_0` and `bert-seed1` both give `bert`."""
    return _without_repeat_marks(report.identity.name, report.settings.get("seed"))


def family(report: Report) -> tuple[str, str]:
    """A key that is equal for runs whose names differ by no more than a seed, a fold, a counter or a date.

    Where nothing else is in the name, as in `seed1`, the run's folder has to agree.
    """
    name_stem = stem(report)
    if name_stem:
        return name_stem, ""
    folder_name = os.path.basename(report.identity.folder)
    return "", _without_repeat_marks(folder_name, report.settings.get("seed"))


def path_family(report: Report) -> tuple[str, str]:
    """Returns the run's path without what tells repeats apart. No `name` in the config changes it."""
    # A bare number further up is no seed: each remote source is copied into a numbered folder.
    parents = _without_repeat_marks(report.identity.folder, seed=None)
    own_name = _without_repeat_marks(os.path.basename(report.identity.place), report.settings.get("seed"))
    return parents, own_name


def _first_stated(label: re.Pattern[str], identity: Identity) -> int | None:
    """Finds the number after the label in the run's name or, where the config has renamed the run, in its path."""
    own_folder = os.path.basename(identity.place)
    texts = [identity.name]
    if own_folder not in identity.name.split("/"):
        texts += [own_folder, identity.id]  # the id is made from the path below the source
    for text in texts:
        number = _number_after(label, text)
        if number is not None:
            return number
    return None


@lru_cache(maxsize=2**16)  # every step of forming a board asks
def _number_after(label: re.Pattern[str], name: str) -> int | None:
    match = label.search(name)
    if match is None:
        return None
    return int(match[1])


def _without_repeat_marks(name: str, seed: Value | None) -> str:
    states_seed = _SEED.search(name) is not None
    for mark in (_DATE_AND_TIME, _SEED, _FOLD, _COUNTER):
        name = mark.sub("", name)
    if seed is not None and not states_seed:
        name = _without_last_number(name, str(seed))
    return _RUN_OF_SEPARATORS.sub(r"\1", name).strip(_SEPARATORS)


def _without_last_number(name: str, number: str) -> str:
    """The name without the last place where this number stands whole, as a seed does in `bert-42`."""
    places = [match for match in _NUMBER.finditer(name) if match[0] == number]
    if not places:
        return name
    return name[: places[-1].start()] + name[places[-1].end() :]
