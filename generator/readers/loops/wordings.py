"""Rewrite a line's counter and figures in the usual wording, `epoch 3, train loss 0.5, val loss 0.6`.

The line is in lower case, and a mark stands for each of its numbers.
"""

import re

from generator.model.metrics import describe, is_known_name

NUMBER_MARK = "[\ue000-\uefff]"
UNNAMED = "unnamed_figure"  # one that has only a split, until its values show whether it is a loss
UNNAMED_SCORE = "score"  # such a figure, if it rises

_N = NUMBER_MARK
_HELD_OUT = "validation|valid|val|dev|eval|test"
_SPLIT = rf"(?:training|train|{_HELD_OUT})(?![a-z_])"
_MEASURE = r"(?<![\w/@.-])(?<!best )(?P<measure>[a-z][a-z\d@-]{0,20}+)"
_VALUE = rf"{_N}(?: ?%)?"
_OPENING = r"^([^\w\ue000-\uefff]*+)"
_EQUALS = r" *+[:=]? *+"

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"(?<=[a-z]) *+(?:[-=]{{1,3}}>|→|-(?= )) *+(?={_N}(?!/{_N} [\[━]| - ))", ": "),  # `loss -> 0.5`, `loss - 0.5`
        (rf"{_OPENING}(?:ep\. ?|epoch_)(?={_N}(?![.\w]))", r"\1epoch "),
        (rf"第 ?({_N}(?:/{_N})?) ?(?:轮次?|个? ?epoch)", r" epoch \1, "),
        (rf"{_OPENING}({_N}(?:/{_N})?)(?:st|nd|rd|th)? epoch(?![a-z]| ?[:=]? ?{_N})", r"\1epoch \2"),
        (rf"^({_N}/{_N})[ :|]++(?=train.*\bval)", r"epoch \1, "),
        (rf"\b(loss|acc|accuracy) (?:for|at|of|in|after) ((?:epoch|batch|step|iteration) {_N}) is\b", r", \2, \1"),
        (rf"{_OPENING}(?:(?:start|begin)(?: to)? )?evaluate(?=[a-z .:=*-]*+$)", r"\1evaluating"),
        (rf"(?<![a-z])(current epoch: {_N}) current ", r"\1 val "),  # MONAI's tutorials
        (r"(?<![\w/.-])(?:vali|vld)(?=[ _](?:loss|acc))", "val"),
        (r"(?<![\w/.-])tst(?=[ _](?:loss|acc))", "test"),
        (r"^cost(?= (?:after|at) (?:epoch|iter))", "loss"),
        (rf"tf\.tensor\(({_N}), shape=\(\), dtype=\w++\)", r"\1"),
        (r"(?<=[ _])accurate(?= ?[:=])", "accuracy"),
        (rf"{_OPENING}(?:e[ :]++|epoch\(s\))(?=:? ?{_N}.*loss)", r"\1epoch "),
        (r"^test(?=: +\[.*(?:class_error|loss_bbox|loss_giou):)", "val"),  # DETR and its descendants validate so
        (rf"^validation score(?=: {_N}$)", f"val {UNNAMED}"),  # scikit-learn's MLP
        (rf"(?<![a-z])prec(?={_EQUALS}{_N})", "precision"),
        (rf"(precision{_EQUALS}{_VALUE}[ ,;|]++(?:{_SPLIT}[ _])?)rec(?={_EQUALS}{_N})", r"\1recall"),
        (rf"(recall{_EQUALS}{_VALUE}[ ,;|]++(?:{_SPLIT}[ _])?)f-?score(?={_EQUALS}{_N})", r"\1f1"),
        # `accuracy for 10 epochs and 4 layers is: 0.9`. The numbers in between are settings.
        (rf"\b(loss|acc|accuracy|f1) (?:for|with|using) {_N} [a-z][^:=,|]{{0,80}}+[:=](?= *+{_N})", r"\1:"),
        (rf"(?<=[a-z\d] )id ?[:=] *+{_N}", ""),  # `top1 id: 271590`
        (rf"^s:({_N}) trl:", r"step \1, train loss:"),  # llm.c
        (rf"^s:({_N}) tel:", r"step \1, val loss:"),
    )
]

# `t_loss` and `v_loss`. Alone, the second is the loss of a value function.
_INITIAL = re.compile(r"(?<![\w/.-])([tv])[_ ]?(loss|acc|accuracy|f1|auc|dice|m?iou|mae|r?mse)(?![\w/])")
# `train/val loss: 0.5/0.6`, `loss (train/val): 0.5/0.6`
_SPLITS_IN_TURN = rf"(?P<splits>{_SPLIT}(?: ?/ ?{_SPLIT}){{1,2}})"
_VALUES_IN_TURN = rf"(?P<values>{_VALUE}(?: ?/ ?{_VALUE}){{1,2}})"
_IN_TURN = (
    re.compile(rf"(?<![a-z/])(?<!best ){_SPLITS_IN_TURN} {_MEASURE}{_EQUALS}{_VALUES_IN_TURN}"),
    re.compile(rf"{_MEASURE} ?[(\[]?{_SPLITS_IN_TURN}[)\]]?{_EQUALS}{_VALUES_IN_TURN}"),
)
# `loss: train 0.5, val 0.6`, `train 0.5 | val 0.6`
_BARE_FIGURE = re.compile(rf"({_SPLIT}){_EQUALS}({_VALUE})")
_BARE_FIGURES = rf"(?P<figures>train(?:ing)?{_EQUALS}{_VALUE}(?:[ ,;|/-]++(?:{_HELD_OUT}){_EQUALS}{_VALUE}){{1,2}})"
_UNDER_ONE_MEASURE = re.compile(rf"{_MEASURE}[ :(\[>→-]++{_BARE_FIGURES}")
# `train loss/acc: 0.5/0.8`, `val (loss, acc) = (0.5, 0.8)`, `P/R/F1: 0.5/0.6/0.55`
_MEASURES_IN_TURN = re.compile(
    rf"(?<![\w/@.-])\(?(?P<measures>[a-z\d]{{1,12}}+(?:(?: ?/ ?|, ?)[a-z\d]{{1,12}}+){{1,3}})\)? ?[:=] *+"
    rf"\(?(?P<values>{_VALUE}(?:(?: ?/ ?|, ?){_VALUE}){{1,3}})\)?"
)
_INITIALS_OF_SCORES = {"p": "precision", "r": "recall", "f": "f1"}
_PRECISION_RECALL_F1 = re.compile(rf"\bp{_EQUALS}({_VALUE})[ ,;|]++r{_EQUALS}({_VALUE})[ ,;|]++f1?(?={_EQUALS}{_N})")

_COUNTER = re.compile(rf"(?<![a-z])(?:ep(?:och)?|step|iter(?:ation)?)[ :=#\[]*+{_N}")
# `train: 0.5 | val: 0.6`, `val score: 0.6`. A clause begins after a number or a sign.
_ONLY_A_SPLIT = re.compile(
    rf"(?:^|(?<=[^\w /.-])|(?<= -))(?P<gap> *+)(?P<split>{_SPLIT}|(?:{_HELD_OUT})[ _](?:score|metric))"
    rf" ?[:=]? *+(?={_N}(?! ?[%/(\[]|[a-z]| (?:s|ms|secs?|min|samples|examples|images)\b|:))"
)
# `val emotion: 51.8%` names only the task.
_SHARE_OF_TASK = re.compile(rf"(?<![\w/.-])(?P<split>{_HELD_OUT})[ _](?P<task>[a-z]{{3,20}}+)(?= ?[:=] *+{_N} ?%)")
_NO_TASK = re.compile(
    r"err|miss|wrong|fail|gap|drop|diff|delta|change|gain|improv|mem|gpu|cpu|util|progress|done|complet|size|split|set"
    r"|data|rat[ei]|frac|spars|best|std|^(?:f[a-z]r|[a-z]er|pos|neg|unk|oov)$"
)
# Beside a counter, and in a line with no other loss, these are the loss. A bare `CE` may be one of its terms.
_OTHER_WORD_FOR_LOSS = re.compile(
    rf"(?<![a-z/.-])cost(?= ?[:=] *+{_N}(?! ?[a-z]{{1,3}}\b))|(?:(?<=train.)|(?<=val.)|(?<=test.))b?ce(?={_EQUALS}{_N})"
)
_LOSS_OR_TIME = re.compile(r"loss|(?:time|batch|reader|data|token)[ _]cost|\$|reward")
# An epoch's own line may be marked as the best so far.
_MARKED_BEST = re.compile(rf"[(\[*]{{1,3}}+(?:new )?best[)\]*!]++|^\W*+(?:new )?best\W++(?=epoch {_N}/)")


def in_usual_wording(line: str) -> str:
    for pattern, replacement in _REWRITES:
        line = pattern.sub(replacement, line)
    line = _with_initials_spelled_out(line)
    line = _PRECISION_RECALL_F1.sub(r"precision: \1, recall: \2, f1", line)
    line = _MEASURES_IN_TURN.sub(_each_with_value, line)
    if "train" in line:
        for pattern in _IN_TURN:
            line = pattern.sub(_paired_up, line)
        line = _UNDER_ONE_MEASURE.sub(_each_with_measure, line)
    if not _COUNTER.search(line):
        return line
    if not _LOSS_OR_TIME.search(line):
        line = _OTHER_WORD_FOR_LOSS.sub("loss", line)
    line = _SHARE_OF_TASK.sub(_as_score, line)
    if "train" in line and "val" in line:
        line = _MARKED_BEST.sub("", line)
    return _ONLY_A_SPLIT.sub(lambda bare: f"{bare['gap']}{re.split('[ _]', bare['split'])[0]} {UNNAMED}: ", line)


def _with_initials_spelled_out(line: str) -> str:
    """Take `t` for training only before `v` and with no other word for it, since it may also stand for a test."""
    names = _INITIAL.findall(line)
    validated = {measure for initial, measure in names if initial == "v"}
    starts_with_training = bool(validated) and names[0][0] == "t" and "train" not in line
    if starts_with_training or {("t", "loss"), ("v", "loss")} <= set(names):
        return _INITIAL.sub(lambda name: f"{'train' if name[1] == 't' else 'val'} {name[2]}", line)
    if validated - {"loss"} and ("train" in line or "loss" in validated):
        return _INITIAL.sub(lambda name: f"val {name[2]}" if name[1] == "v" else name[0], line)
    return line


def _is_measure(word: str) -> bool:
    return is_known_name(word) and describe(word).is_quality


def _as_score(found: re.Match[str]) -> str:
    is_other = is_known_name(found["task"]) or _NO_TASK.search(found["task"])
    return found[0] if is_other else f"{found['split']}_{found['task']}_score"


def _paired_up(found: re.Match[str]) -> str:
    splits, values = found["splits"].split("/"), found["values"].split("/")
    if len(splits) != len(values) or not _is_measure(found["measure"]):
        return found[0]
    pairs = zip(splits, values, strict=True)
    return "".join(f", {split.strip()} {found['measure']}: {value.strip()}" for split, value in pairs)


def _each_with_measure(found: re.Match[str]) -> str:
    if not _is_measure(found["measure"]):
        return found[0]
    return "".join(f", {split} {found['measure']}: {value}" for split, value in _BARE_FIGURE.findall(found["figures"]))


def _each_with_value(found: re.Match[str]) -> str:
    measures = [_INITIALS_OF_SCORES.get(word, word) for word in re.split("[ /,]+", found["measures"])]
    values = re.findall(_VALUE, found["values"])
    if len(measures) != len(values) or not all(map(_is_measure, measures)):
        return found[0]
    return ", ".join(f"{measure}: {value}" for measure, value in zip(measures, values, strict=True))
