"""The one writer of the output folder. It touches only files that it owns, and only once the new site is complete."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from generator.model.errors import ReportError

MANIFEST = ".trainer-report.json"
FORMAT = 1
_STAGING = ".trainer-report.staging"
_LOCK = ".trainer-report.lock"
_INDEX = "index.html"
_MARKER = ".nojekyll"  # only its presence counts, so the user's own does as well
# A list of files is input too: it may claim nothing but what a build could have written.
_OWNABLE = re.compile(
    r"(?:index|compare)\.html|summary\.json|leaderboard\.csv|\.nojekyll|(?:assets|runs/\w[\w.-]*)/\w[\w.-]*"
)


class Site:
    def __init__(self, output: Path) -> None:
        self._output = str(output)
        self._staging = os.path.join(output, _STAGING)
        self._staged: dict[str, str] = {}

    def stage(self, path: str, content: bytes) -> None:
        with open(self._staged.setdefault(path, f"{self._staging}/{len(self._staged)}"), "wb") as file:
            file.write(content)

    def commit(self) -> None:
        """The files are recorded before they are moved in, so that the next build can put a broken-off one right."""
        owned = self._owned()
        if _MARKER not in owned and os.path.lexists(self._at(_MARKER)):
            self._staged.pop(_MARKER, None)
        folders = sorted({folder for path in self._staged for folder in _folders_above(path)})
        self._refuse_foreign(owned, folders)
        self._record(owned | self._staged.keys(), "before")
        self._record(self._staged.keys(), "after")
        for folder in folders:
            with suppress(FileExistsError):
                os.mkdir(self._at(folder))
        os.replace(f"{self._staging}/before", self._at(MANIFEST))
        for path in sorted(self._staged, key=lambda path: path == _INDEX):
            os.replace(self._staged[path], self._at(path))
        self._remove(owned - self._staged.keys())
        os.replace(f"{self._staging}/after", self._at(MANIFEST))

    def _at(self, path: str) -> str:
        return f"{self._output}/{path}"

    def _owned(self) -> set[str]:
        try:
            return set(filter(_OWNABLE.fullmatch, json.loads(Path(self._at(MANIFEST)).read_bytes())["files"]))
        except FileNotFoundError:
            return set()
        except (ValueError, LookupError, TypeError):
            remedy = "restore it, or build into an empty folder"
            raise ReportError(f"{self._at(MANIFEST)}: the list of the site's files is damaged; {remedy}") from None

    def _refuse_foreign(self, owned: set[str], folders: list[str]) -> None:
        spellings = {path.lower(): path for path in owned}
        foreign = [path for path in self._staged if path not in owned and os.path.lexists(self._at(path))]
        foreign = [path for path in foreign if not self._is_same_file(path, spellings.get(path.lower()))]
        foreign += [path for path in self._staged.keys() & owned if os.path.isdir(self._at(path))]
        foreign += [path for path in folders if os.path.islink(self._at(path)) or os.path.isfile(self._at(path))]
        if foreign:
            more = f" and {len(foreign) - 1:,} more" if len(foreign) > 1 else ""
            raise ReportError(
                f"{self._at(foreign[0])}{more}: not written by this tool, so it won't be replaced; "
                "move it away, or build into another folder with -o"
            )

    def _is_same_file(self, path: str, other: str | None) -> bool:
        """An id may have changed its case, on a disk that ignores case."""
        with suppress(OSError):
            return other is not None and os.path.samefile(self._at(path), self._at(other))
        return False

    def _record(self, paths: Iterable[str], name: str) -> None:
        Path(self._staging, name).write_text(json.dumps({"format": FORMAT, "files": sorted(paths)}, indent=1) + "\n")

    def _remove(self, paths: set[str]) -> None:
        current = {path.lower(): path for path in self._staged}
        for path in paths:
            target, twin = self._at(path), current.get(path.lower())
            if any(os.path.islink(self._at(folder)) for folder in _folders_above(path)) or not os.path.isfile(target):
                continue
            if self._is_same_file(path, twin):
                continue
            os.unlink(target)
            with suppress(OSError):  # the folder holds more
                os.rmdir(os.path.dirname(target))


def _folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


@contextmanager
def open_site(output: Path, inputs: Iterable[Path]) -> Iterator[Site]:
    """Builds into one folder take turns, so a staging folder that is found there was left by a killed one."""
    real = os.path.join(os.path.realpath(output), "")
    if held := next((path for path in inputs if os.path.join(os.path.realpath(path), "").startswith(real)), None):
        raise ReportError(f"{output}: this output folder holds an input ({held}); choose another with -o or `output:`")
    if os.path.isfile(output):
        raise ReportError(f"{output}: is a file, and the site needs a folder; choose another with -o or `output:`")
    created = [folder for folder in (output, *output.parents) if not os.path.lexists(folder)]
    try:
        with FileLock(output / _LOCK):
            try:
                shutil.rmtree(output / _STAGING, ignore_errors=True)
                (output / _STAGING).mkdir()
                yield Site(output)
            finally:
                shutil.rmtree(output / _STAGING, ignore_errors=True)
                with suppress(OSError):  # filelock notices a lock file that was removed under it, and takes a new one
                    (output / _LOCK).unlink()
    except OSError as error:
        remedy = "free some space, or choose a folder that you may write to with -o"
        raise ReportError(f"{output}: can't write the site ({error.strerror}); {remedy}") from None
    finally:
        for folder in created:
            with suppress(OSError):  # only an empty one goes
                folder.rmdir()
