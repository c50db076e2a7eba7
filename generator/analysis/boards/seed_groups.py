"""A board's rows: each set of repeats with its mean, its spread and a name."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from generator.analysis.boards.names import stem
from generator.analysis.boards.repeats import repeat_kind
from generator.analysis.stats.significance import standard_deviation
from generator.model import words
from generator.model.board import Place, SeedGroup
from generator.model.report import Report
from generator.model.settings import Value, shaping

MOST_SETTINGS_IN_A_NAME = 3


def varied_settings(reports: Sequence[Report]) -> tuple[str, ...]:
    """The settings in which these runs differ. One that a run doesn't record is unknown for it, not different."""
    values_by_key: dict[str, set[Value]] = defaultdict(set)
    for report in reports:
        for key, value in shaping(report.settings).items():
            values_by_key[key].add(value)
    return tuple(key for key, values in values_by_key.items() if len(values) > 1)


def form_seed_groups(
    repeat_sets: Sequence[Sequence[Report]], places: Sequence[Place], varied: Sequence[str], prefix: str
) -> list[SeedGroup]:
    """A seed group for each set of repeats, not yet ranked. Repeats that all diverged make no group."""
    place_by_id = {place.report.identity.id: place for place in places}
    names = _distinct_names(repeat_sets, varied, prefix)

    seed_groups = []
    for name, repeats in zip(names, repeat_sets, strict=True):
        placed = []
        diverged = []
        for report in repeats:
            if report.identity.id in place_by_id:
                placed.append(place_by_id[report.identity.id])
            else:
                diverged.append(report)
        if not placed:
            continue
        placed.sort(key=lambda place: place.rank)
        mean = statistics.fmean(place.score for place in placed)
        seed_groups.append(SeedGroup(name, repeat_kind(repeats), tuple(placed), tuple(diverged), mean, _spread(placed)))
    return seed_groups


def _spread(places: Sequence[Place]) -> float | None:
    if len(places) == 1:
        return None
    return standard_deviation([place.score for place in places])


def _distinct_names(repeat_sets: Sequence[Sequence[Report]], varied: Sequence[str], prefix: str) -> list[str]:
    """For each set, the best of its possible names that no other set could have."""
    choices_of_sets = [_possible_names(repeats, varied, prefix) for repeats in repeat_sets]
    claims: Counter[str] = Counter()
    for choices in choices_of_sets:
        claims.update(set(choices))

    names = []
    for choices in choices_of_sets:
        unique_choices = [name for name in choices if claims[name] == 1]
        if unique_choices:
            names.append(unique_choices[0])
        else:
            names.append(choices[-1])
    return names


def _possible_names(repeats: Sequence[Report], varied: Sequence[str], prefix: str) -> list[str]:
    """Names for a set of repeats, the best first: its settings, what its runs' names share, or one of those names."""
    first_name = min(report.identity.name for report in repeats).removeprefix(prefix)
    if len(repeats) == 1:
        return [first_name]

    names = []
    settings = repeats[0].settings
    are_few = 0 < len(varied) <= MOST_SETTINGS_IN_A_NAME
    if are_few and all(key in settings for key in varied):
        names.append(words.named_settings(settings, varied))

    shared_name, sharers = Counter(stem(report).removeprefix(prefix) for report in repeats).most_common(1)[0]
    if sharers > 1 and len(shared_name) > 1:  # a lone letter is what remains of a seed's mark, as in `s42`
        names.append(shared_name)

    others = words.count(len(repeats) - 1, f"other {repeat_kind(repeats)}")
    names.append(f"{first_name} and {others}")
    return names
