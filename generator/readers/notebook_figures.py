"""Name the figures that a cell shows with no metric, such as the `0.87` of `print(acc)`, by the cell's code."""

import re
from collections.abc import Iterator, Sequence

from generator.model.main_metrics import PERCENT, PRINTED_NAME
from generator.readers.names import models_in
from generator.readers.notebook_code import ARGUMENTS, statements

_FUNCTIONS = {  # of scikit-learn, whose names don't end in the metric's
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_percentage_error": "mape",
    "balanced_accuracy_score": "balanced_accuracy",
    "roc_auc_score": "roc_auc",
}
# `acc`, `lstm_test_rmse`, `get_accuracy`, `f1_score` or `dice_2`
_NAMED_AFTER_METRIC = re.compile(
    r"(?i)(?P<before>\w{0,60}_)?(?P<metric>acc(?:uracy)?|loss|f1|precision|recall|auc|r2|r?mse|map?e|dice|m?iou|bleu)"
    r"(?:_?score)?(?P<after>_\w++|\d)?"
)
_SPLIT = re.compile(r"(?i)(?<![a-z])(?:train|test|val)")
_NO_PLAIN_SCORE = re.compile(r"(?i)best|max|min|std|diff|gap|cv|fold|class|top|base|naive|hist|list|per_|norm")
_CALL = re.compile(rf"(?:\w++\.)*+(?P<function>\w++){ARGUMENTS}")
_ROOT = re.compile(r"(?:\w++\.)?sqrt\((.*)\)|(.*?) ?\*\* ?0?\.5")
_PLAINER = re.compile(r"(?:\w++\.)?round\((.*), ?\d\)|float\((.*)\)|(.*)\.item\(\)")
_PERCENTAGE = re.compile(r"100(?:\.0?)? ?\* ?(.*)|(.*?) ?\* ?100(?:\.0?)?")
_AVERAGE = re.compile(r"""average ?= ?["'](macro|micro|weighted)""")
_SHARE_OF_CORRECT = re.compile(r"\w*correct\w*+ ?/ ?(?:\w++|len\([\w.]++\))")
_MEAN_LOSS = re.compile(r"\w*loss\w*+ ?/ ?(?:\w++|len\([\w.]++\))")

_SHOWN = re.compile(r"(?m)^print\((.*)\) *+$|^(?!print\()(\w.*+)\Z")
_ITEM = re.compile(r"(?:[^,()]|\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\))++")
_RETURNED = re.compile(r"(?m)^[ \t]++return (.*)")
_FILLED_BY_CALL = re.compile(r"(?m)^[(\[]?(\w++(?:, ?\w++)*+)[)\]]? ?=(?!=)(?!.*hist).*\(")
_WRAPPED = re.compile(r"(?:np\.float\d\d|tensor)\((\d++\.\d++)[^()\n]{0,60}+\)")
_LINE_OF_FIGURES = re.compile(r"(?m)^\(?-?\d++\.\d++(?:,? -?\d++\.\d++)*+\)?$")
_FIGURE = re.compile(r"-?\d++\.\d++")


def with_named_figures(text: str, code: str, functions: Sequence[str] = (), score: str = "") -> str:
    """Name the bare figures in a cell's output, if its code shows exactly as many scores.

    `functions` are the bodies of those that the cell calls, and `score` is what an estimator's `score()` returns.
    """
    code = statements(code).rstrip()
    plain = _WRAPPED.sub(r"\1", text)
    figures = _FIGURE.findall(" ".join(_LINE_OF_FIGURES.findall(plain)))
    shown = list(_shown_scores(code, functions, score)) if figures else []
    if not shown or len(shown) != len(figures):
        return _with_metric_beside_models(text, code)
    lines = (
        f"{name}: {figure}" if scale == 1 else f"{name}: {float(figure) / scale:.10g}"
        for (name, scale), figure in zip(shown, figures, strict=True)
    )
    return _LINE_OF_FIGURES.sub(lambda line: "\n".join(next(lines) for _ in _FIGURE.findall(line[0])), plain)


def _shown_scores(code: str, functions: Sequence[str], score: str) -> Iterator[tuple[str, int]]:
    """Yield the name and the scale of each score that the statements print with no label, or end in."""
    filled = set(re.findall(r"\w+", " ".join(_FILLED_BY_CALL.findall(code))))
    returned = _RETURNED.findall(functions[0]) if len(functions) == 1 else []
    for shown in _SHOWN.finditer(code):
        values = [value.strip() for value in _ITEM.findall(_matched(shown))]
        if any(value.startswith(("'", '"', "f'", 'f"')) for value in values):
            continue
        scores = [
            _score_of_variable(value, code[: shown.start()], score) if value in filled else _score_in(value, score)
            for value in values
            if value in filled or not value.isidentifier()
        ]
        is_own_call = len(values) == len(returned) == 1 and _CALL.fullmatch(values[0]) and "." not in values[0]
        if is_own_call and not scores[0][0]:
            scores = [_score_in(value.strip(), score) for value in _ITEM.findall(returned[0])]
        yield from (one for one in scores if one[0])


def _score_of_variable(variable: str, code_above: str, score: str) -> tuple[str, int]:
    """Return the score that a variable is named after, or else that it was last given, as in `e = sqrt(mse)`."""
    if (name := _metric_named(variable)) or _NO_PLAIN_SCORE.search(variable):
        return name, 1
    given = "".join(re.findall(rf"(?m)^{variable} ?=(?!=) *+(.*)", code_above)[-1:]).strip()
    name, scale = _score_in(given, score)
    splits = set(_SPLIT.findall(variable.lower()) or _SPLIT.findall(given.lower())) & {"train"}
    return name and " ".join([*splits, name]), scale


def _score_in(value: str, score: str = "") -> tuple[str, int]:
    """Return the name of the score that an expression gives, or none, and what it was multiplied by."""
    if found := _PLAINER.fullmatch(value):
        return _score_in(_matched(found), score)
    if found := _PERCENTAGE.fullmatch(value):
        return _score_in(_matched(found), score)[0], PERCENT
    if found := _ROOT.fullmatch(value):
        return "rmse" * (_score_in(_matched(found))[0] == "mse"), 1
    if call := _CALL.fullmatch(value):
        function = call["function"]
        name = score if function == "score" else _FUNCTIONS.get(function) or _metric_named(function)
        name = "rmse" if name == "mse" and "squared=False" in value else name
        return name and " ".join([*_AVERAGE.findall(value), name]), 1
    if _SHARE_OF_CORRECT.fullmatch(value):
        return "accuracy", 1
    return "loss" if _MEAN_LOSS.fullmatch(value) else _metric_named(value), 1


def _matched(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups())).strip()


def _metric_named(identifier: str) -> str:
    """Return `test acc` for `lstm_test_acc`, and nothing for a name such as `best_acc`."""
    found = _NAMED_AFTER_METRIC.fullmatch(identifier)
    if not found or _NO_PLAIN_SCORE.search(identifier):
        return ""
    return " ".join([*_SPLIT.findall(identifier), found["metric"]]).lower()


# `print(f"{name}: {acc:.2f}")`, `print("SVM:", acc)` or `results[name] = acc`
_LABELLED_VALUE = re.compile(
    r"""(?m)^[ \t]*+(?:print\(f["'].{1,60}?: ?\{([\w *]++)(?::[^{}]*+)?\}%?["']\)"""
    r"""|print\(.{1,60}?: ?["'], ?(\w++)\)|\w++\[name\] ?= ?(.++)) *+$"""
)
_MODELS_FIGURE = re.compile(r"(?am)^(?P<name>[\w +()-]{2,50}+): *+(?P<figure>\d++\.\d++ ?%?) *+$")
_ENTRY = re.compile(r"'([\w +()-]{2,50}+)': (\d++\.\d++)")
_FLAT_DICTIONARY = re.compile(rf"(?m)^\{{(?:{_ENTRY.pattern},?\s*+)++\}}$")
_METRIC_WORD = re.compile(rf"(?i)(?<![a-z])(?:{PRINTED_NAME}|loss|time|size|param\w*+)(?![a-z])")


def _with_metric_beside_models(text: str, code: str) -> str:
    """Add the metric to lines such as `SVM: 0.87`, if the code labels only one kind of value with a name."""
    names = {_score_in(_matched(found))[0] for found in _LABELLED_VALUE.finditer(code)}
    if len(names) != 1 or not (metric := names.pop()):
        return text
    lines = _FLAT_DICTIONARY.sub(lambda found: "\n".join(map(": ".join, _ENTRY.findall(found[0]))), text)
    labels = " | ".join(found["name"] for found in _MODELS_FIGURE.finditer(lines))
    if not models_in(labels) or _METRIC_WORD.search(labels):
        return text
    return _MODELS_FIGURE.sub(rf"\g<name> {metric}: \g<figure>", lines)
