"""The failures that are the user's to fix."""

import difflib
from collections.abc import Iterable

from generator.model import words


class ReportError(Exception):
    """The work failed and nothing was changed. The message names the place, the cause and the remedy."""


class NoRunsError(ReportError):
    """There is no run to report on, though a training that has just started may yet write one."""


class UnreadableError(Exception):
    """One file can't be used. The message gives cause and remedy but no path, so it may be published."""


class BadSourceError(UnreadableError):
    """A SOURCE leads to no run, as opposed to a server that fails for now."""


class EmptySourceError(BadSourceError):
    """A SOURCE is missing or holds no record so far."""


def suggestion(word: str, choices: Iterable[str], most: int = 12) -> str:
    """Return a phrase that offers the nearest choice, or else lists up to `most` of them.

    The word itself is never offered: it was just turned down.
    """
    others = [choice for choice in choices if choice != word]
    if not others:
        return "there is no other to choose"
    parts = [part.strip() for part in word.split(",")]
    if len(parts) > 1 and any(part in others for part in parts):
        return "that is several names; where a list is taken, write `a b` in a command and `[a, b]` in a file"
    nearest = difflib.get_close_matches(word.lower(), others, n=1)
    if nearest:
        return f"did you mean `{nearest[0]}`?"
    return f"the choices are {words.listing(others, most)}"
