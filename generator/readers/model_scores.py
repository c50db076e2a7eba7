"""Read files of final scores that are named after their models, such as `bert_metrics.json` and `svm_results.json`.

One such file may be anything. Several in one folder, for different models and with the same scores, are a comparison.
"""

from pathlib import Path

from generator.model.errors import UnreadableError
from generator.readers import final_scores
from generator.readers.base import HEAD_BYTES, FileGroup, Record
from generator.readers.files import read_head
from generator.readers.names import models_in

MAX_BYTES = final_scores.MAX_BYTES


def recognises(file_name: str, head: bytes) -> bool:
    return bool(models_in(file_name)) and final_scores.recognises(file_name, head)


def read(files: FileGroup) -> list[Record]:
    return final_scores.read(files)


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
        content = final_scores.parse_head(read_head(path, HEAD_BYTES))
        return set(final_scores.scores_in(content)) if isinstance(content, dict) else set()
    except UnreadableError:
        return set()
