"""Read the comparison of models in a text file: printed tables, or scores below each model's name."""

import re
from collections.abc import Sequence

from generator.readers.comparisons.scores import Comparison, compared
from generator.readers.notebook_scores import printed_scores, tables_in_text
from generator.readers.table_columns import public_label

MOST_TITLE_WORDS = 3
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_WORD = re.compile(r"[^\W_][\w-]*+")
_ASIDE = re.compile(r"\([^()]*+\)")
_PART_OF_TABLE = re.compile(r"[|│┃\t]|\S {2,}+\S")
_EPOCH = re.compile(r"(?i)\b(?:epoch|step|iter(?:ation)?)\W{1,4}\d")


def comparison_in_text(text: str) -> Comparison | None:
    """Return the text's only comparison, or its tables as one if their titles tell them apart."""
    tables: list[tuple[str, Comparison]] = []
    title = ""
    for paragraph in _BLANK_LINE.split(text):
        opening = next(filter(_WORD.search, paragraph.splitlines()), "").strip()
        title = title if _PART_OF_TABLE.search(opening) else opening
        tables += [(title, table) for table in tables_in_text(paragraph)]
    if tables:
        return tables[0][1] if len(tables) == 1 else _joined(tables)
    if len(_EPOCH.findall(text)) > 1:
        return None  # a log
    rows = [row for row in printed_scores(text, "", trusts_banners=True) if row.name]
    is_clear = len({row.name for row in rows}) == len(rows) and all(row.scores for row in rows)
    comparison = compared(rows) if is_clear else None
    return comparison if comparison and len(comparison.rows) > 1 else None


def _joined(tables: Sequence[tuple[str, Comparison]]) -> Comparison | None:
    """Join tables on one metric. Each may be of other data, so its rows get the words that only its title has."""
    titles = [_WORD.findall(_ASIDE.sub("", title)) for title, _ in tables]
    shared = set(titles[0]).intersection(*titles)
    labels = [public_label(" ".join([word for word in own if word not in shared][:MOST_TITLE_WORDS])) for own in titles]
    if not all(labels) or len(set(labels)) < len(labels):
        return None
    rows = [
        row._replace(name=f"{row.name} ({label})", settings={"dataset": label, **row.settings})
        for label, (_, table) in zip(labels, tables, strict=True)
        for row in (*table.rows, *table.scored_otherwise)
    ]
    return compared(rows)
