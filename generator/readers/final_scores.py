"""Read a JSON file of final scores as a run with no curves, such as a scikit-learn baseline's `all_results.json`.

A user's history file has the same kind of scores and settings around its lists, so they are also read here.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from generator.model.errors import UnreadableError
from generator.model.metrics import describe
from generator.model.run import Run
from generator.model.settings import Settings
from generator.readers.base import HEAD_BYTES, FileGroup, Record, run_from_results, with_results
from generator.readers.files import MAX_SIDECAR_BYTES, decode, parse_json_start, read_head, read_json
from generator.readers.names import PHASES, is_of_training, models_in, phases_in, trainer_keys
from generator.readers.results import is_from_harness, is_iou_threshold, read_plain
from generator.readers.rows import EVALUATION_PREFIXES, Row, believable_number, check_key_count
from generator.readers.scrub import free_settings, is_private_name
from generator.readers.sidecars import RESULTS_SUFFIX

MAX_BYTES = MAX_SIDECAR_BYTES

# A folder's files of these names are about one model. The first that has scores is the run's record.
_FILES_OF_ONE_RUN = ("all_results.json", "results.json", "metrics.json", "eval_results.json", "test_results.json")
_SIZES = ("_samples", "_examples", "_runtime", "_samples_per_second")
_SIZE_OF_SCORED_DATA = re.compile(
    r"(?i)(?:(?:n|num|total)_)?(?:(?:test|eval|val)_)?(?:(?:n|num)_)?(?:samples|examples)"
    r"|(?:(?:n|num)_)?test_(?:images|size)|n|(?:n|num)_(?:test|eval)"
)
# With these, a name such as `loss_weight` or `target_accuracy` is a setting's.
SETTING_WORD = re.compile(r"(?i)weight$|coef|lambda|alpha|scale|patience|target|^m(?:in|ax)_|mixed|^margin$")
BEST_SO_FAR = re.compile(r"(?i)(?<![a-z])(?:best|min|max)(?![a-z])")
# Words of a section's name that name no other model, data set or class.
_PLAIN_SECTION_WORD = re.compile(
    r"(?:final)?(?:metrics|results|scores)|final|overall|performance|report|set|official|main|primary|secondary"
    r"|diagnostic|additional|extra|aggregated?|global"
)
_KIND_OF_TASK = re.compile(r"^(?:classification|regression|segmentation|generation|qa|task|model)[_ ](?!set)")
_HELD_OUT = re.compile(r"h[eo]ld[_ -]?out")
SETTINGS_SECTION = re.compile(r"(?i)(?:\w+_)?(?:config|cfg|args|hparams|(?:hyper)?param(?:eter)?s|settings)")
# Outside a section of settings, a number with such a word in its name is an outcome.
_OUTCOME = re.compile(
    r"(?i)(?<![a-z])(?:best|final|last|total|elapsed|time|seconds|secs?|minutes|duration|runtime|stopped|completed"
    r"|trained|ran|actual|peak|bytes|mb|params|parameters|samples|examples|epoch|step|score|status)(?![a-z])"
)
# Statistics of data and of servers have these too, so they count only with a split's name.
_VAGUE_SCORE = re.compile(r"err|margin|corr|precision|sensitivity|exact$|loss|reward")
_SCORE = re.compile(
    r"\**(-?(?:\d*+[.,])?\d++(?:[eE][-+]?\d++)?) ?%?(?: ?(?:±|\+/?-).*| ?[(\[](?:±|\+/-)? ?\d++\.[\d.,%– -]++[)\]])?\**"
    r"|(?:tensor|np\.float\d\d)\((-?\d++\.\d++)(?:, [^()]*+)?\)"
)
_CENTRAL_VALUES = ("mean", "value", "score", "fmeasure", "f")


def recognises(file_name: str, head: bytes) -> bool:
    return _holds_final_scores(parse_head(head))


def read(files: FileGroup) -> list[Record]:
    name = files.main.name
    earlier_names = _FILES_OF_ONE_RUN[: _FILES_OF_ONE_RUN.index(name)] if name in _FILES_OF_ONE_RUN else ()
    for other in map(files.main.with_name, earlier_names):
        if other.is_file() and recognises(other.name, read_head(other, HEAD_BYTES)):
            return []
    content = read_json(files.main, MAX_BYTES)
    if not _holds_final_scores(content):
        return []
    scores = scores_in(content)
    if name.endswith(RESULTS_SUFFIX):
        # The file is also read as its run's results, under the names that it has. No score may appear twice.
        plain = {result.key: result.value for result in read_plain(content).results}
        renamed = {key for key in scores if key not in plain and scores[key] in plain.values()}
        scores = {key: value for key, value in scores.items() if key not in renamed or key.endswith(_SIZES)}
    run = with_scores(run_from_results({}, "results"), scores)
    if size := stated_size(content):
        sizes = {key: size for key in run.history.after_training if not phases_in(key)}
        run = replace(run, history=replace(run.history, result_sizes={**sizes, **run.history.result_sizes}))
    return [Record(replace(run, settings=settings_in([content])), only_if_alone=True)]


def with_scores(run: Run, scores: Mapping[str, float]) -> Run:
    """Add what `scores_in` found to the run's results. A figure such as `test_samples` only gives their size."""
    run = with_results(run, scores)
    results = {key: value for key, value in run.history.after_training.items() if not key.endswith(_SIZES)}
    return replace(run, history=replace(run.history, after_training=results))


def stated_size(node: Row) -> int | None:
    """Return how many examples the object's scores were measured on, if it gives one such number."""
    numbers = _numbers_in(node)
    sizes = {int(number) for name, number in numbers.items() if _SIZE_OF_SCORED_DATA.fullmatch(name) and number > 1}
    return sizes.pop() if len(sizes) == 1 else None


def parse_head(head: bytes) -> Any:
    """Return the JSON in a file's first bytes, as far as it goes, or None."""
    try:
        return parse_json_start(decode(head))
    except ValueError:
        return None


def _holds_final_scores(content: Any) -> bool:
    if not isinstance(content, dict) or is_from_harness(content) or "log_history" in content:
        return False
    return any(
        describe(key).direction and (key.startswith(EVALUATION_PREFIXES) or not _VAGUE_SCORE.search(key.lower()))
        for key in scores_in(content)
    )


def scores_in(node: Row) -> dict[str, float]:
    """Return the object's scores under the Trainer's keys, with the figures that give the sizes of their sets.

    They are at its top, or in sections such as `metrics` and `test`. Other sections may be other models or data sets.
    """
    numbers = _numbers_in(node)
    check_key_count(len(numbers))
    scores = {}
    for name, key in trainer_keys(numbers).items():
        is_score = describe(key).direction is not None
        is_size = key.startswith(EVALUATION_PREFIXES) and key.endswith(_SIZES)
        is_from_training = is_of_training(name) or key == "loss"
        if (
            (is_score or is_size)
            and not is_from_training
            and not SETTING_WORD.search(key)
            and not is_iou_threshold(name, numbers)
            and not is_private_name(name)
        ):
            scores[key] = numbers[name]
    return scores


def with_central_values(node: Row) -> Row:
    """Return the object with 0.9 for each score such as `{"mean": 0.9, "std": 0.01}`."""
    sections = {name: value for name, value in node.items() if isinstance(value, dict) and describe(name).direction}
    return node | {
        name: next((section[key] for key in _CENTRAL_VALUES if key in section), section)
        for name, section in sections.items()
    }


def _numbers_in(node: Row, prefix: str = "") -> dict[str, float]:
    numbers: dict[str, float] = {}
    for name, value in node.items():
        if isinstance(value, dict):
            topic = _topic_of(name)
            if not topic or (topic in PHASES and not prefix):
                inner = _numbers_in(value, f"{topic}_" if topic else prefix)
                numbers |= {key: inner[key] for key in inner if key not in numbers or "final" in name.lower()}
        elif not isinstance(value, list) and (number := _figure(name, value)) is not None:
            numbers[name if phases_in(name) else prefix + name] = number
    return numbers


def _topic_of(section: str) -> str:
    """Return what sets a section apart: `test` for `final_test_metrics`, and nothing for `official_metrics`."""
    words = re.split(r"[_ ]", _HELD_OUT.sub("test", _KIND_OF_TASK.sub("", section.lower())))
    return "_".join(dict.fromkeys(word or "_" for word in words if not _PLAIN_SECTION_WORD.fullmatch(word)))


def _figure(name: str, value: Any) -> float | None:
    """Return a value as a number. A score may also be a text such as `91.2%`."""
    number = believable_number(value)
    if number is None and isinstance(value, str) and describe(name).direction:
        return figure_in(value)
    return number


def figure_in(text: str) -> float | None:
    """Return the score in a text such as `**91,2 %**`, `0.91 ± 0.02`, `0.91 [0.89, 0.93]` or `tensor(0.91)`."""
    found = _SCORE.fullmatch(unicodedata.normalize("NFKC", text))  # full-width digits, and hard spaces
    return believable_number((found[1] or found[2]).replace(",", ".")) if found else None


def settings_in(objects: Sequence[Row]) -> Settings:
    """Return the publishable settings in these objects: their sections such as `config`, and their own plain values."""
    settings: Row = {}
    for node in objects:
        for name, value in node.items():
            if isinstance(value, dict):
                if SETTINGS_SECTION.fullmatch(name):
                    settings |= value
            elif not isinstance(value, list) and not _is_outcome(name, value):
                settings[name] = value
    return free_settings(settings)


def _is_outcome(name: str, value: Any) -> bool:
    if _OUTCOME.search(name) or phases_in(name) - {""}:
        return True
    metric = describe(name)
    is_figure = metric.direction is not None or metric.kind == "timing"
    return is_figure and believable_number(value) is not None and not SETTING_WORD.search(name)


# Files that are named after their models, such as `bert_metrics.json` and `svm_results.json`. One such file may be
# anything. Several in one folder, for different models and with the same scores, are a comparison.


def comparisons_in(paths: list[Path]) -> list[Path]:
    """Return those of one folder's files that compare models: each has the same scores as another, and its own model.

    Two files of one model may be its splits, epochs or data sets, so neither is taken.
    """
    models = [models_in(path.name) for path in paths]
    keys = {path: _score_keys(path) for path, own in zip(paths, models, strict=True) if models.count(own) == 1}
    all_keys = list(keys.values())
    return [path for path, own in keys.items() if own and all_keys.count(own) > 1]


def _score_keys(path: Path) -> set[str]:
    try:
        content = parse_head(read_head(path, HEAD_BYTES))
        return set(scores_in(content)) if isinstance(content, dict) else set()
    except UnreadableError:
        return set()
