"""Local copies of remote sources."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from generator.model.errors import BadSourceError, UnreadableError, writing_temporary_files
from generator.model.run import Skipped
from generator.readers.scrub import without_credentials
from generator.sources.remote import download as remote
from generator.sources.search import search
from generator.sources.source import Source

_HUB = re.compile(r"hf://|(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/")
_NEEDS_EXTRA = 'reading URLs needs the `remote` extra; in this tool\'s checkout, run `pip install ".[remote]"`'


class _Copy(NamedTuple):
    """What the local copy of a URL holds, and the files that it lacks."""

    sources: list[Source]
    failed_downloads: list[Skipped]


class Mirror:
    """Copies each URL once, into a temporary folder that lasts as long as the `with` block."""

    def __init__(self) -> None:
        self._folders = ExitStack()
        self._copies: dict[str, _Copy | UnreadableError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folders.close()

    def fetch(self, urls: list[str], patterns: Sequence[str]) -> None:
        """Copy the URLs that are not here yet, several at a time, with the predictions that `patterns` name."""
        new_urls = [url for url in dict.fromkeys(urls) if url not in self._copies]
        if not new_urls:
            return
        from concurrent.futures import ThreadPoolExecutor  # slow to load

        with writing_temporary_files():
            top = Path(self._folders.enter_context(TemporaryDirectory(prefix="trainer-report-")))
        folders = [top / str(index) for index in range(len(new_urls))]
        with ThreadPoolExecutor(remote.CONNECTIONS) as pool:
            copies = list(pool.map(partial(_copy, patterns=patterns), new_urls, folders))
        self._copies.update(zip(new_urls, copies, strict=True))

    def sources(self, url: str) -> list[Source]:
        """What the copy of a fetched URL holds. Raises UnreadableError if it could not be made."""
        copy = self._copies[url]
        if isinstance(copy, UnreadableError):
            raise copy
        return copy.sources

    def failed_downloads(self, url: str) -> list[Skipped]:
        """Return the files that the copy of a fetched URL lacks. If the whole URL failed, `sources` says so."""
        copy = self._copies.get(url)
        return copy.failed_downloads if isinstance(copy, _Copy) else []


def _copy(url: str, folder: Path, patterns: Sequence[str]) -> _Copy | UnreadableError:
    try:
        listing = remote.with_retries(partial(_list_files, url, patterns))
        failures = remote.download(listing, folder)
        sources, _ = search(folder, listing.source)
    except UnreadableError as error:
        return error
    failed_downloads = [
        Skipped(name, f"{without_credentials(url)} ({name})", f"could not be downloaded: {reason}")
        for name, reason in failures.items()
    ]
    return _Copy(sources, failed_downloads)


def _list_files(url: str, patterns: Sequence[str]) -> remote.Listing:
    try:
        if _HUB.match(without_credentials(url)):
            from generator.sources.remote.hub import list_files
        else:
            from generator.sources.remote.urls import list_files
    except ImportError:
        raise BadSourceError(_NEEDS_EXTRA) from None
    return list_files(url, patterns)
