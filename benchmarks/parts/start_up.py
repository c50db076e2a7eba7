"""The time of `check` on one run, which is mostly start-up, against the last release."""

import io
import shutil
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import TURNS_IF_QUICK
from benchmarks.inputs import states
from benchmarks.processes import ROOT, in_turns
from benchmarks.row import Row, ratio_row

LAST_RELEASE = "ae2d34e"


def one_run(folder: Path) -> Iterator[Row]:
    run = states.write_runs(folder / "1", 1)
    release = _unpack_release(folder / "release")
    current, released = in_turns(
        TURNS_IF_QUICK, lambda _turn: ["-m", "generator", "check", run], lambda _turn: [release, "check", run]
    )
    ratio = current.seconds / released.seconds
    yield ratio_row("`check` of one run, against the last release", ratio, f"{current.seconds:.2f} s", at_most=0.67)


def _unpack_release(folder: Path) -> Path:
    """Take the release from git's history, into a folder that `python FOLDER` runs."""
    packed = subprocess.check_output(["git", "archive", "--format=zip", LAST_RELEASE, "generator"], cwd=ROOT)
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
    shutil.copy(folder / "generator" / "__main__.py", folder)
    return folder
