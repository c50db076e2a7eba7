"""What the rules found in a run."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")  # worst first


@dataclass(frozen=True)
class Finding:
    """`gist` is the finding in a few words, for the verdict. A finding about the whole run is not `local`.

    It `voids_score` if the score is then no result: the run is dead, or its reward rose through format alone.
    It `shows_no_gain` if the score stands, but nothing in the log shows that training improved it.
    It `steers_weights` if its advice opens with the weights to take. `sound_until` is set if it shows that the
    weights after that step are harmed for good.
    """

    rule: str
    level: Level
    step: int
    end_step: int
    message: str
    advice: str
    gist: str
    local: bool = True
    voids_score: bool = False
    shows_no_gain: bool = False
    steers_weights: bool = False
    sound_until: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    """The findings, worst first, and the names of the rules that the run logged enough for.

    `voided_by` is the finding that makes the score no result. It is kept even if its rule is ignored.
    `ignored` names the rules that the config turns off for this run.
    """

    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    has_enough_rows: bool
    voided_by: Finding | None = None
    ignored: frozenset[str] = frozenset()

    @property
    def voids_score(self) -> bool:
        return self.voided_by is not None

    @property
    def lack_of_gain(self) -> Finding | None:
        """The finding, if there is one, which says that training brought no gain."""
        for finding in self.findings:
            if finding.shows_no_gain:
                return finding
        return None

    @property
    def worst(self) -> Finding | None:
        if not self.findings:
            return None
        return self.findings[0]

    @property
    def has_warning_or_error(self) -> bool:
        return any(finding.level != "note" for finding in self.findings)
