"""Stage the site's pages. Forked workers can take over the runs' pages, which are most of the work.

A fork has the standings and the staging folder already, so nothing is sent to it and nothing comes back.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from generator.model.board import Standings
from generator.model.report import Report
from generator.site.images import Gallery
from generator.site.pages import render_run_pages, render_site
from generator.site.writer import Site

Task = Callable[[], None]


def stage_pages(site: Site, standings: Standings, gallery: Gallery, worker_count: int) -> None:
    """Stage every file of the site but the runs' chart data."""
    tasks: list[Task] = []
    handed_over: set[str] = set()
    for share in _shares(standings.reports, worker_count):
        tasks.append(partial(_stage_run_pages, site, standings, gallery, share))
        for report in share:
            site.reserve(report.identity.page)
            handed_over.add(report.identity.id)

    with _in_forks(tasks):
        for path, content in render_site(standings, gallery, without_runs=handed_over):
            site.stage(path, content)


def _shares(reports: Sequence[Report], worker_count: int) -> list[list[Report]]:
    """The runs for each worker. One that may show a user's image is in no share, as the gallery must hear of it."""
    if worker_count == 0 or multiprocessing.get_start_method() != "fork":
        return []
    plain_reports = [report for report in reports if not report.identity.images and not report.identity.notes]
    share_count = min(worker_count, len(plain_reports))
    return [plain_reports[index::share_count] for index in range(share_count)]


def _stage_run_pages(site: Site, standings: Standings, gallery: Gallery, reports: Sequence[Report]) -> None:
    for path, content in render_run_pages(standings, gallery, reports):
        site.stage(path, content)


@contextmanager
def _in_forks(tasks: Sequence[Task]) -> Iterator[None]:
    """Runs the tasks alongside the block. One that fails is run again in this process, where its error can be told."""
    workers = []
    try:
        for task in tasks:
            worker = multiprocessing.Process(target=_run_quietly, args=(task,))
            worker.start()
            workers.append(worker)
        yield
        for task, worker in zip(tasks, workers, strict=True):
            worker.join()
            if worker.exitcode != 0:
                task()
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def _run_quietly(task: Task) -> None:
    serve_parent()
    try:
        task()
    except Exception:
        sys.exit(1)


def serve_parent() -> None:
    """Ctrl-C is the parent's to handle. If it is killed, workers must go too: forked ones hold its lock."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
