"""`serve`: preview the site on loopback, and refresh open pages when it changes."""

import json
import re
import signal
import threading
import time
from argparse import Namespace
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from generator.cli.inputs import chosen_config
from generator.cli.messages import DONE, complain, say
from generator.cli.preview import Preview
from generator.model.errors import ReportError, writing_temporary_files
from generator.site.assets import TEMPLATES
from generator.sources.remote.mirror import Mirror

HOST = "127.0.0.1"
POLL_SECONDS = 0.5
_LOCAL_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")

_WAITING = "The report appears here as soon as a run writes its first row."
_MISSING = 'This page loads by itself if its run comes back. <a href="/">See all runs.</a>'
_NOTICE_STYLE = (
    "body { font: 1rem/1.5 system-ui, sans-serif; max-width: 40rem; margin: 4rem auto; padding: 0 1rem }"
    "#preview-problem { position: static !important; opacity: 0.75; overflow-wrap: anywhere }"
)


def run(options: Namespace) -> int:
    """Serve until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the temporary site is removed then too
    with writing_temporary_files():
        temporary_folder = TemporaryDirectory(prefix="trainer-report-")
    with temporary_folder as folder, Mirror() as mirror:
        preview = Preview(
            partial(chosen_config, options), Path(folder), mirror, jobs=options.jobs, strict=options.strict
        )
        try:
            server = ThreadingHTTPServer((HOST, options.port), partial(_Handler, preview))
        except OSError as error:
            raise ReportError(
                f"port {options.port}: can't listen there ({error.strerror}); choose another with --port"
            ) from None
        with server:
            preview.refresh()
            threading.Thread(target=server.serve_forever, daemon=True).start()
            say(f"Serving http://{HOST}:{server.server_port}/ and watching for changes. Stop with Ctrl-C.")
            for note in preview.notes:
                complain("note", note)
            if preview.version == 0:
                say("Waiting for a run.")
            with suppress(KeyboardInterrupt):
                _watch(preview)
            server.shutdown()
    return DONE


def _watch(preview: Preview) -> None:
    """Refresh the preview for ever, and print a line for each change."""
    shown_problem = ""
    while True:
        if preview.problem != shown_problem:
            shown_problem = preview.problem
            for line in shown_problem.splitlines():
                complain("warning", line)
        time.sleep(POLL_SECONDS)
        version = preview.version
        if preview.is_due():
            preview.refresh()
        if preview.version != version:
            say(f"Updated at {time.strftime('%H:%M:%S')}.")


class _Handler(SimpleHTTPRequestHandler):
    """Serves the preview's files, and adds to each page the script that refreshes it."""

    def __init__(self, preview: Preview, *arguments: Any) -> None:
        self._preview = preview
        super().__init__(*arguments, directory=str(preview.site))

    def send_head(self) -> Any:
        # Another site's page can point its own host name at 127.0.0.1, and would then be allowed to read this one.
        if not _LOCAL_HOST.fullmatch(self.headers["Host"] or HOST):
            return self.send_error(HTTPStatus.FORBIDDEN, "Open the preview as 127.0.0.1 or localhost")
        path = urlsplit(self.path).path
        version = self._preview.version
        if path == "/preview/status":
            status = {"version": version, "problem": self._preview.problem}
            return self._reply(json.dumps(status).encode(), "application/json")
        if path == "/preview/live.js":
            return self._reply((TEMPLATES / "static" / "js" / "live.js").read_bytes(), "text/javascript")

        file = Path(self.translate_path(path))
        if path.endswith("/"):
            file /= "index.html"
        if file.suffix != ".html":
            del self.headers["If-Modified-Since"]
            return super().send_head()
        if file.is_file():
            return self._live_page(file.read_bytes(), version)
        if version == 0:
            return self._live_page(_notice("Waiting for a run", _WAITING), version)
        return self._live_page(_notice("No such page", _MISSING), version, HTTPStatus.NOT_FOUND)

    def _live_page(self, page: bytes, version: int, status: HTTPStatus = HTTPStatus.OK) -> BytesIO:
        script = f'<script defer src="/preview/live.js" data-version="{version}"></script></head>'
        return self._reply(page.replace(b"</head>", script.encode(), 1), "text/html; charset=utf-8", status)

    def _reply(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> BytesIO:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return BytesIO(content)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # a page that reloads drops its requests
            super().handle()

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing, since an open page asks twice a second."""


def _notice(title: str, text: str) -> bytes:
    """Return a page to show in place of one that the site lacks. It needs none of the site's files."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f"<title>{title}</title><style>{_NOTICE_STYLE}</style></head>"
        f"<body><main><h1>{title}</h1><p>{text}</p></main></body></html>"
    ).encode()
