"""Numbers, durations and lists as a reader wants them."""

import math
import re
from collections.abc import Sequence

from generator.model.settings import Value


def number(value: float, digits: int = 4) -> str:
    """A measurement: `0.4050`, `220.3`, `5e-5`."""
    size = abs(value)
    if 1e-3 <= size < 10.0 ** (digits - 1):
        return f"{value:#.{digits - (size < 0.1 and digits > 3)}g}".rstrip(".")
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "infinite"
    if size == 0:
        return "0"
    return f"{value:,.0f}" if 1 <= size < 1e7 else scientific(value, min(digits, 3))


def rough(value: float) -> str:
    """A figure in passing: `1.6`, `220`, `0.77`."""
    return number(value, 2)


def gap(first: float, second: float) -> str:
    """The distance between two measurements, in their own notation."""
    distance = abs(first - second)
    return f"{distance:.5f}".rstrip("0") if 1e-5 <= distance < 1e-3 <= abs(first) else rough(distance)


def scientific(value: float, digits: int = 3) -> str:
    return re.sub(r"\.?0*e\+?(-?)0*(?=\d)", r"e\1", f"{value:.{max(digits, 2) - 1}e}")


def apart(first: float, second: float) -> tuple[str, str]:
    """Two measurements, with the digits that it takes to tell them apart."""
    digits = next((n for n in range(4, 9) if number(first, n) != number(second, n)), 4)
    return number(first, digits), number(second, digits)


def mean_and_spread(mean: float, spread: float) -> str:
    """`0.981 ± 0.003`: three digits, or as many as show the spread."""
    if not (1e-3 <= abs(mean) < 1e7 and 1e-7 < spread < 1e7):
        return f"{number(mean)} ± {rough(spread)}"
    decimals = max(0, 2 - math.floor(math.log10(abs(mean))), -math.floor(math.log10(spread)))
    return f"{mean:,.{decimals}f} ± {spread:,.{decimals}f}"


def setting(value: Value, key: str = "") -> str:
    """A setting as one would type it: `2e-3`, `0.1`, `true`. Learning rates are compared by their exponents."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return (
            scientific(value)
            if 0 < abs(value) < (1 if key.endswith(("learning_rate", "lr")) else 0.01)
            else f"{value:.6g}"
        )
    return str(value)


def percent(share: float) -> str:
    return f"{share:,.0%}" if abs(share) >= 0.095 else f"{share:.1%}" if abs(share) >= 0.001 else "under 0.1%"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{rough(seconds)} s"
    whole, minutes, hours = round(seconds), round(seconds / 60), round(seconds / 3600)
    if whole < 600:
        return f"{whole // 60} min {whole % 60} s"
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min" if hours < 48 else f"{hours // 24:,} d {hours % 24} h"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def span(first: int, last: int) -> str:
    return f"step {first:,}" if first == last else f"steps {first:,}–{last:,}"


def listing(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`; past `most` items, `a, b and 7 more`."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else list(items)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def capital(text: str) -> str:
    """Begin a sentence, but leave a spelling such as `mAP` alone."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def magnitude(amount: int) -> str:
    """`1.44 million`."""
    for size, name in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if amount >= size:
            return f"{number(amount / size, 3)} {name}"
    return f"{amount:,}"
