"""A site that is kept up to date: only runs that changed are read again, and a failure keeps the last good site."""

import heapq
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

from generator import pipeline
from generator.cli.workers import Processes
from generator.config.schema import Config
from generator.model.errors import NoRunsError, ReportError, explaining_lack_of_memory
from generator.site.images import Gallery, Stamp, Watch, file_stamp
from generator.site.write_ups import write_up_files
from generator.sources.read import input_paths
from generator.sources.remote.mirror import Mirror
from generator.sources.source import Source
from generator.workers import Analysis, Reading, Task

# A search for changes looks at every run, so the preview rests in between, for these multiples of the search's time.
REST_PER_SEARCH = 4  # at the least, so that a shared file system is not kept busy
REST_PER_CPU_SECOND = 40  # unless one of the recent paths changes; so an idle preview takes about 2.5% of a core
RECENT_PATHS = 200  # a live run's files and folders are among those that were written last


class Preview:
    """`version` counts the builds, and is 0 until there is a run. `problem` says what is wrong, if anything."""

    def __init__(
        self, load: Callable[[], Config], folder: Path, mirror: Mirror, *, jobs: int | None, strict: bool
    ) -> None:
        self.site = folder / "site"
        self.version = 0
        self.problem = ""
        self.notes: Sequence[str] = ()
        self._load = load
        self._workers = _CachingProcesses(jobs)
        self._strict = strict
        self._mirror = mirror
        self._has_started = False
        self._built_from: object = None
        self._own_files = Watch()
        self._recent: dict[Path, Stamp] = {}
        self._earliest_search = 0.0
        self._latest_search = 0.0

    def is_due(self) -> bool:
        """Tell whether it is time for `refresh`. This costs little, however many runs there are."""
        now = time.monotonic()
        if now < self._earliest_search:
            return False
        return now >= self._latest_search or any(file_stamp(path) != stamp for path, stamp in self._recent.items())

    def refresh(self) -> None:
        """Build the site again if anything has changed.

        Raises ReportError only the first time, and only for a fault that no training will mend by writing its log.
        """
        built_from = self._built_from
        start, cpu_start = time.monotonic(), time.thread_time()
        try:
            with explaining_lack_of_memory():
                self._refresh()
        except ReportError as error:
            if not self._has_started and not isinstance(error, NoRunsError):
                raise
            self.problem = str(error)
            if self.version > 0:
                self.problem += "\nThis is the last good site."
        self._has_started = True

        end = time.monotonic()
        self._earliest_search = self._latest_search = end
        if self._built_from is built_from:  # it was only a search, and no build
            self._earliest_search += REST_PER_SEARCH * (end - start)
            self._latest_search += REST_PER_CPU_SECOND * (time.thread_time() - cpu_start)

    def _refresh(self) -> None:
        try:
            plan = pipeline.plan(self._load(), self._mirror, self.site if self.version else None)
        except ReportError:
            self._built_from = None
            raise
        self.notes = plan.notes
        stamps = {path: file_stamp(path) for path in _inputs_of(plan)}
        self._recent = _recent_paths(plan, stamps)
        inputs = (repr(plan), {path: stamp for path, stamp in stamps.items() if stamp})
        if inputs == self._built_from and not self._own_files.has_seen_change():
            return

        self._built_from = inputs
        gallery = Gallery(plan.config)
        self._own_files = gallery.watch
        with self._workers:
            standings, _ = pipeline.build(plan, self.site, self._workers, gallery, strict=self._strict)
        skipped = [f"{file.path}: {file.reason}" for file in standings.skipped]
        self.problem = "\n".join(dict.fromkeys([*self._workers.held_back, *skipped, *gallery.warnings]))
        self.version += 1


class _CachingProcesses(Processes):
    """Workers that read only the sources whose files have changed, and analyse only the runs that have changed."""

    def __init__(self, wanted: int | None) -> None:
        super().__init__(wanted)
        self.held_back: list[str] = []  # a line for each file whose last good content is shown
        self._stamps: dict[str, Hashable] = {}  # by a source's repr: how its files were just before they were read
        self._readings: dict[str, Reading] = {}
        self._analyses: dict[Hashable, Analysis] = {}
        self._earlier_analyses: dict[Hashable, Analysis] = {}

    def read(self, sources: Sequence[Source]) -> Iterator[Reading]:
        self.held_back = []
        if self._analyses:
            self._earlier_analyses, self._analyses = self._analyses, {}
        keyed = {repr(source): source for source in sources}
        stamps = {key: _stamp(input_paths(source)) for key, source in keyed.items()}
        stale = [key for key in keyed if stamps[key] != self._stamps.get(key)]
        for key, (candidates, skipped) in zip(stale, super().read([keyed[key] for key in stale]), strict=True):
            if skipped and key in self._readings and self._readings[key][0]:
                # A file that has become unreadable is most likely being written, so its run stays as it was.
                self.held_back += [f"{file.path}: {file.reason}. Its last good state is shown." for file in skipped]
                stamps[key] = self._stamps[key]
            else:
                self._readings[key] = (candidates, skipped)
        self._stamps = stamps
        self._readings = {key: self._readings[key] for key in keyed}
        return (self._readings[repr(source)] for source in sources)

    def analyse(self, tasks: Iterable[Task], count: int) -> Iterator[Analysis]:
        keys = []
        stale = {}
        for task in tasks:
            key = (repr(task.source), hash(task.candidates), _stamp(input_paths(task.source)))
            keys.append(key)
            if key in self._earlier_analyses:
                self._analyses[key] = self._earlier_analyses[key]
            else:
                stale[key] = task
        self._analyses.update(zip(stale, super().analyse(stale.values(), len(stale)), strict=True))
        return (self._analyses[key] for key in keys)


def _inputs_of(plan: pipeline.Plan) -> list[Path]:
    """Return the runs' files and the user's templates. The gallery watches the other files of the site."""
    paths = [path for source in plan.sources for path in input_paths(source)]
    if plan.config.templates_folder:
        paths += sorted(plan.config.templates_folder.glob("*"))
    return paths


def _recent_paths(plan: pipeline.Plan, input_stamps: dict[Path, Stamp]) -> dict[Path, Stamp]:
    """Return the stamps of what is likeliest to change next: what was written last, and what the user edits.

    A folder's stamp changes when it gains a run or a checkpoint.
    """
    folders = {folder for source in plan.sources for folder in (source.path, source.path.parent)}
    stamps = input_stamps | {folder: file_stamp(folder) for folder in folders}
    newest = heapq.nlargest(RECENT_PATHS, stamps, key=lambda path: stamps[path] or (0, 0))
    edited = filter(None, (plan.config.file, *write_up_files(plan.config, Watch())))
    return {path: stamps[path] for path in newest} | {path: file_stamp(path) for path in edited}


def _stamp(paths: Iterable[Path]) -> Hashable:
    """Return a value that changes whenever one of these files is written, comes or goes."""
    stamps = {path: file_stamp(path) for path in paths}
    return tuple((path, stamp) for path, stamp in stamps.items() if stamp)
