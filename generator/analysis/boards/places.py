"""Tell from where runs are kept whether they belong together."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations
from pathlib import PurePath
from typing import NamedTuple

from generator.analysis.boards.members import group_by
from generator.model.report import Report
from generator.model.slugs import DATE, SESSION_FOLDER, TENSORBOARDS_DATE
from generator.readers.names import models_in, telling_words

# Together: in one notebook or file, in sibling folders or files, or in one tracker project.


class Scope(NamedTuple):
    """A scope is a file, a folder or a tracker project that holds runs. A deeper scope is narrower."""

    depth: int
    name: str


_LOG_FILE = re.compile(r".*\.(?:csv|tsv|jsonl?|txt|log|out|err|md|db)(?:\.gz)?", re.IGNORECASE)
_NUMBERED_LAUNCH = re.compile(r"/run \d+$")
_ONLY_REPEATS = re.compile(r"/repeat \d+$")
_CONSOLE_SUFFIXES = frozenset({".log", ".txt", ".out", ".err"})
# Such a folder is a part of the experiment above it, and no experiment of its own.
_GENERIC_FOLDER = re.compile(
    r"(?:(?:lightning|training|train|csv|tb)[-_])?"
    r"(?:logs?|runs?|outputs?|out|results?|checkpoints?|ckpts?|models?|final|metrics|train|tensorboard|tb|wandb|version"
    r"|notebooks?)"
    rf"[-_]?\d*|run-[0-9a-f_]{{8,}}|{DATE}[-_T\d:]*|{SESSION_FOLDER}|{TENSORBOARDS_DATE}_.*"
    r"|(?:offline-)?run-\d{8}_\d{6}-\w+|files"  # W&B's
    r"|detect|segment|classify|pose|obb",  # the last are Ultralytics' tasks
    re.IGNORECASE,
)
_REPEAT_FOLDER = re.compile(r"(?:seed|fold)[-_=]?\d+", re.IGNORECASE)
# The folder of a search over one setting, as in `learning_rate/learning_rate_0.01`, is no level either.
_SEARCH_FOLDER = re.compile(
    r"(?<=/)(learning[-_]rate|lr|batch[-_]size|dropout|weight[-_]decay)[^/]*/(?=\1[-_=]?\d)", re.IGNORECASE
)


def scopes_of(report: Report) -> tuple[Scope, ...]:
    """Return the scopes in which the run looks for comparable runs, narrowest first."""
    if report.identity.project is not None:
        return (Scope(0, report.identity.project),)
    scopes = _scopes_of_place(report.identity.ranked_at or report.identity.place)
    # Like a folder of one setting's seeds, a notebook that only repeats one setting is no scope.
    return (scopes[1:] or scopes) if _ONLY_REPEATS.search(report.identity.given_name) else scopes


@lru_cache(maxsize=2**14)
def _scopes_of_place(place: str) -> tuple[Scope, ...]:
    """Return the place and its folders, up to the folder that holds the run's siblings.

    `bert/logs/metrics.csv` is a sibling of `gpt/logs/metrics.csv`. A notebook is an experiment of its own, so its
    siblings are in its folder. A folder of one setting's seeds is no scope, or the settings would never meet.
    """
    path = PurePath(_SEARCH_FOLDER.sub(lambda folder: folder[0].replace("/", " "), place))
    scopes = [path]
    is_in_own_folder = True
    for parent in path.parents:
        is_repeat = _REPEAT_FOLDER.fullmatch(path.stem) is not None or _is_lightning_version(path)
        if not (is_in_own_folder or is_repeat or _GENERIC_FOLDER.fullmatch(path.name)):
            break
        if is_repeat:
            scopes.clear()
        if not (is_repeat and is_in_own_folder):
            scopes.append(parent)
        is_in_own_folder &= is_repeat or bool(_LOG_FILE.fullmatch(path.name) or _GENERIC_FOLDER.fullmatch(path.name))
        path = parent
    return tuple(Scope(len(scope.parts), str(scope)) for scope in scopes)


def _is_lightning_version(path: PurePath) -> bool:
    """Tell whether the path is one of a named experiment's versions, as `logs/tcn/version_3` is."""
    if not path.name.startswith("version_"):
        return False
    return not _GENERIC_FOLDER.fullmatch(path.parent.name) and bool(_GENERIC_FOLDER.fullmatch(path.parent.parent.name))


def holds_relaunches(scope: Scope) -> bool:
    """Tell whether the scope is a file of one experiment's launches: a console log, or a file named for a model."""
    path = PurePath(scope.name)
    if not scope.depth or not _LOG_FILE.fullmatch(path.name):
        return False
    is_named_for_model = bool(models_in(path.stem)) and not _subject_words(path.stem)
    return is_named_for_model or not _CONSOLE_SUFFIXES.isdisjoint(path.suffixes)


def are_restarts(reports: Sequence[Report]) -> bool:
    """Tell whether the runs are the nameless launches in one log, which say less than the models beside them."""
    are_numbered = all(_NUMBERED_LAUNCH.search(report.identity.name) for report in reports)
    return are_numbered and len(set(map(scopes_of, reports))) == 1 and holds_relaunches(scopes_of(reports[0])[0])


def are_together(reports: Sequence[Report]) -> bool:
    return bool(set.intersection(*(set(scopes_of(report)) for report in reports)))


# Parts of one comparison. A name in a path gives a method (how the runs were trained) or a subject (on what, or for
# which project). Only a subject keeps runs apart.


def comparison_links(reports: Sequence[Report]) -> list[list[Report]]:
    """Return the sets of runs whose paths differ only in their methods, or whose notebooks load the same data."""
    placed = [(report, PurePath(report.identity.place)) for report in reports if not report.identity.project]
    forks = _folders_of_methods([path for _, path in placed])
    loaders = {(project_of(path), report.identity.data_source) for report, path in placed}

    by_subject: dict[Hashable, dict[str, list[Report]]] = defaultdict(lambda: defaultdict(list))
    by_data: dict[Hashable, list[Report]] = defaultdict(list)
    for report, path in placed:
        for folder, method, subject in _methods_in(path, forks):
            by_subject[folder, subject][method].append(report)
        if data := report.identity.data_source:
            outermost = next((folder for folder in reversed(path.parents) if (folder, data) in loaders), path)
            by_data[outermost, data].append(report)
    compared = [list(chain(*by_method.values())) for by_method in by_subject.values() if len(by_method) > 1]
    return [*compared, *by_data.values(), *_rows_of_one_table([report for report, _ in placed])]


def _rows_of_one_table(reports: Sequence[Report]) -> Iterator[list[Report]]:
    """Yield a table's runs, with those that go by a notebook beside it because the notebook printed them too."""
    by_file = group_by(lambda report: report.identity.place, reports)
    printed = [report for report in reports if report.identity.place.endswith(".ipynb") and report.origin.read_from[1:]]
    for folder, in_notebooks in group_by(lambda report: report.identity.folder, printed).items():
        kinds = {kind for report in in_notebooks for kind in report.origin.read_from} - {"notebook", "results"}
        tables = [
            runs
            for runs in by_file.values()
            if len(runs) > 1 and runs[0].identity.folder == folder and kinds.issuperset(runs[0].origin.read_from)
        ]
        if len(tables) == 1:
            yield [*in_notebooks, *tables[0]]


_Folder = tuple[str, ...]


def _folders_of_methods(paths: Sequence[PurePath]) -> dict[_Folder, bool]:
    """Map each folder whose names are methods to whether any known method there is a folder of runs."""
    branches = defaultdict(set)
    with_subfolders = set()
    for parts in map(_names_in, paths):
        for depth, name in enumerate(parts):
            branches[parts[:depth]].add(name)
            if depth < len(parts) - 1 and names_a_method(name):
                with_subfolders.add(parts[:depth])
    forks = (folder for folder, names in branches.items() if len(names) > 1 and _are_methods(names))
    return {folder: folder in with_subfolders for folder in forks}


def _methods_in(path: PurePath, forks: Mapping[_Folder, bool]) -> Iterator[tuple[_Folder, str, frozenset[str]]]:
    """Yield each name in the path that gives a method, with its folder and the subject that the path gives there."""
    parts = _names_in(path)
    shared_parts = parts if path.suffix == ".ipynb" else parts[:-1]  # a run's own name may say anything
    for depth, name in enumerate(parts):
        folder, own_words = parts[:depth], _subject_words(name)
        subject = frozenset().union(*map(_subject_words, shared_parts[depth + 1 :]))
        is_project = (*folder, name) in forks and own_words and not names_a_method(name)
        is_like_its_siblings = forks.get(folder) or depth == len(parts) - 1 or any(map(names_a_method, parts[depth:]))
        if folder in forks and is_like_its_siblings and not is_project:
            yield folder, name, subject - own_words
        elif names_a_method(name):
            yield folder, name, subject | own_words


def _names_in(path: PurePath) -> tuple[str, ...]:
    has_ending = path.suffix == ".ipynb" or _LOG_FILE.fullmatch(path.name)
    return (*path.parts[:-1], path.stem) if has_ending else path.parts


# Kin: the runs that one with no siblings may still be compared with.

_COUNTED_FOLDER = re.compile(r"[\d_:T-]{3,}")  # a seed, a job's number or a time


def kinships(report: Report) -> list[Hashable]:
    """Return a key for each way in which the run's place may be related to another's, the closest first."""
    path = PurePath(report.identity.place)
    parts = [part for part in _names_in(path) if not _COUNTED_FOLDER.fullmatch(part)]
    # `v1/code/cnn.ipynb` and `v2/code/vit.ipynb` differ in no word that may name their data.
    keys: list[Hashable] = [frozenset().union(*map(_subject_words, parts))]
    # `bert/moods.ipynb` and `lstm/moods_by_team.ipynb` are filed by method, and share such a word.
    for depth in (depth for depth, folder in enumerate(parts[:-1]) if names_a_method(folder)):
        keys += [(word, *parts[:depth]) for part in parts[depth:] for word in sorted(_subject_words(part))]
    if path.suffix != ".ipynb":  # notebooks in folders of their own are often separate projects
        # `a/stats/log.csv` is to `b/stats/log.csv` as `a/log.csv` is to `b/log.csv`. Above `resnet/` may be its data.
        for depth in reversed(range(len(parts) - 1)):
            if names_a_method(parts[depth + 1]):
                break
            keys.append((*parts[:depth], None, *parts[depth + 1 :]))
    return keys


def home_of(report: Report) -> PurePath:
    """Return the folder that holds the run's siblings."""
    return PurePath(scopes_of(report)[-1].name)


FEWEST_METHODS_WITH_A_VARIANT = 3


class Variant(NamedTuple):
    """The run at `exp/gelu/gelu-short` is the variant `short` of the method `gelu`, whose `home` is `exp`."""

    home: _Folder
    method: str
    name: str


@lru_cache(maxsize=2**14)
def variant_at(place: str) -> Variant | None:
    parts = _names_in(PurePath(place))
    for (depth, method), (_, name) in combinations(enumerate(parts), 2):
        if name.startswith((f"{method}-", f"{method}_")) and _subject_words(variant := name[len(method) + 1 :]):
            return Variant(parts[:depth], method, variant)
    return None


def same_variants(reports: Sequence[Report]) -> Iterator[list[Report]]:
    """Yield the runs of each variant that several methods have. A baseline shows that the folders are methods."""
    runs_by_method: dict[tuple[_Folder, str], dict[str, list[Report]]] = defaultdict(lambda: defaultdict(list))
    for report in reports:
        if variant := variant_at(report.identity.place):
            runs_by_method[variant.home, variant.name][variant.method].append(report)
    if not runs_by_method:
        return
    paths = (PurePath(report.identity.place).parts for report in reports)
    with_baseline = {parts[:depth] for parts in paths for depth, name in enumerate(parts) if "baseline" in name.lower()}
    for (home, _), by_method in runs_by_method.items():
        if len(by_method) >= FEWEST_METHODS_WITH_A_VARIANT and (home in with_baseline or _are_methods(by_method)):
            yield list(chain(*by_method.values()))


def shared_variant(reports: Sequence[Report]) -> str:
    """Return the variant's name if the runs are one variant of several methods, and else nothing."""
    variants = [variant_at(report.identity.place) for report in reports]
    name, *others = {variant.name if variant else "" for variant in variants}
    method_count = len({variant.method for variant in variants if variant})
    return name if not others and method_count >= FEWEST_METHODS_WITH_A_VARIANT else ""


def subject_of(report: Report) -> frozenset[str]:
    """Return the words of the run's name that may say what it was trained on."""
    return frozenset().union(*map(_subject_words, report.identity.given_name.split("/")))


def project_of(path: PurePath) -> PurePath:
    """Return the nearest folder whose name may say what its runs are about, unlike `results` or `resnet`."""
    return next((folder for folder in path.parents if _subject_words(folder.name)), path.parent)


def _are_methods(names: Collection[str]) -> bool:
    """Tell whether the names in one folder are methods. People name siblings alike, so most names decide for all.

    Beside `unet` and `vgg`, an unknown name is a model too. `cnn_flowers` and `vit_birds` each add a subject.
    """
    subjects = [_subject_words(name) for name in names if names_a_method(name)]
    return len(subjects) > len(names) / 2 and frozenset.intersection(*subjects) in subjects


_METHOD = re.compile(
    r"(?!(?:image|word|shape|model|inter|pla|activity)net)[a-z]+(?:net|former|gan)(?:v?\d+)?|deeplab\w*|fcn|tcn|mamba"
    r"|yolo\w*"
    r"|(?:lr|bs|wd|dropout|rank|len|dim|depth|layers?|heads?|alpha)\d*e?|batch|adamw?|sgd|rmsprop|muon|lion|adagrad|adadelta|adafactor|[nr]adam|(?:un)?frozen|freeze|aug(?:ment(?:ed|ation))?|attention"
    r"|(?:fine)?tunn?(?:ed?|ing)|pretrained|transfer|scratch|distill(?:ed|ation)|adapters?|peft|ours|proposed"
    r"|constant|decay|cosine|warmup|schedule[dr]?|(?:py)?torch|keras|tensorflow"
    r"|crf|softmax|focal|mixup|cutmix|smoothing|ema|teacher|student|kd|prun(?:ed|ing)|quantized|ensemble|optuna"
    r"|(?:zero|one|few)?shot|prefix|prompt|ia3|bitfit|traditional|classical|federated|centrali[sz]ed"
    r"|(?:un|semi|self)?supervised|simclr|byol|moco"
)
_FILLER = re.compile(
    r"(?:[a-z]|model|exp|run)?\d+[a-z]?|base|basic|vanilla|small|tiny|large|fine|full|learning|custom|simple|size|no|without|from"
    r"|experiments?|final|copy|classifier|classification|implementation|raw|machine|deep|ml|dl|code|src|scripts?|pipelines?"
    r"|(?:approach|method|trial|attempt|variant)\d*|improved|advanced|enhanced|optimi[sz]ed|original"
)
_GAP_IN_A_MODELS_NAME = re.compile(r"(?<![a-z])(res|dense|efficient|mobile|alex|le|u)[-_ ](?=net)")
_NUMBERED_SUBJECT = re.compile(r"(task|part|hw|homework|assignment|lab|week|chapter|project|dataset)[-_ ](?=\d)")


def _words(name: str) -> list[str]:
    """Return the name's telling words. The number of `task_2` stays with its word, unlike that of `02_vit`."""
    return telling_words(_NUMBERED_SUBJECT.sub(r"\1", _GAP_IN_A_MODELS_NAME.sub(r"\1", name.lower())))


def _is_method(word: str) -> bool:
    return bool(models_in(word) or _METHOD.fullmatch(word))


@lru_cache(maxsize=2**12)
def names_a_method(name: str) -> bool:
    return any(map(_is_method, _words(name)))


@lru_cache(maxsize=2**12)
def _subject_words(name: str) -> frozenset[str]:
    """Return the words of a name that may say what its runs were trained on."""
    if _GENERIC_FOLDER.fullmatch(name) or _REPEAT_FOLDER.fullmatch(name):
        return frozenset()
    return frozenset(word for word in _words(name) if not (_is_method(word) or _FILLER.fullmatch(word)))
