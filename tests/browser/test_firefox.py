"""Playwright can't drive a stock Firefox, so a page of ours opens the site in a frame and reports back."""

import json
import os
import queue
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from tests.servers import serving

PROBE = Path(__file__).with_name("firefox_probe.html")
LINES_BY_PAGE = {"index.html": 4, "compare.html": 4, "runs/mms-1b-bemba/index.html": 2}
PATIENCE_SECONDS = 120


class Handler(SimpleHTTPRequestHandler):
    """Serves the site and the probe, and takes the probe's reports."""

    def __init__(self, *arguments, reports, **options):
        self.reports = reports
        super().__init__(*arguments, **options)

    def translate_path(self, path):
        if urlsplit(path).path == "/probe.html":
            return str(PROBE)
        return super().translate_path(path)

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/report":
            self.reports.put(int(url.query))
        super().do_GET()


def write_profile(folder, port):
    """With our server as its proxy, Firefox's own calls home end there."""
    preferences = {
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": port,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.dns.disabled": True,
        "network.connectivity-service.enabled": False,
        "network.captive-portal-service.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "browser.aboutwelcome.enabled": False,
        "browser.preonboarding.enabled": False,
    }
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
    (folder / "user.js").write_text("".join(lines))


@contextmanager
def firefox_at(url, profile):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not firefox and os.environ.get("REQUIRE_BROWSER"):
        pytest.fail("there is no `firefox-esr` on PATH")
    if not firefox:
        pytest.skip("there is no `firefox-esr` on PATH")
    write_profile(profile, urlsplit(url).port)
    command = [firefox, "--headless", "--no-remote", "--window-size=1280,1600", "--profile", profile, url]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            yield
        finally:
            process.terminate()


def test_each_kind_of_page_draws_its_first_chart_in_firefox(example_site, tmp_path):
    reports = queue.Queue()
    query = urlencode({"page": list(LINES_BY_PAGE)}, doseq=True)
    handler = partial(Handler, directory=example_site.folder, reports=reports)
    with serving(handler) as site, firefox_at(f"{site}/probe.html?{query}", tmp_path):
        drawn = {page: reports.get(timeout=PATIENCE_SECONDS) for page in LINES_BY_PAGE}
    assert drawn == LINES_BY_PAGE
