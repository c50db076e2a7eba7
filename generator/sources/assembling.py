"""A location's states and logs -> its runs, each with all the accounts of it."""

from dataclasses import dataclass, replace

from generator.model.run import Run
from generator.readers.base import Record
from generator.readers.sidecars import checkpoint_step
from generator.sources.folder import SavedRun
from generator.sources.joining.account import Account
from generator.sources.joining.grouping import find_hosts
from generator.sources.joining.merging import merge
from generator.sources.location import Location, Place
from generator.sources.neighbours import with_neighbours
from generator.sources.paths import names_in
from generator.sources.reruns import share_folder


@dataclass(frozen=True, eq=False)
class Assembly:
    """A run, and the accounts that it was merged from. `saved` is its state, if it has one."""

    run: Run
    accounts: list[Account]
    saved: SavedRun | None


def assemble(location: Location, saved_runs: list[SavedRun], log_accounts: list[Account]) -> list[Assembly]:
    """The runs with states in the order given, and then the others in the order in which they ran."""
    state_accounts = [Account(Record(saved.run, start_step=0), (Place(saved.state),)) for saved in saved_runs]
    groups = _groups(state_accounts, log_accounts)

    assemblies = [_with_state(saved, group) for saved, group in zip(saved_runs, groups, strict=False)]
    own_groups = [group for group in groups[len(saved_runs) :] if own_accounts(location, group)]
    own_groups.sort(key=lambda group: log_accounts.index(own_accounts(location, group)[0]))
    assemblies += [Assembly(merge(group), group, None) for group in own_groups]
    owner = owner_of_folder(assemblies)
    if owner is not None and owner.saved is None and not location.is_lone_file:
        assemblies[assemblies.index(owner)] = replace(owner, run=_with_folder(location, owner.run))
    runs = share_folder(location, [assembly.run for assembly in assemblies])
    return [replace(assembly, run=run) for assembly, run in zip(assemblies, runs, strict=True)]


def own_accounts(location: Location, accounts: list[Account]) -> list[Account]:
    """The accounts that the location does not merely borrow, with those that only repeat another last."""
    own = [account for account in accounts if any(place.file in location.logs for place in account.places)]
    return sorted(own, key=lambda account: account.record.may_repeat)


def owner_of_folder(assemblies: list[Assembly]) -> Assembly | None:
    """The run that the weights and settings at the top of the folder belong to, if that can be told.

    The Trainer writes its README along with them.
    """
    if len(assemblies) == 1 or (assemblies and assemblies[0].saved):
        return assemblies[0]
    for assembly in assemblies:
        if "card" in assembly.run.read_from:
            return assembly
    return None


def _groups(state_accounts: list[Account], log_accounts: list[Account]) -> list[list[Account]]:
    """The accounts of each run, those with a state first."""
    if not log_accounts:
        return [[account] for account in state_accounts]
    # Where a rerun logged the same values, the files that it overwrote are those of the later launch.
    accounts = [*state_accounts, *reversed(log_accounts)]
    anchors = set(range(len(state_accounts)))
    hosts = find_hosts([[account] for account in accounts], anchors, lie_apart=False)
    groups = {index: [account] for index, account in enumerate(accounts) if index not in hosts}
    for guest, host in hosts.items():
        groups[host].append(accounts[guest])
    return list(groups.values())


def _with_state(saved: SavedRun, group: list[Account]) -> Assembly:
    run = merge(group)
    if run.step == saved.run.step:
        return Assembly(replace(run, notices=(*saved.gaps, *run.notices)), group, saved)
    later_checkpoints = {step: name for step, name in saved.later_checkpoints.items() if step <= run.step}
    return Assembly(replace(run, checkpoint_folders={**run.checkpoint_folders, **later_checkpoints}), group, saved)


def _with_folder(location: Location, run: Run) -> Run:
    """A run that has no state, with the checkpoints and settings in its folder."""
    checkpoints = {}
    for name in names_in(location.path):
        step = checkpoint_step(name)
        if step is not None and run.timeline.has_steps and step <= run.step:
            checkpoints[step] = name
    folders = [location.path, *(location.path / name for name in checkpoints.values())]
    return with_neighbours(replace(run, checkpoint_folders=checkpoints), folders)
