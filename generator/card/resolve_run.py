"""Find the run that a card is about."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from generator.card.model_folder import ModelFolder
from generator.config.document import read_document
from generator.config.loading import DEFAULT_FILE
from generator.config.schema import Config
from generator.model.errors import ReportError, suggestion
from generator.model.report import Report
from generator.model.run import Identity, Run
from generator.pipeline import Plan, configure, planned, read_and_merge, report_with_log
from generator.sources.read import read_runs
from generator.sources.remote.download import is_url
from generator.sources.source import Source
from generator.workers import Workers

# The one run that a card means, where a SOURCE or a place holds several.


NamedRun = tuple[Identity, Run]


def only_source(plan: Plan, path: str) -> Source:
    """The plan's one place with runs. A state comes before any log, and places within that one don't count."""
    sources = [source for source in plan.sources if source.states] or _sources_with_runs_of_their_own(plan)
    if not sources and plan.unreachable:
        raise ReportError(f"{plan.unreachable[0].path}: {plan.unreachable[0].reason}")
    if not sources:
        raise ReportError(f"{path}: the config's `exclude` leaves no run here; make it narrower")
    outermost = sources[0]
    if all(source.path.is_relative_to(outermost.path) for source in sources):
        return outermost
    raise ReportError(f"{path}: holds several runs; give the folder or file of one, such as {_path_of(outermost)}")


def _sources_with_runs_of_their_own(plan: Plan) -> list[Source]:
    """A log may hold no run, or only another record of one. If none has a run, the first stays, to be told why."""
    with read_and_merge(plan.sources, Workers()) as store:
        sources = [source for index, source in enumerate(plan.sources) if store.has_own_runs(index)]
    return sources or list(plan.sources[:1])


def choose_run(plan: Plan, source: Source, runs: list[NamedRun], folder: ModelFolder) -> NamedRun:
    """Of one source's runs, that whose weights the model's folder holds. Raises ReportError if nothing tells."""
    if len(runs) == 1:
        return runs[0]
    vouched = [(identity, run) for identity, run in runs if folder.vouches_for(run)]
    if len(vouched) == 1:
        return vouched[0]

    # A path means its one run with a state. But the weights at its own top are those of whichever run ended last.
    with_states = [(identity, run) for identity, run in runs if run.records_saves]
    is_own_top = folder.path.resolve() == source.path.resolve()
    if len(with_states) == 1 and not is_own_top:
        return with_states[0]

    listed = ", ".join(f"{identity.id} (to {run.timeline.place(run.step)})" for identity, run in runs)
    cause = f"holds {len(runs)} runs, and nothing in {folder.path} tells whose weights it has: {listed}"
    remedy = "give the right one's id as RUN"
    if not plan.config.lists_runs:
        remedy = f"write `runs: [{json.dumps(_path_of(source))}]` in {DEFAULT_FILE}, and {remedy}"
    raise ReportError(f"{source.identity.name}: {cause}; {remedy}")


def _path_of(source: Source) -> str:
    if source.url:
        return source.own_path
    return os.path.relpath(source.own_path)


# Which run a card is about.


@dataclass(frozen=True)
class Subject:
    """The run that a card is about. `configured_keys` are the settings that `config` gives it."""

    report: Report
    plan: Plan
    config: Config
    configured_keys: frozenset[str]
    remarks: tuple[str, ...]


def find_subject(run: str, config_file: str | None, folder: ModelFolder) -> Subject:
    """The run that `run` means: an id or a name from the config, or else a SOURCE.

    A config that fails is an error, since a card written without it would lose its dataset and its link.
    """
    site_file = _file_that_lists_runs(config_file)
    if site_file is None:
        return _by_source(run, config_file, None, folder)

    with planned(configure(site_file)) as site_plan:
        subject = _by_id_or_name(site_plan, run, folder)
        if subject:
            return subject
        if os.path.exists(os.path.expanduser(run)) or is_url(run) or "*" in run:
            return _by_source(run, config_file, site_plan, folder)
        ids = [source.identity.id for source in site_plan.sources]
        raise ReportError(f"{run}: is no path, and no run's id in {site_file}; {suggestion(run, ids)}")


def _file_that_lists_runs(config_file: str | None) -> str | None:
    """The config file to look for the run in. One without `runs` only serves for SOURCEs on the command line."""
    if config_file is None and not os.path.exists(DEFAULT_FILE):
        return None
    file = config_file or DEFAULT_FILE
    keys = read_document(Path(file)).data
    if isinstance(keys, Mapping) and "runs" not in keys:
        configure(file, ["."])  # raises if it has other errors, such as a misspelt `runs`
        return None
    return file


def _by_id_or_name(plan: Plan, wanted: str, folder: ModelFolder) -> Subject | None:
    sources_with_id = [source for source in plan.sources if source.identity.id == wanted]
    sources_with_name = [source for source in plan.sources if source.identity.name == wanted]
    matching_sources = sources_with_id or sources_with_name
    if matching_sources:
        source = matching_sources[0]
        # A name that is also the path of a folder with several runs means the folder, and none of them in particular.
        if os.path.exists(wanted):
            return _analyse(plan, source, folder)
        return _analyse(plan, source, folder, source.identity.id)

    # A further run in one place has that place's id, and a label after it.
    for source in plan.sources:
        if wanted.startswith(f"{source.identity.id}-"):
            ids = [identity.id for identity, _ in read_runs(source)]
            if wanted in ids:
                return _analyse(plan, source, folder, wanted)
    return None


def _by_source(path: str, config_file: str | None, site_plan: Plan | None, folder: ModelFolder) -> Subject:
    """The run at a SOURCE. If the site has it too, it is the site's: with that id, task and dataset."""
    with planned(configure(config_file or {}, [path])) as source_plan:
        source = only_source(source_plan, path)
        if site_plan is None:
            return _analyse(source_plan, source, folder)
        site_source = _same_in_site(source, site_plan)
        if site_source:
            return _analyse(site_plan, site_source, folder)
        subject = _analyse(source_plan, source, folder)

    config = subject.config
    if any(other.identity.id == source.identity.id for other in site_plan.sources):
        config = config.model_copy(update={"site_url": None})  # the link would lead to that other run
    remark = f"{site_plan.config.file} doesn't list {path}, so none of its entries under `runs` applies."
    return replace(subject, config=config, remarks=(*subject.remarks, remark))


def _same_in_site(source: Source, site_plan: Plan) -> Source | None:
    """The site's source for the same files, or for the one run of which they are a checkpoint or a log."""
    files = _real_paths(source.files)
    for site_source in site_plan.sources:
        is_same_url = source.url is not None and source.own_path == site_source.own_path
        if is_same_url or files == _real_paths(site_source.files):
            return site_source
    for site_source in site_plan.sources:
        own_files = _real_paths([*site_source.states, *site_source.logs])
        if files <= own_files and len(read_runs(site_source)) == 1:
            return site_source
    return None


def _real_paths(files: Iterable[Path]) -> set[str]:
    return {os.path.realpath(file) for file in files}


def _analyse(plan: Plan, source: Source, folder: ModelFolder, wanted_id: str | None = None) -> Subject:
    """The source's run with this id or, without one, the run that the model's folder belongs to."""
    for failure in plan.unreachable:
        if source.url and failure.path.startswith(
            f"{source.url} ("
        ):  # a card would state what the missing file may refute
            raise ReportError(f"{failure.path}: {failure.reason}")
    runs = read_runs(source)
    configured_keys = frozenset(source.hyperparameters)
    if not runs:  # the pipeline says why
        return Subject(report_with_log(plan, source), plan, plan.config, configured_keys, ())

    candidates = [(identity, run) for identity, run in runs if identity.id == wanted_id] or runs
    identity, run = choose_run(plan, source, candidates, folder)
    remarks = []
    if len(candidates) > 1:
        remarks.append(f"{source.identity.name} holds {len(runs)} runs. The card is about {identity.id}.")

    # The model's folder may have the only copy of the arguments, which tell what weights training ended with.
    if not folder.sign_of_another_run(run, configured_keys):
        missing = {key: value for key, value in folder.arguments.items() if key not in run.settings}
        informed_source = replace(source, hyperparameters={**missing, **source.hyperparameters})
        plan = replace(plan, sources=[informed_source if other is source else other for other in plan.sources])
        source = informed_source

    if plan.config.site_url and _has_namesake(source, plan):
        risk = f"The card links to {identity.page}, which another run of the same name may take"
        remarks.append(f"{risk}. `check` prints the lines that pin it.")

    further_id = None
    if identity.id != source.identity.id:
        further_id = identity.id
    return Subject(report_with_log(plan, source, further_id), plan, plan.config, configured_keys, tuple(remarks))


def _has_namesake(source: Source, plan: Plan) -> bool:
    """Whether the source's id is not pinned, and may go to another place that is sure to hold a run."""
    if any(entry.id == source.identity.id for entry in plan.config.runs):
        return False
    return any(other.wanted_id == source.wanted_id and other.states for other in plan.sources if other != source)
