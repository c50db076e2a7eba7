"""Names turned into addresses that are safe on GitHub Pages, on Windows and on case-insensitive disks."""

import hashlib
import itertools
import re
import unicodedata

MAX_LENGTH = 100
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")
_SAFE = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9_-])?")


def is_safe(address: str) -> bool:
    return bool(_SAFE.fullmatch(address)) and len(address) <= MAX_LENGTH and not _WINDOWS_DEVICE.match(address)


def slug(text: str) -> str:
    """A word in another script becomes a short hash, so that it neither vanishes nor depends on other runs."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).lower()
    plain = re.sub(r"[^\W\x00-\x7f]+", lambda word: f"-{_digest(word[0])}-", plain)
    plain = re.sub(r"[^a-z0-9._]+", "-", plain).strip("._-") or "run"
    if len(plain) > MAX_LENGTH:
        plain = f"{plain[: MAX_LENGTH - 7]}-{_digest(text)}"
    return _WINDOWS_DEVICE.sub(r"\1-run", plain, 1) if _WINDOWS_DEVICE.match(plain) else plain


def claim(wanted: str, taken: set[str]) -> str:
    """Take `wanted`, or on a clash the first free one of `wanted-2`, `wanted-3`, …"""
    choices = itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2)))
    free = next(choice for choice in choices if choice.lower() not in taken)
    taken.add(free.lower())
    return free


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
