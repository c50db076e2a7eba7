"""Find a model's name in the label of a printed score, such as `Wide Test Accuracy: 0.9`, however little known."""

import re
from itertools import takewhile

from generator.model.main_metrics import PRINTED_NAME
from generator.readers.names import models_in, name_other_models, telling_words

LONGEST_LINE = 500
MOST_WORDS = 3  # of such a name
LONGEST_ENDING = 3_000  # in characters, of what a cell prints after a training

_WORD_OF_PROSE = re.compile(
    r"\b(?:when(?! (?:test|eval|train|using))|but|which|because|while|although|however|should|would|adds)\b"
)
NO_PART_OF_NAME = re.compile(
    r"(?i)(?<![\w-])(?:(?:train|test|valid|val|evaluat|fit)(?:ing|ation|ion|e|ting)?|set|data|model|classification"
    r"|report|confusion|matrix|results?|performance|metrics|scores?|final|best|mean|average|overall|corpus|for|of|on|the|using|is"
    r"|acc|accuracy|f1|f1.score|macro|weighted|precision|recall|(?:roc.)?auc|loss|r?mse|mae|r2|squared|absolute|error|-?\d*\.\d+"
    r"|detailed|predict(?:ions?|ing)|getting|generating|summary|modelo|resultados?|모델|최종|결과|평가|학습|시작)(?![\w-])"
    # Chinese puts no spaces around such words.
    r"|的?(?:模型|最终|最佳|结果|详细|分类报告|混淆矩阵|预测|获取|评估|开始|性能|准确率|(?:训练|测试|验证)集?上?)"
)
_LABEL = re.compile(  # the words before a line's first figure, which include a metric's name
    rf"(?i)[\W_]*+(?P<label>(?=[^:=]{{0,80}}?(?<![a-z])(?:{PRINTED_NAME})(?![a-z]))[^:=,]{{3,90}}?)"
    r"(?: on (?:the )?(?:\d++ )?(?:test|val)[a-z ]{0,20}+)? ?[:=] *+\d++(?:\.\d| ?%)"
)
_PART_OF_METRIC = re.compile(
    rf"(?i)(?<![\w-])(?:(?:m[ai]cro-|weighted-)?(?:{PRINTED_NAME})|with|after|top.?\d|micro|avg|total|cv|\d++)(?![\w-])"
)
_KIND_OF_MODEL = re.compile(r"(?i)(?<!image)(?:net|nn|former|coder)(?:v?\d++)?\b|\b(?:network|classifier|regressor)\b")
_FOLLOWS_A_MODEL = re.compile(r"(?i)[\W_]*+(?:model|test(?:ing)?|\w++ on (?:the )?test)\b")
_OTHER_CONDITIONS = re.compile(
    r"(?i)adv|attack|fgsm|pgd|nois|corrupt|robust|extern|cross|tta|onnx|lite|quant|prun|ensembl|voting|shot|teacher"
    r"|\b(?:ood|ema|swa|base(?:line)?|random|class|label|fold|initial|previous|untrained|before|m(?:ax|in)(?:imum)?)\b"
)


def is_prose(line: str) -> bool:
    """Tell whether the line discusses results, as a printed README does."""
    return _WORD_OF_PROSE.search(line) is not None


def name_in_label(line: str) -> str:
    """Return the words that a score's label adds to its metric and its data, if they stand together."""
    found = _LABEL.match(line[:LONGEST_LINE])
    if not found or is_prose(line):
        return ""
    pieces = NO_PART_OF_NAME.split(_PART_OF_METRIC.sub("|", found["label"]))
    names = [name.strip(" -+") for piece in pieces for name in re.findall(r"[\w +-]++", piece) if telling_words(name)]
    return names[0] if len(names) == 1 and len(names[0].split()) <= MOST_WORDS else ""


def _is_models_name(name: str, line: str) -> bool:
    """Tell a model's name from a part of the metric's, as `pixel` is in `Test pixel accuracy`."""
    is_placed_like_one = _FOLLOWS_A_MODEL.match(line.partition(name)[2]) is not None
    return bool(models_in(name) or _KIND_OF_MODEL.search(name) or is_placed_like_one)


def without_own_name(text: str, title: str, *, is_sure: bool) -> str:
    """Drop the name from the labels of scores, if all give the same one and it may be that of the run with this title.

    `is_sure` says that the code shows the run, so that the name need not resemble the title.
    """
    lines = {line: name for line in text.split("\n") if (name := name_in_label(line))}
    if len(set(lines.values())) != 1:
        return text
    line, name = next(iter(lines.items()))
    is_in_title = set(telling_words(name)) <= set(telling_words(title))
    is_of_other = _OTHER_CONDITIONS.search(name) or name_other_models(name, title) or (models_in(title) and not is_sure)
    if not _is_models_name(name, line) or (is_of_other and not is_in_title):
        return text
    spelled = re.compile(
        rf"(?:\b(?:of|for|using|with) (?:the )?)?[(\[]?{re.escape(name)}[)\]]?(?: [Mm]odel\b)?(?: -(?= ))?"
    )
    return "\n".join(" ".join(spelled.sub("", line, 1).split()) if line in lines else line for line in text.split("\n"))


def without_rivals(text: str) -> str:
    """Drop the scores whose labels name networks, if they name several. The names would pass for the metrics'."""
    lines = [(line, name_in_label(line)) for line in text.split("\n")]
    if not any(_KIND_OF_MODEL.search(name) for _, name in lines):
        return text
    names = {name for line, name in lines if name and _is_models_name(name, line)}
    return "\n".join(line for line, name in lines if name not in names) if len(names) > 1 else text


_LINE_OF_AN_EPOCH = re.compile(r"(?im)^(.{0,200}epoch.*+)")
_OF_A_TRAINING = re.compile(r"(?i)epoch\W{0,3}\d| - val_loss: ")


def after_last_epoch(text: str) -> str:
    """Return what a cell printed after the last line of its last training."""
    lines = reversed(text.split("\n"))
    return "\n".join(reversed(list(takewhile(lambda line: not _OF_A_TRAINING.search(line), lines))))


def without_names_of_tests(text: str, title: str) -> str:
    """Drop the model's name from the test scores that follow each training in a cell's output."""
    parts = _LINE_OF_AN_EPOCH.split(text) if "est" in text else [text]
    return "".join(
        without_own_name(part, title, is_sure=True)
        if index and len(part) < LONGEST_ENDING and "test" in part.lower()
        else part
        for index, part in enumerate(parts)
    )
