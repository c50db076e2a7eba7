"""Write a run's sampled examples as the data that static/js/examples/data.js reads.

This file is the only part of a site that holds an example's text or id.
"""

from typing import Any

from generator.charts.data import script
from generator.model.predictions import Completions, Predictions, PredictionSet, Sample


def examples_file(predictions: Predictions) -> bytes | None:
    """Return the script with the run's samples, or None if the run has none, as without `show_examples`."""
    sets = [_set_data(one, one.sample) for one in predictions.sets if one.sample]
    completions = _completions_data(predictions.completions) if predictions.completions else None
    if not sets and not completions:
        return None
    return script("addExamples", {"sets": sets, "completions": completions})


def _set_data(one: PredictionSet, sample: Sample) -> dict[str, Any]:
    """Return the sample, and each example's right or wrong, by which the compare page finds where runs disagree."""
    orders = [
        {"by": order.by, "digest": order.digest, "isWeak": order.is_weak, "bits": "" if one.is_graded else order.packed}
        for order in one.outcomes
    ]
    return {
        "name": one.name,
        "metric": one.metric,
        "count": one.examples,
        "errorCount": None if one.accuracy is None else round(one.examples * (1 - one.accuracy)),
        "hasClasses": one.confusion is not None,
        "isGraded": one.is_graded,
        "orders": orders,
        "drawn": sample.drawn,
        "examples": sample.examples,
    }


def _completions_data(completions: Completions) -> dict[str, Any] | None:
    steps = [
        {"step": step.step, "count": step.completions, "completions": step.sample}
        for step in completions.steps
        if step.sample
    ]
    if not steps:
        return None
    return {
        "rewards": [reward.name for reward in completions.rewards],
        "stepCount": len(completions.steps),
        "steps": steps,
    }
