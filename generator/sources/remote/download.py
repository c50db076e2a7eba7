"""A URL -> a local copy of its records, which is then read like any folder."""

import glob
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import TypeVar

from generator import readers
from generator.model.errors import BadSourceError, UnreadableError
from generator.readers import state
from generator.readers.base import HEAD_BYTES
from generator.readers.files import MAX_SIDECAR_BYTES, check_size
from generator.readers.sidecars import is_checkpoint, is_sidecar
from generator.sources.paths import is_pattern, public_folder, split_pattern, without_host
from generator.sources.predictions import has_name_of_examples, may_be_named

CONNECTIONS = 8
TIMEOUT_SECONDS = 30
RETRY_WAITS = (1.0, 2.0, 4.0)  # seconds before each further try, unless the server asks for more
LONGEST_WAIT = 60

NOT_FOUND = "not found; check the address"
TIMED_OUT = "timed out; check the connection and try again"
UNREACHABLE = "the server can't be reached; check the address and the connection"

_URL = re.compile(r"[A-Za-z][\w+.-]+://|(?:www\.)?(?:huggingface|hf)\.co/")
_LEAVES_THE_COPY = re.compile(r"^/|[\\\0]|^\w:|(?:^|/)\.\.(?:/|$)")

Chunks = Generator[bytes, None, None]
Answer = TypeVar("Answer")


class TransientError(UnreadableError):
    """A failure that another try may mend. `wait` is the number of seconds that the server asks for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class RefusedError(UnreadableError):
    """The server's final refusal of a request."""


@dataclass(frozen=True)
class Listing:
    """`files` maps a path in the copy to its download; `source` is the path or pattern there that was asked for.

    `guesses` are the files that no listing showed, and that may not exist.
    """

    files: dict[str, Callable[[], Chunks]]
    source: str
    guesses: frozenset[str] = frozenset()
    patterns: Sequence[str] = ()  # the config's `predictions`

    @cached_property
    def companions(self) -> frozenset[str]:
        """The files that are read along with a log, whatever they hold."""
        return frozenset(_companions(self.files, self.files))


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def has_record_name(file_name: str) -> bool:
    """Whether a file of this name may be a record, of any format."""
    return file_name.lower().endswith((".json", ".txt")) or readers.has_log_name(file_name)


def before_wildcards(path: str) -> PurePosixPath:
    """The part of a path or a pattern that is fixed."""
    fixed_parts, _ = split_pattern(PurePosixPath(path).parts)
    return PurePosixPath(*fixed_parts)


def top_folder(path: str, *, is_file: bool) -> PurePosixPath:
    """The folder whose files are needed to read what is at this path. For a checkpoint, it is the run's."""
    folder = before_wildcards(path)
    if is_file:
        folder = folder.parent
    if is_checkpoint(folder.name):
        return folder.parent
    return folder


def wanted_files(names: Iterable[str], path: str, patterns: Sequence[str], *, is_file: bool) -> list[str]:
    """Of all the files in a repository or a bucket, those that may hold what `path` asks for."""
    if is_file and PurePosixPath(path).name != state.STATE_FILE:
        return [path, *_companions([path], names)]
    names = list(names)
    top = top_folder(path, is_file=is_file)
    searched_folder = before_wildcards(path)
    pattern = path.replace("**/", "*")  # fnmatch's `*` crosses folders
    wanted = []
    for name in names:
        file = PurePosixPath(name)
        is_trainers = file.name == state.STATE_FILE or _adds_to_run(file, patterns)
        is_log = readers.has_log_name(file.name) and not is_checkpoint(file.parent.name)
        is_matched = fnmatchcase(name, pattern) and has_record_name(file.name)
        is_wanted_for_run = is_trainers and file.is_relative_to(top)
        is_wanted_as_record = (is_log or is_matched) and file.is_relative_to(searched_folder)
        if is_wanted_for_run or is_wanted_as_record:
            wanted.append(name)
    return list(dict.fromkeys([*wanted, *_companions(wanted, names)]))


def _adds_to_run(file: PurePosixPath, patterns: Sequence[str]) -> bool:
    """Tell whether the file gives settings, results or predictions to a run, and is no record by itself."""
    return is_sidecar(file.name) or has_name_of_examples(file) or may_be_named(file, patterns)


def _companions(logs: Iterable[str], names: Iterable[str]) -> list[str]:
    """Return the names that are read along with these logs. `names` is only gone through if a log has companions."""
    patterns_by_folder = defaultdict(list)
    for log in map(PurePosixPath, logs):
        for pattern in readers.companion_patterns(log.name):
            whole_pattern = posixpath.normpath(posixpath.join(glob.escape(str(log.parent)), pattern))
            folder = log.parent.parent if pattern.startswith("../") else log.parent
            patterns_by_folder[folder].append(whole_pattern)
    if not patterns_by_folder:
        return []

    companions = []
    for name in names:
        patterns = [pattern for folder in PurePosixPath(name).parents for pattern in patterns_by_folder.get(folder, ())]
        if any(fnmatchcase(name, pattern) for pattern in dict.fromkeys(patterns)):
            companions.append(name)
    return companions


def refusal(status: int, how_to_log_in: str, headers: Mapping[str, str] | None = None) -> UnreadableError:
    """What an HTTP status means for the user. The answer's own text is never quoted: it may repeat a credential."""
    if status == HTTPStatus.NOT_FOUND:
        return BadSourceError(NOT_FOUND)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return RefusedError(f"no access; {how_to_log_in}")
    retry_after = (headers or {}).get("Retry-After", "")
    wait = float(retry_after) if retry_after.isdecimal() else 0
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return TransientError("rate limit reached; wait a few minutes and try again", wait)
    message = f"the server answered with status {status}; try again later"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
        return TransientError(message, wait)
    return RefusedError(message)


def with_retries(request: Callable[[], Answer]) -> Answer:
    """Make the request, and repeat it after a rate limit, a server error or a broken connection."""
    for wait in RETRY_WAITS:
        try:
            return request()
        except TransientError as error:
            if error.wait > LONGEST_WAIT:
                raise
            time.sleep(max(wait, error.wait))
    return request()


def download(listing: Listing, folder: Path) -> dict[str, str]:
    """Copy the listing's files into the folder, and return why each file that failed did so, by its public name.

    Raises UnreadableError if a file that is needed fails. Going on without the newest state would report a finished
    run as unfinished, and so would going on without a log where there is no state.
    """
    from concurrent.futures import ThreadPoolExecutor  # slow to load

    paths = [path for path in listing.files if not _LEAVES_THE_COPY.search(path)]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        outcomes = zip(paths, pool.map(partial(_try_to_save, listing, folder), paths), strict=True)
        errors = {path: error for path, error in outcomes if error is not None}
    records = [
        path
        for path in paths
        if not _adds_to_run(PurePosixPath(path), listing.patterns) and path not in listing.companions
    ]
    states = [path for path in records if not readers.has_log_name(PurePosixPath(path).name)]
    for path in states or records:
        if path in errors and path == listing.source:
            raise errors[path]
        if path in errors:
            raise UnreadableError(f"{_public_name(path)} could not be downloaded: {errors[path]}")
    if not is_pattern(listing.source) and listing.source not in paths and not _LEAVES_THE_COPY.search(listing.source):
        (folder / listing.source).mkdir(parents=True, exist_ok=True)  # so that an empty copy is not taken for a typo
    return {_public_name(path): str(error) for path, error in errors.items()}


def _public_name(path: str) -> str:
    return "/".join(without_host(public_folder(part)) for part in PurePosixPath(path).parts)


def _try_to_save(listing: Listing, folder: Path, path: str) -> UnreadableError | None:
    """Download one file, and return the error if that fails. A wrong guess is no failure."""
    try:
        with_retries(
            partial(
                _save,
                listing.files[path],
                folder / path,
                is_wanted=path == listing.source
                or path in listing.companions
                or _adds_to_run(PurePosixPath(path), listing.patterns),
            )
        )
    except UnreadableError as error:
        (folder / path).unlink(missing_ok=True)
        # Object stores answer 403 for a file that doesn't exist.
        is_wrong_guess = path in listing.guesses and isinstance(error, BadSourceError | RefusedError)
        return None if is_wrong_guess else error
    return None


def _save(fetch: Callable[[], Chunks], path: Path, *, is_wanted: bool) -> None:
    """Download one file. A data file is dropped after its first bytes."""
    with closing(fetch()) as chunks:
        head = _head(chunks)
        limit = _limit(path.name, head, is_wanted)
        if limit is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(head)
            for chunk in chunks:
                check_size(file.tell() + len(chunk), limit)
                file.write(chunk)


def _head(chunks: Chunks) -> bytes:
    """The first chunks, enough to tell a file's format by."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= HEAD_BYTES:
            break
    return head


def _limit(file_name: str, head: bytes, is_wanted: bool) -> int | None:
    """How large the file may be; None if it is not wanted after all."""
    if is_sidecar(file_name):
        return MAX_SIDECAR_BYTES
    matching = readers.readers_by_name(file_name, head[:HEAD_BYTES])
    if matching:
        return max(reader.module.MAX_BYTES for reader in matching)
    if is_wanted or not readers.has_log_name(file_name):
        return max(reader.module.MAX_BYTES for reader in readers.READERS)
    return None
