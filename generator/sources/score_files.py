"""Work out whose final scores a file such as `bert_metrics.json` or `result.txt` holds, and quote such files.

A file gives results to a run only if its name, folder or keys leave no doubt. The first screen shows few results, so
the files are also quoted together, as the project's own comparison.
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from generator.model import words
from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import Metric, describe
from generator.model.quoted_tables import OWN_COMPARISON, QuotedTable
from generator.model.results import is_test_key
from generator.readers.comparisons import comparison_in
from generator.readers.comparisons.matching import is_same_score, name_key
from generator.readers.comparisons.scores import MOST_TABLES, Comparison, Scored, compared, distinct
from generator.readers.names import SCORES_WORD, SUMMARY_WORD, models_in, phases_in
from generator.readers.score_files import (
    OTHER_MODEL,
    Scores,
    counts_runs,
    has_fractions,
    is_main_score,
    scores_by_section,
    scores_by_variant,
    scores_in_file,
    size_in_file,
    without_best,
)
from generator.readers.table_columns import LONGEST_LABEL, public_label
from generator.sources.by_content import first_bytes
from generator.sources.paths import natural_order, public_file_name, public_folder, without_host
from generator.sources.source import Source

_KIND_OF_FILE = re.compile(
    rf"(?i)(?<![a-z])(?:{SCORES_WORD}|(?:classification_)?(?:{SUMMARY_WORD})|final|all|performance|stat(?:istic)?s"
    r"|(?:on[_ -])?(?:test(?:ing)?|val)(?:[_ -]?(?:set|data|split))?)(?![a-z])"
)
_AVERAGE = re.compile(r"(?i)(?<![a-z])(?:mean|avg|average|median|std|worst)(?![a-z])")
_FINE_TUNED = re.compile(r"(?i)fine[-_]?tun(?:ed?|ing)")
_CORRECTED = re.compile(r"(?i)[_. -](?:fixed|corrected)$")
_OBSOLETE = re.compile(r"(?i)[_. -](?:old|obsolete|deprecated|backup|bak)$")
_CHECKPOINT = re.compile(r"(?i)(?:epoch|step|checkpoint|ckpt)[_-]?\d")
_DATE = re.compile(r"20\d\d[_-]?[01]\d[_-]?[0-3]\d(?:[T_ -]\d\d(?:[_:-]?\d\d){1,2})?")
_NAME_OF_TRIAL = re.compile(
    r"(?i)(?<![a-z])(?:(?:exp(?:eriment)?|run|trial|model|config|variant)(?:[_-]?\d|[_-][a-z](?![a-z]))|(?:lr|rank)[_=-]?\d)"
)
_LOG_FOLDERS = ("log", "logs")

RunsByFolder = Mapping[Path, Sequence[int]]  # the numbers of the runs in and below each folder


def with_score_files(sources: Sequence[Source], files: Collection[Path]) -> list[Source]:
    """Give each file to the sources that it may be about or, if there is none, to the nearest source to quote."""
    by_name = defaultdict(list)  # by a folder above the source, and what the rest of the source's path says
    by_folder = defaultdict(list)
    nearest: dict[Path, int] = {}
    for index, source in enumerate(sources):
        path = source.path_without_suffix
        for depth, folder in enumerate(path.parents[: len(source.name_parts)], 1):
            if source.path.suffix != ".ipynb":  # a notebook may train a model several times
                by_name[folder, name_key(*path.parts[-depth:])].append(index)
                by_name[folder, _in_any_order(" ".join(path.parts[-depth:]))].append(index)
        by_folder[source.folder].append(index)
        if source.folder.name in _LOG_FOLDERS:
            by_folder[source.folder.parent].append(index)
        for folder in (source.folder, *source.folder.parents):
            nearest.setdefault(folder, index)

    own = defaultdict(list)
    others = defaultdict(list)
    for file in without_superseded(files):
        if name := subject(file):
            # `v1` names a run only within a part of its project, such as `results`.
            names_a_model = models_in(name) or models_in(file.stem)
            folders = [folder for folder in file.parents if names_a_model or not _says_more(file.parent, folder)]
            keys = (name, _in_any_order(_KIND_OF_FILE.sub("", file.stem)))
            named = (index for folder in folders for key in keys if key for index in by_name.get((folder, key), ()))
            # A folder that has a telling name and records of its own is a project, whose files are about its own runs.
            project = next((folder for folder in file.parents if folder in nearest and name_key(folder.name)), None)
            claimants = [
                one for one in dict.fromkeys(named) if sources[one].path.is_relative_to(project or file.anchor)
            ]
        else:
            claimants = [*by_folder.get(file.parent, []), *_named_like_folder(file, by_name)]
        for index in claimants:
            own[index].append(file)
        if not claimants:
            others[next((nearest[folder] for folder in file.parents if folder in nearest), 0)].append(file)
    return [
        source._replace(score_files=tuple(own[index]), other_score_files=tuple(others[index]))
        for index, source in enumerate(sources)
    ]


def _named_like_folder(file: Path, by_name: Mapping[tuple[Path, str], Sequence[int]]) -> list[int]:
    """Return the sources whose path says what the file's folders do: `logs/cnn.log` for `eval/cnn/metrics.json`."""
    found: list[int] = []
    for folder in file.parent.parents:
        if name := name_key(*(_KIND_OF_FILE.sub("", part) for part in file.parent.relative_to(folder).parts)):
            found += by_name.get((folder, name), ())
    return list(dict.fromkeys(found))


def possible_runs(files: Collection[Path], top: Path) -> list[Path]:
    """Return the files that may each stand for a model, in a project with no other record.

    Such a file has a general name, or a path that names a well-known model or a trial. None is taken if they may
    only be one model's data sets, or if a folder has several for the splits or checkpoints of one model.
    """
    models = {file: tuple(models_in(os.path.relpath(file, top))) for file in without_superseded(files)}
    found = [file for file in models if models[file] or not subject(file)]
    trials = [file for file in models if _NAME_OF_TRIAL.search(file.stem) and not _CHECKPOINT.search(file.stem)]
    found = with_rivals(list(dict.fromkeys(found + trials)), models)
    models |= {file: (subject(file),) for file in found if subject(file) and not models[file]}
    alike = Counter((file.parent, models[file]) for file in found)
    twins = [file for file in found if alike[file.parent, models[file]] > 1]
    if any(not subject(file) or phases_in(file.stem) or _CHECKPOINT.search(file.stem) for file in twins):
        return []
    return [] if twins and len({models[file] for file in found}) == 1 else found


def with_rivals(taken: Sequence[Path], files: Collection[Path]) -> list[Path]:
    """Add the files of little-known models: without `proposed.json`, `cnn.json` would seem to lead.

    Such a file has the measures of a well-known model's file beside it, and figures of its own.
    """
    known = defaultdict(list)
    for file in (file for file in taken if models_in(file.stem)):
        known[file.parent].append(scores_in_file(file))
    found = list(taken)
    for file in without_superseded([file for file in files if file.parent in known and file not in taken]):
        if subject(file) and not (models_in(file.stem) or _CHECKPOINT.search(file.stem) or _AVERAGE.search(file.stem)):
            own, beside = scores_in_file(file), known[file.parent]
            if own and own not in beside and any(own.keys() == other.keys() for other in beside):
                found.append(file)
    return found


def subject(file: Path) -> str:
    """Return the `name_key` of what the file is named after: `v1` for `test_metrics_v1.json`."""
    return name_key(_KIND_OF_FILE.sub("", file.stem))


def _in_any_order(name: str) -> str:
    """Return what is equal for `t5_finetune_full_r16` and `t5_r16_full`. A bare number needs its place."""
    parts = re.findall(r"[^\W_]+", _FINE_TUNED.sub("", name))
    return "" if any(map(str.isdigit, parts)) else " ".join(sorted(filter(None, map(name_key, parts))))


def _says_more(inner: Path, outer: Path) -> bool:
    return bool(name_key(*inner.parts[len(outer.parts) :]))


def without_superseded(files: Collection[Path]) -> list[Path]:
    """Sort the files, and drop `scores.json` beside `scores_fixed.json`, and `scores_old.json` beside `scores.json`."""

    def without(ending: re.Pattern[str], file: Path) -> Path | None:
        return file.with_name(ending.sub("", file.stem) + file.suffix) if ending.search(file.stem) else None

    corrected = {without(_CORRECTED, file) for file in files}
    current = (file for file in files if file not in corrected and without(_OBSOLETE, file) not in files)
    return sorted(current, key=natural_order)


def without_earlier_versions(tables: Sequence[Path]) -> list[Path]:
    """Keep the last of the sorted tables that have the same models, and names that differ only in a date."""
    latest = {}
    for table in tables:
        comparison = comparison_at(table)
        models = frozenset(row.name for row in comparison.rows) if comparison else None
        latest[table.parent, _DATE.sub("*", table.name), models] = table
    return list(latest.values())


def owners_by_place(files: Iterable[Path], runs_within: RunsByFolder) -> dict[Path, int]:
    """Return the run of each file that several runs have in the same place, as with `RUN/eval/heldout.json`."""
    by_place: dict[Path, dict[Path, int]] = defaultdict(dict)
    for file in files:
        folder = next((folder for folder in file.parents if folder in runs_within), None)
        if folder is None or len(runs_within[folder]) > 1 or models_in(file.name) or OTHER_MODEL.search(file.name):
            continue
        place = file.relative_to(folder)
        if not any(map(subject, map(Path, place.parent.parts))):
            by_place[place][file] = runs_within[folder][0]
    return {file: number for found in by_place.values() if len(found) > 1 for file, number in found.items()}


def comparison_at(file: Path) -> Comparison | None:
    """Return the file's table of models, if it is one."""
    return comparison_in(first_bytes(file), file.name)


def table_of_runs(file: Path, runs: Mapping[int, Sequence[str]]) -> tuple[dict[int, str], Comparison] | None:
    """Return each run's section of a file with sections that are named after several runs, and their comparison.

    `runs` has the parts of each run's name. A table's rows count as sections.
    """
    table = comparison_at(file)
    sections = {row.name: row.scores for row in table.rows} if table else scores_by_section(file)
    if len(sections) < 2:
        return None
    runs_named = defaultdict(list)
    for number, name_parts in runs.items():
        runs_named[next(filter(None, map(name_key, reversed(name_parts))), None)].append(number)
    keys = [name_key(name) for name in sections]
    owned = {
        runs_named[key][0]: name
        for name, key in zip(sections, keys, strict=True)
        if len(runs_named[key]) == keys.count(key) == 1
    }
    rows = [Scored(public_label(name) or "a model", scores, {}) for name, scores in sections.items()]
    comparison = _compared(rows) if len(owned) > 1 else None
    return (owned, comparison) if comparison else None


# Quoting


def comparisons_among(
    files: Iterable[Path], scores: Mapping[Path, Scores], of_runs: Mapping[Path, Comparison], tables: Iterable[Path]
) -> list[tuple[list[Path], Comparison]]:
    """Return the largest comparisons with their files, without any that one of the tables repeats.

    Each file in `of_runs` is one. The other files are compared with those that have the same measures, or that share
    their first measure and their folder or general name.
    """
    variants = {file: _variants(file, scores.get(file, {})) for file in files if file not in of_runs}
    scores = {file: next(iter(found.values())) for file, found in variants.items() if found}
    families: dict[Path, list[Path]] = defaultdict(list)
    first_alike: dict[object, Path] = {}
    for file, own in scores.items():
        signs = (frozenset(own), (file.parent if subject(file) else file.name, next(iter(own))))
        first = next((first_alike[sign] for sign in signs if sign in first_alike), file)
        first_alike |= dict.fromkeys(signs, first)
        if not any(_repeats(file, other, scores) for other in families[first]):
            families[first].append(file)
    found = [([file], comparison) for file, comparison in of_runs.items()]
    for family in families.values():
        rows = [
            Scored(f"{name} ({variant})" if variant else name, own, {}, examples=size_in_file(file, variant))
            for file, name in zip(family, _row_names(family), strict=True)
            for variant, own in variants[file].items()
        ]
        if (comparison := _compared(rows)) and not _averages_runs(family, comparison.metric):
            found.append((_best_first(family, scores, comparison.metric), comparison))
    quoted = [comparison for table in tables if (comparison := comparison_at(table))]
    kept = distinct([*quoted, *(comparison for _, comparison in found)], most=len(quoted) + MOST_TABLES)
    return [found[index - len(quoted)] for index in kept if index >= len(quoted)]


def _variants(file: Path, scores: Scores) -> dict[str, Scores]:
    """Return the file's scores under no name or, if it has none outside its sections, those of each variant."""
    found = scores_by_variant(file) if all("." in key for key in scores) else {}
    return found or ({"": scores} if scores else {})


def _best_first(files: Sequence[Path], scores: Mapping[Path, Scores], metric: Metric) -> list[Path]:
    """Sort the files, so that a notice names one whose score it shows."""
    merits = {file: metric.merit(scores[file][metric.key]) for file in files if metric.key in scores[file]}
    return sorted(files, key=lambda file: -merits.get(file, -math.inf))


def _averages_runs(files: Sequence[Path], metric: Metric) -> bool:
    """Tell whether a lone file that names no model gives an average over runs, which is no model's score."""
    return len(files) == 1 and not subject(files[0]) and bool(_AVERAGE.search(metric.key)) and counts_runs(files[0])


def _repeats(file: Path, other: Path, scores: Mapping[Path, Scores]) -> bool:
    """Tell whether two files give one model's scores twice, as `cnn_metrics.json` and `cnn_report.csv` may."""
    shared = scores[file].keys() & scores[other].keys()
    if not all(is_same_score(scores[file][key], scores[other][key]) for key in shared):
        return False
    if len(shared) > 1 and file.parent == other.parent and not (subject(file) and subject(other)):
        return True  # a summary, and what it sums up
    return subject(file) == subject(other) and bool(subject(file) or file.parent == other.parent)


def _compared(rows: Sequence[Scored]) -> Comparison | None:
    metric = _deciding_metric(rows)
    if metric is None:
        return None
    metric = _best_in_training(metric, rows)
    others = [row for row in rows if metric.key not in row.scores]
    return Comparison([row for row in rows if metric.key in row.scores], metric, others)


def _best_in_training(metric: Metric, rows: Sequence[Scored]) -> Metric:
    """Return `best_val_loss` for `eval_loss` if every row has it, since a log is also scored on its best."""
    for key in rows[0].scores:
        if key != metric.key == without_best(key) and all(key in row.scores for row in rows):
            return metric._replace(key=key)
    return metric


def _deciding_metric(rows: Sequence[Scored]) -> Metric | None:
    """Return a main metric or else the task metric that the rows give first. Of ROUGEs and the like, the main one."""
    found = compared(rows)
    shared = [describe(key) for key in rows[0].scores if all(key in row.scores for row in rows)]
    if found and found.metric.kind != "loss":
        split = "test" if is_test_key(found.metric.key) else "eval"
        same_data = (one for one in shared if phases_in(one.key) == phases_in(found.metric.key))
        kin = [one for one in same_data if one.position == found.metric.position]
        return next(iter(main_task_metrics(kin, split)), found.metric)
    tasks = (one for one in shared if one.kind == "task" and any(row.scores[one.key] for row in rows))
    return max(tasks, key=lambda one: is_main_score(one.key), default=found.metric if found else None)


def _row_names(files: Sequence[Path]) -> list[str]:
    """Name each file by what sets its path apart. A stem stays whole where only a number or a repeat would be left."""

    def name(file: Path, stem: str) -> str:
        folders = [part for part in file.parent.relative_to(top).parts if part not in shared]
        parts = [*([part for part in folders if name_key(part)] if stem else folders), stem]
        shown = (public_label(public_folder(without_host(part))) for part in parts if part)
        return "/".join(filter(None, shown))

    def own_words(file: Path) -> str:
        is_own = subject(file) and (len(files) == 1 or len(stems) > 1)
        return re.sub(r"^[_. -]+|[_. -]+(?=[_. -]|$)", "", _KIND_OF_FILE.sub("", file.stem)) if is_own else ""

    top = Path(os.path.commonpath([file.parent for file in files]))
    shared = set(files[0].parts).intersection(*(file.parts for file in files))
    stems = {file.stem for file in files}
    if len(files) == 1 and not subject(files[0]):
        folder = files[0].parent
        is_telling = subject(folder) or len(folder.name) == 1  # a letter may label a run
        return [(name(files[0], folder.name) if is_telling else "") or "a model"]
    short_names = list(map(name, files, _fitting_a_label([own_words(file) for file in files])))
    counts = Counter(short_names)
    return [
        short if counts[short] == 1 and re.search(r"[^\W\d_]", short) else name(file, file.stem) or "a model"
        for file, short in zip(files, short_names, strict=True)
    ]


def _fitting_a_label(names: Sequence[str]) -> Sequence[str]:
    """Drop the words that all the names have, if a name would otherwise be cut off."""
    if len(names) < 2 or max(map(len, names)) <= LONGEST_LABEL:
        return names
    parts = [name.split("_") for name in names]
    shared = set(parts[0]).intersection(*parts)
    return ["_".join(word for word in own if word not in shared) for own in parts]


def quoted(files: Sequence[Path], comparison: Comparison) -> QuotedTable:
    """Return the notice for these files. What a script calls `eval` after training may well be its test data."""
    label = describe(comparison.metric.key.replace(".", "_")).label
    comparison = comparison._replace(metric=comparison.metric._replace(label=label))
    return comparison.quoted(_mention(files), evaluated_on="eval")._replace(is_gathered=len(files) > 1)


def without_run(files: Collection[Path]) -> str | None:
    """Return the reason why these files give no run, with their scores, or None if they have none."""
    files = without_superseded(files)
    found = comparisons_among(files, {file: scores_in_file(file) for file in files}, {}, ())
    if not found:
        return None
    return (
        f"no run here, since nothing shows which models these scores are of. {quoted(*found[0])} "
        "To rank models, give each a folder with its `metrics.json`"
    )


def named_only(files: Iterable[Path]) -> str | None:
    """Return a notice for the files that seem to hold scores, though none could be taken from them."""
    unknown = [file for file in files if file.suffix == ".json" and has_fractions(file)]
    if not unknown:
        return None
    count = f" ({words.count(len(unknown), 'file')})" if len(unknown) > 1 else ""
    return (
        f"{OWN_COMPARISON} may be in {_mention(unknown)}{count}, but the measures or models there are not "
        "known. To show them, list a run's files under `results` in the config."
    )


def _mention(files: Sequence[Path]) -> str:
    names = Counter(file.name for file in files)
    place = f"`{public_file_name(Path(names.most_common(1)[0][0]))}`"
    if len(files) == 1:
        return place
    return f"each {place}" if len(names) == 1 else f"files such as {place}"
