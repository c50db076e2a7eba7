"""The failures that are the user's to fix."""


class ReportError(Exception):
    """The work failed and nothing was changed. The message names the place, the cause and the remedy."""


class UnreadableError(Exception):
    """One file can't be used. The message gives cause and remedy but no path, so it may be published."""
