"""Choose among the names that a run's records give it. No id depends on this choice."""

import re
from collections.abc import Iterable

from generator.model.run import Run
from generator.readers.names import LOG_WORD, SUMMARY_WORD, models_in, name_other_models, telling_words
from generator.readers.scrub import public_run_name

_NUMBERED_RUN = re.compile(r"/run \d+$")
_SUMMARY = re.compile(rf"(?i)(?<![a-z])(?:{SUMMARY_WORD})$")
_PLACE_WORD = re.compile(rf"{LOG_WORD}|artifacts?|out|saved|final|ckpts?|weights|experiments?|dir|tmp")
_WANDB_FOLDER = re.compile(r"(?:offline-)?run-\d{8}_\d{6}-[a-z\d]{8}$")
_OUTPUT_FOLDER = re.compile(r"(?i)(?<![a-z])(?:results?|outputs?|checkpoints)(?![a-z])")
_KIND_WITHOUT_GAPS = re.compile(r"(?i)(?:epoch|train(?:ing)?)?(?:results?|logs?|history)$")  # `cnnepochresults`
MILLION = 1_000_000
_MODEL_SETTINGS = ("base_model", "model_name", "model_name_or_path", "model", "arch", "architecture", "backbone")


def _own_words(name: str) -> set[str]:
    return {word for word in telling_words(_WANDB_FOLDER.sub("", name)) if not _PLACE_WORD.fullmatch(word)}


def is_general(name: str) -> bool:
    """Tell whether the name only says where any run may be saved, as `results` and `saved_model` do."""
    return not _own_words(name)


def says_less(name: str, other: str) -> bool:
    """Tell whether a run's name is only its number in a file, or its summary's, or the other with a kind of file."""
    other_file = other.rpartition("/")[2]
    is_other_telling = not _SUMMARY.search(other) and telling_words(other_file)
    only_adds_kind = len(name) > len(other) and other_file in name and _own_words(name) == _own_words(other) != set()
    only_adds_kind = only_adds_kind or name != other_file == _KIND_WITHOUT_GAPS.sub("", name)
    return bool(_NUMBERED_RUN.search(name) or (_SUMMARY.search(name) and is_other_telling) or only_adds_kind)


def name_of_saved_run(saved: str, printed: str, *, is_only_run: bool) -> str:
    """Choose between the name of the place that a run was saved in, and its name in the notebook that trained it."""
    if is_general(saved):
        return saved if is_only_run and is_general(printed) else printed
    if not (is_only_run and _OUTPUT_FOLDER.search(saved)):
        return saved
    if name_other_models(saved, printed):
        return f"{printed} ({saved})"  # one of the two was copied from another model's notebook
    return printed if _own_words(saved) <= _own_words(printed) else saved


def adds_model(name: str, model: str) -> bool:
    """Tell whether a notebook's name lacks its model, as `task2` does, or `bert-models` for `bert-base-arabert`."""
    named, trained = models_in(name), models_in(model)
    return not named or (len(set(trained)) > 1 and set(named) < set(trained))


def with_model(name: str, runs: Iterable[Run]) -> str:
    """Return `results (resnet50)` if a record of the run names a well-known model, or else add the model's size."""
    size = ""
    for run in runs:
        if isinstance(count := run.settings.get("parameters"), int | float) and count >= MILLION / 10:
            size = f" ({count / MILLION:,.1f}M parameters)"
        for value in map(run.settings.get, _MODEL_SETTINGS):
            model = value.rpartition("/")[2] if isinstance(value, str) else ""
            if models_in(model) and public_run_name(model):
                return f"{name} ({model})"
    return name + size
