"""How long pages take in Chromium, from the request or the event to the next painted frame."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

REPEATS = 5
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
_HOVER = """const plot = document.querySelector('.plot'), box = plot.getBoundingClientRect();
    plot.dispatchEvent(new PointerEvent('pointermove', {clientX: box.left + 300, clientY: box.top + 150}))"""
_SORT = "document.querySelector('[data-key=last] button').click()"
_FILTER = """const box = document.querySelector('[name=q]'); box.value = 'run-1';
    box.dispatchEvent(new Event('input'))"""
_LINES = "document.querySelectorAll('.lines_marks path').length >= {}"


def browser_times(site: Path) -> Iterator[tuple[str, float, float]]:
    """What was timed, its milliseconds and its target. Nothing, if there is no Chromium."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        return
    hundred = "&".join(f"run=run-{index}" for index in range(100))
    pages = (
        ("A run's page", "runs/run-0/index.html", _LINES.format(2), 1000, {"hover": _HOVER}),
        (
            "The 1,000-run index",
            "index.html",
            "document.querySelector('table.ready')",
            1000,
            {"sort": _SORT, "filter": _FILTER},
        ),
        ("100 runs overlaid", f"compare.html?metric=loss&{hundred}", _LINES.format(100), 1500, {"hover": _HOVER}),
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for name, page, ready, target, actions in pages:
            visits = [_visit(browser, f"{site.as_uri()}/{page}", ready, list(actions.values())) for _ in range(REPEATS)]
            loading, *acting = map(statistics.median, zip(*visits, strict=True))
            yield f"{name}: usable", loading, target
            yield from ((f"{name}: {action}", time, 100) for action, time in zip(actions, acting, strict=True))


def _visit(browser: Browser, url: str, ready: str, actions: list[str]) -> list[float]:
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(url, wait_until="commit")
        times = [
            page.evaluate(
                f"async () => {{ do {{ {_PAINTED} }} while (!({ready})); {_PAINTED} return performance.now() }}"
            )
        ]
        for action in actions:
            page.evaluate("new Promise(requestIdleCallback)")
            timed = f"async () => {{ const t = performance.now(); {action}; {_PAINTED} return performance.now() - t }}"
            times.append(page.evaluate(timed))
    return times
