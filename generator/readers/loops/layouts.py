"""Work out a printed line's layout: which of its numbers are counters, which are figures, and what it announces."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from generator.model.metrics import describe, is_known_name
from generator.readers.loops.languages import in_english
from generator.readers.loops.wordings import NUMBER_MARK, UNNAMED, in_usual_wording
from generator.readers.names import models_in, with_whole_splits

MAX_NUMBERS = 1_000  # in one line
MOST_NAME_WORDS = 4
MOST_HEADING_WORDS = 4  # in `Running validation...`, or beside the counter in `Starting epoch 3`
MOST_WORDS_WITH_HEADING = 12  # in its whole line; a longer one is prose, such as a sampled answer

# A framework's name for a figure -> the usual name.
FRAMEWORK_NAMES = {
    "map50_95": "mAP50-95",  # COCO
    "map50": "mAP50",
    "gnorm": "grad_norm",  # fairseq
    "xent": "loss",  # OpenNMT
    "lm_loss": "loss",  # Megatron
    "reduced_loss": "loss",  # NeMo
    "critic/score/mean": "reward",  # verl
    "actor/lr": "lr",
    "actor/grad_norm": "grad_norm",
    "actor/entropy": "entropy",
}

Split = Literal["", "train", "val", "test"]
Event = Literal["early stop", "end", "interrupt", "error"]
WrapUp = Literal["save", "best weights", "final evaluation", "duration"]  # what a script does once its training is over


class Figure(NamedTuple):
    """A named number. `slot` is its position among the line's numbers, and `out_of` that of 10000 in `9800/10000`."""

    split: Split
    metric: str
    slot: int
    out_of: int | None = None
    is_running: bool = False  # it is from a meter, which gives a batch's value and the mean so far: `Loss 0.61 (0.58)`
    subject: str = ""  # the words before it that may say whose it is: `teacher`, or `model_{2}` with a number's slot
    is_sum: bool = False  # its name says so, as `Total loss` does


class PrintedCount(NamedTuple):
    """The positions, among a line's numbers, of the 3 and the 10 in `Epoch 3/10`."""

    slot: int
    total_slot: int | None


class RuledBanner(NamedTuple):
    """A line's text between two rules. Banners with different characters in their rules are at different levels."""

    rule: str
    text: str


class Layout(NamedTuple):
    """What a line's numbers mean. `split` is the one that the line opens with, as in `Test: [10/40]`."""

    epoch: PrintedCount | None = None
    step: PrintedCount | None = None
    counts_batches: bool = False  # the step counts batches or examples within an epoch, and never training steps
    figures: tuple[Figure, ...] = ()
    split: Split = ""
    event: Event | None = None
    wrap_up: WrapUp | None = None
    best_split: Split | None = None  # the line tells of the best model or score so far, and may name its split
    bar: Literal["keras", "tqdm"] | None = None
    is_running: bool = False  # a progress bar that is not at its end
    is_overprinted: bool = False  # a heading on the remains of a bar
    has_unnamed_cutoffs: bool = False  # its scores are the first entries of lists such as `ndcg=[0.05, 0.13]`
    title: str = ""  # the `ResNet` of `Training ResNet...`
    description: str = ""  # of the model that is trained next, which may be too long for a title
    model_name: str = ""  # the `resnet18` of `Model: resnet18`
    banner: RuledBanner | None = None
    subject: str = ""  # of the figures below a heading such as `Evaluating the teacher...`
    repeats: tuple[tuple[str, str], ...] = ()  # that the line announces, such as `("fold", "2")`
    starts_script: bool = False  # the line gives a script's arguments
    data_set: str = ""  # the one that those arguments name
    validation_size: PrintedCount | None = None  # the 50 in Keras's `Train on 200 samples, validate on 50 samples`
    report_figure: Figure | None = None  # a total in scikit-learn's classification report
    report_split: Split | None = None  # the line has such a report's headings, and may say that it is a test's
    epochs_done: PrintedCount | None = None  # the 18 in a closing line such as `Stopped after 18 epochs`
    wording: tuple[str, ...] = ()  # of a line of scores with no counter: its words and signs, with `0` for each number


# Each number is replaced by one private-use character, which encodes the number's position.

_FIRST_MARK = 0xE000
_N = NUMBER_MARK
_MARK = re.compile(_N)

_WORTH_PARSING = re.compile(
    r"epoch|step|iter|batch|update|train|val|test|dev|loss|acc|f1|auc|ppl|perplex|reward|m[as]e|dice|iou|bleu|rouge"
    r"|[wc]er|psnr|ssim|map|top|precision|recall|lr|learning|stop|interrupt|traceback|\bep\b|macro avg|error|r2"
    r"|exact|sari|meteor|chrf|pearson|spearman|mcc|kappa|bp[bc]|time (?:limit|budget)|wall.?(?:clock|time)"
    r"|sav(?:ed|ing)|best|avg / total|patience|early|optimization"
)
_LETTERED_MODEL = re.compile(r"\b(?:model|net|network) ([a-d])(?![\w-])")
ROLE = re.compile(r"teacher|student|ema|swa|generator|discriminator|model_[a-d]")
_ROLES_HEADING = re.compile(
    rf"\W*+(?:(?:evaluating|validating|testing) (?:the )?)?(?P<role>{ROLE.pattern})"
    r"(?: (?:model|evaluation|validation|test|metrics|results|performance))*+[^\w\ue000-\uefff]*+"
)
# `Accuracy (teacher):` and `acc_teacher=` put the role last.
_ROLE_AFTER_NAME = re.compile(rf"(?<![\w/@.-])([\w/@.-]{{1,40}}?)(?: ?\(|_)({ROLE.pattern})(?: model)?\)?(?= ?[:=])")
_ONLY_PSEUDO_DICE = re.compile(
    rf"(?<=: )pseudo dice \[(?:np\.float32\()?({_N})\)?\]"
)  # nnU-Net's validation of one class
_RANGE_OF_OVERLAPS = re.compile(r"map@?(?:50[:-]95|0\.5:0\.95)")
# A script may echo its own source: comments, calls, conditions and templates such as `{loss:.4f}`.
_SOURCE_CODE = re.compile(
    rf"^(?:# |>>> print|print\(|(?:if|elif|while|assert) .*[=<>]=|for \w++(?:, \w++)* in .*:$|def \w++\()"
    rf"|:[<>^+ ]?{_N}?,?{_N}[defg%]\}}"
)
_EVENTS: dict[Event, re.Pattern[str]] = {
    "interrupt": re.compile(r"^keyboardinterrupt|training (?:was )?interrupted|due to time limit"),
    "error": re.compile(r"^traceback \(most recent call last\)"),
    "early stop": re.compile(
        r"\b(?:early[ -]?(?:stop(?:ping|ped|page)?|termination)|stop(?:ping|ped)(?: training)?[ _]early"
        r"|early_stop(?:ping)?(?= at | triggered)|auto-stopping|signaling trainer to stop"
        r"|patience (?:limit )?(?:exceeded|exhausted|reached)(?!.{0,80}(?:\blr\b|learning))"
        r"|(?:improve(?:ment|d)?|converged)\b.{0,60}\bstopp(?:ing|ed)(?= training|[.!]*+$)"
        r"|stopp(?:ing|ed) training\b.{0,40}\bimprove(?:ment|d)?|training stopped (?:at|after) epoch"
        r"|(?:time|wall.?(?:clock|time)) (?:limit|budget|cap) (?:reached|exhausted))\b"
    ),
    "end": re.compile(
        r"\b(?:training (?:is |has )?(?:completed?|finished|done|ended)|(?:finished|done) training"
        r"|optimization (?:done|finished))\b"
    ),
}
# These only count towards an early stop, or announce that one is possible.
_NO_STOP_YET = re.compile(
    rf"count|enabled|\bwith\b(?! no\b|.{{0,30}} triggered)|\bif\b|\bwill\b|\busing\b|\bnot? early"
    rf"|stop\w*+['\"]? ?[:=] ?(?:{_N}|true|false|none)"
    rf"|stop\w*+:? (?:patience(?!.{{0,20}} (?:reached|exceeded|exhausted))|in {_N})"
    rf"|(?<!step[ :])(?<!at epoch ){_N} ?(?:/|out of) ?{_N}\W*+$"
)
_WRAP_UPS: dict[WrapUp, re.Pattern[str]] = {
    "best weights": re.compile(r"\b(?:(?:re)?load|restor)(?:ed|ing) (?:the )?best\b"),
    "final evaluation": re.compile(r"\bfinal (?:evaluation|test)|\b(?:evaluating|testing) (?:the )?(?:best|final)\b"),
    "duration": re.compile(r"\b(?:total training time|training took)\b"),
    "save": re.compile(r"\bsav(?:ed|ing) (?:the |final |trained )*+(?:model|weights|metrics|results)|\bmodel saved"),
}
_BEST_SO_FAR = re.compile(r"(?<![a-z])best(?![a-z])")
_SUMS_UP = re.compile(rf"\b(?:result|trained|finished|completed|done)\b|(?:acc|accuracy|f1|auc) ?[:=] ?{_N}")
_COUNT_OF_EPOCHS = re.compile(rf"(?<!/)(?P<count>{_N})(?:/{_N})? epochs\b")
_OTHER_EPOCHS = re.compile(r"best|patience|improv|every|\b(?:last|max|up to|will|training for)\b")
_WITHOUT_GAIN = re.compile(r" (?:with|of no)")
_GOES_ON = re.compile(r"checkpoint|ckpt|resum|\bwill\b")


@lru_cache(maxsize=4096)
def layout_of(texts: tuple[str, ...]) -> Layout | None:
    """Return the layout of a line that has these texts around its numbers, or None if the line says nothing."""
    if len(texts) > MAX_NUMBERS:
        return None
    line = "".join(_MARK.sub("", text) + chr(_FIRST_MARK + index) for index, text in enumerate(texts))
    line = in_usual_wording(in_english(line[:-1].lower()).strip())
    line = line.replace("prec@", "acc@")  # as PyTorch's ImageNet example used to call it
    line = _RANGE_OF_OVERLAPS.sub("map50_95", line)
    line = _ONLY_PSEUDO_DICE.sub(r"val pseudo dice \1", _LETTERED_MODEL.sub(r"model_\1", line))
    if heading := _ROLES_HEADING.fullmatch(line):
        return (_loop_layout(line) or Layout())._replace(subject=heading["role"])
    if not _WORTH_PARSING.search(line):
        return None
    if _SOURCE_CODE.search(line) or _is_dict_of_one_class(line):
        return None
    if "namespace(" in line:
        return Layout(starts_script=True)
    if line.startswith("wandb:"):
        return None  # W&B's closing summary repeats the last counters and figures
    if "train_runtime" in line and "train_loss" in line:
        return Layout(event="end")  # the Trainer's closing row, whose loss is the mean of the whole training
    layout = _keras_layout(line) or _report_layout(line) or _loop_layout(line)
    if layout and not (layout.epoch or layout.step or layout.bar) and _opens_with_score(layout):
        layout = layout._replace(wording=tuple(re.findall(r"\w+|\S", _MARK.sub(" 0 ", line))))
    layout = _with_epochs_done(line, _with_event(line, layout))
    if _BEST_SO_FAR.search(line) and "loss" not in line.partition("best")[2]:
        return (layout or Layout())._replace(best_split=_split_in(_BEST_SO_FAR.split(line, 1)[1]))
    return layout


def _with_event(line: str, layout: Layout | None) -> Layout | None:
    event = _event(line)
    if event == "end" and layout is not None and layout.epoch:
        event = None  # only that epoch's training is done
    if event is None:
        wrap_up = None if layout and layout.figures else _wrap_up(line)
        return (layout or Layout())._replace(wrap_up=wrap_up) if wrap_up else layout
    if layout is None or not layout.figures:
        return Layout(event=event)
    return layout._replace(event=event)


def _with_epochs_done(line: str, layout: Layout | None) -> Layout | None:
    """Note how many epochs a closing line counts, unless they are a patience, a plan or those of the best model."""
    closing = layout or Layout()
    is_end = closing.event in ("early stop", "end")
    if "epoch" not in line or not (is_end or (_SUMS_UP.search(line) and not closing.epoch)):
        return layout
    found = (is_end and _EPOCH.search(line)) or _COUNT_OF_EPOCHS.search(line)
    if not found or _OTHER_EPOCHS.search(line, 0, found.end()) or _WITHOUT_GAIN.match(line, found.end()):
        return layout
    return closing._replace(epochs_done=PrintedCount(_slot(found["count"]), None))


def _opens_with_score(layout: Layout) -> bool:
    return any(is_quality(figure.metric) and "loss" not in figure.metric for figure in layout.figures[:1])


def _event(line: str) -> Event | None:
    for event, pattern in _EVENTS.items():
        if pattern.search(line) and not (event == "early stop" and _NO_STOP_YET.search(line)):
            return event
    return None


def _wrap_up(line: str) -> WrapUp | None:
    return next(
        (kind for kind, pattern in _WRAP_UPS.items() if pattern.search(line) and not _GOES_ON.search(line)), None
    )


def _slot(mark: str) -> int:
    return ord(mark) - _FIRST_MARK


# Keras

_KERAS_BAR = re.compile(
    rf"(?:(?P<done>{_N})/(?P<total>{_N}) (?:\[[=>.]++\] -|━++|-)|^-) (?:(?P<eta>eta: |{_N}:{_N})|{_N}s )"
)
# W&B's copy of a console can write a heading over a bar, and leave the rest of that bar standing.
_OVERPRINTED_HEADING = re.compile(rf"epoch (?P<count>{_N})/(?P<total>{_N})━")
_KERAS_SIZES = re.compile(rf"train on {_N} samples, validate on (?P<size>{_N}) samples")
_KERAS_FIGURE = re.compile(rf" - (?P<split>val_)?(?P<metric>[\w/@.]{{1,80}}+): (?P<mark>{_N})")


def _keras_layout(line: str) -> Layout | None:
    """Parse `250/250 [=====] - 31s 1s/step - loss: 1.21 - val_loss: 1.30`, in any version and verbosity."""
    if sizes := _KERAS_SIZES.match(line):
        return Layout(validation_size=PrintedCount(_slot(sizes["size"]), None))
    if heading := _OVERPRINTED_HEADING.match(line):
        return Layout(epoch=_counter(heading), is_overprinted=True)
    bars = list(_KERAS_BAR.finditer(line))
    if not bars:
        return Layout(bar="keras", is_running=True) if "/unknown" in line else None
    bar = bars[-1]
    figures = tuple(
        Figure("val" if pair["split"] else "train", pair["metric"], _slot(pair["mark"]))
        for pair in _KERAS_FIGURE.finditer(line, bar.start())
    )
    step = PrintedCount(_slot(bar["done"]), _slot(bar["total"])) if bar["done"] else None
    return Layout(step=step, figures=figures, bar="keras", is_running=bool(bar["eta"]))


# scikit-learn's classification report. Each row ends in an F1 or the accuracy, and then the number of examples.

_REPORT_TOTALS = {"accuracy": "accuracy", "macro avg": "macro_f1", "avg / total": "weighted_f1"}  # the last until 0.19
_REPORT_ROW = re.compile(rf"(?:accuracy|(?P<mean>macro avg|avg / total)(?: ++{_N}){{2}}) {{2,}}+(?P<mark>{_N}) ++{_N}")
_MEAN_OF_REPORT = re.compile(r"avg|average|macro|micro|weighted|overall")
_REPORT_HEADINGS = re.compile(r"precision ++recall ++f1-score ++support$")


def _is_dict_of_one_class(line: str) -> bool:
    return "'f1-score':" in line and "'support':" in line and not _MEAN_OF_REPORT.search(line)


def _report_layout(line: str) -> Layout | None:
    if _REPORT_HEADINGS.search(line):
        layout = _loop_layout(line) or Layout()
        return layout._replace(report_split="test" if _split_in_words(line) == "test" else "")
    row = _REPORT_ROW.fullmatch(line)
    if row is None:
        return None
    figure = Figure("", _REPORT_TOTALS[row["mean"] or "accuracy"], _slot(row["mark"]))
    return Layout(report_figure=figure, wrap_up="final evaluation")


# Any other loop

_OF_TOTAL = rf"(?P<count>{_N})(?: *+(?:/|of|out of) *+(?P<total>{_N}))?"
_AFTER_WORD = rf"(?:\((?:train|val|test)\))?[ \t:=#\[('\"]*+(?:no\.? |number:? |at )?{_OF_TOTAL}"
_BEFORE_WORD = r"(?<![\w/-])(?<!per )(?<!max )(?<!total )(?<!warmup )(?P<link>(?:after|at|for|in|on) )?"
_EPOCH = re.compile(
    rf"{_BEFORE_WORD}(?:train(?:ing)?[_/]|cur(?:rent)?_)?(?:epoch(?:_end|_idx?|_num|(?P<plural>s))?|ep){_AFTER_WORD}"
)
_STEP = re.compile(
    rf"{_BEFORE_WORD}(?:global[_ ]step|(?:train_|valid_)?num_updates|(?:step|iter|iteration)(?P<plural>s)?|itr|it)"
    rf"{_AFTER_WORD}"
)
_BATCH = re.compile(rf"{_BEFORE_WORD}(?:mini-?)?batch(?:_idx|_id)?{_AFTER_WORD}")
_BARE_BATCH = re.compile(rf"[\[(|] *+(?P<count>{_N}) *+/ *+(?P<total>{_N})(?= *+(?:[\[\]()|,]|batches))")
_FRACTION = re.compile(rf" ++(?P<count>{_N})/(?P<total>{_N})(?= ++[a-z])")  # `epoch:2 355/360 loss:0.1`
# `[3/10][50/190]` and `[3, 2000]`, as PyTorch's tutorials print them.
_BARE_EPOCH = re.compile(rf"^\[ *+{_OF_TOTAL}(?:\] ?\[|,) *+(?={_N})")

_SPLITS: dict[Split, str] = {
    "train": "train|training|trn|tr",
    "val": "val|valid|validation|validating|validate|dev|eval|evaluation|evaluating",
    "test": "test|testing",
}
_SPLIT = re.compile(
    rf"(?<![a-z])(?:{'|'.join(f'(?P<{split}>{words})' for split, words in _SPLITS.items())})(?![a-z]|\.[a-z])"
)
# The full stop in `Val. Loss` ends no sentence.
_ABBREVIATION = re.compile(r"(?<![\w./])(val|valid|eval|tr|trn|avg)\. ")
_SPLIT_JOINED_TO_NAME = re.compile(
    r"(?<![a-z])(train|training|val|valid|validation|test)(?=loss|acc|f1|dice|m?iou|auc|r?mse|mae|bleu|ppl)"
)  # `ValLoss`
_SPELLED_OUT_ERROR = re.compile(r"(?:root )?mean (?:squared?|absolute(?: percentage)?) error")  # RMSE
_MEAN_OVER_CLASSES = re.compile(r"(?:point )?(?:(?:avg|average|mean) class|class (?:avg|average|mean)) m?iou")
# `class 3: IoU 0.5` and `class sofa, IoU: 0.5` are of one class. `Class accuracy` and `class avg F1` are of all.
_ONE_CLASS = re.compile(
    rf"(?:^|[,;:|\[(\t-]|{'|'.join(_SPLITS.values())}| {{2}}) ?class[ :#]++"
    rf"(?!(?:all|avg|average|mean|wise|balanced|weight\w*+)\b)(?P<label>{_N}|[a-z][\w-]*+)"
)
_ONE_SAMPLE = re.compile(
    rf"(?<![a-z])(?:gen|generation|sample|example|completion|response|rollout) ?(?:\[{_N}\]|#{_N}(?! ?/))"
)  # `gen[0] reward=0.5`
# Chinese has no spaces, and about two characters to a word.
_WORD_OF_PROSE = re.compile(r"(?<!\S)[^\W\d_\u4e00-\u9fff]++[,.]?(?!\S)|[\u4e00-\u9fff]{1,2}")
_ENDS_OF_PROSE = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{FULLWIDTH SEMICOLON}", "\N{IDEOGRAPHIC FULL STOP}")
_GLOSS = re.compile(r"(?<![^\W\d])([^\W\d]{1,20}+) \((accuracy|loss|precision|recall|f1|r?mse|mae)\)(?= ?[:=])")
# `Train: 0.93/67.5%` names neither figure, but is the usual short form for a loss and an accuracy.
_LOSS_AND_PERCENTAGE = re.compile(
    rf"(?<![a-z])(?P<split>{'|'.join(_SPLITS.values())}) ?[:=] *+(?P<loss>{_N}) ?[/(] *+(?P<accuracy>{_N} ?%)"
)
# `Val: 95.2% | Test: 94.8%` is short for two accuracies. With `Train` and no counter, it may be the data's shares.
_BARE_PERCENTAGE = re.compile(rf"(?<![a-z])(train|val|valid|validation|test) ?[:=] *+(?={_N} ?%)")
_CV_SPLIT = re.compile(r"(?<![a-z])cv[ _](?=loss|acc)")  # beside a counter, speech toolkits' word for validation
# A figure or a counter after one of these words is not the current one.
_ASIDE = re.compile(
    r"(?<![a-z/])(?:best|lowest|highest|(?:min|max)(?:imum)?(?=[ _])|prev|previous|improv\w++|decreased|increased|saved"
    r"|saving|loaded|loading|resum\w++|restor\w++|target|expected|baseline(?! test )|packet)(?![a-z]|\.[a-z])"
)
_SETTINGS = re.compile(r"(?<![\w/.])(?:(?:hyper-?)?param(?:eter)?s|config(?:uration)?|settings)(?![\w/.])")
_SET_SIZE = re.compile(rf"{_N} (?=(?:test|train\w*+|val\w*+) (?:images|samples|examples))")
_REMARK = re.compile(r" ?\([^()]{0,80}+\)(?= ?[:=])")
_PAIR = re.compile(rf"(?P<text>[^\ue000-\uefff]*+)(?P<mark>{_N})(?: ?/ ?(?P<out_of>{_N}))?(?: ?%)?")
_UNIT = re.compile(r"^(?:[a-z]++\b| (?:s|ms|secs?|seconds|min|[gm]i?b)\b)")
# What follows a class's label, as in `Accuracy of 7: 97%`, or a duration.
_NO_FIGURE = re.compile(rf": *+{_N}| ?m?s\b(?! ?[:=/])")
_REST_OF_LIST = re.compile(rf",? ++{_N}")  # `Test loss and accuracy: [0.3, 0.9]` doesn't say which is which
_RUNNING_MEAN = re.compile(rf" \( *+{_N}\)")
# A bracket may also hold a deviation. It holds a mean where a loss or a time has one too, as in PyTorch's examples.
_METER = re.compile(rf"(?:loss|time):? *+{_N}{_RUNNING_MEAN.pattern}")
_LAST_METERS = "averaged stats"  # as DETR and its descendants close an epoch or an evaluation
_WRAPPER = re.compile(r"(?:tensor|np\.float\d\d|array)\(\[?$")
_CLAUSE_END = re.compile(r"[,;!|:=\t\[\]{}<>*—–→]| -++ |\. | {3}")
_NAME_WORD = re.compile(r"[a-z][a-z\d@./_-]*+|(?<=top )\d++")
_FILLER = re.compile(
    r"info|debug|root|the|of|on|is|was|and|with|for|this|set|data|dataset|images|samples|examples|model|network|epoch"
    r"|final|current|overall|average|avg\.?|running|batch|step|iter|results?|metrics|resultados|conjunto|en|el|de"
)
_PLAIN_MEASURE = re.compile(
    r"^(?:mean|total|avg|average|epoch|running|completed?|finished|done|ended)_(?=(?:loss|acc|accuracy|reward)$)"
)
_SUM = re.compile(r"(?<![a-z])(?:total|sum|summed|cumulative|accumulated|running)(?![a-z])")
_NAME_ENDINGS = ("score", "macro", "micro", "weighted", "rate", "match", "coef", "coeff", "coefficient", "index")
_NAME_OPENINGS = ("macro", "micro", "weighted", "balanced", "mean", "roc", "pr", "top1", "top5", "top-1", "top-5")
_NO_SUBJECT = re.compile(r"summary|completed?|finished|done|end|ended|worker|rank|gpu|node|.*[./].*")
_NUMBERED_MODEL = re.compile(r"\b(?:model|net|network) #?$")
WIDEST_GAP = 5  # in spaces between a name and its number; a wider gap is a table's


def _loop_layout(line: str) -> Layout | None:
    line = _SPELLED_OUT_ERROR.sub(lambda name: "".join(re.findall(r"(?<![a-z])[a-z]", name[0])), line)
    line = _MEAN_OVER_CLASSES.sub("miou", line)
    line = _ROLE_AFTER_NAME.sub(lambda name: f"{name[2]} {name[1]}" if is_quality(_metric(name[1])) else name[0], line)
    line = _SPLIT_JOINED_TO_NAME.sub(r"\1 ", _ABBREVIATION.sub(r"\1 ", with_whole_splits(line)))
    line = _GLOSS.sub(lambda gloss: gloss[0] if is_known_name(gloss[1]) or _SPLIT.match(gloss[1]) else gloss[2], line)
    line = _LOSS_AND_PERCENTAGE.sub(r"\g<split> loss \g<loss>, \g<split> accuracy \g<accuracy>", line)
    line = _with_short_forms_spelled_out(line)
    line = _BARE_EPOCH.sub(_as_named_counters, _SET_SIZE.sub("", line))
    line = _REMARK.sub(lambda remark: remark[0] if _is_telling(remark[0]) else "", line)
    epoch = _EPOCH.search(line)
    step = _STEP.search(line)
    rest = _without(_STEP, _without(_EPOCH, line))
    batch = None if step else _BATCH.search(rest) or _bare_batch(rest)
    if batch is None and epoch and not step and (fraction := _FRACTION.match(line, epoch.end())):
        batch = _FRACTION.search(rest, max(rest.find(fraction["count"]) - 1, 0))
    if batch is not None:
        rest = f"{rest[: batch.start()]}, {rest[batch.end() :]}"
    counters = [counter for counter in (epoch, step) if counter]
    if any(_ASIDE.search(_last_clause(line[: counter.start()])) for counter in counters[:1]):
        return None

    first_slot = min((_slot(counter["count"]) for counter in counters), default=0)
    # An unknown name before the counter is a logger's, as in `trainer:after_iter:246`.
    figures = tuple(
        figure
        for figure in _figures(rest)
        if figure.slot > first_slot or is_known_name(figure.metric) or figure.metric == UNNAMED
    )
    if figures and _is_of_one_class(line, figures[0], max((counter.end() for counter in counters), default=0)):
        return None
    if _is_of_one_sample(line, figures):
        return None
    may_give_settings = epoch["plural"] and not epoch["total"] if epoch else not step and _SETTINGS.search(line)
    if may_give_settings and (figures or epoch) and not any(is_quality(figure.metric) for figure in figures):
        return None  # `lr=0.1, epochs=25`, `Params: lr=0.1`
    if not figures and (_looks_back(line, counters) or not _is_heading(rest, counters)):
        return None
    opening = rest[: rest.find(chr(_FIRST_MARK + figures[0].slot))] if figures else rest
    layout = Layout(_counter(epoch), _counter(step or batch), batch is not None, figures, _split_in(opening))
    if _METER.search(line) and (layout.split or "time" in line or _LAST_METERS in line):
        return _with_means(layout, are_last=_LAST_METERS in line)
    return layout if layout != Layout() else None


def _is_of_one_class(line: str, first: Figure, end_of_counters: int) -> bool:
    """Tell whether a class is named before a line's first score. One before the counter may have its own model."""
    found = _ONE_CLASS.search(line, end_of_counters, line.find(chr(_FIRST_MARK + first.slot)))
    return found is not None and not is_known_name(found["label"]) and "loss" not in first.metric


def _is_of_one_sample(line: str, figures: tuple[Figure, ...]) -> bool:
    """Tell whether a sample is numbered before the line's figures. Beside a loss, it may be the loop's counter."""
    end = line.find(chr(_FIRST_MARK + figures[0].slot)) if figures else len(line)
    return _ONE_SAMPLE.search(line, 0, end) is not None and not any("loss" in figure.metric for figure in figures)


def _with_means(layout: Layout, *, are_last: bool) -> Layout:
    """Take each meter's mean in place of its batch's value. Only a training batch's own loss is worth more."""
    is_training_batch = layout.step and layout.split in ("", "train")
    figures = tuple(
        figure._replace(slot=figure.slot + 1, is_running=not are_last)
        if figure.is_running and not (is_training_batch and "loss" in figure.metric)
        else figure
        for figure in layout.figures
    )
    return layout._replace(figures=figures)


def _with_short_forms_spelled_out(line: str) -> str:
    has_counter = _EPOCH.search(line) or _STEP.search(line)
    splits = _BARE_PERCENTAGE.findall(line)
    if len(splits) > 1 and (has_counter or "train" not in splits):
        other_words = _NAME_WORD.findall(_without(_STEP, _without(_EPOCH, _BARE_PERCENTAGE.sub("", line))))
        if all(word == "loss" or len(word) == 1 or _FILLER.fullmatch(word) for word in other_words):
            line = _BARE_PERCENTAGE.sub(r"\1 accuracy: ", line)
    return _CV_SPLIT.sub("val ", line) if has_counter else line


def _bare_batch(line: str) -> re.Match[str] | None:
    """Find a counter with no name, as in `[640/60000]`. In `Accuracy: 97% (97/100)` the fraction is no counter."""
    batch = _BARE_BATCH.search(line)
    if batch and batch[0].startswith("(") and _figures(line[: batch.start()]):
        return None
    return batch


def _as_named_counters(match: re.Match[str]) -> str:
    total = f"/{match['total']}" if match["total"] else ""
    return f"epoch {match['count']}{total}, batch "


def _is_telling(remark: str) -> bool:
    return bool(_SPLIT.search(remark) or _ASIDE.search(remark) or _EPOCH.search(remark) or _STEP.search(remark))


def _without(counter: re.Pattern[str], line: str) -> str:
    """Cut the counter out of the line. A split in it stays, and so does the name in `Loss after epoch 3: 0.4`."""
    return counter.sub(lambda match: " " if match["link"] else f", {_split_in(match[0])}, ", line)


def _counter(match: re.Match[str] | None) -> PrintedCount | None:
    if match is None:
        return None
    return PrintedCount(_slot(match["count"]), _slot(match["total"]) if match["total"] else None)


def _looks_back(line: str, counters: list[re.Match[str]]) -> bool:
    """Tell whether a counter only dates an earlier figure, as in `Best accuracy: 0.9 (epoch 8)`."""
    aside = _ASIDE.search(line)
    figure = _MARK.search(line, aside.end()) if aside else None
    return figure is not None and any(figure.end() <= counter.start() and not counter["total"] for counter in counters)


def _is_heading(rest: str, counters: list[re.Match[str]]) -> bool:
    """Tell whether a line without figures announces an epoch, a step or a split. `epochs = 10` is a setting."""
    if any(counter["plural"] or " = " in counter[0] for counter in counters):
        return False
    if not counters and (rest.endswith(_ENDS_OF_PROSE) or len(_WORD_OF_PROSE.findall(rest)) > MOST_WORDS_WITH_HEADING):
        return False
    heading = _last_clause(rest.rstrip(" ,:.]-=*"))
    words = [word for word in _NAME_WORD.findall(heading) if not _FILLER.fullmatch(word)]
    if counters and counters[0].re is _STEP:
        return not words  # `Step 3: Train a forest` is a step of a recipe
    if len(words) > MOST_HEADING_WORDS:
        return False
    return bool(counters) or (bool(_split_in(heading)) and not _MARK.search(heading) and not _ASIDE.search(heading))


def _last_clause(text: str) -> str:
    return _CLAUSE_END.split(text)[-1]


def _split_in(text: str) -> Split:
    """Return the last split that the text names. `Test set evaluation` names only one."""
    found: Split = ""
    for match in _SPLIT.finditer(text):
        if found == "test" and match[0] == "evaluation":
            continue
        found = next(split for split in _SPLITS if match[split])
    return found


def _split_in_words(text: str) -> Split:
    """Return the last split that stands as a word of its own, and not within a path or a variable's name."""
    return _split_in(" ".join(word for word in re.split(r"[^\w/.]+", text) if word.isalpha()))


def _figures(line: str) -> tuple[Figure, ...]:
    """Find the line's named numbers. A split that stands as a word of its own holds for the figures after it."""
    figures: dict[tuple[Split, str, str], Figure] = {}
    split: Split = ""
    subject = ""
    line = _with_models_repeated(line)
    for pair in _PAIR.finditer(line[: _end_of_numbers(line)]):
        text = _WRAPPER.sub("", _UNIT.sub("", pair["text"]) if pair.start() else pair["text"])
        name = _last_clause(text.rstrip(" \t:=\"'[("))
        if _ASIDE.search(text):
            if not figures and " " in text.strip():
                return ()  # `Best model so far: accuracy 0.9, loss 0.2`
            continue
        own_split = _split_in(name)
        split = _split_in_words(text) or split
        metric = _metric(name)
        if _NUMBERED_MODEL.search(text) and not metric:
            subject = f"model_{{{_slot(pair['mark'])}}}"
        elif is_quality(metric):
            subject = _subject(text, name) or subject
        is_table_cell = text.endswith(" " * (WIDEST_GAP + 1)) and not text.rstrip().endswith((":", "="))
        if (
            not metric
            or is_table_cell
            or (pair["text"].endswith("[") and _REST_OF_LIST.match(line, pair.end()))
            or _NO_FIGURE.match(line, pair.end())
            or (pair["out_of"] and "acc" not in metric)
        ):
            continue
        if is_quality(metric) or metric == UNNAMED:
            figure_split = own_split or split
        elif _is_worth_keeping(metric, text):
            figure_split = own_split if not is_known_name(metric) else ""
        else:
            continue
        out_of = _slot(pair["out_of"]) if pair["out_of"] else None
        is_running = _RUNNING_MEAN.match(line, pair.end()) is not None
        figure = Figure(figure_split, metric, _slot(pair["mark"]), out_of, is_running, subject * is_quality(metric))
        figure = figure._replace(is_sum=_SUM.search(name) is not None)
        figures.setdefault((figure_split, metric, figure.subject), figure)
    if not any(is_known_name(figure.metric) or figure.metric == UNNAMED for figure in figures.values()):
        return ()
    return _with_only_split(tuple(figures.values()), line)


def _with_models_repeated(line: str) -> str:
    """Name the model before each figure, where several share the line: `CNN loss 0.5 acc 0.8 | GRU: loss 0.6 …`."""
    if len(set(models_in(line))) < 2:
        return line
    clauses = []
    owners: list[str] = []
    split: Split = ""
    opening_split: Split = ""  # one that stands with a model's first figure also holds for the next model
    for pair in _PAIR.finditer(line[: _end_of_numbers(line)]):
        words = [word for word in re.findall(r"[a-z][a-z\d@+-]*+", pair["text"]) if not _FILLER.fullmatch(word)]
        model, measure = model_and_measure("_".join(word for word in words if not _SPLIT.fullmatch(word)))
        if not is_quality(measure):
            clauses.append(pair[0])
            continue
        if _ASIDE.search(pair["text"]) or not (models_in(model) or (owners and not model)):
            return line
        if model and [model] != owners[-1:]:
            split = opening_split = _split_in(pair["text"]) or opening_split
        split = _split_in(pair["text"]) or split
        owners.append(model or owners[-1])
        name = f"{split}_{owners[-1]}_{measure}".lstrip("_")
        clauses.append(f", {name}: {pair[0][len(pair['text']) :]}")
    return "".join(clauses) if len(set(owners)) > 1 else line


def model_and_measure(name: str) -> tuple[str, str]:
    """Divide a name such as `cnn_macro_f1` before its measure."""
    words = name.split("_")
    length = 2 if len(words) > 1 and (words[-2] in _NAME_OPENINGS or words[-1] in _NAME_ENDINGS) else 1
    return "_".join(words[:-length]), "_".join(words[-length:])


def _subject(text: str, name: str) -> str:
    """Return the words of a label before a figure's name. Of the name itself, only a role such as `teacher` counts."""
    label = _NAME_WORD.findall(text[: text.rfind(name)])
    words = [*label, *filter(ROLE.fullmatch, _NAME_WORD.findall(name))]
    return " ".join(word for word in words if not any(idle.fullmatch(word) for idle in (_FILLER, _SPLIT, _NO_SUBJECT)))


def _with_only_split(figures: tuple[Figure, ...], line: str) -> tuple[Figure, ...]:
    """Give the F1 in `f1: 0.7, dev loss: 0.4` the line's only split.

    Beside a training loss, a key such as `val_loss` or another score of that split, a bare score may be of training.
    """
    split = _split_in_words(line)
    if split not in ("val", "test") or any(not found[split] for found in _SPLIT.finditer(line)):
        return figures
    measures = [figure for figure in figures if is_quality(figure.metric)]
    bare = [figure for figure in measures if not figure.split]
    are_scores = all(describe(figure.metric).kind == "task" and "reward" not in figure.metric for figure in bare)
    if not are_scores or {"loss" in figure.metric for figure in measures if figure.split} != {True}:
        return figures
    return tuple(figure._replace(split=split) if figure in bare else figure for figure in figures)


def _end_of_numbers(line: str) -> int:
    """Return where the last number and its percent sign end, so that no search runs on through the text after it."""
    return max((mark.end() + len(" %") for mark in _MARK.finditer(line)), default=0)


def _metric(name: str) -> str:
    """Return the name as one word, without its split: `top_1_acc` for `Average validation top 1 acc`."""
    if len({match.lastgroup for match in _SPLIT.finditer(name)}) > 1:
        return ""  # `train/val loss`
    measure, _, subject = name.replace(" with ", " for ").partition(" for ")
    if is_known_name(measure) and "class" not in subject:
        name = measure  # `Test accuracy for ResNet`
    words = [_SPLIT.sub("", word).strip("_/.-").replace("__", "_") for word in _NAME_WORD.findall(name)]
    words = [word for word in words if word and not _FILLER.fullmatch(word)]
    if len(words) > MOST_NAME_WORDS:
        return ""
    metric = _PLAIN_MEASURE.sub("", "_".join(words))
    if len(words) > 1 and not is_known_name(words[-1]) and is_known_name("_".join(words[:-1])) and "top" not in metric:
        # Any other ending is prose, as in `loss fell to 0.3`.
        return metric if words[-1] in _NAME_ENDINGS else ""
    return FRAMEWORK_NAMES.get(metric, metric)


@lru_cache(maxsize=4096)
def is_quality(metric: str) -> bool:
    """Tell whether the name is that of a known measure of a model's quality."""
    return is_known_name(metric) and describe(metric).is_quality and "scale" not in metric


def _is_worth_keeping(metric: str, text: str) -> bool:
    """Keep diagnostics such as the learning rate, and unknown names that are written as a logger's keys are."""
    if is_known_name(metric):
        return describe(metric).kind == "diagnostic"
    is_key = metric in text and ("_" in metric or "/" in metric) and text.rstrip(" \"'").endswith((":", "="))
    return is_key and not re.search(r"tim(?:e|ing)|perf/|wall|sec|/s\b|gb_|size|cost|samples|\.", metric)
