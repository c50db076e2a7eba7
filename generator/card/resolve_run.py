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
from generator.pipeline.collecting import collect_reports
from generator.pipeline.runners import in_this_process
from generator.pipeline.stages import Plan, configure, planned, report_with_log
from generator.sources.jobs import Job
from generator.sources.linking import may_be_linked
from generator.sources.reading import read_job
from generator.sources.remote.download import is_url

# The one run that a card means, where a SOURCE or a place holds several.


NamedRun = tuple[Identity, Run]


def only_job(plan: Plan, source: str) -> Job:
    """The plan's one place with runs. A state comes before any log, and places within that one don't count."""
    jobs = [job for job in plan.jobs if job.location.states] or _jobs_with_runs_of_their_own(plan)
    if not jobs and plan.unreachable:
        raise ReportError(f"{plan.unreachable[0].path}: {plan.unreachable[0].reason}")
    if not jobs:
        raise ReportError(f"{source}: the config's `exclude` leaves no run here; make it narrower")
    outermost = jobs[0]
    if all(job.location.path.is_relative_to(outermost.location.path) for job in jobs):
        return outermost
    raise ReportError(f"{source}: holds several runs; give the folder or file of one, such as {_path_of(outermost)}")


def _jobs_with_runs_of_their_own(plan: Plan) -> list[Job]:
    """A log may hold no run, or only another record of one. If none has a run, the first stays, to be told why."""
    if not may_be_linked(plan.jobs):
        return list(plan.jobs)
    outcomes = collect_reports(plan.jobs, in_this_process, "conclusions").outcomes
    jobs = [job for job, outcome in zip(plan.jobs, outcomes, strict=True) if outcome.reports]
    return jobs or [plan.jobs[0]]


def choose_run(plan: Plan, job: Job, runs: list[NamedRun], folder: ModelFolder) -> NamedRun:
    """Of one job's runs, that whose weights the model's folder holds. Raises ReportError if nothing tells."""
    if len(runs) == 1:
        return runs[0]
    vouched = [(identity, run) for identity, run in runs if folder.vouches_for(run)]
    if len(vouched) == 1:
        return vouched[0]

    # A path means its one run with a state. But the weights at its own top are those of whichever run ended last.
    with_states = [(identity, run) for identity, run in runs if "state" in run.read_from]
    is_own_top = folder.path.resolve() == job.location.path.resolve()
    if len(with_states) == 1 and not is_own_top:
        return with_states[0]

    listed = ", ".join(f"{identity.id} (to {run.timeline.place(run.step)})" for identity, run in runs)
    cause = f"holds {len(runs)} runs, and nothing in {folder.path} tells whose weights it has: {listed}"
    remedy = "give the right one's id as RUN"
    if not plan.config.lists_runs:
        remedy = f"write `runs: [{json.dumps(_path_of(job))}]` in {DEFAULT_FILE}, and {remedy}"
    raise ReportError(f"{job.identity.name}: {cause}; {remedy}")


def _path_of(job: Job) -> str:
    if job.url:
        return job.own_source
    return os.path.relpath(job.own_source)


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
        ids = [job.identity.id for job in site_plan.jobs]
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
    jobs_with_id = [job for job in plan.jobs if job.identity.id == wanted]
    jobs_with_name = [job for job in plan.jobs if job.identity.name == wanted]
    matching_jobs = jobs_with_id or jobs_with_name
    if matching_jobs:
        job = matching_jobs[0]
        # A name that is also the path of a folder with several runs means the folder, and none of them in particular.
        if os.path.exists(wanted):
            return _analyse(plan, job, folder)
        return _analyse(plan, job, folder, job.identity.id)

    # A further run in one place has that place's id, and a label after it.
    for job in plan.jobs:
        if wanted.startswith(f"{job.identity.id}-"):
            ids = [identity.id for identity, _ in read_job(job).runs]
            if wanted in ids:
                return _analyse(plan, job, folder, wanted)
    return None


def _by_source(source: str, config_file: str | None, site_plan: Plan | None, folder: ModelFolder) -> Subject:
    """The run at a SOURCE. If the site has it too, it is the site's: with that id, task and dataset."""
    with planned(configure(config_file or {}, [source])) as source_plan:
        job = only_job(source_plan, source)
        if site_plan is None:
            return _analyse(source_plan, job, folder)
        site_job = _same_in_site(job, site_plan)
        if site_job:
            return _analyse(site_plan, site_job, folder)
        subject = _analyse(source_plan, job, folder)

    config = subject.config
    if any(other.identity.id == job.identity.id for other in site_plan.jobs):
        config = config.model_copy(update={"site_url": None})  # the link would lead to that other run
    remark = f"{site_plan.config.file} doesn't list {source}, so none of its entries under `runs` applies."
    return replace(subject, config=config, remarks=(*subject.remarks, remark))


def _same_in_site(job: Job, site_plan: Plan) -> Job | None:
    """The site's job for the same files, or for the one run of which they are a checkpoint or a log."""
    files = _real_paths(job.location.files)
    for site_job in site_plan.jobs:
        is_same_url = job.url is not None and job.own_source == site_job.own_source
        if is_same_url or files == _real_paths(site_job.location.files):
            return site_job
    for site_job in site_plan.jobs:
        own_files = _real_paths([*site_job.location.states, *site_job.location.logs])
        if files <= own_files and len(read_job(site_job).runs) == 1:
            return site_job
    return None


def _real_paths(files: Iterable[Path]) -> set[str]:
    return {os.path.realpath(file) for file in files}


def _analyse(plan: Plan, job: Job, folder: ModelFolder, wanted_id: str | None = None) -> Subject:
    """The job's run with this id or, without one, the run that the model's folder belongs to."""
    for failure in plan.unreachable:
        if job.url and failure.path.startswith(f"{job.url} ("):  # a card would state what the missing file may refute
            raise ReportError(f"{failure.path}: {failure.reason}")
    runs = read_job(job).runs
    configured_keys = frozenset(job.hyperparameters)
    if not runs:  # the pipeline says why
        return Subject(report_with_log(plan, job), plan, plan.config, configured_keys, ())

    candidates = [(identity, run) for identity, run in runs if identity.id == wanted_id] or runs
    identity, run = choose_run(plan, job, candidates, folder)
    remarks = []
    if len(candidates) > 1:
        remarks.append(f"{job.identity.name} holds {len(runs)} runs. The card is about {identity.id}.")

    # The model's folder may have the only copy of the arguments, which tell what weights training ended with.
    if not folder.sign_of_another_run(run, configured_keys):
        missing = {key: value for key, value in folder.arguments.items() if key not in run.settings}
        informed_job = replace(job, hyperparameters={**missing, **job.hyperparameters})
        plan = replace(plan, jobs=[informed_job if other is job else other for other in plan.jobs])
        job = informed_job

    if plan.config.site_url and _has_namesake(job, plan):
        risk = f"The card links to {identity.page}, which another run of the same name may take"
        remarks.append(f"{risk}. `check` prints the lines that pin it.")

    further_id = None
    if identity.id != job.identity.id:
        further_id = identity.id
    return Subject(report_with_log(plan, job, further_id), plan, plan.config, configured_keys, tuple(remarks))


def _has_namesake(job: Job, plan: Plan) -> bool:
    """Whether the job's id is not pinned, and may go to another place that is sure to hold a run."""
    if any(entry.id == job.identity.id for entry in plan.config.runs):
        return False
    return any(other.wanted_id == job.wanted_id and other.location.states for other in plan.jobs if other != job)
