"""Find the signs that runs were evaluated on different data."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import combinations, starmap
from typing import NamedTuple

from generator.analysis.boards.members import (
    group_by,
    is_scored_on_task,
    is_scored_on_test,
    measure_on_any_split,
    task_metric_names,
)
from generator.analysis.boards.places import names_a_method, subject_of
from generator.analysis.boards.seeds import is_fold
from generator.model import words
from generator.model.main_metrics import measure_name
from generator.model.report import Report
from generator.model.run import DATA_FILES
from generator.model.settings import Value
from generator.readers.names import models_in

# Signs of a difference. A run that doesn't record a sign differs from no other run by that sign.


class Sign(NamedTuple):
    """`read` returns a run's value in words, or None if it is unknown. `subject` names the sign in a sentence."""

    subject: str
    read: Callable[[Report], str | None]

    def or_usual(self, reports: Sequence[Report]) -> "Sign":
        """Return the sign with a default: the value of most runs that record one. A smoke test then stays alone."""
        counts = Counter(filter(None, map(self.read, reports)))
        usual = next((value for value, count in counts.items() if count > counts.total() / 2), None)
        return self._replace(read=lambda report: self.read(report) or usual)


_TASK_BY_HEAD = {
    "SequenceClassification": "sequence classification",
    "TokenClassification": "token classification",
    "ImageClassification": "image classification",
    "AudioClassification": "audio classification",
    "VideoClassification": "video classification",
    "QuestionAnswering": "question answering",
    "MultipleChoice": "multiple choice",
    "ObjectDetection": "object detection",
    "Segmentation": "segmentation",
    "MaskedLM": "masked language modelling",
    "CausalLM": "causal language modelling",
    "LMHeadModel": "causal language modelling",
    "ConditionalGeneration": "sequence to sequence",
    "CTC": "CTC",
}
# These heads have different losses, but a metric such as WER or ROUGE judges the text that any of them writes.
_HEADS_THAT_WRITE = ("CausalLM", "LMHeadModel", "ConditionalGeneration", "CTC")


def _task_of_head(report: Report) -> str | None:
    architecture = str(report.settings.get("architecture", ""))
    head = next((head for head in _TASK_BY_HEAD if architecture.endswith(head)), None)
    if head is None:
        return None
    metric = report.scoring.headline
    if head in _HEADS_THAT_WRITE and metric and metric.kind != "loss":
        return "text generation"
    return _TASK_BY_HEAD[head]


def _setting(*keys: str) -> Callable[[Report], str | None]:
    """Return a function that reads the first of these settings that a run records."""
    return lambda report: next((str(report.settings[key]) for key in keys if key in report.settings), None)


def _configured_data(report: Report) -> str | None:
    dataset = report.identity.dataset
    if dataset is None:
        return None
    return " ".join(filter(None, [dataset.type or dataset.name, dataset.config, dataset.split])) or None


_LABEL_KEYS = ("num_labels", "num_classes", "n_classes")
_recorded_data = _setting("eval_dataset", "dataset_name", "dataset")


def _number_of_labels(report: Report) -> str | None:
    """Return the size of the model's head, unless the run names its data, for which a head may just be too large."""
    number = None if _recorded_data(report) else _setting(*_LABEL_KEYS)(report)
    return number and f"{number} labels"


def _benchmark_conditions(report: Report) -> str | None:
    result = report.scoring.result
    if result is None or result.shots is None:
        return None
    return f"{result.shots}-shot"


HEAD = Sign("task", _task_of_head)

RECORDED_SIGNS = (
    HEAD,
    Sign("task", lambda report: report.identity.task),
    Sign("task", _setting("task_name", "task")),
    Sign("data set", _configured_data),
    Sign("data set", _recorded_data),
    Sign("number of labels", _number_of_labels),
    Sign("number of shots", _benchmark_conditions),
)

# Data sets that people name their runs after. ImageNet is left out, since it mostly names pretrained weights.
_DATA_SET_IN_NAME = re.compile(
    r"(?<![a-z])((?:(?:fashion|kuzushiji|[fke])-?)?mnist|cifar-?100?|svhn|stl-?10|sst-?[25]|mrpc|rte|cola|[mqsw]nli|qqp|stsb|imdb"
    r"|yelp|ag-?news|squad|conll|wikitext|xsum|samsum|snli|cityscapes|kitti|celeba|ade20k|flickr(?:8|30)k|gsm8k"
    r"|dbpedia|trec|boolq|banking77|clinc|snips|atis|cnn-?dailymail|multi30k|iwslt|tinystories|shakespeare"
    r"|gtsrb|eurosat|resisc|food-?101|caltech-?(?:101|256)|flowers-?102|cub-?200|tiny-?imagenet|fer-?2013|raf-?db"
    r"|isic|ham10000|kvasir|brats|stare|chase-?db|aptos|idrid|mit-?bih|ptb-?(?:db|xl)"
    r"|esc-?50|urbansound|gtzan|ravdess|savee|crema-?d|emo-?db|iemocap|cora|citeseer|ett[hm][12]|ucf-?101|hmdb)(?![a-z])"
)
# For speech, a short word is telling too: `ls` is LibriSpeech, and another language is other data.
_SPEECH_IN_NAME = re.compile(
    r"(?<![a-z])(an4|ls|libri(?:speech)?|timit|ljspeech|aishell|fleurs|tedlium|wsj|common-?voice|mozilla"
    r"|en|ru|fr|es|zh|ja|ko|tr|vi)(?![a-z])"
)
_DATA_SET_BY_ALIAS = {"ls": "librispeech", "libri": "librispeech", "fmnist": "fashionmnist", "kuzushijimnist": "kmnist"}


def _data_set_in_name(report: Report) -> str | None:
    loaded = report.identity.data_source
    if loaded and not loaded.startswith(DATA_FILES):
        return loaded
    is_speech = measure_on_any_split(report)[0] in ("wer", "cer")
    names = (_SPEECH_IN_NAME if is_speech else _DATA_SET_IN_NAME).findall(report.identity.id.lower().replace("_", "-"))
    name = names[-1].replace("-", "") if names else ""
    return _DATA_SET_BY_ALIAS.get(name, name) or None


# Of the words for a task, only these two surely differ. Detecting fake news is classifying it.
_TASK_IN_NAME = re.compile(r"classification|segmentation")


def _task_in_name(report: Report) -> str | None:
    tasks = set(_TASK_IN_NAME.findall(report.identity.name.rpartition("/")[2].lower()))
    return tasks.pop() if len(tasks) == 1 else None


def _validation_metrics(report: Report) -> str | None:
    """Name the task metrics of a run's evaluations. Final scores are often only a few of those, and tell nothing."""
    if report.scoring.result or report.scoring.on_training:
        return None
    return ", ".join(sorted(task_metric_names(report))) or "none"


def test_size(report: Report) -> int | None:
    """Return the number of examples behind the run's own results, apart from any on training or validation data."""
    results = (result for result in report.results.chosen.values() if not result.benchmark)
    sizes = {result.examples for result in results if result.examples and not result.key.startswith(("eval_", "train"))}
    return sizes.pop() if len(sizes) == 1 else None


TEST_SIZE = Sign("test set", lambda report: words.count(size, "example") if (size := test_size(report)) else None)
SIZE = Sign("size", lambda report: str(report.scoring.eval_samples or "") or None)
NAMED_DATA = Sign("data set", _data_set_in_name)
NAMED_TASK = Sign("task", _task_in_name)
VALIDATION_METRICS = Sign("set of validation metrics", _validation_metrics)


def task_signs(reports: Sequence[Report]) -> tuple[Sign, ...]:
    """Return the signs that some of these runs are of another task, however each is scored."""
    return *RECORDED_SIGNS, NAMED_DATA, NAMED_TASK, *_input_signs(reports)


def weak_signs(reports: Sequence[Report]) -> tuple[Sign, ...]:
    """Return the signs that count among these runs only if the evaluation set's size is unknown.

    Runs that share a kind of task metric may differ in their other metrics, as two frameworks' logs do.
    """
    usual = (NAMED_DATA, NAMED_TASK, *_test_size_signs(reports), *_input_signs(reports))
    is_on_task_metric = all(map(is_scored_on_task, reports))
    if is_on_task_metric and len(set(map(measure_on_any_split, reports))) == 1:
        return usual
    evaluated = group_by(lambda report: bool(task_metric_names(report)), filter(_validation_metrics, reports))
    logging, lacking = evaluated.get(True, []), evaluated.get(False, [])
    if logging and (not set.intersection(*map(kinds_of_task_metrics, logging)) or _lack_subject(lacking, logging)):
        return *usual, VALIDATION_METRICS
    return usual


SLIGHT_DIFFERENCE_IN_SIZE = 0.05  # as when one notebook drops a data set's empty rows, and another doesn't


def _test_size_signs(reports: Sequence[Report]) -> tuple[Sign, ...]:
    """Return the sign of the test set's size. A slight difference counts only where a score comes from that set."""
    sizes = set(filter(None, map(test_size, reports)))
    are_close = bool(sizes) and math.isclose(min(sizes), max(sizes), rel_tol=SLIGHT_DIFFERENCE_IN_SIZE)
    if are_close and not any(report.scoring.result for report in reports):
        return ()
    return (TEST_SIZE.or_usual(reports),)


def _lack_subject(reports: Sequence[Report], others: Sequence[Report]) -> bool:
    """Tell whether a run of unknown evaluation size lacks a word in all the others' names, which may be their data."""
    shared = shared_subject(others) if reports else frozenset()
    return any(not report.scoring.eval_samples and shared - subject_of(report) for report in reports)


def shared_subject(reports: Sequence[Report]) -> frozenset[str]:
    return frozenset.intersection(*map(subject_of, reports))


FEWEST_NAMED_ALIKE = 4


def other_subject(report: Report, others: Sequence[Report]) -> tuple[str, str] | None:
    """Return a word of the run's name, and the word that all the others have in its place, if there are such words."""
    if len(others) < FEWEST_NAMED_ALIKE:
        return None
    own_words = subject_of(report).difference(*map(subject_of, others))
    their_words = shared_subject(others) - subject_of(report)
    return (max(sorted(own_words), key=len), max(sorted(their_words), key=len)) if own_words and their_words else None


FEWEST_REPEATED_NAMES = 3
CLEARLY_AHEAD = 0.8  # of the runs with the leader's word come before the best with another


def parallel_subjects(best_first: Sequence[Report]) -> dict[str, Report]:
    """Map each word that may name a data set to its best run, the leader's word first. Mostly, there is none.

    Several names must differ in nothing but these words, and the runs with the leader's word must be clearly ahead.
    """
    names = [tuple(re.findall(r"[^\W_]+", report.identity.given_name.lower())) for report in best_first]
    subjects = list(map(subject_of, best_first))
    for own_word in sorted(subjects[0]):
        own_names = {_without(own_word, name) for name in names if own_word in name}
        repeats = Counter(
            word
            for name, subject in dict(zip(names, subjects, strict=True)).items()
            for word in sorted(subject)
            if own_word not in name and _without(word, name) in own_names
        )
        firsts = {
            word: next(index for index, name in enumerate(names) if word in name and own_word not in name)
            for word, count in repeats.items()
            if count >= FEWEST_REPEATED_NAMES
        }
        if firsts and min(firsts.values()) >= CLEARLY_AHEAD * len(own_names):
            return {own_word: best_first[0]} | {word: best_first[index] for word, index in firsts.items()}
    return {}


def _without(word: str, name: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(other for other in name if other != word)


def kinds_of_task_metrics(report: Report) -> set[str]:
    """Return the last word of each task metric's name, since Keras puts a layer's name before `accuracy`."""
    return {measure_name(name).rpartition("_")[2] for name in task_metric_names(report)}


def split_by_signs(reports: Sequence[Report], signs: Sequence[Sign]) -> list[list[Report]]:
    """Split the runs wherever a sign differs. Runs that don't record that sign could be on any side, so stay apart."""
    groups = [list(reports)]
    for sign in signs:
        groups = [part for group in groups for part in _split_by_sign(group, sign)]
    return groups


def _split_by_sign(reports: list[Report], sign: Sign) -> list[list[Report]]:
    by_value: dict[Hashable, list[Report]] = group_by(sign.read, reports)
    if len(by_value.keys() - {None}) <= 1:
        return [reports]
    return list(by_value.values())


def difference(report: Report, other: Report, signs: Sequence[Sign]) -> str | None:
    """Return a clause on the first sign by which the run differs from the other, or None if there is no such sign."""
    for sign in signs:
        own_value, other_value = sign.read(report), sign.read(other)
        if own_value and other_value and own_value != other_value:
            return f"its {sign.subject} differs ({own_value}, against {other_value})"
    return None


# Settings that may name the data. They are too loose a sign to leave a run without a rank.

_SUBJECT_KEY = re.compile(
    r"(?i)(?:.*[./])?(?:stock|ticker|symbol|language|lang|corpus|benchmark|env|task|data_?set)(?:_(?:name|id))?"
)


@lru_cache(maxsize=2**12)
def may_name_data(key: str) -> bool:
    return key in _LABEL_KEYS or _SUBJECT_KEY.fullmatch(key) is not None


def differing_data_settings(reports: Sequence[Report]) -> dict[str, dict[Value | None, list[Report]]]:
    """Map each setting that may name the data, and in which the runs differ, to the runs that have each value."""
    keys = filter(may_name_data, dict.fromkeys(key for report in reports for key in report.settings))
    by_key = {key: group_by(partial(_value_of, key), reports) for key in keys}
    return {key: by_value for key, by_value in by_key.items() if len(by_value.keys() - {None}) > 1}


def _value_of(key: str, report: Report) -> Value | None:
    return report.settings.get(key)


def split_by_data(reports: Sequence[Report]) -> list[list[Report]]:
    """Split the runs where a notebook moves on to other data, or a comparison is repeated for each file or `ticker`."""
    by_source = list(group_by(lambda report: report.identity.data_source, reports).values())
    is_repeated = load_other_data(reports) and all(len({run.identity.place for run in runs}) > 1 for runs in by_source)
    if is_repeated or any(map(load_other_data, group_by(lambda report: report.identity.place, reports).values())):
        return by_source
    for key, by_value in differing_data_settings(reports).items():
        if key not in _LABEL_KEYS and all(len(runs) > 1 for runs in by_value.values()):
            return list(by_value.values())
    return [list(reports)]


def load_other_data(reports: Iterable[Report]) -> bool:
    """Tell whether two of the runs' notebooks name their data, and share no name. They may yet be copies of one set."""
    sources = filter(None, {report.identity.data_source for report in reports})
    loaded = [set(source.removeprefix(DATA_FILES).split()) for source in sources]
    return any(starmap(set.isdisjoint, combinations(loaded, 2)))


def _share_held_out_data(reports: Sequence[Report]) -> bool:
    """Tell whether the runs name the same data files, or one data set that they were tested on or loaded once for all.

    Only their training data may then differ.
    """
    source, *others = {report.identity.data_source or "" for report in reports}
    if others or not source:
        return False
    are_in_one_notebook = len({report.identity.place for report in reports}) == 1
    return source.startswith(DATA_FILES) or are_in_one_notebook or all(map(is_scored_on_test, reports))


# What a model takes as input. Each pattern is for the start of a well-known model's name.

_IMAGE_MODEL = re.compile(r"vit|deit|vgg|yolo|(?:res|dense|efficient|mobile|alex|le)net|convnext|swin|(?:in|x)ception")
_TEXT_MODEL = re.compile(r"(?!hubert)[a-z]*bert|t5|bart|gpt|xlnet|electra|fasttext|tfidf")
_RECURRENT_MODEL = re.compile(r"(?:bi)?(?:lstm|gru|rnn)")
_INPUT_BY_MODEL = {_IMAGE_MODEL: "images", _TEXT_MODEL: "text", _RECURRENT_MODEL: "text"}
_SEVERAL_INPUTS = re.compile(r"(?i)fusion|fused|multi[-_ ]?modal|(?:text|image|vision)[-_ ]?only")


@lru_cache(maxsize=2**12)
def _inputs_in(name: str) -> frozenset[str]:
    return frozenset(kind for model in models_in(name) for known, kind in _INPUT_BY_MODEL.items() if known.match(model))


def _input(report: Report) -> str | None:
    return " and ".join(sorted(_inputs_in(report.identity.name.rpartition("/")[2]))) or None


_INPUT = Sign("model's input", _input)


def _input_signs(reports: Sequence[Report]) -> tuple[Sign, ...]:
    """Return the sign of the input if some models read only text and others only images.

    A recurrent model may read anything, so alone it shows nothing. A run that takes both inputs, or one source of
    data for all, shows that the examples have both.
    """
    inputs = set(map(_input, reports)) - {None}
    if inputs != {"images", "text"}:
        return ()
    names = [report.identity.name for report in reports]
    has_text_model = any(_TEXT_MODEL.match(model) for name in names for model in models_in(name))
    source, *other_sources = {report.identity.data_source for report in reports}
    have_both = any(map(_SEVERAL_INPUTS.search, names)) or (source and not other_sources)
    return (_INPUT,) if has_text_model and not have_both else ()


# The length of an epoch. Another batch size changes it by a usual ratio, so any other ratio means other data.


_ODD_PARTS_OF_BATCH_SIZES = (1, 3, 5, 25, 125)  # as in 32, 48, 80, 100 and 1,000
_USUAL_RATIOS = {
    2.0**power * odd_part**side
    for odd_part in _ODD_PARTS_OF_BATCH_SIZES
    for side in (1, -1)
    for power in range(-12, 13)
}


def _batches_in_epoch(report: Report) -> float | None:
    progress = report.progress
    counts_batches = progress.timeline.has_true_steps
    if not counts_batches or not progress.max_steps or not progress.planned_epochs:
        return None
    if report.scoring.result and report.evaluations and is_scored_on_test(report):
        return None  # it was moved to its test result, since its training differs from its siblings'
    if is_fold(report) or report.settings.get("max_steps", -1) != -1:
        return None  # with `max_steps`, the planned epochs are rounded up
    return progress.max_steps / progress.planned_epochs


def _could_be_same_data(first: float, second: float) -> bool:
    """Return whether two batch sizes could give these epochs. A last, partial batch may be kept or dropped."""
    return any(abs(first - second * ratio) <= 1 + ratio for ratio in _USUAL_RATIOS)


def split_by_epoch_length(reports: Sequence[Report]) -> list[list[Report]]:
    """Split the runs by the length of their epochs, unless only their training data seems to differ."""
    groups = list(by_epoch_length(reports).values())
    return [list(reports)] if len(groups) > 1 and _differ_only_in_training(reports) else groups


def _differ_only_in_training(reports: Sequence[Report]) -> bool:
    """Tell whether the runs share their held-out data, or are a task's files that are named for what was varied."""
    if _share_held_out_data(reports):
        return True
    are_on_task = all(map(is_scored_on_task, reports))
    have_own_files = len({report.identity.place for report in reports}) == len(reports)
    subject, *other_subjects = set(map(subject_of, reports))
    are_named = subject or all(names_a_method(report.identity.given_name.rpartition("/")[2]) for report in reports)
    return are_on_task and have_own_files and bool(are_named) and not other_subjects and not load_other_data(reports)


def by_epoch_length(reports: Sequence[Report]) -> dict[float | None, list[Report]]:
    """Group the runs whose epochs differ in a way that no batch size explains, by the steps in an epoch."""
    first_of_kind: dict[float | None, float | None] = {None: None}
    kinds: list[float] = []
    for batches in map(_batches_in_epoch, reports):
        if batches is None or batches in first_of_kind:
            continue
        first_of_kind[batches] = next((kind for kind in kinds if _could_be_same_data(kind, batches)), batches)
        if first_of_kind[batches] == batches:
            kinds.append(batches)
    if len(kinds) <= 1:
        return {None: list(reports)}
    return group_by(lambda report: first_of_kind[_batches_in_epoch(report)], reports)


def weak_difference(report: Report, other: Report) -> str | None:
    """Return a clause on any sign, weak ones included, that the two runs used different data."""
    by_sign = difference(report, other, (*RECORDED_SIGNS, *weak_signs([report, other])))
    if by_sign or _differ_only_in_training([report, other]):
        return by_sign
    own_batches, other_batches = _batches_in_epoch(report), _batches_in_epoch(other)
    if own_batches and other_batches and not _could_be_same_data(own_batches, other_batches):
        batches = words.count(round(own_batches), "step")
        return f"its epoch has {batches}, against {round(other_batches):,}, which suggests other data"
    return None
