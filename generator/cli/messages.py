"""Lines for the terminal, in which users' text stays text."""

import re
import sys

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape sequences could move the cursor or recolour the screen, so they are spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def complain(level: str, line: str) -> None:
    print(f"{level}: {printable(line)}", file=sys.stderr, flush=True)
