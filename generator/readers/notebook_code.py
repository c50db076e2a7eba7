"""Tell from a cell's code what the cell trains, and on which data it measures. The code is never run."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from textwrap import dedent
from typing import NamedTuple

from generator.readers.names import phases_in

LONGEST_CODE_LINE = 500
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")
_DEFINITION = re.compile(r"^(?:def|class) .*+(?:\n(?:[ \t)].*+)?+$)*+", re.MULTILINE)


@lru_cache(maxsize=2**9)  # a notebook's cells are each searched many times
def without_comments(code: str) -> str:
    """Return the code without its comments, and without the rest of any line so long that it holds data."""
    return "\n".join(line[:LONGEST_CODE_LINE] for line in _COMMENT.sub("", code).split("\n"))


def statements(code: str) -> str:
    """Return the code that runs in the cell itself, without its functions and classes."""
    return _DEFINITION.sub("", without_comments(code))


# Trainings

# A method such as `model.fit(` or `SVC().fit(`, or a function such as `train_model(net,`
_TRAINING_CALL = re.compile(
    r"(?:\b(?P<owner>\w++)(?P<made>\((?:[^()\n]|\([^()\n]{0,50}+\)){0,200}+\))?\."
    r"(?:(?P<method>fit|train|backward)|(?P<fit_in_epochs>fit_(?:one_?cycle|flat_cos|sgdr|generator)|fine_tune))"
    r"|\b(?:train|fit|run_train)\w*+(?<!split))\("
)
_FIRST_ARGUMENT = re.compile(r"\s*+(?:model ?= ?)?(\w++)(?<!loader)(?<!df)(?<!dataset)(?:\(\))?,")
_EPOCHS_ARGUMENT = re.compile(r"(?:[^()]|\([^()]{0,200}+\)){0,400}?(?:epochs|per_epoch|validation_)")
_BEFORE_OWN_STATEMENT = re.compile(r"(?:\w++ ?= ?)?")
_NEXT_STATEMENT = re.compile(r"\n(?=[^\s)\]])")
_NO_MODEL = re.compile(r"(?i)scal|encod|vector|tfidf|token|binari|pca|tsne|umap|gen$|^l[eb]$")
_CALLED = re.compile(r"\b(\w++)\(")
_FITTED_LABELS = re.compile(r"\.fit\(\s*+(?:x ?= ?)?(?:\w++,\s*+(?:y ?= ?)?)?(\w++)\s*+(?:\)|,\s*+(?!y\b)\w++ ?=)")
_USED_LOADER = re.compile(r"(?<![\w.])(?=\w{0,60}?(?:loader|(?<![a-z])dl(?![a-z])))\w++(?! ?[=(])")
MOST_DEFINITIONS = 100
LONGEST_DEFINITION = 50_000  # in characters, with all that it calls
_MEASURED_BY_METHOD = re.compile(r"\b(\w++)\.(?:predict|evaluate|score)\(")


class _TrainingCall(NamedTuple):
    """A call that trains. A variable is empty where the call shows none."""

    network: str  # the variable that is trained for epochs
    fitted: str  # the variable whose own method does a whole training
    is_stage: bool  # it is a model's `fit()` outside any loop or function, which a later one may go on from
    end: int  # where its arguments begin


def _training_calls(code: str) -> list[_TrainingCall]:
    calls = []
    for call in _TRAINING_CALL.finditer(code):
        owner, method, end = call["owner"] or "", "fit" if call["fit_in_epochs"] else call["method"], call.end()
        is_trainers = owner.endswith("rainer")
        has_epochs = _EPOCHS_ARGUMENT.match(code, end) if method == "fit" else code.startswith(")", end)
        network = ""
        if method in ("fit", "train") and (has_epochs or call["fit_in_epochs"]) and not call["made"]:
            network = owner
        elif (method in (None, "train") or is_trainers) and (given := _FIRST_ARGUMENT.match(code, end)):
            network = given[1]
        fitted = owner if method == "fit" or (method == "train" and is_trainers) else ""
        before = code[code.rfind("\n", 0, call.start()) + 1 : call.start()]
        is_stage = method == "fit" and not (is_trainers or call["made"]) and _BEFORE_OWN_STATEMENT.fullmatch(before)
        calls.append(_TrainingCall(network, fitted, bool(is_stage), end))
    return calls


def trained_networks(code: str) -> list[str]:
    """Return the variable of each call that trains one for epochs."""
    return [call.network for call in _training_calls(code) if call.network]


def staged_variables(code: str) -> list[str]:
    """Return the variable of each call that may be one stage of a model's training."""
    return [call.fitted for call in _training_calls(code) if call.is_stage]


def fitted_variables(code: str) -> list[str]:
    """Return the models that the code fits. A name such as `tfidf` is a model's only if it is then measured."""
    fitted = [call.fitted for call in _training_calls(code) if call.fitted]
    measured = set(_MEASURED_BY_METHOD.findall(code)) if fitted else set()
    return [name for name in fitted if not _NO_MODEL.search(name) or name in measured]


class FittingFunctions:
    """Follows a notebook's code, since a function fits a model where it is called, and not where it is defined."""

    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}  # of the functions and classes that fit a model, by name

    def code_run_by(self, code: str) -> str:
        """Note a cell's definitions. Return its statements, and the definitions that fit a model which those call."""
        for definition in _DEFINITION.findall(without_comments(code)):
            name = "".join(_NAME.findall(definition)[1:2])
            self._definitions.pop(name, None)
            fits = fitted_variables(definition) or not self._definitions.keys().isdisjoint(_CALLED.findall(definition))
            if fits and len(self._definitions) < MOST_DEFINITIONS:
                self._definitions[name] = self._with_called(definition)[:LONGEST_DEFINITION]
        return self._with_called(statements(code))

    def _with_called(self, code: str) -> str:
        called = self._definitions.keys() & _CALLED.findall(code)
        return "\n".join([code, *(self._definitions[name] for name in sorted(called))])


def fitted_labels(code: str) -> str:
    """Return the variable with the labels of the code's only training: `y`, `train_ds` or `val_loader`, or nothing."""
    code = statements(code)
    calls = _FITTED_LABELS.findall(code) or list(set(filter(_is_validation, _USED_LOADER.findall(code))))
    return str(calls[0]) if len(calls) == 1 else ""


def trained_variables(code: str) -> list[str]:
    """Return each variable that the code trains in any way, once."""
    calls = _training_calls(code)
    names = [*(call.network for call in calls), *(call.fitted for call in calls)]
    return [name for name in dict.fromkeys(names) if name and not _NO_MODEL.search(name)]


def trains_in_stages(code: str, count: int) -> bool:
    """Tell whether the code trains one variable with so many calls, and assigns it no new model between them."""
    calls = [call for call in _training_calls(code) if call.network]
    if len(calls) != count or len({call.network for call in calls}) != 1:
        return False
    network = calls[0].network
    return not re.search(rf"(?m)^[ \t]*+{network} ?=(?!=|.*\b{network}\b)", code[calls[0].end :])


def after_training(code: str) -> str:
    """Return the statements of a cell that follow its last training."""
    code = statements(code)
    calls = _training_calls(code)
    return "".join(_NEXT_STATEMENT.split(code[calls[-1].end :], maxsplit=1)[1:]) if calls else ""


_EPOCH_LOOP = re.compile(r"\bfor \w*epoch|\bin .{0,40}(?i:epochs)|\bwhile ")


def after_each_training(code: str, functions: Sequence[str]) -> str:
    """Return what follows every training of a cell: the rest of its loop, or of the one of `functions` that trains."""
    code = statements(code)
    trainers = [body for body in functions if _training_calls(body)]
    is_in_function = len(trainers) == 1 and splits_in(code) - {""} != {"eval_"}
    for block in (code, *(dedent(body.partition(":\n")[2]) for body in trainers if is_in_function)):
        calls = [call for call in _training_calls(block) if call.fitted or call.network]
        if block is not code and (rest := after_training(block)):
            return rest
        if len(calls) == 1 and not _EPOCH_LOOP.search(block[: calls[0].end]):
            line = block[: calls[0].end].rpartition("\n")[2]
            indent = line[: len(line) - len(line.lstrip())]
            rest = _NEXT_STATEMENT.split(block[calls[0].end :], maxsplit=1)[0]
            if indent and (found := re.search(rf"\n{indent}(?=\w)", rest)):
                return rest[found.start() :]
    return ""


# Repeats

MOST_DIGITS_OF_ROUNDS = 4
_LOOP = re.compile(
    r"(?m)^for (?P<variables>[\w, ()]{1,80}?) in (?P<values>.{1,200}?): *+$(?P<body>(?:\n(?:[ \t].*+)?+$)*+)"
)
_PROGRESS_BAR = re.compile(r"tqdm\((.*?)(?:, ?\w++ ?=.*)?\)")
_RANGE = re.compile(r"range\((?:(?:0, ?)?(\w++)|1, ?(\w++) ?\+ ?1)\)|(\w++|\[[\d, ]++\])")
# A line may use the counter to tell of the round, to name its files or to seed it.
_HARMLESS_USE = re.compile(
    r"""(?m)^\s*+print\(.*|\bf"[^"\n]*+"|\bf'[^'\n]*+'|(?i:seed|random_state)\w*+ ?[(=][^,)\n]*+"""
)
_DRAWS = re.compile(r"\b(?:choice|(?:log)?uniform|suggest_\w++)\(")  # as a search does, perhaps in a function
_CHANGES_EACH_ROUND = re.compile(
    r"(?m)random\.(?!seed)|\b(?:sample|randint|ask|next|pop|concat\w*+|[hv]stack)\("
    r"|^\s++(?!\w*(?:loss|total|correct|count|acc))\w++ ?[-+*/]=|^\s++(\w++) ?= ?\1 ?[-+*/]|load_(?:weights|state)"
)


class TrainingLoop(NamedTuple):
    """A loop such as `for variables in values:`."""

    variables: str
    values: str
    body: str
    code_before: str


def training_loop(code: str) -> TrainingLoop | None:
    """Return the loop that does all the training in these statements, if there is one."""
    loop = next((loop for loop in _LOOP.finditer(code) if _training_calls(loop["body"])), None)
    if loop is None or _training_calls(code[: loop.start()] + code[loop.end() :]):
        return None
    in_bar = _PROGRESS_BAR.fullmatch(loop["values"])
    return TrainingLoop(loop["variables"], in_bar[1] if in_bar else loop["values"], loop["body"], code[: loop.start()])


def repeats_one_setting(code: str, code_above: str, count: int) -> bool:
    """Tell whether the cell's trainings are the rounds of one loop, and differ by no more than a seed."""
    if _DRAWS.search(without_comments(f"{code_above}\n{code}")):
        return False
    loop = training_loop(statements(code))
    if loop is None or _rounds(loop.values, f"{statements(code_above)}\n{loop.code_before}") != count:
        return False
    counter, body = loop.variables, loop.body
    if not counter.isidentifier() or _CHANGES_EACH_ROUND.search(body):
        return False
    is_seed = "seed" in f"{counter} {loop.values}".lower()
    if not is_seed and ("fold" in counter or re.search(rf"\b{counter}\b(?!,.*=| in )", _HARMLESS_USE.sub("", body))):
        return False
    trained = trained_variables(body)
    assigned = {name for targets, _ in _BINDING.findall(body) for name in _NAME.findall(targets)}
    return assigned.issuperset(trained) if trained else is_seed  # or else each round may go on from the last


def _rounds(values: str, code_above: str) -> int | None:
    """Return the length of `range(3)` or `[1, 2, 3]`. The number or the list may be in a variable."""
    found = _RANGE.match(values)
    value = found[found.lastindex or 0] if found else ""
    value = str(dict(_BINDING.findall(code_above)).get(value, value)).strip()
    if value.isdecimal() and len(value) <= MOST_DIGITS_OF_ROUNDS:
        return int(value)
    return len(re.findall(r"\d+", value)) if re.fullmatch(r"\[[\d, ]++\]", value) else None


# Data

_DATA_WORD = (
    r"x|y|ds|dl|df|data|dataset|set|(?:data)?loader|gen|generator|iter(?:ator)?|images|imgs|labels|texts|inputs"
    r"|tok(?:enized)?|encod(?:ed|ings)|pad(?:ded)?|seq(?:uence)?s|features|batches|pairs"
)
_DATA_KEY = r"""\[["'](?![a-z]++_(?:loss|acc))\w++["']\]"""  # `["test"]`, but not a history's `["val_loss"]`
_DATA = re.compile(rf"(?i)\b(?=\w{{0,60}}?(?:\b|_|test|val|train)(?:{_DATA_WORD})(?:_|\b))\w++|{_DATA_KEY}")
_SPLIT_JOINED_TO_DATA = re.compile(rf"(?i)(test|val|train)(?={_DATA_WORD})")
_OTHER_SPELLING = re.compile(r"""(?:\b[Xxy]|\b(?:split|subset) ?= ?["'])(?=(?:test|val|train)[a-z]{0,7}+\b)""")
_SHORT_TEST_DATA = re.compile(r"(?<=\b[Xxy]_)(?:te|tst)(?![a-z\d])|\b(?:te|tst)(?=_(?:loader|dl|ds|[Xxy])\b)")
_HOLDOUT = re.compile(r"(?i)(?<![a-z])(?:hold|held)_?out(?![a-z])")
# Such uses of data only give the names of the classes, or fit what prepares the data.
_MEASURES_NOTHING = re.compile(
    r"\b\w++(?:\.dataset)?\.(?:class_(?:names|indices|to_idx)|columns)\b|\btrain\w*+(?:\.dataset)?\.classes\b(?!,)"
    r"|\b(?:le|lb|\w{0,30}(?:encoder|scaler|binarizer))\.fit(?:_transform)?\(.*+"
)
_OWN_EVALUATION_SET = re.compile(r"\.evaluate\(\s*+\)")
_ONE_EXAMPLE = re.compile(
    r"(?im)^\w++ ?= ?(?:(?:np\.)?random\.(?:choice|randint|randrange)\([^=\n]*+$|.*\.sample\((?:n ?= ?)?1?\)"
    r"""|\w*(?:test|val|data)\w*+(?:\[["']\w++["']\]|\.iloc)?\[(?:\d++|i|idx|index)\] *+$)"""
)
_MANY_EXAMPLES = re.compile(r"(?m)\.(?:evaluate|map|score)\(|\.predict\(\s*+\w*(?i:test|val)\w*+[,)]|^ *+for ")


def splits_in(code: str) -> set[str]:
    """Return the prefix of each split whose data the code names, as in `X_test`, `X_te` or `val_loader`."""
    measuring = _SHORT_TEST_DATA.sub("test", _MEASURES_NOTHING.sub("", code))
    names = _DATA.findall(_OTHER_SPELLING.sub("x_", measuring))
    splits = {split for name in names for split in phases_in(_SPLIT_JOINED_TO_DATA.sub(r"\1_", name))}
    return splits | {"eval_"} if _OWN_EVALUATION_SET.search(code) else splits


def with_holdout_as_test(codes: Sequence[str]) -> Sequence[str]:
    """Return the code of a notebook's cells with `X_test` for `X_holdout`, unless it has another test set."""
    if not any(map(_HOLDOUT.search, codes)) or any("test_" in splits_in(code) for code in codes):
        return codes
    return [_HOLDOUT.sub("test", code) for code in codes]


ARGUMENTS = r"\(((?:[^()]|\([^()]{0,200}+\)){0,300}+)\)"
MEASURING_CALL = re.compile(
    rf"(?:\.(?:predict|evaluate|test|score)|\b(?:accuracy|f1|r2)_score|mean_(?:squared|absolute)_error|(?<![\w.])[Ee]val\w{{1,40}}+){ARGUMENTS}"
)
REPORT_CALL = re.compile(rf"\bclassification_report{ARGUMENTS}")
_FUNCTION = re.compile(rf"def (\w++){ARGUMENTS}")
_BINDING = re.compile(r"(?m)^[ \t]*+(\w++(?:, ?\w++)*+) ?=(?!=)(.*)")
_NAME = re.compile(r"\w++")
_SAYS_VALIDATION = re.compile(r"(?i)(?<![a-z])(?:val(?:id(?:ation)?)?|dev)(?![a-z])")
_TAKES_A_PART = re.compile(r"(?i)split|subset|:|\.(?:take|skip|select|shard|sample|drop)\(")
_VALIDATION_DATA = "val_data"


class ValidationData:
    """Follows a notebook's code, to find validation data that a function hides, or that goes by a test set's name."""

    def __init__(self) -> None:
        self._bodies: dict[str, str] = {}  # by function, without its parameters
        self._misnamed: set[str] = set()
        self._definitions: dict[str, str] = {}

    def take(self, code: str) -> None:
        """Note a cell's functions, and its assignments such as `test_labels = val_df["label"]`."""
        for definition in _DEFINITION.findall(code):
            if head := _FUNCTION.match(definition):
                self._definitions[head[1]] = definition
                parameters = dict.fromkeys(_NAME.findall(head[2]), "")
                self._bodies[head[1]] = _renamed(definition[head.end() :], parameters)
        for targets, value in _BINDING.findall(statements(code)):
            names = {name for name in _NAME.findall(targets) if phases_in(name) == {"test_"}}
            if names and _is_validation(self._plain(value)) and not _TAKES_A_PART.search(value):
                self._misnamed |= names
            else:
                self._misnamed -= names

    def is_all_measured(self, code: str) -> bool:
        """Tell whether these statements, with the functions that they call, measure validation data and no test set."""
        code = self._plain("\n".join([code, *self.bodies_called_in(code)]))
        measured = " ".join(MEASURING_CALL.findall(code) + REPORT_CALL.findall(code))
        return _is_validation(measured) and "test_" not in splits_in(code)

    def splits_of_functions(self, code: str) -> set[str]:
        """Return the splits of the data that the called functions take from outside, as `test()` may `test_loader`."""
        splits: set[str] = set()
        for body in self.bodies_called_in(code):
            own_names = {name: "" for targets, _ in _BINDING.findall(body) for name in _NAME.findall(targets)}
            splits |= splits_in(_renamed(body, own_names))
        return splits

    def bodies_called_in(self, code: str) -> list[str]:
        return [self._bodies[name] for name in sorted(self._bodies.keys() & _NAME.findall(code))]

    def after_each_training(self, code: str) -> str:
        called = sorted(self._definitions.keys() & _CALLED.findall(statements(code)))
        return self._plain(after_each_training(code, [self._definitions[name] for name in called]))

    def _plain(self, code: str) -> str:
        return _renamed(code, dict.fromkeys(self._misnamed, _VALIDATION_DATA))


_FITTING = re.compile(rf"\.fit\w*+{ARGUMENTS}")
_CHANGED = re.compile(r"(?m)^[ \t]*+(\w++)(?:\.(?:append|extend|update)\(|(?:\.loc)?\[.{0,80}\] ?=(?!=))")
_MAY_BE_VALIDATION = re.compile(r"(?i)cross_val|fold|best_|history|read_csv|read_json|json\.load")


def tested_cells(codes: Sequence[str]) -> list[bool]:
    """Tell for each cell whether all that it shows was measured on test data, there or where its variables were set."""
    validation = ValidationData()
    sources: dict[str, set[str]] = {}  # the splits that each variable's value comes from
    tested = []
    for code in map(without_comments, codes):
        validation.take(code)
        own = _FITTING.sub("", statements(code))
        measuring = validation.after_each_training(code) or own
        splits = (splits_in(measuring) or validation.splits_of_functions(own)) - {""}
        if validation.is_all_measured(own) or _MAY_BE_VALIDATION.search(re.sub(r"\w++ ?=(?!=)", "", measuring)):
            splits.add("eval_")
        assigned = {name for targets, _ in _BINDING.findall(own) for name in _NAME.findall(targets)}
        splits = splits or {split for name in set(_NAME.findall(own)) - assigned for split in sources.get(name, ())}
        sources |= {name: sources.get(name, set()) | splits for name in _CHANGED.findall(own)}
        sources |= dict.fromkeys(assigned, splits if _MEASURES_OR_COLLECTS.search(own) else set())
        tested.append(splits == {"test_"})
    return tested


_MEASURES_OR_COLLECTS = re.compile(r"(?i)predict|eval|score|metric|result|acc|rmse|mae|DataFrame\(")
_EVALUATION = re.compile(rf"(?m)(?:^(\w++) ?= ?\w++)?\.evaluate(?=\()(?:{ARGUMENTS})?")


class KeptScores:
    """Follows a notebook's code, since a cell may only print what an earlier `evaluate()` returned."""

    def __init__(self) -> None:
        self._arguments: dict[str, str] = {}  # of the call, by the variable that holds its scores

    def evaluations_in(self, code: str) -> list[str]:
        """Note a cell's assignments. Return the arguments of each `evaluate()` whose scores it may show."""
        code = without_comments(code)
        for targets, _ in _BINDING.findall(statements(code)) if self._arguments else ():
            for name in _NAME.findall(targets):
                self._arguments.pop(name, None)
        kept = [arguments for name, arguments in self._arguments.items() if re.search(rf"\b{name}\[", code)]
        calls = _EVALUATION.findall(code)
        self._arguments |= {name: arguments for name, arguments in calls if name}
        return kept + [arguments for _, arguments in calls]


def _renamed(code: str, new_names: Mapping[str, str]) -> str:
    return _NAME.sub(lambda name: new_names.get(name[0], name[0]), code) if new_names else code


def _is_validation(code: str) -> bool:
    return bool(_SAYS_VALIDATION.search(code)) and "test_" not in phases_in(code)


_LABEL_COUNT = re.compile(
    r"""\bDense\((?:units ?= ?)?([^,\n]{1,40}+), ?activation ?= ?["'](softmax|sigmoid)"""
    r"|\bnum_(?:labels|classes) ?= ?([^,)\n]{1,40}+)"
)


def number_of_labels(code: str) -> int | None:
    """Return how many classes the code's models tell apart, if it spells out one number. One sigmoid unit means two."""
    counts = set()
    for units, activation, argument in _LABEL_COUNT.findall(statements(code)):
        counts.add(("2" if units == "1" else "") if activation == "sigmoid" else (units or argument).strip())
    count = counts.pop() if len(counts) == 1 else ""
    return int(count) if count.isdecimal() and int(count) > 1 else None


def takes_one_example(code: str) -> bool:
    """Tell whether the cell picks one example, as with `random.choice(test_set)`, and goes through no others."""
    code = statements(code)
    return bool(_ONE_EXAMPLE.search(code)) and not _MANY_EXAMPLES.search(code)
