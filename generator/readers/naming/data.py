"""Name the data that a notebook's code loads. It shows which runs are comparable, and which are not."""

import re
from collections.abc import Sequence

from generator.model import slugs
from generator.model.run import DATA_FILES
from generator.readers.names import telling_words
from generator.readers.naming.plain import public, without_folders

_DATA_SET = re.compile(
    r"""\b(?:load_dataset|tfds\.load)\(\s*+["']([\w./-]{1,100})["'](?:,\s*+["']([\w.-]{1,100})["'])?"""
    r"|\b(\w++)\.load_data\(\)|\b(imdb|reuters)\.load_data\(|\bdatasets\.(?!\w*(?:Folder|Dataset))([A-Z]\w++)\("
    r"""|\s--dataset(?:[-_]name[= ]["']?(?:[\w-]++/)?|[= ]["']?)(\w[\w-]{0,100}+)(?![./{])"""
)
_FILE_FORMATS = {"csv", "json", "text", "parquet", "arrow", "imagefolder", "audiofolder"}
_COLLECTIONS = {"glue", "superglue", "tweeteval", "xtreme"}  # only the task that follows names the data
_DATA_LINE = re.compile(
    r"(?:read_csv|ImageFolder|from_directory|dataset_download|Dataset)\(.*"
    r"|\b(?:data(?:set)?|base|train|csv)_?(?:dir|path|root|folder|file|yaml)s? ?=.*|\bdata=(?!\w++[,)\[.]).*"
    # However it is loaded, a data file that goes into a split's variable: `test_pairs = load("words.tsv")`
    r"""|\b(?:\w{1,20}_)?(?:train|val|dev|test)\w{0,30}+ *+=.{0,300}"""
    r"""\.(?:[ct]sv|txt|jsonl?|parquet|conllu?|xlsx)["'].*""",
    re.IGNORECASE,
)
_VALIDATION_LINE = re.compile(r"(?i)\b(?:val(?:id(?:ation)?)?|dev)_?(?:data_?)?(?:path|file|csv|json)s? *+=.*")
_STRING = re.compile(r"""["']([^"'\n]{1,300})["']""")
# A column, as in `train_df["text"]`, or an option, as in `encoding="latin-1"`
_NO_PATH = re.compile(
    r"""(?<=[\w)\]])\[["'][^"'\n]{1,300}+["']\]"""
    r"""|, *+(?!\w{0,30}(?:path|dir|root|file|folder|data))\w++ ?= ?(?:["'][^"'\n]{0,300}+["']|\[[^\]\n]{0,300}+\])"""
)
_RESULT_FILE = re.compile(r"(?i)(?<![a-z])(?:logs?|history|metrics|results?|preds?|predictions|submission)\.\w++$")
# These words tell how a copy of the data was prepared, and not which examples it has.
_PREPARATION = re.compile(r"dev|cleaned|(?:pre)?processed|tokeni[sz]ed|encoded|aug(?:mented)?|resized|copy|raw")
_GIVEN_TO_TRAINING = re.compile(r"""\.train\([^()]{0,600}?\bdata ?= ?["']([^"'\n]{1,300}+)["']""")
_PATH_ARGUMENT = re.compile(
    r"""\s--data(?:set)?(?:[-_](?:dir|path|root|file))?[= ]["']?([\w./][\w./-]{0,300}+)(?!\{)"""
)


def sources_of_data(setups: Sequence[str], own_codes: Sequence[str]) -> list[str | None]:
    """Return what each of a notebook's runs is validated on, given the code since the last training, and its own.

    Two runs get sources with nothing in common only where the code puts other data in the same role.
    """
    sources: list[str | None] = []
    source = None
    first_paths: list[str] = []  # all that were loaded for the first run, while no validation data has been named
    known: dict[str, str | None] = {}  # the sources, by the validation files or by a call's `data=`
    for code, own_code in zip(setups, own_codes, strict=True):
        data_set = _data_set(code)
        held_out = _paths(_VALIDATION_LINE, code) or _PATH_ARGUMENT.findall(code)
        if data_set and data_set not in _letters(" ".join(first_paths)):
            source, first_paths = data_set, []
        elif (files := _data_files(held_out)) and (source is None or source.startswith(DATA_FILES)):
            source, first_paths = known.setdefault(files, _data_files([*first_paths, *held_out])), []
        elif source is None:
            first_paths = _paths(_DATA_LINE, code)
            source = _data_files(first_paths)
        if given := " ".join(_GIVEN_TO_TRAINING.findall(own_code)):
            source = known.setdefault(given, source)
        sources.append(source)
    return sources


def _paths(kind_of_line: re.Pattern[str], code: str) -> list[str]:
    """Return the texts in such lines that may be paths of data, and not options or the files of a run's results."""
    texts = (text for line in kind_of_line.findall(code) for text in _STRING.findall(_NO_PATH.sub("", line)))
    return [text for text in texts if not _RESULT_FILE.search(text.rpartition("/")[2])]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _data_set(code: str) -> str | None:
    """Return the names of the published data sets that the code loads, spelled alike for every library."""
    last_parts = (without_folders(match[match.lastindex or 0]) for match in _DATA_SET.finditer(code))
    names = {_letters(public(name)) for name in last_parts}
    return " and ".join(sorted(names - _FILE_FORMATS - _COLLECTIONS - {""})) or None


def _data_files(paths: Sequence[str]) -> str | None:
    """Return a digest for each path: that of its last part that says more than `data/train`."""
    digests = set()
    for path in paths:
        parts = (
            " ".join(word for word in telling_words(part) if not _PREPARATION.fullmatch(word))
            for part in reversed(re.split(r"[/\\]", path))
        )
        if part := next(filter(None, parts), None):
            digests.add(slugs.digest(part))
    return DATA_FILES + " ".join(sorted(digests)) if digests else None
