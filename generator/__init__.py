"""Trainer Report: a static report site for model training runs.

Only the names here are public. They load on first use, so that `--help` and worker processes start quickly.
"""

from typing import TYPE_CHECKING, Any

from generator.model.errors import ReportError

if TYPE_CHECKING:
    from generator.api import build_site, load, summarize

__all__ = ["ReportError", "build_site", "load", "summarize"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from generator import api

    return getattr(api, name)
