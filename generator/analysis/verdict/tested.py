"""The recommendation for a run that is scored on a result measured after training."""

from generator.analysis.facts import Facts
from generator.model import words
from generator.model.results import Result


def recommend_tested(facts: Facts, result: Result) -> str:
    """Names only the weights that the result was measured on, whichever the log would pick."""
    weights = result.weights
    figure = f"{facts.metrics[result.key].label} {words.number(result.value)}"
    if not weights.are_known:
        return f"It has {figure}, measured on {weights.name}. The files don't tell which step that is."
    if facts.is_deleted(weights):
        return f"It has {figure}, measured on {weights.name}, which has since been deleted. Test the weights left."

    proviso = facts.advised.proviso if facts.advised else ""
    sentences = [f"Use {weights.name}{proviso}: {figure}, measured after training."]
    by_log = facts.checkpoint
    if facts.headline and by_log and weights.step is not None and by_log.step != weights.step:
        rival = f"Going by {facts.headline.label}, it would be {by_log.name}"
        if not any(other.key == result.key and other.weights.step == by_log.step for other in facts.results):
            rival += ", which has no such result"
        sentences.append(f"{rival}.")
    return " ".join(sentences)
