"""How a run fares against a baseline."""

from dataclasses import dataclass
from typing import Literal

BaselineVerdict = Literal["better", "worse", "same", "incomparable"]


@dataclass(frozen=True)
class Comparison:
    """`difference` is the run's score minus the baseline's, or None if they are incomparable.

    `reason` is a clause that explains the verdict, such as `it diverged`.
    """

    baseline_id: str
    verdict: BaselineVerdict
    difference: float | None
    reason: str
    has_tolerance: bool = False

    @property
    def label(self) -> str:
        """Words the verdict for people. `same` would claim more than a test or a tolerance shows."""
        if self.verdict != "same":
            return self.verdict
        if self.has_tolerance:
            return "within tolerance"
        return "no clear difference"

    @property
    def is_regression(self) -> bool:
        """Whether a gate should stop the run. It fails closed: a run must be shown to be no worse."""
        return self.verdict not in ("better", "same")

    @property
    def explanation(self) -> str:
        """The reason, as a clause that also makes sense without the verdict."""
        if self.verdict == "incomparable":
            return f"can't be compared, since {self.reason}"
        return self.reason
