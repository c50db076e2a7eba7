"""Accounts -> groups, each of which tells of one run."""

from collections.abc import Sequence

import numpy as np

from generator.readers import KINDS
from generator.sources.joining.account import Account
from generator.sources.joining.agreement import Agreement, compare, tolerance
from generator.sources.joining.resumes import have_same_settings, may_resume

Group = Sequence[Account]

# How many different values must agree. Records that lie apart need more, since runs with one seed start alike.
EVIDENCE_IN_ONE_PLACE = 1
EVIDENCE_APART = 2
EVIDENCE_BEFORE_REDONE_ROWS = 3

_OPENING_KEYS = ("loss", "eval_loss")
_OPENING_ROWS = 3


def find_hosts(groups: Sequence[Group], anchors: set[int], *, lie_apart: bool) -> dict[int, int]:
    """For each group that tells of another's run, the index of that other group, its host.

    An anchor may be a host, but never joins another: it has a state, or a name that the user gave it.
    """
    openings = _Openings(groups)
    members = {index: list(groups[index]) for index in sorted(anchors)}
    hosts: dict[int, int] = {}
    guests = [index for index in range(len(groups)) if index not in anchors]
    for index in sorted(guests, key=lambda index: _turn(groups[index])):
        candidates = {hosts.get(other, other) for other in openings.like(index)}
        candidate_groups = {other: members[other] for other in sorted(candidates) if other in members}
        host = _best_host(groups[index], candidate_groups, lie_apart)
        if host is None:
            members[index] = list(groups[index])
        else:
            hosts[index] = host
            members[host] += groups[index]
    return hosts


class _Openings:
    """The first few losses of every group, by which nearly all pairs of groups are told apart at once."""

    def __init__(self, groups: Sequence[Group]) -> None:
        shape = (len(groups), len(_OPENING_KEYS), _OPENING_ROWS)
        self._values = np.full(shape, np.nan)
        self._tolerances = np.zeros(shape)
        for index, group in enumerate(groups):
            for account in group:
                if account.start() == 0:
                    self._note(index, account)

    def _note(self, index: int, account: Account) -> None:
        for key_index, key in enumerate(_OPENING_KEYS):
            if key == "loss" and account.record.has_stale_loss:
                continue
            values = account.run.history.series(key).finite.after(0).values[:_OPENING_ROWS]
            self._values[index, key_index, : len(values)] = values
            self._tolerances[index, key_index, : len(values)] = tolerance(values, account.record.rounding)

    def like(self, index: int) -> list[int]:
        """The groups that are not known to open differently from this one."""
        differs = np.abs(self._values - self._values[index]) > self._tolerances + self._tolerances[index]
        alike: list[int] = np.flatnonzero(~differs.any(axis=(1, 2))).tolist()
        return alike


def _turn(group: Group) -> tuple[bool, bool, int]:
    """A key that lets whole runs and trusted formats choose first. The start of a run may fit several runs."""
    starts_late = all(account.start() > 0 for account in group)
    has_ended = any(account.run.ended for account in group)
    return starts_late, not has_ended, min(KINDS.index(account.kind) for account in group)


def _best_host(guest: Group, candidates: dict[int, list[Account]], lie_apart: bool) -> int | None:
    needed = EVIDENCE_IN_ONE_PLACE
    if lie_apart:
        needed = EVIDENCE_APART
    fits = {}
    resumed = []
    for index, host in candidates.items():
        evidence = _evidence(guest, host, lie_apart)
        if evidence is not None and evidence >= needed:
            fits[index] = (evidence, _shared_path_length(guest, host), -abs(_reach(guest) - _reach(host)))
        elif _continues(host, guest, lie_apart, agrees=evidence is not None):
            resumed.append(index)
    if fits:
        return max(fits, key=lambda index: fits[index])
    if len(resumed) == 1:  # with no value in common, only a lone candidate can be believed
        return resumed[0]
    return None


def _evidence(guest: Group, host: Group, lie_apart: bool) -> int | None:
    """On how many values the groups agree; None if they can't be of one run."""
    was_resumed = any(account.includes_a_resume for account in (*guest, *host))
    most_values = 0
    for ours in guest:
        if any(_are_other_launches(ours, theirs, lie_apart, was_resumed) for theirs in host):
            return None
        agreements = {theirs: compare(ours, theirs) for theirs in host}
        if _is_contradicted(ours, agreements):
            return None
        for agreement in agreements.values():
            most_values = max(most_values, _weight_of(ours, agreement))
    return most_values


def _is_contradicted(account: Account, agreements: dict[Account, Agreement]) -> bool:
    """Whether the account conflicts with any of the others, for no reason that a resume explains."""
    # Rows that the state shows to have been redone differ from its other records as well.
    for other, agreement in agreements.items():
        if _was_redone(account, other, agreement):
            return False
    return any(agreement.conflict for agreement in agreements.values())


def _weight_of(account: Account, agreement: Agreement) -> int:
    """For how many values the account's agreement with another counts."""
    value_count = len(agreement.values)
    if account.kind == "card" and agreement.is_flat:
        return max(value_count, EVIDENCE_IN_ONE_PLACE)  # a dead run's README has nothing else to go by
    return value_count


def _are_other_launches(first: Account, second: Account, lie_apart: bool, was_resumed: bool) -> bool:
    """Whether the two are different runs whatever they logged, as a rerun with the same seed is.

    A run that `was_resumed`, as any account of it may show, can go on past an earlier end and with another plan.
    """
    if _are_launches_of_one_file(first, second):
        return True
    if first.kind == second.kind == "events" and not _overlap_in_time(first, second):
        return True
    if lie_apart and not have_same_settings(first, second):
        return True
    if was_resumed:
        return False

    if _ended_before(first, second) or _ended_before(second, first):
        return True
    plans = {first.run.max_steps, second.run.max_steps} - {None}
    return lie_apart and len(plans) > 1


def _are_launches_of_one_file(first: Account, second: Account) -> bool:
    """Whether one file has both, and neither may be a history that was printed afterwards."""
    if first.record.may_repeat or second.record.may_repeat:
        return False
    first_files = {place.file for place in first.places}
    return any(place.file in first_files for place in second.places)


def _overlap_in_time(first: Account, second: Account) -> bool:
    ours = first.run.history.wall_times
    theirs = second.run.history.wall_times
    if not ours or not theirs:
        return True
    return ours.value(0) <= theirs.value(-1) and theirs.value(0) <= ours.value(-1)


def _ended_before(short: Account, long: Account) -> bool:
    """Whether one closed its training at a step that the other passed."""
    if short.run.history.totals is None:
        return False
    if not (short.has_exact_steps and long.has_exact_steps):
        return False
    return long.run.step > short.run.step + (short.interval or short.run.step)


def _was_redone(launch: Account, other: Account, agreement: Agreement) -> bool:
    """Whether a launch that was cut off departs from a state only in its last rows, which a resume then redid."""
    if not agreement.conflict or other.kind != "state" or launch.run.ended or not launch.has_exact_steps:
        return False
    return launch.run.step <= other.run.step and len(agreement.values) >= EVIDENCE_BEFORE_REDONE_ROWS


def _continues(host: Group, guest: Group, lie_apart: bool, *, agrees: bool) -> bool:
    """Whether the guest resumes the host. Only a record of its own kind can have rows replaced by it."""
    earlier = max(host, key=lambda account: account.run.step)
    later = max(guest, key=lambda account: account.run.step)
    if not may_resume(earlier, later) or not (agrees or earlier.kind == later.kind):
        return False
    if not lie_apart:
        return agrees
    has_same_plan = earlier.run.max_steps is not None and earlier.run.max_steps == later.run.max_steps
    return has_same_plan and not earlier.run.ended


def _reach(group: Group) -> int:
    return max((account.run.step for account in group if account.run.timeline.has_steps), default=0)


def _shared_path_length(guest: Group, host: Group) -> int:
    """How many folders above them the two have in common."""
    return len(set(guest[0].places[0].file.parents) & set(host[0].places[0].file.parents))
