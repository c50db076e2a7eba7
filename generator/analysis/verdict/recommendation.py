"""The middle of a verdict: which weights to take, and on what ground. Every run gets an action."""

from dataclasses import dataclass

from generator.analysis.facts import Facts
from generator.analysis.verdict.evaluated import recommend_evaluated
from generator.analysis.verdict.tested import recommend_tested
from generator.analysis.verdict.unevaluated import recommend_by_training, recommend_without_score
from generator.model import words
from generator.model.finding import Diagnosis


@dataclass(frozen=True)
class Recommendation:
    """`told_rules` are the rules whose findings the text already tells, so that the caveat doesn't repeat them."""

    text: str
    told_rules: tuple[str, ...] = ()


def recommend(facts: Facts, diagnosis: Diagnosis) -> Recommendation:
    """What to do with the run."""
    voiding = diagnosis.voided_by
    if voiding:
        text = f"This is no result: {voiding.gist}. Fix that and train again."
        return Recommendation(text, told_rules=(voiding.rule,))

    lack_of_gain = diagnosis.lack_of_gain
    if lack_of_gain:
        text = f"Nothing shows that training helped: {lack_of_gain.gist}. {_compare_with_initial_model(facts)}"
        return Recommendation(text, told_rules=(lack_of_gain.rule, "metrics-disagree", "still-improving"))

    if facts.scoring_result:
        text = recommend_tested(facts, facts.scoring_result)
        return Recommendation(text, told_rules=("best-not-saved", "metrics-disagree", "tail-not-evaluated"))

    metric = facts.headline
    score = facts.score
    if metric is None or score is None:
        return Recommendation(recommend_without_score(facts))
    if facts.scored_on_training:
        return Recommendation(recommend_by_training(facts, metric, score))

    text = recommend_evaluated(facts, metric, score)
    if facts.checkpoint is None or facts.checkpoint != facts.advised:
        return Recommendation(text, told_rules=("best-not-saved",))
    return Recommendation(text)


def _compare_with_initial_model(facts: Facts) -> str:
    """The action for a run that may have learned nothing. It names the weights to try, and what they scored."""
    checkpoint = facts.advised
    weights = "its weights"
    if checkpoint:
        weights = checkpoint.name
    metric = facts.wanted_result if facts.scoring_result else facts.headline
    if checkpoint and checkpoint.value is not None and metric:
        weights += f" ({metric.label} {words.number(checkpoint.value)})"
    if checkpoint and checkpoint.proviso:
        weights += f"{checkpoint.proviso},"
    return f"Compare {weights} with the initial model before you ship."
