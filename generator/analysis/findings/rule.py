"""What a rule is, and how one is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from generator.analysis.facts import Facts
from generator.model.finding import Finding, Level


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What a rule saw in a run. The fields are a `Finding`'s; `level` is only given where it isn't the rule's own."""

    step: int
    end_step: int
    message: str
    advice: str
    gist: str
    local: bool = True
    level: Level | None = None
    voids_score: bool = False
    shows_no_gain: bool = False
    steers_weights: bool = False
    sound_until: int | None = None


Check = Callable[[Facts], Iterable[Observation]]


@dataclass(frozen=True)
class Rule:
    """One thing to look for in a run.

    `needs` tells whether the run logged enough for the rule; only then is it named as checked. `silenced_by` names the
    earlier rules whose findings would already explain this one's, so that one cause gives one finding.
    """

    name: str
    level: Level
    title: str
    description: str
    needs: Callable[[Facts], bool]
    silenced_by: tuple[str, ...]
    check: Check

    def apply(self, facts: Facts) -> list[Finding]:
        """This rule's findings in a run."""
        return [self._finding(observation) for observation in self.check(facts)]

    def _finding(self, observation: Observation) -> Finding:
        return Finding(
            rule=self.name,
            level=observation.level or self.level,
            step=observation.step,
            end_step=observation.end_step,
            message=observation.message,
            advice=observation.advice,
            gist=observation.gist,
            local=observation.local,
            voids_score=observation.voids_score,
            shows_no_gain=observation.shows_no_gain,
            steers_weights=observation.steers_weights,
            sound_until=observation.sound_until,
        )


def rule(
    *,
    name: str,
    level: Level,
    title: str,
    description: str,
    needs: Callable[[Facts], bool],
    silenced_by: tuple[str, ...],
) -> Callable[[Check], Rule]:
    """A decorator that turns a check into a `Rule`, so that all about a rule stands above its code."""

    def declare(check: Check) -> Rule:
        return Rule(name, level, title, description, needs, silenced_by, check)

    return declare


def by_trainer(facts: Facts, *, trainer: str, otherwise: str) -> str:
    """The words that fit the run: the Trainer's arguments and habits mean nothing to a reader with another loop."""
    if facts.run.trainer is None:
        return otherwise
    return trainer
