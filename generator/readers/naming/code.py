"""Find names in a cell's code. Only an identifier, a script's arguments or the last part of a path is taken."""

import re
from collections.abc import Iterable

from generator.readers.names import models_in
from generator.readers.naming.plain import CAMEL_CASE, public, without_filler

SCRIPT_ARGUMENTS = re.compile(r"^!python3? \S+\.py((?: \w[\w./-]{0,80}+){1,3}) *$", re.MULTILINE)
GIVEN_NAME = re.compile(r"""\b(?:run_name|exp(?:eriment)?_name|model_name|output_dir) *+= *+["']([\w./-]{1,200})["']""")
TRAINED_CHECKPOINT = re.compile(r"""\b(?:train|fit|fine_?tune|run)\w*+\(\s*+["']([\w./-]{1,200})["']""")
TRAINERS_MODEL = re.compile(r"Trainer\(\s*+(?:model ?= ?)?(\w++),")
_COMMAND = re.compile(r"(?m)^[ \t]*+!(?:\w++=\S++ )*+(?:python3?|torchrun|accelerate|yolo) (?:.*\\\n)*+.*")
_MODEL_OPTION = re.compile(
    r"""\s(?:--)?(?:model(?:[-_.](?:name(?:_or_path)?|type|version|size))?|arch|net|backbone)[= ]["']?"""
    r"""([\w./][\w./-]{0,200}+)(?![{$])"""
)
NUMBERED_MODEL = re.compile(r"(?i)model_?[a-z\d]{1,3}")
_MODEL_ASSIGNMENT = re.compile(
    r"^[ \t]*+(?!teacher|ref|reward|embed)(?:\w{0,40}?(?:model|net|backbone)\w{0,40}+|(base|conv_base|learn(?:er)?))"
    r"(?:, ?tok\w*+)? ?= ?(?:\w++\.)*+(?!\w*Checkpoint)(\w++)\(\s*+"
    # The argument that names the model is the second for PyTorch Hub and for fastai.
    r"""(?:(?<=load\()["'][\w./:-]{1,200}+["'], ?|(?<=learner\()\w++, ?(?:\w++\.)*+|(?:model_name|name|arch) ?= ?)?"""
    r"""(?:["']([\w./-]{1,200})["']|(\w++)\s*+[,)])?""",
    re.IGNORECASE | re.MULTILINE,
)
_TEXT_ASSIGNMENT = re.compile(r"""(?m)^(?:for (?:\w++, )?)?(\w++)(?: in | *+= *+(?:["']([\w./-]{1,200})["'] *+$)?)""")
_MODEL_FUNCTION = re.compile(r"(?m)^def (\w++)\(\):\s++return (?=\w++\.from_pretrained\()")
_KINDS_OF_LAYER = ("Conv", "LSTM", "GRU", "Dense", "Dropout", "BatchNorm")
_LAYER = re.compile(rf"\b({'|'.join(_KINDS_OF_LAYER)})(?:[123][Dd]|alization)?\(")
_OWN_CLASS = re.compile(
    r"(?m)^(\w++) ?= ?(?:(?!nn\.|torch\.)[a-z]\w*+\.)*+(?!Sequential|Auto|YOLO|\w*Trainer|get_peft)"
    r"([A-Z]\w++|(?:build|create|make|get)_\w++)\("
)
_RECURRENT_LAYER = re.compile(r"\b(?:Simple)?(LSTM|GRU|RNN)\(")
_CONVOLUTION = re.compile(r"\bConv[123]D\(")
_OTHER_PART = re.compile(
    r"(?i)(?<!data)base(?!name|line|_?(?:dir|path|folder))|backbone|pretrained|embedding|attention|(?<![a-z])hub\.|conv_"
    r"|encoder(?!\(\))|load_model\("
)
_FUNCTIONAL_MODEL = re.compile(r"\bModel\(")
_TUNING_METHOD = re.compile(r"\b((?:Ada)?Lora|IA3|LoHa|LoKr|Vera|PrefixTuning|PromptTuning|DPO|ORPO|KTO|GRPO)Config\(")
_LOADERS = ("from_pretrained", "create_model", "YOLO")
_ANY_MODELS_MAKER = re.compile(r"(?:get|build|make|init|initialize)_model|load|\w+_learner")
_HUB_ID = re.compile(r"(?!(?:model|output|result|checkpoint|run|save)\w*+/)\w[\w-]*+/(?!checkpoint)[\w.-]++")
_WRAPPERS = ("get_peft_model", "prepare_model_for_kbit_training", "DataParallel", "model_init")


def names_in_code(pattern: re.Pattern[str], code: str) -> list[str]:
    """Return a name for each different match. One that says nothing, like `model`, keeps its place as an empty name."""
    texts = dict.fromkeys("".join(match.groups("")) for match in pattern.finditer(code))
    return [without_filler(text) for text in texts]


def name_of_variable(variable: str) -> str:
    """Return `gru` for `model_gru`. A single letter says too little, so `model_b` stays whole."""
    name = without_filler(variable)
    return variable if len(name) == 1 else name


def with_functions_as_variables(code: str) -> str:
    """Write `def model_init(): return Auto.from_pretrained(…)` as an assignment, so that its checkpoint is seen."""
    return _MODEL_FUNCTION.sub(r"\1 = ", code)


def only_model(code: str) -> list[str]:
    """Return the checkpoint or the class that the code makes a model from, if it makes just one that is published."""
    texts = dict(_TEXT_ASSIGNMENT.findall(code))
    names, published = set(), set()
    for vague_target, maker, text, variable in _MODEL_ASSIGNMENT.findall(code):
        given = variable if maker.endswith("_learner") else text or texts.get(variable, "")
        if maker in _LOADERS or (_ANY_MODELS_MAKER.fullmatch(maker) and models_in(given) and "." not in given):
            names.add(without_filler(given))
        elif maker not in _WRAPPERS and (not vague_target or (models_in(maker) and not maker.endswith("_learner"))):
            names.add(without_filler(maker))
        if maker == "from_pretrained" and _HUB_ID.fullmatch(given):
            published.add(without_filler(given))
    names = names - {""} or set(_RECURRENT_LAYER.findall(code)) or _plain_network(code)
    name = names.pop() if len(names) == 1 else ""
    return [name] if name and (name in published or models_in(f"{name} {CAMEL_CASE.sub(' ', name)}")) else []


def models_of_scripts(code: str) -> list[str]:
    """Return what each command gives as its model: `vit small` for `--model vit --model_size small`."""
    options = filter(None, map(_MODEL_OPTION.findall, _COMMAND.findall(code)))
    return [public(" ".join(filter(None, map(without_filler, values)))) for values in options]


def layer_counts(code: str) -> dict[str, str]:
    """Return how many layers of each kind the code's only stack has, unless a loop or a condition may add some."""
    _, *stacks = code.split("Sequential(")
    layers = list(_LAYER.finditer(stacks[0])) if len(stacks) == 1 else []
    if not layers or re.search(r"\b(?:for|if|def|while) ", stacks[0][: layers[-1].end()]):
        return {}
    kinds = [layer[1] for layer in layers]
    return {f"{kind} layers": str(kinds.count(kind)) for kind in _KINDS_OF_LAYER}


def tuning_method(code: str) -> str:
    """Return the method that the code configures, as `LoRA` for `LoraConfig(`, if it has just one."""
    methods = {method.replace("Lora", "LoRA") for method in _TUNING_METHOD.findall(code)}
    return methods.pop() if len(methods) == 1 else ""


def only_class(code: str, variables: Iterable[str]) -> str:
    """Return the project's own class or function that makes the trained variables, as in `model = PoseNet()`."""
    variables = set(variables) or {"model", "net"}
    makers = {maker for variable, maker in _OWN_CLASS.findall(code) if variable in variables}
    return without_filler(makers.pop()) if len(makers) == 1 else ""


def _plain_network(code: str) -> set[str]:
    """Return `CNN` or `MLP` if the code stacks one Keras model from plain layers, and uses no other model."""
    stacks = [stack for stack in code.split("Sequential(")[1:] if "Dense(" in stack]  # another may only augment
    if len(stacks) != 1 and (stacks or len(_FUNCTIONAL_MODEL.findall(code)) != 1 or "Dense(" not in code):
        return set()
    if stacks and _CONVOLUTION.search(stacks[0]):
        code = stacks[0]  # the imports above may be for a later model
    kind = "CNN" if _CONVOLUTION.search(code) else "MLP"
    return {kind} if not _OTHER_PART.search(code) and set(models_in(code)) <= {kind.lower()} else set()
