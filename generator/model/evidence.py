"""How a fact about a run is known.

An observed fact stands in the run's files, and is stated. An inferred one follows only from what is usual, and is
worded as such: "if you kept it", "at least 8e-6". It never passes the gate, goes into a model card or grounds advice.
An unknown fact is None, and is left out.
"""

from typing import Literal

Evidence = Literal["observed", "inferred"]


def observed_if(is_shown: bool) -> Evidence:
    """Return the evidence for a fact that is known, given whether the run's files show it."""
    if is_shown:
        return "observed"
    return "inferred"
