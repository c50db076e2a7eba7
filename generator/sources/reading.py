"""A job -> its runs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from generator import readers
from generator.model.errors import UnreadableError
from generator.model.results import FINAL, IN_OWN_FOLDER, TestedWeights
from generator.model.run import Identity, Run, Skipped
from generator.readers import state
from generator.sources.assembling import Assembly, assemble, own_accounts, owner_of_folder
from generator.sources.folder import SavedRun, checkpoint_of, read_states
from generator.sources.jobs import Job
from generator.sources.linking import Trace, trace_of
from generator.sources.location import readable, without_host
from generator.sources.logs import read_logs
from generator.sources.naming import further_identity, log_labels
from generator.sources.results import with_result_files


@dataclass(frozen=True)
class Reading:
    """A job's runs, with a trace of each if the job asks for that; or the files for whose sake it has none.

    A job whose logs were only found, and hold no run, gives neither.
    """

    runs: list[tuple[Identity, Run]] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def read_job(job: Job) -> Reading:
    """Read the job's files, and join the records that tell of one run. A folder or a file can hold several runs."""
    states = read_states(job.location)
    logs = read_logs(job.location)
    newest_state_failure = list(states.failures.items())[:1]
    failures = dict(newest_state_failure) | logs.failures
    assemblies = assemble(job.location, states.runs, logs.accounts)
    if not assemblies:
        return Reading(skipped=_skipped(job, failures))

    reading = Reading()
    for assembly, identity in zip(assemblies, _identities(job, assemblies), strict=True):
        if _was_lent(job, assembly):
            continue
        run = replace(assembly.run, settings={**assembly.run.settings, **job.hyperparameters})
        run = with_result_files(run, job, _top_weights(assembly, assemblies))
        if not reading.runs:
            unused = [f"{_public_path(job, path)} was not used: {reason}." for path, reason in failures.items()]
            run = replace(run, notices=(*run.notices, *unused))
        reading.runs.append((identity, run))
        if job.is_traced:
            is_anchor = assembly.saved is not None or (job.is_named and identity == job.identity)
            reading.traces.append(trace_of(assembly.accounts, is_anchor=is_anchor))
    return reading


def read_model_folder(folder: Path) -> Run | None:
    """The run that the state at the top of a model's folder records, if there is one."""
    try:
        return state.read_state(folder / state.STATE_FILE)
    except UnreadableError:
        return None


def _identities(job: Job, assemblies: list[Assembly]) -> list[Identity]:
    """The run that the place stands for has the job's own identity. Every other adds a label to it."""
    main = owner_of_folder(assemblies)
    if main is None and job.is_named:
        main = assemblies[-1]
    labels = [checkpoint_of(assembly.saved.state) or "root" for assembly in assemblies if assembly.saved]
    first_accounts = [own_accounts(job.location, assembly.accounts)[0] for assembly in assemblies[len(labels) :]]
    labels += log_labels(job.location, first_accounts)

    identities = []
    for assembly, label in zip(assemblies, labels, strict=True):
        if assembly is main:
            identities.append(job.identity)
        else:
            identities.append(further_identity(job.identity, label))
    return identities


def _top_weights(assembly: Assembly, assemblies: list[Assembly]) -> TestedWeights | None:
    """The weights at the top of the run's folder, or None if they may be another run's."""
    run = assembly.run
    folder_has_owner = any(other.run.owns_folder for other in assemblies)
    if folder_has_owner and not run.owns_folder:
        return None
    if assembly.saved:
        return _top_weights_by_state(assembly.saved, run)
    if assembly is not owner_of_folder(assemblies):
        return None
    if run.ended is False:
        return None
    return FINAL


def _top_weights_by_state(saved: SavedRun, run: Run) -> TestedWeights | None:
    """What the state says of those weights, unless the run's other records show that it went on to the end."""
    ended_in_own_folder = run.ended is True and run.owns_folder
    if saved.top_weights == IN_OWN_FOLDER and ended_in_own_folder:
        return FINAL
    return saved.top_weights


def _was_lent(job: Job, assembly: Assembly) -> bool:
    return assembly.saved is None and all(account.places[0] in job.lent for account in assembly.accounts)


def _skipped(job: Job, failures: dict[Path, str]) -> list[Skipped]:
    if not failures and job.location.was_named:
        failures = {job.location.logs[0]: f"holds no run; looked for {readers.LOOKED_FOR}"}
    skipped = []
    for path, reason in failures.items():
        source = _public_source(job, path)
        if job.url:
            skipped.append(Skipped(source, f"{job.url} ({source})", reason))
        else:
            skipped.append(Skipped(source, readable(str(path)), reason))
    return skipped


def _public_source(job: Job, path: Path) -> str:
    """One of the job's files, with the run's name in place of the folders above it."""
    name = job.identity.name
    if not job.location.is_lone_file:
        return f"{name}/{_public_path(job, path)}"
    if name == path.stem:
        return _public_path(job, path)
    return f"{name} ({_public_path(job, path)})"


def _public_path(job: Job, path: Path) -> str:
    """The file's path within the run's folder, with no host name in it."""
    parts = path.relative_to(job.location.path).parts or (path.name,)
    return "/".join(without_host(readable(part)) for part in parts)
