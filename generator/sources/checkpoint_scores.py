"""Tie scores that are named after a run and a step, as `lora_checkpoint-200` is, to that run's checkpoint."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from generator.model.main_metrics import main_task_metrics
from generator.model.metrics import describe
from generator.model.results import Result, tested_checkpoint
from generator.model.run import Run
from generator.readers.comparisons.matching import is_same_score, name_key
from generator.readers.names import is_of_training, telling_words
from generator.readers.score_files import Scores
from generator.sources.score_files import comparison_at, subject

Words = frozenset[str]

_CHECKPOINT = re.compile(r"(?i)(?<![a-z])(?:(?:checkpoint|ckpt)[-_ ]?(?:step)?|step)[-_ ]?(\d{1,15})(?![^\W_])")
_EPOCH = re.compile(r"(?i)epoch[-_ ]?\d+")


class Tested(NamedTuple):
    """A checkpoint's scores. `test` has the other words of its name and its file's, which may name a benchmark."""

    file: Path
    model: Words
    step: int
    test: Words
    scores: Scores


def tested_checkpoints(scores: Mapping[Path, Scores], tables: Iterable[Path]) -> Iterator[Tested]:
    """Yield each file, and each row of a table, whose name is a model's and then one step."""
    named = [(file, file.stem, own) for file, own in scores.items()]
    for table in tables:
        if comparison := comparison_at(table):
            named += [(table, row.name, row.scores) for row in comparison.rows]
    for file, name, own in named:
        before, *rest = _CHECKPOINT.split(name)
        if len(rest) == 2 and (model := words_of(before)):
            test = words_of(_EPOCH.sub("", f"{rest[1]} {_CHECKPOINT.sub('', file.stem)}")) - model
            yield Tested(file, model, int(rest[0]), test, own)


def words_of(name: str) -> Words:
    """Return the words that tell one run from another: `lora` for `logs/lora_train_log`."""
    return frozenset(word for word in telling_words(name) if name_key(word) and subject(Path(word)))


def results_by_run(
    tested: Sequence[Tested], names: Mapping[int, str], records_of: Callable[[int], Sequence[Run]]
) -> dict[int, list[Result]]:
    """Return the results of each run that a model's name surely stands for, by the run's number.

    The name may add to the run's only words that all the tested models have.
    """
    if len({one.test for one in tested if one.test}) > 1:
        return {}  # the same metric may be of different benchmarks
    by_model = defaultdict(list)
    for one in tested:
        by_model[one.model].append(one)
    shared = frozenset.intersection(*by_model) if len(by_model) > 1 else frozenset()
    run_words = {number: words_of(name) for number, name in names.items()}
    results = {}
    for model, own in by_model.items():
        fitting = [number for number, words in run_words.items() if words and model - shared <= words <= model]
        if len(fitting) == 1:
            results[fitting[0]] = _results(own, records_of(fitting[0]))
    return results


def _results(tested: Sequence[Tested], records: Sequence[Run]) -> list[Result]:
    """Return nothing if a step is beyond the log or has two values, since that is a sign of another training."""
    last_steps = [run.step for run in records if run.timeline.has_steps and not run.timeline.is_trackers]
    if max(one.step for one in tested) > max(last_steps, default=-1):
        return []
    was_evaluated = any(run.history.evaluation for run in records)
    values: dict[tuple[int, str], float] = {}
    for one in tested:
        for key, value in one.scores.items():
            if describe(key).kind != "task" or is_of_training(key) or (was_evaluated and key.startswith("eval_")):
                continue
            if not is_same_score(values.setdefault((one.step, key), value), value):
                return []
    return _preferring_the_best(
        [Result(key, value, tested_checkpoint(step)) for (step, key), value in sorted(values.items())]
    )


def _preferring_the_best(results: Sequence[Result]) -> list[Result]:
    """Have tables show the checkpoint that is best on the main metric, since checkpoints are tested to choose one."""
    metrics = [describe(result.key) for result in results]
    main = next((metric for split in ("test", "eval") for metric in main_task_metrics(metrics, split)), None)
    if main is None:
        return list(results)
    best = max((result for result in results if result.key == main.key), key=lambda result: main.merit(result.value))
    return [replace(result, preference=int(result.weights == best.weights)) for result in results]
