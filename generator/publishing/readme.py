"""A model card's README, edited in place: all that is not ours stays byte for byte."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from generator.model.errors import UnreadableError

START = "<!-- trainer-report:start -->"
END = "<!-- trainer-report:end -->"

_OPENING = re.compile(r"\s*---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_FENCE = re.compile(r"(?m)^ {0,3}(?:```|~~~)")
_QUOTED = r"(?ms:^ {0,3}(?P<fence>```+|~~~+).*?^ {0,3}(?P=fence))|`+[^`\n]+`+"


@dataclass(frozen=True)
class Readme:
    """The parts join to the whole text. Without front matter, `opening` is at most a byte-order mark."""

    opening: str
    front_matter: str
    closing: str
    body: str
    newline: str

    def joined(self, front_matter: str, body: str) -> str:
        if front_matter and not self.closing:
            fence = f"---{self.newline}"
            return f"{self.opening}{fence}{front_matter}{fence}{self.newline}{body}"
        closing = self.closing + self.newline * (bool(self.closing) and not self.closing.endswith("\n"))
        return f"{self.opening}{front_matter}{closing}{body}"


def split(text: str) -> Readme:
    mark = "\ufeff" * text.startswith("\ufeff")
    newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    opening = _OPENING.match(text, len(mark))
    if not opening:
        return Readme(mark, "", "", text[len(mark) :], newline)
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise UnreadableError("its front matter opens with `---` and never closes; add the closing `---` line")
    return Readme(
        text[: opening.end()], text[opening.end() : closing.start()], closing[0], text[closing.end() :], newline
    )


def with_section(readme: Readme, section: str) -> str:
    """The body, with `section` between our markers. If there are none yet, it goes last."""
    body, newline = readme.body, readme.newline
    block = f"{START}\n\n{section}\n{END}".replace("\n", newline)
    markers = list(_markers(body))
    if not markers:
        if _FENCE.search(re.sub(_QUOTED, "", body)):
            raise UnreadableError("a code fence in it is never closed, and would swallow the report; close it")
        gap = "" if not body or body.endswith(newline * 2) else newline * (2 - body.endswith("\n"))
        return f"{body}{gap}{block}{newline}"
    if [marker for marker, _ in markers] != [START, END]:
        raise UnreadableError(f"needs `{START}` once and `{END}` once after it; repair the two, or remove both")
    return body[: markers[0][1]] + block + body[markers[1][1] + len(END) :]


def _markers(body: str) -> Iterator[tuple[str, int]]:
    """A marker that is quoted as code is none."""
    for match in re.finditer(f"{_QUOTED}|{START}|{END}", body):
        if match[0] in (START, END):
            yield match[0], match.start()
