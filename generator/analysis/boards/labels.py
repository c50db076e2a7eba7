"""Name a board's rows: by a label, the runs' names, or the settings that differ."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, takewhile
from operator import ne

from generator.analysis.boards.members import BoardMembers, group_by
from generator.analysis.boards.seeds import base_name, has_generated_name, repeat_kind
from generator.model import words
from generator.model.board import BoardTerms
from generator.model.report import SAME_RATE_FACTOR, Report, known_settings
from generator.model.settings import METHOD, PEAK_RATE, PLANNED_EPOCHS, PLANNED_STEPS, Settings, sets_length, short_name
from generator.model.slugs import DATE, TENSORBOARDS_DATE
from generator.readers.names import models_in, telling_words

MOST_HYPERPARAMETERS_IN_A_NAME = 3
_OF_MODEL = re.compile(r"(?i)(?:model|arch(?:itecture)?|backbone|encoder|net(?:work)?)(?:[._](?:name|type))?$")
_OWN_VERSION = re.compile(r"(?i)(?<![a-z])v\d+$")

Columns = Sequence[Sequence[str]]  # the varied hyperparameters; those that move together share a column


def row_names(
    repeat_sets: Sequence[Sequence[Report]], columns: Columns, clues: Mapping[str, frozenset[str]], terms: BoardTerms
) -> list[str]:
    """Name each set of repeats, with its best candidate name that no other set could have."""
    prefix = terms.prefix
    stems = {_stem(report, prefix) for repeats in repeat_sets for report in repeats}
    # Rows are named in one way: by their settings only if their names say next to nothing.
    are_numbered = len(stems - {""}) <= 1
    names_say_more = any(len(repeats) > 1 and all(clues[run.identity.id] for run in repeats) for repeats in repeat_sets)
    columns_by_label = _columns_by_label(repeat_sets, columns)
    # A notebook's cells differ in their code, which no record shows.
    is_in_notebook = "notebook" in repeat_sets[0][0].origin.read_from
    plan_misleads = only_plans_differ(columns) and (is_in_notebook or not _tell_all_apart(repeat_sets, columns))
    # `v2` is the owner's name for a model, and says more than how long that model trained.
    plan_misleads |= all(sets_length(column[0]) for column in columns) and all(
        _OWN_VERSION.search(repeats[0].identity.name) for repeats in repeat_sets
    )
    # Lone retries such as `cv_fold0.log` and `cv_fold1.log` leave the name `cv` to the folds in `cv.log`.
    in_one_file = [repeats for repeats in repeat_sets if len({run.identity.place for run in repeats}) == 1]
    names_of_files = {base_name(repeats[0]).removeprefix(prefix) for repeats in in_one_file if len(repeats) > 1}
    choices_of_sets = []
    for repeats in repeat_sets:
        if label := repeats[0].identity.group:
            details = _described(repeats[0], columns_by_label[label]) or _by_first_run(repeats, terms)
            choices = [label, f"{label}, {details}"]
        elif len(repeats) > 1:
            has_own_words = _unexplained(_name_parts(repeats[0]), known_settings(repeats[0]))
            choices = _names_of_repeats(
                repeats, columns, prefix, name_goes_first=names_say_more and bool(has_own_words)
            )
            if len({run.identity.place for run in repeats}) > 1:
                choices = [name for name in choices if name not in names_of_files]
        elif are_numbered and _is_only_numbered(repeats[0], stems, prefix) and not plan_misleads:
            choices = [_described(repeats[0], columns) or _model_among(repeats[0], columns)]
        else:
            choices = []
        choices_of_sets.append([*filter(None, choices), _by_first_run(repeats, terms)])

    uses = Counter(name for choices in choices_of_sets for name in set(choices))
    return [next((name for name in choices if uses[name] == 1), choices[-1]) for choices in choices_of_sets]


def only_plans_differ(columns: Columns) -> bool:
    return all(column[0] in (PLANNED_EPOCHS, PLANNED_STEPS) for column in columns)


def _tell_all_apart(repeat_sets: Sequence[Sequence[Report]], columns: Columns) -> bool:
    """Tell whether each row has its own values. If not, something that no file records was varied as well."""
    return len({_described(repeats[0], columns) for repeats in repeat_sets}) == len(repeat_sets)


def _columns_by_label(repeat_sets: Sequence[Sequence[Report]], columns: Columns) -> dict[str, Columns]:
    """Map each `group` of the config to the hyperparameters that differ between its rows."""
    labelled = [repeats[0] for repeats in repeat_sets if repeats[0].identity.group]
    columns_by_label: dict[str, Columns] = {}
    for label, rows in group_by(lambda report: str(report.identity.group), labelled).items():
        all_settings = [known_settings(report) for report in rows]
        columns_by_label[label] = [keys for keys in columns if len({row.get(keys[0]) for row in all_settings}) > 1]
    return columns_by_label


def _names_of_repeats(repeats: Sequence[Report], columns: Columns, prefix: str, *, name_goes_first: bool) -> list[str]:
    """Return the hyperparameters and the runs' shared name. A name that says more, like `head-only`, goes first."""
    shared_name, run_count = Counter(base_name(report).removeprefix(prefix) for report in repeats).most_common(1)[0]
    if run_count == 1 or len(shared_name) <= 1:
        shared_name = ""
    described = _described(repeats[0], columns)
    if shared_name and name_goes_first:
        return [shared_name, described and f"{shared_name}, {described}"]
    return [described, shared_name]


def _by_first_run(repeats: Sequence[Report], terms: BoardTerms) -> str:
    first_name = terms.short_name(min(repeats, key=lambda report: report.identity.name))
    if len(repeats) == 1:
        return first_name
    return f"{first_name} and {words.count(len(repeats) - 1, f'other {repeat_kind(repeats)}')}"


def _described(report: Report, columns: Columns) -> str:
    """Return a name such as `lr 5e-3 with LoRA`, or nothing if too many hyperparameters differ."""
    settings = known_settings(report)
    keys = [column[0] for column in columns if column[0] in settings]
    is_only_a_bound = PEAK_RATE in keys and isinstance(settings[PEAK_RATE], str)  # `at least 3e-3`
    if len(keys) > MOST_HYPERPARAMETERS_IN_A_NAME or is_only_a_bound:
        return ""
    values = words.named_settings(settings, [key for key in keys if key != METHOD])
    if METHOD not in keys:
        return values
    return f"{values} with {settings[METHOD]}" if values else str(settings[METHOD])


def _model_among(report: Report, columns: Columns) -> str:
    """Return the run's well-known model, if one of the settings that differ names it."""
    settings = known_settings(report)
    values = (str(settings.get(column[0], "")).rpartition("/")[2] for column in columns if _OF_MODEL.search(column[0]))
    return next(filter(models_in, values), "")


# Names without the words that tell no row from another.

LONGEST_WHOLE_NAME = 40
SHORTEST_SHARED_WORDS = 12  # characters; fewer are not worth a name that the owner never gave
_LOG_NAME = re.compile(r"(?i)train(?:ing)?(?:[-_]logs?)?|logs?|history|metrics|results?|output|progress")
_LOG_ENDING = re.compile(r"(?i)(?:[-_]train(?:ing)?)?[-_]history$")
_UUID = re.compile(r"([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DATED = re.compile(rf"(?:[a-z]+[-_])?{DATE}[-_T\d:]*")
_OWN_NAME = re.compile(r"[^\W\d_].*[^\W\d_]")  # unlike `32` or `v2`
_AFTER_SEPARATOR = re.compile(r"(?<=[-_])")
_BEFORE_SEPARATOR = re.compile(r"(?=[-_])")

_Paths = list[list[str]]  # each name, split at its slashes


def short_names(reports: Sequence[Report], prefix: str) -> dict[str, str]:
    """Map each run's id to a shorter name for its row, if the board's names have one that keeps them distinct."""
    names = [report.identity.name.removeprefix(prefix) for report in reports]
    paths = [name.split("/") for name in names]
    steps = [_without_log_name, _without_log_ending, _with_short_uuids]
    if max(map(len, names)) > LONGEST_WHOLE_NAME:
        steps += [_without_echoes, _without_dates, _without_shared_words]
    for step in steps:
        shorter = step(paths)
        if all(path and all(path) for path in shorter) and len(set(map(tuple, shorter))) == len(paths):
            paths = shorter
    shortened = zip(reports, names, map("/".join, paths), strict=True)
    return {report.identity.id: short for report, name, short in shortened if short != name}


def _without_log_name(paths: _Paths) -> _Paths:
    """Drop a part such as `train` that follows a folder in every name."""
    shared = set(filter(_LOG_NAME.fullmatch, set(paths[0][1:]).intersection(*(path[1:] for path in paths))))
    return [[part for part in path if part not in shared] for path in paths]


def _without_log_ending(paths: _Paths) -> _Paths:
    """Shorten `resnet_history` to `resnet`, if most names end so."""
    shorter = [[*path[:-1], _LOG_ENDING.sub("", path[-1])] for path in paths]
    return shorter if sum(map(ne, shorter, paths)) > len(paths) / 2 else paths


def _with_short_uuids(paths: _Paths) -> _Paths:
    """Drop a UUID that follows a folder of its own, and cut any other to its first group of digits."""
    shorter = [[_UUID.sub(r"\1", part) for part in path] for path in paths]
    uses = Counter(tuple(path[:-1]) for path in paths)
    return [
        short[:-1] if short[1:] and _UUID.fullmatch(path[-1]) and uses[tuple(path[:-1])] == 1 else short
        for short, path in zip(shorter, paths, strict=True)
    ]


def _without_echoes(paths: _Paths) -> _Paths:
    """Shorten `gelu/gelu-short/0519-gelu-short` to `gelu-short`."""
    shorter = []
    for path in paths:
        kept = [part for index, part in enumerate(path) if not (index and part.endswith(path[index - 1]))]
        echoed = {part for part, later in combinations(kept, 2) if later.startswith((f"{part}-", f"{part}_"))}
        shorter.append([part for part in kept if part not in echoed])
    return shorter


def _without_dates(paths: _Paths) -> _Paths:
    """Drop each dated folder, or put it last if a name needs it to differ from another."""
    undated = [[part for part in path if not _DATED.fullmatch(part)] for path in paths]
    uses = Counter(map(tuple, undated))
    return [
        short if uses[tuple(short)] == 1 else short + list(filter(_DATED.fullmatch, path))
        for short, path in zip(undated, paths, strict=True)
    ]


def _without_shared_words(paths: _Paths) -> _Paths:
    """Shorten `tune_bert_for_ner/cell 3` and `tune_gpt_for_ner/cell 3` to `bert/cell 3` and `gpt/cell 3`."""
    heads = {path[0] for path in paths}
    if len(heads) == 1 or any(" " in head or "=" in head for head in heads):
        return paths  # a phrase or a list of settings must stay whole
    start = sum(map(len, shared_start(_AFTER_SEPARATOR.split(head) for head in heads)))
    end = sum(map(len, shared_start(_BEFORE_SEPARATOR.split(head)[::-1] for head in heads)))
    cores = {head: head[start : len(head) - end] for head in heads}
    says_too_little = not all(_OWN_NAME.match(core) or models_in(core) for core in cores.values())
    if says_too_little or start + end < SHORTEST_SHARED_WORDS:
        return paths
    return [[cores[path[0]], *path[1:]] for path in paths]


def shared_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    """Return the words, or the folders, that begin all of the sequences."""
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


def compares_methods(members: BoardMembers) -> bool:
    """Tell whether the rows are different models or methods, and not one model's trials, folds or restarts."""
    names = [members.short_name(report).lower() for report in members.ranked]
    if len({model for name in names for model in models_in(name)}) > 1:
        return True
    wordings = {plain_words(name) for name in names}
    return len(wordings - {frozenset()}) > len(names) / 2


def plain_words(name: str) -> frozenset[str]:
    """Return the words of a name that are no counter, value or filler."""
    return (
        frozenset(word for word in telling_words(name) if word.isalpha() and len(word) > 1) - _FILLER - _COUNTING_WORDS
    )


# What a run's name says.

_NUMBERING = re.compile(
    r"(?i)(?<![a-z0-9])(?:"
    r"(?:exp|experiment|cell|fit|v)[-_ ]?\d{1,6}(?![\d.]|e-)"
    r"|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}"  # a hash
    rf"|{TENSORBOARDS_DATE}_[^/]*"  # the Trainer's folder for event files, with the host's name
    r")"
)
_LABELLED_NUMBER_OR_WORD = re.compile(r"([^\W\d_]+)(?:[-_= ]?(\d+(?:\.\d+)?(?:e-?\d+)?))?")
_WORD = re.compile(r"[^\W\d_]+")

# These say nothing about how a run was trained.
_FILLER = frozenset(
    {"run", "runs", "result", "results", "output", "outputs", "out", "checkpoint", "checkpoints", "log", "logs"}
    | {"model", "train", "training", "metrics", "sweep", "baseline", "default", "final", "best", "and", "with"}
    | {"high", "higher", "low", "lower", "mid", "medium", "hyperparam", "hyperparams"}
)
_COUNTING_WORDS = frozenset({"cell", "version", "trial", "fold", "seed", "stage", "exp"})
_ABBREVIATIONS = {"bs": "batch", "bsz": "batch", "ep": "epochs", "wd": "decay", "lr": "rate"}


def _stem(report: Report, prefix: str) -> str:
    """Return the run's name without all that only numbers it."""
    stem = _NUMBERING.sub("", base_name(report).removeprefix(prefix.rstrip("/"))).strip("-_/ ")
    return "" if stem.isdecimal() and stem == report.identity.given_name.removeprefix(prefix) else stem


def _is_only_numbered(report: Report, stems: set[str], prefix: str) -> bool:
    """Tell whether only a counter, a date or a hash sets the name apart, as in `run 1` or `bert/version_16`."""
    if has_generated_name(report):
        return False  # the owner knows it from the tracker
    return len(stems) == 1 or not _stem(report, prefix)


def name_clues(reports: Sequence[Report]) -> dict[str, frozenset[str]]:
    """Map each run's id to the parts of its name that other names lack, and that its hyperparameters don't explain.

    Such a part, like `frozen` in `frozen-lr1e-3`, points to a difference that no file records.
    """
    parts = {report.identity.id: _name_parts(report) for report in reports}
    common = set.intersection(*parts.values())
    clues = {}
    for report in reports:
        unexplained = _unexplained(parts[report.identity.id] - common, known_settings(report))
        clues[report.identity.id] = unexplained | {report.identity.group} if report.identity.group else unexplained
    return clues


def _name_parts(report: Report) -> set[tuple[str, str]]:
    """Return each word of the name, with the number that follows it."""
    return set(_LABELLED_NUMBER_OR_WORD.findall(_stem(report, "").lower()))


def _unexplained(parts: set[tuple[str, str]], settings: Settings) -> frozenset[str]:
    if not parts:
        return frozenset()
    texts = [*settings, *map(short_name, settings), *(value for value in settings.values() if isinstance(value, str))]
    known_words = set(_WORD.findall(" ".join(texts).lower())) | _FILLER
    unexplained = set()
    for word, number in parts:
        is_known = word in known_words or _ABBREVIATIONS.get(word) in known_words
        if number and _is_a_value(float(number), settings):
            continue
        if not is_known and (number or len(word) > 1):
            unexplained.add(word + number)
    return frozenset(unexplained)


def _is_a_value(number: float, settings: Settings) -> bool:
    return any(
        math.isclose(number, value, rel_tol=SAME_RATE_FACTOR - 1) if key == PEAK_RATE else number == value
        for key, value in settings.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    )
