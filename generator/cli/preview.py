"""A site that is kept up to date: only runs that changed are read again, and a failure keeps the last good site."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from generator import pipeline
from generator.config.schema import Config
from generator.model.errors import NoRunsError, ReportError
from generator.pipeline.per_run import Detail, Outcome
from generator.pipeline.runners import Runner
from generator.site.images import Gallery, Watch, file_stamp
from generator.sources.jobs import Job
from generator.sources.neighbours import watched_paths
from generator.sources.remote.mirror import Mirror


@dataclass(frozen=True)
class _Remembered:
    """A job's outcome, and the stamp that its files had just before they were read."""

    stamp: Hashable
    outcome: Outcome


class Preview:
    """`version` counts the builds, and is 0 until there is a run. `problem` says what is wrong, if anything."""

    def __init__(self, load: Callable[[], Config], runner: Runner, folder: Path, *, strict: bool) -> None:
        self.site = folder / "site"
        self.version = 0
        self.problem = ""
        self.notes: Sequence[str] = ()
        self._load = load
        self._runner = runner
        self._strict = strict
        self._mirror = Mirror(folder / "remote")
        self._has_started = False
        self._built_from: Hashable = None
        self._own_files = Watch()
        self._remembered: dict[str, _Remembered] = {}
        self._jobs_in_use: set[str] = set()
        self._held_back: list[str] = []

    def refresh(self) -> None:
        """Build the site again if anything has changed.

        Raises ReportError only the first time, and only for a fault that no training will mend by writing its log.
        """
        try:
            self._refresh()
        except ReportError as error:
            if not self._has_started and not isinstance(error, NoRunsError):
                raise
            self.problem = str(error)
            if self.version > 0:
                self.problem += "\nThis is the last good site."
        self._has_started = True

    def _refresh(self) -> None:
        try:
            plan = pipeline.plan(self._load(), self._mirror)
        except ReportError:
            self._built_from = None
            raise
        self.notes = plan.notes
        inputs = _stamp_of_plan(plan)
        if inputs == self._built_from and not self._own_files.has_seen_change():
            return
        self._built_from = inputs
        self._held_back = []
        self._jobs_in_use = set()
        gallery = Gallery(plan.config)
        self._own_files = gallery.watch
        standings = pipeline.build(plan, self.site, self._run, gallery, strict=self._strict)
        self._remembered = {key: self._remembered[key] for key in self._jobs_in_use}
        skipped = [f"{file.path}: {file.reason}" for file in standings.skipped]
        self.problem = "\n".join(dict.fromkeys([*self._held_back, *skipped, *gallery.warnings]))
        self.version += 1

    def _run(self, jobs: Sequence[Job], detail: Detail) -> Iterator[Outcome]:
        """A Runner that reads only the jobs whose files have changed."""
        keys = [repr(job) for job in jobs]
        self._jobs_in_use.update(keys)
        stamps = {}
        stale_jobs = []
        for key, job in zip(keys, jobs, strict=True):
            stamp = _stamp(watched_paths(job))
            if key not in self._remembered or self._remembered[key].stamp != stamp:
                stamps[key] = stamp
                stale_jobs.append(job)
        for key, outcome in zip(stamps, self._runner(stale_jobs, detail), strict=True):
            self._remember(key, _Remembered(stamps[key], outcome))
        for key in keys:
            yield self._remembered[key].outcome

    def _remember(self, key: str, fresh: _Remembered) -> None:
        """A file that has become unreadable is most likely being written, so its run stays as it was."""
        had_runs = key in self._remembered and bool(self._remembered[key].outcome.reports)
        if not (had_runs and fresh.outcome.skipped):
            self._remembered[key] = fresh
            return
        for file in fresh.outcome.skipped:
            self._held_back.append(f"{file.path}: {file.reason}. Its last good state is shown.")


def _stamp_of_plan(plan: pipeline.Plan) -> Hashable:
    """Changes whenever anything that the site is made from does."""
    paths: list[Path] = []
    for job in plan.jobs:
        paths += watched_paths(job)
    if plan.config.templates_folder:
        paths += sorted(plan.config.templates_folder.glob("*"))
    return repr(plan), _stamp(paths)


def _stamp(paths: Iterable[Path]) -> Hashable:
    """Changes whenever one of these files is written, comes or goes."""
    stamps = {path: file_stamp(path) for path in paths}
    return tuple((path, stamp) for path, stamp in stamps.items() if stamp)
