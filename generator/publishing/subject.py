"""Which run a card is about, and which step's weights lie in the model's folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from generator.analysis.boards.grouping import commonest_metric
from generator.analysis.facts import Facts
from generator.charts.panels import with_panels
from generator.collecting import collect_reports, in_this_process
from generator.config import DEFAULT_FILE, Config, load_config
from generator.config.schema import suggestion
from generator.model.errors import ReportError, UnreadableError
from generator.model.report import Report, Skipped
from generator.pipeline import Plan, planned
from generator.reading import layout
from generator.reading.folder import same_run
from generator.reading.jobs import Job
from generator.reading.remote import is_url
from generator.reading.state import read_state
from generator.stage import study


@dataclass(frozen=True)
class Subject:
    facts: Facts
    report: Report
    config: Config


def find_subject(run: str, config_file: str | None) -> Subject:
    """`run` is an id or a name from the config, or else a SOURCE."""
    is_source = os.path.exists(os.path.expanduser(run)) or is_url(run) or "*" in run
    with _listed(config_file, required=not is_source) as listed:
        if listed and (subject := _by_id(listed, run)):
            return subject
        if listed and not is_source:
            ids = [job.identity.id for job in listed.jobs]
            raise ReportError(f"{run}: is no path, and no run's id in {listed.config.file}; {suggestion(run, ids)}")
        with planned(load_config(config_file or {}, [run])) as own:
            if not own.jobs or not all(job.location.path.is_relative_to(own.jobs[0].location.path) for job in own.jobs):
                if own.unreachable:
                    raise ReportError(f"{own.unreachable[0].path}: {own.unreachable[0].reason}")
                raise ReportError(f"{run}: holds {len(own.jobs)} runs; give one's path, as `check` prints it")
            states = set(map(os.path.realpath, own.jobs[0].location.states))
            same = [
                j for j in (listed.jobs if listed else ()) if set(map(os.path.realpath, j.location.states)) == states
            ]
            return _study(listed, same[0]) if listed and same else _study(own, own.jobs[0])


@contextmanager
def _listed(config_file: str | None, *, required: bool) -> Iterator[Plan | None]:
    """The config's runs. A SOURCE doesn't depend on them, so for it they may fail."""
    if config_file is None and not os.path.exists(DEFAULT_FILE):
        yield None
        return
    with ExitStack() as stack:
        try:
            listed = stack.enter_context(planned(load_config(config_file or DEFAULT_FILE)))
        except ReportError:
            if required:
                raise
            listed = None
        yield listed


def _by_id(plan: Plan, wanted: str) -> Subject | None:
    jobs = [job for job in plan.jobs if job.identity.id == wanted] or [
        j for j in plan.jobs if j.identity.name == wanted
    ]
    if jobs:
        return _study(plan, jobs[0])
    # A further run in one folder has the folder's id, and its checkpoint's name after it.
    jobs = [job for job in plan.jobs if wanted.startswith(f"{job.identity.id}-checkpoint-")]
    return _study(plan, jobs[0], wanted) if jobs else None


def _study(plan: Plan, job: Job, wanted: str | None = None) -> Subject:
    if job.identity.board and not job.ranked_on:  # scored as on the site: on its board's commonest metric
        mates = [other for other in plan.jobs if other.identity.board == job.identity.board]
        metric = commonest_metric(collect_reports(mates, in_this_process, None)[0])
        job = replace(job, ranked_on=metric.key if metric else None)
    for one in study(job):
        if isinstance(one, Skipped):
            raise ReportError(f"{one.path}: {one.reason}")
        facts, report = one
        if wanted in (None, report.identity.id):
            return Subject(facts, with_panels(facts, report), plan.config)
    raise ReportError(f"{wanted}: no run has this id; did you mean `{job.identity.id}`?")


def shipped_step(facts: Facts, folder: Path, stated: int | None) -> tuple[int, str]:
    """The step of the weights in `folder`, and how that is known."""
    run, own = facts.run, None
    with suppress(UnreadableError):
        own = read_state(folder / layout.STATE)
    if own and stated is None and not same_run(own, run):
        remedy = "check RUN and --into, or insist with --step"
        raise ReportError(f"{folder}: holds the {layout.STATE} of another run; {remedy}")
    named = layout.checkpoint_step(folder.resolve().name)
    if None not in (stated, named) and stated != named:
        raise ReportError(f"{folder}: its name says step {named}, and --step says {stated}; leave --step out")
    at_end = "what the Trainer held at the end" if run.ended else "the last in the run's log"
    clues = {
        "as --step says": stated,
        "going by the folder's name": named,
        # Only a checkpoint's state lacks the summary row.
        "going by the checkpoint state in the folder": own.step if own and not own.history.totals else None,
        f"{at_end}; if they are others, say so with --step": facts.loaded_step,
    }
    for how, step in clues.items():
        if step is not None and step > run.step:
            raise ReportError(f"{folder}: step {step} ({how}) is past the run's last step, {run.step}; check --step")
        if step is not None:
            return step, how
    raise ReportError(
        f"{folder}: its weights may be from the last step ({run.step}) or the Trainer's best "
        f"({run.selection.checkpoint}), and no training_args.bin tells which; say so with --step"
    )
