"""What was measured after training, and on which weights."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Literal

from generator.model import words
from generator.model.metrics import Direction

TEST_SPLITS = ("test", "predict")  # the prefixes that the Trainer and its example scripts give a test set
HELD_OUT_SPLITS = ("eval", *TEST_SPLITS)
AFTER_TRAINING = " after training"  # ends the label of a result that an evaluation's label would match
UNNAMED_DATA = "The log doesn't say on which data its scores were measured. They are shown as training figures."
SEVERAL_LOGS = "This run stands for "  # how a notice begins that names the logs which were taken for copies
SCORES_WITHOUT_SPLIT = (
    "Scores that were printed after training are left out, because their metric, data or model could not be told. "
    "To have them read, print them as `Test accuracy: …`."
)


def as_after_training(label: str) -> str:
    """Return a result's label with `after training` at its end, once."""
    return label.removesuffix(AFTER_TRAINING) + AFTER_TRAINING


@dataclass(frozen=True)
class TestedWeights:
    """The weights that a result was measured on. `step` is None where the files don't tell it.

    They are `final` if they are those that training ended with. They are `doubtful` if nothing but the place of the
    result's file shows that they come from this run.
    """

    kind: Literal["final", "checkpoint", "other", "doubtful"]
    name: str
    step: int | None = None

    @property
    def are_known(self) -> bool:
        """Tell whether they are surely weights that this training left."""
        return self.kind in ("final", "checkpoint")

    @property
    def are_of_this_training(self) -> bool:
        """Tell whether they come from this training, even if their step is unknown."""
        return self.kind != "doubtful" and self != EARLIER_LAUNCH


FINAL = TestedWeights("final", "the final weights")
IN_OWN_FOLDER = TestedWeights("other", "the weights in the run's own folder")
UNSTATED = TestedWeights("other", "weights that the log doesn't name")
EARLIER_LAUNCH = TestedWeights("other", "the weights of an earlier launch")


def tested_checkpoint(step: int) -> TestedWeights:
    return TestedWeights("checkpoint", f"checkpoint-{step}", step)


@dataclass(frozen=True)
class Condition:
    """One thing that changes a benchmark's figure, such as the chat template.

    `values` say how it was set, in words that may be published; without any, it was not used.
    It `is_notable` if its use is worth a mention even where no other result differs.
    """

    name: str
    values: tuple[str, ...]
    is_notable: bool = False


@dataclass(frozen=True)
class Benchmark:
    """What lm-evaluation-harness tells of a result. It `is_limited` if only some examples were used.

    `setup` has the further conditions that the file records.
    """

    task: str
    metric: str
    filter: str | None
    direction: Direction | None
    shots: int | None
    is_subtask: bool
    is_limited: bool
    setup: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Result:
    """One figure. `standard_error` and `examples` are its own, and are None where its record doesn't give them.

    Of a run's results under one key, the one with the highest `preference` was measured most like other runs' results,
    or is of the best checkpoint that the project tested.
    """

    key: str
    value: float
    weights: TestedWeights = FINAL
    standard_error: float | None = None
    examples: int | None = None
    benchmark: Benchmark | None = None
    preference: int = 0

    @property
    def shots(self) -> int | None:
        """Return how many solved examples each prompt began with."""
        if self.benchmark is None:
            return None
        return self.benchmark.shots

    @property
    def data_set(self) -> str:
        """Return the benchmark's task, or else the key's first word: `test` for `test_f1`."""
        if self.benchmark:
            return self.benchmark.task
        return re.split(r"[_./]", self.key)[0]

    @property
    def is_limited(self) -> bool:
        return self.benchmark is not None and self.benchmark.is_limited

    @property
    def setup(self) -> tuple[Condition, ...]:
        return self.benchmark.setup if self.benchmark else ()

    @property
    def method(self) -> Hashable:
        """Return a value that is equal for results whose records give the very same conditions."""
        return self.shots, self.examples, self.is_limited, self.setup

    @property
    def conditions(self) -> str:
        """Say how the result was measured, as far as that is known: `5-shot, 1,319 examples, chat template`."""
        return self.conditions_among(())

    def conditions_among(self, results: Sequence["Result"]) -> str:
        """Say how the result was measured, in enough detail to tell it from the others of its key."""
        parts = []
        if self.shots is not None:
            parts.append(f"{self.shots}-shot")
        if self.examples and self.is_limited:
            parts.append(f"only {words.count(self.examples, 'example')}")
        elif self.examples:
            parts.append(words.count(self.examples, "example"))
        elif self.is_limited:
            parts.append("only some examples")
        same_key = [result for result in results if result.key == self.key]
        parts += [_describe(condition, _ways_set(condition.name, same_key)) for condition in self.setup]
        return ", ".join(part for part in parts if part)


def _ways_set(name: str, results: Sequence[Result]) -> set[tuple[str, ...]]:
    """Return the different values that the results record for one condition."""
    return {condition.values for result in results for condition in result.setup if condition.name == name}


def _describe(condition: Condition, ways: set[tuple[str, ...]]) -> str:
    """Describe a condition by what sets it apart from the other `ways` in which it was set."""
    if len(ways) <= 1:
        return condition.name if condition.is_notable and condition.values else ""
    if not condition.values:
        return f"no {condition.name}"
    if condition.is_notable and ways == {(), condition.values}:
        return condition.name
    own_values = [value for value in condition.values if not all(value in way for way in ways)]
    return " ".join([condition.name, *(own_values or ["otherwise unset"])])


def are_measured_alike(results: Sequence[Result]) -> bool:
    """Tell whether nothing shows that these results differ in shots, examples or any other condition."""
    shots = {result.shots for result in results if result.shots is not None}
    sizes = {result.examples for result in results if result.examples}
    limits = {result.is_limited for result in results}
    conditions = {condition for result in results for condition in result.setup}
    has_one_setup = len(conditions) == len({condition.name for condition in conditions})
    return len(shots) <= 1 and len(sizes) <= 1 and len(limits) <= 1 and has_one_setup


def describe_conditions(results: Sequence[Result]) -> str:
    """Return the ways in which the results were measured, each once: `0-shot, 200 examples; 5-shot, 200 examples`."""
    distinct = list({result.method: result for result in results}.values())
    return "; ".join(dict.fromkeys(result.conditions_among(distinct) or "all examples" for result in distinct))


@dataclass(frozen=True)
class Results:
    """A run's results. Several may have one key: of other weights, or under other conditions.

    `chosen` has the one that stands for each key in a table, the most important first. `main_key` is set where a
    result is all that the run can show.
    """

    every: tuple[Result, ...]
    chosen: Mapping[str, Result]
    main_key: str | None

    @cached_property
    def values(self) -> dict[str, float]:
        return {key: result.value for key, result in self.chosen.items()}

    @property
    def contested_keys(self) -> set[str]:
        """Return the keys that the run was measured on in more than one way."""
        methods = {(result.key, result.method) for result in self.every}
        return {key for key, count in Counter(key for key, _ in methods).items() if count > 1}


def shared_methods(runs: Sequence[Results], baseline: Results | None = None) -> tuple[Result, ...]:
    """Return a result for each way of measuring that several runs share, where some run has a choice of ways.

    The ways of the baseline, which is one of `runs`, come first, and then those that most runs have.
    Runs that each show their result of the earliest way here are compared like for like.
    """
    contested_keys = {key for run in runs for key in run.contested_keys}
    by_key: dict[str, dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for number, run in enumerate(runs):
        for result in reversed(run.every):  # of ways that are equally common, the latest wins
            if result.key in contested_keys:
                by_key[result.key][number].append(result)

    ranked = []
    for by_run in by_key.values():
        examples = {result.method: result for results in by_run.values() for result in results}
        for example in examples.values():
            sharing = [runs[number] for number, results in by_run.items() if _has_alike(results, example)]
            if len(sharing) > 1:
                ranked.append(((any(run is baseline for run in sharing), len(sharing)), example))
    return tuple(example for _, example in sorted(ranked, key=itemgetter(0), reverse=True))


def _has_alike(results: Sequence[Result], example: Result) -> bool:
    return any(are_measured_alike([result, example]) for result in results)


def with_preference(result: Result, methods: Sequence[Result]) -> Result:
    """Return the result with a `preference` that is higher the earlier its way of measuring is among `methods`."""
    for position, example in enumerate(methods):
        if example.key == result.key and are_measured_alike([result, example]):
            return replace(result, preference=len(methods) - position)
    return result


def split_of(key: str) -> str:
    """Return the split that the key's prefix names: `test` for `test_f1`, and nothing for `macro_f1`."""
    prefix = key.partition("_")[0]
    return prefix if prefix in ("train", *HELD_OUT_SPLITS) else ""


def is_test_key(key: str) -> bool:
    """Tell whether the key's prefix names test data, as in `test_f1`."""
    return split_of(key) in TEST_SPLITS
