"""Tell which run a row of scores is about, and which of its scores are new to that run."""

import re
from collections.abc import Mapping

from generator.model.main_metrics import (
    as_figure,
    canonical_name,
    is_same_figure,
    measure_name,
)
from generator.model.run import Run
from generator.readers.names import IDLE_WORD, LOG_WORD, phases_in

_NO_PART_OF_KEY = re.compile(
    rf"{IDLE_WORD}|{LOG_WORD}|classifier|experiments?|artifacts|tables|state|info(?:s|rmation)?|reports|detect"
)


def is_same_score(first: float, second: float) -> bool:
    """Tell whether the two are one figure, though one may be rounded or a percentage."""
    return is_same_figure(as_figure(first), as_figure(second))


def name_key(*parts: str) -> str:
    """Return what is equal for `ResNet-50`, `3. Train the ResNet50 model` and `logs/resnet50_history`."""
    unnumbered = " ".join(
        re.sub(r"^(?:\d+[_. -]+(?=[a-z]))?(?:fine-?tun(?:e|ing) )?|(?<!\S)a (?=\w)", "", part.lower()) for part in parts
    )
    found = re.findall(r"[^\W_]+", unnumbered)
    return "".join(word for word in found if word == "a" or not _NO_PART_OF_KEY.fullmatch(word))


def later_scores(run: Run, scores: Mapping[str, float]) -> dict[str, float]:
    """Return the scores if none names its data, and they were measured anew: none is a curve's best or last value."""
    if any(map(phases_in, scores)):
        return {}
    for key, series in (*run.history.evaluation.items(), *run.history.training.items()):
        values = series.finite.values
        logged = (values[-1], values.max(), values.min()) if len(values) else ()
        alike = [scores[own] for own in scores if measure_name(own) == measure_name(key)]
        if any(is_same_score(score, float(value)) for score in alike for value in logged):
            return {}
    return dict(scores)


def new_results(run: Run, scores: Mapping[str, float]) -> dict[str, float]:
    """Return the scores that the run lacks. A run that was evaluated in training only takes test scores."""
    known = {canonical_name(key) for key in (*run.history.evaluation, *(result.key for result in run.results))}
    return {
        key: value
        for key, value in scores.items()
        if canonical_name(key) not in known and (phases_in(key) == {"test_"} or not run.history.evaluation)
    }
