"""Render every file of the site from the standings, and stage it for the writer.

Each kind of page is a function that yields its files. To add a kind, write one and list it in `KINDS_OF_PAGE`.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

from jinja2 import Environment
from pydantic_core import to_json

from generator.charts.data import script
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.report import Report
from generator.model.summary import LEADERBOARD, SUMMARY
from generator.site.assets import shared_files
from generator.site.board_charts import board_charts, board_data
from generator.site.images import Gallery
from generator.site.index_page import catalogue, index_page_values, search_data
from generator.site.markup import PageImages
from generator.site.run_page import run_page_values
from generator.site.summary import summarise
from generator.site.templating import Frame, environment, frame
from generator.site.write_ups import WriteUp, read_write_ups
from generator.site.writer import Site
from generator.tables import spreadsheet
from generator.tables.export import table_for_programs

Files = Iterator[tuple[str, bytes]]


@dataclass(frozen=True)
class Build:
    """What every kind of page is made from. `reports` are the runs whose pages are wanted."""

    standings: Standings
    reports: Sequence[Report]
    config: Config
    templates: Environment
    gallery: Gallery
    write_ups: Sequence[WriteUp]

    def frame(self, root: str) -> Frame:
        return frame(PageImages(self.gallery, root), self.write_ups)

    def render(self, template: str, site: Frame, values: dict[str, Any]) -> bytes:
        return self.templates.get_template(template).render(values, site=site, inline=None).encode()

    def render_in_pieces(self, template: str, site: Frame, values: dict[str, Any]) -> bytes:
        """Render a very long page as a stream, which is slower than `render` but takes far less memory."""
        page = BytesIO()
        self.templates.get_template(template).stream(values, site=site, inline=None).dump(page, "utf-8")
        return page.getvalue()


def _shared_assets(build: Build) -> Files:
    for name, content in shared_files().items():
        yield f"assets/{name}", content
    yield ".nojekyll", b""


def _run_pages(build: Build) -> Files:
    site = build.frame(root="../../")
    for report in build.reports:
        values = run_page_values(report, build.standings, site.url)
        yield report.identity.page, build.render("run.html", site, values)


def _compare_page(build: Build) -> Files:
    yield "assets/runs.js", script("addCatalogue", catalogue(build.standings))
    yield "compare.html", build.render("compare.html", build.frame(root=""), {})


def _index_page(build: Build) -> Files:
    boards = build.standings.boards
    charts = {board.id: list(board_charts(board)) for board in boards}
    chart_data = {board.id: board_data(board, charts[board.id]) for board in boards}
    yield "assets/boards.js", script("addBoards", chart_data)

    values = index_page_values(build.standings, build.config.description)
    yield "assets/search.js", script("addSearch", search_data(values))
    values["charts"] = charts
    yield "index.html", build.render_in_pieces("index.html", build.frame(root=""), values)


def _write_up_pages(build: Build) -> Files:
    if not build.write_ups:
        return
    from generator.site.write_up_page import write_up_values  # slow to load, and many sites have no write-up

    site = build.frame(root="../../")
    for write_up in build.write_ups:
        yield write_up.page, build.render("write_up.html", site, write_up_values(write_up, build.standings, site))


def _own_files(build: Build) -> Files:
    yield from build.gallery.image_files()
    yield from build.gallery.static_files()


def _results_for_programs(build: Build) -> Files:
    yield SUMMARY, to_json(summarise(build.standings), indent=1) + b"\n"
    leaderboard = table_for_programs(build.standings)
    yield LEADERBOARD, spreadsheet.render(leaderboard).encode()


KINDS_OF_PAGE: tuple[Callable[[Build], Files], ...] = (
    _shared_assets,
    _run_pages,
    _compare_page,
    _index_page,
    _write_up_pages,
    _results_for_programs,
    _own_files,  # last, since the pages choose the images
)


def _render_site(standings: Standings, gallery: Gallery, without_runs: Collection[str]) -> Files:
    """Yield every file of the site, except the runs' chart data and the pages of `without_runs`."""
    reports = [report for report in standings.reports if report.identity.id not in without_runs]
    build = _new_build(standings, gallery, reports)
    for files_of_kind in KINDS_OF_PAGE:
        yield from files_of_kind(build)


def _render_run_pages(standings: Standings, gallery: Gallery, reports: Sequence[Report]) -> Files:
    """Return the pages of these runs alone."""
    return _run_pages(_new_build(standings, gallery, reports))


def _new_build(standings: Standings, gallery: Gallery, reports: Sequence[Report]) -> Build:
    write_ups = read_write_ups(gallery.config, gallery.watch)
    return Build(standings, reports, gallery.config, environment(), gallery, write_ups)


# Forked workers can take over the runs' pages, which are most of the work. A fork already has the standings and the
# staging folder, so nothing is sent to it and nothing comes back.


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
        for path, content in _render_site(standings, gallery, without_runs=handed_over):
            site.stage(path, content)


def _shares(reports: Sequence[Report], worker_count: int) -> list[list[Report]]:
    """Return each worker's runs. Runs that may show a user's image stay here, where the gallery collects images."""
    if worker_count == 0 or multiprocessing.get_start_method() != "fork":
        return []
    plain_reports = [report for report in reports if not report.identity.images and not report.identity.notes]
    share_count = min(worker_count, len(plain_reports))
    return [plain_reports[index::share_count] for index in range(share_count)]


def _stage_run_pages(site: Site, standings: Standings, gallery: Gallery, reports: Sequence[Report]) -> None:
    for path, content in _render_run_pages(standings, gallery, reports):
        site.stage(path, content)


@contextmanager
def _in_forks(tasks: Sequence[Task]) -> Iterator[None]:
    """Run the tasks alongside the block. A task that fails is run again in this process, to raise its error."""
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
    """Make a worker ignore Ctrl-C and exit with its parent. A forked worker would otherwise keep the site's lock."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
