"""Find what a cell's code calls things around a training: its files, its function, its result and its script.

These name a run that has no better name. Each function gives a name for each training that it finds, or none.
"""

import re

from generator.readers.names import models_in, telling_words
from generator.readers.naming.plain import CAMEL_CASE, public, without_filler
from generator.readers.scrub import looks_secret

_TRAINING = r"(?:train|fit|fine_?tune|run)\w*+(?<!split)\("
_ARGUMENTS = r"(?:[^()]|\([^()]{0,200}+\)){0,400}?"
_TEXT = r"""["']([\w./ +-]{1,200}+)["']"""
_LABEL = re.compile(rf"\b{_TRAINING}{_ARGUMENTS}\b(?:(?:model_|run_|exp_)?name|title|label|tag) ?= ?{_TEXT}")
_FIRST_TEXT = re.compile(rf"(?<![\w.]){_TRAINING}(?:\s*+\w++,){{0,8}}\s*+{_TEXT}\s*+[,)]")
_NO_LABEL = re.compile(r"(?i)cuda|cpu|mps|min|max|auto|.*(?:acc|accuracy|loss|f1)|.*\.(?!pth?$|h5$|keras$)[a-z]++")
_FUNCTION = re.compile(r"(?<![\w.])(?:train|fit|fine_?tune)_(\w++)(?<!split)\(")
_WORD_OF_FUNCTION = re.compile(r"one|single|steps?|batch|fn|func|iter|all|folds?|early|stopping|plot|\w*+(?<=loader)")

_KEPT_RESULT = re.compile(rf"""(?m)^(?:\w++\[{_TEXT}\]|(\w++(?:, ?\w++){{0,8}}+)) ?= ?(?:\w++\.fit\(|{_TRAINING})""")
_WORD_OF_RESULT = re.compile(r"(?i)h|hist(?:ory)?|res(?:ults?)?|stats|metrics|logs?|loss(?:es)?")
_WORD_OF_CURVE = re.compile(r"(?i)(?:train|val|valid|test|list)\d*+")

_LOGGED_AS = re.compile(
    rf"\b(?:(?:ModelCheckpoint|CSVLogger|SummaryWriter|TensorBoard)\(\s*+(?:(?:filepath|filename|log_dir) ?= ?)?"
    rf"|(?:wandb\.init|Logger|Sequential|Model)\((?:[^()]){{0,300}}?\bname ?= ?"
    rf"|(?i:(?:save|checkpoint|ckpt)_(?:path|dir)|(?:run|exp|experiment|model)_name) ?= ?){_TEXT}"
)
_SAVED_AS = re.compile(rf"\b(?:torch\.save\(\w++(?:\.state_dict\(\))?, ?|model\w{{0,40}}+\.save(?:_weights)?\(){_TEXT}")
_WORD_OF_FILE = re.compile(
    r"(?i)(?<![a-z])(?:best|last|final|latest|saved|weights|ckpts?|logs?|history|tmp|temp|working|csv|hdf5)(?![a-z])"
)

SCRIPT = re.compile(
    r"(?m)^[ \t]*+(?:!(?:\w++=\S++ )*+(?:python3?(?: -u)?|torchrun|accelerate launch)|%?run(?: -i)?) "
    r"(?:-m (?:\w++\.)*+(\w++)|(?:[\w.-]*+/)*+([\w-]++)\.py)((?:.*\\\n)*+.*)"
)
_TRAINING_SCRIPT = re.compile(r"(?i)train|fine_?tun")
_NAMING_OPTIONS = tuple(
    re.compile(rf"""\s--(?:{option})[= ]["']?([\w./][\w./-]{{0,200}}+)(?![{{$])""")
    for option in ("(?:(?:run|exp|experiment)[-_])?name", "config|cfg|weights", "(?:output|save)[-_]dir")
)
_CONFIG_ENDING = re.compile(r"\.(?:ya?ml|json|py)$")
_OPENING_COMMENT = re.compile(r"\s*+#[^\n=(]{1,80}+\n")


def given_labels(code: str) -> list[str]:
    """Return the label that each training is called with: `Wide net` for `train(model, name="Wide net")`."""
    return _names(_LABEL.findall(code))


def first_texts(code: str) -> list[str]:
    """Return the first text among each training's arguments: `wide` for `train(model, "wide")`."""
    return _names(["" if _NO_LABEL.fullmatch(text) else text for text in _FIRST_TEXT.findall(code)])


def names_of_functions(code: str) -> list[str]:
    """Return what each training function is for: `wide` for `train_wide(`, and nothing for `train_one_epoch(`."""
    subjects = _FUNCTION.findall(code)
    return _names([text for text in subjects if not all(map(_WORD_OF_FUNCTION.fullmatch, telling_words(text)))])


def names_of_results(code: str) -> list[str]:
    """Return a name for each kept result: `wide` for `history_wide = model.fit(` or `results["wide"] = train(`."""
    return _names([key or _subject_of_results(variables) for key, variables in _KEPT_RESULT.findall(code)])


def _subject_of_results(variables: str) -> str:
    for variable in re.findall(r"\w++", variables):
        words = CAMEL_CASE.sub("_", variable).split("_")
        if any(map(_WORD_OF_RESULT.fullmatch, words)):
            own = [word for word in words if not (_WORD_OF_RESULT.fullmatch(word) or _WORD_OF_CURVE.fullmatch(word))]
            return ("_" if "_" in variable else "").join(own)
    return ""


def name_of_files(code: str, setup: str) -> list[str]:
    """Return the one name that a training is logged or saved under. Weights saved above it are an earlier run's."""
    texts = _SAVED_AS.findall(code) + _LOGGED_AS.findall(code) or _LOGGED_AS.findall(setup)
    names = {without_filler(_WORD_OF_FILE.sub("", name).strip("_-. ")) for name in _names(texts)} - {""}
    return list(names) if len(names) == 1 else []


def names_of_commands(code: str) -> list[list[str]]:
    """Return several kinds of name for the commands that train: by each option such as `--name`, and by script."""
    commands = [(module or file, options) for module, file, options in SCRIPT.findall(code)]
    commands = [command for command in commands if _TRAINING_SCRIPT.search(command[0])] or commands
    by_options = [
        _names([_CONFIG_ENDING.sub("", "".join(option.findall(options)[:1])) for _, options in commands])
        for option in _NAMING_OPTIONS
    ]
    return [*by_options, [public(script) for script, _ in commands]]


def model_in_comment(code: str) -> list[str]:
    """Return the well-known model in the comment that opens a cell, if it has just one."""
    comment = _OPENING_COMMENT.match(code)
    models = [word for word in re.findall(r"\w[\w+-]*+", comment[0]) if models_in(word)] if comment else []
    return _names(models) if len(models) == 1 else []


def _names(texts: list[str]) -> list[str]:
    return ["" if looks_secret(text) else without_filler(text) for text in texts]
