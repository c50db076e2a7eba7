"""Users' text, made safe for HTML and for Markdown."""

import re
from functools import lru_cache
from typing import Any

from markupsafe import Markup, escape

LONG_NAME = 16


@lru_cache(maxsize=256)
def from_markdown(text: str) -> Markup:
    if not text:
        return Markup()
    from generator.site import notes  # slow to load, and many sites have no notes

    return notes.render(text)


def plain_text(text: str) -> str:
    """Markdown without its markup, on one line."""
    return from_markdown(text).striptags()


def with_code(text: str) -> Markup:
    """The tool's own sentences put the names of settings in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def breakable(name: str) -> Markup:
    """A long name wraps best where its parts meet."""
    safe = escape(name)
    return Markup(re.sub(r"(?<=[/_])(?=\w)", "<wbr>", safe)) if len(name) > LONG_NAME else safe


def emphasise(sentence: str, subject: str) -> Markup:
    """A run's name can look like anything, so it is set in bold where it opens a sentence."""
    rest = sentence.removeprefix(subject)
    return Markup("<b>{}</b>{}").format(subject, rest) if rest != sentence else escape(sentence)


def as_markdown(value: Any) -> str:
    """Text that stays text in a model card, also within a table. The Hub renders `$` as mathematics."""
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())
    text = re.sub(r"[&<>$~|@]|:(?=//)|(?<=www)\.", lambda match: f"&#{ord(match[0])};", text)
    return re.sub(r"[\\`*\[\]{}]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
